"""A block, or the compatible blocks of several files -> a table of measurements."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from oddsift.data import Profiles, Table
from oddsift.errors import OddsiftError
from oddsift.readers.context import ReadContext, format_quoted_list
from oddsift.readers.grid.block import Block
from oddsift.readers.grid.cells import NUMBER, Grid, sample_evenly
from oddsift.readers.grid.header import make_names_unique
from oddsift.readers.grid.numbers import match_pattern
from oddsift.readers.layouts.designed import get_set_mask
from oddsift.readers.layouts.items import Items, build_origin_annotations
from oddsift.readers.layouts.omics import are_rows_profiles, find_sample_columns
from oddsift.readers.layouts.replicates import find_cell_layout, melt_block
from oddsift.readers.layouts.reshaping import is_long_table, pivot_block, transpose_block
from oddsift.readers.layouts.roles import Roles, assign_roles
from oddsift.readers.layouts.values import (
    extract_annotations,
    extract_bounds,
    extract_ids,
    extract_values,
    get_lossless_numeric_mask,
    to_text_array,
)
from oddsift.schema import lexicon
from oddsift.wording import format_count

_AMOUNT_WITH_UNIT = r"^([$€£] ?[\d.,]+|-?\d+[.,]\d+ ?[\pL°/]+)$"
_COLUMN_OPTIONS = ("id", "measurements", "include", "ignore", "categories")


def from_block(block: Block, context: ReadContext) -> Block:
    """Return `block`. Roles are assigned after joining, as a column may be constant in one file and not in all."""
    return block


def assemble_items(blocks: Mapping[str, Block], context: ReadContext) -> Items:
    block = _concatenate_blocks(blocks, context) if len(blocks) > 1 else next(iter(blocks.values()))
    options, is_joined = context.options, context.is_multi_file
    requested_orientation = options.get("orientation")
    has_no_column_options = not any(
        name in options for name in _COLUMN_OPTIONS
    )  # choices of columns are about the rows as items
    if requested_orientation == "cells" and not has_no_column_options:
        block = _drop_deselected_columns(block, context)
    samples = (
        find_sample_columns(block) if has_no_column_options and requested_orientation in (None, "columns") else None
    )
    cell_layout = (
        find_cell_layout(block, requested_orientation == "cells")
        if requested_orientation == "cells" or (has_no_column_options and not requested_orientation and not samples)
        else None
    )
    if cell_layout and cell_layout.is_due_to_few_rows and not requested_orientation:
        is_compared = context.has_reference or "kind" in options  # `kind` is set for data that is read like another
        cell_layout, context.pinned_options["orientation"] = (None, "rows") if is_compared else (cell_layout, "cells")
    orientation = requested_orientation or (
        "columns" if samples else "cells" if cell_layout else _detect_orientation(block)
    )
    context.trace.used["orientation"] = orientation
    if orientation == "rows":
        sheet = block.map_items_to_rows()
    else:
        if orientation == "columns":
            block, sheet = transpose_block(block, samples, context)
        else:
            block, sheet = (
                melt_block(block, cell_layout, context) if orientation == "cells" else pivot_block(block, context)
            )
        # The user's choices of columns were about the file's own columns, and are already applied.
        options = {name: value for name, value in options.items() if name not in _COLUMN_OPTIONS}
        options["id"] = block.names[0]
        context = ReadContext(options, context.progress, notes=context.notes, has_reference=context.has_reference)
    items = _build_items(block, context)
    table = items.content
    assert isinstance(table, Table)
    has_names = "id" in items.roles.values() and requested_orientation != "rows" and not table.levels
    if samples or (has_names and are_rows_profiles(list(table.names), table.values)):
        items = replace(items, content=Profiles(table.names, table.values))
    return replace(items, sheet=sheet and replace(sheet, joined=is_joined))


def _drop_deselected_columns(block: Block, context: ReadContext) -> Block:
    """Drop the value columns of a cell layout that the options deselect, so that they do not become annotations."""
    cell_layout = find_cell_layout(block, is_requested=True)
    requested_columns, ignored = (block.find_all(context.options.get(name, ())) for name in ("measurements", "ignore"))
    deselected = [
        index
        for index in (cell_layout.values.tolist() if cell_layout else ())
        if index in ignored or (requested_columns and index not in requested_columns)
    ]
    if deselected:
        context.note(f"Left out, as you chose: {format_quoted_list(block.get_names(deselected))}.")
    return block.select_columns(np.delete(np.arange(len(block.names)), deselected))


def _detect_orientation(block: Block) -> str:
    if lexicon.tokenize_header(block.headings[0])[:1] == ["well"] and lexicon.are_mostly_wells(list(block.headings)):
        return "columns"
    return "long" if is_long_table(block) and not get_set_mask(block).any() else "rows"


def _build_items(block: Block, context: ReadContext) -> Items:
    context.progress("Sorting out the columns")
    roles = assign_roles(block, context, rows_are_items=True)
    context.progress("Sorting out the columns")
    columns = np.flatnonzero(roles.measured)
    values = extract_values(block, columns, context)
    context.progress("Sorting out the columns")
    varying_mask = _get_varying_mask(block, columns, values, context)
    constants = _get_constants(block.get_names(columns[~varying_mask]), values[:, ~varying_mask])
    if not varying_mask.all():
        roles.measured[columns[~varying_mask]] = False
        columns, values = columns[varying_mask], values[:, varying_mask]
    if not len(columns) and not roles.categories.any() and not context.has_reference:
        roles = replace(roles, categories=_select_fallback_categories(block, roles, context, bool(constants)))
    _note_text_columns(block, roles, context)
    context.trace.roles = roles.to_list()
    frame = _build_frame(block, columns, values)
    ids = pd.Index(to_text_array(extract_ids(block, roles.id, context)))
    if roles.id is not None and not block.whole[roles.id]:  # 1.10 is not 1.1
        frame[block.names[roles.id]] = to_text_array(block.cells.get_column_text(roles.id))
    content = _append_categories(Table(tuple(block.get_names(columns)), values), block, roles.categories)
    content = replace(content, constants=constants, bounds=extract_bounds(block, columns, len(content.names)))
    return Items(content, ids, frame, dict(zip(block.names, roles.to_list(), strict=True)))


def _get_varying_mask(block: Block, columns: np.ndarray, values: np.ndarray, context: ReadContext) -> np.ndarray:
    """Return a mask over `columns`, false for the constant ones. Too few rows cannot show that one is constant."""
    lowest, highest = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    included_mask = np.isin(columns, block.find_all(context.options.get("include", ())))
    varying_mask = (lowest < highest) | (~np.isnan(lowest) & (included_mask | (len(block) < 3)))
    if constant := block.get_names(columns[~varying_mask]):
        context.note(
            f"Not analysed, being constant: {format_count(len(constant), 'column')} ({format_quoted_list(constant)})."
        )
    return varying_mask


def _get_constants(names: list[str], values: np.ndarray) -> dict[str, float]:
    """Return each constant column's value, except for those, such as the day, expected to differ between files."""
    levels = zip(names, np.fmax.reduce(values, axis=0).tolist(), strict=True)
    return {name: level for name, level in levels if not np.isnan(level) and not lexicon.is_occasion_header(name)}


