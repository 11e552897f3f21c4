"""Subjects whose series are unlike those of their peers."""

import numpy as np
import pandas as pd
import pytest

import oddsift

TIMES = np.arange(0, 16, 2)


def make_series(seed, subject_count, header="Mouse", level=0.0, slope=0.0, group_count=1, jitter=0.0):
    """Return growth curves with random levels (SD 1) and slopes (SD 0.03). The second subject gets the offsets."""
    rng = np.random.default_rng(seed)
    subjects = np.repeat(np.arange(subject_count), len(TIMES))
    times = np.tile(TIMES, subject_count) + rng.uniform(0, jitter, len(subjects)).round(2)
    groups = subjects * group_count // subject_count
    levels = rng.normal(30, 1, subject_count)[subjects] + level * (subjects == 1)
    slopes = rng.normal(1, 0.03, subject_count)[subjects] + slope * (subjects == 1) + groups
    values = levels + 7 * (1 + groups) + slopes * (times - 7) + rng.normal(0, 0.15, len(subjects))
    table = pd.DataFrame({header: [f"x{subject}" for subject in subjects], "Week": times, "Mass": values.round(2)})
    return table.assign(Diet=[f"diet {'abc'[group]}" for group in groups]) if group_count > 1 else table


def get_outlying_levels(table, **settings):
    return [finding.facts.get("level") for finding in oddsift.scan(table, **settings).findings]


@pytest.mark.parametrize("header", ["Mouse", "Gefäß"])
@pytest.mark.parametrize("subject_count", [4, 12])
@pytest.mark.parametrize("offset", [{"level": 25}, {"slope": -0.9}])
def test_a_series_with_another_level_or_slope_is_the_only_finding(header, subject_count, offset):
    results = [get_outlying_levels(make_series(seed, subject_count, header, **offset)) for seed in range(3)]
    assert results == [["x1"]] * 3


def test_peers_are_the_subjects_with_the_same_factor_levels():
    (finding,) = oddsift.scan(make_series(0, 15, group_count=3, slope=1)).findings  # the slope of the next diet
    assert finding.items.tolist() == list(range(8, 16)) and finding.facts["peers"] == 4


def test_subjects_need_not_share_their_times():
    assert get_outlying_levels(make_series(0, 10, slope=-0.9, jitter=1.0), roles="Week=covariate") == ["x1"]


def test_two_outlying_series_do_not_mask_each_other():
    table = make_series(0, 12, level=20)
    table.loc[table["Mouse"] == "x7", "Mass"] += 22
    assert sorted(get_outlying_levels(table)) == ["x1", "x7"]


def test_one_wrong_value_is_flagged_and_is_no_outlying_series():
    table = make_series(0, 8)
    table.loc[11, "Mass"] += 20
    result = oddsift.scan(table)
    assert result.flagged[11] and not result.findings


def test_a_treatment_that_works_is_no_outlying_series():
    assert get_outlying_levels(make_series(0, 4, "Treatment", slope=2)) == []


def test_clean_series_seldom_get_a_finding():
    tables = (make_series(seed, 12, group_count=1 + seed % 3) for seed in range(20))
    assert sum(bool(get_outlying_levels(table)) for table in tables) <= 1
