"""Values against their replicates and their curves."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

import oddsift
from design_samples import DESIGNS, READING, bell, inject_fault, make_dose_series, make_replicates
from engine_samples import get_flagged_indices, make_curves, run_analysis
from oddsift.analysis.explanation import explain

RUNS = 12


@pytest.mark.parametrize(
    "name", ["6 triplicates", "colony counts", "absorbances with blanks", "8 standards in duplicate"]
)
def test_clean_experiments_are_left_alone_and_gross_faults_are_found(name):
    alarms = hits = 0
    for seed in range(RUNS):
        rng = np.random.default_rng(seed)
        frame, spreads = DESIGNS[name](rng)
        faulty, item = inject_fault(rng, frame, spreads, size=20)
        alarms += oddsift.scan(frame).flagged.any()
        hits += oddsift.scan(faulty).flagged[item]
    assert alarms <= 2 and hits >= RUNS - 1


def test_a_spread_that_grows_with_the_mean_hides_no_fault_among_the_low_values():
    rng = np.random.default_rng(0)
    means = np.repeat(np.geomspace(1, 1000, 15), 3)
    values = means * rng.normal(1, 0.03, 45)
    values[1] *= 1.5  # off by far less than the highest replicates differ
    assert get_flagged_indices(
        oddsift.scan(pd.DataFrame({"Sample": means.round().astype(str) + "x", "Signal": values}))
    ) == [1]


def test_of_two_duplicates_that_disagree_both_are_named():
    frame, _ = make_replicates(np.random.default_rng(1), 30, 2, cv=0.02)
    frame.loc[10, READING] *= 1.5
    result = oddsift.scan(frame.assign(id=[f"tube{number}" for number in range(60)]))
    assert get_flagged_indices(result) == [10, 11]
    assert "tube11" in result.reasons[10] and "tube10" in result.reasons[11]


def test_the_curve_is_that_of_least_squares_and_ignores_a_fault():
    def four_parameters(dose, bottom, top, middle, slope):
        return bottom + (top - bottom) / (1 + (dose / middle) ** slope)

    frame, _ = make_dose_series(np.random.default_rng(2), 1, 9, 3, sd=1.0)
    others = frame.drop(index=13)
    expected, _ = curve_fit(four_parameters, others["Menge"], others[READING], (5, 105, 1, 1))
    frame.loc[13, READING] += 30
    result = oddsift.scan(frame)
    fitted = result.regression.compute_fitted_values()[:, 0]
    assert get_flagged_indices(result) == [13] and "curve" in result.reasons[13]
    np.testing.assert_allclose(fitted, four_parameters(frame["Menge"], *expected), atol=0.5)


def test_series_without_replicates_each_get_a_curve():
    rng = np.random.default_rng(4)
    frame, item = inject_fault(rng, *make_dose_series(rng, 6, 12, 1, dilution=2.5), size=15)
    result = oddsift.scan(frame)
    assert result.design_line == "Each item against a curve over Menge, one for each Stoff"
    assert get_flagged_indices(result) == [item]


def test_where_no_curve_fits_it_says_so_and_uses_the_replicates():
    rng = np.random.default_rng(5)
    frame, item = inject_fault(rng, *make_dose_series(rng, 1, 9, 3, response=bell), size=15)
    result = oddsift.scan(frame)
    assert not result.on_curves and any("Neither a line nor" in note.text for note in result.notes)
    assert get_flagged_indices(result) == [item]


def test_a_blank_that_grew_is_odd_among_the_blanks():
    rng, hours = np.random.default_rng(0), np.linspace(0, 24, 49)
    tops = np.repeat([0, 0.6, 1.0], 8) * rng.normal(1, 0.03, 24)
    tops[3] = 0.6
    values = 0.05 + tops[:, None] / (1 + np.exp(0.6 * (10 - hours))) + rng.normal(0, 0.005, (24, 49))
    data = make_curves(values, hours, Medium=np.repeat(["blank", "M9", "LB"], 8))
    assert get_flagged_indices(run_analysis(data)) == [3] and 3 not in get_flagged_indices(
        run_analysis(data, {"group": "none"})
    )


@pytest.mark.parametrize(("tops", "size"), [((0, 0.3, 0.5, 0.6, 0.8, 1), 3), ((0, 1), 12)])
def test_clean_growth_curves_in_groups_are_left_alone(tops, size):
    alarms, hours, count = 0, np.linspace(0, 24, 49), len(tops) * size
    for seed in range(8):
        rng = np.random.default_rng(seed)
        heights, lags = np.repeat(tops, size) * rng.normal(1, 0.03, count), rng.normal(10, 0.15, (count, 1))
        values = heights[:, None] / (1 + np.exp(0.6 * (lags - hours))) + rng.normal(0.05, 0.005, (count, 49))
        alarms += run_analysis(
            make_curves(values, hours, Strain=np.repeat(list("ABCDEF")[: len(tops)], size))
        ).flagged.any()
    assert alarms <= 1


def test_a_late_amplification_curve_is_not_hidden_by_the_spread_of_the_plateaus():
    rng, cycles = np.random.default_rng(0), np.arange(1.0, 41)
    middles = np.repeat(rng.uniform(20, 32, 16), 3) + rng.normal(0, 0.12, 48)
    middles[10] += 2
    values = rng.normal(3, 0.15, (48, 1)) / (1 + np.exp(0.6 * (middles[:, None] - cycles)))
    values += rng.normal(0, 0.005, values.shape)
    samples = np.repeat([f"s{number}" for number in range(16)], 3)
    assert get_flagged_indices(run_analysis(make_curves(values, cycles, Sample=samples))) == [10]


def test_a_count_a_hundred_times_too_low_is_found_among_widely_spread_ones():
    for seed in range(6):
        rng = np.random.default_rng(seed)
        values = np.repeat(10 ** rng.uniform(5, 9, 6), 5) * 10 ** rng.normal(0, 0.15, 30)
        values[7] /= 100
        assert oddsift.scan(pd.DataFrame({"Strain": np.repeat(list("ABCDEF"), 5), "CFU": values.round()})).flagged[7]


def test_new_values_are_judged_against_the_groups_of_the_reference():
    frame, _ = make_replicates(np.random.default_rng(6), 4, 12)
    means = frame.groupby("Ansatz")[READING].mean()
    new = pd.DataFrame({"Ansatz": means.index, READING: means.to_numpy() * [1, 1.6, 1, 1]})
    assert get_flagged_indices(oddsift.fit(frame).score(new)) == [1]


def test_a_noisier_site_is_not_flagged_item_by_item():
    rng, sites = np.random.default_rng(1), np.arange(8).repeat(40)
    values = rng.normal(0, 6, 8)[sites] + rng.normal(0, np.where(sites == 2, 5, 1))
    values[5] += 15
    assert get_flagged_indices(
        oddsift.scan(pd.DataFrame({"Site": [f"s{site}" for site in sites], READING: values}))
    ) == [5]


def test_within_large_groups_an_extreme_item_is_told_from_one_that_breaks_the_pattern():
    rng, male = np.random.default_rng(0), np.arange(200) % 2
    size = rng.normal(size=200) + 3 * male
    size[10] = 9
    values = size[:, None] + rng.normal(0, 0.25, (200, 4))
    values[20, :2] += 2, -2
    frame = pd.DataFrame((50 + values).round(2), columns=["Weight", "Length", "Girth", "Tail"])
    result = oddsift.scan(frame.assign(Sex=np.where(male, "male", "female")))
    assert result.design.conditions == ("Sex",) and result.flagged[[10, 20]].all()
    assert list(result.types[[10, 20]]) == ["distributional", "structural"]
    assert result.reasons[10].endswith("Compared with 99 others (female).")


def test_titres_may_differ_by_a_dilution_but_not_by_seven():
    rng = np.random.default_rng(0)
    steps = rng.integers(0, 8, 15).repeat(3) + rng.choice([-1, 0, 1], 45, p=[0.1, 0.8, 0.1])
    frame = pd.DataFrame({"Serum": np.repeat(list("ABCDEFGHIJKLMNO"), 3), "Titre": 10 * 2.0**steps})
    assert not oddsift.scan(frame).flagged.any()
    frame.loc[13, "Titre"] *= 128
    assert get_flagged_indices(oddsift.scan(frame)) == [13]


def test_the_normal_range_of_an_amount_stays_above_zero():
    levels = np.repeat([0.5, 20, 40, 60, 80], 8) + np.random.default_rng(0).normal(0, 2, 40)
    result = oddsift.scan(pd.DataFrame({"Group": np.repeat(list("ABCDE"), 8), "Level": levels.clip(0).round(1)}))
    assert explain(result, 0).detail.low[0] == 0 and explain(result, 39).detail.low[0] > 70
