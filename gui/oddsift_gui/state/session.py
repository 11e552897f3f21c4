"""One opened data set: its result, and the settings that the next result will have."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from oddsift import analysis, api
from oddsift.api import Plan
from oddsift.cache import Cache
from oddsift.errors import OddsiftError
from oddsift.project import Project, Reference, Review, SavedFile
from oddsift.project.corrections import apply_corrections
from oddsift.results.finding import Edit
from oddsift.results.result import MemberScores, Result
from oddsift_gui.diagnostics import log
from oddsift_gui.jobs import Job, Jobs
from oddsift_gui.state.listing import Listing
from oddsift_gui.state.loading import LoadedData, load_reference, precompute_properties, replace_dataset
from oddsift_gui.state.request import Request
from oddsift_gui.state.selection import Selection
from oddsift_gui.state.thumbnails import Thumbnails
from oddsift_gui.state.verdicts import Verdicts


class Session(QObject):
    """`result` exists from the first `result_changed` on; panels are only made after that.

    `dataset` is that of the result, with its corrections. Its items and columns are those that were read.
    """

    result_changed = Signal()
    plan_changed = Signal()
    refused = Signal(object)
    reopen_requested = Signal(object)  # a Request for this data with other columns
    corrected = Signal()  # by the user, just now
    note_commit_requested = Signal()  # a note that is still being typed must go into the review now

    result: Result

    def __init__(self, jobs: Jobs, loaded: LoadedData) -> None:
        super().__init__()
        self.jobs, self.loaded, self.dataset = jobs, loaded, loaded.dataset
        project = loaded.project
        self.cache = Cache(project.result.fitted if project else None)
        review, file = (project.review, project.saved) if project else (Review(len(self.dataset)), None)
        self.verdicts = Verdicts(jobs, self.dataset.as_read, review, file, self)
        self.selection = Selection(len(self.dataset), self)
        self.thumbnails = Thumbnails(jobs, self.dataset.content, self)
        self.listing = Listing(jobs, self.selection, self.verdicts, self)
        self.plan = self._shown_plan = Plan()
        self._saved_result = project.result if project else None
        self._is_plan_inherited = False  # whether the first plan came from an earlier reading of the data
        self._corrections = review.corrections  # those that the next result will have
        self.verdicts.changed.connect(self._handle_corrections_change)

    @property
    def is_analysing(self) -> bool:
        return self.jobs.is_running(self)

    @property
    def unsaved(self) -> bool:
        """Whether there are unsaved verdicts, a changed analysis in a saved project, or a layout without a
        source file.
        """
        if self.verdicts.file is not None:
            return self.verdicts.unsaved or self._saved_result is not self.result
        return self.verdicts.unsaved or (not self.dataset.source.paths and "layout" in self.dataset.source.options)

    @property
    def is_outdated(self) -> bool:
        """Whether the items that the user excludes now are not those that the result left out."""
        return not np.array_equal(
            self.verdicts.review.find_items_with_verdict("exclude"), np.flatnonzero(self.result.excluded)
        )

    @property
    def lacks_corrections(self) -> bool:
        """Whether the run for the latest corrections was cancelled or refused."""
        return not self.is_analysing and self.dataset.corrections != self._corrections

    @property
    def has_source(self) -> bool:
        return bool(self.dataset.source.paths or self.loaded.request.text)

    @property
    def stem(self) -> str:
        """The start of the names that are suggested for saved files."""
        return Path(self.verdicts.project_path or self.dataset.source.name).stem

    def start(self, predecessor: Session | None) -> None:
        """Show the saved result, or run the first analysis. Reloaded data inherits the settings of `predecessor`."""
        if project := self.loaded.project:
            self.plan = Plan.from_project(project)
            self._handle_result(project.result)
            if self.lacks_corrections:
                self.run()
        elif predecessor and (changes := self.loaded.changes) and predecessor.dataset.kind == self.dataset.kind:
            self._is_plan_inherited = True
            moved = (
                (int(changes.successors[item]), item_corrections)
                for item, item_corrections in predecessor._corrections.items()
            )
            self._corrections = {item: item_corrections for item, item_corrections in moved if item >= 0}
            excluded = changes.successors[list(predecessor.plan.excluded)]
            settings = {**predecessor.plan.settings, **(self.loaded.request.settings or {})}
            self.run(replace(predecessor.plan, settings=settings, excluded=tuple(excluded[excluded >= 0].tolist())))
        else:
            self.run()

    def project(self) -> Project:
        """A snapshot that is safe to hand to another thread."""
        project = Project(
            self.result, self.verdicts.review.copy(), self._shown_plan.reference, saved=self.verdicts.file
        )
        if self.loaded.project and self.loaded.project.result.base_scores is self.result.base_scores:
            return replace(project, analysed_by=self.loaded.project.analysed_by)
        return project

    def saved(self, project: Project, file: SavedFile) -> None:
        self._saved_result = project.result
        self.verdicts.saved(project.review, file)

    def correct(self, edits: Sequence[Edit], reason: str, is_proposed: bool = False) -> None:
        """The analysis then runs again. Raises OddsiftError for a text that its cell cannot hold."""
        self.selection.pin()
        self.verdicts.correct(edits, reason, is_proposed)
        self.corrected.emit()

    def change_settings(self, changes: Mapping[str, Any]) -> None:
        try:
            self.run(self.plan.changed(self.dataset, changes))
        except OddsiftError as error:
            self._handle_error(error)

    def set_error_rate(self, rate: float | None) -> None:
        """None is the default one. Nothing is fitted again."""
        rate_settings = {"error_rate": rate, "sensitivity": 0.0}
        self.plan, self._shown_plan = (
            plan.changed(self.dataset, rate_settings) for plan in (self.plan, self._shown_plan)
        )
        self._apply_planned_rate(self.result)

    def compare_with(self, reference: Reference | None = None, subset: str | None = None) -> None:
        """Learn what is normal from other data, from the items where COLUMN=VALUE, or from all the items."""
        # A rate an item is another thing than a rate among the flags, so a chosen one is not kept between them.
        rate = self.plan.settings.get("error_rate") if bool(reference) == bool(self.plan.reference) else None
        self.plan = replace(self.plan, reference=reference)
        self.change_settings({"reference_where": subset, "error_rate": rate})

    def compare_with_files(self, paths: list[str]) -> None:
        request, dataset = Request(tuple(paths)), self.dataset
        self.jobs.start(
            self,
            lambda job: load_reference(request, dataset, job),
            self.compare_with,
            self._handle_error,
            executor_name="analysis",
            title="Reading the reference",
        )

    def run_without_excluded(self) -> None:
        self.selection.is_automatic = True
        self.run(replace(self.plan, excluded=tuple(self.verdicts.review.find_items_with_verdict("exclude").tolist())))

    def run(self, plan: Plan | None = None) -> None:
        self.jobs.cancel((self, "every method"))
        self.plan = plan = plan or self.plan
        current_dataset, corrections, loaded = self.dataset, self._corrections, self.loaded
        cache, is_first_run = self.cache, not hasattr(self, "result")

        def task(job: Job) -> Result:
            dataset = apply_corrections(current_dataset, corrections)
            if dataset is not current_dataset:
                job.post(partial(setattr, self, "loaded"), replace_dataset(loaded, dataset))
            # Later runs keep the finished result on show, so that cancelling one loses nothing.
            on_preliminary = (
                (lambda result: job.post(self._handle_result, precompute_properties(result))) if is_first_run else None
            )
            return precompute_properties(api.run(dataset, plan, job, cache, on_preliminary))

        self.jobs.start(
            self, task, self._handle_result, self._handle_error, executor_name="analysis", title="Analysing"
        )
        self.plan_changed.emit()

    def run_all_methods(self, on_done: Callable[[tuple[MemberScores, ...]], object]) -> None:
        """Run on the analysis executor, whose cache it shares. Any new run cancels it."""
        task = partial(analysis.compare_methods, self.result, self._shown_plan.reference, cache=self.cache)
        self.jobs.start((self, "every method"), task, on_done, executor_name="analysis", title="Running every method")

    def interrupt(self) -> None:
        """Cancel the analyses and revert the plan."""
        self._cancel_analyses()
        self.revert_plan()

    def revert_plan(self) -> None:
        """Restore the plan of the displayed result."""
        self.plan = self._shown_plan
        self.plan_changed.emit()

    def close(self) -> None:
        self._cancel_analyses()
        self.jobs.cancel(self.verdicts)
        self.jobs.cancel((self, "error rate"))
        self.verdicts.autosave.release()
        self.deleteLater()

    def _cancel_analyses(self) -> None:
        self.jobs.cancel(self)
        self.jobs.cancel((self, "every method"))

    def _handle_corrections_change(self) -> None:
        if (corrections := self.verdicts.review.corrections) != self._corrections:
            self._corrections = corrections
            self.run()

    def _handle_error(self, error: OddsiftError) -> None:
        self.revert_plan()
        if self._is_plan_inherited:  # they no longer suit the data, as when their group column is now a measurement
            self._is_plan_inherited = False
            self.run()
        else:
            self.refused.emit(error)

    def _handle_result(self, result: Result) -> None:
        self._shown_plan, self._is_plan_inherited = self.plan, False
        self._publish_result(result)
        if not result.preliminary:
            log.info("Ranked %s: %s", self.dataset.source.name, result.headline)
        if self.plan.settings.get("error_rate") != result.settings.get("error_rate"):  # it was moved during the run
            self._apply_planned_rate(result)

    def _apply_planned_rate(self, result: Result) -> None:
        rate = self.plan.settings.get("error_rate")
        self.jobs.start(
            (self, "error rate"),
            lambda _: precompute_properties(result.with_error_rate(rate)),
            self._publish_result,
            executor_name="item",
        )

    def _publish_result(self, result: Result) -> None:
        self.jobs.cancel((self, "error rate"))
        self.result, self.dataset = result, result.dataset
        self.selection.suggest(int(result.order[np.argmin(result.excluded[result.order])]))
        self.listing.follow(result)
        self.result_changed.emit()
        self.plan_changed.emit()
