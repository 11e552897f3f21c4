"""The base of detectors that measure distances to some of the training rows, the anchors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from oddsift.detectors.base import NEIGHBOURS, Detector
from oddsift.numerics.neighbours import PRECOMPUTED, DistanceCalculator, get_block_row_count
from oddsift.parallel import create_chunk_slices, map_in_threads
from oddsift.progress import Progress


@dataclass
class AnchoredDetector(Detector):
    """With metric="precomputed", each row holds an item's distances to the training items."""

    settings: ClassVar = (NEIGHBOURS,)
    min_fractional_k: ClassVar[int] = 1  # the minimum neighbour count when `k` is a fraction

    k: float | None = None
    metric: str = "euclidean"
    seed: int = 0

    def _set_anchors(self, rows: np.ndarray, positions: np.ndarray) -> None:
        self.positions_ = positions
        self.anchors_ = np.zeros((0, 0)) if self.metric == PRECOMPUTED else rows[positions]

    def _resolve_k(self, default: float, item_count: int, sample_size: int) -> int:
        """Return `k` as a number of neighbours in a sample of `sample_size` out of `item_count` rows."""
        k = default if self.k is None else self.k
        count = max(self.min_fractional_k, int(k * sample_size)) if k < 1 else int(k * sample_size / item_count)
        return max(1, min(count, len(self.positions_) - 1))

    def _reduce_distances(
        self,
        rows: np.ndarray,
        reduce: Callable[[np.ndarray, slice], np.ndarray],
        progress: Progress,
        anchor_indices: np.ndarray,
        squared: bool = False,
    ) -> np.ndarray:
        """Apply `reduce` to the distances to the anchors, a block of rows at a time, so that memory stays O(n).

        `anchor_indices` holds each row's own index among the anchors, or -1: no row is its own neighbour. Where only
        the order matters, `squared` skips the square roots, which dominate the run time.
        """

        calculator = None if self.metric == PRECOMPUTED else DistanceCalculator(self.anchors_, self.metric)

        def reduce_block(block: slice) -> np.ndarray:
            if calculator:
                distances = calculator.compute_squares(rows[block]) if squared else calculator(rows[block])
            else:
                distances = rows[block][:, self.positions_].astype(float) ** (2 if squared else 1)
            anchored = np.flatnonzero(anchor_indices[block] >= 0)
            distances[anchored, anchor_indices[block][anchored]] = np.finfo(float if squared else np.float32).max
            return reduce(distances, block)

        blocks = create_chunk_slices(len(rows), get_block_row_count(len(self.positions_), self.anchors_.shape[1]))
        return np.concatenate(list(map_in_threads(reduce_block, blocks, progress, "Comparing neighbours")))

    def _get_anchor_indices(self, count: int) -> np.ndarray:
        anchor_indices = np.full(count, -1)
        anchor_indices[self.positions_] = np.arange(len(self.positions_))
        return anchor_indices
