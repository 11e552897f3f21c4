"""The solver for many columns at once, for a model that has only group means and batch offsets.

It serves the responses of a wide table beyond those that get the full model, and the features of other kinds of data.
Arrays have shape (n_items, n_columns).
"""

from dataclasses import dataclass

import numpy as np

from oddsift.calibration import constants, precision
from oddsift.calibration.rates import convert_t_to_z
from oddsift.design.levels import NO_GROUP, DesignCodes, DesignEncoding
from oddsift.numerics.scaling import MAD_TO_SD, RobustScaler, compute_sorted_quantiles
from oddsift.regression.effects import Effects, Factor, fit_effects, median_polish
from oddsift.regression.result import RegressionResult, ResponseSummary, TermEffect
from oddsift.regression.spreads import VariancePrior, fit_variance_prior
from oddsift.regression.terms import TermKind
from oddsift.regression.transforms import Scale, Transform

ITERATION_COUNT = 3
SUBSAMPLE_SIZE = 5000
# A value with a higher leverage almost determines its own fitted value.
MAX_LEVERAGE = 0.95
# The upper quartile of absolute normal deviates. Unlike the median, it is not 0 where each median is a value.
UPPER_QUARTILE = 1.15
MAD_ERROR = 1.17  # the relative standard error of a median deviation, times the root of the count


@dataclass(frozen=True, eq=False)
class GroupResiduals:
    """Entries are NaN where a value is missing, or no other value predicts it."""

    deviates: np.ndarray  # about standard normal
    centres: np.ndarray  # leave-one-out prediction of each value, on its column's scale
    scales: np.ndarray  # standard deviation of the value about that prediction
    log_mask: np.ndarray  # (columns,) the scale is logarithmic

    def compute_values_at(self, deviates: np.ndarray | float) -> np.ndarray:
        """Return the values, in measured units, that lie `deviates` standard deviations from the predictions."""
        scaled = self.centres + deviates * self.scales
        return np.where(self.log_mask, np.exp(scaled.clip(-700, 700)), scaled)


