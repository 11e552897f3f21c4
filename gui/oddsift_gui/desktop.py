"""Opens a file or a directory in the system's default application."""

from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices


def open_in_default_application(path: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(path))
