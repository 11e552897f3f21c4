"""The default ensemble (method `auto`) for an omics matrix."""

from oddsift.detectors.largest_value import LargestValue
from oddsift.kinds.members import ScorerSpec, build_column_scorer, build_core_scorer
from oddsift.kinds.profiles.features import ProfileFeatures


def build_default_ensemble(features: ProfileFeatures) -> tuple[ScorerSpec, ...]:
    """The overall distance ranks some outliers that the residuals miss, but it would flag a small condition."""
    return (
        ScorerSpec("departure", "Profile", LargestValue(1), weight=0.5, share=0.6, local=True),
        build_core_scorer("profile", "Overall distance", weight=0.2, share=0.0),
        ScorerSpec("sizes of totals", "Size of the change in signal or features", LargestValue(1), weight=0.3),
        build_column_scorer("totals", "Signal and features found", share=0.4),
    )
