"""Columns of numbers that say how or where an item was measured, and nothing about the item itself."""

import numpy as np

from oddsift.readers.grid.block import Block
from oddsift.readers.grid.cells import NUMBER, TIME
from oddsift.schema import lexicon

_MAX_LEVEL_COUNT = 50  # of a setting


def get_setting_mask(block: Block) -> np.ndarray:
    """Return a mask, true for each column that is a setting or a position by both its header and its values."""
    setting_mask = np.zeros(len(block.names), bool)
    if block.has_explicit_labels:
        return setting_mask
    named = [
        (index, name) for index, name in enumerate(block.headings) if block.numeric[index] and not name[:1].isdigit()
    ]
    are_objects = lexicon.are_object_headers([name for _, name in named])
    for index, name in named:
        if lexicon.is_coordinate_header(name, allow_bare=are_objects):
            setting_mask[index] = True
        elif lexicon.is_cycle_header(name) or lexicon.is_grid_position_header(name):
            setting_mask[index] = block.whole[index] and _is_index(block.cells.numbers[:, index])
        elif lexicon.is_setting_header(name):
            setting_mask[index] = _has_few_levels(block.cells.numbers[:, index])
        elif lexicon.is_clock_header(name):
            setting_mask[index] = _is_time_of_day(block, index)
    return setting_mask


def _is_index(numbers: np.ndarray) -> bool:
    """Return whether the whole `numbers` start low or leave few gaps, as the indices of rows and fields do."""
    levels = np.unique(numbers[~np.isnan(numbers)])
    return bool(len(levels) < 2 or levels[0] <= 2 or len(levels) >= 0.8 * (np.ptp(levels) + 1))


def _has_few_levels(numbers: np.ndarray) -> bool:
    """Return whether a few values repeat, as for a setting and unlike a measured “gain” or “wavelength”."""
    observed = numbers[~np.isnan(numbers)]
    return len(np.unique(observed)) <= max(2, min(len(observed) / 3, _MAX_LEVEL_COUNT))


def _is_time_of_day(block: Block, column: int) -> bool:
    """Return whether `column` holds times that are mostly monotone, as acquisition times are and durations are not."""
    types = block.cells.types[:, column]
    if (types[types >= NUMBER] < TIME).any():
        return False
    differences = np.diff(block.cells.numbers[types >= NUMBER, column])
    return bool(len(differences)) and bool((differences >= 0).mean() > 0.8 or (differences <= 0).mean() > 0.9)
