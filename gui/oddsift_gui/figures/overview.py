"""Figures with a point for each item."""

from dataclasses import replace

import numpy as np

from oddsift.analysis.explanation import sort_columns_by_deviation
from oddsift.data import Table
from oddsift.results.result import TYPE_LABELS, MemberScores, Result
from oddsift_gui.figures import suiting
from oddsift_gui.figures.colouring import color_by_column, color_by_score
from oddsift_gui.figures.model import Axis, Box, Figure, Labels, Layer, Rule, compute_bounding_box, format_number
from oddsift_gui.figures.names import abbreviate_names
from oddsift_gui.figures.points import Points

MAX_LABEL_COUNT = 6


def build_map_figure(result: Result, color_by: str | None = None, dimensions: tuple[int, int] = (0, 1)) -> Figure:
    """The classical MDS map, coloured by score or by the column `color_by`."""
    x, y = (np.ascontiguousarray(result.embedding[:, dimension]) for dimension in dimensions)
    x_axis, y_axis = (Axis(f"Dimension {d + 1} ({result.shares[d]:.0%} of the variation)") for d in dimensions)
    caption = "Each dot is an item, and similar items lie close together. A flat map cannot show every difference."
    return add_scatter(
        result, Figure(caption, compute_bounding_box(x, y), x=x_axis, y=y_axis, square=True), x, y, color_by
    )


def build_nonlinear_map_figure(result: Result, embedding: np.ndarray, name: str, color_by: str | None = None) -> Figure:
    x, y = embedding[:, 0], embedding[:, 1]
    caption = f"{name} keeps close neighbours together. Long distances on it mean little, and it changes no score."
    base_figure = Figure(caption, compute_bounding_box(x, y), x=Axis(f"{name} 1"), y=Axis(f"{name} 2"))
    return add_scatter(result, base_figure, x, y, color_by)


def build_outlier_map_figure(result: Result, color_by: str | None = None) -> Figure:
    """Plot the orthogonal distance against the score distance."""
    x, y = np.arcsinh(result.along), np.arcsinh(result.off)
    threshold = float(np.arcsinh(1))
    right, top = max(x.max(), 1.8 * threshold) * 1.07, max(y.max(), 1.8 * threshold) * 1.1
    regions = Labels(
        np.array([threshold / 2, (threshold + right) / 2]),
        np.array([top * 0.975, top * 0.01]),
        (TYPE_LABELS["structural"], TYPE_LABELS["distributional"]),
        "muted",
        "centre",
    )
    base_figure = Figure(
        "High up, an item breaks the pattern. Far right, it follows the pattern but is extreme.",
        Box(-0.02 * right, right, -0.03 * top, top),
        (Rule(threshold, vertical=True), Rule(threshold), regions),
        Axis("Distance along the pattern (1 = edge of the usual)", _build_arcsinh_ticks(right)),
        Axis("Distance off the pattern", _build_arcsinh_ticks(top)),
    )
    return add_scatter(result, base_figure, x, y, color_by)


def build_score_figure(result: Result, color_by: str | None = None) -> Figure:
    """Score against rank, with the cut-off."""
    x, y = np.log10(result.ranks), result.scores
    box, caption = compute_bounding_box(x, y), "Each item's score against its rank. No item is flagged."
    layers: tuple[Layer, ...] = ()
    if result.flagged.any():
        layers = (
            Rule(result.cutoff),
            Labels(np.array([box.right]), np.array([result.cutoff]), ("Flagged above",), "muted"),
        )
        box, caption = (
            compute_bounding_box(x, np.append(y, result.cutoff)),
            "Flagged items come first, above the dashed line.",
        )
    base_figure = Figure(
        caption,
        box,
        layers,
        _build_rank_axis("Rank", len(result)),
        Axis("Score (higher is stranger)"),
    )
    return add_scatter(result, base_figure, x, y, color_by)


def select_measurement_pair(result: Result, item: int) -> tuple[int, int]:
    """Return the x and y measurements: the two in which `item` deviates most, or both columns of a pair in
    table order.
    """
    first, second, *_ = sort_columns_by_deviation(result, item)
    return (0, first or second) if suiting.is_measurement_pair(result) else (first, second)


def build_pair_figure(result: Result, first: int, second: int, color_by: str | None = None) -> Figure:
    """Two measurements of a table against each other."""
    table = result.pool.content
    assert isinstance(table, Table)
    x, y = table.values[:, first], table.values[:, second]
    x_axis, y_axis = (
        Axis(name, tuple(enumerate(table.levels[name])) if name in table.levels else None)
        for name in (table.names[first], table.names[second])
    )
    caption = "Two measurements in their own units. Items that lack either value are not drawn."
    return add_scatter(result, Figure(caption, compute_bounding_box(x, y), x=x_axis, y=y_axis), x, y, color_by)


def build_agreement_figure(result: Result, member: MemberScores) -> Figure:
    """One method's ranks against those of the result."""
    ranks = np.empty(len(result))
    ranks[np.argsort(-member.scores, kind="stable")] = np.arange(1, len(result) + 1)
    x, y = np.log10(result.ranks), np.log10(ranks)
    base_figure = Figure(
        "Items at the top left are strange to both rankings. Trust a flag more where several methods agree.",
        compute_bounding_box(x, y),
        x=_build_rank_axis("Rank in the list", len(result)),
        y=replace(_build_rank_axis("Rank by the chosen method", len(result)), inverted=True),
    )
    return add_scatter(result, base_figure, x, y, None)


def add_scatter(result: Result, base_figure: Figure, x: np.ndarray, y: np.ndarray, color_by: str | None) -> Figure:
    """Return `base_figure` with the items at (`x`, `y`), and labels on the top-ranked outliers."""
    if color_by is None:
        coloring = color_by_score(result, with_reference=len(x) > len(result))
    else:
        coloring = color_by_column(result.dataset.columns[color_by], len(x))
    top = result.order[(result.flagged | result.worth_a_look)[result.order]][:MAX_LABEL_COUNT]
    names = Labels(x[top], y[top], abbreviate_names(result.dataset.ids, top.tolist()))
    base_figure = replace(base_figure, layers=(*base_figure.layers, names), legend=coloring.legend)
    return base_figure.with_collection(Points(result, x, y, coloring))


def _build_rank_axis(label: str, count: int) -> Axis:
    mantissas = (1, 2, 5) if count < 2000 else (1,)
    ranks = [mantissa * 10**power for power in range(len(str(count))) for mantissa in mantissas]
    return Axis(label, tuple((float(np.log10(rank)), f"{rank:,}") for rank in ranks))


def _build_arcsinh_ticks(end: float) -> tuple[tuple[float, str], ...]:
    """Return round ticks for an axis of arcsinh(value), which keeps one extreme item from compressing the others."""
    values = [0, 0.5, 1, 2, 3, 5, 10, 20, 50, 100] if end < 5.5 else [0, 1, *10.0 ** np.arange(1, 30, end // 16 + 1)]
    return tuple((float(np.arcsinh(value)), format_number(value)) for value in values)
