"""An experiment's series, such as subjects over time: all together, or one at a time."""

from oddsift.analysis.series import get_series_layout
from oddsift.results.finding import Finding
from oddsift.results.result import Result
from oddsift_gui.figures import suiting
from oddsift_gui.figures.series import build_series_figure
from oddsift_gui.state.session import Session
from oddsift_gui.views.base import FigureBuilder, PlotView
from oddsift_gui.views.experiment import ALL_PARTS, MeasurementChoice, PartChoice, Parts, get_excluded_mask
from oddsift_gui.widgets.basic import Choice


class SeriesView(PlotView):
    def __init__(self, session: Session, title: str) -> None:
        super().__init__(session, title)
        self.measurement = MeasurementChoice(session, suiting.get_series_measurements)
        self.series = PartChoice(self, "Series on show", _list_series, "All series", starts_with_all=True)
        self.group = Choice("Colour by")
        self.group.setMinimumContentsLength(14)
        for choice in (self.measurement, self.series, self.group):
            self.controls.addWidget(choice)
            choice.currentIndexChanged.connect(self.reset_view)
        session.verdicts.changed.connect(self.invalidate)

    @staticmethod
    def is_applicable(session: Session) -> bool:
        return suiting.has_series(session.result)

    def show_finding(self, finding: Finding) -> None:
        self.measurement.select_by_names(finding.columns)
        self.series.choose(ALL_PARTS)

    def refresh(self) -> None:
        layout = get_series_layout(self.session.result)
        group_columns = layout.group_columns if layout else ()
        self.group.offer((name, f"Colour by {name}") for name in group_columns)
        self.group.setVisible(len(group_columns) > 1)
        self.series.run_when_ready(super().refresh)

    def create_builder(self) -> FigureBuilder:
        result, excluded = self.session.result, get_excluded_mask(self.session)
        measurement, group_column = self.measurement.value, self.group.value
        series_index = None if self.series.value == ALL_PARTS else self.series.value
        return lambda _: build_series_figure(result, measurement, excluded, series_index, group_column)


def _list_series(result: Result) -> Parts:
    layout = get_series_layout(result)
    assert layout is not None
    return layout.names.tolist(), layout.codes
