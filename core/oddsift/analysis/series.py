"""The series of a table: subjects over time, or groups that each follow a curve of their own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from oddsift.analysis.caching import get_or_compute
from oddsift.analysis.explanation import get_regression
from oddsift.analysis.groups import get_groups
from oddsift.data import Table
from oddsift.data.labels import encode_levels
from oddsift.data.positions import compute_axis_positions, find_axis_dates
from oddsift.model.check_inputs import resolve_design
from oddsift.results.design_texts import format_group_names, is_constant_within
from oddsift.results.result import Result
from oddsift.schema import lexicon
from oddsift.schema.roles import PREDICTOR_ROLES, ColumnRole

MIN_TIME_POINT_COUNT = 3  # for the median subject; two are a before and an after, which the groups show as well


@dataclass(frozen=True, eq=False)
class SeriesLayout:
    axis_column: str
    positions: np.ndarray  # (pool,) on the axis; NaN where unknown
    codes: np.ndarray  # (pool,) the index of each item's series
    names: np.ndarray  # (n_series,)
    subject_column: str | None = None  # None if the series are not subjects
    group_columns: tuple[str, ...] = ()  # the factors that are constant within each subject

    @cached_property
    def sorted_rows(self) -> np.ndarray:
        """The rows that have a position, by series and then by position."""
        rows = np.lexsort((self.positions, self.codes))
        return rows[~np.isnan(self.positions[rows])]

    def get_rows(self, series_indices: np.ndarray) -> np.ndarray:
        """Return those of `sorted_rows` that belong to one of `series_indices`."""
        return self.sorted_rows[np.isin(self.codes[self.sorted_rows], series_indices)]


def get_series_layout(result: Result) -> SeriesLayout | None:
    """Return the series of `result`, or None if it has none. The value is cached."""
    return get_or_compute(result, "series layout", lambda: _find_series_layout(result))


def get_model_values(result: Result, column_index: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the fitted values and the leave-one-out predictions of a table's column, each of shape (pool,).

    Both are NaN if the design does not explain the column.
    """
    regression = get_regression(result)
    if regression is None or column_index not in regression.column_indices:
        return np.full(len(result.pool), np.nan), np.full(len(result.pool), np.nan)
    fitted, predicted = get_or_compute(
        result, "model values", lambda: (regression.compute_fitted_values(), regression.predicted)
    )
    index = int(np.searchsorted(regression.column_indices, column_index))
    return fitted[:, index], predicted[:, index]


def _find_series_layout(result: Result) -> SeriesLayout | None:
    design = resolve_design(result.dataset, result.design)
    if type(result.pool.content) is not Table or not design:
        return None
    predictors = [name for name, role in result.column_roles.items() if role in PREDICTOR_ROLES]
    subjects = [name for name in predictors if result.column_roles[name] is ColumnRole.SUBJECT]
    axes = [design.series_axis] if design.series_axis else [name for name in predictors if _is_time(result, name)]
    for subject in subjects:
        for axis in axes:
            if layout := _build_subject_layout(result, subject, axis):
                return layout
    if not design.series_axis:
        return None
    groups = get_groups(result)
    return SeriesLayout(
        design.series_axis, compute_axis_positions(result.pool, design.series_axis), groups.numbers, groups.names
    )


def _is_time(result: Result, name: str) -> bool:
    if name not in result.pool.columns or name == result.design.dose:
        return False
    return lexicon.is_time_header(name) or find_axis_dates(result.pool, name) is not None


def _build_subject_layout(result: Result, subject: str, axis: str) -> SeriesLayout | None:
    """Return None unless the levels of `subject` were measured at several positions on `axis`."""
    pool, positions = result.pool, compute_axis_positions(result.pool, axis)
    subject_codes = encode_levels(pool, subject)[0]
    if pd.Series(positions).groupby(subject_codes).nunique().median() < MIN_TIME_POINT_COUNT:
        return None
    roles = result.column_roles
    factors = [name for name, role in roles.items() if role is ColumnRole.FACTOR and name != axis]
    constant = [name for name in factors if is_constant_within(encode_levels(pool, name)[0], subject_codes)]
    constant.sort(key=lambda name: name not in result.design.columns)
    # A subject has a series for each level of a condition that varies within it, as in a crossover trial.
    varying = [name for name in factors if name in result.design.conditions and name not in constant]
    labels = pd.DataFrame(
        {name: names[codes] for name in (subject, *varying) for codes, names in [encode_levels(pool, name)]}
    )
    codes = labels.groupby(list(labels), sort=False).ngroup().to_numpy()
    if varying and pd.Series(positions).groupby(codes).nunique().median() < MIN_TIME_POINT_COUNT:
        labels, codes, varying = labels[[subject]], subject_codes, []
    names = format_group_names(labels.take(np.unique(codes, return_index=True)[1]))
    return SeriesLayout(axis, positions, codes, names, subject, (*constant, *varying))
