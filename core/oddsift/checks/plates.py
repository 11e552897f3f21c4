"""Edge, row and column effects on a microplate."""

import numpy as np

from oddsift.calibration import constants
from oddsift.checks.context import CheckContext
from oddsift.checks.ranks import compute_trend_p
from oddsift.checks.residuals import compute_robust_scales
from oddsift.data.wells import find_plate_shape, find_wells, format_row_letter
from oddsift.regression.effects import Factor
from oddsift.results.finding import Finding

MIN_WELL_COUNT = 24
MIN_SIDE_COUNT = 4
MAX_EFFECT_COUNT = 2


def find_plate_effects(context: CheckContext) -> list[Finding]:
    """The strongest effect is taken out before the next is looked for."""
    every = find_wells(context.dataset)
    if every is None:
        return []
    # A well that was read many times is still one well.
    _, firsts, codes = np.unique(every[context.rows], axis=0, return_index=True, return_inverse=True)
    wells, once = Factor(codes), context.rows[firsts]
    if len(once) < MIN_WELL_COUNT:
        return []
    patterns = {name: covariate for name, covariate in _build_patterns(every).items() if _is_testable(covariate)}
    residuals, findings = context.residuals.values.copy(), []
    # Each of the three sorts gets a third of the rate: the edge, the two gradients, and the single lines.
    tries = {name: 3 * sum(other[0] == name[0] for other in patterns) * residuals.shape[1] for name in patterns}
    for _ in range(MAX_EFFECT_COUNT if patterns else 0):
        by_well = wells.medians(residuals)
        p = {name: compute_trend_p(by_well, covariate[once]) * tries[name] for name, covariate in patterns.items()}
        name = min(p, key=lambda name: p[name].min())
        covariate = patterns[name]
        member_mask = covariate > covariate.mean()
        halves = Factor(member_mask[context.rows].astype(int), 2)
        medians = halves.medians(residuals)
        rest = residuals - medians[halves.codes]
        sizes = np.nan_to_num(np.abs(medians[1] - medians[0]) / compute_robust_scales(rest))
        feature_indices = np.flatnonzero((p[name] <= constants.FINDING_ALPHA) & (sizes >= constants.MIN_PLATE_EFFECT))
        if not len(feature_indices):
            break
        feature_indices = feature_indices[np.argsort(-sizes[feature_indices], kind="stable")]
        facts = context.describe_contrast(residuals, member_mask[context.rows], feature_indices) | {
            "sort": name[0],
            "where": name[1],
        }
        findings.append(
            Finding(
                "plate", np.flatnonzero(member_mask), context.get_column_names(feature_indices), facts, view="plate"
            )
        )
        if name[0] == "gradient":
            break
        residuals = rest
    return findings


def _build_patterns(wells: np.ndarray) -> dict[tuple[str, str], np.ndarray]:
    """By sort and name: a number for each well. Where the outer wells are left empty, the next are the edge."""
    rows, columns = wells.T
    is_framed = wells.min() > 0
    first, last = (wells.min(axis=0), wells.max(axis=0)) if is_framed else (0, np.subtract(find_plate_shape(wells), 1))
    patterns = {("edge", ""): ((wells == first) | (wells == last)).any(axis=1) * 1.0}
    patterns |= {("gradient", "top to bottom"): rows * 1.0, ("gradient", "left to right"): columns * 1.0}
    patterns |= {("line", f"row {format_row_letter(row)}"): (rows == row) * 1.0 for row in np.unique(rows)}
    return patterns | {("line", f"column {column + 1}"): (columns == column) * 1.0 for column in np.unique(columns)}


def _is_testable(covariate: np.ndarray) -> bool:
    above = int((covariate > covariate.mean()).sum())
    return min(above, len(covariate) - above) >= MIN_SIDE_COUNT
