"""The spaces in which measured images are compared."""

import numpy as np

from oddsift.data import Images, Subset
from oddsift.kinds.base import Features
from oddsift.kinds.images import descriptors, faults
from oddsift.kinds.images.patches import compute_patch_distances, estimate_position_bias
from oddsift.kinds.images.pixels import convert_to_three_channels, resize_to_square, scale_to_unit_range
from oddsift.kinds.space import Space, Transform
from oddsift.kinds.values.spaces import build_scaled_space
from oddsift.numerics.neighbours import compute_pairwise_distances, find_core, sample_representatives
from oddsift.parallel import map_in_threads
from oddsift.work import RunContext

PHRASES = {
    "model": "DINOv2-small features of the whole image",
    "descriptors": "built-in descriptors (intensity, sharpness, saturation, texture, colour)",
    "values": "the built-in descriptors",
    "faults": "the measures of structure, focus, clipping and lighting",
    "pixels": "the pixels",
    "layout": "16 × 16 miniatures",
    "patches": "each image's patch distances to their best matches in other images",
}
MAX_BANK_SIZE = 600  # before trimming the most remote images
TRIM_FRACTION = 0.25
# An image's patches are matched in the images of the bank that are most like it; half as many without the model.
PEER_COUNT = 40
MINIATURE_SIDE = 16
MAX_PIXEL_COUNT = 5e7  # keeps the table of pixels within about 200 MB


def get_descriptors(items: Subset[Images], work: RunContext) -> np.ndarray:
    return items.pick(items.content.features["descriptors"])


def get_fault_measures(items: Subset[Images], work: RunContext) -> np.ndarray:
    images = items.content
    return items.pick(
        work.cache.get(("image faults", len(images)), images, lambda: faults.compute_fault_measures(images))
    )


class ImageFeatures(Features[Images]):
    def get_default_space(self, work: RunContext) -> str:
        return "model" if "whole" in self.train_items.content.features else "descriptors"

    def fit_space(self, name: str, work: RunContext) -> Space:
        if name == "values":
            return Space.from_transform(self.train_items, get_descriptors, work, descriptors.MIN_SCALES)
        if name == "faults":
            classifier = faults.FaultClassifier(get_fault_measures(self.train_items, work))
            return Space.from_transform(
                self.train_items,
                lambda items, work: classifier.compute_indicators(get_fault_measures(items, work)),
                work,
                faults.MIN_SCALE,
            )
        if name == "descriptors":
            return build_scaled_space(self.train_items, get_descriptors, work, descriptors.MIN_SCALES)
        if name == "model":
            return Space.from_transform(
                self.train_items, lambda items, _: items.pick(items.content.features["whole"]), work
            )
        if name == "matches":
            return Space.from_transform(self.train_items, self.build_patch_matcher(work), work)
        return self._fit_patch_space(work) if name == "patches" else self._fit_pixel_space(name, work)

    def phrase(self, space: str) -> str:
        return PHRASES[space]

    def steps(self) -> list[str]:
        images = self.train_items.content
        return [f"All images shared one intensity scale, from {images.low:g} to {images.high:g}."]

    def record_notes(self, content: Images, work: RunContext) -> None:
        work.note(f"Images were compared by {PHRASES[self.main]}.")

    def build_patch_matcher(self, work: RunContext) -> Transform:
        """Gives (images, patches): each patch's distance to its best matches."""
        bank = self._select_bank(work)
        return lambda items, work: self._match_patches(items, bank, work)

    def _fit_patch_space(self, work: RunContext) -> Space:
        """Subtract the bias of each position, since edges and corners differ in all images."""
        excess = estimate_position_bias(self.space("matches", work).rows)
        return Space.from_transform(
            self.train_items, lambda items, work: (self.get_rows("matches", items, work) - excess).clip(0), work
        )

    def _select_bank(self, work: RunContext) -> Subset[Images]:
        """Images from the core: defects in the bank would make the same defects elsewhere look familiar."""
        whole = self.space(self.main, work).rows
        subsample = sample_representatives(whole, MAX_BANK_SIZE, seed=0)
        return self.train_items[
            subsample[
                find_core(
                    compute_pairwise_distances(whole[subsample], whole[subsample], "euclidean"), TRIM_FRACTION
                ).members
            ]
        ]

    def _match_patches(self, items: Subset[Images], bank: Subset[Images], work: RunContext) -> np.ndarray:
        name, peers = ("patches", PEER_COUNT) if self.main == "model" else ("tiles", PEER_COUNT // 2)

        def compute_distances() -> np.ndarray:
            distances = compute_pairwise_distances(
                self.get_rows(self.main, items, work), self.get_rows(self.main, bank, work), "euclidean"
            )
            distances[items.find_indices_in(bank)[:, None] == np.arange(len(bank))] = np.inf
            nearest = np.argsort(distances, axis=1, kind="stable")[:, : min(peers, len(bank) - 1)]
            item_values, other_values = (subset.pick(subset.content.features[name]) for subset in (items, bank))
            return compute_patch_distances(item_values, other_values, nearest, work.progress)

        return work.cache.get(
            (name, len(items)), (items.identity, self.train_items.identity, self.main), compute_distances
        )

    def _fit_pixel_space(self, name: str, work: RunContext) -> Space:
        images = self.train_items.content
        coloured = any(preview.shape[2] > 1 for preview in images.previews)
        largest = int(np.median([max(preview.shape[:2]) for preview in images.previews]))
        max_side = int((MAX_PIXEL_COUNT / len(images) / (3 if coloured else 1)) ** 0.5)
        side = MINIATURE_SIDE if name == "layout" else min(largest, max_side)

        def flatten(preview: np.ndarray) -> np.ndarray:
            square = resize_to_square(scale_to_unit_range(preview, images.low, images.high), side)
            return (convert_to_three_channels(square) if coloured else square.mean(axis=2)).ravel()

        def transform(items: Subset[Images], work: RunContext) -> np.ndarray:
            previews = [items.content.previews[row] for row in items.rows]
            return np.array(list(map_in_threads(flatten, previews, work.progress, "Looking at the images")))

        return Space.from_transform(self.train_items, transform, work)
