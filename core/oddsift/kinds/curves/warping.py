"""Dynamic time warping."""

import numpy as np
from numba import njit


@njit(nogil=True, cache=True)
def compute_dtw_distances(curve: np.ndarray, others: np.ndarray, band: int) -> np.ndarray:
    """From one curve (points, channels) to each of `others`, with no point moved by more than `band` points."""
    points = len(curve)
    distances = np.empty(len(others))
    for other in range(len(others)):
        previous_row, row = np.full(points + 1, np.inf), np.full(points + 1, np.inf)
        previous_row[0] = 0.0
        for i in range(points):
            first = max(0, i - band)
            row[first] = np.inf
            for j in range(first, min(points, i + band + 1)):
                cost = 0.0
                for channel in range(curve.shape[1]):
                    cost += (curve[i, channel] - others[other, j, channel]) ** 2
                row[j + 1] = cost + min(previous_row[j], previous_row[j + 1], row[j])
            previous_row, row = row, previous_row
        distances[other] = np.sqrt(previous_row[points])
    return distances
