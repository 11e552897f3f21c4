"""The null distribution of a detector's scores."""

import numpy as np

from oddsift.calibration.constants import MAX_NEIGHBOUR_RADIUS_RATIO
from oddsift.calibration.null import RADII, SCORES, SYMMETRIC, NullDistribution
from oddsift.calibration.rates import compute_student_p_value

SCORE_DECIMAL_COUNT = 9  # beyond these, scores that should be equal differ by rounding


class ScoreNull:
    """A score's p is the largest of up to three p values, since scores are often concentrated by construction.

    The score is tested against `train_scores`. Its excess over their median is tested against normally distributed
    items, whose scores would have the standard deviation `null_scale`. A distance to neighbours is tiny within a
    low-dimensional manifold and grows fast past its end, so that excess is also tested against `radii`: the items' mean
    distances from the core.
    """

    def __init__(self, train_scores: np.ndarray, null_scale: float, radii: np.ndarray | None = None) -> None:
        self._median, self._count = float(np.median(train_scores)), len(train_scores)
        self._unit = self._median or float(train_scores.max()) or 1.0
        self._null = NullDistribution(self._round_scores(train_scores)[:, None], null_prior=SCORES)
        # n items span under n dimensions, where a distance has a relative standard deviation of at least 1 / (2 √n).
        self._null_scale = max(null_scale, self._median / (2 * np.sqrt(self._count)), 1e-100)
        self._radial = None
        if radii is not None and self._median < MAX_NEIGHBOUR_RADIUS_RATIO * np.median(radii):
            self._radial = _RadialNull(self._round_scores(radii))

    def p(self, scores: np.ndarray, train_mask: np.ndarray) -> np.ndarray:
        excess = (scores.astype(float) - self._median).clip(max=1e100)
        p = compute_student_p_value(excess / self._null_scale, self._count - 1)
        p = np.maximum(p, self._null.p(self._round_scores(scores), np.zeros(len(scores), int), train_mask))
        if self._radial:
            p = np.maximum(p, self._radial.p(self._round_scores(excess), train_mask))
        return p

    def _round_scores(self, scores: np.ndarray) -> np.ndarray:
        return np.round(scores.astype(float) / self._unit, SCORE_DECIMAL_COUNT)


class _RadialNull:
    """In high dimensions radii have a skewed unimodal distribution; in low ones, they are absolute deviations.

    Each model has no power where the other holds, so the smaller p is used.
    """

    def __init__(self, radii: np.ndarray) -> None:
        self._median = np.median(radii)
        self._skewed_null = NullDistribution(radii[:, None], null_prior=RADII)
        self._noise = radii.min()
        deviations = np.sort(self._subtract_noise(radii))[::-1]
        self._signed_null = NullDistribution(
            (deviations * np.resize([1, -1], len(radii)))[:, None], null_prior=SYMMETRIC
        )

    def p(self, excess: np.ndarray, train_mask: np.ndarray) -> np.ndarray:
        radii, columns = (self._median + excess).clip(0), np.zeros(len(excess), int)
        skewed_p = self._skewed_null.p(radii, columns, train_mask)
        return np.minimum(skewed_p, self._signed_null.p(self._subtract_noise(radii), columns, train_mask))

    def _subtract_noise(self, radii: np.ndarray) -> np.ndarray:
        """Subtract the minimum radius in quadrature: even the most central item is that far from the others."""
        return np.sqrt((radii.clip(max=1e100) ** 2 - self._noise**2).clip(0))
