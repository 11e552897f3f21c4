"""Gaps, cropping, smoothing, baselines and normalisation of curves."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from oddsift.data import Curves, Subset
from oddsift.errors import OddsiftError
from oddsift.numerics.scaling import compute_sorted_quantiles
from oddsift.parallel import create_chunk_slices, map_in_threads
from oddsift.progress import Progress
from oddsift.settings import Setting

BASELINES = {"none": "Keep it", "linear": "Remove a straight line", "curved": "Remove a curved baseline"}
NORMALISATIONS = {"none": "None", "snv": "Same mean and spread (SNV)", "area": "Same area"}
PREPARATION = (
    Setting("crop_from", "Crop from", "Leave out the axis below this value.", "number"),
    Setting("crop_to", "Crop to", "Leave out the axis above this value.", "number"),
    Setting(
        "smooth",
        "Smooth",
        "The width in points of a Savitzky–Golay filter; 0 for none.",
        "integer",
        0,
        minimum=0,
        maximum=501,
    ),
    Setting("baseline", "Baseline", "Take away the background under the peaks.", "choice", "none", BASELINES),
    Setting("derivative", "Derivative", "1 compares slopes, 2 curvatures.", "integer", 0, minimum=0, maximum=2),
    Setting(
        "normalise", "Normalise", "Take away differences of overall level and size.", "choice", "none", NORMALISATIONS
    ),
)
MAX_DONOR_COUNT = 300  # the most complete curves, from which gaps are filled
DONORS_PER_GAP = 3
DECAY_POINT_COUNT = 6  # the noise at a gap's edge decays over this many points
# Larger numbers are codes or overflows. They stay the furthest out, and their squares fit in single precision.
MAX_MAGNITUDE = 1e15


class Preparation:
    """The user's settings, with the training curves as the donors that fill gaps."""

    def __init__(self, train: Subset[Curves], settings: Mapping[str, Any]) -> None:
        self._train, self._settings, full_axis = train, settings, train.content.axis
        low, high = settings["crop_from"], settings["crop_to"]
        if low is not None and high is not None:
            low, high = sorted((low, high))
        start = 0 if low is None else int(np.searchsorted(full_axis, low))
        stop = len(full_axis) if high is None else int(np.searchsorted(full_axis, high, side="right"))
        self._crop, self.axis = slice(start, stop), full_axis[start:stop]
        if len(self.axis) < 3:
            raise OddsiftError(
                f"Fewer than 3 points are left to compare. The axis runs from {full_axis[0]:g} to {full_axis[-1]:g}."
            )

    def gaps(self, items: Subset[Curves]) -> np.ndarray:
        return np.isnan(self._crop_values(items))

    def apply(self, items: Subset[Curves], progress: Progress) -> np.ndarray:
        """(items, channels, points), finite."""
        values = self._crop_values(items)
        if np.isnan(values).any():
            channels = (
                self._fill_gaps(values[:, channel_index], donors, progress)
                for channel_index, donors in enumerate(self._donors)
            )
            values = np.stack(list(channels), axis=1)
        if not describe_preparation(self._settings, cropping=False):
            return values
        blocks = create_chunk_slices(len(values), 200_000 // values[0].size)
        transformed_blocks = map_in_threads(
            lambda block: _transform_curves(self.axis, values[block], self._settings),
            blocks,
            progress,
            "Preparing the curves",
        )
        return np.concatenate(list(transformed_blocks))

    def _crop_values(self, items: Subset[Curves]) -> np.ndarray:
        values = items.pick(items.content.values)[..., self._crop]
        # Spectra are stored at any scale, so only what is out of all proportion to the training ones is capped.
        too_large = max(np.fmax.reduce(values, axis=None), -np.fmin.reduce(values, axis=None)) > self._max_magnitude
        return values.clip(-self._max_magnitude, self._max_magnitude) if too_large else values

    @cached_property
    def _max_magnitude(self) -> float:
        sample = self._train.content.values[self._train.rows[:MAX_DONOR_COUNT]]
        return max(MAX_MAGNITUDE, 1e3 * float(np.median(np.nan_to_num(np.fmax.reduce(np.abs(sample), axis=(1, 2))))))

    @cached_property
    def _donors(self) -> list[_Donors]:
        channel_donors = []
        for curves in self._crop_values(self._train).swapaxes(0, 1):
            curves = curves[np.argsort(np.isnan(curves).sum(axis=1), kind="stable")[:MAX_DONOR_COUNT]]
            median = compute_median_curve(self.axis, curves)
            filled_curves = np.array([median + _interpolate_gaps(self.axis, curve - median) for curve in curves])
            channel_donors.append(_Donors(median, filled_curves, np.isnan(curves)))
        return channel_donors

    def _fill_gaps(self, curves: np.ndarray, donors: _Donors, progress: Progress) -> np.ndarray:
        """Fill each gap with the mean of the most similar `donors`, shifted to meet its edges.

        Linear interpolation across a peak would make the curve an outlier because of the imputation.
        """
        filled, missing = curves.copy(), np.isnan(curves)
        for done_count, item in enumerate(np.flatnonzero(missing.any(axis=1))):
            if done_count % 50 == 0:
                progress("Filling gaps", item / len(curves))
            observed_mask = ~missing[item]
            squared_distances = ((donors.curves[:, observed_mask] - curves[item, observed_mask]) ** 2).sum(axis=1)
            closest = np.lexsort((squared_distances, donors.gaps[:, ~observed_mask].mean(axis=1) > 0.5))[
                :DONORS_PER_GAP
            ]
            donor_mean = donors.curves[closest].mean(axis=0) if observed_mask.any() else donors.median
            filled[item, ~observed_mask] = (
                donor_mean + _interpolate_gaps(self.axis, curves[item] - donor_mean, decay=True)
            )[~observed_mask]
        return filled


@dataclass(frozen=True, eq=False)
class _Donors:
    median: np.ndarray  # (points,)
    curves: np.ndarray  # (donors, points), without gaps
    gaps: np.ndarray


def compute_median_curve(axis: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """The median of (curves, points), without gaps."""
    return _interpolate_gaps(axis, compute_sorted_quantiles(np.sort(curves, axis=0), 0.5))


def describe_preparation(settings: Mapping[str, Any], cropping: bool = True) -> list[str]:
    """What the settings do to a curve, in order, as participle phrases."""
    ends = " ".join(
        f"{word} {settings[f'crop_{word}']:g}" for word in ("from", "to") if settings[f"crop_{word}"] is not None
    )
    phrases = {
        f"cropped {ends}": cropping and ends,
        f"smoothed with a quadratic Savitzky–Golay filter of {settings['smooth'] | 1} points": settings["smooth"] > 3,
        f"freed of a {settings['baseline']} baseline (iterative polynomial fit)": settings["baseline"] != "none",
        f"differentiated {'once' if settings['derivative'] == 1 else 'twice'}": settings["derivative"],
        "normalised by the standard normal variate": settings["normalise"] == "snv",
        "normalised to unit area": settings["normalise"] == "area",
    }
    return [phrase for phrase, applies in phrases.items() if applies]


def apply_standard_normal_variate(values: np.ndarray) -> np.ndarray:
    scale = values.std(axis=-1, keepdims=True)
    flat = scale <= 1e-12 * np.abs(values[..., :1])
    return (values - values.mean(axis=-1, keepdims=True)) / np.where(flat, np.inf, scale)


def _transform_curves(axis: np.ndarray, values: np.ndarray, settings: Mapping[str, Any]) -> np.ndarray:
    window = min(settings["smooth"] | 1, len(axis) - 1 | 1)
    if window > 3:
        from scipy.signal import savgol_filter

        values = savgol_filter(values, window, 2, axis=-1)
    if settings["baseline"] != "none":
        values = values - _fit_baseline(axis, values, 1 if settings["baseline"] == "linear" else 4)
    for _ in range(settings["derivative"]):
        values = np.gradient(values, axis, axis=-1)
    if settings["normalise"] == "snv":
        values = apply_standard_normal_variate(values)
    if settings["normalise"] == "area":
        area = np.trapezoid(np.abs(values), axis)[..., None]
        values = values / np.where(area > 0, area, 1)
    return values


def _fit_baseline(axis: np.ndarray, values: np.ndarray, degree: int) -> np.ndarray:
    """Fit a polynomial iteratively, each time with the peaks clipped to the previous fit."""
    basis, _ = np.linalg.qr(np.vander((axis - axis.mean()) / np.ptp(axis), degree + 1))
    for _ in range(30):
        fit = values @ basis @ basis.T
        values = np.minimum(values, fit + 0.5 * (values - fit).std(axis=-1, keepdims=True))
    return fit


def _interpolate_gaps(axis: np.ndarray, curve: np.ndarray, decay: bool = False) -> np.ndarray:
    """Interpolate linearly across the gaps. With `decay`, fall to the curve's median within a few points of an edge."""
    observed_indices = np.flatnonzero(~np.isnan(curve))
    if not len(observed_indices):
        return np.zeros(len(axis))
    interpolated = np.interp(axis, axis[observed_indices], curve[observed_indices])
    if not decay:
        return interpolated
    # Noise at a gap's edge must not be carried across a long gap; an offset of the whole curve must.
    offset, points = np.median(curve[observed_indices]), np.arange(len(axis))
    after = np.searchsorted(observed_indices, points).clip(max=len(observed_indices) - 1)
    depth = np.minimum(np.abs(observed_indices[after] - points), np.abs(points - observed_indices[(after - 1).clip(0)]))
    return offset + (interpolated - offset) * np.exp(-((depth / DECAY_POINT_COUNT) ** 2))
