"""One measurement as dots by group, with each group's mean and SD."""

import numpy as np
import pandas as pd

from oddsift.analysis.groups import Groups, get_groups, get_measurement_values, summarise_replicates
from oddsift.data.keys import number_occurrences
from oddsift.results.design_texts import format_column_names
from oddsift.results.result import Result
from oddsift_gui.figures.model import (
    Axis,
    Box,
    Figure,
    LegendEntry,
    Lines,
    compute_bounding_box,
    compute_category_range,
    join_polylines,
)
from oddsift_gui.figures.readings import add_measurement_points
from oddsift_gui.figures.suiting import get_measurements

PAGE_SIZE = 24  # groups whose labels are all legible at once
MAX_AXIS_TEXT_LENGTH = 66  # characters that fit along the x axis; with more, the groups become rows
# Horizontal space per item, where groups are 1 apart.
ITEM_WIDTH = 0.14
MAX_STRIP_WIDTH = 0.6  # for all the items of a group
MEAN_BAR_HALF_WIDTH = 0.36
MAX_MEAN_COUNT = 150


def build_groups_figure(
    result: Result, measurement: int, excluded: np.ndarray, shown_groups: np.ndarray, centred: bool = False
) -> Figure:
    """Plot the groups with the indices `shown_groups`.

    If `centred`, subtract each group's median, so that small errors are visible beside large effects.
    """
    groups, values, name = (
        get_groups(result),
        get_measurement_values(result, measurement),
        get_measurements(result)[measurement],
    )
    summary = summarise_replicates(result, measurement, excluded).iloc[shown_groups]
    means, sds = summary["mean"].to_numpy(), summary["sd"].to_numpy()
    if centred:
        medians = pd.Series(values).groupby(groups.numbers).median().to_numpy()
        values, means, name = (
            values - medians[groups.numbers],
            means - medians[shown_groups],
            f"{name}, minus its group's median",
        )
    positions, centers = _compute_positions(groups, shown_groups), np.arange(len(shown_groups), dtype=float)[:, None]
    values = np.where(np.isnan(positions), np.nan, values)
    bars = join_polylines(centers + [-MEAN_BAR_HALF_WIDTH, MEAN_BAR_HALF_WIDTH], np.column_stack([means, means]))
    whiskers = join_polylines(np.hstack([centers, centers]), np.column_stack([means - sds, means + sds]))
    box = Box(
        *compute_category_range(len(shown_groups)), *compute_bounding_box(centers, np.append(values, whiskers[1]))[2:]
    )
    names = np.where(summary["n"] > 0, groups.names[shown_groups], groups.names[shown_groups] + " (no value)")
    has_means = len(shown_groups) <= MAX_MEAN_COUNT
    axes = Axis(ticks=tuple(enumerate(names))), Axis(name)
    if len(shown_groups) * (max(map(len, names)) + 2) > MAX_AXIS_TEXT_LENGTH:
        positions, values, bars, whiskers = values, positions, bars[::-1], whiskers[::-1]
        box = Box(box.bottom, box.top, box.left, box.right)
        axes = axes[1], Axis(ticks=axes[0].ticks, inverted=True)
    base_figure = Figure(
        _format_caption(groups, len(shown_groups), bool(excluded.any())),
        box,
        (Lines(*whiskers, "muted"), Lines(*bars, "text", 1.5)) if has_means else (),
        *axes,
        (LegendEntry("Mean ± SD", "text", "line"),) if has_means else (),
    )
    return add_measurement_points(result, base_figure, positions, values, excluded)


def select_top_groups(result: Result, measurement: int, count: int) -> np.ndarray:
    """Return the sorted indices of the `count` groups with the top-ranked items, preferring items that have a value."""
    ranked = result.order[
        np.argsort(np.isnan(get_measurement_values(result, measurement)[result.order]), kind="stable")
    ]
    return np.sort(pd.unique(get_groups(result).numbers[ranked])[:count])


def _compute_positions(groups: Groups, shown_groups: np.ndarray) -> np.ndarray:
    """Return the x of each item of `Result.pool`, offset within its group in row order; NaN outside `shown_groups`."""
    centers = np.full(len(groups), np.nan)
    centers[shown_groups] = np.arange(len(shown_groups))
    group_sizes = np.bincount(groups.numbers)[groups.numbers]
    offsets = (number_occurrences(groups.numbers) + 0.5) / group_sizes - 0.5
    return centers[groups.numbers] + offsets * np.minimum(ITEM_WIDTH * group_sizes, MAX_STRIP_WIDTH)


def _format_caption(groups: Groups, shown_count: int, has_excluded: bool) -> str:
    by = f"by {format_column_names(tuple(groups.labels))}" if groups.labels.shape[1] else "in the order of the file"
    part = f" {shown_count:,} of the {len(groups):,} groups are shown." if shown_count < len(groups) else ""
    return f"Each dot is a value, {by}.{part}{' Means and SDs leave out the excluded.' if has_excluded else ''}"
