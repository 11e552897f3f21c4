"""A small read-only table of text."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, Qt
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from oddsift_gui.widgets.basic import format_tooltip
from oddsift_gui.widgets.item_grid import NO_PARENT, Index

Rows = Sequence[Sequence[str]]
DISPLAY_ROLE = Qt.ItemDataRole.DisplayRole.value
TOOLTIP_ROLE = Qt.ItemDataRole.ToolTipRole.value
ROW_HEIGHT = 24
MAX_COLUMN_WIDTH = 300
COLUMN_PADDING = 8


class TextModel(QAbstractTableModel):
    headers: Sequence[str] = ()
    rows: Rows = ()

    def rowCount(self, parent: Index = NO_PARENT) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index = NO_PARENT) -> int:
        return len(self.headers)

    def data(self, index: Index, role: int = 0) -> Any:
        if role not in (DISPLAY_ROLE, TOOLTIP_ROLE):
            return None
        text = self.rows[index.row()][index.column()]
        return text if role == DISPLAY_ROLE else format_tooltip(text)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        return self.headers[section] if role == DISPLAY_ROLE and orientation == Qt.Orientation.Horizontal else None


class TextTable(QTableView):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.text = TextModel(self)
        self.setModel(self.text)
        self.setAccessibleName(name)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
        header = self.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignBottom)
        header.setHighlightSections(False)
        header.setResizeContentsPrecision(20)
        header.setMaximumSectionSize(MAX_COLUMN_WIDTH)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Interactive)

    def show_rows(self, headers: Sequence[str], rows: Rows) -> None:
        self.text.beginResetModel()
        self.text.headers, self.text.rows = headers, rows
        self.text.endResetModel()
        self.resizeColumnsToContents()

    def sizeHintForColumn(self, column: int) -> int:
        return super().sizeHintForColumn(column) + COLUMN_PADDING