class GroupMeansSolver:
    """Fits each column on a linear and, if possible, a logarithmic scale, and keeps the higher likelihood."""

    def __init__(
        self,
        values: np.ndarray,
        encoding: DesignEncoding,
        design_codes: DesignCodes,
        min_scales: np.ndarray | float = 0.0,
    ) -> None:
        ordered = np.sort(values[:: 1 + len(values) // SUBSAMPLE_SIZE], axis=0)
        resolution = np.maximum(
            precision.estimate_resolutions(ordered), min_scales / constants.MIN_SCALE_PER_RESOLUTION
        )
        groups = Factor(design_codes.groups, len(encoding))
        batches = [
            Factor(codes, count) for codes, count in zip(design_codes.batches, encoding.batch_counts, strict=True)
        ]
        linear_fit = _SingleScaleFit(values, resolution, groups, batches, is_log_scale=False)
        self.log_mask, self._fits = np.zeros(values.shape[1], bool), [(np.arange(values.shape[1]), linear_fit)]
        is_mostly_positive = (values <= 0).sum(axis=0) <= max(1, constants.MAX_NEGATIVE_FRACTION * len(values))
        if len(positive_columns := np.flatnonzero(is_mostly_positive & ~(linear_fit.effects.means <= 0).any(axis=0))):
            dilutions = precision.estimate_dilution_steps(ordered[:, positive_columns])
            log_fit_resolution = np.where(dilutions > 0, 0, resolution[positive_columns])
            log_fit = _SingleScaleFit(
                values[:, positive_columns],
                log_fit_resolution,
                groups,
                batches,
                is_log_scale=True,
                log_resolution=dilutions,
            )
            held_out_mask = linear_fit.held_out_mask.copy()
            held_out_mask[:, positive_columns] |= log_fit.held_out_mask
            gain = (
                log_fit.compute_log_likelihoods(held_out_mask[:, positive_columns])
                - linear_fit.compute_log_likelihoods(held_out_mask)[positive_columns]
            )
            margins = constants.LOG_SCALE_LIKELIHOOD_BONUS / (log_fit.df_fractions * len(values)).clip(1)
            self.log_mask[positive_columns] = ((gain > -margins) & log_fit.variance_prior.is_proportional) | (
                dilutions > 0
            )
            self._fits.append((positive_columns, log_fit))
        self.min_scales = self._merge_scales([fit.min_scales for _, fit in self._fits])
        self.df_fraction = float(np.median(self._merge_scales([fit.df_fractions for _, fit in self._fits])))
        self.grows_with_mean = self._merge_scales([fit.variance_prior.grows_with_mean for _, fit in self._fits])
        self._batch_scale_factors: list[np.ndarray] = []
        if any(batch.sizes.max() >= constants.MIN_BATCH_SIZE_FOR_SCALE for batch in batches):
            deviates = self.residuals(values, design_codes, np.arange(len(values))).deviates
            self._batch_scale_factors = [_compute_batch_scale_factors(batch, deviates) for batch in batches]

    def residuals(self, values: np.ndarray, design_codes: DesignCodes, train_indices: np.ndarray) -> GroupResiduals:
        """`train_indices` is each item's index among the training items, or -1."""
        parts = [fit.residuals(values[:, columns], design_codes, train_indices) for columns, fit in self._fits]
        deviates, centres, scales = (self._merge_scales(list(part)) for part in zip(*parts, strict=True))
        scale_factors = np.max(
            [factors[codes] for factors, codes in zip(self._batch_scale_factors, design_codes.batches, strict=False)]
            or [1],
            axis=0,
        )
        return GroupResiduals(deviates / scale_factors, centres, scales * scale_factors, self.log_mask)

    def compute_effects(self, design_codes: DesignCodes) -> list[np.ndarray]:
        """Return the effect of the groups and then of each batch column, each on its column's scale."""
        effects = [fit.effects for _, fit in self._fits]
        means = [
            np.nan_to_num(scale_effects.means - np.nanmean(scale_effects.means, axis=0))[design_codes.groups]
            for scale_effects in effects
        ]
        offsets = [
            [scale_effects.offsets[index][codes] for scale_effects in effects]
            for index, codes in enumerate(design_codes.batches)
        ]
        return [self._merge_scales(parts) for parts in (means, *offsets)]

    def _merge_scales(self, parts: list[np.ndarray]) -> np.ndarray:
        merged = parts[0].copy()
        if self.log_mask.any():
            merged[..., self.log_mask] = parts[1][..., self.log_mask[self._fits[1][0]]]
        return merged


class GroupMeansModel:
    """A GroupMeansSolver for some `columns` of a table. An ungrouped item is compared with all items."""

    def __init__(
        self, values: np.ndarray, columns: list[int], encoding: DesignEncoding, design_codes: DesignCodes
    ) -> None:
        self._columns, self._design = columns, encoding.design
        rows = np.flatnonzero(design_codes.groups != NO_GROUP)
        train_values = values[np.ix_(rows, columns)]
        self._solver = GroupMeansSolver(train_values, encoding, design_codes[rows])
        knees = np.min(train_values, axis=0, where=train_values > 0, initial=1.0) / 1e4
        self._transforms = [
            Transform(Scale.LOGARITHMIC, float(knee)) if is_logged else Transform()
            for knee, is_logged in zip(knees, self._solver.log_mask, strict=True)
        ]
        train_indices = np.full(len(values), -1)
        train_indices[rows] = np.arange(len(rows))
        self._term_statistics: list[tuple[float, np.ndarray]] = []
        transformed = np.where(self._solver.log_mask, np.log(np.maximum(train_values, knees)), train_values)
        total_variances = np.nanvar(transformed, axis=0).clip(1e-300)
        scaled = np.column_stack(
            [transform.apply(column) for transform, column in zip(self._transforms, train_values.T, strict=True)]
        )
        self._intercepts = np.nanmedian(scaled - sum(self._solver.compute_effects(design_codes[rows])), axis=0)
        self._marginal = RobustScaler.fit(scaled[:: 1 + len(scaled) // SUBSAMPLE_SIZE], straighten=False)
        level_counts = (len(encoding), *encoding.batch_counts)
        for count, effects in zip(level_counts, self._solver.compute_effects(design_codes[rows]), strict=True):
            self._term_statistics.append((count - 1.0, (effects.var(axis=0) / total_variances).clip(max=1)))
        self.result = self.predict(values, design_codes, train_indices)

    def predict(
        self, values: np.ndarray, design_codes: DesignCodes, train_indices: np.ndarray | None = None
    ) -> RegressionResult:
        """`values` has all the table's columns. `train_indices` is each row's index in the fit, or -1."""
        solver, is_grouped = self._solver, (design_codes.groups != NO_GROUP)[:, None]
        train_indices = np.full(len(values), -1) if train_indices is None else train_indices
        residuals = solver.residuals(values[:, self._columns], design_codes, train_indices)
        predicted = residuals.compute_values_at(0)
        centres = np.column_stack(
            [transform.apply(column) for transform, column in zip(self._transforms, predicted.T, strict=True)]
        )
        term_columns = (self._design.grouping, *((name,) for name in self._design.batches))
        terms = list(zip(term_columns, self._term_statistics, solver.compute_effects(design_codes), strict=True))
        responses = tuple(
            ResponseSummary(
                column,
                self._transforms[index],
                solver.df_fraction,
                float(solver.min_scales[index]),
                bool(solver.grows_with_mean[index]),
                float(self._intercepts[index]),
                tuple(
                    TermEffect(columns, TermKind.LEVELS, df, float(fractions[index]), effects[:, index])
                    for columns, (df, fractions), effects in terms
                    if columns
                ),
            )
            for index, column in enumerate(self._columns)
        )
        centres = np.where(is_grouped, centres, self._marginal.median)
        scales, deviates = np.where(is_grouped, residuals.scales, self._marginal.spread), residuals.deviates.copy()
        for index, (column, transform) in enumerate(zip(self._columns, self._transforms, strict=True)):
            ungrouped = transform.apply(values[~is_grouped[:, 0], column])
            deviates[~is_grouped[:, 0], index] = (ungrouped - self._marginal.median[index]) / self._marginal.spread[
                index
            ]
        on_curve = np.zeros(centres.shape, bool)
        return RegressionResult(responses, centres, scales, scales, deviates, deviates, on_curve, deviates)


def _compute_batch_scale_factors(batch: Factor, deviates: np.ndarray) -> np.ndarray:
    """Return a lower confidence bound, at least 1, on each large batch's scale, shape (n_levels + 1, n_columns).

    The last row is for an unknown level.
    """
    counts = batch.sums(~np.isnan(deviates))
    scales = MAD_TO_SD * batch.medians(np.abs(deviates)) * (1 - MAD_ERROR / np.sqrt(counts.clip(1)))
    scale_factors = np.where(counts >= constants.MIN_BATCH_SIZE_FOR_SCALE, np.fmax(scales, 1), 1)
    return np.vstack([scale_factors, np.ones(deviates.shape[1])])


class _SingleScaleFit:
    """A robust fit on one scale. Outlier candidates are excluded while they are a minority of their group."""

    effects: Effects
    variance_prior: VariancePrior
    held_out_mask: np.ndarray  # the values that are excluded from the variance estimates
    min_scales: np.ndarray
    df_fractions: np.ndarray

    def __init__(
        self,
        values: np.ndarray,
        resolution: np.ndarray,
        groups: Factor,
        batches: list[Factor],
        is_log_scale: bool,
        log_resolution: np.ndarray | float = 0.0,
    ) -> None:
        self._log_resolution = log_resolution
        self._is_log_scale, self._groups, self._batches, self._resolution = is_log_scale, groups, batches, resolution
        self._min_value = np.maximum(resolution / 2, np.min(values, axis=0, where=values > 0, initial=1e300) / 100)
        self._values = self._transform(values)
        self._observed_mask = ~np.isnan(values)
        self._counts = groups.sums(self._observed_mask)
        self._design_codes = DesignCodes(groups.codes, tuple(batch.codes for batch in batches))
        self._fit_iteratively(median_polish(self._values, groups, batches))

    def residuals(
        self, values: np.ndarray, design_codes: DesignCodes, train_indices: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        inlier_mask = self._inlier_mask[train_indices] & (train_indices >= 0)[:, None]
        standardised, inflation, _ = self._standardise(self._transform(values), design_codes, inlier_mask)
        own_squares = np.where((train_indices >= 0)[:, None], self._winsorised[train_indices], np.nan)
        variances, df = self._compute_variances(design_codes.groups, own_squares)
        deviates = convert_t_to_z(standardised / np.sqrt(variances), df)
        # Without the value itself, its expectation is further from it and less certain.
        factor = np.where(inlier_mask, 1 / inflation, inflation)
        expected = self.effects.expected(design_codes.groups, design_codes.batches)
        centres = np.where(inlier_mask, self._transform(values) - standardised * factor, expected)
        return deviates, centres, np.sqrt(variances) * factor

    def compute_log_likelihoods(self, held_out_mask: np.ndarray) -> np.ndarray:
        """Return each column's log likelihood per degree of freedom, in measured units."""
        df = self._cell_df * ~held_out_mask
        variance_prior = fit_variance_prior(*self._compute_sums(held_out_mask), self._upper_levels, self._slopes)
        expected = self.effects.expected(self._design_codes.groups, self._design_codes.batches)
        log_slopes = -np.nansum(df * np.where(self._inlier_mask, self._values, expected), axis=0)
        return (variance_prior.log_likelihoods + self._is_log_scale * log_slopes) / df.sum(axis=0).clip(1e-9)

    def invert_transform(self, scaled: np.ndarray) -> np.ndarray:
        return np.exp(scaled.clip(-700, 700)) if self._is_log_scale else scaled

    @property
    def measured_variances(self) -> np.ndarray:
        """(groups, columns): of one value, as measured."""
        return self._group_variances / self._slopes**2

    def _transform(self, values: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(values, self._min_value)) if self._is_log_scale else values

    def _fit_iteratively(self, centres: np.ndarray) -> None:
        groups = self._groups
        self._set_levels(groups.medians(centres))
        abs_residuals, self._group_variances = (
            np.abs(self._values - centres),
            self._estimate_initial_variances(self._values - centres),
        )
        variances = self._group_variances[groups.codes]
        for _ in range(ITERATION_COUNT):
            abs_residuals = abs_residuals / np.sqrt(variances)
            candidate_mask = abs_residuals > constants.REPLICATE_CANDIDATE_Z_THRESHOLD
            self._inlier_mask = self._observed_mask & ~groups.select_minority(
                abs_residuals, candidate_mask, self._counts
            )
            self.effects = fit_effects(self._values, self._inlier_mask, groups, self._batches)
            self._set_levels(self.effects.means)
            # A mean may be low by chance, and would then underestimate the variance.
            self._upper_levels = self._levels + np.sqrt(
                self.measured_variances * self.effects.mean_leverages.clip(max=1)
            )
            standardised, _, self._cell_df = self._standardise(self._values, self._design_codes, self._inlier_mask)
            self._standard_squares = np.minimum(
                standardised**2, constants.REPLICATE_CANDIDATE_Z_THRESHOLD**2 * variances
            )
            max_residual = 0.999 * np.fmax.reduce(abs_residuals, axis=0)  # both of a pair are, but for rounding
            self.held_out_mask = candidate_mask & (
                abs_residuals >= np.fmin(max_residual, constants.REPLICATE_OUTLIER_Z_THRESHOLD)
            )
            self._fit_variance_prior(self.held_out_mask)
            abs_residuals, (variances, _) = (
                np.abs(standardised),
                self._compute_variances(groups.codes, self._winsorised),
            )
        self.min_scales = np.nan_to_num(
            compute_sorted_quantiles(np.sort(self._floors / np.sqrt(self._group_variances), 0), 0.5)
        )
        self.df_fractions = (self._cell_df * self._inlier_mask).sum(axis=0) / self._inlier_mask.sum(axis=0).clip(1)

    def _set_levels(self, means: np.ndarray) -> None:
        self._levels = np.nan_to_num(self.invert_transform(means), nan=1.0)
        self._slopes = 1 / self._levels if self._is_log_scale else np.ones_like(means)
        min_scale = np.maximum(
            constants.MIN_SCALE_PER_RESOLUTION * self._resolution, 1e-9 * np.abs(self._levels).max(axis=0)
        )
        self._floors = np.maximum(
            np.maximum(min_scale, 1e-100) * self._slopes, constants.MIN_SCALE_PER_RESOLUTION * self._log_resolution
        )

    def _estimate_initial_variances(self, residuals: np.ndarray) -> np.ndarray:
        """(groups, columns), from residuals of a robust fit: pooled, or a large group's own if that is wider."""
        abs_residuals = np.abs(residuals)
        nonzero = np.where(abs_residuals > 0, abs_residuals, np.nan)[:: 1 + len(abs_residuals) // SUBSAMPLE_SIZE]
        pooled = np.nan_to_num(compute_sorted_quantiles(np.sort(nonzero, axis=0), 0.75)) / UPPER_QUARTILE
        group_medians = np.where(
            self._counts >= constants.MIN_GROUP_SIZE_FOR_SCALE, self._groups.medians(abs_residuals), 0
        )
        return np.maximum(np.maximum(pooled, 1.5 * np.nan_to_num(group_medians)), self._floors) ** 2

    def _standardise(
        self, scaled: np.ndarray, design_codes: DesignCodes, inlier_mask: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """Return the residuals scaled to equal variance, their divisors, and each one's degrees of freedom."""
        leverages = self.effects.compute_leverages(design_codes.groups, design_codes.batches)
        inflation = np.sqrt(
            np.where(inlier_mask, np.where(leverages < MAX_LEVERAGE, 1 - leverages, np.nan), 1 + leverages)
        )
        standardised = (scaled - self.effects.expected(design_codes.groups, design_codes.batches)) / inflation
        return standardised, inflation, np.where(np.isnan(standardised), 0, np.where(inlier_mask, 1 - leverages, 1))

    def _compute_sums(self, held_out_mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each group's sum of squares, and its degrees of freedom."""
        cell_df = self._cell_df * ~held_out_mask
        squares, df = self._groups.sums(np.nan_to_num(self._standard_squares) * cell_df), self._groups.sums(cell_df)
        # A group that reads zero throughout, as blanks may, says nothing of the others' spread.
        df[(squares == 0) & (self._levels == 0)] = 0
        return np.maximum(squares, df * self._floors**2 / 3), df

    def _fit_variance_prior(self, held_out_mask: np.ndarray) -> None:
        self._winsorised = np.where(held_out_mask, np.nan, self._standard_squares)
        self._squares, self._df = self._compute_sums(held_out_mask)
        self.variance_prior = fit_variance_prior(self._squares, self._df, self._upper_levels, self._slopes)
        all_groups = np.arange(self._groups.count)
        self._group_variances = np.maximum(
            self.variance_prior.compute_moderated_variances(self._squares, self._df, all_groups), self._floors**2
        )

    def _compute_variances(self, groups: np.ndarray, own_squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each value's variance and its degrees of freedom, without its own square where it has one."""
        df = (self._df[groups] - ~np.isnan(own_squares)).clip(0)
        squares = (self._squares[groups] - np.nan_to_num(own_squares)).clip(0) * (df > 0)
        variances = np.maximum(
            self.variance_prior.compute_moderated_variances(squares, df, groups), self._floors[groups] ** 2
        )
        return variances, self.variance_prior.prior_df + df
