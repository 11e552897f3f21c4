"""The review record as tables, shared by the GUI, the report and the workbook."""

import numpy as np
import pandas as pd

from oddsift.data import Dataset
from oddsift.data.correction import iter_corrections
from oddsift.data.labels import encode_levels, find_column
from oddsift.project.corrections import are_texts_equivalent, get_cell_texts, is_measurement_column
from oddsift.project.project import Project
from oddsift.project.record_texts import format_changed_field, format_entry_items, format_reason
from oddsift.project.review import Review
from oddsift.project.with_and_without import WithAndWithout, compared_by
from oddsift.results.design_texts import format_group_names

LEFT_OUT_CAUSE = "Left out when the analysis was run"


def build_exclusions_table(project: Project) -> pd.DataFrame:
    """Return a row for each excluded item, followed by a row for each excluded value."""
    dataset, review, result = project.dataset, project.review, project.result
    rows = [
        (item, "", review.cause(item) if review.verdict(item) == "exclude" else LEFT_OUT_CAUSE, review.note(item))
        for item in np.flatnonzero(project.excluded).tolist()
    ]
    rows += [
        (item, f"{correction.column} {correction.was}", format_reason(correction), review.note(item))
        for item, correction in iter_corrections(dataset.applied)
        if correction.excludes and is_measurement_column(dataset, correction.column)
    ]
    frame = pd.DataFrame(rows, columns=["item", "only the value", "cause", "note"])
    items = frame.pop("item").to_numpy(int)
    item_columns = {
        "id": dataset.ids[items],
        "position": items + 1,
        "group": get_item_group_names(dataset, compared_by(project), items),
    }
    return pd.DataFrame(item_columns).join(frame).assign(flagged=result.flagged[items])


def build_corrections_table(project: Project) -> pd.DataFrame:
    """Return a row for each correction. The column `state` is empty if the correction is applied."""
    dataset, rows = project.dataset, []
    for item, correction in iter_corrections(dataset.corrections):
        if correction in dataset.applied.get(item, ()):
            state = ""
        elif correction.column not in dataset.columns:
            state = "Not applied: the source has no such column"
        elif are_texts_equivalent(
            current_text := get_cell_texts(dataset.as_read, correction.column, [item])[0], correction.text
        ):
            state = "No longer needed: the source has been corrected"
        else:
            state = f"Not applied: the source now has {current_text or 'an empty cell'}"
        rows.append(
            (
                dataset.ids[item],
                item + 1,
                correction.column,
                correction.was,
                correction.text,
                format_reason(correction),
                state,
            )
        )
    return pd.DataFrame(rows, columns=["id", "position", "column", "was", "now", "why", "state"])


def build_log_table(review: Review, max_id_count: int) -> pd.DataFrame:
    rows = [
        (
            f"{entry.time:%Y-%m-%d %H:%M:%S %z}",
            entry.analyst,
            format_entry_items(entry, max_id_count),
            format_changed_field(entry),
            *(text or "empty" if entry.what == "cell" else text for text in (entry.old, entry.new)),
            format_reason(entry),
        )
        for entry in review.log
    ]
    return pd.DataFrame(rows, columns=["time", "analyst", "items", "changed", "old", "new", "why"], dtype="str")


def build_comparison_tables(comparison: WithAndWithout) -> dict[str, pd.DataFrame]:
    """Return the non-empty tables by title, with display headings."""
    groups = comparison.groups.drop(columns="changed")
    if not comparison.has_measurements:
        groups = groups[["group", "n_all", "n_without"]]
    differences = comparison.differences.drop(columns="changed").rename(columns={"hangs": "hangs on the exclusions"})
    tables = {"With and without": groups, "Differences": differences}
    return {title: frame.rename(columns=_format_heading) for title, frame in tables.items() if len(frame)}


def get_item_group_names(dataset: Dataset, by: tuple[str, ...], items: np.ndarray) -> np.ndarray:
    """Return the group name of each of `items` by the columns `by`; "" without groups."""
    labels = {}
    for name in [name for name in by if find_column(dataset, name)]:  # new data may lack its reference's columns
        codes, texts = encode_levels(dataset, name)
        labels[name] = texts[codes[items]]
    return format_group_names(pd.DataFrame(labels, index=pd.RangeIndex(len(items))))


def _format_heading(name: str) -> str:
    statistic, _, side = name.partition("_")
    label = {"sd": "SD", "low": "interval from", "high": "interval to"}.get(statistic, statistic)
    return f"{label}, {'with all' if side == 'all' else 'without the excluded'}" if side else name
