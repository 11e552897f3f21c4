"""A block of data extracted from a grid: named columns over rows of cells."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsift.data import SourceCells, TypedCells
from oddsift.data.sheet import NO_ITEM
from oddsift.errors import OddsiftError
from oddsift.readers.context import ReadContext, format_quoted_list
from oddsift.readers.grid.cells import NUMBER, TEXT, Grid, Indices, as_slice, sample_evenly
from oddsift.readers.grid.header import make_names_unique
from oddsift.readers.grid.numbers import EITHER_MARK, parse_cells
from oddsift.readers.grid.placement import SourceMapping
from oddsift.readers.grid.splitting import build_text_grid
from oddsift.wording import format_count

_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}


@dataclass(frozen=True, eq=False)
class Block:
    names: Sequence[str]  # unique
    cells: Grid
    headings: Sequence[str]  # the names as the header gives them: perhaps empty, perhaps repeated
    units: Sequence[str] = ()
    labels: frozenset[str] = frozenset()  # columns that the format itself says are not measurements
    has_explicit_labels: bool = False  # and it says that all other numbers are, whatever their names
    has_row_names: bool = False  # the format itself says that the first column names the items
    placement: SourceMapping | None = None  # None where the format has no cells

    @classmethod
    def from_headings(cls, headings: Sequence[str], cells: Grid, context: ReadContext | None = None) -> Block:
        return cls(make_names_unique(headings, context), cells, headings)

    def __len__(self) -> int:
        return self.cells.height

    @property
    def has_header(self) -> bool:
        return any(self.headings)

    @cached_property
    def text_counts(self) -> np.ndarray:
        """(columns,) the number of text cells."""
        return np.asarray(np.count_nonzero(self.cells.types == TEXT, axis=0))

    @cached_property
    def numeric(self) -> np.ndarray:
        """(columns,) True if the column holds numbers, though a few cells may hold text."""
        numbers = np.count_nonzero(self.cells.types >= NUMBER, axis=0)
        numeric = numbers > self.text_counts
        for column in np.flatnonzero(~numeric & (numbers > 2))[:500]:
            # A single repeated word among non-integers is this file's code for a missing value.
            texts = self.cells.text(np.flatnonzero(self.cells.types[:, column] == TEXT)[:1000], column)
            numeric[column] = len(texts.unique()) == 1 and (self.cells.numbers[:, column] % 1 > 0).any()
        return numeric

    @cached_property
    def whole(self) -> np.ndarray:
        """(columns,) True if the column is numeric and holds only integers."""
        integer_mask = self.numeric & ~(self.cells.numbers[sample_evenly(len(self), 50)] % 1 > 0).any(axis=0)
        columns = np.flatnonzero(integer_mask)
        numbers = self.cells.numbers[:, columns]
        integer_mask[columns] = ~(numbers > np.floor(numbers)).any(axis=0)
        return integer_mask

    def get_names(self, columns: Indices) -> list[str]:
        """Return the names of `columns`, which are indices or a boolean mask."""
        return [self.names[index] for index in np.arange(len(self.names))[as_slice(columns)].tolist()]

    def label(self, column: int) -> str:
        """Return the heading of `column` with its unit."""
        unit = self.units[column].strip("[]() -=_") if self.units else ""
        return f"{self.headings[column]} ({unit})" if unit else self.headings[column]

    def select_rows(self, rows: Indices) -> Block:
        return replace(self, cells=self.cells.pick(rows), placement=self.placement and self.placement.select_rows(rows))

    def select_columns(self, columns: Sequence[int] | np.ndarray) -> Block:
        rows = (self.names, self.headings, self.units)
        names, headings, units = ([row[index] for index in columns] if row else [] for row in rows)
        placement = self.placement and self.placement.select_columns(columns)
        cells = self.cells.pick(columns=columns)
        return Block(names, cells, headings, units, self.labels, self.has_explicit_labels, placement=placement)

    def with_text_column(self, name: str, texts: Sequence[str], first: bool = False) -> Block:
        """Return the block with a column of `texts` appended, or prepended if `first`."""
        height, width = len(self), self.cells.width
        added = build_text_grid([texts], ReadContext({})).transpose()
        rows = np.arange(height)
        column_index = 0 if first else width
        parts = [
            (added, rows, np.array([column_index])),
            (self.cells, rows, np.delete(np.arange(width + 1), column_index)),
        ]
        heading = name if self.has_header else ""  # one named column does not give the others a header
        names = make_names_unique([name, *self.names] if first else [*self.names, name])
        headings = [heading, *self.headings] if first else [*self.headings, heading]
        placement = self.placement and self.placement.with_added_column(first)
        cells = Grid.from_parts(height, width + 1, parts)
        return Block(
            names,
            cells,
            headings,
            (),
            self.labels,
            self.has_explicit_labels,
            self.has_row_names and not first,
            placement,
        )

    def detach_from_source(self, decimal_marks: str) -> Block:
        """Return the block with source cells that are only its header and rows, for concatenating several files."""
        height, width = len(self), len(self.names)
        texts = pa.concat_arrays([pa.array(self.names, pa.string()), self.cells.text(slice(None), slice(None))])
        cells = TypedCells(texts, np.full(height + 1, width, np.int32), decimal_marks=decimal_marks)
        return replace(self, placement=SourceMapping(cells, np.arange(1, height + 1), np.arange(width)))

    def map_items_to_rows(self, items: np.ndarray | None = None) -> SourceCells | None:
        """Return the source cells with row i assigned to `items[i]`, or to item i by default."""
        return self.placement.sheet(np.arange(len(self)) if items is None else items, None) if self.placement else None

    def map_items_to_columns(self, *columns: Sequence[int] | np.ndarray, and_rows: bool = False) -> SourceCells | None:
        """Return the source cells with the i-th column of each sequence in `columns` assigned to item i."""
        items = np.full(len(self.names), NO_ITEM)
        for run in columns:
            items[np.asarray(run)] = np.arange(len(run))
        return self.placement.sheet(np.arange(len(self)) if and_rows else None, items) if self.placement else None

    def map_items_to_cells(self, rows: np.ndarray, columns: np.ndarray) -> SourceCells | None:
        """Return the source cells with the cell at `rows[i]` and `columns[i]` assigned to item i."""
        return self.placement.map_items_to_cells(rows, columns) if self.placement else None

    def codes(self, column: int) -> np.ndarray:
        """Return an integer code for each cell of `column`, numbered from 0 in order of first appearance."""
        return self.cells.get_column_text(column).dictionary_encode().indices.to_numpy()

    def find(self, name: str) -> int:
        """Return the index of the column that `name` matches. Raises OddsiftError unless there is exactly one."""
        indices = self.find_all([name])
        if len(indices) > 1:
            raise OddsiftError(
                f"“{name}” fits several columns: {format_quoted_list([self.names[index] for index in indices])}. "
                "Name one."
            )
        return indices[0]

    def find_all(self, patterns: Sequence[str]) -> list[int]:
        """Return the indices of the columns that match `patterns`: names, column numbers, globs or substrings."""
        exact = {name: index for index, name in enumerate(self.names)}
        indices = [
            index
            for text in patterns
            for index in ([exact[text]] if text in exact else self._find_matching_columns(text))
        ]
        return list(dict.fromkeys(indices))

    def _find_matching_columns(self, pattern: str) -> list[int]:
        requested, names = pattern.strip().lower(), [name.lower() for name in self.names]
        if requested in names:
            return [names.index(requested)]
        if requested.isdecimal() and 1 <= int(requested) <= len(names):
            return [int(requested) - 1]
        glob = (requested if "*" in requested else f"*{requested}*").replace("[", "[[]")
        if requested and (indices := [index for index, name in enumerate(names) if fnmatchcase(name, glob)]):
            return indices
        raise OddsiftError(f"It has no column “{pattern}”. Its columns are {format_quoted_list(self.names, 12)}.")

    def filtered(self, context: ReadContext) -> Block:
        """Return the block without the rows that fail a condition of the "where" option."""
        block = self
        for condition in context.options.get("where", ()):
            keep_mask = block._evaluate_condition(condition)
            if not keep_mask.any():
                raise OddsiftError(f"No row meets the condition “{condition}”. Change or remove it.")
            context.note(f"The condition “{condition}” left out {format_count(int((~keep_mask).sum()), 'row')}.")
            block = replace(block, placement=block.placement and block.placement.mark_filtered(~keep_mask)).select_rows(
                keep_mask
            )
        return block

    def _evaluate_condition(self, condition: str) -> np.ndarray:
        parts = re.fullmatch(r"\s*(.+?)\s*(!=|<=|>=|==?|<|>)\s*(.*?)\s*", condition)
        if not parts:
            raise OddsiftError(f"“{condition}” is not a condition. Write one such as test=1, Sex!=male or Age>=8.")
        column, comparison, value = self.find(parts[1]), parts[2], parts[3]
        numbers, (_, (number,)) = self.cells.numbers[:, column], parse_cells(pa.array([value]), EITHER_MARK)
        if comparison in _COMPARISONS:
            if np.isnan(number):
                raise OddsiftError(f"The condition “{condition}” needs a number after {comparison}.")
            return _COMPARISONS[comparison](numbers, number)
        equal_mask = pc.equal(pc.utf8_lower(self.cells.get_column_text(column)), value.lower()).to_numpy(
            zero_copy_only=False
        )
        return (equal_mask | (numbers == number)) != (comparison == "!=")
