"""A plate's wells as a grid of labels, which are typed, pasted or painted over a selection."""

from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QBrush, QColor, QGuiApplication, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QHeaderView, QLineEdit, QTableWidget, QTableWidgetItem, QWidget

from oddsift.data.layout import Labels, parse_pasted_labels
from oddsift.data.wells import format_row_letter
from oddsift_gui.theme import CATEGORICAL_COLORS
from oddsift_gui.widgets.basic import format_tooltip
from oddsift_gui.widgets.item_grid import Index

TINT_ALPHA = 70  # of 255
MIN_WELL_WIDTH = 44
MIN_WELL_HEIGHT = 20


class PlateGrid(QTableWidget):
    """It changes the `labels` that it was given to show."""

    refused = Signal(str)  # why a paste was not taken; empty once one has been

    def __init__(self, rows: int, columns: int) -> None:
        super().__init__(rows, columns)
        self.labels: Labels = {}
        self._edited_wells: list[tuple[int, int]] = []
        self.setAccessibleName("Wells of the plate")
        self.setVerticalHeaderLabels([format_row_letter(row) for row in range(rows)])
        self.setTabKeyNavigation(False)
        for header, min_size in ((self.horizontalHeader(), MIN_WELL_WIDTH), (self.verticalHeader(), MIN_WELL_HEIGHT)):
            header.setMinimumSectionSize(min_size)
            header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        for row in range(rows):
            for column in range(columns):
                self.setItem(row, column, QTableWidgetItem())

    def show_labels(self, labels: Labels) -> None:
        self.labels = labels
        colors = {
            text: CATEGORICAL_COLORS[index % len(CATEGORICAL_COLORS)]
            for index, text in enumerate(dict.fromkeys(labels.values()))
        }
        for item in self.findItems("", Qt.MatchFlag.MatchContains):
            text = labels.get((item.row(), item.column()), "")
            tint = QColor(colors.get(text, ""))
            tint.setAlpha(TINT_ALPHA)
            item.setText(text)
            item.setToolTip(format_tooltip(text))
            item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
            item.setBackground(tint if text else QBrush())

    def paint_selection(self, text: str) -> None:
        self._write_labels(dict.fromkeys(self._get_selected_wells(), text))

    def paste(self) -> None:
        """One label fills the selection, and several start from its first well."""
        corner = min(self._get_selected_wells(), default=(0, 0))
        labels = parse_pasted_labels(QGuiApplication.clipboard().text(), corner)
        fits = all(
            0 <= row < self.rowCount() and 0 <= column < self.columnCount()
            for row, column in labels
            if labels[row, column]
        )
        if not labels or not fits:
            reason = (
                "The copied cells would reach past the plate's edge." if labels else "The clipboard holds no cells."
            )
            self.refused.emit(f"{reason} Copy the layout from a spreadsheet, and select the well at which it starts.")
            return
        self.refused.emit("")
        self._write_labels(labels)
        if len(labels) == 1:
            self.paint_selection(*labels.values())

    def commitData(self, editor: QWidget) -> None:
        """What is typed into one well of a selection fills them all."""
        assert isinstance(editor, QLineEdit)
        self._write_labels(dict.fromkeys(self._edited_wells, editor.text()))

    def edit(self, index: Index, *args: Any) -> bool:  # type: ignore[override]
        if self.state() != QTableWidget.State.EditingState:
            self._edited_wells = [*self._get_selected_wells(), (index.row(), index.column())]
        return bool(super().edit(index, *args))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Paste):
            self.paste()
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.paint_selection("")
        else:
            super().keyPressEvent(event)

    def _get_selected_wells(self) -> list[tuple[int, int]]:
        return [(index.row(), index.column()) for index in self.selectedIndexes()]

    def _write_labels(self, labels: Labels) -> None:
        for well, text in labels.items():
            if text.strip():
                self.labels[well] = text.strip()
            else:
                self.labels.pop(well, None)
        self.show_labels(self.labels)