def _select_fallback_categories(block: Block, roles: Roles, context: ReadContext, has_constants: bool) -> np.ndarray:
    categories = np.zeros(len(block.names), bool)
    for column in np.flatnonzero(~block.numeric & ~roles.chosen).tolist():
        categories[column] = column != roles.id and 1 <= block.codes(column).max() < len(block) / 2
    if not categories.any():
        if has_constants:  # which a reference can still test
            return categories
        raise OddsiftError(
            "It has no column of measurements: every column is text, constant, a counter or an id. "
            "Check the separator and the header row, or choose the columns to analyse."
        )
    context.note("No column holds measured numbers, so the columns of text are analysed as categories.", True)
    return categories


def _note_text_columns(block: Block, roles: Roles, context: ReadContext) -> None:
    columns = [index for index in np.flatnonzero(~block.numeric & ~roles.categories).tolist() if index != roles.id]
    numbers = np.count_nonzero(block.cells.types[:, columns] >= NUMBER, axis=0)
    mixed = [block.names[index] for index, count in zip(columns, numbers, strict=True) if count > len(block) / 5]
    for column in columns[:200]:
        if match_pattern(block.cells.text(sample_evenly(len(block), 20), column), _AMOUNT_WITH_UNIT).mean() > 0.5:
            mixed.append(block.names[column])
    if names := block.get_names(columns):
        context.note(
            f"Not analysed, being text, dates or empty: {format_count(len(names), 'column')} "
            f"({format_quoted_list(names)})."
        )
    if mixed := [name for name in mixed if not lexicon.is_code_header(name)]:
        context.note(
            f"Not analysed, though they hold numbers among text or with a unit: {format_quoted_list(mixed)}.", True
        )


