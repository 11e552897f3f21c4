"""An open session in the main window: its workspace and title, reloading, and closing without data loss."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QApplication, QDialog

from oddsift_gui import preferences
from oddsift_gui.panels.workspace import Workspace
from oddsift_gui.shell.exports import Exports
from oddsift_gui.shell.frame import WindowContext
from oddsift_gui.shell.messages import Messages
from oddsift_gui.state.import_memory import get_opened_paths
from oddsift_gui.state.request import Request
from oddsift_gui.state.session import Session
from oddsift_gui.widgets import dialogs
from oddsift_gui.widgets.figure_view import FigureView

VIEW_EXECUTORS = ("views", "item", "slow views")
WRITE_EXECUTORS = ("files", "autosave")
FILE_LEVEL_OPTIONS = ("missing", "decimal", "annotations")


class Document(QObject):
    changed = Signal()
    import_requested = Signal(object)  # a Request whose options the user wants to adjust
    open_requested = Signal(object)  # a Request

    def __init__(self, session: Session, frame: WindowContext) -> None:
        super().__init__()
        self.session, self._window, self._banners = session, frame.window, frame.banners
        self._deferred_callback: Callable[[], object] | None = None  # runs when a modal dialog closes
        self.exports = Exports(session, frame)
        self.workspace = Workspace(session, frame.export_menu)
        for signal in (session.result_changed, session.verdicts.changed, self.workspace.views.changed):
            signal.connect(self._update_title)
        session.reopen_requested.connect(self.open_requested)
        self.workspace.import_requested.connect(self.adjust_import)
        if len(paths := session.loaded.request.paths) == 1:
            preferences.add_recent_path(paths[0])
        self._update_title()
        self._messages = Messages(session, frame, self)
        self._messages.receipt_requested.connect(self.workspace.show_import_log)
        self._messages.import_requested.connect(self.adjust_import)
        self._messages.reload_requested.connect(self.reload)
        self._messages.sheet_requested.connect(self.read_sheet)
        self._messages.layout_requested.connect(self._apply_layout)

    @property
    def is_safe_to_close(self) -> bool:
        """Whether there are no unsaved changes and no pending writes."""
        self.session.note_commit_requested.emit()
        return not (self.session.unsaved or any(map(self.session.jobs.get_executor_jobs, WRITE_EXECUTORS)))

    @property
    def has_verdicts(self) -> bool:
        return bool(self.session.verdicts.review.codes.any())

    @property
    def has_cells(self) -> bool:
        return bool(self.session.dataset.roles)

    @property
    def has_plot(self) -> bool:
        return self.workspace.views.current.findChild(FigureView) is not None

    @property
    def plot(self) -> FigureView:
        """The plot that has the focus, or else the plot of the current view."""
        focused = QApplication.focusWidget()
        plot = focused if isinstance(focused, FigureView) else self.workspace.views.current.findChild(FigureView)
        assert plot is not None
        return plot

    def adjust_import(self) -> None:
        source = self.session.dataset.source
        self.import_requested.emit(
            Request(get_opened_paths(source), self.session.loaded.request.text, "", source.options)
        )

    def reload(self) -> None:
        source = self.session.dataset.source
        self.open_requested.emit(
            Request(get_opened_paths(source), options=source.options, part=(source.sheet, source.block))
        )

    def read_sheet(self, sheet: str) -> None:
        """Open `sheet`, keeping only the file-level options: row and column options refer to the previous sheet."""
        source = self.session.dataset.source
        file_options = {name: value for name, value in source.options.items() if name in FILE_LEVEL_OPTIONS}
        self.open_requested.emit(Request(get_opened_paths(source), options={**file_options, "sheet": sheet}))

    def take_verdicts(self) -> None:
        def import_verdicts(paths: list[str]) -> None:
            self.session.verdicts.import_from(Path(paths[0]), self._messages.report_imported_verdicts)

        dialogs.ask_paths(self._window, "Choose a project, or a table of verdicts", import_verdicts)

    def undo(self) -> None:
        self._window.statusBar().clearMessage()
        self.session.selection.select(self.session.verdicts.undo())

    def redo(self) -> None:
        self.session.selection.select(self.session.verdicts.redo())

    def select_listed(self) -> None:
        self.session.selection.select(self.session.listing.items)

    def select_flagged(self) -> None:
        result = self.session.result
        self.session.selection.select(result.order[: np.count_nonzero(result.flagged)])

    def transfer_to(self, successor: Session, callback: Callable[[], object]) -> None:
        """Transfer the review to `successor`, a new import of the same data, and then call `callback`."""
        assert successor.loaded.changes is not None
        self._run_when_idle(
            partial(self.session.verdicts.transfer_to, successor.verdicts, successor.loaded.changes, callback)
        )

    def leave(self, callback: Callable[[], object], on_cancelled: Callable[[], object] | None = None) -> None:
        """Prompt for unsaved changes, wait for pending writes, and call `callback`; or `on_cancelled` if the user
        cancels.
        """

        def proceed() -> None:
            if self.session.verdicts.unsaved:  # the user made changes during a long write
                self.leave(callback, on_cancelled)
            else:
                callback()

        self.session.note_commit_requested.emit()
        finish = partial(self._run_when_idle, proceed)
        if not self.session.unsaved:
            finish()
            return

        def discard() -> None:
            self.session.verdicts.revert()
            finish()

        text = "Your verdicts, notes, corrections, log, layout and settings are lost unless you save them in a project."
        answers: dict[str, Callable[[], object]] = {"Save": partial(self.exports.save, finish), "Don't save": discard}
        title = f"Save your work on “{self.session.dataset.source.name}”?"
        dialogs.ask_question(self._window, title, text, answers, dismissed=on_cancelled)

    def close(self) -> None:
        self._deferred_callback = None
        self.session.jobs.cancel(self)
        self.session.jobs.cancel_executor_jobs(VIEW_EXECUTORS)
        self._messages.source_watch.stop()
        self.session.close()
        self.workspace.hide()
        self.workspace.deleteLater()
        self.deleteLater()

    def _apply_layout(self, entries: tuple[str, ...]) -> None:
        self.open_requested.emit(Request(self.session.dataset.source.paths, layout=entries))

    def _run_when_idle(self, callback: Callable[[], object], executor_names: tuple[str, ...] = WRITE_EXECUTORS) -> None:
        """Call `callback` once `executor_names` have drained their queues and no modal dialog is open.

        A dialog's answer would refer to this data.
        """
        self._deferred_callback = None
        if executor_names:
            self.session.jobs.start(
                self,
                lambda _: None,
                lambda _: self._run_when_idle(callback, executor_names[1:]),
                executor_name=executor_names[0],
            )
        elif modal_dialogs := [
            dialog for dialog in self._window.findChildren(QDialog) if dialog.isVisible() and dialog.isModal()
        ]:
            self._deferred_callback = callback
            modal_dialogs[0].finished.connect(self._resume, Qt.ConnectionType.QueuedConnection)
        else:
            self.session.note_commit_requested.emit()
            callback()

    def _resume(self) -> None:
        if self._deferred_callback:
            self._run_when_idle(self._deferred_callback)

    def _update_title(self) -> None:
        path = self.session.verdicts.project_path
        name = path.name if path else self.session.dataset.source.name
        self._window.setWindowTitle(f"{name.replace('[*]', '')}[*] – Oddsift")
        self._window.setWindowModified(self.session.unsaved)
        self.changed.emit()
