"""Scores the open data against a saved reference, and records the result in its history."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from oddsift.wording import format_list, select_plural_form
from oddsift_gui.jobs import Jobs
from oddsift_gui.widgets.banners import Banners
from oddsift_gui.widgets.basic import escape_mnemonics

if TYPE_CHECKING:
    from oddsift.results.result import Result
    from oddsift.routine.references import SavedReference
    from oddsift.routine.standard import ScoringReference
    from oddsift_gui.state.session import Session

MAX_OFFERED_REFERENCES = 3
BANNER_KEY = "reference"


class ReferenceComparison(QObject):
    recorded = Signal()
    charts_requested = Signal(object)  # a SavedReference

    def __init__(self, jobs: Jobs, banners: Banners, parent: QObject) -> None:
        super().__init__(parent)
        self._jobs, self._banners = jobs, banners
        self._last_reference: tuple[SavedReference, ScoringReference] | None = (
            None  # of this data, or of its last import
        )
        self._is_recorded = False

    def build_compare_actions(self, session: Session) -> dict[str, Callable[[], object]]:
        suitable = session.loaded.suitable[:MAX_OFFERED_REFERENCES]
        return {
            escape_mnemonics(f"Compare with “{reference.name}”"): partial(self.compare, session, reference)
            for reference in suitable
        }

    def compare(self, session: Session, reference: SavedReference) -> None:
        self._banners.dismiss(BANNER_KEY, "problem")
        run = partial(self.run, session, reference)
        self._jobs.start(session, reference.open, run, executor_name="analysis", title="Opening the reference")

    def run(self, session: Session, reference: SavedReference, standard: ScoringReference) -> None:
        self._last_reference, self._is_recorded = (reference, standard), False
        session.run(replace(standard.plan(), excluded=session.plan.excluded))

    def follow(self, session: Session) -> None:
        """Call this whenever `session` becomes the displayed session."""
        if self._last_reference and session.plan.reference is not self._last_reference[1].reference:
            self._last_reference = None
        self._is_recorded = False
        session.result_changed.connect(partial(self._record_result, session))
        self._record_result(session)
        if session.plan.reference is None and (actions := self.build_compare_actions(session)):
            self._banners.tell(BANNER_KEY, format_offer(session), actions)

    def _record_result(self, session: Session) -> None:
        if self._last_reference is None or self._is_recorded or session.result.preliminary:
            return
        (reference, standard), project = self._last_reference, session.project()
        if project.reference is not standard.reference or not standard.has_equivalent_settings(project.result.settings):
            return
        self._is_recorded = True

        def show_outcome(outcome: tuple[str, bool]) -> None:
            charts = {"Control charts": partial(self.charts_requested.emit, reference)}
            self._banners.tell(BANNER_KEY, outcome[0], charts, alert=outcome[1])
            self.recorded.emit()

        self._jobs.start(
            (self, session),
            lambda _: _record_in_history(reference, project.result),
            show_outcome,
            executor_name="files",
        )


def format_offer(session: Session) -> str:
    suitable = session.loaded.suitable
    names = format_list([f"“{reference.name}”" for reference in suitable], MAX_OFFERED_REFERENCES)
    references = select_plural_form(len(suitable), "reference", "references")
    return f"“{session.dataset.source.name}” has the same measurements as your {references} {names}."


def _record_in_history(reference: SavedReference, result: Result) -> tuple[str, bool]:
    """Record `result`, and return the message for the user and whether it is an alert."""
    from oddsift.routine.findings import summarize_entry

    return summarize_entry(reference, reference.record(result))
