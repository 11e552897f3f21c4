"""The wells of a plate, coloured by their scores or by any value."""

from PySide6.QtWidgets import QCheckBox

from oddsift.analysis.plates import get_plate_value_names, get_plates
from oddsift.analysis.quantities import conditions_of
from oddsift.results.finding import Finding
from oddsift.results.result import Result
from oddsift_gui.figures.plate import build_plate_figure
from oddsift_gui.state.session import Session
from oddsift_gui.views.base import FigureBuilder, PlotView
from oddsift_gui.views.experiment import PartChoice, Parts, get_excluded_mask
from oddsift_gui.views.layout_editor import LayoutEditor
from oddsift_gui.views.runs import get_view_findings
from oddsift_gui.widgets.basic import STRETCH, Choice, create_button, create_row

LAYOUT_HELP = "Say which sample, treatment and dose is in each well."


class PlateView(PlotView):
    """It starts on its first finding."""

    def __init__(self, session: Session, title: str) -> None:
        super().__init__(session, title)
        self.color, self.plate = Choice("Colour by"), PartChoice(self, "Plate", _list_plates)
        self.add_choice("Colour", self.color, keeps_view=True)
        self.controls.addWidget(self.plate)
        self.plate.currentIndexChanged.connect(self.invalidate)
        self.adjusted = QCheckBox("Allow for groups")
        self.adjusted.setToolTip("Take out the differences between groups, which would hide an effect of the plate.")
        self.adjusted.toggled.connect(self.invalidate)
        footer = create_row(
            self.adjusted,
            STRETCH,
            create_button("Lay out the plate…", lambda: LayoutEditor(session, self).open(), "link", LAYOUT_HELP),
        )
        self.rows.insertLayout(2, footer)
        self._requested_measurement: str | None = None  # a finding's measurement, until the options are loaded
        session.verdicts.changed.connect(self.invalidate)
        if findings := get_view_findings(session, title):
            self.show_finding(findings[0])

    @staticmethod
    def is_applicable(session: Session) -> bool:
        return session.loaded.wells is not None

    def show_finding(self, finding: Finding) -> None:
        self._requested_measurement = finding.facts["shown"]
        self.adjusted.setChecked(True)
        self.invalidate()

    def refresh(self) -> None:
        result = self.session.result
        self.session.jobs.start(self, lambda _: get_plate_value_names(result), self._set_color_options)

    def create_builder(self) -> FigureBuilder:
        result, excluded = self.session.result, get_excluded_mask(self.session)
        plate, color, adjusted = self.plate.value, self.color.value, self.adjusted.isChecked()
        return lambda _: build_plate_figure(result, excluded, plate, color, adjusted)

    def _set_color_options(self, names: list[str]) -> None:
        self.color.offer([(None, "Score"), *((name, name) for name in names)])
        self.color.show_value(self._requested_measurement or self.color.value)
        self._requested_measurement = None
        is_measurement = self.color.value not in (None, *self.session.dataset.annotations)
        self.adjusted.setVisible(is_measurement and bool(conditions_of(self.session.result)))
        self.plate.run_when_ready(super().refresh)


def _list_plates(result: Result) -> Parts:
    plates = get_plates(result)
    return plates.names, plates.numbers
