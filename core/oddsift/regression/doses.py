"""Lines and four-parameter logistic curves through many dose series at once.

Every curve is `low + rise * basis(dose)`. Arrays are (series, doses), padded with weights of 0.
"""

from dataclasses import dataclass

import numpy as np

LINE, LOG_LINE, LOGISTIC = range(3)
MIN_CURVE_DOSE_COUNT = 4
MIN_LOGISTIC_DOSE_COUNT = 5
INITIAL_SLOPES = (0.6, 1.0, 1.7, 3.0)  # Hill slopes
MIN_SLOPE = 0.2
MAX_SLOPE = 8.0
INITIAL_MIDPOINTS = np.linspace(-0.3, 1.3, 17)  # initial EC50s, as fractions of the range of log doses
MAX_LOG_EC50_SHIFT = 15.0  # natural logarithms beyond the doses, where the curve is a power law in all but name
OUTLIER_Z_THRESHOLD = 4.0  # the loss of a larger residual is truncated
REWEIGHTINGS = 4
ITERATION_COUNT = 10
# The logistic's two further parameters must gain this much deviance: they do by chance once in 20 times.
LOGISTIC_MARGIN = 6.0
# Prior standard deviations of log EC50 and log slope.
PRIOR_SCALES = np.array([4.0, 0.7])


@dataclass(frozen=True, eq=False)
class DoseCurves:
    """Arrays are (series,)."""

    forms: np.ndarray
    low: np.ndarray  # at a dose of zero; for a line in the logarithm, at a dose of 1
    rise: np.ndarray
    log_ec50: np.ndarray
    slope: np.ndarray

    def at(self, doses: np.ndarray) -> np.ndarray:
        """`doses` is (series, points)."""
        return self.low[:, None] + self.rise[:, None] * _compute_basis(self.forms, self.log_ec50, self.slope, doses)

    def compute_inverse(self, values: np.ndarray) -> np.ndarray:
        """Return the doses at which the curves take `values`, or NaN beyond a curve's asymptotes."""
        with np.errstate(all="ignore"):
            fraction = (values - self.low[:, None]) / self.rise[:, None]
            logistic = np.exp(self.log_ec50[:, None] + np.log(fraction / (1 - fraction)) / self.slope[:, None])
            return np.choose(self.forms[:, None], [fraction, np.exp(fraction), logistic])

    @property
    def parameters(self) -> np.ndarray:
        return np.where(self.forms == LOGISTIC, 4, 2)


def fit_least_absolute_curves(doses: np.ndarray, values: np.ndarray, weights: np.ndarray) -> DoseCurves:
    """The curves with the least absolute residuals. A minority of wrong values hardly moves them."""
    curves = _search_grid(doses, values, weights, REWEIGHTINGS)
    for _ in range(REWEIGHTINGS):
        irls_weights = _compute_irls_weights(np.abs(values - curves.at(doses)) * np.sqrt(weights), weights)
        curves = _refine_curves(curves, doses, values, irls_weights, iteration_count=2)
    return curves


def fit_robust_curves(doses: np.ndarray, values: np.ndarray, weights: np.ndarray) -> DoseCurves:
    """Return curves that one wrong value does not move.

    On the shoulder of a curve, least absolute residuals would sooner bend to a wrong value than to its neighbour. So
    the furthest value and each of its neighbours are left out in turn, and the curve nearest to the rest is kept.
    """
    best = fit_least_absolute_curves(doses, values, weights)
    abs_residuals = np.abs(values - best.at(doses)) * np.sqrt(weights)
    scale = np.quantile(abs_residuals[weights > 0], 0.75) + 1e-300

    def compute_losses(curves: DoseCurves) -> np.ndarray:
        z = (np.abs(values - curves.at(doses)) * np.sqrt(weights)).clip(max=OUTLIER_Z_THRESHOLD * scale) / scale
        return (z**2).sum(axis=1) + (curves.forms == LOGISTIC) * (np.log(curves.slope) / PRIOR_SCALES[1]) ** 2

    if abs_residuals.max() <= OUTLIER_Z_THRESHOLD * scale:
        return best
    ranks = np.argsort(np.argsort(np.where(weights > 0, doses, np.inf), axis=1), axis=1)
    furthest_ranks = ranks[np.arange(len(doses)), abs_residuals.argmax(axis=1), None]
    for step in (-1, 0, 1):
        trial = fit_least_absolute_curves(doses, values, weights * (ranks != furthest_ranks + step))
        best = _select_curves(compute_losses(trial) < compute_losses(best), trial, best)
    return best


