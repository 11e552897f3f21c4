"""The null distribution of each numeric column, fitted so that its outliers do not inflate the scale.

Outlier candidates are censored, the candidate distributions are fitted, and outlier candidates that are not significant
are readmitted, until none is. A value's p is its tail probability, averaged over the distributions by their posterior
weight. For one outlier candidate and the normal distribution alone, this is Grubbs' test.
"""

from dataclasses import dataclass, replace

import numpy as np

from oddsift.calibration import constants, precision
from oddsift.calibration.candidates import (
    Candidates,
    WeightedSample,
    apply_box_cox,
    compute_posterior,
    compute_shared_tail_prior,
    compute_weighted_quantiles,
    fit_candidates,
)
from oddsift.calibration.rates import convert_t_to_z
from oddsift.numerics.scaling import MAD_TO_SD
from oddsift.parallel import create_chunk_slices, map_in_threads
from oddsift.progress import Progress, ignore_progress

MIN_VALUE_COUNT = 3
MAX_POINT_COUNT = 500  # a longer column is summed up by this many order statistics, densest in the tails
MAX_ITERATION_COUNT = 12
CANDIDATE_COLUMN_COUNT = 3
NORMAL_DF_THRESHOLD = 1000  # degrees of freedom
BLOCK_CELLS = 40_000
STAGE = "Testing"


@dataclass(frozen=True, eq=False)
class NullPrior:
    """Prior assumptions about the columns."""

    scale_prior: np.ndarray
    one_sided: bool = False
    recorded: bool = False  # rather than computed, so they have a precision and perhaps a ceiling
    # Each is a residual from the others. One is then redundant, and one column's outlier is the others' too, so it is
    # no evidence on their tails.
    dependent: bool = False
    fitted_origin_margin: float = constants.FITTED_ORIGIN_MARGIN
    residual_df_fraction: float = 1.0  # residuals from group means are worth fewer degrees of freedom than they number


MEASUREMENTS = NullPrior(constants.VALUE_SCALE_PRIOR, recorded=True)
RESIDUALS = NullPrior(constants.VALUE_SCALE_PRIOR, dependent=True)
DEVIATIONS = NullPrior(constants.VALUE_SCALE_PRIOR)
SYMMETRIC = NullPrior(np.where(constants.POWERS == 1, 1, 1e-300))
SCORES = NullPrior(constants.SCORE_SCALE_PRIOR, one_sided=True)
RADII = NullPrior(constants.RADIUS_SCALE_PRIOR, one_sided=True, fitted_origin_margin=-np.inf)


@dataclass(frozen=True, eq=False)
class WeightedCandidates:
    candidates: Candidates
    weights: np.ndarray


