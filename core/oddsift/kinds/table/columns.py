"""A table's columns as numbers that can be compared: bounds, angles, counts and categories, each for what it is."""

import re

import numpy as np

from oddsift.data import Subset, Table
from oddsift.kinds.facts import Quantity
from oddsift.numerics.scaling import compute_sorted_quantiles

MAX_LEVEL_COUNT = 30  # of a category; rarer ones count as one
SUBSAMPLE_SIZE = 5000
# The z-score of a level that is not in the training data: that of a gross error.
UNSEEN_LEVEL_Z = 50.0
ANGLE = re.compile(
    r"angle|winkel|ángulo|azimuth|heading|bearing|direction|orientation|phase|\bhue\b|\bdeg(rees?)?\b(?! ?[CF]\b)"
    r"|°(?! ?[CF])|\brad(ians?)?\b",
    re.IGNORECASE,
)
FULL_TURNS = (2 * np.pi, 360.0)
HALF_TURN = 180.0  # the orientation of a fibre or an ellipse, which has no front
# Values wrap around if some lie within this fraction of a turn of each end. Without a name to say so, this fraction of
# the turn must also be empty, between two dense runs that meet across the end.
END_ARC_FRACTION = 0.08
MIN_EMPTY_ARC_FRACTION = 0.5
# Counts are compared as fractions of the row total if all three of these minimums are reached.
MIN_COUNT_COLUMN_COUNT = 8
MIN_ZERO_FRACTION = 0.2
MIN_DEPTH_RATIO = 2.0  # of the 90% to the 10% quantile of the totals


class ColumnEncoder:
    """The numeric measurements, then for each category a column of 0 and 1 for each common level and for new ones."""

    def __init__(self, train: Subset[Table]) -> None:
        table = train.content
        self.numeric = np.array([name not in table.levels for name in table.names])
        names = [name for name in table.names if name not in table.levels]
        rows = train.rows[:: 1 + len(train) // SUBSAMPLE_SIZE]
        sample = table.values[rows][:, self.numeric]
        self.is_compositional = _are_sparse_counts(sample)
        self.angles = {
            column: wraparound
            for column in _find_angle_candidates(sample)
            if (wraparound := _detect_wraparound(sample[:, column], names[column]))
        }
        exact = sample if table.bounds is None else np.where(table.bounds[rows][:, self.numeric], np.nan, sample)
        self._medians = compute_sorted_quantiles(np.sort(exact, axis=0), 0.5)
        if self.is_compositional:
            names = [*(f"{name} (% of the total)" for name in names), "Total count"]
        self.quantities = [Quantity(name) for name in names]
        self.sources = [*np.flatnonzero(self.numeric).tolist(), *([-1] if self.is_compositional else [])]
        self._levels: list[tuple[int, np.ndarray, np.ndarray, float]] = []
        for name in table.levels:
            column = table.names.index(name)
            codes = train.pick(table.values[:, column])
            seen, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
            by_count = seen[np.argsort(-counts, kind="stable")]
            # Where many levels occur once, a new one is probable (Good and Turing).
            novelty = min(UNSEEN_LEVEL_Z, np.sqrt(len(codes) / max((counts == 1).sum(), 1e-9)))
            self._levels.append((column, by_count[1 : MAX_LEVEL_COUNT + 1], by_count, novelty))
            added = len(by_count[1 : MAX_LEVEL_COUNT + 1]) + 1
            self.quantities += [Quantity(name, table.levels[name])] * added
            self.sources += [column] * added

    def values(self, items: Subset[Table]) -> np.ndarray:
        """(items, quantities), with NaN where missing."""
        table = items.content
        all_values = items.pick(table.values)
        values = all_values if self.numeric.all() else all_values[:, self.numeric]
        if table.bounds is not None:
            # A bound such as "<5" counts as the value nearest the median that it allows.
            bounds = items.pick(table.bounds)[:, self.numeric]
            values = np.where(bounds * (self._medians - values) > 0, self._medians, values)
        if self.angles:
            values = values.copy()
            for column, (turn, middle) in self.angles.items():
                turns = np.round((values[:, column] - middle) / turn)
                values[:, column] -= turn * np.where(np.abs(turns) == 1, turns, 0)  # further off, it is no angle
        if self.is_compositional:
            totals = np.nansum(values, axis=1, keepdims=True)
            values = np.hstack([100 * values / np.where(totals > 0, totals, np.nan), totals])
        blocks = [values]
        for column, common, seen, novelty in self._levels:
            codes = all_values[:, [column]]
            blocks.append(
                np.where(np.isnan(codes), np.nan, np.hstack([codes == common, novelty * ~np.isin(codes, seen)]))
            )
        return np.hstack(blocks) if self._levels else values

    def get_modal_level(self, column: int) -> float:
        return next(
            (float(seen[0]) for source_column, _, seen, _ in self._levels if source_column == column and len(seen)),
            np.nan,
        )


def _are_sparse_counts(sample: np.ndarray) -> bool:
    if sample.shape[1] < MIN_COUNT_COLUMN_COUNT or np.mean(sample == 0) < MIN_ZERO_FRACTION:
        return False
    if (sample < 0).any() or (sample % 1 > 0).any():
        return False
    totals = np.nansum(sample, axis=1)
    shallow, deep = np.quantile(totals, [0.1, 0.9])
    # Ticks and grades are sparse whole numbers too, but their totals are small.
    if shallow < 3 * sample.shape[1] or deep < MIN_DEPTH_RATIO * shallow:
        return False
    # In a deeper sample the other counts are higher too; unrelated counts have uneven totals by chance alone.
    logs = np.log1p(np.nan_to_num(sample))
    return bool(np.corrcoef(logs[:, ::2].sum(axis=1), logs[:, 1::2].sum(axis=1))[0, 1] > 0.5)


def _find_angle_candidates(sample: np.ndarray) -> list[int]:
    spans = np.fmax.reduce(sample, axis=0) - np.fmin.reduce(sample, axis=0)
    return (
        np.flatnonzero((spans > FULL_TURNS[0] / 2) & (spans <= FULL_TURNS[-1])).tolist()
        if sample.shape[1] < 1000
        else []
    )


def _detect_wraparound(values: np.ndarray, name: str) -> tuple[float, float] | None:
    """A full turn and the middle direction, if these are angles that lie across the end of their range."""
    values, has_angle_header = np.sort(values[~np.isnan(values)]), bool(ANGLE.search(name))
    for turn in (FULL_TURNS[0], HALF_TURN, FULL_TURNS[1]) if has_angle_header else FULL_TURNS[1:]:
        start = 0 if values[0] >= 0 else -turn / 2
        fractions = (values - start) / turn
        at_ends = np.array([(fractions < END_ARC_FRACTION).sum(), (fractions > 1 - END_ARC_FRACTION).sum()])
        if fractions[0] < 0 or fractions[-1] > 1 + 1e-3 or at_ends.min() < (1 if has_angle_header else 3):
            continue
        widest_in_runs, empty = np.sort(np.diff(fractions, prepend=fractions[0]))[-2:]
        if has_angle_header or (
            empty > MIN_EMPTY_ARC_FRACTION and fractions[0] + 1 - fractions[-1] <= widest_in_runs < END_ARC_FRACTION / 2
        ):
            return turn, start + turn * (np.angle(np.exp(2j * np.pi * fractions).sum()) / (2 * np.pi) % 1)
    return None
