"""The figure for a finding that concerns many items."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from oddsift.analysis.plates import get_plates
from oddsift.analysis.quantities import SCORE
from oddsift.results.finding import Finding
from oddsift.results.result import Result
from oddsift_gui.figures.batches import build_batches_figure
from oddsift_gui.figures.model import Figure, LegendEntry
from oddsift_gui.figures.overview import build_map_figure
from oddsift_gui.figures.plate import build_plate_figure
from oddsift_gui.figures.run_order import build_run_order_figure
from oddsift_gui.figures.series import build_series_figure
from oddsift_gui.figures.suiting import get_measurements


def _build_run_order_figure(result: Result, finding: Finding) -> Figure:
    return build_run_order_figure(result, finding.facts["shown"])


def _build_batch_figure(result: Result, finding: Finding) -> Figure:
    if finding.view == "series":
        measurement = next(index for index, name in get_measurements(result).items() if name == finding.facts["shown"])
        return build_series_figure(result, measurement, result.excluded)
    return build_batches_figure(result, finding.facts["annotation"], finding.facts.get("shown", SCORE))


def _build_cluster_figure(result: Result, finding: Finding) -> Figure:
    figure = build_map_figure(result)
    assert figure.collection is not None
    return replace(
        figure,
        layers=(*figure.collection.build_highlight(finding.items, "accent"), *figure.layers),
        legend=(*figure.legend, LegendEntry("Separate population", "accent", "ring")),
    )


def _build_plate_figure(result: Result, finding: Finding) -> Figure:
    """Plot the plate that holds the most items of `finding`."""
    plate = int(np.bincount(get_plates(result).numbers[finding.items]).argmax())
    return build_plate_figure(result, result.excluded, plate, finding.facts["shown"], adjusted=True)


FIGURE_BUILDERS: dict[str, Callable[[Result, Finding], Figure]] = {
    "drift": _build_run_order_figure,
    "shift": _build_run_order_figure,
    "batch": _build_batch_figure,
    "plate": _build_plate_figure,
    "cluster": _build_cluster_figure,
}
