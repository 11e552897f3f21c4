"""Maps a block's rows and columns to the cells of its source file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from oddsift.data import SourceCells, TypedCells
from oddsift.data.sheet import FILTERED, NO_ITEM
from oddsift.readers.grid.cells import Indices, as_slice

NO_COLUMN = -1  # of a column that the file does not have


@dataclass(frozen=True, eq=False)
class SourceMapping:
    cells: TypedCells
    # For each of the block's rows, its row in the file. For a plate: (wells, reads, 2), each read's row and column.
    rows: np.ndarray
    columns: np.ndarray  # for each of the block's columns; NO_COLUMN throughout for a plate
    filtered: tuple[np.ndarray, ...] = ()  # like `rows`: those that the user's conditions left out
    carried: tuple[int, ...] = ()  # forward-filled columns, as in SourceCells
    block_rows: np.ndarray | None = None  # the file's rows of header, data and summaries; None if those are all

    def select_rows(self, rows: Indices) -> SourceMapping:
        return replace(self, rows=self.rows[as_slice(rows)])

    def select_columns(self, columns: Sequence[int] | np.ndarray) -> SourceMapping:
        return replace(self, columns=self.columns[np.asarray(columns, np.intp)])

    def with_added_column(self, first: bool) -> SourceMapping:
        return replace(self, columns=np.insert(self.columns, 0 if first else len(self.columns), NO_COLUMN))

    def mark_filtered(self, excluded_mask: np.ndarray) -> SourceMapping:
        return replace(self, filtered=(*self.filtered, self.rows[excluded_mask]))

    def sheet(self, row_items: np.ndarray | None, column_items: np.ndarray | None) -> SourceCells:
        """Return the source cells, given the item index (or NO_ITEM) of each block row, column or both."""
        widths = self.cells.widths
        row_owners, column_owners = np.full(len(widths), NO_ITEM, np.int32), np.full(widths.max(), NO_ITEM, np.int32)
        if column_items is not None:
            column_owners[self.columns[self.columns >= 0]] = column_items[self.columns >= 0]
        rows = np.concatenate([self.rows, *self.filtered])
        owners = np.full(len(rows), FILTERED, np.int32)
        owners[: len(self.rows)] = NO_ITEM if row_items is None else row_items
        if rows.ndim == 1:
            row_owners[rows] = owners
            block_row_mask = np.full(len(widths), self.block_rows is None)
            block_row_mask[rows if self.block_rows is None else self.block_rows] = True
            return SourceCells(
                self.cells, row_owners, column_owners, carried=self.carried, block_row_mask=block_row_mask
            )
        cell_owners = np.column_stack([rows.reshape(-1, 2), owners.repeat(rows.shape[1])]).astype(np.int32)
        return SourceCells(self.cells, row_owners, column_owners, cell_owners)

    def map_items_to_cells(self, rows: np.ndarray, columns: np.ndarray) -> SourceCells:
        cell_owners = np.column_stack([self.rows[rows], self.columns[columns], np.arange(len(rows))]).astype(np.int32)
        return replace(self.sheet(None, None), cell_owners=cell_owners)
