"""The panel's two tables: the file's own cells, and the columns with their roles."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QAbstractTableModel, Qt
from PySide6.QtGui import QFont, QPalette
from PySide6.QtWidgets import QApplication

from oddsift_gui.importing.choices import ROLE_LABELS
from oddsift_gui.widgets.item_grid import NO_PARENT, Index

if TYPE_CHECKING:
    from oddsift.readers.previewing import RawRow

Role = Qt.ItemDataRole


def _get_style_data(role: int, muted: bool, bold: bool = False) -> Any:
    if role == Role.ForegroundRole and muted:
        return QApplication.palette().brush(QPalette.ColorRole.PlaceholderText)
    if role == Role.FontRole and (bold or muted):
        font = QFont()
        font.setBold(bold)
        font.setItalic(muted)
        return font
    return None


class RawCells(QAbstractTableModel):
    """The header is bold, and rows that are not read are grey."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: Sequence[RawRow] = ()

    def show_rows(self, rows: Sequence[RawRow]) -> None:
        self.beginResetModel()
        self.rows = rows
        self.endResetModel()

    def rowCount(self, parent: Index = NO_PARENT) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index = NO_PARENT) -> int:
        return len(self.rows[0].cells) if self.rows else 0

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        row = self.rows[index.row()]
        if role == Role.DisplayRole:
            return row.cells[index.column()]
        return _get_style_data(role, muted=not row.use, bold=row.use == "header")

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if role != Role.DisplayRole:
            return None
        return str(self.rows[section].line if orientation == Qt.Orientation.Vertical else section + 1)


class ColumnRoles(QAbstractTableModel):
    """The names and roles of the columns whose name contains the search text."""

    def __init__(self) -> None:
        super().__init__()
        self.visible_columns: list[tuple[str, str]] = []

    def show_columns(self, names: Sequence[str], roles: Sequence[str], text: str) -> None:
        pairs = zip(names, roles or [""] * len(names), strict=True)
        visible_columns = [(name, role) for name, role in pairs if text.lower() in name.lower()]
        if visible_columns and [name for name, _ in visible_columns] == [name for name, _ in self.visible_columns]:
            # Avoid a model reset, which would clear the selection.
            self.visible_columns = visible_columns
            self.dataChanged.emit(self.index(0, 0), self.index(len(visible_columns) - 1, 1))
            return
        self.beginResetModel()
        self.visible_columns = visible_columns
        self.endResetModel()

    def rowCount(self, parent: Index = NO_PARENT) -> int:
        return len(self.visible_columns)

    def columnCount(self, parent: Index = NO_PARENT) -> int:
        return 2

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        name, column_role = self.visible_columns[index.row()]
        if role == Role.DisplayRole:
            return ROLE_LABELS.get(column_role, "") if index.column() else name
        return _get_style_data(role, muted=column_role == "annotation", bold=column_role == "id")

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        return (
            ("Column", "Role")[section]
            if role == Role.DisplayRole and orientation == Qt.Orientation.Horizontal
            else None
        )
