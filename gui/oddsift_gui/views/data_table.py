"""The data as read, with each column's role. Any cell can be corrected here."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractItemView

from oddsift.data import Table
from oddsift.results.finding import Finding
from oddsift_gui.state.listing import ByColumn
from oddsift_gui.state.session import Session
from oddsift_gui.views.base import View
from oddsift_gui.widgets.basic import STRETCH, create_button, create_column, create_row
from oddsift_gui.widgets.cell_grid import (
    BLOCK_ROW_COUNT,
    CHARACTER_WIDTH,
    NAME_LENGTH,
    CellDelegate,
    CellGrid,
    DataModel,
    format_heading,
)
from oddsift_gui.widgets.record_forms import CellForm

COLUMN_WIDTH = 96
MAX_AUTOSIZED_COLUMN_COUNT = 300
TINT_HELP = "Orange cells are higher than expected, blue ones lower. "


class DataView(View):
    def __init__(self, session: Session, title: str) -> None:
        super().__init__(session, title)
        self.model = DataModel(session)
        self.table = CellGrid(self.model, "Data", 24)
        self.table.setItemDelegate(CellDelegate(self.model))
        self.table.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.table.setCornerButtonEnabled(False)
        self.table.opened.connect(self.detail_requested)
        max_name_length = max(map(len, session.dataset.ids[[0, -1, *session.result.order[:BLOCK_ROW_COUNT]]]))
        self.table.verticalHeader().setFixedWidth(20 + CHARACTER_WIDTH * min(max_name_length + 1, NAME_LENGTH))
        self.table.verticalHeader().show()
        self.table.cell_opened.connect(self.correct_cell)
        header = self.table.horizontalHeader()
        header.setDefaultSectionSize(COLUMN_WIDTH)
        for index, name in enumerate(self.model.names[:MAX_AUTOSIZED_COLUMN_COUNT]):
            header.resizeSection(
                index, max(COLUMN_WIDTH, self.fontMetrics().horizontalAdvance(format_heading(name)) + 10)
            )
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.sectionClicked.connect(self._sort_by_column)
        header.show()
        tints = TINT_HELP if isinstance(session.dataset.content, Table) else ""
        self.caption.setText(
            f"{tints}Annotations are not scored. Click a heading to sort, and double-click a cell to correct it."
        )
        roles = create_button("Change the columns' roles…", self.import_requested.emit, "link")
        roles.setEnabled(session.has_source)
        self.setLayout(
            create_column(
                create_row(
                    create_button("Correct this cell…", self.correct_cell, "link", "Or exclude its value (F2)."),
                    STRETCH,
                    roles,
                ),
                self.table,
                self.caption,
                spacing=4,
            )
        )

    @staticmethod
    def is_applicable(session: Session) -> bool:
        return len(session.dataset.roles) > 0

    def correct_cell(self) -> None:
        CellForm(self.session, self.session.selection.current, self.model.names[self.model.current_column], self).open()

    def show_finding(self, finding: Finding) -> None:
        if finding.columns:
            self.select_column(finding.columns[0])

    def select_column(self, name: str) -> None:
        """Make `name` the current column, if the table has it."""
        if name in self.model.names:
            self.table.set_current_column(self.model.names.index(name))

    def _sort_by_column(self, section: int) -> None:
        ascending = ByColumn(self.model.names[section])
        descending = self.session.listing.query.order == ascending
        self.session.listing.update_query(order=ByColumn(ascending.name, descending))
