"""Locates the curves in a block: in its rows, in its columns, or stacked in a long table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, groupby, pairwise

import numpy as np
import pyarrow as pa

from oddsift.errors import OddsiftError
from oddsift.readers.context import ReadContext
from oddsift.readers.grid.block import Block
from oddsift.readers.grid.cells import sample_evenly
from oddsift.readers.grid.numbers import EITHER_MARK, parse_cells
from oddsift.readers.grid.profile import are_monotone
from oddsift.readers.layouts.evidence import (
    LOOSE_MAX_ROUGHNESS,
    LOOSEST_MAX_ROUGHNESS,
    MAX_ROUGHNESS,
    are_curves_without_axis,
    compute_residual_roughness,
    compute_roughness,
    is_nearly_monotone,
    is_regular,
)
from oddsift.readers.layouts.reshaping import are_distinct, compute_item_codes
from oddsift.readers.layouts.roles import get_code_mask, is_counter
from oddsift.schema import lexicon

_NUMBERED = re.compile(r"(|.*?[^\d.,:]|\D*\.)((?:(?<![A-Za-z])-)?\d+(?:[.,:]\d+)*(?:[eE][-+]?\d+)?)(\D*|\W*cm.*1\W*)")
_SPACED_THOUSANDS = re.compile(r"[1-9]\d{0,2}[ '’]\d{3}([.,]\d+)?")
_HUNDREDS = re.compile(r"[1-9]\d\d([.,]\d+)?")
_MARKED_THOUSANDS = re.compile(r"[1-9]([.,])\d{3}([.,]\d+)?")
_MIN_POINT_COUNT = 8
_MIN_CYCLE_SAMPLE_COUNT = 24  # more columns beside a cycle than an instrument has quantities to log


@dataclass(frozen=True, eq=False)
class RowPlan:
    columns: np.ndarray
    axis: np.ndarray
    label: str = ""
    channels: Mapping[str, int] = field(default_factory=lambda: {"Value": 0})  # how far right of `columns` each is
    class_first: bool = False  # as in the UCR archive
    is_certain: bool = False  # the block is curves even if the user did not say so


@dataclass(frozen=True, eq=False)
class ColumnPlan:
    axes: tuple[int, ...]  # empty where the axis is the row number; several where each curve has its own
    is_certain: bool = False


@dataclass(frozen=True, eq=False)
class LongPlan:
    keys: tuple[int, ...]  # the columns that together name a curve; none where the axis starts again for each
    axis: int
    items: np.ndarray  # each row's curve, from 0 in order of appearance
    is_certain: bool = False


Plan = RowPlan | ColumnPlan | LongPlan


def plan_curves(block: Block, context: ReadContext) -> Plan | None:
    """Return the best plan for reading `block` as curves that the reading options allow, or None."""
    planners = {"long": _plan_long_table, "rows": _plan_rows, "columns": _plan_columns}
    if orientation := context.options.get("orientation"):
        if orientation not in planners:
            raise OddsiftError("A single cell is no curve. Choose another layout, or read it as a table.")
        return planners[orientation](block, context)
    if "axis" in context.options:
        return _plan_long_table(block, context) or _plan_columns(block, context)
    plans = []
    for planner in (_plan_rows, _plan_columns, _plan_long_table):
        if (plan := planner(block, context)) and plan.is_certain:
            return plan
        plans.append(plan)
    rows, columns, long = plans
    has_axis = isinstance(columns, ColumnPlan) and columns.axes and not get_code_mask(block)[columns.axes[0]]
    is_narrow = block.numeric.sum() < 4 and len(block) > block.numeric.sum()
    return long or (columns if is_narrow or (has_axis and context.is_multi_file) else rows) or columns


def _plan_rows(block: Block, context: ReadContext) -> RowPlan | None:
    if not block.has_header:
        return _plan_headerless_rows(block)
    columns, axis, prefix, suffix = _find_numbered_columns(block)
    channels = _find_channel_offsets(block, columns)
    if len(columns) < max(3, block.numeric.sum() / len(channels) / 3):
        columns = np.flatnonzero(block.numeric & ~get_code_mask(block))
        return RowPlan(columns, np.arange(1.0, len(columns) + 1)) if len(columns) > 1 else None
    values = block.cells.numbers[sample_evenly(len(block), 200)][:, columns]
    is_consecutive = bool((np.abs(np.diff(axis)) == 1).all())
    is_counter_axis = is_consecutive and axis.min() in (0, 1)
    has_unit = lexicon.is_unit(suffix) or lexicon.is_axis_header(suffix) or lexicon.is_spectral_axis_header(prefix)
    first = block.headings[0] if block.numeric[0] else ""
    counts_samples = is_consecutive or (bool(prefix) and not has_unit and is_regular(block.cells.numbers[:, 0]))
    numbered_samples = lexicon.is_spectral_axis_header(first) or (
        counts_samples and lexicon.is_axis_header(first) and axis[0] < 100
    )
    if not are_monotone(axis) or numbered_samples:
        is_certain = False
    elif prefix and not has_unit and (is_counter_axis or not is_regular(axis)):
        is_certain = are_curves_without_axis(values)
    elif is_counter_axis and not has_unit:
        is_certain = (
            len(axis) >= _MIN_POINT_COUNT
            and min(compute_roughness(values), compute_residual_roughness(values)) < LOOSE_MAX_ROUGHNESS
        )
    else:
        is_certain = len(axis) >= 6 and (
            (is_regular(axis) and (has_unit or not prefix)) or compute_roughness(values) < LOOSE_MAX_ROUGHNESS
        )
    corner = block.label(0) if lexicon.is_axis_header(block.headings[0]) and not block.numeric[0] else ""
    unit = block.units[columns[0]] if block.units else ""
    label = suffix or unit or corner or (prefix if lexicon.is_axis_header(prefix) and len(prefix) > 1 else "")
    is_time_axis = ":" in block.headings[columns[0]]
    return RowPlan(
        columns,
        axis,
        "Time (s)" if is_time_axis else label,
        channels,
        is_certain=is_certain or (is_time_axis and len(axis) > 2),
    )


def _find_numbered_columns(block: Block) -> tuple[np.ndarray, np.ndarray, str, str]:
    """Return the indices, numbers, prefix and suffix of the longest run of headings that differ only by a number."""
    text_mask = ~block.numeric & (block.text_counts > 0)
    headings = _strip_thousands_separators(block.headings)
    patterns = (
        None if is_text else _NUMBERED.fullmatch(name) for name, is_text in zip(headings, text_mask, strict=True)
    )
    numbered = [(index, parts) for index, parts in enumerate(patterns) if parts]
    groups = [list(group) for _, group in groupby(numbered, lambda entry: (entry[1][1], entry[1][3]))]
    group = max(groups, key=len, default=[])
    if not group:
        return np.zeros(0, int), np.zeros(0), "", ""
    _, axis = parse_cells(pa.array([parts[2] for _, parts in group]), EITHER_MARK)
    columns, observed_mask = np.array([index for index, _ in group]), ~np.isnan(axis)
    return columns[observed_mask], axis[observed_mask], group[0][1][1].strip(" _.-"), group[0][1][3].strip(" _")


def _strip_thousands_separators(headings: Sequence[str]) -> list[str]:
    """Return `headings` without thousands separators.

    A space or an apostrophe always is one; a point or a comma is one where 1,000 is adjacent to 990.
    """
    stripped = [re.sub("[ '’]", "", name) if _SPACED_THOUSANDS.fullmatch(name) else name for name in headings]
    for pair in pairwise(stripped):
        shorter, longer = sorted(pair, key=len)
        if _HUNDREDS.fullmatch(shorter) and (marked := _MARKED_THOUSANDS.fullmatch(longer)):
            return [name.replace(marked[1], "") if _MARKED_THOUSANDS.fullmatch(name) else name for name in stripped]
    return stripped


def _find_channel_offsets(block: Block, columns: np.ndarray) -> dict[str, int]:
    """Return each channel's offset from `columns`, for repeated runs such as OD_1, OD_2, GFP_1, GFP_2."""
    channel_offsets: dict[str, int] = {}
    for shift in range(0, len(block.names) - columns[-1], len(columns)) if len(columns) > 2 else ():
        base_matches, shifted_matches = (
            [_NUMBERED.fullmatch(block.headings[index]) for index in (columns + step).tolist()] for step in (0, shift)
        )
        if not all(shifted_matches) or [parts[2] for parts in base_matches if parts] != [
            parts[2] for parts in shifted_matches if parts
        ]:
            break
        name = next(f"{parts[1]}{parts[3]}".strip(" _.-") for parts in shifted_matches if parts)
        channel_offsets[name if name and name not in channel_offsets else f"Channel {len(channel_offsets) + 1}"] = shift
    return channel_offsets if len(channel_offsets) > 1 else {"Value": 0}


