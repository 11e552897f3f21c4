"""The classical tests of one sample of values, as published.

Each takes values with none missing. It gives each value's statistic, and the lowest significance level at which the
test calls it an outlier: 1 for a value that the test never considers.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from oddsift.calibration.null import MIN_VALUE_COUNT
from oddsift.errors import OddsiftError

StatisticsAndLevels = tuple[np.ndarray, np.ndarray]
MAX_ESD_OUTLIER_COUNT = 10  # as in Rosner's tables, and at most a quarter of the values
MAX_DIXON_VALUE_COUNT = 30  # where the published tables end
ROUT_PERCENTILE = 68.27
ROUT_TESTED_FRACTION = 0.3
TUKEY_FENCE = 1.5


def run_grubbs_test(values: np.ndarray) -> StatisticsAndLevels:
    """Two-sided, for a single outlier."""
    return run_generalised_esd_test(values, 1)


def run_generalised_esd_test(values: np.ndarray, max_outlier_count: int | None = None) -> StatisticsAndLevels:
    from scipy.special import stdtr

    max_outlier_count = min(max_outlier_count or max(1, min(MAX_ESD_OUTLIER_COUNT, len(values) // 4)), len(values) - 2)
    statistics, levels = _studentise_values(values), np.ones(len(values))
    remaining, removed = np.arange(len(values)), []
    for _ in range(max_outlier_count):
        abs_deviates, count = _studentise_values(values[remaining]), len(remaining)
        max_index = abs_deviates.argmax()
        t = abs_deviates[max_index] * np.sqrt(
            count * (count - 2) / max((count - 1) ** 2 - count * abs_deviates[max_index] ** 2, 1e-300)
        )
        removed.append(remaining[max_index])
        statistics[removed[-1]] = abs_deviates[max_index]
        # A later step that is significant makes outliers of all that were removed before it.
        levels[removed] = np.minimum(levels[removed], 2 * count * stdtr(count - 2, -t))
        remaining = np.delete(remaining, max_index)
    return statistics, levels


def run_dixon_test(values: np.ndarray) -> StatisticsAndLevels:
    """The ratio r10, two-sided, for the end value with the larger gap."""
    if len(values) > MAX_DIXON_VALUE_COUNT:
        raise OddsiftError(
            f"Dixon's Q is for up to {MAX_DIXON_VALUE_COUNT} values, and there are {len(values):,}. "
            "Judge within groups, or choose Grubbs' test."
        )
    order, statistics, levels = np.argsort(values, kind="stable"), np.zeros(len(values)), np.ones(len(values))
    statistics[order[[0, -1]]] = np.diff(values[order])[[0, -1]] / (np.ptp(values) or np.inf)
    levels[statistics.argmax()] = min(1, 2 * _compute_gap_p_value(statistics.max(), len(values)))
    return statistics, levels


def _compute_gap_p_value(ratio: float, count: int) -> float:
    """Return the probability that the maximum of `count` normal values has a gap ratio of at least `ratio`.

    The density is integrated over minimum and range.
    """
    from scipy.special import ndtr

    nodes, weights = np.polynomial.legendre.leggauss(80)
    lowest, span = 7 * nodes[:, None], 5.5 * (nodes + 1)
    density = np.exp(-(lowest**2 + (lowest + span) ** 2) / 2) / (2 * np.pi)
    others_below_gap = (ndtr(lowest + (1 - ratio) * span) - ndtr(lowest)) ** (count - 2)
    return float(count * (count - 1) * 7 * 5.5 * weights @ (density * others_below_gap) @ weights)


def run_rout(values: np.ndarray) -> StatisticsAndLevels:
    """Robust regression and outlier removal, with a constant as the model. The level is its Q."""
    centre = np.median(values)
    for _ in range(100):  # minimises the Lorentzian merit, by reweighting
        scale = compute_rsdr(values - centre, parameter_count=1)
        statistics = np.abs(values - centre) / scale
        centre, previous = np.average(values, weights=1 / (1 + statistics**2)), centre
        if abs(centre - previous) <= 1e-9 * scale:
            break
    return statistics, compute_rout_levels(statistics, parameter_count=1)


def compute_rsdr(residuals: np.ndarray, parameter_count: int) -> float:
    """Return ROUT's robust standard deviation of the `residuals` of a fit. It is above zero even for an exact fit."""
    rsdr = np.percentile(np.abs(residuals), ROUT_PERCENTILE) * len(residuals) / (len(residuals) - parameter_count)
    return float(max(rsdr, 1e-12 * np.ptp(residuals), 1e-100))


