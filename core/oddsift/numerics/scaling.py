"""Robust, invertible scaling of columns of any unit and skew."""

from dataclasses import dataclass

import numpy as np

NORMAL_QUANTILES = {0.25: 0.6745, 0.1: 1.2816}
MAD_TO_SD = 1 / NORMAL_QUANTILES[0.25]
UNROUNDED = 99
# Larger numbers are codes or overflows. Clipped to this, they stay the most extreme, and their squares stay finite.
MAX_MAGNITUDE = 1e100
# No measured value has a larger z-score; the cap keeps squares and their sums finite and precise.
MAX_ABS_Z = 1e5
# On the side of the short tail the logarithm continues linearly from here, before it would diverge.
KNEE = -0.4
# The standard error of a log-normal's sigma, as quantiles estimate it, times the root of the count.
SKEW_ERROR = 1.6
RIGHT_SKEW_Z_THRESHOLD = 2.5  # in standard errors, for a significant right skew
LEFT_SKEW_Z_THRESHOLD = 6.0  # higher, since left skew is rare in measurements
SKEW_Z_TOLERANCE = 1.5  # the uncertainty allowed in an estimate of skew, in standard errors
MIN_SKEW = 0.15  # as sigma; less is not worth transforming
MAX_SKEW = 2.5  # more is no longer one population
DISCRETE_TIE_FRACTION = 0.15  # a column with this fraction of values at its median holds counts or grades
MEAN_DEVIATION_TO_SD = np.sqrt(np.pi / 2)
OUTLIER_Z_THRESHOLD = (
    8.0  # in median deviations or standard deviations; values beyond it do not affect a scale estimate
)
CONSTANT_COLUMN_RELATIVE_SCALE = 0.01  # the scale of a constant column, as a fraction of its value


def compute_sorted_quantiles(ordered: np.ndarray, probability: float) -> np.ndarray:
    """Return each column's quantile at `probability`. The columns of `ordered` are sorted, with NaN last.

    Much faster than numpy's for wide tables.
    """
    position = probability * np.maximum((~np.isnan(ordered)).sum(axis=0) - 1, 0)
    below, columns = position.astype(int), np.arange(ordered.shape[1])
    lower, upper = ordered[below, columns], ordered[np.ceil(position).astype(int), columns]
    return lower + (upper - lower) * (position - below)


@dataclass(frozen=True, eq=False)
class RobustScaler:
    """Subtract the median, remove skew with a shifted logarithm, and divide by a robust scale.

    The result is invariant to a change of units.
    """

    median: np.ndarray
    curvature: np.ndarray  # 0 for a symmetric column; positive where the high tail is the long one
    spread: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, straighten: bool = True, min_scale: float | np.ndarray = 0.0) -> RobustScaler:
        """Fit to `values`, of shape (rows, columns), with NaN where missing."""
        ordered = np.sort(values, axis=0)
        median = np.nan_to_num(compute_sorted_quantiles(ordered, 0.5))
        ordered = ordered - median
        curvature = _estimate_curvature(ordered, median) if straighten else np.zeros_like(median)
        return cls(
            median, curvature, np.maximum(_estimate_scale(_apply_shifted_log(ordered, curvature), median), min_scale)
        )

    def apply(self, values: np.ndarray) -> np.ndarray:
        scaled = _apply_shifted_log(values - self.median, self.curvature)
        scaled /= self.spread
        return np.clip(scaled, -MAX_ABS_Z, MAX_ABS_Z, out=scaled)

    def undo(self, scaled: np.ndarray) -> np.ndarray:
        centred = scaled * self.spread
        skewed_columns = np.flatnonzero(self.curvature)
        logs = np.minimum(centred[:, skewed_columns] * self.curvature[skewed_columns], 50)
        knee = np.log1p(KNEE)
        centred[:, skewed_columns] = (
            np.where(logs > knee, np.expm1(logs), KNEE + (logs - knee) * (1 + KNEE)) / self.curvature[skewed_columns]
        )
        return centred + self.median


