"""Samples that are too small for a classical test to flag any value, however far off it is."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from oddsift.calibration.classical import CLASSICAL_TESTS, can_flag
from oddsift.data import Dataset, Design, Table
from oddsift.design.levels import MIN_CURVE_VALUE_COUNT, NO_GROUP, DesignEncoding
from oddsift.wording import format_count


@dataclass(frozen=True)
class SmallSamples:
    test_label: str
    max_sample_size: int
    affected_count: int  # items with a value in such a sample
    item_count: int

    @property
    def covers_all_items(self) -> bool:
        return self.affected_count == self.item_count

    def format_clause(self) -> str:
        scope = (
            "" if self.covers_all_items else f" ({self.affected_count:,} of {format_count(self.item_count, 'item')})"
        )
        return f"{self.test_label} cannot flag anything among {format_count(self.max_sample_size, 'value')}{scope}"


def find_small_samples(
    pool: Dataset, groups: np.ndarray, curve_design: Design | None, settings: Mapping[str, Any], error_rate: float
) -> SmallSamples | None:
    """Return None unless the method in `settings` is a classical test that cannot flag some values of `pool`.

    A sample is one measurement within one of `groups`. With `curve_design`, the values on a curve are one sample.
    """
    table, method = pool.content, settings["method"]
    if method not in CLASSICAL_TESTS or not isinstance(table, Table):
        return None
    observed_mask = ~np.isnan(table.values[:, [name not in table.levels for name in table.names]])
    sample_sizes, curve_mask = _count_within(groups, observed_mask), np.zeros((len(pool), 1), bool)
    sample_sizes[groups == NO_GROUP] = observed_mask.sum(axis=0)
    if curve_design:
        levels = DesignEncoding(pool, curve_design, np.ones(len(pool), bool))
        series = np.append(levels.series, -1)[levels.dataset_codes.groups]
        curve_mask[:, 0] = series >= 0
        sample_sizes = np.where(curve_mask, _count_within(series, observed_mask), sample_sizes)
    test = CLASSICAL_TESTS[method]
    group_sizes = np.unique(sample_sizes[observed_mask & ~curve_mask]).tolist()
    small_sizes = list(takewhile(lambda size: not can_flag(test, size, error_rate), group_sizes))
    small_mask = observed_mask & np.where(
        curve_mask, sample_sizes < MIN_CURVE_VALUE_COUNT, np.isin(sample_sizes, small_sizes)
    )
    if not small_mask.any():
        return None
    return SmallSamples(test.label, int(sample_sizes[small_mask].max()), int(small_mask.any(axis=1).sum()), len(pool))


def _count_within(codes: np.ndarray, observed_mask: np.ndarray) -> np.ndarray:
    """Return, for each cell, the number of observed values in its column among the rows with the same code."""
    return pd.DataFrame(observed_mask).groupby(codes).transform("sum").to_numpy(copy=True)
