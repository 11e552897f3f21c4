"""The data types of a figure. A color is a hexadecimal string or the name of a theme's color."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Protocol

import numpy as np


class Box(NamedTuple):
    left: float
    right: float
    bottom: float
    top: float


@dataclass(frozen=True, eq=False)
class Dots:
    x: np.ndarray
    y: np.ndarray
    color: str
    size: float = 7
    hollow: bool = False
    opacity: float = 1


@dataclass(frozen=True, eq=False)
class Crosses:
    x: np.ndarray
    y: np.ndarray
    color: str = "text"
    size: float = 11


@dataclass(frozen=True, eq=False)
class Lines:
    """Polylines. NaN breaks the line, so one layer can hold many."""

    x: np.ndarray
    y: np.ndarray
    color: str
    width: float = 1
    dashed: bool = False
    opacity: float = 1


@dataclass(frozen=True, eq=False)
class Area:
    """A filled polygon."""

    x: np.ndarray
    y: np.ndarray
    color: str
    opacity: float = 0.2


@dataclass(frozen=True, eq=False)
class Raster:
    pixels: np.ndarray  # (rows, columns, 3 or 4) uint8; the first row lies at `box.bottom`
    box: Box
    smooth: bool = True


@dataclass(frozen=True)
class Rule:
    """A dashed line across the whole figure."""

    at: float
    vertical: bool = False


@dataclass(frozen=True, eq=False)
class Labels:
    """Plain text at points. A label that would cover an earlier one is left out."""

    x: np.ndarray
    y: np.ndarray
    texts: tuple[str, ...]
    color: str = "text"
    place: Literal["beside", "centre"] = "beside"
    max_width: float | None = None  # along the x axis; a wider text is shortened to it


Layer = Dots | Crosses | Lines | Area | Raster | Rule | Labels


@dataclass(frozen=True)
class Axis:
    label: str = ""
    ticks: tuple[tuple[float, str], ...] | None = None  # None for automatic; overlapping labels are dropped
    inverted: bool = False
    visible: bool = True
    priority_ticks: tuple[float, ...] = ()  # dropped last when labels overlap
    width: float | None = None  # of a vertical axis, in pixels, to line up one figure under another


HIDDEN_AXIS = Axis(visible=False)


@dataclass(frozen=True)
class LegendEntry:
    """An entry of the legend."""

    text: str
    color: str
    mark: Literal["dot", "ring", "cross", "line", "dashes", "patch"] = "dot"


class ItemCollection(Protocol):
    """The items of a figure, which can be hovered and selected."""

    @property
    def is_dense(self) -> bool:
        """Whether zooming in would show more detail than the layers of the full view."""

    def layers(self, view: Box) -> tuple[Layer, ...]: ...

    def find_nearest(self, x: float, y: float, tolerance: tuple[float, float]) -> int | None:
        """Return the item at (`x`, `y`), or None. `tolerance` is the maximum distance along each axis."""

    def find_enclosed(self, outline: np.ndarray) -> np.ndarray: ...

    def build_highlight(self, items: np.ndarray, color: str) -> tuple[Layer, ...]: ...


@dataclass(frozen=True, eq=False)
class Figure:
    caption: str  # one line on how to read it
    box: Box
    layers: tuple[Layer, ...] = ()
    x: Axis = Axis()
    y: Axis = Axis()
    legend: tuple[LegendEntry, ...] = ()
    square: bool = False  # one unit is as long on both axes
    right: Axis = HIDDEN_AXIS  # a second column of labels for the rows
    collection: ItemCollection | None = None
    collection_layers: tuple[Layer, ...] = ()

    def with_collection(self, collection: ItemCollection, view: Box | None = None) -> Figure:
        """Return a copy with the items of `collection` drawn at the level of detail for `view`."""
        return replace(self, collection=collection, collection_layers=collection.layers(view or self.box))


MAX_POSITIONAL_VALUE = 1e12  # smaller numbers are formatted without an exponent
MAX_COORDINATE = 1e150  # Qt's transforms square their coordinates


def compute_bounding_box(x: np.ndarray, y: np.ndarray, margin: float = 0.06) -> Box:
    return Box(*_compute_range(x, margin), *_compute_range(y, margin))


def compute_category_range(count: int) -> tuple[float, float]:
    """Return the limits of an axis with `count` categories at 0, 1, 2 and so on."""
    padding = max(0.6, count / 50)
    return -padding, count - 1 + padding


def _compute_range(values: np.ndarray, margin: float) -> tuple[float, float]:
    finite = values[np.isfinite(values)].clip(-MAX_COORDINATE, MAX_COORDINATE)
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    padding = (high - low) * margin if high > low else abs(high) * margin or 1.0
    return low - padding, high + padding


def join_polylines(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Join the rows of `x` and `y` with NaN separators, for one `Lines`. A single row is broadcast."""
    rows = np.broadcast_arrays(np.atleast_2d(x), np.atleast_2d(y))
    separator = np.full((len(rows[0]), 1), np.nan)
    return np.hstack([rows[0], separator]).ravel(), np.hstack([rows[1], separator]).ravel()


def format_number(value: float, scale: float = 0) -> str:
    """Format `value` with enough significant digits to resolve a small fraction of `scale`."""
    if not np.isfinite(value):
        return "missing"
    digits = int(np.clip(np.log10(abs(value)) - np.log10(scale) + 3, 4, 10)) if value and scale > 0 else 4
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < MAX_POSITIONAL_VALUE else f"{value:,.{digits}g}"
