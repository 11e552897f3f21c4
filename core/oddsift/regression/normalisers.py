"""A reading beside its normaliser, such as Renilla, a loading control or a reference gene.

The normaliser enters the model as an offset, which is a slope of 1 that costs no degree of freedom. Among a dozen rows
that decides whether a fault shows. The model can still add a further slope.
"""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special

from oddsift.regression.result import RegressionResult
from oddsift.regression.transforms import Scale

MAX_COLUMN_COUNT, MAX_ROW_COUNT = 12, 200  # among more rows, an estimated slope is as good
MIN_DF = 5  # with fewer, some pair is steadier by chance
MAX_VARIANCE_RATIO = 0.36  # to the steadier of the two columns. Two unrelated ones give at least 1.
PAIR_ALPHA = 0.3  # for all pairs together. The F test behind it is conservative for a difference.


@dataclass(frozen=True)
class Normaliser:
    column_index: int
    is_ratio: bool  # otherwise it is subtracted
    unit: float  # its smallest training value, so that a ratio is never larger than the reading
    variance_fraction: float  # of the reading, that it accounts for

    @property
    def scale(self) -> Scale:
        """The scale on which it is an offset."""
        return Scale.LOGARITHMIC if self.is_ratio else Scale.LINEAR

    def apply(self, readings: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Return `readings` less the normaliser, which is in `values` (n_rows, n_columns)."""
        return readings / self._get_factors(values) if self.is_ratio else readings - values[:, self.column_index]

    def restore(self, result: RegressionResult, values: np.ndarray) -> RegressionResult:
        """Return `result`, which is of normalised readings on a logarithmic or linear scale, as one of the readings."""
        transform = result.responses[0].transform
        offsets = np.log(self._get_factors(values)) if self.is_ratio else transform.apply(values[:, self.column_index])
        return replace(result, centres=result.centres + offsets[:, None])

    def _get_factors(self, values: np.ndarray) -> np.ndarray:
        return np.where(values[:, self.column_index] > 0, values[:, self.column_index] / self.unit, np.nan)


@np.errstate(over="ignore")  # beside the largest numbers, a ratio that overflows merely fails
def find_normalisers(values: np.ndarray, columns: list[int], groups: np.ndarray) -> dict[int, Normaliser]:
    """Return a normaliser for each of `columns` whose ratio or difference to one is far steadier within `groups`.

    Of a pair, the column that varies less between the groups is the normaliser; without groups, the first.
    """
    if not 2 <= len(columns) <= MAX_COLUMN_COUNT or len(values) > MAX_ROW_COUNT:
        return {}
    complete_mask = ~np.isnan(values[:, columns]).any(axis=1)
    values, groups = values[complete_mask], groups[complete_mask]
    df = len(values) - len(np.unique(groups)) - 1
    if df < MIN_DF:
        return {}
    pairs, candidates = np.array(list(combinations(columns, 2))), []
    for is_ratio in (True, False):
        scaled = np.log(np.where(values > 0, values, np.nan)) if is_ratio else values
        squares = _sum_trimmed_squares(scaled, groups)
        ratios = _sum_trimmed_squares(scaled[:, pairs[:, 0]] - scaled[:, pairs[:, 1]], groups) / squares[pairs].min(
            axis=1
        ).clip(1e-300)
        is_steady = (ratios <= MAX_VARIANCE_RATIO) & (special.fdtr(df, df, ratios) * len(pairs) <= PAIR_ALPHA)
        for ratio, pair in zip(ratios[is_steady], pairs[is_steady].tolist(), strict=True):
            partner, reading = sorted(pair, key=lambda column: scaled[:, column].var()) if groups.any() else pair
            fraction = 1 - (scaled[:, reading] - scaled[:, partner]).var() / scaled[:, reading].var()
            unit = float(values[:, partner].min())
            candidates.append((ratio, reading, Normaliser(partner, is_ratio, unit, max(float(fraction), 0))))
    normalisers: dict[int, Normaliser] = {}
    for _, reading, normaliser in sorted(candidates, key=lambda candidate: candidate[0]):
        if normaliser.column_index not in normalisers and reading not in {n.column_index for n in normalisers.values()}:
            normalisers.setdefault(reading, normaliser)
    return normalisers


def _sum_trimmed_squares(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return each column's sum of squares within `groups`, without the one row that adds most to it."""
    squares = (values - pd.DataFrame(values).groupby(groups).transform("mean").to_numpy()) ** 2
    sizes = np.bincount(groups)[groups, None]
    return squares.sum(axis=0) - (squares * sizes / (sizes - 1).clip(1)).max(axis=0)
