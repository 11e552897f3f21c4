"""The columns that a response is predicted from, as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

UNSEEN_LEVEL = -1
RUN_LENGTH = 50  # rows of neighbouring levels in a subsample


@dataclass(frozen=True, eq=False)
class Predictor:
    """One column. It has `codes` if its levels recur, and `positions` if it is numeric. Both have shape (n_rows,)."""

    codes: np.ndarray | None = None  # from 0, or UNSEEN_LEVEL for a level that no training row has
    positions: np.ndarray | None = None  # NaN where missing

    def __getitem__(self, rows: np.ndarray) -> Predictor:
        return Predictor(*(None if part is None else part[rows] for part in (self.codes, self.positions)))


@dataclass(frozen=True, eq=False)
class Predictors:
    columns: Mapping[str, Predictor]
    row_count: int

    def __getitem__(self, rows: np.ndarray) -> Predictors:
        """Return the predictors at the row indices `rows`."""
        return Predictors({name: column[rows] for name, column in self.columns.items()}, len(rows))

    def select(self, names: Sequence[str]) -> Predictors:
        return Predictors({name: self.columns[name] for name in names}, self.row_count)

    def get_codes(self, name: str) -> np.ndarray:
        codes = self.columns[name].codes
        assert codes is not None
        return codes

    def get_positions(self, name: str) -> np.ndarray:
        positions = self.columns[name].positions
        assert positions is not None
        return positions

    def compute_cell_codes(self) -> np.ndarray:
        """Return one code for each set of rows that agree in every predictor."""
        parts = [part for column in self.columns.values() for part in (column.codes, column.positions)]
        return cross_codes([pd.factorize(part)[0] for part in parts if part is not None], self.row_count)

    def select_clustered_rows(self, count: int) -> np.ndarray:
        """Return about `count` ascending row indices, which keep the small groups of the finest factor whole."""
        if self.row_count <= count:
            return np.arange(self.row_count)
        factors = [column.codes for column in self.columns.values() if column.codes is not None]
        order = np.argsort(max(factors, key=np.max, default=np.zeros(self.row_count)), kind="stable")
        starts = np.linspace(0, self.row_count - RUN_LENGTH, count // RUN_LENGTH).astype(int)
        return np.unique(order[starts[:, None] + np.arange(RUN_LENGTH)])

    def append(self, other: Predictors) -> Predictors:
        """Return these rows followed by those of `other`, which has at least the same columns."""

        def join(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
            return None if first is None or second is None else np.concatenate([first, second])

        columns = {
            name: Predictor(
                join(column.codes, other.columns[name].codes), join(column.positions, other.columns[name].positions)
            )
            for name, column in self.columns.items()
        }
        return Predictors(columns, self.row_count + other.row_count)


def cross_codes(factors: Sequence[np.ndarray], row_count: int) -> np.ndarray:
    """Return codes from 0, in order of appearance, that are equal where all `factors` (each at least -1) are equal."""
    crossed = np.zeros(row_count, np.int64)
    for codes in factors:
        crossed, _ = pd.factorize(crossed * (int(codes.max(initial=0)) + 2) + codes)
    return crossed


def is_nested(inner_codes: np.ndarray, outer_codes: np.ndarray) -> bool:
    """Return whether each level of `inner_codes` occurs with only one level of `outer_codes`."""
    outer_by_level = np.empty(inner_codes.max() + 2, outer_codes.dtype)
    outer_by_level[inner_codes] = outer_codes
    return bool((outer_by_level[inner_codes] == outer_codes).all())