def fit_curves(doses: np.ndarray, values: np.ndarray, weights: np.ndarray) -> tuple[DoseCurves, np.ndarray]:
    """Weighted least squares, with `weights` as one over each value's variance. Also the variance of each curve."""
    grid = _search_grid(doses, values, weights, 0, forms=(LOGISTIC,))
    logistic, line = (
        _refine_curves(grid, doses, values, weights),
        _search_grid(doses, values, weights, 0, (LINE, LOG_LINE)),
    )
    logistic_deviance, line_deviance = (
        _compute_deviance(operand, doses, values, weights) for operand in (logistic, line)
    )
    count = (weights > 0).sum(axis=1)
    noise = np.maximum(logistic_deviance / (count - 4).clip(1), 1)
    is_logistic = (line_deviance - logistic_deviance > LOGISTIC_MARGIN * noise) & (count >= MIN_LOGISTIC_DOSE_COUNT)
    curves = _select_curves(is_logistic, logistic, line)
    jacobian = compute_derivatives(curves, doses)
    covariances = np.linalg.inv(_compute_information(jacobian, weights))
    return curves, np.einsum("sdi,sij,sdj->sd", jacobian, covariances, jacobian)


def _compute_basis(forms: np.ndarray, log_ec50: np.ndarray, slope: np.ndarray, doses: np.ndarray) -> np.ndarray:
    logs = _compute_log_doses(doses)
    logistic = 1 / (1 + np.exp((slope[..., None] * (log_ec50[..., None] - logs)).clip(-300, 300)))
    return np.where(forms[..., None] == LOGISTIC, logistic, np.where(forms[..., None] == LINE, doses, logs))


def _compute_log_doses(doses: np.ndarray) -> np.ndarray:
    return np.log(doses.clip(1e-300))


@np.errstate(over="ignore", invalid="ignore")  # near the float limit, a start that overflows is not selected
def _search_grid(
    doses: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    reweightings: int,
    forms: tuple[int, ...] = (LINE, LOG_LINE, LOGISTIC),
) -> DoseCurves:
    used, logs = weights > 0, _compute_log_doses(doses)
    first = np.min(logs, axis=1, where=used & (doses > 0), initial=700)
    last = np.maximum(np.max(logs, axis=1, where=used, initial=-700), first)
    starts = [(form, 0.0, 1.0) for form in forms if form != LOGISTIC]
    starts += [
        (LOGISTIC, midpoint, slope) for midpoint in INITIAL_MIDPOINTS for slope in INITIAL_SLOPES if LOGISTIC in forms
    ]
    form, midpoint, slope = (np.tile(part[:, None], len(doses)) for part in np.array(starts).T)
    log_ec50 = first + midpoint * (last - first)
    bases, irls_weights = _compute_basis(form, log_ec50, slope, doses), weights  # (starts, series, doses)
    for _ in range(reweightings + 1):
        total = irls_weights.sum(axis=-1, keepdims=True) + 1e-300
        basis_mean, mean = ((irls_weights * operand).sum(axis=-1, keepdims=True) / total for operand in (bases, values))
        centred = bases - basis_mean
        rise = (irls_weights * centred * (values - mean)).sum(axis=-1) / (
            (irls_weights * centred**2).sum(axis=-1) + 1e-300
        )
        abs_residuals = np.abs(values - mean - rise[..., None] * centred) * np.sqrt(weights)
        irls_weights = _compute_irls_weights(abs_residuals, weights)
    losses = (abs_residuals if reweightings else abs_residuals**2).sum(axis=-1)
    losses[(form == LOG_LINE) & (used & (doses <= 0)).any(axis=1)] = np.inf
    if reweightings:  # few doses would bend to any value
        losses[(form == LOGISTIC) & (used.sum(axis=1) < MIN_LOGISTIC_DOSE_COUNT)] = np.inf
    best = (losses.argmin(axis=0), np.arange(len(doses)))
    low = np.broadcast_to(mean, basis_mean.shape)[..., 0] - rise * basis_mean[..., 0]
    return DoseCurves(form[best].astype(int), low[best], rise[best], log_ec50[best], slope[best])


