"""Hashes of a table's cells, by which the table and its items are identified after the source has changed.

Nothing in a snapshot depends on the table's sheet, block or file name, so it is unaffected by other tables in the file.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from pandas.util import hash_array

from oddsift.data.content import Graph, Nodes
from oddsift.data.dataset import Dataset
from oddsift.data.keys import ANNOTATION_PREFIX, compute_row_digests, get_item_keys

# These keep a stored snapshot near 100 kB, since an autosave writes one after every verdict.
MAX_STORED_COLUMN_COUNT = 16  # for measurements, and for annotations
SEGMENT_COUNT = 4
SEGMENT_ROW_COUNT = 128  # rows are sampled in segments, because coarse values are identified by their neighbours


@dataclass(frozen=True, eq=False)
class Snapshot:
    """All the rows of a table, or a subset of them."""

    kind: str
    item_count: int  # of the whole table
    indices: np.ndarray  # (rows,) the item index of each row, ascending
    id_hashes: np.ndarray | None  # (rows,) uint64; None if the ids are row numbers
    names: pd.Index  # (columns,)
    is_measurement: np.ndarray  # (columns,) False for annotations
    cell_hashes: np.ndarray  # (rows, columns) uint32
    checksums: np.ndarray  # (rows,) uint32, of all an item's measurements, even after columns have been selected

    def __len__(self) -> int:
        return len(self.indices)

    @cached_property
    def value_digests(self) -> np.ndarray:
        """(rows,) one digest of each row's measurements."""
        return compute_row_digests(self.cell_hashes[:, self.is_measurement])

    def select_rows(self, rows: np.ndarray) -> Snapshot:
        id_hashes = None if self.id_hashes is None else self.id_hashes[rows]
        return replace(
            self,
            indices=self.indices[rows],
            id_hashes=id_hashes,
            cell_hashes=self.cell_hashes[rows],
            checksums=self.checksums[rows],
        )

    def select_columns(self, columns: np.ndarray) -> Snapshot:
        return replace(
            self,
            names=self.names[columns],
            is_measurement=self.is_measurement[columns],
            cell_hashes=self.cell_hashes[:, columns],
        )


@dataclass(frozen=True, eq=False)
class ItemKey:
    """Identifies the item at `row` of `snapshot` in any later reading. `following.find_items` resolves it."""

    snapshot: Snapshot
    row: int


def take_snapshot(dataset: Dataset) -> Snapshot:
    """Return a snapshot of every cell of `dataset` as it was read, without corrections."""
    dataset = dataset.as_read
    keys = get_item_keys(dataset)
    cells = keys.cells()
    names, hashes = cells.names, cells.hashes
    if isinstance(dataset.content, Nodes):
        names, hashes = names.append(pd.Index(["edges"])), np.column_stack([hashes, _hash_edges(dataset.content.graph)])
    is_measurement = np.array([not name.startswith(ANNOTATION_PREFIX) for name in names], bool)
    if not is_measurement.any():  # a table of categories has only those
        is_measurement = ~is_measurement
    return Snapshot(
        dataset.kind,
        len(dataset),
        np.arange(len(dataset)),
        hash_ids(dataset.ids) if keys.named else None,
        names,
        is_measurement,
        hashes.astype(np.uint32),
        compute_row_digests(hashes[:, is_measurement]).astype(np.uint32),
    )


def sample_snapshot(dataset: Dataset, items: Sequence[int] | np.ndarray = ()) -> Snapshot:
    """Return a snapshot of `dataset` that is small enough to store, and that identifies the table and `items`.

    Besides a sample, it has the neighbours of `items` and every row that shares an id or all values with one of them.
    """
    table, items = _get_narrow_snapshot(dataset.as_read), np.asarray(items, np.int64)
    is_included = np.isin(table.value_digests, table.value_digests[items])
    if table.id_hashes is not None:
        is_included |= np.isin(table.id_hashes, table.id_hashes[items])
    is_included[_sample_rows(len(table))] = True
    is_included[np.concatenate([items - 1, items + 1]).clip(0, len(table) - 1)] = True
    return table.select_rows(np.flatnonzero(is_included))


def create_item_keys(dataset: Dataset, items: np.ndarray) -> list[ItemKey]:
    """Return a key for each of `items`. The keys share one snapshot."""
    snapshot = sample_snapshot(dataset, items)
    return [ItemKey(snapshot, row) for row in np.searchsorted(snapshot.indices, items).tolist()]


def hash_ids(ids: pd.Index) -> np.ndarray:
    return hash_array(ids.to_numpy(object))


_NARROW_SNAPSHOTS: WeakKeyDictionary[Dataset, Snapshot] = WeakKeyDictionary()


def _get_narrow_snapshot(dataset: Dataset) -> Snapshot:
    """Return the cached snapshot of all rows in the measurements and annotations with the most distinct values."""
    if dataset not in _NARROW_SNAPSHOTS:
        table = take_snapshot(dataset)
        sample = np.sort(table.cell_hashes[_sample_rows(len(table))], axis=0)
        order = np.argsort(-np.count_nonzero(sample[1:] != sample[:-1], axis=0), kind="stable")
        selected = [order[table.is_measurement[order] == role][:MAX_STORED_COLUMN_COUNT] for role in (True, False)]
        _NARROW_SNAPSHOTS[dataset] = table.select_columns(np.sort(np.concatenate(selected)))
    return _NARROW_SNAPSHOTS[dataset]


def _sample_rows(row_count: int) -> np.ndarray:
    starts = np.linspace(0, max(row_count - SEGMENT_ROW_COUNT, 0), SEGMENT_COUNT).astype(np.int64)
    return np.unique((starts[:, None] + np.arange(SEGMENT_ROW_COUNT)).clip(max=row_count - 1))


def _hash_edges(graph: Graph) -> np.ndarray:
    """Return, for each node, a hash of its neighbours' names and edge weights that is independent of edge order."""
    node_hashes, weight_hashes = hash_ids(pd.Index(graph.nodes)), hash_array(graph.weights)
    edge_hashes = np.zeros(len(graph.nodes), np.uint64)
    for nodes, neighbours in (graph.edges.T, graph.edges.T[::-1]):
        np.add.at(edge_hashes, nodes, hash_array(node_hashes[neighbours] + weight_hashes))
    return edge_hashes
