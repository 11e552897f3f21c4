"""Bounds the cost of the model on large tables. Every row is still predicted and tested.

The variance components are estimated from a subsample of whole groups. Predictions are then made within chunks of whole
groups, so an effect that all rows share is estimated from each chunk and not from the whole table.
"""

from collections.abc import Sequence

import numpy as np

from oddsift.regression.covariance import choose_partition
from oddsift.regression.predictors import Predictors
from oddsift.regression.terms import Grouping, Term, encode_grouping, encode_terms

# Costs are in multiplications for one solution of the equations.
MAX_SUBSAMPLE_COST = 4e7  # an estimate takes about 70 solutions
SUBSAMPLE_SIZES = (2000, 1000, 600, 400, 280, 200)
MIN_SAMPLED_GROUP_COUNT = 8  # with fewer whole groups, single rows are sampled
MAX_CHUNK_COST, MAX_ROW_COST = 5e8, 3e4  # the first for a table as a whole, the second for each row of a larger one
CHUNK_SIZES = (32_768, 8192, 2048, 512, 256)


def find_primary_grouping(terms: Sequence[Term], predictors: Predictors) -> Grouping:
    """Return the factor, or the segments of series, with the most levels. Its groups are kept whole."""
    groupings = dict.fromkeys(term.grouping for term in terms if len(term.factor_columns) < max(len(term.grouping), 2))
    return max(groupings, key=lambda grouping: encode_grouping(grouping, predictors).max(), default=())


def select_subsample(terms: Sequence[Term], predictors: Predictors) -> np.ndarray:
    """Return ascending row indices: all of them, or as many as are quick to solve."""
    row_count = predictors.row_count
    if row_count <= SUBSAMPLE_SIZES[-1]:
        return np.arange(row_count)
    groups = encode_grouping(find_primary_grouping(terms, predictors), predictors)
    sizes, rng = np.bincount(groups), np.random.default_rng(0)
    by_group, by_row = np.argsort(rng.permutation(len(sizes))[groups], kind="stable"), rng.permutation(row_count)
    for size in SUBSAMPLE_SIZES:
        rows = np.sort((by_group if np.median(sizes[groups]) * MIN_SAMPLED_GROUP_COUNT <= size else by_row)[:size])
        if _estimate_cost(terms, predictors[rows]) <= MAX_SUBSAMPLE_COST:
            break
    return rows


def split_into_chunks(terms: Sequence[Term], predictors: Predictors, groups: np.ndarray) -> list[np.ndarray]:
    """Return the row indices of each chunk. Only a level of `groups` that is larger than a chunk is divided."""
    row_count, order = predictors.row_count, np.argsort(groups, kind="stable")
    for size in CHUNK_SIZES:
        cost = _estimate_cost(terms, predictors[order[:size]])
        if size >= row_count and cost <= MAX_CHUNK_COST:
            return [np.arange(row_count)]
        if cost <= MAX_ROW_COST * size:
            break
    cuts = np.linspace(0, row_count, -(-row_count // size) + 1).astype(int)[1:-1]
    group_starts = np.searchsorted(groups[order], groups[order[cuts]])
    return np.split(order, np.where(cuts - group_starts < size // 4, group_starts, cuts))


def _estimate_cost(terms: Sequence[Term], predictors: Predictors) -> float:
    return choose_partition(encode_terms(terms, predictors), predictors.row_count).cost
