"""Blocks in which each cell is an item: conditions in columns, and replicates side by side."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from oddsift.data import SourceCells
from oddsift.data.labels import parse_amounts
from oddsift.errors import OddsiftError
from oddsift.readers.context import ReadContext, format_quoted_list
from oddsift.readers.grid.block import Block
from oddsift.readers.grid.cells import EMPTY
from oddsift.readers.grid.profile import are_monotone
from oddsift.readers.layouts.designed import get_set_mask, is_dose_column
from oddsift.readers.layouts.roles import get_code_mask
from oddsift.schema import lexicon
from oddsift.schema.levels import is_dilution_series
from oddsift.wording import format_count

MAX_COLUMN_COUNT = 100
MAX_ROW_COUNT = 20_000
MAX_CONDITION_SIZE = 200  # longer columns are a table of measurements
MAX_UNNAMED_REPLICATE_COUNT = 4
MAX_REPLICATE_COUNT = 12
MAX_SHORT_TABLE_ROW_COUNT = 24
MIN_SERIES_COUNT = 6  # columns beside a dose, which are then compounds rather than different measurements
# For columns not named as replicates: upper bounds on the within-row variance over the between-row variance.
MAX_WITHIN_ROW_VARIANCE_RATIO = 0.08
MAX_WITHIN_SUBJECT_VARIANCE_RATIO = 0.03
MAJORITY_FRACTION = 0.5
MIN_STEP_COUNT = 4  # fewer values of a condition may rise by chance
_NUMBERED = re.compile(r"(.*?)[ _.#:-]*(?:\(?(\d{1,2})\)?|(?<=[ _.-])([A-La-l])|(?<=[ _.-])(I{1,3}|IV))( ?[(\[].*)?")
_UNIT = re.compile(r"[(\[]([^()\[\]]*[^\d()\[\]][^()\[\]]*)[)\]]")


@dataclass(frozen=True, eq=False)
class CellLayout:
    """The columns whose cells are items, and the condition of each."""

    values: np.ndarray  # the columns that hold them
    conditions: tuple[str, ...]  # for each of those; all empty where they are replicates of one
    quantity: str = "Value"
    has_dose: bool = False
    condition_header: str = "Condition"  # what the conditions are, unless doses
    is_due_to_few_rows: bool = False  # with more rows, the rows would have been the items


def find_cell_layout(block: Block, is_requested: bool = False) -> CellLayout | None:
    """Return None if the columns may be different measurements and `is_requested` is false."""
    if not is_requested and (len(block.names) > MAX_COLUMN_COUNT or len(block) > MAX_ROW_COUNT or not block.has_header):
        return None
    if block.placement and block.placement.rows.ndim > 1:  # the reads of a plate's wells
        return None
    set_mask = get_set_mask(block)
    summaries = np.array([lexicon.is_possible_summary_label(name) for name in block.headings])
    replicates = np.array([lexicon.get_replicate_prefix(_get_stem(name)) is not None for name in block.headings])
    codes = get_code_mask(block) & ~(replicates & (replicates.sum() > 1))  # one alone numbers the rows
    if is_requested and not (block.numeric & ~codes & ~set_mask & ~summaries).any():
        set_mask[:] = False
    columns = np.flatnonzero(block.numeric & ~codes & ~set_mask & ~summaries)
    if len(columns) and columns[0] == 0 and _is_axis_column(block.headings[0], block.cells.numbers[:, 0]):
        columns = columns[1:]  # it labels the rows
    if len(columns) < 2:
        return None
    doses = [index for index in np.flatnonzero(set_mask).tolist() if is_dose_column(block, index)]
    headings, values = (
        _forward_fill_headings([block.headings[index] for index in columns.tolist()]),
        block.cells.numbers[:, columns],
    )
    if sets := _find_replicate_sets(headings, values):
        is_single_set = len(set(sets)) == 1
        quantity = sets[0] if is_single_set and sets[0] else "Value"
        return CellLayout(columns, ("",) * len(sets) if is_single_set else sets, quantity, bool(doses))
    # A column of occasional remarks, or a condition with no values yet, labels no rows.
    label_mask = (block.cells.types != EMPTY).mean(axis=0) > MAJORITY_FRACTION
    label_mask[columns] = False
    is_alone = label_mask.sum() <= int(codes[0] or summaries.any())
    are_doses = is_dilution_series(np.unique(parse_amounts(pd.Index(headings))))
    are_series = bool(doses) and len(columns) >= MIN_SERIES_COUNT and len(_find_units(headings)) <= 1
    is_unambiguous = are_doses or are_series or (is_alone and _are_conditions(headings, values))
    if not is_unambiguous and (small_table_layout := _find_small_table_layout(block, columns, label_mask)):
        return small_table_layout
    return (
        CellLayout(columns, tuple(headings), has_dose=bool(doses) or are_doses)
        if is_requested or is_unambiguous
        else None
    )


def melt_block(block: Block, layout: CellLayout | None, context: ReadContext) -> tuple[Block, SourceCells | None]:
    """Return a block with a row per non-empty cell (name, row labels, condition, value), and the source cells."""
    if layout is None:
        raise OddsiftError("It has no two columns of numbers whose cells could be items. Choose another layout.")
    filled_mask = block.cells.types[:, layout.values] != EMPTY
    labels = [index for index in range(len(block.names)) if index not in layout.values]
    summaries = [
        index for index in labels if lexicon.is_possible_summary_label(block.headings[index]) and block.numeric[index]
    ]
    labels = [index for index in labels if index not in summaries and block.cells.types[:, index].any()]
    name_columns = [index for index in labels if (block.cells.types[:, index] != EMPTY).mean() > MAJORITY_FRACTION]
    by_row = bool(name_columns) or not any(layout.conditions)
    rows, value_indices = np.nonzero(filled_mask) if by_row else np.nonzero(filled_mask.T)[::-1]
    columns = np.column_stack([np.tile(labels, (len(rows), 1)).astype(int), layout.values[value_indices]])
    cells = block.cells.gather(np.repeat(rows[:, None], len(labels) + 1, axis=1), columns)
    long = Block.from_headings([*block.get_names(labels), layout.quantity], cells, context)
    if any(layout.conditions):
        are_doses = layout.has_dose and not np.isnan(parse_amounts(pd.Index(layout.conditions))).any()
        long = long.with_text_column(
            "Dose" if are_doses else layout.condition_header, np.array(layout.conditions)[value_indices].tolist()
        )
    row_names = [f"row {line}" for line in block.cells.lines]
    if name_columns:
        texts = [block.cells.get_column_text(index) for index in name_columns]
        row_names = pc.binary_join_element_wise(*_select_unique_prefix(texts), " ").to_pylist()
    elif not any(layout.conditions):
        long = long.with_text_column("Sample", np.array(row_names)[rows].tolist())
    names = block.get_names(layout.values)
    parts = (
        (row_names[row], names[value_index])
        for row, value_index in zip(rows.tolist(), value_indices.tolist(), strict=True)
    )
    long = long.with_text_column("Cell", [", ".join(part if by_row else part[::-1]) for part in parts], first=True)
    column_meaning = "replicates" if len(set(layout.conditions)) < len(names) else "conditions"
    context.note(
        f"The columns {format_quoted_list(names)} are {column_meaning}, "
        f"so each of their {format_count(len(rows), 'filled cell')} is an item. "
        "If they are different measurements, set the layout to one item a row (--orientation rows)."
    )
    if summaries:
        context.note(f"Left out, since they sum up the replicates: {format_quoted_list(block.get_names(summaries))}.")
    long = replace(long, labels=frozenset(long.names) - {long.names[len(labels) + 1]}, has_explicit_labels=True)
    return long, block.map_items_to_cells(rows, layout.values[value_indices])


def _select_unique_prefix(texts: list) -> list:
    for count in range(1, len(texts)):
        if len(pc.binary_join_element_wise(*texts[:count], " ").unique()) == len(texts[0]):
            return texts[:count]
    return texts


def _forward_fill_headings(headings: list[str]) -> list[str]:
    """Fill each empty heading from its left: a merged heading is stored in its first column only."""
    return pd.Series(headings).replace("", None).ffill().fillna("").tolist()


def _get_stem(heading: str) -> str:
    parts = _NUMBERED.fullmatch(heading)
    return f"{parts[1]}{parts[5] or ''}".strip() if parts else heading


def _find_replicate_sets(headings: list[str], values: np.ndarray) -> tuple[str, ...]:
    """Return the name of each column's replicate set, or an empty tuple unless every column is in one."""
    stems = pd.Series([_get_stem(heading) for heading in headings])
    group_sizes, prefixes = (
        stems.value_counts(),
        [lexicon.get_replicate_prefix(_UNIT.sub("", stem).strip()) for stem in stems],
    )
    if group_sizes.min() < 2 or group_sizes.max() > MAX_REPLICATE_COUNT:
        return ()
    for stem in group_sizes.index:
        suffix_numbers = [
            parts[2] for index in stems.index[stems == stem] if (parts := _NUMBERED.fullmatch(headings[index]))
        ]
        if all(suffix_numbers) and sorted(int(number) for number in suffix_numbers) != list(
            range(1, len(suffix_numbers) + 1)
        ):
            return ()
    if None not in prefixes:
        return tuple(prefix or "" for prefix in prefixes)
    is_repeated = len(set(headings)) == len(group_sizes)
    # Many numbered samples beside many rows are profiles, each to be scored as one item.
    may_be_profiles = len(values) > MAX_SHORT_TABLE_ROW_COUNT or any(map(lexicon.is_item_header, group_sizes.index))
    are_too_many = group_sizes.max() > MAX_UNNAMED_REPLICATE_COUNT and may_be_profiles
    if not is_repeated and (are_too_many or any(map(lexicon.is_generic_header, group_sizes.index))):
        return ()
    agreements = [_are_replicates(values[:, (stems == stem).to_numpy()]) for stem in group_sizes.index]
    return tuple(stems) if np.mean(agreements) >= 0.5 else ()


