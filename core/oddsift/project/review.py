"""The user's decisions about the items, with undo and redo: verdicts, notes, causes and corrections."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from oddsift.data.correction import Correction, Corrections
from oddsift.data.snapshot import ItemKey
from oddsift.project.record import Entry, ReviewMetadata
from oddsift.project.stored_snapshots import load_snapshot, store_snapshot

Verdict = Literal["", "keep", "exclude", "unsure"]
VERDICTS: tuple[Verdict, ...] = ("", "keep", "exclude", "unsure")
ItemIndices = Sequence[int] | np.ndarray


@dataclass(frozen=True)
class Remarks:
    """The decisions about an item other than its verdict."""

    note: str = ""
    cause: str = ""  # of its exclusion
    corrections: tuple[Correction, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.note or self.cause or self.corrections)

    def with_correction(self, column: str, correction: Correction | None) -> Remarks:
        """Return a copy with `correction` for `column`. None restores the source value."""
        by_column = {entry.column: entry for entry in self.corrections} | {column: correction}
        return replace(self, corrections=tuple(entry for name in sorted(by_column) if (entry := by_column[name])))

    def correction(self, column: str) -> Correction | None:
        return next((entry for entry in self.corrections if entry.column == column), None)


NO_REMARKS = Remarks()


@dataclass(frozen=True, eq=False)
class _Step:
    """An undoable change: new codes and remarks for `items`. Items missing from `remarks` keep theirs."""

    items: np.ndarray
    codes: np.ndarray
    remarks: Mapping[int, Remarks]


@dataclass(frozen=True)
class Mark:
    """The decisions about one item, identified by key and therefore independent of a dataset."""

    key: str  # unique within one reading of one file
    name: str  # the item's id
    verdict: Verdict
    remarks: Remarks
    sheet: str = ""  # with `place`, the item's address in its file
    place: int = -1
    item_key: ItemKey | None = field(default=None, compare=False)  # identifies the item after the file has changed

    @property
    def identity(self) -> tuple[str, str]:
        """Differs between marks on items of different files, even if those have the same id."""
        return self.sheet, self.key

    @property
    def note(self) -> str:
        return self.remarks.note

    def to_record(self) -> dict[str, Any]:
        return {
            "key": self.key,
            "id": self.name,
            "verdict": self.verdict,
            "note": self.note,
            "cause": self.remarks.cause,
            "corrections": _to_correction_records(self.remarks.corrections),
            "sheet": self.sheet,
            "place": self.place,
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Mark:
        verdict = VERDICTS[VERDICTS.index(record["verdict"])]
        remarks = Remarks(
            str(record["note"]), str(record.get("cause", "")), _from_correction_records(record.get("corrections", ()))
        )
        return cls(str(record["key"]), str(record["id"]), verdict, remarks, str(record["sheet"]), int(record["place"]))


def store_marks(marks: Sequence[Mark]) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Return a record for each mark, and one for each distinct snapshot, to which those refer by its index."""
    snapshots = dict.fromkeys(mark.item_key.snapshot for mark in marks if mark.item_key)
    snapshot_indices = {snapshot: index for index, snapshot in enumerate(snapshots)}
    records = [
        mark.to_record() | ({"item_key": [snapshot_indices[key.snapshot], key.row]} if (key := mark.item_key) else {})
        for mark in marks
    ]
    return records, list(map(store_snapshot, snapshots))


def load_marks(records: Sequence[Mapping[str, Any]], snapshot_records: Sequence[Mapping[str, Any]]) -> tuple[Mark, ...]:
    snapshots = list(map(load_snapshot, snapshot_records))
    return tuple(
        replace(
            Mark.from_record(record),
            item_key=ItemKey(snapshots[key[0]], key[1]) if (key := record.get("item_key")) else None,
        )
        for record in records
    )


