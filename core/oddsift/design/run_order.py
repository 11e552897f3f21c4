"""The order in which the items were measured."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from oddsift.data import Dataset, Images, Table
from oddsift.data.dates import UNRELATED_DATE_HEADING, are_dates, find_date_column, get_file_times, parse_dates
from oddsift.data.labels import encode_levels, format_labels, require_column
from oddsift.data.wells import find_wells
from oddsift.errors import OddsiftError
from oddsift.numerics.scaling import compute_sorted_quantiles
from oddsift.schema import get_numeric_values, lexicon
from oddsift.schema.inference import infer_schema
from oddsift.schema.overrides import parse_role_overrides
from oddsift.schema.roles import PREDICTOR_ROLES, ColumnRole, Schema
from oddsift.settings import NONE, parse_column_names

_DATED_NAME = r"(?<!\d)(20\d\d)[-_.]?([01]\d)[-_.]?([0-3]\d)(?:[-_T ]?([0-2]\d)[-_.:h]?([0-5]\d))?(?:\d\d)?(?!\d)"
MIN_MONOTONIC_FRACTION = 0.98  # of a measurement's steps from row to row, net, for a table to be sorted by it
MIN_RESET_RATIO = 1.5  # a run of three rows, which falls back by two steps, must still count
SORTED_ALPHA = 0.01
MAX_SORTED_COLUMN_COUNT = 200
SAMPLED_ROWS, MAX_PROBE_COUNT, MAX_HEADER_COUNT = 2000, 20, 200
MIN_OCCASION_COUNT = 10  # with fewer days, they are batches
LEAST_FILE_GAP = np.timedelta64(5, "s")  # files written closer together than this were copied, and not measured
DATED = 0.8  # the share of the items whose place in the order must be known
MAX_UNSORTED_FRACTION = 0.1  # of a predictor's levels, or one, may recur further down in a table sorted by it
AS_LISTED = "the file"


@dataclass(frozen=True, eq=False)
class RunOrder:
    name: str  # to follow "in the order of"
    column: str | None
    items: np.ndarray  # positions, first to last, without those whose place is unknown
    places: np.ndarray  # for each of those: a number or a datetime64, which never falls

    @property
    def is_assumed(self) -> bool:
        """Nothing says that the items were measured in the order in which they are listed."""
        return self.name == AS_LISTED


def run_order(dataset: Dataset, settings: Mapping[str, Any]) -> RunOrder | None:
    """From the chosen column, an order or date column, the files' names or times, or else the file's own order."""
    chosen = _get_chosen_columns(dataset, settings)
    if chosen == (NONE,):
        return None
    if chosen:
        name = require_column(dataset, chosen[0])
        if order := _by_dates(dataset, name) or _by_numbers(dataset, name):
            return order
        raise OddsiftError(f"“{name}” cannot give the run order: it holds neither numbers nor dates.")
    # The settings that switch guessed predictors off do not change how the file was sorted.
    schema = infer_schema(dataset, {"roles": settings.get("roles")}, np.ones(len(dataset), bool))
    is_time_lapse = isinstance(dataset.content, Images)  # whose time points are the order of acquisition
    counters = [name for name in _counters(dataset) if is_time_lapse or _may_give_order(schema, name)]
    counted = next(filter(None, (_by_numbers(dataset, name) for name in counters)), None)
    dated = _by_dates(dataset, None)
    if dated and dated.column in schema.fixed_columns and schema.roles[dated.name] is not ColumnRole.BLOCK:
        dated = None
    if (
        counted
        and dated
        and np.array_equal(counted.items, dated.items)
        and (dated.places[1:] > dated.places[:-1]).all()
    ):
        return dated
    return counted or dated or _by_files(dataset) or _assumed(dataset, schema)


def as_listed(dataset: Dataset) -> RunOrder:
    return RunOrder(AS_LISTED, None, np.arange(len(dataset)), np.arange(1.0, len(dataset) + 1))


def may_have_an_order(dataset: Dataset, settings: Mapping[str, Any]) -> bool:
    """At a glance, from the headings and the first few items."""
    if chosen := _get_chosen_columns(dataset, settings):
        return chosen != (NONE,)
    others = [name for name, role in dataset.roles.items() if role != "measurement"][:MAX_PROBE_COUNT]
    is_dated = any(
        are_dates(format_labels(dataset.columns[name].head(MAX_PROBE_COUNT)))
        and not UNRELATED_DATE_HEADING.search(name)
        for name in others
    )
    return is_dated or bool(_counters(dataset)) or _are_files(dataset.ids[:MAX_PROBE_COUNT])


def _get_chosen_columns(dataset: Dataset, settings: Mapping[str, Any]) -> tuple[str, ...]:
    overrides = parse_role_overrides(dataset, settings.get("roles"))
    names = tuple(name for name, role in overrides.items() if role is ColumnRole.RUN_ORDER)
    return names or parse_column_names(settings.get("order"))


def _may_give_order(schema: Schema, name: str) -> bool:
    """Return whether counter `name` is neither an axis of the design, such as a time point, nor given another role."""
    role = schema.roles[name]
    return role is ColumnRole.BLOCK or not (role in PREDICTOR_ROLES or name in schema.fixed_columns)


def _is_sorted_by(dataset: Dataset, name: str) -> bool:
    """Return whether the rows of each level of `name` are adjacent, or its distinct numbers are in order."""
    codes, labels = encode_levels(dataset, name)
    if len(labels) > len(codes) / 2 and (positions := get_numeric_values(dataset, name)) is not None:
        differences = np.diff(positions)
        return bool(max((differences >= 0).mean(), (differences <= 0).mean()) >= 1 - MAX_UNSORTED_FRACTION)
    run_count = 1 + np.count_nonzero(np.diff(codes))
    return bool(run_count <= len(labels) + max(1, MAX_UNSORTED_FRACTION * len(labels)))


def _counters(dataset: Dataset) -> list[str]:
    """Injection numbers with gaps may have been read as a measurement."""
    named = filter(lexicon.is_run_order_header, islice(dataset.roles, MAX_HEADER_COUNT))
    heads = {name: dataset.columns[name].head(MAX_PROBE_COUNT) for name in named}
    counted = [
        name
        for name, head in heads.items()
        if dataset.roles[name] != "measurement" or (head.dtype.kind in "fiu" and not (head % 1).any())
    ]
    # Days that recur are batches; days that number the items are their order.
    ids = [name for name, role in islice(dataset.roles.items(), MAX_HEADER_COUNT) if role == "id"]
    return counted + [
        name for name in ids if lexicon.is_occasion_header(name) and dataset.ids[:MAX_PROBE_COUNT].str.isdecimal().all()
    ]


def _are_files(ids: pd.Index) -> bool:
    return bool(ids.str.contains(r"\.[A-Za-z]\w{1,4}$").all())


def _ordered(name: str, column: str | None, places: np.ndarray) -> RunOrder | None:
    known = np.flatnonzero(~pd.isna(places))
    items = known[np.argsort(places[known], kind="stable")]
    is_telling = len(known) >= DATED * len(places) and places[items[0]] < places[items[-1]]
    return RunOrder(name, column, items, places[items]) if is_telling else None


def _by_dates(dataset: Dataset, name: str | None) -> RunOrder | None:
    column = find_date_column(dataset, name)
    return _ordered(column.name, column.name, parse_dates(dataset, column)) if column else None


def _by_numbers(dataset: Dataset, name: str) -> RunOrder | None:
    """Injections are often counted afresh in each batch."""
    codes, labels = encode_levels(dataset, name)
    numbers = labels.str.extract(r"^\D*(\d+(?:\.\d+)?)\D*$")[0].astype(float).to_numpy()[codes]
    if len(labels) < len(dataset) and not np.isnan(numbers).all():
        for batch in filter(lexicon.is_batch_header, dataset.annotations):
            afresh = encode_levels(dataset, batch)[0] * (np.nanmax(numbers) + 1) + numbers
            if batch != name and len(np.unique(afresh)) == len(afresh):
                return _ordered(f"{batch} and {name}", name, afresh)
    return _ordered(name, name, numbers)


def _by_files(dataset: Dataset) -> RunOrder | None:
    if not _are_files(dataset.ids[:SAMPLED_ROWS]):
        return None
    parts = dataset.ids.str.extract(_DATED_NAME).set_axis(["year", "month", "day", "hour", "minute"], axis=1)
    dates = pd.to_datetime(parts.fillna({"hour": "0", "minute": "0"}).astype(float), errors="coerce")
    if order := _ordered("the dates in the files' names", None, dates.to_numpy("datetime64[s]")):
        return order
    if len({re.sub(r"\d+", "", name) for name in dataset.ids[:SAMPLED_ROWS]}) > 1:
        order = _ordered("the files' times", None, get_file_times(dataset))
        if order and np.median(np.diff(order.places)) >= LEAST_FILE_GAP:
            return order
    return _ordered("the files' names", None, np.arange(1.0, len(dataset) + 1))


def _assumed(dataset: Dataset, schema: Schema) -> RunOrder | None:
    """The order of a plate's wells is their place, which has a check of its own. A sorted table has lost its order."""
    table = dataset.content
    if find_wells(dataset) is not None or any(
        _is_sorted_by(dataset, name) for name in schema.get_columns(*PREDICTOR_ROLES)
    ):
        return None
    if isinstance(table, Table) and len(table) > 1:
        values = table.values[:, :MAX_SORTED_COLUMN_COUNT]
        if _has_sorted_column(values[:: 1 + len(values) // SAMPLED_ROWS]) or _has_sorted_column(values[:SAMPLED_ROWS]):
            return None
        subjects = schema.get_columns(ColumnRole.SUBJECT)
        if any(_has_monotonic_series(values, encode_levels(dataset, name)[0]) for name in subjects):
            return None
    return as_listed(dataset)


def _has_sorted_column(values: np.ndarray) -> bool:
    """Return whether a column of `values` is monotonic, over all rows or within each of several runs of rows.

    A run ends with a reset: a step against the direction that is well above the median step with it. Under a drift,
    however strong, the steps against the direction are the smaller ones.
    """
    steps = np.nan_to_num(np.diff(values, axis=0))
    steps *= np.sign(np.sign(steps).sum(axis=0))
    forward_counts, backward_counts = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    is_reset = -steps > MIN_RESET_RATIO * compute_sorted_quantiles(
        np.sort(np.where(steps > 0, steps, np.nan), axis=0), 0.5
    )
    reset_counts = is_reset.sum(axis=0)
    # In a random order the difference of the two counts has this variance (Moore and Wallis 1943).
    z = (forward_counts - backward_counts) / np.sqrt((forward_counts + backward_counts + 2) / 3)
    has_runs = (reset_counts > 1) & (special.ndtr(-z) * 2 * len(z) <= SORTED_ALPHA)
    backward_counts -= reset_counts * has_runs
    step_counts = forward_counts + backward_counts
    is_monotonic = forward_counts - backward_counts >= MIN_MONOTONIC_FRACTION * step_counts
    return bool((is_monotonic & (step_counts > len(steps) / 4)).any())


def _has_monotonic_series(values: np.ndarray, subject_codes: np.ndarray) -> bool:
    """Return whether a column of `values` changes in one direction within every subject, beyond chance (sign test)."""
    rows = np.argsort(subject_codes, kind="stable")[:SAMPLED_ROWS]
    signs = np.sign(np.nan_to_num(np.diff(values[rows], axis=0)))[np.diff(subject_codes[rows]) == 0]
    step_counts = np.count_nonzero(signs, axis=0)
    is_monotonic = np.abs(signs.sum(axis=0)) >= MIN_MONOTONIC_FRACTION * step_counts
    return bool((is_monotonic & (2 * 0.5**step_counts * values.shape[1] <= SORTED_ALPHA)).any())
