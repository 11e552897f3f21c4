"""The local outlier factor, exact and in O(n) memory."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from oddsift.detectors.anchored import AnchoredDetector
from oddsift.detectors.base import describe_clamping
from oddsift.numerics.neighbours import sample_representatives
from oddsift.progress import Progress

MAX_EXACT_ROW_COUNT = 20_000
# Beyond EXACT_UP_TO rows, the sample of anchors shrinks to keep the work near this many pairs.
TARGET_PAIR_COUNT = 1e9


@dataclass
class LocalOutlierFactor(AnchoredDetector):
    """Three passes over the distances: k-distance, density, and the ratio of densities.

    Where more than k rows are identical their density is infinite, so identical rows then count as one.

    Parameters
    ----------
    k : float, optional
        Neighbours: a count or, below 1, a fraction of the rows. Default 20.
    metric : {"euclidean", "cityblock", "precomputed"}
        With "precomputed", a row holds an item's distances to the training items.
    seed : int
        For the sample of anchors, above 20,000 rows.

    Attributes
    ----------
    scores_ : ndarray of shape (items,)
        The training rows' scores.
    k_ : int
        The neighbours that were used.
    densities_ : ndarray of shape (anchors,)
        Local reachability densities.
    """

    name: ClassVar = "lof"
    label: ClassVar = "Local outlier factor"
    citation: ClassVar = (
        "Breunig MM, Kriegel H-P, Ng RT, Sander J (2000). LOF: identifying density-based local outliers. "
        "SIGMOD, 93–104."
    )
    power: ClassVar = 0.25

    def _fit(self, rows: np.ndarray, progress: Progress) -> np.ndarray:
        max_anchor_count = (
            MAX_EXACT_ROW_COUNT
            if len(rows) <= MAX_EXACT_ROW_COUNT
            else max(1000, min(MAX_EXACT_ROW_COUNT, int(TARGET_PAIR_COUNT / len(rows))))
        )
        positions = sample_representatives(rows, max_anchor_count, self.seed)
        self.sampled_, self.merged_ = len(positions), False
        anchor_indices = self._fit_radii(rows, positions, progress)
        if self.radii_.min() <= 1e-9 * self.radii_.max():
            anchor_indices = self._merge_copies(rows, positions, progress)
        if not self.radii_.any():
            self.densities_ = np.ones(len(self.positions_))
            return np.ones(len(rows))
        self_indices = np.arange(len(self.positions_))
        self.densities_ = self._reduce_distances(
            rows[self.positions_],
            lambda d, block: self._compute_density(d, d <= self.radii_[block, None]),
            progress,
            self_indices,
        )
        return self._compute_factors(rows, progress, anchor_indices)

    def _score(self, rows: np.ndarray, progress: Progress) -> np.ndarray:
        return self._compute_factors(rows, progress, np.full(len(rows), -1))

    def _fit_radii(self, rows: np.ndarray, positions: np.ndarray, progress: Progress) -> np.ndarray:
        self._set_anchors(rows, positions)
        self.k_ = self._resolve_k(20 * len(rows) / self.sampled_, len(rows), self.sampled_)
        self.radii_ = np.zeros(1)
        if len(positions) > 1:
            self_indices = np.arange(len(positions))
            squares = self._reduce_distances(
                rows[positions], lambda d, _: self._compute_k_distance(d), progress, self_indices, squared=True
            )
            self.radii_ = np.sqrt(squares)
        return self._get_anchor_indices(len(rows))

    def _merge_copies(self, rows: np.ndarray, positions: np.ndarray, progress: Progress) -> np.ndarray:
        self.merged_ = True
        rounded = np.round(rows / (np.abs(rows).max() or 1), 12)
        _, first, copy_of = np.unique(rounded, axis=0, return_index=True, return_inverse=True)
        return self._fit_radii(rows, np.unique(first[copy_of[positions]]), progress)[first[copy_of]]

    def _compute_k_distance(self, distances: np.ndarray) -> np.ndarray:
        """Reorders each row of `distances`."""
        distances.partition(self.k_ - 1, axis=1)
        return distances[:, self.k_ - 1].copy()

    def _compute_density(self, distances: np.ndarray, neighbour_mask: np.ndarray) -> np.ndarray:
        reachability = np.maximum(distances, self.radii_, out=distances)
        return _count_true_per_row(neighbour_mask) / np.maximum(
            np.einsum("ij,ij->i", reachability, neighbour_mask), 1e-150
        )

    def _compute_factors(self, rows: np.ndarray, progress: Progress, anchor_indices: np.ndarray) -> np.ndarray:
        def compute_block_factors(squares: np.ndarray, block: slice) -> np.ndarray:
            block_anchor_indices = anchor_indices[block]
            if (block_anchor_indices >= 0).all():
                # The margin keeps the k-th neighbour inside when this block's rounding differs from the first pass.
                neighbour_mask = squares <= (self.radii_[block_anchor_indices, None] * (1 + 1e-10)) ** 2
                row_density = self.densities_[block_anchor_indices]
            else:
                neighbour_mask = squares <= self._compute_k_distance(squares.copy())[:, None]
                row_density = self._compute_density(np.sqrt(squares), neighbour_mask)
            neighbours_density = neighbour_mask @ self.densities_ / _count_true_per_row(neighbour_mask)
            return neighbours_density / row_density

        return self._reduce_distances(rows, compute_block_factors, progress, anchor_indices, squared=True)

    def describe(self) -> str:
        return f"the local outlier factor with k = {self.k_}"

    def caveats(self) -> list[str]:
        notes = ["Many items are identical, so each set of copies counted as one neighbour."] if self.merged_ else []
        if self.sampled_ < len(self.scores_):
            return [
                *notes,
                f"Densities were taken from a seeded sample of {self.sampled_:,} items; every item is scored.",
            ]
        return notes + describe_clamping("k", self.k, self.k_)


def _count_true_per_row(neighbour_mask: np.ndarray) -> np.ndarray:
    """Counts packed bits, which is several times as fast as summing booleans."""
    return np.bitwise_count(np.packbits(neighbour_mask, axis=1)).sum(axis=1, dtype=np.int64)
