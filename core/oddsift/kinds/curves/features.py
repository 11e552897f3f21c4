"""The spaces in which curves are compared."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from oddsift.data import Curves, Subset
from oddsift.kinds.base import Features, gather_or_transform_rows
from oddsift.kinds.curves import preparation, views
from oddsift.kinds.curves.kernels import MiniRocketTransformer
from oddsift.kinds.curves.peaks import MAX_Z_NULL_SCALE_PEAKS, NewPeakScorer
from oddsift.kinds.curves.proportions import MAX_Z_NULL_SCALE_SEGMENTS, ProportionScorer
from oddsift.kinds.pairs import build_distance_space, compute_distance_matrix
from oddsift.kinds.space import Space
from oddsift.numerics.neighbours import compute_pairwise_distances, sample_representatives
from oddsift.numerics.scaling import compute_sorted_quantiles
from oddsift.wording import format_count, format_list, select_plural_form
from oddsift.work import RunContext

PHRASES = {
    "l2": "the curves",
    "l1": "L1 distances between the curves",
    "derivative": "the curves' slopes",
    "correlation": "the curves scaled to equal mean and spread",
    "dtw": "dynamic time warping distances (band of 10%)",
    "shares": "how often each of MiniRocket's convolution kernels (Dempster et al. 2021) passes its thresholds",
    "kernels": "the standardised features of MiniRocket's convolution kernels (Dempster et al. 2021)",
    "levels": "the curves' mean levels",
    "points": "the points' departures from the typical curve, less each curve's own level or height",
    "map": "the curves",
    "spikes": "the robust z-scores of the curves' second differences",
    "proportions": "the robust z-scores of what is left of the curves without their height, baseline and delay",
    "peaks": "the robust z-scores of the curves' second differences over stretches of 4 to 64 points",
}
MAX_DTW_POINT_COUNT = 300
MAX_EXACT_ITEM_COUNTS = {"l1": 3000, "dtw": 1200}
SUBSAMPLE_SIZE = 1000  # training curves that set a scale
# Of the curves' scale. Centred or normalised curves have levels that differ by next to nothing.
MIN_LEVEL_SCALE_RATIO = 0.1


class CurveFeatures(Features[Curves]):
    def __init__(self, train: Subset[Curves], settings: Mapping[str, Any], work: RunContext) -> None:
        super().__init__(train, settings, work)
        self.preparation = preparation.Preparation(train, settings)
        self.axis = self.preparation.axis
        self._choices = tuple(settings[setting.name] for setting in preparation.PREPARATION)
        self._prepared = values = self._prepare(train, work)
        self._channel_scales = np.ones(1)
        if values.shape[1] > 1:
            scales = _estimate_channel_scales(values)
            self._channel_scales = np.where(scales > 0, scales, 1)

    def prepared(self, items: Subset[Curves], work: RunContext) -> np.ndarray:
        """(items, channels, points) in the user's units, with gaps filled."""
        return gather_or_transform_rows(
            items.find_indices_in(self.train_items), self._prepared, lambda new: self._prepare(items[new], work)
        )

    @cached_property
    def proportions(self) -> ProportionScorer:
        return ProportionScorer(self._prepared)

    def get_default_space(self, work: RunContext) -> str:
        return "l2"

    def fit_space(self, name: str, work: RunContext) -> Space:
        if name == "dtw" and len(self.axis) > MAX_DTW_POINT_COUNT:
            work.note(f"For time warping, each curve was averaged down to {MAX_DTW_POINT_COUNT} points.")
        if name in MAX_EXACT_ITEM_COUNTS:
            compute_distances = self._compute_l1_distances if name == "l1" else self._compute_dtw_distances
            depends_on = (self._choices, self.train_items.rows.tobytes())
            return build_distance_space(
                name,
                self.train_items,
                compute_distances,
                MAX_EXACT_ITEM_COUNTS[name],
                self.settings["seed"],
                work,
                depends_on,
            )
        fitters = {
            "shares": self._fit_ppv_space,
            "kernels": self._fit_kernel_space,
            "map": self._fit_map_space,
            "levels": self._fit_level_space,
            "spikes": self._fit_spike_space,
            "peaks": self._fit_peak_space,
            "proportions": self._fit_proportion_space,
            "points": self._fit_point_space,
        }
        if name in fitters:
            return fitters[name](work)
        axis_steps = np.diff(self.axis)
        view: Callable[[np.ndarray], np.ndarray] = {
            "l2": lambda curves: curves * np.sqrt(views.compute_point_weights(self.axis)),
            "derivative": lambda curves: np.diff(curves) / np.sqrt(axis_steps / axis_steps.mean()),
            "correlation": preparation.apply_standard_normal_variate,
        }[name]
        return Space.from_transform(
            self.train_items, lambda items, work: view(self._scale_channels(items, work)).reshape(len(items), -1), work
        )

    def compute_missing_fractions(self, items: Subset[Curves]) -> np.ndarray:
        return self.preparation.gaps(items).mean(axis=(1, 2))

    def phrase(self, space: str) -> str:
        return PHRASES[space]

    def steps(self) -> list[str]:
        descriptions = []
        if self.preparation.gaps(self.train_items).any():
            descriptions.append("Gaps were filled from the three most similar curves.")
        if phrases := preparation.describe_preparation(self.settings):
            descriptions.append(f"The curves were {format_list(phrases)}.")
        if len(self._channel_scales) > 1:
            descriptions.append("Channels were scaled to equal spread.")
        return descriptions

    def record_notes(self, content: Curves, work: RunContext) -> None:
        gaps = self.preparation.gaps(Subset.from_content(content))
        if gaps.any():
            work.note(
                f"{format_count(int(gaps.sum()), 'missing point')} in "
                f"{format_count(int(gaps.any(axis=(1, 2)).sum()), 'curve')} "
                f"{select_plural_form(int(gaps.sum()), 'was', 'were')} filled from the most similar curves; "
                "a filled point is never a reason."
            )

    def _fit_ppv_space(self, work: RunContext) -> Space:
        kernels = MiniRocketTransformer(self._prepared)
        inliers = self.train_items[:: 1 + len(self.train_items) // SUBSAMPLE_SIZE]
        noise_levels = views.estimate_noise_levels(self.prepared(inliers, work), self.preparation.gaps(inliers))
        median_noise = np.nan_to_num(compute_sorted_quantiles(np.sort(noise_levels, axis=0), 0.5))

        def transform(items: Subset[Curves], work: RunContext) -> np.ndarray:
            curves = _add_noise_to_gaps(self.prepared(items, work), self.preparation.gaps(items), median_noise)
            return kernels.transform(curves, work.progress)

        return Space.from_transform(self.train_items, transform, work, min_scales=kernels.resolution)

    def _fit_kernel_space(self, work: RunContext) -> Space:
        """Standardise each proportion of positive values (PPV), so that rare and common patterns have equal weight."""
        ppv_space = self.space("shares", work)
        sample = ppv_space.rows[sample_representatives(ppv_space.rows, SUBSAMPLE_SIZE, seed=0)]
        centre = np.median(sample, axis=0)
        scale = np.maximum(np.abs(sample - centre).mean(axis=0), ppv_space.min_scales / 2)
        return Space.from_transform(
            self.train_items, lambda items, work: (self.get_rows("shares", items, work) - centre) / scale, work
        )

    def _fit_spike_space(self, work: RunContext) -> Space:
        spikes = views.SpikeScorer(self._scale_channels(self.train_items, work))

        def transform(items: Subset[Curves], work: RunContext) -> np.ndarray:
            return spikes.compute_max_z(self._scale_channels(items, work), self.preparation.gaps(items))

        return Space.from_transform(self.train_items, transform, work, min_scales=views.MAX_Z_NULL_SCALE_POINTS)

    def _fit_peak_space(self, work: RunContext) -> Space:
        peaks = NewPeakScorer(self._prepared)
        return Space.from_transform(
            self.train_items,
            lambda items, work: peaks.compute_max_z(self.prepared(items, work)),
            work,
            MAX_Z_NULL_SCALE_PEAKS,
        )

    def _fit_proportion_space(self, work: RunContext) -> Space:
        def transform(items: Subset[Curves], work: RunContext) -> np.ndarray:
            return self.proportions.compute_max_z(self.prepared(items, work))

        return Space.from_transform(self.train_items, transform, work, MAX_Z_NULL_SCALE_SEGMENTS)

    def _fit_point_space(self, work: RunContext) -> Space:
        deviations = views.PointDeviations(self._prepared)

        def transform(items: Subset[Curves], work: RunContext) -> np.ndarray:
            point_deviations = np.where(
                self.preparation.gaps(items), np.nan, deviations.transform(self.prepared(items, work))
            )
            return point_deviations.reshape(len(items), -1)

        return Space.from_transform(self.train_items, transform, work, min_scales=deviations.min_scales)

    def _fit_level_space(self, work: RunContext) -> Space:
        min_scales = MIN_LEVEL_SCALE_RATIO * _estimate_channel_scales(
            self._prepared[:: 1 + len(self._prepared) // SUBSAMPLE_SIZE]
        )
        return Space.from_transform(
            self.train_items, lambda items, work: self.prepared(items, work).mean(axis=2), work, min_scales
        )

    def _fit_map_space(self, work: RunContext) -> Space:
        """The first two dimensions of classical MDS."""
        embedding = self.space("l2", work).embedding
        return Space.from_transform(
            self.train_items, lambda items, work: embedding.coordinates(self.get_rows("l2", items, work))[:, :2], work
        )

    def _prepare(self, items: Subset[Curves], work: RunContext) -> np.ndarray:
        key = (items.identity, self.train_items.identity, self._choices)
        slot = ("prepared", items is self.train_items)
        return work.cache.get(slot, key, lambda: self.preparation.apply(items, work.progress))

    def _scale_channels(self, items: Subset[Curves], work: RunContext) -> np.ndarray:
        """Several channels are scaled so that each varies about as much."""
        values = self.prepared(items, work)
        return values if values.shape[1] == 1 else values / self._channel_scales[:, None]

    def _compute_l1_distances(self, items: Subset[Curves], others: Subset[Curves], work: RunContext) -> np.ndarray:
        item_values, other_values = (
            (self._scale_channels(subset, work) * views.compute_point_weights(self.axis)).reshape(len(subset), -1)
            for subset in (items, others)
        )
        return compute_distance_matrix(
            lambda row, columns: compute_pairwise_distances(item_values[[row]], other_values[columns], "cityblock")[0],
            items,
            others,
            1000,
            work.progress,
        )

    def _compute_dtw_distances(self, items: Subset[Curves], others: Subset[Curves], work: RunContext) -> np.ndarray:
        from oddsift.kinds.curves.warping import compute_dtw_distances

        item_values, other_values = (_prepare_for_dtw(self._scale_channels(subset, work)) for subset in (items, others))
        band = max(1, item_values.shape[1] // 10)
        return compute_distance_matrix(
            lambda row, columns: compute_dtw_distances(item_values[row], other_values[columns], band),
            items,
            others,
            400,
            work.progress,
        )


def _estimate_channel_scales(values: np.ndarray) -> np.ndarray:
    """Return the median RMS distance from the median curve, of shape (channels,)."""
    return np.median(np.sqrt(((values - np.median(values, axis=0)) ** 2).mean(axis=2)), axis=0)


def _add_noise_to_gaps(curves: np.ndarray, gaps: np.ndarray, median_noise: np.ndarray) -> np.ndarray:
    """Restore noise in the `gaps`. They are filled with a mean, whose smoothness the kernels would detect."""
    if not gaps.any():
        return curves
    noise_levels = views.estimate_noise_levels(curves, gaps)
    lost_noise = np.where(np.isnan(noise_levels), median_noise, noise_levels) * np.sqrt(
        1 - 1 / preparation.DONORS_PER_GAP
    )
    return curves + gaps * lost_noise[..., None] * np.random.default_rng(0).normal(size=curves.shape[1:])


def _prepare_for_dtw(values: np.ndarray) -> np.ndarray:
    """(items, at most MAX_DTW_POINT_COUNT, channels)"""
    return np.ascontiguousarray(views.downsample_curves(values, MAX_DTW_POINT_COUNT).transpose(0, 2, 1))