class Review:
    """The decisions about the items of one dataset, by index. The module `marks` transfers them to another.

    Equality compares the decisions and ignores the log.
    """

    def __init__(self, item_count: int) -> None:
        self.codes = np.zeros(item_count, dtype=np.int8)  # indices into VERDICTS; change them through `mark`
        self.remarks: dict[int, Remarks] = {}  # only of the items that have any
        self.absent: tuple[Mark, ...] = ()  # on items that this data does not have
        self.study = ReviewMetadata()
        self.log: tuple[Entry, ...] = ()  # oldest first; an undo adds to it like any other step
        self._undo: list[_Step] = []
        self._redo: list[_Step] = []

    def __len__(self) -> int:
        return len(self.codes)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Review):
            return False
        ours, theirs = ((entry.remarks, entry.absent, entry.study) for entry in (self, other))
        return np.array_equal(self.codes, other.codes) and ours == theirs

    def verdict(self, item: int) -> Verdict:
        return VERDICTS[self.codes[item]]

    def get_remarks(self, item: int) -> Remarks:
        return self.remarks.get(item, NO_REMARKS)

    def note(self, item: int) -> str:
        return self.get_remarks(item).note

    def cause(self, item: int) -> str:
        return self.get_remarks(item).cause

    @property
    def notes(self) -> dict[int, str]:
        return {item: remarks.note for item, remarks in self.remarks.items() if remarks.note}

    @property
    def causes(self) -> dict[int, str]:
        return {item: remarks.cause for item, remarks in self.remarks.items() if remarks.cause}

    @property
    def corrections(self) -> Corrections:
        return {item: remarks.corrections for item, remarks in self.remarks.items() if remarks.corrections}

    def find_items_with_verdict(self, verdict: Verdict) -> np.ndarray:
        """Return the indices of the items with `verdict`."""
        return np.flatnonzero(self.get_verdict_mask(verdict))

    def get_verdict_mask(self, verdict: Verdict) -> np.ndarray:
        return self.codes == VERDICTS.index(verdict)

    @property
    def reviewed(self) -> np.ndarray:
        """True for each item with a verdict or a note."""
        reviewed = self.codes != 0
        reviewed[list(self.notes)] = True
        return reviewed

    @property
    def marked(self) -> np.ndarray:
        """The indices of the items that are reviewed or corrected."""
        return self.find_differing_items(Review(len(self)))

    @property
    def is_empty(self) -> bool:
        return not (self.codes.any() or self.remarks or self.absent or any(entry.count for entry in self.log))

    def has_same_record(self, other: Review) -> bool:
        """Return whether `other` has the same decisions and also the same log."""
        return self == other and self.log == other.log

    def find_differing_items(self, other: Review) -> np.ndarray:
        """Return the indices of the items whose verdict or remarks differ in `other`."""
        differs_mask = self.codes != other.codes
        remarked = self.remarks.keys() | other.remarks.keys()
        differs_mask[[item for item in remarked if self.get_remarks(item) != other.get_remarks(item)]] = True
        return np.flatnonzero(differs_mask)

    def mark(
        self, items: ItemIndices, verdict: Verdict | None = None, note: str | None = None, cause: str | None = None
    ) -> None:
        """Set the verdict, note or cause of `items`, as one undo step. None keeps a value, and "" clears it.

        Only an excluded item keeps a cause.
        """
        items = np.array(items, dtype=np.int64)
        codes = self.codes[items] if verdict is None else np.full(len(items), VERDICTS.index(verdict), np.int8)
        changed = np.isin(items, list(self.remarks)) | bool(note or cause)
        remarks = {}
        for item, code in zip(items[changed].tolist(), codes[changed].tolist(), strict=True):
            old = self.get_remarks(item)
            new_cause = old.cause if cause is None else cause
            remarks[item] = Remarks(
                old.note if note is None else note, new_cause if VERDICTS[code] == "exclude" else "", old.corrections
            )
        self._execute(_Step(items, codes, remarks))

    def correct(self, cells: Mapping[tuple[int, str], Correction | None]) -> None:
        """Set corrections by (item, column), as one undo step. None restores the source value."""
        remarks: dict[int, Remarks] = {}
        for (item, column), correction in cells.items():
            remarks[item] = remarks.get(item, self.get_remarks(item)).with_correction(column, correction)
        items = np.array(list(remarks), dtype=np.int64)
        self._execute(_Step(items, self.codes[items], remarks))

    def put(self, item: int, verdict: Verdict, remarks: Remarks) -> None:
        """Replace the decisions about `item` without an undo step, for building a review."""
        self.codes[item] = VERDICTS.index(verdict)
        self._put_remarks(item, remarks)

    def adopt(self, other: Review) -> None:
        """Replace the state with that of `other`, a review of the same items, as one undo step."""
        self._execute(_Step(np.arange(len(self)), other.codes, dict.fromkeys(self.remarks, NO_REMARKS) | other.remarks))
        self.absent, self.study, self.log = other.absent, other.study, other.log

    @property
    def can_undo(self) -> bool:
        return bool(self._undo)

    @property
    def can_redo(self) -> bool:
        return bool(self._redo)

    def undo(self) -> np.ndarray:
        """Undo the last step, and return the indices of the affected items."""
        return self._move_step(self._undo, self._redo)

    def redo(self) -> np.ndarray:
        return self._move_step(self._redo, self._undo)

    def copy(self) -> Review:
        """Return a copy without the undo history, which is safe to pass to another thread."""
        clone = Review(len(self))
        clone.codes[:] = self.codes
        clone.remarks, clone.absent, clone.study, clone.log = dict(self.remarks), self.absent, self.study, self.log
        return clone

    def to_record(self) -> dict[str, Any]:
        """The stored form, in projects."""
        absent, snapshots = store_marks(self.absent)
        return {
            "items": len(self),
            "verdicts": {verdict: self.find_items_with_verdict(verdict).tolist() for verdict in VERDICTS if verdict},
            "notes": {str(item): note for item, note in self.notes.items()},
            "causes": {str(item): cause for item, cause in self.causes.items()},
            "corrections": store_corrections(self.corrections),
            "absent": absent,
            "snapshots": snapshots,
            "study": self.study.to_record(),
            "log": [entry.to_record() for entry in self.log],
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Review:
        review = cls(record["items"])
        for verdict, items in record["verdicts"].items():
            review.codes[items] = VERDICTS.index(verdict)
        notes, causes, corrections = record["notes"], record.get("causes", {}), record.get("corrections", {})
        for item in {**notes, **causes, **corrections}:
            remarks = Remarks(
                str(notes.get(item, "")), str(causes.get(item, "")), _from_correction_records(corrections.get(item, ()))
            )
            review.put(int(item), review.verdict(int(item)), remarks)
        review.absent = load_marks(record.get("absent", ()), record.get("snapshots", ()))
        review.study = ReviewMetadata.from_record(record.get("study", {}))
        review.log = tuple(map(Entry.from_record, record.get("log", ())))
        return review

    def _execute(self, step: _Step) -> None:
        inverse = self._apply(step)
        if not np.array_equal(inverse.codes, step.codes) or inverse.remarks != step.remarks:
            self._undo.append(inverse)
            self._redo.clear()

    def _move_step(self, source: list[_Step], target: list[_Step]) -> np.ndarray:
        if not source:
            return np.zeros(0, dtype=np.int64)
        target.append(self._apply(source.pop()))
        return target[-1].items

    def _apply(self, step: _Step) -> _Step:
        """Apply `step`, and return its inverse."""
        inverse = _Step(step.items, self.codes[step.items], {item: self.get_remarks(item) for item in step.remarks})
        self.codes[step.items] = step.codes
        for item, remarks in step.remarks.items():
            self._put_remarks(item, remarks)
        return inverse

    def _put_remarks(self, item: int, remarks: Remarks) -> None:
        if remarks:
            self.remarks[item] = remarks
        else:
            self.remarks.pop(item, None)


def store_corrections(corrections: Corrections) -> dict[str, Any]:
    return {str(item): _to_correction_records(entries) for item, entries in corrections.items()}


def load_corrections(stored: Mapping[str, Any]) -> Corrections:
    return {int(item): _from_correction_records(entries) for item, entries in stored.items()}


def _to_correction_records(corrections: Sequence[Correction]) -> list[dict[str, Any]]:
    return [
        {"column": entry.column, "was": entry.was, "text": entry.text, "why": entry.why}
        | ({"is_proposed": True} if entry.is_proposed else {})
        for entry in corrections
    ]


def _from_correction_records(stored: Sequence[Mapping[str, Any]]) -> tuple[Correction, ...]:
    return tuple(
        Correction(
            str(entry["column"]),
            str(entry["was"]),
            str(entry["text"]),
            str(entry["why"]),
            bool(entry.get("is_proposed")),
        )
        for entry in stored
    )
