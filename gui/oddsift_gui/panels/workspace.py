"""The main layout: header, ranked list, a view of the whole data set, and the selected item."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QSplitter, QStackedWidget, QWidget

from oddsift.kinds.details import Comparison
from oddsift_gui.figures.comparison import select_most_deviating
from oddsift_gui.panels.closer import ItemDetailDialog
from oddsift_gui.panels.header import Header
from oddsift_gui.panels.item import ItemPanel
from oddsift_gui.panels.ranking import RankingPanel
from oddsift_gui.panels.settings import SettingsPanel
from oddsift_gui.state.current_item import CurrentItem
from oddsift_gui.state.session import Session
from oddsift_gui.views.data_table import DataView
from oddsift_gui.views.switcher import IMPORT_LOG_TITLE, RECORD_TITLE, WITH_AND_WITHOUT_TITLE, ViewSwitcher
from oddsift_gui.widgets.basic import create_column
from oddsift_gui.widgets.record_forms import StudyForm

PANE_WIDTHS = (315, 600, 400)


class Workspace(QWidget):
    import_requested = Signal()

    def __init__(self, session: Session, export_menu: QMenu) -> None:
        super().__init__()
        self._session = session
        self.current = CurrentItem(session, self)
        self.header = Header(session, export_menu)
        self.ranking, self.views = RankingPanel(session), ViewSwitcher(session)
        self.item = ItemPanel(session, self.current)
        self.settings: SettingsPanel | None = None
        self.detail: ItemDetailDialog | None = None
        self._side = QStackedWidget()
        self._side.setMinimumWidth(330)
        self._side.addWidget(self.item)
        panes = QSplitter(childrenCollapsible=False, handleWidth=10)
        for index, pane in enumerate((self.ranking, self.views, self._side)):
            panes.addWidget(pane)
            panes.setStretchFactor(index, 2 if pane is self.views else 1)
        panes.setSizes(list(PANE_WIDTHS))
        self.messages = create_column()  # under the header, which then keeps its place
        rows = create_column(self.header, self.messages, panes)
        rows.setStretch(2, 1)
        self.setLayout(rows)
        self.header.settings.toggled.connect(self._show_settings)
        self.header.receipt.clicked.connect(self.show_import_log)
        self.item.detail.clicked.connect(self.show_detail_dialog)
        self.item.verdict.note_written.connect(self.ranking.list.setFocus)
        self.ranking.list.opened.connect(self.show_detail_dialog)
        self.ranking.findings.view_requested.connect(self.views.show_finding)
        self.ranking.findings.accepted.connect(self.ranking.list.setFocus)
        self.ranking.effects.clicked.connect(self.show_effects)
        self.views.detail_requested.connect(self.show_detail_dialog)
        self.views.import_requested.connect(self.import_requested)

    def show_detail_dialog(self) -> None:
        self.detail = self.detail or ItemDetailDialog(self._session, self.current, self)
        self.detail.present()

    def write_note(self) -> None:
        self.header.settings.setChecked(False)
        self.item.verdict.write_note()

    def show_import_log(self) -> None:
        self.views.show_view(IMPORT_LOG_TITLE)

    def show_effects(self) -> None:
        self.views.show_view(WITH_AND_WITHOUT_TITLE)

    def show_record(self) -> None:
        self.views.show_view(RECORD_TITLE)

    def describe_study(self) -> None:
        StudyForm(self._session, self).open()

    def correct_cell(self) -> None:
        """From another view, the cell is the one that the item's reason is about."""
        had_a_cell, explained = isinstance(self.views.current, DataView), self.current.explained
        self.views.show_view("Data")
        if isinstance(view := self.views.current, DataView):
            if not had_a_cell and explained and isinstance(detail := explained.explanation.detail, Comparison):
                view.select_column(detail.names[select_most_deviating(detail, 1)[0]])
            view.correct_cell()

    def _show_settings(self, shown: bool) -> None:
        if self.settings is None:
            self.settings = SettingsPanel(self._session)
            self.settings.done.clicked.connect(self.header.settings.toggle)
            self._side.addWidget(self.settings)
        self._side.setCurrentWidget(self.settings if shown else self.item)
        (self.settings.form.fields["method"].editor if shown else self.ranking.list).setFocus()
