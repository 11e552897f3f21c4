"""Writes the cleaned data: the source cells in their original layout."""

import datetime
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from oddsift.data import TypedCells
from oddsift.data.sheet import AS_BOOLEAN, AS_DATE, AS_DURATION, AS_NUMBER, AS_TEXT, AS_TIME
from oddsift.errors import OddsiftError
from oddsift.parallel import create_chunk_slices, map_in_threads
from oddsift.progress import Progress
from oddsift.project import spreadsheets
from oddsift.readers.grid.cells import NUMBER, TEXT
from oddsift.readers.grid.numbers import match_pattern, parse_cells

STAGE = "Writing the cleaned data"


def write_cells(
    cells: TypedCells,
    ids: pd.Index,
    suffix: str,
    metadata: spreadsheets.MetadataRows,
    temp_path: Path,
    progress: Progress,
) -> None:
    if suffix == ".xlsx":
        _write_workbook(cells, ids, metadata, temp_path, progress)
    elif suffix == ".csv":
        _write_text(cells, ";" if cells.separator == ";" or cells.decimal_marks == "," else ",", temp_path, progress)
    else:
        _write_text(cells, "\t", temp_path, progress)


def _write_text(cells: TypedCells, separator: str, temp_path: Path, progress: Progress) -> None:
    ends = np.concatenate([[0], np.cumsum(cells.widths)])

    def encode_rows(rows: slice) -> bytes:
        offsets = ends[rows.start : rows.stop + 1]
        texts = spreadsheets.escape_formulas(cells.texts[offsets[0] : offsets[-1]])
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
        texts = pc.if_else(pc.match_substring_regex(texts, f'[{separator}"\r\n]'), quoted, texts)
        lines = pc.binary_join(pa.ListArray.from_arrays((offsets - offsets[0]).astype(np.int32), texts), separator)
        return ("\n".join(lines.to_pylist()) + "\n").encode()

    row_chunks = create_chunk_slices(
        len(cells.widths), spreadsheets.CSV_CELLS_PER_CHUNK // max(cells.widths.max(initial=1), 1)
    )
    with temp_path.open("wb") as file:
        file.write("".encode("utf-8-sig"))
        file.writelines(map_in_threads(encode_rows, row_chunks, progress, STAGE))


def _write_workbook(
    cells: TypedCells, ids: pd.Index, metadata: spreadsheets.MetadataRows, temp_path: Path, progress: Progress
) -> None:
    if len(cells.widths) > spreadsheets.MAX_EXCEL_ROWS or cells.widths.max(initial=0) > spreadsheets.MAX_EXCEL_COLUMNS:
        raise OddsiftError("it has more rows or columns than a sheet in Excel holds. Export it as CSV instead.")
    types, numbers = parse_cells(cells.texts, cells.decimal_marks)
    stored_as = cells.stored_as
    if stored_as is None:
        stored_as = np.where((types == NUMBER) & ~_find_numeric_labels(cells, types, ids), AS_NUMBER, AS_TEXT)
    with spreadsheets.open_workbook(temp_path, metadata, progress) as workbook:
        worksheet, formats = workbook.add_worksheet("Cleaned data"), {}
        column_width, hidden_columns = 18 if (stored_as == AS_DATE).any() else 12, set(cells.hidden_columns)
        for column in range(cells.widths.max(initial=1)):
            worksheet.set_column(column, column, column_width, None, {"hidden": column in hidden_columns})
        for row in cells.hidden_rows:
            worksheet.set_row(row, None, None, {"hidden": True})
        for row, (start, width) in enumerate(zip(cells.starts.tolist(), cells.widths.tolist(), strict=True)):
            if row % 200 == 0:
                progress(STAGE, row / len(cells.widths))
            for column, text in enumerate(cells.texts[start : start + width].to_pylist()):
                cell_type = stored_as[start + column] if text else AS_TEXT
                if cell_type in TEMPORAL_PARSERS:
                    temporal_value, number_format = TEMPORAL_PARSERS[cell_type](text)
                    if number_format not in formats:
                        formats[number_format] = workbook.add_format({"num_format": number_format})
                    worksheet.write_datetime(row, column, temporal_value, formats[number_format])
                else:
                    value = {AS_NUMBER: numbers[start + column], AS_BOOLEAN: text == "True"}.get(cell_type, text)
                    spreadsheets.write_cell(worksheet, row, column, value)


def _find_numeric_labels(cells: TypedCells, types: np.ndarray, ids: pd.Index) -> np.ndarray:
    """Return a mask of the numeric cells that must stay text: long codes, and labels such as 1.10 or 1E5.

    Short labels count only in a column that consists mostly of labels.
    """
    columns = np.arange(len(types)) - cells.starts.repeat(cells.widths)
    is_id = np.asarray(pc.is_in(cells.texts, pa.array(ids.tolist(), pa.string()))) & ~match_pattern(
        cells.texts, r"^\d*$"
    )
    may_be_label = is_id | match_pattern(cells.texts, r"^\d+[eE]\d+$")
    holds_labels = 2 * np.bincount(columns, is_id | (types == TEXT)) > np.bincount(columns, types >= TEXT)
    return (may_be_label & holds_labels[columns]) | match_pattern(cells.texts, r"^\d{16,}$")


def _parse_duration(text: str) -> datetime.timedelta:
    hours, minutes, seconds = map(float, text.split(":"))
    return datetime.timedelta(hours=hours, minutes=minutes, seconds=seconds)


# By cell type: a parser from the text to the value and its Excel number format.
TEMPORAL_PARSERS: dict[int, Callable[[str], tuple[Any, str]]] = {
    AS_DATE: lambda text: (
        datetime.datetime.fromisoformat(text),
        "yyyy-mm-dd hh:mm:ss" if " " in text else "yyyy-mm-dd",
    ),
    AS_TIME: lambda text: (datetime.time.fromisoformat(text), "hh:mm:ss"),
    AS_DURATION: lambda text: (_parse_duration(text), "[h]:mm:ss"),
}
