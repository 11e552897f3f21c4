"""The detail dialog for the selected item. It follows the selection."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QDialog, QSplitter, QWidget

from oddsift.data import Images, Table
from oddsift.kinds.details import Comparison
from oddsift_gui.figures.comparison import format_value, select_most_deviating
from oddsift_gui.figures.item import MAX_NEIGHBOUR_COUNT, get_neighbour_values
from oddsift_gui.figures.names import truncate_name
from oddsift_gui.figures.suiting import has_comparable_neighbours
from oddsift_gui.panels.image_viewer import ImageViewer
from oddsift_gui.panels.verdict import VERDICT_SHORTCUTS, VerdictBar
from oddsift_gui.state.current_item import CurrentItem, ExplainedItem
from oddsift_gui.state.loading import as_text
from oddsift_gui.state.session import Session
from oddsift_gui.widgets.basic import (
    STRETCH,
    create_button,
    create_column,
    create_label,
    create_row,
    resize_within_screen,
)
from oddsift_gui.widgets.figure_view import FigureView
from oddsift_gui.widgets.name_label import NameLabel
from oddsift_gui.widgets.text_table import Rows, TextTable

MAX_VALUE_COUNT = 2000
SIZE = (1200, 650)


class LargePicture(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.view, self._caption = FigureView(session, "Selected item"), create_label(role="muted", wrap=True)
        self.setLayout(create_column(self.view, self._caption))

    def show_item(self, explained: ExplainedItem) -> None:
        self.view.show_figure(explained.picture)
        self._caption.setText(explained.picture.caption)


class ItemDetailDialog(QDialog):
    def __init__(self, session: Session, current: CurrentItem, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("A closer look")
        self._session, self._current = session, current
        self._name, self._reason = NameLabel(session.dataset.ids, "title"), create_label(role="reason", wrap=True)
        self.picture = (ImageViewer if isinstance(session.dataset.content, Images) else LargePicture)(session)
        self.values, self.annotations = TextTable("Values"), TextTable("Annotations")
        tables = QSplitter(Qt.Orientation.Vertical)
        tables.addWidget(self.values)
        tables.addWidget(self.annotations)
        tables.setSizes([400, 170])
        self._tables, splitter = tables, QSplitter(childrenCollapsible=False)
        splitter.addWidget(self.picture)
        splitter.addWidget(tables)
        splitter.setSizes([450, 730] if isinstance(session.dataset.content, Table) else [700, 480])
        navigation_buttons = (
            create_button("Previous", lambda: session.listing.step(-1)),
            create_button("Next", lambda: session.listing.step(1)),
        )
        self.verdict = VerdictBar(session)
        self.verdict.note_written.connect(self.picture.view.setFocus)
        for verdict, key in VERDICT_SHORTCUTS.items():
            QShortcut(QKeySequence(key), self, partial(self.verdict.apply_verdict, verdict)).setAutoRepeat(False)
        QShortcut(QKeySequence("N"), self, self.verdict.write_note)
        bottom = create_row(*navigation_buttons, STRETCH, self.verdict, STRETCH, create_button("Close", self.close))
        parts = create_column(self._name, self._reason, splitter, bottom, margin=14)
        parts.setStretch(2, 1)
        self.setLayout(parts)
        resize_within_screen(self, *SIZE)
        current.changed.connect(self._update)

    def present(self) -> None:
        self.show()
        self.raise_()
        self.activateWindow()
        self.picture.view.setFocus()
        self._update()

    def _update(self) -> None:
        explained = self._current.explained
        if explained and self.isVisible():
            self._name.setText(explained.result.dataset.ids[explained.explanation.item])
            self._reason.setText(explained.result.reasons[explained.explanation.item])
            self.picture.show_item(explained)
            self._session.jobs.start(
                self,
                lambda _: (_build_value_table(explained), _build_annotation_table(explained)),
                self._show_tables,
                executor_name="item",
            )

    def _show_tables(self, tables: tuple[tuple[list[str], Rows], ...]) -> None:
        for table, (headers, rows) in zip((self.values, self.annotations), tables, strict=True):
            table.show_rows(headers, rows)
            table.setVisible(bool(rows))
        self._tables.setVisible(any(rows for _, rows in tables))


def _build_value_table(explained: ExplainedItem) -> tuple[list[str], Rows]:
    """Observed against expected, most deviating first, beside the neighbours' values where they have any."""
    explanation, content = explained.explanation, explained.result.pool.content
    values = getattr(explanation.detail, "statistics", explanation.detail)
    if not isinstance(values, Comparison):
        return [], []
    headers = ["Most deviating\nfirst", "This item", "Expected", "Normal range"]
    neighbours, levels = np.zeros((0, len(values.names))), {}
    if isinstance(content, Table):
        levels = dict(content.levels)
    if isinstance(content, Table) and has_comparable_neighbours(explained.result):
        neighbours = get_neighbour_values(content, explanation, values)
        names = explained.result.pool.ids[list(explanation.neighbours[:MAX_NEIGHBOUR_COUNT])]
        headers += [f"Neighbour\n{truncate_name(name)}" for name in names]
    rows = []
    for index in select_most_deviating(values, MAX_VALUE_COUNT):
        name = values.names[index]
        numbers = (
            values.observed[index],
            values.expected[index],
            values.low[index],
            values.high[index],
            *neighbours[:, index],
        )
        observed, expected, low, high, *others = (format_value(values, index, number, levels) for number in numbers)
        rows.append([name, observed, expected, "" if name in levels else f"{low} to {high}", *others])
    return headers, rows


def _build_annotation_table(explained: ExplainedItem) -> tuple[list[str], Rows]:
    dataset, item = explained.result.dataset, explained.explanation.item
    return ["Annotation", "Value"], [[name, as_text(dataset.columns[name].iloc[item])] for name in dataset.annotations]
