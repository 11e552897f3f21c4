"""Runs a directory watch on a dedicated thread, and exposes its state to the window."""

import sys
import threading
from collections import deque
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from oddsift.errors import Cancelled, OddsiftError
from oddsift.routine.events import Event, FileRejected, FileScored
from oddsift.routine.references import SavedReference
from oddsift.routine.watch import Watch
from oddsift.wording import format_count
from oddsift_gui.routine.notices import Notifier, show_desktop_notification

MAX_LISTED_REFUSALS = 50  # in the window; the file beside the log has them all


@dataclass(frozen=True)
class WatchConfig:
    reference: SavedReference
    folder: Path
    log: Path
    settling_time: float


class Watcher(QObject):
    """Watches one directory at a time. `config` is None while no watch is running."""

    changed = Signal()
    event_received = Signal(object)  # an Event
    failed = Signal(object)  # the exception that ended the watch
    _posted = Signal(object, object)
    _notice_requested = Signal(str, str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.config: WatchConfig | None = None
        self.active_errors: dict[str, str] = {}
        self.refusals: deque[tuple[datetime, FileRejected]] = deque(maxlen=MAX_LISTED_REFUSALS)
        self.scored_count = self.flagged_count = self.refused_count = 0
        self._is_ready, self._stop_event = False, threading.Event()
        self._thread: threading.Thread | None = None
        self._tray = None if sys.platform == "linux" else QSystemTrayIcon(QApplication.windowIcon(), self)
        self._posted.connect(self._receive, Qt.ConnectionType.QueuedConnection)
        self._notice_requested.connect(self._show_in_tray, Qt.ConnectionType.QueuedConnection)

    @property
    def status_text(self) -> str:
        if not self._is_ready:
            return "learning from the reference…"
        if not (self.scored_count or self.refused_count):
            return "waiting for files"
        flagged = f"{self.flagged_count:,} flagged" if self.flagged_count else "none flagged"
        refused = f", {self.refused_count:,} not judged" if self.refused_count else ""
        return f"{format_count(self.scored_count, 'file')} judged, {flagged}{refused}"

    def start(self, config: WatchConfig) -> None:
        self.stop()
        self.config, self._is_ready, self._stop_event = config, False, threading.Event()
        self.scored_count = self.flagged_count = self.refused_count = 0
        self._thread = threading.Thread(
            target=self._run_watch, args=(config, self._stop_event, self._thread), name="oddsift watch", daemon=True
        )
        self._thread.start()
        if self._tray:
            self._tray.show()
        self.changed.emit()

    def stop(self) -> None:
        """Request a stop without blocking, even if the thread is waiting for a network drive."""
        self._stop_event.set()
        self.config = None
        self.active_errors.clear()
        self.refusals.clear()
        if self._tray:
            self._tray.hide()
        self.changed.emit()

    def wait(self, timeout: float) -> None:
        if self._thread:
            self._thread.join(timeout)

    def _run_watch(
        self, config: WatchConfig, stop_event: threading.Event, previous_thread: threading.Thread | None
    ) -> None:
        notices = Notifier(self._notice_requested.emit if self._tray else show_desktop_notification)

        def progress(stage: str, fraction: float | None = None, loss: float | None = None) -> None:
            if stop_event.is_set():
                raise Cancelled

        def report_event(event: Event) -> None:
            self._posted.emit(stop_event, event)
            notices.handle_event(event)

        if previous_thread:  # it may still hold the same log
            previous_thread.join()
        try:
            watch = Watch(config.folder, config.log, report_event, config.reference.record, config.settling_time)
            with closing(watch), closing(notices):
                scorer = config.reference.open(progress).fit(progress)
                self._posted.emit(stop_event, None)
                watch.run(scorer, stop_event, progress)
        except Cancelled:
            return
        except Exception as error:
            self._posted.emit(stop_event, error.with_traceback(None) if isinstance(error, OddsiftError) else error)

    def _receive(self, stop_event: threading.Event, message: Event | Exception | None) -> None:
        """Handle a `message` from the watch thread. None means that the watch is ready."""
        if stop_event.is_set():
            return
        if isinstance(message, Exception):
            self.stop()
            self.failed.emit(message)
            return
        if message is None:
            self._is_ready = True
        else:
            self._record_event(message)
            self.event_received.emit(message)
        self.changed.emit()

    def _record_event(self, event: Event) -> None:
        if isinstance(event, FileScored):
            self.scored_count += 1
            self.flagged_count += event.needs_attention
        elif isinstance(event, FileRejected):
            self.refused_count += 1
            self.refusals.append((datetime.now(), event))
        elif event.is_resolved:
            self.active_errors.pop(event.about, None)
        else:
            self.active_errors[event.about] = event.text

    def _show_in_tray(self, title: str, text: str) -> None:
        if self._tray:
            self._tray.showMessage(title, text, QSystemTrayIcon.MessageIcon.Warning)