def _apply_shifted_log(centred: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    skewed_columns = np.flatnonzero(curvature)
    relative = centred[:, skewed_columns] * curvature[skewed_columns]
    logs = np.log1p(np.maximum(relative, KNEE)) + np.minimum(relative - KNEE, 0) / (1 + KNEE)
    centred[:, skewed_columns] = logs / curvature[skewed_columns]
    return centred


def _estimate_curvature(ordered: np.ndarray, median: np.ndarray) -> np.ndarray:
    """Return each centred column's curvature, from a shifted log-normal fitted to its quantiles.

    The quartiles and the deciles must agree on the skew, so that a group of outliers is not taken for a tail. In small
    samples no skew is significant; non-negative columns then get the unshifted logarithm, unless they contradict it.
    """
    error = SKEW_ERROR / np.sqrt(np.maximum((~np.isnan(ordered)).sum(axis=0), 1))
    sigmas, widths = [], []
    for probability, normal in NORMAL_QUANTILES.items():
        below, above = np.nan_to_num(
            [-compute_sorted_quantiles(ordered, probability), compute_sorted_quantiles(ordered, 1 - probability)]
        )
        widths.append(below + above)
        # `epsilon` keeps the ratio finite where one side is all ties, as with many zeros.
        epsilon = 0.01 * widths[-1] + 1e-300
        sigmas.append(np.log((above + epsilon) / (below + epsilon)) / normal)
    inner, outer = sigmas
    side = np.sign(outer)
    disagreement = np.where(widths[0] > 0, side * (outer - inner) - SKEW_Z_TOLERANCE * error, 0).clip(0)
    observed_skew = side * (side * outer - 2 * disagreement).clip(0, MAX_SKEW)

    def compute_curvature(sigma: np.ndarray) -> np.ndarray:
        return 2 * np.sinh(sigma * NORMAL_QUANTILES[0.1]) / np.where(widths[1] > 0, widths[1], np.inf)

    skew_threshold = np.where(side > 0, RIGHT_SKEW_Z_THRESHOLD, LEFT_SKEW_Z_THRESHOLD) * error
    significant_curvature = np.where(
        np.abs(observed_skew) > np.maximum(MIN_SKEW, skew_threshold), compute_curvature(observed_skew), 0
    )
    non_negative_mask = (median > 0) & (np.nan_to_num(compute_sorted_quantiles(ordered, 0.02)) >= -median)
    log_curvature = np.minimum(
        1 / np.where(non_negative_mask, median, np.inf),
        compute_curvature((observed_skew + SKEW_Z_TOLERANCE * error).clip(0)),
    )
    curvature = np.where(significant_curvature == 0, log_curvature, significant_curvature)
    # With counts and grades, a high curvature would make the first step greater than all the others together.
    step = np.where(ordered * np.sign(curvature) > 0, np.abs(ordered), np.inf).min(axis=0)
    tied = (ordered == 0).mean(axis=0) > DISCRETE_TIE_FRACTION
    return np.sign(curvature) * np.minimum(np.abs(curvature), np.where(tied, 0.5 / step, np.inf))


def _estimate_scale(ordered: np.ndarray, median: np.ndarray) -> np.ndarray:
    """The mean absolute deviation, with extreme values capped; it equals the standard deviation for normal data."""
    observed_counts = np.maximum((~np.isnan(ordered)).sum(axis=0), 1)
    abs_deviations = np.abs(ordered)
    median_deviation = np.nan_to_num(
        compute_sorted_quantiles(np.sort(np.where(abs_deviations > 0, abs_deviations, np.nan), axis=0), 0.5)
    )
    abs_deviations = np.nan_to_num(np.minimum(abs_deviations, OUTLIER_Z_THRESHOLD * median_deviation))
    scale = MEAN_DEVIATION_TO_SD * abs_deviations.sum(axis=0) / observed_counts
    # Where most values are equal, as with flags and small counts, a difference of one step is not an outlier.
    scale = np.maximum(
        scale, np.minimum(0.5 * median_deviation, np.sqrt((abs_deviations**2).sum(axis=0) / observed_counts))
    )
    return np.where(scale > 0, scale, np.where(median != 0, CONSTANT_COLUMN_RELATIVE_SCALE * np.abs(median), 1.0))


def drop_extreme_rows(rows: np.ndarray) -> np.ndarray:
    """Return `rows` without those, at most a tenth, that have a value extreme enough to dominate the range."""
    max_abs_z = np.abs(RobustScaler.fit(rows[:: 1 + len(rows) // 5000], straighten=False).apply(rows)).max(axis=1)
    return rows[max_abs_z <= max(OUTLIER_Z_THRESHOLD, np.quantile(max_abs_z, 0.9, method="lower"))]


def compress_tails(scaled: np.ndarray, threshold: float = 10) -> np.ndarray:
    """Compress values beyond `threshold` logarithmically, in place.

    A gross entry error still ranks first, but does not dominate the embedding.
    """
    tail_mask = np.abs(scaled) > threshold
    scaled[tail_mask] = np.sign(scaled[tail_mask]) * (
        threshold + 3 * np.log1p((np.abs(scaled[tail_mask]) - threshold) / 3)
    )
    return scaled


def count_decimals(values: np.ndarray) -> np.ndarray:
    """Return the number of decimals that each column was recorded with; UNROUNDED for more than eight."""
    decimal_counts = np.full(values.shape[1], UNROUNDED)
    subsample = values[:: 1 + len(values) // 200].clip(-1e15, 1e15)
    for decimal_count in range(8, -1, -1):
        decimal_counts[
            ~(np.abs(subsample.round(decimal_count) - subsample) > 1e-12 * np.abs(subsample)).any(axis=0)
        ] = decimal_count
    return decimal_counts
