"""A report's overview of the whole data set. The figure of the primary view is on the first page."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from oddsift.analysis import compute_curve_band
from oddsift.analysis.dose_response import get_dose_response
from oddsift.analysis.explanation import sort_columns_by_deviation
from oddsift.analysis.model_summary import get_response_models
from oddsift.analysis.plates import get_plates
from oddsift.data import Curves
from oddsift.data.wells import find_wells
from oddsift.progress import Progress
from oddsift.project import Project
from oddsift.results.result import Result
from oddsift_gui import figures
from oddsift_gui.figures import Figure, suiting
from oddsift_gui.figures.doses import build_dose_figures
from oddsift_gui.figures.gallery import build_gallery_figure
from oddsift_gui.figures.groups import build_groups_figure, select_top_groups
from oddsift_gui.figures.leading import select_primary_finding, select_primary_view
from oddsift_gui.figures.overview import build_pair_figure, select_measurement_pair
from oddsift_gui.figures.plate import build_plate_figure
from oddsift_gui.figures.residuals import build_residual_figure, select_response_model
from oddsift_gui.figures.run_order import build_run_order_figure, select_default_measurement
from oddsift_gui.figures.samples import build_boxes_figure, build_correlation_figure
from oddsift_gui.figures.series import build_series_figure
from oddsift_gui.report.findings import build_finding_figure
from oddsift_gui.report.pictures import (
    DEFAULT_HEIGHT,
    LARGE_HEIGHT,
    MAX_HEIGHT,
    MEDIUM_HEIGHT,
    SMALL_HEIGHT,
    render_wide_picture,
)
from oddsift_gui.tables.doses import RECOVERY_HELP, build_fit_rows, build_recovery_rows
from oddsift_gui.tables.replicates import build_replicate_rows
from oddsift_gui.tables.rows import TextRows

LABELLED_ROW_HEIGHT = 14
AXIS_AND_LEGEND_HEIGHT = 75
MAX_GROUP_COUNT = 20
MAX_SERIES_COUNT = 6
MAX_PLATE_COUNT = 4
MAX_TABLE_ROW_COUNT = 200
CELL_PADDING = 3  # in characters
MAX_CELL_LENGTH = 48


@dataclass(frozen=True)
class Table:
    caption: str
    headers: tuple[str, ...]
    widths: list[int]  # in percent
    rows: list[tuple[list[str], bool]]  # the cells, and whether the row is highlighted


Part = tuple[Figure, int] | Table  # a figure comes with its height


def build_overview_content(project: Project, progress: Progress) -> dict[str, Any]:
    result, primary_view = project.result, select_primary_view(project.result)
    named_parts = list(_build_parts(result, project.review.get_verdict_mask("exclude")))
    if finding := select_primary_finding(result):
        figure, height = build_finding_figure(result, finding)
        named_parts.insert(0, (primary_view, (figure, max(height, MEDIUM_HEIGHT))))
    parts = [part if isinstance(part, Table) else render_wide_picture(*part, progress) for _, part in named_parts]
    first = next((index for index, (view, _) in enumerate(named_parts) if view == primary_view), 0)
    # A dose curve is repeated above its residuals.
    others = [part for index, part in enumerate(parts) if index != first or primary_view == "dose curve"]
    return {"first_picture": parts[first], "overviews": others}


def _build_parts(result: Result, excluded: np.ndarray) -> Iterator[tuple[str, Part]]:
    """Yield (view name, part) pairs. The first part of each view is a figure."""
    if suiting.has_samples(result):
        yield "correlations", (build_correlation_figure(result), _compute_height(len(result)))
        yield "samples", (build_boxes_figure(result, excluded), _compute_height(len(result)))
    if isinstance(result.dataset.content, Curves):
        yield (
            "curves",
            (
                figures.build_curves_figure(result.dataset.content, compute_curve_band(result), result.flagged),
                MEDIUM_HEIGHT,
            ),
        )
    if suiting.has_gallery(result):
        yield "gallery", (build_gallery_figure(result), MEDIUM_HEIGHT)
    if suiting.has_run_order_predictor(result) and not select_primary_finding(result):
        yield "run order", (build_run_order_figure(result, select_default_measurement(result)), MEDIUM_HEIGHT)
    if suiting.has_groups(result) or suiting.is_one_column(result):
        yield from _build_experiment_parts(result, excluded)
    if suiting.has_residuals(result) and not suiting.has_doses(result) and (models := get_response_models(result)):
        model = models[select_response_model(models, int(result.order[0]))]
        yield "residuals", (build_residual_figure(result, model, excluded), MEDIUM_HEIGHT)
    if find_wells(result.dataset) is not None:
        reading = (
            next(iter(suiting.get_measurements(result).values()))
            if len(suiting.get_measurements(result)) == 1
            else None
        )
        for plate in pd.unique(get_plates(result).numbers[result.order])[:MAX_PLATE_COUNT]:
            yield "plate", (build_plate_figure(result, excluded, plate, reading), LARGE_HEIGHT)
    if suiting.is_measurement_pair(result):
        yield (
            "two measurements",
            (build_pair_figure(result, *select_measurement_pair(result, int(result.order[0]))), MEDIUM_HEIGHT),
        )
    if suiting.has_map(result):
        yield "map", (figures.build_map_figure(result), MEDIUM_HEIGHT)
    if suiting.has_pattern(result):
        yield "outlier map", (figures.build_outlier_map_figure(result), DEFAULT_HEIGHT)
    yield "scores", (figures.build_score_figure(result), DEFAULT_HEIGHT)


def _build_experiment_parts(result: Result, excluded: np.ndarray) -> Iterator[tuple[str, Part]]:
    """Yield parts for each of a few measurements; of many, only for the one in which the top-ranked item
    deviates most.
    """
    numeric = suiting.get_series_measurements(result)
    shown = [index for index in sort_columns_by_deviation(result, int(result.order[0])) if index in numeric]
    for measurement in shown if len(shown) <= suiting.MAX_FEW_MEASUREMENT_COUNT else shown[:1]:
        needs_group_figure = not (suiting.has_series_design(result) or suiting.has_unreplicated_factors(result))
        if suiting.has_series(result):
            yield "series", (build_series_figure(result, measurement, excluded), LARGE_HEIGHT)
        if suiting.has_doses(result):
            yield from (("dose curve", part) for part in _build_dose_parts(result, measurement, excluded))
            needs_group_figure = bool((get_dose_response(result, measurement).groups.series < 0).any())
        if needs_group_figure:
            groups = select_top_groups(result, measurement, MAX_GROUP_COUNT)
            view = "values" if suiting.is_one_column(result) else "groups"
            yield view, (build_groups_figure(result, measurement, excluded, groups), _compute_height(len(groups)))
        if suiting.has_replicates(result):
            yield "replicates", _build_table(build_replicate_rows(result, measurement, excluded))


def _build_dose_parts(result: Result, measurement: int, excluded: np.ndarray) -> Iterator[Part]:
    """The series of flagged and `excluded` items come first."""
    response = get_dose_response(result, measurement)
    priority_order = result.order[np.argsort(~(excluded | result.flagged)[result.order], kind="stable")]
    ranked_series = pd.unique(response.groups.series[response.groups.numbers[priority_order]])
    for series in ranked_series[ranked_series >= 0][:MAX_SERIES_COUNT]:
        curve, residuals = build_dose_figures(result, measurement, series, excluded)
        rows = build_recovery_rows(result, measurement, series, excluded)
        yield replace(curve, caption=f"{curve.caption} {rows.caption}".strip()), MEDIUM_HEIGHT
        if response.fits_curve[series]:
            yield residuals, SMALL_HEIGHT
            yield _build_table(rows, RECOVERY_HELP)
    if response.count > 1:
        yield _build_table(build_fit_rows(result, measurement, excluded))


def _compute_height(row_count: int) -> int:
    return int(np.clip(AXIS_AND_LEGEND_HEIGHT + LABELLED_ROW_HEIGHT * row_count, MEDIUM_HEIGHT, MAX_HEIGHT))


def _build_table(rows: TextRows, caption: str = "") -> Table:
    """Truncate `rows` to `MAX_TABLE_ROW_COUNT`, keeping the highlighted rows first."""
    kept = np.sort(np.argsort(~rows.alerts, kind="stable")[:MAX_TABLE_ROW_COUNT])
    cells = [rows[index] for index in kept]
    column_lengths = np.array([[len(text) for text in row] for row in (rows.headers, *cells)]).max(axis=0)
    column_lengths = column_lengths.clip(max=MAX_CELL_LENGTH) + CELL_PADDING
    truncation_text = f" Listed are {len(kept):,} of the {len(rows):,} rows." if len(kept) < len(rows) else ""
    widths = np.diff(np.round(100 * column_lengths.cumsum() / column_lengths.sum()), prepend=0).astype(int).tolist()
    return Table(
        (caption or rows.caption) + truncation_text,
        rows.headers,
        widths,
        list(zip(cells, rows.alerts[kept], strict=True)),
    )
