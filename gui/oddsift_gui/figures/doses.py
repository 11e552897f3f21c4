"""A dose series with its fitted curve, and the residuals from that curve."""

import re
from dataclasses import replace

import numpy as np

from oddsift.analysis.dose_response import DoseFits, DoseResponse, get_dose_response
from oddsift.analysis.groups import pad_to_pool
from oddsift.regression.doses import LINE, LOG_LINE, LOGISTIC
from oddsift.results.result import Result
from oddsift.wording import format_measurement
from oddsift_gui.figures.model import Axis, Figure, Layer, LegendEntry, Lines, Rule, compute_bounding_box
from oddsift_gui.figures.readings import add_measurement_points
from oddsift_gui.figures.suiting import get_measurements

CURVE_FORM_LABELS = {
    LINE: "straight line in the dose",
    LOG_LINE: "line in the logarithm",
    LOGISTIC: "four-parameter logistic",
}
MIN_POSITIONAL_DOSE = 1e-7  # a smaller dose is written with an exponent
MIN_LOG_SCALE_RATIO = 8  # highest dose / lowest dose
CURVE_POINT_COUNT = 120
AXIS_WIDTH = 84
MIN_RESIDUAL_AXIS_Z = 3.5


class DoseScale:
    """Axis positions and labels for the doses of one series. On a logarithmic axis, zero is offset to the left."""

    def __init__(self, response: DoseResponse, series: int, column: str) -> None:
        self.doses, self._column = np.unique(response.get_doses(series)), column
        positive = self.doses[self.doses > 0]
        self.lowest, self.highest = positive[0], positive[-1]
        self.is_logarithmic = (
            self.highest >= MIN_LOG_SCALE_RATIO * self.lowest and np.ptp(np.diff(self.doses)) > self.lowest / 100
        )
        self._zero_position = np.log10(self.lowest) - np.log10(self.highest / self.lowest) / 6
        self._label = response.groups.labels[column].iloc[int(np.argmax(response.groups.doses == self.lowest))]

    def compute_positions(self, doses: np.ndarray) -> np.ndarray:
        if not self.is_logarithmic:
            return doses
        return np.where(doses == 0, self._zero_position, np.log10(doses.clip(1e-300)))

    def format_dose(self, dose: float) -> str:
        """Format `dose` like the label of the lowest dose: with its unit, or as a dilution."""
        if re.match(r"1 ?[:/]", self._label):
            return f"1:{format_measurement(1 / dose, 1 / dose)}" if dose else "0"
        unit = re.search(r"\d(\D*)$", self._label)
        positional = np.format_float_positional(dose, 3, fractional=False, trim="-")
        return (positional if MIN_POSITIONAL_DOSE <= dose < 1 else format_measurement(dose, dose / 2)) + (
            unit[1] if unit and dose else ""
        )

    def format_clamped_dose(self, dose: float) -> str:
        """Format `dose`; outside the tested range, only as below or above that range."""
        if dose < self.lowest:
            return f"below {self.format_dose(self.lowest)}"
        return f"above {self.format_dose(self.highest)}" if dose > self.highest else self.format_dose(dose)

    def build_axis(self) -> Axis:
        ticks = tuple(zip(self.compute_positions(self.doses).tolist(), map(self.format_dose, self.doses), strict=True))
        return Axis(f"{self._column}, logarithmic" if self.is_logarithmic else self._column, ticks)

    def sample_curve(self, fits: DoseFits) -> tuple[np.ndarray, np.ndarray]:
        """Return the x and y of the curve in `fits`, which must be a fit of this series alone."""
        if self.is_logarithmic:
            doses = np.geomspace(self.lowest, self.highest, CURVE_POINT_COUNT)
        else:
            doses = np.linspace(self.doses[0], self.highest, CURVE_POINT_COUNT)
        return self.compute_positions(doses), fits.curves.at(doses[None])[0]


def build_dose_figures(result: Result, measurement: int, series: int, excluded: np.ndarray) -> tuple[Figure, Figure]:
    """Return the figure of the curve fitted without the `excluded` items, and that of its residuals, on the
    same x axis.
    """
    response, excluded_mask = get_dose_response(result, measurement), pad_to_pool(result, excluded)
    scale, groups = DoseScale(response, series, result.design.dose or ""), response.groups
    x = np.where(groups.series == series, scale.compute_positions(groups.doses), np.nan)[groups.numbers]
    y, fits = np.where(np.isnan(x), np.nan, response.values), response.fit(np.array([series]), excluded_mask)
    layers: list[Layer] = []
    keys = []
    if fits.has_curve[0]:
        layers.append(Lines(*scale.sample_curve(fits), "text", 1.5))
        keys.append(LegendEntry("Curve", "text", "line"))
    if (
        excluded_mask[~np.isnan(y)].any()
        and (fits_with_excluded := response.fit(np.array([series]), excluded_mask & False)).has_curve[0]
    ):
        layers.append(Lines(*scale.sample_curve(fits_with_excluded), "muted", dashed=True))
        keys.append(LegendEntry("With the excluded", "muted", "dashes"))
    curve = Figure(
        _format_caption(response.names[series], fits, bool(result.reference_name)),
        compute_bounding_box(x, np.append(y, fits.expected)),
        tuple(layers),
        scale.build_axis(),
        Axis(get_measurements(result)[measurement], width=AXIS_WIDTH),
        tuple(keys),
    )
    residuals = response.residuals(fits)
    max_abs_residual = float(np.fmax.reduce(np.append(np.abs(residuals), MIN_RESIDUAL_AXIS_Z)))
    axis_limit, tick = 1.35 * max_abs_residual, float(f"{0.7 * max_abs_residual:.1g}")
    residual_figure = Figure(
        "Each value's distance from the curve, in standard deviations of one value at that dose.",
        curve.box._replace(bottom=-axis_limit, top=axis_limit),
        (Rule(0),),
        curve.x,
        Axis("Residual (SD)", tuple((position, f"{position:g}") for position in (-tick, 0, tick)), width=AXIS_WIDTH),
    )
    residual_figure = replace(
        add_measurement_points(result, residual_figure, x, residuals, excluded, show_names=False), legend=()
    )
    return add_measurement_points(result, curve, x, y, excluded), residual_figure


def _format_caption(name: str, fits: DoseFits, has_reference: bool) -> str:
    start = f"{name}: " if name else ""
    if not fits.has_curve[0]:
        return f"{start}Neither a line nor a logistic curve fits, so each value is judged by its replicates."
    training_data = "the reference" if has_reference else "the values"
    return f"{start}A {CURVE_FORM_LABELS[fits.curves.forms[0]]}, fitted to {training_data}."
