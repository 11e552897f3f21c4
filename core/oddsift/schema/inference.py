"""Assigns a role to each column of a data set: from the settings, then its structure, then its header."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from oddsift.data import Dataset, Table
from oddsift.data.dates import UNRELATED_DATE_HEADING, are_dates
from oddsift.data.design import ID
from oddsift.data.labels import casefold_labels, format_labels, require_column
from oddsift.data.wells import find_wells
from oddsift.schema import derived, levels, lexicon
from oddsift.schema.axes import find_dose_column, validate_axis_column, validate_dose_column
from oddsift.schema.columns import Column, cross_codes, select_rows
from oddsift.schema.overrides import parse_role_overrides
from oddsift.schema.precision import find_clock_columns
from oddsift.schema.roles import PREDICTOR_ROLES, ColumnRole, Schema
from oddsift.schema.structure import MAX_PARTNER_COUNT, find_set_columns, is_nested
from oddsift.settings import NONE, parse_column_names

DOMINANT_FRACTION = 0.75  # a column whose commonest level holds so many of the items may merely mark the odd ones
MIN_SUBJECT_COUNT = 10  # levels; fewer are subjects only if they are nested in a factor, or so named
MIN_NESTED_SUBJECT_COUNT = 5
MAX_SUBJECT_SIZE = 50  # median rows; larger groups are factors or blocks
MAX_FACTOR_LEVEL_COUNT = 20  # a number with more levels that describes the subjects is a covariate
LABEL_SUBSAMPLE_SIZE = 500
UNIQUE_HEAD_SIZE = 20_000  # so many distinct texts at the head of a long column show that it is no grouping


def infer_schema(dataset: Dataset, settings: Mapping[str, Any], train_mask: np.ndarray) -> Schema:
    """Return the role of each column of `dataset`, judged on the rows of `train_mask`, which has shape (n_items,).

    `settings` may hold group, batch, dose, series_axis, order and roles, of which roles has the last word. A column
    that they cannot use raises OddsiftError.
    """
    groups, batches, doses, axes, orders = (
        parse_column_names(settings.get(name)) for name in ("group", "batch", "dose", "series_axis", "order")
    )
    axis_column = dose_column = None
    if axes and axes != (NONE,):
        axis_column = validate_axis_column(dataset, axes[0], has_dose=bool(set(doses) - {NONE}))
    elif doses and doses != (NONE,):
        dose_column = validate_dose_column(dataset, doses[0])
    overrides = parse_role_overrides(dataset, settings.get("roles"))
    labels = _Labels(dataset, train_mask)
    inferred = labels.infer_roles()
    if not (groups or doses or axis_column):
        unchanged = [
            name for name in dataset.annotations if overrides.get(name, ColumnRole.FACTOR) is ColumnRole.FACTOR
        ]
        dose_column = find_dose_column(dataset, list(filter(labels.may_be_dose, unchanged)))
    roles = dict.fromkeys(dataset.roles, ColumnRole.RESPONSE) | inferred
    for name, role in inferred.items():
        is_guess_disabled = (
            (role in PREDICTOR_ROLES and bool(groups or axis_column))
            or (role is ColumnRole.BLOCK and bool(batches))
            or (role is ColumnRole.RUN_ORDER and bool(orders))
        )
        if is_guess_disabled:
            roles[name] = ColumnRole.ID if dataset.roles.get(name) == "id" else ColumnRole.NOTE

    def resolve_names(names: tuple[str, ...]) -> list[str]:
        return [require_column(dataset, name) for name in names if name != NONE]

    fixed = dict.fromkeys(resolve_names(orders[:1]), ColumnRole.RUN_ORDER)
    for name in resolve_names(groups):
        is_random = inferred.get(name) in (ColumnRole.SUBJECT, ColumnRole.BLOCK)
        fixed[name] = inferred[name] if is_random else ColumnRole.FACTOR
    fixed |= dict.fromkeys(resolve_names(batches), ColumnRole.BLOCK)
    if axis_column:
        fixed[axis_column] = ColumnRole.COVARIATE
    if dose_column:
        (fixed if doses else roles)[dose_column] = ColumnRole.FACTOR
    fixed |= overrides
    roles |= fixed
    dose_column, axis_column = (
        name if name and roles[name] in PREDICTOR_ROLES else None for name in (dose_column, axis_column)
    )
    roles = {name: role for name, role in roles.items() if name in dataset.roles or role in PREDICTOR_ROLES}
    return Schema(roles, frozenset(fixed), dose_column, axis_column)


class _Labels:
    """The columns of a data set that are not responses, on the training rows."""

    def __init__(self, dataset: Dataset, train_mask: np.ndarray) -> None:
        self._dataset = dataset
        names = [name for name, role in dataset.roles.items() if role in ("annotation", "id")]
        if "id" not in dataset.roles.values():
            names.append(ID)
        rows = np.flatnonzero(train_mask)
        self._columns: dict[str, Column] = {}
        self._level_labels: dict[str, pd.Index] = {}
        for name in names:
            self._add_column(name, (pd.Series(dataset.ids) if name == ID else dataset.columns[name]).iloc[rows])
        sample_rows = select_rows(len(rows), len(names))
        sample = [
            replace(column, values=column.values[sample_rows], all_values=column.values)
            for column in self._columns.values()
        ]
        # The reader has already found these columns to be no measurements, so less evidence is required.
        set_mask = find_set_columns(sample, prior_evidence=levels.WEAK)
        self._set_names = {name for name, is_set in zip(names, set_mask, strict=True) if is_set}
        self._derived_names = _find_derived_names(dataset, self._set_names)

    def _add_column(self, name: str, cells: pd.Series) -> None:
        if cells.dtype.kind in "fiu":
            self._columns[name], self._level_labels[name] = (
                Column(name, cells.to_numpy(float)),
                pd.Index([], dtype="str"),
            )
            return
        if len(cells) > 5 * UNIQUE_HEAD_SIZE and cells.iloc[:UNIQUE_HEAD_SIZE].is_unique:  # names, or time stamps
            self._columns[name] = Column(name, np.arange(len(cells), dtype=float), is_numeric=False)
            self._level_labels[name] = pd.Index(format_labels(cells.iloc[:LABEL_SUBSAMPLE_SIZE]))
            return
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        texts = (
            distinct.fillna("").str.strip() if distinct.dtype == "str" else pd.Index(format_labels(pd.Series(distinct)))
        )
        merged_codes, _ = pd.factorize(casefold_labels(texts))
        self._columns[name] = Column(name, merged_codes[codes].astype(float), is_numeric=False)
        self._level_labels[name] = texts[np.unique(merged_codes, return_index=True)[1]]

    def infer_roles(self) -> dict[str, ColumnRole]:
        roles = {name: self._infer_own_role(name) for name in self._columns}
        factors = [
            name for name, role in roles.items() if role is ColumnRole.FACTOR and self._columns[name].is_grouping
        ]
        partners = factors[:MAX_PARTNER_COUNT]
        roles |= {name: ColumnRole.SUBJECT for name in factors if self._is_subject(name, partners)}
        for name, role in roles.items():
            if role is ColumnRole.FACTOR and self._is_covariate(name, partners):
                roles[name] = ColumnRole.COVARIATE
            elif role is ColumnRole.BLOCK and self._is_time_axis(name, partners):
                roles[name] = ColumnRole.FACTOR
        return roles

    def may_be_dose(self, name: str) -> bool:
        """A column of standards may hold amounts in a few rows only, and so be no grouping."""
        column = self._columns.get(name)
        if column is None or name in self._derived_names or lexicon.is_verdict_header(name):
            return False
        return not (lexicon.is_time_header(name) or lexicon.is_group_summary_label(name))

    def _infer_own_role(self, name: str) -> ColumnRole:
        """Return the role that column `name` has regardless of other predictors. FACTOR is refined afterwards."""
        column, level_labels = self._columns[name], self._level_labels[name]
        unused_role = ColumnRole.ID if self._dataset.roles.get(name) == "id" else ColumnRole.NOTE
        if len(column.levels) < 2 or lexicon.is_verdict_header(name):
            return unused_role
        if name in self._derived_names:
            return ColumnRole.DERIVED
        is_dated = are_dates(level_labels)
        is_block = is_dated or lexicon.is_batch_header(name)
        is_order = lexicon.is_run_order_header(name) and not lexicon.is_time_header(name)
        if not column.is_grouping:
            if is_order or (is_dated and not UNRELATED_DATE_HEADING.search(name)):
                return unused_role if unused_role is ColumnRole.ID else ColumnRole.RUN_ORDER
            return ColumnRole.COVARIATE if self._is_unreplicated_axis(name) else unused_role
        if is_order and not is_block:
            return ColumnRole.RUN_ORDER
        is_replicate = lexicon.is_replicate_header(name) and not lexicon.is_subject_header(name)
        if is_replicate or self._is_well_position(name) or self._may_mark_outliers(name, is_block):
            return unused_role
        if column.is_numeric and not (name in self._set_names or _has_label_header(name)):
            return unused_role
        return ColumnRole.BLOCK if is_block else ColumnRole.FACTOR

    def _is_unreplicated_axis(self, name: str) -> bool:
        """A row counter is a regular sequence too, but as a predictor it would hide a drift."""
        column = self._columns[name]
        if name not in self._set_names or lexicon.is_code_header(name) or find_clock_columns([column])[0]:
            return False
        is_counter = column.is_whole and np.median(np.diff(column.levels)) == 1
        is_axis = lexicon.is_dose_header(name) or lexicon.is_axis_header(name)
        return not is_counter or (is_axis and not lexicon.is_occasion_header(name))

    def _is_well_position(self, name: str) -> bool:
        """A well recurs on another plate, and makes no replicates."""
        if "well" in lexicon.tokenize_header(name):
            if lexicon.are_mostly_wells(self._level_labels[name][:LABEL_SUBSAMPLE_SIZE].tolist()):
                return True
        elif not lexicon.is_grid_position_header(name):
            return False
        return lexicon.is_grid_position_header(name) and find_wells(self._dataset) is not None

    def _may_mark_outliers(self, name: str, is_block: bool) -> bool:
        counts, level_labels = self._columns[name].counts, self._level_labels[name]
        if counts.max() < DOMINANT_FRACTION * counts.sum():
            return False
        is_named = is_block or lexicon.is_condition_header(name) or lexicon.is_dose_header(name)
        if is_named and not lexicon.is_class_header(name) and "group" not in name.casefold():
            return False
        rare_labels = level_labels[counts < counts.max()][:LABEL_SUBSAMPLE_SIZE] if len(level_labels) else [""]
        return not all(map(lexicon.is_control, rare_labels))

    def _is_numbering(self, name: str) -> bool:
        """Return whether the levels only name groups: they are text without a number first, or serial numbers."""
        column = self._columns[name]
        if lexicon.is_time_header(name) or lexicon.is_dose_header(name):
            return False
        if not column.is_numeric:
            return not self._level_labels[name][:LABEL_SUBSAMPLE_SIZE].str.match(r"-?[\d.,]+ \D").mean() > 0.5
        if not column.is_whole or column.levels[0] < 0:
            return False
        is_serial = column.levels[0] <= 1 and np.median(np.diff(column.levels)) == 1
        return bool(is_serial or lexicon.is_code_header(name) or lexicon.is_subject_header(name))

    def _is_subject(self, name: str, partners: list[str]) -> bool:
        column = self._columns[name]
        if lexicon.is_subject_header(name):
            return True
        if not self._is_numbering(name):
            return False
        if len(column.levels) >= MIN_SUBJECT_COUNT and np.median(column.counts) <= MAX_SUBJECT_SIZE:
            return True
        return self._is_within_factor(name, partners)

    def _is_within_factor(self, name: str, partners: list[str]) -> bool:
        """Return whether each level of `name` lies in one level of a partner that has at most half as many."""
        column = self._columns[name]
        return len(column.levels) >= MIN_NESTED_SUBJECT_COUNT and any(
            2 * len(self._columns[partner].levels) <= len(column.levels) and is_nested(self._columns[partner], column)
            for partner in partners
        )

    def _is_covariate(self, name: str, partners: list[str]) -> bool:
        """Return whether `name` holds a number that differs between most levels of a label, such as a subject's age."""
        column = self._columns[name]
        if not column.is_numeric or len(column.levels) < MIN_NESTED_SUBJECT_COUNT or lexicon.is_dose_header(name):
            return False
        return not self._is_numbering(name) and any(
            self._is_numbering(partner)
            and len(column.levels) > min(len(self._columns[partner].levels) / 4, MAX_FACTOR_LEVEL_COUNT)
            and is_nested(column, self._columns[partner])
            for partner in partners
        )

    def _is_time_axis(self, name: str, partners: list[str]) -> bool:
        """Return whether `name` numbers the days on which the same subjects were measured again."""
        column = self._columns[name]
        if not (column.is_numeric and lexicon.is_time_header(name)):
            return False
        subjects = [
            self._columns[partner]
            for partner in partners
            if lexicon.is_subject_header(partner) or self._is_within_factor(partner, partners)
        ]
        return any(
            cross_codes(column.codes, subject.codes).max() + 1 >= 2 * len(subject.levels) for subject in subjects
        )


