"""Finds the columns that are computed from others, from the relation itself and within rounding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from oddsift.schema import lexicon
from oddsift.schema.columns import Column
from oddsift.schema.precision import compute_rounding_errors, count_significant_digits

MAX_COLUMN_COUNT = 200  # a wider table is a matrix of like features
SUBSAMPLE_SIZE = 80  # rows on which a relation is searched; it is verified on all rows
MAX_SOURCE_COUNT = 16  # the nearest columns, among which the sources are searched
MIN_RESIDUAL_DF = 5
MIN_COMPLETE_FRACTION = 0.7  # of a column's rows must have all its sources
MAX_SEARCH_FAULT_COUNT = 3
MIN_FAULT_FRACTION = 0.3  # of the residual sum of squares, which the largest of three faults explains
BROKEN_ROW_FACTOR = 2  # times the tolerance, since rows outside the subsample are extrapolated
MAX_BROKEN_FRACTION = 0.05  # of the rows, or one row
MAX_FREE_TERM_COUNT = 3  # more terms must have equal weights, as in a total or a mean
ROUNDING_SLACK = 1.5  # times the propagated rounding error, since the coefficients are estimated
MAX_RELATIVE_TOLERANCE = 0.15  # of the column's standard deviation; coarser rounding can hide real noise
MIN_CURVE_POINT_COUNT = 16
MAX_CURVE_ERROR, MAX_MEDIAN_CURVE_ERROR = 0.25, 0.001  # of the rise over a point's neighbours
MIN_MATCHING_FRACTION = 0.8  # of the groups, for a summary; instruments leave omitted wells out of their means
SCREENED_GROUP_COUNT = 100  # a summary is first tried on so many groups, which is enough to rule one out
EXTRA_DIGIT_COUNT = 9  # a column with so many significant digits was probably not typed


@dataclass(frozen=True, eq=False)
class Derivation:
    """Column `index` is computed from the columns `source_indices`, except in the rows `broken_rows`."""

    index: int
    source_indices: tuple[int, ...]
    broken_rows: np.ndarray
    is_verified: bool = True  # false if some row has a value but lacks one of its sources


def find_group_summaries(columns: Sequence[Column]) -> list[Derivation]:
    """Return the columns that hold the mean, median or scatter of another column over groups of rows."""
    indices = [index for index, column in enumerate(columns) if column.is_numeric and len(column.levels) > 1]
    summaries: dict[int, Derivation] = {}
    for index in indices if len(indices) <= MAX_COLUMN_COUNT else ():
        groups = _get_summary_groups(columns[index])
        if index in summaries or groups is None:
            continue
        screened_rows = np.flatnonzero(groups % (1 + groups.max() // SCREENED_GROUP_COUNT) == 0)
        for source in _get_nearest(indices, index, MAX_SOURCE_COUNT):
            if not _may_summarise(columns[index], columns[source], groups, screened_rows):
                continue
            grouped = pd.Series(columns[source].values).groupby(groups)
            centres = (grouped.transform(name).to_numpy() for name in ("mean", "median"))
            if (broken_rows := _match_summary(columns[index], columns[source], centres, groups)) is None:
                continue
            summaries[index] = Derivation(index, (source,), broken_rows)
            deviation, mean, count = (grouped.transform(name).to_numpy() for name in ("std", "mean", "count"))
            for other in set(_get_nearest(indices, index, MAX_SOURCE_COUNT)) - {source, *summaries}:
                with np.errstate(all="ignore"):
                    scatters = [deviation, deviation / np.sqrt(count), deviation / mean, 100 * deviation / mean]
                if _is_constant_within(columns[other], groups) and (
                    lexicon.has_summary_token(columns[other].header)
                    or _match_summary(columns[other], columns[source], iter(scatters), groups) is not None
                ):
                    summaries[other] = Derivation(other, (source,), np.zeros(0, int))
            break
    return list(summaries.values())


def _get_summary_groups(column: Column) -> np.ndarray | None:
    """Return a code for the rows that share a value of `column`, which may stand beside the first of them alone."""
    codes = column.codes
    if (codes >= 0).mean() < 0.6:
        return codes[np.maximum.accumulate(np.where(codes >= 0, np.arange(len(codes)), 0))]
    return codes if column.is_grouping else None


def _may_summarise(column: Column, source: Column, groups: np.ndarray, rows: np.ndarray) -> bool:
    """A quick necessary condition. `rows` are those of some whole groups, or all."""
    is_within_range = source.levels[0] <= np.median(column.levels) <= source.levels[-1]
    if not (is_within_range and len(source.levels) > len(column.levels)):
        return False
    if len(rows) == len(groups) or lexicon.has_summary_token(column.header):
        return True
    values, source_values = column.values[rows], source.values[rows]
    tolerances = ROUNDING_SLACK * (compute_rounding_errors(values) + compute_rounding_errors(source_values))
    grouped = pd.Series(source_values).groupby(groups[rows])
    errors = np.minimum(*(np.abs(values - grouped.transform(name).to_numpy()) for name in ("mean", "median")))
    return bool((errors <= tolerances).sum() >= MIN_MATCHING_FRACTION / 2 * (~np.isnan(errors)).sum())


def _match_summary(
    column: Column, source: Column, statistics: Iterator[np.ndarray], groups: np.ndarray
) -> np.ndarray | None:
    """Return the rows in which `column` differs from the first of `statistics` that it matches; None if none does."""
    tolerances = ROUNDING_SLACK * (compute_rounding_errors(column.values) + compute_rounding_errors(source.values))
    scatters = pd.Series(source.values).groupby(groups).transform("std").to_numpy()
    for statistic in statistics:
        errors = np.abs(column.values - statistic)
        # Where the rounding is as coarse as the scatter, a nominal dose would match the mean of its measurements.
        checked_mask = ~np.isnan(errors) & (scatters > tolerances)
        matching_mask = checked_mask & (errors <= tolerances)
        is_labelled = lexicon.has_summary_token(column.header)
        if is_labelled:
            checked_mask = ~np.isnan(errors + scatters)
            matching_mask = checked_mask & (errors <= tolerances + 0.01 * np.abs(statistic))
        elif column.is_whole and not source.is_whole:
            continue
        group_count, matching_count = (len(np.unique(groups[mask])) for mask in (checked_mask, matching_mask))
        if matching_count < max(2 if is_labelled else 3, int(MIN_MATCHING_FRACTION * group_count)):
            continue
        if (
            is_labelled
            or np.median(tolerances[matching_mask]) <= MAX_RELATIVE_TOLERANCE * statistic[matching_mask].std()
        ):
            return np.flatnonzero(checked_mask & ~matching_mask)
    return None


def _is_constant_within(column: Column, groups: np.ndarray) -> bool:
    observed_mask = column.codes >= 0
    pairs = np.unique(np.column_stack([groups, column.codes])[observed_mask], axis=0)
    return len(pairs) <= 1.1 * len(np.unique(groups[observed_mask]))


def _get_nearest(indices: Sequence[int], index: int, count: int) -> list[int]:
    return sorted((other for other in indices if other != index), key=lambda other: abs(other - index))[:count]


class _Variable:
    """A column's values and rounding errors on a linear or a logarithmic scale."""

    def __init__(self, values: np.ndarray, is_exact: bool, is_logarithmic: bool) -> None:
        self._raw_values, self._is_exact, self._is_logarithmic = values, is_exact, is_logarithmic
        self.sample = self._transform(values[:: 1 + len(values) // SUBSAMPLE_SIZE])

    def _transform(self, values: np.ndarray) -> np.ndarray:
        """Return an array of shape (2, n_rows): the values, and their rounding errors."""
        errors = np.zeros(len(values)) if self._is_exact else compute_rounding_errors(values)
        if not self._is_logarithmic:
            return np.array([values, errors])
        positive = np.where(values > 0, values, np.nan)
        return np.array([np.log(positive), errors / positive])

    @cached_property
    def full(self) -> np.ndarray:
        return self._transform(self._raw_values)


@np.errstate(all="ignore")  # values near the largest float overflow, and then satisfy no relation
def find_row_formulas(
    columns: Sequence[Column],
    target_indices: Sequence[int],
    measured_indices: Sequence[int],
    set_indices: Sequence[int],
) -> list[Derivation]:
    """Return those of `target_indices` that are a sum, product, ratio, logarithm or smooth function of other columns.

    A source is one of `measured_indices`, an earlier target that is not derived, or one of `set_indices`, which have
    no rounding error. Of the columns of one relation, the derived one has unrounded values, has a header such as
    "Total", or is the last.
    """
    if len(target_indices) + len(measured_indices) > MAX_COLUMN_COUNT:
        return []
    variables = {
        (index, is_logarithmic): _Variable(columns[index].values, index in set_indices, is_logarithmic)
        for index, is_logarithmic in product([*target_indices, *measured_indices, *set_indices], (False, True))
    }

    def get_rank(index: int) -> tuple[bool, bool, int]:
        has_extra_digits = count_significant_digits(columns[index].values) >= EXTRA_DIGIT_COUNT
        return has_extra_digits, lexicon.has_computed_token(columns[index].header), index

    measured, derivations = list(measured_indices), []
    for index in sorted(target_indices, key=get_rank):
        derivation = _find_formula(columns, variables, index, measured, set_indices) if measured else None
        if derivation:
            derivations.append(derivation)
        else:
            measured.append(index)
    return derivations


def _find_formula(
    columns: Sequence[Column],
    variables: dict[tuple[int, bool], _Variable],
    index: int,
    measured_indices: Sequence[int],
    set_indices: Sequence[int],
) -> Derivation | None:
    target = variables[index, False].sample[0]
    source_count = min(MAX_SOURCE_COUNT, (int(np.count_nonzero(~np.isnan(target))) - MIN_RESIDUAL_DF) // 2)
    if source_count < 1 or len(np.unique(target[~np.isnan(target)])) <= MIN_RESIDUAL_DF:
        return None
    # The measurement that rises and falls most closely with the target, however far away it is.
    samples = np.array([variables[other, False].sample[0] for other in measured_indices])
    signs = np.sign(np.diff(samples[:, np.argsort(target)]))
    agreements = np.abs(np.nansum(signs, axis=1)) / np.maximum(np.nansum(np.abs(signs), axis=1), MIN_RESIDUAL_DF)
    closest = measured_indices[int(agreements.argmax())]
    nearest = _get_nearest([*measured_indices, *set_indices], index, source_count)
    trials = [(nearest, False, False), (nearest, True, True)]
    if is_monotone := agreements.max() > 0.6:
        trials = [([closest], first, second) for first, second in product((False, True), repeat=2)] + trials
    derivations = []
    for sources, is_log_target, is_log_source in trials:
        relation = _fit_relation(
            variables[index, is_log_target], [variables[source, is_log_source] for source in sources], is_log_source
        )
        if relation is None:
            continue
        terms, residuals, tolerances = relation
        source_indices = tuple(sources[term] for term in terms)
        broken_rows = np.flatnonzero(np.abs(residuals) > BROKEN_ROW_FACTOR * tolerances)
        if set(source_indices) - set(set_indices) and len(broken_rows) <= _get_broken_limit(len(residuals)):
            is_verified = not (np.isnan(residuals) & ~np.isnan(columns[index].values)).any()
            derivations.append(Derivation(index, source_indices, broken_rows, is_verified))
    if not derivations and is_monotone and lies_on_curve(columns[index].values, columns[closest].values):
        return Derivation(index, (closest,), np.zeros(0, int))
    return min(derivations, key=lambda found: (len(found.broken_rows), not found.is_verified), default=None)


def _get_broken_limit(row_count: int) -> int:
    return max(1, int(MAX_BROKEN_FRACTION * row_count))


def _fit_relation(
    target: _Variable, sources: Sequence[_Variable], is_logarithmic: bool
) -> tuple[list[int], np.ndarray, np.ndarray] | None:
    """Return the indices of the `sources` that give `target` linearly, and every row's residual and tolerance."""
    row_mask = ~np.isnan(target.sample[0])
    terms: list[int] = []
    required_count = MIN_COMPLETE_FRACTION * row_mask.sum()
    for term, source in enumerate(sources):
        if (narrower_mask := row_mask & ~np.isnan(source.sample[0])).sum() >= required_count:
            terms, row_mask = [*terms, term], narrower_mask
    if (fit := _fit_within_rounding(target, [sources[term] for term in terms], row_mask)) is None:
        return None
    # Backward elimination, which begins with the term that contributes least.
    contributions = np.abs(fit[1:]) * [sources[term].sample[0, row_mask].std() for term in terms]
    for dropped in [terms[position] for position in np.argsort(contributions)]:
        fewer = [term for term in terms if term != dropped]
        if (smaller_fit := _fit_within_rounding(target, [sources[term] for term in fewer], row_mask)) is not None:
            terms, fit = fewer, smaller_fit
    intercept, weights = fit[0], fit[1:]
    if len(terms) > MAX_FREE_TERM_COUNT and not np.allclose(np.abs(weights), np.abs(weights).mean(), rtol=0.05):
        return None
    values, errors = np.array([sources[term].full for term in terms]).swapaxes(0, 1)
    if len(terms) > 1 and not is_logarithmic and abs(intercept) > 0.05 * np.nanmean(np.abs(weights) @ np.abs(values)):
        return None  # parts of a fixed whole, each of which was measured
    return terms, target.full[0] - intercept - weights @ values, _propagate_errors(target.full[1], weights, errors)


def _propagate_errors(target_errors: np.ndarray, weights: np.ndarray, source_errors: np.ndarray) -> np.ndarray:
    return ROUNDING_SLACK * (target_errors + np.abs(weights) @ source_errors)


def _fit_within_rounding(target: _Variable, sources: Sequence[_Variable], row_mask: np.ndarray) -> np.ndarray | None:
    """Return the intercept and weights that give `target` within rounding in nearly all rows of `row_mask`, or None."""
    if not sources or row_mask.sum() <= len(sources) + MIN_RESIDUAL_DF:
        return None
    response, response_errors = target.sample[:, row_mask]
    values, errors = np.array([source.sample[:, row_mask] for source in sources]).swapaxes(0, 1)
    centres, scales = values.mean(axis=1), values.std(axis=1)
    scales[scales == 0] = np.inf
    design = np.column_stack([np.ones(len(response)), (values.T - centres) / scales])
    if not (np.isfinite(design).all() and np.isfinite(response.std())):
        return None
    # Rows are weighted by their precision, which on a logarithmic scale differs widely.
    row_scales = response_errors + (response.std() / scales) @ errors / len(sources)
    if not (np.isfinite(row_scales).all() and row_scales.min() > 0):
        return None
    inlier_mask = np.ones(len(response), bool)
    for _ in range(1 + min(MAX_SEARCH_FAULT_COUNT, _get_broken_limit(len(response)))):
        weighted_design = (design / row_scales[:, None])[inlier_mask]
        inverse = np.linalg.pinv(weighted_design, rtol=1e-10)
        coefficients = inverse @ (response / row_scales)[inlier_mask]
        weights = coefficients[1:] / scales
        residuals = np.abs(response - design @ coefficients)[inlier_mask]
        tolerances = _propagate_errors(response_errors, weights, errors)[inlier_mask]
        if (residuals <= tolerances).all():
            is_precise = np.median(tolerances) <= MAX_RELATIVE_TOLERANCE * response[inlier_mask].std()
            return np.append(coefficients[0] - weights @ centres, weights) if is_precise else None
        squares = (residuals / row_scales[inlier_mask]) ** 2
        reductions = squares / np.maximum(1 - np.einsum("ij,ji->i", weighted_design, inverse), 1e-12)
        if reductions.max() < MIN_FAULT_FRACTION * squares.sum():  # the misfit is noise in all rows, not a few faults
            break
        inlier_mask[np.flatnonzero(inlier_mask)[reductions.argmax()]] = False
    return None


def is_monotone_function(values: np.ndarray, readings: np.ndarray) -> bool:
    """Return whether `values` rise or fall with `readings` without exception, over enough distinct points."""
    observed_mask = ~np.isnan(values + readings)
    values, readings = values[observed_mask], readings[observed_mask]
    if min(len(np.unique(values)), len(np.unique(readings))) < MIN_CURVE_POINT_COUNT:
        return False
    # Within equal readings the values are sorted, so their ranges must not overlap either.
    return any((np.diff(signed[np.lexsort((signed, readings))]) >= 0).all() for signed in (values, -values))


def lies_on_curve(values: np.ndarray, readings: np.ndarray) -> bool:
    """Return whether `values` are a monotone function of `readings` that cubic interpolation reproduces.

    Two precise measurements can agree in rank too, but their noise shows between neighbouring points.
    """
    if (np.isnan(readings) & ~np.isnan(values)).any() or not is_monotone_function(values, readings):
        return False
    observed_mask = ~np.isnan(values)
    x, first_indices, inverse = np.unique(readings[observed_mask], return_index=True, return_inverse=True)
    y = values[observed_mask][first_indices]
    points = np.arange(len(x))
    windows = np.clip(points - 2, 0, len(x) - 5)[:, None] + np.arange(5)
    neighbours = windows[windows != points[:, None]].reshape(-1, 4)
    nodes = x[neighbours]
    ratios = (x[:, None, None] - nodes[:, None, :]) / (nodes[:, :, None] - nodes[:, None, :])
    basis = np.where(np.eye(4, dtype=bool), 1, ratios).prod(axis=2)  # Lagrange's
    rises = np.ptp(y[windows], axis=1)
    rounding = compute_rounding_errors(y) + compute_rounding_errors(x) * rises / np.ptp(x[windows], axis=1)
    errors = np.abs(y - (basis * y[neighbours]).sum(axis=1)) - rounding * (1 + np.abs(basis).sum(axis=1))
    are_ties_equal = np.abs(values[observed_mask] - y[inverse]) <= 2 * ROUNDING_SLACK * rounding[inverse]
    is_smooth = (errors <= MAX_CURVE_ERROR * rises).all() and np.quantile(
        errors - MAX_MEDIAN_CURVE_ERROR * rises, 0.75
    ) <= 0
    return bool(are_ties_equal.all() and is_smooth and np.median(rounding) < 0.02 * np.median(rises))