def _are_replicates(values: np.ndarray) -> bool:
    """Return whether the rows differ far more than the columns, and no column has a systematic offset."""
    values = values[~np.isnan(values).any(axis=1)]
    if len(values) < 3:
        return False
    values = np.log(values) if (values > 0).all() else values
    within = values - values.mean(axis=1, keepdims=True)
    variance = np.median(within.var(axis=1, ddof=1))
    offsets, between = np.median(within, axis=0), values.mean(axis=1).var()
    # Each of many vessels or animals has a small offset of its own, but successive weeks would rise or fall in turn.
    are_subjects = len(offsets) > MAX_UNNAMED_REPLICATE_COUNT and not are_monotone(offsets)
    if are_subjects and variance < MAX_WITHIN_SUBJECT_VARIANCE_RATIO * between:
        return True
    return variance < MAX_WITHIN_ROW_VARIANCE_RATIO * between and np.abs(offsets).max() <= 3 * np.sqrt(
        variance / len(values)
    )


def _find_units(headings: list[str]) -> set[str]:
    return {unit for heading in headings for unit in _UNIT.findall(heading)}


def _are_conditions(headings: list[str], values: np.ndarray) -> bool:
    """Return whether the columns differ in length or include a control. Measurements of one item would be paired."""
    observed_mask = ~np.isnan(values)
    lengths = len(values) - observed_mask[::-1].argmax(axis=0)
    if len(values) > MAX_CONDITION_SIZE or len(_find_units(headings)) > 1 or np.median(lengths) < 2:
        return False
    shortfalls = lengths.max() - lengths
    is_ragged = (shortfalls.sum() > 1 or len(values) < 10 * shortfalls.sum()) and (
        lengths - observed_mask.sum(axis=0)
    ).sum() < shortfalls.sum()
    return bool(is_ragged) or any(map(lexicon.is_control_group, headings))


