import re

import numpy as np
import pytest
from scipy.stats import spearmanr

from engine_samples import get_flagged_indices, make_correlated_rows, make_dataset, make_table, run_analysis
from oddsift.analysis import compute_cell_deviations, explain
from oddsift.data import Table

CLEAN_GENERATORS = {
    "normal": lambda rng, n: rng.normal(size=(n, 8)) @ rng.normal(size=(8, 8)),
    "skewed": lambda rng, n: rng.lognormal(0, 1, (n, 5)),
    "counts": lambda rng, n: rng.poisson([1, 6, 50], (n, 3)),
    "flags": lambda rng, n: np.column_stack([rng.normal(size=(n, 3)), rng.random((n, 2)) < 0.2]),
    "clusters": lambda rng, n: 6 * rng.normal(size=(4, 6))[np.arange(n) % 4] + rng.normal(size=(n, 6)),
    "wide": lambda rng, n: rng.normal(size=(n, 300)),
}


@pytest.mark.parametrize("make", CLEAN_GENERATORS.values(), ids=CLEAN_GENERATORS)
@pytest.mark.parametrize(("count", "runs"), [(20, 25), (250, 4)])
def test_clean_data_is_left_alone(make, count, runs):
    flagged_fractions = np.array(
        [run_analysis(make_table(make(np.random.default_rng(seed), count))).flagged.mean() for seed in range(runs)]
    )
    assert flagged_fractions.mean() <= 0.01
    assert (flagged_fractions == 0).mean() >= 0.75


@pytest.mark.parametrize("count", [40, 400])
def test_a_tight_group_does_not_mask_itself(count):
    values, outlier_count = np.random.default_rng(0).normal(size=(count, 5)), int(0.15 * count)
    values[:outlier_count] = 7 + 0.2 * values[:outlier_count]
    flags = run_analysis(make_table(values)).flagged
    assert flags[:outlier_count].all() and flags[outlier_count:].sum() <= 0.05 * outlier_count


@pytest.mark.parametrize("count", [200, 2500])
def test_row_order_column_order_and_units_leave_the_ranking_alone(count):
    rng = np.random.default_rng(0)
    values = np.column_stack([make_correlated_rows(count), rng.lognormal(size=count)])
    values[:3, 0] += [6, 8, 10]
    rows, columns = rng.permutation(count), rng.permutation(6)
    before = run_analysis(make_table(values))
    after = run_analysis(make_table((values * [1e3, 1e-6, 1.8, 1, 7, 1e-3] + [0, 0, 32, 0, 0, 0])[rows][:, columns]))
    assert spearmanr(before.scores[rows], after.scores).statistic > 0.99
    assert rows[after.order[:3]].tolist() == before.order[:3].tolist() == [2, 1, 0]
    assert sorted(rows[after.flagged]) == get_flagged_indices(before)


def test_the_reason_gives_the_value_and_a_true_expectation():
    values = (make_correlated_rows(200, 3) * [0.1, 3, 2] + [2.4, 50, 140]).round(2)
    values[9] = 3.41, 50, 140
    result = run_analysis(make_table(values, ["Calcium", "Protein", "Sodium"]))
    expected = re.fullmatch(r"Calcium 3\.41, expected about (\d\.\d\d)( given \w+ \d+)?\.", result.reasons[9])
    assert float(expected[1]) == pytest.approx(2.4, abs=0.02)
    assert explain(result, 9).detail.expected[0] == pytest.approx(2.4, abs=0.02)
    assert np.abs(compute_cell_deviations(result, np.array([9]))).argmax() == 0


def test_a_broken_relation_is_structural_and_a_giant_is_distributional():
    values = make_correlated_rows(200, 3, noise=0.1)
    values[0], values[1] = [1.2, -1.2, 1.2], 8
    result = run_analysis(make_table(values, ["A", "B", "C"]))
    assert get_flagged_indices(result) == [0, 1]
    assert list(result.types[:2]) == ["structural", "distributional"]
    assert re.match(r"B -1\.20?, expected about 1\.\d+ given [AC] 1\.2", result.reasons[0])
    assert result.reasons[1].count("typically") == 3


def test_an_item_off_a_curve_is_blamed_by_its_neighbours():
    rng = np.random.default_rng(0)
    angle = rng.uniform(0, np.pi, 400)
    values = np.column_stack([np.cos(angle), np.sin(angle)]) + rng.normal(0, 0.01, (400, 2))
    values[0] = 0, 0.2
    result = run_analysis(make_table(values, ["x", "y"]))
    assert result.order[0] == 0
    assert re.match(r"(y 0\.20*, expected about (1\.0|0\.9)|x 0\.0+, expected about -?(0\.9|1\.0))", result.reasons[0])


def test_filled_values_are_reported_and_never_flag_or_explain():
    rng = np.random.default_rng(0)
    values = make_correlated_rows(300, 4, noise=0.05)
    values[np.abs(values[:, 1]) > 1.5, 0] = np.nan  # the median would be far from true for just these rows
    values[rng.random(300) < 0.9, 3] = values[7] = np.nan
    result = run_analysis(make_table(values))
    lacking = np.isnan(values[:, 0])
    assert not result.flagged[lacking].any()
    assert not result.reasons[lacking].str.contains("m0|nan").any()
    assert result.reasons[7] == "It has no value that the others can test."
    assert f"{np.isnan(values).sum()} missing values" in " ".join(note.text for note in result.notes)


def test_a_wild_value_in_a_seldom_measured_column_is_still_found():
    values = make_correlated_rows(200)
    values[40:, 4], values[3, 4] = np.nan, 40
    assert get_flagged_indices(run_analysis(make_table(values))) == [3]


def test_a_category_that_contradicts_the_measurements_is_found():
    male = np.arange(200) % 2
    values = np.column_stack([make_correlated_rows(200, 2, noise=1) + 12 * male[:, None], male])
    values[11, 2] = 0
    result = run_analysis(make_dataset(Table(("Weight", "Fat", "Sex"), values, {"Sex": ("F", "M")}), 200))
    assert result.order[0] == 11
    assert "Sex" in result.reasons[11]
    assert compute_cell_deviations(result, np.array([11])).shape == (1, 3)
