"""The items as wells of one plate or of several, and the values that a plate can be coloured by."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from oddsift.analysis.caching import get_or_compute
from oddsift.analysis.quantities import SCORE, conditions_of, quantities, quantity
from oddsift.data import Curves, Dataset
from oddsift.data.keys import number_occurrences
from oddsift.data.labels import encode_levels
from oddsift.data.wells import find_wells
from oddsift.results.design_texts import format_group_names
from oddsift.results.result import Result

MAX_SEARCHED_COLUMN_COUNT = 40
MAX_MEASUREMENT_COUNT = 200
CURVE_SUMMARIES = {"Mean": "mean", "Highest": "max"}


@dataclass(frozen=True, eq=False)
class Plates:
    wells: np.ndarray  # (items, 2) rows and columns, from 0
    numbers: np.ndarray  # (items,) the plate of each; no well is on a plate twice
    names: tuple[str, ...]


def get_plates(result: Result) -> Plates:
    return get_or_compute(result, "plates", lambda: _find_plates(result.dataset))


def get_plate_value_names(result: Result) -> list[str]:
    """The readings, and then the annotations."""
    measurement_names = [name for name in quantities(result) if name != SCORE][:MAX_MEASUREMENT_COUNT]
    return list(dict.fromkeys([*_get_curve_summaries(result.dataset), *measurement_names, *result.dataset.annotations]))


def get_plate_values(result: Result, name: str, adjusted: bool = False) -> tuple[str, pd.Series]:
    """A label, and a value for each item. `adjusted` takes the differences between groups out of a reading."""
    dataset = result.dataset
    if name in dataset.annotations:
        return name, dataset.columns[name]
    if isinstance(dataset.content, Curves) and name in _get_curve_summaries(dataset):
        channel, summary = _get_curve_summaries(dataset)[name]
        return name, pd.DataFrame(dataset.content.values[:, channel]).agg(summary, axis=1)
    shown = quantity(result, name, conditions_of(result) if adjusted else ())
    return shown.label, pd.Series(shown.values)


def _get_curve_summaries(dataset: Dataset) -> dict[str, tuple[int, str]]:
    channels = dataset.content.channels if isinstance(dataset.content, Curves) else ()
    return {
        f"{label} of {channel}": (channel_index, summary)
        for channel_index, channel in enumerate(channels)
        for label, summary in CURVE_SUMMARIES.items()
    }


def _find_plates(dataset: Dataset) -> Plates:
    """Where wells repeat, the column with the fewest levels that tells them apart names the plates."""
    wells = find_wells(dataset)
    assert wells is not None
    well_indices = np.ravel_multi_index(tuple(wells.T), tuple(wells.max(axis=0) + 1))
    occurrence_indices = number_occurrences(well_indices)
    best: Plates | None = None
    for name in dataset.annotations[:MAX_SEARCHED_COLUMN_COUNT] if occurrence_indices.any() else ():
        codes, labels = encode_levels(dataset, name)
        is_coarser = len(labels) < (len(best.names) if best else 2 * (occurrence_indices.max() + 1))
        if is_coarser and pd.Index(codes * (well_indices.max() + 1) + well_indices).is_unique:
            best = Plates(wells, codes, tuple(format_group_names(pd.DataFrame({name: labels}))))
    return best or Plates(
        wells, occurrence_indices, tuple(f"Reading {index + 1}" for index in range(occurrence_indices.max() + 1))
    )
