"""The rows of curves without replicates, in order, and what neighbours on a curve say about each other's residuals.

A stationary curve cannot follow a jump or a narrow peak. There the curve is at fault, and not the points.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from oddsift.numerics.scaling import compute_sorted_quantiles

MAX_RUN_LENGTH = 2  # more adjacent points off a curve are a feature of it, such as a peak
NEIGHBOUR_ALLOWANCE = 1.5  # a neighbour's absolute residual may exceed 1 by this much by chance
JUMP_SLOPE_RATIO = 3.0  # an interval that is so many times steeper than the four around it holds a jump
MIN_WIDENED_Z = 2.5  # a smaller residual cannot be flagged, so its scale stays
JUMP_UNCERTAINTY = 1 / 3  # of a jump's height: a row may lie on either side of it
# All series share one variance component, so the one that bends most is predicted too surely, by about this much of
# its bend. Simulated on decays whose rates span a factor of ten.
BEND_UNCERTAINTY = 0.5


@dataclass(frozen=True, eq=False)
class SeriesOrder:
    """Arrays have shape (n_rows,), series after series, each along its axis."""

    rows: np.ndarray
    series: np.ndarray
    positions: np.ndarray
    axis_column: str

    @classmethod
    def from_codes(cls, series: np.ndarray, positions: np.ndarray, axis_column: str) -> SeriesOrder:
        rows = np.lexsort((positions, series))
        return cls(rows, series[rows], positions[rows], axis_column)

    def find_run_extensions(self, inlier_mask: np.ndarray) -> np.ndarray:
        """Return the rows that, if held out too, would make a run longer than MAX_RUN_LENGTH."""
        is_held_out = np.pad(~inlier_mask[self.rows], MAX_RUN_LENGTH)
        is_full = sliding_window_view(is_held_out, MAX_RUN_LENGTH + 1).sum(axis=1) == MAX_RUN_LENGTH
        return self.rows[sliding_window_view(is_full, MAX_RUN_LENGTH + 1).any(axis=1)]

    def widen_scales(
        self,
        values: np.ndarray,
        curves: np.ndarray,
        own_curves: np.ndarray,
        abs_z: np.ndarray,
        scales: np.ndarray,
        inlier_mask: np.ndarray,
    ) -> np.ndarray:
        """Return `scales`, widened where a row's neighbours miss the curve too, have a jump between them, or bend.

        `values` are less the effects of other columns than the axis. `curves` are their fitted values,
        and `own_curves` the part that a series does not share with the others. At its ends, all of its bend counts.
        """
        neighbours, is_neighbour = self._find_neighbours(inlier_mask)

        def gather(column: np.ndarray) -> np.ndarray:
            return np.where(is_neighbour, column[self.rows[neighbours]], np.nan)

        offsets = self.positions[neighbours] - self.positions
        gaps = np.diff(offsets, axis=0)
        gaps = np.where(gaps > 0, gaps, np.nan)
        ordered_z = abs_z[self.rows]
        is_same_series = np.diff(self.series) == 0
        adjacent_z = np.maximum(
            np.pad(ordered_z[1:] * is_same_series, (0, 1)), np.pad(ordered_z[:-1] * is_same_series, (1, 0))
        )
        neighbour_z = np.maximum(np.fmax.reduce(gather(abs_z)[2:4], initial=0), adjacent_z * inlier_mask[self.rows])
        rises = np.abs(np.diff(gather(values), axis=0))
        slopes = rises / gaps
        has_jump = slopes[2] > JUMP_SLOPE_RATIO * compute_sorted_quantiles(np.sort(slopes[[0, 1, 3, 4]], axis=0), 0.5)
        is_interior = is_neighbour[2] & is_neighbour[3]
        interior_bends = np.fmax.reduce(_compute_bends(gather(own_curves), offsets, gaps)[1:3], initial=0)
        bend = np.where(
            is_interior, interior_bends, np.fmax.reduce(_compute_bends(gather(curves), offsets, gaps), initial=0)
        )
        floors = [
            scales[self.rows] * (neighbour_z - NEIGHBOUR_ALLOWANCE).clip(1),
            np.where(has_jump, JUMP_UNCERTAINTY * rises[2], 0),
            BEND_UNCERTAINTY * bend,
        ]
        widened = np.empty(len(scales))
        widened[self.rows] = np.max(floors, axis=0)
        return np.where(abs_z > MIN_WIDENED_Z, widened, scales)

    def _find_neighbours(self, inlier_mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the three nearest inliers before and after each row, as (6, n_rows), and which are in its series."""
        inliers, indices = np.flatnonzero(inlier_mask[self.rows]), np.arange(len(self.rows))
        before, after = np.searchsorted(inliers, indices) - 1, np.searchsorted(inliers, indices + 1)
        ranks = np.array([before - 2, before - 1, before, after, after + 1, after + 2])
        neighbours = inliers[ranks.clip(0, len(inliers) - 1)]
        return neighbours, (ranks >= 0) & (ranks < len(inliers)) & (self.series[neighbours] == self.series)


def _compute_bends(values: np.ndarray, offsets: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Return, for each run of three of the six neighbours, how far their parabola is from the nearer two's line."""
    curvatures = np.diff(np.diff(values, axis=0) / gaps, axis=0) / (gaps[:-1] + gaps[1:])
    return np.abs(curvatures * offsets[[1, 2, 2, 3]] * offsets[[2, 3, 3, 4]])
