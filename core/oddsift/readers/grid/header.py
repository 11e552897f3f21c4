"""One or more header rows -> a name for each column."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from oddsift.readers.context import ReadContext, format_quoted_list
from oddsift.readers.grid.cells import TEXT, Grid
from oddsift.readers.grid.spans import Span, is_units_row
from oddsift.wording import format_count


def read_header(grid: Grid, span: Span, used_mask: np.ndarray, context: ReadContext) -> tuple[list[str], list[str]]:
    """Return the name and the unit of every column of `grid`. `used_mask` is True for columns with data."""
    rows = [_read_header_cells(grid, span, row, used_mask) for row in span.header]
    lines = [int(grid.lines[row]) for row in span.header]
    units = blank = [""] * grid.width
    if not rows:
        context.trace.used["header_row"] = 0
        context.note("There is no header row, so the columns are numbered.")
        return blank, blank
    while len(rows) > 1 and _has_units(rows[-1], rows[-2], used_mask):
        units = rows.pop()
        shown = [f"{name}: {unit}" for name, unit in zip(rows[-1], units, strict=True) if unit.strip("-=_ ")]
        context.note(
            f"Row {lines.pop()} gives units, and is not an item{f' ({format_quoted_list(shown)})' if shown else ''}."
        )
    names = rows.pop()
    line = first = context.trace.used["header_row"] = lines.pop()
    while rows and (joined := _join_header_rows(rows.pop(), names, used_mask)) != names:
        names, first = joined, lines.pop()
    context.note(f"The header is row {line}." if first == line else f"The header is rows {first} to {line}, joined.")
    return names, units


def _read_header_cells(grid: Grid, span: Span, row: int, used_mask: np.ndarray) -> list[str]:
    cells = [" ".join(cell.split()) for cell in grid.get_row_text(row)]
    if grid.widths is None:
        return cells
    width_difference = grid.widths[row] - grid.widths[span.rows[0]]
    if cells[0] in ("#", "%") and width_difference == 1:
        return [*cells[1:], ""]
    last = grid.widths[row]
    if (
        width_difference == -1
        and used_mask[last]
        and len(set(grid.widths[span.rows[:100]])) == 1
        and _has_row_names(grid, span)
    ):
        return ["", *cells[:-1]]  # as R writes it, with no cell over the row names
    return [cells[0].removeprefix("# "), *cells[1:]]


def _has_row_names(grid: Grid, span: Span) -> bool:
    rows = span.rows[:100]
    labelled = (grid.types[rows, 0] == TEXT).all() or not (grid.numbers[rows, 0] % 1).any()
    return bool(labelled) and len(grid.text(rows, 0).unique()) == len(rows)


def _has_units(lower: list[str], upper: list[str], used_mask: np.ndarray) -> bool:
    """Return whether `lower` holds units. “K”, “N” and “S” do not count if `upper` leaves their columns unnamed."""
    if _count_distinct_names(upper, used_mask) < min(_count_distinct_names(lower, used_mask), used_mask.sum() - 1):
        return False
    return is_units_row(lower) or (
        _count_distinct_names(upper, used_mask) == used_mask.sum() and not lower[used_mask.argmax()].strip("-")
    )


def _count_distinct_names(names: list[str], used_mask: np.ndarray) -> int:
    return len({names[column] for column in np.flatnonzero(used_mask)} - {""})


def _join_header_rows(upper: list[str], lower: list[str], used_mask: np.ndarray) -> list[str]:
    """Prefix `upper` to `lower` only if that distinguishes more columns. A merged cell extends to its right."""
    non_empty_names = [name for name in lower if name]
    if len(set(non_empty_names)) < len(non_empty_names):
        merged: Iterator[str] = accumulate(upper, lambda left, cell: cell or left)
        first = int(used_mask.argmax())
        joined = [f"{above} {name}".strip() for above, name in zip(merged, lower, strict=True)]
        joined[first] = lower[first] or upper[first]
        if _count_distinct_names(joined, used_mask) > _count_distinct_names(lower, used_mask):
            return joined
    return [name or above for above, name in zip(upper, lower, strict=True)]


def make_names_unique(names: Sequence[str], context: ReadContext | None = None) -> list[str]:
    """Empty names become “Column 3”, and the second “Mass” becomes “Mass (2)”."""
    result = [name or f"Column {index}" for index, name in enumerate(names, 1)]
    used_names, counts = set(result), Counter[str]()
    if len(used_names) == len(result):
        return result
    for index, name in enumerate(result):
        counts[name] += 1
        if counts[name] > 1:
            while (numbered := f"{name} ({counts[name]})") in used_names:
                counts[name] += 1
            result[index] = numbered
            used_names.add(numbered)
    if context:
        repeated = [name for name, count in counts.items() if count > 1]
        context.note(
            f"Numbers were added to {format_count(len(repeated), 'repeated column name')}: "
            f"{format_quoted_list(repeated)}."
        )
    return result
