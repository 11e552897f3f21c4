"""Excel and OpenDocument workbooks."""

import datetime
import io
import re
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsift.data import TypedCells
from oddsift.data.sheet import AS_BOOLEAN, AS_DATE, AS_DURATION, AS_NUMBER, AS_TEXT, AS_TIME
from oddsift.errors import OddsiftError
from oddsift.parallel import create_chunk_slices
from oddsift.readers import limits
from oddsift.readers.context import ReadContext, translate_parser_errors
from oddsift.readers.formats.workbook_markup import WorkbookMarkup, find_hidden_indices, note_hidden_content
from oddsift.readers.grid.block import Block
from oddsift.readers.grid.cells import FRACTION, LIMIT, NUMBER, PERCENT, Grid
from oddsift.readers.grid.choosing import read_workbook_block
from oddsift.readers.grid.numbers import match_pattern, parse_cells, resolve_decimal_marks
from oddsift.readers.sources import check_archive

_ZIP = b"PK\x03\x04"
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
WORKBOOK_SIGNATURES = (_ZIP, _COMPOUND_FILE)
_BYTES_PER_CELL = 80  # while each is an object in Python
_EPOCHS = {1900: datetime.datetime(1899, 12, 31), 1904: datetime.datetime(1904, 1, 1)}  # of the two calendars
_STORAGE_TYPES = {
    datetime.date: AS_DATE,
    datetime.datetime: AS_DATE,
    datetime.time: AS_TIME,
    datetime.timedelta: AS_DURATION,
    bool: AS_BOOLEAN,
}


def read_workbook(data: bytes, context: ReadContext) -> Block:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with translate_parser_errors("a workbook without a password"):
        if data.startswith(_ZIP) and not any(name.startswith(("xl/", "content.xml")) for name in check_archive(data)):
            raise OddsiftError("It is an archive or a document, and not a workbook. Unpack it, or export the data.")
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        hidden = [sheet.name for sheet in book.sheets_metadata if sheet.visible != SheetVisibleEnum.Visible]
        markup = WorkbookMarkup.from_bytes(data)
    if not names:
        raise OddsiftError("It has no sheet of cells.")
    return read_workbook_block({name: partial(_read_sheet, book, markup, name) for name in names}, hidden, context)


def _read_sheet(book: Any, markup: WorkbookMarkup | None, name: str, context: ReadContext) -> Grid:
    context.progress(f"Reading the sheet “{name}”")
    with translate_parser_errors("a workbook"):
        sheet = _load_sheet(book, name)
        last_row, last_column = sheet.end or (0, 0)
        limits.CELLS.check((last_row + 1) * (last_column + 1))
        limits.check_memory(_BYTES_PER_CELL * (last_row + 1) * (last_column + 1))
        rows = sheet.to_python(skip_empty_area=False)
        grid = build_grid(rows, context)
        text_percentage_mask = _get_text_percentage_mask(grid)
        percent_columns = None
        if markup:
            xml = markup.read_sheet(name)
            note_hidden_content(xml, context)
            hidden_rows, hidden_columns = find_hidden_indices(xml, grid.height, grid.width)
            typed_cells = grid.typed and replace(grid.typed, hidden_rows=hidden_rows, hidden_columns=hidden_columns)
            grid = replace(grid, typed=typed_cells)
            percent_columns = markup.find_percent_columns(xml) if text_percentage_mask.any() else None
    _scale_percentages(grid, text_percentage_mask, percent_columns, context)
    return grid


def _load_sheet(book: Any, name: str) -> Any:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=False)
    except Exception as error:
        if match := re.search(r"(\d+) cells requested", str(error)):  # the library's limit, and no damage
            limits.SHEET_CELLS.check(int(match[1]))
        raise


def _get_text_percentage_mask(grid: Grid) -> np.ndarray:
    """Return a mask, true for text such as “>99%” in a column that also has stored numbers."""
    text_mask = np.isin(grid.types, (PERCENT, LIMIT))
    if text_mask.any():
        text_mask &= ((grid.types == NUMBER) & (grid.text_indices < 0)).any(axis=0)
        text_mask[text_mask] = match_pattern(grid.text(*np.nonzero(text_mask)), "%$")
    return text_mask


def _scale_percentages(
    grid: Grid, text_mask: np.ndarray, percent_columns: set[int] | None, context: ReadContext
) -> None:
    """A cell that shows 95% stores 0.95, so “>99%” beside it is 0.99. Without the formats, the magnitudes decide."""
    for column in np.flatnonzero(text_mask.any(axis=0)).tolist():
        stored = grid.numbers[(grid.types[:, column] == NUMBER) & (grid.text_indices[:, column] < 0), column]
        if percent_columns is None and np.median(np.abs(stored)) <= 1:
            context.note(
                f"Percentages typed in column {column + 1} were taken to be among fractions: 5% is 0.05.", True
            )
        elif percent_columns is None or column not in percent_columns:
            continue
        rows = text_mask[:, column]
        grid.numbers[rows, column] /= 100
        grid.types[rows & (grid.types[:, column] == PERCENT), column] = FRACTION


def build_grid(rows: list[list[Any]], context: ReadContext) -> Grid:
    """Convert `rows` of equal length. Stored numbers are exact; only text is parsed as in a text file."""
    grid = Grid.create_empty(len(rows), len(rows[0]) if rows else 0)
    texts: list[str] = []
    storage_types: list[int] = []
    for chunk in create_chunk_slices(grid.height, 20_000 // max(grid.width, 1)):
        context.progress("Reading cells", chunk.start / grid.height)
        cells = list(chain.from_iterable(rows[chunk]))
        numbers = np.array([cell if type(cell) in (float, int) else np.nan for cell in cells], float)
        numeric_mask = np.isfinite(numbers)
        text_indices = [index for index in np.flatnonzero(~numeric_mask).tolist() if cells[index] != ""]
        grid.numbers[chunk].flat[numeric_mask], grid.types[chunk].flat[numeric_mask] = numbers[numeric_mask], NUMBER
        grid.text_indices[chunk].flat[text_indices] = np.arange(len(texts), len(texts) + len(text_indices))
        others = [_restore_duration(cells[index]) for index in text_indices]
        texts += map(format_cell_value, others)
        storage_types += [_STORAGE_TYPES.get(type(cell), AS_TEXT) for cell in others]
    trimmed = pc.utf8_trim_whitespace(pa.array(texts, pa.string()))
    marks = resolve_decimal_marks(trimmed, context)
    text_mask = grid.text_indices >= 0
    stored_as = np.where(grid.types == NUMBER, AS_NUMBER, AS_TEXT).astype(np.uint8)
    stored_as[text_mask] = storage_types
    grid.types[text_mask], grid.numbers[text_mask] = parse_cells(trimmed, marks, context.options.get("missing", ()))
    grid = replace(grid, texts=trimmed)
    widths = np.full(grid.height, grid.width, np.int32)
    return replace(grid, typed=TypedCells(grid.text(slice(None), slice(None)), widths, stored_as=stored_as.ravel()))


def _restore_duration(cell: Any) -> Any:
    """A time past 24 hours in a format such as h:mm:ss comes as a date just after the start of the calendar."""
    if not isinstance(cell, datetime.date) or cell.year not in _EPOCHS or cell.month > 2:
        return cell
    timestamp = cell if isinstance(cell, datetime.datetime) else datetime.datetime.combine(cell, datetime.time())
    return timestamp - _EPOCHS[cell.year]


def format_cell_value(value: Any) -> str:
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)
