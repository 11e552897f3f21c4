"""Combination of p values from several tests, and conversion of p to q."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from oddsift.calibration import constants


def combine_p_values(p_values: Sequence[np.ndarray], alpha_weights: Sequence[float]) -> np.ndarray:
    """Combine `p_values` by weighted Bonferroni, which is valid under any dependence between the tests."""
    return np.min(
        [p * sum(alpha_weights) / alpha_weight for p, alpha_weight in zip(p_values, alpha_weights, strict=True)], axis=0
    ).clip(max=1)


def compute_q_values(p: np.ndarray, against_reference: bool) -> np.ndarray:
    """Return the lowest error rate at which each item is flagged: Benjamini-Hochberg, or p against a reference."""
    if against_reference:
        return p
    # Spelled out because importing scipy.stats would take longer than most analyses.
    order, q = np.argsort(-p), np.empty(len(p))
    q[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return q


def get_default_rate(against_reference: bool) -> float:
    return constants.PER_ITEM_ALPHA if against_reference else constants.FALSE_DISCOVERY_RATE


def get_error_rate(settings: Mapping[str, Any], against_reference: bool) -> float:
    rate = settings.get("error_rate") or get_default_rate(against_reference)
    return min(rate * constants.RATE_FACTOR_PER_SENSITIVITY ** settings.get("sensitivity", 0), constants.MAX_ERROR_RATE)


def get_second_tier_rate(rate: float) -> float:
    return min(constants.SECOND_TIER_RATE_FACTOR * rate, constants.MAX_ERROR_RATE)


def compute_student_p_value(z_score: np.ndarray | float, count: float) -> np.ndarray:
    """Return the probability that a new value lies `z_score` sample SDs above the mean of `count` normal values."""
    from scipy.special import stdtr

    return stdtr(max(count - 1, 1), -z_score / np.sqrt(1 + 1 / count))


def convert_t_to_z(t_values: np.ndarray, dfs: np.ndarray) -> np.ndarray:
    """Convert `t_values` to normal deviates of equal probability, by Wallace's approximation."""
    squares = t_values.clip(-1e100, 1e100) ** 2
    return np.copysign((8 * dfs + 1) / (8 * dfs + 3) * np.sqrt(dfs * np.log1p(squares / dfs)), t_values)


def compute_gross_outlier_p_value(other_count: int, test_count: float) -> float:
    """Return the p value of a gross outlier among `other_count` items, adjusted for `test_count` tests."""
    return float(min(1, 2 * compute_student_p_value(constants.GROSS_OUTLIER_Z, other_count) * test_count))
