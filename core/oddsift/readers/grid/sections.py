"""Splits a block that repeats its items under each subtitle into one block per statistic or analyte."""

from dataclasses import replace

import numpy as np

from oddsift.readers.grid.cells import NUMBER, TEXT, Grid
from oddsift.readers.grid.spans import Span
from oddsift.schema import lexicon

_MIN_SHARED_FRACTION = 0.8  # of the first section's items, which every later section lists again


def split_sections(grid: Grid, span: Span) -> list[Span]:
    """Return the sections of `span` if they repeat its items, or else `[span]`."""
    boundaries = np.unique(np.searchsorted(span.rows, span.remarks))
    parts = [rows for rows in np.split(span.rows, boundaries) if len(rows)]
    if len(parts) < 2 or min(map(len, parts)) < 2 or not _have_same_items(grid, span, parts):
        return [span]
    sections, start = [], span.top
    for rows in parts:
        remarks = [row for row in span.remarks if start < row < rows[0]]
        summaries = tuple(row for row in span.summaries if rows[0] < row <= rows[-1] + len(span.summaries))
        size = int((grid.types[rows] >= NUMBER).sum())
        subtitle = remarks[0] if remarks else None
        sections.append(replace(span, rows=rows, size=size, summaries=summaries, remarks=(), subtitle=subtitle))
        start = rows[-1]
    return sections


def _have_same_items(grid: Grid, span: Span, parts: list[np.ndarray]) -> bool:
    """Return whether `parts` agree in every label, so that no column distinguishes them."""
    label_mask = (grid.types[parts[0]] == TEXT).all(axis=0)
    if span.header:
        label_mask |= [lexicon.is_code_header(name) for name in grid.get_row_text(span.header[-1])]
    columns = np.flatnonzero(label_mask)
    if not len(columns):
        return False

    def get_item_labels(rows: np.ndarray) -> set[tuple[str, ...]]:
        return set(zip(*(grid.text(rows, column).to_pylist() for column in columns.tolist()), strict=True))

    first = get_item_labels(parts[0])
    is_distinct = len(first) > len(parts[0]) / 2
    return is_distinct and all(
        len(first & get_item_labels(rows)) >= _MIN_SHARED_FRACTION * len(first) for rows in parts[1:]
    )
