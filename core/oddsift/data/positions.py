"""Converts a column to numeric positions on an axis."""

import numpy as np
import pandas as pd

from oddsift.data.dataset import Dataset
from oddsift.data.dates import find_date_column, parse_dates
from oddsift.data.labels import encode_levels, parse_amounts, require_column

_RANGE = r"^(\d+(?:\.\d+)?) ?(?:-|–|to) ?(\d+(?:\.\d+)?)\D{0,8}$"
_EPOCH = np.datetime64("1970-01-01")


def compute_axis_positions(dataset: Dataset, name: str) -> np.ndarray:
    """Return each item's number (unit optional), range midpoint, or date in days. NaN for anything else."""
    name = require_column(dataset, name)
    if name in dataset.columns and dataset.columns[name].dtype.kind in "fiu":
        return dataset.columns[name].to_numpy(float)
    if (dates := find_axis_dates(dataset, name)) is not None:
        return (dates - _EPOCH) / np.timedelta64(1, "D")
    codes, labels = encode_levels(dataset, name)
    numbers = pd.to_numeric(labels, errors="coerce").to_numpy(float)
    midpoints = labels.str.extract(_RANGE).astype(float).mean(axis=1).to_numpy()
    return np.select([np.isfinite(numbers), ~np.isnan(midpoints)], [numbers, midpoints], parse_amounts(labels))[codes]


def find_axis_dates(dataset: Dataset, name: str) -> np.ndarray | None:
    column = find_date_column(dataset, name) if name in dataset.columns else None
    return parse_dates(dataset, column) if column else None
