"""Which statistic of a graph is unusual, and which of its nodes and edges."""

from oddsift.data import Graphs, Subset
from oddsift.kinds.base import Explainer, ExplanationContext
from oddsift.kinds.details import Detail, GraphDetail
from oddsift.kinds.facts import GraphFacts, Quantity
from oddsift.kinds.graphs.blame import EdgeAttributor, NeighbourhoodAttributor
from oddsift.kinds.graphs.features import GraphFeatures
from oddsift.kinds.graphs.layout import compute_layout
from oddsift.kinds.values.explain import STAGE, ValueExplainer
from oddsift.work import RunContext


class GraphExplainer(Explainer[GraphFeatures]):
    def __init__(self, features: GraphFeatures, normal: Subset[Graphs], work: RunContext) -> None:
        super().__init__(features, normal, work)
        quantities = [Quantity(name) for name in features.get_summary(normal.content, work)]
        self._statistics_explainer = ValueExplainer(quantities, features.get_statistics(normal, work))

    def facts(self, items: Subset[Graphs], context: ExplanationContext, work: RunContext) -> GraphFacts:
        whole = self._statistics_explainer.facts(self.features.get_statistics(items, work), context, work.progress)
        attributor, local = self._get_attributor(items.content, work), []
        for done_count, position in enumerate(self.features.get_union_indices(items).tolist()):
            if done_count % 20 == 0:
                work.progress(STAGE, done_count / len(items))
            local.append(attributor.attribute_deviation(position).facts)
        return GraphFacts(whole, local)

    def detail(self, item: Subset[Graphs], context: ExplanationContext, work: RunContext) -> Detail:
        graph = item.content.graphs[item.rows[0]]
        attribution = self._get_attributor(item.content, work).attribute_deviation(
            self.features.get_union_indices(item)[0]
        )
        statistics = self._statistics_explainer.comparison(self.features.get_statistics(item, work), context)
        return GraphDetail(
            graph.nodes,
            graph.labels,
            graph.edges,
            graph.weights,
            compute_layout(graph),
            attribution.node_heat,
            attribution.odd_edges,
            statistics,
        )

    def _get_attributor(self, content: Graphs, work: RunContext) -> EdgeAttributor | NeighbourhoodAttributor:
        def fit_attributor() -> EdgeAttributor | NeighbourhoodAttributor:
            union = self.features.get_union(content, work)
            if self.features.get_union(self.normal.content, work).has_shared_nodes:
                return EdgeAttributor(union, self.features.get_connections(content, work), self.normal.rows)
            return NeighbourhoodAttributor(union, self.normal.rows)

        return work.cache.get("blame", (content, self.normal.identity), fit_attributor)
