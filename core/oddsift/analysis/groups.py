"""The groups of a design in the order in which they are shown, and the summary of each one's replicates."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from oddsift.analysis.caching import get_or_compute
from oddsift.data import Design, Table
from oddsift.data.labels import parse_amounts
from oddsift.design.levels import DesignEncoding
from oddsift.model.check_inputs import resolve_design
from oddsift.results.design_texts import format_group_names
from oddsift.results.result import Result


@dataclass(frozen=True, eq=False)
class Groups:
    """Every item of the pool is in one, even if alone. A design of batches only has those as its groups."""

    numbers: np.ndarray  # (pool,)
    labels: pd.DataFrame  # (groups, the columns that make them)
    names: np.ndarray  # (groups,), like the next two
    series: np.ndarray  # the dose series that it lies on, or -1
    doses: np.ndarray  # NaN on none

    def __len__(self) -> int:
        return len(self.names)

    def members(self, group: int) -> np.ndarray:
        return self._sorted_rows[self._starts[group] : self._starts[group + 1]]

    @cached_property
    def _sorted_rows(self) -> np.ndarray:
        return np.argsort(self.numbers, kind="stable")

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.append(0, np.cumsum(np.bincount(self.numbers)))


def get_groups(result: Result) -> Groups:
    return get_or_compute(result, "groups", lambda: _build_groups(result))


def get_measurement_values(result: Result, measurement: int) -> np.ndarray:
    """Return one measurement of a table, shape (pool,)."""
    assert isinstance(result.pool.content, Table)
    return result.pool.content.values[:, measurement]


def pad_to_pool(result: Result, mask: np.ndarray) -> np.ndarray:
    """Return `mask`, padded with False to the length of the pool."""
    return np.pad(mask, (0, len(result.pool) - len(result)))


def summarise_replicates(result: Result, measurement: int, excluded: np.ndarray) -> pd.DataFrame:
    """For each group: n, mean, sd, cv (in percent) and range of its values, without those that are `excluded`."""
    groups = get_groups(result)
    values = np.where(excluded, np.nan, get_measurement_values(result, measurement)[: len(result)])
    by_group = pd.Series(values).groupby(groups.numbers[: len(result)])
    table = by_group.agg(n="count", mean="mean", sd="std").assign(range=by_group.max() - by_group.min())
    table = table.reindex(range(len(groups))).fillna({"n": 0}).astype({"n": int})
    table["cv"] = 100 * table["sd"] / table["mean"].abs().where(table["mean"] != 0)
    table["range"] = table["range"].where(table["n"] > 1)
    return table


def _build_groups(result: Result) -> Groups:
    design = resolve_design(result.pool, result.design)
    design = replace(design, batches=(), series_axis=None) if design.grouping else Design(design.batches)
    all_rows = np.ones(len(result.pool), bool)
    encoding = DesignEncoding(result.pool, design, all_rows, min_group_size=1)
    if design and result.additive_factors:
        crossed_encoding = DesignEncoding(result.pool, Design(result.additive_factors), all_rows, min_group_size=1)
        if np.median(crossed_encoding.sizes) > 1:
            design, encoding = crossed_encoding.design, crossed_encoding
    labels = encoding.labels()
    keys = [_compute_sort_keys(labels[name]) for name in design.conditions]
    if design.dose:
        codes, doses = pd.factorize(labels[design.dose])
        by_series = np.where(encoding.series < 0, len(encoding), encoding.series)
        keys = [by_series, np.nan_to_num(encoding.doses), *keys, parse_amounts(pd.Index(doses))[codes]]
    order = np.lexsort(keys[::-1]) if keys else np.arange(len(encoding))
    labels = labels.take(order).reset_index(drop=True)
    numbers = np.argsort(order)[encoding.dataset_codes.groups]
    return Groups(numbers, labels, _format_names(labels, design), encoding.series[order], encoding.doses[order])


def _compute_sort_keys(labels: pd.Series) -> np.ndarray:
    """Levels stay in the order of the file, but those that differ in a last number alone are sorted by it."""
    codes, distinct = pd.factorize(labels)
    parts = distinct.str.extract(r"(?s)^(.*?)(\d{0,9})$")
    numbers = pd.to_numeric(parts[1]).fillna(-1).to_numpy()
    return np.argsort(np.lexsort((numbers, pd.factorize(parts[0])[0])))[codes]


def _format_names(labels: pd.DataFrame, design: Design) -> np.ndarray:
    """A standard with a name of its own needs no dose in it."""
    if not design.grouping:
        return np.array(["All items"], object)
    conditions = labels[list(design.conditions)]
    return format_group_names(conditions if design.conditions and not conditions.duplicated().any() else labels)
