"""Transfers decisions between versions of a dataset, and merges reviews. No decision is dropped or guessed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from oddsift.data import Dataset
from oddsift.data.following import Changes, find_items
from oddsift.data.keys import get_item_keys
from oddsift.data.snapshot import create_item_keys
from oddsift.project.logbook import log_changes, merge_logs, subtract_log
from oddsift.project.record import ReviewMetadata
from oddsift.project.review import Mark, Remarks, Review, Verdict


def extract_marks(review: Review, dataset: Dataset, items: np.ndarray) -> list[Mark]:
    if not len(items):
        return []
    keys = get_item_keys(dataset)
    row_addresses = np.full(len(items), -1) if keys.addresses is None else keys.addresses[items]
    mark_fields = zip(
        items.tolist(),
        keys.keys(items),
        dataset.ids[items],
        row_addresses.tolist(),
        create_item_keys(dataset, items),
        strict=True,
    )
    return [
        Mark(key, name, review.verdict(item), review.get_remarks(item), keys.sheet, address, item_key)
        for item, key, name, address, item_key in mark_fields
    ]


def apply_marks(review: Review, marks: Sequence[Mark], dataset: Dataset) -> Review:
    """Return a copy of `review` in which `marks` replace their items' decisions. Unmatched marks go to `absent`."""
    review = review.copy()
    if not marks:
        return review
    absent = {mark.identity: mark for mark in review.absent}
    for mark, item in zip(marks, _find_marked_items(marks, dataset).tolist(), strict=True):
        absent.pop(mark.identity, None)
        if item >= 0:
            review.put(item, mark.verdict, mark.remarks)
        elif mark.verdict or mark.remarks:
            absent[mark.identity] = mark
    review.absent = tuple(absent.values())
    return review


def _find_marked_items(marks: Sequence[Mark], dataset: Dataset) -> np.ndarray:
    """Return each mark's item, or -1: by its address if the file is unchanged, and otherwise by its `item_key`."""
    keys = get_item_keys(dataset)
    is_same_sheet = np.array([mark.sheet == keys.sheet for mark in marks])
    items = np.where(is_same_sheet, keys.find([mark.key for mark in marks]), -1)
    is_resolved = (items >= 0) | (~is_same_sheet & [mark.sheet.startswith(keys.file) for mark in marks])
    if keys.addresses is not None:
        addresses = pd.Index([mark.place for mark in marks])
        has_address = is_same_sheet & (addresses >= 0)
        items, is_resolved = (
            np.where(has_address, keys.addresses.get_indexer(addresses), items),
            is_resolved | has_address,
        )
    item_keys = {index: key for index in np.flatnonzero(~is_resolved).tolist() if (key := marks[index].item_key)}
    items[list(item_keys)] = find_items(list(item_keys.values()), dataset)
    return items


def match_absent_by_id(review: Review, dataset: Dataset) -> dict[Mark, int]:
    """Return the absent marks whose id names exactly one item, still without decisions, with that item."""
    if not review.absent or not get_item_keys(dataset).named:
        return {}
    ids, mark_counts = dataset.as_read.ids, Counter(mark.name for mark in review.absent)
    items = np.flatnonzero(ids.isin(list(mark_counts)))
    items = np.setdiff1d(items[~ids[items].duplicated(keep=False)], review.marked)
    items_by_id = dict(zip(ids[items], items.tolist(), strict=True))
    return {
        mark: items_by_id[mark.name]
        for mark in review.absent
        if mark.name in items_by_id and mark_counts[mark.name] == 1
    }


def apply_absent_by_id(review: Review, dataset: Dataset) -> Review:
    """Return a copy with the marks of `match_absent_by_id` applied and logged. The user must confirm this."""
    items_by_mark, applied = match_absent_by_id(review, dataset), review.copy()
    for mark, item in items_by_mark.items():
        applied.put(item, mark.verdict, mark.remarks)
    applied.absent = tuple(mark for mark in review.absent if mark not in items_by_mark)
    log_changes(review, applied, dataset.ids, "Applied by id, from other data")
    return applied


