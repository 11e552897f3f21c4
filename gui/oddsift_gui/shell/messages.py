"""Banners about the open data: its warnings, unsaved verdicts, and changes to its files."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal

from oddsift.errors import OddsiftError
from oddsift.project import Recovery, Review
from oddsift.project.marks import match_absent_by_id
from oddsift.project.project import format_source_warning
from oddsift.results.change_texts import absent_text, changes_text, format_conflicts
from oddsift.wording import format_count
from oddsift_gui.shell.exports import STATUS_TIMEOUT_MS
from oddsift_gui.shell.frame import WindowContext
from oddsift_gui.shell.source_watch import SourceWatch
from oddsift_gui.shell.unsaved import UnsavedVerdicts, format_unsaved_message
from oddsift_gui.state.session import Session
from oddsift_gui.widgets.banners import Actions
from oddsift_gui.widgets.basic import escape_mnemonics

MAX_OFFERED_SHEETS = 3


class Messages(QObject):
    receipt_requested = Signal()
    import_requested = Signal()
    reload_requested = Signal()
    sheet_requested = Signal(str)
    layout_requested = Signal(object)  # its entries

    def __init__(self, session: Session, frame: WindowContext, parent: QObject) -> None:
        super().__init__(parent)
        self._session, self._window, self._banners = session, frame.window, frame.banners
        self._warnings: list[str] = []
        self.source_watch = SourceWatch(session.jobs, session.dataset.source, self._report_source_state, self)
        session.result_changed.connect(self._show_warnings)
        session.refused.connect(frame.banners.show_problem)
        session.corrected.connect(self._report_correction)
        session.plan_changed.connect(self._on_plan_changed)
        self._show_warnings()
        loaded = session.loaded
        if loaded.project:
            self.source_watch.check()
        if loaded.changes:
            self._report_changes()
        if loaded.is_other_table or loaded.withheld_layout:
            self._report_other_table()
        if loaded.request.recovery and loaded.is_other_table:
            self._unsaved = UnsavedVerdicts(session.jobs, frame.banners, frame.window)
            self._unsaved.offer_as_table(loaded.request.recovery, OddsiftError(self._describe_other_table()))
        elif loaded.request.recovery:
            self._restore(loaded.request.recovery)
        elif not loaded.changes:
            session.verdicts.find_recoveries(self._handle_recoveries)

    def _on_plan_changed(self) -> None:
        if self._session.is_analysing:
            self._banners.dismiss("problem")

    def _report_correction(self) -> None:
        self._window.statusBar().showMessage(
            "Corrected here, not in your file. Edit > Undo takes it back.", STATUS_TIMEOUT_MS
        )

    def _show_warnings(self) -> None:
        """Show the result's warnings, unless they are unchanged since the last call."""
        result = self._session.result
        warnings = [note.text for note in result.all_notes if note.warning]
        if warnings == self._warnings:
            return
        self._warnings = warnings
        self._banners.dismiss("warnings")
        if warnings:
            first_warning = next(note for note in result.all_notes if note.warning)
            details_label = format_count(len(warnings) - 1, "more warning") if warnings[1:] else "Details"
            actions: dict[str, Callable[[], object]] = {
                escape_mnemonics(f"Read “{sheet}”"): partial(self.sheet_requested.emit, sheet)
                for sheet in first_warning.sheets[:MAX_OFFERED_SHEETS]
            }
            actions[details_label] = self.receipt_requested.emit
            if self._session.has_source and any(note.warning for note in result.dataset.receipt.notes):
                actions["Import options…"] = self.import_requested.emit
            self._banners.tell("warnings", warnings[0], actions, alert=True)

    def _handle_recoveries(self, matching: list[Recovery], related: list[Recovery]) -> None:
        """Restore the first of `matching`.

        Verdicts from another project or an earlier file version are only offered.
        """
        if matching and not self._session.verdicts.unsaved:
            self._restore(matching[0])
        elif others := matching + related:
            restore = partial(self._restore, others[0])
            self._banners.tell("recovery", format_unsaved_message(others[0]), {"Restore them here": restore})

    def _restore(self, recovery: Recovery) -> None:
        verdicts = self._session.verdicts
        before = verdicts.review.copy()

        def discard(restored: Review) -> None:
            verdicts.revert_change(before, restored)
            self._banners.dismiss("recovery")

        def report_restored(conflicts: np.ndarray) -> None:
            absent = absent_text([mark.name for mark in verdicts.review.absent if mark not in before.absent])
            effect_text = "are back" if len(verdicts.review.find_differing_items(before)) else "change nothing here"
            conflict_text = format_conflicts(self._session.dataset.ids[conflicts].tolist())
            text = " ".join(
                filter(
                    None,
                    (
                        f"Your unsaved verdicts from {recovery.written:%d %B, %H:%M} {effect_text}.",
                        conflict_text,
                        absent,
                    ),
                )
            )
            actions: Actions = {
                **self._build_absent_actions(),
                "Discard them": partial(discard, verdicts.review.copy()),
            }
            self._banners.tell("recovery", text, actions)

        verdicts.restore(recovery, report_restored)

    def _report_changes(self) -> None:
        changes, review = self._session.loaded.changes, self._session.verdicts.review
        assert changes is not None
        is_reload = self._session.loaded.request.part is not None
        if is_reload or review.absent or len(changes.changed):
            transfer_text = "Your verdicts have followed their items." if review.reviewed.any() else ""
            if review.corrections and review.corrections == self._session.dataset.applied:
                transfer_text = "Your verdicts and corrections have followed their items."
            parts = (
                changes_text(changes),
                self._describe_move(),
                transfer_text,
                absent_text([mark.name for mark in review.absent]),
            )
            actions = self._build_absent_actions()
            if len(affected := np.union1d(changes.changed, changes.added)):
                actions["Select them"] = partial(self._session.selection.select, affected)
            self._banners.tell("changes", " ".join(filter(None, parts)), actions)

    def report_imported_verdicts(self, text: str) -> None:
        self._banners.tell("changes", text, self._build_absent_actions())

    def _describe_move(self) -> str:
        source, part = self._session.dataset.source, self._session.loaded.request.part
        if part in (None, (source.sheet, source.block)):
            return ""
        return f"The table is now block {source.block} of “{source.sheet or source.name}”."

    def _describe_other_table(self) -> str:
        return f"“{self._session.dataset.source.name}” now holds another table or run."

    def _report_other_table(self) -> None:
        loaded, actions = self._session.loaded, dict[str, Callable[[], object]]()
        sentences = [self._describe_other_table()]
        if loaded.is_other_table:
            sentences.append("Verdicts, notes and corrections stay with the earlier data and its project.")
        if loaded.withheld_layout:
            sentences.append("The layout that you gave the earlier plate has not been applied.")
            if loaded.wells is not None:
                actions["Use that layout"] = partial(self.layout_requested.emit, loaded.withheld_layout)
        self._banners.tell("changes", " ".join(sentences), actions)

    def _build_absent_actions(self) -> dict[str, Callable[[], object]]:
        review = self._session.verdicts.review
        actions: dict[str, Callable[[], object]] = (
            {"List the absent": self.receipt_requested.emit} if review.absent else {}
        )
        if match_absent_by_id(review, self._session.dataset):
            actions["Apply by id"] = self._apply_by_id
        return actions

    def _apply_by_id(self) -> None:
        self._session.verdicts.apply_absent_by_id()
        self._banners.dismiss("changes", "recovery")

    def _report_source_state(self, state: str) -> None:
        self._banners.dismiss("source")
        if warning := format_source_warning(self._session.dataset.source, state):
            self._banners.tell("source", warning, {"Reload": self.reload_requested.emit} if state == "changed" else {})
