"""What the exclusions change: each group's statistics and the differences between groups, with and without them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from oddsift.project import Project
from oddsift.project.record_texts import (
    COMPARISON_METHOD_TEXT,
    DIFFERENCE_HEADINGS,
    format_difference_rows,
    format_group_rows,
    format_outcome,
    format_sensitive_conclusions,
)
from oddsift.project.with_and_without import WithAndWithout, with_and_without
from oddsift.results.design_texts import format_column_names
from oddsift_gui.state.session import Session
from oddsift_gui.views.base import View
from oddsift_gui.widgets.basic import STRETCH, Choice, create_column, create_label, create_row, set_style_role
from oddsift_gui.widgets.text_table import Rows, TextTable

MAX_ROW_COUNT = 500
MAX_CONCLUSION_COUNT = 2
TWO_LINE_ROW_HEIGHT = 40  # pixels


@dataclass(frozen=True, eq=False)
class ComparisonContent:
    compared: WithAndWithout
    outcome: str
    hanging: list[str]
    measurements: list[str]
    groups: Rows
    differences: Rows


def build_comparison_content(project: Project, requested: str | None) -> ComparisonContent:
    """Compare the `requested` measurement, by default the one that the exclusions change most."""
    compared = with_and_without(project)
    measurements = compared.most_changed_first()
    name = requested if requested in measurements else measurements[0] if measurements else ""
    groups = [
        [group, *_format_before_and_after(texts)] for group, *texts in format_group_rows(compared, name, MAX_ROW_COUNT)
    ]
    differences = [_insert_line_breaks(texts) for texts in format_difference_rows(compared, name, MAX_ROW_COUNT)]
    changed_conclusions = format_sensitive_conclusions(compared, MAX_CONCLUSION_COUNT)
    return ComparisonContent(compared, format_outcome(compared), changed_conclusions, measurements, groups, differences)


def _format_before_and_after(texts: list[str]) -> list[str]:
    """`texts` holds the statistics of all items, followed by those without the excluded items."""
    pairs = zip(texts[: len(texts) // 2], texts[len(texts) // 2 :], strict=True)
    return [before if before == after else f"{before} → {after}" for before, after in pairs]


def _insert_line_breaks(texts: Sequence[str]) -> list[str]:
    name, *numbers = texts
    return [name.replace(" − ", "\n− "), *(text.replace(" (", "\n(") for text in numbers)]


class WithAndWithoutView(View):
    def __init__(self, session: Session, title: str) -> None:
        super().__init__(session, title)
        self.by, self.measurement = Choice("Groups by"), Choice("Measurement")
        self._requested_measurement: str | None = None
        self.outcome, self.hanging = create_label(role="heading", wrap=True), create_label(wrap=True)
        self.groups, self.differences = TextTable("Groups"), TextTable("Differences between groups")
        self.differences.verticalHeader().setDefaultSectionSize(TWO_LINE_ROW_HEIGHT)
        self.caption.setText(COMPARISON_METHOD_TEXT)
        controls = create_row(create_label("Groups by", "muted"), self.by, self.measurement, STRETCH, spacing=6)
        for choice in (self.by, self.measurement):
            choice.setMinimumContentsLength(18)
        parts = create_column(controls, self.outcome, self.hanging, self.groups, self.differences, self.caption)
        parts.setStretchFactor(self.groups, 2)
        parts.setStretchFactor(self.differences, 3)
        self.setLayout(parts)
        self.by.currentIndexChanged.connect(self._group_by)
        self.measurement.currentIndexChanged.connect(self._choose_measurement)
        session.verdicts.changed.connect(self.invalidate)

    def refresh(self) -> None:
        project, requested = self.session.project(), self._requested_measurement
        self.session.jobs.start(self, lambda _: build_comparison_content(project, requested), self._show_content)

    def _group_by(self) -> None:
        verdicts = self.session.verdicts
        verdicts.describe(replace(verdicts.review.study, compared_by=self.by.value))

    def _choose_measurement(self) -> None:
        self._requested_measurement = self.measurement.value
        self.invalidate()

    def _show_content(self, content: ComparisonContent) -> None:
        compared = content.compared
        groupings = [compared.by, self.session.result.design.grouping or compared.by]
        groupings += [(name,) for name in self.session.loaded.levels]
        self.by.offer((by, format_column_names(by) or "Nothing") for by in dict.fromkeys(groupings))
        self.by.show_value(compared.by)
        self.measurement.offer((name, name) for name in content.measurements)
        self.measurement.show_value(self._requested_measurement)
        self.measurement.setVisible(compared.has_measurements)
        self.outcome.setText(content.outcome)
        set_style_role(self.outcome, "alert" if content.hanging else "heading")
        self.hanging.setText("\n".join(content.hanging))
        self.hanging.setVisible(bool(content.hanging))
        numbers = ("n", "Mean", "SD", "Median") if compared.has_measurements else ("Items",)
        self.groups.show_rows(["Group (all → without)", *numbers], content.groups)
        self.differences.show_rows(
            [heading.replace(" (", "\n(") for heading in DIFFERENCE_HEADINGS], content.differences
        )
        for part in (self.differences, self.caption):
            part.setVisible(bool(content.differences))
