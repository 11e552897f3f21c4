"""Assigns each item a color from a small palette, by its score or by a column."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from oddsift.results.result import Result
from oddsift.wording import format_measurement
from oddsift_gui.figures.model import LegendEntry, format_number
from oddsift_gui.theme import BORDERLINE_COLOR, CATEGORICAL_COLORS, FLAGGED_COLOR, INLIER_COLOR, SEQUENTIAL_COLORS

SCORE_SHADE_COUNT = 6
INLIER_GRADIENT = (INLIER_COLOR, "#1f74d8")
RAMP_SHADE_COUNT = 40
RAMP_LEGEND_ENTRY_COUNT = 5
# The ramp spans these quantiles, so that one extreme value does not compress the other shades.
RAMP_QUANTILES = (0.02, 0.98)
REFERENCE_COLOR = "#9a5fd0"


@dataclass(frozen=True, eq=False)
class Coloring:
    colors: tuple[str, ...]
    codes: np.ndarray  # indices into `colors`
    legend: tuple[LegendEntry, ...]


def parse_rgb(colors: Sequence[str]) -> np.ndarray:
    """Return the red, green and blue values of hexadecimal `colors`, shape (n_colors, 3)."""
    return np.array([list(bytes.fromhex(color[1:])) for color in colors], dtype=np.uint8)


def interpolate_colors(stops: Sequence[str], count: int) -> tuple[str, ...]:
    positions, stop_positions = np.linspace(0, len(stops) - 1, count), np.arange(len(stops))
    mixed = np.column_stack([np.interp(positions, stop_positions, channel) for channel in parse_rgb(stops).T])
    return tuple("#" + shade.tobytes().hex() for shade in mixed.round().astype(np.uint8))


def color_by_score(result: Result, with_reference: bool = False, shaded: bool = False) -> Coloring:
    """If `shaded`, inliers turn blue with increasing score, which reveals spatial patterns on a plate."""
    inlier_colors = interpolate_colors(INLIER_GRADIENT, SCORE_SHADE_COUNT) if shaded else (INLIER_COLOR,)
    median_score, cutoff = np.median(result.scores), result.cutoff
    shades = (
        np.interp(result.scores, [median_score, cutoff], [0, len(inlier_colors) - 0.5]) if cutoff > median_score else 0
    )
    codes = np.select(
        [result.flagged, result.worth_a_look], [len(inlier_colors) + 1, len(inlier_colors)], shades
    ).astype(np.int8)
    legend = [
        LegendEntry("Usual", inlier_colors[0]),
        *([LegendEntry("Less usual", inlier_colors[-1])] if shaded else []),
    ]
    legend += [LegendEntry("Worth a look", BORDERLINE_COLOR)] if result.worth_a_look.any() else []
    legend += [LegendEntry("Stands out", FLAGGED_COLOR)] if result.flagged.any() else []
    if with_reference and len(result.pool) > len(result):
        codes = np.pad(codes, (0, len(result.pool) - len(result)), constant_values=len(inlier_colors) + 2)
        legend.append(LegendEntry("Reference", REFERENCE_COLOR))
    return Coloring((*inlier_colors, BORDERLINE_COLOR, FLAGGED_COLOR, REFERENCE_COLOR), codes, tuple(legend))


def color_by_column(column: pd.Series, count: int) -> Coloring:
    """Color `count` points. Points beyond the end of `column` count as missing."""
    is_continuous = pd.api.types.is_numeric_dtype(column) and column.nunique() > len(CATEGORICAL_COLORS)
    colors, codes, names = _bin_by_quantile(column.to_numpy(float)) if is_continuous else _encode_categories(column)
    codes = np.pad(codes + 1, (0, count - len(codes))).astype(np.int8)
    legend = [LegendEntry(name, color) for name, color in zip(names, colors, strict=False)]
    if (codes == 0).any():
        legend.append(LegendEntry("Other or none", INLIER_COLOR))
    return Coloring((INLIER_COLOR, *colors), codes, tuple(legend))


def color_by_value(column: pd.Series) -> Coloring:
    """Color a continuous `column` on a linear ramp, and any other by category."""
    if not pd.api.types.is_numeric_dtype(column) or column.nunique() <= len(CATEGORICAL_COLORS):
        return color_by_column(column, len(column))
    low, high = column.quantile(RAMP_QUANTILES)
    return color_by_ramp(
        column.to_numpy(float), *((low, high) if low < high else (column.min(), column.max())), SEQUENTIAL_COLORS
    )


def color_by_ramp(values: np.ndarray, low: float, high: float, stops: Sequence[str]) -> Coloring:
    """`values` are clipped to the range from `low` to `high`."""
    colors, observed_mask = interpolate_colors(stops, RAMP_SHADE_COUNT + 1), np.isfinite(values)
    shades = np.interp(values, [low, high], [0, RAMP_SHADE_COUNT]).round()
    labels = [format_measurement(value, high - low) for value in np.linspace(low, high, RAMP_LEGEND_ENTRY_COUNT)]
    labels[0] = f"≤ {labels[0]}" if (values < low).any() else labels[0]
    labels[-1] = f"≥ {labels[-1]}" if (values > high).any() else labels[-1]
    legend = [
        LegendEntry(label, color)
        for label, color in zip(labels, colors[:: RAMP_SHADE_COUNT // (RAMP_LEGEND_ENTRY_COUNT - 1)], strict=True)
    ]
    legend += [] if observed_mask.all() else [LegendEntry("No value", INLIER_COLOR)]
    return Coloring(
        (*colors, INLIER_COLOR), np.where(observed_mask, shades, len(colors)).astype(np.int8), tuple(legend)
    )


def _bin_by_quantile(values: np.ndarray) -> tuple[Sequence[str], np.ndarray, list[str]]:
    observed_mask = np.isfinite(values)
    edges = np.unique(np.quantile(values[observed_mask], np.linspace(0, 1, len(SEQUENTIAL_COLORS) + 1)))
    codes = np.where(observed_mask, np.digitize(values, edges[1:-1]), -1)
    return (
        SEQUENTIAL_COLORS,
        codes,
        [f"{format_number(low)} to {format_number(high)}" for low, high in zip(edges, edges[1:], strict=False)],
    )


def _encode_categories(column: pd.Series) -> tuple[Sequence[str], np.ndarray, list[str]]:
    most_frequent = column[column != ""].value_counts().index[: len(CATEGORICAL_COLORS)].sort_values()
    names = [format_number(value) if isinstance(value, float) else str(value) for value in most_frequent]
    return CATEGORICAL_COLORS, most_frequent.get_indexer(pd.Index(column)), names
