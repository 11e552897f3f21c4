"""Identifies the item that each row of an exported ranking or table of verdicts describes.

An id alone is not enough: a row number passes to another item when a row is deleted, and a new run reuses every id.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.util import hash_array

from oddsift.data import Dataset, Table
from oddsift.data.following import find_successors
from oddsift.data.keys import ANNOTATION_PREFIX
from oddsift.data.snapshot import Snapshot, hash_ids, take_snapshot
from oddsift.project.spreadsheets import unescape_formula
from oddsift.readers.grid.block import Block
from oddsift.readers.grid.cells import NUMBER
from oddsift.readers.grid.numbers import EITHER_MARK, parse_cells

CHECKSUM_COLUMN = "checksum"
ORIGINAL_SUFFIX = " (original)"  # of a data column whose name the export itself uses
RANKING_COLUMNS = {
    *("rank", "id", "position", "score", "flagged", "type", "reason"),
    *("verdict", "note", "p", "q", "worth_a_look", "cause"),
}
MAX_COMPARED_COLUMN_COUNT = 200  # more add time and no certainty


def format_checksums(checksums: np.ndarray) -> list[str]:
    """The leading letter keeps a spreadsheet from reading a checksum as a number."""
    return [f"h{checksum:08x}" for checksum in checksums.tolist()]


def needs_checksums(dataset: Dataset) -> bool:
    """Return whether `dataset.columns`, which a ranking includes, lacks the measurements as they were read."""
    content = dataset.content
    return bool(dataset.applied) or not (isinstance(content, Table) and set(content.names) <= set(dataset.columns))


def find_exported_items(block: Block, ids: pd.Index, positions: np.ndarray, dataset: Dataset) -> np.ndarray | None:
    """Return the item index in `dataset` for each row of `block`, or -1; or None if `block` has only ids to match by.

    `ids` and `positions` (from 1) are the columns of those names.
    """
    dataset = dataset.as_read
    table, indices = take_snapshot(dataset), positions - 1
    is_complete = np.array_equal(np.sort(indices), np.arange(len(indices)))
    has_same_ids = indices.max() < len(dataset) and dataset.ids[indices].equals(ids)
    comparisons = list(_iter_comparable_hashes(block, dataset, table))
    if not comparisons:
        if not {"rank", "score"} <= set(block.names):
            return None
        has_foreign_columns = any(
            name.removesuffix(ORIGINAL_SUFFIX) not in dataset.columns for name in set(block.names) - RANKING_COLUMNS
        )
        is_own_ranking = has_same_ids and len(indices) == len(dataset) and not has_foreign_columns
        return indices if is_own_ranking else np.full(len(block), -1)
    is_named = table.id_hashes is not None and not ids.equals(pd.Index(positions).astype("str"))
    order, items = np.argsort(indices, kind="stable"), np.full(len(block), -1)
    for current, exported_hashes in comparisons:
        exported = replace(
            current,
            item_count=len(indices) if is_complete else max(len(dataset), int(positions.max())),
            indices=indices,
            id_hashes=hash_ids(ids) if is_named else None,
            cell_hashes=exported_hashes,
            checksums=np.zeros(len(block), np.uint32),
        )
        is_same_length = not is_complete or len(indices) == len(dataset)
        if has_same_ids and is_same_length and np.array_equal(exported_hashes, current.cell_hashes[indices]):
            return indices
        items[order] = find_successors(exported.select_rows(order), current)
        if (items >= 0).any():
            break
    return items


def _iter_comparable_hashes(block: Block, dataset: Dataset, table: Snapshot) -> Iterator[tuple[Snapshot, np.ndarray]]:
    """Yield a snapshot of `dataset` and the hashes of `block` in its columns: by checksums, then by data columns."""
    is_own_column = CHECKSUM_COLUMN in dataset.columns and CHECKSUM_COLUMN + ORIGINAL_SUFFIX not in block.names
    if CHECKSUM_COLUMN in block.names and not is_own_column:
        hashes = _hash_cells(pd.Series(format_checksums(table.checksums), dtype="str"))[:, None]
        current = replace(table, names=pd.Index([CHECKSUM_COLUMN]), is_measurement=np.ones(1, bool), cell_hashes=hashes)
        yield current, _hash_block(block, [CHECKSUM_COLUMN])
    names = [name.removeprefix(ANNOTATION_PREFIX) for name in table.names]
    block_names = set(block.names)
    headers = [
        name + ORIGINAL_SUFFIX if name in RANKING_COLUMNS or name + ORIGINAL_SUFFIX in block_names else name
        for name in names
    ]
    is_exported = np.array(
        [name in dataset.columns and header in block_names for name, header in zip(names, headers, strict=True)], bool
    )
    columns = np.flatnonzero(is_exported)[:MAX_COMPARED_COLUMN_COUNT]
    if table.is_measurement[columns].any():
        hashes = np.column_stack([_hash_cells(dataset.columns[names[column]]) for column in columns])
        current = replace(table.select_columns(columns), cell_hashes=hashes)
        yield current, _hash_block(block, [headers[column] for column in columns])


def _hash_block(block: Block, headers: Sequence[str]) -> np.ndarray:
    columns = (block.cells.get_column_text(block.names.index(header)).to_pylist() for header in headers)
    return np.column_stack([_hash_cells(pd.Series(map(unescape_formula, texts), dtype="str")) for texts in columns])


def _hash_cells(column: pd.Series) -> np.ndarray:
    """Return uint32 hashes. Numbers are hashed in single precision, since a spreadsheet drops the last digits."""
    texts = column.astype("str").fillna("").str.strip().to_numpy(object)
    cell_types, numbers = parse_cells(pa.array(texts, pa.string()), EITHER_MARK)
    with np.errstate(over="ignore"):
        number_hashes = hash_array(numbers.astype(np.float32) + np.float32(0))
    return np.where(cell_types >= NUMBER, number_hashes, hash_array(texts)).astype(np.uint32)
