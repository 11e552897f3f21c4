"""The parts of the main window that an open document uses."""

from dataclasses import dataclass

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMainWindow, QMenu

from oddsift_gui.widgets.banners import Banners


@dataclass(frozen=True)
class WindowContext:
    window: QMainWindow
    banners: Banners
    export_menu: QMenu
    full_paths: QAction  # checked if reports may show absolute data paths
