"""One quantity per item over the run order, with its drift or shifts."""

from dataclasses import replace

import numpy as np

from oddsift.analysis.explanation import sort_columns_by_deviation
from oddsift.analysis.quantities import Quantity, conditions_of, quantity
from oddsift.data.labels import encode_levels
from oddsift.design.run_order import MIN_OCCASION_COUNT, RunOrder, as_listed, run_order
from oddsift.results.finding import Finding
from oddsift.results.result import Result
from oddsift_gui.figures.model import (
    Axis,
    Dots,
    Figure,
    Layer,
    LegendEntry,
    Lines,
    compute_bounding_box,
    join_polylines,
)
from oddsift_gui.figures.quantity import add_quantity_points, compute_median
from oddsift_gui.figures.suiting import get_measurements, has_run_order_predictor
from oddsift_gui.figures.time_axis import build_time_axis
from oddsift_gui.theme import FLAGGED_COLOR

MAX_LINE_POINT_COUNT = 200


def build_run_order_figure(
    result: Result, name: str | None, color_by: str | None = None, adjusted: bool = True
) -> Figure:
    """If `adjusted`, remove the group effects first, as the checks do."""
    order = run_order(result.dataset, result.settings) or as_listed(result.dataset)
    batches = result.design.batches if order.is_assumed and not result.reference_name else ()
    batches = () if any("within" in finding.facts for finding in result.findings) else batches
    conditions = (factor for factor in conditions_of(result) if factor != order.column)
    plotted = quantity(result, name, (*conditions, *batches) if adjusted else ())
    x, axis = _compute_positions(order, len(result))
    findings = [finding for finding in result.findings if plotted.name in finding.facts.get("moved", ())]
    pooled_qc_items = np.array(findings[0].facts["pools"], int) if findings else order.items[:0]
    layers: list[Layer] = []
    keys = []
    if len(pooled_qc_items):
        layers.append(Dots(x[pooled_qc_items], plotted.values[pooled_qc_items], "text", 11, hollow=True))
        keys.append(LegendEntry("Pooled control", "text", "ring"))
    if spike_items := [
        finding.items[0]
        for finding in result.findings
        if finding.check == "blip" and finding.facts["shown"] == plotted.name
    ]:
        layers.append(Dots(x[spike_items], plotted.values[spike_items], FLAGGED_COLOR, 15, hollow=True))
        keys.append(LegendEntry("Off the course", FLAGGED_COLOR, "ring"))
    drifts = [finding for finding in findings if finding.check == "drift"]
    lines = [
        _build_batch_drift_lines(finding, result, order, x, plotted)
        if "within" in finding.facts
        else _build_drift_line(finding, order, x, plotted)
        for finding in drifts
    ]
    keys += [LegendEntry("Drift", "text", "line")] if lines else []
    if not drifts and (shifts := [finding for finding in findings if finding.check == "shift"]):
        lines.append(_build_step_line(shifts, order, x, plotted))
        keys.append(LegendEntry("Median, with its step", "text", "line"))
    caption = f"Each dot is an item, in the order of {order.name}. Steady data makes a level band."
    base_figure = Figure(
        caption, compute_bounding_box(x, x[:0], margin=0.04), (*layers, *lines), axis, legend=tuple(keys)
    )
    return add_quantity_points(
        result, base_figure, x, plotted, np.concatenate([x[:0], *(line.y for line in lines)]), color_by
    )


def select_default_measurement(result: Result) -> str | None:
    """Return the measurement in which the top-ranked item deviates most; None unless the run order is a predictor."""
    if not has_run_order_predictor(result):
        return None
    return get_measurements(result).get(sort_columns_by_deviation(result, int(result.order[0]))[0])


def _compute_positions(order: RunOrder, count: int) -> tuple[np.ndarray, Axis]:
    x = np.full(count, np.nan)
    is_dated = order.places.dtype.kind == "M"
    if is_dated and len(np.unique(order.places)) >= min(MIN_OCCASION_COUNT, count):
        x[order.items], axis = build_time_axis(order.places, order.column or "Date")
    elif order.name == order.column and not is_dated:
        x[order.items], axis = order.places, Axis(order.name)
    else:
        x[order.items], axis = np.arange(1, len(order.items) + 1), Axis(f"Place in the order of {order.name}")
    if axis.ticks is None and np.ptp(x[order.items]) < 20 and not (x[order.items] % 1).any():
        axis = replace(
            axis, ticks=tuple((position, f"{position:.0f}") for position in np.unique(x[order.items]).tolist())
        )
    return x, axis


def _build_drift_line(finding: Finding, order: RunOrder, x: np.ndarray, plotted: Quantity) -> Lines:
    """The line is linear in the index of the distinct positions, which need not be evenly spaced in time."""
    positions = np.unique(x[order.items])
    sample_indices = np.linspace(0, len(positions) - 1, min(len(positions), MAX_LINE_POINT_COUNT)).astype(int)
    first, last = finding.facts["moved"][plotted.name]
    return Lines(positions[sample_indices], first + (last - first) * sample_indices / sample_indices[-1], "text", 2)


def _build_batch_drift_lines(
    finding: Finding, result: Result, order: RunOrder, x: np.ndarray, plotted: Quantity
) -> Lines:
    """Return a line through each batch's center.

    The change is multiplicative for positive values, and otherwise additive.
    """
    codes = encode_levels(result.dataset, finding.facts["within"])[0][order.items]
    batches, values = np.split(order.items, np.flatnonzero(np.diff(codes)) + 1), _get_monitored_values(finding, plotted)
    halves = [[compute_median(values[half]) for half in np.array_split(batch_items, 2)] for batch_items in batches]
    ends, centers = np.array(finding.facts["moved"][plotted.name]), np.mean(halves, axis=1, keepdims=True)
    heights = centers * ends / ends.mean() if ends.min() > 0 else centers + ends - ends.mean()
    return Lines(*join_polylines(x[np.array([batch_items[[0, -1]] for batch_items in batches])], heights), "text", 2)


def _get_monitored_values(finding: Finding, plotted: Quantity) -> np.ndarray:
    """Return the plotted values. If `finding` has pooled QC samples, all other values are NaN."""
    pooled_qc_items = finding.facts["pools"]
    return (
        np.where(np.isin(np.arange(len(plotted.values)), pooled_qc_items), plotted.values, np.nan)
        if pooled_qc_items
        else plotted.values
    )


def _build_step_line(shifts: list[Finding], order: RunOrder, x: np.ndarray, plotted: Quantity) -> Lines:
    changes = np.any([np.diff(np.isin(order.items, shift.items)) for shift in shifts], axis=0)
    segments = np.split(order.items, np.flatnonzero(changes) + 1)
    values = _get_monitored_values(shifts[0], plotted)
    between = [(x[one[-1]] + x[other[0]]) / 2 for one, other in zip(segments, segments[1:], strict=False)]
    edges = np.repeat([x[order.items[0]], *between, x[order.items[-1]]], 2)[1:-1]
    return Lines(edges, np.repeat([compute_median(values[items]) for items in segments], 2), "text", 2)
