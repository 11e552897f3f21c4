"""Detects changes to the files of the open data."""

from collections.abc import Callable

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer

from oddsift.data import Source
from oddsift.project.project import get_source_state
from oddsift_gui.jobs import Jobs

DEBOUNCE_INTERVAL_MS = 500  # programs save in several steps
MAX_WATCHED_PATHS = 50


class SourceWatch(QObject):
    """Calls `on_state_changed` with each new state of `source`."""

    def __init__(self, jobs: Jobs, source: Source, on_state_changed: Callable[[str], object], parent: QObject) -> None:
        super().__init__(parent)
        self._jobs, self._source, self._on_state_changed, self._state = jobs, source, on_state_changed, "same"
        self._watcher, self._timer = (
            QFileSystemWatcher(self),
            QTimer(self, singleShot=True, interval=DEBOUNCE_INTERVAL_MS),
        )
        for signal in (self._watcher.fileChanged, self._watcher.directoryChanged):
            signal.connect(lambda _: self._timer.start())
        self._timer.timeout.connect(self.check)
        self._add_paths()

    def check(self) -> None:
        self._jobs.start(self, lambda _: get_source_state(self._source), self._update_state, executor_name="slow views")

    def stop(self) -> None:
        self._watcher.blockSignals(True)
        self._timer.stop()
        self._jobs.cancel(self)

    def _add_paths(self) -> None:
        """Add the source's paths.

        A file that is saved by replacement is dropped by the watcher, and must be added again.
        """
        for path in self._source.paths[:MAX_WATCHED_PATHS]:
            self._watcher.addPath(path)

    def _update_state(self, state: str) -> None:
        self._add_paths()
        if state != self._state or state == "changed":
            self._state = state
            self._on_state_changed(state)