class NullDistribution:
    """`values` is (items, columns), with NaN where missing."""

    def __init__(
        self,
        values: np.ndarray,
        *,
        null_prior: NullPrior = MEASUREMENTS,
        min_scales: np.ndarray | float = 0.0,
        progress: Progress = ignore_progress,
    ) -> None:
        self.one_sided, self._scale_prior = null_prior.one_sided, null_prior.scale_prior
        self._margin, self._residual_df_fraction = null_prior.fitted_origin_margin, null_prior.residual_df_fraction
        sample, self.ties = _build_sample(values, min_scales, null_prior.recorded)
        self.resolutions, self.min_scales = sample.resolutions, sample.min_scales
        self.tested = sample.weights.sum(axis=0) >= MIN_VALUE_COUNT
        sample.weights[:, ~self.tested] = (np.arange(len(sample.weights)) < MIN_VALUE_COUNT)[:, None]
        self.tests = max(int(self.tested.sum()) - null_prior.dependent, 1)
        self._progress = progress
        censored_mask = self._find_outlier_candidates(sample)
        # Outlier candidates are tested under the fit without them; all other values under the fit to all inliers.
        tail_prior = self._compute_tail_prior(self._fit(sample, censored_mask, tested=False))
        held_out_fit, censored_mask, significant = self._censor_outliers(sample, censored_mask, tail_prior)
        inlier_fit = self._fit(sample, censored_mask & significant, tested=False)
        tail_prior = self._compute_tail_prior(held_out_fit if null_prior.dependent else inlier_fit)
        self._held_out_fit, self._inlier_fit = (
            self._weight_candidates(held_out_fit, tail_prior),
            self._weight_candidates(inlier_fit, tail_prior),
        )
        self._inlier_range = _find_inlier_range(sample, censored_mask)
        self.max_censored_count = int((sample.weights * (censored_mask & significant)).sum(axis=0).max())
        self.counts = sample.weights.sum(axis=0)
        del self._progress

    def p(self, values: np.ndarray, columns: np.ndarray, train_mask: np.ndarray) -> np.ndarray:
        """Return the p value of each of `values` in its column. `train_mask` is true for values that were fitted."""
        p = np.ones(len(values))
        observed_mask = ~np.isnan(values) & (values != self.ties[columns]) & self.tested[columns]
        candidate_mask = train_mask & (
            (values < self._inlier_range[0, columns]) | (values > self._inlier_range[1, columns])
        )
        for fit, mask in (
            (self._held_out_fit, observed_mask & candidate_mask),
            (self._inlier_fit, observed_mask & ~candidate_mask),
        ):
            p[mask] = self._compute_tail_p_values(fit, values[mask], columns[mask])
        return p

    def compute_min_p_values(
        self, values: np.ndarray, train_mask: np.ndarray, progress: Progress
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's Bonferroni-adjusted minimum p and its column. `values` has shape (items, columns)."""
        # Exact tail probabilities are slow, so only each row's likeliest few get one.
        candidate_count = min(values.shape[1], CANDIDATE_COLUMN_COUNT if self.counts.max() < MAX_POINT_COUNT else 1)

        def test_block(block: slice) -> tuple[np.ndarray, np.ndarray]:
            negative_abs_z, rows = -np.abs(self.deviates(values[block])), np.arange(block.stop - block.start)
            columns = (
                negative_abs_z.argmin(axis=1)[:, None]
                if candidate_count == 1
                else np.argpartition(negative_abs_z, candidate_count - 1, axis=1)[:, :candidate_count]
            )
            p = self.p(
                values[block][rows[:, None], columns].ravel(),
                columns.ravel(),
                train_mask[block].repeat(candidate_count),
            )
            best = p.reshape(-1, candidate_count).argmin(axis=1)
            return p.reshape(-1, candidate_count)[rows, best], columns[rows, best]

        blocks = create_chunk_slices(len(values), 5 * BLOCK_CELLS // values.shape[1])
        p, columns = map(np.concatenate, zip(*map_in_threads(test_block, blocks, progress, STAGE), strict=True))
        return np.minimum(p * self.tests, 1), columns

    @property
    def skewed(self) -> np.ndarray:
        """For each column, whether the linear scale fits far worse than some other transform."""
        return self.tested & (self._inlier_fit.weights[0].sum(axis=0) < constants.MIN_LINEAR_SCALE_POSTERIOR)

    def deviates(self, values: np.ndarray) -> np.ndarray:
        """Return approximate normal deviates of shape (items, columns) under each column's likeliest candidate.

        They are 0 where a value is missing.
        """
        candidates, weights, columns = self._inlier_fit.candidates, self._inlier_fit.weights, np.arange(values.shape[1])
        transform_indices, tail = np.divmod(weights.reshape(-1, len(columns)).argmax(axis=0), weights.shape[1])
        scaled = values - candidates.medians
        scaled -= scaled.clip(-self.resolutions / 2, self.resolutions / 2)
        for transform_index, power in list(enumerate(constants.POWERS))[1:]:
            transform_columns = np.flatnonzero(transform_indices == transform_index)
            scaled[:, transform_columns], _ = apply_box_cox(
                scaled[:, transform_columns],
                candidates.curvatures[transform_index, transform_columns],
                candidates.knees[transform_index, transform_columns],
                power,
            )
        best = (transform_indices, tail, columns)
        deviates = (scaled - candidates.centres[best]) / candidates.scales[best]
        heavy = np.flatnonzero(candidates.dfs[best] < NORMAL_DF_THRESHOLD)
        deviates[:, heavy] = convert_t_to_z(deviates[:, heavy], candidates.dfs[best][heavy])
        return np.where(np.isnan(values) | (values == self.ties) | ~self.tested, 0, deviates)

    def _compute_tail_p_values(self, fit: WeightedCandidates, values: np.ndarray, columns: np.ndarray) -> np.ndarray:
        side = np.where(self.one_sided | (values >= fit.candidates.medians[columns]), 1, -1)
        # A recorded value may have been half a step nearer the middle.
        probabilities = fit.candidates.compute_upper_tails(
            values - side * self.resolutions[columns] / 2, columns, fit.weights, side
        )
        return np.minimum(probabilities if self.one_sided else 2 * probabilities, 1)

    def _find_outlier_candidates(self, sample: WeightedSample) -> np.ndarray:
        """Return a (points, columns) mask of extremes on the linear or log scale, and of each column's most extreme."""
        medians = compute_weighted_quantiles(sample, 0.5)
        centred = sample.values - medians
        non_negative_mask = (medians > 1e-300) & (sample.values[0] >= 0)
        curvatures = np.divide(1, medians, out=np.zeros_like(medians), where=non_negative_mask)
        ratios, _ = apply_box_cox(centred, curvatures, np.full_like(curvatures, 1e-9), 0.0)
        abs_z = np.maximum(*(_compute_robust_abs_z(scaled, sample) for scaled in (centred, ratios)))
        abs_z = np.where((sample.weights > 0) & ((centred >= 0) | (not self.one_sided)), abs_z, -1)
        order = np.argsort(-abs_z, axis=0, kind="stable")
        cumulative_weights = np.empty_like(sample.weights)
        np.put_along_axis(cumulative_weights, order, np.take_along_axis(sample.weights, order, 0).cumsum(axis=0), 0)
        allowed = cumulative_weights <= constants.MAX_OUTLIER_FRACTION * sample.weights.sum(axis=0)
        candidate_mask = allowed & (abs_z > constants.CANDIDATE_Z_THRESHOLD)
        # On the log scale a count of 0 is infinitely far from a count of 1, although they differ by one step.
        lowest, highest = _find_inlier_range(sample, candidate_mask) + np.array([[-1.5], [1.5]]) * sample.resolutions
        candidate_mask &= (sample.values < lowest) | (sample.values > highest) | (sample.resolutions == 0)
        return candidate_mask | (np.arange(len(abs_z))[:, None] == order[0])

    def _censor_outliers(
        self, sample: WeightedSample, censored_mask: np.ndarray, tail_prior: np.ndarray
    ) -> tuple[Candidates, np.ndarray, np.ndarray]:
        """Return the fit without the final outlier candidates, their mask, and each column's significance."""
        candidates = self._fit(sample, censored_mask, tested=True)
        active_columns, significant = np.arange(censored_mask.shape[1]), np.zeros(censored_mask.shape[1], bool)
        test_counts = sample.weights.sum(axis=0) * self.tests
        for _ in range(MAX_ITERATION_COUNT):
            fit = self._weight_candidates(candidates, tail_prior)
            points, columns = np.nonzero(censored_mask[:, active_columns])
            p = np.full((len(censored_mask), len(active_columns)), np.inf)
            p[points, columns] = self._compute_tail_p_values(
                fit, sample.values[points, active_columns[columns]], active_columns[columns]
            )
            order = np.argsort(p, axis=0, kind="stable")
            ordered = np.take_along_axis(p, order, 0)
            ranks = np.take_along_axis(sample.weights[:, active_columns], order, 0).cumsum(axis=0)
            passing = ordered <= constants.CENSORING_FDR * ranks / test_counts[active_columns]
            significant[active_columns] = passing.any(axis=0)
            still_censored_mask = p <= np.where(passing, ordered, -1).max(axis=0)
            still_censored_mask[order[0], np.arange(len(active_columns))] = True
            changed = (still_censored_mask != censored_mask[:, active_columns]).any(axis=0)
            censored_mask[:, active_columns] = still_censored_mask
            active_columns = active_columns[changed]
            if not len(active_columns):
                break
            candidates.set_columns(
                active_columns,
                self._fit(sample.select_columns(active_columns), censored_mask[:, active_columns], tested=True),
            )
        return candidates, censored_mask, significant

    def _fit(self, sample: WeightedSample, censored_mask: np.ndarray, tested: bool) -> Candidates:
        """Fit with the values in `censored_mask` censored.

        If they are being `tested`, one of them is held out entirely.
        """
        high = sample.values >= compute_weighted_quantiles(sample, 0.5)
        below, above = ((sample.weights * (censored_mask & side)).sum(axis=0) for side in (~high, high))
        if tested:
            held_out_count = 2 if self._residual_df_fraction < constants.PAIRED_DF_FRACTION_THRESHOLD else 1
            below, above = (1 - held_out_count / np.maximum(below + above, held_out_count)) * np.array([below, above])

        def fit_block(block: slice) -> Candidates:
            block_candidates = fit_candidates(
                sample.select_columns(block),
                ~censored_mask[:, block],
                below[block],
                above[block],
                self._residual_df_fraction,
            )
            best = block_candidates.log_likelihoods.max(axis=1)
            block_candidates.log_likelihoods[-1, :, best[-1] < best[:-1].max(axis=0) + self._margin] = -np.inf
            return block_candidates

        parts = list(
            map_in_threads(
                fit_block,
                create_chunk_slices(censored_mask.shape[1], BLOCK_CELLS // len(censored_mask)),
                self._progress,
                STAGE,
            )
        )
        return Candidates(
            *(np.concatenate(arrays, axis=-1) for arrays in zip(*(vars(p).values() for p in parts), strict=True))
        )

    def _compute_tail_prior(self, candidates: Candidates) -> np.ndarray:
        return compute_shared_tail_prior(np.where(self.tested, candidates.log_likelihoods, 0), self._scale_prior)

    def _weight_candidates(self, candidates: Candidates, tail_prior: np.ndarray) -> WeightedCandidates:
        return WeightedCandidates(
            candidates, compute_posterior(candidates.log_likelihoods, self._scale_prior, tail_prior)
        )


def _build_sample(
    values: np.ndarray, min_scales: np.ndarray | float, recorded: bool
) -> tuple[WeightedSample, np.ndarray]:
    """Return the columns without their dominant ties, and those ties."""
    ordered = np.sort(values, axis=0)
    subsample = ordered[:: 1 + len(ordered) // (10 * MAX_POINT_COUNT)]
    resolutions = precision.estimate_resolutions(subsample) if recorded else np.zeros(values.shape[1])
    min_scales = (
        np.maximum(precision.compute_min_scales(subsample, resolutions) if recorded else 0, min_scales)
        + 0 * resolutions
    )
    ties = precision.find_dominant_ties(subsample, resolutions)
    if not recorded:  # computed numbers tie where items are copies, and then a few others are outliers from those
        ties[(subsample == ties).mean(axis=0) >= 1 - constants.MAX_OUTLIER_FRACTION] = np.nan
    tied = np.flatnonzero(~np.isnan(ties))
    ordered[:, tied] = np.sort(np.where(ordered[:, tied] == ties[tied], np.nan, ordered[:, tied]), axis=0)
    counts = (~np.isnan(ordered)).sum(axis=0)
    edges = np.minimum(np.arange(max(min(len(ordered), MAX_POINT_COUNT), MIN_VALUE_COUNT) + 1)[:, None], counts)
    long = counts > MAX_POINT_COUNT
    if long.any():
        # Each point has one value, and a fraction of the rest that falls away towards both ends.
        rise = np.linspace(0, 1, MAX_POINT_COUNT + 1)[:, None] ** 4
        edges[:, long] += np.round(rise / (rise + rise[::-1]) * (counts[long] - MAX_POINT_COUNT)).astype(int)
    middles = ((edges[:-1] + edges[1:] - 1) // 2).clip(0, np.maximum(counts - 1, 0))
    points = np.nan_to_num(np.take_along_axis(ordered, middles, 0))
    return WeightedSample(points, np.diff(edges, axis=0).astype(float), resolutions, min_scales), ties


def _compute_robust_abs_z(centred: np.ndarray, sample: WeightedSample) -> np.ndarray:
    abs_z = np.abs(centred)
    order = np.argsort(abs_z, axis=0)
    by_size = replace(
        sample, values=np.take_along_axis(abs_z, order, 0), weights=np.take_along_axis(sample.weights, order, 0)
    )
    scales = np.maximum(MAD_TO_SD * compute_weighted_quantiles(by_size, 0.5), sample.min_scales)
    return abs_z / np.maximum(scales, 1e-9 * abs_z.max(axis=0) + 1e-300)


def _find_inlier_range(sample: WeightedSample, censored_mask: np.ndarray) -> np.ndarray:
    """Return the lowest and the highest uncensored value, of shape (2, columns)."""
    inlier_values = np.where(censored_mask | (sample.weights == 0), np.nan, sample.values)
    return np.array([np.fmin.reduce(inlier_values), np.fmax.reduce(inlier_values)])
