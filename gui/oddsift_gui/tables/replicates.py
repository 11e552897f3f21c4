"""A row for each group of replicates."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from oddsift.analysis.dose_response import get_dose_response
from oddsift.analysis.groups import get_groups, get_measurement_values, pad_to_pool, summarise_replicates
from oddsift.numerics.scaling import count_decimals
from oddsift.results.design_texts import MAX_REPLICATE_GROUP_SIZE, format_column_names
from oddsift.results.result import Result
from oddsift.wording import compute_decimal_count, format_count
from oddsift_gui.figures.doses import DoseScale
from oddsift_gui.figures.model import MAX_POSITIONAL_VALUE, format_number
from oddsift_gui.figures.suiting import get_measurements, has_doses
from oddsift_gui.tables.rows import MISSING_TEXT, TextRows

MAX_DECIMAL_COUNT = 7


def build_replicate_rows(
    result: Result, measurement: int, excluded: np.ndarray, sort_by: str | None = None
) -> TextRows:
    """`sort_by` is a column of the summary, of which the highest come first."""
    groups, values = get_groups(result), get_measurement_values(result, measurement)
    summary, item_groups = summarise_replicates(result, measurement, excluded), groups.numbers[: len(result)]
    limits = {name: result.settings.get(key) for name, key in (("range", "tolerance"), ("cv", "tolerance_cv"))}
    exceeds_limit = {
        name: (summary[name].round(9) > limit).to_numpy() for name, limit in limits.items() if limit is not None
    }
    alerts = np.any([np.isin(summary.index, item_groups[result.flagged & ~excluded]), *exceeds_limit.values()], axis=0)
    shown, (value_decimal_count, mean_decimal_count) = (
        np.unique(item_groups),
        _select_decimal_counts(values, summary["sd"]),
    )
    empty = np.setdiff1d(shown, item_groups[~np.isnan(values[: len(result)])])
    shown = np.setdiff1d(shown, empty)
    if sort_by:
        shown = shown[np.argsort(-summary[sort_by].fillna(-1).to_numpy()[shown], kind="stable")]

    format_estimated_dose = _create_dose_formatter(result, measurement, excluded)

    def format_cells(group: int) -> list[str]:
        row, members = summary.iloc[group], groups.members(group)
        texts = {name: _format_rounded(row[name], mean_decimal_count) for name in ("mean", "sd")}
        texts |= {"cv": _format_rounded(row["cv"], 1), "range": _format_rounded(row["range"], value_decimal_count)}
        texts |= {name: f"{texts[name]} !" for name, mask in exceeds_limit.items() if mask[group]}
        listing = _format_values(members[members < len(result)], values, value_decimal_count, result.flagged, excluded)
        return [
            groups.names[group],
            f"{row['n']:,.0f}",
            *(texts[name] for name in ("mean", "sd", "cv", "range")),
            *([format_estimated_dose(group)] if format_estimated_dose else []),
            listing,
        ]

    caption = (
        f"{get_measurements(result)[measurement]} by {format_column_names(tuple(groups.labels))}. An item with * "
        "stands out."
    )
    caption += f" {MISSING_TEXT} is no value." if np.isnan(values[: len(result)]).any() else ""
    caption += " [ ] is excluded, and not counted." if excluded.any() else ""
    caption += f" Not listed: {format_count(len(empty), 'group')} without any value." if len(empty) else ""
    caption += " ! is over your limit." if exceeds_limit else ""
    headers = ["Group", "n", "Mean", "SD", "CV %", "Range", "Values"]
    if format_estimated_dose:
        headers.insert(-1, "Read off")
        caption += (
            f" Read off is the {result.design.dose} at which the curve gives the mean, before any dilution factor."
        )
    return TextRows(caption, tuple(headers), shown, item_groups, alerts[shown], format_cells)


def _create_dose_formatter(result: Result, measurement: int, excluded: np.ndarray) -> Callable[[int], str] | None:
    """Return a function that formats a group's dose as estimated from its standard curve; None if no group has one."""
    if not has_doses(result):
        return None
    response = get_dose_response(result, measurement)
    series, doses = response.interpolate_doses(pad_to_pool(result, excluded))

    def format_dose(group: int) -> str:
        if np.isnan(doses[group]):
            return ""
        return DoseScale(response, series[group], result.design.dose or "").format_clamped_dose(doses[group])

    return None if np.isnan(doses).all() else format_dose


def _format_values(
    items: np.ndarray, values: np.ndarray, decimal_count: int, flagged: np.ndarray, excluded: np.ndarray
) -> str:
    """For a large group, list only the `flagged` and `excluded` items."""
    is_small_group = len(items) <= MAX_REPLICATE_GROUP_SIZE
    shown = items if is_small_group else items[flagged[items] | excluded[items]][:MAX_REPLICATE_GROUP_SIZE]
    texts = [_format_rounded(values[item], decimal_count) + ("*" if flagged[item] else "") for item in shown]
    listing = "  ".join(f"[{text}]" if excluded[item] else text for item, text in zip(shown, texts, strict=True))
    return (
        listing if is_small_group or not listing else f"{listing} and {format_count(len(items) - len(shown), 'other')}"
    )


def _select_decimal_counts(values: np.ndarray, sds: pd.Series) -> tuple[int, int]:
    """Return the decimal counts for values and for means and SDs: as recorded, but limited by the smaller of `sds`."""
    typed = int(count_decimals(values[:, None])[0])
    needed = compute_decimal_count(sds[sds > 0].quantile(0.1)) if (sds > 0).any() else typed
    return min(typed, needed), min(typed + 1, needed)


def _format_rounded(value: float, decimal_count: int) -> str:
    if np.isnan(value):
        return MISSING_TEXT
    return (
        f"{value:z,.{max(decimal_count, 0)}f}"
        if decimal_count <= MAX_DECIMAL_COUNT and abs(value) < MAX_POSITIONAL_VALUE
        else format_number(value)
    )
