"""Westgard's control rules, applied to z-scores in order of measurement."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special


@dataclass(frozen=True)
class Streak:
    """A rule that is violated by `length` consecutive results beyond `limit` on the same side of the mean."""

    length: int
    limit: float


STREAKS = {"1-2s": Streak(1, 2), "1-3s": Streak(1, 3), "2-2s": Streak(2, 2), "4-1s": Streak(4, 1), "10x": Streak(10, 0)}
WARNING_RULE = "1-2s"
RANGE_RULE = "R-4s"
RANGE_LIMIT = 2  # within one run, a result above +2 SD and another below -2 SD
REJECTION_RULES = ("1-3s", "2-2s", RANGE_RULE, "4-1s", "10x")
QUANTILE_COUNT = 100  # of the errors in a reference's mean and SD; ten times as many change no expectation by 5%


@dataclass(frozen=True, eq=False)
class Breach:
    """A rule violation. A continuing streak is one breach, regardless of its length."""

    rule: str
    points: np.ndarray  # indices into the results, ascending
    side: int  # 1 above the mean, -1 below it, 0 both


def find_breaches(z: np.ndarray, runs: np.ndarray, high_only: bool = False) -> list[Breach]:
    """Return the breaches in `z`, ordered by their last point.

    `runs` holds each result's run number. `high_only` is for a quantity that cannot be too low.
    """
    violations = []
    for rule, streak in STREAKS.items():
        for side in (1,) if high_only else (1, -1):
            edges = np.flatnonzero(np.diff(side * z > streak.limit, prepend=False, append=False))
            segments = edges.reshape(-1, 2)
            long_segments = segments[segments[:, 1] - segments[:, 0] >= streak.length]
            violations += [Breach(rule, np.arange(start, end), side) for start, end in long_segments]
    if not high_only:
        for run in np.intersect1d(runs[z > RANGE_LIMIT], runs[z < -RANGE_LIMIT]):
            violations.append(Breach(RANGE_RULE, np.flatnonzero((runs == run) & (np.abs(z) > RANGE_LIMIT)), 0))
    return sorted(violations, key=lambda breach: breach.points[-1])


def compute_expected_breach_count(runs: np.ndarray, reference_size: int, high_only: bool = False) -> float:
    """Return the expected number of false rejections among these results, if they are normal and independent.

    It includes the sampling error of a mean and an SD from `reference_size` items, which adds false alarms.
    """
    expected = 0.0
    for rule in REJECTION_RULES:
        if rule in STREAKS and len(runs) >= STREAKS[rule].length:
            start_probability, later_probability = _compute_streak_probabilities(STREAKS[rule], reference_size)
            expected += (start_probability + later_probability * (len(runs) - STREAKS[rule].length)) * (
                1 if high_only else 2
            )
    if not high_only:
        run_sizes, counts = np.unique(np.unique(runs, return_counts=True)[1], return_counts=True)
        expected += sum(
            count * _compute_range_probability(size, reference_size)
            for size, count in zip(run_sizes, counts, strict=True)
        )
    return float(expected)


def _compute_tail_probabilities(limit: float, reference_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return P(above the upper limit) and P(below the lower limit) on a grid of equiprobable reference estimates."""
    quantiles, df = (np.arange(QUANTILE_COUNT) + 0.5) / QUANTILE_COUNT, reference_size - 1
    mean = special.ndtri(quantiles)[:, None] / np.sqrt(reference_size)
    sd = np.sqrt(special.chdtri(df, quantiles) / df)
    return special.ndtr(-mean - limit * sd), special.ndtr(mean - limit * sd)


@lru_cache(256)
def _compute_streak_probabilities(streak: Streak, reference_size: int) -> tuple[float, float]:
    """Return the probabilities that a one-sided streak begins at the first result, and at a given later one."""
    above, _ = _compute_tail_probabilities(streak.limit, reference_size)
    return float(np.mean(above**streak.length)), float(np.mean((1 - above) * above**streak.length))


@lru_cache(1024)
def _compute_range_probability(run_size: int, reference_size: int) -> float:
    above, below = _compute_tail_probabilities(RANGE_LIMIT, reference_size)
    none_above, none_below, neither = ((1 - probability) ** run_size for probability in (above, below, above + below))
    return max(0.0, float(np.mean(1 - none_above - none_below + neither)))
