"""A selectable collection of points, which scales to millions."""

import numpy as np
from PIL import Image, ImageDraw

from oddsift.results.result import Result
from oddsift_gui.figures.colouring import Coloring, parse_rgb
from oddsift_gui.figures.model import Box, Dots, Layer, Raster, compute_bounding_box

MAX_DOT_COUNT = 3000  # above this, the top-ranked items are dots and the rest a density image
DENSITY_OVERLAY_DOT_COUNT = 1000
MAX_HIGHLIGHT_COUNT = 1500
DENSITY_GRID_SIZE = 260
LASSO_GRID_SIZE = 1024
# Subtracted from a flagged item's relative distance in hit tests, because it is drawn above its neighbours.
FLAGGED_HIT_BIAS = 0.3


class Points:
    """Points with an index of `len(result)` or more belong to the reference: they are drawn, but cannot be selected."""

    def __init__(
        self,
        result: Result,
        x: np.ndarray,
        y: np.ndarray,
        coloring: Coloring,
        size: float | None = None,
        solid: bool = False,
    ) -> None:
        """`solid` dots never overlap, as wells do not, and are all of one size."""
        self.x, self.y, self.coloring, self.size, self._solid = x, y, coloring, size, solid
        self.order, self.flagged = result.order, result.flagged
        self._x_order = np.argsort(x[: len(result)])
        self._sorted_x = x[self._x_order]

    @property
    def is_dense(self) -> bool:
        return len(self.x) > MAX_DOT_COUNT

    def layers(self, view: Box) -> tuple[Layer, ...]:
        inside_mask = _compute_box_mask(self.x, self.y, view) if self.is_dense else np.isfinite(self.x + self.y)
        reference = np.flatnonzero(inside_mask[len(self.order) :]) + len(self.order)
        visible_indices = np.concatenate([self.order[inside_mask[self.order]], reference])
        if len(visible_indices) <= MAX_DOT_COUNT:
            return self._build_dots(
                visible_indices,
                self.size or (8 if len(visible_indices) < 150 else 6 if len(visible_indices) < 1000 else 5),
            )
        return (
            self._build_density_raster(visible_indices, view),
            *self._build_dots(visible_indices[:DENSITY_OVERLAY_DOT_COUNT], 4),
        )

    def find_nearest(self, x: float, y: float, tolerance: tuple[float, float]) -> int | None:
        candidates = self._x_order[slice(*np.searchsorted(self._sorted_x, [x - tolerance[0], x + tolerance[0]]))]
        distances = ((self.x[candidates] - x) / tolerance[0]) ** 2 + ((self.y[candidates] - y) / tolerance[1]) ** 2
        candidates, distances = candidates[distances <= 1], distances[distances <= 1]
        return (
            int(candidates[np.argmin(distances - FLAGGED_HIT_BIAS * self.flagged[candidates])])
            if len(candidates)
            else None
        )

    def find_enclosed(self, outline: np.ndarray) -> np.ndarray:
        return np.flatnonzero(compute_polygon_mask(self.x[: len(self.order)], self.y[: len(self.order)], outline))

    def build_highlight(self, items: np.ndarray, color: str) -> tuple[Layer, ...]:
        items = items[:: len(items) // MAX_HIGHLIGHT_COUNT + 1]
        items = items[np.isfinite(self.x[items] + self.y[items])]
        return (Dots(self.x[items], self.y[items], color, (self.size or 10) + (7 if len(items) == 1 else 1), True),)

    def _build_dots(self, visible_indices: np.ndarray, size: float) -> tuple[Layer, ...]:
        is_item = visible_indices < len(self.order)
        tiers = is_item.astype(int) + (is_item & self.flagged[np.where(is_item, visible_indices, 0)])
        codes = self.coloring.codes[visible_indices]
        layers = []
        for tier, code in np.unique(np.column_stack([tiers, codes]), axis=0):
            indices = visible_indices[(tiers == tier) & (codes == code)]
            dot_size, opacity = (size, 1.0) if self._solid else (size + 3, 1.0) if tier == 2 else (size, 0.75)
            layers.append(Dots(self.x[indices], self.y[indices], self.coloring.colors[code], dot_size, opacity=opacity))
        return tuple(layers)

    def _build_density_raster(self, visible_indices: np.ndarray, view: Box) -> Raster:
        """Each cell has the color of its top-ranked point, and an opacity that increases with its point count."""
        visible_indices = visible_indices[::-1]
        column, row = _compute_cell_indices(self.x[visible_indices], self.y[visible_indices], view, DENSITY_GRID_SIZE)
        cell = row * DENSITY_GRID_SIZE + column
        pixels = np.zeros((DENSITY_GRID_SIZE**2, 4), dtype=np.uint8)
        codes = np.zeros(DENSITY_GRID_SIZE**2, dtype=np.int8)
        codes[cell] = self.coloring.codes[visible_indices]
        pixels[:, :3] = parse_rgb(self.coloring.colors)[codes]
        pixels[:, 3] = compute_alpha(np.bincount(cell, minlength=len(pixels)), min_alpha=150)
        return Raster(pixels.reshape(DENSITY_GRID_SIZE, DENSITY_GRID_SIZE, 4), view)


def compute_alpha(counts: np.ndarray, min_alpha: int) -> np.ndarray:
    fraction = np.log(np.maximum(counts, 1)) / np.log(max(counts.max(), 2))
    return np.where(counts > 0, min_alpha + (255 - min_alpha) * fraction, 0).astype(np.uint8)


def compute_polygon_mask(x: np.ndarray, y: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """Return a mask of the points inside the polygon `outline`, which has shape (n_vertices, 2)."""
    box = compute_bounding_box(outline[:, 0], outline[:, 1], margin=0.01)
    stencil = Image.new("1", (LASSO_GRID_SIZE, LASSO_GRID_SIZE))
    corners = np.column_stack(_compute_cell_indices(outline[:, 0], outline[:, 1], box, LASSO_GRID_SIZE))
    ImageDraw.Draw(stencil).polygon(corners.ravel().tolist(), fill=1)
    inside_mask = _compute_box_mask(x, y, box)
    column, row = _compute_cell_indices(x[inside_mask], y[inside_mask], box, LASSO_GRID_SIZE)
    inside_mask[inside_mask] = np.asarray(stencil)[row, column]
    return inside_mask


def _compute_box_mask(x: np.ndarray, y: np.ndarray, box: Box) -> np.ndarray:
    return (x >= box.left) & (x <= box.right) & (y >= box.bottom) & (y <= box.top)


def _compute_cell_indices(x: np.ndarray, y: np.ndarray, box: Box, cells: int) -> tuple[np.ndarray, np.ndarray]:
    column = ((x - box.left) * (cells / (box.right - box.left))).astype(np.int32)
    row = ((y - box.bottom) * (cells / (box.top - box.bottom))).astype(np.int32)
    return column.clip(0, cells - 1), row.clip(0, cells - 1)
