"""One quantity per item, plotted by batch. Flagged batches are compared with the median of the others."""

from dataclasses import replace

import numpy as np
import pandas as pd

from oddsift.analysis.quantities import conditions_of, quantity
from oddsift.data.dates import find_date_column, parse_dates
from oddsift.data.labels import encode_levels
from oddsift.regression.effects import Factor
from oddsift.results.design_texts import format_column_names
from oddsift.results.result import Result
from oddsift_gui.figures.model import Area, Axis, Box, Figure, Labels, Layer, LegendEntry, Lines, join_polylines
from oddsift_gui.figures.names import abbreviate_all_names
from oddsift_gui.figures.quantity import add_quantity_points, compute_median
from oddsift_gui.theme import BORDERLINE_COLOR

STRIP_HALF_WIDTH = 0.32  # of a batch's strip
MAX_AXIS_LABEL_COUNT = 6


def build_batches_figure(result: Result, column: str, name: str | None, adjusted: bool = True) -> Figure:
    """If `adjusted`, remove the group effects first, as the checks do."""
    plotted = quantity(result, name, tuple(factor for factor in conditions_of(result) if factor != column and adjusted))
    codes, labels = _sort_levels(result, column)
    flagged_batches = [
        int(codes[finding.items[0]])
        for finding in result.findings
        if finding.check == "batch" and finding.facts["annotation"] == column
    ]
    medians = Factor(codes, len(labels)).medians(plotted.values[:, None])
    baseline_median, x_range = (
        compute_median(plotted.values[~np.isin(codes, flagged_batches)]),
        np.array([-0.6, len(labels) - 0.4]),
    )
    bars = join_polylines(np.arange(len(labels))[:, None] + [-0.4, 0.4], np.repeat(medians, 2, axis=1))
    layers: list[Layer] = [Lines(x_range, np.full(2, baseline_median), "muted", dashed=True), Lines(*bars, "text", 2)]
    keys = [LegendEntry("Median", "text", "line")]
    x = codes + STRIP_HALF_WIDTH * np.random.default_rng(0).uniform(-1, 1, len(codes))
    others = "the batches that are not shaded" if flagged_batches else "all items"
    caption = f"Each dot is an item, and each bar its batch's median. The dashed line is the median of {others}."
    ticks = tuple((index, text or "(empty)") for index, text in enumerate(abbreviate_all_names(labels)))
    axis = Axis(format_column_names((column,)), ticks, priority_ticks=tuple(flagged_batches))
    base_figure = Figure(caption, Box(x_range[0], x_range[1], 0, 1), tuple(layers), axis, legend=tuple(keys))
    return _shade_batches(
        add_quantity_points(result, base_figure, x, plotted, medians[flagged_batches, 0]), flagged_batches, labels
    )


def _sort_levels(result: Result, column: str) -> tuple[np.ndarray, pd.Index]:
    """Return the codes and labels of `column`. Dates and numbers are sorted; other labels keep their order."""
    codes, labels = encode_levels(result.dataset, column)
    sort_keys = np.asarray(pd.to_numeric(labels, errors="coerce"), float)
    if column in result.dataset.columns and (dates := find_date_column(result.dataset, column)):
        sort_keys = parse_dates(result.dataset, dates)[np.unique(codes, return_index=True)[1]]
    order = np.argsort(sort_keys, kind="stable")
    return np.argsort(order)[codes], labels[order]


def _shade_batches(figure: Figure, flagged_batches: list[int], labels: pd.Index) -> Figure:
    heights = np.repeat(figure.box[2:], 2)
    bands = (
        Area(index + np.array([-0.5, 0.5, 0.5, -0.5]), heights, BORDERLINE_COLOR, 0.13) for index in flagged_batches
    )
    keys = (LegendEntry("In a finding", BORDERLINE_COLOR, "patch"),) if flagged_batches else ()
    # With many batches the axis drops labels, so the flagged ones are labelled in the plot.
    labelled_batches = flagged_batches if len(labels) > MAX_AXIS_LABEL_COUNT else []
    names = Labels(
        np.array(labelled_batches, float),
        np.full(len(labelled_batches), figure.box.top),
        tuple(labels[labelled_batches]),
        "alert",
    )
    return replace(figure, layers=(*bands, names, *figure.layers), legend=(*figure.legend, *keys))
