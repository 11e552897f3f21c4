"""Shared parts of an experiment's figures: dots colored by score, labels on outliers and crosses on excluded items."""

from dataclasses import replace

import numpy as np

from oddsift.analysis.groups import pad_to_pool
from oddsift.results.result import Result
from oddsift_gui.figures.colouring import Coloring, color_by_score
from oddsift_gui.figures.model import Crosses, Figure, Labels, LegendEntry
from oddsift_gui.figures.names import abbreviate_names
from oddsift_gui.figures.points import Points

MAX_LABEL_COUNT = 8
EXCLUDED_KEY = LegendEntry("Excluded", "text", "cross")


def add_measurement_points(
    result: Result,
    base_figure: Figure,
    x: np.ndarray,
    y: np.ndarray,
    excluded: np.ndarray,
    show_names: bool = True,
    coloring: Coloring | None = None,
) -> Figure:
    """`x` and `y` have one entry per item of `Result.pool`, with NaN for hidden items."""
    is_shown, coloring = np.isfinite(x + y), coloring or color_by_score(result, with_reference=True)
    is_outlier = (result.flagged | result.worth_a_look) & is_shown[: len(result)] & show_names
    labelled_items, excluded_mask = (
        result.order[is_outlier[result.order]][:MAX_LABEL_COUNT],
        pad_to_pool(result, excluded) & is_shown,
    )
    markers = (
        Crosses(x[excluded_mask], y[excluded_mask]),
        Labels(x[labelled_items], y[labelled_items], abbreviate_names(result.dataset.ids, labelled_items.tolist())),
    )
    legend = (*coloring.legend, *base_figure.legend, *([EXCLUDED_KEY] if excluded_mask.any() else []))
    return replace(base_figure, layers=(*base_figure.layers, *markers), legend=legend).with_collection(
        Points(result, x, y, coloring)
    )
