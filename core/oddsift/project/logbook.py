"""Records each change of a review in its log."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from oddsift.project.record import Entry
from oddsift.project.review import VERDICTS, Remarks, Review

MAX_IDS_PER_ENTRY = 1000  # bounds the log's size when one verdict is given to a million items


class Change(NamedTuple):
    """The fields of an Entry that several items can share."""

    what: str
    column: str
    old: str
    new: str
    why: str = ""
    is_proposed: bool = False


def log_changes(before: Review, after: Review, ids: pd.Index, why: str = "") -> None:
    """Append an entry to `after.log` for each difference from `before`."""
    items_by_change: dict[Change, list[int]] = defaultdict(list)
    for item in sorted(before.remarks.keys() | after.remarks.keys()):
        if (old := before.get_remarks(item)) != (new := after.get_remarks(item)):
            for change in _diff_remarks(old, new):
                items_by_change[change].append(item)
    changes = [*_diff_verdicts(before, after), *items_by_change.items()]
    for field_name in ("title", "analyst"):
        if (old_text := getattr(before.study, field_name)) != (new_text := getattr(after.study, field_name)):
            changes.append((Change(field_name, "", old_text, new_text), []))
    time, analyst = _get_local_time(), after.study.analyst
    after.log += tuple(
        Entry(
            time,
            analyst,
            tuple(ids.take(items[:MAX_IDS_PER_ENTRY])),
            len(items),
            *(change._replace(why=why, is_proposed=False) if why else change),
        )
        for change, items in changes
    )


def log_source(review: Review, old: str, new: str, why: str) -> None:
    """Log the origin of the data or of the decisions."""
    review.log += (Entry(_get_local_time(), review.study.analyst, (), 0, "source", "", old, new, why),)


def merge_logs(ours: Sequence[Entry], theirs: Sequence[Entry]) -> tuple[Entry, ...]:
    """Return the union of two logs that may have a common prefix, sorted by time."""
    return tuple(sorted([*ours, *subtract_log(theirs, ours)], key=lambda entry: entry.time))


def subtract_log(log: Sequence[Entry], other: Sequence[Entry]) -> list[Entry]:
    """Return the entries of `log` that are not in `other`, sorted by time."""
    return sorted((Counter(log) - Counter(other)).elements(), key=lambda entry: entry.time)


def _get_local_time() -> datetime:
    return datetime.now().astimezone()


def _diff_verdicts(before: Review, after: Review) -> Iterator[tuple[Change, list[int]]]:
    changed = np.flatnonzero(before.codes != after.codes)
    pairs = before.codes[changed] * len(VERDICTS) + after.codes[changed]
    for pair in np.unique(pairs).tolist():
        old, new = divmod(pair, len(VERDICTS))
        yield Change("verdict", "", VERDICTS[old], VERDICTS[new]), changed[pairs == pair].tolist()


def _diff_remarks(old: Remarks, new: Remarks) -> Iterator[Change]:
    if old.cause != new.cause:
        yield Change("cause", "", old.cause, new.cause)
    if old.note != new.note:
        yield Change("note", "", old.note, new.note)
    old_corrections, new_corrections = (
        {entry.column: entry for entry in remarks.corrections} for remarks in (old, new)
    )
    for column, correction in new_corrections.items():
        if (last := old_corrections.get(column)) != correction:
            old_text = last.text if last and last.was == correction.was else correction.was
            yield Change("cell", column, old_text, correction.text, correction.why, correction.is_proposed)
    for column, correction in old_corrections.items():
        if column not in new_corrections:
            yield Change("cell", column, correction.text, correction.was, "Put back as in the source")
