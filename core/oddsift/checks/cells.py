"""Cells that hold no reading: codes for a missing value, and readings at an instrument's limit."""

from dataclasses import replace

import numpy as np
from scipy import special

from oddsift.calibration import constants
from oddsift.checks.context import CheckContext
from oddsift.data import Content, Curves, Table
from oddsift.readers.grid.numbers import ABOVE_LIMIT_PATTERN, BELOW_LIMIT_PATTERN
from oddsift.results.finding import Edit, Finding
from oddsift.wording import format_cell

_NINES = [10.0**digits - 1 for digits in range(3, 10)]
CODES = np.array(
    [*_NINES, *np.negative(_NINES), 999.9, 999.99, 9999.9, 9999.99, -999.9, -999.99, -9999.9, -999.25, -99.9, -99]
)
NEGATIVE_CODES = np.array([-1, -9, -88, -888, -777])  # these count only among amounts, which cannot be negative
SUBSAMPLE_SIZE = 5000
POINT_SUBSAMPLE_SIZE = 500_000
MIN_READING_COUNT = 4
MIN_CODE_DISTANCE = 2.0  # from the readings, in multiples of their range
MIN_SATURATED_COUNT = 3  # values equal to the maximum
MIN_SATURATED_RATIO = 2  # of that count to the count of any value just below the maximum
MIN_DISTINCT_COUNT = 7
NEIGHBOUR_COUNT = 10  # distinct values below the maximum, from which the rate of ties is estimated
PRIOR_TIE_COUNT = 0.3
MAX_SATURATED_COLUMN_COUNT = 3
NATURAL_BOUNDS = (0, 1, 100)
MAX_EDIT_COUNT = 10_000


