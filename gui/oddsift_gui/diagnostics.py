"""The log file, and the reporting of unhandled exceptions."""

import logging
import traceback
from contextlib import suppress
from logging.handlers import RotatingFileHandler

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget

from oddsift.folders import get_user_directory
from oddsift_gui.desktop import open_in_default_application

log = logging.getLogger("oddsift")


def configure_logging() -> None:
    with suppress(OSError):  # a read-only home directory must not prevent start-up
        get_user_directory("log").mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(get_user_directory("log") / "oddsift.log", "a", 1_000_000, 2, encoding="utf-8")
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        log.addHandler(handler)
        log.setLevel(logging.INFO)


def open_log_directory() -> None:
    open_in_default_application(get_user_directory("log"))


def report_crash(parent: QWidget, error: BaseException) -> None:
    log.error("Unexpected error", exc_info=error)
    if any(box.isVisible() for box in parent.findChildren(QMessageBox, "crash")):
        return  # an exception in a paint handler recurs many times a second
    box = QMessageBox(QMessageBox.Icon.Warning, "Oddsift", "Something went wrong inside Oddsift.", parent=parent)
    box.setObjectName("crash")
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setInformativeText(
        "That step was not finished, but your files and verdicts are as they were, and you can carry on. "
        "The details are in the log: please include them if you report this."
    )
    box.setDetailedText("".join(traceback.format_exception(error)))
    box.addButton(QMessageBox.StandardButton.Close)
    box.addButton("Open the log folder", QMessageBox.ButtonRole.HelpRole).clicked.connect(open_log_directory)
    box.open()
