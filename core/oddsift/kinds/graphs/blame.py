"""Attribution of a graph's deviation to its nodes and edges."""

from dataclasses import dataclass

import numpy as np

from oddsift.kinds.facts import RareNodes, Rewired
from oddsift.kinds.graphs.structure import Connections, compute_wl_labels
from oddsift.kinds.graphs.union import DisjointUnion
from oddsift.numerics.usual_range import RobustScoreScaler

DISPLAYED_EDGE_COUNT = 10


@dataclass(frozen=True, eq=False)
class Attribution:
    node_heat: np.ndarray
    odd_edges: np.ndarray
    facts: Rewired | RareNodes | None  # None where no node is unusual


class EdgeAttributor:
    """For graphs that share their nodes: each connection against the same one in the normal graphs."""

    def __init__(self, union: DisjointUnion, connections: Connections, normal: np.ndarray) -> None:
        self.union, self.connections, self.normal = union, connections, normal
        # Square roots, so that the few heaviest connections do not dominate.
        inliers = connections.weights[normal]
        self.mean = inliers.sum(axis=0) / len(normal)
        self.root_mean = inliers.sign().multiply(abs(inliers).sqrt()).sum(axis=0) / len(normal)
        node_deviations = np.array([self._compute_deviations(item)[1] for item in normal[:100]])
        self.unit = node_deviations.mean(axis=0) + 0.5 * node_deviations.mean() + 1e-12
        self.threshold = RobustScoreScaler.fit((node_deviations / self.unit).max(axis=1)).inverse_transform(2.0)

    def _compute_deviations(self, item: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the edge weights of graph `item`, each node's total deviation, and each edge's squared deviation."""
        weights = self.connections.weights[[item]].toarray()[0]
        edge_deviations = (np.sign(weights) * np.sqrt(np.abs(weights)) - self.root_mean) ** 2
        if item in self.normal:
            edge_deviations *= (len(self.normal) / (len(self.normal) - 1)) ** 2  # it is part of its own mean
        by_node = np.bincount(self.connections.ends.ravel(), edge_deviations.repeat(2), len(self.union.names[1]))
        return weights, np.sqrt(by_node), edge_deviations

    def attribute_deviation(self, item: int) -> Attribution:
        (codes, names), ends = self.union.names, self.connections.ends
        weights, node_deviations, edge_deviations = self._compute_deviations(item)
        heat = ((node_deviations / self.unit - 0.5) / max(self.threshold - 0.5, 1e-6)).clip(0)
        node_codes = codes[self.union.get_node_slice(item)]
        top_edges = np.argpartition(-edge_deviations, min(DISPLAYED_EDGE_COUNT, len(edge_deviations) - 1))[
            :DISPLAYED_EDGE_COUNT
        ]
        top_edges = top_edges[np.argsort(-edge_deviations[top_edges], kind="stable")]
        indices = np.full(len(names), -1)
        indices[node_codes] = np.arange(len(node_codes))
        odd_edges = indices[ends[top_edges[edge_deviations[top_edges] > 0]]]
        facts = None
        if heat.max() >= 1:
            top_nodes = tuple(names[node] for node in np.argsort(-heat, kind="stable")[: (heat >= 1).sum()])
            link = top_edges[0]
            link_ends = (names[ends[link, 0]], names[ends[link, 1]])
            facts = Rewired(top_nodes, link_ends, weights[link], self.mean[link], self.union.weighted)
        return Attribution(heat[node_codes], odd_edges[(odd_edges >= 0).all(axis=1)], facts)


class NeighbourhoodAttributor:
    """For graphs with nodes of their own: nodes whose immediate surroundings few other normal graphs contain."""

    def __init__(self, union: DisjointUnion, normal: np.ndarray) -> None:
        self.union = union
        node_labels, neighbourhood_labels = compute_wl_labels(union, 1)
        # Without types, a node's neighbours are too varied to tell anything; its degree has to do.
        codes = neighbourhood_labels if union.common_types else node_labels
        graph_counts = (union.sum_by_code(codes)[normal] > 0).sum(axis=0)
        other_graph_counts = graph_counts[codes] - np.isin(union.node_graph_indices, normal)
        self.heat = np.log((len(normal) + 1) / (other_graph_counts + 1)) / np.log(
            (len(normal) + 1) / (0.02 * len(normal) + 1)
        )

    def attribute_deviation(self, item: int) -> Attribution:
        graph, heat = self.union.graphs[item], self.heat[self.union.get_node_slice(item)]
        rare = np.argsort(-heat, kind="stable")[: (heat >= 1).sum()]
        types = tuple(graph.labels[node] for node in rare) if graph.labels else ()
        facts = RareNodes(tuple(graph.nodes[node] for node in rare), types) if len(rare) else None
        edges = graph.edges.reshape(-1, 2)
        return Attribution(heat, edges[(heat[edges] >= 1).all(axis=1)][:DISPLAYED_EDGE_COUNT], facts)
