"""The data behind an item's reason, for each kind, in the user's own units and ready to draw."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Comparison:
    """Named quantities of one item against the normal items. Every array is (quantities,)."""

    names: tuple[str, ...]
    observed: np.ndarray  # NaN where missing
    expected: np.ndarray  # for a table, what the item's other measurements lead one to expect
    median: np.ndarray
    low: np.ndarray  # the range that holds 95% of the normal items
    high: np.ndarray
    deviation: np.ndarray  # signed, in robust standard deviations; beyond 3 is unusual; 0 where missing


@dataclass(frozen=True, eq=False)
class CurveBand:
    """The prepared curves and their normal band."""

    axis: np.ndarray  # (points,)
    values: np.ndarray  # (pool, channels, points), gaps filled
    median: np.ndarray  # (channels, points), like `low` and `high`
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True, eq=False)
class CurveDetail:
    axis: np.ndarray  # (points,)
    observed: np.ndarray  # (channels, points), prepared; NaN in gaps
    expected: np.ndarray  # like `observed`, as are `low` and `high`, the normal band
    low: np.ndarray
    high: np.ndarray
    channel: int  # where it deviates most
    stretch: tuple[float, float]  # on the axis


@dataclass(frozen=True, eq=False)
class ShapeDetail:
    aligned: np.ndarray  # (points, 2 or 3), turned and sized to lie over `typical`
    typical: np.ndarray
    stretch: np.ndarray  # (points,) true along the part of `aligned` that deviates most


@dataclass(frozen=True, eq=False)
class ImageDetail:
    heat: np.ndarray  # (rows, columns) covering the whole image; 0 is normal, 1 and above is anomalous
    statistics: Comparison


@dataclass(frozen=True, eq=False)
class GraphDetail:
    """For a collection, the item's own graph; for a single graph, the node and its surroundings."""

    nodes: tuple[str, ...]
    labels: tuple[str, ...]  # node types; empty without types
    edges: np.ndarray  # (edges, 2)
    weights: np.ndarray
    layout: np.ndarray | None  # (nodes, 2); None where the graph is too large to draw: show the adjacency
    node_heat: np.ndarray  # (nodes,) 0 is normal, 1 and above is anomalous
    odd_edges: np.ndarray  # (few, 2) the connections that deviate most, present or absent
    statistics: Comparison


# A distance matrix is explained by a Comparison of its distances.
Detail = Comparison | CurveDetail | ShapeDetail | ImageDetail | GraphDetail
