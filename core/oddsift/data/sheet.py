"""The source's raw cells and the item that each belongs to, from which the cleaned data is exported."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# How a workbook stored a cell. Projects hold these numbers.
AS_TEXT, AS_NUMBER, AS_DATE, AS_TIME, AS_DURATION, AS_BOOLEAN = range(6)
# Sentinel item indices: a part that belongs to no item, and one that a row condition filtered out.
NO_ITEM = -1
FILTERED = -2


@dataclass(frozen=True, eq=False)
class TypedCells:
    """Every cell of one text file or worksheet, titles and remarks included."""

    texts: pa.StringArray  # row after row
    widths: np.ndarray  # (rows,) the cells in each row
    separator: str = ","
    decimal_marks: str = "."
    stored_as: np.ndarray | None = None  # for each of `texts`; None for a text file
    hidden_rows: tuple[int, ...] = ()  # of a worksheet
    hidden_columns: tuple[int, ...] = ()

    @property
    def starts(self) -> np.ndarray:
        """(rows,) the index in `texts` of each row's first cell."""
        return np.cumsum(self.widths, dtype=np.int64) - self.widths

    def compute_addresses(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the row index and the column index of each of `texts`."""
        rows = np.arange(len(self.widths), dtype=np.int32).repeat(self.widths)
        return rows, (np.arange(len(rows)) - self.starts.repeat(self.widths)).astype(np.int32)

    def compute_filled_mask(self) -> np.ndarray:
        """Return a mask of the `texts` that are not blank."""
        return pc.not_equal(pc.utf8_trim_whitespace(self.texts), "").to_numpy(zero_copy_only=False)

    def take_texts(self, rows: np.ndarray, columns: np.ndarray) -> pa.StringArray:
        """Return the texts at `rows` and `columns`, flat and trimmed; empty for row -1 and beyond the end of a row."""
        absent_mask = (rows < 0) | (columns >= self.widths[rows])
        texts = self.texts.take(pa.array((self.starts[rows] + columns).ravel(), mask=absent_mask.ravel()))
        return pc.utf8_trim_whitespace(texts.fill_null(""))


@dataclass(frozen=True, eq=False)
class SourceCells:
    """An item owns whole rows, whole columns, both (in a distance matrix), or single cells (on a plate)."""

    cells: TypedCells
    row_owners: np.ndarray  # (rows,)
    column_owners: np.ndarray  # (columns,)
    cell_owners: np.ndarray = field(default_factory=lambda: np.zeros((0, 3), np.int32))  # row, column and owner
    joined: bool = False  # concatenated from several files, so its rows are not those of any file
    carried: tuple[int, ...] = ()  # columns whose labels are forward-filled into the empty cells below
    # Where items own columns, the rows (header included) in which they do. None in a project that did not store them.
    block_row_mask: np.ndarray | None = None

    def compute_item_addresses(self, item_count: int) -> np.ndarray:
        """Return (item_count, 2): the row and the column at which each item starts; -1 where it spans them all."""
        addresses = np.full((item_count, 2), -1)
        for axis, owners in enumerate((self.row_owners, self.column_owners)):
            owned = np.flatnonzero(owners >= 0)[::-1]
            addresses[owners[owned], axis] = owned
        cells = self.cell_owners[self.cell_owners[:, 2] >= 0][::-1]
        addresses[cells[:, 2]] = cells[:, :2]
        return addresses

    def renumber_items(self, positions: np.ndarray) -> SourceCells:
        """Return a copy in which each item has the index `positions[item]`, which may be NO_ITEM."""
        new_indices = np.append(positions, [FILTERED, NO_ITEM]).astype(np.int32)
        cell_owners = np.column_stack([self.cell_owners[:, :2], new_indices[self.cell_owners[:, 2]]])
        rows, columns = new_indices[self.row_owners], new_indices[self.column_owners]
        return replace(self, row_owners=rows, column_owners=columns, cell_owners=cell_owners)
