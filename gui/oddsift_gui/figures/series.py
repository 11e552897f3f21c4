"""Series along an axis: subjects joined up in the colour of their group, or other series with their fitted curves."""

from dataclasses import replace

import numpy as np

from oddsift.analysis.groups import get_measurement_values, pad_to_pool
from oddsift.analysis.series import SeriesLayout, get_model_values, get_series_layout
from oddsift.data.labels import encode_levels
from oddsift.data.positions import find_axis_dates
from oddsift.results.design_texts import format_group_names
from oddsift.results.result import Result
from oddsift_gui.figures.colouring import Coloring
from oddsift_gui.figures.model import (
    Axis,
    Dots,
    Figure,
    Labels,
    Layer,
    LegendEntry,
    Lines,
    compute_bounding_box,
    join_polylines,
)
from oddsift_gui.figures.points import Points
from oddsift_gui.figures.readings import add_measurement_points
from oddsift_gui.figures.suiting import get_measurements
from oddsift_gui.figures.time_axis import build_time_axis
from oddsift_gui.theme import BORDERLINE_COLOR, FLAGGED_COLOR, GROUP_COLOURS, INLIER_COLOR

NAME_MARGIN = 0.14  # of the axis, past its end
MAX_NAMED_SERIES_COUNT = 20
MAX_LINE_COUNT = 120  # more lines hide each other, and slow down panning
MAX_TIE_COUNT = 50  # flagged values that are tied to their predictions


class SeriesPoints(Points):
    """Selecting one value also marks the line of its series."""

    def __init__(
        self,
        result: Result,
        layout: SeriesLayout,
        x: np.ndarray,
        y: np.ndarray,
        coloring: Coloring,
        size: float | None,
    ) -> None:
        super().__init__(result, x, y, coloring, size)
        self._layout = layout

    def build_highlight(self, items: np.ndarray, color: str) -> tuple[Layer, ...]:
        if len(items) != 1:
            return super().build_highlight(items, color)
        rows = self._layout.get_rows(self._layout.codes[items])
        rows = rows[np.isfinite(self.x[rows] + self.y[rows])]
        return Lines(self.x[rows], self.y[rows], "text", 1.6), Dots(
            self.x[items], self.y[items], color, 17, hollow=True
        )


def build_series_figure(
    result: Result,
    measurement: int,
    excluded: np.ndarray,
    series_index: int | None = None,
    group_column: str | None = None,
) -> Figure:
    """Draw series `series_index`, or all. Subjects are coloured by `group_column`, by default their first factor."""
    layout = get_series_layout(result)
    assert layout is not None
    shown_mask = np.ones(len(layout.codes), bool) if series_index is None else layout.codes == series_index
    if layout.subject_column and series_index is None:
        shown_mask[len(result) :] = False  # a subject of the reference may have the same name as one of the items
    shown, x = np.unique(layout.codes[shown_mask]), np.where(shown_mask, layout.positions, np.nan)
    y = np.where(np.isnan(x), np.nan, get_measurement_values(result, measurement))
    fitted, predicted = get_model_values(result, measurement)
    drawn = _select_drawn_series(result, layout, shown)
    ties, tie_keys = _build_ties(result, x, y, predicted)
    base_figure = Figure(
        "",
        compute_bounding_box(x, y),
        ties,
        build_series_axis(result, layout, ~np.isnan(x)),
        Axis(get_measurements(result)[measurement]),
        tie_keys,
    )
    sampled = f" Lines are drawn for {len(drawn):,} of the {len(shown):,}." if len(drawn) < len(shown) else ""
    if layout.subject_column and len(shown) > 1:
        group_column = group_column or next(iter(layout.group_columns), None)
        by_group = f", in the colour of its {group_column}" if group_column else ""
        caption = f"Each line is one {layout.subject_column}{by_group}.{sampled}"
        coloring = _color_by_group(result, group_column)
        lines = [
            _join_rows(layout, rows[coloring.codes[rows] == code], x, y, color, 0.9 if len(drawn) < 25 else 0.55)
            for rows in [layout.get_rows(drawn)]
            for code, color in enumerate(coloring.colors)
        ]
        coloring = _mark_outliers(result, coloring)
        base_figure = replace(base_figure, caption=caption, layers=(*lines, *ties, *_build_outlier_dots(result, x, y)))
        figure = add_measurement_points(result, base_figure, x, y, excluded, coloring=coloring)
        return figure.with_collection(SeriesPoints(result, layout, x, y, coloring, 6 if len(shown) < 25 else 4))
    rows = layout.get_rows(drawn)
    rows = rows[~np.isnan(fitted[rows])]
    base_figure = replace(
        base_figure,
        caption=f"Each series has a smooth curve, which leaves out the values that are far off.{sampled}",
        layers=(_join_rows(layout, rows, x, fitted, "muted"), *ties),
        legend=(LegendEntry("Smooth curve", "muted", "line"), *tie_keys),
    )
    figure = add_measurement_points(result, base_figure, x, y, excluded)
    if len(shown) > MAX_NAMED_SERIES_COUNT or len(layout.names) == 1:
        return figure
    ends, box = rows[np.diff(layout.codes[rows], append=-1) != 0], figure.box
    names = Labels(x[ends], fitted[ends], tuple(layout.names[layout.codes[ends]]), "muted")
    box = box._replace(right=box.right + NAME_MARGIN * (box.right - box.left))
    return replace(figure, box=box, layers=(*figure.layers, names))


