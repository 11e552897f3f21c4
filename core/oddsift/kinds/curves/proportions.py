"""Disproportionate segments in curves that differ only in height, as with different amounts of sample."""

import numpy as np

from oddsift.kinds.curves.registration import SMOOTHING, Registration
from oddsift.kinds.curves.views import apply_max_filter, downsample_curves, estimate_quantile_scale
from oddsift.parallel import create_chunk_slices

MAX_POINT_COUNT = 1500  # longer curves are averaged down
SEGMENT_COUNT = 100
SUBSAMPLE_SIZE = 300
BLOCK_CELLS = 200_000
SMOOTHINGS = (SMOOTHING, SMOOTHING / 4, 0.0)  # sharp peaks need less than broad ones
MAX_SHIFT_FRACTION = 0.3  # of the points
SHIFTS_PER_DIRECTION = 40  # a shift between two of these is removed by regression on the slope
MAX_SHIFTED_RESIDUAL_RATIO = 0.5  # of the unshifted residual sum of squares. A decay fits about as well at any shift.
# The upper quartile of the residual scale after height, baseline and delay, relative to the median curve's amplitude.
MAX_RESIDUAL_SCALE_RATIO = 0.25
# Lower bounds on the scale at a position, as fractions of the median curve's height there and of its range.
MIN_SCALE_PER_HEIGHT = 0.015
MIN_SCALE_PER_RANGE = 0.001
MIN_DELAY_SCALE = 0.5  # points, as a scale
MAX_Z_NULL_SCALE_SEGMENTS = 0.7
IRLS_ITERATION_COUNT = 12


class ProportionScorer:
    """Curves have shape (items, channels, points). Each channel is in units of the median curve's amplitude."""

    def __init__(self, train: np.ndarray) -> None:
        sample = downsample_curves(train[:: 1 + len(train) // SUBSAMPLE_SIZE], MAX_POINT_COUNT)
        median, points = np.median(sample, axis=0), sample.shape[-1]
        amplitudes = median.std(axis=1, keepdims=True)
        self._units = np.where(amplitudes > 0, amplitudes, 1)
        self._shifts = np.unique(
            (np.linspace(-1, 1, 2 * SHIFTS_PER_DIRECTION + 1) * MAX_SHIFT_FRACTION * points).astype(int)
        )
        indices = (np.arange(points) - self._shifts[:, None]).clip(0, points - 1)
        self._shifted = _centre_curves((median / self._units)[:, indices].swapaxes(0, 1))
        registrations = [Registration(self._shifted, smoothing) for smoothing in SMOOTHINGS]
        residual_scales = [
            np.quantile(self._align_curves(sample, array)[0].std(axis=(1, 2)), 0.75) for array in registrations
        ]
        self._registration, self.is_common_shape = (
            registrations[int(np.argmin(residual_scales))],
            bool(min(residual_scales) < MAX_RESIDUAL_SCALE_RATIO and amplitudes.all()),
        )

        residuals, delays = self._align_curves(sample, self._registration)
        self._median_delay = np.median(delays)
        self._delay_scale = max(float(estimate_quantile_scale(delays - self._median_delay)), MIN_DELAY_SCALE)
        residuals, heights = (downsample_curves(array, SEGMENT_COUNT) for array in (residuals, median / self._units))
        heights = np.abs(heights - np.median(heights, axis=1, keepdims=True))
        self._centre = np.median(residuals, axis=0)
        scale = estimate_quantile_scale(residuals - self._centre)
        min_scale = np.maximum(np.median(scale, axis=1, keepdims=True), MIN_SCALE_PER_RANGE * heights.max() + 1e-100)
        self._scale = np.maximum(
            apply_max_filter(np.maximum(scale, MIN_SCALE_PER_HEIGHT * heights), range(-1, 2)), min_scale
        )

    def compute_max_z(self, curves: np.ndarray) -> np.ndarray:
        """Return the largest absolute z-score of each curve's segments and delay, of shape (items, channels)."""
        block_max_z = []
        for block in create_chunk_slices(len(curves), BLOCK_CELLS // curves[0].size):
            residuals, delays = self._align_curves(
                downsample_curves(curves[block], MAX_POINT_COUNT), self._registration
            )
            abs_z = np.abs(downsample_curves(residuals, SEGMENT_COUNT) - self._centre) / self._scale
            delay_z = np.abs(delays - self._median_delay) / self._delay_scale
            block_max_z.append(np.maximum(abs_z.max(axis=-1), delay_z[:, None]))
        return np.concatenate(block_max_z)

    def compute_expected(self, curves: np.ndarray) -> np.ndarray:
        """Return the median curve at the height, baseline and delay of each of `curves`.

        The fit is by least absolute residuals, which ignores a faulty segment that would bias least squares.
        """
        points, curves = np.arange(curves.shape[-1]), downsample_curves(curves, MAX_POINT_COUNT)
        median = self._shifted[self._find_best_shifts(curves)]
        terms = np.stack([np.ones_like(median), median, np.gradient(median, axis=-1)], axis=-1)
        weights = np.ones(curves.shape)
        for _ in range(IRLS_ITERATION_COUNT):
            weighted = (weights[..., None] * terms).swapaxes(-1, -2)
            fitted = (terms @ (np.linalg.pinv(weighted @ terms) @ (weighted @ curves[..., None])))[..., 0]
            weights = 1 / (np.abs(curves - fitted) / self._units + MIN_SCALE_PER_HEIGHT)
        return fitted[..., points * curves.shape[-1] // len(points)]

    def _find_best_shifts(self, curves: np.ndarray) -> np.ndarray:
        rows, shifted = (
            array.reshape(len(array), self._shifted[0].size)
            for array in (_centre_curves(curves / self._units), self._shifted)
        )
        explained = (rows @ shifted.T).clip(0) ** 2 / ((shifted**2).sum(axis=1) + 1e-100)
        residual_squares, zero_shift_index = (rows**2).sum(axis=1, keepdims=True) - explained, len(shifted) // 2
        return np.where(
            residual_squares.min(axis=1) < MAX_SHIFTED_RESIDUAL_RATIO * residual_squares[:, zero_shift_index],
            residual_squares.argmin(axis=1),
            zero_shift_index,
        )

    def _align_curves(self, curves: np.ndarray, registration: Registration) -> tuple[np.ndarray, np.ndarray]:
        """Return the residuals, at the time and height of the median curve, and the delays.

        A low curve is not scaled up, since its noise would grow with it.
        """
        rows, nearest = (curves / self._units).reshape(len(curves), -1), self._find_best_shifts(curves)
        delays, excess = np.nan_to_num(registration.of(rows, nearest)).T
        residuals, heights = registration.compute_residuals(rows, nearest).reshape(curves.shape), (1 + excess).clip(1)
        indices = np.arange(curves.shape[-1]) + self._shifts[nearest, None, None]
        clipped_indices = indices.clip(0, curves.shape[-1] - 1)
        residuals = np.take_along_axis(residuals, clipped_indices, axis=-1) * (indices == clipped_indices)
        return residuals / heights[:, None, None], self._shifts[nearest] + delays / heights


def _centre_curves(curves: np.ndarray) -> np.ndarray:
    return curves - curves.mean(axis=-1, keepdims=True)
