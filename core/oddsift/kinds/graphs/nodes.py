"""A single graph, whose nodes are ranked as a table of their structural statistics."""

from typing import Any

import numpy as np

from oddsift.data import Graph, Nodes, Subset, Table
from oddsift.kinds.base import ExplanationContext
from oddsift.kinds.details import Detail, GraphDetail
from oddsift.kinds.graphs.layout import compute_layout
from oddsift.kinds.graphs.structure import compute_node_statistics
from oddsift.kinds.graphs.union import DisjointUnion
from oddsift.kinds.table.explain import TableExplainer
from oddsift.kinds.table.features import TableFeatures
from oddsift.work import RunContext

DISPLAYED_NODE_COUNT = 60


def _get_union(nodes: Nodes, work: RunContext) -> DisjointUnion:
    return work.cache.get("nodes", nodes, lambda: DisjointUnion([nodes.graph]))


class NodeFeatures(TableFeatures):
    def as_table(self, items: Subset[Any], work: RunContext) -> Subset[Table]:
        train_content, nodes = self.train_items.content, items.content

        def summarise() -> Table:
            statistics = compute_node_statistics(
                _get_union(train_content, work)
                if nodes is train_content
                else DisjointUnion([nodes.graph], _get_union(train_content, work))
            )
            return Table(tuple(statistics), np.column_stack(list(statistics.values())))

        return Subset(
            work.cache.get(("node summary", nodes is train_content), (train_content, nodes), summarise), items.rows
        )

    def phrase(self, space: str) -> str:
        return "the nodes' structural statistics"

    def steps(self) -> list[str]:
        names = ", ".join(quantity.name.lower() for quantity in self.columns.quantities)
        return [f"Each node was described by: {names}.", *super().steps()]


class NodeExplainer(TableExplainer):
    def detail(self, item: Subset[Nodes], context: ExplanationContext, work: RunContext) -> Detail:
        """The node, its neighbours and, as far as there is room, theirs."""
        graph, union, node_index = item.content.graph, _get_union(item.content, work), item.rows[0]
        links = union.links
        neighbours = links[[node_index]].indices[:DISPLAYED_NODE_COUNT]
        shown = np.array(
            list(dict.fromkeys([node_index, *neighbours, *links[neighbours].indices[: 20 * DISPLAYED_NODE_COUNT]]))[
                :DISPLAYED_NODE_COUNT
            ]
        )
        indices = np.full(len(graph.nodes), -1)
        indices[shown] = np.arange(len(shown))
        edges = indices[union.edges]
        edge_mask = (edges >= 0).all(axis=1)
        labels = tuple(graph.labels[node] for node in shown) if graph.labels else ()
        subgraph = Graph(
            tuple(graph.nodes[node] for node in shown),
            edges[edge_mask],
            graph.weights[edge_mask],
            graph.directed,
            labels,
        )
        incident_edges = subgraph.edges[(subgraph.edges == 0).any(axis=1)]
        heat = (shown == node_index) * 1.0
        return GraphDetail(
            subgraph.nodes,
            labels,
            subgraph.edges,
            subgraph.weights,
            compute_layout(subgraph),
            heat,
            incident_edges,
            self.comparison(item, context, work),
        )
