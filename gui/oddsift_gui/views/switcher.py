"""Shows one view at a time. The data decides which views there are."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QPushButton, QStackedWidget

from oddsift.results.finding import Finding
from oddsift_gui.figures.leading import select_primary_view
from oddsift_gui.figures.suiting import has_doses, has_few_grouped_measurements
from oddsift_gui.state.session import Session
from oddsift_gui.views.base import View
from oddsift_gui.views.data_table import DataView
from oddsift_gui.views.doses import DoseView, FitsView
from oddsift_gui.views.gallery import GalleryView
from oddsift_gui.views.groups import GroupsView, ReplicatesView, ValuesView
from oddsift_gui.views.methods import MethodsView
from oddsift_gui.views.plate import PlateView
from oddsift_gui.views.plots import CurvesView, MapView, OutlierMapView, PairView, ScoreView
from oddsift_gui.views.receipt import ImportLogView
from oddsift_gui.views.record import RecordView
from oddsift_gui.views.residuals import ResidualsView
from oddsift_gui.views.runs import BatchesView, RunOrderView
from oddsift_gui.views.samples import BoxesView, CorrelationView
from oddsift_gui.views.series import SeriesView
from oddsift_gui.views.with_and_without import WithAndWithoutView
from oddsift_gui.widgets.basic import STRETCH, Card, create_button, create_column, create_menu_button, create_row

IMPORT_LOG_TITLE = "Receipt"
RECORD_TITLE = "Record"
WITH_AND_WITHOUT_TITLE = "With and without"
# In order of importance, after the one that shows the answer. Those past the tabs are under "More".
VIEWS: dict[str, type[View]] = {
    "Dose curve": DoseView,
    "Series": SeriesView,
    "Correlations": CorrelationView,
    "Samples": BoxesView,
    "Curves": CurvesView,
    "Gallery": GalleryView,
    "Values": ValuesView,
    "Map": MapView,
    "Outlier map": OutlierMapView,
    "Residuals": ResidualsView,
    "Groups": GroupsView,
    "Replicates": ReplicatesView,
    "Plate": PlateView,
    "EC50s": FitsView,
    "Run order": RunOrderView,
    "Batches": BatchesView,
    "Data": DataView,
    "Scores": ScoreView,
    "Two measurements": PairView,
    "Compare methods": MethodsView,
    WITH_AND_WITHOUT_TITLE: WithAndWithoutView,
    RECORD_TITLE: RecordView,
    IMPORT_LOG_TITLE: ImportLogView,
}
TAB_COUNT = 4


class ViewSwitcher(Card):
    changed = Signal()
    detail_requested = Signal()
    import_requested = Signal()

    current: View

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.titles: list[str] = []
        self.tabs: dict[str, QPushButton] = {}
        self._views: dict[str, View] = {}
        self._stack = QStackedWidget()
        self._tabs = [create_button("", partial(self._show_tab, index), "tab") for index in range(TAB_COUNT)]
        self.more = create_menu_button("More", QMenu(self), "tab")
        self.more.setAccessibleName("More views")
        for tab in (*self._tabs, self.more):
            tab.setCheckable(True)
        self.setLayout(create_column(create_row(*self._tabs, self.more, STRETCH, spacing=2), self._stack, margin=10))
        session.result_changed.connect(self._update_tabs)  # before any view receives a result that it cannot show
        self._update_tabs()

    def _update_tabs(self) -> None:
        """Rebuild the tabs if the applicable views changed.

        Keep the current view unless it is gone or the primary one is new.
        """
        titles, previous_titles = _get_view_titles(self._session), self.titles
        if set(titles) == set(previous_titles):
            return
        self.titles = titles
        self.tabs = dict(zip(titles, self._tabs, strict=False))
        for title, tab in self.tabs.items():
            tab.setText(title)
        self.more.menu().clear()
        for title in titles[TAB_COUNT:]:
            self.more.menu().addAction(title, partial(self.show_view, title))
        keeps_current = titles[0] in previous_titles and self.current.title in titles
        self.show_view(self.current.title if keeps_current else titles[0])

    def _show_tab(self, index: int) -> None:
        self.show_view(self.titles[index])

    def show_view(self, title: str) -> None:
        if title not in self._views:
            view = self._views[title] = VIEWS[title](self._session, title)
            view.detail_requested.connect(self.detail_requested)
            view.import_requested.connect(self.import_requested)
            self._stack.addWidget(view)
        self.current = self._views[title]
        self._stack.setCurrentWidget(self.current)
        for name, tab in self.tabs.items():
            tab.setChecked(name == title)
        self.more.setChecked(title not in self.tabs)
        self.more.setText("More" if title in self.tabs else title)
        self.changed.emit()

    def show_finding(self, finding: Finding) -> None:
        """`Finding.view` is a title in lower case. If that view does not apply, show the first."""
        title = next((title for title in self.titles if title.lower() == finding.view), None)
        self.show_view(title or self.titles[0])
        if title:
            self.current.show_finding(finding)

    def cycle_view(self, offset: int) -> None:
        self.show_view(self.titles[(self.titles.index(self.current.title) + offset) % len(self.titles)])


def _get_view_titles(session: Session) -> list[str]:
    titles = [title for title, view in VIEWS.items() if view.is_applicable(session)]
    if has_few_grouped_measurements(session.result) and not has_doses(session.result):
        titles.sort(key=lambda title: title not in ("Groups", "Replicates"))
    primary_view = select_primary_view(session.result)
    return sorted(titles, key=lambda title: title.lower() != primary_view)
