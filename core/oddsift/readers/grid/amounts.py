"""Columns in which a unit or a currency was typed with each number, such as “7.2 mM” or “$4.50”."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsift.readers.context import ReadContext
from oddsift.readers.grid.block import Block
from oddsift.readers.grid.cells import AMOUNT, LIMIT, NUMBER, TEXT, sample_evenly
from oddsift.readers.grid.numbers import parse_cells, resolve_decimal_marks
from oddsift.schema import lexicon

_AMOUNT = (
    r"^(?P<bound>[<>≤≥]?)\s*(?P<sign>[-+−]?)(?P<currency>[$€£¥]?)\pZ?(?P<number>-?\d[\d.,'’]*(?:[eE][-+]?\d+)?)"
    r"\pZ?(?P<unit>(?:[\pL°€£$‰][\pL°/%²³·^ ]*(?:-?[123])?)?)$"
)
_NUMBER_PREFIX = re.compile(r"\W*\d")
_MAX_DOSE_LEVEL_COUNT = 6  # up to this many distinct, repeated amounts are dose labels
_MAX_COLUMN_COUNT = 500
_SUBSAMPLE_SIZE = 20


def parse_amount_columns(block: Block, context: ReadContext) -> Block:
    """Return `block` with its amounts parsed. A cell in another unit than its column's stays text."""
    text_columns = np.flatnonzero(block.text_counts)[:_MAX_COLUMN_COUNT]
    amounts_by_column = {
        column: amounts for column in text_columns.tolist() if (amounts := _parse_column(block, column, context))
    }
    if not amounts_by_column:
        return block
    types, numbers = block.cells.types.copy(), block.cells.numbers.copy()
    units = list(block.units or [""] * len(block.names))
    for column, (unit, rows, read_types, values) in amounts_by_column.items():
        types[rows, column], numbers[rows, column] = np.where(read_types == LIMIT, LIMIT, AMOUNT), values
        if unit not in block.headings[column]:
            units[column] = unit
    return replace(block, cells=replace(block.cells, types=types, numbers=numbers), units=units)


def _parse_column(
    block: Block, column: int, context: ReadContext
) -> tuple[str, np.ndarray, np.ndarray, np.ndarray] | None:
    """Return the column's most common unit, the rows that have it, and their types and numbers; or None."""
    heading, rows = block.headings[column], np.flatnonzero(block.cells.types[:, column] == TEXT)
    sample = block.cells.text(rows[sample_evenly(len(rows), _SUBSAMPLE_SIZE)], column).to_pylist()
    if 2 * sum(map(bool, map(_NUMBER_PREFIX.match, sample))) < len(sample) or lexicon.is_code_header(heading):
        return None
    parts = pc.extract_regex(block.cells.text(rows, column), _AMOUNT)
    rows = rows[np.asarray(parts.is_valid())]
    if not len(rows):
        return None
    bound, sign, currency, number, suffix = parts.drop_null().flatten()
    units = pc.binary_join_element_wise(currency, suffix, "")
    counts = units.value_counts()
    unit = counts.field("values")[int(np.argmax(counts.field("counts")))].as_py()
    same_unit_mask = np.asarray(pc.equal(units, unit))
    texts = pc.binary_join_element_wise(bound, sign, number, "").filter(pa.array(same_unit_mask))
    is_stated = unit in (block.label(column).replace("[", "(").replace("]", ")").partition("(")[2]).split(")")
    if not unit or not (is_stated or _is_dominant_unit(block, column, unit, texts)):
        return None
    types, numbers = parse_cells(texts, resolve_decimal_marks(texts, context.create_child(), "comma"))
    return unit, rows[same_unit_mask][types >= NUMBER], types[types >= NUMBER], numbers[types >= NUMBER]


def _is_dominant_unit(block: Block, column: int, unit: str, numbers: pa.StringArray) -> bool:
    """Return whether most of `column` is in `unit`, and it is not a column of labels such as “1A” or “10 mg”."""
    has_fractions = bool(pc.any(pc.match_substring_regex(numbers, r"[.,]\d")).as_py())
    is_unit = has_fractions or unit in "$€£¥" or (lexicon.is_unit(unit) and not (len(unit) == 1 and unit.isupper()))
    distinct_count = len(numbers.unique())
    is_grouping = distinct_count <= _MAX_DOSE_LEVEL_COUNT and 2 * distinct_count < len(numbers)
    return is_unit and not is_grouping and 2 * len(numbers) > int((block.cells.types[:, column] >= TEXT).sum())
