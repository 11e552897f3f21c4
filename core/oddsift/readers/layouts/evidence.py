"""Tests of whether values are curves or paths, rather than unrelated measurements."""

import warnings

import numpy as np

from oddsift.readers.grid.cells import sample_evenly
from oddsift.readers.grid.profile import are_monotone

# Bounds on the roughness of curves. The stronger the evidence from headings and axes, the looser the bound.
_STRICTEST_MAX_ROUGHNESS = 0.2
_STRICT_MAX_ROUGHNESS = 0.3
MAX_ROUGHNESS = 0.5
LOOSE_MAX_ROUGHNESS = 0.6
LOOSEST_MAX_ROUGHNESS = 0.8
# Where the header gives no axis:
_MIN_POINT_COUNT = 24
_MIN_PEAKED_POINT_COUNT = 50
_SUBSAMPLE_SIZE = 200
# The distances of points that are far apart, as fractions of a curve's length. They are unevenly spaced, because evenly
# spaced lags can all be multiples of a trace's period, at which its points do not differ.
_LAG_FRACTIONS = np.linspace(np.sqrt(0.2), np.sqrt(0.7), 8) ** 2


def compute_roughness(curves: np.ndarray) -> float:
    """Return the median over rows of mean |lag-1 difference| / mean |long-lag difference|: 1 for noise, 0 if smooth."""
    curves = curves[sample_evenly(len(curves), _SUBSAMPLE_SIZE)]
    if curves.shape[1] < 4:
        return 1.0
    lags = _LAG_FRACTIONS * curves.shape[1]
    with warnings.catch_warnings(action="ignore"):  # rows that are empty or constant
        adjacent_differences = np.nanmean(np.abs(np.diff(curves)), axis=1)
        lagged_differences = [
            np.nanmean(np.abs(curves[:, lag:] - curves[:, :-lag]), axis=1) for lag in lags.astype(int).clip(2)
        ]
        return float(
            np.nan_to_num(np.nanmedian(adjacent_differences / np.nanmean(lagged_differences, axis=0)), nan=1.0)
        )


def compute_residual_roughness(curves: np.ndarray) -> float:
    """Return the roughness after standardising each column, so that columns merely sorted by size are rough."""
    curves = curves[sample_evenly(len(curves), _SUBSAMPLE_SIZE)]
    with warnings.catch_warnings(action="ignore"):
        return compute_roughness((curves - np.nanmean(curves, axis=0)) / np.nanstd(curves, axis=0))


def are_curves_without_axis(curves: np.ndarray) -> bool:
    """Return whether the rows are smooth enough to be read as curves when the header gives no axis."""
    if curves.shape[1] < _MIN_POINT_COUNT:
        return False
    if compute_residual_roughness(curves) < _STRICT_MAX_ROUGHNESS:
        return True
    # Or they follow one line with peaks, unlike columns that are sorted or grouped by size.
    median_curve = np.median(np.nan_to_num(curves[sample_evenly(len(curves), _SUBSAMPLE_SIZE)]), axis=0)
    differences, height = np.abs(np.diff(median_curve)), np.ptp(median_curve)
    has_peaks = 2 * differences.max() < height < differences.sum() / 1.5
    return bool(
        len(median_curve) >= _MIN_PEAKED_POINT_COUNT
        and compute_roughness(curves) < _STRICTEST_MAX_ROUGHNESS
        and has_peaks
    )


def is_regular(axis: np.ndarray) -> bool:
    """Return whether `axis` is monotone with slowly changing steps, unlike sorted measurements."""
    if len(axis) < 3 or not is_nearly_monotone(axis):
        return False
    differences = np.diff(np.unique(axis[~np.isnan(axis)]))
    return bool(np.quantile(np.abs(np.log(differences[1:] / differences[:-1])), 0.5) < 0.1)


def is_nearly_monotone(axis: np.ndarray) -> bool:
    """Return whether `axis` is monotone, apart from a few repeated or missing values."""
    observed = axis[~np.isnan(axis)]
    distinct = observed[np.diff(observed, prepend=np.inf) != 0]
    return len(distinct) > max(1, 0.9 * len(axis)) and bool(are_monotone(distinct))


def is_path(points: np.ndarray) -> bool:
    """Return whether the first two columns of `points` (n_points, n_coordinates) are smooth and not monotone."""
    if len(points) < 8:
        return False
    return all(compute_roughness(row[None]) < MAX_ROUGHNESS and not is_nearly_monotone(row) for row in points.T[:2])
