"""Selects the primary view of a result. The window opens on it, and a report shows its figure on the first page."""

import numpy as np

from oddsift.analysis.groups import get_groups
from oddsift.data import Curves
from oddsift.results.finding import Finding
from oddsift.results.leading import find_leading_finding
from oddsift.results.result import Result
from oddsift_gui.figures import suiting

SUBSAMPLE_SIZE = 2000
TOP_ITEM_COUNT = 3
# An item is visibly separate on the map if it is farther from the center than this fraction of the inliers.
INLIER_RADIUS_QUANTILE = 0.99


def select_primary_view(result: Result) -> str:
    """Return the view's title in lower case, as in `Finding.view`."""
    if finding := select_primary_finding(result):
        return finding.view
    if suiting.has_doses(result) and not _is_top_flag_without_dose(result):
        return "dose curve"
    if suiting.has_series(result):
        return "series"
    if suiting.has_few_grouped_measurements(result):
        return "groups"
    if (
        suiting.has_unreplicated_factors(result)
        and suiting.has_residuals(result)
        and suiting.has_few_measurements(result)
    ):
        return "residuals"
    if suiting.has_samples(result):
        return "correlations"
    if isinstance(result.dataset.content, Curves):
        return "curves"
    if suiting.has_gallery(result):
        return "gallery"
    if suiting.has_run_order_predictor(result):
        return "run order"
    if suiting.is_one_column(result):
        return "values"
    if suiting.is_measurement_pair(result):
        return "two measurements"
    if suiting.has_map(result) and not _are_flags_hidden_on_map(result):
        return "map"
    return "outlier map" if suiting.has_pattern(result) else "groups"


def select_primary_finding(result: Result) -> Finding | None:
    """Return the finding whose figure is shown first, or None.

    A drift qualifies because its figure also shows flagged runs.
    """
    has_flags = result.flagged.any()
    # For images without flags, the gallery is more informative than a shift in one of their statistics.
    if (suiting.has_few_grouped_measurements(result) and has_flags) or (suiting.has_gallery(result) and not has_flags):
        return None
    drifts = (finding for finding in result.findings if finding.check == "drift" and suiting.get_measurements(result))
    return find_leading_finding(result) or next(drifts, None)


def _is_top_flag_without_dose(result: Result) -> bool:
    """Whether the top-ranked item is flagged and in no dose series, like a sample measured beside standards."""
    groups, top_item = get_groups(result), result.order[0]
    return bool(result.flagged[top_item] and groups.series[groups.numbers[top_item]] < 0)


def _are_flags_hidden_on_map(result: Result) -> bool:
    top_items = result.order[:TOP_ITEM_COUNT][result.flagged[result.order[:TOP_ITEM_COUNT]]]
    step = 1 + len(result) // SUBSAMPLE_SIZE
    inliers = result.embedding[: len(result) : step, :2][~result.flagged[::step]]
    if not len(top_items) or not len(inliers):
        return False
    center = np.median(inliers, axis=0)
    radius = np.quantile(np.linalg.norm(inliers - center, axis=1), INLIER_RADIUS_QUANTILE)
    return bool((np.linalg.norm(result.embedding[top_items, :2] - center, axis=1) < radius).any())
