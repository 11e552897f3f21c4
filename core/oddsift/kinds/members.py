"""Specifications of the scorers that ensembles are built from."""

from dataclasses import dataclass
from typing import Literal

from oddsift.detectors import Detector, NearestNeighbours
from oddsift.detectors.isolation import Isolation

MAX_ANCHOR_COUNT = 1000
NEIGHBOUR_FRACTION = 0.07  # of the items: a little more than the outliers commonly are
CLOSE_NEIGHBOUR_FRACTION = 0.02  # where normal items come in small families, as molecules do
TRIM_FRACTION = 0.2  # the fraction of most remote items that are not used as neighbours


@dataclass(frozen=True)
class ScorerSpec:
    """One scorer of an ensemble. `weight` is its weight in the ranking; `share` its Bonferroni weight, 0 for no test.

    With `test` "score" its detector's scores are tested. The others need no detector: "values" tests each column of the
    space, "relations" each column given a linear fit of the others, and "conditional" each given its partners in the
    mixed model. The last two apply only where the data has such dependence.
    """

    space: str
    label: str
    detector: Detector | None = None
    weight: float = 0.0
    share: float = 0.0
    test: Literal["score", "values", "relations", "conditional"] = "score"
    local: bool = False  # it detects localised faults, which lie off the manifold whatever the rest of the item is like


def build_neighbour_scorer(space: str, label: str, weight: float = 1.0, k: float = NEIGHBOUR_FRACTION) -> ScorerSpec:
    """Untrimmed kNN ranks best, since trimming removes the neighbours of rare inliers. A group can mask itself."""
    return ScorerSpec(space, label, NearestNeighbours(k=k, most_anchors=MAX_ANCHOR_COUNT), weight)


def build_core_scorer(
    space: str, label: str, weight: float = 1.0, share: float = 1.0, anchors: int = MAX_ANCHOR_COUNT
) -> ScorerSpec:
    """Return the main scorer of every ensemble: the distance from the trimmed core of the data."""
    return ScorerSpec(
        space, label, NearestNeighbours(k=NEIGHBOUR_FRACTION, trim=TRIM_FRACTION, most_anchors=anchors), weight, share
    )


def build_close_neighbour_scorer(space: str, label: str, weight: float = 1.0, share: float = 1.0) -> ScorerSpec:
    """For rich features, where near neighbours are informative and a separate tight group is usually a fault."""
    detector = NearestNeighbours(
        k=CLOSE_NEIGHBOUR_FRACTION, trim=TRIM_FRACTION, keep_clusters=False, most_anchors=MAX_ANCHOR_COUNT
    )
    return ScorerSpec(space, label, detector, weight, share)


def build_isolation_scorer(
    space: str, share: float = 1.0, trim: float = 0.0, anchors: int = MAX_ANCHOR_COUNT
) -> ScorerSpec:
    """Detects an isolated item between clusters, which is not far from the core."""
    return ScorerSpec(space, "Isolation", Isolation(k=0.005, trim=trim, most_anchors=anchors), share=share)


def build_column_scorer(space: str, label: str, share: float = 1.0, weight: float = 0.0) -> ScorerSpec:
    return ScorerSpec(space, label, weight=weight, share=share, test="values")


def build_single_space_ensemble(space: str) -> tuple[ScorerSpec, ...]:
    """For a distance that the user chose or gave."""
    return build_core_scorer(space, "Distance to the core", share=3.0), build_isolation_scorer(space)