def compute_rout_levels(statistics: np.ndarray, parameter_count: int) -> np.ndarray:
    """Return the lowest Q at which ROUT rejects each value. `statistics` are absolute residuals over the RSDR."""
    from scipy.special import stdtr

    count = len(statistics)
    tested = np.argsort(statistics, kind="stable")[int((1 - ROUT_TESTED_FRACTION) * count) - 1 :]
    levels, descending_ranks = np.ones(count), np.arange(len(tested), 0, -1)
    p_values = 2 * stdtr(count - parameter_count, -statistics[tested])
    levels[tested] = np.minimum.accumulate(p_values * count / descending_ranks).clip(max=1)
    return levels


def apply_tukey_fences(values: np.ndarray) -> StatisticsAndLevels:
    """Return each distance beyond the hinges in interquartile ranges. The levels are NaN: fences have none."""
    ordered, half = np.sort(values), (len(values) + 1) // 2
    low, high = np.median(ordered[:half]), np.median(ordered[-half:])
    hinge_distances = np.maximum(low - values, values - high)
    return hinge_distances / max(high - low, 1e-6 * np.ptp(values), 1e-300), np.full(len(values), np.nan)


def _studentise_values(values: np.ndarray) -> np.ndarray:
    return np.abs(values - values.mean()) / (values.std(ddof=1) if np.ptp(values) else np.inf)


@dataclass(frozen=True)
class ClassicalTest:
    label: str
    rule: str  # for a methods paragraph; {rate} is the significance level
    citation: str
    run: Callable[[np.ndarray], StatisticsAndLevels]


def can_flag(test: ClassicalTest, value_count: int, alpha: float) -> bool:
    """Return whether `test` flags, at `alpha`, the grossest outlier: one value apart from otherwise equal ones."""
    if value_count < MIN_VALUE_COUNT:
        return False
    statistics, levels = test.run(np.append(np.zeros(min(value_count, MAX_DIXON_VALUE_COUNT) - 1), 1.0))
    return bool(statistics[-1] > TUKEY_FENCE if np.isnan(levels[-1]) else levels[-1] <= alpha)


CLASSICAL_TESTS = {
    "grubbs": ClassicalTest(
        "Grubbs' test",
        "Grubbs' two-sided test at α = {rate}",
        "Grubbs FE (1969). Procedures for detecting outlying observations in samples. Technometrics 11, 1–21.",
        run_grubbs_test,
    ),
    "esd": ClassicalTest(
        "Generalised ESD test",
        f"the generalised ESD test at α = {{rate}}, "
        f"for up to {MAX_ESD_OUTLIER_COUNT} outliers or a quarter of the values",
        "Rosner B (1983). Percentage points for a generalized ESD many-outlier procedure. Technometrics 25, 165–172.",
        run_generalised_esd_test,
    ),
    "dixon": ClassicalTest(
        "Dixon's Q test",
        "Dixon's two-sided Q test (r10) at α = {rate}",
        "Dean RB, Dixon WJ (1951). Simplified statistics for small numbers of observations. Anal Chem 23, 636–638.",
        run_dixon_test,
    ),
    "rout": ClassicalTest(
        "ROUT",
        "the ROUT method at Q = {rate}",
        "Motulsky HJ, Brown RE (2006). Detecting outliers when fitting data with nonlinear regression. "
        "BMC Bioinformatics 7, 123.",
        run_rout,
    ),
    "tukey": ClassicalTest(
        "Tukey's fences",
        f"Tukey's fences, {TUKEY_FENCE} interquartile ranges beyond the hinges",
        "Tukey JW (1977). Exploratory Data Analysis. Addison-Wesley.",
        apply_tukey_fences,
    ),
}
