"""Curves described by how often each of many small patterns occurs in them, wherever that is.

The kernels are those of MiniRocket (Dempster, Schmidt and Webb 2021). They are fixed, so no seed changes the features.
"""

from itertools import combinations

import numpy as np

from oddsift.kinds.curves.views import downsample_curves
from oddsift.numerics.neighbours import sample_representatives
from oddsift.numerics.scaling import MAX_ABS_Z
from oddsift.parallel import create_chunk_slices, map_in_threads
from oddsift.progress import Progress

TAP_COUNT = 9
# Three taps weigh 2 and the other six -1, in each of the 84 ways. They sum to zero, and so ignore a curve's level.
KERNELS = np.array(
    [[2 if tap in raised else -1 for tap in range(TAP_COUNT)] for raised in combinations(range(TAP_COUNT), 3)],
    np.float32,
)
MAX_KERNEL_STRIDE = 6  # with c channels every c-th kernel is enough, down to this
DILATION_COUNT = 8  # from adjacent points to MAX_KERNEL_SPAN_FRACTION, in equal ratios
MAX_KERNEL_SPAN_FRACTION = 0.5  # of the curve; a wider kernel mostly covers the padding
MAX_POINT_COUNT = 1024  # beyond these the ranking gains nothing, and only takes longer
MAX_POSITION_COUNT = 512
THRESHOLD_COUNT = 2  # for each kernel and dilation
SUBSAMPLE_SIZE = 40  # training curves that set the thresholds
MIN_THRESHOLD_QUANTILE = 0.01  # thresholds lie between this quantile of a kernel's output and its complement
# Its multiples modulo 1 give evenly distributed quantiles, uncorrelated with the kernels
GOLDEN_RATIO = (1 + 5**0.5) / 2
# Relative to the curves' scale. An output must exceed its threshold by this, or flat segments count at random.
THRESHOLD_TOLERANCE = 1e-4
BLOCK_SIZE = 4  # curves whose outputs fit in the processor's cache


class MiniRocketTransformer:
    """For each channel, dilation and kernel: the fraction of positions where the output exceeds a fitted threshold."""

    def __init__(self, train: np.ndarray) -> None:
        """`train` is (items, channels, points)."""
        sample = downsample_curves(train[sample_representatives(train, SUBSAMPLE_SIZE, seed=0)], MAX_POINT_COUNT)
        _, channels, points = sample.shape
        self._kernels = KERNELS[:: min(channels, MAX_KERNEL_STRIDE)]
        positions = np.linspace(0, points - 1, min(points, MAX_POSITION_COUNT)).round().astype(int)
        dilations = np.geomspace(1, max(1, MAX_KERNEL_SPAN_FRACTION * points / (TAP_COUNT - 1)), DILATION_COUNT).astype(
            int
        )
        offsets = np.outer(dilations, np.arange(TAP_COUNT) - TAP_COUNT // 2)
        self._taps = (offsets[..., None] + positions).clip(0, points - 1)  # (dilations, taps, positions)
        self.resolution = 1 / len(positions)
        scales = np.median(sample.std(axis=-1), axis=0)
        self._scales = np.where(scales > 0, scales, 1)[:, None]
        golden_sequence = (
            np.arange(DILATION_COUNT * len(self._kernels) * THRESHOLD_COUNT).reshape(
                DILATION_COUNT, -1, THRESHOLD_COUNT
            )
            * GOLDEN_RATIO
            % 1
        )
        quantiles, scaled = (
            MIN_THRESHOLD_QUANTILE + (1 - 2 * MIN_THRESHOLD_QUANTILE) * golden_sequence,
            self._scale_curves(sample),
        )
        self._thresholds = [
            _compute_thresholds(self._kernels @ scaled[..., taps], dilation_quantiles)
            for taps, dilation_quantiles in zip(self._taps, quantiles, strict=True)
        ]

    def transform(self, curves: np.ndarray, progress: Progress) -> np.ndarray:
        """(items, features), for curves of shape (items, channels, points)."""

        def transform_block(block: slice) -> np.ndarray:
            scaled = self._scale_curves(downsample_curves(curves[block], MAX_POINT_COUNT))
            counts = [
                _count_exceedances(self._kernels @ scaled[..., taps], thresholds)
                for taps, thresholds in zip(self._taps, self._thresholds, strict=True)
            ]
            return np.stack(counts, axis=1).reshape(len(scaled), -1).astype(np.float32) * self.resolution

        blocks = create_chunk_slices(
            len(curves), BLOCK_SIZE * MAX_POSITION_COUNT // (self._taps.shape[-1] * curves.shape[1])
        )
        return np.concatenate(list(map_in_threads(transform_block, blocks, progress, "Looking for patterns")))

    def _scale_curves(self, curves: np.ndarray) -> np.ndarray:
        """Near 0 and of about unit scale, so that single precision suffices."""
        scaled = (curves - curves[..., :1]) / self._scales
        return scaled.clip(-MAX_ABS_Z, MAX_ABS_Z).astype(np.float32)


def _count_exceedances(outputs: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Return how many positions exceed each threshold. Counting packed bits is faster than summing booleans."""
    return np.bitwise_count(np.packbits(outputs[..., None, :] > thresholds, axis=-1)).sum(axis=-1)


def _compute_thresholds(outputs: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Return (channels, kernels, THRESHOLD_COUNT, 1), for `outputs` of shape (items, channels, kernels, positions)."""
    ordered = np.sort(np.concatenate(list(outputs), axis=-1), axis=-1)
    ranks = (quantiles * (ordered.shape[-1] - 1)).astype(int)
    return ordered[:, np.arange(len(ranks))[:, None], ranks, None] + np.float32(THRESHOLD_TOLERANCE)
