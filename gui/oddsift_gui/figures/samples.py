"""Omics samples as box plots, and the heat map of their correlations."""

import numpy as np

from oddsift.analysis.groups import get_groups
from oddsift.analysis.samples import compute_sample_correlations, compute_sample_quantiles
from oddsift.results.result import Result
from oddsift_gui.figures.colouring import color_by_ramp, color_by_score, parse_rgb
from oddsift_gui.figures.model import (
    Axis,
    Box,
    Figure,
    LegendEntry,
    Lines,
    Raster,
    compute_bounding_box,
    compute_category_range,
    join_polylines,
)
from oddsift_gui.figures.names import abbreviate_all_names
from oddsift_gui.figures.points import Points
from oddsift_gui.figures.readings import add_measurement_points
from oddsift_gui.theme import FLAGGED_COLOR, INLIER_COLOR

BOX_HALF_HEIGHT = 0.36
MAX_BOX_COUNT = 1000
MAX_OUTLINED_BOX_COUNT = 70
MAX_LABELLED_ROW_COUNT = 28
# The palest colour starts at this quantile of the correlations, so that one outlier does not compress the ramp.
LOW_COLOR_QUANTILE = 0.1
CORRELATION_COLORS = ("#f4e9b0", "#8cc7b0", "#3b7ab0", "#2a2a6e")


class RowPoints(Points):
    """Points whose hit area is their whole row."""

    def find_nearest(self, x: float, y: float, tolerance: tuple[float, float]) -> int | None:
        distances = np.nan_to_num(np.abs(self.y[: len(self.order)] - y), nan=np.inf)
        return int(distances.argmin()) if distances.min() <= 0.5 else None


def build_boxes_figure(result: Result, excluded: np.ndarray) -> Figure:
    items = np.sort(result.order[:MAX_BOX_COUNT])
    items = items[np.argsort(get_groups(result).numbers[items], kind="stable")]
    boxes, rows = compute_sample_quantiles(result), _compute_row_positions(result, items)
    layers = [
        layer
        for subset, color in (
            (items[~result.flagged[items]], INLIER_COLOR),
            (items[result.flagged[items]], FLAGGED_COLOR),
        )
        for layer in _build_box_layers(boxes[subset], rows[subset, None], color, len(items) <= MAX_OUTLINED_BOX_COUNT)
    ]
    part = f" The {len(items):,} strangest are shown." if len(items) < len(result) else ""
    base_figure = Figure(
        f"Each sample before normalising: the median, the middle half and the middle 90% of its values.{part}",
        Box(*compute_bounding_box(boxes[items].ravel(), rows, 0.03)[:2], *compute_category_range(len(items))),
        tuple(layers),
        Axis("Values, as logarithms to base 2"),
        _build_name_axis(result, items),
    )
    figure = add_measurement_points(
        result, base_figure, boxes[:, 2], rows, excluded, show_names=len(items) > MAX_LABELLED_ROW_COUNT
    )
    return figure.with_collection(
        RowPoints(result, boxes[:, 2], rows, color_by_score(result, True), _get_dot_size(len(items)))
    )


def build_correlation_figure(result: Result) -> Figure:
    items, correlations = compute_sample_correlations(result)
    off_diagonal = correlations[~np.eye(len(items), dtype=bool) & ~np.isnan(correlations)]
    low, high = np.quantile(off_diagonal, [LOW_COLOR_QUANTILE, 1]) if len(off_diagonal) else (0, 1)
    coloring = color_by_ramp(correlations.ravel(), low, high, CORRELATION_COLORS)
    pixels = parse_rgb(coloring.colors)[coloring.codes].reshape(len(items), len(items), 3)
    box, rows = Box(-0.5, len(items) - 0.5, -0.5, len(items) - 0.5), _compute_row_positions(result, items)
    margin = max(1, len(items) / 25)  # on the left, for a dot by each row
    order = "by group" if result.design else "with like samples together"
    part = f" {len(items):,} of the {len(result):,} are shown." if len(items) < len(result) else ""
    base_figure = Figure(
        f"Correlation of the logarithms, {order}, in the same order across. A pale cross is an odd sample.{part}",
        Box(box.left - 1.5 * margin, box.right, *compute_category_range(len(items))),
        (Raster(pixels, box, smooth=False),),
        Axis(ticks=()),
        _build_name_axis(result, items),
        (*coloring.legend, *([LegendEntry("Stands out", FLAGGED_COLOR)] if result.flagged.any() else [])),
    )
    x = np.full(len(rows), box.left - 0.7 * margin)
    return base_figure.with_collection(
        RowPoints(result, x, rows, color_by_score(result, True), _get_dot_size(len(items)))
    )


def _compute_row_positions(result: Result, items: np.ndarray) -> np.ndarray:
    """Return the row of each item of `Result.pool`; NaN if it is not in `items`."""
    rows = np.full(len(result.pool), np.nan)
    rows[items] = np.arange(len(items))
    return rows


def _build_name_axis(result: Result, items: np.ndarray) -> Axis:
    """If labels overlap, those of the flagged samples take priority."""
    ticks = tuple(enumerate(abbreviate_all_names(result.dataset.ids[items])))
    return Axis(ticks=ticks, inverted=True, priority_ticks=tuple(np.flatnonzero(result.flagged[items]).tolist()))


def _get_dot_size(count: int) -> float:
    return 6 if count <= MAX_OUTLINED_BOX_COUNT else 3


def _build_box_layers(boxes: np.ndarray, rows: np.ndarray, color: str, outlined: bool) -> list[Lines]:
    if not outlined:
        whiskers, interquartile = (join_polylines(boxes[:, ends], rows) for ends in ([0, 4], [1, 3]))
        return [Lines(*whiskers, color, opacity=0.35), Lines(*interquartile, color, 2 if color == FLAGGED_COLOR else 1)]
    outline = join_polylines(boxes[:, [1, 3, 3, 1, 1]], rows + BOX_HALF_HEIGHT * np.array([-1, -1, 1, 1, -1]))
    return [Lines(*outline, color), *(Lines(*join_polylines(boxes[:, ends], rows), color) for ends in ([0, 1], [3, 4]))]