def build_series_axis(result: Result, layout: SeriesLayout, rows: np.ndarray) -> Axis:
    """Return the axis for `rows` of the pool, given as indices or as a mask."""
    dates = find_axis_dates(result.pool, layout.axis_column)
    return Axis(layout.axis_column) if dates is None else build_time_axis(dates[rows], layout.axis_column)[1]


def _select_drawn_series(result: Result, layout: SeriesLayout, shown: np.ndarray) -> np.ndarray:
    """Above `MAX_LINE_COUNT` series, return those of the top-ranked flagged items and a seeded sample of the rest."""
    if len(shown) <= MAX_LINE_COUNT:
        return shown
    flagged = np.unique(layout.codes[result.order[result.flagged[result.order]][: MAX_LINE_COUNT // 4]])
    others = np.random.default_rng(0).choice(np.setdiff1d(shown, flagged), MAX_LINE_COUNT - len(flagged), replace=False)
    return np.union1d(flagged, others)


def _build_ties(
    result: Result, x: np.ndarray, y: np.ndarray, predicted: np.ndarray
) -> tuple[tuple[Layer, ...], tuple[LegendEntry, ...]]:
    """A flagged value is tied to the prediction that it was tested against, since it may lie nearer another series."""
    has_tie = pad_to_pool(result, result.flagged) & np.isfinite(y + predicted)
    rows = result.order[has_tie[result.order]][:MAX_TIE_COUNT]
    if not len(rows):
        return (), ()
    lines = Lines(
        *join_polylines(x[rows, None], np.column_stack([y[rows], predicted[rows]])), FLAGGED_COLOR, dashed=True
    )
    return (lines, Dots(x[rows], predicted[rows], FLAGGED_COLOR, 7, hollow=True)), (
        LegendEntry("Expected", FLAGGED_COLOR, "ring"),
    )


def _build_outlier_dots(result: Result, x: np.ndarray, y: np.ndarray) -> list[Dots]:
    """The item collection is drawn under the lines, so the top-ranked outliers are drawn again on top."""
    tiers = ((BORDERLINE_COLOR, result.worth_a_look), (FLAGGED_COLOR, result.flagged))
    rows = {color: result.order[mask[result.order]][:MAX_TIE_COUNT] for color, mask in tiers}
    return [Dots(x[indices], y[indices], color, 9) for color, indices in rows.items()]


def _join_rows(
    layout: SeriesLayout, rows: np.ndarray, x: np.ndarray, y: np.ndarray, color: str, opacity: float = 1
) -> Lines:
    """Return one line through `rows`, which are sorted, with a break after each series."""
    rows = rows[~np.isnan(x[rows] + y[rows])]
    breaks = np.flatnonzero(np.diff(layout.codes[rows])) + 1
    return Lines(np.insert(x[rows], breaks, np.nan), np.insert(y[rows], breaks, np.nan), color, opacity=opacity)


def _color_by_group(result: Result, column: str | None) -> Coloring:
    """The largest groups get a colour each, and any others share the last."""
    if column is None:
        return Coloring((INLIER_COLOR,), np.zeros(len(result.pool), np.int8), ())
    codes, labels = encode_levels(result.pool, column)
    largest = np.sort(np.argsort(-np.bincount(codes), kind="stable")[: len(GROUP_COLOURS)])
    color_codes = np.full(len(labels), len(largest), np.int8)
    color_codes[largest] = np.arange(len(largest))
    colors = (*GROUP_COLOURS[: len(largest)], INLIER_COLOR)
    names = [*format_group_names(labels[largest].to_frame(index=False, name=column))]
    names += [f"{len(labels) - len(largest):,} more"] if len(labels) > len(largest) else []
    return Coloring(
        colors,
        color_codes[codes],
        tuple(LegendEntry(name, color, "line") for name, color in zip(names, colors, strict=False)),
    )


def _mark_outliers(result: Result, coloring: Coloring) -> Coloring:
    count, masks = len(coloring.colors), [pad_to_pool(result, mask) for mask in (result.worth_a_look, result.flagged)]
    keys = [
        key
        for key, mask in zip(
            (LegendEntry("Worth a look", BORDERLINE_COLOR), LegendEntry("Stands out", FLAGGED_COLOR)),
            masks,
            strict=True,
        )
        if mask.any()
    ]
    codes = np.select(masks, [count, count + 1], coloring.codes).astype(np.int8)
    return Coloring((*coloring.colors, BORDERLINE_COLOR, FLAGGED_COLOR), codes, (*coloring.legend, *keys))
