"""An item's values against the normal range, as a figure and as rows of text."""

from collections.abc import Mapping, Sequence

import numpy as np

from oddsift.kinds.details import Comparison
from oddsift.wording import format_measurement
from oddsift_gui.figures.model import (
    MAX_COORDINATE,
    Area,
    Axis,
    Box,
    Dots,
    Figure,
    Labels,
    LegendEntry,
    Lines,
    format_number,
    join_polylines,
)
from oddsift_gui.theme import BELOW_COLOR, FLAGGED_COLOR, INLIER_COLOR

MAX_ROW_COUNT = 7
DEVIATION_Z_THRESHOLD = 3
Levels = Mapping[str, Sequence[str]]
# In characters. A range between longer numbers needs spaces, so that it can wrap.
MAX_UNWRAPPED_LENGTH = 7


def select_most_deviating(comparison: Comparison, count: int) -> np.ndarray:
    """Return the indices of `count` quantities by decreasing absolute deviation, with missing values last."""
    abs_deviations = np.where(np.isfinite(comparison.observed), np.abs(comparison.deviation), -1)
    return np.argsort(-abs_deviations, kind="stable")[:count]


def format_value(comparison: Comparison, quantity: int, value: float, levels: Levels) -> str:
    names = levels.get(comparison.names[quantity])
    if names and np.isfinite(value):
        return names[int(np.clip(round(value), 0, len(names) - 1))]
    return format_number(value, comparison.high[quantity] - comparison.low[quantity])


def format_range(comparison: Comparison, quantity: int) -> str:
    low, high = comparison.low[quantity], comparison.high[quantity]
    if not np.isfinite(low + high):
        return ""
    ends = [format_measurement(end, high - low) for end in (low, high)]
    separator = " to " if low < 0 or len(ends[1]) > MAX_UNWRAPPED_LENGTH else "–"
    return separator.join(ends) if low < high else format_number(low)


def build_comparison_figure(comparison: Comparison, levels: Levels, neighbours: np.ndarray | None = None) -> Figure:
    """`neighbours` has shape (n_neighbours, n_quantities)."""
    rows = select_most_deviating(comparison, MAX_ROW_COUNT)
    y = np.arange(len(rows), dtype=float)
    names = [comparison.names[row] for row in rows]
    observed, expected = (
        _scale_to_normal_range(comparison, values)[rows] for values in (comparison.observed, comparison.expected)
    )
    neighbour_positions = (
        _scale_to_normal_range(comparison, neighbours)[:, rows] if neighbours is not None else np.zeros((0, len(rows)))
    )
    outlier_mask = np.abs(comparison.deviation[rows]) > DEVIATION_Z_THRESHOLD
    all_positions = np.concatenate([observed, expected, neighbour_positions.ravel(), [-1.5, 1.5]])
    texts = tuple(format_value(comparison, row, comparison.observed[row], levels) for row in rows)
    ranges = ["" if comparison.names[row] in levels else format_range(comparison, row) for row in rows]
    box = Box(np.nanmin(all_positions) - 0.35, np.nanmax(all_positions) + 0.35, -0.75, len(rows) - 0.5)
    layers = (
        Area(np.array([-1, 1, 1, -1]), np.repeat([box.bottom, box.top], 2), BELOW_COLOR, 0.13),
        Lines(*join_polylines(np.column_stack([expected, observed]), y[:, None]), INLIER_COLOR),
        Dots(neighbour_positions.ravel(), np.tile(y, len(neighbour_positions)), INLIER_COLOR, 5),
        Dots(expected, y, "muted", 9, hollow=True),
        Dots(observed[~outlier_mask], y[~outlier_mask], "text", 8),
        Dots(observed[outlier_mask], y[outlier_mask], FLAGGED_COLOR, 10),
        Labels(np.nan_to_num(observed), y, texts),
    )
    legend = [
        LegendEntry("This item", FLAGGED_COLOR if outlier_mask.any() else "text"),
        LegendEntry("Expected", "muted", "ring"),
    ]
    return Figure(
        "The values that deviate most. The band holds 95% of the normal items, and its ends are given on the right. "
        "The ring is what was expected here.",
        box,
        layers,
        Axis(ticks=((0, "Normal range"),)),
        Axis(ticks=tuple(enumerate(names)), inverted=True),
        (*legend, *([LegendEntry("Similar normal items", INLIER_COLOR)] if len(neighbour_positions) else [])),
        right=Axis(ticks=tuple(enumerate(ranges))),
    )


def _scale_to_normal_range(comparison: Comparison, values: np.ndarray) -> np.ndarray:
    """Map the normal range to [-1, 1], and compress the `values` outside it logarithmically."""
    center, half_width = (comparison.high + comparison.low) / 2, (comparison.high - comparison.low) / 2
    half_width = np.where(half_width > 0, half_width, np.abs(comparison.observed - center) / 4)
    scaled = (values - center).clip(-MAX_COORDINATE, MAX_COORDINATE) / np.where(half_width > 0, half_width, 1)
    magnitude = np.maximum(np.abs(scaled), 1)
    return np.where(magnitude > 1, np.sign(scaled) * (1 + np.log1p(np.log(magnitude))), scaled)
