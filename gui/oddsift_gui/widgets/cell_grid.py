"""The listed items as rows of cells, tinted by how far they deviate and marked where they were corrected."""

from collections import OrderedDict
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from oddsift import analysis
from oddsift.data import Table
from oddsift.data.correction import Correction
from oddsift.results.result import Result
from oddsift.wording import format_full_precision
from oddsift_gui.figures.names import truncate_name
from oddsift_gui.state.loading import as_text
from oddsift_gui.state.session import Session
from oddsift_gui.style import get_current_theme
from oddsift_gui.theme import BELOW_COLOR, FLAGGED_COLOR
from oddsift_gui.widgets.basic import format_tooltip
from oddsift_gui.widgets.item_grid import ACCESSIBLE_TEXT_ROLE, NO_PARENT, Index, ItemGrid, ItemModel
from oddsift_gui.widgets.item_painting import create_text_font, paint_text
from oddsift_gui.widgets.text_table import DISPLAY_ROLE, TOOLTIP_ROLE

BLOCK_ROW_COUNT = 48
MAX_CACHED_BLOCK_COUNT = 6
NAME_LENGTH = 16
HEADING_LENGTH = 22
CHARACTER_WIDTH = 7
MIN_TINT_Z = 2.0  # in robust standard deviations
MAX_TINT_Z = 6.0


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows, with a column for each of `Dataset.columns`."""

    cells: pd.DataFrame
    deviations: np.ndarray


def read_block(result: Result, items: np.ndarray) -> Block:
    rows, content = result.dataset.columns.take(items), result.pool.content
    deviations = np.zeros(rows.shape)
    if isinstance(content, Table):
        column_indices = rows.columns.get_indexer(pd.Index(content.names))
        deviations[:, column_indices[column_indices >= 0]] = analysis.compute_cell_deviations(result, items)[
            :, column_indices >= 0
        ]
    return Block(rows, np.nan_to_num(deviations))


class DataModel(ItemModel):
    """Measurements come first. Rows are fetched in blocks when they become visible."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._roles = session.dataset.roles
        names = session.dataset.columns.columns.tolist()
        self._columns = sorted(
            range(len(names)), key=lambda column_index: self._roles[names[column_index]] != "measurement"
        )
        self.names = [names[column_index] for column_index in self._columns]
        self.current_column = 0
        self._blocks: OrderedDict[int, Block | None] = OrderedDict()

    def reload(self, per_row: int) -> None:
        while self._blocks:
            self.session.jobs.cancel((self, self._blocks.popitem()[0]))
        super().reload(per_row)

    def cell(self, index: Index) -> tuple[str, float]:
        """Return the text and the deviation of the cell at `index`."""
        block_index, row_offset = divmod(index.row(), BLOCK_ROW_COUNT)
        if block_index not in self._blocks:
            self._fetch_block(block_index)
        block, column_index = self._blocks[block_index], self._columns[index.column()]
        if not block:
            return "", 0
        cell = block.cells.iat[row_offset, column_index]
        is_measured = self._roles[self.names[index.column()]] == "measurement" and not pd.isna(cell)
        text = format_full_precision(float(cell)) if is_measured and isinstance(cell, Real) else as_text(cell)
        return text, block.deviations[row_offset, column_index]

    def correction(self, index: Index) -> Correction | None:
        applied = self.session.dataset.applied.get(int(self.items[index.row()]), ())
        return next((correction for correction in applied if correction.column == self.names[index.column()]), None)

    def columnCount(self, parent: Index = NO_PARENT) -> int:
        return len(self.names)

    def data(self, index: Index, role: int = 0) -> Any:
        if not index.isValid():
            return None
        if role == TOOLTIP_ROLE:
            correction = self.correction(index)
            original_text = (
                f"The source has {correction.was or 'an empty cell'}. {correction.why}" if correction else ""
            )
            return format_tooltip(f"{self.cell(index)[0]}\n{original_text}".strip())
        return f"{self.names[index.column()]}: {self.cell(index)[0]}" if role == ACCESSIBLE_TEXT_ROLE else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if role not in (DISPLAY_ROLE, TOOLTIP_ROLE):
            return None
        if orientation == Qt.Orientation.Vertical:
            text = self.session.dataset.ids[self.items[section]]
            return self._format_row_name(self.items[section]) if role == DISPLAY_ROLE else format_tooltip(text)
        name = self.names[section]
        return f"{format_heading(name)}\n{self._roles[name]}" if role == DISPLAY_ROLE else format_tooltip(name)

    def _format_row_name(self, item: int) -> str:
        return truncate_name(self.fit_name(item, create_text_font(12), CHARACTER_WIDTH * NAME_LENGTH), NAME_LENGTH + 4)

    def _fetch_block(self, block_index: int) -> None:
        def store_block(block: Block) -> None:
            self._blocks[block_index] = block
            last = self.index(block_index * BLOCK_ROW_COUNT + len(block.cells) - 1, len(self.names) - 1)
            self.dataChanged.emit(self.index(block_index * BLOCK_ROW_COUNT, 0), last)

        self._blocks[block_index] = None
        if len(self._blocks) > MAX_CACHED_BLOCK_COUNT:
            self.session.jobs.cancel((self, self._blocks.popitem(last=False)[0]))
        result, items = (
            self.session.result,
            self.items[block_index * BLOCK_ROW_COUNT : (block_index + 1) * BLOCK_ROW_COUNT],
        )
        self.session.jobs.start((self, block_index), lambda _: read_block(result, items), store_block)


def format_heading(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= HEADING_LENGTH else f"{name[: HEADING_LENGTH - 1]}…"


class CellDelegate(QStyledItemDelegate):
    def __init__(self, model: DataModel) -> None:
        super().__init__(model)
        self._model = model

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        (text, deviation), area = self._model.cell(index), option.rect
        selection, item = self._model.session.selection, self._model.items[index.row()]
        if selection.mask[item] or item == selection.hovered:
            painter.fillRect(
                area, QColor(get_current_theme().selection if selection.mask[item] else get_current_theme().hover)
            )
        if abs(deviation) > MIN_TINT_Z:
            tint = QColor(FLAGGED_COLOR if deviation > 0 else BELOW_COLOR)
            tint.setAlphaF(float(np.interp(abs(deviation), (MIN_TINT_Z, MAX_TINT_Z), (0.12, 0.65))))
            painter.fillRect(area.adjusted(1, 1, -1, -1), tint)
        if item == selection.current and index.column() == self._model.current_column:
            painter.setPen(QColor(get_current_theme().accent))
            painter.drawRect(area.adjusted(0, 0, -1, -1))
        correction, color = self._model.correction(index), "text"
        if correction:
            text, color = f"{text} ✎" if text else "left out", "accent"
        paint_text(painter, area.adjusted(7, 0, -4, 0), text, color, bold=bool(correction))


class CellGrid(ItemGrid):
    """Besides the current item it has a current column, and so a cell to correct."""

    cell_opened = Signal()
    items: DataModel

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (index := self.indexAt(event.position().toPoint())).isValid():
            self.items.current_column = index.column()
        super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.indexAt(event.position().toPoint()).isValid():
            self.cell_opened.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if step := {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}.get(Qt.Key(event.key())):
            self.set_current_column(min(max(self.items.current_column + step, 0), len(self.items.names) - 1))
        else:
            super().keyPressEvent(event)

    def set_current_column(self, column_index: int) -> None:
        self.items.current_column = column_index
        self.scrollTo(self.items.index(max(self.session.listing.current_position, 0), column_index))
        self.viewport().update()
