"""Axis ticks: numbers in one uniform format, or as many labels as fit."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QFontMetricsF

from oddsift_gui.figures.lettering import FONT_PIXEL_SIZE, create_figure_font, elide_text
from oddsift_gui.figures.model import MAX_POSITIONAL_VALUE, Axis

MAX_DECIMAL_COUNT = 7
LABEL_GAP = 7
LINE_HEIGHT = 16  # in pixels
MAX_LINE_COUNT = 3  # per label
MAX_MEASURED_LABEL_COUNT = 20  # of the longest labels; measuring thousands would block the GUI thread


class LabelledAxisItem(pg.AxisItem):
    _names: dict[float, str] | None = None
    _priority_ticks: tuple[float, ...] = ()
    _max_width = 0.0

    def set_tick_labels(self, axis: Axis, max_width: float) -> None:
        """Labels are wrapped or elided to `max_width` pixels."""
        self._names = None if axis.ticks is None else dict(sorted(axis.ticks))
        self._priority_ticks, self._max_width = axis.priority_ticks, max_width
        self.setTicks(None)  # which draws them afresh

    def measure_max_tick_width(self, low: float, high: float) -> float:
        if self._names is None:  # with one more digit, for zooming
            return max(_measure_width(text + "0") for text in format_ticks([low, high], (high - low) / 10))
        longest = sorted(self._names.values(), key=len)[-MAX_MEASURED_LABEL_COUNT:]
        return min(max(map(_measure_width, longest), default=0), self._max_width)

    def tickValues(self, low: float, high: float, size: float) -> Any:
        if self._names is None:
            return super().tickValues(low, high, size)
        low, high = sorted((low, high))
        is_horizontal = self.orientation == "bottom"
        pixels = (self.width() if is_horizontal else self.height()) / ((high - low) or 1)
        half_extents: dict[float, float] = {}
        for position in (*self._priority_ticks, *self._names):
            if low <= position <= high and all(
                abs(position - other) * pixels >= other_half_extent
                for other, other_half_extent in reversed(half_extents.items())
            ):
                half_extent = (
                    min(_measure_width(self._names[position]), self._max_width) + LABEL_GAP
                    if is_horizontal
                    else FONT_PIXEL_SIZE + 1
                ) / 2
                if all(
                    abs(position - other) * pixels >= half_extent + other_half_extent
                    for other, other_half_extent in reversed(half_extents.items())
                ):
                    half_extents[position] = half_extent
        return [(None, list(half_extents))]

    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        if self._names is None:
            return format_ticks(values, spacing)
        distances = np.diff(sorted(values)) * self.height() / (abs(self.range[1] - self.range[0]) or 1)
        line_count = (
            1
            if self.orientation == "bottom"
            else int(distances.min(initial=MAX_LINE_COUNT * LINE_HEIGHT) // LINE_HEIGHT)
        )
        return [_wrap_text(self._names[position], self._max_width, line_count) for position in values]

    def tickSpacing(self, low: float, high: float, size: float) -> Any:
        """Use fewer ticks on a horizontal axis with long numbers."""
        is_long = self.orientation == "bottom" and len(format_ticks([high], abs(high - low) / 10)[0]) > 6
        return super().tickSpacing(low, high, size / 3 if is_long else size)


def format_ticks(values: Sequence[float], spacing: float) -> list[str]:
    decimals = max(0, math.ceil(-math.log10(spacing) - 1e-9)) if spacing > 0 else 0
    if decimals <= MAX_DECIMAL_COUNT and all(abs(value) < MAX_POSITIONAL_VALUE for value in values):
        decimals += abs(round(spacing, decimals) - spacing) > spacing / 100  # as for steps of 2.5
        return [f"{value:z,.{decimals}f}" for value in values]
    return [f"{value:.4g}" if abs(value) > spacing / 100 else "0" for value in values]


def _wrap_text(text: str, max_width: float, line_count: int) -> str:
    if line_count <= 1:
        return elide_text(text, max_width)
    first, *others = text.split() or [""]
    while others and _measure_width(f"{first} {others[0]}") <= max_width + 1:
        first += f" {others.pop(0)}"
    return f"{elide_text(first, max_width)}\n{_wrap_text(' '.join(others), max_width, line_count - 1)}".rstrip()


def _measure_width(text: str) -> float:
    return QFontMetricsF(create_figure_font()).horizontalAdvance(text) + 1
