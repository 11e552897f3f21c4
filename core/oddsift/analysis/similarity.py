"""Which items are alike."""

from collections.abc import Sequence

import numpy as np

from oddsift.numerics.neighbours import compute_pairwise_distances, get_block_row_count
from oddsift.parallel import create_chunk_slices, map_in_threads
from oddsift.progress import ignore_progress
from oddsift.results.result import Result

LENGTH_SCALE = 0.7  # of the Gaussian process, in median distances
NOISE_VARIANCE = 0.3  # of a verdict
PRIOR_WEIGHT = 0.5  # of the original ranking
RANK_OFFSET = 10.0  # keeps the first few ranks from outweighing every verdict
MAX_VERDICT_COUNT = 150  # of each kind; more only cost time
SUBSAMPLE_SIZE = 500  # items that estimate the median distance


def rank_by_similarity(result: Result, odd: Sequence[int], fine: Sequence[int]) -> np.ndarray:
    """Return the indices of the unreviewed items by decreasing priority, given those marked `odd` and `fine`.

    A Gaussian process is fitted to the verdicts, and its posterior mean adjusts the ranking of similar items.
    """
    reviewed = np.array([*odd, *fine], dtype=int)
    priority = -np.log(result.ranks + RANK_OFFSET) / np.log(len(result) + RANK_OFFSET)
    if len(reviewed):
        odd, fine = odd[-MAX_VERDICT_COUNT:], fine[-MAX_VERDICT_COUNT:]
        train_indices = np.array([*odd, *fine], dtype=int)
        verdicts = np.where(np.arange(len(train_indices)) < len(odd), 1.0, -1.0)
        space = result.space[: len(result)]
        train_points = space[train_indices].astype(float)
        subsample = space[:: 1 + len(space) // SUBSAMPLE_SIZE].astype(float)
        length_scale = (
            LENGTH_SCALE * float(np.median(compute_pairwise_distances(train_points, subsample, "euclidean"))) or 1.0
        )

        def compute_kernel(rows: np.ndarray) -> np.ndarray:
            return np.exp(-compute_pairwise_distances(rows.astype(float), train_points, "euclidean") / length_scale)

        weights = np.linalg.solve(compute_kernel(train_points) + NOISE_VARIANCE * np.eye(len(train_indices)), verdicts)
        blocks = create_chunk_slices(len(space), get_block_row_count(len(train_indices), 0))
        posterior_means = map_in_threads(
            lambda block: compute_kernel(space[block]) @ weights, blocks, ignore_progress, "Finding like items"
        )
        priority = PRIOR_WEIGHT * priority + np.concatenate(list(posterior_means))
    order = np.argsort(-priority, kind="stable")
    return order[~np.isin(order, reviewed)]
