"""Blocks and arrays -> curves."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from oddsift.data import SourceCells
from oddsift.data.sheet import NO_ITEM
from oddsift.errors import OddsiftError
from oddsift.readers.context import ReadContext, format_quoted_list
from oddsift.readers.grid.block import Block
from oddsift.readers.grid.cells import TIME, Grid
from oddsift.readers.layouts.common_axis import Traces, align_to_common_axis
from oddsift.readers.layouts.curve_plans import ColumnPlan, LongPlan, RowPlan, plan_curves
from oddsift.readers.layouts.items import (
    FileItems,
    Items,
    build_annotated_items,
    build_ids_and_columns,
    collect_parts,
    combine_source_cells,
)
from oddsift.readers.layouts.quantities import convert_to_common_quantity
from oddsift.readers.layouts.reshaping import (
    compute_item_codes,
    find_first_rows,
    group_rows_by_item,
    select_item_constant_columns,
)
from oddsift.readers.layouts.roles import assign_roles, get_code_mask, record_roles
from oddsift.readers.layouts.settings import get_setting_mask
from oddsift.readers.layouts.values import extract_annotations, extract_ids, extract_values
from oddsift.schema import lexicon
from oddsift.wording import format_count

_RUN_CONDITION_PATTERN = re.compile(
    r"time|cycle|temp|t\s?[°∞¡]", re.IGNORECASE
)  # that plate readers log beside the wells
_SPECTROMETER_CHANNELS = {"dark", "d", "ref", "reference", "r"}


def from_block(block: Block, context: ReadContext) -> FileItems[Traces]:
    plan = plan_curves(block, context)
    if plan is None:
        raise OddsiftError(
            "No curves were found in it. Choose the layout and the axis column, or read it as another kind of data."
        )
    if isinstance(plan, RowPlan):
        return _read_row_curves(plan, block, context)
    return (
        _read_long_curves(plan, block, context)
        if isinstance(plan, LongPlan)
        else _read_column_curves(plan, block, context)
    )


def from_array(array: np.ndarray, context: ReadContext) -> FileItems[Traces]:
    context.note("The array was read as (items, channels, points).")
    return FileItems([Traces.from_values(array)], size=len(array))


def _read_row_curves(plan: RowPlan, block: Block, context: ReadContext) -> FileItems[Traces]:
    context.trace.used["orientation"] = "rows"
    if plan.class_first:
        block = replace(block, names=["class", *block.names[1:]], labels=frozenset(["class"]))
        context.note("The first column is taken as each curve's class, and is not analysed.")
    block, plan = _drop_condition_rows(block, plan, context)
    if len(plan.channels) > 1:  # columns are then chosen a channel at a time
        selected_mask = _get_selection_mask(block, plan.columns[0] + np.array(list(plan.channels.values())), context)
        plan = replace(plan, channels=dict(compress(plan.channels.items(), selected_mask)))
        keep_mask = np.ones(len(plan.columns), bool)
    else:
        keep_mask = _get_selection_mask(block, plan.columns, context)
    columns = np.concatenate([plan.columns[keep_mask] + shift for shift in plan.channels.values()])
    others = np.setdiff1d(np.arange(len(block.names)), columns)
    coordinates = [] if "id" in context.options else _find_stage_coordinates(block, others)
    id_column = None if coordinates else _find_id_column(block, others, context)
    record_roles(block, id_column, columns, context)
    context.note(f"Each row is a curve, over the columns “{block.names[columns[0]]}” to “{block.names[columns[-1]]}”.")
    annotations = extract_annotations(block, others[others != id_column])
    ids = (
        None
        if id_column is None and (context.is_multi_file or len(block) == 1)
        else extract_ids(block, id_column, context)
    )
    if coordinates:
        ids = pc.binary_join_element_wise(*map(block.cells.get_column_text, coordinates), ", ")
        context.note(f"Items are named by their place on the map, {format_quoted_list(block.get_names(coordinates))}.")
    values = extract_values(block, columns, context).reshape(len(block), len(plan.channels), -1)
    traces = Traces(plan.axis[keep_mask], values, tuple(plan.channels), plan.label)
    return FileItems([traces], ids, annotations, len(block), block.map_items_to_rows())


def _get_selection_mask(block: Block, columns: np.ndarray, context: ReadContext) -> np.ndarray:
    """Return a mask over `columns`, true for those that the column options keep."""
    keep_mask = ~np.isin(columns, block.find_all(context.options.get("ignore", ())))
    if requested_names := context.options.get("measurements"):
        keep_mask &= np.isin(columns, block.find_all([*requested_names, *context.options.get("include", ())]))
    if not keep_mask.any():
        raise OddsiftError("None of the chosen columns holds values of the curves. Choose other columns.")
    return keep_mask


def _find_stage_coordinates(block: Block, columns: np.ndarray) -> list[int]:
    """Return the 2 or 3 columns that jointly identify the spectra of a map, if no single column does."""
    coordinate_columns = [
        index
        for index in columns.tolist()
        if block.numeric[index] and (not block.headings[index] or lexicon.is_coordinate_header(block.headings[index]))
    ]
    if len(coordinate_columns) not in (2, 3) or compute_item_codes(block, coordinate_columns).max() < len(block) - 1:
        return []
    name_columns = [index for index in columns.tolist() if not block.numeric[index] or (index == 0 and block.whole[0])]
    return [] if any(block.codes(index).max() == len(block) - 1 for index in name_columns) else coordinate_columns


def _find_id_column(block: Block, columns: np.ndarray, context: ReadContext) -> int | None:
    if requested_name := context.options.get("id"):
        return block.find(requested_name)
    if not len(columns):
        return None
    id_index = assign_roles(block.select_columns(columns), ReadContext({})).id
    if id_index is None and columns[0] == 0 and block.has_header and not block.headings[0]:
        return 0
    return None if id_index is None else int(columns[id_index])


def _drop_condition_rows(block: Block, plan: RowPlan, context: ReadContext) -> tuple[Block, RowPlan]:
    labels = block.cells.text(slice(0, 400), 0).to_pylist()
    condition_rows = [row for row, label in enumerate(labels[:4]) if _RUN_CONDITION_PATTERN.match(label)]
    if not condition_rows or not lexicon.are_mostly_wells(labels):
        return block, plan
    for row in condition_rows:
        times = block.cells.numbers[row, plan.columns]
        if labels[row].lower().startswith("time") and (np.diff(times) > 0).all():
            plan = replace(plan, axis=times, label=labels[row])
            context.note(f"The row “{labels[row]}” is the axis.")
        else:
            context.skip(labels[row], "this row is a condition of the run, and not a well")
    return block.select_rows(np.delete(np.arange(len(block)), condition_rows)), plan


def _read_column_curves(plan: ColumnPlan, block: Block, context: ReadContext) -> FileItems[Traces]:
    context.trace.used["orientation"] = "columns"
    columns = _select_curve_columns(block, plan, context)
    record_roles(block, None, columns, context)
    values, names = extract_values(block, columns, context).T, block.get_names(columns)
    if not plan.axes:
        context.note("Each column is a curve. There is no axis column, so the points are counted.")
        axis, label = np.arange(1.0, len(block) + 1), ""
    else:
        axis, label = block.cells.numbers[:, plan.axes[0]].copy(), _get_axis_label(block, plan.axes[0])
        context.trace.used["axis"] = block.names[plan.axes[0]]
        context.note(f"The axis is the column “{block.names[plan.axes[0]]}”.")
    if len(plan.axes) > 1:
        pairs = zip(columns, values, strict=True)
        traces = [Traces(block.cells.numbers[:, index - 1], row[None, None], axis_label=label) for index, row in pairs]
        return FileItems(traces, names, sheet=block.map_items_to_columns(columns - 1, columns))
    if len(columns) == 1 or _are_channels(names, context):
        channels = _get_channel_names(block, columns)
        return FileItems(
            [Traces(axis, values[None], channels, label)], sheet=block.map_items_to_rows(np.zeros(len(block)))
        )
    curves = Traces(axis, values[:, None], axis_label=label)
    return FileItems([curves], names, size=len(names), sheet=block.map_items_to_columns(columns))


def _select_curve_columns(block: Block, plan: ColumnPlan, context: ReadContext) -> np.ndarray:
    named_wells = lexicon.are_mostly_wells(list(block.headings))
    empty_wells = named_wells & ~block.cells.types.any(axis=0)
    candidates = [
        index
        for index in np.flatnonzero(block.numeric | empty_wells).tolist()
        if index not in plan.axes and not (named_wells and _RUN_CONDITION_PATTERN.match(block.headings[index]))
    ]
    codes = get_code_mask(block)
    before_axis = plan.axes[0] if plan.axes else 1
    candidates = [index for index in candidates if not (codes[index] and index < before_axis)]
    columns = np.array(candidates, int)[_get_selection_mask(block, np.array(candidates, int), context)]
    used = {*columns.tolist(), *plan.axes}
    if unused_names := [name for index, name in enumerate(block.names) if index not in used]:
        context.note(
            f"Left out, not being curves: {format_count(len(unused_names), 'column')} "
            f"({format_quoted_list(unused_names)})."
        )
    return columns


def _are_channels(names: list[str], context: ReadContext) -> bool:
    """Return whether the columns are channels of one item: in one file of many, or as dark and reference spectra."""
    stems = {re.sub(r"\d+", "", name) for name in names}
    if context.is_multi_file:
        return len(names) <= 4 or (len(names) <= 16 and (len(stems) > len(names) / 2 or context.file_count > 10))
    return len(names) <= 5 and bool(_SPECTROMETER_CHANNELS & {name.lower() for name in names})


def _get_channel_names(block: Block, columns: np.ndarray) -> tuple[str, ...]:
    return tuple(
        block.label(index) or (block.names[index] if len(columns) > 1 else "Value") for index in columns.tolist()
    )


def _get_axis_label(block: Block, column: int) -> str:
    return f"{block.headings[column] or 'Time'} (s)" if block.cells.types[0, column] >= TIME else block.label(column)


def _read_long_curves(plan: LongPlan, block: Block, context: ReadContext) -> FileItems[Traces]:
    first_indices = find_first_rows(plan.items)
    other_columns = np.setdiff1d(np.arange(len(block.names)), [plan.axis, *plan.keys])
    numbers = block.cells.numbers
    measured = block.numeric & ~get_code_mask(block) & ~get_setting_mask(block)
    varying = [
        index
        for index in other_columns
        if measured[index] and (np.abs(numbers[:, index] - numbers[first_indices, index][plan.items]) > 0).any()
    ]
    candidates = np.array(varying or [index for index in other_columns if block.numeric[index]][-1:], int)
    columns = candidates[_get_selection_mask(block, candidates, context)]
    constant_columns = select_item_constant_columns(
        block, plan.items, np.setdiff1d(other_columns, columns).tolist(), context
    )
    record_roles(block, plan.keys[0] if plan.keys else None, columns, context)
    context.trace.used.update(orientation="long", axis=block.names[plan.axis])
    context.note(
        f"It is a long table: {format_count(len(block), 'row')} became {format_count(len(first_indices), 'curve')} of "
        f"{format_quoted_list(block.get_names(columns))} over “{block.names[plan.axis]}”."
    )
    values, label = extract_values(block, columns, context), _get_axis_label(block, plan.axis)
    channels = _get_channel_names(block, columns)
    traces = [
        Traces(numbers[rows, plan.axis], values[rows].T[None], channels, label)
        for rows in group_rows_by_item(plan.items)
    ]
    first_row_block = block.select_rows(first_indices)
    ids = extract_ids(first_row_block, plan.keys[0], context) if plan.keys else None
    if len(plan.keys) > 1:
        ids = pc.binary_join_element_wise(ids, *map(first_row_block.cells.get_column_text, plan.keys[1:]), " ")
    annotations = extract_annotations(first_row_block, sorted([*constant_columns, *plan.keys[1:]]))
    return FileItems(traces, ids, annotations, sheet=block.map_items_to_rows(plan.items))


def assemble_items(items_by_file: Mapping[str, FileItems[Traces]], context: ReadContext) -> Items:
    channel_count = Counter(len(file_items.parts[0].channels) for file_items in items_by_file.values()).most_common(1)[
        0
    ][0]
    for name in [
        name for name, file_items in items_by_file.items() if len(file_items.parts[0].channels) != channel_count
    ]:
        context.skip(
            name, f"it does not have the {format_count(channel_count, 'column')} of values that the others have"
        )
    items_by_file = {
        name: file_items
        for name, file_items in items_by_file.items()
        if len(file_items.parts[0].channels) == channel_count
    }
    items_by_file = convert_to_common_quantity(items_by_file, context)
    ids, columns = build_ids_and_columns(items_by_file)
    all_ids = ids
    curves = align_to_common_axis(collect_parts(items_by_file), context)
    empty_mask = np.isnan(curves.values).all(axis=(1, 2))
    if empty_mask.all():
        raise OddsiftError("Its curves hold no values. Choose another block, sheet or layout.")
    if empty_mask.any():
        for name in ids[empty_mask]:
            context.skip(name, "it has no values on the common axis")
        context.note(f"Left out, having no values: {format_count(int(empty_mask.sum()), 'curve')}.", True)
        curves, ids = replace(curves, values=curves.values[~empty_mask]), ids[~empty_mask]
        columns = columns[~empty_mask].reset_index(drop=True)
    sheet = combine_source_cells(items_by_file, ~empty_mask)
    if sheet is None and not all(
        np.array_equal(np.sort(part.axis), curves.axis) for part in collect_parts(items_by_file)
    ):
        sheet = _build_point_cells(collect_parts(items_by_file), all_ids, ~empty_mask)
    return build_annotated_items(curves, ids, columns, sheet)


def _build_point_cells(parts: list[Traces], ids: pd.Index, keep_mask: np.ndarray) -> SourceCells | None:
    """Return source cells with a row per point, for formats without cells whose curves were resampled."""
    points = [np.column_stack([part.axis, curve.T]) for part in parts for curve in part.values]
    item_indices = np.arange(len(points)).repeat([len(rows) for rows in points])
    block = Block.from_headings(
        [parts[0].axis_label or "axis", *parts[0].channels], Grid.from_numbers(np.concatenate(points))
    )
    block = block.with_text_column("id", ids[item_indices].tolist(), first=True).detach_from_source(".")
    sheet = block.map_items_to_rows(np.where(keep_mask, np.cumsum(keep_mask) - 1, NO_ITEM)[item_indices])
    return sheet and replace(sheet, joined=True)
