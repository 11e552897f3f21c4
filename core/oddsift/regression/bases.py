"""Feature maps f of the model's terms. Each is fitted to training rows, and then evaluates any rows."""

from dataclasses import dataclass
from itertools import combinations
from typing import Protocol

import numpy as np

from oddsift.regression.predictors import Predictors

MAX_KNOT_COUNT = 32
MIN_EIGENVALUE_RATIO = 1e-9  # directions of a kernel below this are too weak to fit even a very precise series
MAX_ABS_POSITION = 50.0  # standard deviations; keeps one gross predictor value from overflowing the equations
# With 24 distinct positions in a segment, few rows lie at its ends, and the blocks of the equations stay small.
SEGMENT_LENGTH = 24


class Basis(Protocol):
    def evaluate(self, predictors: Predictors) -> np.ndarray:
        """Return the features, with shape (n_rows, n_features) and a mean squared row norm of about 1."""


class Axis(Protocol):
    def get_coordinates(self, predictors: Predictors) -> np.ndarray:
        """Return standardised coordinates with shape (n_rows,), NaN where missing."""


@dataclass(frozen=True)
class ColumnAxis:
    """A numeric column, or its logarithm if `log_floor` is set, standardised."""

    column: str
    log_floor: float | None = None  # a dose of zero is placed here
    centre: float = 0.0
    scale: float = 1.0

    @classmethod
    def fit(cls, predictors: Predictors, column: str, log_floor: float | None = None) -> ColumnAxis:
        """Standardise by the distinct values, without the outer tenths, which one faulty value cannot move."""
        values = cls(column, log_floor)._transform(predictors)
        low, high = np.quantile(np.unique(values[~np.isnan(values)]), [0.1, 0.9])
        uniform_range_in_sd = 0.8 * np.sqrt(12)
        return cls(column, log_floor, (low + high) / 2, (high - low) / uniform_range_in_sd or 1.0)

    def get_coordinates(self, predictors: Predictors) -> np.ndarray:
        return ((self._transform(predictors) - self.centre) / self.scale).clip(-MAX_ABS_POSITION, MAX_ABS_POSITION)

    def _transform(self, predictors: Predictors) -> np.ndarray:
        positions = predictors.get_positions(self.column)
        return positions if self.log_floor is None else np.log(np.maximum(positions, self.log_floor))


@dataclass(frozen=True, eq=False)
class SegmentAxis:
    """Cuts a long axis into segments, each with a curve of its own. Coordinates are within the segment."""

    column: str
    edges: np.ndarray  # (n_segments + 1,), ascending

    @classmethod
    def fit(cls, column: str, distinct_positions: np.ndarray) -> SegmentAxis:
        segment_count = round(len(distinct_positions) / SEGMENT_LENGTH)
        return cls(column, np.quantile(distinct_positions, np.linspace(0, 1, segment_count + 1)))

    def get_codes(self, predictors: Predictors) -> np.ndarray:
        return np.searchsorted(self.edges[1:-1], predictors.get_positions(self.column))

    def get_coordinates(self, predictors: Predictors) -> np.ndarray:
        codes = self.get_codes(predictors)
        fractions = (predictors.get_positions(self.column) - self.edges[codes]) / np.diff(self.edges)[codes]
        return ((fractions - 0.5) * np.sqrt(12)).clip(-MAX_ABS_POSITION, MAX_ABS_POSITION)


@dataclass(frozen=True, eq=False)
class ProductBasis:
    """Every product of `order` different axes. Of order 1, it is a slope on each."""

    axes: tuple[Axis, ...]
    order: int = 1

    def evaluate(self, predictors: Predictors) -> np.ndarray:
        coordinates = [np.nan_to_num(axis.get_coordinates(predictors)) for axis in self.axes]
        products = [np.prod(chosen, axis=0) for chosen in combinations(coordinates, self.order)]
        return np.column_stack(products) / np.sqrt(len(products))


@dataclass(frozen=True)
class Kernel:
    """Matérn 5/2 or, if `is_rough`, Matérn 3/2, which is close to a cubic spline."""

    length_scale: float  # in standard deviations of the axis
    is_rough: bool = False

    def evaluate(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        distances = np.abs(first[:, None] - second) / self.length_scale
        if self.is_rough:
            return (1 + np.sqrt(3) * distances) * np.exp(-np.sqrt(3) * distances)
        return (1 + np.sqrt(5) * distances + 5 / 3 * distances**2) * np.exp(-np.sqrt(5) * distances)


@dataclass(frozen=True, eq=False)
class SmoothBasis:
    """Nyström features of a kernel. They are exact at the training positions if those are at most MAX_KNOT_COUNT."""

    axis: Axis
    kernel: Kernel
    knots: np.ndarray
    projection: np.ndarray  # (n_knots, n_features)

    @classmethod
    def fit(cls, predictors: Predictors, axis: Axis, kernel: Kernel) -> SmoothBasis:
        coordinates = axis.get_coordinates(predictors)
        knots = np.unique(coordinates[~np.isnan(coordinates)])
        if len(knots) > MAX_KNOT_COUNT:
            # Quantiles would leave sparse tails without knots, and one far value would stretch an even spacing.
            lengths = np.cumulative_sum(np.sqrt(np.diff(knots)), include_initial=True)
            knots = np.interp(np.linspace(0, lengths[-1], MAX_KNOT_COUNT), lengths, knots)
        eigenvalues, eigenvectors = np.linalg.eigh(kernel.evaluate(knots, knots))
        kept_mask = eigenvalues > MIN_EIGENVALUE_RATIO * eigenvalues[-1]
        return cls(axis, kernel, knots, eigenvectors[:, kept_mask] / np.sqrt(eigenvalues[kept_mask]))

    def evaluate(self, predictors: Predictors) -> np.ndarray:
        coordinates, inverse = np.unique(self.axis.get_coordinates(predictors), return_inverse=True)
        return np.nan_to_num(self.kernel.evaluate(coordinates, self.knots) @ self.projection)[inverse]


@dataclass(frozen=True)
class MissingBasis:
    """1 for the rows without a position, such as the samples beside a standard curve, and 0 for the others."""

    column: str

    def evaluate(self, predictors: Predictors) -> np.ndarray:
        return np.isnan(predictors.get_positions(self.column))[:, None].astype(float)


@dataclass(frozen=True)
class LogarithmBasis:
    """A slope on a logarithmic `axis`. Zero has no position there, so it also gets a coefficient of its own."""

    axis: ColumnAxis

    def evaluate(self, predictors: Predictors) -> np.ndarray:
        is_zero = predictors.get_positions(self.axis.column) <= 0
        return np.column_stack([np.nan_to_num(self.axis.get_coordinates(predictors)), is_zero])
