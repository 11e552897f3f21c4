"""The robust location and upper scale of inlier scores. It standardises scores; it flags nothing."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

# The estimate starts from this fraction of the lowest scores.
INITIAL_INLIER_FRACTION = 0.7
# For normal scores: the mean excess of the upper half over the median, when capped at the 95th percentile.
CAP_QUANTILE = 0.95
NORMAL_EXCESS = 0.756
# The scale of few scores is uncertain, and is widened by this over their count.
SMALL_SAMPLE_INFLATION = 5.0
# A score is included in the estimate unless the maximum of n normal scores exceeds it with a lower probability.
INCLUSION_ALPHA = 0.05
INLIER_Z_THRESHOLD = 3.0  # the z-score at the upper limit of the inliers
RELATIVE_TOLERANCE = 1e-6  # smaller relative differences are floating-point error


@dataclass(frozen=True)
class RobustScoreScaler:
    """`centre` and `scale` are those of the scores raised to `power`."""

    centre: float
    scale: float
    power: float

    @classmethod
    def fit(cls, scores: np.ndarray, power: float = 0.5) -> RobustScoreScaler:
        """Grow the set of inliers from the lowest score up, so that a group of outliers cannot inflate the scale."""
        ordered = _collapse_dominant_tie(np.sort(scores.astype(float)) ** power)
        count = len(ordered)
        inlier_counts = np.arange(min(count, max(6, int(np.ceil(INITIAL_INLIER_FRACTION * count)))), count + 1)
        middle, cap = inlier_counts // 2, np.ceil(CAP_QUANTILE * inlier_counts).astype(int) - 1
        centre = (ordered[middle] + ordered[(inlier_counts - 1) // 2]) / 2
        totals = np.concatenate([[0], np.cumsum(ordered)])
        upper_mean = (totals[cap] - totals[middle] + (inlier_counts - cap) * ordered[cap]) / (inlier_counts - middle)
        scale = (upper_mean - centre) / NORMAL_EXCESS * (1 + SMALL_SAMPLE_INFLATION / inlier_counts)
        z_threshold = NormalDist().inv_cdf(1 - INCLUSION_ALPHA / max(count, 2))
        last = np.argmax(np.append(ordered, np.inf)[inlier_counts] > centre + z_threshold * scale)
        return cls(float(centre[last]), float(max(scale[last], RELATIVE_TOLERANCE * ordered[-1])) or 1.0, power)

    def standardise(self, scores: np.ndarray) -> np.ndarray:
        return (scores.astype(float) ** self.power - self.centre) / self.scale

    @property
    def edge(self) -> float:
        return self.inverse_transform(INLIER_Z_THRESHOLD)

    def inverse_transform(self, z_score: float) -> float:
        return float((self.centre + z_score * self.scale) ** (1 / self.power))


def _collapse_dominant_tie(ordered: np.ndarray) -> np.ndarray:
    """Keep one copy of a dominant tie, which is uninformative about scale, if enough other scores remain."""
    candidates = ordered[[len(ordered) // 8, len(ordered) // 3, len(ordered) // 2]]
    starts = np.searchsorted(ordered, candidates * (1 - RELATIVE_TOLERANCE))
    stops = np.searchsorted(ordered, candidates * (1 + RELATIVE_TOLERANCE), side="right")
    start, stop = starts[np.argmax(stops - starts)], stops[np.argmax(stops - starts)]
    untied_count = len(ordered) - (stop - start)
    if stop - start > len(ordered) / 4 and untied_count >= max(8, len(ordered) / 7):
        return np.delete(ordered, slice(start + 1, stop))
    return ordered
