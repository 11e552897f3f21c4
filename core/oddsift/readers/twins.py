"""Parses many curve files with the layout that was detected in the first one.

An instrument writes thousands of files that differ only in their values, and detecting the layout of a small file
takes far longer than parsing it. A file matches the template if it has the same header and footer around purely
numeric rows on the same axis. Its preamble may differ in words and numbers, such as the name and the time.
"""

import string
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from oddsift.errors import OddsiftError
from oddsift.readers.context import ReadContext
from oddsift.readers.grid.cells import NUMBER, Grid
from oddsift.readers.grid.splitting import split_text
from oddsift.readers.layouts.common_axis import Traces
from oddsift.readers.layouts.items import FileItems
from oddsift.readers.sources import check_file

_MAX_FILE_BYTES = 200_000  # in a larger file, parsing dominates layout detection
_CHUNK_BYTES = 8_000_000
_NUMBER_CHARACTERS = b"0123456789+-eE"
_WORD_CHARACTERS = f"{string.ascii_letters}{string.digits} ._+-".encode()


@dataclass(frozen=True, eq=False)
class TemplateParser:
    """The layout of one fully parsed file that holds a single curve."""

    batch: FileItems[Traces]
    preamble: bytes
    header: bytes  # from the preamble to the data; without a header row, the line before them
    body: bytes
    footer: bytes
    cells: Grid  # of the body
    measurement_mask: np.ndarray  # true for each column with the curve's values
    options: Mapping[str, Any]  # how the text was split

    @classmethod
    def from_file(cls, path: Path, batch: FileItems[Traces], context: ReadContext) -> TemplateParser | None:
        """Return a parser for files like `path`, or None if its layout is too irregular to serve as a template."""
        grid, span, used = context.trace.grid, context.trace.span, context.trace.used
        if grid is None or span is None or "separator" not in used or used.get("orientation") != "columns":
            return None
        if len(batch) > 1 or context.options.keys() & {"missing", "where"} or path.stat().st_size > _MAX_FILE_BYTES:
            return None
        cells, measurement_mask = (
            grid.pick(slice(span.rows[0], span.rows[-1] + 1)),
            np.array(context.trace.roles) == "measurement",
        )
        if cells.height != len(span.rows) or cells.width != len(measurement_mask) or (cells.types != NUMBER).any():
            return None
        has_single_header_row = bool(span.header) and grid.get_row_text(span.header[-1]) == list(context.trace.names)
        top = span.header[-1] if has_single_header_row else span.header[0] if span.header else max(span.top - 1, 0)
        lines, boundaries = (
            path.read_bytes().splitlines(keepends=True),
            (grid.lines[top] - 1, cells.lines[0] - 1, cells.lines[-1]),
        )
        preamble, header, body, footer = (
            b"".join(lines[start:stop]) for start, stop in pairwise((0, *boundaries, None))
        )
        if not body.isascii() or b"\0" in body or any(note.warning for note in context.notes):
            return None
        split_options = {name: used[name] for name in ("separator", "decimal")}
        return cls(batch, preamble, header, body, footer, cells, measurement_mask, split_options)

    def parse_matching_files(self, files: Mapping[str, Path], context: ReadContext) -> dict[str, FileItems[Traces]]:
        parsed_files: dict[str, FileItems[Traces]] = {}
        bodies = self._iter_matching_bodies(files)
        while chunk := dict(islice(bodies, max(1, _CHUNK_BYTES // len(self.body)))):
            context.progress("Reading files", len(parsed_files) / len(files))
            parsed_files.update(self._parse_bodies(chunk))
        return parsed_files

    def _iter_matching_bodies(self, files: Mapping[str, Path]) -> Iterator[tuple[str, bytes]]:
        """Yield the name and body of each file with the template's line count and characters. Others are omitted."""
        allowed_bytes, punctuation = (
            bytes(set(self.body) | set(_NUMBER_CHARACTERS)),
            self.preamble.translate(None, _WORD_CHARACTERS),
        )
        for name, path in files.items():
            try:
                data = path.read_bytes() if check_file(path) <= _MAX_FILE_BYTES else b""
            except OSError, OddsiftError:
                continue
            rest = data.split(b"\n", punctuation.count(b"\n"))[-1]
            preamble = data[: len(data) - len(rest)]
            if preamble.translate(None, _WORD_CHARACTERS) != punctuation or not rest.startswith(self.header):
                continue
            body = rest[len(self.header) :].removesuffix(self.footer)
            is_complete = rest.endswith(self.footer) and body.endswith(b"\n") == self.body.endswith(b"\n")
            body = body.rstrip(b"\r\n") + b"\n"
            if is_complete and not body.translate(None, allowed_bytes) and body.count(b"\n") == self.cells.height:
                yield name, body

    def _parse_bodies(self, bodies: Mapping[str, bytes]) -> Iterator[tuple[str, FileItems[Traces]]]:
        height, width = self.cells.types.shape
        try:
            grid = split_text(b"".join(bodies.values()), ReadContext(self.options))
        except OddsiftError:
            return
        if grid.height != len(bodies) * height or grid.width < width or grid.widths is None:
            return
        numbers = grid.numbers[:, :width].reshape(-1, height, width)
        numeric_mask = (
            ((grid.types[:, :width] == NUMBER).all(axis=1) & (grid.widths == width)).reshape(-1, height).all(axis=1)
        )
        same_axis_mask = (numbers[..., ~self.measurement_mask] == self.cells.numbers[:, ~self.measurement_mask]).all(
            axis=(1, 2)
        )
        values = np.ascontiguousarray(numbers[..., self.measurement_mask].swapaxes(1, 2))
        names, starts = list(bodies), grid.text_indices[::height, 0].tolist()
        for index in np.flatnonzero(numeric_mask & same_axis_mask).tolist():
            yield (
                names[index],
                self._build_items(values[index : index + 1], grid.texts.slice(starts[index], height * width)),
            )

    def _build_items(self, values: np.ndarray, texts: pa.StringArray) -> FileItems[Traces]:
        sheet = self.batch.sheet
        assert sheet is not None
        header = sheet.cells.texts.slice(0, self.cells.width)
        cells = replace(sheet.cells, texts=pa.concat_arrays([header, texts]))
        return FileItems([replace(self.batch.parts[0], values=values)], sheet=replace(sheet, cells=cells))
