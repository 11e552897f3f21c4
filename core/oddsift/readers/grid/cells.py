"""A rectangle of cells, each with its type, its number and its text as typed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsift.data import TypedCells
from oddsift.readers import limits

# The types of cell. NUMBER and all after it have a value. A FRACTION is a percentage divided by 100, NEGATED is
# “(0.5)” or “0.5-”, and an AMOUNT was typed with its unit.
EMPTY, MISSING, TEXT, NUMBER, PADDED, LIMIT, PERCENT, FRACTION, NEGATED, AMOUNT, TIME, CLOCK = range(12)

Indices = slice | np.ndarray | Sequence[int]


@dataclass(frozen=True, eq=False)
class Grid:
    """All texts share one array, so that operations are vectorised over both rows and columns."""

    types: np.ndarray  # (rows, columns)
    numbers: np.ndarray  # NaN where a cell has no value
    text_indices: np.ndarray  # each cell's index in `texts`; -1 for an empty cell or one stored as a number
    texts: pa.StringArray
    lines: np.ndarray  # (rows,) each row's number in its file, from 1
    widths: np.ndarray | None = None  # (rows,) the cells on each line of a text file, empty ones included
    ends_mid_line: bool = False
    typed: TypedCells | None = None  # of the whole file or worksheet, for the cleaned data

    @classmethod
    def create_empty(cls, height: int, width: int, texts: pa.StringArray | None = None) -> Grid:
        limits.check_cells(height * width)
        shape = (height, width)
        texts = pa.array([], pa.string()) if texts is None else texts
        numbers, text_indices = np.full(shape, np.nan), np.full(shape, -1, np.int32)
        return cls(np.zeros(shape, np.uint8), numbers, text_indices, texts, np.arange(1, height + 1))

    @classmethod
    def from_numbers(cls, values: np.ndarray) -> Grid:
        grid = cls.create_empty(*values.shape)
        finite = np.isfinite(values)
        np.copyto(grid.numbers, values, where=finite)
        grid.types[finite] = NUMBER
        return grid

    @classmethod
    def from_parts(cls, height: int, width: int, parts: Sequence[tuple[Grid, np.ndarray, np.ndarray]]) -> Grid:
        """Return a grid with each of `parts`, a tuple (grid, rows, columns), copied to its rows and columns."""
        grid = cls.create_empty(height, width, pa.concat_arrays([part.texts for part, _, _ in parts]))
        offset = 0
        for part, rows, columns in parts:
            index = np.ix_(rows, columns)
            grid.types[index], grid.numbers[index], grid.lines[rows] = part.types, part.numbers, part.lines
            grid.text_indices[index] = np.where(part.text_indices < 0, -1, part.text_indices + offset)
            offset += len(part.texts)
        return grid

    @property
    def height(self) -> int:
        return self.types.shape[0]

    @property
    def width(self) -> int:
        return self.types.shape[1]

    def pick(self, rows: Indices = slice(None), columns: Indices = slice(None)) -> Grid:
        """Return the selected `rows` and `columns`; a view if they are consecutive."""
        rows, columns = as_slice(rows), as_slice(columns)
        types, numbers, text_indices = (
            layer[rows][:, columns] for layer in (self.types, self.numbers, self.text_indices)
        )
        widths = None if self.widths is None else self.widths[rows]
        return replace(
            self, types=types, numbers=numbers, text_indices=text_indices, lines=self.lines[rows], widths=widths
        )

    def gather(self, rows: np.ndarray, columns: np.ndarray) -> Grid:
        """Return the grid of the cells at the 2-D indices `rows` and `columns`. Row -1 gives an empty cell."""
        present_mask = rows >= 0
        return Grid(
            np.where(present_mask, self.types[rows, columns], EMPTY).astype(np.uint8),
            np.where(present_mask, self.numbers[rows, columns], np.nan),
            np.where(present_mask, self.text_indices[rows, columns], -1),
            self.texts,
            self.lines[rows.max(axis=1)],
        )

    def transpose(self) -> Grid:
        return Grid(self.types.T, self.numbers.T, self.text_indices.T, self.texts, np.arange(1, self.width + 1))

    def text(self, rows: Indices | int, columns: Indices | int) -> pa.StringArray:
        """Return the source text of the cells at `[rows, columns]`, as a flat array."""
        text_indices, numbers = np.ravel(self.text_indices[rows, columns]), np.ravel(self.numbers[rows, columns])
        no_text_mask = text_indices < 0
        if not no_text_mask.any():
            return self.texts.take(text_indices)
        typed = self.texts.take(pa.array(text_indices, mask=no_text_mask))
        return pc.coalesce(typed, _format_numbers(np.where(no_text_mask, numbers, np.nan)), pa.scalar("", pa.string()))

    def get_row_text(self, row: int) -> list[str]:
        return self.text(row, slice(None)).to_pylist()

    def get_first_text(self, row: int) -> str:
        return self.text(row, int((self.types[row] != EMPTY).argmax()))[0].as_py()

    def get_column_text(self, column: int) -> pa.StringArray:
        return self.text(slice(None), column)


def _format_numbers(numbers: np.ndarray) -> pa.StringArray:
    """Format `numbers`. Integers keep all their digits, since they may be ids; NaN gives null."""
    integer_mask = (np.abs(numbers) < 2**53) & (numbers == np.floor(numbers))
    integers = pa.array(np.where(integer_mask, numbers, 0).astype(np.int64), mask=~integer_mask)
    others = pa.array(numbers, mask=integer_mask | np.isnan(numbers))
    return pc.coalesce(integers.cast(pa.string()), others.cast(pa.string()))


def as_slice(positions: Indices) -> slice | np.ndarray:
    if isinstance(positions, slice):
        return positions
    indices = np.asarray(positions)
    indices = np.flatnonzero(indices) if indices.dtype == bool else indices.astype(np.intp, copy=False)
    if len(indices) and (np.diff(indices) == 1).all():
        return slice(indices[0], indices[-1] + 1)
    return indices


def sample_evenly(count: int, max_count: int) -> np.ndarray:
    """Return at most `max_count` evenly spaced indices from 0 to `count` - 1."""
    return np.arange(count) if count <= max_count else np.linspace(0, count - 1, max_count).astype(np.intp)
