"""Which columns are measurements, which one names the items, and which only describe them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from oddsift.data import Role
from oddsift.errors import OddsiftError
from oddsift.readers.context import ReadContext, format_quoted_list
from oddsift.readers.grid.block import Block
from oddsift.readers.grid.cells import CLOCK, MISSING, NUMBER, PADDED, TEXT, sample_evenly
from oddsift.readers.layouts.designed import (
    find_formula_mask,
    find_summary_mask,
    get_clock_mask,
    get_instrument_mask,
    get_set_mask,
    warn_of_inconsistent_rows,
)
from oddsift.readers.layouts.settings import get_setting_mask
from oddsift.schema import lexicon
from oddsift.schema.precision import is_nearly_constant
from oddsift.wording import format_count

_MAX_ID_CANDIDATE_COUNT = 40
_MIN_CONSTANT_ROW_COUNT = 3
_SETTINGS = "settings or positions"
_SET = "doses or conditions"
_DERIVED = "computed from other columns"
_CLOCKS = "clocks"
_NEARLY_CONSTANT = "constant to five digits"
_MIN_FILLED_FRACTION = 0.2  # a column with numbers in fewer of its rows may be a few figures beside the table


@dataclass(frozen=True, eq=False)
class Roles:
    id: int | None
    measured: np.ndarray  # true for each measurement
    categories: np.ndarray
    chosen: np.ndarray  # true where the user set the role

    def to_list(self) -> list[Role]:
        roles = np.where(self.measured, "measurement", np.where(self.categories, "category", "annotation")).tolist()
        if self.id is not None:
            roles[self.id] = "id"
        return roles


def assign_roles(block: Block, context: ReadContext, rows_are_items: bool = False) -> Roles:
    """Only where `rows_are_items` are relations between columns searched; elsewhere a column may be an item."""

    def get_option_mask(option: str) -> np.ndarray:
        return np.isin(np.arange(len(block.names)), block.find_all(context.options.get(option, ())))

    exclusive_mask, ignored, categories = (
        get_option_mask("measurements"),
        get_option_mask("ignore"),
        get_option_mask("categories"),
    )
    requested_mask = (exclusive_mask | get_option_mask("include")) & ~ignored & ~categories
    categories &= ~ignored
    codes = get_code_mask(block)
    chosen = requested_mask | ignored | categories
    requested_id = context.options.get("id")
    id_column = block.find(requested_id) if requested_id else guess_id(block, codes, chosen)
    candidate_mask, excluded_masks = block.numeric & ~codes & ~exclusive_mask.any(), {"counters, ids or labels": codes}
    instrument_mask = get_instrument_mask(block)
    summary_mask = (
        find_summary_mask(block, context)
        if rows_are_items and candidate_mask.any()
        else np.zeros(len(candidate_mask), bool)
    )
    not_measured = {
        _SETTINGS: get_setting_mask(block),
        _CLOCKS: get_clock_mask(block),
        _SET: get_set_mask(block) & ~summary_mask,
        _DERIVED: instrument_mask | summary_mask,
        _NEARLY_CONSTANT: _get_nearly_constant_mask(block) & rows_are_items,
    }
    for reason, columns in not_measured.items():
        excluded_masks[reason] = matched_mask = columns & candidate_mask
        if not _has_varying_column(
            block, candidate_mask & ~matched_mask & ~ignored
        ):  # then what was measured is among them
            matched_mask &= ~_find_finest_columns(block, matched_mask & ~ignored) if reason == _SET else False
        candidate_mask &= ~matched_mask
    # A setting that the instrument chose for each well is no more in doubt than what it computed.
    excluded_masks[_DERIVED] |= excluded_masks[_SETTINGS] & instrument_mask
    excluded_masks[_SETTINGS] &= ~instrument_mask
    if rows_are_items:
        warn_of_inconsistent_rows(block, excluded_masks[_SET] & ~chosen, context)
        excluded_masks[_DERIVED] |= find_formula_mask(block, candidate_mask & ~ignored & ~categories, context)
        candidate_mask &= ~excluded_masks[_DERIVED]
    measured = (candidate_mask | (requested_mask & block.numeric)) & ~ignored & ~categories
    if requested_mask.any() and not (requested_mask & block.numeric).any():
        names = format_quoted_list(block.get_names(requested_mask))
        raise OddsiftError(f"There are no numbers in {names}. Choose other columns, or make these categories.")
    if id_column is not None:
        measured[id_column] = categories[id_column] = False
    for reason, columns in excluded_masks.items() if not exclusive_mask.any() else ():
        _note_excluded_columns(block, columns & ~chosen & (np.arange(len(codes)) != id_column), reason, context)
    roles = Roles(id_column, measured, categories, chosen | exclusive_mask.any())
    context.trace.names, context.trace.roles = block.names, roles.to_list()
    return roles


def _get_nearly_constant_mask(block: Block) -> np.ndarray:
    numbers = block.cells.numbers
    is_searched = block.has_header and not block.has_explicit_labels and len(block) >= _MIN_CONSTANT_ROW_COUNT
    if not is_searched:
        return np.zeros(len(block.names), bool)
    return is_nearly_constant(np.fmin.reduce(numbers, axis=0), np.fmax.reduce(numbers, axis=0))


def _find_finest_columns(block: Block, column_mask: np.ndarray) -> np.ndarray:
    """Return the part of `column_mask` that has at least half as many distinct values as its finest column."""
    level_counts = np.zeros(len(column_mask))
    for index in np.flatnonzero(column_mask):
        level_counts[index] = len(np.unique(block.cells.numbers[:, index]))
    return column_mask & (2 * level_counts >= level_counts.max())


def _has_varying_column(block: Block, columns: np.ndarray) -> bool:
    """Return whether any column in the mask `columns` has more than one value."""
    numbers = (block.cells.numbers[:, index] for index in np.flatnonzero(columns))
    return any(np.fmin.reduce(column) < np.fmax.reduce(column) for column in numbers)


def _note_excluded_columns(block: Block, columns: np.ndarray, reason: str, context: ReadContext) -> None:
    """Add a note. It is a warning unless each column is constant, nearly empty, a row counter or a declared label."""
    if names := block.get_names(columns):
        uncertain_mask = columns.copy()
        for index in np.flatnonzero(columns).tolist():
            numbers = block.cells.numbers[:, index]
            is_sparse = not block.headings[index] and np.isnan(numbers).mean() > 1 - _MIN_FILLED_FRACTION
            uncertain_mask[index] = not (block.names[index] in block.labels or is_sparse or is_counter(numbers, True))
        text = f"Not analysed, as {reason}: {format_count(len(names), 'column')} ({format_quoted_list(names, 12)})."
        if _has_varying_column(block, uncertain_mask) and reason not in (
            _SET,
            _DERIVED,
            _CLOCKS,
        ):  # for those, the values are the evidence
            context.note(f"{text} If one is a measurement, include it in the import options.", True)
        else:
            context.note(text)


def get_code_mask(block: Block) -> np.ndarray:
    """Return a mask, true for each numeric column that counts or labels the items and measures nothing."""
    if block.has_explicit_labels:
        return np.array([name in block.labels for name in block.names]) & block.numeric
    codes = np.zeros(len(block.names), bool)
    integer_columns = np.flatnonzero(block.whole)
    types = block.cells.types[sample_evenly(len(block), 2000)][:, integer_columns]
    ratios = ((types == CLOCK) | (types < NUMBER)).all(axis=0)  # 1:10 is more often a dilution than a time
    codes[integer_columns] = ratios
    for index in integer_columns[(types == PADDED).any(axis=0)]:
        codes[index] |= _is_padded_throughout(block, index)
    codes[[index for index in integer_columns.tolist() if lexicon.is_code_header(block.headings[index])]] = True
    counted_ids = [
        index for index in integer_columns.tolist() if lexicon.tokenize_header(block.headings[index])[-1:] == ["ids"]
    ]
    if counted_ids and not block.numeric[0] and block.codes(0).max() == len(block) - 1:
        codes[counted_ids] = False  # where another column names the items, these are identifications
    numbers = block.cells.numbers[:, integer_columns]
    ranges = np.fmax.reduce(numbers, axis=0) - np.fmin.reduce(numbers, axis=0)
    for index in integer_columns[ranges == len(block) - 1]:
        codes[index] |= is_counter(block.cells.numbers[:, index], first_column=index == 0)
    if block.whole[0] and block.has_header and lexicon.is_row_label_header(block.headings[0]):
        first = block.cells.numbers[:5000, 0]
        counts_in_runs = (np.diff(first) == 1).sum() > len(first) / 2  # the row numbers of tables that were joined
        codes[0] |= len(np.unique(first)) == len(first) or counts_in_runs
    if block.has_header:  # a few stray numbers beside the table
        unnamed = [index for index, heading in enumerate(block.headings) if not heading]
        codes[unnamed] |= (block.cells.types[:, unnamed] >= NUMBER).mean(axis=0) < _MIN_FILLED_FRACTION
    codes[[index for index, name in enumerate(block.names) if name in block.labels or lexicon.has_id_suffix(name)]] = (
        True
    )
    return codes & block.numeric


def _is_padded_throughout(block: Block, column: int) -> bool:
    """Return whether `column` is zero-padded to one width, as 007 and 112. One or two such as 095 are entry errors."""
    rows = np.flatnonzero(block.cells.types[:, column] >= NUMBER)
    padded = int((block.cells.types[rows, column] == PADDED).sum())
    widths = np.asarray(pc.utf8_length(block.cells.text(rows, column)))
    return 2 * padded > len(rows) or (padded > 2 and widths.min() == widths.max())


def is_counter(numbers: np.ndarray, first_column: bool) -> bool:
    """Return whether `numbers` has each integer of a range once: in order, or from 0 or 1 in any order.

    Under 10 values, which could do so by chance, must be in order, from 0 or 1, and in the `first_column`.
    """
    starts_at_origin, is_consecutive = numbers.min() in (0, 1), bool((np.diff(numbers) == 1).all())
    if len(numbers) < 10:
        return len(numbers) > 2 and starts_at_origin and is_consecutive and first_column
    return is_consecutive or (starts_at_origin and bool((np.diff(np.sort(numbers)) == 1).all()))


def guess_id(block: Block, codes: np.ndarray, excluded: np.ndarray) -> int | None:
    if block.has_row_names and not (codes[0] and block.names[0] == "id") and not excluded[0]:
        return 0
    rows = np.arange(min(len(block), 5000))
    best_column, best_score = None, 0.0
    for column in np.flatnonzero((codes | ~block.numeric) & ~excluded)[:_MAX_ID_CANDIDATE_COUNT].tolist():
        filled = rows[block.cells.types[rows, column] >= MISSING]
        if len(filled) < 0.8 * len(rows) or block.names[column] in block.labels:
            continue
        texts = block.cells.text(filled, column)
        distinct_fraction, is_named = len(texts.unique()) / len(rows), lexicon.is_item_header(block.headings[column])
        if distinct_fraction < (0.2 if is_named else 0.5 if column == 0 and not codes[0] else 0.9):
            continue
        is_text = (block.cells.types[rows, column] == TEXT).mean() > 0.5
        is_row_counter = codes[column] and is_counter(block.cells.numbers[rows, column], first_column=True)
        is_specific = is_named and lexicon.tokenize_header(block.headings[column]) not in (
            ["number"],
            ["no"],
            ["index"],
            ["row"],
        )
        criteria = (
            (4, is_specific and not is_row_counter),
            (3, distinct_fraction > 0.9),
            (1, is_text),
            (0.6, distinct_fraction == 1),
            (0.5, not is_row_counter),
        )
        score = sum(weight for weight, is_met in criteria if is_met)
        if score > best_score:
            best_column, best_score = column, score
    return best_column


def record_roles(
    block: Block, id_column: int | None, measured: Sequence[int] | np.ndarray, context: ReadContext
) -> None:
    """Record the column roles for the import panel, for layouts other than a table."""
    empty_mask = np.zeros(len(block.names), bool)
    roles = Roles(id_column, np.isin(np.arange(len(empty_mask)), measured), empty_mask, empty_mask)
    context.trace.names, context.trace.roles = block.names, roles.to_list()
