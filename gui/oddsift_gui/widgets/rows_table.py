"""A read-only table of `TextRows`, in which the rows with an alert are highlighted."""

from functools import lru_cache
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor

from oddsift_gui.style import get_current_theme
from oddsift_gui.tables.rows import TextRows
from oddsift_gui.widgets.item_grid import NO_PARENT, Index
from oddsift_gui.widgets.text_table import DISPLAY_ROLE, TextModel, TextTable

FOREGROUND_ROLE = Qt.ItemDataRole.ForegroundRole.value
ROW_CACHE_SIZE = 200


class RowsModel(TextModel):
    shown: TextRows | None = None

    def show(self, rows: TextRows) -> None:
        self.beginResetModel()
        self.shown, self.headers, self._cells = rows, rows.headers, lru_cache(ROW_CACHE_SIZE)(rows.__getitem__)
        self.endResetModel()

    def rowCount(self, parent: Index = NO_PARENT) -> int:
        return len(self.shown or ())

    def data(self, index: Index, role: int = 0) -> Any:
        if role == FOREGROUND_ROLE and self.shown and self.shown.alerts[index.row()]:
            return QColor(get_current_theme().alert)
        return self._cells(index.row())[index.column()] if role == DISPLAY_ROLE else None


class RowsTable(TextTable):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.text = self.rows = RowsModel(self)
        self.setModel(self.rows)
        self.horizontalHeader().setStretchLastSection(True)

    def show_text(self, rows: TextRows) -> None:
        self.rows.show(rows)
        self.resizeColumnsToContents()
