"""Turns the predictor columns of a data set into arrays, and finds the same levels in other data."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from oddsift.data import Dataset
from oddsift.data.labels import casefold_labels, encode_levels, find_column
from oddsift.data.positions import compute_axis_positions
from oddsift.numerics.scaling import MAX_MAGNITUDE
from oddsift.regression.predictors import UNSEEN_LEVEL, Predictor, Predictors
from oddsift.schema import get_numeric_values

# A numeric column in which fewer rows share their value with another has no levels, only positions.
MIN_RECURRING_FRACTION = 0.75


class PredictorEncoder:
    """`names` are the predictors, and `numeric_names` those of them whose numbers are more than labels."""

    def __init__(
        self, dataset: Dataset, names: Sequence[str], numeric_names: Sequence[str], train_rows: np.ndarray
    ) -> None:
        self._level_labels: dict[str, pd.Index] = {}
        self._numeric_names, columns = set[str](), {}
        for name in names:
            codes, labels = encode_levels(dataset, name)
            positions = _get_positions(dataset, name) if name in numeric_names else None
            recurring_fraction = (np.bincount(codes[train_rows])[codes[train_rows]] > 1).mean()
            if positions is None or recurring_fraction >= MIN_RECURRING_FRACTION:
                self._level_labels[name] = casefold_labels(labels)
            if positions is not None:
                self._numeric_names.add(name)
            columns[name] = Predictor(codes if name in self._level_labels else None, positions)
        self.predictors = Predictors(columns, len(dataset))

    def encode(self, other: Dataset) -> Predictors:
        """A column that `other` lacks has an unseen level and no position in every row."""
        columns = {}
        for name in self.predictors.columns:
            codes, positions = np.full(len(other), UNSEEN_LEVEL), None
            if find_column(other, name) and name in self._level_labels:
                own_codes, labels = encode_levels(other, name)
                codes = self._level_labels[name].get_indexer(casefold_labels(labels))[own_codes]
            if name in self._numeric_names:
                positions = np.full(len(other), np.nan)
                if find_column(other, name):
                    positions = compute_axis_positions(other, name).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
            columns[name] = Predictor(codes if name in self._level_labels else None, positions)
        return Predictors(columns, len(other))


def _get_positions(dataset: Dataset, name: str) -> np.ndarray | None:
    positions = get_numeric_values(dataset, name)
    return None if positions is None else positions.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
