"""Where a curve deviates from the normal curves that are most like it, and from the median one."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from oddsift.data import Curves, Subset
from oddsift.kinds.base import Explainer, ExplanationContext
from oddsift.kinds.curves.features import CurveFeatures
from oddsift.kinds.curves.peaks import NewPeakScorer
from oddsift.kinds.curves.proportions import ProportionScorer
from oddsift.kinds.curves.views import estimate_noise_levels
from oddsift.kinds.details import CurveDetail, Detail
from oddsift.kinds.facts import CurveFacts, NoiseLevels, SegmentDeviations
from oddsift.kinds.stretches import apply_scale_floor, estimate_residual_scale, find_segments
from oddsift.kinds.values.explain import NORMAL_RANGE, STAGE
from oddsift.numerics.scaling import MAD_TO_SD, compute_sorted_quantiles
from oddsift.parallel import create_chunk_slices
from oddsift.work import RunContext

BAND_QUANTILES = (NORMAL_RANGE[0], 0.5, NORMAL_RANGE[1])
# A point is unusual beyond this robust z-score, or beyond the Bonferroni threshold at THRESHOLD_ALPHA.
MIN_Z_THRESHOLD = 3.5
THRESHOLD_ALPHA = 0.05
MEDIAN_PRECEDENCE_RATIO = (
    2.0  # times the deviation from similar curves, at which that from the median curve matters more
)
CLEAR_Z_THRESHOLD = 6.0  # standard deviations; the largest deviation of a normal curve is 3 to 5
GROSS_Z_THRESHOLD = 15.0  # so far from similar curves, a segment needs no allowance for the height
NOISE_RATIO_THRESHOLD = 1.5  # times the noise level of the noisiest normal curves, or its inverse for the smoothest
NOISE_Z_THRESHOLD = 5.0  # times its own noise level, up to which a noisy curve's deviation is attributed to noise
MIN_NOISE_RATIO = 0.1  # of the residual scale


@dataclass(frozen=True, eq=False)
class _CurveDeviations:
    expected: np.ndarray  # (items, channels, points), from similar curves
    from_similar: SegmentDeviations
    from_median: SegmentDeviations
    scatter: NoiseLevels


class CurveExplainer(Explainer[CurveFeatures]):
    """A few anomalous curves that no test flags are each other's neighbours, which masks what they have in common.

    So a curve is also compared with the median, and that deviation is reported first where it is much larger.
    """

    def __init__(self, features: CurveFeatures, normal: Subset[Curves], work: RunContext) -> None:
        super().__init__(features, normal, work)
        self._inliers = features.prepared(normal, work)
        self._z_threshold = max(
            MIN_Z_THRESHOLD, NormalDist().inv_cdf(1 - THRESHOLD_ALPHA / (2 * self._inliers[0].size))
        )
        self._residual_scale = estimate_residual_scale(self._inliers)
        # (3, channels, points): the low end, the median and the high end of the normal curves
        self.band = np.quantile(self._inliers, BAND_QUANTILES, axis=0)
        self._low, self._median, self._high = self.band
        self._scale = apply_scale_floor(
            MAD_TO_SD * np.median(np.abs(self._inliers - self._median), axis=0), self._inliers
        )
        noise_levels = np.sort(estimate_noise_levels(self._inliers, features.preparation.gaps(normal)), axis=0)
        self._low_noise, self._median_noise, self._high_noise = (
            compute_sorted_quantiles(noise_levels, probability) for probability in BAND_QUANTILES
        )

    def facts(self, items: Subset[Curves], context: ExplanationContext, work: RunContext) -> CurveFacts:
        values, gaps = self.features.prepared(items, work), self.features.preparation.gaps(items)
        neighbours, parts = context.nearest(), []
        for block in create_chunk_slices(len(items), 200_000 // values[0].size):
            work.progress(STAGE, block.start / len(items))
            deviations = self._examine_curves(values[block], gaps[block], neighbours[block], context.suspect[block])
            parts.append((deviations.from_similar, deviations.from_median, deviations.scatter))
        from_similar, from_median, noise_levels = map(_concatenate_parts, zip(*parts, strict=True))
        axis, channels = self.features.axis, items.content.channels
        return CurveFacts(axis, channels, context.suspect, from_similar, from_median, noise_levels)

    def detail(self, item: Subset[Curves], context: ExplanationContext, work: RunContext) -> Detail:
        values, gaps = self.features.prepared(item, work), self.features.preparation.gaps(item)
        deviations, axis = self._examine_curves(values, gaps, context.nearest(), context.suspect), self.features.axis
        expected, first = deviations.expected[0], deviations.from_similar
        if deviations.from_median.unusual[0]:
            expected, first = self._median, deviations.from_median
        segment = (float(axis[first.start[0]]), float(axis[first.stop[0]]))
        observed = np.where(gaps, np.nan, values)[0]
        return CurveDetail(axis, observed, expected, self._low, self._high, int(first.channel[0]), segment)

    def _examine_curves(
        self, values: np.ndarray, gaps: np.ndarray, neighbours: np.ndarray, candidate_mask: np.ndarray
    ) -> _CurveDeviations:
        expected = self._inliers[np.searchsorted(self.normal.rows, neighbours)].mean(axis=1)
        expected, attributable_mask, is_localised = self._refine_expectations(values, expected, candidate_mask)
        residuals = np.where(attributable_mask & ~gaps, values - expected, 0) / self._residual_scale
        from_similar = self._find_deviations(values, expected, residuals, self._residual_scale)
        from_similar = replace(from_similar, unusual=from_similar.unusual | is_localised)
        # Among the deviations from the median, report the largest, which is the most visible, not the most significant.
        offsets, levels = values - self._median, self._scale.mean(axis=1)
        is_outside = (values < self._low) | (values > self._high)  # inside the band, a far value marks a class
        is_far = is_outside & ~gaps & (np.abs(offsets) > self._z_threshold * np.maximum(self._scale, levels[:, None]))
        medians = np.broadcast_to(self._median, values.shape)
        from_median = self._find_deviations(
            values, medians, np.where(is_far, offsets, 0) / levels[:, None], self._scale
        )

        magnitudes = [
            np.abs(part.observed - part.expected) / levels[part.channel] for part in (from_similar, from_median)
        ]
        median_first_mask = is_far.any(axis=(1, 2)) & (
            ~from_similar.unusual | (magnitudes[1] > MEDIAN_PRECEDENCE_RATIO * magnitudes[0])
        )
        median_first_mask &= ~is_localised
        is_repeated = median_first_mask & _are_overlapping(from_similar, from_median)
        noise_levels = estimate_noise_levels(values, gaps)
        noise = NOISE_Z_THRESHOLD * np.where(noise_levels > NOISE_RATIO_THRESHOLD * self._high_noise, noise_levels, 0)
        return _CurveDeviations(
            expected,
            _filter_by_noise(from_similar, from_similar.unusual & ~is_repeated, noise),
            _filter_by_noise(from_median, median_first_mask, noise),
            self._classify_noise(noise_levels),
        )

    def _refine_expectations(
        self, values: np.ndarray, expected: np.ndarray, candidate_mask: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the expected curves, the mask of attributable points, and for each curve whether those changed.

        They change where a new peak or a disproportionate segment is an outlier candidate's most significant deviation.
        The normal variation of its tall peaks would otherwise mask either.
        """
        expected, attributable_mask, changed = expected.copy(), np.ones(values.shape, bool), np.zeros(len(values), bool)
        rows = np.flatnonzero(candidate_mask)
        if not (len(rows) and NewPeakScorer.is_applicable(values.shape[-1])):
            return expected, attributable_mask, changed
        candidate_curves, proportions = values[rows], self._proportions
        pointwise_z = np.maximum(
            np.abs(candidate_curves - expected[rows]) / self._residual_scale,
            np.abs(candidate_curves - self._median) / self._scale,
        )
        pointwise_z = pointwise_z.max(axis=(1, 2)).clip(CLEAR_Z_THRESHOLD)
        is_peak = self._peaks.compute_max_z(candidate_curves).max(axis=1) > pointwise_z
        is_disproportionate = (
            (proportions.compute_max_z(candidate_curves).max(axis=1) > pointwise_z)
            & (pointwise_z < GROSS_Z_THRESHOLD)
            & ~is_peak
        )
        is_disproportionate &= proportions.is_common_shape
        for row in rows[is_peak].tolist():
            attributable_mask[row] = _extend_to_segment(
                self._peaks.locate_largest_peak(values[row]), values[row] - expected[row]
            )
        expected[rows[is_disproportionate]], changed[rows] = (
            proportions.compute_expected(candidate_curves[is_disproportionate]),
            is_peak | is_disproportionate,
        )
        return expected, attributable_mask, changed

    @cached_property
    def _peaks(self) -> NewPeakScorer:
        return NewPeakScorer(self._inliers)

    @cached_property
    def _proportions(self) -> ProportionScorer:
        return ProportionScorer(self._inliers)

    def _find_deviations(
        self, values: np.ndarray, expected: np.ndarray, deviations: np.ndarray, scale: np.ndarray
    ) -> SegmentDeviations:
        segments = find_segments(deviations)
        peaks = (np.arange(len(values)), segments.channel, segments.peak)
        where = (segments.channel, segments.start, segments.peak, segments.stop)
        return SegmentDeviations(
            segments.size > self._z_threshold, *where, values[peaks], expected[peaks], scale[peaks[1:]]
        )

    def _classify_noise(self, noise_levels: np.ndarray) -> NoiseLevels:
        """Return the noise level in each item's first channel where it is unusual."""
        unusual = (noise_levels > NOISE_RATIO_THRESHOLD * self._high_noise) | (
            NOISE_RATIO_THRESHOLD * noise_levels < self._low_noise
        )
        # In smooth curves, what changes from point to point is their shape or mere rounding.
        unusual &= np.maximum(noise_levels, self._median_noise) > MIN_NOISE_RATIO * self._residual_scale.mean(axis=1)
        channel = unusual.argmax(axis=1)
        observed = noise_levels[np.arange(len(noise_levels)), channel]
        return NoiseLevels(unusual.any(axis=1), channel, observed, self._median_noise[channel])


def _extend_to_segment(peak_mask: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """A peak may be only the edge of a longer segment that deviates at least half as far."""
    is_far = np.abs(deviations) >= np.abs(deviations[peak_mask]).max() / 2
    segment_ids = np.cumsum(~is_far).reshape(peak_mask.shape)
    return peak_mask | (is_far & np.isin(segment_ids, segment_ids[peak_mask & is_far]))


def _are_overlapping(first: SegmentDeviations, second: SegmentDeviations) -> np.ndarray:
    return (first.channel == second.channel) & (first.start <= second.stop) & (second.start <= first.stop)


def _filter_by_noise(deviations: SegmentDeviations, unusual: np.ndarray, noise: np.ndarray) -> SegmentDeviations:
    """Clear `unusual` where a deviation is within the curve's own `noise`, of shape (items, channels)."""
    channel_noise = noise[np.arange(len(noise)), deviations.channel]
    return replace(deviations, unusual=unusual & (np.abs(deviations.observed - deviations.expected) > channel_noise))


def _concatenate_parts[Part: (SegmentDeviations, NoiseLevels)](parts: tuple[Part, ...]) -> Part:
    columns = (np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(parts[0]))
    return type(parts[0])(*columns)
