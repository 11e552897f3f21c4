"""The facts on each item, as a sentence in the user's units."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsift.design.levels import split_rows_by_group
from oddsift.kinds.facts import (
    AMBIGUOUS,
    CONDITIONAL_OUTLIER,
    CONSISTENT_EXTREME,
    SERIES_OUTLIER,
    CurveFacts,
    DistanceFacts,
    Facts,
    GraphFacts,
    ImageFacts,
    ProfileFacts,
    Quantity,
    ShapeFacts,
    ValueFacts,
)
from oddsift.parallel import create_chunk_slices
from oddsift.progress import Progress
from oddsift.results import item_reasons
from oddsift.results.profile_reasons import format_profile_reasons
from oddsift.wording import (
    MAX_FIXED_NOTATION,
    compute_decimal_count,
    format_full_precision,
    format_number,
    select_plural_form,
)

CHUNK_SIZE = 50_000


def format_reasons(facts: Facts, progress: Progress) -> pa.Array:
    if isinstance(facts, ValueFacts):
        return _format_value_reasons(facts, progress)
    return pa.array(FORMATTERS[type(facts)](facts), pa.large_string())


def merge_by_rows(parts: Sequence[pa.Array], rows: Sequence[np.ndarray]) -> pa.Array:
    """Return the texts of all `parts` in one array, each part at its `rows`."""
    return (
        parts[0] if len(parts) == 1 else pa.concat_arrays(parts).take(np.argsort(np.concatenate(rows), kind="stable"))
    )


class _ValueFormatter:
    """Formats the items at `rows`, vectorised by column, since a table may have a million rows."""

    def __init__(self, facts: ValueFacts, rows: slice = slice(None)) -> None:
        self._quantities = facts.quantities
        self._facts = replace(facts, **{name: part[rows] for name, part in vars(facts).items() if name != "quantities"})

    def format_most_deviant(self) -> pa.Array:
        """Return a sentence on each item's most deviant value, for items with no unusual value."""
        facts = self._facts
        columns = facts.columns[:, 0]
        leads = pc.if_else(facts.suspect, "Its values are unusual together", "No single value is unusual")
        texts = _concatenate(
            _concatenate(leads, "; the furthest off is ") if len(self._quantities) > 1 else "",
            self._format_by_column(_format_observed, columns, facts.observed[:, 0]),
            self._format_expectations(np.zeros(len(columns), bool), columns, facts.expected[:, 0]),
            ".",
        )
        return texts.fill_null("It has no value that the others can test.")

    def format_clauses(self, row: int, max_count: int) -> list[str]:
        """Return a clause for each of the item's unusual values, up to `max_count`."""
        unusual = int(self._facts.unusual[row])
        clauses = self._clauses[row][:max_count] if unusual else []
        if (more := unusual - max_count) > 0 and max_count > 1:
            clauses.append(f"{more:,} more {select_plural_form(more, 'value is', 'values are')} unusual")
        return list(dict.fromkeys(clauses))

    @cached_property
    def _clauses(self) -> dict[int, list[str]]:
        facts = self._facts
        cells = np.nonzero(np.arange(facts.columns.shape[1]) < facts.unusual[:, None])
        columns, departures = facts.columns[cells], facts.departures[cells]
        partners = self._format_by_column(_format_observed, facts.partners[cells], facts.partner_values[cells])
        texts = _concatenate(
            self._format_by_column(_format_observed, columns, facts.observed[cells]),
            self._format_expectations(departures == CONSISTENT_EXTREME, columns, facts.expected[cells]),
            pc.if_else(
                np.isin(departures, (CONDITIONAL_OUTLIER, AMBIGUOUS)),
                _concatenate(" given ", partners.fill_null("its other values")),
                "",
            ),
            pc.if_else(departures == AMBIGUOUS, " (either may be the wrong one)", ""),
            pc.if_else(departures == SERIES_OUTLIER, " from the rest of its series", ""),
        )
        by_row = defaultdict(list)
        for row, clause in zip(cells[0].tolist(), texts.to_pylist(), strict=True):
            by_row[row].append(clause)
        return by_row

    def _format_expectations(self, is_typical: np.ndarray, columns: np.ndarray, expected: np.ndarray) -> pa.Array:
        prefixes = pc.if_else(is_typical, ", typically ", ", expected about ")
        return _concatenate(prefixes, self._format_by_column(_format_expected, columns, expected)).fill_null(
            ", which was not expected"
        )

    def _format_by_column(
        self, formatter: Callable[[Quantity, np.ndarray], pa.Array], columns: np.ndarray, values: np.ndarray
    ) -> pa.Array:
        """Null where the column is -1."""
        rows_by_column = split_rows_by_group(columns)
        parts = [
            formatter(self._quantities[column], values[rows]) if column >= 0 else pa.nulls(len(rows), pa.string())
            for column, rows in rows_by_column.items()
        ]
        return merge_by_rows(parts, list(rows_by_column.values()))


