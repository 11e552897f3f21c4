"""Items that lack far more values than the others."""

import numpy as np

from oddsift.checks.cells import compute_censoring_sides
from oddsift.checks.context import CheckContext
from oddsift.checks.replicates import has_replicate_readings
from oddsift.data import Curves, Table
from oddsift.results.finding import Finding

MAX_MISSING_FRACTION = 0.5  # of the values that the median item has
# A lower fraction is reported if the count is this large, and this multiple of its 90% quantile.
MIN_MISSING_FRACTION = 0.25
MIN_MISSING_COUNT = 4
MIN_MISSING_RATIO = 4


def find_incomplete_items(context: CheckContext) -> list[Finding]:
    content = context.content
    if not isinstance(content, Table | Curves) or has_replicate_readings(context):
        return []
    missing = np.isnan(content.values).reshape(len(content), -1)
    if isinstance(content, Table) and missing.any():  # the other checks tell of these
        missing &= compute_censoring_sides(context) == 0
    if context.code_mask is not None:
        missing &= ~context.code_mask.reshape(missing.shape)
    counts, total = missing.sum(axis=1), missing.shape[1]
    usual = int(np.quantile(counts, 0.5, method="lower"))
    far_more = max(
        usual + MIN_MISSING_FRACTION * (total - usual),
        MIN_MISSING_COUNT,
        MIN_MISSING_RATIO * np.quantile(counts, 0.9, method="lower"),
    )
    items = np.flatnonzero((counts - usual > MAX_MISSING_FRACTION * (total - usual)) | (counts >= far_more))
    if not len(items):
        return []
    facts = {"least": int(counts[items].min()), "most": int(counts[items].max()), "usual": usual, "total": total}
    if isinstance(content, Curves):
        return [Finding("missing", items, facts=facts | {"unit": "points"}, view="curves")]
    columns = tuple(np.array(content.names)[missing[items].mean(axis=0) > MAX_MISSING_FRACTION].tolist())
    return [Finding("missing", items, columns, facts | {"unit": "values"})]
