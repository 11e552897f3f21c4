"""The CSV files that a watch appends to: its log, and the list of files that it could not score."""

import codecs
import csv
import io
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from oddsift.errors import OddsiftError
from oddsift.project.spreadsheets import FORMULA_START_PATTERN, NON_FORMULA_PATTERN

LOG_COLUMNS = ("time", "file", "id", "score", "flagged", "reason", "p", "sha256")
PROBLEM_COLUMNS = ("time", "file", "problem")


@dataclass(frozen=True)
class CsvLog:
    path: Path
    columns: tuple[str, ...]

    def check(self) -> None:
        """Raise OddsiftError if the file has another header. Extra columns on the right are allowed."""
        try:
            with self.path.open("rb") as file:
                start = file.read(len(self._header))
        except OSError:  # not there yet, or open in Excel
            return
        self._check_header(start)

    def add(self, rows: bytes) -> None:
        """Append `rows`. This is idempotent after a kill or a full disk: only the missing bytes are written."""
        with self.path.open("ab+", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(0)
            self._check_header(start := file.read(len(self._header)))
            if size < len(self._header) and self._header.startswith(start):
                missing_bytes = self._header[size:] + rows
            else:
                file.seek(max(0, size - len(rows) - 1))
                missing_bytes = _find_missing_bytes(file.read(), rows)
            while missing_bytes:
                missing_bytes = missing_bytes[file.write(missing_bytes) :]
            os.fsync(file.fileno())

    def iter_scored_files(self) -> Iterable[tuple[str, str]]:
        """Yield the file name and SHA-256 of each row."""
        with self.path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            for row in csv.DictReader(file):
                name = row["file"] or ""
                yield name[1:] if _escape_cell(name[1:]) == name else name, row["sha256"] or ""

    @property
    def _header(self) -> bytes:
        return codecs.BOM_UTF8 + encode_rows([self.columns])  # without the BOM, Excel misreads µ and °

    def _check_header(self, start: bytes) -> None:
        names = ",".join(self.columns).encode()
        is_header_prefix = self._header.startswith(start)
        if not (is_header_prefix or start.removeprefix(codecs.BOM_UTF8).startswith(names)):
            raise OddsiftError(
                f"“{self.path.name}” cannot be added to: its columns are not {', '.join(self.columns)}. "
                "Move it away, or choose another name."
            )


def encode_rows(rows: Iterable[Sequence[str]]) -> bytes:
    """Encode `rows` as CSV, one line each, with formulas escaped."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_escape_cell, row) for row in rows)
    return text.getvalue().encode(errors="replace")


def _escape_cell(cell: str) -> str:
    cell = re.sub(r"[\x00-\x1f]", " ", cell)
    return f"'{cell}" if re.match(FORMULA_START_PATTERN, cell) and not re.match(NON_FORMULA_PATTERN, cell) else cell


def _find_missing_bytes(tail: bytes, rows: bytes) -> bytes:
    """Return the bytes to append after `tail`, whose last lines may be a prefix of `rows`."""
    view = memoryview(tail)
    for line_end in re.finditer(b"\n", tail):
        if rows.startswith(view[line_end.end() :]):
            return rows[len(tail) - line_end.end() :]
    return b"\n" + rows  # another program saved the file without ending its last line
