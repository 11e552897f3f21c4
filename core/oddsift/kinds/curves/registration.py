"""The delay and relative height of a curve against the median of its replicates."""

import numpy as np

SMOOTHING = 0.015  # of the curve's length, so that the median curve's slope is not its noise
# Below this fraction of the reference slope or amplitude, as for blanks, a group's delay and height are not
# identifiable.
MIN_RELATIVE_NORM = 0.1
REFERENCE_QUANTILE = 0.75  # the quantile, among groups
RIDGE = 1e-3  # for an exponential, delay and height are collinear; the ridge splits the effect between them


class Registration:
    """`typical` is (groups, channels, points). Small shifts and scalings are linear, so both are one regression."""

    def __init__(self, medians: np.ndarray, smoothing: float = SMOOTHING) -> None:
        from scipy.ndimage import gaussian_filter1d

        smooth = gaussian_filter1d(medians, max(smoothing * medians.shape[-1], 0.5), mode="nearest")
        directions = np.stack([-np.gradient(smooth, axis=-1), smooth], axis=1)
        directions = (directions - directions.mean(axis=-1, keepdims=True)).reshape(len(medians), 2, -1)
        norms = np.linalg.norm(directions, axis=2, keepdims=True)
        is_identifiable = norms > MIN_RELATIVE_NORM * np.quantile(norms, REFERENCE_QUANTILE, axis=0)
        units = directions / np.where(norms > 0, norms, 1)
        gram = units @ units.transpose(0, 2, 1) + RIDGE * np.eye(2)
        self._weights = np.linalg.solve(gram, units) / np.where(is_identifiable, norms, np.nan)
        self._directions, self._medians = directions, medians.reshape(len(medians), -1)
        self.amplitudes = norms[:, 1, 0]  # of each group's curve
        self._channels = medians.shape[1]

    def of(self, rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """(items, 2): the delay in points, and the excess height as a fraction. `rows` are flattened curves."""
        deviations = rows - self._medians[groups]
        return np.column_stack([(deviations * self._weights[groups, index]).sum(axis=1) for index in range(2)])

    def compute_residuals(self, rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Return each curve's residual after removing its delay, height and baseline."""
        deviations, coefficients = rows - self._medians[groups], np.nan_to_num(self.of(rows, groups))
        for index in range(2):
            deviations -= coefficients[:, index, None] * self._directions[groups, index]
        by_channel = deviations.reshape(len(rows), self._channels, -1)
        return (by_channel - by_channel.mean(axis=-1, keepdims=True)).reshape(len(rows), -1)

    def aligned(self, rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """(items, channels, points): each curve at the delay, height and baseline of its group."""
        return (self._medians[groups] + self.compute_residuals(rows, groups)).reshape(len(rows), self._channels, -1)