def _plan_headerless_rows(block: Block) -> RowPlan | None:
    columns = np.flatnonzero(block.numeric & ~get_code_mask(block))
    if len(columns) < 2:
        return None
    values = block.cells.numbers[sample_evenly(len(block), 200)][:, columns]
    class_first = columns[0] == 0 and len(columns) > 4 and bool(block.whole[0]) and _has_class_column(values)
    if class_first:
        columns, values = columns[1:], values[:, 1:]
    is_certain = (
        (len(columns) >= 20 and compute_roughness(values) < MAX_ROUGHNESS)
        if class_first
        else are_curves_without_axis(values)
    )
    # Spectra in columns are smooth along both axes; a regular first column identifies them.
    is_certain = is_certain and not (
        len(block) > _MIN_POINT_COUNT and columns[0] == 0 and is_regular(block.cells.numbers[:, 0])
    )
    return RowPlan(columns, np.arange(1.0, len(columns) + 1), class_first=class_first, is_certain=is_certain)


def _has_class_column(values: np.ndarray) -> bool:
    """Return whether the first column has a few integer levels and is distributed unlike the next columns."""
    first, levels = values[:, 0], len(np.unique(values[:, 0]))
    if np.isnan(first).any() or not first.any() or levels > min(60, max(2, len(values) / 2)):
        return False
    return bool((values[:, 1:4] % 1 > 0).mean() > 0.5) or len(np.unique(values[:, 1:3])) > 3 * levels


