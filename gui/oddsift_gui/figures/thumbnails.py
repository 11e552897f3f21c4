"""Thumbnails of single items, for galleries, hover cards and neighbours."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from oddsift.data import Content, Curves, Graph, Graphs, Images, Shapes
from oddsift_gui.figures.colouring import parse_rgb
from oddsift_gui.theme import BELOW_COLOR

THUMBNAIL_SIZE = 192
OVERSAMPLING = 2
MAX_ADJACENCY_SIZE = 400


def has_thumbnails(content: Content) -> bool:
    return type(content) in _RENDERERS


def render_thumbnail(content: Content, item: int) -> np.ndarray:
    """Return uint8 pixels of shape (height, width, 3 or 4), with the first row at the top."""
    return _RENDERERS[type(content)](content, item)


def project_to_2d(points: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Project 3-D `points` onto the first two principal axes of `reference`. 2-D points are returned unchanged."""
    if points.shape[1] == 2:
        return points
    return points @ np.linalg.svd(reference - reference.mean(axis=0), full_matrices=False)[2][:2].T


def render_adjacency(count: int, edges: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A heat map of the connections' strengths, with several nodes to a cell in a large graph."""
    cells = max(1, min(count, MAX_ADJACENCY_SIZE))
    strength = np.zeros((cells, cells))
    start, end = (edges * cells // max(count, 1)).T
    np.add.at(strength, (start, end), np.abs(weights))
    strength = np.maximum(strength, strength.T)
    saturation_strength = np.quantile(strength[strength > 0], 0.98) if strength.any() else 1
    pixels = np.empty((cells, cells, 4), dtype=np.uint8)
    pixels[..., :3] = parse_rgb([BELOW_COLOR])
    pixels[..., 3] = 14 + 241 * np.sqrt(np.minimum(strength / saturation_strength, 1))
    return pixels


def _render_image(images: Images, item: int) -> np.ndarray:
    from oddsift.kinds.images.pixels import to_rgb

    return to_rgb(images.previews[item], images.low, images.high)


def _render_shape(shapes: Shapes, item: int) -> np.ndarray:
    points = project_to_2d(shapes.points[item], shapes.points[item])
    points = _normalize_points(points[:: len(points) // 2000 + 1])
    return _rasterize([np.vstack([points, points[:1]]) if shapes.closed else points])


def _render_curve(curves: Curves, item: int) -> np.ndarray:
    """All curves share one scale, so that a shifted curve looks shifted."""
    sample = curves.values[:: len(curves.values) // 50 + 1, 0]
    values = curves.values[item, 0]
    all_values = np.append(sample, values)
    low, high = np.nanmin(all_values), np.nanmax(all_values)
    x = (curves.axis - curves.axis[0]) / (np.ptp(curves.axis) or 1)
    points = np.column_stack([1 - x if curves.descending else x, (values - low) / (high - low or 1)])
    return _rasterize([points[np.isfinite(values)]])


def _render_graph(graphs: Graphs, item: int) -> np.ndarray:
    from oddsift.kinds.graphs.layout import compute_layout

    graph: Graph = graphs.graphs[item]
    positions = compute_layout(graph)
    if positions is None:
        return render_adjacency(len(graph.nodes), graph.edges, graph.weights)
    positions = _normalize_points(positions)
    return _rasterize(positions[graph.edges], positions)


def _normalize_points(points: np.ndarray) -> np.ndarray:
    """Scale and center `points` in the unit square, preserving the aspect ratio."""
    if not len(points):
        return points
    low, high = points.min(axis=0), points.max(axis=0)
    return (points - (low + high) / 2) / ((high - low).max() or 1) + 0.5


def _rasterize(lines: Iterable[np.ndarray], dots: Iterable[np.ndarray] = ()) -> np.ndarray:
    side = THUMBNAIL_SIZE * OVERSAMPLING
    alpha_mask = Image.new("L", (side, side))
    pen = ImageDraw.Draw(alpha_mask)

    def map_to_pixels(points: np.ndarray) -> list[float]:
        return (((points - 0.5) * [0.88, -0.88] + 0.5) * side).ravel().tolist()

    for line in lines:
        pen.line(map_to_pixels(line), fill=235, width=5)
    for dot in dots:
        pen.circle(map_to_pixels(dot), 4 * OVERSAMPLING, fill=255)
    picture = Image.new("RGB", (THUMBNAIL_SIZE, THUMBNAIL_SIZE), BELOW_COLOR)
    picture.putalpha(alpha_mask.reduce(OVERSAMPLING))
    return np.asarray(picture)


_RENDERERS: dict[type, Callable[[Any, int], np.ndarray]] = {
    Images: _render_image,
    Shapes: _render_shape,
    Curves: _render_curve,
    Graphs: _render_graph,
}
