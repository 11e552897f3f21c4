"""Formats the review record: the effect of the exclusions, and the log entries."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from oddsift.data.correction import Correction
from oddsift.project.record import Entry
from oddsift.project.review import Remarks
from oddsift.project.with_and_without import CONFIDENCE, SIDES, WithAndWithout, conclusion
from oddsift.results.design_texts import format_column_names
from oddsift.results.finding import Edit
from oddsift.wording import (
    choose_decimal_count,
    format_count,
    format_list,
    format_number,
    format_percent,
    select_plural_form,
)

INTERVAL_LABEL = f"{format_percent(CONFIDENCE)} interval"
GROUP_HEADINGS = [f"{name},\n{side}" for side in SIDES for name in ("n", "Mean", "SD", "Median")]
COUNT_HEADINGS = ["Items in all", "Without the excluded"]
DIFFERENCE_HEADINGS = [f"Difference ({INTERVAL_LABEL})", "With all", "Without the excluded", "Conclusion"]
COMPARISON_METHOD_TEXT = (
    f"A difference is that of two means, with Welch's {INTERVAL_LABEL}; it is called clear if that excludes zero. "
    "Batches, pairing and the number of comparisons are not allowed for, so it does not replace your own analysis."
)
CURVE_CHANGED_TEXT = "The exclusions move a dose curve, and with it any EC50 and whatever is read off it."
FIELD_LABELS = {
    "verdict": "Verdict",
    "note": "Note",
    "cause": "Cause",
    "title": "Study title",
    "analyst": "Analyst",
    "source": "Source",
}


def format_outcome(comparison: WithAndWithout) -> str:
    """Return text that states whether a conclusion depends on an exclusion, or why that cannot be determined."""
    difference_outcome = _format_difference_outcome(comparison)
    return f"{CURVE_CHANGED_TEXT} {difference_outcome}" if comparison.moves_a_curve else difference_outcome


def _format_difference_outcome(comparison: WithAndWithout) -> str:
    differences = comparison.differences
    if not comparison.has_exclusions:
        return "Nothing is excluded."
    if not comparison.has_measurements:
        return "This kind of data has no measurements to compare between groups, so only its items are counted."
    if not comparison.by:
        return "The items form no groups, so no difference was checked."
    by, sensitive_count = format_column_names(comparison.by), int(differences["hangs"].sum())
    tested_count = int((differences["low_all"].notna() | differences["low_without"].notna()).sum())
    if not tested_count:
        return f"The groups by {by} are too small or too few for a difference to be checked."
    tested_text = f"{format_count(tested_count, 'difference')} between groups by {by}"
    if sensitive_count:
        subject = select_plural_form(sensitive_count, "A conclusion hangs", "Conclusions hang")
        object_text = (
            f"the {tested_text.removeprefix('1 ')}" if tested_count == 1 else f"{sensitive_count:,} of {tested_text}"
        )
        return f"{subject} on what is excluded: it changes {object_text}."
    other = "other " if comparison.moves_a_curve else ""
    return f"No {other}conclusion hangs on what is excluded, in the {tested_text.removeprefix('1 ')}."


def format_sensitive_conclusions(comparison: WithAndWithout, max_count: int) -> list[str]:
    rows = comparison.differences[comparison.differences["hangs"]].head(max_count)
    before, after = (conclusion(rows, side) for side in SIDES)
    return [
        _format_sensitive_conclusion(*arguments)
        for arguments in zip(rows.to_dict("records"), before, after, strict=True)
    ]


def _format_interval(row: Any, side: str) -> str:
    """Format a row of `differences` as “2.1 (0.4 to 3.8)”."""
    difference, low, high = (row[f"{name}_{side}"] for name in ("difference", "low", "high"))
    if np.isnan(difference):
        return "no values"
    decimal_count = choose_decimal_count(
        *(row[f"high_{each_side}"] - row[f"low_{each_side}"] for each_side in SIDES), value=difference
    )
    interval = (
        "no interval"
        if np.isnan(low)
        else f"{format_number(low, decimal_count)} to {format_number(high, decimal_count)}"
    )
    return f"{format_number(difference, decimal_count)} ({interval})"


def _format_statistics(row: Any, side: str) -> list[str]:
    """Format n, mean, SD and median from a row of `groups`."""
    decimal_count = choose_decimal_count(*(row[f"sd_{each_side}"] for each_side in SIDES), value=row["mean_all"])
    values = (row[f"{name}_{side}"] for name in ("mean", "sd", "median"))
    return [
        f"{row[f'n_{side}']:,}",
        *("–" if pd.isna(value) else format_number(value, decimal_count) for value in values),
    ]


def format_group_rows(comparison: WithAndWithout, measurement: str, max_count: int) -> list[list[str]]:
    """Return rows of the group name, then n, mean, SD and median for each side; only n without measurements."""
    width = None if comparison.has_measurements else 1
    return [
        [row["group"], *(text for side in SIDES for text in _format_statistics(row, side)[:width])]
        for row in _select_rows(comparison.groups, measurement, max_count, ["changed"])
    ]


def format_difference_rows(comparison: WithAndWithout, measurement: str, max_count: int) -> list[list[str]]:
    """Return rows of the two group names, their difference for each side, and whether the conclusion changes."""
    differences = comparison.differences
    if comparison.has_exclusions and (differences["measurement"] == measurement).sum() > max_count:
        differences = differences[differences["changed"]]
    return [
        [
            f"{row['group']} − {row['against']}",
            *(_format_interval(row, side) for side in SIDES),
            "Changes" if row["hangs"] else "–" if np.isnan(row["low_all"]) else "Stays",
        ]
        for row in _select_rows(differences, measurement, max_count, ["hangs", "changed"])
    ]


def _select_rows(frame: pd.DataFrame, measurement: str, max_count: int, priority_columns: list[str]) -> list[Any]:
    """Return up to `max_count` rows for `measurement`. If there are more, prefer those that exclusions change."""
    rows = frame[frame["measurement"] == measurement]
    if len(rows) > max_count and rows["changed"].any():
        rows = rows[rows["changed"]]
    return (
        rows.sort_values(priority_columns, ascending=False, kind="stable")
        .head(max_count)
        .sort_index()
        .to_dict("records")
    )


def format_fix(fix: Sequence[Edit]) -> str:
    """Return the label of the button that applies `fix`."""
    texts = {edit.text for edit in fix}
    if texts == {""}:
        return "Treat it as missing" if len(fix) == 1 else f"Treat the {len(fix):,} as missing"
    if len(texts) == 1:
        return f"Correct {'it' if len(fix) == 1 else f'all {len(fix):,}'} to {fix[0].text}"
    return f"Correct the {len(fix):,} cells"


def format_reason(change: Correction | Entry) -> str:
    """Return `change.why`, attributed to Oddsift if it is the text of a finding."""
    return f"Accepted Oddsift's proposal: {change.why}" if change.is_proposed else change.why


def format_corrections(remarks: Remarks) -> str:
    return "; ".join(
        f"{correction.column}: {correction.was or 'empty'} → {correction.text or 'empty'}"
        for correction in remarks.corrections
    )


def format_remarks(remarks: Remarks) -> str:
    return "; ".join(filter(None, (remarks.cause, remarks.note, format_corrections(remarks))))


def format_unlocated_warning(cells: list[str]) -> str:
    if not cells:
        return ""
    cell_phrase = select_plural_form(len(cells), "it has no cell of its own", "they have no cells of their own")
    return (
        f"The cleaned data lacks {format_count(len(cells), 'correction')} ({format_list(cells)}): {cell_phrase} "
        "in your layout, "
        "as when a label comes from a heading or from another table. The ranking's export has every correction."
    )


def format_changed_field(entry: Entry) -> str:
    return entry.column or FIELD_LABELS.get(entry.what, entry.what)


def format_entry_items(entry: Entry, max_count: int) -> str:
    listed_ids = list(entry.items[:max_count])
    return (
        format_list(listed_ids, max_count)
        if len(listed_ids) == entry.count
        else f"{', '.join(listed_ids)} and {entry.count - len(listed_ids):,} more"
    )


def _format_sensitive_conclusion(row: Any, before: int, after: int) -> str:
    directions = {1: "higher", -1: "lower"}
    claim = f"{row['measurement']} is clearly {directions[after or before]} in {row['group']} than in {row['against']}"
    if before and after:
        condition = f"without the excluded, but {directions[before]} with them"
    elif np.isnan(row["low_without"]):
        condition = "with all values, but without the excluded too few remain to tell"
    else:
        condition = "only without the excluded" if after else "only while the excluded are kept"
    with_all, without = (_format_interval(row, side) for side in SIDES)
    return f"{claim} {condition}. The difference is {with_all} with all, and {without} without."
