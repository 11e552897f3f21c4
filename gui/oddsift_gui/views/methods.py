"""The methods' rankings side by side, and their detection metrics against known labels."""

import numpy as np

from oddsift import analysis
from oddsift.results.result import MemberScores, Result
from oddsift_gui.figures.overview import build_agreement_figure
from oddsift_gui.state.session import Session
from oddsift_gui.views.base import FigureBuilder, PlotView
from oddsift_gui.widgets.basic import Choice, create_button, create_column, create_label
from oddsift_gui.widgets.text_table import Rows, TextTable

TOP_ITEM_COUNT = 10
METRICS_HELP = (
    "ROC-AUC is 1 when every odd item is ranked first, and 0.5 by chance. Precision is the share of odd items among "
    "as many top ranks as there are odd items."
)


def build_method_rows(
    result: Result, members: tuple[MemberScores, ...], label_column: str | None, outlier_label: str
) -> tuple[list[str], Rows]:
    """The first row is the ranking in the list."""
    members = (MemberScores("The ranking in the list", result.scores, np.where(result.flagged, 0.0, 1.0)), *members)
    top = min(TOP_ITEM_COUNT, len(result))
    headers = ["Method", "Flags", f"Top {top} in\ncommon"]
    rows = []
    for member in members:
        overlap_count = np.count_nonzero(result.ranks[np.argsort(-member.scores, kind="stable")[:top]] <= top)
        flags = f"{np.count_nonzero(member.q <= result.error_rate):,}" if len(member.q) else "–"
        rows.append([member.label, flags, str(overlap_count)])
    if label_column is not None:
        headers += ["ROC-AUC", "Precision"]
        metrics = analysis.evaluate_methods(members, result.dataset.columns[label_column], [outlier_label])
        for cells, auc, precision in zip(rows, metrics["roc_auc"], metrics["precision"], strict=True):
            cells += [f"{auc:.3f}", f"{precision:.2f}"]
    return headers, rows


class MethodsView(PlotView):
    def __init__(self, session: Session, title: str) -> None:
        super().__init__(session, title)
        self._all_members: tuple[np.ndarray, tuple[MemberScores, ...]] | None = (
            None  # with the scores that it belongs to
        )
        self.table = TextTable("Methods; choose one to plot it")
        self.table.setFixedHeight(190)
        self.table.selectionModel().currentRowChanged.connect(self._plot_chosen)
        self.measures = create_label(METRICS_HELP, "muted", wrap=True)
        self.rows.insertLayout(1, create_column(self.table, self.measures, spacing=2))
        self.label = Choice("Column of known labels", [(None, "None"), *((n, n) for n in session.loaded.levels)])
        self.odd = Choice("The label of the odd items")
        self.label.setToolTip("To see how well each method finds them. Labels never affect a score.")
        self.run_all = create_button("Run all methods", self._run_all, "link")
        if session.loaded.levels:
            self.add_choice("Known labels", self.label)
            self.controls.addWidget(self.odd)
            self.odd.currentIndexChanged.connect(self.invalidate)
        self.controls.addWidget(self.run_all)

    @property
    def members(self) -> tuple[MemberScores, ...]:
        result = self.session.result
        return (
            self._all_members[1] if self._all_members and self._all_members[0] is result.base_scores else result.members
        )

    def refresh(self) -> None:
        result, members, label_column = self.session.result, self.members, self.label.value
        rarest_first = self.session.loaded.levels.get(label_column, [])[::-1]
        self.odd.offer((value, f"Odd: {value}") for value in rarest_first)
        if self.odd.parent():
            self.odd.setVisible(label_column is not None)
        self.measures.setVisible(label_column is not None)
        self.run_all.setVisible(members is result.members)
        outlier_label = self.odd.value
        self.session.jobs.start(
            self.table, lambda _: build_method_rows(result, members, label_column, outlier_label), self._show_table
        )

    def create_builder(self) -> FigureBuilder:
        result, members = self.session.result, self.members
        member = members[int(np.clip(self.table.currentIndex().row() - 1, 0, len(members) - 1))]
        return lambda _: build_agreement_figure(result, member)

    def _show_table(self, table_content: tuple[list[str], Rows]) -> None:
        row_index = self.table.currentIndex().row()
        self.table.show_rows(*table_content)
        self.table.selectRow(row_index if 0 < row_index < len(table_content[1]) else 1)

    def _plot_chosen(self) -> None:
        super().refresh()

    def _run_all(self) -> None:
        result = self.session.result

        def show(members: tuple[MemberScores, ...]) -> None:
            self._all_members = result.base_scores, members
            self.invalidate()

        self.session.run_all_methods(show)
