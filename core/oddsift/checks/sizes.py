"""A shape of quite another size. Shapes are compared at one size, so no ranking shows a wrong magnification."""

import numpy as np

from oddsift.calibration import constants
from oddsift.calibration.null import DEVIATIONS, NullDistribution
from oddsift.checks.context import CheckContext
from oddsift.data import Shapes
from oddsift.progress import ignore_progress
from oddsift.regression.effects import MIN_BATCH_OFFSET_SIZE, Factor
from oddsift.results.finding import Finding

MIN_ITEM_COUNT = 5
MIN_SIZE_RATIO = 1.5  # as between two objectives of a microscope, at the least
MIN_SCALE = 0.02  # of the logarithm, for shapes that were all brought to one size


def find_size_outliers(context: CheckContext) -> list[Finding]:
    """One finding for the large, and one for the small."""
    shapes = context.content
    if not isinstance(shapes, Shapes) or len(shapes) < MIN_ITEM_COUNT:
        return []
    sizes = np.array([np.sqrt(points.var(axis=0).sum()) for points in shapes.points])
    logs, groups = np.log(np.where(sizes > 0, sizes, np.nan))[:, None], Factor(context.levels.dataset_codes.groups + 1)
    usual = np.where(groups.sizes[:, None] >= MIN_BATCH_OFFSET_SIZE, groups.medians(logs), np.nanmedian(logs))
    logs -= usual[groups.codes]
    p, _ = NullDistribution(logs, null_prior=DEVIATIONS, min_scales=MIN_SCALE).compute_min_p_values(
        logs, np.ones(len(logs), bool), ignore_progress
    )
    findings = []
    for side in (1, -1):
        odd = np.flatnonzero((p * len(p) <= constants.FINDING_ALPHA) & (side * logs[:, 0] >= np.log(MIN_SIZE_RATIO)))
        if len(odd):
            findings.append(Finding("size", odd, facts={"times": float(np.exp(np.median(logs[odd])))}, view="gallery"))
    return findings
