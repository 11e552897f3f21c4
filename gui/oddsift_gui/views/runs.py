"""The views of one measurement over the run order, and across batches."""

import pandas as pd
from PySide6.QtWidgets import QCheckBox, QSizePolicy

from oddsift.analysis.quantities import SCORE, conditions_of, has_run_order, quantities
from oddsift.data.dates import are_dates
from oddsift.progress import Progress
from oddsift.results.finding import Finding
from oddsift.schema import lexicon
from oddsift_gui.figures.batches import build_batches_figure
from oddsift_gui.figures.run_order import build_run_order_figure, select_default_measurement
from oddsift_gui.figures.suiting import has_run_order_predictor
from oddsift_gui.state.session import Session
from oddsift_gui.views.base import FigureBuilder, PlotView
from oddsift_gui.widgets.basic import Choice, create_label, create_row

MAX_OPTION_COUNT = 2000


class QuantityView(PlotView):
    """It starts on its first finding."""

    def __init__(self, session: Session, title: str) -> None:
        super().__init__(session, title)
        self.measurement, self.adjusted = Choice("Measurement"), QCheckBox("Allow for groups")
        self.measurement.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.measurement.currentIndexChanged.connect(self._handle_measurement_change)
        self.adjusted.setToolTip("Take out the differences between groups, which would hide a smaller one.")
        self.adjusted.setChecked(True)
        self.adjusted.toggled.connect(self.reset_view)
        self.rows.insertLayout(2, create_row(create_label("Show", "muted"), self.measurement, self.adjusted))
        self.requested_measurement: str | None = None
        if findings := get_view_findings(session, title):
            self.show_finding(findings[0])

    def show_finding(self, finding: Finding) -> None:
        self.requested_measurement = finding.facts.get("shown", SCORE)
        self.reset_view()

    def refresh(self) -> None:
        result = self.session.result
        self.adjusted.setVisible(bool(conditions_of(result)) and self.requested_measurement != SCORE)
        requested = self.requested_measurement

        def find_options(_: Progress) -> tuple[list[str], str | None]:
            return list(quantities(result)), requested or select_default_measurement(result)

        self.session.jobs.start(self, find_options, lambda options: self._set_measurement_options(*options))

    def _set_measurement_options(self, names: list[str], requested: str | None) -> None:
        self.requested_measurement = requested
        offered = (
            name
            for index, name in enumerate(names)
            if index < MAX_OPTION_COUNT or name in (SCORE, self.requested_measurement)
        )
        self.measurement.offer((name, name) for name in offered)
        self.measurement.show_value(self.requested_measurement)
        super().refresh()

    def _handle_measurement_change(self) -> None:
        self.requested_measurement = self.measurement.value
        self.reset_view()


class RunOrderView(QuantityView):
    def __init__(self, session: Session, title: str) -> None:
        super().__init__(session, title)
        self.color = self.add_color_choice()

    @staticmethod
    def is_applicable(session: Session) -> bool:
        result = session.result
        return bool(get_view_findings(session, "Run order")) or has_run_order(result) or has_run_order_predictor(result)

    def create_builder(self) -> FigureBuilder:
        result, name, adjusted = self.session.result, self.measurement.value, self.adjusted.isChecked()
        color = self.color.value
        return lambda _: build_run_order_figure(result, name, color, adjusted)


class BatchesView(QuantityView):
    def __init__(self, session: Session, title: str) -> None:
        self.batch = Choice("Column of the batches")
        super().__init__(session, title)
        self.add_choice("By", self.batch)

    @staticmethod
    def is_applicable(session: Session) -> bool:
        return bool(_find_batch_columns(session))

    def show_finding(self, finding: Finding) -> None:
        self._set_batch_options()
        self.batch.show_value(finding.facts["annotation"])
        super().show_finding(finding)

    def refresh(self) -> None:
        self._set_batch_options()
        super().refresh()

    def create_builder(self) -> FigureBuilder:
        result, name, adjusted = self.session.result, self.measurement.value, self.adjusted.isChecked()
        column = self.batch.value
        return lambda _: build_batches_figure(result, column, name, adjusted)

    def _set_batch_options(self) -> None:
        columns = [*_find_batch_columns(self.session), *self.session.loaded.levels, self.batch.value]
        self.batch.offer((name, name) for name in dict.fromkeys(columns) if name)


def get_view_findings(session: Session, title: str) -> list[Finding]:
    return [finding for finding in session.result.findings if finding.view == title.lower()]


def _find_batch_columns(session: Session) -> list[str]:
    columns = [finding.facts["annotation"] for finding in get_view_findings(session, "Batches")]
    columns += [name for name in session.result.design.batches if name in session.dataset.columns]
    levels = session.loaded.levels
    return columns + [name for name in levels if lexicon.is_batch_header(name) or are_dates(pd.Index(levels[name]))]
