"""Formats numbers and lists for use in sentences."""

import math
from collections.abc import Sequence

MAX_FIXED_NOTATION = 1e12


def format_list(names: Sequence[str], max_count: int = 5) -> str:
    if len(names) > max_count:
        return f"{', '.join(names[:max_count])} and {len(names) - max_count:,} more"
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def format_count(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def select_plural_form(count: int, singular: str, plural: str) -> str:
    return singular if count == 1 else plural


def format_percent(fraction: float) -> str:
    return f"{100 * fraction:.3g}%"


def format_probability(symbol: str, value: float) -> str:
    """Format a p- or q-value. Values below 0.0001 are extrapolated, so only that bound is shown."""
    return f"{symbol} < 0.0001" if value < 1e-4 else f"{symbol} = {value:.2g}"


def format_cell(cell: object) -> str:
    """Format a non-missing `cell`, with up to 12 significant digits for a float."""
    return f"{cell:.12g}" if isinstance(cell, float) else str(cell)


def format_full_precision(value: float) -> str:
    """Format `value` with thousands separators and up to 12 significant digits."""
    return f"{value:,.12g}"


def format_measurement(value: float, difference: float = 0.0) -> str:
    """Format `value` with enough significant digits to resolve `difference`."""
    if not math.isfinite(value):
        return "missing"
    if abs(value) < 1e-4 * abs(difference):
        return "0"
    digits = (
        min(max(compute_decimal_count(abs(difference)) - compute_decimal_count(abs(value)) + 2, 3), 10)
        if value and difference
        else 6
    )
    rounded = float(f"{value:.{digits}g}")
    return format_full_precision(rounded) if 1e-4 <= abs(rounded) < MAX_FIXED_NOTATION else f"{rounded:z.{digits}g}"


def compute_decimal_count(scale: float) -> int:
    """Return the number of decimals that resolves a tenth of `scale`; negative for a large `scale`."""
    return math.ceil(1 - math.log10(scale)) if 0 < scale < math.inf else 1


def choose_decimal_count(*scales: float, value: float) -> int:
    """Return the number of decimals that resolves a hundredth of the smallest scale, or else 4 digits of `value`."""
    valid_scales = [scale for scale in scales if 0 < scale < math.inf]
    return compute_decimal_count(min(valid_scales)) + 1 if valid_scales else compute_decimal_count(abs(value)) + 2


def build_number_format(decimal_count: int) -> str:
    """Return a format string with `decimal_count` decimals. The z option avoids "-0.0"."""
    return f"{{:z,.{max(decimal_count, 0)}f}}" if -12 <= decimal_count <= 7 else "{:z.4g}"


def format_number(value: float, decimal_count: int) -> str:
    """Format `value` with `decimal_count` decimals, or more if a non-negligible value would round to zero."""
    if 1e-6 < abs(value) * 10.0 ** min(decimal_count, 300) <= 0.5:
        return f"{value:.2g}" if abs(value) < 10 else f"{value:,.0f}"
    if abs(value) >= MAX_FIXED_NOTATION:
        return f"{value:.4g}"
    return build_number_format(decimal_count).format(round(value, decimal_count) if decimal_count < 0 else value)
