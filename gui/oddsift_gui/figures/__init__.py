"""Figures as plain data. Building one needs no Qt; `canvas` draws it and `render` converts it to an image."""

from oddsift_gui.figures.curves import build_curves_figure
from oddsift_gui.figures.item import build_item_figure, build_neighbours_figure, format_neighbour_names
from oddsift_gui.figures.model import Figure
from oddsift_gui.figures.overview import build_map_figure, build_outlier_map_figure, build_score_figure

__all__ = [
    "Figure",
    "build_curves_figure",
    "build_item_figure",
    "build_map_figure",
    "format_neighbour_names",
    "build_neighbours_figure",
    "build_outlier_map_figure",
    "build_score_figure",
]
