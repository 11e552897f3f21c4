"""Structural features of graphs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from oddsift.errors import OddsiftError
from oddsift.kinds.graphs.union import DisjointUnion
from oddsift.parallel import create_chunk_slices, map_in_threads
from oddsift.progress import Progress

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SPECTRUM_POINT_COUNT = 64
MAX_SPECTRUM_NODE_COUNT = 5000
MAX_TYPE_COUNT = 20


@dataclass(frozen=True, eq=False)
class Connections:
    """Edge weights by the names of their ends."""

    weights: csr_array  # (graphs, connections)
    ends: np.ndarray  # (connections, 2) indices into the names of all nodes


def build_connections(union: DisjointUnion) -> Connections:
    codes, names = union.names
    ends, weights, graph_indices = codes[union.edges], union.weights, union.edge_graph_indices
    if union.directed:
        undirected_mask = ~np.array([graph.directed for graph in union.graphs])[graph_indices]
        ends = np.vstack([ends, ends[undirected_mask, ::-1]])
        weights, graph_indices = (
            np.concatenate([values, values[undirected_mask]]) for values in (weights, graph_indices)
        )
    else:
        ends = np.sort(ends, axis=1)
    non_loop_mask = ends[:, 0] != ends[:, 1]  # a loop cancels out of a Laplacian
    pair_codes, pairs = pd.factorize(ends[non_loop_mask, 0] * len(names) + ends[non_loop_mask, 1], sort=True)
    pairs = pairs if len(pairs) else np.zeros(1, dtype=int)
    return Connections(
        union.sum_by_code(pair_codes, weights[non_loop_mask], graph_indices[non_loop_mask]),
        np.column_stack(np.divmod(pairs, max(len(names), 1))),
    )


def compute_laplacian_rows(union: DisjointUnion, edge_weights: Connections) -> csr_array:
    """Rows whose Euclidean distance is the Frobenius distance between Laplacians with nodes matched by name."""
    from scipy.sparse import csr_array, hstack

    ends = edge_weights.ends[:, :1] if union.directed else edge_weights.ends
    pairs = np.arange(len(ends)).repeat(ends.shape[1])
    incidence = csr_array((np.ones(ends.size), (pairs, ends.ravel())), shape=(len(ends), max(len(union.names[1]), 1)))
    return csr_array(hstack([edge_weights.weights @ incidence, edge_weights.weights * np.sqrt(ends.shape[1])]))


def compute_wl_labels(union: DisjointUnion, iteration_count: int) -> list[np.ndarray]:
    """Return each iteration's Weisfeiler-Lehman labels: equal for nodes with equal neighbourhoods to that depth."""
    codes, _ = union.types
    if not union.common_types:
        # Exact degrees would make every node of a dense graph unique.
        codes = np.where(union.degrees > 6, np.round(3 * np.log2(union.degrees + 1)) - 2, union.degrees).astype(int)
    iteration_codes, links = [codes], union.links
    for _ in range(iteration_count):
        node_hashes, neighbour_hashes = np.random.default_rng(0).integers(
            2**63, size=(2, codes.max(initial=0) + 1), dtype=np.uint64
        )
        sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(neighbour_hashes[codes][links.indices])])
        codes, _ = pd.factorize(node_hashes[codes] + np.diff(sums[links.indptr]))
        iteration_codes.append(codes)
    return iteration_codes


def count_wl_labels(union: DisjointUnion, iteration_count: int) -> csr_array:
    from scipy.sparse import csr_array, hstack

    return csr_array(hstack([union.sum_by_code(codes) for codes in compute_wl_labels(union, iteration_count)]))


def compute_spectra(union: DisjointUnion, progress: Progress) -> np.ndarray:
    """(graphs, SPECTRUM_POINT_COUNT): quantiles of the normalised Laplacian spectrum, comparable across sizes."""
    if union.sizes.max() > MAX_SPECTRUM_NODE_COUNT:
        raise OddsiftError(
            f"Spectra are computed for graphs of up to {MAX_SPECTRUM_NODE_COUNT:,} nodes. Compare by “wl” instead."
        )

    def compute_spectrum(item: int) -> np.ndarray:
        graph = union.graphs[item]
        adjacency = np.zeros((max(len(graph.nodes), 1),) * 2)
        adjacency[tuple(graph.edges.reshape(-1, 2).T)] = np.abs(graph.weights)
        adjacency += adjacency.T
        roots = np.sqrt(adjacency.sum(axis=1))
        scale = np.divide(1, roots, out=np.zeros_like(roots), where=roots > 0)
        values = np.linalg.eigvalsh(np.diag(roots * scale) - scale[:, None] * adjacency * scale)
        return np.interp(np.linspace(0, len(values) - 1, SPECTRUM_POINT_COUNT), np.arange(len(values)), values).round(9)

    blocks = create_chunk_slices(len(union.graphs), int(2e6 / (union.sizes.max() + 20) ** 3))
    block_spectra = map_in_threads(
        lambda block: [compute_spectrum(item) for item in range(block.start, block.stop)],
        blocks,
        progress,
        "Measuring the graphs",
    )
    return np.concatenate(list(block_spectra))


def compute_graph_statistics(union: DisjointUnion) -> dict[str, np.ndarray]:
    """Statistics of each graph, by name."""
    nodes, edges = union.sizes.astype(float), union.sum_by_graph(union.degrees) / 2
    max_degrees = np.zeros(len(nodes))
    np.maximum.at(max_degrees, union.node_graph_indices, union.degrees)
    component_counts = np.diff(union.sum_by_code(union.components).indptr) * 1.0
    statistics = {
        "Nodes": nodes,
        "Edges": np.bincount(union.edge_graph_indices, minlength=len(nodes)) * 1.0,
        "Mean degree": 2 * edges / np.maximum(nodes, 1),
        "Highest degree": max_degrees,
        "Loose ends": union.sum_by_graph(union.degrees == 1),
        "Isolated nodes": union.sum_by_graph(union.degrees == 0),
        "Separate pieces": component_counts,
        "Rings": edges - nodes + component_counts,
        "Clustering": union.sum_by_graph(union.clustering) / np.maximum(nodes, 1),
    }
    if union.weighted:
        statistics["Total weight"] = union.sum_by_graph(union.strengths) / 2
    codes, names = union.types
    for name in union.common_types[:MAX_TYPE_COUNT]:
        statistics[f"Nodes of type “{name}”:"] = union.sum_by_graph(
            codes == (names.index(name) if name in names else -1)
        )
    return statistics


def compute_node_statistics(union: DisjointUnion) -> dict[str, np.ndarray]:
    """Statistics of each node, by name."""
    degrees, clipped_degrees = union.degrees, np.maximum(union.degrees, 1)
    statistics = {
        "Connections": degrees,
        "Neighbours' mean connections": union.links @ degrees / clipped_degrees,
        "Links among neighbours": np.round(union.clustering * degrees * (degrees - 1) / 2),
        "Clustering": union.clustering,
        "Size of its piece": np.bincount(union.components)[union.components] * 1.0,
    }
    if union.weighted:
        statistics |= {"Total weight": union.strengths, "Mean weight": union.strengths / clipped_degrees}
    if union.directed:
        statistics["Incoming connections"] = np.bincount(union.edges[:, 1], minlength=len(degrees)) * 1.0
    return statistics
