"""Distinguishes items that were scored before from a new run with equal values.

Equal rows alone do not show this: a control that reads 140 ± 1 repeats its value in one run of four. They are the same
items if the file has only grown, if their dates identify them, or if they are too unlikely to be equal by chance.
"""

import math

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from oddsift.data import Table
from oddsift.data.dates import find_date_column, parse_dates
from oddsift.results.result import Result
from oddsift.routine.versions import DIGEST_DTYPE, compute_item_digests

# The probability with which a new run may be mistaken for a repeat. A lost run is worse than a duplicate.
COINCIDENCE_ALPHA = 1e-5
MIN_INFORMATION = -math.log(COINCIDENCE_ALPHA)
MAX_SEGMENT_LENGTH = 200  # rows; it bounds the work for values that hardly ever vary
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def find_new_items(result: Result, stored_digests: bytes) -> np.ndarray:
    """Return a mask of the items of `result` that the file's previous version, with `stored_digests`, did not have."""
    digests, previous_digests = compute_item_digests(result), np.frombuffer(stored_digests, DIGEST_DTYPE)
    new_mask = np.ones(len(digests), bool)
    if not len(previous_digests):
        return new_mask
    rows, previous_rows = _strip_occurrences(digests), _strip_occurrences(previous_digests)
    if len(rows) > len(previous_rows):
        for segment in (slice(len(previous_rows)), slice(-len(previous_rows), None)):  # appended, or prepended
            if np.array_equal(rows[segment], previous_rows):
                new_mask[segment] = False
                return new_mask
    matched_mask = np.isin(digests, previous_digests)
    if not matched_mask.any():
        return new_mask
    information = compute_row_information(result)[matched_mask].mean()
    segment_length = _find_segment_length(information, len(rows), len(previous_rows))
    if segment_length is None:
        return new_mask
    if segment_length > 1:
        matched_mask = _match_segments(rows, previous_rows, segment_length)
    has_grown = len(rows) > len(previous_rows) and matched_mask.sum() >= len(previous_rows) - 1
    return ~matched_mask if has_grown or 2 * matched_mask.sum() > len(previous_rows) else new_mask


def are_rows_distinctive(result: Result, item_mask: np.ndarray | slice = slice(None)) -> bool:
    """Return whether another run could not have the rows in `item_mask`, so that a repeat of them is a copy."""
    return bool(compute_row_information(result)[item_mask].sum() >= MIN_INFORMATION)


def compute_row_information(result: Result) -> np.ndarray:
    """Return -log of the probability that another run repeats each item's row, with shape (n_items,).

    The probability is the fraction of tied pairs in the reference's groups, multiplied over the measurements. A
    missing value or a flagged row counts for nothing, since an instrument can fail twice in the same way.
    """
    table, item_count = result.pool.content, len(result)
    if not isinstance(table, Table) or _has_identifying_dates(result):
        return np.full(item_count, np.inf)
    reference = pd.DataFrame(table.values[result.learned_from])
    groups = result.groups[result.learned_from]
    counts = reference.notna().groupby(groups).sum().to_numpy()
    pair_counts = (counts * (counts - 1)).sum(axis=0) / 2
    tie_counts = np.zeros(reference.shape[1])
    for _, members in reference.groupby(groups):
        tie_counts += (members.rank(method="max") - members.rank(method="min")).sum().to_numpy() / 2
    column_information = np.log((pair_counts + 1) / (tie_counts + 1))
    return np.where(result.flagged, 0.0, ~np.isnan(table.values[:item_count]) @ column_information)


def _has_identifying_dates(result: Result) -> bool:
    """A day alone can have two runs. A time of day cannot, and a file with several days is a cumulative export."""
    dates = parse_dates(result.dataset, find_date_column(result.pool))
    dates = dates[~np.isnat(dates)]
    days = dates.astype("datetime64[D]")
    return len(np.unique(days)) > 1 or bool((dates != days).any())


def _strip_occurrences(digests: np.ndarray) -> np.ndarray:
    """Return equal digests for equal rows. `compute_item_digests` numbers a row's repeats consecutively."""
    order = np.argsort(digests)
    ordered, stripped = digests[order], np.empty_like(digests)
    stripped[order] = np.maximum.accumulate(np.where(np.append(True, np.diff(ordered) > 1), ordered, 0))
    return stripped


def _find_segment_length(information: float, row_count: int, previous_count: int) -> int | None:
    """Return the minimum number of consecutive rows that two runs do not share by chance, at any offset."""
    for length in range(1, min(row_count, previous_count, MAX_SEGMENT_LENGTH) + 1):
        offset_count = (row_count - length + 1) * (previous_count - length + 1)
        if length * information >= MIN_INFORMATION + math.log(offset_count):
            return length
    return None


def _match_segments(rows: np.ndarray, previous_rows: np.ndarray, length: int) -> np.ndarray:
    """Return a mask of the `rows` that lie in a segment of `length` rows which `previous_rows` also has."""
    powers = np.cumprod(np.full(length, HASH_MULTIPLIER))
    hashes, previous_hashes = (sliding_window_view(sequence, length) @ powers for sequence in (rows, previous_rows))
    return np.convolve(np.isin(hashes, previous_hashes), np.ones(length)) > 0
