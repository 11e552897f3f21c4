"""Writes a table as CSV or XLSX, so that no text in it can act as a formula."""

import csv
import io
import itertools
import re
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from oddsift.errors import OddsiftError
from oddsift.parallel import create_chunk_slices, map_in_threads
from oddsift.progress import Progress

MAX_EXCEL_ROWS = 1_048_576
MAX_EXCEL_COLUMNS = 16_384
MAX_EXCEL_CELL_LENGTH = 32_767
CSV_CELLS_PER_CHUNK = 200_000
XLSX_CELLS_PER_CHUNK = 10_000
FORMULA_START_PATTERN = r"^(\s*[=+\-@]|[\t\r])"
# Signed numbers and marks such as "-" or "+/-" begin like formulas, but compute nothing.
NON_FORMULA_PATTERN = r"^ *([-+][0-9.,' ]+([eE][-+]?[0-9]+)? ?%?|[-+][-+/ ]*)$"
MetadataRows = Sequence[tuple[str, str]]


@dataclass(frozen=True, eq=False)
class TableExport:
    title: str
    frame: pd.DataFrame
    key_columns: int = 1  # the number of leading columns that identify a row
    metadata: MetadataRows = ()  # a workbook's last sheet
    extra_sheets: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # the sheets before `metadata`, by title


