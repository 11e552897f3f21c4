"""Lets the variance of the noise differ between rows: with the mean, and by group.

The variance of row i in group g is s_g^2 h(m_i)^2, where h is one of a few shapes of the expected value m_i, and s_g^2
has a scaled inverse chi-square prior with d0 degrees of freedom, as in limma (Smyth 2004). The shape, the grouping and
d0 are not chosen: a residual's tail probability is averaged over them by their posterior weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from oddsift.calibration.rates import convert_t_to_z
from oddsift.regression.transforms import Scale


@dataclass(frozen=True)
class VarianceParameters:
    # How the standard deviation goes with the mean: not at all; as for counts; in proportion above each of two noise
    # floors; in proportion; as for late qPCR cycles; and as for percentages.
    shape_prior: tuple[float, ...] = (0.27, 0.15, 0.07, 0.07, 0.31, 0.05, 0.08)
    homoscedastic_odds: float = 3.0  # in favour of the shape that is constant on the scale that the data chose
    noise_floors: tuple[float, ...] = (0.1, 0.02)  # fractions of the highest mean
    late_cycle_range: tuple[float, float] = (28, 45)  # of the highest mean, where a column may hold qPCR cycles
    late_cycle_floor: float = 0.15
    late_cycle_power: int = 12  # Poisson noise doubles every two cycles, which near cycle 35 is this power
    min_proportion: float = 0.01  # a group that reads 0% or 100% could have read one in a hundred otherwise
    prior_df: tuple[float, ...] = (12.0, 4.0, 1.5)  # d0, from nearly equal variances to unrelated ones
    prior_df_prior: tuple[float, ...] = (0.12, 0.06, 0.02)  # the remainder is the prior of equal variances
    # More degrees of freedom can overturn a stronger belief in unequal variances, so it costs them little power.
    df_at_base_prior: float = 20.0
    max_prior_factor: float = 10.0
    step_count: int = 5
    min_df_fraction: float = 0.7  # of its degrees of freedom, which a tiny design keeps however many were spent
    min_weight: float = 3e-3  # a less likely hypothesis hardly moves a p value


PARAMETERS = VarianceParameters()
EQUAL_VARIANCE_DF = 1e4
HOMOSCEDASTIC_SHAPES = {Scale.LINEAR: 0, Scale.SQUARE_ROOT: 1, Scale.LOGARITHMIC: 4}


@dataclass(frozen=True)
class MeanRange:
    """The smallest positive and the largest absolute expected value among the training rows."""

    lowest: float
    highest: float

    @classmethod
    def fit(cls, means: np.ndarray) -> MeanRange:
        highest = float(np.abs(means).max(initial=1e-300))
        return cls(max(float(np.min(means, where=means > 0, initial=highest)), 1e-12 * highest), highest)

    def compute_shapes(self, means: np.ndarray) -> np.ndarray:
        """Return the candidate standard deviations at `means`, up to a factor, with shape (n_shapes, n_rows)."""
        fractions = means.clip(self.lowest, 1e6 * self.highest) / self.highest
        constant = np.ones_like(fractions)
        low, high = PARAMETERS.late_cycle_range
        late_cycles = np.hypot(PARAMETERS.late_cycle_floor, fractions.clip(max=2) ** PARAMETERS.late_cycle_power)
        ceiling = 1.0 if self.highest <= 1 else 100.0
        proportions = (means / ceiling).clip(PARAMETERS.min_proportion, 1 - PARAMETERS.min_proportion)
        return np.array(
            [
                constant,
                np.sqrt(fractions),
                *(np.hypot(fractions, floor) for floor in PARAMETERS.noise_floors),
                fractions,
                late_cycles if low <= self.highest <= high else constant,
                np.sqrt(proportions * (1 - proportions)) if ceiling / 2 < self.highest <= ceiling else constant,
            ]
        )


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """One shape, grouping and d0, with each group's statistics after division by that shape."""

    shape_index: int
    grouping_index: int  # -1 for equal variances
    prior_df: float
    prior_variance: float
    weight: float
    sums_of_squares: np.ndarray  # (n_groups + 1,); the last is for a group without training rows
    df: np.ndarray


@dataclass(frozen=True, eq=False)
class NoiseRows:
    """Arrays have shape (n_rows,)."""

    residuals: np.ndarray  # on the transformed scale, each divided by its inflation, so of the variance of the noise
    df: np.ndarray  # that each contributes: 1 less its leverage, or 0 for a row that is not in the fit
    means: np.ndarray  # expected, as measured
    slopes: np.ndarray  # of the transform at `means`
    min_scales: np.ndarray  # that the precision of recording allows
    group_codes: Sequence[np.ndarray]  # for each candidate grouping; -1 for a group without training rows


