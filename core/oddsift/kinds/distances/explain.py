"""How far an item lies from the nearest normal item and from the median one."""

import numpy as np

from oddsift.data import Distances, Subset
from oddsift.kinds.base import Explainer, ExplanationContext
from oddsift.kinds.details import Detail
from oddsift.kinds.distances.features import DistanceFeatures
from oddsift.kinds.facts import DistanceFacts, Quantity
from oddsift.kinds.values.explain import ValueExplainer
from oddsift.work import RunContext

QUANTITIES = (Quantity("Nearest normal item"), Quantity("Median normal item"))


class DistanceExplainer(Explainer[DistanceFeatures]):
    def __init__(self, features: DistanceFeatures, normal: Subset[Distances], work: RunContext) -> None:
        super().__init__(features, normal, work)
        self._inlier_summaries = self._summarise_distances(normal)

    def facts(self, items: Subset[Distances], context: ExplanationContext, work: RunContext) -> DistanceFacts:
        return DistanceFacts(self._summarise_distances(items), np.median(self._inlier_summaries, axis=0))

    def detail(self, item: Subset[Distances], context: ExplanationContext, work: RunContext) -> Detail:
        return ValueExplainer(QUANTITIES, self._inlier_summaries).comparison(self._summarise_distances(item), context)

    def _summarise_distances(self, items: Subset[Distances]) -> np.ndarray:
        distances = items.content.matrix[np.ix_(items.rows, self.normal.rows)].astype(float)
        distances[items.rows[:, None] == self.normal.rows] = np.inf
        distances.sort(axis=1)
        return distances[:, [0, (len(self.normal) - 1) // 2]]
