"""Locates each corrected value among the source cells, and writes it there.

A sheet records which item owns a cell, but not which of the item's values the cell holds. So each item's cells are
arranged in records (a row, a column or a list of cells). A dataset column is then matched to the field index whose
cells equal its values in a subsample of the items.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from oddsift.data import Dataset, SourceCells, TypedCells
from oddsift.data.correction import Correction, iter_corrections
from oddsift.data.sheet import AS_NUMBER, AS_TEXT, NO_ITEM
from oddsift.project.corrections import get_cell_texts
from oddsift.readers.grid.cells import NUMBER, sample_evenly
from oddsift.readers.grid.numbers import EITHER_MARK, parse_cells

SUBSAMPLE_SIZE = 40  # items, besides the corrected ones, on which a field is matched to a column
MIN_MATCH_FRACTION = 0.95  # a workbook may format a few cells differently from the parsed values
CellAddress = tuple[int, int]  # a row and a column of the sheet


def apply_corrections_to_sheet(dataset: Dataset) -> tuple[SourceCells, list[tuple[int, Correction]]]:
    """Return the corrected sheet, and the (item, correction) pairs that have no cell in it."""
    source, sheet = dataset.as_read, dataset.sheet
    assert sheet is not None
    if not dataset.applied:
        return sheet, []
    locator = _CellLocator(source, sheet, np.union1d(sample_evenly(len(source), SUBSAMPLE_SIZE), list(dataset.applied)))
    texts: dict[CellAddress, str] = {}
    unlocated = []
    for item, correction in iter_corrections(dataset.applied):
        addresses = locator.find_addresses(item, correction.column)
        texts |= dict.fromkeys(addresses, correction.text)
        if not addresses:
            unlocated.append((item, correction))
    return replace(sheet, cells=_replace_texts(sheet.cells, texts)), unlocated


class _CellLocator:
    """The rows, columns or single cells of `items`. Arrays have shape (n_records, n_fields)."""

    def __init__(self, source: Dataset, sheet: SourceCells, items: np.ndarray) -> None:
        self._source, self._sheet = source, sheet
        self._owners, self._rows, self._columns = _arrange_records(sheet, items)
        texts = sheet.cells.take_texts(self._rows, self._columns)
        self._numbers = parse_cells(texts, sheet.cells.decimal_marks)[1].reshape(self._rows.shape)
        self._texts = texts.to_numpy(zero_copy_only=False).reshape(self._rows.shape)
        self._records_by_item = pd.Series(self._owners).groupby(self._owners).indices
        self._fields_by_column: dict[str, tuple[int, np.ndarray] | None] = {}

    def find_addresses(self, item: int, column: str) -> list[CellAddress]:
        """Return the cells of `item` for `column`: several if a long table repeats a label in each row."""
        if column not in self._fields_by_column:
            self._fields_by_column[column] = self._find_field(column)
        if (field_match := self._fields_by_column[column]) is None or item not in self._records_by_item:
            return []
        field, holds_column = field_match
        records = [
            record
            for record in self._records_by_item[item].tolist()
            if holds_column[record] and self._rows[record, field] >= 0
        ]
        return [(int(self._rows[record, field]), int(self._columns[record, field])) for record in records]

    def _find_field(self, column: str) -> tuple[int, np.ndarray] | None:
        """Return the field index of `column` and a mask of the records that hold it there, or None without a match."""
        expected_texts = np.array(get_cell_texts(self._source, column, self._owners), object)
        numbers = parse_cells(pa.array(expected_texts, pa.string()), EITHER_MARK)[1]
        match_mask = (self._texts == expected_texts[:, None]) | np.isclose(
            self._numbers, numbers[:, None], rtol=1e-11, atol=0
        )
        observed_mask = expected_texts != ""
        for record_mask in (np.ones(len(expected_texts), bool), self._compute_name_mask(column)):
            if not (record_mask & observed_mask).any():
                continue
            match_fractions = match_mask[record_mask & observed_mask].mean(axis=0)
            fields = np.flatnonzero(match_fractions >= max(match_fractions.max(), MIN_MATCH_FRACTION)).tolist()
            if len(fields) > 1:
                fields = [field for field in fields if column in self._get_headers(field)]
            if len(fields) == 1:
                return fields[0], record_mask & (match_mask[:, fields[0]] | ~observed_mask)
        if observed_mask.any():
            return None
        fields = [field for field in range(self._rows.shape[1]) if column in self._get_headers(field)]
        return (fields[0], ~observed_mask) if len(fields) == 1 else None

    def _compute_name_mask(self, column: str) -> np.ndarray:
        """Return a mask of the records of a long table that name `column` or, with several values, its first words."""
        tokens = column.split(" ")
        for count in range(len(tokens), 0, -1):
            if (name_mask := (self._texts == " ".join(tokens[:count])).any(axis=1)).any():
                return name_mask
        return np.zeros(len(self._owners), bool)

    def _get_headers(self, field: int) -> list[str]:
        """Return the texts of the cells that are aligned with `field` and belong to no item."""
        sheet, rows, columns = self._sheet, self._rows[:1, field], self._columns[:1, field]
        if (sheet.row_owners >= 0).any():
            rows = np.flatnonzero(sheet.row_owners == NO_ITEM)
        elif (sheet.column_owners >= 0).any():
            columns = np.flatnonzero(sheet.column_owners == NO_ITEM)
        return sheet.cells.take_texts(*np.broadcast_arrays(rows, columns)).to_pylist()


def _arrange_records(sheet: SourceCells, items: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each record's owner, and the row and column indices of its cells, padded with -1."""
    if len(rows := np.flatnonzero(np.isin(sheet.row_owners, items))):
        grid = np.broadcast_arrays(rows[:, None], np.arange(len(sheet.column_owners)))
        return sheet.row_owners[rows], grid[0], grid[1]
    if len(columns := np.flatnonzero(np.isin(sheet.column_owners, items))):
        grid = np.broadcast_arrays(np.arange(len(sheet.row_owners)), columns[:, None])
        return sheet.column_owners[columns], grid[0], grid[1]
    cells_by_owner = defaultdict(list)
    for row, column, owner in sheet.cell_owners[np.isin(sheet.cell_owners[:, 2], items)].tolist():
        cells_by_owner[owner].append((row, column))
    addresses = np.full((len(cells_by_owner), max(map(len, cells_by_owner.values()), default=0), 2), -1)
    for record, cells in enumerate(cells_by_owner.values()):
        addresses[record, : len(cells)] = cells
    return np.array(list(cells_by_owner), int), addresses[..., 0], addresses[..., 1]