def _plan_columns(block: Block, context: ReadContext) -> ColumnPlan | None:
    numeric = np.flatnonzero(block.numeric).tolist()
    if requested_name := context.options.get("axis"):
        return ColumnPlan((block.find(requested_name),), is_certain=True)
    last = [index for index in numeric[3:][-1:] if lexicon.is_spectral_axis_header(block.headings[index])]
    ordered = [index for index in numeric[:3] + last if is_nearly_monotone(block.cells.numbers[:, index])]
    named = [index for index in ordered if lexicon.is_axis_header(block.headings[index])]
    best = [index for index in named if not is_counter(block.cells.numbers[:, index], True)] or named
    if (not best and numeric[:1] != ordered[:1]) or len(numeric) < 2:
        is_single_column = context.is_multi_file and len(block.names) == 1 and len(block) >= 20
        return (
            ColumnPlan((), is_single_column and compute_roughness(block.cells.numbers.T) < MAX_ROUGHNESS)
            if numeric
            else None
        )
    axis = (best or ordered)[0]
    heading = block.headings[axis]
    if heading and len(numeric) > 3 and all(block.headings[index].endswith(heading) for index in numeric[::2]):
        return ColumnPlan(tuple(numeric[::2]), is_certain=lexicon.is_axis_header(heading))
    curves = numeric[:-1] if axis == numeric[-1] else [index for index in numeric if index > axis]
    return ColumnPlan((axis,), _are_columns_curves(block, axis, curves, context))


