"""How precisely a column was recorded, and the columns whose variation measures nothing: constants and clocks."""

from collections.abc import Sequence

import numpy as np

from oddsift.schema.columns import Column

SUBSAMPLE_SIZE = 100
MAX_DIGIT_COUNT = 12
MIN_SIGNIFICANT_DIGIT_COUNT = 3  # fewer are chance, not a format
ROUNDED_FRACTION = 0.9  # of the values; a mistyped one may have more digits than the others
SINGLE_PRECISION = 2e-7  # relative; many instruments compute in 32 bits
MAX_CONSTANT_RANGE = 1e-4  # relative to the value: differences from the sixth significant digit on
EPOCH_RANGE = (9e8, 2.2e9)  # seconds since 1970, from 1998 to 2039
MIN_CLOCK_READING_COUNT = 8
MIN_CLOCK_CORRELATION = 0.9999


def _get_magnitudes(values: np.ndarray) -> np.ndarray:
    return 10.0 ** np.floor(np.log10(np.maximum(np.abs(values), 1e-30)))


def _count_decimals(values: np.ndarray) -> int:
    """Return the fewest decimals that represent nearly all `values`, up to MAX_DIGIT_COUNT."""
    scaled = np.minimum(np.abs(values), 1e15)[:, None] * 10.0 ** np.arange(MAX_DIGIT_COUNT)
    is_whole = np.abs(scaled - scaled.round()) <= 1e-14 * scaled
    return int(np.append(is_whole.sum(axis=0) >= ROUNDED_FRACTION * len(values), True).argmax())


def _get_subsample(values: np.ndarray) -> np.ndarray:
    sample = values[:: 1 + len(values) // (10 * SUBSAMPLE_SIZE)]
    sample = sample[~np.isnan(sample) & (sample != 0)]
    return sample[:: 1 + len(sample) // SUBSAMPLE_SIZE]


def count_significant_digits(values: np.ndarray) -> int:
    sample = _get_subsample(values)
    return 1 + _count_decimals(sample / _get_magnitudes(sample))


def compute_rounding_errors(values: np.ndarray) -> np.ndarray:
    """Return the largest rounding error of each of `values`, which have fixed decimals or fixed significant digits."""
    decimal_count = _count_decimals(_get_subsample(values))
    unit = 10.0**-decimal_count if decimal_count < MAX_DIGIT_COUNT else 0.0
    digit_count = count_significant_digits(values)
    relative_unit = 10.0 ** (1 - digit_count) if digit_count >= MIN_SIGNIFICANT_DIGIT_COUNT else 0.0
    return np.maximum(unit, relative_unit * _get_magnitudes(values)) / 2 + SINGLE_PRECISION * np.abs(values)


def is_nearly_constant(lowest: np.ndarray, highest: np.ndarray) -> np.ndarray:
    """Return a mask, true for each column whose values from `lowest` to `highest` differ only in a trivial digit."""
    return (lowest < highest) & (highest / 2 - lowest / 2 <= MAX_CONSTANT_RANGE / 2 * np.abs(highest))


def find_clock_columns(columns: Sequence[Column]) -> np.ndarray:
    """Return a mask, true for each column of time stamps that run with the rows, or that keeps time with such a one."""
    running = {index: column.values for index, column in enumerate(columns) if _is_running(column)}
    stamps = [values for values in running.values() if _is_epoch_time(values)]
    clock_mask = np.zeros(len(columns), bool)
    for index, values in running.items():
        clock_mask[index] = any(np.corrcoef(values, stamp)[0, 1] > MIN_CLOCK_CORRELATION for stamp in stamps)
    return clock_mask


def _is_running(column: Column) -> bool:
    if not column.is_numeric or len(column) < MIN_CLOCK_READING_COUNT:
        return False
    values = column.values
    return bool((values[1:] >= values[:-1]).all() and values[0] < values[-1] and np.abs(values).max() < 1e15)


def _is_epoch_time(values: np.ndarray) -> bool:
    """Return whether the ascending `values` are seconds or milliseconds since 1970 that span at most a year."""
    first, last = values[[0, -1]] / (1000 if values[0] > EPOCH_RANGE[1] else 1)
    return bool(EPOCH_RANGE[0] < first and last < EPOCH_RANGE[1] and last - first < 366 * 86_400)
