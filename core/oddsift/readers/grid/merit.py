"""Scores a file's blocks by size, with a low weight for setup and metadata, and selects the first of the best."""

from collections.abc import Sequence

import numpy as np

from oddsift.readers.grid.cells import NUMBER, TEXT, Grid
from oddsift.readers.grid.spans import Span
from oddsift.schema import lexicon

SETUP_WEIGHT = 0.05  # of a number in a block or sheet that holds no measurements
WELL_RESULTS_WEIGHT = 1000.0  # of a number among results, so that they outrank the raw per-cycle signal
_HEADER_SEARCH_SIZE = 60
_MIN_RELATIVE_SCORE = 0.8  # of the best score. Raw values precede derived ones, and may have a few gaps
_MIN_ITEM_COUNT = 3
_MIN_CYCLE_COUNT = 5
_MIN_DISTINCT_FRACTION = 0.2  # a plate with fewer distinct values per well is a layout, not a measurement


def find_title(grid: Grid, span: Span) -> str:
    """Return the short line above `span`, or an empty string."""
    if span.subtitle is not None and (grid.types[span.subtitle] > 0).sum() <= 2:
        return " ".join(filter(None, grid.get_row_text(span.subtitle)))
    if span.plate and any(span.plate.titles):
        return ", ".join(filter(None, span.plate.titles))
    upper_rows = [row for row in span.header[:-1] if (grid.types[row] > 0).sum() <= 2 and grid.types[row, 0]]
    for row in (*upper_rows[-1:], *range(span.top - 1, max(span.top - 3, -1), -1)):
        if cells := [cell for cell in grid.get_row_text(row) if cell]:
            if not (grid.types[row] >= NUMBER).any() and grid.typed and grid.typed.separator == " ":
                return " ".join(cells)
            is_short = len(cells) <= 2 or cells[0].endswith(":")
            return " ".join(cells[:2]) if is_short and grid.types[row][grid.types[row] > 0][0] < NUMBER else ""
    return ""


def select_best_span(grid: Grid, spans: Sequence[Span]) -> int:
    if len(spans) == 1:
        return 0
    block_scores = np.array([span.size * _compute_weight(grid, span) for span in spans])
    return int((block_scores >= _MIN_RELATIVE_SCORE * block_scores.max()).argmax())


def is_well_results_table(title: str, grid: Grid, rows: slice = slice(0, _HEADER_SEARCH_SIZE)) -> bool:
    """Return whether `title` denotes results, and `rows` contain a header with wells and samples."""
    if not lexicon.is_results_title(title):
        return False
    header_tokens = {
        word
        for cell in grid.text(rows, slice(0, _HEADER_SEARCH_SIZE)).unique().to_pylist()
        for word in lexicon.tokenize_header(cell)
    }
    return {"well", "sample"} <= header_tokens


def _compute_weight(grid: Grid, span: Span) -> float:
    if span.header and is_well_results_table(find_title(grid, span), grid, slice(span.header[-1], span.header[-1] + 1)):
        return WELL_RESULTS_WEIGHT
    return 1 if _is_measurement_candidate(grid, span) else SETUP_WEIGHT


def _is_measurement_candidate(grid: Grid, span: Span) -> bool:
    if lexicon.is_setup_title(find_title(grid, span)):
        return False
    if span.plate:
        values = span.plate.get_values(grid)
        return len(np.unique(values)) > _MIN_DISTINCT_FRACTION * len(values)
    is_settings_list = not span.header and span.size <= len(span.rows) and (grid.types[span.rows, 0] == TEXT).all()
    return len(span.rows) >= _MIN_ITEM_COUNT and not is_settings_list and not _has_too_few_cycles(grid, span)


def _has_too_few_cycles(grid: Grid, span: Span) -> bool:
    """Return whether the rows of `span` are cycles rather than items, and too few to form curves."""
    names = grid.get_row_text(span.header[-1]) if span.header else []
    cycles = (grid.numbers[span.rows, index] for index, name in enumerate(names) if lexicon.is_cycle_header(name))
    return any(1 < len(np.unique(numbers)) < _MIN_CYCLE_COUNT for numbers in cycles)