def _are_columns_curves(block: Block, axis: int, curves: list[int], context: ReadContext) -> bool:
    heading, numbers = block.headings[axis], block.cells.numbers
    names = [block.headings[index] for index in curves]
    if not curves or len(block) < 3:
        return False
    if lexicon.is_axis_header(heading) and len(curves) > 5 and lexicon.are_mostly_wells(names):
        return True
    if len(block) < _MIN_POINT_COUNT or any(
        lexicon.is_item_header(name) and not block.numeric[index] for index, name in enumerate(block.headings)
    ):
        return False
    if lexicon.is_spectral_axis_header(heading) or (
        lexicon.is_cycle_header(heading) and len(curves) >= _MIN_CYCLE_SAMPLE_COUNT
    ):
        return True
    values = numbers[:, np.array(curves)[sample_evenly(len(curves), 200)]].T
    is_counter_axis = is_counter(numbers[:, axis], True) and (
        lexicon.is_code_header(heading) or (not heading and block.has_header)
    )
    if is_counter_axis or not (is_regular(numbers[:, axis]) or lexicon.is_axis_header(heading)):
        return False
    curve_roughness = compute_roughness(values)
    if context.is_multi_file:
        return curve_roughness < LOOSE_MAX_ROUGHNESS or (len(curves) == 1 and len(block) >= 20)
    is_instrument_axis = not lexicon.is_axis_header(heading) and not block.whole[axis] and len(block) > 200
    if not block.has_header or is_instrument_axis:
        return curve_roughness < MAX_ROUGHNESS
    return len(curves) > 2 and curve_roughness < LOOSE_MAX_ROUGHNESS and _are_similar_samples(names, values)


def _are_similar_samples(names: list[str], values: np.ndarray) -> bool:
    """Return whether the columns share a name stem or a scale, unlike the temperature, pressure and flow in a log."""
    if len({re.sub(r"\d+", "", name) for name in names}) <= len(names) / 3:
        return True
    magnitudes = np.fmax.reduce(np.abs(values), axis=1)
    low, high = np.quantile(magnitudes[~np.isnan(magnitudes)], [0.15, 0.85])
    return len(names) >= 4 and bool(high < 3 * low)


def _plan_long_table(block: Block, context: ReadContext) -> LongPlan | None:
    options, numbers = context.options, block.cells.numbers
    is_requested = "axis" in options or options.get("orientation") == "long"
    numeric = np.flatnonzero(block.numeric).tolist()
    if len(numeric) < 2 or len(block) < 6 or (len(numeric) > 30 and not is_requested):
        return None
    named = [index for index in numeric if lexicon.is_axis_header(block.headings[index])]
    unnamed = numeric[:-1][:3] if is_requested or not block.has_header or options.get("kind") == "curves" else []
    for axis in [block.find(options["axis"])] if "axis" in options else list(dict.fromkeys(named[:3] + unnamed)):
        if is_nearly_monotone(numbers[:, axis]):
            continue
        if (plan := _plan_by_keys(block, axis, context) or _plan_by_axis_restarts(block, axis, numeric)) is not None:
            return plan
    return None


