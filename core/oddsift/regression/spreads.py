"""The variance among replicates: pooled across groups, optionally growing with the mean or differing by group.

Each group's variance is shrunk towards a trend, as in limma (Smyth 2004). Arrays have shape (n_groups, n_columns).
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from oddsift.calibration import constants

PRIOR_DF_GRID = constants.GROUP_SCALE_DFS[:, None, None]
PROPORTIONAL_SHAPES = slice(2, 5)  # among the shapes
ITERATIONS = 5
MAX_GROUP_COUNT = 1000  # in the subsample that the trend is fitted to


@dataclass(frozen=True, eq=False)
class VariancePrior:
    trend: np.ndarray  # the prior variance of each group
    prior_df: np.ndarray  # (columns,) the prior's degrees of freedom
    log_likelihoods: np.ndarray  # (columns,)
    grows_with_mean: np.ndarray  # (columns,) the variance probably grows with the mean
    is_proportional: np.ndarray  # (columns,) the standard deviation is probably proportional to the mean

    def compute_moderated_variances(self, squares: np.ndarray, df: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Return posterior variances, shape (n_items, n_columns), from each item's group's `squares` and `df`."""
        return (self.prior_df * self.trend[groups] + squares) / (self.prior_df + df)


def fit_variance_prior(squares: np.ndarray, df: np.ndarray, levels: np.ndarray, slopes: np.ndarray) -> VariancePrior:
    """`levels` are the group means as measured, and `slopes` the derivatives of the transform at those means."""
    shapes = (_build_scale_shapes(levels, df > 0) * slopes) ** 2  # (shapes, groups, columns)
    subsample = slice(None, None, 1 + len(levels) // MAX_GROUP_COUNT)
    scaled, sample_df = (squares[subsample] / shapes[:, subsample])[:, None], df[subsample]
    total = sample_df.sum(axis=0).clip(1e-9)
    variances = scaled.sum(axis=2, keepdims=True) / total + 1e-300
    for _ in range(ITERATIONS):
        iteration_weights = (PRIOR_DF_GRID + sample_df) / (PRIOR_DF_GRID + scaled / variances)
        variances = (iteration_weights * scaled).sum(axis=2, keepdims=True) / (iteration_weights * sample_df).sum(
            axis=2, keepdims=True
        ).clip(1e-9)
        variances += 1e-300
    # Each group's variance over the trend has Fisher's distribution.
    constant = (
        special.gammaln((PRIOR_DF_GRID + sample_df) / 2)
        - special.gammaln(PRIOR_DF_GRID / 2)
        - sample_df / 2 * np.log(PRIOR_DF_GRID / 2)
    )
    log_posteriors = (constant - (PRIOR_DF_GRID + sample_df) / 2 * np.log1p(scaled / variances / PRIOR_DF_GRID)).sum(
        axis=2
    )
    log_posteriors -= (
        total * np.log(variances[:, :, 0]) + (sample_df * np.log(shapes[:, subsample])).sum(axis=1)[:, None]
    ) / 2
    log_posteriors += np.log(np.outer(constants.VARIANCE_FUNCTION_PRIOR, constants.GROUP_SCALE_PRIOR))[..., None]
    best, columns = special.logsumexp(log_posteriors, axis=0).argmax(axis=0), np.arange(levels.shape[1])
    weights = special.softmax(log_posteriors[:, best, columns], axis=0)
    trend = np.einsum("kc,kgc->gc", weights * variances[:, best, 0, columns], shapes)
    evidence = special.logsumexp(log_posteriors, axis=(0, 1)) * df.sum(axis=0) / total
    return VariancePrior(
        trend,
        constants.GROUP_SCALE_DFS[best],
        evidence,
        weights[0] < 0.5,
        weights[PROPORTIONAL_SHAPES].sum(axis=0) > 0.5,
    )


def _build_scale_shapes(levels: np.ndarray, informative: np.ndarray) -> np.ndarray:
    """Return the candidate standard deviations at each level, up to a factor, in the order of their prior."""
    max_level = np.max(np.abs(levels), axis=0, where=informative, initial=1e-300)
    relative_levels = np.nan_to_num(levels).clip(0, 1e6 * max_level.clip(max=1e300)) / max_level
    lowest = np.min(relative_levels, axis=0, where=informative & (relative_levels > 0), initial=1).clip(1e-12)
    relative_levels = np.maximum(relative_levels, lowest)
    floors = [np.hypot(relative_levels, floor) for floor in constants.NOISE_FLOORS]
    late_cycles = np.hypot(constants.LATE_CYCLES_FLOOR, relative_levels.clip(max=2) ** constants.LATE_CYCLES_POWER)
    late_cycles[:, (max_level < constants.LAST_CYCLE_RANGE[0]) | (max_level > constants.LAST_CYCLE_RANGE[1])] = 1
    ceilings = np.where(max_level <= 1, 1.0, 100.0)
    rates = (np.nan_to_num(levels) / ceilings).clip(constants.MIN_PROPORTION, 1 - constants.MIN_PROPORTION)
    binomial = np.where((max_level <= ceilings) & (max_level > ceilings / 2), np.sqrt(rates * (1 - rates)), 1)
    return np.array(
        [np.ones_like(relative_levels), np.sqrt(relative_levels), *floors, relative_levels, late_cycles, binomial]
    )
