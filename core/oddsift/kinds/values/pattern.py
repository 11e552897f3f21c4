"""The conditional expectation of each value under the normal items, and the residuals from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddsift.numerics.ellipsoid import RegularisedGaussian
from oddsift.numerics.scaling import MEAN_DEVIATION_TO_SD, RobustScaler

MAX_REPORTED_COUNT = 3
SHRINKAGE = 0.002  # the minimum ridge, as a fraction of a column's variance
IMPUTATION_SHRINKAGE = 0.05  # the ridge during imputation
MISSING_SHRINKAGE = 0.1  # added in proportion to the fraction of missing values
IMPUTATION_ITERATION_COUNT = 3
# Values are winsorised at these z-scores: to fit the model, to predict, and to estimate the residual scales.
FIT_Z_LIMIT = 4
PREDICTION_Z_LIMIT = 3
RESIDUAL_Z_LIMIT = 5
# However long a column's tail, a value beyond this z-score on the linear scale is reported.
LINEAR_Z_THRESHOLD = 5
# Settings of NeighbourModel.
LOCAL_NEIGHBOUR_COUNT = 7
LOCAL_SUBSAMPLE_SIZE = 1000
MAX_LOCAL_COLUMN_COUNT = 60  # in more dimensions, nearest neighbours are uninformative
MIN_LOCAL_ERROR = 0.05  # in standard deviations


@dataclass(frozen=True, eq=False)
class GaussianModel:
    """A regularised Gaussian model of the normal items' scaled values."""

    scaler: RobustScaler
    gaussian: RegularisedGaussian
    low: np.ndarray  # the minimum and the maximum normal value of each column
    high: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, scaler: RobustScaler) -> GaussianModel:
        scaled = scaler.apply(values).clip(-FIT_Z_LIMIT, FIT_Z_LIMIT)
        missing = np.isnan(scaled)
        filled = np.where(missing, 0, scaled)
        # Expectation and maximisation: filling with the centre alone would blur every relation.
        for _ in range(IMPUTATION_ITERATION_COUNT if missing.any() else 0):
            filled = RegularisedGaussian.fit_low_rank(filled, IMPUTATION_SHRINKAGE).complete(filled, missing)
        gaussian = RegularisedGaussian.fit_low_rank(filled, SHRINKAGE + MISSING_SHRINKAGE * missing.mean())
        return cls(scaler, gaussian, np.fmin.reduce(values), np.fmax.reduce(values))

    def fill(self, scaled: np.ndarray, unknown_mask: np.ndarray) -> np.ndarray:
        """Return `scaled` with the cells in `unknown_mask` imputed from the row's other, winsorised values."""
        rows = np.flatnonzero(unknown_mask.any(axis=1))
        filled = scaled.copy()
        expected = self.gaussian.complete(
            scaled[rows].clip(-PREDICTION_Z_LIMIT, PREDICTION_Z_LIMIT), unknown_mask[rows]
        )
        filled[rows] = np.where(unknown_mask[rows], expected, scaled[rows])
        return filled

    def compute_conditional_residuals(self, filled: np.ndarray) -> np.ndarray:
        """Return each cell of `filled` minus its conditional mean given the row's other cells."""
        return self.gaussian.solve(filled - self.gaussian.centre) / self.gaussian.precisions


@dataclass(frozen=True, eq=False)
class Residuals:
    """All arrays are (items, columns)."""

    expected: np.ndarray  # in the user's units
    deviation: np.ndarray
    consistent_mask: np.ndarray  # out of range, yet just what the item's other values imply
    inconsistent_mask: np.ndarray  # in range, yet at odds with the item's other values


def estimate_residual_scales(model: GaussianModel, inliers: np.ndarray, min_scale: float | np.ndarray) -> np.ndarray:
    """Return the scale of each column's conditional residuals among `inliers`."""
    scaled = model.scaler.apply(inliers)
    missing = np.isnan(scaled)
    residuals = model.compute_conditional_residuals(model.fill(scaled, missing))
    observed_counts = np.maximum((~missing).sum(axis=0), 1)
    rms_residuals = np.sqrt(
        (np.where(missing, 0, residuals.clip(-RESIDUAL_Z_LIMIT, RESIDUAL_Z_LIMIT)) ** 2).sum(axis=0) / observed_counts
    )
    # The model was fitted to the inliers, so their residuals are too small by this factor.
    optimism = 1 / (1 - np.minimum(len(model.gaussian.variances) / observed_counts, 0.5))
    return np.maximum(
        rms_residuals * optimism, np.maximum(np.sqrt(model.gaussian.ridge) / 2, min_scale / model.scaler.spread)
    )


