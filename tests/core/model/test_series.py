"""Readings along an axis that was set, without replicates."""

import numpy as np
import pandas as pd
import pytest

import oddsift
from engine_samples import get_flagged_indices

COURSES = {
    "six standards": (np.arange(0, 101, 20.0), lambda x: 0.05 + 0.008 * x, 0.004, 0.25),
    "uneven standards": (np.array([5, 10, 20, 40, 60, 80, 100, 150.0]), lambda x: 300 + 1200 * x, 500, 20_000),
    "a decay": (np.arange(0, 60, 3.0), lambda x: 5 + 100 * np.exp(-x / 18), 0.8, 14),
    "a root": (np.arange(0, 100, 5.0), lambda x: 5 * np.sqrt(x), 0.3, -8),
    "a yield point": (np.arange(0, 8, 0.5), lambda x: np.minimum(100 * x, 310 + 5 * x), 2, 70),
}


def series(seed, axis, course, noise):
    readings = course(axis) + np.random.default_rng(seed).normal(0, noise, len(axis))
    return pd.DataFrame({"Set": axis, "Read": readings.round(3)})


@pytest.mark.parametrize("name", COURSES)
def test_a_point_off_the_course_is_flagged_and_set_against_the_curve(name):
    axis, course, noise, fault = COURSES[name]
    frame, item = series(1, axis, course, noise), 2 * len(axis) // 3
    assert sum(oddsift.scan(series(seed, axis, course, noise)).flagged.any() for seed in range(4, 10)) <= 1
    frame.loc[item, "Read"] += fault
    result = oddsift.scan(frame)
    assert result.order[0] == item and result.flagged[item] and result.reasons[item].startswith("Read ")
    expected = float(result.reasons[item].split("expected about ")[1].split()[0].replace(",", "").rstrip("."))
    assert abs(expected - course(axis[item])) < abs(fault) / 5


def test_two_faults_do_not_hide_each_other_in_any_order_of_the_rows():
    frame = series(2, *COURSES["a decay"][:3])
    frame.loc[[6, 14], "Read"] += 15
    order = np.random.default_rng(0).permutation(len(frame))
    assert sorted(order[get_flagged_indices(oddsift.scan(frame.iloc[order]))]) == [6, 14]


@pytest.mark.parametrize("end_point", [22.6, 25.0, 25.7])
def test_the_jump_of_a_titration_is_no_fault(end_point):
    frame = series(3, np.arange(0, 41, 2.0), lambda x: 3 + x / 20 + 7 / (1 + np.exp((end_point - x) / 0.4)), 0.03)
    assert not oddsift.scan(frame).flagged.any()


def test_new_points_are_judged_against_a_reference_series():
    axis, course, noise, fault = COURSES["a decay"]
    new = pd.DataFrame({"Set": [10.0, 20, 31], "Read": course(np.array([10, 20, 31])) + [0, fault, 0]})
    assert get_flagged_indices(oddsift.fit(series(4, axis, course, noise)).score(new)) == [1]


def test_a_time_beside_a_wild_type_and_its_mutants_is_no_condition(tmp_path):
    hours = np.arange(0, 24, 2.0)
    growth = [
        series(seed, hours, lambda x, top=top: top / (1 + 40 * np.exp(-x / 2)), 0.005)
        for seed, top in ((6, 1.2), (7, 0.8))
    ]
    frame = pd.DataFrame({"Time (h)": hours, "WT": growth[0]["Read"], "mutant": growth[1]["Read"]})
    frame.loc[8, "mutant"] -= 0.25
    frame.to_csv(tmp_path / "growth.csv", index=False)
    result = oddsift.scan(tmp_path / "growth.csv")
    assert len(result) == 12 and get_flagged_indices(result) == [8] and result.reasons[8].startswith("mutant ")


def test_a_precise_calibration_shows_a_small_slip():
    frame = series(0, np.arange(10, 130, 10.0), lambda x: 1000 * x, 60)
    frame.loc[7, "Read"] *= 0.96
    assert get_flagged_indices(oddsift.scan(frame)) == [7]


@pytest.mark.parametrize("count", [120, 6000])
def test_a_spike_in_a_long_log_is_flagged_though_it_is_within_the_range(count):
    def course(x):
        return 5 + np.sin(x / 100) + np.sin(x / 44) / 2

    frame = series(0, np.arange(count) * 2.0, course, 0.015)
    assert not oddsift.scan(frame).flagged.any()
    frame.loc[90, "Read"] -= 0.5
    result = oddsift.scan(frame)
    assert get_flagged_indices(result) == [90]
    assert result.regression.predicted[90, 0] == pytest.approx(course(180), abs=0.06)


@pytest.mark.parametrize(
    "feature",
    [lambda x: 3.0 * (x > 70), lambda x: np.exp(-((x - 70) ** 2) / 2), lambda x: (x >= 70) * np.exp((70 - x) / 4)],
)
def test_a_step_a_narrow_peak_or_a_sudden_onset_is_no_spike(feature):
    axis = np.arange(200.0)
    values = axis / 10 + feature(axis) + np.random.default_rng(0).normal(0, 0.01, 200)
    assert not oddsift.scan(pd.DataFrame({"Set": 1.5 * axis, "Read": values.round(3)})).flagged.any()


@pytest.mark.parametrize("axis", [None, "Fraction"])
def test_a_column_that_runs_smoothly_down_the_rows_needs_no_axis(axis):
    frame = series(
        0, np.arange(1, 41), lambda x: np.exp(-(((x - 15) / 4) ** 2)) + np.exp(-(((x - 28) / 3) ** 2)), 0.005
    )
    frame = frame.rename(columns={"Set": axis}) if axis else frame[["Read"]].copy()
    assert oddsift.scan(frame).q.min() > 0.01
    frame.loc[35, "Read"] += 0.5
    result = oddsift.scan(frame)
    assert result.order[0] == 35 and result.q[35] < 0.01 and result.reasons[35].endswith("from the rest of its series.")
    assert not oddsift.scan(frame.sample(frac=1, random_state=0)).flagged.any()
