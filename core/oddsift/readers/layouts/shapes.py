"""Blocks and arrays of coordinates -> shapes."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from oddsift.data import Shapes
from oddsift.errors import OddsiftError
from oddsift.readers.context import ReadContext, format_quoted_list
from oddsift.readers.grid.block import Block
from oddsift.readers.grid.cells import sample_evenly
from oddsift.readers.layouts.evidence import LOOSEST_MAX_ROUGHNESS, compute_roughness, is_path
from oddsift.readers.layouts.items import (
    FileItems,
    Items,
    build_annotated_items,
    build_ids_and_columns,
    collect_parts,
    combine_source_cells,
)
from oddsift.readers.layouts.landmarks import impute_missing_landmarks
from oddsift.readers.layouts.reshaping import find_first_rows, group_rows_by_item, select_item_constant_columns
from oddsift.readers.layouts.roles import get_code_mask, record_roles
from oddsift.readers.layouts.values import extract_annotations, extract_ids, extract_values
from oddsift.schema import lexicon
from oddsift.wording import format_count

_COORDINATE = re.compile(
    r"(?:(?:pos|position|coord)[ _.]?)?([xyz])(?:[ _.]?(?:pos|position|coord\w*)| ?[(\[].*)?", re.I
)
_POINT_NUMBER = re.compile(
    r"(landmark|lm|point|vertex|frame|order)([ _.]?(id|no|number|index))?|(position_)?t|time", re.I
)


@dataclass(frozen=True, eq=False)
class Outline:
    points: np.ndarray  # (points, 2 or 3), perhaps with NaN
    landmarks: bool = False


def is_shape_block(block: Block, context: ReadContext) -> bool:
    """Return whether the coordinates trace a path, in each file of many or for each id of a long table."""
    named = _find_named_coordinates(block)
    if not named and (block.has_header or not context.is_multi_file or not 2 <= block.numeric.sum() <= 10):
        return False
    columns = named or _find_unnamed_coordinates(block)
    if len(columns) < 2 or (block.numeric.sum() > 12 and not named):
        return False
    points, key = block.cells.numbers[:, columns], _find_item_column(block, columns, context)
    if key is None:
        has_only_coordinates = (
            len(named) == len(block.names) and not (np.diff(points[:, 0]) > 0).all() and len(block) < 200
        )
        return context.is_multi_file and (
            is_path(points) or (has_only_coordinates and compute_roughness(points.T) < LOOSEST_MAX_ROUGHNESS)
        )
    groups = group_rows_by_item(block.codes(key))
    are_paths = np.mean([is_path(points[groups[index]]) for index in sample_evenly(len(groups), 10)]) > 0.6
    return bool(are_paths) or (_has_landmark_column(block) and len({len(rows) for rows in groups}) == 1)


def _find_named_coordinates(block: Block) -> list[int]:
    column_by_axis = {
        parts[1].lower(): index
        for index in reversed(np.flatnonzero(block.numeric)[:200].tolist())
        if (parts := _COORDINATE.fullmatch(block.headings[index]))
    }
    if "z" in column_by_axis and not np.nanstd(block.cells.numbers[:, column_by_axis["z"]]):
        del column_by_axis["z"]
    return (
        [column_by_axis[letter] for letter in "xyz" if letter in column_by_axis]
        if {"x", "y"} <= column_by_axis.keys()
        else []
    )


def _find_unnamed_coordinates(block: Block) -> list[int]:
    columns = np.flatnonzero(block.numeric & ~get_code_mask(block)).tolist()
    first = block.cells.numbers[:, 0]
    is_id = (
        len(columns) > 2 and columns[0] == 0 and block.whole[0] and np.count_nonzero(np.diff(first)) < len(first) / 10
    )
    columns = columns[1:] if is_id and (np.diff(first) >= 0).all() else columns
    return columns if len(columns) == 3 else columns[:2]


def _has_landmark_column(block: Block) -> bool:
    return any(lexicon.tokenize_header(name)[:1] in (["landmark"], ["lm"]) for name in block.headings)


def _find_item_column(block: Block, coordinates: list[int], context: ReadContext) -> int | None:
    """Return the column that splits the rows into the most shapes of several points each, or None."""
    if requested_name := context.options.get("id"):
        return block.find(requested_name)
    labels = ~block.numeric | get_code_mask(block)
    labels[: min(coordinates)] |= block.whole[: min(coordinates)]
    counts = {
        index: int(block.codes(index).max()) + 1
        for index in np.flatnonzero(labels)[:12].tolist()
        if index not in coordinates and not _POINT_NUMBER.fullmatch(block.headings[index])
    }
    candidates = [index for index, count in counts.items() if 1 < count <= len(block) / 3]
    if context.is_multi_file:
        candidates = [index for index in candidates if lexicon.is_item_header(block.headings[index])]
    return max(
        candidates, key=lambda index: (lexicon.is_item_header(block.headings[index]), counts[index]), default=None
    )


def from_block(block: Block, context: ReadContext) -> FileItems[Outline]:
    requested_names = context.options.get("coordinates") or context.options.get("measurements")
    columns = (
        block.find_all(requested_names)
        if requested_names
        else _find_named_coordinates(block) or _find_unnamed_coordinates(block)
    )
    if len(columns) not in (2, 3) or not block.numeric[columns].all():
        raise OddsiftError("A shape needs two or three columns of numbers. Choose the coordinates (--coordinates).")
    key, points = _find_item_column(block, columns, context), extract_values(block, np.array(columns), context)
    record_roles(block, key, columns, context)
    context.trace.used["coordinates"] = block.get_names(columns)
    context.note(f"The coordinates are {format_quoted_list(block.get_names(columns))}, of {len(block.names)} columns.")
    landmarks = _has_landmark_column(block)
    codes = np.zeros(len(block), int) if key is None else block.codes(key)
    order = next(
        (index for index in np.flatnonzero(block.numeric).tolist() if _POINT_NUMBER.fullmatch(block.headings[index])),
        None,
    )
    groups = group_rows_by_item(codes)
    if order is not None:
        groups = [rows[np.argsort(block.cells.numbers[rows, order], kind="stable")] for rows in groups]
    outlines = [Outline(points[rows], landmarks) for rows in groups]
    if key is None:
        _warn_of_segments(block, columns, context)
        return FileItems(outlines, sheet=block.map_items_to_rows(codes))
    others = [index for index in range(len(block.names)) if index not in (key, order, *columns)]
    first_row_block = block.select_rows(find_first_rows(codes))
    annotations = extract_annotations(first_row_block, select_item_constant_columns(block, codes, others, context))
    return FileItems(
        outlines, extract_ids(first_row_block, key, context), annotations, sheet=block.map_items_to_rows(codes)
    )


def _warn_of_segments(block: Block, coordinates: list[int], context: ReadContext) -> None:
    """Warn of each column that changes only a few times, which suggests several concatenated shapes."""
    for index in range(min(len(block.names), 20)):
        if index not in coordinates and 0 < np.count_nonzero(np.diff(block.codes(index))) <= min(5, len(block) / 50):
            name, first = block.names[index], block.cells.text(0, index)[0].as_py()
            advice = f"To use one, keep only the rows where, for example, “{name}={first}”."
            context.note(f"“{name}” divides the points into parts, which were joined into one shape. {advice}", True)


def from_array(array: np.ndarray, context: ReadContext) -> FileItems[Outline]:
    if array.shape[2] not in (2, 3):
        raise OddsiftError("An array of shapes must be (items, points, 2 or 3 coordinates).")
    return FileItems([Outline(points) for points in array])


def assemble_items(items_by_file: Mapping[str, FileItems[Outline]], context: ReadContext) -> Items:
    ids, columns = build_ids_and_columns(items_by_file)
    outlines = collect_parts(items_by_file)
    if all(outline.landmarks for outline in outlines) and len({outline.points.shape for outline in outlines}) == 1:
        completed = impute_missing_landmarks(np.stack([outline.points for outline in outlines]), ids, context)
        outlines = [Outline(points, True) for points in completed]
    shapes = [outline.points[~np.isnan(outline.points).any(axis=1)] for outline in outlines]
    if dropped_count := sum(len(outline.points) for outline in outlines) - sum(map(len, shapes)):
        context.note(f"Left out, for lack of a coordinate: {format_count(dropped_count, 'point')}.", True)
    dimensions = max(Counter(points.shape[1] for points in shapes).most_common(1)[0][0], 2)
    usable_mask = np.array(
        [points.shape[1] == dimensions and len(points) > 2 and np.ptp(points, axis=0).any() for points in shapes]
    )
    skip_reason = f"it does not have three or more points, not all in one place, in {dimensions} dimensions"
    if not usable_mask.any():
        raise OddsiftError("No shape in it has three or more points. Check the coordinates and the id column.")
    for name in ids[~usable_mask]:
        context.skip(name, skip_reason)
    if not usable_mask.all():
        context.note(f"Left out, having too few points: {format_count(int((~usable_mask).sum()), 'shape')}.", True)
    shapes = [points for points, is_usable in zip(shapes, usable_mask, strict=True) if is_usable]
    has_few_points = len(shapes[0]) < 20 and not any(is_path(points) for points in shapes[:5])
    landmarks = len(set(map(len, shapes))) == 1 and (has_few_points or all(outline.landmarks for outline in outlines))
    closed = context.options.get("closed", not landmarks and np.mean([_is_closed(points) for points in shapes]) > 0.7)
    context.trace.used["closed"] = closed = bool(closed)
    context.note(
        f"The shapes are taken as {'closed outlines' if closed else 'landmarks' if landmarks else 'open curves'}."
    )
    content, columns = Shapes(tuple(shapes), closed, landmarks), columns[usable_mask].reset_index(drop=True)
    return build_annotated_items(content, ids[usable_mask], columns, combine_source_cells(items_by_file, usable_mask))


def _is_closed(points: np.ndarray) -> bool:
    """Return whether the gap between the first and last of `points` is comparable to that between neighbours."""
    segment_lengths = np.linalg.norm(np.diff(points, axis=0), axis=1)
    gap = np.linalg.norm(points[-1] - points[0])
    return bool(
        gap
        <= min(max(2.5 * np.quantile(segment_lengths, 0.9), 0.01 * segment_lengths.sum()), 0.4 * segment_lengths.sum())
    )