def compute_residuals(
    model: GaussianModel, observed: np.ndarray, residual_scales: np.ndarray, threshold: float, outlier_mask: np.ndarray
) -> Residuals:
    """Mark the values beyond `threshold` or in `outlier_mask`, then, one at a time, the conditional outliers."""
    scaled = model.scaler.apply(observed)
    missing = np.isnan(scaled)
    scaled[missing] = 0
    out_of_range_mask = (np.abs(scaled) > threshold) | (outlier_mask & ~missing)
    unknown_mask = missing | out_of_range_mask
    filled = model.fill(scaled, unknown_mask)
    residuals = model.compute_conditional_residuals(filled)
    consistent_mask = out_of_range_mask & (
        np.abs(model.compute_conditional_residuals(model.fill(scaled, missing)))
        < np.minimum(threshold * residual_scales, 0.5 * np.abs(scaled))
    )
    inconsistent_mask = np.zeros_like(unknown_mask)
    rows = np.arange(len(scaled))
    for _ in range(MAX_REPORTED_COUNT):
        abs_z = np.where(unknown_mask[rows], 0, np.abs(residuals[rows]) / residual_scales)
        # Where two values are at odds, the one further from its median is the likelier fault.
        priority = np.where(abs_z > threshold, abs_z + 0.5 * np.abs(scaled[rows]), 0)
        rows, columns = rows[priority.any(axis=1)], priority.argmax(axis=1)[priority.any(axis=1)]
        unknown_mask[rows, columns] = inconsistent_mask[rows, columns] = True
        filled[rows] = model.fill(scaled[rows], unknown_mask[rows])
        residuals[rows] = model.compute_conditional_residuals(filled[rows])
    expected = np.where(unknown_mask, filled, filled - residuals)
    deviation = np.where(missing, 0, (scaled - expected) / residual_scales)
    deviation = np.where(
        out_of_range_mask, np.copysign(np.maximum(np.abs(scaled), 1.001 * threshold), scaled), deviation
    )
    in_units = np.where(consistent_mask, model.scaler.median, model.scaler.undo(expected))
    return Residuals(np.clip(in_units, model.low, model.high), deviation, consistent_mask, inconsistent_mask)


class NeighbourModel:
    """Predicts each value from the nearest inliers in the other columns, so it follows curves and clusters."""

    def __init__(self, model: GaussianModel, inliers: np.ndarray) -> None:
        self.model, self._sample = model, inliers[:: 1 + len(inliers) // LOCAL_SUBSAMPLE_SIZE]
        self.neighbours = min(LOCAL_NEIGHBOUR_COUNT, len(inliers) - 1)

    @cached_property
    def inliers(self) -> np.ndarray:
        scaled = self.model.scaler.apply(self._sample)
        return self.model.fill(scaled, np.isnan(scaled))

    @cached_property
    def residual_scales(self) -> np.ndarray:
        """The scale of each column's prediction error."""
        errors = [
            row - self._predict_row(row, self_index)
            for self_index, row in list(enumerate(self.inliers))[:: 1 + len(self.inliers) // 100]
        ]
        return np.maximum(MEAN_DEVIATION_TO_SD * np.abs(errors).mean(axis=0), MIN_LOCAL_ERROR)

    def _predict_row(self, scaled: np.ndarray, self_index: int | None = None) -> np.ndarray:
        squares = (self.inliers - scaled) ** 2
        others = squares.sum(axis=1, keepdims=True) - squares
        if self_index is not None:
            others[self_index] = np.inf
        nearest = np.argpartition(others, self.neighbours - 1, axis=0)[: self.neighbours]
        return np.median(np.take_along_axis(self.inliers, nearest, axis=0), axis=0)

    def refine(self, residuals: Residuals, row: int, observed: np.ndarray, threshold: float) -> None:
        """Mark the value that the neighbours contradict most, if the linear model marked none in `row`."""
        if len(observed) > MAX_LOCAL_COLUMN_COUNT or (np.abs(residuals.deviation[row]) > threshold).any():
            return
        scaled = self.model.scaler.apply(observed[None])
        missing = np.isnan(scaled)
        scaled = self.model.fill(scaled, missing)[0]
        expected = self._predict_row(scaled)
        deviations = np.where(missing[0], 0, (scaled - expected) / self.residual_scales)
        max_column = np.abs(deviations).argmax()
        if abs(deviations[max_column]) > threshold + 1:
            residuals.expected[row, max_column] = self.model.scaler.undo(expected[None])[0, max_column]
            residuals.deviation[row, max_column], residuals.inconsistent_mask[row, max_column] = (
                deviations[max_column],
                True,
            )
