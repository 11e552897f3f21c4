"""The default ensemble (method `auto`) for graphs."""

from oddsift.kinds.graphs.features import GraphFeatures
from oddsift.kinds.members import (
    CLOSE_NEIGHBOUR_FRACTION,
    ScorerSpec,
    build_close_neighbour_scorer,
    build_column_scorer,
    build_core_scorer,
    build_neighbour_scorer,
    build_single_space_ensemble,
)


def build_default_ensemble(features: GraphFeatures) -> tuple[ScorerSpec, ...]:
    if features.settings["distance"] != "auto":
        return build_single_space_ensemble(features.main)
    statistic_scorer = build_column_scorer("values", "Each statistic")
    if features.main == "laplacian":
        return (
            build_core_scorer("laplacian", "Strong connections"),
            build_core_scorer("wiring", "All connections"),
            statistic_scorer,
        )
    return (
        build_neighbour_scorer("wl", "Local structure", k=CLOSE_NEIGHBOUR_FRACTION),
        build_neighbour_scorer("unshared", "Unshared structure", k=CLOSE_NEIGHBOUR_FRACTION),
        build_neighbour_scorer("statistics", "Statistics", k=CLOSE_NEIGHBOUR_FRACTION),
        build_close_neighbour_scorer("wl", "Distance to the core", weight=0.0),
        statistic_scorer,
    )