def transfer_review(review: Review, old: Dataset, new: Dataset, changes: Changes) -> Review:
    """Return `review`, which belongs to the dataset `old`, reindexed for `new`."""
    marked, successors = review.marked, changes.successors
    retained_mask = successors[marked] >= 0
    transferred = apply_marks(Review(len(new)), review.absent, new)
    transferred.codes[successors[marked[retained_mask]]] = review.codes[marked[retained_mask]]
    transferred.remarks |= {
        int(successors[item]): remarks for item, remarks in review.remarks.items() if successors[item] >= 0
    }
    transferred.absent += tuple(extract_marks(review, old, marked[~retained_mask]))
    transferred.study, transferred.log = review.study, review.log
    return transferred


def merge_reviews(base: Review, ours: Review, theirs: Review) -> Review:
    """Return the three-way merge. In a conflict `ours` takes precedence, and the note records the value of `theirs`."""
    result = theirs.copy()
    for item in ours.find_differing_items(base).tolist():
        result.put(item, *_merge_item(item, base, ours, theirs))
    result.absent = tuple({mark.identity: mark for mark in (*theirs.absent, *ours.absent)}.values())
    result.study, result.log = merge_metadata(base.study, ours.study, theirs.study), merge_logs(ours.log, theirs.log)
    return result


def find_common_base(saved: Review, theirs: Review) -> Review:
    """Return `saved` if `theirs` extends its log. Otherwise `theirs` is unrelated, and the base is an empty review."""
    return saved if saved.log and not subtract_log(saved.log, theirs.log) else Review(len(saved))


def merge_and_log(base: Review, ours: Review, theirs: Review, ids: pd.Index) -> tuple[Review, np.ndarray]:
    """Return `merge_reviews(base, ours, theirs)` and the indices of the conflicting items.

    Conflicts are logged, so that the last entry on an item is the decision in effect.
    """
    result = merge_reviews(base, ours, theirs)
    changed_by_both = np.intersect1d(ours.find_differing_items(base), theirs.find_differing_items(base))
    conflicts, overruled = np.intersect1d(changed_by_both, ours.find_differing_items(theirs)), result.copy()
    for item in conflicts.tolist():
        overruled.put(item, theirs.verdict(item), theirs.get_remarks(item))
    log_changes(overruled, result, ids, "Merged with decisions from another window")
    return result, conflicts


def merge_metadata(base: ReviewMetadata, ours: ReviewMetadata, theirs: ReviewMetadata) -> ReviewMetadata:
    return replace(theirs, **{name: value for name, value in vars(ours).items() if value != getattr(base, name)})


def _merge_item(item: int, *sides: Review) -> tuple[Verdict, Remarks]:
    base, ours, theirs = (side.get_remarks(item) for side in sides)
    verdicts = [side.verdict(item) for side in sides]
    notes = [_merge_value(base.note, ours.note, theirs.note)]
    if _is_conflict(*verdicts):
        notes.append(f"Also marked “{verdicts[2]}” elsewhere.")
    if _is_conflict(base.cause, ours.cause, theirs.cause):
        notes.append(f"Cause given elsewhere: {theirs.cause}.")
    if _is_conflict(base.note, ours.note, theirs.note):
        notes.append(theirs.note)
    remarks = theirs
    for column in sorted({correction.column for correction in (*base.corrections, *ours.corrections)}):
        cells = [side.correction(column) for side in (base, ours, theirs)]
        remarks = remarks.with_correction(column, _merge_value(*cells))
        if cells[2] and _is_conflict(*(cell and (cell.text,) for cell in cells)):
            notes.append(f"{column} was corrected to “{cells[2].text}” elsewhere.")
    verdict = _merge_value(*verdicts)
    cause = _merge_value(base.cause, ours.cause, theirs.cause) if verdict == "exclude" else ""
    return verdict, Remarks(" ".join(filter(None, notes)), cause, remarks.corrections)


def _merge_value[Value](base: Value, ours: Value, theirs: Value) -> Value:
    return theirs if ours == base else ours


def _is_conflict(base: object, ours: object, theirs: object) -> bool:
    """Return whether both sides changed `base`, and `theirs` is non-empty and differs from `ours`."""
    return ours != base and bool(theirs) and theirs not in (base, ours)
