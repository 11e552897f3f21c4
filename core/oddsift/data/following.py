"""Matches the items of a data set to those of an earlier version."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from oddsift.data.dataset import Dataset
from oddsift.data.keys import compute_row_digests, format_source_part, get_item_keys, number_occurrences
from oddsift.data.snapshot import ItemKey, Snapshot, take_snapshot
from oddsift.data.table_identity import is_same_table

MAX_COMPARED_PAIR_COUNT = 4_000_000  # of unpaired items, compared cell by cell; it bounds the memory at about 200 MB
COINCIDENCE_ALPHA = 0.05  # the family-wise probability that another item shares as many of an item's values


@dataclass(frozen=True, eq=False)
class Changes:
    old_ids: pd.Index
    new_ids: pd.Index
    successors: np.ndarray  # for each old item its new index, or -1
    changed: np.ndarray  # new indices whose values or id differ

    @property
    def is_same_table(self) -> bool:
        """False for another table or a new run, in which no old item has a successor."""
        return bool((self.successors >= 0).any())

    @property
    def removed(self) -> np.ndarray:
        return np.flatnonzero(self.successors < 0)

    @property
    def added(self) -> np.ndarray:
        return np.setdiff1d(np.arange(len(self.new_ids)), self.successors)

    @property
    def unchanged(self) -> int:
        return len(self.old_ids) - len(self.removed) - len(self.changed)


def match_datasets(old: Dataset, new: Dataset) -> Changes:
    """Match the items of `old` to `new`. An ambiguous item counts as removed, so that no verdict is misassigned."""
    old, new = old.as_read, new.as_read
    old_keys, new_keys = get_item_keys(old), get_item_keys(new)
    no_matches = Changes(old.ids, new.ids, np.full(len(old), -1), np.zeros(0, int))
    same_file = old_keys.file == new_keys.file
    if same_file and old_keys.addresses is not None and new_keys.addresses is not None:
        successors = new_keys.addresses.get_indexer(old_keys.addresses)
        return (
            Changes(old.ids, new.ids, successors, no_matches.changed)
            if old_keys.sheet == new_keys.sheet
            else no_matches
        )
    if old.kind != new.kind or (same_file and old.source.sheet and old.source.sheet != new.source.sheet):
        return no_matches
    if same_file and format_source_part(old.source) == format_source_part(new.source) and old.ids.equals(new.ids):
        return Changes(old.ids, new.ids, np.arange(len(old)), no_matches.changed)
    matcher = _match_snapshots(take_snapshot(old), take_snapshot(new))
    return Changes(old.ids, new.ids, matcher.successors, matcher.find_changed())


def find_successors(old: Snapshot, new: Snapshot) -> np.ndarray:
    """Return, for each row of `old`, the index of the same item in `new`, or -1. `new` has all its rows."""
    return _match_snapshots(old, new).successors


def has_table(dataset: Dataset, snapshot: Snapshot) -> bool:
    """Return whether `dataset` is the table of `snapshot`, or a revision of it."""
    return bool((find_successors(snapshot, take_snapshot(dataset)) >= 0).any())


def find_items(keys: Sequence[ItemKey], dataset: Dataset) -> np.ndarray:
    """Return the index in `dataset` of each key's item, or -1 where no item is certainly the same."""
    items, key_indices_by_snapshot = np.full(len(keys), -1), defaultdict(list)
    for key_index, key in enumerate(keys):
        key_indices_by_snapshot[key.snapshot].append(key_index)
    if keys:
        table = take_snapshot(dataset)
        for snapshot, key_indices in key_indices_by_snapshot.items():
            items[key_indices] = find_successors(snapshot, table)[[keys[index].row for index in key_indices]]
    return items


def _match_snapshots(old: Snapshot, new: Snapshot) -> _Matcher:
    old, new = _align_columns(old, new)
    matcher = _Matcher(old, new)
    if is_same_table(old, new):
        matcher.pair_identical()
        matcher.pair_by_id()
        matcher.pair_similar()
    return matcher


def _align_columns(old: Snapshot, new: Snapshot) -> tuple[Snapshot, Snapshot]:
    """Return both with only their shared columns. Measurements that have all been renamed are paired in order."""
    old_names, new_names = old.names[old.is_measurement], new.names[new.is_measurement]
    if len(old_names) == len(new_names) and not old_names.isin(new.names).any() and not new_names.isin(old.names).any():
        renamed = old.names.to_numpy(object, copy=True)
        renamed[old.is_measurement] = new_names
        old = replace(old, names=pd.Index(renamed))
    shared = old.names.intersection(new.names)
    old, new = (table.select_columns(table.names.get_indexer(shared)) for table in (old, new))
    return old, replace(new, is_measurement=old.is_measurement)


