"""Robust Mahalanobis distance."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from oddsift.detectors.base import Detector
from oddsift.numerics.ellipsoid import RegularisedGaussian
from oddsift.numerics.neighbours import compute_pairwise_distances, find_core, sample_representatives
from oddsift.numerics.usual_range import RobustScoreScaler
from oddsift.parallel import create_chunk_slices, map_in_threads
from oddsift.progress import Progress

CONCENTRATION_STEP_COUNT = 3
# After trimming, rows below this robust z-score are readmitted to the fit.
REWEIGHTING_Z_THRESHOLD = 2.5


@dataclass
class RobustMahalanobis(Detector):
    """Trimmed as in the minimum covariance determinant, reweighted, and with a ridge for wide data.

    With `keep_clusters`, one of several like clusters is not trimmed for being small.

    Parameters
    ----------
    shrinkage : float
        The ridge, as a fraction of a feature's mean variance.
    trim : float
        The fraction of rows left out before reweighting.
    keep_clusters : bool
    seed : int
        For the sample of rows to fit.

    Attributes
    ----------
    scores_ : ndarray of shape (items,)
        The training rows' scores.
    centre_ : ndarray of shape (features,)
    directions_, variances_ : ndarrays of shape (features, rank) and (rank,)
        The covariance's principal axes.
    """

    name: ClassVar = "mahalanobis"
    label: ClassVar = "Robust Mahalanobis distance"
    citation: ClassVar = (
        "Rousseeuw PJ, Van Driessen K (1999). A fast algorithm for the minimum covariance determinant estimator. "
        "Technometrics 41, 212–223."
    )

    shrinkage: float = 0.005
    trim: float = 0.25
    keep_clusters: bool = False
    seed: int = 0

    def _fit(self, rows: np.ndarray, progress: Progress) -> np.ndarray:
        positions = sample_representatives(rows, 1000 if rows.shape[1] > 200 else 2000, self.seed)
        sample = rows[positions].astype(float)
        inlier_mask, protected_mask = self._select_initial_inliers(sample)
        for _ in range(CONCENTRATION_STEP_COUNT):
            progress("Learning the usual pattern")
            distances = self._fit_inliers(sample, inlier_mask)
            inlier_mask = protected_mask | (distances <= np.quantile(distances, 1 - self.trim, method="higher"))
        for _ in range(2):
            progress("Learning the usual pattern")
            distances = self._fit_inliers(sample, inlier_mask)
            inlier_mask = inlier_mask | (
                RobustScoreScaler.fit(distances).standardise(distances) < REWEIGHTING_Z_THRESHOLD
            )
        distances = self._fit_inliers(sample, inlier_mask)
        self.chance_spread_ = np.sqrt(0.5)  # of the chi distribution, with any but the fewest degrees of freedom
        if len(sample) == len(rows):
            return distances
        scores = self._score(rows, progress)
        scores[positions] = distances
        return scores

    def _select_initial_inliers(self, sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the masks of the initial inliers and of the rows that are never trimmed."""
        subsample = sample_representatives(sample, 600, self.seed)
        core = find_core(
            compute_pairwise_distances(sample[subsample], sample[subsample], "euclidean"), 0.25, self.keep_clusters
        )
        inlier_mask, protected_mask = np.zeros((2, len(sample)), dtype=bool)
        inlier_mask[subsample], protected_mask[subsample] = core.members, core.clustered
        return inlier_mask | protected_mask, protected_mask

    def _fit_inliers(self, sample: np.ndarray, inlier_mask: np.ndarray) -> np.ndarray:
        """Fit the rows in `inlier_mask`, and return every row's leave-one-out distance."""
        model = RegularisedGaussian.fit(
            np.vstack([sample[inlier_mask], _build_pseudo_rows(sample, inlier_mask)]), self.shrinkage
        )
        self.centre_, self.directions_, self.variances_ = model.centre, model.directions, model.variances
        self.ridge_ = model.ridge
        squares, count = model.compute_squared_distances(sample), int(inlier_mask.sum())
        inflation = count / max(count - 1, 1)
        # Sherman and Morrison's formula for taking one row out of the covariance.
        squares[inlier_mask] *= inflation**2 / np.maximum(
            1 - squares[inlier_mask] * inflation / max(count - 1, 1), 1e-6
        )
        return np.sqrt(squares)

    def _score(self, rows: np.ndarray, progress: Progress) -> np.ndarray:
        model = RegularisedGaussian(self.centre_, self.directions_, self.variances_, self.ridge_)
        blocks = create_chunk_slices(len(rows), 1_000_000 // rows.shape[1])
        squares = map_in_threads(
            lambda block: model.compute_squared_distances(rows[block]), blocks, progress, "Scoring"
        )
        return np.sqrt(np.concatenate(list(squares)))

    def describe(self) -> str:
        return f"the Mahalanobis distance under a {self.trim:.0%}-trimmed, reweighted and ridge-regularised covariance"


def _build_pseudo_rows(sample: np.ndarray, inlier_mask: np.ndarray) -> np.ndarray:
    """Return extra rows that keep a mostly constant column, such as a flag, from being trimmed to zero variance."""
    medians = np.median(sample, axis=0)
    differing = sample != medians
    fractions = differing.mean(axis=0)
    trimmed_counts = (differing & ~inlier_mask[:, None]).sum(axis=0)
    columns = np.flatnonzero((fractions < 0.4) & (trimmed_counts > 0))[:200]
    steps = np.nanmedian(np.where(differing[:, columns], np.abs(sample - medians)[:, columns], np.nan), axis=0)
    pseudo_rows = np.zeros((len(columns), sample.shape[1]))
    pseudo_rows[np.arange(len(columns)), columns] = steps * np.sqrt(trimmed_counts[columns])
    return sample[inlier_mask].mean(axis=0) + np.vstack([pseudo_rows, -pseudo_rows])
