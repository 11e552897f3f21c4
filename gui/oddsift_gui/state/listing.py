"""Which items are listed and in what order, shared by the ranked list, the data table and the gallery."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from PySide6.QtCore import QObject, Signal

from oddsift import analysis
from oddsift.progress import Progress
from oddsift.project import Review, Verdict
from oddsift.results.result import Result
from oddsift_gui.jobs import Jobs
from oddsift_gui.state.selection import Selection
from oddsift_gui.state.verdicts import Verdicts

MORE_LIKE = "More like these"
SELECTED = "Selected"


def _select_all(result: Result, _: Review) -> np.ndarray:
    return np.ones(len(result), dtype=bool)


def _make_verdict_filter(verdict: Verdict) -> Callable[[Result, Review], np.ndarray]:
    return lambda _, review: review.get_verdict_mask(verdict)


def _order_by_similarity(result: Result, review: Review) -> np.ndarray:
    order = analysis.rank_by_similarity(
        result, review.find_items_with_verdict("exclude").tolist(), review.find_items_with_verdict("keep").tolist()
    )
    return order[review.codes[order] == 0]


FILTERS: dict[str, Callable[[Result, Review], np.ndarray]] = {
    "All items": _select_all,
    "Standing out": lambda result, _: result.flagged,
    "Worth a look": lambda result, _: result.worth_a_look,
    "Breaking the pattern": lambda result, _: result.flagged & np.asarray(result.types == "structural"),
    "Extreme": lambda result, _: result.flagged & np.asarray(result.types == "distributional"),
    SELECTED: _select_all,
    "Not reviewed": _make_verdict_filter(""),
    "Kept": _make_verdict_filter("keep"),
    "Excluded": _make_verdict_filter("exclude"),
    "Unsure": _make_verdict_filter("unsure"),
}
ORDERS: dict[str, Callable[[Result, Review], np.ndarray]] = {
    "Strangest first": lambda result, _: result.order,
    "Most usual first": lambda result, _: result.order[::-1],
    MORE_LIKE: _order_by_similarity,
    "By name": lambda result, _: _order_by_name(result.dataset.ids),
    "As in the file": lambda result, _: np.arange(len(result)),
}


@dataclass(frozen=True)
class ByColumn:
    name: str
    descending: bool = False


@dataclass(frozen=True, eq=False)
class Query:
    search: str = ""
    show: str = next(iter(FILTERS))
    order: str | ByColumn = next(iter(ORDERS))
    among: np.ndarray | bool = True  # a mask: the selection as it was when SELECTED was chosen

    @property
    def depends_on_verdicts(self) -> bool:
        return self.show != Query().show or self.order == MORE_LIKE


def compute_listing(result: Result, review: Review, query: Query, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the listed items in order, and every item's position in that list (-1 if not listed)."""
    if isinstance(query.order, ByColumn):
        values = result.dataset.columns[query.order.name]
        items = values.sort_values(ascending=not query.order.descending, kind="stable").index.to_numpy()
    else:
        items = ORDERS[query.order](result, review)
    visible_mask = FILTERS[query.show](result, review) & query.among
    if query.search:
        visible_mask = visible_mask & _compute_search_mask(result, review, query.search, progress)
    items = items[visible_mask[items]]
    positions = np.full(len(result), -1)
    positions[items] = np.arange(len(items))
    return items, positions


def _compute_search_mask(result: Result, review: Review, search: str, progress: Progress) -> np.ndarray:
    match_mask = np.zeros(len(result), dtype=bool)
    annotations = (result.dataset.columns[name] for name in result.dataset.annotations)
    for texts in (result.dataset.ids, result.reasons, *annotations):
        progress("Searching")
        if not pd.api.types.is_numeric_dtype(texts):
            match_mask |= np.asarray(
                pd.Index(texts).astype("str").str.contains(search, case=False, regex=False, na=False)
            )
    match_mask[[item for item, note in review.notes.items() if search.casefold() in note.casefold()]] = True
    return match_mask


def _order_by_name(ids: pd.Index) -> np.ndarray:
    """Return the natural sort order of `ids`, in which A2 precedes A10."""
    padded = ids.str.lower().str.replace(r"(\d+)", r"000000000000\1", regex=True)
    return padded.str.replace(r"0*(\d{12,})", r"\1", regex=True).argsort(kind="stable")


class Listing(QObject):
    changed = Signal()

    def __init__(self, jobs: Jobs, selection: Selection, verdicts: Verdicts, parent: QObject) -> None:
        super().__init__(parent)
        self._jobs, self._selection, self._verdicts = jobs, selection, verdicts
        self._result: Result | None = None
        self.query = Query()
        self.items = np.zeros(0, dtype=np.int64)
        self.places = np.full(len(verdicts.review), -1)
        self._select_first = False
        verdicts.changed.connect(self._on_verdicts_changed)
        selection.changed.connect(self._cancel_select_first)

    def follow(self, result: Result) -> None:
        self._result = result
        self.refresh()

    @property
    def current_position(self) -> int:
        return int(self.places[self._selection.current])

    def update_query(self, **changes: Any) -> None:
        """Replace the fields of `query` that `changes` names, and refresh the list."""
        if "show" in changes:
            changes["among"] = self._selection.mask if changes["show"] == SELECTED else True
        self.query = replace(self.query, **changes)
        self._select_first = "order" in changes
        self.refresh()

    def find_more(self) -> None:
        self.update_query(order=MORE_LIKE)

    def step(self, offset: int) -> None:
        if len(self.items):
            position = (
                0 if self.current_position < 0 else np.clip(self.current_position + offset, 0, len(self.items) - 1)
            )
            self._selection.select([self.items[position]])

    def advance(self) -> None:
        """After a verdict, select the next item, or under MORE_LIKE the first item of the updated order."""
        if self.query.order == MORE_LIKE:
            self._select_first = True
        else:
            self.step(1)

    def _cancel_select_first(self) -> None:
        """Keep a selection that the user made while the list was being sorted."""
        self._select_first = False

    def _on_verdicts_changed(self) -> None:
        if self.query.depends_on_verdicts or self.query.search:
            self.refresh()

    def refresh(self) -> None:
        if (result := self._result) is None:
            return
        review, query = self._verdicts.review.copy(), self.query
        self._jobs.start(
            self, lambda job: compute_listing(result, review, query, job), self._set_listing, executor_name="item"
        )

    def _set_listing(self, listing: tuple[np.ndarray, np.ndarray]) -> None:
        self.items, self.places = listing
        self.changed.emit()
        if self._select_first:
            self._select_first = False
            self._selection.select(self.items[:1])
