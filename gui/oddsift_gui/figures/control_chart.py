"""A Levey-Jennings chart: one measurement over time, between the limits of its reference."""

import numpy as np

from oddsift.routine.charts import Chart
from oddsift.routine.westgard import WARNING_RULE, Breach
from oddsift.wording import format_number
from oddsift_gui.figures.model import Area, Axis, Box, Dots, Figure, Labels, Layer, LegendEntry, Lines
from oddsift_gui.figures.time_axis import build_time_axis
from oddsift_gui.theme import BELOW_COLOR, BORDERLINE_COLOR, FLAGGED_COLOR, INLIER_COLOR

MIN_AXIS_Z = 3.2  # in SD
# In SD. Values are clipped to it, because an extreme one would compress the limits into one line.
MAX_AXIS_Z = 6.0
X_MARGIN_FRACTION = 0.04  # of the width
Y_MARGIN_Z = 0.5  # in SD
TIE_OFFSET_FRACTION = 0.8  # of the interval to the next result
MAX_LABEL_COUNT = 50
MAX_JOINED_POINT_COUNT = 1000  # with more points, the connecting line hides them


def compute_chart_points(chart: Chart) -> tuple[np.ndarray, np.ndarray]:
    """Return the coordinates of the results: x in days and y in SD."""
    return _offset_tied_times(build_time_axis(chart.about["time"].to_numpy())[0]), chart.z.clip(-MAX_AXIS_Z, MAX_AXIS_Z)


def build_control_figure(chart: Chart, marked: Breach | None = None) -> Figure:
    """`marked` is a breach to highlight."""
    (x, y), dates = compute_chart_points(chart), build_time_axis(chart.about["time"].to_numpy())[1]
    box = _compute_box(x, y)
    layers = [*_build_limit_layers(box, chart.is_score)]
    if len(x) <= MAX_JOINED_POINT_COUNT:
        layers.append(Lines(x, y, INLIER_COLOR, opacity=0.8))
    if marked:
        layers.append(Dots(x[marked.points], y[marked.points], "accent", 19, opacity=0.25))
    rejected, warned = np.zeros((2, len(x)), bool)
    for breach in chart.breaches:
        (warned if breach.rule == WARNING_RULE else rejected)[breach.points] = True
    size, flagged = 7 if len(x) <= 200 else 4, chart.about["flagged"].to_numpy()
    masks_by_key = {
        LegendEntry("In control", BELOW_COLOR): ~rejected & ~warned,
        LegendEntry("Warning (1-2s)", BORDERLINE_COLOR): warned & ~rejected,
        LegendEntry("Breaks a rule", FLAGGED_COLOR): rejected,
        LegendEntry("Flagged item", "text", "ring"): flagged,
    }
    for key, mask in masks_by_key.items():
        is_ring = key.mark == "ring"
        layers.append(Dots(x[mask], y[mask], key.color, size + 6 * is_ring + 2 * (key.color == FLAGGED_COLOR), is_ring))
    clipped_indices, decimal_count = (
        np.flatnonzero(np.abs(chart.z) > MAX_AXIS_Z)[::-1][:MAX_LABEL_COUNT],
        chart.limits.places,
    )
    texts = tuple(
        f"{'↑' if y[point] > 0 else '↓'} {format_number(chart.values[point], decimal_count)}"
        for point in clipped_indices
    )
    layers.append(Labels(x[clipped_indices], y[clipped_indices], texts, "alert"))
    caption = f"{chart.title} over time, with the reference's mean and limits at 1, 2 and 3 SD."
    legend = tuple(key for key, mask in masks_by_key.items() if mask.any())
    return Figure(caption, box, tuple(layers), dates, _build_value_axis(chart), legend)


def _offset_tied_times(days: np.ndarray) -> np.ndarray:
    """Offset equal values of the sorted `days` in order, by less than one day and less than the next interval."""
    times, first_indices, time_codes, counts = np.unique(
        days, return_index=True, return_inverse=True, return_counts=True
    )
    intervals = np.diff(times)
    available_days = np.minimum(np.append(intervals, np.median(intervals) if len(intervals) else 1), 1)
    return (
        days
        + TIE_OFFSET_FRACTION
        * available_days[time_codes]
        * (np.arange(len(days)) - first_indices[time_codes])
        / counts[time_codes]
    )


def _compute_box(x: np.ndarray, y: np.ndarray) -> Box:
    first, last = (float(x.min()), float(x.max())) if len(x) else (0.0, 1.0)
    margin = (last - first) * X_MARGIN_FRACTION or 0.5
    return Box(
        first - margin, last + margin, y.min(initial=-MIN_AXIS_Z) - Y_MARGIN_Z, y.max(initial=MIN_AXIS_Z) + Y_MARGIN_Z
    )


def _build_limit_layers(box: Box, high_only: bool) -> list[Layer]:
    x_range = np.array([box.left, box.right])
    floor = box.bottom if high_only else -2
    layers: list[Layer] = [Area(x_range[[0, 1, 1, 0]], np.array([floor, floor, 2, 2]), INLIER_COLOR, 0.1)]
    layers.append(Lines(x_range, np.zeros(2), "muted"))
    for side in (1,) if high_only else (1, -1):
        for distance, color in ((1, INLIER_COLOR), (2, BORDERLINE_COLOR), (3, FLAGGED_COLOR)):
            layers.append(Lines(x_range, np.full(2, side * distance), color, dashed=distance < 3, opacity=0.85))
    return layers


def _build_value_axis(chart: Chart) -> Axis:
    limits, decimal_count = chart.limits, chart.limits.places
    names = {z: f"{z:+d} SD".replace("-", "−") if z else "Mean" for z in range(0 if chart.is_score else -3, 4)}
    ticks = ((z, f"{name}: {format_number(limits.value_at(z), decimal_count)}") for z, name in names.items())
    return Axis(limits.measurement, tuple(ticks))
