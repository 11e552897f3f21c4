"""Spaces of costly distances, in which each pair is measured once."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from oddsift.data import Subset
from oddsift.kinds.space import Space
from oddsift.numerics.neighbours import PRECOMPUTED
from oddsift.parallel import map_in_threads
from oddsift.progress import Progress
from oddsift.work import RunContext

DistanceFunction = Callable[[Subset[Any], Subset[Any], RunContext], np.ndarray]
LANDMARK_FRACTION = 1 / 3  # of `max_exact_count`, so that the cost does not jump as the count passes it


def build_distance_space(
    name: str,
    train: Subset[Any],
    compute_distances: DistanceFunction,
    max_exact_count: int,
    seed: int,
    work: RunContext,
    depends_on: Hashable | None = None,
) -> Space:
    """Measure every pair up to `max_exact_count` items; above that, each item against seeded landmarks.

    `depends_on` is whatever affects a distance besides the two items. Without it, one matrix serves every subset.
    """
    content, landmarks = train.content, None
    if len(train) > max_exact_count:
        count = int(LANDMARK_FRACTION * max_exact_count)
        landmarks = np.sort(np.random.default_rng(seed).choice(len(train), count, replace=False))
        work.note(f"Each item was compared with {count:,} seeded landmarks rather than with every other item.")
    columns = train if landmarks is None else train[landmarks]

    def transform(items: Subset[Any], work: RunContext) -> np.ndarray:
        if items.content is content and depends_on is None and len(content) <= max_exact_count:
            all_items = Subset.from_content(content)
            matrix = work.cache.get(name, content, lambda: compute_distances(all_items, all_items, work))
            return matrix[np.ix_(items.rows, columns.rows)]
        slot, key = (name, items is train, len(items)), (items.identity, columns.identity, depends_on)
        return work.cache.get(slot, key, lambda: compute_distances(items, columns, work))

    return Space(transform(train, work), transform, PRECOMPUTED, landmarks)


def compute_distance_matrix(
    measure: Callable[[int, slice], np.ndarray],
    items: Subset[Any],
    others: Subset[Any],
    batch_size: int,
    progress: Progress,
) -> np.ndarray:
    """`measure(row, columns)` returns the distances from one of `items` to at most `batch_size` of `others`."""
    row_indices = others.find_indices_in(items)
    symmetric = bool((row_indices >= 0).all())
    stops = np.full(len(items), len(others))
    if symmetric:
        stops[row_indices] = np.arange(len(others))
    tasks = [
        (row, slice(start, min(start + batch_size, stop)))
        for row, stop in enumerate(stops.tolist())
        for start in range(0, stop, batch_size)
    ]
    matrix = np.zeros((len(items), len(others)))
    task_distances = map_in_threads(lambda task: measure(*task), tasks, progress, "Measuring distances")
    for task, distances in zip(tasks, task_distances, strict=True):
        matrix[task] = distances
    if symmetric:
        matrix[row_indices] += matrix[row_indices].T
    return matrix
