"""An experiment's dose curves: one with its residuals and recoveries, and the EC50s of all."""

from dataclasses import replace

from PySide6.QtCore import Qt

from oddsift.analysis.dose_response import get_dose_response
from oddsift.analysis.groups import get_groups
from oddsift.progress import Progress
from oddsift.results.result import Result
from oddsift_gui.figures import Figure, suiting
from oddsift_gui.figures.doses import build_dose_figures
from oddsift_gui.figures.model import HIDDEN_AXIS
from oddsift_gui.state.session import Session
from oddsift_gui.tables.doses import RECOVERY_HELP, build_fit_rows, build_recovery_rows
from oddsift_gui.tables.rows import TextRows
from oddsift_gui.views.base import PlotView
from oddsift_gui.views.experiment import MeasurementChoice, PartChoice, Parts, get_excluded_mask
from oddsift_gui.views.rows import RowsBuilder, RowsView
from oddsift_gui.widgets.basic import create_column, create_label
from oddsift_gui.widgets.linked_figure import LinkedFigure
from oddsift_gui.widgets.text_table import ROW_HEIGHT, TextTable

RESIDUALS_HEIGHT = 96
SCROLL_BAR_HEIGHT = 18


class DoseView(PlotView):
    def __init__(self, session: Session, title: str) -> None:
        super().__init__(session, title)
        self.measurement, self.series = MeasurementChoice(session), PartChoice(self, "Series", _list_series)
        for choice in (self.series, self.measurement):
            self.controls.addWidget(choice)
            choice.currentIndexChanged.connect(self.reset_view)
        self.residuals, self.recovery = LinkedFigure(session, "Residuals"), TextTable("Recovery at each dose")
        self.residuals.setFixedHeight(RESIDUALS_HEIGHT)
        self.recovery.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.recovery.setToolTip(RECOVERY_HELP)
        self.ec50 = create_label(role="heading", wrap=True)
        self.ec50.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.rows.insertLayout(2, create_column(self.residuals, self.ec50, self.recovery, spacing=2))
        self.rows.setSpacing(2)
        self.plot.view_box.sigXRangeChanged.connect(self._align_x_ranges)
        session.verdicts.changed.connect(self.invalidate)

    @staticmethod
    def is_applicable(session: Session) -> bool:
        return suiting.has_doses(session.result)

    def refresh(self) -> None:
        self.series.run_when_ready(self._start_drawing)

    def _start_drawing(self) -> None:
        arguments = (self.session.result, self.measurement.value, self.series.value, get_excluded_mask(self.session))

        def task(_: Progress) -> tuple[Figure, Figure, TextRows]:
            return *build_dose_figures(*arguments), build_recovery_rows(*arguments)

        self.session.jobs.start(self, task, lambda parts: self._show_figures(*parts))

    def _show_figures(self, curve: Figure, residuals: Figure, recovery: TextRows) -> None:
        self.residuals.show_figure(replace(residuals, x=HIDDEN_AXIS))
        self.show_figure(curve)
        if (get_groups(self.session.result).series < 0).any():
            self.caption.setText(f"{curve.caption} Samples without a dose are under Groups and Replicates.")
        self._align_x_ranges()
        self.ec50.setText(recovery.caption)
        self.ec50.setVisible(bool(recovery.caption))
        doses, *rows = zip(recovery.headers, *(recovery[index] for index in range(len(recovery))), strict=True)
        self.recovery.show_rows(("", *doses[1:]), rows)
        self.recovery.setFixedHeight(ROW_HEIGHT * (len(rows) + 1) + SCROLL_BAR_HEIGHT)

    def _align_x_ranges(self) -> None:
        self.residuals.view_box.setXRange(*self.plot.get_visible_box()[:2], padding=0)


class FitsView(RowsView):
    @staticmethod
    def is_applicable(session: Session) -> bool:
        return suiting.has_doses(session.result) and bool(get_groups(session.result).series.max() > 0)

    def create_builder(self) -> RowsBuilder:
        result, measurement, excluded = self.session.result, self.measurement.value, get_excluded_mask(self.session)
        return lambda _: build_fit_rows(result, measurement, excluded)


def _list_series(result: Result) -> Parts:
    response = get_dose_response(result, next(iter(suiting.get_measurements(result))))
    return response.names.tolist(), response.groups.series[response.groups.numbers]
