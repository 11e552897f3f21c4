"""The design editor's two tables. Both are virtual, so thousands of rows cost nothing until they are shown."""

from functools import partial
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QItemSelectionModel, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFont, QKeyEvent, QPainter
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QMenu,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from oddsift.data.design import VIRTUAL_COLUMNS
from oddsift.schema.roles import ColumnRole
from oddsift_gui.state.loading import as_text
from oddsift_gui.style import get_current_theme
from oddsift_gui.tables.design import ROLE_TEXTS, RoleRow, TermRow
from oddsift_gui.theme import BELOW_COLOR, INLIER_COLOR
from oddsift_gui.widgets.basic import format_tooltip
from oddsift_gui.widgets.item_grid import NO_PARENT, Index

DataRole = Qt.ItemDataRole
NAME_COLUMN, VALUES_COLUMN, ROLE_COLUMN, SOURCE_COLUMN = range(4)
ROW_HEIGHT = 26  # pixels
ROLE_WIDTH = 125  # pixels
SOURCE_WIDTH = 140  # pixels
BAR_WIDTH = 80  # pixels
PERCENT_WIDTH = 56  # pixels
EXAMPLE_COUNT = 4
IMPLICIT_ROLES = (ColumnRole.FACTOR, ColumnRole.SUBJECT, ColumnRole.BLOCK, ColumnRole.NOTE)


class _RowModel[Row](QAbstractTableModel):
    headers: tuple[str, ...] = ()

    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.rows: list[Row] = []

    def set_rows(self, rows: list[Row]) -> None:
        self.beginResetModel()
        self.rows = rows
        self.endResetModel()

    def rowCount(self, parent: Index = NO_PARENT) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index = NO_PARENT) -> int:
        return len(self.headers)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        is_shown = role == DataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.headers[section] if is_shown else None


class RoleModel(_RowModel[RoleRow]):
    headers = ("Column", "Values", "Role", "Decided")

    def data(self, index: Index, role: int = 0) -> Any:
        row, column = self.rows[index.row()], index.column()
        if role == DataRole.DisplayRole:
            return _format_role_cell(row, column)
        if role == DataRole.ToolTipRole:
            return format_tooltip(
                ": ".join(ROLE_TEXTS[row.role]) if column == ROLE_COLUMN else _format_role_cell(row, column)
            )
        if role == DataRole.ForegroundRole and column != NAME_COLUMN:
            theme, is_set = get_current_theme(), row.is_set and column == SOURCE_COLUMN
            return QColor(theme.accent if column == ROLE_COLUMN else theme.text if is_set else theme.muted)
        return None


class TermModel(_RowModel[TermRow]):
    headers = ("Term", "Share of variance")

    def data(self, index: Index, role: int = 0) -> Any:
        row = self.rows[index.row()]
        if role == DataRole.DisplayRole:
            if row.variance_fraction is None:
                return row.remark if index.column() else row.text
            return _format_fraction(row.variance_fraction) if index.column() else f"    {row.text}"
        if role == DataRole.ToolTipRole:
            return format_tooltip(row.text)
        if role == DataRole.FontRole and row.variance_fraction is None and not index.column():
            font = QFont()
            font.setWeight(QFont.Weight.DemiBold)
            return font
        if role == DataRole.ForegroundRole and (row.is_unexplained or (row.remark and index.column())):
            return QColor(get_current_theme().muted)
        return None


class _Table(QTableView):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setTabKeyNavigation(False)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignBottom)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)

    def set_fixed_width(self, column: int, width: int) -> None:
        self.horizontalHeader().setSectionResizeMode(column, QHeaderView.ResizeMode.Fixed)
        self.setColumnWidth(column, width)


