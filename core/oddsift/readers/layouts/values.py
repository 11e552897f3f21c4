"""Extracts numbers, ids and annotations from a block, with a note on every cell that is not a simple number."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from oddsift.readers.context import ReadContext, format_quoted_list
from oddsift.readers.grid.block import Block
from oddsift.readers.grid.cells import (
    AMOUNT,
    CLOCK,
    FRACTION,
    LIMIT,
    MISSING,
    NEGATED,
    NUMBER,
    PERCENT,
    TEXT,
    TIME,
    Grid,
)
from oddsift.readers.grid.numbers import (
    ABOVE_LIMIT_PATTERN,
    BELOW_LIMIT_PATTERN,
    EITHER_MARK,
    match_pattern,
    parse_cells,
)
from oddsift.wording import format_count

_UNUSUAL_CELLS = (
    ((MISSING,), "Read as missing: {cells} ({examples}).", False),
    ((TEXT,), "Read as missing, being text among numbers: {cells} ({examples}), first in {location}.", True),
    ((LIMIT,), "Read as the limit itself: {cells} at a limit of detection ({examples}).", False),
    ((PERCENT,), "Read as the number before the sign: {cells} with a percentage ({examples}).", False),
    ((FRACTION,), "Read as a fraction, as the sheet stores its percentages: {cells} ({examples}).", False),
    ((NEGATED,), "Read as negative: {cells} in brackets or ending in a minus ({examples}), first in {location}.", True),
    ((AMOUNT,), "Read as the number without its unit: {cells} ({examples}).", False),
    ((TIME, CLOCK), "Read as seconds: {cells} with a time ({examples}).", False),
)


def extract_values(block: Block, columns: np.ndarray, context: ReadContext) -> np.ndarray:
    """Return the numbers in `columns`, NaN where missing. The result may share the block's memory."""
    cells = block.cells.pick(columns=columns)
    values = np.ascontiguousarray(cells.numbers)
    if (cells.types != NUMBER).any():
        _note_unusual_cells(cells, block.get_names(columns), context)
    codes = context.options.get("missing", ())
    for code, number in zip(codes, parse_cells(pa.array(codes, pa.string()), EITHER_MARK)[1], strict=True):
        if (coded_mask := values == number).any():
            values = np.where(coded_mask, np.nan, values)
            context.note(f"Read as missing: {format_count(int(coded_mask.sum()), 'cell')} with “{code}”.")
    return values


def extract_bounds(block: Block, columns: np.ndarray, width: int) -> np.ndarray | None:
    """Return shape (n_rows, `width`): -1 where a cell of `columns` is like "<5", 1 like ">5". None if no cell is."""
    cells = block.cells.pick(columns=columns)
    if not (limit_mask := cells.types == LIMIT).any():
        return None
    limit_indices = np.nonzero(limit_mask)
    bounds = np.zeros((len(block), width), np.int8)
    bounds[limit_indices] = np.where(match_pattern(cells.text(*limit_indices), "^[<≤＜]"), -1, 1)
    return bounds


def _note_unusual_cells(cells: Grid, names: list[str], context: ReadContext) -> None:
    rows, columns = np.nonzero(cells.types != NUMBER)
    types = cells.types[rows, columns]
    if empty_count := int((types == 0).sum()):
        context.note(f"Read as missing: {format_count(empty_count, 'empty cell')}.")
    for cell_types, template, is_warning in _UNUSUAL_CELLS:
        indices = np.flatnonzero(np.isin(types, cell_types))
        if len(indices):
            examples = cells.text(rows[indices[:5000]], columns[indices[:5000]]).unique().to_pylist()
            location = f"“{names[columns[indices[0]]]}”, row {cells.lines[rows[indices[0]]]:,}"
            examples_text = (
                f"{format_quoted_list(examples[:4])}, …" if len(examples) > 4 else format_quoted_list(examples)
            )
            context.note(
                template.format(cells=format_count(len(indices), "cell"), examples=examples_text, location=location),
                is_warning,
            )


def to_text_array(texts: pa.StringArray | Sequence[str]) -> pd.api.extensions.ExtensionArray:
    return pd.StringDtype("pyarrow", na_value=np.nan).__from_arrow__(pa.array(texts, pa.large_string()))


def extract_ids(block: Block, column: int | None, context: ReadContext) -> pa.StringArray:
    """Return the texts of `column` unchanged; an item without an id gets its row number."""
    if column is None:
        return _build_row_number_ids(block, context)
    ids = block.cells.get_column_text(column)
    context.trace.used["id"] = block.names[column]
    context.note(f"Items are named by the column “{block.names[column]}”.")
    unnamed_mask = pc.equal(ids, "")
    if count := pc.sum(unnamed_mask).as_py():
        context.note(f"Named by position, for lack of an id: {format_count(count, 'item')}.")
        ids = pc.if_else(unnamed_mask, _build_row_number_ids(block, context), ids)
    return ids


def _build_row_number_ids(block: Block, context: ReadContext) -> pa.StringArray:
    """Return numbers from 1 at the first data row. Empty and excluded rows count, so that each row can be located."""
    grid, span, lines = context.trace.grid, context.trace.span, block.cells.lines
    if grid is None or span is None or span.plate or context.is_multi_file or (np.diff(lines) <= 0).any():
        return build_sequential_ids(len(block))
    return pa.array(lines - min(grid.lines[span.rows[0]], lines[0]) + 1).cast(pa.string())


def build_sequential_ids(count: int) -> pa.StringArray:
    return pa.array(np.arange(1, count + 1)).cast(pa.string())


def extract_annotations(block: Block, columns: Sequence[int] | np.ndarray) -> dict[str, object]:
    """Return `columns` as a Dataset holds them: purely numeric ones as numbers, and the others as their source text."""
    if not len(columns):
        return {}
    cells = block.cells.pick(columns=columns)
    numeric_mask = get_lossless_numeric_mask(cells)
    text_columns = np.flatnonzero(~numeric_mask)
    texts = cells.pick(columns=text_columns).transpose().text(slice(None), slice(None))
    arrays = to_text_array(pc.if_else(pc.equal(texts, ""), None, texts))
    starts = dict(zip(text_columns.tolist(), range(0, len(texts), len(block)), strict=True))
    return {
        block.names[column]: _narrow_dtype(cells.numbers[:, index])
        if numeric_mask[index]
        else arrays[starts[index] :][: len(block)]
        for index, column in enumerate(columns)
    }


def get_lossless_numeric_mask(cells: Grid) -> np.ndarray:
    """Return a mask, true for each column that can be stored as numbers without loss."""
    if (cells.types == NUMBER).all() and cells.numbers.max(initial=0) < 2**53:
        return np.ones(cells.width, bool)
    exact_mask = ~(np.fmax.reduce(cells.numbers, axis=0) >= 2**53)
    numeric_mask = (cells.types.max(axis=0) == NUMBER) & ~(cells.types == TEXT).any(axis=0) & exact_mask
    rows, columns = np.nonzero(cells.types == MISSING)
    if len(rows):  # “OVER” is missing, but says why
        texts = cells.text(rows, columns)
        numeric_mask[columns[match_pattern(texts, ABOVE_LIMIT_PATTERN) | match_pattern(texts, BELOW_LIMIT_PATTERN)]] = (
            False
        )
    return numeric_mask


def _narrow_dtype(numbers: np.ndarray) -> np.ndarray:
    is_integer = (numbers == np.floor(numbers)).all() and np.abs(numbers).max() < 2**53
    return numbers.astype(np.int64 if is_integer else np.float64)
