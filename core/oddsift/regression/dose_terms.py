"""Parametric dose curves as terms of the model.

A line or a logistic curve is fitted robustly to each series. Its value and its derivatives by its parameters become the
features of a term, so that the mixed model adjusts the curve and counts the degrees of freedom that it uses.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from oddsift.regression import doses
from oddsift.regression.doses import DoseCurves
from oddsift.regression.predictors import Predictors, cross_codes
from oddsift.regression.terms import Term, TermKind, encode_grouping
from oddsift.regression.transforms import Transform

MIN_DOSE_COUNT = 5  # a logistic curve passes through any four
# A robust logistic curve passes through four of about ten doses, so this quantile of all the absolute residuals is
# about one standard deviation of the others.
ONE_SD_QUANTILE = 0.75
OFF_CURVE_Z_THRESHOLD = 6.0
# Each dose is pipetted once, so its replicates share some error. A series follows its curve if it misses it by at most
# so many standard deviations of the noise, or by this fraction of the series' own.
MAX_MISFIT_Z, MAX_MISFIT_FRACTION = 2.0, 0.15


@dataclass(frozen=True, eq=False)
class DoseCurveBasis:
    dose_column: str
    grouping: tuple[str, ...]
    series_keys: np.ndarray  # (n_series, len(grouping)) the level codes of each series
    curves: DoseCurves
    transform: Transform
    centre: float = 0.0
    scale: float = 1.0

    def find_series(self, predictors: Predictors) -> np.ndarray:
        """Return each row's index among the curves, or -1 for a row on none."""
        count = len(self.series_keys)
        factors = [
            np.append(keys, predictors.get_codes(name))
            for name, keys in zip(self.grouping, self.series_keys.T, strict=True)
        ]
        series = cross_codes(factors, count + predictors.row_count)[count:]
        return np.where((series < count) & ~np.isnan(predictors.get_positions(self.dose_column)), series, -1)

    def compute_curve_values(self, predictors: Predictors) -> np.ndarray:
        """Return the curves' values as measured, NaN for a row on none."""
        series, curves, positions = self._select_curves(predictors)
        return np.where(series >= 0, curves.at(positions)[:, 0], np.nan)

    def evaluate(self, predictors: Predictors) -> np.ndarray:
        series, curves, positions = self._select_curves(predictors)
        values = curves.at(positions)
        # Each derivative is scaled to a plausible change of its parameter.
        changes = np.column_stack([np.abs(curves.rise), np.abs(curves.rise), np.ones((len(series), 2))])
        derivatives = (
            doses.compute_derivatives(curves, positions)[:, 0] * changes * self.transform.compute_slopes(values)
        )
        features = np.hstack([self.transform.apply(values) - self.centre, derivatives / 4]) / self.scale
        return np.column_stack([np.ones(len(series)), features.clip(-1e3, 1e3)]) * (series >= 0)[:, None]

    def _select_curves(self, predictors: Predictors) -> tuple[np.ndarray, DoseCurves, np.ndarray]:
        series = self.find_series(predictors)
        curves = DoseCurves(*(parameter[series] for parameter in vars(self.curves).values()))
        return series, curves, np.nan_to_num(predictors.get_positions(self.dose_column))[:, None]


def build_dose_terms(
    terms: Sequence[Term], predictors: Predictors, values: np.ndarray, dose_column: str, transforms: Sequence[Transform]
) -> tuple[list[Term], np.ndarray]:
    """Return a term for each grouping that has curves over `dose_column` among `terms`, on the linear and logarithmic
    of `transforms`; and a mask of the rows whose whole dose is off the curves that fit best."""
    curves = [term for term in terms if term.numeric_columns == (dose_column,) and term.kind is TermKind.SMOOTH]
    dose_terms, off_curve_mask, min_scale = [], np.zeros(len(values), bool), np.inf
    for grouping in dict.fromkeys(term.factor_columns for term in curves):
        for transform in transforms[:2]:
            if fitted := _fit_basis(predictors, values, dose_column, grouping, transform):
                basis, mask, scale = fitted
                dose_terms.append(Term(TermKind.DOSE_CURVE, grouping, basis, (dose_column,)))
                if scale < min_scale:
                    off_curve_mask, min_scale = mask, scale
    return dose_terms, off_curve_mask


