"""What only a design can show: dropouts, and replicates that are wider than allowed."""

import numpy as np
import pandas as pd

from oddsift.checks.cells import compute_censoring_sides
from oddsift.checks.context import CheckContext
from oddsift.data.design import POSITIONAL_COLUMNS
from oddsift.design.levels import NO_GROUP
from oddsift.regression.effects import Factor
from oddsift.results.design_texts import MAX_REPLICATE_GROUP_SIZE, format_group_names
from oddsift.results.finding import Finding
from oddsift.schema import lexicon

MAX_FINDING_COUNT = 6
MAX_RESPONSE_COUNT = 3


def has_replicate_readings(context: CheckContext) -> bool:
    """Each item is one reading, or a few readings with a few replicates."""
    if not (
        context.features.are_cells and context.design.grouping and len(context.features.names) <= MAX_RESPONSE_COUNT
    ):
        return False
    if not len(context.levels) or context.design.series_axis or context.design.grouping[0] in POSITIONAL_COLUMNS:
        return False
    return len(context.features.names) == 1 or bool(np.median(context.levels.sizes) <= MAX_REPLICATE_GROUP_SIZE)


def find_dropouts(context: CheckContext) -> list[Finding]:
    """A group in which nothing reads, such as a control without template, is a result and no dropout."""
    if not has_replicate_readings(context):
        return []
    groups, values = Factor(context.levels.dataset_codes.groups + 1), context.features.values
    are_blanks = np.array([True, *map(lexicon.is_blank, format_group_names(context.levels.labels()))])
    lacking = np.isnan(values) & (groups.sums(~np.isnan(values))[groups.codes] > 0) & ~are_blanks[groups.codes, None]
    lacking &= compute_censoring_sides(context)[:, : values.shape[1]] == 0
    if context.code_mask is not None:
        lacking &= ~context.code_mask[:, : values.shape[1]]
    if not lacking.any():
        return []
    columns = context.get_column_names(np.flatnonzero(lacking.any(axis=0)))
    return [Finding("missing", np.flatnonzero(lacking.any(axis=1)), columns, {"dropouts": True}, view="replicates")]


def find_wide_replicates(context: CheckContext) -> list[Finding]:
    limits = {"range": context.settings.get("tolerance"), "CV": context.settings.get("tolerance_cv")}
    if not context.features.are_cells or all(limit is None for limit in limits.values()):
        return []
    groups = context.levels.dataset_codes.groups
    by_group = pd.DataFrame(context.features.values[groups != NO_GROUP]).groupby(groups[groups != NO_GROUP])
    sizes = {"range": by_group.max() - by_group.min(), "CV": 100 * by_group.std() / by_group.mean().abs()}
    labels, findings = format_group_names(context.levels.labels()), []
    for measure, limit in limits.items():
        if limit is None:
            continue
        widths = sizes[measure].fillna(0).to_numpy().round(9)
        wide = np.argsort(-widths.max(axis=1), kind="stable")[: np.count_nonzero(widths.max(axis=1) > limit)]
        for some in np.split(wide, range(1, min(len(wide), MAX_FINDING_COUNT))) if len(wide) else ():
            columns = context.get_column_names(np.flatnonzero((widths[some] > limit).any(axis=0)))
            facts = {
                "measure": measure,
                "limit": limit,
                "width": float(widths[some].max()),
                "groups": labels[some].tolist(),
            }
            findings.append(Finding("spread", np.flatnonzero(np.isin(groups, some)), columns, facts, view="replicates"))
    return findings
