"""One reference's history: a chart, the findings, and the scored files."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtWidgets import QListWidget, QWidget

from oddsift.routine import findings
from oddsift.routine.charts import DEFAULT_RESULT_COUNT, ControlCharts, build_control_charts
from oddsift.routine.events import FileRejected
from oddsift.routine.history import MAX_ITEMS_PER_FILE, HistoryEntry
from oddsift.routine.references import SavedReference
from oddsift_gui.routine.chart_view import ChartView
from oddsift_gui.widgets.basic import (
    STRETCH,
    Card,
    Choice,
    ElidedLabel,
    create_button,
    create_column,
    create_label,
    create_row,
)
from oddsift_gui.widgets.text_table import TextTable

RESULT_COUNT_CHOICES = (30, DEFAULT_RESULT_COUNT, 500, 5000)
MAX_LISTED_FILES = 200
LOWER_CARD_HEIGHT = 190


@dataclass(frozen=True, eq=False)
class Overview:
    """The panel's data, computed on a worker thread."""

    control: ControlCharts
    findings: list[findings.RuleFinding]
    entries: list[HistoryEntry]
    headline: str
    summary: str

    @classmethod
    def from_reference(cls, reference: SavedReference, latest: int) -> Overview:
        control = build_control_charts(reference, latest)
        summary = (
            findings.format_false_alarm_summary(control) or "Open a file with the same measurements, or watch a folder."
        )
        summary = " ".join([summary, *findings.collect_cautions(control)])
        entries = reference.history.entries(MAX_LISTED_FILES)
        return cls(
            control, findings.collect_rule_findings(control), entries, findings.format_headline(control), summary
        )


class HistoryPanel(QWidget):
    open_requested = Signal(object)  # an Entry, or a FileRefused
    rules_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.overview: Overview | None = None
        self.measurement = Choice("Measurement")
        self.measurement.setMinimumContentsLength(24)
        self.span = Choice("Results shown", [(count, f"Latest {count:,} results") for count in RESULT_COUNT_CHOICES])
        self.span.setMinimumContentsLength(16)
        self.span.choose(DEFAULT_RESULT_COUNT)
        self.chart, self.limits, self.dates = ChartView(), ElidedLabel("muted"), ElidedLabel("muted")
        self.findings, self.files = QListWidget(), TextTable("Files")
        self._file_rows: list[HistoryEntry | FileRejected] = []
        self._build_layout()
        self.measurement.currentIndexChanged.connect(self._draw_chart)
        self.findings.currentRowChanged.connect(self._show_finding)
        self.files.activated.connect(self._open_file)

    def show_overview(self, overview: Overview, refusals: Iterable[tuple[datetime, FileRejected]]) -> None:
        is_first = self.overview is None or self.overview.control.reference.folder != overview.control.reference.folder
        previous_findings, self.overview = self.overview and self.overview.findings, overview
        self.measurement.offer((row_index, chart.title) for row_index, chart in enumerate(overview.control.charts))
        if is_first:  # initially select the chart of the first finding
            chart_index = overview.control.charts.index(overview.findings[0].chart) if overview.findings else 0
            self.measurement.show_value(chart_index)
        texts = [f"{finding.standing}: {finding.text}" for finding in overview.findings]
        if is_first or texts != [f"{finding.standing}: {finding.text}" for finding in previous_findings or ()]:
            self.findings.clear()
            self.findings.addItems(texts or ["None."])
            self.findings.setEnabled(bool(texts))
        self._list_files(overview.entries, refusals)
        self._draw_chart()

    def _build_layout(self) -> None:
        self.findings.setAccessibleName("Findings")
        self.findings.setWordWrap(True)
        self.findings.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.findings.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.findings.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.findings.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.findings.setStyleSheet("QListWidget:!focus { border-color: transparent; }")
        self.files.horizontalHeader().setStretchLastSection(True)
        chart, findings_card, files = Card(), Card(), Card()
        choices = create_row(self.measurement, self.limits, STRETCH, self.span)
        chart.setLayout(create_column(choices, self.chart, self.dates, spacing=4, margin=10))
        rules = create_button("What the rules mean", self.rules_requested.emit, "link")
        findings_card.setLayout(
            create_column(
                create_row(create_label("Findings", "heading"), STRETCH, rules), self.findings, spacing=2, margin=10
            )
        )
        hint = create_label("Double-click one to open it", "muted")
        hint.setMinimumHeight(rules.sizeHint().height())
        files.setLayout(
            create_column(create_row(create_label("Files", "heading"), STRETCH, hint), self.files, spacing=2, margin=10)
        )
        lower = create_row(findings_card, files)
        lower.setStretch(0, 5)
        lower.setStretch(1, 4)
        for card in (findings_card, files):
            card.setFixedHeight(LOWER_CARD_HEIGHT)
        self.setLayout(create_column(chart, lower))

    def _draw_chart(self) -> None:
        if self.overview is None:
            return
        control, row_index = self.overview.control, self.findings.currentRow()
        self.chart.setVisible(bool(control.charts))
        if not control.charts:
            self.limits.setText("No measurement varies enough in the reference to give limits.")
            return
        chart = control.charts[self.measurement.value]
        selected = self.overview.findings[row_index] if 0 <= row_index < len(self.overview.findings) else None
        self.chart.show_chart(chart, selected.breach if selected and selected.chart is chart else None)
        self.limits.setText(findings.format_limits(chart))
        self.dates.setText(findings.format_date_origin(control))

    def _show_finding(self, row_index: int) -> None:
        if self.overview and 0 <= row_index < len(self.overview.findings):
            self.measurement.show_value(self.overview.control.charts.index(self.overview.findings[row_index].chart))
            self._draw_chart()

    def _list_files(self, entries: list[HistoryEntry], refusals: Iterable[tuple[datetime, FileRejected]]) -> None:
        timed_files: list[tuple[datetime, HistoryEntry | FileRejected]] = [
            *((entry.judged, entry) for entry in entries),
            *refusals,
        ]
        timed_files.sort(key=lambda timed_file: timed_file[0], reverse=True)
        self._file_rows = [file for _, file in timed_files]
        rows = [
            (f"{time.day} {time:%b %H:%M}  ", f"{file.name}  ", *_format_counts(file)) for time, file in timed_files
        ]
        self.files.show_rows(("Judged", "File", "Items", "Flagged"), rows)

    def _open_file(self, index: QModelIndex) -> None:
        self.open_requested.emit(self._file_rows[index.row()])


def _format_counts(file: HistoryEntry | FileRejected) -> tuple[str, str]:
    if isinstance(file, FileRejected):
        return "Not judged", ""
    uncharted = ", not charted" if file.items > MAX_ITEMS_PER_FILE else ""
    return f"{file.items:,}{uncharted}" if file.items else "None new", f"{file.flagged:,}" if file.flagged else ""
