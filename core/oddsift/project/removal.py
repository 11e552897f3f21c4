"""Removes items from the source cells, and leaves every other cell as it is."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from oddsift.data import SourceCells, TypedCells
from oddsift.data.sheet import FILTERED, NO_ITEM
from oddsift.project.adjacent_tables import find_adjacent_columns


class Removal:
    """The cells of the items in `excluded_mask`, and of the rows that an import condition filtered out.

    A row or column is deleted only if it holds nothing else. Otherwise those cells are emptied, so that no cell moves
    away from its header or its neighbours.
    """

    def __init__(self, sheet: SourceCells, ids: pd.Index, excluded_mask: np.ndarray) -> None:
        self.sheet, cells = sheet, sheet.cells
        removed_owners = np.append(excluded_mask, [True, False])  # the last two are FILTERED and NOBODY
        self._row_mask, self._column_mask = removed_owners[sheet.row_owners], removed_owners[sheet.column_owners]
        self.adjacent_columns = np.zeros(len(sheet.column_owners), bool)
        if self._row_mask.any():
            self.adjacent_columns = find_adjacent_columns(sheet, ids)
        self._rows, self._columns = rows, columns = cells.compute_addresses()
        filled_mask = cells.compute_filled_mask()
        main_table_mask = ~self.adjacent_columns[columns]
        # Where the adjacent table is longer, the reader made items of its last rows.
        main_table_counts = np.bincount(rows[filled_mask & main_table_mask], minlength=len(cells.widths))
        main_table_mask |= ((main_table_counts == 0) & (sheet.row_owners >= 0))[rows]
        self.emptied_mask = self._row_mask[rows] & main_table_mask
        in_block = True if sheet.block_row_mask is None else sheet.block_row_mask[rows]
        self.emptied_mask |= self._column_mask[columns] & in_block
        row, column, _ = sheet.cell_owners[removed_owners[sheet.cell_owners[:, 2]]].T
        self.emptied_mask[(cells.starts[row] + column)[column < cells.widths[row]]] = True
        kept_mask = filled_mask & ~self.emptied_mask
        self.deleted_rows = self._row_mask & (np.bincount(rows[kept_mask], minlength=len(cells.widths)) == 0)
        column_counts = np.bincount(columns[kept_mask], minlength=len(sheet.column_owners))
        self.deleted_columns = self._column_mask & (column_counts == 0)

    @property
    def keeps_adjacent_cells(self) -> bool:
        return bool(self.adjacent_columns.any() and (self._row_mask & ~self.deleted_rows).any())

    @property
    def changes_kept_rows(self) -> bool:
        return bool((self.emptied_mask & ~self._row_mask[self._rows]).any())

    def empty_cells(self) -> TypedCells:
        """Return the cells with the removed ones emptied, and all at their addresses."""
        cells = self._move_labels() if self.sheet.carried else self.sheet.cells
        return replace(cells, texts=pc.if_else(self.emptied_mask, "", cells.texts))

    def delete_cells(self) -> TypedCells:
        """Return the cleaned data."""
        cells = self.empty_cells()
        kept_mask = ~self.deleted_rows[self._rows] & ~self.deleted_columns[self._columns]
        return replace(
            cells,
            texts=cells.texts.filter(kept_mask),
            widths=np.bincount(self._rows[kept_mask], minlength=len(cells.widths))[~self.deleted_rows],
            stored_as=None if cells.stored_as is None else cells.stored_as[kept_mask],
            hidden_rows=_renumber_indices(cells.hidden_rows, self.deleted_rows),
            hidden_columns=_renumber_indices(cells.hidden_columns, self.deleted_columns),
        )

    def _move_labels(self) -> TypedCells:
        """Copy a label that is written once to its first kept row, or the rows below would join the group above."""
        sheet, cells = self.sheet, self.sheet.cells
        sources, filled_mask = np.arange(len(cells.texts)), cells.compute_filled_mask()
        item_row_mask = sheet.row_owners != NO_ITEM
        item_row_mask[sheet.cell_owners[:, 0]] = True
        for column in (column for column in sheet.carried if not self.adjacent_columns[column]):
            rows = np.flatnonzero(item_row_mask & (cells.widths > column))
            indices = cells.starts[rows] + column
            labels = np.maximum.accumulate(indices * filled_mask[indices])
            _, first_indices = np.unique(labels[~self._row_mask[rows]], return_index=True)
            targets = np.flatnonzero(~self._row_mask[rows])[first_indices]
            sources[indices[targets]] = labels[targets]
        stored_as = None if cells.stored_as is None else cells.stored_as[sources]
        return replace(cells, texts=cells.texts.take(sources), stored_as=stored_as)


def redact_filtered_rows(sheet: SourceCells, ids: pd.Index) -> SourceCells:
    """Return `sheet` without the contents of what an import condition filtered out, which a project must not hold."""
    if not ((sheet.row_owners == FILTERED).any() or (sheet.cell_owners[:, 2] == FILTERED).any()):
        return sheet
    return replace(sheet, cells=Removal(sheet, ids, np.zeros(len(ids), bool)).empty_cells())


def _renumber_indices(indices: tuple[int, ...], deleted_mask: np.ndarray) -> tuple[int, ...]:
    return tuple(np.flatnonzero(np.isin(np.flatnonzero(~deleted_mask), indices)).tolist())
