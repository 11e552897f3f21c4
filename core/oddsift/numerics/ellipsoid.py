"""A centre and a regularised covariance, usable with more features than rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddsift.numerics.axes import PrincipalAxes


@dataclass(frozen=True, eq=False)
class RegularisedGaussian:
    """The covariance is directions · diag(variances) · directionsᵀ + ridge · I."""

    centre: np.ndarray
    directions: np.ndarray
    variances: np.ndarray
    ridge: float

    @classmethod
    def fit(cls, rows: np.ndarray, shrinkage: float) -> RegularisedGaussian:
        """Fit to `rows`. The ridge is `shrinkage` times the mean feature variance, plus a term for small samples."""
        axes = PrincipalAxes.fit(rows)
        count, features = rows.shape
        # Unsampled directions get the variance that the weaker half of the sampled ones suggests.
        unsampled = np.median(axes.variances) * min(1, features / count) ** 2 if len(axes.variances) else 0.0
        ridge = shrinkage * axes.variances.sum() / features + unsampled * min(1, count / features)
        return cls(
            axes.centre, axes.directions, axes.variances, float(ridge) or 1e-12 * (1 + axes.centre @ axes.centre)
        )

    @classmethod
    def fit_low_rank(cls, rows: np.ndarray, shrinkage: float) -> RegularisedGaussian:
        """Like `fit`, but with under 5 rows per feature keep only the leading axes, so that no row fits itself."""
        count, features = rows.shape
        if count >= 5 * features:
            return cls.fit(rows, shrinkage)
        axes = PrincipalAxes.fit(rows)
        component_count = max(axes.intrinsic_dimension, min(count // 10, features))
        noise = (
            axes.variances[component_count:].sum() / max(features - component_count, 1)
            + shrinkage * axes.variances.sum() / features
        )
        return cls(
            axes.centre, axes.directions[:, :component_count], axes.variances[:component_count], float(noise) or 1.0
        )

    def solve(self, centred: np.ndarray) -> np.ndarray:
        """Return each row of `centred` multiplied by the inverse covariance."""
        return (centred - (centred @ self.directions * self._explained_fractions) @ self.directions.T) / self.ridge

    @cached_property
    def precisions(self) -> np.ndarray:
        """The diagonal of the inverse covariance: one over each feature's variance given the others."""
        return (1 - self.directions**2 @ self._explained_fractions) / self.ridge

    def compute_squared_distances(self, rows: np.ndarray) -> np.ndarray:
        centred = rows - self.centre
        squares = (centred @ self.directions) ** 2
        distances = squares @ (1 / (self.variances + self.ridge))
        if len(self.variances) < len(self.centre):
            distances += np.maximum(np.einsum("ij,ij->i", centred, centred) - squares.sum(axis=1), 0) / self.ridge
        return distances

    def complete(self, rows: np.ndarray, unknown_mask: np.ndarray) -> np.ndarray:
        """Return `rows` with the cells in `unknown_mask` set to their conditional mean given the row's other cells.

        That value minimises the Mahalanobis distance, and is found for all rows at once by conjugate gradients.
        """
        filled = np.where(unknown_mask, 0.0, rows - self.centre)
        residual = -self.solve(filled) * unknown_mask
        direction, squared_norm = residual, (residual**2).sum(axis=1, keepdims=True)
        for _ in range(min(int(unknown_mask.sum(axis=1).max(initial=0)), 20)):
            change = self.solve(direction) * unknown_mask
            step = squared_norm / ((direction * change).sum(axis=1, keepdims=True) + 1e-300)
            filled += step * direction
            residual = residual - step * change
            squared_norm, previous = (residual**2).sum(axis=1, keepdims=True), squared_norm
            direction = residual + squared_norm / (previous + 1e-300) * direction
        return np.where(unknown_mask, filled + self.centre, rows)

    @property
    def _explained_fractions(self) -> np.ndarray:
        return self.variances / (self.variances + self.ridge)
