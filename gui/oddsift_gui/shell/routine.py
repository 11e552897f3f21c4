"""Routine checks in the main window. Cheap to import: their window and the watcher are created on first use."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QApplication, QMainWindow, QWidget

from oddsift.errors import OddsiftError
from oddsift.routine.events import Event, FileScored
from oddsift_gui.jobs import Jobs
from oddsift_gui.shell.opener import Opener
from oddsift_gui.state.request import Request
from oddsift_gui.widgets import dialogs
from oddsift_gui.widgets.banners import Banners
from oddsift_gui.widgets.basic import create_button, escape_mnemonics

if TYPE_CHECKING:
    from oddsift.routine.references import SavedReference
    from oddsift_gui.routine.forms import RoutineForm
    from oddsift_gui.routine.window import RoutineWindow
    from oddsift_gui.state.session import Session

FLAG_BANNER = "watch flag"
ENDED_BANNER = "watch ended"
PERSISTENT_BANNERS = (FLAG_BANNER, ENDED_BANNER)  # they are not about the open data, and outlive it
CLOSE_TIMEOUT_SECONDS = 3  # abandoning a watch that hangs on a network drive loses no data
STATUS_WIDTH = 520


class Routine(QObject):
    def __init__(self, main_window: QMainWindow, jobs: Jobs, banners: Banners, opener: Opener) -> None:
        super().__init__(main_window)
        self._main_window, self._jobs, self._banners, self._opener = main_window, jobs, banners, opener
        self.window: RoutineWindow | None = None
        self.status = create_button("", self.show_charts, "link")
        self.status.hide()
        opener.comparison.charts_requested.connect(self.show_charts)

    @property
    def is_watching(self) -> bool:
        return self.window is not None and self.window.watcher.config is not None

    def show_charts(self, reference: SavedReference | None = None) -> None:
        self._opener.run_after_preload(lambda: self._show_window().list_references(reference))

    def watch_directory(self, reference: SavedReference | None = None) -> None:
        def open_form() -> None:
            window = self._show_window()
            window.list_references(reference, None if self.is_watching else window.open_watch_form)

        self._opener.run_after_preload(open_form)

    def save_reference(self, session: Session) -> None:
        from oddsift.routine.findings import collect_flagged_cautions
        from oddsift.routine.references import save_reference
        from oddsift_gui.routine.forms import NameForm

        project = session.project()

        def save(form: RoutineForm, name: str) -> None:
            form.run(
                self._jobs, partial(save_reference, project, name), self._report_saved_reference, "Saving the reference"
            )

        text = (
            "Oddsift keeps a copy of this data and its settings, and offers it whenever you open a file with the "
            "same measurements. Nothing is learned from the items that you exclude."
        )
        text = " ".join([text, *collect_flagged_cautions(project)])
        NameForm(self._main_window, "Save as a reference", text, session.stem, "Save", save).open()

    def choose_reference(self, session: Session) -> None:
        from oddsift.routine.references import list_saved_references

        def prompt_for_reference(references: list[SavedReference]) -> None:
            if session is not self._opener.current:
                return
            if not references:
                self._banners.tell("problem", "No reference has been saved for this kind of data.")
                return
            answers = {
                reference.name: partial(self._opener.comparison.compare, session, reference) for reference in references
            }
            text = "Each item is judged against the reference, and is entered in its history."
            dialogs.ask_question(self._main_window, "Compare with which reference?", text, answers)

        def list_matching_references(_: object) -> list[SavedReference]:
            return [
                reference
                for reference in list_saved_references()
                if reference.signature["kind"] == session.dataset.kind
            ]

        self._jobs.start(self, list_matching_references, prompt_for_reference, executor_name="files")

    def confirm_stop(self, on_stopped: Callable[[], object]) -> None:
        def stop() -> None:
            assert self.window is not None
            self.window.watcher.stop()
            on_stopped()

        text = "Files that arrive while Oddsift is closed are judged when you watch the folder again."
        dialogs.ask_question(self._main_window, "Stop watching the folder?", text, {"Stop and quit": stop})

    def close(self) -> None:
        if self.window:
            self.window.close()
            self.window.watcher.wait(CLOSE_TIMEOUT_SECONDS)
            self.window.deleteLater()
            self.window = None

    def _show_window(self) -> RoutineWindow:
        if self.window is None:
            from oddsift_gui.routine.window import RoutineWindow

            self.window = RoutineWindow(self._jobs)
            self.window.open_requested.connect(self._open)
            self.window.watcher.changed.connect(self._show_status)
            self.window.watcher.event_received.connect(self._report_flagged_file)
            self.window.watcher.failed.connect(self._report_watch_error)
            self._opener.comparison.recorded.connect(self.window.schedule_refresh)
        _raise_window(self.window)
        return self.window

    def _open(self, paths: tuple[str, ...], reference: SavedReference) -> None:
        self._banners.dismiss(FLAG_BANNER)
        self._opener.open(Request(paths, reference=reference))
        _raise_window(self._main_window)

    def _report_saved_reference(self, reference: SavedReference) -> None:
        actions = {"Watch a folder…": partial(self.watch_directory, reference)}
        self._banners.tell("reference", f"Saved as the reference “{reference.name}”.", actions)
        if self.window:
            self.window.list_references(reference)

    def _show_status(self) -> None:
        assert self.window is not None
        watcher = self.window.watcher
        self.status.setVisible(self.is_watching)
        if watcher.config:
            for banners in (self._banners, self.window.banners):
                banners.dismiss(ENDED_BANNER)
            status_text = "held up" if watcher.active_errors else watcher.status_text
            text = f"Watching “{watcher.config.folder.name}”: {status_text}"
            elided_text = self.status.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, STATUS_WIDTH)
            self.status.setText(escape_mnemonics(elided_text))

    def _report_flagged_file(self, event: Event) -> None:
        assert self.window is not None
        if isinstance(event, FileScored) and event.needs_attention and (config := self.window.watcher.config):
            actions = {"Open it": partial(self._open, (str(event.path),), config.reference)}
            self._banners.tell(FLAG_BANNER, f"In the watched folder, {event.text}", actions, alert=True)
            self.window.banners.tell(FLAG_BANNER, event.text, actions, alert=True)
            QApplication.alert(self._main_window)

    def _report_watch_error(self, error: Exception) -> None:
        assert self.window is not None
        cause = str(error) if isinstance(error, OddsiftError) else "Something went wrong inside Oddsift."
        for banners in (self._banners, self.window.banners):
            banners.tell(ENDED_BANNER, f"The folder is not being watched. {cause}", alert=True)
        QApplication.alert(self._main_window)
        if not isinstance(error, OddsiftError):
            self._jobs.crashed.emit(error)


def _raise_window(window: QWidget) -> None:
    window.setWindowState(window.windowState() & ~Qt.WindowState.WindowMinimized)
    window.show()
    window.raise_()
    window.activateWindow()
