"""Finds tables beside the analysed one. The reader assigns their cells to each row, but no item owns them."""

import numpy as np
import pandas as pd
import pyarrow as pa

from oddsift.data import SourceCells
from oddsift.data.sheet import NO_ITEM
from oddsift.readers.grid.cells import NUMBER
from oddsift.readers.grid.numbers import EITHER_MARK, parse_cells
from oddsift.schema import lexicon

# A table that ends sooner than this fraction of the analysed rows has rows of its own, and not a few missing values.
MAX_SHORT_TABLE_FRACTION = 0.75


def find_adjacent_columns(sheet: SourceCells, ids: pd.Index) -> np.ndarray:
    """Return a mask, of shape (n_columns,), of the columns that hold another table than that of `ids`.

    Blank columns divide the sheet into segments. A segment without the ids is another table if its rows do not match
    the items: it has other ids, or another length. Otherwise it holds more values of the same items.
    """
    cells, adjacent_mask = sheet.cells, np.zeros(len(sheet.column_owners), bool)
    rows = np.union1d(np.flatnonzero(sheet.row_owners != NO_ITEM), sheet.cell_owners[:, 0])
    if not len(rows) or (sheet.column_owners >= 0).any():
        return adjacent_mask
    header_row = max(int(rows[0]) - 1, 0)
    row_indices, column_indices = cells.compute_addresses()
    used_mask = cells.compute_filled_mask() & np.isin(row_indices, np.append(rows, header_row))
    used_columns = np.flatnonzero(np.bincount(column_indices[used_mask]))
    segments = np.split(used_columns, np.flatnonzero(np.diff(used_columns) > 1) + 1)
    if len(segments) < 2:
        return adjacent_mask

    def read_segment(columns: np.ndarray) -> pd.DataFrame:
        texts = cells.take_texts(*np.broadcast_arrays(np.append(header_row, rows)[:, None], columns))
        grid = texts.to_numpy(zero_copy_only=False).reshape(-1, len(columns))
        return pd.DataFrame(grid[1:], columns=grid[0] if rows[0] else [""] * len(columns))

    tables = [read_segment(columns) for columns in segments]
    main_table = max(tables, key=lambda table: table.isin(set(ids)).to_numpy().sum(axis=0).max() > len(ids) / 2)
    for columns, table in zip(segments, tables, strict=True):
        adjacent_mask[columns] = table is not main_table and _is_other_table(table, main_table)
    return adjacent_mask


def _is_other_table(table: pd.DataFrame, main_table: pd.DataFrame) -> bool:
    """`table` and `main_table` hold strings, with one row per analysed row of the sheet."""
    filled_mask, main_filled_mask = ((frame != "").any(axis=1).to_numpy() for frame in (table, main_table))
    texts = pa.array(table.to_numpy()[filled_mask].ravel(), pa.string())
    number_mask = (parse_cells(texts, EITHER_MARK)[0] >= NUMBER).reshape(-1, table.shape[1])
    if not number_mask.any():  # remarks
        return False
    labels, header = table.iloc[:, 0][filled_mask], table.columns[0]
    if (main_table[filled_mask].to_numpy() == labels.to_numpy()[:, None]).mean(axis=0).max() > 0.5:
        return False  # it repeats the ids
    if (filled_mask & ~main_filled_mask).any():
        return True
    filled_rows = np.flatnonzero(filled_mask)
    is_contiguous = filled_rows[-1] - filled_rows[0] + 1 == len(filled_rows)
    if is_contiguous and len(filled_rows) <= MAX_SHORT_TABLE_FRACTION * main_filled_mask.sum():
        return table.shape[1] > 1 or not header
    has_text_labels = not number_mask[:, 0].any()
    has_common_headers = bool(set(table.columns) & set(main_table.columns) - {""})
    is_shorter = is_contiguous and len(filled_rows) < main_filled_mask.sum()
    return labels.is_unique and (
        lexicon.is_item_header(header) or (has_text_labels and (has_common_headers or is_shorter))
    )
