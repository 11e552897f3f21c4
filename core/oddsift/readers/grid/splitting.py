"""Splits delimited text into a grid, in parallel chunks and without holding the GIL."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsift.data import TypedCells
from oddsift.errors import AmbiguousError, OddsiftError
from oddsift.parallel import create_chunk_slices, map_in_threads
from oddsift.readers import limits
from oddsift.readers.context import ReadContext
from oddsift.readers.grid.aligned import split_aligned, split_aligned_plates
from oddsift.readers.grid.cells import Grid
from oddsift.readers.grid.numbers import EITHER_MARK, parse_cells, resolve_decimal_marks
from oddsift.readers.grid.separators import CHARACTERS, guess_separator
from oddsift.readers.options import SEPARATORS
from oddsift.wording import format_count

_CHUNK_BYTES = 1 << 20
_CHUNK_CELL_COUNT = 150_000
_MAX_ALIGNED_CHARACTER_COUNT = 20_000_000  # characters, with every line padded to the longest
_END_SENTINEL = "\x1a"


@dataclass(frozen=True)
class Rows:
    texts: pa.StringArray  # every cell, row after row
    widths: np.ndarray
    heights: np.ndarray  # the lines that each row takes up

    @classmethod
    def from_cells(cls, rows: Sequence[Sequence[str]], heights: np.ndarray | None = None) -> Rows:
        texts = pc.utf8_trim_whitespace(pa.array(list(chain.from_iterable(rows)), pa.string()))
        widths = np.fromiter(map(len, rows), np.int32, len(rows))
        return cls(texts, widths, np.ones_like(widths) if heights is None else heights)

    @classmethod
    def from_parts(cls, parts: list[Rows], context: ReadContext) -> Rows:
        """Concatenate `parts`, and clear that list to free its memory."""
        context.progress("Reading", 1)
        widths, heights = (
            np.concatenate([part.widths for part in parts]),
            np.concatenate([part.heights for part in parts]),
        )
        combined = cls(pa.concat_arrays([part.texts for part in parts]), widths, heights)
        parts.clear()
        pa.default_memory_pool().release_unused()
        context.progress("Reading", 1)
        return combined


def split_text(data: bytes, context: ReadContext) -> Grid:
    """Return the grid of the UTF-8 text `data`."""
    if not data or data.isspace():
        raise OddsiftError("It is empty.")
    hint = re.match(rb'"?sep=(.)"?[\r\n]', data)
    hinted = next((name for name, mark in CHARACTERS.items() if hint and mark.encode() == hint[1]), None)
    separator = context.trace.used["separator"] = context.options.get("separator") or hinted or guess_separator(data)
    context.note(f"The separator between cells is: {SEPARATORS[separator].lower()}.")
    ends_mid_line = data[-1] not in b"\r\n"
    _check_size(data, separator)
    parts = _split_rows(data, separator, context)
    del data  # as large again as the cells
    rows = Rows.from_parts(parts, context)
    try:
        marks = resolve_decimal_marks(rows.texts, context, separator)
    except AmbiguousError:
        context.trace.grid = _build_grid(rows, EITHER_MARK, context)  # the user needs to see the cells to answer
        raise
    typed = TypedCells(rows.texts, rows.widths, CHARACTERS.get(separator, " "), marks)
    return replace(_build_grid(rows, marks, context), ends_mid_line=ends_mid_line, typed=typed)


def _check_size(data: bytes, separator: str) -> None:
    """Check a cell count that is estimated from the first chunk, to fail early. The grid checks the exact count."""
    start = data[:_CHUNK_BYTES]
    mark = CHARACTERS.get(separator)
    cells = (start.count(mark.encode()) if mark else 0) * len(data) // len(start)
    limits.CELLS.check(cells)
    limits.check_memory(len(data) + cells * limits.BYTES_PER_CELL)


def _split_rows(data: bytes, separator: str, context: ReadContext) -> list[Rows]:
    # Only the part up to the last quotation mark needs the slower, full grammar.
    quoted_end = _find_line_end(data, data.rfind(b'"')) if b'"' in data else 0
    starts = [quoted_end]
    while starts[-1] < len(data):
        starts.append(_find_line_end(data, starts[-1] + _CHUNK_BYTES))
    slices = [slice(start, stop) for start, stop in zip(starts, starts[1:], strict=False)]
    parts = list(_split_quoted(data, quoted_end, separator, context)) if quoted_end else []
    parts += map_in_threads(lambda chunk: _split_unquoted(data[chunk], separator), slices, context.progress, "Reading")
    aligned = (
        _try_split_aligned(data, np.concatenate([part.widths for part in parts])) if separator == "space" else None
    )
    return [aligned] if aligned else parts


def _find_line_end(data: bytes, start: int) -> int:
    match = re.compile(rb"\r*\n|\r").search(data, start)
    return match.end() if match else len(data)


def _split_unquoted(chunk: bytes, separator: str) -> Rows:
    if b"\r" in chunk:
        chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    text = pa.array([chunk.removesuffix(b"\n")], pa.binary()).view(pa.string())
    lines = pc.split_pattern(text, "\n").flatten()
    if separator == "space":
        cells = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
    else:
        cells = pc.split_pattern(lines, CHARACTERS[separator])
    padded = b" " in chunk or not chunk.isascii() or (b"\t" in chunk and separator != "tab")
    texts = pc.utf8_trim_whitespace(cells.flatten()) if padded else cells.flatten()
    widths = np.diff(cells.offsets.to_numpy())
    return Rows(texts, widths, np.ones_like(widths))


def _split_quoted(data: bytes, end: int, separator: str, context: ReadContext) -> Iterator[Rows]:
    stream = io.BytesIO(data[:end])
    lines = io.TextIOWrapper(stream, "utf-8")
    spaced = (line.replace("\t", " ").strip() + "\n" for line in lines)
    # The added last line comes out as a row of its own unless a quotation mark was left open.
    source = chain(spaced if separator == "space" else lines, [_END_SENTINEL])
    csv.field_size_limit(limits.FILE_BYTES.max_count)
    reader = csv.reader(source, delimiter=CHARACTERS.get(separator, " "), skipinitialspace=True)
    batch_size, line, multiline_starts = 1, 0, []
    while numbered := [(row, reader.line_num) for row in islice(reader, batch_size)]:
        context.progress("Reading", stream.tell() / len(data))
        rows, ends = [row for row, _ in numbered], np.array([last for _, last in numbered])
        heights = np.diff(ends, prepend=line)
        multiline_starts += (ends - heights + 1)[heights > 1].tolist()
        if rows[-1] == [_END_SENTINEL]:
            rows, heights = rows[:-1], heights[:-1]
        elif rows[-1] and rows[-1][-1].endswith(_END_SENTINEL):
            raise OddsiftError(
                f"A quotation mark on line {ends[-1] - heights[-1] + 1:,} is never closed, so the file may be cut "
                "short. Close or remove the mark."
            )
        part = Rows.from_cells(rows, heights)
        line, batch_size = ends[-1], max(1, min(4 * batch_size, 50_000 // part.widths.max(initial=1)))
        yield part
    if multiline_starts:
        context.note(
            f"Quoted text runs over several lines in {format_count(len(multiline_starts), 'row')}, "
            f"from line {multiline_starts[0]}."
        )


def _try_split_aligned(data: bytes, widths: np.ndarray) -> Rows | None:
    """Split `data` as aligned columns if splitting at spaces gives uneven `widths` or the header is indented."""
    indented = bool(re.match(rb"  +[A-Za-z]", data))
    if len(data) > _MAX_ALIGNED_CHARACTER_COUNT:
        return None
    lines = [line.decode() for line in data.splitlines()]
    if plates := split_aligned_plates(lines):
        return Rows.from_cells(plates)
    if b"\t" in data or b'"' in data:
        return None
    uncommented = {width for width, line in zip(widths.tolist(), lines, strict=True) if not line.startswith("#")}
    if (len(uncommented - {1}) < 2 and not indented) or len(lines) * max(
        map(len, lines)
    ) > _MAX_ALIGNED_CHARACTER_COUNT:
        return None
    cell_rows = split_aligned(lines)
    return Rows.from_cells(cell_rows) if cell_rows else None


def _build_grid(rows: Rows, marks: str, context: ReadContext) -> Grid:
    grid = Grid.create_empty(len(rows.widths), int(rows.widths.max()), rows.texts)
    starts = np.concatenate([[0], np.cumsum(rows.widths)])

    def fill_chunk(chunk: slice) -> None:
        first, last = starts[chunk.start], starts[chunk.stop]
        present_mask = np.arange(grid.width) < rows.widths[chunk, None]
        types, numbers = parse_cells(rows.texts[first:last], marks, context.options.get("missing", ()))
        grid.types[chunk][present_mask], grid.numbers[chunk][present_mask] = types, numbers
        grid.text_indices[chunk][present_mask] = np.arange(first, last, dtype=np.int32)

    slices = create_chunk_slices(grid.height, _CHUNK_CELL_COUNT // grid.width)
    list(map_in_threads(fill_chunk, slices, context.progress, "Reading numbers"))
    return replace(grid, lines=np.cumsum(rows.heights) - rows.heights + 1, widths=rows.widths)


def build_text_grid(rows: Sequence[Sequence[str]], context: ReadContext) -> Grid:
    """Return a grid of cells that are already split, such as the names in a header."""
    split = Rows.from_cells(rows)
    return _build_grid(split, resolve_decimal_marks(split.texts, context.create_child(), "comma"), context)
