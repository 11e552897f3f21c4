"""A table's spaces: "values" as they are, "measurements" scaled as the user chose, and "straightened"."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from oddsift.calibration import precision
from oddsift.data import Subset, Table
from oddsift.errors import OddsiftError
from oddsift.kinds.base import Features
from oddsift.kinds.members import MAX_ANCHOR_COUNT
from oddsift.kinds.space import Space
from oddsift.kinds.table.columns import ColumnEncoder
from oddsift.kinds.values.pattern import GaussianModel
from oddsift.numerics.neighbours import argsort_by_hash
from oddsift.numerics.scaling import MAX_MAGNITUDE, RobustScaler, compress_tails
from oddsift.parallel import create_chunk_slices, map_in_threads
from oddsift.settings import Setting
from oddsift.wording import format_count, format_list, select_plural_form
from oddsift.work import RunContext

SCALES = {
    "robust": "By a robust spread",
    "straightened": "Also straighten long tails",
    "none": "None: the values as they are",
}
SCALE = Setting(
    "scale", "Scaling", "How measurements in different units are made comparable.", "choice", "robust", SCALES
)
# Scales are fitted to this many rows, or as many as make a block of cells.
SUBSAMPLE_SIZE = 2000
BLOCK_CELLS = 200_000
# Rows that have a value which most lack would stand out merely for having it.
MIN_OBSERVED_FRACTION = 0.5


class TableFeatures(Features[Any]):
    def __init__(
        self, train: Subset[Any], settings: Mapping[str, Any], work: RunContext, columns: ColumnEncoder | None = None
    ) -> None:
        super().__init__(train, settings, work)
        self.columns = columns or ColumnEncoder(self.as_table(train, work))
        work.progress("Scaling", 0.0)
        values = self.space("values", work).rows
        count = max(SUBSAMPLE_SIZE, BLOCK_CELLS // values.shape[1])
        self._hash_order = argsort_by_hash(values) if len(values) > MAX_ANCHOR_COUNT else np.arange(len(values))
        self._sample = values[np.sort(self._hash_order[:count])]
        self._observed_fractions = (~np.isnan(self._sample)).mean(axis=0)
        if not self._observed_fractions.any():
            raise OddsiftError("There are no measurements to learn from. Check the column roles.")

    def as_table(self, items: Subset[Any], work: RunContext) -> Subset[Table]:
        return items

    def values(self, items: Subset[Any], work: RunContext) -> np.ndarray:
        values = self.columns.values(self.as_table(items, work))
        too_large = max(np.fmax.reduce(values, axis=None), -np.fmin.reduce(values, axis=None)) > MAX_MAGNITUDE
        return values.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE) if too_large else values

    def get_exact_rows(self, name: str, items: Subset[Any], work: RunContext) -> np.ndarray:
        rows, table = self.get_rows(name, items, work), items.content
        if not isinstance(table, Table) or table.bounds is None:
            return rows
        sources = np.array(self.columns.sources)
        return np.where((items.pick(table.bounds)[:, sources] != 0) & (sources >= 0), np.nan, rows)

    def get_default_space(self, work: RunContext) -> str:
        """Under `auto` the map shows what the tests see, so that a long tail does not fill it."""
        automatic = (self.settings["method"], self.settings["scale"]) == ("auto", "robust")
        return "straightened" if automatic else "measurements"

    def fit_space(self, name: str, work: RunContext) -> Space:
        if name == "values":
            return Space.from_transform(self.train_items, self.values, work)
        scale = self.settings["scale"] if name == "measurements" else "straightened"
        used_mask = self._observed_fractions >= min(MIN_OBSERVED_FRACTION, self._observed_fractions.max())
        if not used_mask.all():
            sparse = format_list([self.columns.quantities[column].name for column in np.flatnonzero(~used_mask)])
            work.note(f"Missing for most items, so left out of the distances between items: {sparse}.")
        min_scales = np.zeros(len(used_mask))
        if name == "straightened":  # which is tested, so that one step of the recorded precision must not look far
            ordered = np.sort(self._sample, axis=0)
            min_scales = precision.compute_min_scales(ordered, precision.estimate_resolutions(ordered))
            min_scales = np.maximum(min_scales, self.space("values", work).min_scales)
        preparation = _Preparation(self._sample, scale, min_scales, used_mask, self.settings["method"] == "auto")

        def transform(items: Subset[Any], work: RunContext) -> np.ndarray:
            values = self.get_rows("values", items, work)
            blocks = create_chunk_slices(len(values), BLOCK_CELLS // values.shape[1])
            prepared = map_in_threads(lambda block: preparation.apply(values[block]), blocks, work.progress, "Scaling")
            return np.concatenate(list(prepared))

        if name == "measurements" or self.settings["method"] != "auto":
            return Space.from_transform(self.train_items, transform, work)
        anchors = None
        if len(self.train_items) > MAX_ANCHOR_COUNT:
            anchors = np.sort(self._hash_order[:MAX_ANCHOR_COUNT])
            work.note(f"The tests took neighbours from a sample of {MAX_ANCHOR_COUNT:,} items; every item is tested.")
        return Space(transform(self.train_items, work), transform, landmarks=anchors, min_scales=preparation.resolution)

    def compute_missing_fractions(self, items: Subset[Any]) -> np.ndarray:
        if not isinstance(items.content, Table):
            return super().compute_missing_fractions(items)
        return np.isnan(items.pick(items.content.values)).mean(axis=1)

    def phrase(self, space: str) -> str:
        if space == "straightened" or (space == "measurements" and self.settings["scale"] == "straightened"):
            return "the measurements with long tails straightened by a shifted logarithm"
        return "the measurements"

    def steps(self) -> list[str]:
        count = format_count(len(set(self.columns.sources)), "measurement")
        descriptions = [f"For distances, each of the {count} was centred on its median and divided by a robust spread."]
        if self.settings["scale"] == "none":
            descriptions = [f"The {count} were used without scaling."]
        if self._observed_fractions.min() < 1:
            descriptions.append(
                "Missing values were replaced by their expected value given the item's other measurements."
            )
        return descriptions

    def record_notes(self, content: Any, work: RunContext) -> None:
        if self.columns.is_compositional:
            work.note(
                "The counts are sparse and of uneven depth, so they were compared as shares of each item's total."
            )
        if self.columns.angles:
            names = [self.columns.quantities[column].name for column in self.columns.angles]
            work.note(f"Taken as angles that wrap around: {format_list(names)}.")
        if not isinstance(content, Table):
            return
        if content.bounds is not None:
            work.note("A value given as a bound, such as “<5”, counted as the most usual value that it allows.")
        missing = np.isnan(content.values)
        if missing.any() and missing.shape[1] > 1:
            work.note(
                f"{format_count(int(missing.sum()), 'missing value')} in "
                f"{format_count(int(missing.any(axis=1).sum()), 'item')} "
                f"{select_plural_form(int(missing.sum()), 'was', 'were')} filled with what the item's other "
                "measurements imply; "
                "a filled value is never a reason."
            )


class _Preparation:
    """Scaling, and the filling of missing values."""

    def __init__(
        self, sample: np.ndarray, scale: str, min_scales: np.ndarray, used_mask: np.ndarray, compress: bool
    ) -> None:
        self._sample, self._scale, self._used, self._compress = sample, scale, used_mask, compress
        self._scaler = RobustScaler.fit(sample, straighten=scale == "straightened", min_scale=min_scales)
        self.resolution = float(
            (min_scales / self._scaler.spread)[used_mask].max()
        )  # of the coarsest column, once scaled

    @cached_property
    def _gaussian_model(self) -> GaussianModel:
        return GaussianModel.fit(self._sample, self._scaler)

    def apply(self, values: np.ndarray) -> np.ndarray:
        scaled = self._scaler.apply(values)
        missing = np.isnan(scaled)
        if missing.any():
            scaled = self._gaussian_model.fill(scaled, missing)
        if self._scale == "none":
            scaled = np.where(missing, self._scaler.undo(scaled), values)
        elif self._compress:
            scaled = compress_tails(scaled)
        return scaled if self._used.all() else scaled[:, self._used]
