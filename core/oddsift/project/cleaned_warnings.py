"""Warnings about the ways in which the cleaned data differs from what the user would expect."""

import numpy as np

from oddsift.data.sheet import NO_ITEM
from oddsift.project.removal import Removal
from oddsift.readers.grid.cells import NUMBER
from oddsift.readers.grid.numbers import EITHER_MARK, match_pattern, parse_cells
from oddsift.schema import lexicon
from oddsift.wording import format_list, select_plural_form

SHORT_LABEL_PATTERN = r"^.{0,30}\pL.{0,30}$"


def collect_warnings(removal: Removal, has_corrections: bool, suffix: str) -> list[str]:
    """`suffix` is that of the output file."""
    sheet, warnings = removal.sheet, []
    if labels := _find_stale_summaries(removal, has_corrections):
        quoted = format_list([f"“{label}”" for label in labels])
        warnings.append(f"Not recalculated, and so still including what was removed or corrected: {quoted}.")
    if removal.keeps_adjacent_cells:
        warnings.append(
            f"{_format_columns(np.flatnonzero(removal.adjacent_columns))} taken for another table and kept."
        )
    if sheet.block_row_mask is None and removal.deleted_columns.any():
        warnings.append(
            "This project does not record where its table ends, so whole columns were removed, with any cells above "
            "or below the table. Reload the source to keep those."
        )
    hidden_columns = [index for index in sheet.cells.hidden_columns if not removal.deleted_columns[index]]
    hidden_rows = [index for index in sheet.cells.hidden_rows if not removal.deleted_rows[index]]
    if suffix != ".xlsx" and (hidden_columns or hidden_rows):
        hidden = [f"column {_format_column(index)}" for index in hidden_columns]
        hidden += [f"row {index + 1}" for index in hidden_rows]
        warnings.append(
            f"A text file shows what the workbook hides: {format_list(hidden)}. Export as .xlsx to hide it."
        )
    return warnings


def _find_stale_summaries(removal: Removal, has_corrections: bool) -> list[str]:
    """Return the labels of statistics, such as “Mean”, whose inputs may have been removed or corrected."""
    sheet, cells = removal.sheet, removal.sheet.cells
    if not (has_corrections or removal.emptied_mask.any()):
        return []
    rows, columns = cells.compute_addresses()
    candidate_mask = (sheet.row_owners[rows] == NO_ITEM) | removal.adjacent_columns[columns]
    candidate_mask &= (sheet.column_owners[columns] == NO_ITEM) & ~removal.emptied_mask
    indices = np.flatnonzero(candidate_mask)
    indices = indices[match_pattern(cells.texts.take(indices), SHORT_LABEL_PATTERN)]
    labels = cells.texts.take(indices).to_pylist()
    summary_labels = set(filter(lexicon.is_group_summary_label, set(labels)))
    has_column_items = bool((sheet.column_owners >= 0).any())
    stale_labels = []
    for index, label in zip(indices.tolist(), labels, strict=True):
        if label not in summary_labels:
            continue
        row, column = rows[index], columns[index]
        later_columns = np.arange(column + 1, cells.widths[row])
        later_texts = cells.take_texts(np.full(len(later_columns), row), later_columns)
        if (parse_cells(later_texts, EITHER_MARK)[0] >= NUMBER).any():  # it labels a row, which sums up each column
            is_stale = has_corrections or not has_column_items
        else:  # it heads a column, where “SD” or “Total” alone may well be a measurement
            has_unambiguous_label = any(map(lexicon.is_summary_label, summary_labels))
            is_stale = has_unambiguous_label and (has_corrections or removal.changes_kept_rows)
        stale_labels += [label.strip()] if is_stale else []
    return list(dict.fromkeys(stale_labels))


def _format_columns(indices: np.ndarray) -> str:
    names = format_list([_format_column(index) for index in indices.tolist()])
    return select_plural_form(len(indices), f"Column {names} was", f"Columns {names} were")


def _format_column(index: int) -> str:
    from xlsxwriter.utility import xl_col_to_name

    return str(xl_col_to_name(index))
