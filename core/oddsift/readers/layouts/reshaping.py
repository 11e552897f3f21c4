"""Blocks whose items are not their rows: samples in columns, and long tables with several rows per item."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from oddsift.data import SourceCells
from oddsift.errors import OddsiftError
from oddsift.readers.context import ReadContext, format_quoted_list
from oddsift.readers.grid.block import Block
from oddsift.readers.grid.cells import Grid
from oddsift.readers.layouts.omics import SampleColumns
from oddsift.readers.layouts.roles import assign_roles, get_code_mask, record_roles
from oddsift.schema import lexicon
from oddsift.wording import format_count


def transpose_block(
    block: Block, sample_columns: SampleColumns | None, context: ReadContext
) -> tuple[Block, SourceCells | None]:
    """Return a block with a row for each of `sample_columns`, or for each measured column, and the source cells."""
    if sample_columns:
        label: int | None = 0
        samples, names = sample_columns.columns, sample_columns.names
        record_roles(block, label, samples, context)
    else:
        roles = assign_roles(block, context)
        label, samples = roles.id if roles.id is not None or block.numeric[0] else 0, np.flatnonzero(roles.measured)
        names = [block.headings[index] or block.names[index] for index in samples.tolist()]
    if not len(samples):
        raise OddsiftError("It has no column of numbers to take as an item. Choose another layout.")
    rows = (
        [f"Row {line}" for line in block.cells.lines]
        if label is None
        else block.cells.get_column_text(label).to_pylist()
    )
    context.note(f"Each of {format_count(len(samples), 'column')} is an item, and each row a measurement.")
    if unused_names := [name for index, name in enumerate(block.names) if index not in {label, *samples.tolist()}]:
        context.note(
            f"Left out, not being items: {format_count(len(unused_names), 'column')} "
            f"({format_quoted_list(unused_names)})."
        )
    transposed = Block.from_headings(rows, block.cells.pick(columns=samples).transpose(), context)
    if sample_columns:
        transposed = replace(transposed, has_explicit_labels=True)
    return transposed.with_text_column("Sample", names, first=True), block.map_items_to_columns(samples)


def is_long_table(block: Block) -> bool:
    """Return whether `block` has one value column, a variable column, and about a row per item and variable."""
    if len(block.names) > 12 or (variable := _find_variable_column(block)) is None:
        return False
    item = _find_item_column(block, variable)
    if item is None or (block.numeric & ~get_code_mask(block)).sum() != 1:
        return False
    items, variables = block.codes(item), block.codes(variable)
    cell_count = (int(items.max()) + 1) * (int(variables.max()) + 1)
    return min(items.max(), variables.max()) > 0 and cell_count < 2 * len(block) and are_distinct(items, variables)


def _find_variable_column(block: Block) -> int | None:
    return next(
        (
            index
            for index, name in enumerate(block.names)
            if lexicon.is_variable_header(name) and not block.numeric[index]
        ),
        None,
    )


def _find_item_column(block: Block, variable: int) -> int | None:
    candidates = [
        index for index in np.flatnonzero(~block.numeric | get_code_mask(block)).tolist() if index != variable
    ]
    repeating = [index for index in candidates if block.codes(index).max() < len(block) - 1]
    return next(
        (index for index in repeating if lexicon.is_item_header(block.names[index])), next(iter(repeating), None)
    )


def are_distinct(first: np.ndarray, second: np.ndarray) -> bool:
    """Return whether no two rows have the same pair of codes."""
    pairs = np.sort(first.astype(np.int64) * (int(second.max()) + 1) + second)
    return bool(np.diff(pairs).all())


def compute_item_codes(block: Block, keys: Sequence[int]) -> np.ndarray:
    """Return a code per row, equal where all columns `keys` are equal, from 0 in order of appearance."""
    codes = block.codes(keys[0]).astype(np.int64)
    for key in keys[1:]:
        codes = pa.array(codes * len(block) + block.codes(key)).dictionary_encode().indices.to_numpy().astype(np.int64)
    return codes


def find_first_rows(codes: np.ndarray) -> np.ndarray:
    """Return the index of each item's first row, for `codes` in order of appearance."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def select_item_constant_columns(
    block: Block, codes: np.ndarray, candidates: Sequence[int], context: ReadContext
) -> list[int]:
    """Return the `candidates` that are constant within each item, and note that the others are dropped."""
    first_indices = find_first_rows(codes)[codes]
    constant_columns = [
        index for index in candidates if ((values := block.codes(index)) == values[first_indices]).all()
    ]
    if unused_names := [block.names[index] for index in candidates if index not in constant_columns]:
        context.note(
            f"Left out, since they change within an item: "
            f"{format_count(len(unused_names), 'column')} ({format_quoted_list(unused_names)})."
        )
    return constant_columns


