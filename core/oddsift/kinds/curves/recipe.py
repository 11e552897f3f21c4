"""The default ensemble (method `auto`) for curves."""

from oddsift.detectors import MdsLof
from oddsift.detectors.largest_value import LargestValue
from oddsift.detectors.local_residual import SEGMENT_COUNT, LocalResidual
from oddsift.kinds.curves.features import CurveFeatures
from oddsift.kinds.curves.peaks import NewPeakScorer
from oddsift.kinds.curves.separate_group import has_separate_group
from oddsift.kinds.members import (
    ScorerSpec,
    build_column_scorer,
    build_core_scorer,
    build_neighbour_scorer,
    build_single_space_ensemble,
)
from oddsift.work import RunContext

KERNEL_WEIGHT = 0.8  # the kernels dominate the ranking
# Each for the position of a pattern and for a curve's level, to which the kernels are invariant
COMPLEMENT_WEIGHT = 0.1
PEAK_ALPHA_WEIGHT = 0.5  # a low Bonferroni weight suffices: such faults are mostly highly significant
SEPARATE_GROUP_WEIGHT = 0.3  # enough to put such a group first, whose members mask each other under the kernels
MAX_SHORT_CURVE_LENGTH = 16  # shorter curves have no texture and no spikes
MAX_SMALL_SET_SIZE = 60  # with fewer curves, a test of whole curves has little power


def build_default_ensemble(features: CurveFeatures) -> tuple[ScorerSpec, ...]:
    if features.settings["distance"] != "auto":
        return build_single_space_ensemble(features.main)
    segment_count = SEGMENT_COUNT * len(features.train_items.content.channels)
    scorers: tuple[ScorerSpec, ...] = (
        build_neighbour_scorer("kernels", "Patterns", KERNEL_WEIGHT),
        build_core_scorer("shares", "Texture", weight=0.0),
        build_core_scorer("l2", "Overall course", COMPLEMENT_WEIGHT),
        build_column_scorer("levels", "Level", weight=COMPLEMENT_WEIGHT),
        ScorerSpec("l2", "Unfamiliar features", LocalResidual(stretches=segment_count), share=1.0),
        ScorerSpec("spikes", "Spikes", LargestValue(), share=1.0, local=True),
    )
    if NewPeakScorer.is_applicable(len(features.axis)):
        scorers += (ScorerSpec("peaks", "New peaks", LargestValue(), share=PEAK_ALPHA_WEIGHT, local=True),)
    if len(features.axis) > MAX_SHORT_CURVE_LENGTH and features.proportions.is_common_shape:
        scorers += (
            ScorerSpec("proportions", "Out of proportion", LargestValue(), share=PEAK_ALPHA_WEIGHT, local=True),
        )
    if len(features.axis) <= MAX_SHORT_CURVE_LENGTH and len(features.train_items) <= MAX_SMALL_SET_SIZE:
        scorers += (build_column_scorer("points", "Single points", share=2.0),)
    if has_separate_group(features.space("map", RunContext()).rows):
        return (*scorers, ScorerSpec("map", "Separate group", MdsLof(), SEPARATE_GROUP_WEIGHT))
    return scorers