class _Matcher:
    """Pairs the rows of two snapshots of one table, which have the same columns."""

    def __init__(self, old: Snapshot, new: Snapshot) -> None:
        self._old_table, self._new_table = old, new
        self._old, self._new = old.cell_hashes, new.cell_hashes
        self._has_ids = False
        self._old_ids, self._new_ids = np.zeros(len(old), np.uint64), np.zeros(len(new), np.uint64)
        if old.id_hashes is not None and new.id_hashes is not None:
            self._has_ids, self._old_ids, self._new_ids = True, old.id_hashes, new.id_hashes
        self._is_ambiguous = np.zeros(len(old), bool)
        self.successors = np.full(len(old), -1)

    def pair_identical(self) -> None:
        row_digests = compute_row_digests(self._old) + self._old_ids, compute_row_digests(self._new) + self._new_ids
        old, new = (
            pd.MultiIndex.from_arrays([side_digests, number_occurrences(side_digests)]) for side_digests in row_digests
        )
        self.successors = new.get_indexer(old)
        self._unpair_ambiguous_duplicates(*row_digests)

    def pair_by_id(self) -> None:
        """Pair items that have a unique id, unless their values contradict it."""
        if not self._has_ids:
            return
        unpaired_old, unpaired_new = self._find_unpaired()
        old, new = (
            rows[~pd.Index(ids).duplicated(keep=False)[rows]]
            for rows, ids in ((unpaired_old, self._old_ids), (unpaired_new, self._new_ids))
        )
        same_id_indices = pd.Index(self._new_ids[new]).get_indexer(pd.Index(self._old_ids[old]))
        old, new = old[same_id_indices >= 0], new[same_id_indices[same_id_indices >= 0]]
        old_values, new_values = self._old_table.value_digests, self._new_table.value_digests
        # Values that have moved to another id mean that the ids were renumbered or exchanged.
        has_moved = (old_values[old] != new_values[new]) & (
            np.isin(old_values[old], new_values[unpaired_new]) | np.isin(new_values[new], old_values[unpaired_old])
        )
        self._is_ambiguous[old] = has_moved | self._is_remeasured(old, new)
        self.successors[old] = np.where(self._is_ambiguous[old], -1, new)

    def _is_remeasured(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        """Return True for pairs that share no measurement, except in a table's only one, which may be a correction."""
        is_measurement = self._old_table.is_measurement
        if self._old_table.kind == "table" and is_measurement.sum() == 1:
            return np.zeros(len(old), bool)
        return (self._old[old] != self._new[new])[:, is_measurement].all(axis=1)

    def pair_similar(self) -> None:
        """Pair items with a corrected cell or id: they agree significantly, or lie between the same paired items."""
        old, new = self._find_unpaired()
        width = self._old.shape[1]
        if not (len(old) and len(new) and width) or len(old) * len(new) > MAX_COMPARED_PAIR_COUNT:
            return
        equal_counts, evidence = np.zeros((2, len(old), len(new)))
        compared = range(0, width, 1 + width // 200)
        for column in compared:
            equal = self._old[old, column, None] == self._new[new, column]
            codes, _ = pd.factorize(self._old[:, column])
            equal_counts += equal
            evidence += equal * np.log(len(codes) / np.bincount(codes)[codes[old], None])
        same_id, different_counts = self._old_ids[old, None] == self._new_ids[new], len(compared) - equal_counts
        is_significant = (evidence > np.log(self._old_table.item_count / COINCIDENCE_ALPHA)) & (
            equal_counts > different_counts
        )
        is_aligned, is_half_aligned = self._compute_alignment_masks(old, new)
        is_candidate = np.where(
            same_id,
            is_significant | (is_aligned & (different_counts <= 1)) | (is_half_aligned & (different_counts == 0)),
            (different_counts == 0) & (is_significant | is_aligned),
        )
        pair_scores = np.where(is_candidate, 1 + evidence + is_aligned + is_half_aligned, 0)
        best = (
            is_candidate
            & (pair_scores == pair_scores.max(axis=1, keepdims=True))
            & (pair_scores == pair_scores.max(axis=0))
        )
        rows, columns = np.nonzero(best & (best.sum(axis=1, keepdims=True) == 1) & (best.sum(axis=0) == 1))
        self.successors[old[rows]] = new[columns]

    def find_changed(self) -> np.ndarray:
        old = np.flatnonzero(self.successors >= 0)
        new = self.successors[old]
        return np.sort(
            new[
                (compute_row_digests(self._old)[old] != compute_row_digests(self._new)[new])
                | (self._old_ids[old] != self._new_ids[new])
            ]
        )

    def _unpair_ambiguous_duplicates(self, old: np.ndarray, new: np.ndarray) -> None:
        """Unpair identical items whose count has changed, since only their neighbours can identify them."""
        counts = pd.Series(old).value_counts().sub(pd.Series(new).value_counts(), fill_value=0)
        self.successors[np.isin(old, counts.index[counts != 0])] = -1

    def _find_unpaired(self) -> tuple[np.ndarray, np.ndarray]:
        old = np.flatnonzero((self.successors < 0) & ~self._is_ambiguous)
        return old, np.setdiff1d(np.arange(len(self._new)), self.successors)

    def _compute_alignment_masks(self, old: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return two masks (old, new): equal offsets from the nearest paired item on both sides, and on either side."""
        indices, is_paired = self._old_table.indices, self.successors >= 0
        anchors = np.concatenate([[-1], indices[is_paired], [self._old_table.item_count]])
        shifts = np.concatenate([[-1], self.successors[is_paired], [len(self._new)]]) - anchors
        old = indices[old]
        after = np.searchsorted(anchors, old)
        by_next, by_previous = (new == (old + shifts[anchor])[:, None] for anchor in (after, after - 1))
        return by_next & by_previous, by_next | by_previous