def write_csv(export: TableExport, temp_path: Path, progress: Progress) -> None:
    """Write UTF-8 with a byte order mark, without which Excel misreads µ and °."""
    table = _to_arrow_table(export.frame)
    options = pyarrow.csv.WriteOptions(include_header=False, batch_size=4096)

    def encode_rows(chunk: slice) -> pa.Buffer:
        rows = table[chunk]
        escaped = [
            escape_formulas(column) if pa.types.is_large_string(column.type) else column for column in rows.columns
        ]
        sink = pa.BufferOutputStream()
        pyarrow.csv.write_csv(pa.table(escaped, names=rows.column_names), sink, options)
        return sink.getvalue()

    header = io.StringIO()
    csv.writer(header).writerow(escape_formulas(pa.array(table.column_names, pa.large_string())).to_pylist())
    # Each chunk has a fixed cost per column, so a very wide table still takes many rows at once.
    row_chunks = create_chunk_slices(len(table), max(100, CSV_CELLS_PER_CHUNK // table.num_columns))
    with temp_path.open("wb") as file:
        file.write((header.getvalue().removesuffix("\r\n") + "\n").encode("utf-8-sig"))
        for encoded in map_in_threads(encode_rows, row_chunks, progress, f"Writing the {export.title.lower()}"):
            file.write(encoded)


def write_xlsx(export: TableExport, temp_path: Path, progress: Progress) -> None:
    """Write a workbook. A table beyond Excel's limits is split into sheets that repeat the header and key columns."""
    with open_workbook(temp_path, export.metadata, progress) as book:
        _add_worksheets(book, export.title, _to_arrow_table(export.frame), export.key_columns, progress)
        for title, frame in export.extra_sheets.items():
            _add_worksheets(book, title, _to_arrow_table(frame), 0, progress)


@contextmanager
def open_workbook(temp_path: Path, metadata: MetadataRows, progress: Progress) -> Iterator[Any]:
    """Yield a workbook to fill, then append `metadata` as its last sheet and write it to `temp_path`."""
    import xlsxwriter

    buffer = io.BytesIO()  # after a failed write, XlsxWriter would keep its file open
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temp_directory:
        options = {"constant_memory": True, "tmpdir": temp_directory, "nan_inf_to_errors": True, "use_zip64": True}
        book = xlsxwriter.Workbook(buffer, options)
        yield book
        if metadata:
            _add_worksheet(
                book, "About", pa.table(list(zip(*metadata, strict=True)), names=["About", "This analysis"]), progress
            )
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from error
    temp_path.write_bytes(buffer.getbuffer())


WRITERS: dict[str, Callable[[TableExport, Path, Progress], None]] = {".csv": write_csv, ".xlsx": write_xlsx}


def _to_arrow_table(frame: pd.DataFrame) -> pa.Table:
    """Convert `frame`: numeric and boolean columns keep their type, with NaN as null; all others become strings."""

    def convert_column(column: pd.Series) -> pa.Array:
        if column.dtype.kind in "biuf":
            return pa.array(column, from_pandas=True)
        return pa.array(column if column.dtype == "category" else column.astype("str")).cast(pa.large_string())

    return pa.table([convert_column(column) for _, column in frame.items()], names=list(frame.columns)).combine_chunks()


def escape_formulas(texts: pa.Array) -> pa.Array:
    """Prefix an apostrophe to each text that a spreadsheet would evaluate as a formula."""
    formula_mask = pc.match_substring_regex(texts, FORMULA_START_PATTERN)
    if not pc.any(formula_mask).as_py():
        return texts
    formula_mask = pc.and_not(formula_mask, pc.match_substring_regex(texts, NON_FORMULA_PATTERN))
    return pc.if_else(formula_mask, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)


def unescape_formula(text: str) -> str:
    """Invert `escape_formulas` for a text read from an exported CSV."""
    return text[1:] if text.startswith("'") and re.match(FORMULA_START_PATTERN, text[1:]) else text


def format_for_clipboard(rows: Iterable[Sequence[str]], typed: Collection[int]) -> str:
    """Return `rows` as tab-separated text.

    The columns with indices in `typed` hold user text, which is escaped against cell breaks and formulas.
    """
    columns = [list(column) for column in zip(*rows, strict=True)]
    for column_index in typed:
        columns[column_index] = escape_formulas(
            pa.array([" ".join(text.replace('"', "'").split()) for text in columns[column_index]])
        ).to_pylist()
    return "\n".join(map("\t".join, zip(*columns, strict=True)))


def _add_worksheets(book: Any, title: str, table: pa.Table, key_columns: int, progress: Progress) -> None:
    keys, others = list(range(key_columns)), range(key_columns, table.num_columns)
    column_chunks = [
        keys + list(others[chunk]) for chunk in create_chunk_slices(max(1, len(others)), MAX_EXCEL_COLUMNS - len(keys))
    ]
    row_chunks = create_chunk_slices(max(1, len(table)), MAX_EXCEL_ROWS - 1)
    for number, (rows, columns) in enumerate(itertools.product(row_chunks, column_chunks), start=1):
        sheet_title = title if number == 1 else f"{title} {number}"
        _add_worksheet(book, sheet_title, table[rows].select(columns), progress).freeze_panes(1, len(keys))


def _add_worksheet(book: Any, title: str, table: pa.Table, progress: Progress) -> Any:
    worksheet = book.add_worksheet(title)
    worksheet.autofilter(0, 0, len(table), table.num_columns - 1)
    worksheet.set_row(0, None, book.add_format({"bold": True}))
    for column_index, (name, sample) in enumerate(zip(table.column_names, table[:20].columns, strict=True)):
        max_length = max((len(value) for value in sample.to_pylist() if isinstance(value, str)), default=0)
        worksheet.set_column(column_index, column_index, min(90, max(10, len(name) + 4, max_length + 1)))
        write_cell(worksheet, 0, column_index, name)
    for chunk in create_chunk_slices(len(table), max(10, XLSX_CELLS_PER_CHUNK // table.num_columns)):
        progress("Writing the workbook", chunk.start / len(table))
        columns = [column.to_pylist() for column in table[chunk].columns]
        for row, values in enumerate(zip(*columns, strict=True), start=chunk.start + 1):
            for column_index, value in enumerate(values):
                write_cell(worksheet, row, column_index, value)
    return worksheet


def write_cell(worksheet: Any, row: int, column: int, value: Any) -> None:
    if value is None or value == "":
        return
    if not isinstance(value, str):
        worksheet.write(row, column, value)
    elif len(value) > MAX_EXCEL_CELL_LENGTH:
        raise OddsiftError(
            f"row {row + 1:,} has a text of {len(value):,} characters, and a cell in Excel holds "
            f"{MAX_EXCEL_CELL_LENGTH:,}. Export as CSV instead."
        )
    elif value.startswith("<r>"):  # XlsxWriter would take it for its own markup; in pieces it is escaped
        worksheet.write_rich_string(row, column, value[0], value[1], value[2:])
    else:
        worksheet.write_string(row, column, value)