def _plan_by_keys(block: Block, axis: int, context: ReadContext) -> LongPlan | None:
    """Return a plan keyed by the column, or pair of columns, within whose groups the `axis` values never repeat."""
    head = block.select_rows(slice(0, 20_000))
    axis_codes = head.codes(axis)
    if requested_name := context.options.get("id"):
        candidates = [block.find(requested_name), *np.flatnonzero(~block.numeric).tolist()]
        choices = [(candidates[0],), *((candidates[0], index) for index in candidates[1:] if index != candidates[0])]
    else:
        labels = ~block.numeric | get_code_mask(head) | (not block.has_header and np.arange(len(block.names)) < axis)
        coordinates = tuple(
            index
            for index in range(len(block.names))
            if index != axis and lexicon.is_coordinate_header(block.headings[index])
        )
        candidates = [index for index in np.flatnonzero(labels).tolist() if index != axis][:8]
        candidates.sort(
            key=lambda index: (not lexicon.is_item_header(block.headings[index]), bool(block.numeric[index]))
        )
        choices = [*combinations(candidates, 1), *combinations(candidates, 2)]
        if len(coordinates) > 1 and lexicon.is_spectral_axis_header(block.headings[axis]):  # a map
            choices.append(coordinates)
    for keys in choices:
        items = compute_item_codes(head, keys)
        if items.max() + 1 > len(head) / 3 or (items.max() == 0 and len(head) == len(block)):
            continue
        if are_distinct(items, axis_codes) or (requested_name and "axis" in context.options and keys == choices[-1]):
            keys = keys if are_distinct(items, axis_codes) else keys[:1]
            items = compute_item_codes(block, keys)
            return LongPlan(keys, axis, items, _is_certainly_long(block, axis, items, keys))
    return None


def _is_certainly_long(block: Block, axis: int, items: np.ndarray, keys: tuple[int, ...]) -> bool:
    item_count, axis_values = int(items.max()) + 1, block.cells.numbers[:, axis]
    channels = [index for index in np.flatnonzero(block.numeric & ~get_code_mask(block)) if index not in (axis, *keys)]
    if channels and _are_cycles_of_wells(block, axis, keys):
        return True
    if not channels or len(block) < item_count * (5 if len(channels) == 1 else _MIN_POINT_COUNT):
        return False
    samples = [np.flatnonzero(items == item) for item in sample_evenly(item_count, 10)]
    is_axis_shared = len(np.unique(axis_values)) < 1.5 * len(block) / item_count
    if not is_axis_shared and not all(is_nearly_monotone(axis_values[rows]) for rows in samples if len(rows) > 2):
        return False
    if (
        lexicon.is_axis_header(block.headings[axis])
        and is_axis_shared
        and (len(channels) == 1 or len(block) >= 30 * item_count)
    ):
        return True
    ordered = [rows[np.argsort(axis_values[rows])] for rows in samples]
    return bool(
        np.median([compute_roughness(block.cells.numbers[rows][:, channels].T) for rows in ordered])
        < LOOSE_MAX_ROUGHNESS
    )


def _are_cycles_of_wells(block: Block, axis: int, keys: tuple[int, ...]) -> bool:
    """Return whether `axis` holds cycles and a key holds wells. Such cycles are never items, however few or noisy."""
    return lexicon.is_cycle_header(block.headings[axis]) and any(
        "well" in lexicon.tokenize_header(block.headings[index]) for index in keys
    )


def _plan_by_axis_restarts(block: Block, axis: int, numeric: list[int]) -> LongPlan | None:
    """Return a plan for scans that are stacked in the same columns and delimited only by restarts of the axis."""
    axis_values = block.cells.numbers[:, axis]
    differences = np.diff(axis_values)
    if axis != numeric[0] or np.isnan(differences).any():
        return None
    restart_mask = differences * np.sign(np.median(differences)) <= 0
    items = np.concatenate([[0], np.cumsum(restart_mask)])
    large_jump_mask = np.abs(differences[restart_mask]) > 0.3 * np.ptp(axis_values)
    if not restart_mask.any() or not large_jump_mask.all() or np.bincount(items).min() < 3:
        return None
    first_curve_mask = items == 0
    is_certain = (
        len(numeric) == len(block.names)
        and first_curve_mask.sum() >= _MIN_POINT_COUNT
        and is_regular(axis_values[first_curve_mask])
    )
    return LongPlan(
        (),
        axis,
        items,
        bool(is_certain)
        and compute_roughness(block.cells.numbers[first_curve_mask][:, numeric[1:]].T) < LOOSEST_MAX_ROUGHNESS,
    )
