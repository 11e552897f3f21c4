"""The default ensemble (method `auto`) for images."""

from oddsift.detectors.largest_value import LargestValue
from oddsift.kinds.images.features import ImageFeatures
from oddsift.kinds.members import (
    ScorerSpec,
    build_close_neighbour_scorer,
    build_column_scorer,
    build_core_scorer,
    build_single_space_ensemble,
)

TOP_PATCH_COUNT = 8  # of 256: a crack's worth, and enough to average out a speck of dust
# Normal images differ most in their global features, so patches get five times the weight of any other scorer.
PATCH_WEIGHT = 5.0


def build_default_ensemble(features: ImageFeatures) -> tuple[ScorerSpec, ...]:
    # A reason cites the column of the last such test, which must therefore be that of the descriptors.
    exposure = (
        build_column_scorer("faults", "Plain faults", weight=1.0),
        build_column_scorer("values", "Exposure and focus"),
    )
    if features.main == "model":
        return build_close_neighbour_scorer("model", "Whole image"), _build_defect_scorer(PATCH_WEIGHT), *exposure
    if features.main == "descriptors":
        texture = build_core_scorer("descriptors", "Exposure, focus and texture")
        return texture, build_core_scorer("layout", "Layout"), _build_defect_scorer(1.0), *exposure
    return build_single_space_ensemble(features.main)


def _build_defect_scorer(weight: float) -> ScorerSpec:
    return ScorerSpec("patches", "Local defects", LargestValue(TOP_PATCH_COUNT), weight, share=1.0, local=True)