def _find_derived_names(dataset: Dataset, set_names: set[str]) -> set[str]:
    """Return the numeric annotations that are computed from the responses of a table."""
    table = dataset.content
    if type(table) is not Table or len(table.names) > derived.MAX_COLUMN_COUNT:
        return set()
    names = [
        name
        for name in dataset.roles
        if name in dataset.columns and dataset.columns[name].dtype.kind in "fiu" or name in table.names
    ]
    names = [name for name in names if name not in table.levels]
    annotation_indices = [index for index, name in enumerate(names) if dataset.roles[name] == "annotation"]
    if not annotation_indices:
        return set()
    rows = select_rows(len(dataset), len(names))
    columns = [
        Column(
            name,
            table.values[rows, table.names.index(name)]
            if name in table.names
            else dataset.columns[name].iloc[rows].to_numpy(float),
        )
        for name in names
    ]
    response_indices = [index for index, name in enumerate(names) if name in table.names]
    set_indices = [index for index in annotation_indices if names[index] in set_names]
    target_indices = [
        index for index in annotation_indices if index not in set_indices and not lexicon.is_code_header(names[index])
    ]
    derivations = derived.find_group_summaries(columns)
    derivations += derived.find_row_formulas(columns, target_indices, response_indices, set_indices)
    return {names[derivation.index] for derivation in derivations if derivation.index in annotation_indices}


def _has_label_header(name: str) -> bool:
    predicates = (
        lexicon.is_code_header,
        lexicon.is_occasion_header,
        lexicon.is_dose_header,
        lexicon.is_batch_header,
        lexicon.is_condition_header,
        lexicon.is_subject_header,
    )
    return any(predicate(name) for predicate in predicates)