def find_rows_on_curve(
    curve_terms: Sequence[Term],
    predictors: Predictors,
    fitted: np.ndarray,
    noise_scales: np.ndarray,
    transform: Transform,
) -> np.ndarray:
    """Return a mask of the rows whose series follows one of `curve_terms` about as closely as the model's `fitted`
    values, which are on the scale of `transform`."""
    on_curve_mask = np.zeros(len(fitted), bool)
    for term in curve_terms:
        assert isinstance(term.basis, DoseCurveBasis)
        misfits = fitted - transform.apply(term.basis.compute_curve_values(predictors))
        frame = pd.DataFrame({"misfit": misfits, "fitted": fitted, "noise": noise_scales}).dropna()
        by_series = frame.groupby(term.basis.find_series(predictors)[frame.index])
        tolerances = np.maximum(
            MAX_MISFIT_Z * by_series["noise"].transform("mean"),
            MAX_MISFIT_FRACTION * by_series["fitted"].transform("std"),
        )
        on_curve_mask[frame.index] |= (by_series["misfit"].transform("std") <= tolerances).to_numpy()
    return on_curve_mask


def _fit_basis(
    predictors: Predictors, values: np.ndarray, dose_column: str, grouping: tuple[str, ...], transform: Transform
) -> tuple[DoseCurveBasis, np.ndarray, float] | None:
    """Return the basis, the mask of rows whose dose is off its curve, and the residual scale in measured units."""
    frame = pd.DataFrame(
        {
            "series": encode_grouping(grouping, predictors),
            "dose": predictors.get_positions(dose_column),
            "value": values,
        }
    )
    frame = frame[frame.groupby("series")["dose"].transform("nunique").ge(MIN_DOSE_COUNT) & frame["dose"].notna()]
    if frame.empty:
        return None
    by_dose = frame.groupby(["series", "dose"])["value"]
    cells = by_dose.agg(["median", "size"]).reset_index()
    series, steps = pd.factorize(cells["series"])[0], cells.groupby("series").cumcount().to_numpy()
    medians = cells["median"].to_numpy()
    padded_doses, padded_medians, weights = np.zeros((3, series.max() + 1, steps.max() + 1))
    padded_doses[series, steps], padded_medians[series, steps] = cells["dose"], medians
    weights[series, steps] = transform.compute_slopes(medians) ** 2
    curves = doses.fit_robust_curves(padded_doses, padded_medians, weights)
    abs_residuals = np.abs(transform.apply(medians) - transform.apply(curves.at(padded_doses)[series, steps]))
    replicate_deviations = np.abs(transform.apply(frame["value"]) - transform.apply(by_dose.transform("median")))
    scale = max(np.quantile(abs_residuals, ONE_SD_QUANTILE), np.quantile(replicate_deviations, ONE_SD_QUANTILE))
    off_curve_mask = np.zeros(len(values), bool)
    off_curve_mask[frame.index] = (abs_residuals > OFF_CURVE_Z_THRESHOLD * scale)[by_dose.ngroup()]
    first_rows = frame.index.to_series().groupby(frame["series"]).first().to_numpy()
    keys = np.array([predictors.get_codes(name)[first_rows] for name in grouping], int).reshape(-1, len(first_rows)).T
    transformed = transform.apply(medians)
    basis = DoseCurveBasis(dose_column, grouping, keys, curves, transform, transformed.mean(), transformed.std() or 1)
    row_residuals = np.hypot(abs_residuals[by_dose.ngroup()], replicate_deviations)
    winsorised_sd = np.sqrt(np.mean(np.minimum(row_residuals, OFF_CURVE_Z_THRESHOLD * scale) ** 2))
    mean_slope = np.exp(np.log(transform.compute_slopes(frame["value"].to_numpy())).mean())
    return basis, off_curve_mask, float(winsorised_sd / mean_slope)
