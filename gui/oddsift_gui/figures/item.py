"""The figure that compares one item with inliers, for each type of detail."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from PIL import Image

from oddsift.analysis.groups import get_groups
from oddsift.analysis.quantities import conditions_of
from oddsift.data import Curves, Shapes, Table
from oddsift.kinds.details import Comparison, CurveDetail, GraphDetail, ImageDetail, ShapeDetail
from oddsift.results.result import Result
from oddsift_gui.figures.among_replicates import build_replicate_figure
from oddsift_gui.figures.colouring import parse_rgb
from oddsift_gui.figures.comparison import build_comparison_figure
from oddsift_gui.figures.curves import build_curve_figure
from oddsift_gui.figures.model import (
    HIDDEN_AXIS,
    Box,
    Dots,
    Figure,
    Labels,
    Layer,
    LegendEntry,
    Lines,
    Raster,
    compute_bounding_box,
    join_polylines,
)
from oddsift_gui.figures.names import abbreviate_names
from oddsift_gui.figures.suiting import has_comparable_neighbours
from oddsift_gui.figures.thumbnails import has_thumbnails, project_to_2d, render_adjacency, render_thumbnail
from oddsift_gui.theme import BELOW_COLOR, FLAGGED_COLOR, INLIER_COLOR

if TYPE_CHECKING:
    from oddsift.analysis import Explanation

MAX_NEIGHBOUR_COUNT = 3
OTHER_GROUP = "of another group"
MAX_CAPTION_LENGTH = 8
MAX_LABELLED_NODE_COUNT = 40
COLUMN_PITCH = 1.08  # in thumbnail widths
HEAT_MAP_SIZE = 128
MIN_VISIBLE_HEAT = 0.7


def build_item_figure(result: Result, explanation: Explanation) -> Figure:
    """Plot the evidence for the item's reason."""
    return _BUILDERS[type(explanation.detail)](result, explanation, explanation.detail)


def build_neighbours_figure(result: Result, explanation: Explanation) -> Figure | None:
    """Plot the item beside its nearest inliers, at an aspect ratio of about 3.4.

    Return None for kinds without thumbnails.
    """
    content = result.pool.content
    if not has_thumbnails(content):
        return None
    if isinstance(content, Curves) and isinstance(explanation.detail, CurveDetail):
        content = replace(content, values=content.values[:, explanation.detail.channel :])  # thumbnails show the first
    items = [explanation.item, *explanation.neighbours[:MAX_NEIGHBOUR_COUNT]]
    pictures = [
        fit_raster_to_square(render_thumbnail(content, item), left=COLUMN_PITCH * index)
        for index, item in enumerate(items)
    ]
    names = ("This item", *abbreviate_names(result.pool.ids, items[1:], MAX_CAPTION_LENGTH))
    labels = Labels(
        np.arange(len(items)) * COLUMN_PITCH + 0.5,
        np.full(len(items), 1.13),
        names,
        "muted",
        "centre",
        max_width=COLUMN_PITCH,
    )
    box = Box(0, COLUMN_PITCH * (len(items) - 1) + 1, 0, 1.26)
    return build_picture_figure("The item beside the normal items that are most like it.", box, (*pictures, labels))


def format_neighbour_names(result: Result, explanation: Explanation) -> tuple[str, ...]:
    """Return the neighbours' names, each with its group if that differs from the item's.

    Empty if neighbours are not comparable, as for a single measurement with replicates.
    """
    if not has_comparable_neighbours(result):
        return ()
    items = list(explanation.neighbours[:MAX_NEIGHBOUR_COUNT])
    names = tuple(result.pool.ids[items])
    if not conditions_of(result):
        return names
    groups = get_groups(result)
    return tuple(
        name if group == groups.numbers[explanation.item] else f"{name} ({OTHER_GROUP}: {groups.names[group]})"
        for name, group in zip(names, groups.numbers[items], strict=True)
    )


def build_picture_figure(
    caption: str, box: Box, layers: tuple[Layer, ...], legend: tuple[LegendEntry, ...] = ()
) -> Figure:
    """A figure without axes whose y runs downward, as an image's rows do."""
    return Figure(caption, box, layers, HIDDEN_AXIS, replace(HIDDEN_AXIS, inverted=True), legend, square=True)


def render_heat_overlay(heat: np.ndarray) -> np.ndarray:
    smooth = Image.fromarray(heat.astype(np.float32)).resize((HEAT_MAP_SIZE, HEAT_MAP_SIZE), Image.Resampling.BICUBIC)
    pixels = np.empty((HEAT_MAP_SIZE, HEAT_MAP_SIZE, 4), dtype=np.uint8)
    pixels[..., :3] = parse_rgb([FLAGGED_COLOR])
    pixels[..., 3] = 175 * np.clip(
        (np.asarray(smooth) - MIN_VISIBLE_HEAT) / max(heat.max() - MIN_VISIBLE_HEAT, 0.5), 0, 1
    )
    return pixels


def fit_raster_to_square(pixels: np.ndarray, left: float = 0, top: float = 0) -> Raster:
    """Return `pixels` scaled and centred in the unit square at (`left`, `top`)."""
    height, width = np.divide(pixels.shape[:2], max(pixels.shape[:2]))
    x, y = left + 0.5, top + 0.5
    return Raster(pixels, Box(x - width / 2, x + width / 2, y - height / 2, y + height / 2))


def _build_values_figure(result: Result, explanation: Explanation, detail: Comparison) -> Figure:
    table = result.pool.content
    if not isinstance(table, Table):
        return build_comparison_figure(detail, {})
    figure = build_replicate_figure(result, explanation.item, detail)
    neighbours = get_neighbour_values(table, explanation, detail) if has_comparable_neighbours(result) else None
    return figure or build_comparison_figure(detail, table.levels, neighbours)


