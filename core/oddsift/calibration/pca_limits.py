"""Principal components with Hotelling's T² and the Q statistic, and their limits."""

from functools import cached_property

import numpy as np

from oddsift.numerics.axes import PrincipalAxes

NAME = "pca"
LABEL = "PCA with T² and Q limits"
RULE = "PCA with the limits of Hotelling's T² and of Q, each at α = {rate} an item"
REFERENCE_RULE = (
    "PCA with prediction limits for Hotelling's T² and cross-validated limits for Q, together at α = {rate} an item"
)
CITATION = (
    "Jackson JE, Mudholkar GS (1979). Control procedures for residuals associated with principal component analysis. "
    "Technometrics 21, 341–349."
)
MAX_FOLD_COUNT = 20  # a smaller reference is cross-validated by leaving one row out
MAX_HELD_OUT_COUNT = 1000  # the moments of Q cost the cube of this


class PcaLimits:
    def __init__(self, rows: np.ndarray, dimensions: int | None, autoscale: bool) -> None:
        self._rows, self._autoscale = rows, autoscale
        scales = rows.std(axis=0, ddof=1) if autoscale else np.ones(1)
        self._scales = np.where(scales > 0, scales, 1)
        self._axes = PrincipalAxes.fit(rows / self._scales)
        self.dimensions = min(dimensions or self._axes.intrinsic_dimension, len(self._axes.variances))

    def statistics(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return T² and Q of each of `rows`."""
        scaled = rows / self._scales
        squares = self._axes.project(scaled, self.dimensions) ** 2
        residuals = ((scaled - self._axes.centre) ** 2).sum(axis=1) - squares.sum(axis=1)
        return squares @ (1 / self._axes.variances[: self.dimensions]), residuals.clip(0)

    def levels(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the significance levels at whose published limits each row's T² and Q lie."""
        from scipy.special import fdtrc, ndtr

        (t_squared, q), count, rank = self.statistics(rows), self._axes.rows, max(self.dimensions, 1)
        t_squared_levels = fdtrc(rank, count - rank, t_squared * (count - rank) / (rank * (count - 1)))
        residual_variances = self._axes.variances[rank:]
        if not len(residual_variances):
            return t_squared_levels, np.ones(len(rows))
        first, second, third = (((residual_variances / residual_variances.sum()) ** power).sum() for power in (1, 2, 3))
        power = 1 - 2 * first * third / (3 * second**2) or 1e-6
        relative = np.maximum(q / residual_variances.sum(), 1e-30) ** power
        return t_squared_levels, ndtr(-(relative - 1 - second * power * (power - 1)) / (power * np.sqrt(2 * second)))

    def compute_new_row_p_values(self, rows: np.ndarray) -> np.ndarray:
        """Return the p-value of T² and Q together (Bonferroni) for `rows` that the components were not fitted to.

        The published limit of Q takes the residual variances as known, but the components fit their own rows better
        than new ones. Here Q is a shifted and scaled F variable with the three cumulants of the held-out residuals.
        """
        from scipy.special import fdtrc

        (t_squared, q), row_count, rank = self.statistics(rows), self._axes.rows, max(self.dimensions, 1)
        scale = row_count * (row_count - rank) / (rank * (row_count**2 - 1))
        t_squared_p = fdtrc(rank, row_count - rank, scale * t_squared)
        if rank >= rows.shape[1] or self._residual_traces is None:
            return t_squared_p
        first, second, third = self._residual_traces
        df = second**3 / third**2
        ratio = (1 + (q - first) * second / (third * df)).clip(0)
        # With known cumulants beyond the mean this would be df * (n - 1). They are estimated too, and in simulations
        # the geometric mean of that and n - 1 holds the level.
        denominator_df = np.sqrt(df) * (row_count - 1)
        return (2 * np.minimum(t_squared_p, fdtrc(df, denominator_df, ratio))).clip(max=1)

    @cached_property
    def _residual_traces(self) -> tuple[float, float, float] | None:
        """Return tr(C), tr(C²) and tr(C³) for the covariance C of a new row's residual; None if that is zero."""
        row_count, fold_count = len(self._rows), min(len(self._rows), MAX_FOLD_COUNT)
        parts = []
        for fold in range(fold_count):
            held_out_mask = np.arange(row_count) % fold_count == fold
            model = PcaLimits(self._rows[~held_out_mask], self.dimensions, self._autoscale)
            held_out = self._rows[held_out_mask][: MAX_HELD_OUT_COUNT // fold_count]
            centered, directions = held_out / model._scales - model._axes.centre, model._axes.directions
            parts.append(centered - centered @ directions[:, : model.dimensions] @ directions[:, : model.dimensions].T)
        residuals = np.vstack(parts)
        gram, count = residuals @ residuals.T, len(residuals)
        first = np.trace(gram) / count
        if first <= 1e-12 * self._axes.variances.sum():
            return None
        np.fill_diagonal(gram, 0)  # products of distinct rows are unbiased
        second = np.clip((gram**2).sum() / (count * (count - 1)), first**2 / residuals.shape[1], first**2)
        third = ((gram @ gram) * gram).sum() / (count * (count - 1) * (count - 2))
        return first, second, float(np.clip(third, second**2 / first, second**1.5))
