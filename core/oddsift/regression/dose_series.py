"""Dose curves as the expectation for groups. Arrays are (groups, columns)."""

import numpy as np
import pandas as pd

from oddsift.parallel import create_chunk_slices, map_in_threads
from oddsift.progress import ignore_progress
from oddsift.regression.doses import DoseCurves, fit_curves

GRID_CELLS = 3000  # of the series that are fitted in one block, so that the grid of starts stays in the cache


class DoseSeries:
    """`series` and `doses` are for each group; a group whose series is -1 lies on none."""

    def __init__(self, series: np.ndarray, doses: np.ndarray) -> None:
        self.groups = np.flatnonzero(series >= 0)
        self.series_codes = series[self.groups]
        self._dose_indices = pd.Series(self.series_codes).groupby(self.series_codes).cumcount().to_numpy()
        self.count, self._width = int(self.series_codes.max()) + 1, int(self._dose_indices.max()) + 1
        self._doses = doses

    def fit(self, values: np.ndarray, weights: np.ndarray) -> tuple[DoseCurves, np.ndarray, np.ndarray]:
        """The curves, column after column, then their values and the variances of those."""
        doses, values, weights = self._pad(values, weights)
        fits = list(
            map_in_threads(
                lambda block: fit_curves(doses[block], values[block], weights[block]),
                self._split_blocks(doses),
                ignore_progress,
                "",
            )
        )
        curves = DoseCurves(
            *map(np.concatenate, zip(*(vars(block_curves).values() for block_curves, _ in fits), strict=True))
        )
        return curves, self._unpad(curves.at(doses)), self._unpad(np.concatenate([variances for _, variances in fits]))

    def _split_blocks(self, doses: np.ndarray) -> list[slice]:
        return list(create_chunk_slices(len(doses), GRID_CELLS // self._width))

    def _pad(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The doses, values and weights, each as (columns * series, doses)."""
        finite_mask = np.isfinite(values) & np.isfinite(weights)
        doses = np.broadcast_to(self._doses[:, None], values.shape)
        padded = np.zeros((3, values.shape[1], self.count, self._width))
        for layer, part in zip(
            padded, (doses, np.where(finite_mask, values, 0), np.where(finite_mask, weights, 0)), strict=True
        ):
            layer[:, self.series_codes, self._dose_indices] = part[self.groups].T
        return padded.reshape(3, -1, self._width)

    def _unpad(self, padded: np.ndarray) -> np.ndarray:
        by_column = padded.reshape(-1, self.count, self._width)
        values = np.full((len(self._doses), len(by_column)), np.nan)
        values[self.groups] = by_column[:, self.series_codes, self._dose_indices].T
        return values
