"""The review of the open data, logged and autosaved after every change."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, Signal

from oddsift.data import Dataset
from oddsift.data.following import Changes, match_datasets
from oddsift.errors import OddsiftError
from oddsift.progress import Progress
from oddsift.project import Autosave, Recovery, Review, SavedFile, Verdict, list_pending_recoveries, load_project
from oddsift.project.corrections import create_corrections
from oddsift.project.logbook import log_changes, log_source
from oddsift.project.marks import apply_absent_by_id, find_common_base, merge_and_log, merge_metadata, transfer_review
from oddsift.project.record import ReviewMetadata
from oddsift.project.verdict_files import import_verdicts
from oddsift.results.change_texts import changes_text
from oddsift.results.finding import Edit
from oddsift_gui.jobs import Jobs

VERDICT_LABELS: dict[Verdict, str] = {"keep": "Keep", "exclude": "Exclude", "unsure": "Unsure"}
VERDICT_COLORS: dict[Verdict, str] = {"keep": "good", "exclude": "alert", "unsure": "accent"}
DIGEST_PREFIX_LENGTH = 12


class Verdicts(QObject):
    changed = Signal()

    def __init__(self, jobs: Jobs, dataset: Dataset, review: Review, file: SavedFile | None, parent: QObject) -> None:
        super().__init__(parent)
        self.review, self.file, self.autosave = review, file, Autosave(dataset)
        self._jobs, self._dataset, self._saved = jobs, dataset, review.copy()
        self._recovered: tuple[Recovery, ...] = ()  # deleted once this window's autosave holds their verdicts

    @property
    def project_path(self) -> Path | None:
        return self.file.path if self.file else None

    @property
    def unsaved(self) -> bool:
        return not self.review.has_same_record(self._saved)

    def mark(
        self, items: np.ndarray, verdict: Verdict | None = None, note: str | None = None, cause: str | None = None
    ) -> None:
        with self._log_changes():
            self.review.mark(items, verdict, note, cause)

    def correct(self, edits: Sequence[Edit], why: str, is_proposed: bool) -> None:
        with self._log_changes():
            self.review.correct(create_corrections(self._dataset, edits, why, is_proposed))

    def describe(self, study: ReviewMetadata) -> None:
        with self._log_changes():
            self.review.study = study

    def adopt(self, other: Review) -> None:
        self.review.adopt(other)
        self._autosave_and_notify()

    def run_on_copy[T](
        self, work: Callable[[Review, Progress], T], done: Callable[[T], object], title: str = ""
    ) -> None:
        """Run `work` on a copy of the review, and retry if the user has changed the review in the meantime."""
        review = self.review.copy()

        def finish(result: T) -> None:
            if review == self.review and review.log is self.review.log:
                done(result)
            else:
                self.run_on_copy(work, done, title)

        self._jobs.start((self, work), partial(work, review.copy()), finish, executor_name="files", title=title)

    def find_recoveries(self, on_found: Callable[[list[Recovery], list[Recovery]], object]) -> None:
        """Call `on_found` with the recoveries of this exact data and project, and with the others of the same paths."""
        dataset, project = self._dataset, self.project_path

        def search(_: Progress) -> tuple[list[Recovery], list[Recovery]]:
            pending = list_pending_recoveries()
            matching = [recovery for recovery in pending if recovery.is_for(dataset, project)]
            paths = dataset.source.paths
            related = [
                recovery for recovery in pending if recovery not in matching and paths and recovery.paths == paths
            ]
            return matching, [recovery for recovery in related if not recovery.is_of_other_table(dataset)]

        self._jobs.start(self, search, lambda recoveries: on_found(*recoveries), executor_name="autosave")

    def restore(self, recovery: Recovery, on_restored: Callable[[np.ndarray], object]) -> None:
        """Apply `recovery`. `on_restored` receives the items on which a decision saved since then takes precedence."""

        def adopt(restored: tuple[Review, np.ndarray]) -> None:
            self._recovered += (recovery,)
            self.adopt(restored[0])
            on_restored(restored[1])

        self.run_on_copy(lambda review, _: recovery.restore(review, self._dataset), adopt)

    def apply_absent_by_id(self) -> None:
        self.run_on_copy(lambda review, _: apply_absent_by_id(review, self._dataset), self.adopt)

    def import_from(self, path: Path, on_imported: Callable[[str], object]) -> None:
        def adopt(imported: tuple[Review, str]) -> None:
            self.adopt(imported[0])
            on_imported(imported[1])

        self.run_on_copy(partial(import_verdicts, path, self._dataset), adopt, "Reading the verdicts")

    def transfer_to(self, successor: Verdicts, changes: Changes, on_done: Callable[[], object]) -> None:
        """Transfer the review and the project file to `successor`, which belongs to a new import of the same data."""
        old, new, saved = self._dataset, successor._dataset, self._saved

        def transfer(review: Review, _: Progress) -> list[Review]:
            if review.log and old.source.sha256 != new.source.sha256:
                old_digest, new_digest = (
                    f"SHA-256 {dataset.source.sha256[:DIGEST_PREFIX_LENGTH]}…" for dataset in (old, new)
                )
                log_source(review, old_digest, new_digest, f"Read again. {changes_text(changes)}")
            return [transfer_review(version, old, new, changes) for version in (review, saved)]

        def assign_to_successor(reviews: list[Review]) -> None:
            (successor.review, successor._saved), successor.file = reviews, self.file
            successor._autosave_and_notify()
            self.revert()
            on_done()

        self.run_on_copy(transfer, assign_to_successor)

    def merge_with_file(self, on_done: Callable[[], object]) -> None:
        """Merge the changes that another process has saved to the project file, and then call `on_done`."""
        assert self.file is not None
        dataset, base, path = self._dataset, self._saved, self.file.path

        def merge(ours: Review, progress: Progress) -> tuple[Review, Review, SavedFile | None]:
            project = load_project(path, progress)
            changes = match_datasets(project.result.dataset, dataset)
            if not changes.is_same_table:
                raise OddsiftError(
                    f"“{path.name}” now holds other data ({project.dataset.source.name}), which a merge would replace. "
                    "Save this project under another name."
                )
            theirs = transfer_review(project.review, project.result.dataset, dataset, changes)
            return merge_and_log(find_common_base(base, theirs), ours, theirs, dataset.ids)[0], theirs, project.saved

        def adopt(merge_result: tuple[Review, Review, SavedFile | None]) -> None:
            merged, self._saved, self.file = merge_result
            self.adopt(merged)
            on_done()

        self.run_on_copy(merge, adopt, "Merging")

    def revert(self) -> None:
        self.adopt(self._saved)

    def revert_change(self, before: Review, after: Review) -> None:
        """Reverse an earlier change from `before` to `after`, and keep what the user has done since."""
        review, reverted = self.review, before.copy()
        for item in review.find_differing_items(after).tolist():
            reverted.put(item, review.verdict(item), review.get_remarks(item))
        reverted.study = merge_metadata(after.study, review.study, before.study)
        reverted.log += review.log[len(after.log) :]
        self.adopt(reverted)

    def undo(self) -> np.ndarray:
        """Return the indices of the changed items, as `redo` does."""
        return self._apply_history_step(self.review.undo, "Undone")

    def redo(self) -> np.ndarray:
        return self._apply_history_step(self.review.redo, "Redone")

    def saved(self, review: Review, file: SavedFile) -> None:
        self._saved, self.file = review, file
        self._autosave_and_notify()

    def _apply_history_step(self, apply_step: Callable[[], np.ndarray], reason: str) -> np.ndarray:
        before = self.review.copy()
        with self._log_changes(reason):
            affected_items = apply_step()
        return affected_items[np.isin(affected_items, self.review.find_differing_items(before))]

    @contextmanager
    def _log_changes(self, reason: str = "") -> Iterator[None]:
        before = self.review.copy()
        yield
        log_changes(before, self.review, self._dataset.ids, reason)
        self._autosave_and_notify()

    def _autosave_and_notify(self) -> None:
        work = partial(
            _write_autosave, self.autosave, self.review.copy(), self._saved, self.project_path, self._recovered
        )
        self._jobs.start(self.autosave, work, executor_name="autosave")
        self.changed.emit()


def _write_autosave(
    autosave: Autosave,
    review: Review,
    saved: Review,
    project: Path | None,
    recovered: tuple[Recovery, ...],
    _: Progress,
) -> None:
    try:
        if review.has_same_record(saved):
            autosave.discard()
        else:
            autosave.write(review, saved, project)
        for recovery in recovered:
            recovery.discard()
    except (OSError, OddsiftError) as error:
        raise OddsiftError(f"Your verdicts could not be autosaved, so save the project soon. {error}") from error
