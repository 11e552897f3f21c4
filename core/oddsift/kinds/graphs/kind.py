"""The `Kind` definition for a set of graphs, and the nodes of one."""

from dataclasses import replace

from oddsift.data import Dataset, Graph, Graphs, Nodes
from oddsift.kinds.base import Kind, ReferenceMatcher
from oddsift.kinds.graphs.explain import GraphExplainer
from oddsift.kinds.graphs.features import GraphFeatures
from oddsift.kinds.graphs.nodes import NodeExplainer, NodeFeatures
from oddsift.kinds.graphs.recipe import build_default_ensemble
from oddsift.kinds.graphs.union import DisjointUnion
from oddsift.kinds.table.kind import TABLE
from oddsift.work import RunContext


class GraphMatcher(ReferenceMatcher[Graphs]):
    def aligned(self, dataset: Dataset, reference: Graphs, work: RunContext) -> tuple[Graphs, Graphs]:
        assert isinstance(dataset.content, Graphs)
        return replace(dataset.content), reference

    def joined(self, content: Graphs, reference: Graphs) -> Graphs:
        return Graphs(content.graphs + reference.graphs)


class NodeMatcher(ReferenceMatcher[Nodes]):
    def aligned(self, dataset: Dataset, reference: Nodes, work: RunContext) -> tuple[Nodes, Nodes]:
        assert isinstance(dataset.content, Nodes)
        return replace(dataset.content), reference

    def joined(self, content: Nodes, reference: Nodes) -> Nodes:
        """The two graphs side by side, unconnected."""
        data_graph, reference_graph = content.graph, reference.graph
        union = DisjointUnion([data_graph, reference_graph])
        nodes = data_graph.nodes + tuple(f"{node} (reference)" for node in reference_graph.nodes)
        labels = data_graph.labels + reference_graph.labels if data_graph.labels and reference_graph.labels else ()
        return Nodes(Graph(nodes, union.edges, union.weights, reference_graph.directed, labels))


GRAPHS = Kind(
    "a set of graphs",
    GraphFeatures,
    build_default_ensemble,
    GraphExplainer,
    GraphMatcher(),
    distances={
        "laplacian": "Connections between named nodes (Laplacian)",
        "wl": "Local structure (Weisfeiler-Lehman)",
        "spectral": "Overall structure (spectrum)",
    },
)
NODES = replace(
    TABLE, noun="the nodes of one graph", features=NodeFeatures, explainer=NodeExplainer, matching=NodeMatcher()
)
