"""Figures of one value among its replicates or on its curve, with its expected value."""

import numpy as np

from oddsift.analysis.dose_response import get_dose_response
from oddsift.analysis.groups import get_groups, get_measurement_values, pad_to_pool
from oddsift.analysis.series import get_model_values, get_series_layout
from oddsift.design.levels import NO_GROUP
from oddsift.kinds.details import Comparison
from oddsift.results.design_texts import MAX_REPLICATE_GROUP_SIZE
from oddsift.results.result import Result
from oddsift_gui.figures.comparison import format_range, format_value, select_most_deviating
from oddsift_gui.figures.doses import DoseScale
from oddsift_gui.figures.model import (
    Area,
    Axis,
    Box,
    Dots,
    Figure,
    Labels,
    Layer,
    LegendEntry,
    Lines,
    compute_bounding_box,
    compute_category_range,
)
from oddsift_gui.figures.names import abbreviate_all_names
from oddsift_gui.figures.series import build_series_axis
from oddsift_gui.figures.suiting import (
    get_measurements,
    get_series_measurements,
    has_doses,
    has_few_grouped_measurements,
    has_series,
)
from oddsift_gui.theme import BELOW_COLOR, BORDERLINE_COLOR, FLAGGED_COLOR, INLIER_COLOR

MAX_DOT_COUNT = 1500
MAX_TICK_LENGTH = 9
Points = tuple[np.ndarray, np.ndarray]
MAX_SHOWN_POINT_COUNT = 80  # of a long series


def build_replicate_figure(result: Result, item: int, detail: Comparison) -> Figure | None:
    """Plot the most deviating measurement of `item`. Return None if a comparison of all its values is more suitable."""
    quantity = int(select_most_deviating(detail, 1)[0])
    measurement = next(
        (index for index, name in get_measurements(result).items() if name == detail.names[quantity]), None
    )
    if measurement is None or result.groups[item] == NO_GROUP:
        return None
    if has_series(result) and not has_doses(result):
        is_axis = measurement not in get_series_measurements(result)
        layout = get_series_layout(result)
        has_position = layout is not None and not np.isnan(layout.positions[item])
        return (
            None if is_axis or not has_position else _build_series_figure(result, item, measurement, detail, quantity)
        )
    if not has_few_grouped_measurements(result):
        return None
    series = get_groups(result).series[get_groups(result).numbers[item]]
    if has_doses(result) and series >= 0 and get_dose_response(result, measurement).fits_curve[series]:
        return _build_dose_curve_figure(result, item, measurement, detail, quantity)
    return _build_group_figure(result, item, measurement, detail, quantity)


