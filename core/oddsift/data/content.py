"""The numbers of each kind of data, as read. Nothing here is scaled or filled in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np


@dataclass(frozen=True, eq=False)
class Table:
    kind: ClassVar[str] = "table"
    names: tuple[str, ...]
    values: np.ndarray  # (items, measurements) float64, NaN where missing, never infinite
    # A measurement listed here is a category: its values are indices into its tuple of levels.
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Columns that would be measurements if they varied. New data is checked against them.
    constants: Mapping[str, float] = field(default_factory=dict)
    # Like `values`: -1 where the cell said "<5" and 1 where it said ">5". None if no cell did.
    bounds: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.values)


@dataclass(frozen=True, eq=False)
class Profiles(Table):
    """Samples by many homogeneous features, such as genes, proteins or metabolites, which are scored jointly."""


@dataclass(frozen=True, eq=False)
class Curves:
    kind: ClassVar[str] = "curves"
    axis: np.ndarray  # (points,) strictly ascending, not always evenly spaced
    values: np.ndarray  # (items, channels, points) float64, NaN in gaps, never infinite
    channels: tuple[str, ...] = ("Value",)
    axis_label: str = ""
    descending: bool = False  # the source ran from high to low, and is drawn so

    def __len__(self) -> int:
        return len(self.values)


@dataclass(frozen=True, eq=False)
class Shapes:
    kind: ClassVar[str] = "shapes"
    points: tuple[np.ndarray, ...]  # each (points, 2 or 3), finite, in drawing order
    closed: bool = False
    landmarks: bool = False  # point j is the same landmark on every shape

    def __len__(self) -> int:
        return len(self.points)


@dataclass(frozen=True)
class ImageFile:
    path: str
    page: int = 0


@dataclass(frozen=True, eq=False)
class Images:
    kind: ClassVar[str] = "images"
    files: tuple[ImageFile, ...]
    previews: tuple[np.ndarray, ...]  # each (height, width, channels) in the file's dtype, at most 128 a side
    low: float  # the one intensity scale of the set: the values shown as black and as white
    high: float
    # Each (items, ...). Only the content that an analysis works on has them, never the Dataset that was read.
    features: Mapping[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.files)


@dataclass(frozen=True, eq=False)
class Graph:
    nodes: tuple[str, ...]  # unique names
    edges: np.ndarray  # (edges, 2) indices into `nodes`; each edge once, parallel edges merged
    weights: np.ndarray  # (edges,) float64, 1 where the file gives none
    directed: bool = False
    labels: tuple[str, ...] = ()  # each node's type, such as its element; empty without types


@dataclass(frozen=True, eq=False)
class Graphs:
    kind: ClassVar[str] = "graphs"
    graphs: tuple[Graph, ...]

    def __len__(self) -> int:
        return len(self.graphs)


@dataclass(frozen=True, eq=False)
class Nodes:
    """A single graph, whose items are its nodes."""

    kind: ClassVar[str] = "graphs"
    graph: Graph

    def __len__(self) -> int:
        return len(self.graph.nodes)


@dataclass(frozen=True, eq=False)
class Distances:
    kind: ClassVar[str] = "distances"
    matrix: np.ndarray  # (items, items) finite, symmetric, not negative, zero on the diagonal

    def __len__(self) -> int:
        return len(self.matrix)


Content = Table | Curves | Shapes | Images | Graphs | Nodes | Distances
