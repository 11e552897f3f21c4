"""Autosaves unsaved verdicts, and recovers them after a crash.

Each window has its own file, which holds only the differences from its saved project.
"""

import hashlib
import json
import os
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from oddsift.data import Dataset
from oddsift.data.following import has_table
from oddsift.data.keys import get_item_keys
from oddsift.data.snapshot import Snapshot, sample_snapshot
from oddsift.folders import get_user_directory
from oddsift.project.logbook import merge_logs, subtract_log
from oddsift.project.marks import apply_marks, extract_marks, merge_and_log
from oddsift.project.record import Entry, ReviewMetadata
from oddsift.project.review import NO_REMARKS, Mark, Review, load_marks, store_marks
from oddsift.project.stored_snapshots import load_snapshot, store_snapshot
from oddsift.project.targets import write_atomically

VERSION = 2
_open_autosave_paths: set[Path] = set()  # by this process's own windows


@dataclass(frozen=True, eq=False)
class Recovery:
    """Verdicts that were never saved. Reopen `project` if there is one, else `paths` with `options`."""

    name: str
    paths: tuple[str, ...]
    options: dict[str, Any]
    project: str
    marks: tuple[Mark, ...]
    data: str  # a digest of the data, as it was read
    written: datetime
    file: Path
    part: tuple[str, int] | None = None  # the sheet and the block
    positional_review: Review | None = None  # version 1 identified items only by index
    study: ReviewMetadata | None = None  # None if it is as it was saved
    log: tuple[Entry, ...] = ()  # the entries since the last save
    # Autosaves of Oddsift 0.3.0 and earlier lack the following.
    snapshot: Snapshot | None = None  # of the data
    saved_marks: tuple[Mark, ...] | None = None  # what the first of `marks` replaced
    saved_study: ReviewMetadata | None = None
    applied_absent: frozenset[tuple[str, ...]] = frozenset()  # identities of saved marks that are no longer absent

    def is_for(self, dataset: Dataset, project: Path | None) -> bool:
        """Return whether the autosave belongs to exactly this `dataset` and `project` (None for no project)."""
        identity = (
            _compute_identity(dataset) if self.positional_review is None else _compute_version_1_identity(dataset)
        )
        return self.data == identity and (Path(self.project).resolve() if self.project else None) == (
            project and project.resolve()
        )

    def is_of_other_table(self, dataset: Dataset) -> bool:
        """Return whether `dataset` is known to be another table or a new run."""
        if self.snapshot is None or self.data == _compute_identity(dataset):
            return False
        return not (self.data.startswith(get_item_keys(dataset).sheet) or has_table(dataset, self.snapshot))

    def is_of_table(self, dataset: Dataset) -> bool:
        """Return whether `dataset` is known to be the table that was reviewed, or a revision of it."""
        if self.data in (_compute_identity(dataset), _compute_version_1_identity(dataset)):
            return True
        return self.snapshot is not None and has_table(dataset, self.snapshot)

    def restore(self, review: Review, dataset: Dataset) -> tuple[Review, np.ndarray]:
        """Return `review` with the unsaved decisions merged in, and the indices of the conflicting items.

        In a conflict `review` takes precedence, and the item's note records the autosave's value.
        """
        marks: Sequence[Mark] = self.marks
        if self.positional_review is not None and self.data == _compute_version_1_identity(dataset):
            # Version 1 stored the whole review, so an autosave of a project also records cleared verdicts.
            items = np.arange(len(review)) if self.project else np.flatnonzero(self.positional_review.reviewed)
            marks = extract_marks(self.positional_review, dataset, items)
        unsaved = apply_marks(review, marks, dataset)
        unsaved.study, unsaved.log = self.study or review.study, merge_logs(review.log, self.log)
        base = apply_marks(review, self._get_base_marks(marks, review), dataset)
        base.study = self.saved_study or review.study
        restored, conflicts = merge_and_log(base, review, unsaved, dataset.ids)
        restored.absent = tuple(mark for mark in unsaved.absent if mark.identity not in self.applied_absent)
        return restored, conflicts

    def _get_base_marks(self, marks: Sequence[Mark], review: Review) -> list[Mark]:
        """Return the merge base of the autosave's `marks`; an empty list if that is the state of `review`."""
        start_time = min([self.written.astimezone(), *(entry.time for entry in self.log)])
        if self.saved_marks is None and self.project and all(entry.time < start_time for entry in review.log):
            return []
        saved_marks = self.saved_marks or ()
        return [*saved_marks, *(replace(mark, verdict="", remarks=NO_REMARKS) for mark in marks[len(saved_marks) :])]

    def discard(self) -> None:
        self.file.unlink(missing_ok=True)


