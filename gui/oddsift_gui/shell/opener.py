"""Opens dropped, pasted or chosen data, and produces a session with its first result."""

import gc
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QMimeData, QObject, Qt, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from oddsift.errors import AmbiguousError, OddsiftError
from oddsift.progress import Progress
from oddsift_gui.jobs import Jobs
from oddsift_gui.shell.comparing import ReferenceComparison, format_offer
from oddsift_gui.shell.unsaved import UnsavedVerdicts
from oddsift_gui.state.request import Request
from oddsift_gui.widgets import dialogs
from oddsift_gui.widgets.banners import Banners

if TYPE_CHECKING:
    from oddsift.project import Recovery
    from oddsift_gui.state.loading import LoadedData
    from oddsift_gui.state.session import Session

# Imported on a worker while the start screen is shown. The GUI thread imports from them only after that.
HEAVY_MODULES = (
    "oddsift.readers.dataset_reader",
    "oddsift_gui.state.session",
    "oddsift_gui.panels.workspace",
    "oddsift_gui.shell.document",
    "oddsift_gui.routine.window",
)
PRELOAD_JOB_KEY = "warm up"


class Opener(QObject):
    """The current session stays open until the new one has a result."""

    opening = Signal(str)  # the name of what is being opened; empty once that has ended
    opened = Signal(object)  # a Session

    def __init__(self, jobs: Jobs, banners: Banners, window: QWidget) -> None:
        super().__init__(window)
        self._jobs, self._banners, self._window = jobs, banners, window
        self._pending: Session | None = None
        self._request: Request | None = None  # the latest
        self.current: Session | None = None
        self.comparison = ReferenceComparison(jobs, banners, self)
        self._unsaved = UnsavedVerdicts(jobs, banners, window)
        self._unsaved.open_requested.connect(self.open)
        jobs.start(PRELOAD_JOB_KEY, _preload_modules, self._offer_recovery, executor_name="analysis")

    def run_after_preload(self, callback: Callable[[], object]) -> None:
        """Call `callback` once HEAVY_MODULES have been imported."""
        if self._jobs.is_running(PRELOAD_JOB_KEY):
            self._jobs.start(callback, lambda _: None, lambda _: callback(), executor_name="analysis")
        else:
            callback()

    def choose_files(self) -> None:
        dialogs.ask_paths(self._window, "Open data or a project", self.open_paths)

    def choose_directory(self) -> None:
        dialogs.ask_paths(self._window, "Open a folder", self.open_paths, folder=True)

    def paste(self) -> None:
        clipboard = QGuiApplication.clipboard()
        if paths := get_local_paths(clipboard.mimeData()):
            self.open_paths(paths)
        elif clipboard.text().strip():
            self.open(Request(text=clipboard.text()))
        else:
            self._banners.tell("problem", "The clipboard holds no table. Copy the cells with their headers first.")

    def open_paths(self, paths: list[str]) -> None:
        self.open(Request(tuple(str(Path(path).absolute()) for path in paths)))

    def open_example(self, name: str) -> None:
        self.open(Request(example=name))

    def open(self, request: Request) -> None:
        self.cancel_opening()
        self._request = request
        if self.current:
            self.current.interrupt()
        self._banners.dismiss("problem", "recovery", "changes", "reference")
        self.opening.emit(request.name)
        work, on_error = (
            partial(_load, request, self.current.loaded if self.current else None),
            partial(self._handle_read_error, request),
        )
        self._jobs.start(self, work, self._analyse, on_error, executor_name="analysis", title="Opening")

    def follow(self, current: Session | None) -> None:
        """Set the `current` session, and restart any pending request: it was matched against the previous session."""
        self.current = current
        if self._request and (self._jobs.is_running(self) or (self._pending and self._pending.is_analysing)):
            self.open(self._request)

    def cancel_opening(self) -> None:
        self._jobs.cancel(self)
        if self._pending:
            self._pending.close()
        self._pending = None
        self.opening.emit("")

    def is_opening(self, key: object) -> bool:
        return key in (self, self._pending)

    def adjust_import(self, request: Request) -> None:
        from oddsift_gui.importing.dialog import ImportDialog
        from oddsift_gui.state.loading import get_options, get_source

        dialog = ImportDialog(self._jobs, get_source(request), get_options(request), self._window)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.accepted.connect(lambda: self.open(replace(request, options=dialog.options)))
        dialog.open()

    def _analyse(self, loaded: LoadedData) -> None:
        from oddsift_gui.state.session import Session

        session = self._pending = Session(self._jobs, loaded)
        session.result_changed.connect(self._emit_opened, Qt.ConnectionType.SingleShotConnection)
        session.refused.connect(self._handle_analysis_error)
        if loaded.request.reference and loaded.standard:
            self.comparison.run(session, loaded.request.reference, loaded.standard)
        else:
            session.start(self.current)

    def _emit_opened(self) -> None:
        session, self._pending = self._pending, None
        assert session is not None
        session.refused.disconnect(self._handle_analysis_error)
        self.opening.emit("")
        self.opened.emit(session)

    def _handle_read_error(self, request: Request, error: OddsiftError) -> None:
        from oddsift_gui.state.loading import get_options

        self.opening.emit("")
        if isinstance(error, AmbiguousError):
            answers = {
                meaning: partial(self.open, replace(request, options={**get_options(request), error.option: value}))
                for value, meaning in error.choices.items()
            }
            dialogs.ask_question(self._window, "This can be read in more than one way", str(error), answers)
        else:
            self._banners.tell("problem", str(error), self._build_error_actions(request), alert=True)
        if request.recovery:
            self._unsaved.offer_as_table(request.recovery, error)

    def _handle_analysis_error(self, error: OddsiftError) -> None:
        """Show `error`, and offer a reference: data with too few items can still be scored against one."""
        assert self._pending is not None
        self.opening.emit("")
        request = self._pending.loaded.request
        choose = partial(dialogs.ask_paths, self._window, "Choose known-good data", self._pending.compare_with_files)
        actions = {**self._build_error_actions(request), "Compare with a reference…": choose}
        if not request.reference and (compare_actions := self.comparison.build_compare_actions(self._pending)):
            self._banners.tell(
                "problem",
                f"{error} {format_offer(self._pending)}",
                compare_actions | self._build_error_actions(request),
            )
        else:
            self._banners.tell("problem", str(error), actions, alert=True)
        if request.recovery:
            self._unsaved.offer_as_table(request.recovery, error)

    def _build_error_actions(self, request: Request) -> dict:
        from oddsift.project import is_project

        is_readable = request.text or any(Path(path).exists() and not is_project(path) for path in request.paths)
        return {"Import options…": partial(self.adjust_import, request)} if is_readable else {}

    def _offer_recovery(self, recoveries: list[Recovery]) -> None:
        gc.freeze()  # the libraries' objects are never freed, so exclude them from garbage collection
        if self._request is None:
            self._unsaved.offer(recoveries)


def get_local_paths(mime_data: QMimeData | None) -> list[str]:
    return [url.toLocalFile() for url in mime_data.urls() if url.isLocalFile()] if mime_data else []


def _preload_modules(progress: Progress) -> list[Recovery]:
    for module in HEAVY_MODULES:
        import_module(module)
        progress("Starting")
    from oddsift.project import list_pending_recoveries

    return list_pending_recoveries()


def _load(request: Request, current_loaded: LoadedData | None, progress: Progress) -> LoadedData:
    from oddsift_gui.state.loading import load_request

    return load_request(request, progress, current_loaded)
