"""Aligns the curves of all files to one ascending axis."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from oddsift.data import Curves
from oddsift.errors import OddsiftError
from oddsift.readers import limits
from oddsift.readers.context import ReadContext
from oddsift.wording import format_count

_MAX_SHORTFALL_FRACTION = 0.05  # of the median range: a curve that lacks more at one end does not shrink the others
_MIN_DISTINCT_FRACTION = 0.98  # of its points: such an axis repeats a few only because it was rounded on export
_MAX_UNION_SIZE_RATIO = 1.2  # to the median point count; up to this, axes are merged and not interpolated
_ROUNDING_TOLERANCE = 1e-4  # of the median step: two axis values that are closer are the same point


@dataclass(frozen=True, eq=False)
class Traces:
    """Curves that share an axis, in any order and perhaps with gaps in it."""

    axis: np.ndarray
    values: np.ndarray  # (items, channels, points)
    channels: tuple[str, ...] = ("Value",)
    axis_label: str = ""

    @classmethod
    def from_measurements(cls, axis: np.ndarray, values: np.ndarray, quantity: str, axis_label: str) -> Traces:
        """Build from `values` of shape (n_points,) or (n_curves, n_points). Non-finite values become NaN."""
        axis, rows = np.array(axis, np.float64), np.array(values, np.float64, ndmin=2)
        if rows.shape[1:] != axis.shape or not rows.size:
            raise ValueError(f"it has {rows.shape[1]:,} values for {len(axis):,} points")
        axis[~np.isfinite(axis)], rows[~np.isfinite(rows)] = np.nan, np.nan
        return cls(axis, rows[:, None], (quantity,), axis_label)

    @classmethod
    def from_values(cls, values: np.ndarray) -> Traces:
        """Build from `values` of shape (n_items, n_channels, n_points), with an axis that counts from 1."""
        count = values.shape[1]
        channels = tuple(f"Channel {index}" for index in range(1, count + 1)) if count > 1 else ("Value",)
        return cls(np.arange(1.0, values.shape[2] + 1), values, channels)


def align_to_common_axis(trace_sets: Sequence[Traces], context: ReadContext) -> Curves:
    first = trace_sets[0]
    if (
        all(traces.axis is first.axis and traces.channels == first.channels for traces in trace_sets)
        and len(trace_sets) > 1
    ):
        trace_sets = [replace(first, values=np.concatenate([traces.values for traces in trace_sets]))]
    descending = 2 * sum(bool(traces.axis[0] > traces.axis[-1]) for traces in trace_sets) > len(trace_sets)
    if dropped_count := sum(int((np.isnan(t.axis) & ~np.isnan(t.values).all(axis=(0, 1))).sum()) for t in trace_sets):
        context.note(f"Left out, having no value on the axis: {format_count(dropped_count, 'point')}.", True)
    ordered = [_sort_by_axis(_reorder_channels(traces, trace_sets[0])) for traces in trace_sets]
    merged_count = sum(
        int((~np.isnan(old.axis)).sum()) - len(new.axis) for old, new in zip(trace_sets, ordered, strict=True)
    )
    if not merged_count and (moved_count := sum(int((np.diff(traces.axis) == 0).sum()) for traces in trace_sets)):
        context.note(
            f"Placed between their neighbours, since their axis value repeats: {format_count(moved_count, 'point')}."
        )
    if merged_count:
        context.note(
            f"Averaged with another at the same place on the axis: {format_count(merged_count, 'point')}.", True
        )
    if len(labels := {traces.axis_label.lower() for traces in trace_sets} - {""}) > 1:
        context.note(f"The axes have different names or units ({', '.join(sorted(labels)[:5])}).", True)
    axis = ordered[0].axis
    if all(np.array_equal(traces.axis, axis) for traces in ordered):
        values = ordered[0].values if len(ordered) == 1 else np.concatenate([traces.values for traces in ordered])
    else:
        axis, values = _resample_traces(ordered, context)
    if len(axis) < 2:
        raise OddsiftError("Its curves have fewer than two points in common. Check the axis column and the layout.")
    return Curves(axis, np.ascontiguousarray(values), trace_sets[0].channels, trace_sets[0].axis_label, descending)


def _reorder_channels(traces: Traces, template: Traces) -> Traces:
    if traces.channels == template.channels or sorted(traces.channels) != sorted(template.channels):
        return traces
    return replace(traces, values=traces.values[:, [traces.channels.index(name) for name in template.channels]])


def _sort_by_axis(traces: Traces) -> Traces:
    if (np.diff(traces.axis) > 0).all() and not np.isnan(traces.axis[0]):
        return traces
    order = np.argsort(traces.axis, kind="stable")[: (~np.isnan(traces.axis)).sum()]
    axis, starts = np.unique(traces.axis[order], return_index=True)
    values = traces.values[..., order]
    if len(order) > len(axis) > _MIN_DISTINCT_FRACTION * len(order):
        start_indices, ends = np.append(starts, len(order)), np.append(axis, 2 * axis[-1] - axis[-2])
        axis = np.interp(np.arange(len(order)), start_indices, ends)
    elif len(axis) < len(order):
        counts = np.add.reduceat(~np.isnan(values), starts, axis=2, dtype=float)
        values = np.add.reduceat(np.nan_to_num(values), starts, axis=2) / np.where(counts > 0, counts, np.nan)
    return replace(traces, axis=axis, values=values)


def _resample_traces(trace_sets: Sequence[Traces], context: ReadContext) -> tuple[np.ndarray, np.ndarray]:
    axis, short_count, is_exact = _compute_common_axis([traces for traces in trace_sets if len(traces.axis) > 1])
    curve_counts = [len(traces.values) for traces in trace_sets]
    limits.CELLS.check(sum(curve_counts) * len(axis) * len(trace_sets[0].channels))
    limits.check_memory(8 * sum(curve_counts) * len(axis) * len(trace_sets[0].channels))
    values = np.full((sum(curve_counts), len(trace_sets[0].channels), len(axis)), np.nan)
    for traces, end in zip(trace_sets, np.cumsum(curve_counts), strict=True):
        context.progress("Bringing the curves onto one axis", end / len(values))
        target = values[end - len(traces.values) : end]
        if is_exact:
            on_axis_mask = np.isin(traces.axis, axis)
            target[..., np.searchsorted(axis, traces.axis[on_axis_mask])] = traces.values[..., on_axis_mask]
        elif len(traces.axis):
            for index in np.ndindex(target.shape[:2]):
                target[index] = np.interp(axis, traces.axis, traces.values[index], left=np.nan, right=np.nan)
    if len(axis):
        method_text = "points that a curve lacks are gaps" if is_exact else "values between points were interpolated"
        span = f"{axis[0]:.6g} to {axis[-1]:.6g}, {format_count(len(axis), 'point')}"
        context.note(f"The curves have different axes, so their common range is used ({span}); {method_text}.")
    if short_count:
        context.note(
            f"Not covering that range, with a gap where values are lacking: {format_count(short_count, 'curve')}.", True
        )
    return axis, values


def _compute_common_axis(trace_sets: Sequence[Traces]) -> tuple[np.ndarray, int, bool]:
    """Return the axis, the number of curves that do not cover it, and whether all points lie exactly on it."""
    if not trace_sets:
        return np.zeros(0), 0, True
    curve_counts = np.array([len(traces.values) for traces in trace_sets])
    starts, ends = (np.array([traces.axis[end] for traces in trace_sets]) for end in (0, -1))
    start, end = (np.quantile(edge, 0.5, weights=curve_counts, method="inverted_cdf") for edge in (starts, -ends))
    tolerance = _MAX_SHORTFALL_FRACTION * max(-end - start, 0)
    low, high = starts[starts <= start + tolerance].max(), ends[ends >= -end - tolerance].min()
    axes = sorted((traces.axis[(traces.axis >= low) & (traces.axis <= high)] for traces in trace_sets), key=len)
    median_axis, union = axes[len(axes) // 2], np.unique(np.concatenate(axes))
    differences = np.diff(union)
    differ_by_rounding = len(differences) > 0 and differences.min() < _ROUNDING_TOLERANCE * np.median(differences)
    is_exact = len(union) <= _MAX_UNION_SIZE_RATIO * len(median_axis) and not differ_by_rounding
    return union if is_exact else median_axis, int(curve_counts[(starts > low) | (ends < high)].sum()), is_exact
