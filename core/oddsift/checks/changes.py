"""Whether a series changes, and whether as a line or as a step."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from oddsift.checks.ranks import compute_correlation_p, compute_normal_scores, compute_trend_p
from oddsift.checks.residuals import compute_robust_scales

MIN_SEGMENT_LENGTH = 4
MIN_SEGMENT_FRACTION = 0.03
STEP_MARGIN = 4.0  # of deviance, by which a step must beat a line, since its position was fitted
RETURN_MARGIN = 12.0  # of deviance, by which a temporary step must beat a permanent one
WINSORISING_Z_THRESHOLD = 4.0  # robust SDs from the neighbouring points
MAX_AUTOCORRELATION = 0.7  # of the noise; a higher one is itself a drift
AUTOCORRELATION_BIAS = 3  # over the number of points, the negative bias of the residuals' autocorrelation

type Segment = tuple[int, int] | None  # the start and stop of the points that differ; None for a line


@dataclass(frozen=True, eq=False)
class Change:
    segment: Segment
    values: np.ndarray
    fitted: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, segment: Segment) -> Change:
        indices = np.arange(len(values))
        if segment is None:
            return cls(segment, values, np.polyval(np.polyfit(indices, values, 1), indices))
        member_mask = (indices >= segment[0]) & (indices < segment[1])
        return cls(segment, values, np.where(member_mask, values[member_mask].mean(), values[~member_mask].mean()))

    @property
    def unexplained(self) -> float:
        return float(((self.values - self.fitted) ** 2).sum())

    @property
    def explained(self) -> float:
        return float(((self.fitted - self.fitted.mean()) ** 2).sum())

    @property
    def size(self) -> float:
        """The range of the fitted values; for a step, at most the difference of the medians of its two sides."""
        high = self.fitted == self.fitted.max()
        if self.segment is None or high.all():
            return float(np.ptp(self.fitted))
        return float(min(np.ptp(self.fitted), np.median(self.values[high]) - np.median(self.values[~high])))

    @property
    def p(self) -> float:
        """The p value of an F test, adjusted for autocorrelation and for the search over step positions."""
        count, residuals, unexplained = len(self.values), self.values - self.fitted, self.unexplained
        if not unexplained:
            return float(not self.explained)
        autocorrelation = np.clip(
            residuals[1:] @ residuals[:-1] / unexplained + AUTOCORRELATION_BIAS / count, 0, MAX_AUTOCORRELATION
        )
        noise = unexplained * (1 + autocorrelation) / (1 - autocorrelation)
        single = compute_correlation_p(np.sqrt(self.explained / (self.explained + noise)), np.array(count))
        steps = 0 if self.segment is None else 1 + (self.segment[1] < count)
        return float(single * _count_effective_tests(single, np.array(count)) ** steps)

    def fits_within_deviance(self, best: Change, deviance: float) -> bool:
        return self.unexplained <= best.unexplained * np.exp(deviance / len(self.values))


def compute_rank_p(points: np.ndarray) -> np.ndarray:
    """Return, for each column of `points`, the lowest rank-based p value of a trend, a step and autocorrelation."""
    scores, counts = compute_normal_scores(points), (~np.isnan(points)).sum(axis=0).clip(1)
    autocorrelation = (scores[1:] * scores[:-1]).sum(axis=0) / (scores**2).sum(axis=0).clip(1e-12)
    line_p = compute_trend_p(points, np.arange(len(points), dtype=float))
    return np.minimum.reduce([line_p, _compute_step_p(points), compute_correlation_p(autocorrelation.clip(0), counts)])


def fit_best_change(points: np.ndarray, may_step: bool) -> Change:
    values = _apply_hampel_filter(points)
    line = Change.fit(values, None)
    step = Change.fit(values, _find_segment(values)) if may_step else line
    return line if line.fits_within_deviance(step, STEP_MARGIN) else step


def _compute_step_p(points: np.ndarray) -> np.ndarray:
    scores, observed_mask = compute_normal_scores(points), ~np.isnan(points)
    before, counts = observed_mask.cumsum(axis=0)[:-1], observed_mask.sum(axis=0).clip(1)
    allowed = np.minimum(before, counts - before) >= _compute_min_segment_length(counts)
    variances = (before * (counts - before) / counts * (scores**2).sum(axis=0)).clip(1e-12)
    correlations = allowed * np.abs(scores.cumsum(axis=0)[:-1]) / np.sqrt(variances)
    single = compute_correlation_p(correlations.max(axis=0), counts)
    return single * _count_effective_tests(single, counts)


def _compute_min_segment_length(counts: np.ndarray) -> np.ndarray:
    return np.maximum(MIN_SEGMENT_LENGTH, MIN_SEGMENT_FRACTION * counts)


def _count_effective_tests(p: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the effective number of tests in the search for a step (James, James and Siegmund 1987)."""
    deviates = -special.ndtri(p.clip(1e-300) / 2)
    position_count = (counts - 2 * MIN_SEGMENT_LENGTH + 1).clip(1)
    return np.minimum(
        1 + deviates**2 * np.log((counts / _compute_min_segment_length(counts) - 1).clip(1)), position_count
    )


def _apply_hampel_filter(points: np.ndarray) -> np.ndarray:
    """Return `points` with NaN interpolated and isolated outliers winsorised, which preserves a step."""
    observed_mask = np.flatnonzero(~np.isnan(points))
    values = np.interp(np.arange(len(points)), observed_mask, points[observed_mask])
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(values, 3, "reflect"), 7)
    middles, reach = (
        np.median(windows, axis=1),
        WINSORISING_Z_THRESHOLD * compute_robust_scales(np.diff(values)[:, None])[0] / np.sqrt(2),
    )
    return values.clip(middles - reach, middles + reach)


def _find_segment(values: np.ndarray) -> tuple[int, int]:
    """Return the points of `values` from the best step on or, if two steps fit far better, between those."""
    count, sums = len(values), np.concatenate([[0], np.cumsum(values - values.mean())])
    min_length = int(_compute_min_segment_length(np.array(count)))
    first, stop = np.triu_indices(count + 1, min_length)
    allowed = (first >= min_length) & ((stop == count) | (stop <= count - min_length))
    first, stop = first[allowed], stop[allowed]
    explained = (sums[stop] - sums[first]) ** 2 / ((stop - first) * (count - stop + first))
    lasting, any_length = (
        Change.fit(values, (int(first[best]), int(stop[best])))
        for best in (np.where(stop == count, explained, -1).argmax(), explained.argmax())
    )
    chosen = lasting if lasting.fits_within_deviance(any_length, RETURN_MARGIN) else any_length
    assert chosen.segment is not None
    return chosen.segment
