"""A quick look at which predictors may matter, before any model is fitted."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from oddsift.regression.effects import Factor
from oddsift.regression.predictors import Predictor, Predictors

MAX_BIN_COUNT, MIN_BIN_SIZE = 8, 4  # a numeric column is cut into bins, in which a curve shows as well as a line


@dataclass(frozen=True, eq=False)
class FTest:
    """A one-way analysis of variance of each column."""

    p_values: np.ndarray  # (n_columns,)
    explained_fractions: np.ndarray  # (n_columns,) beyond what chance explains
    effects: np.ndarray  # (n_rows, n_columns) each row's group effect, shrunk by the evidence


def rank_predictors(predictors: Predictors, values: np.ndarray, max_count: int) -> dict[str, FTest]:
    """Return up to `max_count` predictors by forward selection, each with its test given those before it.

    The tests are on the ranks of `values` (n_rows, n_columns). All columns share one order, so that of several
    predictors that say the same, such as two dates, all columns take the same one.
    """
    residuals = np.column_stack([compute_normal_scores(column) for column in values.T])
    remaining = {name: _get_groups(column) for name, column in predictors.columns.items()}
    ranked: dict[str, FTest] = {}
    while remaining and len(ranked) < max_count:
        tests = {name: run_f_test(codes, residuals) for name, codes in remaining.items()}
        name = min(tests, key=lambda name: np.log(tests[name].p_values.clip(1e-300)).sum())
        ranked[name], residuals = tests[name], residuals - tests[name].effects
        del remaining[name]
    return ranked


def run_f_test(codes: np.ndarray, values: np.ndarray) -> FTest:
    """Test whether the columns of `values`, which are NaN where missing, differ between the groups of `codes`."""
    groups, observed_mask = Factor(codes), ~np.isnan(values)
    sizes, counts = groups.sums(observed_mask), observed_mask.sum(axis=0)
    centred = np.nan_to_num(values - np.nansum(values, axis=0) / counts.clip(1))
    means, total = groups.sums(centred) / sizes.clip(1), (centred**2).sum(axis=0).clip(1e-300)
    between, between_df = (sizes * means**2).sum(axis=0), (sizes > 0).sum(axis=0) - 1
    within_df = counts - 1 - between_df
    within_variances = (total - between).clip(1e-12 * total) / within_df.clip(1)
    f_statistics = np.where(np.minimum(between_df, within_df) < 1, 0, between / between_df.clip(1) / within_variances)
    shrinkages = 1 - 1 / f_statistics.clip(1)
    p_values = special.fdtrc(between_df.clip(1), within_df.clip(1), f_statistics)
    return FTest(p_values, shrinkages * between / total, (means * shrinkages)[codes])


def compute_normal_scores(values: np.ndarray) -> np.ndarray:
    """Return the normal quantile of each value's mid-rank, which no outlier can dominate."""
    scores, observed_mask = np.full(len(values), np.nan), ~np.isnan(values)
    _, inverse, counts = np.unique(values[observed_mask], return_inverse=True, return_counts=True)
    scores[observed_mask] = special.ndtri((np.cumsum(counts) - counts / 2) / len(inverse))[inverse]
    return scores


def _get_groups(column: Predictor) -> np.ndarray:
    if column.codes is not None:
        return column.codes + 1
    assert column.positions is not None
    bin_count = int(np.clip(len(column.positions) // MIN_BIN_SIZE, 2, MAX_BIN_COUNT))
    edges = np.sort(column.positions)[np.arange(1, bin_count) * len(column.positions) // bin_count]
    return np.searchsorted(edges, column.positions, side="right")
