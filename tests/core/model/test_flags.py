"""Flags keep their error rate, have the power of the classical tests, and respect what a number is."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import oddsift
from engine_samples import get_flagged_indices, make_correlated_rows, make_table, run_analysis
from oddsift.calibration import constants, rates
from oddsift.calibration.null import NullDistribution, NullPrior
from oddsift.wording import format_number

RUNS = 60


def scanned(**columns):
    return oddsift.scan(pd.DataFrame(columns))


def draws(make):
    return [run_analysis(make_table(make(np.random.default_rng(seed)))) for seed in range(RUNS)]


def test_q_is_benjamini_and_hochbergs():
    p = np.random.default_rng(0).random(50) ** 3
    np.testing.assert_allclose(rates.compute_q_values(p, False), stats.false_discovery_control(p))


def test_with_the_normal_candidate_alone_it_is_grubbs_test(monkeypatch):
    monkeypatch.setattr(constants, "TAIL_PRIOR", np.array([1, 1e-30, 1e-30, 1e-30]))
    values = np.append(np.random.default_rng(0).normal(size=11), 4.5)
    null = NullDistribution(values[:, None], null_prior=NullPrior(np.array([1, 0, 0, 0, 0.0])))
    t = (4.5 - values[:-1].mean()) / values[:-1].std(ddof=1) / np.sqrt(1 + 1 / 11)
    assert null.p(values[-1:], np.zeros(1, int), np.ones(1, bool))[0] == pytest.approx(2 * stats.t.sf(t, 10), rel=0.02)


@pytest.mark.parametrize("shape", [(4, 1), (9, 2), (40, 5)])
@pytest.mark.parametrize("family", ["normal", "lognormal", "exponential", "poisson"])
def test_clean_data_keeps_the_stated_rate(family, shape):
    alarms = sum(result.flagged.any() for result in draws(lambda rng: getattr(rng, family)(size=shape).round(3)))
    assert alarms <= stats.binom.isf(0.005, RUNS, 0.06)


@pytest.mark.parametrize(
    ("shape", "size", "odd", "least"),
    [((5, 1), 30, 1, 0.9), ((12, 1), 6, 1, 0.8), ((60, 8), 6, 1, 0.9), ((12, 1), 15, 3, 0.9)],
)
def test_faults_are_found_among_few_and_do_not_hide_each_other(shape, size, odd, least):
    def make(rng):
        values = rng.normal(size=shape)
        values[:odd, 0] = size + 0.1 * np.arange(odd)
        return values

    assert np.mean([result.flagged[:odd].all() for result in draws(make)]) >= least


def test_new_good_items_are_flagged_at_the_rate_an_item():
    results = [
        run_analysis(
            make_table(make_correlated_rows(500, seed=seed + 50)),
            reference=make_table(make_correlated_rows(80, seed=seed)),
        )
        for seed in range(10)
    ]
    assert results[0].error_rate == 0.003 and 0 < np.mean([result.flagged for result in results]) <= 0.005


def test_flagged_items_come_first_at_any_rate():
    values = make_correlated_rows(200)
    values[:8, 0] += np.linspace(1, 3, 8)
    result = run_analysis(make_table(values))
    for moved in map(result.with_error_rate, (0.001, 0.05, 0.3)):
        ranking = moved.to_frame()
        assert ranking["flagged"].is_monotonic_decreasing and ranking["score"].is_monotonic_decreasing
        assert (ranking["flagged"] == (ranking["q"] <= moved.error_rate)).all()
        assert (moved.flagged == (moved.scores > moved.cutoff)).all()
    assert result.with_error_rate(0.001).flagged.sum() < result.with_error_rate(0.3).flagged.sum()


def test_the_seed_and_one_row_fewer_hardly_change_the_flags():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3000, 6)) * np.where(np.arange(3000) < 150, rng.uniform(1, 4, 3000), 1)[:, None]
    first, other = (
        set(get_flagged_indices(run_analysis(make_table(values)))),
        set(get_flagged_indices(run_analysis(make_table(values[:-1]), {"seed": 5}))),
    )
    assert len(first) > 20 and len(first & other) >= 0.9 * len(first | other)


def test_points_off_a_curved_pattern_are_flagged_and_a_flat_table_gets_no_curves():
    rng = np.random.default_rng(0)
    along, beside = rng.normal(size=(2, 600))
    height = along**2 + rng.normal(0, 0.05, 600)
    along[:8], height[:8] = rng.uniform(-0.6, 0.6, 8), rng.uniform(1.5, 3, 8)
    result = run_analysis(make_table(np.column_stack([along, height, beside])))
    assert result.flagged[:8].sum() >= 7 and result.flagged[8:].sum() <= 2
    assert run_analysis(make_table(make_correlated_rows(600))).regression.conditional is None


def test_the_recorded_precision_and_a_ceiling_are_respected():
    assert not scanned(pH=[7.4] * 11 + [7.3]).flagged.any()
    assert get_flagged_indices(scanned(pH=[7.4] * 11 + [6.5])) == [11]
    assert not scanned(pH=[7.4] * 11 + [7.3], Salt=[140, 141] * 6).flagged.any()
    assert not scanned(Viability=[100.0] * 19 + [99.17]).flagged.any()
    assert get_flagged_indices(scanned(Viability=[100.0] * 19 + [81.17])) == [19]


def test_angles_wrap_around():
    angles = np.random.default_rng(0).normal(12, 10, 40).round(1) % 360
    assert (angles > 340).any() and not scanned(**{"Angle (°)": angles}).flagged.any()
    angles[7] = 185.5
    result = scanned(**{"Angle (°)": angles})
    assert get_flagged_indices(result) == [7] and result.reasons[7].startswith("Angle (°) 185.5")


def test_sparse_counts_of_uneven_depth_are_compared_as_shares():
    rng = np.random.default_rng(0)
    shares, depths = rng.dirichlet(np.full(30, 0.2)), rng.lognormal(7, 0.8, 60)
    rates_ = np.outer(depths, shares)
    rates_[np.argsort(depths)[20], np.argsort(shares)[-1]] *= 0.1
    result = run_analysis(make_table(rng.poisson(rates_)))
    assert (
        get_flagged_indices(result) == [np.argsort(depths)[20]] and "% of the total" in result.reasons[result.order[0]]
    )


def test_a_bound_is_never_a_high_value():
    cells = [f"{value:.3f}" for value in np.random.default_rng(0).lognormal(-2.5, 0.3, 30)]
    assert not scanned(Atrazine=[*cells, "<5"]).flagged.any()
    assert get_flagged_indices(scanned(Atrazine=[*cells, ">5"])) == [30]


def test_values_under_a_limit_of_detection_break_no_relation():
    rng = np.random.default_rng(0)
    low, high = np.exp(rng.normal(0, 0.6, 60) + rng.normal([[2], [4]], 0.05, (2, 60))).round(2)
    cells = [str(value) if value > 4.5 else "<4.5" for value in low]
    assert not scanned(Low=cells, High=high).flagged.any()
    middle = np.argsort(low)[30]
    high[middle] *= 1.8
    assert get_flagged_indices(scanned(Low=cells, High=high)) == [middle]


def test_a_sample_that_reads_zero_throughout_is_flagged():
    values = np.random.default_rng(0).lognormal(2, 1, (200, 6)).round(2)
    values[40] = 0
    assert run_analysis(make_table(values)).order[0] == 40 and run_analysis(make_table(values)).flagged[40]


def test_a_row_that_is_mostly_missing_is_a_finding_and_not_the_most_normal():
    values = make_correlated_rows(60)
    values[9] = [0, *[np.nan] * 4]
    result = run_analysis(make_table(values))
    (finding,) = result.findings
    assert (finding.check, finding.positions, finding.columns) == ("missing", (10,), ("m1", "m2", "m3", "m4"))
    assert finding.text.startswith("item 9 lacks 4 of 5 values") and result.ranks[9] < 45
    assert result.headline == "None of 60 items is flagged; 1 finding"


def test_the_headline_says_nothing_stands_out_only_when_that_is_so():
    usual = stats.norm.ppf(np.linspace(0.05, 0.95, 15)).round(2).tolist()
    assert scanned(x=usual).headline == "Nothing stands out among 15 items"
    assert scanned(x=[*usual, 3.4]).headline == "1 of 16 items is worth a look; none is flagged"
    assert scanned(x=[*usual, 9.5]).headline == "1 of 16 items stands out"
    assert scanned(x=[5.12, 5.31, 4.95]).headline.startswith("Too few items to tell")
    assert run_analysis(make_table(np.array(usual)[:, None]), excluded=[3]).headline.endswith("; 1 excluded")


def test_a_far_value_is_named_even_where_it_cannot_be_flagged():
    result = scanned(Level=[0.0051, 0.0056, 0.0148])
    assert result.reasons[2].startswith("Level 0.0148, ")
    assert (format_number(0.0004, 1), format_number(0.0, 1), format_number(3e-17, 1)) == ("0.0004", "0.0", "0.0")


@pytest.mark.filterwarnings("error")
def test_the_largest_numbers_are_merely_the_furthest_out():
    values = make_correlated_rows(30)
    values[3, 0] = np.finfo(float).max
    assert get_flagged_indices(run_analysis(make_table(values))) == [3]
    values = make_correlated_rows(30, 40)
    values[3, 5] = np.finfo(np.float32).max
    assert oddsift.scan(values, kind="curves").order[0] == 3


@pytest.mark.parametrize("mean", [1.2, 2, 3])
def test_the_zeros_among_small_counts_are_no_outliers_but_a_high_count_is(mean):
    for seed in range(4):
        values = np.random.default_rng(seed).poisson(mean, (1000, 1))
        values[0] = 30
        assert get_flagged_indices(run_analysis(make_table(values))) == [0]


@pytest.mark.parametrize("count", [25, 60])
def test_a_point_inside_a_parabola_is_flagged_among_few(count):
    alarms = 0
    for seed in range(6):
        rng = np.random.default_rng(seed)
        along = rng.uniform(-1, 1, count)
        values = np.column_stack([along, along**2 + rng.normal(0, 0.02, count)])
        alarms += run_analysis(make_table(values)).flagged.any()
        values[0] = 0, 0.5
        assert run_analysis(make_table(values)).flagged[0]
    assert alarms <= 1