def get_neighbour_values(table: Table, explanation: Explanation, detail: Comparison) -> np.ndarray:
    """Return shape (n_neighbours, n_quantities), with NaN for the quantities of `detail` that are not columns
    of `table`.
    """
    rows = table.values[list(explanation.neighbours[:MAX_NEIGHBOUR_COUNT])]
    columns = pd.Index(table.names).get_indexer(pd.Index(detail.names))
    return np.where(columns >= 0, rows[:, columns], np.nan)


def _build_curve_figure(result: Result, explanation: Explanation, detail: CurveDetail) -> Figure:
    assert isinstance(result.dataset.content, Curves)
    return build_curve_figure(result.dataset.content, detail)


def _build_shape_figure(result: Result, explanation: Explanation, detail: ShapeDetail) -> Figure:
    assert isinstance(result.dataset.content, Shapes)
    observed, representative = (
        project_to_2d(detail.aligned, detail.typical),
        project_to_2d(detail.typical, detail.typical),
    )
    segment = np.where(detail.stretch[:, None], observed, np.nan)
    if result.dataset.content.closed:
        observed, representative, segment = (
            np.vstack([points, points[:1]]) for points in (observed, representative, segment)
        )
    return Figure(
        "This shape, turned and sized to lie over a typical one. The thick part differs most.",
        compute_bounding_box(*np.vstack([observed, representative]).T),
        (
            Lines(representative[:, 0], representative[:, 1], INLIER_COLOR, 2),
            Lines(observed[:, 0], observed[:, 1], "text"),
            Lines(segment[:, 0], segment[:, 1], FLAGGED_COLOR, 3),
        ),
        HIDDEN_AXIS,
        HIDDEN_AXIS,
        (
            LegendEntry("This shape", "text", "line"),
            LegendEntry("Typical", INLIER_COLOR, "line"),
            LegendEntry("Differs most", FLAGGED_COLOR, "line"),
        ),
        square=True,
    )


def _build_image_figure(result: Result, explanation: Explanation, detail: ImageDetail) -> Figure:
    pixels = render_thumbnail(result.dataset.content, explanation.item)
    original, marked = fit_raster_to_square(pixels), fit_raster_to_square(pixels, left=1.04)
    if detail.heat.max() <= MIN_VISIBLE_HEAT:
        return build_picture_figure("The image. No one region of it is unusual.", original.box, (original,))
    return build_picture_figure(
        "The image, and beside it the same image with its unusual regions tinted.",
        original.box._replace(right=marked.box.right),
        (original, marked, Raster(render_heat_overlay(detail.heat), marked.box)),
        (LegendEntry("Unusual region", FLAGGED_COLOR, "patch"),),
    )


def _build_graph_figure(result: Result, explanation: Explanation, detail: GraphDetail) -> Figure:
    if detail.layout is None:
        return _build_adjacency_figure(detail)
    (x, y), outlier_mask = detail.layout.T, detail.node_heat >= 1
    present = {frozenset(edge) for edge in detail.edges.tolist()}
    present_mask = np.array([frozenset(edge) in present for edge in detail.odd_edges.tolist()], dtype=bool)
    extra, absent = detail.odd_edges[present_mask], detail.odd_edges[~present_mask]
    labelled_nodes = np.argsort(-detail.node_heat, kind="stable")[: MAX_LABELLED_NODE_COUNT if detail.labels else 8]
    layers = (
        Lines(*join_polylines(x[detail.edges], y[detail.edges]), INLIER_COLOR),
        Lines(*join_polylines(x[extra], y[extra]), FLAGGED_COLOR, 2),
        Lines(*join_polylines(x[absent], y[absent]), FLAGGED_COLOR, dashed=True),
        Dots(x[~outlier_mask], y[~outlier_mask], BELOW_COLOR, 8),
        Dots(x[outlier_mask], y[outlier_mask], FLAGGED_COLOR, 11),
        Labels(
            x[labelled_nodes],
            y[labelled_nodes],
            tuple((detail.labels or detail.nodes)[node] for node in labelled_nodes),
        ),
    )
    caption = "Nodes and connections that deviate are orange; a dashed connection is usually there, but not here."
    legend = (LegendEntry("Usual node", BELOW_COLOR), LegendEntry("Deviates", FLAGGED_COLOR))
    return Figure(caption, compute_bounding_box(x, y, 0.1), layers, HIDDEN_AXIS, HIDDEN_AXIS, legend, square=True)


def _build_adjacency_figure(detail: GraphDetail) -> Figure:
    count = len(detail.nodes)
    box = Box(0, count, 0, count)
    x, y = np.vstack([detail.odd_edges, detail.odd_edges[:, ::-1]]).T + 0.5
    return build_picture_figure(
        "A row and a column for each node; stronger colour is a stronger connection. Rings mark those that deviate.",
        box,
        (Raster(render_adjacency(count, detail.edges, detail.weights), box), Dots(x, y, FLAGGED_COLOR, 9, hollow=True)),
        (LegendEntry("Connection", BELOW_COLOR, "patch"), LegendEntry("Deviates most", FLAGGED_COLOR, "ring")),
    )


_BUILDERS: dict[type, Callable[[Result, Explanation, Any], Figure]] = {
    Comparison: _build_values_figure,
    CurveDetail: _build_curve_figure,
    ShapeDetail: _build_shape_figure,
    ImageDetail: _build_image_figure,
    GraphDetail: _build_graph_figure,
}
