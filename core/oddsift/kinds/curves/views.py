"""Derived representations of curves of shape (items, channels, points); each shows a different type of fault."""

from collections.abc import Iterable
from functools import reduce

import numpy as np

from oddsift.numerics.scaling import MAD_TO_SD, compute_sorted_quantiles

# The standard deviation of the maximum z-score of many noisy points, when their scale is itself estimated.
MAX_Z_NULL_SCALE_POINTS = 0.7
NOISE_FLOOR = 0.05  # of the median height. Below it, noise is additive rather than proportional.
MIN_RELATIVE_DEVIATION = 0.01  # as a fraction: a smaller one is rounding


def downsample_curves(curves: np.ndarray, max_point_count: int) -> np.ndarray:
    if curves.shape[-1] <= max_point_count:
        return curves
    starts = np.linspace(0, curves.shape[-1], max_point_count + 1).astype(int)
    return np.add.reduceat(curves, starts[:-1], axis=-1) / np.diff(starts)


def estimate_noise_levels(curves: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Return the noise SD, of shape (items, channels), from the median absolute second difference.

    Peaks do not affect it. It is NaN where a curve is all gaps.
    """
    second_differences = np.where(_compute_difference_gap_mask(gaps), np.nan, np.abs(np.diff(curves, 2)))
    medians = compute_sorted_quantiles(
        np.sort(second_differences.reshape(-1, second_differences.shape[-1])).T, 0.5
    ).reshape(curves.shape[:2])
    return medians * MAD_TO_SD / np.sqrt(6)  # a second difference has the weights 1, -2 and 1


def _compute_difference_gap_mask(gaps: np.ndarray) -> np.ndarray:
    return gaps[..., 2:] | gaps[..., 1:-1] | gaps[..., :-2]


class SpikeScorer:
    """Scores a curve's largest second difference against the training curves and against its adjacent points."""

    def __init__(self, train: np.ndarray) -> None:
        second_differences = np.diff(train[:: 1 + len(train) // 300], 2).astype(np.float32)
        self._centre = np.median(second_differences, axis=0)
        scale = estimate_quantile_scale(second_differences - self._centre)
        # A sharp peak that comes a little early is no spike, so each position takes the widest scale near it.
        scale = np.maximum(apply_max_filter(scale, range(-3, 4)), scale.mean(axis=-1, keepdims=True))
        self._scale = scale + 1e-6 * np.median(np.abs(second_differences).max(axis=-1)) + 1e-20

    def compute_max_z(self, curves: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """(items, channels), in standard deviations."""
        abs_deviations = np.abs(np.diff(curves, 2).astype(np.float32) - self._centre)
        abs_deviations[_compute_difference_gap_mask(gaps)] = 0
        return (abs_deviations / np.maximum(apply_max_filter(abs_deviations, (-4, -3, 3, 4)) / 2, self._scale)).max(
            axis=-1
        )


def estimate_quantile_scale(deviations: np.ndarray) -> np.ndarray:
    """Return the scale at each position from the 80% and 95% quantiles, which allows for a long tail."""
    quantile_80, quantile_95 = np.quantile(np.abs(deviations), [0.8, 0.95], axis=0, method="lower")
    return np.maximum(quantile_80 / 1.28, quantile_95 / 2)


def apply_max_filter(values: np.ndarray, offsets: Iterable[int]) -> np.ndarray:
    padded = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(4, 4)])
    return reduce(np.maximum, (padded[..., 4 + offset :][..., : values.shape[-1]] for offset in offsets))


def compute_point_weights(axis: np.ndarray) -> np.ndarray:
    """Return each point's relative width on `axis`, 1 on an even grid, so that dense sampling adds no weight."""
    widths = np.gradient(axis)
    return widths / widths.mean()


class PointDeviations:
    """Each point minus the median curve and its curve's median deviation; as log ratios for non-negative data."""

    def __init__(self, curves: np.ndarray) -> None:
        median = np.median(curves, axis=0)
        self._floors = NOISE_FLOOR * np.abs(median).max(axis=1, keepdims=True) + 1e-100
        self._non_negative_mask = (median > -self._floors).all(axis=1, keepdims=True)
        self._median = np.median(self._scale_curves(curves), axis=0)
        # The scale is pooled, so that a point at which the curves agree by chance does not get a low threshold.
        pooled = MAD_TO_SD * np.median(np.abs(self.transform(curves)), axis=(0, 2))
        self.min_scales = np.maximum(pooled, MIN_RELATIVE_DEVIATION).repeat(curves.shape[2])

    def transform(self, curves: np.ndarray) -> np.ndarray:
        deviations = self._scale_curves(curves) - self._median
        return deviations - np.median(deviations, axis=2, keepdims=True)

    def _scale_curves(self, curves: np.ndarray) -> np.ndarray:
        return np.where(self._non_negative_mask, np.arcsinh(curves / self._floors), NOISE_FLOOR * curves / self._floors)