def _build_group_figure(result: Result, item: int, measurement: int, detail: Comparison, quantity: int) -> Figure:
    groups = get_groups(result)
    members = groups.members(groups.numbers[item])
    members = np.union1d(members[:: 1 + len(members) // MAX_DOT_COUNT], item)
    x, y, is_other = (
        np.arange(len(members), dtype=float),
        get_measurement_values(result, measurement)[members],
        members != item,
    )
    low, high, expected = detail.low[quantity], detail.high[quantity], detail.expected[quantity]
    box = Box(*compute_category_range(len(members)), *compute_bounding_box(x, np.append(y, [low, high]), 0.12)[2:])
    x_range = np.array([box.left, box.right])
    item_layers, item_key = _build_item_layers(result, item, x[~is_other], detail, quantity)
    layers = (
        Area(x_range[[0, 1, 1, 0]], np.repeat([low, high], 2), BELOW_COLOR, 0.13),
        Lines(x_range, np.full(2, expected), "muted", dashed=True),
        Dots(x[is_other], y[is_other], INLIER_COLOR, 8 if len(members) <= MAX_REPLICATE_GROUP_SIZE else 5),
        *item_layers,
    )
    ticks = (
        enumerate(abbreviate_all_names(result.pool.ids[members], MAX_TICK_LENGTH))
        if len(members) <= MAX_REPLICATE_GROUP_SIZE
        else ()
    )
    return Figure(
        "The value among the others of its group. The band is where 95% of good values would lie.",
        box,
        layers,
        Axis(
            groups.names[groups.numbers[item]], tuple(ticks), priority_ticks=(float(x[~is_other][0]),) if ticks else ()
        ),
        Axis(detail.names[quantity]),
        (
            item_key,
            LegendEntry("Expected", "muted", "dashes"),
            LegendEntry("Its group", INLIER_COLOR),
            LegendEntry(f"Normal: {format_range(detail, quantity)}", BELOW_COLOR, "patch"),
        ),
    )


def _build_dose_curve_figure(result: Result, item: int, measurement: int, detail: Comparison, quantity: int) -> Figure:
    response = get_dose_response(result, measurement)
    groups, series = response.groups, response.groups.series[response.groups.numbers[item]]
    scale, excluded_mask = DoseScale(response, series, result.design.dose or ""), result.flagged | result.excluded
    excluded_mask[item] = True
    fits = response.fit(np.array([series]), pad_to_pool(result, excluded_mask))
    others = np.setdiff1d(np.flatnonzero(groups.series[groups.numbers] == series), item)
    others = others[:: 1 + len(others) // MAX_DOT_COUNT]
    x = scale.compute_positions(groups.doses[groups.numbers[[*others, item]]])
    curve = scale.sample_curve(fits) if fits.has_curve[0] else (x[:0], x[:0])
    return _build_point_and_curve_figure(
        result, item, (x, response.values[[*others, item]]), curve, scale.build_axis(), detail, quantity
    )


def _build_series_figure(result: Result, item: int, measurement: int, detail: Comparison, quantity: int) -> Figure:
    """Plot at most `MAX_SHOWN_POINT_COUNT` neighbouring points of the series around `item`."""
    layout = get_series_layout(result)
    assert layout is not None
    positions, rows = layout.positions, layout.get_rows(layout.codes[[item]])
    others = np.setdiff1d(rows, item)
    shown_rows = [
        *others[np.argsort(np.abs(positions[others] - positions[item]), kind="stable")[:MAX_SHOWN_POINT_COUNT]],
        item,
    ]
    x, y = positions[rows], get_model_values(result, measurement)[0][rows]
    segment_mask = ~np.isnan(y) & (x >= np.nanmin(positions[shown_rows])) & (x <= np.nanmax(positions[shown_rows]))
    points, axis = (
        (positions[shown_rows], get_measurement_values(result, measurement)[shown_rows]),
        build_series_axis(result, layout, np.array(shown_rows)),
    )
    return _build_point_and_curve_figure(
        result, item, points, (x[segment_mask], y[segment_mask]), axis, detail, quantity
    )


def _build_point_and_curve_figure(
    result: Result, item: int, points: Points, curve: Points, axis: Axis, detail: Comparison, quantity: int
) -> Figure:
    """The last of `points` belongs to `item`."""
    (x, y), normal_range = points, np.array([detail.low[quantity], detail.high[quantity]])
    item_layers, item_key = _build_item_layers(result, item, x[-1:], detail, quantity)
    return Figure(
        "The value, and the curve through the others of its series. The bar is where 95% of good values would lie.",
        compute_bounding_box(x, np.append(y, [*normal_range, detail.expected[quantity]]), 0.09),
        (
            Lines(*curve, "muted"),
            Lines(x[[-1, -1]], normal_range, BELOW_COLOR, 7, opacity=0.4),
            Dots(x[:-1], y[:-1], INLIER_COLOR, 5),
            Dots(x[-1:], detail.expected[[quantity]], "muted", 9, hollow=True),
            *item_layers,
        ),
        axis,
        Axis(detail.names[quantity]),
        (
            item_key,
            LegendEntry("Expected", "muted", "ring"),
            LegendEntry("Its series", INLIER_COLOR),
            LegendEntry(f"Normal: {format_range(detail, quantity)}", BELOW_COLOR, "patch"),
        ),
    )


def _build_item_layers(
    result: Result, item: int, x: np.ndarray, detail: Comparison, quantity: int
) -> tuple[list[Layer], LegendEntry]:
    value, color = (
        detail.observed[[quantity]],
        FLAGGED_COLOR if result.flagged[item] else BORDERLINE_COLOR if result.worth_a_look[item] else "text",
    )
    layers: list[Layer] = [Dots(x, value, color, 11), Labels(x, value, (format_value(detail, quantity, value[0], {}),))]
    return layers, LegendEntry("This item" if np.isfinite(value[0]) else "This item has no value", color)
