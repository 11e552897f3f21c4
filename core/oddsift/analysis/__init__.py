"""A closer look at a Result, worked out on demand: one item, other methods, other maps."""

from oddsift.analysis.comparison import compare_methods, evaluate_methods
from oddsift.analysis.explanation import (
    Explanation,
    compute_cell_deviations,
    compute_curve_band,
    explain,
    preview_curves,
)
from oddsift.analysis.maps import compute_nonlinear_embedding
from oddsift.analysis.similarity import rank_by_similarity

__all__ = [
    "Explanation",
    "compute_cell_deviations",
    "compare_methods",
    "compute_curve_band",
    "evaluate_methods",
    "explain",
    "compute_nonlinear_embedding",
    "rank_by_similarity",
    "preview_curves",
]
