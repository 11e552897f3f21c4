"""A view of a table whose rows are groups or series. It is linked to the selection, both ways."""

from collections.abc import Callable

import numpy as np
from PySide6.QtGui import QGuiApplication

from oddsift.progress import Progress
from oddsift.project.spreadsheets import format_for_clipboard
from oddsift.results.finding import Finding
from oddsift_gui.state.session import Session
from oddsift_gui.tables.rows import TextRows
from oddsift_gui.views.base import View
from oddsift_gui.views.experiment import MeasurementChoice
from oddsift_gui.widgets.basic import STRETCH, create_button, create_column, create_row
from oddsift_gui.widgets.item_grid import Index
from oddsift_gui.widgets.rows_table import RowsTable

RowsBuilder = Callable[[Progress], TextRows]


class RowsView(View):
    def __init__(self, session: Session, title: str) -> None:
        super().__init__(session, title)
        self.table, self.measurement = RowsTable(title), MeasurementChoice(session)
        self.controls = create_row(self.measurement, spacing=6)
        copy = create_button("Copy the table", self._copy_table, "link", "Then paste it into a spreadsheet.")
        self.setLayout(create_column(create_row(self.controls, STRETCH, copy), self.table, self.caption, spacing=6))
        self.measurement.currentIndexChanged.connect(self.invalidate)
        self.table.clicked.connect(self._select_row)
        self.table.activated.connect(self._select_row)
        session.verdicts.changed.connect(self.invalidate)
        session.selection.changed.connect(self._mark_selection)

    def create_builder(self) -> RowsBuilder:
        """Runs on the GUI thread and reads the controls; what it returns runs on the worker."""
        raise NotImplementedError

    def refresh(self) -> None:
        self.session.jobs.start(self, self.create_builder(), self._show_rows)

    def show_finding(self, finding: Finding) -> None:
        self.measurement.select_by_names(finding.columns)

    def _show_rows(self, rows: TextRows) -> None:
        self.table.show_text(rows)
        self.caption.setText(rows.caption)
        self._mark_selection()

    def _mark_selection(self) -> None:
        if rows := self.table.rows.shown:
            for row_index in np.flatnonzero(
                rows.subjects == rows.item_subjects[self.session.selection.current]
            ).tolist():
                if (index := self.table.rows.index(row_index, 0)).row() != self.table.currentIndex().row():
                    self.table.setCurrentIndex(index)
                    self.table.scrollTo(index, RowsTable.ScrollHint.PositionAtCenter)

    def _select_row(self, index: Index) -> None:
        """Select only the row's top-ranked item, so that a verdict does not apply to the whole group."""
        rows, ranks = self.table.rows.shown, self.session.result.ranks
        if rows and len(items := np.flatnonzero(rows.item_subjects == rows.subjects[index.row()])):
            self.session.selection.select([int(items[ranks[items].argmin()])])

    def _copy_table(self) -> None:
        if rows := self.table.rows.shown:
            self.session.jobs.start(
                self.table, lambda _: _format_for_clipboard(rows), QGuiApplication.clipboard().setText
            )


def _format_for_clipboard(rows: TextRows) -> str:
    return format_for_clipboard([rows.headers, *(rows[row_index] for row_index in range(len(rows)))], typed=[0])
