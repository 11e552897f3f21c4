"""An axis of real dates, with ticks on whole hours, days, months or years."""

import numpy as np

from oddsift_gui.figures.model import Axis

MAX_TICK_COUNT = 7  # labels such as "28 Feb 2024" then stay apart across a report's page
DAY = np.timedelta64(1, "D")
# Each is numpy's unit, how many of it lie between two ticks, and a tick's label. The finest that fits is taken.
TICK_INTERVALS = (
    *(("s", count, "{0:%H:%M:%S}") for count in (1, 5, 15, 30)),
    *(("m", count, "{0:%H:%M}") for count in (1, 2, 5, 15, 30)),
    *(("h", count, "{0:%H:%M}") for count in (1, 3, 6, 12)),
    *(("D", count, "{0.day} {0:%b}") for count in (1, 2, 4, 7, 14)),
    *(("M", count, "{0:%b %Y}") for count in (1, 2, 3, 6)),
    *(("Y", count, "{0.year}") for count in (1, 2, 5, 10, 25, 100, 2000)),
)
FIRST_MONDAY = 4  # days after 1 January 1970, from which numpy counts


def build_time_axis(times: np.ndarray, label: str = "Date") -> tuple[np.ndarray, Axis]:
    """Return `times` (datetime64) as days since 1970, with NaN for NaT, and the axis with their date labels."""
    times = times.astype("datetime64[s]")
    observed = times[~np.isnat(times)]
    if not len(observed):
        return _convert_to_days(times), Axis(label, ())
    first, last = observed.min(), observed.max()
    has_time_of_day = bool((observed != observed.astype("datetime64[D]")).any())
    spans_days = first.astype("datetime64[D]") != last.astype("datetime64[D]")
    for unit, count, pattern in TICK_INTERVALS:
        is_subdaily = unit in "smh"
        if (has_time_of_day or not is_subdaily) and (ticks := _compute_ticks(first, last, unit, count)) is not None:
            pattern = "{0.day} {0:%b} " + pattern if is_subdaily and spans_days else pattern
            break
    assert ticks is not None
    if unit not in "MY":
        label = f"{label} ({_format_date_context(first, last, ticks_show_days=spans_days or not is_subdaily)})"
    texts = [pattern.format(tick) for tick in ticks.tolist()]
    return _convert_to_days(times), Axis(label, tuple(zip(_convert_to_days(ticks).tolist(), texts, strict=True)))


def _convert_to_days(times: np.ndarray) -> np.ndarray:
    return (times - np.datetime64(0, "s")) / DAY


def _compute_ticks(first: np.datetime64, last: np.datetime64, unit: str, count: int) -> np.ndarray | None:
    """The whole multiples of a step from `first` to `last`, or None if there would be too many."""
    dtype = f"datetime64[{unit}]"
    low, high = np.array([first, last]).astype(dtype).astype(np.int64).tolist()
    origin = FIRST_MONDAY if unit == "D" else -1970 if unit == "Y" else 0
    multiples = range(low + (origin - low) % count, high + 1, count)
    if len(multiples) > MAX_TICK_COUNT:
        return None
    ticks = np.array(multiples, np.int64).astype(dtype).astype("datetime64[s]")
    return ticks[ticks >= first]


def _format_date_context(first: np.datetime64, last: np.datetime64, ticks_show_days: bool) -> str:
    """Return the part of the dates that the tick labels omit: the day, or the years."""
    start, end = np.array([first, last]).tolist()
    if not ticks_show_days:
        return f"{start.day} {start:%B %Y}"
    return str(start.year) if start.year == end.year else f"{start.year} to {end.year}"
