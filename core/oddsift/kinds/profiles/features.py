"""A sample's spaces: its normalised "profile", its "departure" from like samples, and its "totals"."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from oddsift.data import Profiles, Subset
from oddsift.kinds.base import Features
from oddsift.kinds.profiles.normalising import Normalised, Normaliser
from oddsift.kinds.space import Space
from oddsift.kinds.values.spaces import build_scaled_space
from oddsift.numerics.neighbours import compute_pairwise_distances, sample_representatives
from oddsift.numerics.scaling import MAD_TO_SD, compute_sorted_quantiles
from oddsift.parallel import create_chunk_slices, map_in_threads
from oddsift.wording import format_count
from oddsift.work import RunContext

# Of the logarithms of the signal and of the count of features found: twice the depth, or a tenth fewer, is no fault.
MIN_SCALES = np.array([0.25, 0.04])
# A sample is compared with this fraction of the others, the nearest, so that up to six conditions need no labels.
NEIGHBOUR_FRACTION = 1 / 6
MIN_NEIGHBOUR_COUNT = 2
MAX_NEIGHBOUR_COUNT = 25
MAX_ANCHOR_COUNT = 500
MAX_ABS_RESIDUAL = 10.0  # in standard deviations, so that a few features cannot make a sample an outlier
PHRASES = {
    "profile": "the normalised logarithms",
    "departure": "each sample's root mean square standardised residual from the median of the most alike samples",
    "totals": "each sample's overall signal and count of features found",
    "sizes of totals": "each sample's signal and features found, in their usual spreads",
    "raw": "the values as they are",
}


class ProfileFeatures(Features[Profiles]):
    def __init__(self, train: Subset[Profiles], settings: Mapping[str, Any], work: RunContext) -> None:
        super().__init__(train, settings, work)
        work.progress("Normalising")
        self.normaliser = Normaliser(train.pick(train.content.values))
        self._train = self.normaliser.apply(train.pick(train.content.values))
        self.median_detected_count = float(np.median(self._train.found))
        self._scales = _estimate_robust_scales(self._train.profiles)

    def normalise_items(self, items: Subset[Profiles]) -> Normalised:
        return self._train if items is self.train_items else self.normaliser.apply(items.pick(items.content.values))

    def get_default_space(self, work: RunContext) -> str:
        return "raw" if self.settings["scale"] == "none" else "profile"

    def fit_space(self, name: str, work: RunContext) -> Space:
        if name == "totals":
            return Space.from_transform(self.train_items, self._compute_totals, work, MIN_SCALES)
        if name == "sizes of totals":
            return build_scaled_space(
                self.train_items, lambda items, work: np.nan_to_num(self._compute_totals(items, work)), work, MIN_SCALES
            )
        if name == "raw":
            return Space.from_transform(
                self.train_items, lambda items, _: np.nan_to_num(items.pick(items.content.values)), work
            )
        if name == "profile":
            return Space.from_transform(
                self.train_items, lambda items, _: self._standardise_profiles(self.normalise_items(items)), work
            )
        return self._fit_deviation_space(work)

    def phrase(self, space: str) -> str:
        return PHRASES[space]

    def steps(self) -> list[str]:
        normaliser = self.normaliser
        logs = "The values were taken to be logarithms" if normaliser.is_log_scale else "Logarithms were taken"
        zeros = "" if normaliser.is_log_scale or normaliser.are_counts else ", with zeros as missing"
        used = f"{len(normaliser.features):,} of {format_count(len(self.train_items.content.names), 'feature')}"
        return [f"{logs}{zeros}, and each sample's median ratio was taken out. Profiles were compared on {used}."]

    def record_notes(self, content: Profiles, work: RunContext) -> None:
        work.note(f"Each sample is judged as a whole. {self.steps()[0]}")

    def _compute_totals(self, items: Subset[Profiles], work: RunContext) -> np.ndarray:
        normalised = self.normalise_items(items)
        return np.column_stack([normalised.signal, np.log((normalised.found + 1) / (self.median_detected_count + 1))])

    def _standardise_profiles(self, normalised: Normalised) -> np.ndarray:
        return np.nan_to_num(normalised.profiles / self._scales).clip(-MAX_ABS_RESIDUAL, MAX_ABS_RESIDUAL).astype("f4")

    def _fit_deviation_space(self, work: RunContext) -> Space:
        points = self._standardise_profiles(self._train)
        anchor_indices = sample_representatives(points, MAX_ANCHOR_COUNT, 0)
        anchors, profiles = (
            self.train_items[anchor_indices],
            np.nan_to_num(self._train.profiles[anchor_indices]).astype("f4"),
        )
        count = min(
            int(np.clip(NEIGHBOUR_FRACTION * len(self.train_items), MIN_NEIGHBOUR_COUNT, MAX_NEIGHBOUR_COUNT)),
            len(anchor_indices) - 1,
        )

        def compute_residuals(items: Subset[Profiles], normalised: Normalised, work: RunContext) -> np.ndarray:
            item_points, self_indices = self._standardise_profiles(normalised), items.find_indices_in(anchors)

            def compute_neighbour_medians(block: slice) -> np.ndarray:
                distances = compute_pairwise_distances(item_points[block], points[anchor_indices], "euclidean")
                distances[self_indices[block, None] == np.arange(len(anchor_indices))] = np.inf
                neighbour_profiles = np.sort(
                    profiles[np.argsort(distances, axis=1, kind="stable")[:, :count]].transpose(0, 2, 1)
                )
                return (neighbour_profiles[..., count // 2] + neighbour_profiles[..., (count - 1) // 2]) / 2

            blocks = create_chunk_slices(len(items), 1_000_000 // (count * profiles.shape[1]))
            return normalised.profiles - np.concatenate(
                list(map_in_threads(compute_neighbour_medians, blocks, work.progress, "Comparing"))
            )

        train_residuals = compute_residuals(self.train_items, self._train, work)
        median_poisson_variances = np.median(self._train.poisson_variances, axis=0) if self.normaliser.are_counts else 0
        variances = _estimate_robust_scales(train_residuals) ** 2

        def compute_rms(item_residuals: np.ndarray, normalised: Normalised) -> np.ndarray:
            excess_variances = np.maximum(normalised.poisson_variances - median_poisson_variances, 0)
            squares = np.minimum(item_residuals**2 / (variances + excess_variances), MAX_ABS_RESIDUAL**2)
            return np.sqrt(np.nansum(squares, axis=1) / (~np.isnan(squares)).sum(axis=1).clip(1))[:, None]

        def transform(items: Subset[Profiles], work: RunContext) -> np.ndarray:
            normalised = self.normalise_items(items)
            return compute_rms(compute_residuals(items, normalised, work), normalised)

        return Space(compute_rms(train_residuals, self._train), transform)


def _estimate_robust_scales(centred: np.ndarray) -> np.ndarray:
    """Return each feature's scale, shrunk towards the median scale when there are few samples."""
    feature_scales = np.nan_to_num(
        MAD_TO_SD * compute_sorted_quantiles(np.sort(np.abs(centred[:: 1 + len(centred) // 2000]), axis=0), 0.5)
    )
    prior_weight = 1 / (1 + len(centred) / 8)
    return np.sqrt((1 - prior_weight) * feature_scales**2 + prior_weight * np.median(feature_scales) ** 2) + 1e-6
