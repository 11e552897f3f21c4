"""The candidate distributions of a column: Box-Cox transforms crossed with Student tails, fitted with censoring.

Arrays have shape (transforms, tails, columns) unless stated otherwise.
"""

from dataclasses import dataclass, fields

import numpy as np
from scipy import special

from oddsift.calibration import constants
from oddsift.calibration.rates import convert_t_to_z

TAIL_DFS = constants.TAIL_DFS[:, None]
LOG_NORMALISER = special.gammaln((TAIL_DFS + 1) / 2) - special.gammaln(TAIL_DFS / 2) - np.log(TAIL_DFS * np.pi) / 2
EM_ITERATION_COUNT = 4  # from the moments, the likelihood is then within a hundredth of its maximum
MAX_ABS_Z = 1e15  # standardised values are capped here, which keeps their squares finite in single precision
# Within these limits the normal approximation is within 0.5% of the tail probability.
MAX_APPROXIMATED_T = 2.0
MIN_APPROXIMATED_DF = 2.5
NEGLIGIBLE_WEIGHT = 1e-12


@dataclass(frozen=True, eq=False)
class WeightedSample:
    """Sorted columns, as (points, columns). A point of a long column stands for several values."""

    values: np.ndarray
    weights: np.ndarray  # 0 past the end of a column with missing values
    resolutions: np.ndarray  # (columns,) the precision of recording
    min_scales: np.ndarray  # (columns,)

    def select_columns(self, columns: np.ndarray | slice) -> WeightedSample:
        return WeightedSample(*(getattr(self, field.name)[..., columns] for field in fields(self)))


@dataclass(frozen=True, eq=False)
class Candidates:
    medians: np.ndarray  # (columns,)
    curvatures: np.ndarray  # (transforms, columns): 1 / the distance from the transform's origin to the median
    knees: np.ndarray  # (transforms, columns): within this fraction of that distance of the origin, it is linear
    centres: np.ndarray
    scales: np.ndarray  # predictive, so they include the uncertainty of the centre
    dfs: np.ndarray  # likewise
    log_likelihoods: np.ndarray

    def select_columns(self, columns: np.ndarray | slice) -> Candidates:
        return Candidates(*(getattr(self, field.name)[..., columns] for field in fields(self)))

    def set_columns(self, columns: np.ndarray, other: Candidates) -> None:
        for field in fields(self):
            getattr(self, field.name)[..., columns] = getattr(other, field.name)

    @np.errstate(over="ignore")  # beside a constant, any other value is infinitely far out
    def compute_upper_tails(
        self, values: np.ndarray, columns: np.ndarray, weights: np.ndarray, side: np.ndarray
    ) -> np.ndarray:
        """Return the tail probability of each of `values` on its `side` (1 or -1), averaged with `weights`."""
        probabilities = np.zeros(len(values))
        for transform_index, power in enumerate(constants.POWERS):
            active_indices = np.flatnonzero((weights[transform_index].sum(axis=0) > NEGLIGIBLE_WEIGHT)[columns])
            active_columns = columns[active_indices]
            scaled, _ = apply_box_cox(
                values[active_indices] - self.medians[active_columns],
                self.curvatures[transform_index, active_columns],
                self.knees[transform_index, active_columns],
                power,
            )
            for tail in range(len(TAIL_DFS)):
                used = weights[transform_index, tail, active_columns] > NEGLIGIBLE_WEIGHT
                index = (transform_index, tail, active_columns[used])
                t_values = side[active_indices[used]] * (scaled[used] - self.centres[index]) / self.scales[index]
                probabilities[active_indices[used]] += weights[index] * _compute_student_tails(
                    t_values, self.dfs[index]
                )
        return probabilities


def _compute_student_tails(t_values: np.ndarray, dfs: np.ndarray) -> np.ndarray:
    """Return upper tail probabilities: exact in the tail, and by a six times faster approximation elsewhere."""
    tails = special.ndtr(-convert_t_to_z(t_values, dfs))
    exact = (t_values > MAX_APPROXIMATED_T) | (dfs < MIN_APPROXIMATED_DF)
    tails[exact] = special.stdtr(dfs[exact], -t_values[exact])
    return tails


