"""The template variables for the review: exclusions, corrections, their effects, and the log."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from oddsift.project import Project
from oddsift.project.provenance import compute_result_digest
from oddsift.project.record_tables import build_corrections_table, build_exclusions_table, build_log_table
from oddsift.project.record_texts import (
    COMPARISON_METHOD_TEXT,
    COUNT_HEADINGS,
    DIFFERENCE_HEADINGS,
    GROUP_HEADINGS,
    format_difference_rows,
    format_group_rows,
    format_outcome,
    format_sensitive_conclusions,
)
from oddsift.project.with_and_without import WithAndWithout, with_and_without
from oddsift.results.design_texts import format_column_names
from oddsift.wording import format_count, format_list

MAX_ROW_COUNT = 1_000
MAX_NAME_COUNT = 12
MAX_GROUP_ROW_COUNT = 32  # about two pages; the workbook has the rest
MAX_ROWS_PER_MEASUREMENT = 12
FIRST_PAGE_NAME_COUNT = 3
FIRST_PAGE_CONCLUSION_COUNT = 2
MAX_CONCLUSION_COUNT = 20


@dataclass(frozen=True)
class Column:
    heading: str
    width: float  # in percent
    side: str = "left"


@dataclass(frozen=True)
class Grid:
    columns: list[Column]
    rows: list[list[str]]
    left_out: int = 0


def build_record_content(project: Project) -> dict[str, Any]:
    exclusions, corrections = build_exclusions_table(project), build_corrections_table(project)
    content = {
        "study": project.review.study,
        "digest": compute_result_digest(project),
        "exclusions": _build_exclusion_grid(exclusions),
        "corrections": _build_correction_grid(corrections),
        "log": _build_log_grid(project),
        "excluded_in_brief": _summarize_exclusions(exclusions),
        "corrected_in_brief": _summarize_corrections(corrections),
        "comparison": None,
    }
    return content | {"comparison": _build_comparison(with_and_without(project))} if len(exclusions) else content


def _build_grid(table: pd.DataFrame, weights: dict[str, float]) -> Grid:
    """Drop the empty columns of `table`, and divide the width among the others in proportion to `weights`."""
    shown = table.head(MAX_ROW_COUNT)
    weights = {name: weight for name, weight in weights.items() if (shown[name] != "").any()}
    columns = [Column(name.capitalize(), 100 * weight / sum(weights.values())) for name, weight in weights.items()]
    return Grid(columns, shown[list(weights)].to_numpy().tolist(), len(table) - len(shown))


def _build_exclusion_grid(table: pd.DataFrame) -> Grid:
    flagged = table["flagged"].map({True: "Yes", False: "No"}).where(table["only the value"] == "", "")
    table = table.assign(item=table["id"], cause=table["cause"].replace("", "None given"), flagged=flagged)
    return _build_grid(table, {"item": 17, "group": 16, "only the value": 20, "flagged": 14, "cause": 28, "note": 28})


def _build_correction_grid(table: pd.DataFrame) -> Grid:
    table = table.assign(item=table["id"], was=table["was"].replace("", "empty"), now=table["now"].replace("", "empty"))
    return _build_grid(table, {"item": 16, "column": 18, "was": 13, "now": 13, "why": 40, "state": 22})


def _build_log_grid(project: Project) -> Grid:
    weights: dict[str, float] = {"time": 18, "analyst": 13, "items": 13, "changed": 14, "old": 12, "new": 18, "why": 22}
    return _build_grid(build_log_table(project.review, MAX_NAME_COUNT), weights)


def _summarize_exclusions(table: pd.DataFrame) -> str:
    if table.empty:
        return ""
    subjects = table["id"].where(table["only the value"] == "", table["only the value"] + " of " + table["id"])
    named = [
        f"{subject} ({cause})" if cause else subject for subject, cause in zip(subjects, table["cause"], strict=True)
    ]
    unexplained = int((table["cause"] == "").sum())
    names = format_list(named, FIRST_PAGE_NAME_COUNT)
    return f"{names}. No cause is given for {format_count(unexplained, 'exclusion')}." if unexplained else f"{names}."


def _summarize_corrections(table: pd.DataFrame) -> str:
    applied = table[(table["state"] == "") & (table["now"] != "")].to_dict("records")
    named = [f"{row['column']} of {row['id']} from {row['was'] or 'empty'} to {row['now']}" for row in applied]
    return f"{format_list(named, FIRST_PAGE_NAME_COUNT)}." if named else ""


def _build_comparison(compared: WithAndWithout) -> dict[str, Any]:
    measurements, changed_conclusions = (
        list(_build_measurement_grids(compared)),
        format_sensitive_conclusions(compared, MAX_CONCLUSION_COUNT),
    )
    return {
        "outcome": format_outcome(compared),
        "first_hanging": changed_conclusions[:FIRST_PAGE_CONCLUSION_COUNT],
        "hanging": changed_conclusions,
        "by": format_column_names(compared.by),
        "method": COMPARISON_METHOD_TEXT if len(compared.differences) else "",
        "measurements": measurements,
        "is_cut": sum(len(groups.rows) for _, groups, _ in measurements) < len(compared.groups),
    }


def _build_measurement_grids(compared: WithAndWithout) -> Iterator[tuple[str, Grid, Grid]]:
    """Yield (name, group grid, difference grid) for each measurement, the most changed first."""
    headings, width = (GROUP_HEADINGS, 10) if compared.has_measurements else (COUNT_HEADINGS, 22)
    group_columns = [
        Column("Group", 100 - width * len(headings)),
        *(Column(heading, width, "right") for heading in headings),
    ]
    difference_columns = list(map(Column, DIFFERENCE_HEADINGS, (31, 28, 28, 13), strict=True))
    remaining_row_count = MAX_GROUP_ROW_COUNT
    for name in compared.most_changed_first():
        groups, differences = (
            rows(compared, name, MAX_ROWS_PER_MEASUREMENT) for rows in (format_group_rows, format_difference_rows)
        )
        yield name, Grid(group_columns, groups), Grid(difference_columns, differences)
        if (remaining_row_count := remaining_row_count - max(len(groups), 2)) <= 0:
            return
