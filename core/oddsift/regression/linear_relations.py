"""The residuals of each column from a robust regression on the other columns."""

from dataclasses import dataclass

import numpy as np

from oddsift.calibration import constants, precision
from oddsift.numerics.ellipsoid import RegularisedGaussian
from oddsift.numerics.scaling import MAD_TO_SD, MAX_ABS_Z, OUTLIER_Z_THRESHOLD, RobustScaler

MAX_COLUMN_COUNT = 200
SUBSAMPLE_SIZE = 10_000
MIN_EXTRA_ROW_COUNT = 6  # beyond two for each column
MIN_OBSERVED_FRACTION = 0.7  # of a column's values
ITERATION_COUNT = 3
RIDGE = 1e-6


@dataclass(frozen=True, eq=False)
class ConditionalRegression:
    """Regressions of each column on the others, on the values or on their logarithms."""

    columns: np.ndarray  # those that take part
    log_mask: np.ndarray  # for each of those
    scaler: RobustScaler
    ellipsoid: RegularisedGaussian
    inlier_indices: np.ndarray  # indices among the training rows
    related_mask: np.ndarray  # for each of `columns`: the others say enough about it to test it
    min_scales: np.ndarray  # of the related columns' residuals
    log_likelihood: float

    @classmethod
    def fit(cls, values: np.ndarray) -> ConditionalRegression | None:
        """Return None if `values` has too few rows, or no column is predictable from the others."""
        rows = np.arange(0, len(values), 1 + len(values) // SUBSAMPLE_SIZE)
        ordered = np.sort(values[rows], axis=0)
        varied = (np.diff(ordered, axis=0) > 0).sum(axis=0) >= 2
        columns = np.flatnonzero(varied & (np.isnan(ordered).mean(axis=0) <= 1 - MIN_OBSERVED_FRACTION))
        max_column_count = (len(rows) - MIN_EXTRA_ROW_COUNT) // 2
        if 2 <= max_column_count < len(columns) <= MAX_COLUMN_COUNT:
            columns = columns[_find_correlated_columns(values[rows][:, columns])[:max_column_count]]
        if not 2 <= len(columns) <= min(MAX_COLUMN_COUNT, max_column_count):
            return None
        sample, resolution = values[rows][:, columns], precision.estimate_resolutions(ordered[:, columns])
        positive = (sample <= 0).mean(axis=0) <= constants.MAX_NEGATIVE_FRACTION
        choices = [np.zeros_like(positive), positive] if positive.any() else [positive]
        fits = [cls._fit(sample, resolution, rows, columns, log_mask) for log_mask in choices]
        best = max(fits, key=lambda fit: fit.log_likelihood)
        return best if best.related_mask.any() else None

    @classmethod
    def _fit(
        cls, sample: np.ndarray, resolution: np.ndarray, rows: np.ndarray, columns: np.ndarray, log_mask: np.ndarray
    ) -> ConditionalRegression:
        from scipy.special import fdtrc

        transformed = _apply_log(sample, log_mask)
        scaler = RobustScaler.fit(transformed, straighten=False)
        scaled, missing = scaler.apply(transformed), np.isnan(transformed)
        filled = np.where(missing, 0, scaled)
        min_count = max(len(columns) + 3, int((1 - constants.MAX_OUTLIER_FRACTION) * len(rows)))
        inlier_mask = _compute_inlier_mask(np.abs(filled).max(axis=1), OUTLIER_Z_THRESHOLD, min_count)
        for _ in range(ITERATION_COUNT):
            ellipsoid = _fit_ellipsoid(filled[inlier_mask])
            filled = ellipsoid.complete(filled, missing) if missing.any() else filled
            abs_residuals = np.abs(_compute_residuals(ellipsoid, filled, inlier_mask, int(inlier_mask.sum())))
            scales = (
                np.maximum(MAD_TO_SD * np.median(abs_residuals, axis=0), np.quantile(abs_residuals, 0.9, axis=0) / 2)
                + RIDGE
            )
            inlier_mask = _compute_inlier_mask(
                (abs_residuals / scales).max(axis=1), constants.RELATION_Z_THRESHOLD, min_count
            )
        ellipsoid, count, width = _fit_ellipsoid(filled[inlier_mask]), int(inlier_mask.sum()), len(columns)
        unexplained = (1 / ellipsoid.precisions / (filled[inlier_mask].var(axis=0, ddof=1) + RIDGE)).clip(RIDGE, 1)
        p_values = fdtrc(width - 1, count - width, (1 / unexplained - 1) * (count - width) / (width - 1))
        related = (1 - unexplained > constants.MIN_EXPLAINED_VARIANCE_RATIO) & (p_values < constants.RELATION_ALPHA)
        # The residuals of a column that often sits at one value are bimodal, and have no single null distribution.
        related &= np.isnan(precision.find_dominant_ties(np.sort(sample, axis=0), resolution))
        slopes = np.where(log_mask, np.exp(-scaler.median.clip(-600, 600)), 1) / scaler.spread
        coefficients = ellipsoid.solve(np.eye(width)) / ellipsoid.precisions[:, None]
        rounding = constants.MIN_SCALE_PER_RESOLUTION * np.sqrt(coefficients**2 @ (resolution * slopes) ** 2)
        # The typical row's log-likelihood, so that the choice of scale does not hang on the outliers.
        jacobians = (
            -(np.where(missing, scaler.median, transformed) * log_mask).sum(axis=1) - np.log(scaler.spread).sum()
        )
        by_row = jacobians - ellipsoid.compute_squared_distances(filled) / 2
        log_likelihood = np.sort(by_row)[-min_count:].mean() + np.linalg.slogdet(ellipsoid.solve(np.eye(width)))[1] / 2
        min_scales = np.maximum(rounding, constants.MIN_RESIDUAL_SCALE_RATIO)[related]
        return cls(columns, log_mask, scaler, ellipsoid, rows[inlier_mask], related, min_scales, float(log_likelihood))

    def residuals(self, values: np.ndarray, train_indices: np.ndarray) -> np.ndarray:
        """Return residuals of equal variance, NaN where missing, shape (n_items, n_related_columns).

        `train_indices` is each row's index among the training rows, or -1.
        """
        scaled = self.scaler.apply(_apply_log(values[:, self.columns], self.log_mask))
        missing = np.isnan(scaled)
        filled = self.ellipsoid.complete(scaled, missing) if missing.any() else scaled
        residuals = _compute_residuals(
            self.ellipsoid, filled, np.isin(train_indices, self.inlier_indices), len(self.inlier_indices)
        )
        return np.where(missing, np.nan, residuals)[:, self.related_mask]


def _find_correlated_columns(sample: np.ndarray) -> np.ndarray:
    """Return the columns that correlate significantly with another once one row is left out, strongest first.

    Used where there are too few rows to regress on all columns.
    """
    from scipy.special import stdtr

    count, width = sample.shape
    rows = np.nan_to_num(RobustScaler.fit(sample, straighten=False).apply(sample))
    rows -= rows.mean(axis=0)
    products, max_correlations = rows.T @ rows, np.zeros(width)
    for row in rows:
        loo_products = products - np.outer(row, row) * count / (count - 1)
        scales = np.sqrt(np.diag(loo_products).clip(RIDGE))
        max_correlations = np.maximum(
            max_correlations, np.abs(loo_products / np.outer(scales, scales) - np.eye(width)).max(axis=1)
        )
    t = max_correlations * np.sqrt((count - 3) / (1 - max_correlations**2).clip(RIDGE))
    p_values = stdtr(count - 3, -t) * count * width * (width - 1)
    order = np.argsort(-max_correlations.round(9), kind="stable")
    return order[p_values[order] < constants.PAIR_SELECTION_ALPHA]


def _apply_log(values: np.ndarray, log_mask: np.ndarray) -> np.ndarray:
    """A non-positive value in a column of `log_mask` becomes NaN; the value test covers it."""
    if not log_mask.any():
        return values
    return np.where(log_mask, np.log(np.where(values > 0, values, np.nan)), values)


def _fit_ellipsoid(rows: np.ndarray) -> RegularisedGaussian:
    centre = rows.mean(axis=0)
    variances, directions = np.linalg.eigh(np.cov(rows.T))
    return RegularisedGaussian(centre, directions, variances.clip(0), RIDGE)


def _compute_inlier_mask(abs_residuals: np.ndarray, threshold: float, min_count: int) -> np.ndarray:
    return abs_residuals <= max(threshold, np.sort(abs_residuals)[min_count - 1])


def _compute_residuals(
    ellipsoid: RegularisedGaussian, rows: np.ndarray, train_mask: np.ndarray, count: int
) -> np.ndarray:
    """Return residuals divided by sqrt(1 - leverage) for rows of `train_mask`, and sqrt(1 + leverage) for others."""
    centred = rows - ellipsoid.centre
    solved = ellipsoid.solve(centred)
    distances = np.einsum("ij,ij->i", centred, solved)[:, None]
    leverages = 1 / count + (distances - solved**2 / ellipsoid.precisions).clip(0) / (count - 1)
    variances = np.where(train_mask[:, None], 1 - leverages, 1 + leverages).clip(1 / MAX_ABS_Z)
    return solved / ellipsoid.precisions / np.sqrt(variances)
