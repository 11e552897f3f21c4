"""Stacks the source cells of several files, so that cleaned data can be exported for a directory too."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from oddsift.data import SourceCells, TypedCells
from oddsift.data.sheet import NO_ITEM


def stack_source_cells(sheets: Mapping[str, SourceCells], item_counts: list[int]) -> SourceCells:
    """Return the rows of all `sheets`, each prefixed with its file name.

    Each sheet is a header over rows, and has the corresponding one of `item_counts`. A header is repeated only where it
    changes.
    """
    texts, widths, row_owners, file_runs, owned_runs = [], [], [], [], []
    header, height, first_item = None, 0, 0
    for file_index, (sheet, item_count) in enumerate(zip(sheets.values(), item_counts, strict=True)):
        cells, width = sheet.cells, int(sheet.cells.widths[0])
        rows = len(cells.widths) - 1
        if header is None or not header.equals(cells.texts.slice(0, width)):
            header = cells.texts[:width]
            texts.append(header)
            file_runs.append((len(sheets), 1, 0))
            widths.append(cells.widths[:1])
            row_owners.append(np.array([NO_ITEM], np.int32))
            height += 1
        texts.append(cells.texts.slice(width))
        file_runs.append((file_index, rows, first_item))
        widths.append(cells.widths[1:])
        row_owners.append(sheet.row_owners[1:])
        # A column may hold other files' items further down, so only its cells in these rows are owned.
        owners = enumerate(sheet.column_owners.tolist())
        owned_runs += [(height, column + 1, owner + first_item, rows) for column, owner in owners if owner >= 0]
        height, first_item = height + rows, first_item + item_count
    files, counts, first_items = np.array(file_runs, np.int32).T
    names = pa.array([*sheets, "File"], pa.string()).take(files.repeat(counts))
    decimal_marks = next(iter(sheets.values())).cells.decimal_marks
    stacked_cells = _prepend_column(
        names, TypedCells(pa.concat_arrays(texts), np.concatenate(widths), decimal_marks=decimal_marks)
    )
    local_owners = np.concatenate(row_owners)
    return SourceCells(
        stacked_cells,
        np.where(local_owners >= 0, local_owners + first_items.repeat(counts), NO_ITEM).astype(np.int32),
        np.full(stacked_cells.widths.max(), NO_ITEM, np.int32),
        _expand_runs(np.array(owned_runs, np.int32).reshape(-1, 4)),
        joined=True,
    )


def _expand_runs(runs: np.ndarray) -> np.ndarray:
    """Expand vertical `runs` of (first row, column, owner, length) to one (row, column, owner) per cell."""
    lengths = runs[:, 3]
    cells = runs[:, :3].repeat(lengths, axis=0)
    cells[:, 0] += np.arange(len(cells), dtype=np.int32) - (lengths.cumsum(dtype=np.int32) - lengths).repeat(lengths)
    return cells


def _prepend_column(names: pa.StringArray, cells: TypedCells) -> TypedCells:
    """Return `cells` with `names` as a new first column."""
    order = np.insert(np.arange(len(cells.texts)), cells.starts, len(cells.texts) + np.arange(len(names)))
    texts = pa.concat_arrays([cells.texts, names]).take(order)
    return TypedCells(texts, (cells.widths + 1).astype(np.int32), decimal_marks=cells.decimal_marks)