def _build_frame(block: Block, measured: np.ndarray, values: np.ndarray) -> pd.DataFrame:
    """Return the item columns. The purely numeric measurements share the memory of `values`."""
    numeric_mask = get_lossless_numeric_mask(block.cells.pick(columns=measured)) if len(measured) else np.zeros(0, bool)
    names = block.get_names(measured[numeric_mask])
    frame = pd.DataFrame(
        values if numeric_mask.all() else values[:, numeric_mask], columns=pd.Index(names, dtype="str"), copy=False
    )
    others = extract_annotations(block, np.setdiff1d(np.arange(len(block.names)), measured[numeric_mask]))
    return pd.concat([frame, pd.DataFrame(others)], axis=1)[list(block.names)] if others else frame


def _append_categories(table: Table, block: Block, categories: np.ndarray) -> Table:
    levels, codes = {}, []
    for column in np.flatnonzero(categories).tolist():
        texts = block.cells.get_column_text(column)
        unique_texts = pc.unique(texts.filter(pc.not_equal(texts, ""))).sort()
        levels[block.names[column]] = tuple(unique_texts.to_pylist())
        codes.append(pc.index_in(texts, unique_texts).to_numpy(zero_copy_only=False))
    return Table((*table.names, *levels), np.column_stack([table.values, *codes]), levels) if levels else table


def _concatenate_blocks(blocks: Mapping[str, Block], context: ReadContext) -> Block:
    """Stack `blocks`, matching columns by name. A file that shares few columns is skipped as another table."""
    keys = {file: [name.casefold() for name in block.names] for file, block in blocks.items()}
    keys = {file: key if len(set(key)) == len(key) else list(blocks[file].names) for file, key in keys.items()}
    file_counts = Counter(frozenset(key) for key in keys.values())
    modal_keys = frozenset(keys[max(blocks, key=lambda file: (file_counts[frozenset(keys[file])], len(blocks[file])))])
    compatible_blocks = {
        file: block for file, block in blocks.items() if len(modal_keys & set(keys[file])) > len(modal_keys) / 2
    }
    for file in [file for file in blocks if file not in compatible_blocks]:
        context.skip(file, "its columns are not those of the other tables")
    headings: dict[str, str] = {}
    names_by_key: dict[str, str] = {}
    for file, block in compatible_blocks.items():
        headings |= {key: text for key, text in zip(keys[file], block.headings, strict=True) if key not in headings}
        names_by_key |= zip(keys[file], block.names, strict=True)
    if partial_headings := [
        text for key, text in headings.items() if not all(key in keys[file] for file in compatible_blocks)
    ]:
        context.note(
            f"Only some files have {format_quoted_list(partial_headings)}; the others' values are missing there.", True
        )
    order = {key: index for index, key in enumerate(headings)}
    row_counts = [len(block) for block in compatible_blocks.values()]
    parts = [
        (block.cells, np.arange(end - len(block), end), np.array([order[key] for key in keys[file]]))
        for (file, block), end in zip(compatible_blocks.items(), np.cumsum(row_counts), strict=True)
    ]
    labels = frozenset[str]().union(*(block.labels for block in compatible_blocks.values()))
    names = make_names_unique([heading or names_by_key[key] for key, heading in headings.items()])
    only_labels = all(block.has_explicit_labels for block in compatible_blocks.values())
    combined = Block(
        names, Grid.from_parts(sum(row_counts), len(order), parts), list(headings.values()), (), labels, only_labels
    )
    combined = replace(combined, has_row_names=all(block.has_row_names for block in compatible_blocks.values()))
    for name, texts in build_origin_annotations(list(compatible_blocks), with_file=True).items():
        combined = combined.with_text_column(name, np.repeat(np.array(texts, object), row_counts).tolist())
    context.note(f"The rows of {format_count(len(compatible_blocks), 'file')} were joined into one table.")
    first = next(iter(compatible_blocks.values())).placement
    return combined.detach_from_source(first.cells.decimal_marks) if first else combined
