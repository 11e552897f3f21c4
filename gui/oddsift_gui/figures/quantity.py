"""Shared parts of the figures of one quantity per item: the y axis and the reference limits."""

from dataclasses import replace

import numpy as np

from oddsift.analysis.quantities import SCORE, Quantity
from oddsift.results.result import Result
from oddsift.wording import format_measurement
from oddsift_gui.figures.model import (
    MAX_COORDINATE,
    Axis,
    Box,
    Figure,
    Labels,
    Layer,
    LegendEntry,
    Lines,
    compute_bounding_box,
)
from oddsift_gui.figures.names import abbreviate_names
from oddsift_gui.figures.overview import add_scatter
from oddsift_gui.theme import BORDERLINE_COLOR, FLAGGED_COLOR

# Values are clipped this many central ranges outside that range, so that they do not compress the others.
CLIP_RANGE_FACTOR = 1.5
MAX_LABEL_COUNT = 12
LIMIT_COLORS = {2: BORDERLINE_COLOR, 3: FLAGGED_COLOR}  # in the reference's SD


def add_quantity_points(
    result: Result,
    base_figure: Figure,
    x: np.ndarray,
    plotted: Quantity,
    required_heights: np.ndarray,
    color_by: str | None = None,
) -> Figure:
    """Add the items to `base_figure`, whose x range is set. The y range also covers `required_heights`."""
    limits, keys, limit_heights = _build_limits(plotted, base_figure.box)
    required_heights = np.concatenate([required_heights, limit_heights])
    y = (
        plotted.values
        if plotted.name == SCORE
        else plotted.values.clip(*_compute_clip_range(plotted.values, required_heights))
    )
    clipped_items = result.order[((y != plotted.values) & np.isfinite(x + y))[result.order]][:MAX_LABEL_COUNT]
    texts = tuple(
        f"{name} {'↑' if value > height else '↓'} {format_measurement(value, value)}"
        for name, value, height in zip(
            abbreviate_names(result.dataset.ids, clipped_items.tolist()),
            plotted.values[clipped_items],
            y[clipped_items],
            strict=True,
        )
    )
    _, _, bottom, top = compute_bounding_box(x[:0], np.append(y, required_heights), margin=0.09)
    base_figure = replace(
        base_figure,
        box=base_figure.box._replace(bottom=bottom, top=top),
        layers=(*limits, *base_figure.layers, Labels(x[clipped_items], y[clipped_items], texts, "alert")),
        y=Axis(plotted.label),
    )
    figure = add_scatter(result, base_figure, x, y, color_by)
    return replace(figure, legend=(*figure.legend, *base_figure.legend, *keys))


def compute_median(values: np.ndarray) -> float:
    observed = values[~np.isnan(values)]
    return float(np.median(observed)) if len(observed) else np.nan


def _compute_clip_range(values: np.ndarray, required_heights: np.ndarray) -> tuple[float, float]:
    observed = values[~np.isnan(values)]
    bulk = np.append(np.quantile(observed, [0.05, 0.95], method="nearest") if len(observed) else 0, required_heights)
    low, high = np.nanmin(bulk), np.nanmax(bulk)
    padding = CLIP_RANGE_FACTOR * (high - low) or np.inf
    return low - padding, high + padding


def _build_limits(plotted: Quantity, box: Box) -> tuple[list[Layer], list[LegendEntry], list[float]]:
    if not len(plotted.reference):
        return [], [], []
    reference = plotted.reference.clip(-MAX_COORDINATE, MAX_COORDINATE)
    mean, sd = reference.mean(), reference.std(ddof=1)
    x_range = np.array([box.left, box.right])
    layers: list[Layer] = [Lines(x_range, np.full(2, mean), "muted")]
    for distance, color in LIMIT_COLORS.items():
        layers += [
            Lines(x_range, np.full(2, mean + side * distance * sd), color, dashed=distance < 3) for side in (1, -1)
        ]
    keys = [LegendEntry(f"Reference ± {distance} SD", color, "line") for distance, color in LIMIT_COLORS.items()]
    return layers, keys, [mean - 3 * sd, mean + 3 * sd]
