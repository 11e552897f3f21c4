"""Decides whether two snapshots are revisions of one table, or two tables that merely reuse ids.

Ids and annotations repeat from run to run, so only measurements are evidence. The tables are the same if

    (agreement - chance) / (1 - chance) >= MIN_KAPPA

where `agreement` is the fraction of old rows that the new table has too, with each distinct value counting once, and
`chance` is the agreement expected of an independent run. Where values are so coarse that rows repeat, shingles of
consecutive rows take the place of single rows, and a binomial test rejects an agreement that few rows could give by
coincidence.
"""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import bdtrc

from oddsift.data.keys import compute_row_digests
from oddsift.data.snapshot import Snapshot

MIN_KAPPA = 0.5  # a revision leaves most rows unchanged
MAX_CHANCE_AGREEMENT = 0.25  # above it, longer shingles are compared
COINCIDENCE_ALPHA = 0.01  # only small tables of coarse values come near it
SHINGLE_LENGTHS = (1, 2, 3, 4, 6, 8, 12, 16)


def is_same_table(old: Snapshot, new: Snapshot) -> bool:
    """Return whether `new` is a revision of `old`. Both have the same columns, and `new` has all its rows."""
    if old.kind != new.kind or not old.is_measurement.any():
        return False
    old_labels, new_labels = (np.zeros(len(table), np.uint64) for table in (old, new))
    if old.id_hashes is not None and new.id_hashes is not None:
        if _has_agreement(old, new, old.id_hashes, new.id_hashes):
            return True
        # The ids may have been renamed or renumbered, which leaves the rows in their order.
        if _has_agreement(old, new, old_labels, new_labels, min_shingle_length=2):
            return True
        old_labels, new_labels = old.id_hashes, new.id_hashes
    elif _has_agreement(old, new, old_labels, new_labels):
        return True
    # Annotations can tell apart rows whose ids repeat or are lacking, and so identify coarse values in a new order.
    old_annotations, new_annotations = (
        compute_row_digests(table.cell_hashes[:, ~table.is_measurement]) for table in (old, new)
    )
    return not old.is_measurement.all() and _has_agreement(
        old, new, old_labels + old_annotations, new_labels + new_annotations
    )


def _has_agreement(
    old: Snapshot, new: Snapshot, old_labels: np.ndarray, new_labels: np.ndarray, min_shingle_length: int = 1
) -> bool:
    """Compare the rows of `old` whose label is in `new_labels` with the rows of `new` that have the same label."""
    is_comparable = pd.Index(old_labels).isin(new_labels)
    old_values = old.value_digests[is_comparable]
    old_rows, new_rows = old_values + old_labels[is_comparable], new.value_digests + new_labels
    row_count = min(len(old_rows), len(new_rows))
    if row_count < min_shingle_length:
        return False
    max_length = max(min_shingle_length, row_count // 2)
    for length in [length for length in SHINGLE_LENGTHS if min_shingle_length <= length <= max_length]:
        old_shingles, new_shingles = _compute_shingles(old_rows, length), _compute_shingles(new_rows, length)
        chance = max(_estimate_chance_agreement(old_shingles), _estimate_chance_agreement(new_shingles))
        if chance <= MAX_CHANCE_AGREEMENT:
            break
    is_found = pd.Index(old_shingles).isin(new_shingles)
    value_codes, distinct_values = pd.factorize(_compute_shingles(old_values, length))
    trial_count = min(len(old_shingles), len(new_shingles))
    tie_probability = max(_compute_tie_probability(old_values), _compute_tie_probability(new.value_digests))
    # A run of k matching shingles of this length covers k + length - 1 rows.
    matching_row_count = min(is_found.sum(), trial_count) + length - 1
    if bdtrc(matching_row_count - 1, row_count, tie_probability) > COINCIDENCE_ALPHA:
        return False
    agreement = np.average(is_found, weights=1 / np.bincount(value_codes)[value_codes])
    # Where rows have been deleted, the agreement is a fraction of the rows that remain.
    agreement *= max(1, is_comparable.mean() * old.item_count / len(new))
    chance = max(chance, 1 / len(distinct_values))
    threshold = chance + MIN_KAPPA * (1 - chance)
    return bool(agreement > threshold or np.isclose(agreement, threshold))


def _compute_shingles(row_digests: np.ndarray, length: int) -> np.ndarray:
    return compute_row_digests(sliding_window_view(row_digests, length))


def _estimate_chance_agreement(shingles: np.ndarray) -> float:
    """Return the probability that a given distinct shingle also occurs in an independent sample of the same size.

    For a Poisson count with a small mean, that is twice the fraction of the observed shingles that are repeated.
    """
    return min(1.0, 2 * float(np.mean(np.bincount(pd.factorize(shingles)[0]) > 1)))


def _compute_tie_probability(values: np.ndarray) -> float:
    """Return the fraction of pairs of `values` that are equal."""
    counts = np.bincount(pd.factorize(values)[0])
    return float(counts @ (counts - 1) / max(len(values) * (len(values) - 1), 1))