class Autosave:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._file = dataset, _get_autosave_directory() / f"{uuid.uuid4().hex}.json"
        _open_autosave_paths.add(self._file)

    def write(self, review: Review, saved: Review, project: Path | None = None) -> None:
        source = self._dataset.source
        items = review.find_differing_items(saved)
        marks = extract_marks(review, self._dataset, items)
        saved_marks = [
            replace(mark, verdict=saved.verdict(item), remarks=saved.get_remarks(item))
            for mark, item in zip(marks, items.tolist(), strict=True)
        ]
        saved_absent = set(saved.absent)
        mark_records, snapshots = store_marks([*marks, *(mark for mark in review.absent if mark not in saved_absent)])
        record = {
            "version": VERSION,
            "name": source.name,
            "paths": source.paths,
            "options": dict(source.options),
            "part": [source.sheet, source.block],
            "project": str(project or ""),
            "data": _compute_identity(self._dataset),
            "owner": [os.getpid(), psutil.Process().create_time()],
            "marks": mark_records,
            "snapshots": snapshots,
            "snapshot": store_snapshot(sample_snapshot(self._dataset)),
            "saved_marks": [mark.to_record() for mark in saved_marks],
            "saved_study": None if review.study == saved.study else saved.study.to_record(),
            "applied_absent": list(
                {mark.identity for mark in saved.absent} - {mark.identity for mark in review.absent}
            ),
            "study": None if review.study == saved.study else review.study.to_record(),
            "log": [entry.to_record() for entry in subtract_log(review.log, saved.log)],
        }
        self._file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with write_atomically(self._file) as temp_path:
            temp_path.write_text(json.dumps(record, default=str), encoding="utf-8")

    def discard(self) -> None:
        """Delete the file, once the verdicts are saved in a project or the user has discarded them."""
        self._file.unlink(missing_ok=True)

    def release(self) -> None:
        """Make the file available for recovery, after its window has closed."""
        _open_autosave_paths.discard(self._file)


def list_pending_recoveries() -> list[Recovery]:
    """Return the autosaves that no open window is using, newest first."""
    recoveries = filter(None, map(_read_recovery, _get_autosave_directory().glob("*.json")))
    return sorted(recoveries, key=lambda recovery: recovery.written, reverse=True)


def _get_autosave_directory() -> Path:
    return get_user_directory("data") / "autosave"


def _compute_identity(dataset: Dataset) -> str:
    source = dataset.source
    return f"{get_item_keys(dataset).sheet} {source.block} {sorted(source.options.get('where', ()))}"


def _compute_version_1_identity(dataset: Dataset) -> str:
    source = dataset.source
    identity = [source.sha256 or source.name, dataset.kind, len(dataset), sorted(source.options.items())]
    return hashlib.sha256(json.dumps(identity, default=str).encode()).hexdigest()[:32]


def _is_in_use(file: Path, record: Mapping[str, Any]) -> bool:
    pid, start_time = record.get("owner", (os.getpid(), 0))
    if pid == os.getpid():
        return file in _open_autosave_paths
    try:
        owner = psutil.Process(pid)
        return abs(owner.create_time() - start_time) < 1 and owner.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _load_saved_marks(records: Sequence[Mapping[str, Any]], marks: Sequence[Mark]) -> tuple[Mark, ...]:
    """Each of `records` is on the same item as the mark with its index."""
    return tuple(
        replace(Mark.from_record(record), item_key=marks[index].item_key) for index, record in enumerate(records)
    )


def _read_recovery(file: Path) -> Recovery | None:
    """Return None, and leave `file` untouched, if it is in use, corrupt or from a newer release."""
    try:
        record = json.loads(file.read_text(encoding="utf-8"))
        if record["version"] > VERSION or _is_in_use(file, record):
            return None
        source_fields = record["name"], tuple(record["paths"]), record["options"], record["project"]
        written = datetime.fromtimestamp(file.stat().st_mtime)
        if record["version"] > 1:
            marks = load_marks(record["marks"], record.get("snapshots", ()))
            return Recovery(
                *source_fields,
                marks,
                record["data"],
                written,
                file,
                tuple(record["part"]),
                study=ReviewMetadata.from_record(record["study"]) if record.get("study") else None,
                log=tuple(map(Entry.from_record, record.get("log", ()))),
                snapshot=load_snapshot(record["snapshot"]) if "snapshot" in record else None,
                saved_marks=_load_saved_marks(record["saved_marks"], marks) if "saved_marks" in record else None,
                saved_study=ReviewMetadata.from_record(record["saved_study"]) if record.get("saved_study") else None,
                applied_absent=frozenset(map(tuple, record.get("applied_absent", ()))),
            )
        review = Review.from_record(record["review"])
        marks = tuple(
            Mark(f"{file.stem} {item}", f"item {item + 1}", review.verdict(item), review.get_remarks(item))
            for item in np.flatnonzero(review.reviewed).tolist()
        )
        return Recovery(*source_fields, marks, file.stem, written, file, None, review)
    except OSError, ValueError, LookupError, TypeError, AttributeError:
        return None
