"""Sums up the terms that the regression uses as a Design: which items are replicates, or lie on one curve.

The Design words the line under the headline, groups the items in views, and defines the groups of kinds of data whose
items are not numbers. It has no say in a table's residuals.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from oddsift.data import Design
from oddsift.regression.predictors import Predictors, cross_codes
from oddsift.regression.result import TermEffect
from oddsift.schema import lexicon
from oddsift.schema.roles import ColumnRole, Schema

MIN_REPLICATED_FRACTION = 0.9  # of the items that had a replicate, for a further column to divide the groups
MIN_SERIES_LENGTH = 4
MAX_NUMBERED_LEVEL_COUNT = 8  # so few consecutive numbers more often label varieties or fields than measure an axis
MIN_BLOCK_SIZE = 3  # smaller blocks are the replicates themselves, such as the duplicates from each site


def summarise_design(
    schema: Schema, predictors: Predictors, names: Sequence[str], terms: Sequence[TermEffect], is_guessed: bool
) -> Design:
    """`names` are the columns of `predictors` that the model uses, and `terms` its terms for all responses."""
    covariates = tuple(name for name in names if predictors.columns[name].codes is None)
    factors = [name for name in names if name not in covariates]

    def without(columns: Sequence[str], excluded: str) -> tuple[str, ...]:
        return tuple(name for name in columns if name != excluded)

    if (dose := schema.dose_column) in names and dose:
        return Design(without(factors, dose), (), dose, is_guessed, covariates=without(covariates, dose))
    if axis := schema.axis_column or _find_axis(schema, predictors, names, factors, terms):
        return Design(without(factors, axis), (), None, is_guessed, axis, without(covariates, axis))
    conditions: list[str] = []
    for name in sorted(factors, key=lambda name: schema.roles.get(name) is ColumnRole.BLOCK):
        if _is_condition(schema, predictors, conditions, name, terms):
            conditions.append(name)
    batches = tuple(name for name in factors if name not in conditions)
    return Design(tuple(conditions), batches, None, is_guessed, covariates=covariates)


def _find_axis(
    schema: Schema, predictors: Predictors, names: Sequence[str], factors: Sequence[str], terms: Sequence[TermEffect]
) -> str | None:
    """Return the numeric column along which the levels of the other factors are series without replicates."""
    has_subject = any(schema.roles.get(name) is ColumnRole.SUBJECT for name in factors)
    variance_fractions = {}
    for name in names:
        if (positions := predictors.columns[name].positions) is None:
            continue
        distinct = np.unique(positions[~np.isnan(positions)])
        may_be_labels = len(distinct) <= MAX_NUMBERED_LEVEL_COUNT and (np.diff(distinct) == 1).all()
        if may_be_labels and not (has_subject or lexicon.is_time_header(name)):
            continue
        series = cross_codes([predictors.get_codes(other) for other in factors if other != name], len(positions))
        by_series = pd.Series(positions).groupby(series)
        length, size = (np.median(by_series.transform(how)) for how in ("nunique", "size"))
        if length >= MIN_SERIES_LENGTH and (2 * length > size or name not in factors):
            variance_fractions[name] = sum(term.variance_fraction for term in terms if name in term.columns)
    return max(variance_fractions, key=variance_fractions.__getitem__, default=None)


def _is_condition(
    schema: Schema, predictors: Predictors, conditions: Sequence[str], name: str, terms: Sequence[TermEffect]
) -> bool:
    """Return whether `name` divides the groups of `conditions` into replicates, rather than adding an offset."""

    def get_sizes(columns: Sequence[str]) -> np.ndarray:
        codes = cross_codes([predictors.get_codes(column) for column in columns], predictors.row_count)
        return np.bincount(codes)[codes]

    sizes, is_block = get_sizes([*conditions, name]), schema.roles.get(name) is ColumnRole.BLOCK
    if not conditions:
        return not is_block or np.median(sizes) < MIN_BLOCK_SIZE
    if (sizes > 1).mean() < MIN_REPLICATED_FRACTION * (get_sizes(conditions) > 1).mean():
        return False
    interacts = any(name in term.columns and set(conditions) & set(term.columns) and term.df >= 1 for term in terms)
    return interacts or not is_block and (name in schema.fixed_columns or bool(np.median(sizes) > 2))