class VarianceModel:
    """`is_amount` allows the variance to depend on the mean. `spent_df` were used in choosing the model itself."""

    def __init__(self, rows: NoiseRows, scale: Scale, is_amount: bool, spent_df: float) -> None:
        train_mask = rows.df > 0
        df = rows.df[train_mask]
        self._total_df = max(df.sum() - spent_df, PARAMETERS.min_df_fraction * df.sum(), 1)
        self._range = MeanRange.fit(rows.means[train_mask])
        shapes = self._compute_variance_shapes(rows)[: None if is_amount else 1, train_mask]
        # Replicates that are rounded to the same value do not show that their group has no variance.
        squares = np.maximum(rows.residuals**2, rows.min_scales**2 / 2)[train_mask] * df / shapes
        shape_terms = np.log(PARAMETERS.shape_prior[: len(shapes)]) - np.log(shapes) @ df / 2
        shape_terms[np.arange(len(shapes)) == HOMOSCEDASTIC_SHAPES[scale]] += np.log(PARAMETERS.homoscedastic_odds)
        group_prior = np.array(PARAMETERS.prior_df_prior) / (1 - sum(PARAMETERS.prior_df_prior))
        group_prior *= np.clip((df.sum() / PARAMETERS.df_at_base_prior) ** 2, 1, PARAMETERS.max_prior_factor)
        hypotheses, log_posteriors = [], []
        for grouping_index, all_codes in enumerate([np.zeros(len(train_mask), int), *rows.group_codes], -1):
            codes, length = all_codes[train_mask], all_codes.max() + 2
            sums, group_df = (
                np.array([np.bincount(codes, row, length) for row in squares]),
                np.bincount(codes, df, length),
            )
            prior_df = np.array(PARAMETERS.prior_df if grouping_index >= 0 else [EQUAL_VARIANCE_DF])
            prior = group_prior / len(rows.group_codes) if grouping_index >= 0 else np.ones(1)
            variances, log_likelihoods = _fit_prior(sums, group_df, prior_df)
            log_posteriors.append((log_likelihoods + shape_terms + np.log(prior)[:, None]).ravel())
            hypotheses += [
                (shape_index, grouping_index, prior_df[df_index], variance, sums[shape_index], group_df)
                for (df_index, shape_index), variance in np.ndenumerate(variances)
            ]
        weights = special.softmax(np.concatenate(log_posteriors))
        self._hypotheses = [
            Hypothesis(*parts[:4], weight, *parts[4:])
            for parts, weight in zip(hypotheses, weights, strict=True)
            if weight > PARAMETERS.min_weight
        ]
        self.grows_with_mean = sum(each.weight for each in self._hypotheses if each.shape_index) > 0.5

    def standardise(self, rows: NoiseRows) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's normal deviate and noise scale. A training row's own residual has no part in its scale."""
        shapes, train_mask = self._compute_variance_shapes(rows), rows.df > 0
        own_squares = np.where(train_mask, rows.residuals**2, 0)
        variances, df = np.empty((2, len(self._hypotheses), len(train_mask)))
        for index, hypothesis in enumerate(self._hypotheses):
            shape = shapes[hypothesis.shape_index]
            codes = rows.group_codes[hypothesis.grouping_index] if hypothesis.grouping_index >= 0 else -1
            group_df = (hypothesis.df[codes] - train_mask).clip(0)
            squares = (hypothesis.sums_of_squares[codes] - own_squares / shape).clip(0) * (group_df > 0)
            df[index] = hypothesis.prior_df + group_df
            variances[index] = shape * (hypothesis.prior_df * hypothesis.prior_variance + squares) / df[index]
        variances = np.maximum(variances, rows.min_scales**2)
        weights = np.array([hypothesis.weight for hypothesis in self._hypotheses])
        deviates = convert_t_to_z(rows.residuals / np.sqrt(variances), df.clip(max=self._total_df))
        return average_deviates(deviates, weights), np.sqrt(weights @ variances / weights.sum())

    def _compute_variance_shapes(self, rows: NoiseRows) -> np.ndarray:
        return (self._range.compute_shapes(rows.means) * rows.slopes).clip(1e-140) ** 2


def average_deviates(deviates: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the normal deviates of the weighted mean tail probability, with the sign under the weightiest model.

    `deviates` has shape (n_models, n_rows), and `weights` (n_models,).
    """
    if len(weights) == 1:
        return deviates[0]
    log_tails = special.log_ndtr(-np.abs(deviates))
    largest = log_tails.max(axis=0)
    mean_log_tails = largest + np.log(weights @ np.exp(log_tails - largest) / weights.sum())
    return np.copysign(special.ndtri_exp(mean_log_tails), deviates[weights.argmax()])


def _fit_prior(sums: np.ndarray, df: np.ndarray, prior_df: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the prior variance and the log marginal likelihood, each with shape (len(prior_df), n_shapes).

    `sums` has each group's sum of squares under each shape, as (n_shapes, n_groups), and `df` its degrees of freedom.
    """
    d0 = prior_df[:, None, None]
    variances = np.broadcast_to(sums.sum(axis=1, keepdims=True) / df.sum() + 1e-300, (len(d0), len(sums), 1))
    for _ in range(PARAMETERS.step_count if len(prior_df) > 1 else 0):
        weights = (d0 + df) / (d0 + sums / variances)
        variances = (weights * sums).sum(axis=2, keepdims=True) / (weights * df).sum(axis=2, keepdims=True) + 1e-300
    constant = special.gammaln((d0 + df) / 2) - special.gammaln(d0 / 2) - df / 2 * np.log(d0 / 2)
    log_likelihoods = (constant - (d0 + df) / 2 * np.log1p(sums / variances / d0)).sum(axis=2)
    return variances[..., 0], log_likelihoods - df.sum() * np.log(variances[..., 0]) / 2
