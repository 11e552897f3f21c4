"""The `Kind` definition for a distance matrix."""

from oddsift.data import Dataset, Distances
from oddsift.kinds.base import Kind, ReferenceMatcher, ReferenceMismatchError
from oddsift.kinds.distances.explain import DistanceExplainer
from oddsift.kinds.distances.features import DistanceFeatures
from oddsift.kinds.members import build_single_space_ensemble
from oddsift.work import RunContext


class DistanceMatcher(ReferenceMatcher[Distances]):
    def aligned(self, dataset: Dataset, reference: Distances, work: RunContext) -> tuple[Distances, Distances]:
        raise ReferenceMismatchError("two matrices give no distances between their items. Put all items in one matrix")


DISTANCES = Kind(
    "a distance matrix",
    DistanceFeatures,
    lambda features: build_single_space_ensemble(features.main),
    DistanceExplainer,
    DistanceMatcher(),
)
