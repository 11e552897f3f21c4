"""A peak or a dip where the other curves have none, however small it is beside their own peaks."""

from collections.abc import Iterator

import numpy as np

from oddsift.kinds.curves.views import apply_max_filter, estimate_quantile_scale

WIDTHS = (4, 8, 16, 32, 64)  # in points; a narrower one is a spike
MIN_WIDTHS_PER_CURVE = 8  # a wider peak is part of the overall trend
SUBSAMPLE_SIZE = 300
KNOWN_PEAK_RELATIVE_SCALE = 0.25  # the minimum scale at a known peak, relative to its height, which other tests cover
MIN_RELATIVE_SCALE = 0.001  # of the median curve's range, as a scale; less cannot be seen
MAX_Z_NULL_SCALE_PEAKS = 1.0  # as MAX_Z_NULL_SCALE_POINTS, but over fewer positions, so more variable


class NewPeakScorer:
    """Curves are (items, channels, points)."""

    def __init__(self, train: np.ndarray) -> None:
        sample = train[:: 1 + len(train) // SUBSAMPLE_SIZE]
        min_scale = MIN_RELATIVE_SCALE * np.median(np.ptp(sample, axis=-1), axis=0)[:, None] + 1e-100
        self._centres_and_scales = []
        for heights in _compute_peak_heights(sample):
            centre = np.median(heights, axis=0)
            scale = estimate_quantile_scale(heights - centre)
            noise = np.median(scale, axis=-1, keepdims=True)
            # A peak that comes a little early is not new, so each position takes the widest scale near it.
            scale = apply_max_filter(np.maximum(scale, KNOWN_PEAK_RELATIVE_SCALE * np.abs(centre)), range(-3, 4))
            self._centres_and_scales.append((centre, np.maximum(scale, np.maximum(noise, min_scale))))

    @staticmethod
    def is_applicable(points: int) -> bool:
        return points >= MIN_WIDTHS_PER_CURVE * WIDTHS[0]

    def compute_max_z(self, curves: np.ndarray) -> np.ndarray:
        """Return each curve's largest absolute z-score of a peak height, of shape (items, channels)."""
        return np.max([abs_z.max(axis=-1) for abs_z in self._compute_abs_z(curves)], axis=0)

    def locate_largest_peak(self, curve: np.ndarray) -> np.ndarray:
        """Return a mask of the shape of `curve`: true for its largest new peak and the adjacent points."""
        by_width = zip(WIDTHS, self._compute_abs_z(curve), strict=False)
        width, deviations = max(by_width, key=lambda pair: pair[1].max())
        channel, position = np.unravel_index(deviations.argmax(), deviations.shape)
        peak_mask = np.zeros(curve.shape, bool)
        peak_mask[channel, position * width // 2 :][: 3 * width] = True
        return peak_mask

    def _compute_abs_z(self, curves: np.ndarray) -> Iterator[np.ndarray]:
        for heights, (centre, scale) in zip(_compute_peak_heights(curves), self._centres_and_scales, strict=True):
            yield np.abs(heights - centre) / scale


def _compute_peak_heights(curves: np.ndarray) -> Iterator[np.ndarray]:
    """For each width: the mean of a segment less that of the segments beside it, at every half width."""
    halves = curves
    for width in WIDTHS:
        if MIN_WIDTHS_PER_CURVE * width <= curves.shape[-1]:
            halves = (halves[..., :-1:2] + halves[..., 1::2]) / 2
            means = (halves[..., :-1] + halves[..., 1:]) / 2
            yield means[..., 2:-2] - (means[..., :-4] + means[..., 4:]) / 2
