"""Estimates the variance components of one response by restricted maximum likelihood (REML).

Each step is MacKay's fixed-point update: a term's variance becomes its sum of squares over its effective degrees of
freedom. A term that explains nothing shrinks to zero by itself, so there is no search among designs.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddsift.regression.covariance import Covariance, Solution
from oddsift.regression.transforms import Resolution, Scale, Transform


@dataclass(frozen=True)
class ComponentParameters:
    step_count: int = 12
    screening_step_count: int = 4  # after these, a scale that is far behind is given up
    max_screening_deficit: float = 6.0
    initial_interaction_ratio: float = 0.3  # a main effect starts at 1, and so takes what both could explain
    # Added to each term's degrees of freedom. A single coefficient then needs a z of 1.9, not 1, to stay in the model.
    sparsity: float = 0.5
    min_df: float = 0.15  # a shrinking term with fewer effective degrees of freedom cannot recover, and is dropped
    max_ratio: float = 1e8  # keeps half of the digits of a double in the solution
    square_root_penalty: float = 1.0  # it lies between the other two scales, and so wins by chance most often


PARAMETERS = ComponentParameters()


@dataclass(frozen=True, eq=False)
class Components:
    transform: Transform
    ratios: np.ndarray  # (n_terms,) each term's variance over that of the noise
    noise_variance: float  # on the transformed scale
    log_likelihood: float  # of the values as measured
    term_df: np.ndarray  # (n_terms,)


def compute_initial_ratios(interaction_mask: np.ndarray) -> np.ndarray:
    return np.where(interaction_mask, PARAMETERS.initial_interaction_ratio, 1.0)


def fit_components(
    covariance: Covariance,
    values: np.ndarray,
    train_mask: np.ndarray,
    transforms: Sequence[Transform],
    initial_ratios: np.ndarray,
    resolution: Resolution,
) -> list[Components]:
    """Return the estimates on the plausible of `transforms`, the likeliest first."""

    def run(transform: Transform, ratios: np.ndarray, step_count: int) -> Components:
        return run_steps(covariance, values, train_mask, transform, ratios, resolution, step_count)

    fits = [run(transform, initial_ratios, PARAMETERS.screening_step_count) for transform in transforms]
    min_log_likelihood = max(fit.log_likelihood for fit in fits) - PARAMETERS.max_screening_deficit
    remaining_count = PARAMETERS.step_count - PARAMETERS.screening_step_count
    fits = [run(fit.transform, fit.ratios, remaining_count) for fit in fits if fit.log_likelihood >= min_log_likelihood]
    return sorted(fits, key=lambda fit: -fit.log_likelihood)


def run_steps(
    covariance: Covariance,
    values: np.ndarray,
    train_mask: np.ndarray,
    transform: Transform,
    ratios: np.ndarray,
    resolution: Resolution,
    step_count: int,
) -> Components:
    """Update `ratios` up to `step_count` times, with `values` on the scale of `transform`."""
    transformed, slopes = transform.apply(values), transform.compute_slopes(values[train_mask])
    transformed = transformed - transformed[train_mask].mean()
    steps = resolution.compute_steps(transform, values[train_mask])
    min_variance = max(float(np.mean(steps**2)) / 12, 1e-26)  # that of a rounding error
    df = len(slopes) - 1
    for step_index in range(step_count + 1):
        solution = Solution(covariance, ratios, transformed, train_mask)
        term_squares, term_df, noise_squares, noise_df = solution.compute_component_statistics()
        if step_index == step_count or not ratios.any():
            break
        noise_variance = max(noise_squares / max(noise_df, 1e-9), min_variance)
        factors = term_squares / (covariance.df_inflation * term_df + PARAMETERS.sparsity).clip(1e-300) / noise_variance
        is_negligible = (term_df < PARAMETERS.min_df) & (factors < 1)
        ratios = np.where(is_negligible, 0, (ratios * factors).clip(max=PARAMETERS.max_ratio))
    noise_variance = max(solution.sum_of_squares / df, min_variance)
    deviance = df * np.log(noise_variance) + solution.sum_of_squares / noise_variance + solution.log_determinant
    log_likelihood = df * np.log(slopes).mean() - deviance / 2
    log_likelihood -= PARAMETERS.square_root_penalty * (transform.scale is Scale.SQUARE_ROOT)
    return Components(transform, ratios, noise_variance, float(log_likelihood), term_df)
