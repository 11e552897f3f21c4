"""Applies the structural tests of `schema` to a block: the columns that were set, computed or read off a clock."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from oddsift.readers.context import ReadContext, format_quoted_list
from oddsift.readers.grid.block import Block
from oddsift.readers.grid.cells import EMPTY
from oddsift.schema import derived, lexicon
from oddsift.schema.columns import Column, select_column_indices, select_rows
from oddsift.schema.levels import MAX_DILUTION_COUNT, is_dilution_series
from oddsift.schema.precision import find_clock_columns
from oddsift.schema.structure import find_inconsistent_rows, find_set_columns

MAX_NAMED_ROW_COUNT = 5


@dataclass(frozen=True, eq=False)
class _Structure:
    indices: np.ndarray  # of `columns` in the block
    rows: np.ndarray  # likewise, of their rows
    columns: list[Column]
    set_mask: np.ndarray  # for each of `columns`


_STRUCTURES: WeakKeyDictionary[Block, _Structure] = WeakKeyDictionary()


def _get_structure(block: Block) -> _Structure:
    if block not in _STRUCTURES:
        indices = select_column_indices(len(block.names)) if block.has_header and not block.has_explicit_labels else []
        rows = select_rows(len(block), len(indices))
        sample = block if len(rows) == len(block) or not indices else block.select_rows(rows)
        columns = []
        for index in indices:
            values = sample.cells.numbers[:, index]
            if not block.numeric[index]:
                values = np.where(sample.cells.types[:, index] == EMPTY, np.nan, sample.codes(index))
            columns.append(
                Column(block.headings[index], values, bool(block.numeric[index]), block.cells.numbers[:, index])
            )
        _STRUCTURES[block] = _Structure(np.array(indices, int), rows, columns, find_set_columns(columns))
    return _STRUCTURES[block]


def _to_mask(block: Block, indices: np.ndarray | list[int]) -> np.ndarray:
    return np.isin(np.arange(len(block.names)), indices)


def get_set_mask(block: Block) -> np.ndarray:
    """Return a mask, true for each numeric column that the experimenter set."""
    structure = _get_structure(block)
    return _to_mask(block, structure.indices[structure.set_mask])


def get_clock_mask(block: Block) -> np.ndarray:
    structure = _get_structure(block)
    return _to_mask(block, structure.indices[find_clock_columns(structure.columns)])


def is_dose_column(block: Block, index: int) -> bool:
    """Return whether column `index` was set, and holds doses by its header or by its dilution steps."""
    if not get_set_mask(block)[index]:
        return False
    numbers = block.cells.numbers[:, index]
    column = Column(block.headings[index], numbers)
    # “nm” heads the wavelengths of a spectrum as well as replicated doses.
    is_replicated = column.is_grouping and len(column.levels) <= MAX_DILUTION_COUNT
    return is_dilution_series(column.levels) or (is_replicated and lexicon.is_dose_header(column.header))


def get_instrument_mask(block: Block) -> np.ndarray:
    """Return a mask, true for each column of a table of wells that the instrument computed from the well's reading."""
    numeric_indices = np.flatnonzero(block.numeric).tolist()
    if len(numeric_indices) > derived.MAX_COLUMN_COUNT or not any(map(lexicon.is_well_header, block.headings)):
        return _to_mask(block, [])
    readings = [index for index in numeric_indices if lexicon.is_threshold_cycle_reading(block.headings[index])]
    if len(readings) == 1:
        return block.numeric & ~_to_mask(block, readings)
    numeric_indices.sort(key=lambda index: lexicon.is_dose_header(block.headings[index]))
    numbers = block.cells.numbers[select_rows(len(block), len(numeric_indices) ** 2)]
    indices = [
        index
        for position, index in enumerate(numeric_indices)
        if any(
            derived.is_monotone_function(numbers[:, index], numbers[:, other]) for other in numeric_indices[:position]
        )
    ]
    return _to_mask(block, indices)


def find_summary_mask(block: Block, context: ReadContext) -> np.ndarray:
    """Return a mask, true for each summary of groups of rows, and warn of the rows in which one does not hold."""
    structure = _get_structure(block)
    summaries = derived.find_group_summaries(structure.columns)
    for summary in summaries:
        if len(summary.broken_rows) and len(structure.rows) == len(block):
            name, source = block.get_names(structure.indices[[summary.index, *summary.source_indices]])
            context.note(f"“{name}” sums up “{source}”, except in {_format_rows(block, summary.broken_rows)}.", True)
    return _to_mask(block, structure.indices[[summary.index for summary in summaries]])


def find_formula_mask(block: Block, measured_mask: np.ndarray, context: ReadContext) -> np.ndarray:
    """Return the part of `measured_mask` that is computed from other columns in every row.

    A column whose relation is broken in some row stays a measurement, with a warning that names the row.
    """
    numbers = block.cells.numbers
    if not block.has_header or block.has_explicit_labels:
        return _to_mask(block, [])
    measured_mask = measured_mask & (np.fmin.reduce(numbers, axis=0) < np.fmax.reduce(numbers, axis=0))
    if not 1 < measured_mask.sum() <= derived.MAX_COLUMN_COUNT:
        return _to_mask(block, [])
    columns = [Column(header, numbers[:, index]) for index, header in enumerate(block.headings)]
    set_indices = np.flatnonzero(get_set_mask(block) & ~measured_mask).tolist()
    indices = []
    for formula in derived.find_row_formulas(columns, np.flatnonzero(measured_mask).tolist(), [], set_indices):
        sources = format_quoted_list([block.names[index] for index in sorted(formula.source_indices)])
        if len(formula.broken_rows):
            rows = _format_rows(block, formula.broken_rows)
            context.note(f"“{block.names[formula.index]}” is computed from {sources}, except in {rows}.", True)
        elif formula.is_verified:
            indices.append(formula.index)
    return _to_mask(block, indices)


def warn_of_inconsistent_rows(block: Block, column_mask: np.ndarray, context: ReadContext) -> None:
    """Warn where a column of `column_mask`, which is not tested, is constant within a factor but for a few rows."""
    structure = _get_structure(block)
    for index, factor_index, rows in find_inconsistent_rows(structure.columns, structure.set_mask):
        if column_mask[structure.indices[index]]:
            name, factor = (block.names[structure.indices[position]] for position in (index, factor_index))
            exceptions = _format_rows(block, structure.rows[rows])
            context.note(f"“{name}” has one value for each “{factor}”, except in {exceptions}.", True)


def _format_rows(block: Block, rows: np.ndarray) -> str:
    lines = [f"{line:,}" for line in block.cells.lines[rows[:MAX_NAMED_ROW_COUNT]].tolist()]
    rest = f" and {len(rows) - len(lines):,} more" if len(rows) > len(lines) else ""
    return f"{'row' if len(rows) == 1 else 'rows'} {', '.join(lines)}{rest}"