def _compute_irls_weights(abs_residuals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weights under which least squares minimises absolute residuals, scaled to a mean residual of 1."""
    mean_residual = abs_residuals.mean(axis=-1, keepdims=True) + 1e-50
    return weights / (mean_residual * (abs_residuals + mean_residual / 10))


def _refine_curves(
    curves: DoseCurves,
    doses: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    iteration_count: int = ITERATION_COUNT,
) -> DoseCurves:
    """Run Levenberg-Marquardt iterations, accepting each step only where it lowers the deviance."""
    deviance, damping = _compute_deviance(curves, doses, values, weights), np.full(len(doses), 1e-3)
    start = curves.log_ec50
    for _ in range(iteration_count):
        jacobian = compute_derivatives(curves, doses)
        information = _compute_information(jacobian, weights) * (1 + damping[:, None, None] * np.eye(4))
        gradient = np.einsum("sdi,sd->si", jacobian, weights * (values - curves.at(doses)))
        low, rise, log_ec50, log_slope = np.linalg.solve(information, gradient[..., None])[..., 0].T
        trial = DoseCurves(
            curves.forms,
            curves.low + low,
            curves.rise + rise,
            (curves.log_ec50 + log_ec50).clip(start - MAX_LOG_EC50_SHIFT, start + MAX_LOG_EC50_SHIFT),
            (curves.slope * np.exp(log_slope.clip(-1, 1))).clip(MIN_SLOPE, MAX_SLOPE),
        )
        trial_deviance = _compute_deviance(trial, doses, values, weights)
        improved_mask = trial_deviance < deviance
        curves, deviance = _select_curves(improved_mask, trial, curves), np.fmin(trial_deviance, deviance)
        damping *= np.where(improved_mask, 0.1, 10)
    return curves


def _compute_deviance(curves: DoseCurves, doses: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (weights * (values - curves.at(doses)) ** 2).sum(axis=1)


def compute_derivatives(curves: DoseCurves, doses: np.ndarray) -> np.ndarray:
    """Return the derivatives by `low`, `rise`, log EC50 and log slope, shape (n_series, n_doses, 4)."""
    basis = _compute_basis(curves.forms, curves.log_ec50, curves.slope, doses)
    steepness = np.where(curves.forms == LOGISTIC, curves.rise * curves.slope, 0)[:, None] * basis * (1 - basis)
    distance = _compute_log_doses(doses) - curves.log_ec50[:, None]
    return np.stack([np.ones_like(basis), basis, -steepness, steepness * distance], axis=-1)


def _compute_information(jacobian: np.ndarray, weights: np.ndarray) -> np.ndarray:
    information = np.einsum("sdi,sd,sdj->sij", jacobian, weights, jacobian)
    return information * (1 + 1e-9 * np.eye(4)) + np.diag([1e-200, 1e-200, *PRIOR_SCALES**-2])


def _select_curves(first_mask: np.ndarray, first: DoseCurves, second: DoseCurves) -> DoseCurves:
    pairs = zip(vars(first).values(), vars(second).values(), strict=True)
    return DoseCurves(*(np.where(first_mask, one, other) for one, other in pairs))
