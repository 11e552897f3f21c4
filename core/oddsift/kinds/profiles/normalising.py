"""Abundances as logarithms, less each feature's level and each sample's overall signal."""

from dataclasses import dataclass

import numpy as np

from oddsift.numerics.scaling import compute_sorted_quantiles
from oddsift.readers.layouts.omics import MAX_LOG_VALUE

MIN_PRESENT_FRACTION = 0.7  # of the samples, for a feature to be used
MIN_MEAN_COUNT = 10  # the corresponding criterion for counts
MIN_FEATURE_COUNT = 20
MAX_FEATURE_COUNT = 4000
MAX_CELL_COUNT = 4_000_000
SUBSAMPLE_SIZE = 500
PSEUDOCOUNT = 0.5
MAX_TOTAL_RATIO = 5.0  # times the total that the other features imply; tissues differ by less


@dataclass(frozen=True, eq=False)
class Normalised:
    """Logarithms are natural ones, unless the data came as logarithms, which are taken to be of base 2."""

    signal: np.ndarray  # (samples,) the median logarithm of the ratio to the median sample
    found: np.ndarray  # (samples,) how many features are neither missing nor zero
    profiles: np.ndarray  # (samples, features that take part), NaN where missing
    poisson_variances: np.ndarray | float  # of those, from Poisson's noise alone


class Normaliser:
    def __init__(self, values: np.ndarray) -> None:
        sample = values[:: 1 + len(values) // SUBSAMPLE_SIZE]
        self.is_log_scale = bool(
            np.nanmax(sample) <= MAX_LOG_VALUE and (sample % 1 > 0).any()
        ) and not _are_relative_abundances(sample)
        self.is_log_scale |= bool((sample < 0).mean() > 0.01)
        self.are_counts = not self.is_log_scale and bool(np.min(sample, where=sample > 0, initial=np.inf) <= 3)
        self.are_counts &= not (sample % 1 > 0).any()
        present = self._compute_present_mask(sample).mean(axis=0)
        strength = np.nanmean(sample, axis=0) * present if self.are_counts else present
        selected_indices = np.flatnonzero(strength >= (MIN_MEAN_COUNT if self.are_counts else MIN_PRESENT_FRACTION))
        if len(selected_indices) < MIN_FEATURE_COUNT:
            selected_indices = np.sort(np.argsort(-np.nan_to_num(strength), kind="stable")[:MIN_FEATURE_COUNT])
        self.features = selected_indices[
            :: 1
            + len(selected_indices) // min(MAX_FEATURE_COUNT, max(MAX_CELL_COUNT // len(values), MIN_FEATURE_COUNT))
        ]
        self._levels = compute_sorted_quantiles(np.sort(self.logarithms(sample[:, self.features]), axis=0), 0.5)
        self._median_log_total = float(np.median(_compute_log_totals(sample)))

    def apply(self, values: np.ndarray) -> Normalised:
        selected_values = values[:, self.features]
        ratios = self.logarithms(selected_values) - self._levels
        signal = compute_sorted_quantiles(np.sort(ratios, axis=1).T, 0.5)
        variances = 1 / (np.exp(self._levels + signal[:, None]) + 1) if self.are_counts else 0.0
        profiles = ratios - signal[:, None]
        if not self.is_log_scale:
            by_total = _compute_log_totals(values) - self._median_log_total
            # Where most counts are zero, their median is the pseudocount's. A median also misses one dominant feature.
            is_shallow = self.are_counts & ((selected_values == 0).mean(axis=1) > 0.5)
            signal = np.where(is_shallow | (by_total - signal.clip(0) > np.log(MAX_TOTAL_RATIO)), by_total, signal)
        return Normalised(signal, self._compute_present_mask(values).sum(axis=1), profiles, variances)

    def _compute_present_mask(self, values: np.ndarray) -> np.ndarray:
        return ~np.isnan(values) if self.is_log_scale else values > 0

    def logarithms(self, values: np.ndarray) -> np.ndarray:
        """A count of zero is a reading; an intensity of zero means that nothing was measured."""
        if self.is_log_scale:
            return values.clip(-1000, 1000) * np.log(2)
        return np.log(values.clip(0) + PSEUDOCOUNT if self.are_counts else np.where(values > 0, values, np.nan))


def _compute_log_totals(values: np.ndarray) -> np.ndarray:
    return np.log(np.nansum(values.clip(0, 1e100), axis=1).clip(1e-300))


def _are_relative_abundances(sample: np.ndarray) -> bool:
    """Relative abundances are small too, but far more skewed than any logarithms."""
    return bool(np.nanmin(sample) >= 0 and np.nanmean(sample) > 3 * np.nanmedian(sample))
