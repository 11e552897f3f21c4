"""Shared controls of an experiment's views, which follow the verdicts and show the part with the selected item."""

from collections.abc import Callable, Sequence

import numpy as np

from oddsift.analysis.explanation import sort_columns_by_deviation
from oddsift.results.result import Result
from oddsift_gui.figures.suiting import get_measurements
from oddsift_gui.state.session import Session
from oddsift_gui.views.base import View
from oddsift_gui.widgets.basic import Choice

ALL_PARTS = -1
Parts = tuple[Sequence[str], np.ndarray]  # their names, and the part of each item, or -1


def get_excluded_mask(session: Session) -> np.ndarray:
    """Return the mask of items excluded by the current verdicts, even if the analysis has not run since."""
    return session.verdicts.review.get_verdict_mask("exclude")


class MeasurementChoice(Choice):
    """It defaults to the measurement in which the selected item deviates most."""

    def __init__(self, session: Session, get_options: Callable[[Result], dict[int, str]] = get_measurements) -> None:
        self._session, self._get_options, self._names = session, get_options, get_options(session.result)
        super().__init__("Measurement", self._names.items())
        if len(self._names) > 1:
            result, item = session.result, session.selection.current
            session.jobs.start(self, lambda _: sort_columns_by_deviation(result, item)[0], self.choose)
        else:
            self.hide()
        session.result_changed.connect(self._synchronize)

    def select_by_names(self, names: Sequence[str]) -> None:
        self._session.jobs.cancel(self)
        self.choose(self._find_measurement(names))

    def _find_measurement(self, names: Sequence[str]) -> int | None:
        return next((index for index, name in self._names.items() if name in names), self.value)

    def _synchronize(self) -> None:
        """Against a reference, the measurements are the reference's, in its order."""
        if (names := self._get_options(self._session.result)) != self._names:
            self._session.jobs.cancel(self)
            self._names, chosen = names, self.currentText()
            self.offer(names.items())
            self.show_value(self._find_measurement([chosen]))
            self.setVisible(len(names) > 1)
            self.currentIndexChanged.emit(self.currentIndex())


class PartChoice(Choice):
    """Selects a page of groups, a dose series or a plate. It switches to the one that holds the selected item."""

    def __init__(
        self,
        view: View,
        name: str,
        find_parts: Callable[[Result], Parts],
        all_label: str = "",
        starts_with_all: bool = False,
    ) -> None:
        super().__init__(name)
        self._view, self._find_parts, self._all_label = view, find_parts, all_label
        self._starts_with_all = starts_with_all
        self._source_groups: np.ndarray | None = None  # the groups of the result whose parts are offered
        self._part_codes = np.zeros(0, int)
        self.hide()
        view.session.selection.changed.connect(self._synchronize)

    def run_when_ready(self, callback: Callable[[], object]) -> None:
        """Call `callback` once the options match the displayed result."""
        result = self._view.session.result

        def offer(parts: Parts) -> None:
            is_first, (names, self._part_codes), self._source_groups = self._source_groups is None, parts, result.groups
            self.offer([*enumerate(names), *([(ALL_PARTS, self._all_label)] if self._all_label else [])])
            self.setVisible(len(names) > 1)
            self.show_value(ALL_PARTS if is_first and self._starts_with_all else self._get_selected_part())
            callback()

        if self._source_groups is result.groups:
            callback()
        else:
            self._view.session.jobs.start(self._view, lambda _: self._find_parts(result), offer)

    def _get_selected_part(self) -> int:
        part = int(self._part_codes[self._view.session.selection.current])
        return self.value if part < 0 or self.value == ALL_PARTS else part

    def _synchronize(self) -> None:
        """A new result moves the selection before the views hear of it, and may be one that this view cannot show."""
        if self._source_groups is self._view.session.result.groups:
            self.choose(self._get_selected_part())