def _find_small_table_layout(block: Block, columns: np.ndarray, label_mask: np.ndarray) -> CellLayout | None:
    """Return a layout if the rows are time courses or replicates, but too few to be compared as items."""
    if len(block) > MAX_UNNAMED_REPLICATE_COUNT or len(columns) <= MIN_STEP_COUNT or label_mask.sum() != 1:
        return None
    headings, label = (
        tuple(block.headings[index] for index in columns.tolist()),
        block.headings[int(label_mask.argmax())],
    )
    are_times = all(map(lexicon.is_duration_label, headings)) and bool(are_monotone(parse_amounts(pd.Index(headings))))
    if are_times and not lexicon.is_item_header(label):
        return CellLayout(columns, headings, condition_header="Time", is_due_to_few_rows=True)
    are_numbered = len(block) > 2 and block.whole[label_mask].all()
    return (
        CellLayout(columns, headings, is_due_to_few_rows=True)
        if are_numbered and lexicon.get_replicate_prefix(label) is not None
        else None
    )


def _is_axis_column(heading: str, numbers: np.ndarray) -> bool:
    """Return whether `numbers` strictly increase: from zero, mostly evenly, or under a time, dose or axis heading."""
    differences = np.diff(numbers)
    if len(differences) < MIN_STEP_COUNT or not (differences > 0).all() or lexicon.is_control_group(heading):
        return False
    is_named = lexicon.is_occasion_header(_UNIT.sub("", heading)) or lexicon.is_dose_header(heading)
    is_even = bool(np.isclose(differences, np.median(differences)).mean() > MAJORITY_FRACTION)
    return is_named or lexicon.is_axis_header(heading) or is_even or numbers[0] == 0
