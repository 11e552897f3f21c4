"""Score distance and orthogonal distance: the two axes that distinguish the types of outlier."""

import numpy as np

from oddsift.numerics.axes import PrincipalAxes
from oddsift.numerics.usual_range import RobustScoreScaler
from oddsift.parallel import create_chunk_slices
from oddsift.progress import Progress

FOLD_COUNT = 4
# The axes overfit with fewer rows than this per column, counting at most MAX_AXIS_COUNT columns.
MIN_ROWS_PER_AXIS = 20
MAX_AXIS_COUNT = 50


class OutlierMap:
    """Distances within and from the subspace of the leading principal axes of `inliers`."""

    def __init__(self, inliers: np.ndarray, progress: Progress) -> None:
        self._axes = PrincipalAxes.fit(inliers)
        self._dimension = self._axes.intrinsic_dimension
        self._inlier_distances = _compute_distances(self._axes, self._dimension, inliers)
        if 2 * FOLD_COUNT <= len(inliers) < MIN_ROWS_PER_AXIS * min(inliers.shape[1], MAX_AXIS_COUNT):
            # With so few rows the axes overfit, so the distances are cross-validated.
            for fold in range(FOLD_COUNT):
                progress("Drawing the map")
                held_out_mask = np.arange(len(inliers)) % FOLD_COUNT == fold
                self._inlier_distances[held_out_mask] = _compute_distances(
                    PrincipalAxes.fit(inliers[~held_out_mask]), self._dimension, inliers[held_out_mask]
                )
        self._thresholds = np.maximum(
            [RobustScoreScaler.fit(distance).edge for distance in self._inlier_distances.T], 1e-6
        )

    def compute_distances(self, points: np.ndarray, inlier_indices: np.ndarray, progress: Progress) -> np.ndarray:
        """Return shape (n_items, 2), where 1 is the inlier threshold. `inlier_indices` is -1 for other points."""
        distances = np.empty((len(points), 2))
        for block in create_chunk_slices(len(points), 1_000_000 // points.shape[1]):
            progress("Drawing the map", block.start / len(points))
            distances[block] = _compute_distances(self._axes, self._dimension, points[block])
        distances[inlier_indices >= 0] = self._inlier_distances[inlier_indices[inlier_indices >= 0]]
        return distances / self._thresholds


def _compute_distances(axes: PrincipalAxes, dimension: int, rows: np.ndarray) -> np.ndarray:
    dimension = min(dimension, len(axes.variances))
    squares = axes.project(rows, dimension) ** 2
    residual_squares = ((rows - axes.centre) ** 2).sum(axis=1) - squares.sum(axis=1)
    return np.sqrt(
        np.column_stack(
            [squares @ (1 / axes.variances[:dimension]), residual_squares.clip(0) / (axes.variances.sum() or 1)]
        )
    )