def apply_box_cox(
    centred: np.ndarray, curvature: np.ndarray, knee: np.ndarray, power: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the transformed values, with slope 1 at the median, and the logarithm of the slope at each."""
    if power == 1:
        return centred, np.zeros_like(centred)
    relative = centred * curvature
    logs = np.log1p(np.maximum(relative, knee - 1))
    curved = np.expm1(power * logs) / power if power else logs
    straight = np.minimum(relative - (knee - 1), 0) * knee ** (power - 1)
    return np.divide(curved + straight, curvature, out=centred.copy(), where=curvature != 0), (power - 1) * logs


@np.errstate(over="ignore")  # a constant column has next to no unit; what overflows is clipped
def fit_candidates(
    sample: WeightedSample,
    inlier_mask: np.ndarray,
    left_censored_counts: np.ndarray,
    right_censored_counts: np.ndarray,
    residual_df_fraction: float,
) -> Candidates:
    """Fit the candidates to the points in `inlier_mask`, which are contiguous in each column.

    `left_censored_counts` and `right_censored_counts` give the number of further values below and above them.
    """
    weights = sample.weights * inlier_mask
    count = weights.sum(axis=0)
    medians, curvatures, knees = _fit_origins(sample, inlier_mask)
    centred = np.where(weights > 0, sample.values - medians, 0)
    # Single precision halves the time, and in units of the column's own size it is ample.
    unit = np.maximum((weights * np.abs(centred)).sum(axis=0) / count, sample.min_scales) + 1e-300
    ends = _find_censoring_points(sample, inlier_mask, medians) - medians
    fitted = []
    for curvature, knee, power in zip(curvatures, knees, constants.POWERS, strict=True):
        scaled, log_slopes = apply_box_cox(centred, curvature, knee, power)
        points = (scaled / unit).clip(-MAX_ABS_Z, MAX_ABS_Z).astype(np.float32)
        min_scales = np.maximum(sample.min_scales / unit, 1e-6)
        edges = (apply_box_cox(ends, curvature, knee, power)[0] / unit).clip(-MAX_ABS_Z, MAX_ABS_Z)
        centres, scales, fits = _fit_tails(
            points,
            weights.astype(np.float32),
            edges,
            np.array([left_censored_counts, right_censored_counts]),
            min_scales,
        )
        fitted.append((centres * unit, scales * unit, fits + (weights * log_slopes).sum(axis=0)))
    centres, scales, log_likelihoods = map(np.array, zip(*fitted, strict=True))
    log_likelihoods[-1] -= np.where(count < constants.MIN_FITTED_ORIGIN_VALUE_COUNT, np.inf, 0)
    knees[-1] = 1  # the fitted origin may explain the long tail, but never lowers p in the short one
    # The same for an origin at zero, once a value is negative
    knees[:, (curvatures[0] > 0) & (sample.values[0] < 0)] = 1
    df = np.maximum(count - 1, 1)
    # Student's predictive distribution, exact for the normal candidate without censoring.
    inflation = np.sqrt((count + 1) / df)
    if residual_df_fraction < 1:  # residuals from a design, whose transform and variance function were fitted too
        df = df * residual_df_fraction
        df = np.maximum(df - constants.TREND_DF, df * constants.MIN_RETAINED_DF_FRACTION).clip(1)
    dfs = np.broadcast_to(1 / (1 / TAIL_DFS + 1 / df), centres.shape).copy()
    return Candidates(medians, curvatures, knees, centres, scales * inflation, dfs, log_likelihoods)


def _fit_origins(sample: WeightedSample, inlier_mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the medians, and each transform's curvature and knee.

    The origin of the powers is zero for non-negative columns, or a nearby natural ceiling.
    """
    low, medians, high = (
        compute_weighted_quantiles(sample, probability, inlier_mask) for probability in (0.1, 0.5, 0.9)
    )
    origins = np.where(compute_weighted_quantiles(sample, constants.MAX_NEGATIVE_FRACTION) >= 0, 0, np.nan)
    for ceiling in constants.NATURAL_CEILINGS:
        is_near = (compute_weighted_quantiles(sample, 1.0) <= ceiling) & (
            medians > constants.NEAR_CEILING_FRACTION * ceiling
        )
        origins[is_near] = ceiling
    origin_distances = medians - origins
    natural = np.divide(
        1,
        origin_distances,
        out=np.zeros_like(origin_distances),
        where=np.abs(origin_distances) > np.maximum(sample.resolutions / 2, 1e-300),
    )
    # A value recorded at the origin is anything within half a step of it.
    natural_knee = np.abs(natural * sample.resolutions / 2).clip(1e-9, 1)
    # The origin from which the three quantiles are evenly spaced on a logarithmic scale.
    under, over = medians - low + sample.min_scales, high - medians + sample.min_scales
    fitted = np.where(np.minimum(under, over) > 1e-300, 1 / np.maximum(under, 1e-300) - 1 / np.maximum(over, 1e-300), 0)
    copies = (len(constants.POWERS) - 1, 1)
    knees = np.vstack([np.tile(natural_knee, copies), np.full_like(fitted, constants.FITTED_ORIGIN_KNEE)])
    return medians, np.vstack([np.tile(natural, copies), fitted]), knees


def _find_censoring_points(sample: WeightedSample, inlier_mask: np.ndarray, medians: np.ndarray) -> np.ndarray:
    """Return the midpoints between inliers and censored values, below and above, of shape (2, columns)."""
    points = []
    for side in (-1, 1):
        outward = np.where(sample.weights > 0, side * (sample.values - medians), np.nan)
        last = np.fmax.reduce(np.where(inlier_mask, outward, np.nan))
        first = np.fmin.reduce(np.where(~inlier_mask & (outward >= 0), outward, np.nan))
        points.append(medians + side * (last + np.fmax(first, last)) / 2)
    return np.array(points)


def compute_weighted_quantiles(
    sample: WeightedSample, probability: float, inlier_mask: np.ndarray | bool = True
) -> np.ndarray:
    totals = np.cumsum(sample.weights * inlier_mask, axis=0)
    return sample.values[(totals >= probability * totals[-1]).argmax(axis=0), np.arange(totals.shape[1])]


def _fit_tails(
    points: np.ndarray, weights: np.ndarray, ends: np.ndarray, censored_counts: np.ndarray, min_scales: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the centres, scales and log-likelihoods, each of shape (tails, columns), fitted by EM."""
    count = weights.sum(axis=0)
    sides = np.array([-1, 1])[:, None, None]
    ends, censored_counts = ends[:, None], censored_counts[:, None]
    centres = np.tile((weights * points).sum(axis=0) / count, (len(TAIL_DFS), 1))
    scales = np.sqrt((weights * (points - centres[0]) ** 2).sum(axis=0) / count) * np.sqrt(1 - 1 / TAIL_DFS)
    dfs = TAIL_DFS[:, None].astype(np.float32)
    for iteration in range(EM_ITERATION_COUNT + 1):
        scales = np.maximum(scales, min_scales)
        t_values = (points - centres[:, None].astype(np.float32)) / scales[:, None].astype(np.float32)
        squares = t_values**2
        edges = sides * (ends - centres) / scales
        log_survival, hazards = _compute_log_survival(edges, censored_counts)
        censored = np.minimum(censored_counts, _compute_max_exceedance_count(count, np.exp(log_survival)))
        if iteration == EM_ITERATION_COUNT:
            break
        em_weights = weights * (dfs + 1) / (dfs + squares)
        # The expected contribution of a censored value follows from the density at the edge, by integration by parts.
        mass = em_weights.sum(axis=1) + censored.sum(axis=0)
        shift = ((em_weights * t_values).sum(axis=1) + (censored * sides * hazards).sum(axis=0)) / mass
        weighted_squares = (em_weights * squares).sum(axis=1) + (censored * (1 + edges * hazards)).sum(axis=0)
        centres = centres + scales * shift
        scales = scales * np.sqrt(np.maximum(weighted_squares / mass - shift**2, 0))
    densities = count * (LOG_NORMALISER - np.log(scales))
    densities -= (TAIL_DFS + 1) / 2 * (weights * np.log1p(squares / dfs)).sum(axis=1)
    orderings = special.gammaln(count + censored + 1) - special.gammaln(count + 1) - special.gammaln(censored + 1)
    surplus = -constants.OUTLIER_COUNT_DECAY * np.log1p(censored_counts - censored)
    return centres, scales, densities + (censored * log_survival + orderings + surplus).sum(axis=0)


def _compute_max_exceedance_count(count: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """Return how many values may exceed an edge, each with `probability`. Any more are unfitted outliers."""
    expected = count * probability / (1 - probability.clip(max=0.5))
    return expected + constants.EXCEEDANCE_Z_THRESHOLD * np.sqrt(expected)


def _compute_log_survival(edges: np.ndarray, censored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the log survival function and the hazard at each standardised edge; 0 where nothing is censored."""
    censored_mask = np.broadcast_to(censored > 0, edges.shape)
    log_survival, hazards = np.zeros((2, *edges.shape))
    edge, df = edges[censored_mask].clip(-30, 30), np.broadcast_to(TAIL_DFS, edges.shape)[censored_mask]
    log_density = np.broadcast_to(LOG_NORMALISER, edges.shape)[censored_mask] - (df + 1) / 2 * np.log1p(edge**2 / df)
    log_survival[censored_mask] = np.log(special.stdtr(df, -edge))
    hazards[censored_mask] = np.exp(log_density - log_survival[censored_mask])
    return log_survival, hazards


def compute_posterior(log_likelihoods: np.ndarray, scale_prior: np.ndarray, tail_prior: np.ndarray) -> np.ndarray:
    """Return each candidate's posterior weight. `tail_prior` has shape (tails, columns)."""
    weights = np.exp(log_likelihoods - log_likelihoods.max(axis=(0, 1))) * scale_prior[:, None, None] * tail_prior
    return weights / weights.sum(axis=(0, 1))


def compute_shared_tail_prior(log_likelihoods: np.ndarray, scale_prior: np.ndarray) -> np.ndarray:
    """Return each column's tail prior given the other columns, of shape (tails, columns).

    The model is a mixture: either all columns have the same tails, or the tails are independent.
    """
    prior = constants.TAIL_PRIOR[:, None]
    by_tail = special.logsumexp(log_likelihoods, axis=0, b=scale_prior[:, None, None])
    evidence = by_tail - special.logsumexp(by_tail, axis=0, b=prior)
    others = evidence.sum(axis=1, keepdims=True) - evidence
    log_shared_prior = np.log(constants.SHARED_TAILS_PRIOR * prior) + others
    shared = special.softmax(np.logaddexp(log_shared_prior, np.log((1 - constants.SHARED_TAILS_PRIOR) * prior)), axis=0)
    return np.maximum(shared, NEGLIGIBLE_WEIGHT)
