"""Omics samples side by side: the spread of each one's values, and how well each agrees with every other."""

import numpy as np

from oddsift.analysis.explanation import get_features
from oddsift.analysis.groups import get_groups
from oddsift.kinds.profiles.features import ProfileFeatures
from oddsift.numerics.scaling import compute_sorted_quantiles
from oddsift.results.result import Result

BOX_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
MAX_CORRELATED_COUNT = 400
MIN_SHARED_FEATURE_COUNT = 3


def compute_sample_quantiles(result: Result) -> np.ndarray:
    """Return BOX_QUANTILES of each sample's log2 values before normalisation, shape (pool, 5)."""
    ordered = np.sort(_compute_log2_values(result, np.arange(len(result.pool))), axis=1).T
    return np.column_stack([compute_sorted_quantiles(ordered, quantile) for quantile in BOX_QUANTILES])


def compute_sample_correlations(result: Result) -> tuple[np.ndarray, np.ndarray]:
    """Return sample indices and the pairwise-complete Pearson correlations of their log values.

    Samples are ordered by group or, without a design, by clustering. Above MAX_CORRELATED_COUNT, only the top-ranked
    and an evenly spaced subsample are included.
    """
    evenly_spaced = np.linspace(0, len(result) - 1, MAX_CORRELATED_COUNT // 2).astype(int)
    items = np.union1d(
        result.order[: MAX_CORRELATED_COUNT if len(result) <= MAX_CORRELATED_COUNT else len(evenly_spaced)],
        evenly_spaced,
    )
    correlations = _compute_correlations(_compute_log2_values(result, items))
    order = (
        np.argsort(get_groups(result).numbers[items], kind="stable")
        if result.design
        else _order_by_clustering(correlations)
    )
    return items[order], correlations[np.ix_(order, order)]


def _compute_log2_values(result: Result, items: np.ndarray) -> np.ndarray:
    """Only the features that the analysis compared are included."""
    features = get_features(result, by_design=False)
    assert isinstance(features, ProfileFeatures)
    normaliser = features.normaliser
    return normaliser.logarithms(features.train_items.content.values[np.ix_(items, normaliser.features)]) / np.log(2)


def _compute_correlations(values: np.ndarray) -> np.ndarray:
    observed, filled = (~np.isnan(values)).astype(float), np.nan_to_num(values)
    counts = observed @ observed.T
    with np.errstate(all="ignore"):
        means = filled @ observed.T / counts  # [i, j] is the mean of i over what it shares with j
        variances = filled**2 @ observed.T / counts - means**2
        correlations = (filled @ filled.T / counts - means * means.T) / np.sqrt(variances * variances.T)
    return np.where((counts >= MIN_SHARED_FEATURE_COUNT) & np.isfinite(correlations), correlations.clip(-1, 1), np.nan)


def _order_by_clustering(correlations: np.ndarray) -> np.ndarray:
    from scipy.cluster import hierarchy

    if len(correlations) < 3:
        return np.arange(len(correlations))
    distances = 1 - np.nan_to_num(correlations)[np.triu_indices(len(correlations), 1)]
    return hierarchy.leaves_list(hierarchy.linkage(distances, "average", optimal_ordering=True))
