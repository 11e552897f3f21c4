"""The explanations of items' scores, as data. `results.reasons` turns it into sentences.

Arrays have a row for each item unless stated otherwise.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# How a value deviates: from the others' range; likewise, but consistently with the item's other values; from its
# conditional expectation alone; from the trend of its series; from one partner, which could as well be the wrong one.
OUT_OF_RANGE, CONSISTENT_EXTREME, CONDITIONAL_OUTLIER, SERIES_OUTLIER, AMBIGUOUS = range(5)


@dataclass(frozen=True)
class Quantity:
    """A named number or, with `levels`, a category whose values are positions among those."""

    name: str
    levels: tuple[str, ...] = ()
    spread: float = 1.0  # among the normal items
    decimals: int = 0  # as typed


@dataclass(frozen=True, eq=False)
class ValueFacts:
    """The few values of each item that deviate most, as (items, few), the furthest first."""

    quantities: Sequence[Quantity]
    unusual: np.ndarray  # (items,) how many values are unusual; with none, only the furthest is given
    suspect: np.ndarray  # (items,) a test finds the item unusual, whether or not any one value is
    columns: np.ndarray  # indices into `quantities`; -1 past the last
    observed: np.ndarray
    expected: np.ndarray
    departures: np.ndarray
    partners: np.ndarray  # for a conditional outlier, the column that is its strongest predictor; -1 for none
    partner_values: np.ndarray


@dataclass(frozen=True, eq=False)
class ProfileFacts:
    """Arrays are (items, 3): the signal, the count of features found, and the deviation from like samples."""

    noun: str  # for the features
    ratios: np.ndarray  # to the median sample's
    deviations: np.ndarray  # signed, in robust standard deviations
    suspect: np.ndarray  # (items,)


@dataclass(frozen=True, eq=False)
class SegmentDeviations:
    """The segment of each curve that deviates most from what was expected."""

    unusual: np.ndarray
    channel: np.ndarray
    start: np.ndarray  # like `peak` and `stop`, a point
    peak: np.ndarray
    stop: np.ndarray
    observed: np.ndarray  # at the peak
    expected: np.ndarray
    inlier_scale: np.ndarray


@dataclass(frozen=True, eq=False)
class NoiseLevels:
    """The standard deviation of each curve's noise, from one point to the next."""

    unusual: np.ndarray
    channel: np.ndarray
    observed: np.ndarray
    typical: np.ndarray


@dataclass(frozen=True, eq=False)
class CurveFacts:
    axis: np.ndarray  # (points,)
    channels: tuple[str, ...]
    suspect: np.ndarray  # a test finds the curve unusual, whether or not any one segment is
    from_similar: SegmentDeviations
    from_median: SegmentDeviations  # unusual only where it matters more than the other
    scatter: NoiseLevels


@dataclass(frozen=True, eq=False)
class ShapeFacts:
    """Gaps are fractions of the typical shape's width."""

    landmarks: bool
    closed: bool
    points: int
    median_gap: float
    is_medoid: np.ndarray
    gap: np.ndarray
    peak: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    turning_ratio: np.ndarray  # the total change of direction, over the typical shape's


NO_FAULT, SATURATED, EMPTY, OUT_OF_FOCUS, UNEVENLY_LIT = range(5)


@dataclass(frozen=True, eq=False)
class AcquisitionFaults:
    fault: np.ndarray
    observed: np.ndarray  # the fraction of clipped pixels, the structure, the sharpness, or the evenness of the light
    typical: np.ndarray


@dataclass(frozen=True, eq=False)
class ImageFacts:
    faults: AcquisitionFaults
    whole: ValueFacts
    unfamiliar: np.ndarray  # the fraction of the image that is unlike the others
    places: np.ndarray  # (items, 2) the least familiar spot, from 0 to 1 down and across


@dataclass(frozen=True)
class Rewired:
    nodes: tuple[str, ...]  # the most rewired first
    link: tuple[str, str]
    weight: float
    inlier_weight: float  # without weights, the fraction of normal graphs that have the link
    weighted: bool


@dataclass(frozen=True)
class RareNodes:
    nodes: tuple[str, ...]
    types: tuple[str, ...]  # empty without types


@dataclass(frozen=True, eq=False)
class GraphFacts:
    whole: ValueFacts
    local: Sequence[Rewired | RareNodes | None]


@dataclass(frozen=True, eq=False)
class DistanceFacts:
    observed: np.ndarray  # (items, 2) to the nearest normal item and to the median one
    typical: np.ndarray  # (2,)


Facts = ValueFacts | ProfileFacts | CurveFacts | ShapeFacts | ImageFacts | GraphFacts | DistanceFacts
