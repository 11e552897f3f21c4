"""The default ensemble (method `auto`) for shapes."""

from oddsift.kinds.members import (
    TRIM_FRACTION,
    ScorerSpec,
    build_core_scorer,
    build_isolation_scorer,
    build_single_space_ensemble,
)
from oddsift.kinds.shapes.features import ShapeFeatures, has_landmarks


def build_default_ensemble(features: ShapeFeatures) -> tuple[ScorerSpec, ...]:
    if features.settings["distance"] != "auto" or has_landmarks(features.train_items.content):
        return build_single_space_ensemble(features.main)
    return (
        build_core_scorer("elastic", "Bending", 0.7),
        build_core_scorer("procrustes", "Overlap", 0.3),
        build_isolation_scorer("elastic", trim=TRIM_FRACTION),
    )
