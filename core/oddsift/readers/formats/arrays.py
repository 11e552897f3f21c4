"""NumPy arrays and DataFrames -> blocks."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from oddsift.errors import OddsiftError
from oddsift.readers.context import ReadContext
from oddsift.readers.formats.workbooks import format_cell_value
from oddsift.readers.grid.block import Block
from oddsift.readers.grid.cells import Grid
from oddsift.readers.grid.numbers import parse_cells, resolve_decimal_marks


def convert_array(array: np.ndarray, context: ReadContext) -> Block | np.ndarray:
    """Return a block, or for three dimensions a float array with one item per slice of the first axis."""
    if not array.size:
        raise OddsiftError("It is empty.")
    if array.ndim == 3 and array.dtype.kind in "biuf":
        return np.where(np.isfinite(array), array, np.nan).astype(np.float64)
    if array.ndim not in (1, 2) or array.dtype.kind == "c":
        raise OddsiftError(
            f"It is an array of {array.dtype} in {array.ndim} dimensions. Give real numbers in one to three."
        )
    if array.dtype.names:
        return convert_frame(pd.DataFrame(array), context)
    table = array.reshape(len(array), -1)
    if table.dtype.kind in "biuf":
        return Block.from_headings([""] * table.shape[1], Grid.from_numbers(table))
    return convert_frame(pd.DataFrame(table), context)


def convert_frame(frame: pd.DataFrame, context: ReadContext) -> Block:
    if frame.empty:
        raise OddsiftError("It is empty.")
    is_unnamed = isinstance(frame.columns, pd.RangeIndex) and frame.columns.start == 0 and frame.columns.step == 1
    headings = [""] * frame.shape[1] if is_unnamed else [_format_heading(name) for name in frame.columns]
    numeric_mask = np.array([dtype.kind in "iuf" for dtype in frame.dtypes])
    values = frame.iloc[:, numeric_mask].to_numpy(np.float64, na_value=np.nan)
    integers = np.array([dtype.kind != "f" for dtype in frame.dtypes[numeric_mask]], bool)
    inexact = integers & (np.fmax.reduce(values, axis=0) >= 2**53)  # long ids stay as they are
    numeric_mask[np.flatnonzero(numeric_mask)[inexact]] = False
    cells, rows = Grid.from_numbers(values[:, ~inexact] if inexact.any() else values), np.arange(len(frame))
    if not numeric_mask.all():
        text_grid = _build_text_grid(
            [convert_to_texts(frame.iloc[:, index]) for index in np.flatnonzero(~numeric_mask)], context
        )
        parts = [(cells, rows, np.flatnonzero(numeric_mask)), (text_grid, rows, np.flatnonzero(~numeric_mask))]
        cells = Grid.from_parts(len(frame), len(headings), parts)
    block = Block.from_headings(headings, cells, context)
    categorical = np.array([isinstance(dtype, pd.CategoricalDtype) for dtype in frame.dtypes])
    if categorical.any():
        block = replace(block, labels=frozenset(block.get_names(categorical & block.numeric)))
    if frame.index.equals(pd.RangeIndex(len(frame))) and frame.index.name is None:
        return block
    names = [_format_heading(name) for name in frame.index]
    block = block.with_text_column(str(frame.index.name or "id"), names, first=True)
    return replace(block, has_row_names=True)


def _format_heading(name: Any) -> str:
    return " ".join(map(str, name)).strip() if isinstance(name, tuple) else format_cell_value(name).strip()


def convert_to_texts(column: pd.Series) -> pa.StringArray:
    formatted = column.map(format_cell_value, na_action="ignore") if column.dtype.kind == "m" else column
    texts = pa.table({"": formatted.astype("str").fillna("")})[0].combine_chunks()
    return pc.utf8_trim_whitespace(texts.cast(pa.string()))


def _build_text_grid(columns: list[pa.StringArray], context: ReadContext) -> Grid:
    texts = pa.concat_arrays(columns)
    types, numbers = parse_cells(texts, resolve_decimal_marks(texts, context), context.options.get("missing", ()))
    shape = (len(columns), len(columns[0]))
    text_indices = np.arange(len(texts), dtype=np.int32)
    return Grid(
        types.reshape(shape), numbers.reshape(shape), text_indices.reshape(shape), texts, np.arange(0)
    ).transpose()
