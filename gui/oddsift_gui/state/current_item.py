"""The explanation and figures of the current item, computed on a worker thread."""

from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from oddsift.analysis import Explanation, explain
from oddsift.results.result import Result
from oddsift_gui.figures import Figure, build_item_figure, build_neighbours_figure
from oddsift_gui.figures.item import format_neighbour_names
from oddsift_gui.state.session import Session


@dataclass(frozen=True, eq=False)
class ExplainedItem:
    result: Result
    explanation: Explanation
    picture: Figure
    neighbours: Figure | None
    neighbour_names: tuple[str, ...]


def explain_item(result: Result, item: int) -> ExplainedItem:
    explanation = explain(result, item)
    figures = build_item_figure(result, explanation), build_neighbours_figure(result, explanation)
    return ExplainedItem(result, explanation, *figures, format_neighbour_names(result, explanation))


class CurrentItem(QObject):
    """Recomputed whenever the selection or the result changes."""

    changed = Signal(object)

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self._session = session
        self.explained: ExplainedItem | None = None
        session.selection.changed.connect(self._refresh)
        session.result_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        result, item = self._session.result, self._session.selection.current
        self._session.jobs.start(self, lambda _: explain_item(result, item), self._set_explained, executor_name="item")

    def _set_explained(self, explained: ExplainedItem) -> None:
        self.explained = explained
        self.changed.emit(explained)
