"""The default ensemble (method `auto`) for a table."""

from oddsift.detectors import NearestNeighbours
from oddsift.kinds.members import (
    MAX_ANCHOR_COUNT,
    TRIM_FRACTION,
    ScorerSpec,
    build_column_scorer,
    build_core_scorer,
    build_isolation_scorer,
)
from oddsift.kinds.table.features import TableFeatures

# Beyond this many rows, distances take most of the time, and half the anchors outline the data as well.
LARGE_TABLE_ROW_COUNT = 50_000
VALUE_ALPHA_WEIGHT = 0.65
RELATION_ALPHA_WEIGHT = 0.25


def build_default_ensemble(features: TableFeatures) -> tuple[ScorerSpec, ...]:
    """Unstraightened L1 distances rank best. Most faults are of one value, so that test has most of the error rate."""
    anchors = MAX_ANCHOR_COUNT if len(features.train_items) <= LARGE_TABLE_ROW_COUNT else MAX_ANCHOR_COUNT // 2
    detector = NearestNeighbours(
        k=0.07, metric="cityblock", trim=TRIM_FRACTION, keep_clusters=False, most_anchors=anchors
    )
    scorers = (
        ScorerSpec("measurements", "Overall distance", detector, weight=1.0),
        build_column_scorer("values", "Most extreme value", VALUE_ALPHA_WEIGHT),
    )
    if len(features.columns.quantities) == 1:
        return scorers
    return (
        *scorers,
        ScorerSpec("values", "Relations between measurements", share=RELATION_ALPHA_WEIGHT, test="relations"),
        build_core_scorer("straightened", "Distance to the core", weight=0.0, share=0.06, anchors=anchors),
        build_isolation_scorer("straightened", share=0.04, anchors=anchors),
    )
