"""The groups and batches of a design, encoded on one data set and looked up in another."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from oddsift.data import Dataset, Design
from oddsift.data.labels import casefold_labels, encode_levels, find_column, parse_amounts
from oddsift.data.positions import compute_axis_positions
from oddsift.schema.axes import MIN_DOSE_COUNT

UNKNOWN = -1  # a level that the training data lacks
NO_GROUP = -1  # the item's group is too small, so it is judged against everyone
MIN_CURVE_VALUE_COUNT = 6  # values of a series


@dataclass(frozen=True, eq=False)
class DesignCodes:
    """The group code, batch codes and series position of each item."""

    groups: np.ndarray
    batches: tuple[np.ndarray, ...]
    positions: np.ndarray | None = None  # on the axis of their series

    def __getitem__(self, rows: np.ndarray) -> DesignCodes:
        positions = None if self.positions is None else self.positions[rows]
        return DesignCodes(self.groups[rows], tuple(codes[rows] for codes in self.batches), positions)


class DesignEncoding:
    """A group needs `min_group_size` training items, or a dose series. Groups are numbered in order of appearance.

    `series` and `doses` have an entry for each group: -1 and NaN for one on no series.
    """

    def __init__(self, dataset: Dataset, design: Design, train_mask: np.ndarray, min_group_size: int = 2) -> None:
        self.design, self.min_group_size = design, min_group_size
        factorised = {name: encode_levels(dataset, name) for name in (*design.grouping, *design.batches)}
        self._names = {name: names for name, (_, names) in factorised.items()}
        codes = np.array([factorised[name][0] for name in design.grouping], int).reshape(-1, len(dataset)).T
        groups = combine_codes(codes)
        keys = codes[np.unique(groups, return_index=True)[1]]
        sizes = np.bincount(groups[train_mask], minlength=len(keys))
        doses = parse_amounts(self._names[design.dose])[keys[:, -1]] if design.dose else np.full(len(keys), np.nan)
        series, splitting_columns = _assign_series(keys[:, :-1], np.where(sizes > 0, doses, np.nan), sizes)
        self.series_columns = tuple(design.conditions[column_index] for column_index in splitting_columns)
        keep_mask = (sizes >= min_group_size) | ((series >= 0) & (min_group_size <= 2))
        positions = self._get_positions(dataset)
        if positions is not None:
            keep_mask = _count_distinct(groups, np.where(train_mask, positions, np.nan)) >= min_group_size
        self._keys, self.sizes, self.series = keys[keep_mask], sizes[keep_mask], series[keep_mask]
        self.doses = np.where(series >= 0, doses, np.nan)[keep_mask]
        self.batch_counts = [len(self._names[name]) for name in design.batches]
        group_codes = np.where(keep_mask, np.cumsum(keep_mask) - 1, NO_GROUP)
        self.dataset_codes = _build_codes(
            group_codes[groups], tuple(factorised[name][0] for name in design.batches), positions
        )

    def __len__(self) -> int:
        return len(self.sizes)

    def labels(self) -> pd.DataFrame:
        """Return one row per group, with the design's grouping columns."""
        labels = {
            name: self._names[name][self._keys[:, column_index]]
            for column_index, name in enumerate(self.design.grouping)
        }
        return pd.DataFrame(labels, index=pd.RangeIndex(len(self)))

    def places(self, other: Dataset) -> DesignCodes:
        """Return the codes of `other`. If the design was inferred, a column that `other` lacks is coded UNKNOWN."""

        def encode_column(name: str) -> np.ndarray:
            if self.design.guessed and find_column(other, name) is None:
                return np.full(len(other), UNKNOWN)
            codes, names = encode_levels(other, name)
            return casefold_labels(self._names[name]).get_indexer(casefold_labels(names))[codes]

        codes = np.array([encode_column(name) for name in self.design.grouping], int).reshape(-1, len(other)).T
        groups = combine_codes(np.vstack([self._keys, codes]) + 1)[len(self) :]
        groups = np.where(groups < len(self), groups, NO_GROUP)
        return _build_codes(groups, tuple(map(encode_column, self.design.batches)), self._get_positions(other))

    def _get_positions(self, dataset: Dataset) -> np.ndarray | None:
        if not (axis := self.design.series_axis):
            return None
        is_absent = self.design.guessed and find_column(dataset, axis) is None
        return np.full(len(dataset), np.nan) if is_absent else compute_axis_positions(dataset, axis)


def _build_codes(groups: np.ndarray, batches: tuple[np.ndarray, ...], positions: np.ndarray | None) -> DesignCodes:
    """An item without a position on the axis gets NO_GROUP."""
    if positions is not None:
        groups = np.where(np.isnan(positions), NO_GROUP, groups)
    return DesignCodes(groups.astype(np.int32), batches, positions)


def combine_codes(codes: np.ndarray) -> np.ndarray:
    """Return one code per distinct row of `codes`, shape (n_items, n_factors), from 0 in order of appearance."""
    combined = np.zeros(len(codes), np.int64)
    for factor_codes in codes.T:
        combined, _ = pd.factorize(combined * (int(factor_codes.max(initial=0)) + 1) + factor_codes)
    return combined


def split_rows_by_group(group_codes: np.ndarray) -> dict[int, np.ndarray]:
    order = np.argsort(group_codes, kind="stable")
    unique_codes, starts = np.unique(group_codes[order], return_index=True)
    return dict(zip(unique_codes.tolist(), np.split(order, starts)[1:], strict=True))


def _assign_series(conditions: np.ndarray, doses: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """Return each group's series, and the columns of `conditions` that distinguish the series.

    A column that varies with the dose, such as the name of a standard, is not among them.
    """
    dosed, series = np.flatnonzero(~np.isnan(doses)), np.full(len(doses), -1)
    if not len(dosed):
        return series, []
    splitting_columns: list[int] = []
    for column_index in range(conditions.shape[1]):
        candidate = combine_codes(conditions[dosed][:, [*splitting_columns, column_index]])
        if np.median(_count_distinct(candidate, doses[dosed])[candidate]) >= MIN_DOSE_COUNT:
            splitting_columns.append(column_index)
    group_codes = combine_codes(conditions[dosed][:, splitting_columns])
    is_long_enough = (_count_distinct(group_codes, doses[dosed]) >= MIN_DOSE_COUNT) & (
        np.bincount(group_codes, sizes[dosed]) >= MIN_CURVE_VALUE_COUNT
    )
    series[dosed] = np.where(is_long_enough, np.cumsum(is_long_enough) - 1, -1)[group_codes]
    return series, splitting_columns


def _count_distinct(series: np.ndarray, values: np.ndarray) -> np.ndarray:
    return pd.Series(values).groupby(series).nunique().to_numpy()
