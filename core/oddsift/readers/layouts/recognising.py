"""The kind of data in a block. It is a table unless there is real evidence for something else."""

import numpy as np

from oddsift.readers.context import ReadContext
from oddsift.readers.grid.block import Block
from oddsift.readers.layouts.curve_plans import LongPlan, Plan, RowPlan, plan_curves
from oddsift.readers.layouts.designed import is_dose_column
from oddsift.readers.layouts.distances import find_square_matrix
from oddsift.readers.layouts.edges import find_endpoint_columns, has_overlapping_endpoints
from oddsift.readers.layouts.shapes import is_shape_block
from oddsift.schema import lexicon
from oddsift.schema.levels import is_dilution_series

MAX_ROW_DOSE_COUNT = 24
MAX_SHORT_SERIES_LENGTH = 20  # median points; up to this, each point is an item
MIN_WELL_COUNT = 24  # fewer labels such as A1 and B2 may name the animals of two groups
MIN_CURVE_COUNT = 3  # fewer curves cannot be compared with each other


def detect_block_kind(block: Block, context: ReadContext) -> str:
    options = context.options
    if "coordinates" in options or "closed" in options:
        return "shapes"
    if "categories" in options or options.get("orientation") == "cells":
        return "table"
    if kind := _detect_square_kind(block, context):
        return kind
    if (endpoints := find_endpoint_columns(block.headings)) and has_overlapping_endpoints(
        block.cells.pick(columns=endpoints)
    ):
        return "graphs"
    if "axis" not in options and is_shape_block(block, context):
        return "shapes"
    if "axis" in options and not block.numeric[block.find(options["axis"])]:
        return "table"
    plan = plan_curves(block, context)
    is_guessed = not {"axis", "orientation"} & set(options)
    if plan and plan.is_certain and is_guessed and _are_points_items(block, plan, context):
        return "table"
    return "curves" if plan and (plan.is_certain or "axis" in options) else "table"


def _are_points_items(block: Block, plan: Plan, context: ReadContext) -> bool:
    """Return whether each point of the series is an item: a short series in a long table, or a well with its dose."""
    if isinstance(plan, RowPlan):
        return (
            is_dilution_series(np.unique(plan.axis))
            and len(plan.axis) <= MAX_ROW_DOSE_COUNT
            and _is_possible_dose_header(plan.label)
        )
    axes = [plan.axis] if isinstance(plan, LongPlan) else plan.axes[:1]
    if any(is_dose_column(block, index) and _is_possible_dose_header(block.headings[index]) for index in axes):
        return True
    if not isinstance(plan, LongPlan) or lexicon.is_spectral_axis_header(block.headings[plan.axis]):
        return False
    if any(_is_well_column(block, index) for index in plan.keys):  # the kinetic reads of a plate
        return False
    lengths = np.bincount(plan.items)
    if np.median(lengths) <= MAX_SHORT_SERIES_LENGTH:
        return True
    if len(lengths) < MIN_CURVE_COUNT and context.has_reference:
        context.pinned_options["kind"] = "curves"
    return len(lengths) < MIN_CURVE_COUNT and bool(plan.keys) and not (context.has_reference or context.is_multi_file)


def _is_well_column(block: Block, index: int) -> bool:
    labels = block.cells.get_column_text(index).unique().to_pylist()
    return "well" in lexicon.tokenize_header(block.headings[index]) or (
        len(labels) >= MIN_WELL_COUNT and lexicon.are_mostly_wells(labels)
    )


def _is_possible_dose_header(name: str) -> bool:
    """Times and frequencies are often spaced like dilutions."""
    return lexicon.is_dose_header(name) or not lexicon.is_axis_header(name)


def _detect_square_kind(block: Block, context: ReadContext) -> str | None:
    square = find_square_matrix(block)
    if square is None or len(block) < (3 if square.has_matching_names else 4):
        return None
    matrix = square.matrix
    is_symmetric, has_zero_diagonal = (
        np.allclose(matrix, matrix.T, equal_nan=True),
        not np.nan_to_num(matrix.diagonal()).any(),
    )
    if not (square.has_matching_names or is_symmetric or has_zero_diagonal or _is_sparse_and_headerless(block, matrix)):
        return None
    zero_fraction = (np.count_nonzero(matrix == 0) - len(matrix)) / matrix.size
    if context.is_multi_file or (
        zero_fraction > 0.3 and (has_zero_diagonal or not is_symmetric or square.has_matching_names)
    ):
        return "graphs"
    return "distances" if has_zero_diagonal else None


def _is_sparse_and_headerless(block: Block, matrix: np.ndarray) -> bool:
    return not block.has_header and len(block) >= 20 and bool((matrix == 0).mean() > 0.6 and (matrix >= 0).all())


def detect_array_kind(array: np.ndarray) -> str:
    """Return the kind of data in a 3-D `array`."""
    if array.shape[2] in (2, 3):
        return "shapes"
    return "graphs" if array.shape[1] == array.shape[2] else "curves"
