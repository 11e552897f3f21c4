"""The selected item: why it stands out, its picture against normal ones, and the verdict."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy

from oddsift.results.result import TYPE_HELP, Result
from oddsift.wording import format_probability
from oddsift_gui.figures.item import OTHER_GROUP
from oddsift_gui.figures.names import truncate_name
from oddsift_gui.panels.verdict import VerdictBar
from oddsift_gui.state.current_item import CurrentItem, ExplainedItem
from oddsift_gui.state.session import Session
from oddsift_gui.widgets.basic import (
    Card,
    create_button,
    create_column,
    create_label,
    create_row,
    create_scroll_area,
    format_tooltip,
    set_style_role,
)
from oddsift_gui.widgets.figure_view import FigureView
from oddsift_gui.widgets.name_label import NameLabel

MAX_NAME_LENGTH = 90
Q_HELP = "q is the lowest error rate at which this item would be flagged. The smaller it is, the surer the flag."


class ItemPanel(Card):
    def __init__(self, session: Session, current: CurrentItem) -> None:
        super().__init__()
        self._session = session
        self.name, self.standing = NameLabel(session.dataset.ids, "title"), create_label(wrap=True)
        self.detail = create_button(
            "Look closer", role="link", tip="A larger picture, and all of this item's values (Ctrl+D)"
        )
        self.reason = create_label(role="reason", wrap=True)
        self.reason.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.picture = FigureView(session, "Selected item", fixed=True)
        self.picture.setMinimumHeight(170)
        self.similar, self.agreement = create_label(role="muted", wrap=True), create_label(role="muted", wrap=True)
        self.verdict = VerdictBar(session)
        body = create_column(self.reason, self.picture, self.similar, self.agreement, spacing=6)
        self.neighbours: FigureView | None = None
        if session.thumbnails.available:
            self.neighbours = FigureView(session, "Nearest normal items", fixed=True)
            self.neighbours.setFixedHeight(100)
            body.insertWidget(body.indexOf(self.agreement), self.neighbours)
        body.setStretch(1, 1)
        title = create_column(create_row(self.name, self.detail), self.standing, spacing=0)
        self.detail.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.setLayout(create_column(title, create_scroll_area(body), self.verdict, margin=12))
        current.changed.connect(self._show_item)
        session.selection.changed.connect(self._update_labels)
        session.result_changed.connect(self._update_labels)
        self._update_labels()

    def _update_labels(self) -> None:
        result, item = self._session.result, self._session.selection.current
        status_text = result.standing(item)
        self.name.setText(result.dataset.ids[item])
        self.name.setToolTip(format_tooltip(result.dataset.ids[item]))
        evidence = (
            format_probability("q", result.q[item]) if result.has_error_rate else f"score {result.scores[item]:.3g}"
        )
        parts = [status_text or "Does not stand out", f"rank {result.ranks[item]:,}", evidence]
        self.standing.setText("  ·  ".join([*parts, "set aside"] if result.excluded[item] else parts))
        help_texts = [
            TYPE_HELP[result.types[item]] if result.flagged[item] else "",
            Q_HELP if result.has_error_rate else "",
        ]
        self.standing.setToolTip(" ".join(filter(None, help_texts)))
        set_style_role(self.standing, "alert" if result.flagged[item] else "muted")
        self.reason.setText(result.reasons[item])

    def _show_item(self, explained: ExplainedItem) -> None:
        self.picture.show_figure(explained.picture)
        self.picture.setToolTip(format_tooltip(explained.picture.caption))
        names = explained.neighbour_names
        if self.neighbours and explained.neighbours:
            self.neighbours.show_figure(explained.neighbours)
            self.neighbours.setToolTip(format_tooltip("\n".join(names)))
        are_captioned = explained.neighbours and not any(OTHER_GROUP in name for name in names)
        names_text = "" if are_captioned else "; ".join(truncate_name(name, MAX_NAME_LENGTH) for name in names)
        self.similar.setText(f"Nearest normal items: {names_text}".rstrip())
        self.similar.setVisible(bool(names))
        self.agreement.setText(_format_agreement(explained.result, explained.explanation.agreeing))


def _format_agreement(result: Result, agreeing: tuple[str, ...]) -> str:
    if len(result.members) == 1:
        return f"Method: {result.members[0].label}."
    if not agreeing:
        return "No single test flags it."
    count = sum(bool(len(member.q)) for member in result.members)
    if count == 1:
        return f"Test: {agreeing[0]}."
    return f"{len(agreeing)} of {count} tests {'flags' if len(agreeing) == 1 else 'flag'} it: {'; '.join(agreeing)}."
