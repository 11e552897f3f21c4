"""Nearest-neighbour search."""

import numpy as np

from oddsift.numerics.neighbours import compute_pairwise_distances, get_block_row_count
from oddsift.parallel import create_chunk_slices, map_in_threads
from oddsift.progress import Progress, ignore_progress

DISPLAYED_NEIGHBOUR_COUNT = 5


def find_nearest_neighbours(
    points: np.ndarray, others: np.ndarray, self_indices: np.ndarray, progress: Progress = ignore_progress
) -> np.ndarray:
    """Return indices into `others`, of shape (points, neighbours), nearest first.

    `self_indices` holds each point's own index in `others`, which is excluded, or -1.
    """
    count, others = min(DISPLAYED_NEIGHBOUR_COUNT, len(others) - 1), others.astype(float)

    def search_block(block: slice) -> np.ndarray:
        distances = compute_pairwise_distances(points[block].astype(float), others, "euclidean")
        distances[self_indices[block, None] == np.arange(len(others))] = np.inf
        closest = np.argpartition(distances, count, axis=1)[:, :count]
        return np.take_along_axis(closest, np.take_along_axis(distances, closest, 1).argsort(axis=1), 1)

    blocks = create_chunk_slices(len(points), get_block_row_count(len(others), points.shape[1]))
    return np.concatenate(list(map_in_threads(search_block, blocks, progress, "Finding like items")))
