"""The residuals of the regression, extended to the features that it does not model."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddsift.numerics.scaling import MAD_TO_SD, compute_sorted_quantiles
from oddsift.regression.arcsinh import apply_transforms, fit_arcsinh_transforms, invert_transforms
from oddsift.regression.result import RegressionResult
from oddsift.regression.transforms import Transform


@dataclass(frozen=True, eq=False)
class Residuals:
    """Arrays have shape (n_rows, n_features) on the scales of `transforms`, and are NaN where unknown.

    A feature that `regression` does not list is predicted by its median.
    """

    regression: RegressionResult
    transforms: list[Transform]
    transformed: np.ndarray
    centres: np.ndarray  # the predictions
    scales: np.ndarray  # the standard deviation of a value about its prediction
    noise_scales: np.ndarray  # (n_features,) the median standard deviation of the noise

    @classmethod
    def from_regression(cls, values: np.ndarray, regression: RegressionResult) -> Residuals:
        """`values` (n_rows, n_features) are as measured, and have the rows of `regression`."""
        transforms, indices = fit_arcsinh_transforms(values), regression.column_indices
        for response in regression.responses:
            transforms[response.column_index] = response.transform
        transformed = apply_transforms(transforms, values)
        noise_scales = compute_robust_scales(transformed)
        centres, scales = (np.tile(row, (len(values), 1)) for row in (compute_medians(transformed), noise_scales))
        centres[:, indices], scales[:, indices] = regression.centres, regression.scale
        if regression.responses:
            noise_scales[indices] = compute_medians(regression.noise_scale)
        return cls(regression, transforms, transformed, centres, scales, noise_scales)

    @cached_property
    def studentized(self) -> np.ndarray:
        return (self.transformed - self.centres) / self.scales

    @cached_property
    def values(self) -> np.ndarray:
        """The residuals, rescaled to the one variance of `noise_scales`."""
        return self.studentized * np.nan_to_num(self.noise_scales, posinf=0)

    def restore_effects(self, columns: Collection[str]) -> np.ndarray:
        """Return the partial residuals: `values` plus the effects of the terms that read any of `columns`."""
        restored = self.values.copy()
        restored[:, self.regression.column_indices] += self.regression.sum_effects(columns)
        return restored

    def invert(self, residuals: np.ndarray) -> np.ndarray:
        """Return the values, as measured, that have `residuals` (..., n_features) at the median prediction."""
        return invert_transforms(self.transforms, residuals + compute_medians(self.centres))


def compute_medians(values: np.ndarray) -> np.ndarray:
    """Return the median of each column of `values`, ignoring NaN."""
    return compute_sorted_quantiles(np.sort(values, axis=0), 0.5)


def compute_robust_scales(values: np.ndarray) -> np.ndarray:
    """Return a robust SD for each column of `values`, infinite for a constant. Ties do not bring it to 0."""
    deviations = np.abs(values - compute_medians(values))
    ordered, nonzero = np.sort(deviations, axis=0), np.sort(np.where(deviations > 1e-9, deviations, np.nan), axis=0)
    scales = np.fmax(
        MAD_TO_SD * compute_sorted_quantiles(ordered, 0.5),
        np.fmax(compute_sorted_quantiles(ordered, 0.8) / 1.28, compute_sorted_quantiles(nonzero, 0) / 2),
    )
    return np.where(scales > 0, scales, np.inf)
