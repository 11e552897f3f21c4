"""A column's positions on a numeric axis, and the choice of the dose column."""

import numpy as np

from oddsift.data import Dataset, Table
from oddsift.data.design import VIRTUAL_COLUMNS
from oddsift.data.labels import encode_levels, parse_amounts, require_column
from oddsift.data.positions import compute_axis_positions
from oddsift.errors import OddsiftError
from oddsift.schema import lexicon
from oddsift.schema.levels import is_dilution_series

MIN_DOSE_COUNT = 4
MIN_AXIS_LEVEL_COUNT = 5
MAX_DOSE_COUNT = 250
MAX_UNPARSED_LEVEL_COUNT = 2  # such as "blank" and the empty label beside the amounts
SUBSAMPLE_SIZE = 500


def get_numeric_values(dataset: Dataset, name: str) -> np.ndarray | None:
    """Return each item's position on the axis of column `name`, or None if it has none. The shape is (n_items,).

    Numbers, amounts such as "10 nM", ranges (their middle) and dates (in days) have a position. Up to two other labels
    are tolerated, and give NaN, as missing values do.
    """
    name = require_column(dataset, name)
    if name in VIRTUAL_COLUMNS:
        return None
    positions = compute_axis_positions(dataset, name)
    observed_mask = ~np.isnan(positions)
    if not np.fmin.reduce(positions) < np.fmax.reduce(positions):
        return None
    if dataset.columns[name].dtype.kind in "fiu":
        return positions
    codes = encode_levels(dataset, name)[0]
    parsed_count, unparsed_count = (len(np.unique(codes[mask])) for mask in (observed_mask, ~observed_mask))
    is_measured = dataset.roles[name] == "measurement"  # where a few cells may hold any text
    return positions if is_measured or unparsed_count <= min(MAX_UNPARSED_LEVEL_COUNT, parsed_count - 1) else None


def validate_dose_column(dataset: Dataset, name: str) -> str:
    """Return the data set's spelling of `name`, or raise OddsiftError if no dose curve can be fitted through it."""
    name = require_column(dataset, name)
    if not isinstance(dataset.content, Table) or len(_get_doses(dataset, name)) < MIN_DOSE_COUNT:
        raise OddsiftError(
            f"“{name}” cannot be the dose: a curve needs a table with at least {MIN_DOSE_COUNT} different doses. "
            "Make it a group instead."
        )
    return name


def find_dose_column(dataset: Dataset, names: list[str]) -> str | None:
    """Return the one of `names` that holds doses by its header or by its dilution steps, preferably by both."""
    if not isinstance(dataset.content, Table):
        return None
    signs = {
        name: (lexicon.is_dose_header(name), is_dilution_series(doses))
        for name in names
        if len(doses := _get_doses(dataset, name)) >= MIN_DOSE_COUNT
    }
    return max((name for name in signs if any(signs[name])), key=signs.__getitem__, default=None)


def _get_doses(dataset: Dataset, name: str) -> np.ndarray:
    """Return the distinct amounts in column `name`; none if it holds much else, or if they seldom recur."""
    if name not in dataset.columns or dataset.columns[name].iloc[:SUBSAMPLE_SIZE].nunique() > MAX_DOSE_COUNT:
        return np.zeros(0)
    amounts = parse_amounts(encode_levels(dataset, name)[1][:SUBSAMPLE_SIZE])
    doses = np.unique(amounts[~np.isnan(amounts)])
    is_set = len(doses) <= 0.6 * dataset.columns[name].notna().sum() or is_dilution_series(doses)
    return doses if is_set and np.isnan(amounts).sum() <= MAX_UNPARSED_LEVEL_COUNT else np.zeros(0)


def validate_axis_column(dataset: Dataset, name: str, has_dose: bool) -> str:
    """Return the data set's spelling of `name`, or raise OddsiftError if it cannot be the axis of a series."""
    if type(dataset.content) is not Table:
        raise OddsiftError(
            f"{dataset.source.name} was read as {dataset.kind}. To judge each point of a series, read it as a table."
        )
    name = require_column(dataset, name)
    if has_dose:
        raise OddsiftError("A design has either a dose or the axis of a series. Leave one of them out.")
    positions = compute_axis_positions(dataset, name)
    has_response = set(dataset.content.names) - {name, *dataset.content.levels}
    if not has_response or len(np.unique(positions[~np.isnan(positions)])) < MIN_AXIS_LEVEL_COUNT:
        raise OddsiftError(
            f"“{name}” cannot be the axis of a series: that needs another measurement, and at least "
            f"{MIN_AXIS_LEVEL_COUNT} different numbers in this column."
        )
    return name
