"""A table view of the listed items, linked to the selection.

Qt's own selection keeps a range for each run of rows, which stalls at a million; here a mask is painted instead.
"""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QEvent, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QFont, QFontMetrics, QKeyEvent, QMouseEvent, QShowEvent
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from oddsift_gui.figures.name_fitting import NameFitter
from oddsift_gui.figures.names import find_common_suffix
from oddsift_gui.state.session import Session

Index = QModelIndex | QPersistentModelIndex
NO_PARENT = QModelIndex()
ACCESSIBLE_TEXT_ROLE = Qt.ItemDataRole.AccessibleTextRole.value


class ItemModel(QAbstractTableModel):
    """`per_row` items to a row, in the order of the listing."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.items, self.per_row = session, session.listing.items, 1
        self._common_suffix = find_common_suffix(session.dataset.ids)
        self._fitter = NameFitter(session.dataset.ids)

    def reload(self, per_row: int) -> None:
        listed_items = self.session.listing.items
        if len(listed_items) == len(self.items) and per_row == self.per_row:
            self.items = listed_items  # spares laying out every row again, and keeps the scroll position
            return
        self.beginResetModel()
        self.items, self.per_row = listed_items, per_row
        self.endResetModel()

    def get_short_name(self, item: int) -> str:
        return self.session.dataset.ids[item].removesuffix(self._common_suffix)

    def fit_name(self, item: int, font: QFont, width: int) -> str:
        metrics = QFontMetrics(font)
        return self._fitter.fitted(self.get_short_name(item), lambda text: metrics.horizontalAdvance(text) < width)

    def get_position(self, index: Index) -> int:
        return index.row() * self.per_row + index.column() % self.per_row

    def item(self, index: Index) -> int | None:
        return (
            int(self.items[self.get_position(index)])
            if index.isValid() and self.get_position(index) < len(self.items)
            else None
        )

    def rowCount(self, parent: Index = NO_PARENT) -> int:
        return -(-len(self.items) // self.per_row)

    def columnCount(self, parent: Index = NO_PARENT) -> int:
        return self.per_row

    def data(self, index: Index, role: int = 0) -> Any:
        if role != ACCESSIBLE_TEXT_ROLE or (item := self.item(index)) is None:
            return None
        result, verdict = self.session.result, self.session.verdicts.review.verdict(item)
        parts = f"Rank {result.ranks[item]}", result.dataset.ids[item], result.standing(item), verdict
        return ". ".join(filter(None, [*parts, result.reasons[item]]))


class ItemGrid(QTableView):
    opened = Signal()  # by a double click or Enter

    def __init__(self, model: ItemModel, name: str, row_height: int) -> None:
        super().__init__()
        self.session, self.items = model.session, model
        self._anchor = 0  # the position from which Shift extends the selection
        model.setParent(self)
        self.setModel(model)
        self.setAccessibleName(name)
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerItem)
        self.setTabKeyNavigation(False)
        self.setMouseTracking(True)
        self.setAutoScroll(False)
        self.setShowGrid(False)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(row_height)
        self.verticalHeader().hide()
        self.horizontalHeader().hide()
        self.session.listing.changed.connect(self.reload)
        self.session.selection.changed.connect(self._show_current)
        for change in (self.session.selection.hover_changed, self.session.verdicts.changed):
            change.connect(self.viewport().update)

    def per_row(self) -> int:
        return 1

    def reload(self) -> None:
        if self.isVisible():
            self.items.reload(self.per_row())
            self.updateGeometries()
            self._show_current()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.reload()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = self.indexAt(event.position().toPoint())
        if (item := self.items.item(index)) is None:
            return
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.session.selection.toggle(item)
        else:
            self._select_position(self.items.get_position(index), event.modifiers())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.opened.emit()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.session.selection.hover(self.items.item(self.indexAt(event.position().toPoint())))

    def leaveEvent(self, event: QEvent) -> None:
        self.session.selection.hover(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        per_row, count = self.items.per_row, len(self.items.items)
        page = per_row * max(1, self.viewport().height() // self.verticalHeader().defaultSectionSize())
        moves = {Qt.Key.Key_Down: per_row, Qt.Key.Key_PageDown: page, Qt.Key.Key_End: count, Qt.Key.Key_Right: 1}
        moves |= {Qt.Key.Key_Up: -per_row, Qt.Key.Key_PageUp: -page, Qt.Key.Key_Home: -count, Qt.Key.Key_Left: -1}
        move, scroll_bar = moves.get(Qt.Key(event.key())), self.horizontalScrollBar()
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.opened.emit()
        elif move is None or not count:
            event.ignore()
        elif event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right) and scroll_bar.maximum():
            scroll_bar.setValue(scroll_bar.value() + move * scroll_bar.singleStep())
        else:
            self._select_position(
                min(max(self.session.listing.current_position + move, 0), count - 1), event.modifiers()
            )

    def _select_position(self, position: int, modifiers: Qt.KeyboardModifier) -> None:
        listed_items = self.items.items
        if modifiers & Qt.KeyboardModifier.ShiftModifier:
            first, last = sorted((self._anchor, position))
            self.session.selection.select(listed_items[first : last + 1], int(listed_items[position]))
        else:
            self.session.selection.select([listed_items[position]])

    def _show_current(self) -> None:
        position = self.session.listing.current_position
        if position >= 0 and self.isVisible():
            if len(self.session.selection.items) == 1:
                self._anchor = position
            index, scroll_offset = (
                self.items.index(*divmod(position, self.items.per_row)),
                self.horizontalScrollBar().value(),
            )
            self.setCurrentIndex(index)
            self.scrollTo(index)
            self.horizontalScrollBar().setValue(scroll_offset)
        self.viewport().update()
        self.verticalHeader().viewport().update()