def _replace_texts(cells: TypedCells, texts: dict[CellAddress, str]) -> TypedCells:
    """Return `cells` with `texts` written in. A row that ends before a corrected cell is padded with empty cells."""
    if not texts:
        return cells
    rows, columns = np.array(list(texts)).T
    widths, count = cells.widths.copy(), len(cells.texts)
    np.maximum.at(widths, rows, columns + 1)
    starts = np.cumsum(widths, dtype=np.int64) - widths
    # Indices into the concatenation of the old texts, one empty text and the new texts.
    order = np.full(widths.sum(), count)
    order[np.arange(count) + (starts - cells.starts).repeat(cells.widths)] = np.arange(count)
    order[starts[rows] + columns] = count + 1 + np.arange(len(texts))
    added = ["", *texts.values()]
    are_numbers = parse_cells(pa.array(added, pa.string()), ".")[0] == NUMBER
    if cells.decimal_marks == ",":
        added = [
            text.replace(".", ",") if is_number else text for text, is_number in zip(added, are_numbers, strict=True)
        ]
    stored_as = cells.stored_as
    if stored_as is not None:
        stored_as = np.append(stored_as, np.where(are_numbers, AS_NUMBER, AS_TEXT)).astype(stored_as.dtype)[order]
    all_texts = pa.concat_arrays([cells.texts, pa.array(added, pa.string())])
    return replace(cells, texts=all_texts.take(order), widths=widths, stored_as=stored_as)
