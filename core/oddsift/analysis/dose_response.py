"""The curves of an experiment with doses, fitted with or without some of its items."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from oddsift.analysis.caching import get_or_compute
from oddsift.analysis.explanation import get_regression
from oddsift.analysis.groups import get_groups, get_measurement_values, pad_to_pool
from oddsift.regression.dose_series import DoseSeries
from oddsift.regression.doses import LOGISTIC, MIN_CURVE_DOSE_COUNT, DoseCurves
from oddsift.results.design_texts import format_group_names
from oddsift.results.result import Result

CONFIDENCE = 0.95
PARAMETERS = ("log_ec50", "slope", "low", "rise")
DIFFERENCE_STEP = 1e-6  # for a numerical derivative


@dataclass(frozen=True, eq=False)
class DoseFits:
    """The curves of the requested series, in the requested order. Values are NaN where there is no curve."""

    curves: DoseCurves
    has_curve: np.ndarray  # (series,)
    expected: np.ndarray  # (groups,)
    recovery: np.ndarray  # (groups,) the dose at which the curve gives the group's mean, in percent of its own dose

    @property
    def ec50(self) -> np.ndarray:
        """(series,); a line has none."""
        return np.where(self.has_curve & (self.curves.forms == LOGISTIC), np.exp(self.curves.log_ec50), np.nan)


class DoseResponse:
    """One measurement against the dose. Values are weighted by the inverse of the variance at their level."""

    def __init__(self, result: Result, measurement: int) -> None:
        self.groups, self.values = get_groups(result), get_measurement_values(result, measurement)
        self.count = int(self.groups.series.max()) + 1
        self._dose, self._has_batches = result.design.dose or "", bool(result.design.batches)
        self._series_labels = self._get_series_labels()
        self.names = format_group_names(self._series_labels)
        self._query_mask = pad_to_pool(result, np.ones(len(result), bool))
        self._train_mask = result.learned_from | pad_to_pool(result, result.excluded)
        self.variances, on_curve = self._get_variances_and_curve_mask(result, measurement)
        self.fits_curve = np.isin(np.arange(self.count), self.groups.series[on_curve])  # false where no curve fits

    def get_doses(self, series: int) -> np.ndarray:
        return self.groups.doses[self.groups.series == series]

    def fit(self, series: np.ndarray, excluded_mask: np.ndarray) -> DoseFits:
        """Fit `series` without `excluded_mask`, shape (pool,). With a reference, the curves are the reference's."""
        curve_indices = pd.Index(series).get_indexer(pd.Index(self.groups.series))
        means, counts = self._compute_means(self._train_mask & ~excluded_mask)
        dose_series = DoseSeries(curve_indices, self.groups.doses)
        curves, expected, _ = dose_series.fit(means[:, None], (counts / self.variances)[:, None])
        dose_counts = np.bincount(dose_series.series_codes, counts[dose_series.groups] > 0, len(series))
        has_curve = self.fits_curve[series] & (dose_counts >= MIN_CURVE_DOSE_COUNT)
        on_curve_mask = np.append(has_curve, False)[curve_indices]
        back_calculated = _select_curves(curves, curve_indices).compute_inverse(
            self._compute_means(self._query_mask & ~excluded_mask)[0][:, None]
        )[:, 0]
        recovery = 100 * back_calculated / np.where(on_curve_mask & (self.groups.doses > 0), self.groups.doses, np.nan)
        return DoseFits(curves, has_curve, np.where(on_curve_mask, expected[:, 0], np.nan), recovery)

    def residuals(self, fits: DoseFits) -> np.ndarray:
        """(pool,) in standard deviations of one value."""
        group_codes = self.groups.numbers
        return (self.values - fits.expected[group_codes]) / np.sqrt(self.variances[group_codes])

    def compute_ec50_intervals(self, series: np.ndarray, fits: DoseFits, excluded_mask: np.ndarray) -> np.ndarray:
        """Return Wald intervals on log EC50 from each curve's residual variance, as doses, shape (n_series, 2)."""
        from scipy.special import stdtrit

        curve_indices = pd.Index(series).get_indexer(pd.Index(self.groups.series))[self.groups.numbers]
        residuals = self.residuals(fits)
        used = np.flatnonzero(self._train_mask & ~excluded_mask & np.isfinite(residuals))
        curve_indices, groups = curve_indices[used], self.groups.numbers[used]
        jacobian = _compute_jacobian(_select_curves(fits.curves, curve_indices), self.groups.doses[groups]) / np.sqrt(
            self.variances[groups, None]
        )
        information = np.zeros((len(series), len(PARAMETERS), len(PARAMETERS)))
        np.add.at(information, curve_indices, jacobian[:, :, None] * jacobian[:, None, :])
        df = np.bincount(curve_indices, minlength=len(series)) - len(PARAMETERS)
        df = np.where(np.isfinite(fits.ec50) & (df > 0), df, np.nan)
        dispersion = np.bincount(curve_indices, residuals[used] ** 2, len(series)) / df
        with np.errstate(all="ignore"):
            # By Cramer's rule, so that a curve that the data do not fix has no interval, and raises nothing.
            variances = np.linalg.det(information[:, 1:, 1:]) / np.linalg.det(information)
            half_width = stdtrit(df, (1 + CONFIDENCE) / 2) * np.sqrt(dispersion * variances)
            return fits.ec50[:, None] * np.exp(half_width[:, None] * [-1, 1])

    def interpolate_doses(self, excluded_mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each group without a dose: the series of its standards or -1, and the dose that gives its mean.

        Below the lowest standard that dose is 0, and above the highest it is infinite.
        """
        series, doses = self._match_standards(), np.full(len(self.groups), np.nan)
        unknown_groups = np.flatnonzero(series >= 0)
        if not len(unknown_groups):
            return series, doses
        fits, series_indices = self.fit(np.arange(self.count), excluded_mask), series[unknown_groups]
        curves, means = (
            _select_curves(fits.curves, series_indices),
            self._compute_means(self._query_mask & ~excluded_mask)[0][unknown_groups],
        )
        doses_by_series = pd.Series(np.where(self.groups.doses > 0, self.groups.doses, np.nan)).groupby(
            self.groups.series
        )
        lowest, highest = curves.at(doses_by_series.agg(["min", "max"]).loc[series_indices].to_numpy()).T
        fraction = (means - lowest) / np.where(fits.has_curve[series_indices], highest - lowest, np.nan)
        interpolated = curves.compute_inverse(means[:, None])[:, 0]
        doses[unknown_groups] = np.select(
            [fraction < 0, fraction <= 1, fraction > 1], [0, interpolated, np.inf], np.nan
        )
        return series, doses

    def _match_standards(self) -> np.ndarray:
        """(groups,) the one series that shares such labels as the target with a group that has no dose, or -1.

        A label that only standards have, such as “Standard”, is passed over. Batches may each need their own curve.
        """
        series = np.full(len(self.groups), -1)
        labels = self.groups.labels
        unknown = (self.groups.series < 0) & (labels[self._dose] == "").to_numpy() & (not self._has_batches)
        shared = [
            name
            for name, column_labels in self._series_labels.items()
            if labels[name][unknown].isin(column_labels).any()
        ]
        if not shared:
            return np.where(unknown & (self.count == 1), 0, series)
        keys = self._series_labels[shared].drop_duplicates(keep=False)
        curve_indices = pd.MultiIndex.from_frame(keys).get_indexer(pd.MultiIndex.from_frame(labels[shared]))
        return np.where(unknown, np.append(keys.index, -1)[curve_indices], series)

    def _compute_means(self, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        by_group = pd.Series(np.where(used, self.values, np.nan)).groupby(self.groups.numbers)
        return by_group.mean().to_numpy(), by_group.count().to_numpy()

    def _get_series_labels(self) -> pd.DataFrame:
        """Return one row per series, with the conditions that are constant within each."""
        on_series = self.groups.series >= 0
        by_series = self.groups.labels[on_series].groupby(self.groups.series[on_series])
        shared = [name for name in self.groups.labels if name != self._dose and by_series[name].nunique().max() == 1]
        return by_series.first()[shared]

    def _get_variances_and_curve_mask(self, result: Result, measurement: int) -> tuple[np.ndarray, np.ndarray]:
        """For each group: the variance of one value, and whether it was judged against a curve."""
        regression = get_regression(result)
        if regression is None or measurement not in regression.column_indices:
            return np.ones(len(self.groups)), np.zeros(len(self.groups), bool)
        index = int(np.searchsorted(regression.column_indices, measurement))
        jacobian = regression.responses[index].transform.compute_slopes(regression.predicted[:, index])
        cells = {
            "variance": (regression.noise_scale[:, index] / jacobian) ** 2,
            "on_curve": regression.on_dose_curve[:, index],
        }
        by_group = pd.DataFrame(cells).groupby(self.groups.numbers)
        variances = by_group["variance"].median()
        return variances.fillna(variances.median()).to_numpy(), by_group["on_curve"].any().to_numpy()


def get_dose_response(result: Result, measurement: int) -> DoseResponse:
    return get_or_compute(result, ("dose response", measurement), lambda: DoseResponse(result, measurement))


def _select_curves(curves: DoseCurves, curve_indices: np.ndarray) -> DoseCurves:
    return DoseCurves(*(part[curve_indices] for part in vars(curves).values()))


def _compute_jacobian(curves: DoseCurves, doses: np.ndarray) -> np.ndarray:
    """Return the derivative of each dose's curve by each of PARAMETERS, shape (n_doses, 4)."""
    values, steps = (
        curves.at(doses[:, None]),
        (DIFFERENCE_STEP, DIFFERENCE_STEP, curves.rise, curves.rise),
    )  # it is linear in the last two
    jacobian = []
    for name, step in zip(PARAMETERS, steps, strict=True):
        perturbed = replace(curves, **{name: getattr(curves, name) + step})
        with np.errstate(all="ignore"):
            jacobian.append((perturbed.at(doses[:, None]) - values)[:, 0] / step)
    return np.column_stack(jacobian)
