"""The studentized residuals of one response against its predicted values."""

from collections.abc import Sequence

import numpy as np

from oddsift.analysis.model_summary import ResponseModel
from oddsift.results.result import Result
from oddsift_gui.figures.model import Area, Axis, Figure, LegendEntry, Rule, compute_bounding_box
from oddsift_gui.figures.readings import add_measurement_points
from oddsift_gui.theme import BELOW_COLOR

BAND_Z = 1.96  # either side of 0, which holds 95% of normal residuals
MIN_AXIS_Z = 3.0  # a clean plot must not look as if its furthest residual were extreme


def select_response_model(models: Sequence[ResponseModel], item: int) -> int:
    """Return the index of the one of `models` in which `item` has its largest residual."""
    residuals = [model.regression.deviates[item, model.index] for model in models]
    return int(np.argmax(np.nan_to_num(np.abs(residuals))))


def build_residual_figure(result: Result, model: ResponseModel, excluded: np.ndarray) -> Figure:
    regression, index = model.regression, model.index
    y = regression.studentized_residuals[:, index]
    x = np.where(np.isnan(y), np.nan, model.summary.transform.invert(regression.centres[:, index]))
    box = compute_bounding_box(x, np.append(y, [-MIN_AXIS_Z, MIN_AXIS_Z]))
    band = Area(np.array([box.left, box.right, box.right, box.left]), np.repeat([-BAND_Z, BAND_Z], 2), BELOW_COLOR, 0.1)
    base_figure = Figure(
        "How far each value lies from what the other items predict, in standard deviations. "
        "A curve or a funnel means that the model misses something.",
        box,
        (band, Rule(0)),
        Axis(f"Predicted {model.title}"),
        Axis("Studentized residual"),
        (LegendEntry("95% of good values", BELOW_COLOR, "patch"),),
    )
    return add_measurement_points(result, base_figure, x, y, excluded)