def pivot_block(block: Block, context: ReadContext) -> tuple[Block, SourceCells | None]:
    """Return a block with a row per item and a column per variable of the long table, and the source cells."""
    item, variable = _find_long_table_keys(block, context)
    items, variables = block.codes(item), block.codes(variable)
    roles = assign_roles(block, ReadContext({**context.options, "id": block.names[item]}, trace=context.trace))
    first_indices = find_first_rows(items)
    values = [index for index in np.flatnonzero(roles.measured).tolist() if index != variable]
    values = [
        index for index in values if (block.codes(index) != block.codes(index)[first_indices][items]).any()
    ] or values
    if not values or not are_distinct(items, variables):
        raise OddsiftError(
            f"A long table needs a column of values and one row for each pair of “{block.names[item]}” and "
            f"“{block.names[variable]}”. Choose another id or axis column, or keep only some rows."
        )
    others = [index for index in range(len(block.names)) if index not in (item, variable, *values)]
    kept = [item, *select_item_constant_columns(block, items, others, context)]
    names = block.cells.text(find_first_rows(variables), variable).to_pylist()
    rows = Grid.create_empty(len(first_indices), len(names)).text_indices
    rows[items, variables] = np.arange(len(block))
    sources = np.hstack([np.tile(first_indices[:, None], len(kept)), np.tile(rows, len(values))])
    cells = block.cells.gather(sources, np.concatenate([kept, np.repeat(values, len(names))]))
    headings = names if len(values) == 1 else [f"{name} {block.names[index]}" for index in values for name in names]
    context.trace.used.update(id=block.names[item], axis=block.names[variable])
    context.note(
        f"It is a long table: {format_count(len(block), 'row')} became {format_count(len(first_indices), 'item')}, "
        f"with a column for each “{block.names[variable]}”."
    )
    return Block.from_headings(
        [*(block.names[index] for index in kept), *headings], cells, context
    ), block.map_items_to_rows(items)


def _find_long_table_keys(block: Block, context: ReadContext) -> tuple[int, int]:
    requested_item, requested_variable = context.options.get("id"), context.options.get("axis")
    item = block.find(requested_item) if requested_item else None
    variable = block.find(requested_variable) if requested_variable else _find_variable_column(block)
    if variable is None:
        item_index = _find_item_column(block, -1) if item is None else item
        texts = [index for index in np.flatnonzero(~block.numeric).tolist() if item_index not in (index, None)]
        variable = next(
            (index for index in texts if are_distinct(block.codes(item_index or 0), block.codes(index))), None
        )
        variable = texts[-1] if variable is None and texts else variable
    if item is None and variable is not None:
        item = _find_item_column(block, variable)
    if item is None or variable is None:
        raise OddsiftError(
            "A long table needs a column that names the items and one that names the measurements. "
            "Choose them as the id column (--id) and the axis column (--axis)."
        )
    return item, variable


def group_rows_by_item(codes: np.ndarray) -> list[np.ndarray]:
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
