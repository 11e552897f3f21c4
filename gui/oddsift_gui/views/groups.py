"""An experiment's groups: as dots, and as a table of replicates."""

import numpy as np
from PySide6.QtWidgets import QCheckBox

from oddsift.analysis.groups import get_groups
from oddsift.results.finding import Finding
from oddsift.results.result import Result
from oddsift_gui.figures import suiting
from oddsift_gui.figures.groups import PAGE_SIZE, build_groups_figure
from oddsift_gui.state.session import Session
from oddsift_gui.tables.replicates import build_replicate_rows
from oddsift_gui.views.base import FigureBuilder, PlotView
from oddsift_gui.views.experiment import ALL_PARTS, MeasurementChoice, PartChoice, Parts, get_excluded_mask
from oddsift_gui.views.rows import RowsBuilder, RowsView
from oddsift_gui.widgets.basic import Choice

ORDERS = {None: "By group", "cv": "Highest CV first", "sd": "Highest SD first", "range": "Widest range first"}


class GroupsView(PlotView):
    def __init__(self, session: Session, title: str) -> None:
        super().__init__(session, title)
        self.measurement = MeasurementChoice(session)
        self.page = PartChoice(self, "Groups on show", _list_pages, "All groups")
        self.centred = QCheckBox("Centre each group")
        self.centred.setToolTip(
            "Take each group's median off its values, so that small slips show beside large effects."
        )
        self.centred.toggled.connect(self.reset_view)
        for choice in (self.measurement, self.page):
            self.controls.addWidget(choice)
            choice.currentIndexChanged.connect(self.reset_view)
        self.controls.addWidget(self.centred)
        session.verdicts.changed.connect(self.invalidate)

    @staticmethod
    def is_applicable(session: Session) -> bool:
        return suiting.has_groups(session.result) and not suiting.has_series_design(session.result)

    def show_finding(self, finding: Finding) -> None:
        self.measurement.select_by_names(finding.columns)

    def refresh(self) -> None:
        self.centred.setVisible(suiting.has_groups(self.session.result))
        self.page.run_when_ready(super().refresh)

    def create_builder(self) -> FigureBuilder:
        result, excluded, page = self.session.result, get_excluded_mask(self.session), self.page.value
        measurement, centred = self.measurement.value, self.centred.isChecked()
        subset = slice(None) if page == ALL_PARTS else slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE)
        return lambda _: build_groups_figure(
            result, measurement, excluded, np.arange(len(get_groups(result)))[subset], centred
        )


class ValuesView(GroupsView):
    """One column without a design is a single group."""

    @staticmethod
    def is_applicable(session: Session) -> bool:
        return suiting.is_one_column(session.result)


class ReplicatesView(RowsView):
    def __init__(self, session: Session, title: str) -> None:
        super().__init__(session, title)
        self.order = Choice("Order of the groups", ORDERS.items())
        self.order.setMinimumContentsLength(15)
        self.order.currentIndexChanged.connect(self.invalidate)
        self.controls.addWidget(self.order)

    @staticmethod
    def is_applicable(session: Session) -> bool:
        return suiting.has_replicates(session.result)

    def create_builder(self) -> RowsBuilder:
        result, excluded = self.session.result, get_excluded_mask(self.session)
        measurement, order = self.measurement.value, self.order.value
        return lambda _: build_replicate_rows(result, measurement, excluded, order)


def _list_pages(result: Result) -> Parts:
    groups = get_groups(result)
    names = [
        f"Groups {start + 1:,}–{min(start + PAGE_SIZE, len(groups)):,}" for start in range(0, len(groups), PAGE_SIZE)
    ]
    return names, groups.numbers // PAGE_SIZE