class Codes:
    """Learns, for each column, the range outside which a number such as -999 is no reading."""

    @np.errstate(over="ignore")  # an infinite margin holds no code
    def __init__(self, content: Content) -> None:
        self._lowest = self._highest = np.zeros(0)
        if isinstance(content, Curves) or type(content) is Table:
            sample = content.values[:: 1 + len(content) // SUBSAMPLE_SIZE]
            if isinstance(content, Curves):  # each channel is a column
                sample = (
                    sample[:: 1 + sample.size // POINT_SUBSAMPLE_SIZE].swapaxes(1, 2).reshape(-1, len(content.channels))
                )
            readings = np.where(np.isin(sample, [*CODES, *NEGATIVE_CODES]), np.nan, sample)
            low, high = np.fmin.reduce(readings), np.fmax.reduce(readings)
            enough = (~np.isnan(readings)).sum(axis=0) >= MIN_READING_COUNT
            self._are_amounts = enough & (low > (high - low) / 20) & ((low < 0).mean() < 0.25)
            margins = np.where(enough, MIN_CODE_DISTANCE * np.maximum(high - low, np.abs(high) / 4), np.inf)
            self._lowest, self._highest = np.where(self._are_amounts, 0, low - margins), high + margins

    def find(self, content: Content) -> np.ndarray | None:
        """Return a mask of the codes among the values of `content`, or None if there is none."""
        if not isinstance(content, Table | Curves) or not len(self._lowest):
            return None
        values, shape = content.values, (-1, 1) if isinstance(content, Curves) else (-1,)
        found = (values < self._lowest.reshape(shape)) | (values > self._highest.reshape(shape))
        indices = np.nonzero(found)
        cells = values[indices]
        found[indices] = np.isin(cells, CODES) | (np.isin(cells, NEGATIVE_CODES) & self._are_amounts[indices[1]])
        return found if found.any() else None


def without_codes(content: Content, codes: np.ndarray | None) -> Content:
    return (
        content
        if codes is None or not isinstance(content, Table | Curves)
        else replace(content, values=np.where(codes, np.nan, content.values))
    )


def find_missing_value_codes(context: CheckContext) -> list[Finding]:
    if context.code_mask is None:
        return []
    if context.table is None:
        return [_build_curve_code_finding(context.dataset.content, context.code_mask)]
    rows, columns = np.nonzero(context.code_mask)
    names = np.array(context.table.names)
    cells = list(zip(rows[:MAX_EDIT_COUNT].tolist(), names[columns[:MAX_EDIT_COUNT]].tolist(), strict=True))
    typed = dict.fromkeys(
        str(context.dataset.columns[name].iloc[row]).removesuffix(".0")
        for row, name in cells[:100]
        if name in context.dataset.columns
    )
    facts = {"codes": list(typed), "cells": len(rows)}
    fix = tuple(Edit(row, name, "") for row, name in cells) if len(rows) <= MAX_EDIT_COUNT else ()
    return [Finding("code", np.unique(rows), tuple(names[np.unique(columns)].tolist()), facts, fix=fix)]


def _build_curve_code_finding(as_read: Content, codes: np.ndarray) -> Finding:
    numbers = []
    if isinstance(as_read, Curves) and as_read.values.shape == codes.shape:  # not so on a reference's axis
        numbers = np.unique(as_read.values[codes]).tolist()
    facts = {"codes": [format_cell(number) for number in numbers], "cells": int(codes.sum())}
    return Finding("code", np.flatnonzero(codes.any(axis=(1, 2))), facts=facts, view="curves")


def compute_censoring_sides(context: CheckContext) -> np.ndarray:
    """Return, for each value of the table, 1 if its cell says that it is over a limit, -1 if under, and else 0."""
    table, cells = context.table, context.dataset.columns
    assert table is not None
    sides = np.zeros(table.values.shape, np.int8) if table.bounds is None else table.bounds.copy()
    worded = {name for name, dtype in cells.dtypes.items() if dtype == "str"}
    for column, name in enumerate(table.names):
        if name in worded and name not in table.levels:
            gaps = np.flatnonzero(np.isnan(table.values[:, column]))
            texts = cells[name].iloc[gaps].fillna("")
            sides[gaps, column] = texts.str.fullmatch(ABOVE_LIMIT_PATTERN).astype(int) - texts.str.fullmatch(
                BELOW_LIMIT_PATTERN
            ).astype(int)
    return sides


def find_censored_readings(context: CheckContext) -> list[Finding]:
    if isinstance(context.content, Curves):
        return _find_saturated_curves(context.content)
    if type(table := context.table) is not Table:
        return []
    sides, names, found = compute_censoring_sides(context), np.array(table.names), []
    for side in (1, -1):
        rows, columns = np.nonzero(sides == side)
        if len(rows):
            example = context.dataset.columns.get(names[columns[0]])
            facts = {"side": side, "cells": len(rows), "typed": "" if example is None else str(example.iloc[rows[0]])}
            facts["are_missing"] = bool(np.isnan(table.values[rows, columns]).all())
            found.append(Finding("limit", np.unique(rows), tuple(names[np.unique(columns)].tolist()), facts))
    sample = np.sort(np.where(sides[context.rows], np.nan, table.values[context.rows]), axis=0)
    tops = np.fmax.reduce(sample)
    is_tied = ((sample == tops).sum(axis=0) >= MIN_SATURATED_COUNT) & ~np.isin(tops, NATURAL_BOUNDS)
    saturated = [index for index in np.flatnonzero(is_tied).tolist() if _is_saturated(sample[:, index], len(names))]
    for column in saturated[:MAX_SATURATED_COLUMN_COUNT]:
        items = np.flatnonzero(table.values[:, column] == tops[column])
        found.append(Finding("limit", items, (table.names[column],), {"top": float(tops[column])}))
    return found


def _is_saturated(values: np.ndarray, tests: int) -> bool:
    """Return whether the maximum of `values` recurs beyond the Poisson rate of the values just below it."""
    counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
    if len(counts) <= MIN_DISTINCT_COUNT or 2 * counts[-1] > counts.sum():
        return False
    below = counts[-1 - NEIGHBOUR_COUNT : -1]
    repeats = max((below.sum() - len(below) + PRIOR_TIE_COUNT) / len(below), np.sort(below)[-2] - 1)
    p = special.gammainc(counts[-1] - 1, repeats)
    return bool(counts[-1] >= MIN_SATURATED_RATIO * below.max() and p * tests <= constants.FINDING_ALPHA)


def _find_saturated_curves(curves: Curves) -> list[Finding]:
    """Report curves that are constant at the overall maximum, and nowhere else."""
    top = np.fmax.reduce(curves.values, axis=None)
    at_top = curves.values == top
    items = np.flatnonzero((at_top[..., 2:] & at_top[..., 1:-1] & at_top[..., :-2]).any(axis=(1, 2)))
    if not len(items) or top in NATURAL_BOUNDS:
        return []
    some = curves.values[items[:50]]
    below = (some[..., 1:] < top) & (some[..., 1:] > np.nanmedian(some))
    if not below.any() or (np.diff(some) == 0)[below].mean() > 0.05:
        return []
    return [Finding("limit", items, facts={"top": float(top)}, view="curves")]
