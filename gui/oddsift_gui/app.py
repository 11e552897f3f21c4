"""Starts the window."""

import sys

from PySide6.QtCore import QEvent, Signal
from PySide6.QtGui import QFileOpenEvent, QIcon
from PySide6.QtWidgets import QApplication

from oddsift import __version__
from oddsift_gui import diagnostics, preferences, style
from oddsift_gui.shell.window import MainWindow

# How long the GUI thread waits for the GIL each time Qt calls into Python while a worker is busy.
# Windows waits in whole milliseconds, and would round a shorter interval down to a busy loop.
SWITCH_INTERVAL_SECONDS = 0.001 if sys.platform == "win32" else 0.0002


class Application(QApplication):
    file_opened = Signal(list)  # macOS sends a double-clicked file as an event

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self.file_opened.emit([event.file()])
        return super().event(event)


def open_window(path: str | None = None) -> MainWindow:
    """Show a window in the running application."""
    style.apply_appearance(preferences.get_appearance())
    window = MainWindow()
    window.show()
    if path:
        window.opener.open_paths([path])
    return window


def create_application() -> Application:
    sys.setswitchinterval(SWITCH_INTERVAL_SECONDS)
    application = Application(sys.argv[:1])
    application.setApplicationName("Oddsift")
    application.setApplicationVersion(__version__)
    application.setDesktopFileName("oddsift")
    application.setWindowIcon(QIcon(str(style.RESOURCE_DIRECTORY / "icon.svg")))
    application.styleHints().colorSchemeChanged.connect(lambda: style.apply_appearance(preferences.get_appearance()))
    return application


def run(path: str | None = None) -> int:
    diagnostics.configure_logging()
    application = create_application()
    window = open_window(path)
    application.file_opened.connect(window.opener.open_paths)
    sys.excepthook = lambda _type, error, _traceback: window.jobs.crashed.emit(error)
    try:
        return application.exec()
    finally:
        window.jobs.shut_down()