def _format_observed(quantity: Quantity, values: np.ndarray) -> pa.Array:
    """Format `values` as entered, unless they have far more decimals than their scale warrants."""
    name, significant_decimals = quantity.name, compute_decimal_count(quantity.spread)
    if quantity.levels:
        return _format_unique(values, lambda level: f"{name} “{quantity.levels[int(level)]}”")
    if quantity.decimals <= significant_decimals + 2:
        return _format_unique(values, lambda value: f"{name} {format_full_precision(value)}")
    return _format_unique(
        _round_values(values, significant_decimals),
        lambda value: f"{name} {format_number(value, significant_decimals)}",
    )


def _format_expected(quantity: Quantity, values: np.ndarray) -> pa.Array:
    """Null for a category."""
    if quantity.levels:
        return pa.nulls(len(values), pa.string())
    decimal_count = min(compute_decimal_count(quantity.spread), max(quantity.decimals, 1))
    return _format_unique(_round_values(values, decimal_count), lambda value: format_number(value, decimal_count))


def _round_values(values: np.ndarray, decimal_count: int) -> np.ndarray:
    """Round the `values` that would be printed in fixed notation, so that equal texts are formatted once."""
    with np.errstate(all="ignore"):
        rounded = values.round(int(np.clip(decimal_count, -300, 300)))
    is_roundable = (rounded != 0) & (np.abs(rounded) < MAX_FIXED_NOTATION) & (-12 <= decimal_count <= 7)
    return np.where(is_roundable, rounded, values)


def _format_unique(values: np.ndarray, formatter: Callable[[float], str]) -> pa.Array:
    distinct, inverse = np.unique(values, return_inverse=True)
    return pa.array(list(map(formatter, distinct.tolist())), pa.string()).take(inverse)


def _concatenate(*pieces: pa.Array | str) -> pa.Array:
    """Join `pieces` element-wise. The result is null where any piece is null."""
    return pc.binary_join_element_wise(*pieces, "")


def _format_value_reasons(facts: ValueFacts, progress: Progress) -> pa.Array:
    parts = []
    for block in create_chunk_slices(len(facts.unusual), CHUNK_SIZE):
        progress("Finding the reasons", block.start / len(facts.unusual))
        values, is_unusual = _ValueFormatter(facts, block), facts.unusual[block] > 0
        rows, max_count = np.flatnonzero(is_unusual).tolist(), facts.columns.shape[1]
        texts = pa.array(
            [item_reasons.join_clauses(values.format_clauses(row, max_count)) for row in rows], pa.string()
        )
        parts.append(pc.replace_with_mask(values.format_most_deviant(), is_unusual, texts).cast(pa.large_string()))
    return pa.concat_arrays(parts)


def _format_distance_reasons(facts: DistanceFacts) -> list[str]:
    decimal_count = compute_decimal_count(facts.typical[1] / 3)
    typical_nearest, typical_median = (format_number(distance, decimal_count) for distance in facts.typical)
    return [
        f"The nearest normal item is {format_number(nearest, decimal_count)} away, typically {typical_nearest}; "
        f"the median one {format_number(median, decimal_count)}, typically {typical_median}."
        for nearest, median in facts.observed.tolist()
    ]


FORMATTERS: dict[type, Callable[[Any], list[str]]] = {
    ProfileFacts: format_profile_reasons,
    CurveFacts: item_reasons.format_curve_reasons,
    ShapeFacts: item_reasons.format_shape_reasons,
    ImageFacts: lambda facts: item_reasons.format_image_reasons(facts, _ValueFormatter(facts.whole)),
    GraphFacts: lambda facts: item_reasons.format_graph_reasons(facts, _ValueFormatter(facts.whole)),
    DistanceFacts: _format_distance_reasons,
}
