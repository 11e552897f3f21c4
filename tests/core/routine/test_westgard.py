import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddsift.routine.westgard import REJECTION_RULES, compute_expected_breach_count, find_breaches


def list_breaches(z, runs=None, **options):
    runs = np.arange(len(z)) if runs is None else np.array(runs)
    return [(breach.rule, breach.points.tolist()) for breach in find_breaches(np.array(z, float), runs, **options)]


def get_violated_rules(z, runs=None, **options):
    return {rule for rule, _ in list_breaches(z, runs, **options)}


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(
    ("z", "expected"),
    [
        ([], set()),
        ([2, -2, 2, 2], set()),  # a result on a limit does not exceed it
        ([0, 2.1, 0], {"1-2s"}),
        ([3], {"1-2s"}),
        ([3.1], {"1-2s", "1-3s"}),
        ([2.1, 2.1], {"1-2s", "2-2s"}),
        ([2.1, 1.9, 2.1], {"1-2s"}),
        ([2.1, -2.1], {"1-2s"}),  # in two runs
        ([1.1] * 3, set()),
        ([1.1] * 4, {"4-1s"}),
        ([1.1, 1.1, -1.1, 1.1], set()),
        ([0.1] * 9, set()),
        ([0.1] * 10, {"10x"}),
        ([0.1] * 5 + [0] + [0.1] * 5, set()),
    ],
)
def test_each_rule_is_broken_just_past_its_definition(z, expected, side):
    assert get_violated_rules([side * value for value in z]) == expected


def test_the_range_rule_holds_within_a_run_and_needs_both_sides():
    assert ("R-4s", [0, 2]) in list_breaches([2.1, 0, -2.1], runs=[7, 7, 7])
    assert "R-4s" not in get_violated_rules([2.1, 0, -2.1], runs=[7, 7, 8]) | get_violated_rules(
        [2.9, -1.9], runs=[7, 7]
    )


def test_a_streak_that_goes_on_is_one_breach():
    assert list_breaches([-1] + [0.5] * 25 + [-1]) == [("10x", list(range(1, 26)))]


def test_a_score_cannot_be_too_low():
    assert get_violated_rules([-4] * 12 + [2.5], runs=[0] * 13, high_only=True) == {"1-2s"}


@settings(max_examples=60, deadline=None, database=None)
@given(st.lists(st.sampled_from([-3.5, -2.5, -1.5, -0.5, 0.5, 0.5, 1.5, 1.5, 2.5, 3.5]), max_size=40))
def test_the_streak_rules_agree_with_a_sliding_window(z):
    for rule, count, limit in [("1-3s", 1, 3), ("2-2s", 2, 2), ("4-1s", 4, 1), ("10x", 10, 0)]:
        windows = [range(end - count, end) for end in range(count, len(z) + 1)]
        violating_windows = [w for w in windows if all(z[i] > limit for i in w) or all(z[i] < -limit for i in w)]
        assert {i for name, points in list_breaches(z) if name == rule for i in points} == {
            i for w in violating_windows for i in w
        }


@pytest.mark.parametrize(("reference_size", "run_size", "high_only"), [(20, 1, False), (200, 8, False), (40, 8, True)])
def test_the_stated_false_alarms_are_those_of_a_steady_process(reference_size, run_size, high_only):
    rng, runs, counts = np.random.default_rng(0), np.arange(400) // run_size, []
    for _ in range(600):
        reference = rng.normal(size=reference_size)
        z = (rng.normal(size=len(runs)) - reference.mean()) / reference.std(ddof=1)
        counts.append(sum(breach.rule in REJECTION_RULES for breach in find_breaches(z, runs, high_only)))
    assert np.mean(counts) == pytest.approx(compute_expected_breach_count(runs, reference_size, high_only), rel=0.12)
