"""Forward fill of labels that are written once, in a merged cell or on the first row of their group."""

from dataclasses import replace

import numpy as np

from oddsift.readers.context import ReadContext, format_quoted_list
from oddsift.readers.grid.block import Block
from oddsift.readers.grid.cells import EMPTY
from oddsift.schema import lexicon

LEADING_COLUMN_COUNT = 4
MAX_CELL_COUNT = 5_000_000
# Such labels divide the rows into runs of similar length, unlike remarks and sparse measurements.
MIN_LONG_RUN_FRACTION = 0.8
MAX_RUN_LENGTH_RATIO = 3


def forward_fill_labels(block: Block, context: ReadContext) -> Block:
    if not block.has_header or block.has_explicit_labels or len(block) * len(block.names) > MAX_CELL_COUNT:
        return block
    filled_mask, fill_columns = block.cells.types[:, :LEADING_COLUMN_COUNT] != EMPTY, []
    for index in range(min(LEADING_COLUMN_COUNT, len(block.names) - 1)):
        is_label = not block.numeric[index] or _is_label_header(block.headings[index])
        if is_label and _has_regular_runs(filled_mask[:, index]) and _is_followed_by_measurements(block, index):
            fill_columns.append(index)
        elif not is_label:
            break
    if not fill_columns:
        return block
    rows, columns = np.meshgrid(np.arange(len(block)), np.arange(len(block.names)), indexing="ij")
    rows[:, fill_columns] = np.maximum.accumulate(rows[:, fill_columns] * filled_mask[:, fill_columns])
    context.note(
        "Written once for several rows, and read as holding for each: "
        f"{format_quoted_list(block.get_names(fill_columns))}."
    )
    placement = block.placement and replace(
        block.placement, carried=tuple(block.placement.columns[fill_columns].tolist())
    )
    return replace(block, cells=block.cells.gather(rows, columns), placement=placement)


def _is_label_header(heading: str) -> bool:
    return any(test(heading) for test in (lexicon.is_item_header, lexicon.is_code_header, lexicon.is_dose_header))


def _has_regular_runs(filled_mask: np.ndarray) -> bool:
    runs = np.diff(np.flatnonzero(np.append(filled_mask, True)))
    return bool(
        filled_mask[0]
        and len(runs) > 1
        and (runs > 1).mean() >= MIN_LONG_RUN_FRACTION
        and runs.max() <= MAX_RUN_LENGTH_RATIO * np.median(runs)
    )


def _is_followed_by_measurements(block: Block, column: int) -> bool:
    measurement_mask = block.numeric[column + 1 :] & (
        (block.cells.types[:, column + 1 :] != EMPTY).mean(axis=0) > MIN_LONG_RUN_FRACTION
    )
    return bool(measurement_mask.any())
