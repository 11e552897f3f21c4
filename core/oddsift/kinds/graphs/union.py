"""A collection of graphs as one big graph, so that every feature is a few array operations."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from oddsift.data import Graph

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class DisjointUnion:
    """Whether weights, directions and types are used is taken from `template` if given, and otherwise from `graphs`."""

    def __init__(self, graphs: Sequence[Graph], template: DisjointUnion | None = None) -> None:
        self.graphs, self._template = graphs, template
        self.sizes = np.array([len(graph.nodes) for graph in graphs])
        self.starts = np.concatenate([[0], np.cumsum(self.sizes)])
        self.node_graph_indices = np.repeat(np.arange(len(graphs)), self.sizes)
        self.edge_graph_indices = np.repeat(np.arange(len(graphs)), [len(graph.edges) for graph in graphs])
        self.edges = (
            np.concatenate([graph.edges.reshape(-1, 2) for graph in graphs]).astype(int)
            + self.starts[self.edge_graph_indices, None]
        )
        self.weights = np.concatenate([graph.weights for graph in graphs]).astype(float)
        self.weighted: bool = template.weighted if template else bool((self.weights != 1).any())
        self.directed: bool = template.directed if template else any(graph.directed for graph in graphs)

    def get_node_slice(self, item: int) -> slice:
        return slice(self.starts[item], self.starts[item + 1])

    def sum_by_graph(self, node_values: np.ndarray) -> np.ndarray:
        return np.bincount(self.node_graph_indices, node_values, len(self.graphs))

    def sum_by_code(
        self, codes: np.ndarray, values: np.ndarray | None = None, graph_indices: np.ndarray | None = None
    ) -> csr_array:
        """Return each graph's sum of `values` (default 1) by code, of shape (graphs, codes).

        Entries belong to the graphs in `graph_indices`; by default they are the nodes.
        """
        from scipy.sparse import csr_array

        values = np.ones(len(codes)) if values is None else values
        shape = (len(self.graphs), int(codes.max(initial=0)) + 1)
        return csr_array(
            (values, (self.node_graph_indices if graph_indices is None else graph_indices, codes)), shape=shape
        )

    @cached_property
    def links(self) -> csr_array:
        """The binary adjacency matrix, undirected and without loops."""
        from scipy.sparse import csr_array

        ends = self.edges[self.edges[:, 0] != self.edges[:, 1]]
        links = csr_array(
            (np.ones(2 * len(ends)), (ends.ravel(), ends[:, ::-1].ravel())), shape=(len(self.node_graph_indices),) * 2
        )
        links.data[:] = 1
        return links

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.diff(self.links.indptr).astype(float)

    @cached_property
    def strengths(self) -> np.ndarray:
        return np.bincount(self.edges.ravel(), self.weights.repeat(2), len(self.node_graph_indices))

    @cached_property
    def clustering(self) -> np.ndarray:
        """For each node, the fraction of its neighbours' pairs that are linked."""
        triangles = np.zeros(len(self.node_graph_indices))
        cumulative_cost = np.cumsum(self.links @ self.degrees)
        cuts = np.unique(
            [
                0,
                *np.searchsorted(
                    cumulative_cost, np.arange(0, cumulative_cost[-1] if len(cumulative_cost) else 0, 5e6)
                ),
                len(cumulative_cost),
            ]
        )
        for start, stop in zip(cuts, cuts[1:], strict=False):
            rows = self.links[start:stop]
            triangles[start:stop] = (rows @ self.links).multiply(rows).sum(axis=1)
        return triangles / np.maximum(self.degrees * (self.degrees - 1), 1)

    @cached_property
    def components(self) -> np.ndarray:
        from scipy.sparse.csgraph import connected_components

        return connected_components(self.links, directed=False)[1]

    @cached_property
    def types(self) -> tuple[np.ndarray, list[str]]:
        """Each node's type as an index into the sorted types; all 0 without types."""
        labels = [label for graph in self.graphs for label in graph.labels or ("",) * len(graph.nodes)]
        codes, names = pd.factorize(np.array(labels, dtype=object), sort=True)
        return codes, list(names)

    @cached_property
    def common_types(self) -> list[str]:
        """The commonest first; none where all nodes are alike."""
        if self._template:
            return self._template.common_types
        codes, names = self.types
        return [names[code] for code in np.argsort(-np.bincount(codes), kind="stable")] if len(names) > 1 else []

    @cached_property
    def names(self) -> tuple[np.ndarray, list[str]]:
        """Each node's name as an index into the sorted names of all graphs."""
        codes, names = pd.factorize(
            np.array([node for graph in self.graphs for node in graph.nodes], dtype=object), sort=True
        )
        return codes, list(names)

    @cached_property
    def has_shared_nodes(self) -> bool:
        """Whether a node's name means the same in every graph."""
        codes, names = self.names
        common = np.bincount(codes, minlength=len(names)) >= 0.8 * len(self.graphs)
        if not len(codes) or common[codes].mean() < 0.8:
            return False
        numbers = pd.to_numeric(
            pd.Series(names).str.replace(r"^[A-Za-z_ ]*", "", regex=True), errors="coerce"
        ).to_numpy()[codes]
        if np.isnan(numbers).any():
            return True
        # Nodes that are merely numbered run from the first number without a gap, whatever the graph's size.
        first = numbers.min()
        is_sequential = (self.sum_by_graph(numbers - first) == self.sizes * (self.sizes - 1) / 2).all()
        types, _ = self.types
        same_types = len(np.unique(codes * (types.max() + 1) + types)) <= 1.2 * len(names)
        return bool(same_types and not (is_sequential and np.ptp(self.sizes)))
