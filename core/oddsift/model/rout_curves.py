"""ROUT with a dose curve as its model (Motulsky and Brown 2006).

The curve minimises the Lorentzian merit, sum(log(1 + (residual / RSDR)²)), without weights. RSDR, the robust standard
deviation of the residuals, is estimated again after each fit.
"""

from dataclasses import replace

import numpy as np

from oddsift.calibration.classical import StatisticsAndLevels, compute_rout_levels, compute_rsdr
from oddsift.regression.doses import DoseCurves, fit_curves, fit_least_absolute_curves

MAX_ITERATIONS = 20
RSDR_TOLERANCE = 1e-3  # relative change at which the fit has converged
MIN_RSDR = 1e-6  # of the values' range: what an exact curve leaves is the optimiser's error


def run_rout_on_curve(doses: np.ndarray, values: np.ndarray) -> StatisticsAndLevels:
    """Return each value's statistic and the lowest Q at which it is an outlier. All have shape (n_values,)."""
    standardized = (values - np.median(values)) / (np.ptp(values) or 1)
    curve = _fit_initial_curve(doses, standardized)
    parameter_count, previous_rsdr = int(curve.parameters[0]), np.inf
    for _ in range(MAX_ITERATIONS):
        rsdr = max(compute_rsdr(standardized - curve.at(doses[None])[0], parameter_count), MIN_RSDR)
        if abs(rsdr - previous_rsdr) <= RSDR_TOLERANCE * rsdr:
            break
        curve, previous_rsdr = _minimize_lorentzian_merit(curve, doses, standardized, rsdr), rsdr
    statistics = np.abs(standardized - curve.at(doses[None])[0]) / rsdr
    return statistics, compute_rout_levels(statistics, parameter_count)


def _fit_initial_curve(doses: np.ndarray, values: np.ndarray) -> DoseCurves:
    """Choose between a line and a logistic, with weights that keep outliers from deciding."""
    curve = fit_least_absolute_curves(doses[None], values[None], np.ones((1, len(values))))
    residuals = values - curve.at(doses[None])[0]
    rsdr = max(compute_rsdr(residuals, int(curve.parameters[0])), MIN_RSDR)
    return fit_curves(doses[None], values[None], 1 / (rsdr**2 + residuals[None] ** 2))[0]


def _minimize_lorentzian_merit(curve: DoseCurves, doses: np.ndarray, values: np.ndarray, rsdr: float) -> DoseCurves:
    from scipy.optimize import least_squares

    names = ("low", "rise", "log_ec50", "slope")[: curve.parameters[0]]

    def build_curve(parameters: np.ndarray) -> DoseCurves:
        return replace(curve, **dict(zip(names, parameters[:, None], strict=True)))

    def compute_residuals(parameters: np.ndarray) -> np.ndarray:
        return (values - build_curve(parameters).at(doses[None])[0]) / rsdr

    initial = np.concatenate([getattr(curve, name) for name in names])
    return build_curve(least_squares(compute_residuals, initial, loss="cauchy", x_scale="jac").x)
