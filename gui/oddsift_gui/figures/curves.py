"""All curves over their normal band, and one curve against it."""

import numpy as np

from oddsift.data import Curves
from oddsift.kinds.details import CurveBand, CurveDetail
from oddsift.parallel import create_chunk_slices
from oddsift_gui.figures.colouring import parse_rgb
from oddsift_gui.figures.model import (
    Area,
    Axis,
    Box,
    Figure,
    Layer,
    LegendEntry,
    Lines,
    Raster,
    compute_bounding_box,
    join_polylines,
)
from oddsift_gui.figures.points import FLAGGED_HIT_BIAS, compute_alpha, compute_polygon_mask
from oddsift_gui.theme import BELOW_COLOR, FLAGGED_COLOR, INLIER_COLOR

MAX_VERTEX_COUNT = 12_000  # above this, curves are drawn as a density image
DENSITY_SHAPE = (480, 720)
LASSO_SAMPLE_COUNT = 200
SELECTED_COLOR = "accent"  # as the selection is drawn among all the curves
BAND_KEY = LegendEntry("Normal range", BELOW_COLOR, "patch")


class CurveCollection:
    """Rows of `values` past the end of `flagged` belong to a reference, and cannot be selected."""

    def __init__(self, axis: np.ndarray, values: np.ndarray, flagged: np.ndarray) -> None:
        self.axis, self.values, self.flagged = axis, values, flagged

    @property
    def is_dense(self) -> bool:
        return self.values.size > MAX_VERTEX_COUNT

    def layers(self, view: Box) -> tuple[Layer, ...]:
        flagged_values = self.values[np.flatnonzero(self.flagged)]
        return self._build_layer(self.values, view, INLIER_COLOR, 0.45), self._build_layer(
            flagged_values, view, FLAGGED_COLOR, 0.9
        )

    def find_nearest(self, x: float, y: float, tolerance: tuple[float, float]) -> int | None:
        if not self.axis[0] - tolerance[0] <= x <= self.axis[-1] + tolerance[0]:
            return None
        distances = np.abs(self._interpolate(self.values[: len(self.flagged)], np.array([x]))[:, 0] - y) / tolerance[1]
        item = int(np.argmin(np.where(distances <= 1, distances - FLAGGED_HIT_BIAS * self.flagged, np.inf)))
        return item if distances[item] <= 1 else None

    def find_enclosed(self, outline: np.ndarray) -> np.ndarray:
        x = np.linspace(outline[:, 0].min(), outline[:, 0].max(), LASSO_SAMPLE_COUNT)
        x = x[(x >= self.axis[0]) & (x <= self.axis[-1])]
        y = self._interpolate(self.values[: len(self.flagged)], x)
        return np.flatnonzero(compute_polygon_mask(np.broadcast_to(x, y.shape), y, outline).any(axis=1))

    def build_highlight(self, items: np.ndarray, color: str) -> tuple[Layer, ...]:
        items = items[:: len(items) * len(self.axis) // MAX_VERTEX_COUNT + 1]
        return (Lines(*join_polylines(self.axis, self.values[items]), color, 2 if len(items) == 1 else 1),)

    def _interpolate(self, values: np.ndarray, x: np.ndarray) -> np.ndarray:
        position = np.interp(x, self.axis, np.arange(len(self.axis)))
        before = position.astype(int)
        after = np.minimum(before + 1, len(self.axis) - 1)
        return values[:, before] + (values[:, after] - values[:, before]) * (position - before)

    def _build_layer(self, values: np.ndarray, view: Box, color: str, opacity: float) -> Layer:
        view = view._replace(left=max(view.left, self.axis[0]), right=min(view.right, self.axis[-1]))
        if values.size <= MAX_VERTEX_COUNT or view.left >= view.right:
            values = values[: MAX_VERTEX_COUNT // len(self.axis) + 1]
            return Lines(*join_polylines(self.axis, values), color, opacity=opacity)
        pixels = np.empty((*DENSITY_SHAPE, 4), dtype=np.uint8)
        pixels[..., :3] = parse_rgb([color])
        pixels[..., 3] = compute_alpha(self._count_crossings(values, view), min_alpha=int(230 * opacity))
        return Raster(pixels, view)

    def _count_crossings(self, values: np.ndarray, view: Box) -> np.ndarray:
        """Return the number of curves through each cell, shape `DENSITY_SHAPE`.

        Peaks narrower than a cell are counted.
        """
        rows, columns = DENSITY_SHAPE
        edges = np.linspace(view.left, view.right, columns + 1)
        x = np.union1d(edges, self.axis[(self.axis > view.left) & (self.axis < view.right)])
        starts = np.searchsorted(x, edges)
        differences = np.zeros((rows + 1) * columns, dtype=np.int64)
        for part in create_chunk_slices(len(values), 400_000 // len(x)):
            y = (self._interpolate(values[part], x) - view.bottom) * (rows / (view.top - view.bottom))
            ends = y[:, starts[1:]]
            low = np.minimum(np.minimum.reduceat(y, starts[:-1], axis=1), ends)
            high = np.maximum(np.maximum.reduceat(y, starts[:-1], axis=1), ends)
            for height, sign in ((low, 1), (high + 1, -1)):
                cells = height.clip(0, rows).astype(np.int64) * columns + np.arange(columns)
                differences += sign * np.bincount(cells.ravel(), minlength=len(differences))
        return differences.reshape(rows + 1, columns).cumsum(axis=0)[:-1]


def build_curves_figure(curves: Curves, band: CurveBand, flagged: np.ndarray, channel: int = 0) -> Figure:
    """`curves` gives the axis and channel names; `flagged` has an entry for each selectable curve."""
    values = band.values[:, channel]
    figure = Figure(
        "Every curve, as prepared for the analysis, over the median and the range of the normal ones.",
        compute_bounding_box(band.axis, np.array([values.min(), values.max()]), margin=0.02),
        (_build_band(band.axis, band.low[channel], band.high[channel]), Lines(band.axis, band.median[channel], "text")),
        *_build_axes(curves, channel),
        (
            LegendEntry("Median", "text", "line"),
            BAND_KEY,
            *([LegendEntry("Stands out", FLAGGED_COLOR, "line")] if flagged.any() else []),
        ),
    )
    return figure.with_collection(CurveCollection(band.axis, values, flagged))


def build_curve_figure(curves: Curves, detail: CurveDetail) -> Figure:
    axis, channel = detail.axis, detail.channel
    observed, expected, low, high = (
        part[channel] for part in (detail.observed, detail.expected, detail.low, detail.high)
    )
    box = compute_bounding_box(axis, np.concatenate([observed, expected, low, high]), margin=0.03)
    padding = (box.right - box.left) / 200
    left, right = detail.stretch[0] - padding, detail.stretch[1] + padding
    segment = Area(np.array([left, right, right, left]), np.repeat([box.bottom, box.top], 2), FLAGGED_COLOR, 0.1)
    return Figure(
        "This curve against the expected one. The tinted stretch is where they differ most.",
        box,
        (
            segment,
            _build_band(axis, low, high),
            Lines(axis, expected, "muted"),
            Lines(axis, observed, SELECTED_COLOR, 2),
        ),
        *_build_axes(curves, channel),
        (LegendEntry("This curve", SELECTED_COLOR, "line"), LegendEntry("Expected", "muted", "line"), BAND_KEY),
    )


def _build_band(axis: np.ndarray, low: np.ndarray, high: np.ndarray) -> Area:
    step = len(axis) // 1000 + 1
    return Area(np.append(axis[::step], axis[::step][::-1]), np.append(low[::step], high[::step][::-1]), BELOW_COLOR)


def _build_axes(curves: Curves, channel: int) -> tuple[Axis, Axis]:
    return Axis(curves.axis_label or "Position along the curve", inverted=curves.descending), Axis(
        curves.channels[channel]
    )
