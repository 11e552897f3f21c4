"""Tests on normal scores, which hold whatever the distribution and which no single outlier can sway."""

import numpy as np
import pandas as pd
from scipy import special

GROSS_Z_THRESHOLD, MAX_RANK_P_VALUE = 5.0, 0.06  # in robust SDs; and as a p, which two clear sides of three items reach
MEDIAN_EFFICIENCY = 2 / np.pi


def compute_normal_scores(values: np.ndarray) -> np.ndarray:
    """Return the centred normal scores of each column of `values`, and 0 for NaN."""
    ranks = pd.DataFrame(values).rank().to_numpy()
    scores = special.ndtri((ranks - 0.5) / (~np.isnan(values)).sum(axis=0).clip(1))
    return np.nan_to_num(scores - np.nansum(scores, axis=0) / (~np.isnan(values)).sum(axis=0).clip(1))


def compute_correlation_p(correlations: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the two-sided p values of `correlations` among `counts` pairs."""
    return special.betainc((counts - 2).clip(1) / 2, 0.5, (1 - correlations**2).clip(0, 1))


def compute_trend_p(values: np.ndarray, covariate: np.ndarray) -> np.ndarray:
    """Return the p value of the correlation of each column of `values` with `covariate`, which may be binary."""
    scores, observed_mask = compute_normal_scores(values), ~np.isnan(values)
    centred = observed_mask * (
        covariate[:, None] - (observed_mask * covariate[:, None]).sum(axis=0) / observed_mask.sum(axis=0).clip(1)
    )
    sizes = np.sqrt((scores**2).sum(axis=0) * (centred**2).sum(axis=0))
    return compute_correlation_p((scores * centred).sum(axis=0) / sizes.clip(1e-12), observed_mask.sum(axis=0))


def compute_difference_p(values: np.ndarray, member_mask: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each column, whose two sides' medians are `sizes` robust SDs apart.

    The ranks of a few items can never say much, however far apart they lie. So where they lean that way, a gross
    difference gets a t test, with the variance and the degrees of freedom of medians.
    """
    by_ranks, observed_mask = compute_trend_p(values, member_mask * 1.0), ~np.isnan(values)
    own, total = observed_mask[member_mask].sum(axis=0), observed_mask.sum(axis=0).clip(3)
    squares = sizes.clip(max=1e6) ** 2 * MEDIAN_EFFICIENCY * own * (total - own) / total
    df = MEDIAN_EFFICIENCY * (total - 2)
    by_size = special.betainc(df / 2, 0.5, df / (df + squares))
    return np.where(
        (sizes >= GROSS_Z_THRESHOLD) & (by_ranks <= MAX_RANK_P_VALUE), np.minimum(by_ranks, by_size), by_ranks
    )


def compute_log_binomial(among: np.ndarray | int, chosen: np.ndarray | int) -> np.ndarray:
    return special.gammaln(among + 1) - special.gammaln(chosen + 1) - special.gammaln(among - chosen + 1)
