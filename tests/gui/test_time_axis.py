import numpy as np
import pytest

from oddsift_gui.figures.time_axis import MAX_TICK_COUNT, build_time_axis


def build_axis(*times):
    return build_time_axis(np.array(times, "datetime64[ns]"))


@pytest.mark.parametrize(
    ("first", "last", "label", "start"),
    [
        ("2024-03-01", "2024-03-01", "Date (2024)", ["1 Mar"]),
        ("2024-03-01", "2024-03-02", "Date (2024)", ["1 Mar", "2 Mar"]),
        ("2024-03-01T08:10", "2024-03-01T13:00", "Date (1 March 2024)", ["09:00", "10:00"]),
        ("2024-03-01T20:10", "2024-03-02T10:00", "Date (2024)", ["1 Mar 21:00", "2 Mar 00:00"]),
        ("2023-12-10", "2024-01-20", "Date (2023 to 2024)", ["11 Dec", "18 Dec"]),
        ("2023-02-10", "2024-06-20", "Date", ["Apr 2023", "Jul 2023"]),
        ("1961-02-10", "2024-06-20", "Date", ["1970", "1980"]),
    ],
)
def test_ticks_fall_on_round_times_and_the_label_gives_the_rest(first, last, label, start):
    x, axis = build_axis(first, last)
    assert axis.label == label and [text for _, text in axis.ticks[:2]] == start
    assert len(axis.ticks) <= MAX_TICK_COUNT and all(x[0] <= position <= x[1] for position, _ in axis.ticks)


def test_positions_are_days_and_an_unknown_time_has_none():
    x, _ = build_axis("1970-01-02T12:00", "NaT")
    assert x[0] == 1.5 and np.isnan(x[1])
    assert build_axis("NaT")[1].ticks == ()
