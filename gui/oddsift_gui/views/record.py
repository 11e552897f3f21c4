"""The record of the review: its log, its exclusions and its corrections."""

from collections.abc import Callable

import pandas as pd

from oddsift.project import Project
from oddsift.project.record_tables import build_corrections_table, build_exclusions_table, build_log_table
from oddsift_gui.state.session import Session
from oddsift_gui.views.base import View
from oddsift_gui.widgets.basic import STRETCH, Choice, ElidedLabel, create_button, create_column, create_row
from oddsift_gui.widgets.record_forms import StudyForm
from oddsift_gui.widgets.text_table import Rows, TextTable

MAX_ROW_COUNT = 5000
MAX_NAME_COUNT = 3


def _build_log_table(project: Project) -> pd.DataFrame:
    log = build_log_table(project.review, MAX_NAME_COUNT)[::-1]
    return log.assign(time=log["time"].str[: len("2000-01-01 00:00")])[[*log.columns.drop("analyst"), "analyst"]]


PARTS: dict[str, Callable[[Project], pd.DataFrame]] = {
    "Log, newest first": _build_log_table,
    "Exclusions": lambda project: build_exclusions_table(project).drop(columns=["position", "flagged"]),
    "Corrections": lambda project: build_corrections_table(project).drop(columns="position"),
}


def _format_rows(table: pd.DataFrame) -> tuple[list[str], Rows, int]:
    """Return the headers, the rows and the total row count of `table`, without its empty columns."""
    shown = table.head(MAX_ROW_COUNT).astype("str")
    shown = shown.loc[:, (shown != "").any()]
    return [name.capitalize() for name in shown.columns], shown.to_numpy().tolist(), len(table)


class RecordView(View):
    def __init__(self, session: Session, title: str) -> None:
        super().__init__(session, title)
        self.part, self.table = Choice("Part of the record", [(name, name) for name in PARTS]), TextTable("Record")
        self.part.setMinimumContentsLength(16)
        self.study = ElidedLabel("muted")
        change = create_button("Study and analyst…", lambda: StudyForm(session, self).open(), "link")
        self.setLayout(
            create_column(create_row(self.part, STRETCH, self.study, change), self.table, self.caption, spacing=6)
        )
        self.part.currentIndexChanged.connect(self.invalidate)
        session.verdicts.changed.connect(self.invalidate)

    def refresh(self) -> None:
        project, tabulate = self.session.project(), PARTS[self.part.value]
        analyst = project.review.study.analyst
        self.study.setText(f"Logged as {analyst}" if analyst else "Logged without a name")
        self.session.jobs.start(self, lambda _: _format_rows(tabulate(project)), self._show_table)

    def _show_table(self, table_content: tuple[list[str], Rows, int]) -> None:
        headings, rows, count = table_content
        self.table.show_rows(headings, rows)
        truncation_text = f"Shown here are {len(rows):,} of {count:,}. " if count > len(rows) else ""
        caption_text = (
            f"{truncation_text}The project keeps the record; reports and the ranking's Excel export include it."
        )
        self.caption.setText(caption_text if rows else "Nothing yet.")
