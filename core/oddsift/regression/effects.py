"""Group means and batch offsets, for many columns at once. Arrays are (items, columns) unless they say otherwise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from oddsift.numerics.scaling import compute_sorted_quantiles

BACKFITTING_ITERATIONS = 6  # a nearly balanced design has converged by then
MIN_BATCH_OFFSET_SIZE = 3  # a smaller batch cannot tell its own offset from a fault
# With no sign of an effect, a batch's offset is shrunk as if so many more items had shown none.
MAX_SHRINKAGE = 1000.0


class Factor:
    """Sums and medians over the items of each of `count` levels."""

    def __init__(self, codes: np.ndarray, count: int | None = None) -> None:
        from scipy.sparse import csc_array

        self.codes, self.count = codes, int(codes.max()) + 1 if count is None else count
        self.sizes = np.bincount(codes, minlength=self.count)
        self._indicator = csc_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)), (self.count, len(codes)))

    def sums(self, values: np.ndarray) -> np.ndarray:
        """(levels, columns)"""
        return self._indicator @ np.asarray(values, float)

    def medians(self, values: np.ndarray) -> np.ndarray:
        """(levels, columns), NaN where a level has no value."""
        if self.count == 1:
            return compute_sorted_quantiles(np.sort(values, axis=0), 0.5)[None]
        return pd.DataFrame(values, copy=False).groupby(self.codes).median().reindex(range(self.count)).to_numpy()

    def select_minority(self, magnitudes: np.ndarray, candidate_mask: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Return the largest cells of `candidate_mask`, limited to fewer than half of their level's `counts`."""
        rows, columns = np.nonzero(candidate_mask)
        order = np.lexsort((-magnitudes[rows, columns], self.codes[rows], columns))
        rows, columns = rows[order], columns[order]
        indices = np.arange(len(rows))
        starts = np.diff(self.codes[rows] + self.count * columns, prepend=-1) != 0
        ranks = indices - np.maximum.accumulate(np.where(starts, indices, 0))
        selected_mask = np.zeros(candidate_mask.shape, bool)
        selected_mask[rows, columns] = 2 * (ranks + 1) < counts[self.codes[rows], columns]
        return selected_mask


@dataclass(frozen=True, eq=False)
class Effects:
    """A leverage is the variance of an estimate, in units of one value's variance."""

    means: np.ndarray  # (groups, columns), NaN where a group has no value
    mean_leverages: np.ndarray
    offsets: tuple[np.ndarray, ...] = ()  # for each batch factor: (levels + 1, columns), the last for an UNKNOWN level
    offset_leverages: tuple[np.ndarray, ...] = ()

    def expected(self, groups: np.ndarray, batches: Sequence[np.ndarray]) -> np.ndarray:
        return sum((offsets[codes] for offsets, codes in zip(self.offsets, batches, strict=True)), self.means[groups])

    def compute_leverages(self, groups: np.ndarray, batches: Sequence[np.ndarray]) -> np.ndarray:
        pairs = zip(self.offset_leverages, batches, strict=True)
        return sum((leverages[codes] for leverages, codes in pairs), self.mean_leverages[groups])


def median_polish(values: np.ndarray, groups: Factor, batches: Sequence[Factor]) -> np.ndarray:
    """Expected values that no minority of a group or batch can move."""
    offsets = [np.zeros((batch.count, values.shape[1])) for batch in batches]
    for _ in range(2 if batches else 1):
        shifted = sum(
            (batch_offsets[batch.codes] for batch_offsets, batch in zip(offsets, batches, strict=True)), np.zeros(1)
        )
        expected = groups.medians(values - shifted)[groups.codes] + shifted
        for batch_offsets, batch in zip(offsets, batches, strict=True):
            step = np.nan_to_num(batch.medians(values - expected)) * (batch.sizes >= MIN_BATCH_OFFSET_SIZE)[:, None]
            batch_offsets += step
            expected += step[batch.codes]
    return expected


def fit_effects(values: np.ndarray, inlier_mask: np.ndarray, groups: Factor, batches: Sequence[Factor]) -> Effects:
    """Fit the cells of `inlier_mask` by least squares. Batch offsets are random effects, shrunk towards 0."""
    residuals, counts = np.where(inlier_mask, values, 0), groups.sums(inlier_mask)
    means = np.zeros(counts.shape)
    sizes = [batch.sums(inlier_mask) for batch in batches]
    offsets, shrinkages = ([np.zeros(size.shape) for size in sizes] for _ in range(2))
    for _ in range(BACKFITTING_ITERATIONS if batches else 1):
        step = groups.sums(residuals) / counts.clip(1)
        means += step
        residuals -= inlier_mask * step[groups.codes]
        for index, (batch, size) in enumerate(zip(batches, sizes, strict=True)):
            residuals += inlier_mask * offsets[index][batch.codes]
            totals = batch.sums(residuals)
            shrinkages[index] = _estimate_shrinkage(totals, size, np.einsum("ij,ij->j", residuals, residuals))
            offsets[index] = totals / (size + shrinkages[index])
            residuals -= inlier_mask * offsets[index][batch.codes]
    # The general mean is in the groups' leverages already.
    grand_mean_leverage = 1 / counts.sum(axis=0).clip(1)
    return Effects(
        np.where(counts > 0, means, np.nan),
        1 / counts.clip(1),
        tuple(np.pad(batch_offsets, ((0, 1), (0, 0))) for batch_offsets in offsets),
        tuple(
            (1 / (np.pad(size, ((0, 1), (0, 0))) + shrinkage) - grand_mean_leverage).clip(0)
            for size, shrinkage in zip(sizes, shrinkages, strict=True)
        ),
    )


def _estimate_shrinkage(totals: np.ndarray, sizes: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """For each column: the variance within batches over that between them, by the method of moments."""
    means = totals / sizes.clip(1)
    within = (squares - (means * totals).sum(axis=0)).clip(0) / (sizes - 1).clip(0).sum(axis=0).clip(1)
    large = sizes >= MIN_BATCH_OFFSET_SIZE
    informative = np.where(large.sum(axis=0) > 1, large, sizes > 0)
    between = (informative * (means**2 - within / sizes.clip(1))).sum(axis=0) / (informative.sum(axis=0) - 1).clip(1)
    return np.divide(within, between, out=np.full_like(within, np.inf), where=between > 0).clip(1e-6, MAX_SHRINKAGE)
