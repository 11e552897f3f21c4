"""A column as the structural tests see it: its header, its numbers and its levels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

# Of a table with more cells, the structural tests read runs of rows, since adjacent rows share their levels.
MAX_CELL_COUNT, MIN_ROW_COUNT, RUN_COUNT = 500_000, 2000, 8
END_COLUMN_COUNT = 100


@dataclass(frozen=True, eq=False)
class Column:
    """`values` has shape (n_rows,): numbers, or a code for each distinct text. NaN marks a missing value."""

    header: str
    values: np.ndarray
    is_numeric: bool = True
    all_values: np.ndarray | None = None  # of every row, where `values` may be a subsample

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def _factorization(self) -> tuple[np.ndarray, np.ndarray]:
        return pd.factorize(self.values, sort=True)

    @property
    def codes(self) -> np.ndarray:
        """Each row's index into `levels`, or -1 where the value is missing."""
        return self._factorization[0]

    @property
    def levels(self) -> np.ndarray:
        """The distinct values in ascending order."""
        return self._factorization[1]

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of rows of each of `levels`."""
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.levels))

    @cached_property
    def is_whole(self) -> bool:
        return self.is_numeric and not (self.levels % 1).any()

    @cached_property
    def replicated_fraction(self) -> float:
        """The fraction of the observed rows whose level occurs more than once."""
        return float(self.counts[self.counts > 1].sum() / max(self.counts.sum(), 1))

    @property
    def is_grouping(self) -> bool:
        """Whether there are several levels, and at least half of the rows share theirs with another row."""
        return len(self.levels) > 1 and self.replicated_fraction >= 0.5


def select_rows(row_count: int, column_count: int) -> np.ndarray:
    """Return the indices of the rows that the structural tests read."""
    run_length = max(MAX_CELL_COUNT // max(column_count, 1), MIN_ROW_COUNT) // RUN_COUNT
    if row_count <= run_length * RUN_COUNT:
        return np.arange(row_count)
    return (np.linspace(0, row_count - run_length, RUN_COUNT).astype(int)[:, None] + np.arange(run_length)).ravel()


def cross_codes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return a code from 0 for each distinct pair of codes. Both inputs have shape (n_rows,) and may contain -1."""
    return pd.factorize((first.astype(np.int64) + 1) * (int(second.max(initial=0)) + 2) + second + 1)[0]


def find_deviating_rows(column: Column, groups: Column) -> np.ndarray:
    """Return the indices of the rows whose level in `column` is not the most frequent one of their group."""
    rows = np.flatnonzero((column.codes >= 0) & (groups.codes >= 0))
    group_codes = groups.codes[rows]
    cells = cross_codes(group_codes, column.codes[rows])
    ranks = np.bincount(cells)[cells] * len(rows) - cells  # of two equally frequent levels, the first wins
    best_ranks = np.zeros(len(groups.levels), np.int64)
    np.maximum.at(best_ranks, group_codes, ranks)
    return rows[ranks < best_ranks[group_codes]]


def select_column_indices(column_count: int) -> list[int]:
    """Return the indices of the columns that the structural tests read: all, or both ends of a matrix of features."""
    return sorted({*range(column_count)[:END_COLUMN_COUNT], *range(column_count)[-END_COLUMN_COUNT:]})