class RoleTable(_Table):
    """A click on a role, or Space, opens the menu of roles, whose choice applies to all the selected columns."""

    role_chosen = Signal(list, object)  # the columns' names, and a ColumnRole or None for automatic

    def __init__(self, allows_responses: bool) -> None:
        super().__init__("Roles of the columns")
        self.roles, self.menu = RoleModel(self), QMenu(self)
        self._allows_responses = allows_responses
        self.setModel(self.roles)
        self.set_fixed_width(ROLE_COLUMN, ROLE_WIDTH)
        self.set_fixed_width(SOURCE_COLUMN, SOURCE_WIDTH)
        self.clicked.connect(self._handle_click)

    def show_rows(self, rows: list[RoleRow]) -> None:
        """The current row and the scroll position stay if the columns are the same."""
        if [row.name for row in rows] == [row.name for row in self.roles.rows]:
            self.roles.rows = rows
            self.viewport().update()
        else:
            self.roles.set_rows(rows)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.currentIndex().isValid():
            self._open_menu(self.currentIndex().row())
        else:
            super().keyPressEvent(event)

    def selectionCommand(self, index: Index, event: Any = None) -> QItemSelectionModel.SelectionFlag:
        """A click on the role of a selected row keeps the selection, so that the choice applies to all of it."""
        is_click = event is not None and event.isSinglePointEvent()
        if is_click and index.column() == ROLE_COLUMN and self.selectionModel().isSelected(index):
            return QItemSelectionModel.SelectionFlag.NoUpdate
        return super().selectionCommand(index, event)

    def _handle_click(self, index: Index) -> None:
        if index.column() == ROLE_COLUMN:
            self._open_menu(index.row())

    def _choose_role(self, names: list[str], role: ColumnRole | None) -> None:
        self.role_chosen.emit(names, role)

    def _open_menu(self, row_index: int) -> None:
        spans = self.selectionModel().selection().toList()
        indices = {row_index}.union(*(range(span.top(), span.bottom() + 1) for span in spans))
        rows = [self.roles.rows[index] for index in sorted(indices)]
        names = [row.name for row in rows]
        self.menu.clear()
        for role, (title, meaning) in ROLE_TEXTS.items():
            action = self.menu.addAction(f"{title}\t{meaning}", partial(self._choose_role, names, role))
            action.setCheckable(True)
            action.setChecked(all(row.role is role for row in rows))
            action.setVisible(self._is_allowed(role, names))
        self.menu.addSeparator()
        automatic = self.menu.addAction("Automatic\tlet Oddsift guess", partial(self._choose_role, names, None))
        automatic.setEnabled(any(row.is_set for row in rows))
        corner = self.visualRect(self.roles.index(row_index, ROLE_COLUMN)).bottomLeft()
        self.menu.popup(self.viewport().mapToGlobal(corner))

    def _is_allowed(self, role: ColumnRole, names: list[str]) -> bool:
        if not set(VIRTUAL_COLUMNS).isdisjoint(names):
            return role in IMPLICIT_ROLES
        if role is ColumnRole.RUN_ORDER:
            return len(names) == 1
        return self._allows_responses or role is not ColumnRole.RESPONSE


class TermTable(_Table):
    def __init__(self) -> None:
        super().__init__("Terms of the model")
        self.terms = TermModel(self)
        self.setModel(self.terms)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.set_fixed_width(1, PERCENT_WIDTH + BAR_WIDTH)
        self.setItemDelegateForColumn(1, _BarDelegate(self))


class _BarDelegate(QStyledItemDelegate):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        model = index.model()
        assert isinstance(model, TermModel)
        if fraction := (row := model.rows[index.row()]).variance_fraction:
            bar = QRectF(option.rect).adjusted(PERCENT_WIDTH, 8, -4, -8)
            bar.setWidth(max(bar.width() * fraction, 1))
            painter.fillRect(bar, QColor(INLIER_COLOR if row.is_unexplained else BELOW_COLOR))


def _format_role_cell(row: RoleRow, column: int) -> str:
    if column == NAME_COLUMN:
        return row.title
    if column == VALUES_COLUMN:
        texts = list(dict.fromkeys(filter(None, map(as_text, row.cells))))
        return ", ".join(texts[:EXAMPLE_COUNT]) + (", …" if len(texts) > EXAMPLE_COUNT else "")
    if column == ROLE_COLUMN:
        return f"{ROLE_TEXTS[row.role][0]} ▾"
    return "Set by you" if row.is_set else "Guessed; no effect" if row.is_unused else "Guessed"


def _format_fraction(fraction: float) -> str:
    if fraction < 0.001:
        return "<0.1%"
    return f"{fraction:.0%}" if 0.0995 <= fraction < 0.99 or fraction == 1 else f"{min(fraction, 0.999):.1%}"
