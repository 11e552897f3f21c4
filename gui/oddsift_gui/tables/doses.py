"""The recoveries of one dose series, and the EC50s of all."""

import numpy as np

from oddsift.analysis.dose_response import DoseFits, DoseResponse, get_dose_response
from oddsift.analysis.groups import pad_to_pool
from oddsift.regression.doses import LOGISTIC
from oddsift.results.result import Result
from oddsift_gui.figures.doses import CURVE_FORM_LABELS, DoseScale
from oddsift_gui.figures.suiting import get_measurements
from oddsift_gui.tables.rows import MISSING_TEXT, TextRows

MAX_INTERVAL_RATIO = 1e4  # upper limit / lower limit; a wider interval is uninformative
RECOVERY_HELP = "Recovery is the dose read back from the curve, as a share of the dose given."
ALL_VALUES_LABEL = "all values"
WITHOUT_EXCLUDED_LABEL = "without excluded"


def build_recovery_rows(result: Result, measurement: int, series: int, excluded: np.ndarray) -> TextRows:
    """A row for each dose of the series."""
    response = get_dose_response(result, measurement)
    groups, scale = response.groups, DoseScale(response, series, result.design.dose or "")
    fits = _fit_with_and_without(result, response, np.array([series]), excluded)
    shown = np.flatnonzero((groups.series == series) & (groups.doses > 0))

    def format_cells(group: int) -> list[str]:
        return [
            scale.format_dose(groups.doses[group]),
            *(_format_percent(fit.recovery[group]) for fit, _ in fits.values()),
        ]

    ec50_text = "; ".join(f"{_format_ec50(*fit, 0, scale)}, {variant}" for variant, fit in fits.items())
    has_ec50 = any(np.isfinite(fit.ec50[0]) for fit, _ in fits.values())
    headers = (result.design.dose or "", *(f"Recovery, {variant}" for variant in fits))
    return TextRows(
        f"EC50 (95% CI): {ec50_text}" if has_ec50 else "",
        headers,
        shown,
        groups.numbers[: len(result)],
        np.zeros(len(shown), bool),
        format_cells,
    )


def build_fit_rows(result: Result, measurement: int, excluded: np.ndarray) -> TextRows:
    """A row for each series."""
    response = get_dose_response(result, measurement)
    all_series, item_series = np.arange(response.count), response.groups.series[response.groups.numbers[: len(result)]]
    fits = _fit_with_and_without(result, response, all_series, excluded)
    last, _ = list(fits.values())[-1]

    def format_cells(series: int) -> list[str]:
        scale, form = DoseScale(response, series, result.design.dose or ""), last.curves.forms[series]
        is_logistic = last.has_curve[series] and form == LOGISTIC
        return [
            response.names[series] or "All items",
            *(_format_ec50(*fit, series, scale) for fit in fits.values()),
            f"{last.curves.slope[series]:.2f}" if is_logistic else MISSING_TEXT,
            CURVE_FORM_LABELS[form] if last.has_curve[series] else "none fits",
        ]

    headers = ("Series", *(f"EC50, {variant}" for variant in fits), "Hill slope", "Curve")
    caption = (
        f"{get_measurements(result)[measurement]} over {result.design.dose}, "
        "with 95% confidence intervals in brackets. An EC50 beyond the doses is not given."
    )
    return TextRows(
        caption,
        headers,
        all_series,
        item_series,
        np.isin(all_series, item_series[result.flagged & ~excluded]),
        format_cells,
    )


def _fit_with_and_without(
    result: Result, response: DoseResponse, series: np.ndarray, excluded: np.ndarray
) -> dict[str, tuple[DoseFits, np.ndarray]]:
    """Return the fits and their EC50 intervals by label: for all values and, if any apply, without the
    `excluded` items.
    """
    excluded_mask = pad_to_pool(result, excluded)
    masks = {ALL_VALUES_LABEL: np.zeros_like(excluded_mask)}
    if np.isin(response.groups.series[response.groups.numbers[excluded_mask]], series).any():
        masks[WITHOUT_EXCLUDED_LABEL] = excluded_mask
    fits = {variant: response.fit(series, mask) for variant, mask in masks.items()}
    return {
        variant: (fit, response.compute_ec50_intervals(series, fit, masks[variant])) for variant, fit in fits.items()
    }


def _format_ec50(fits: DoseFits, intervals: np.ndarray, index: int, scale: DoseScale) -> str:
    ec50, (low, high) = fits.ec50[index], intervals[index]
    if np.isnan(ec50):
        return "none"
    if not scale.lowest <= ec50 <= scale.highest:
        return scale.format_clamped_dose(ec50)
    is_bounded = low > 0 and high < MAX_INTERVAL_RATIO * low
    interval = f"{scale.format_dose(low)}–{scale.format_dose(high)}" if is_bounded else "too uncertain to say"
    return f"{scale.format_dose(ec50)} ({interval})"


def _format_percent(value: float) -> str:
    """Near a plateau, any dose gives the same reading."""
    return f"{value:.0f}%" if 0 < value < 1000 else MISSING_TEXT
