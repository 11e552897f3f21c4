"""The one space of a distance matrix: the distances as given."""

import numpy as np

from oddsift.data import Distances, Subset
from oddsift.kinds.base import Features
from oddsift.kinds.pairs import build_distance_space
from oddsift.kinds.space import Space
from oddsift.work import RunContext

MAX_EXACT_ITEM_COUNT = 5000


class DistanceFeatures(Features[Distances]):
    def get_default_space(self, work: RunContext) -> str:
        return "given"

    def fit_space(self, name: str, work: RunContext) -> Space:
        return build_distance_space(
            name, self.train_items, _get_given_distances, MAX_EXACT_ITEM_COUNT, self.settings["seed"], work
        )

    def phrase(self, space: str) -> str:
        return "the given distances"


def _get_given_distances(items: Subset[Distances], others: Subset[Distances], work: RunContext) -> np.ndarray:
    return items.content.matrix[np.ix_(items.rows, others.rows)]
