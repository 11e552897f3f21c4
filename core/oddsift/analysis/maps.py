"""Nonlinear maps, as further views. They never change a score."""

import numpy as np

from oddsift.errors import OddsiftError
from oddsift.numerics.mds import ClassicalMds
from oddsift.numerics.neighbours import compute_pairwise_distances
from oddsift.progress import Progress, ignore_progress
from oddsift.results.result import Result

MAX_EMBEDDED_COUNT = 1500
TOP_RANKED_COUNT = 300
ISOMAP_NEIGHBOURS = 10
PATH_CHUNK_SIZE = 50
# For t-SNE. In the early iterations the affinities are exaggerated, so that clusters form and can pass each other.
PERPLEXITY = 30
ITERATION_COUNT = 500
EARLY_ITERATION_COUNT = 125
EXAGGERATION = 12
EARLY_MOMENTUM = 0.5
MOMENTUM = 0.8


def compute_nonlinear_embedding(result: Result, method: str, progress: Progress = ignore_progress) -> np.ndarray:
    """Return a nonlinear embedding, shape (pool, 2).

    Above MAX_EMBEDDED_COUNT items, only the top-ranked and a seeded sample of the rest are embedded; others are NaN.
    """
    if method not in MAPS:
        raise OddsiftError(f"There is no map “{method}”. Choose from: {', '.join(MAPS)}.")
    seed = result.settings["seed"]
    shuffled = np.random.default_rng(seed).permutation(len(result.space))[:MAX_EMBEDDED_COUNT]
    rows = np.sort(list(dict.fromkeys([*result.order[:TOP_RANKED_COUNT], *shuffled]))[:MAX_EMBEDDED_COUNT])
    coordinates = np.full((len(result.space), 2), np.nan)
    points = result.space[rows].astype(float)
    coordinates[rows] = MAPS[method](compute_pairwise_distances(points, points, "euclidean"), progress)
    return coordinates


def _compute_isomap(distances: np.ndarray, progress: Progress) -> np.ndarray:
    """Classical MDS of the shortest paths through each item's nearest neighbours."""
    from scipy.sparse import csgraph, csr_array

    distances = distances + 1e-9 * (distances.max() or 1)  # a zero would mean "no edge"
    radii = np.sort(distances, axis=1)[:, [min(ISOMAP_NEIGHBOURS, len(distances) - 1)]]
    # The spanning tree joins clusters that share no neighbours.
    graph = csr_array(np.where(distances <= radii, distances, 0)).maximum(csgraph.minimum_spanning_tree(distances))
    paths = []
    for start in range(0, len(distances), PATH_CHUNK_SIZE):
        progress("Drawing the map", start / len(distances))
        sources = np.arange(start, min(start + PATH_CHUNK_SIZE, len(distances)))
        paths.append(csgraph.dijkstra(graph, directed=False, indices=sources))
    geodesic = np.vstack(paths)
    return ClassicalMds.fit(geodesic, 2).place(geodesic)


def _compute_tsne(distances: np.ndarray, progress: Progress) -> np.ndarray:
    """Exact t-SNE from the MDS map. scikit-learn's cannot report progress or be cancelled."""
    count = len(distances)
    affinities = _compute_affinities(distances, min(PERPLEXITY, (count - 1) / 3), progress)
    coordinates = ClassicalMds.fit(distances, 2).place(distances)
    coordinates = (1e-2 * coordinates / (coordinates.std() or 1)).astype(np.float32)
    velocity = np.zeros_like(coordinates)
    for iteration in range(ITERATION_COUNT):
        progress("Drawing the map", iteration / ITERATION_COUNT)
        exaggeration, momentum = (EXAGGERATION, EARLY_MOMENTUM) if iteration < EARLY_ITERATION_COUNT else (1, MOMENTUM)
        kernel = 1 / (
            1 + (coordinates[:, [0]] - coordinates[:, 0]) ** 2 + (coordinates[:, [1]] - coordinates[:, 1]) ** 2
        )
        np.fill_diagonal(kernel, 0)
        forces = (exaggeration * affinities - kernel / kernel.sum()) * kernel
        gradient = forces.sum(axis=1, keepdims=True) * coordinates - forces @ coordinates
        velocity = momentum * velocity - count / exaggeration * gradient
        coordinates += velocity
    return coordinates


def _compute_affinities(distances: np.ndarray, perplexity: float, progress: Progress) -> np.ndarray:
    """Symmetric Gaussian affinities, with each item's width found by bisection to give `perplexity`."""
    squares = (distances / (distances.max() or 1)) ** 2 + 1e6 * np.eye(len(distances))
    squares -= squares.min(axis=1, keepdims=True)
    log_precision = np.full((len(squares), 1), 10.0)
    for iteration in range(16):
        progress("Drawing the map", 0.0)
        weights = np.exp(-np.minimum(squares * np.exp(log_precision), 60))
        weights /= weights.sum(axis=1, keepdims=True)
        too_wide = -(weights * np.log(weights)).sum(axis=1, keepdims=True) > np.log(perplexity)
        log_precision += np.where(too_wide, 8.0, -8.0) / 2**iteration
    return ((weights + weights.T) / (2 * len(weights))).astype(np.float32)


MAPS = {"isomap": _compute_isomap, "tsne": _compute_tsne}
