"""Positions for drawing a small graph."""

import numpy as np

from oddsift.data import Graph

MAX_NODE_COUNT = 150
MAX_EDGE_COUNT = 600


def compute_layout(graph: Graph) -> np.ndarray | None:
    """Return (nodes, 2) positions within ±1 that approximate the path distances; None if `graph` is too large."""
    count = len(graph.nodes)
    if count > MAX_NODE_COUNT or len(graph.edges) > MAX_EDGE_COUNT:
        return None
    if count < 2:
        return np.zeros((count, 2))
    from scipy.sparse import csgraph, csr_array

    from oddsift.numerics.mds import ClassicalMds

    links = csr_array((np.ones(len(graph.edges)), tuple(graph.edges.T)), shape=(count, count))
    hops = csgraph.shortest_path(links, directed=False, unweighted=True)
    hops[np.isinf(hops)] = 0.6 * hops[np.isfinite(hops)].max() + 1.5
    positions = ClassicalMds.fit(hops, 2).place(hops) + np.random.default_rng(0).normal(0, 0.05, (count, 2))
    weights = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    # Stress majorisation: each node moves halfway to where the others, the near ones most, would have it.
    for _ in range(60):
        offsets = positions[:, None] - positions
        targets = positions + hops[..., None] * offsets / (np.linalg.norm(offsets, axis=2, keepdims=True) + 1e-9)
        positions = (positions + (weights[..., None] * targets).sum(axis=1) / weights.sum(axis=1, keepdims=True)) / 2
    positions -= (positions.max(axis=0) + positions.min(axis=0)) / 2
    return positions / np.abs(positions).max()
