"""Thumbnails of the top-ranked items, above those of inliers."""

import numpy as np

from oddsift.results.result import Result
from oddsift_gui.figures.item import COLUMN_PITCH, build_picture_figure, fit_raster_to_square
from oddsift_gui.figures.model import Box, Figure, Labels, Layer, Lines
from oddsift_gui.figures.names import abbreviate_names
from oddsift_gui.figures.thumbnails import render_thumbnail
from oddsift_gui.theme import FLAGGED_COLOR

MAX_COLUMN_COUNT = 6
MAX_NAME_LENGTH = 16
ROW_PITCH = 1.52  # in thumbnail heights


def build_gallery_figure(result: Result) -> Figure:
    count = min(MAX_COLUMN_COUNT, (len(result) + 1) // 2)
    inliers = result.order[max(count, len(result) // 2) :]
    inliers = inliers[~result.flagged[inliers]]
    rows = {"Strangest": result.order[:count], "Usual": inliers[:: max(1, len(inliers) // count)][:count]}
    layers: list[Layer] = []
    for row, (title, items) in enumerate(rows.items()):
        layers += _build_row_layers(result, title, items, row * ROW_PITCH) if len(items) else []
    caption = "The strangest items in order, and usual ones for comparison."
    caption += " Those in an orange frame stand out." if result.flagged.any() else ""
    return build_picture_figure(
        caption, Box(-0.03, count * COLUMN_PITCH - 0.05, -0.26, ROW_PITCH + 1.26), tuple(layers)
    )


def _build_row_layers(result: Result, title: str, items: np.ndarray, top: float) -> list[Layer]:
    lefts = np.arange(len(items)) * COLUMN_PITCH
    layers: list[Layer] = []
    for left, item in zip(lefts.tolist(), items.tolist(), strict=True):
        layers.append(fit_raster_to_square(render_thumbnail(result.dataset.content, item), left, top))
        if result.flagged[item]:
            layers.append(
                Lines(left + np.array([0, 1, 1, 0, 0.0]), top + np.array([0, 0, 1, 1, 0.0]), FLAGGED_COLOR, 2)
            )
    names = abbreviate_names(result.dataset.ids, items.tolist(), MAX_NAME_LENGTH)
    return [
        *layers,
        Labels(np.array([0.0]), np.array([top - 0.12]), (title,), place="centre"),
        Labels(lefts + 0.5, np.full(len(items), top + 1.12), names, "muted", "centre", max_width=COLUMN_PITCH),
    ]
