"""The regression as a scan uses it: on designs that no code names, with several faults, and on large tables."""

import re

import numpy as np
import pandas as pd
import pytest

import oddsift
from engine_samples import get_flagged_indices
from oddsift.analysis.explanation import explain


def make_weights(seed, subject_count=24, week_count=8):
    rng = np.random.default_rng(seed)
    subjects, weeks = np.divmod(np.arange(subject_count * week_count), week_count)
    slopes = 1 + 0.4 * (np.arange(subject_count) % 3) + rng.normal(0, 0.2, subject_count)
    values = rng.normal(20, 3, subject_count)[subjects] + slopes[subjects] * weeks + rng.normal(0, 0.3, len(weeks))
    return pd.DataFrame(
        {"k1": subjects + 1, "k2": np.array(list("abc"))[subjects % 3], "k3": weeks, "y": values.round(2)}
    )


def test_several_faults_do_not_mask_each_other():
    frame, faults = make_weights(0), [10, 12, 77, 130, 191]
    frame.loc[faults, "y"] += [4, -5, 300, 4, 5]
    result = oddsift.scan(frame)
    assert sorted(result.order[:5]) == faults and result.q[faults].max() < 0.001 and result.flagged.sum() <= 6


def test_the_expected_value_of_a_reason_is_the_one_that_was_tested():
    frame = make_weights(1)
    true_value = frame.loc[45, "y"]
    frame.loc[45, "y"] += 4
    result = oddsift.scan(frame)
    predicted = result.regression.predicted[45, 0]
    assert float(re.search(r"expected about (\d+\.\d+)", result.reasons[45])[1]) == pytest.approx(predicted, abs=0.05)
    assert explain(result, 45).detail.expected[0] == pytest.approx(predicted)
    assert predicted == pytest.approx(true_value, abs=1)


def test_the_fractions_of_variance_name_the_terms_and_leave_the_noise():
    frame = make_weights(2)
    (response,) = oddsift.scan(frame).regression.responses
    assert {"k1", "k3"} <= set(response.columns)
    explained = sum(term.variance_fraction for term in response.terms)
    assert explained == pytest.approx(1 - 0.3**2 / frame["y"].var(), abs=0.03)


@pytest.mark.parametrize("change", ["shuffle", "drop a row", "add a column", "reverse the columns"])
def test_a_change_that_does_not_touch_a_fault_keeps_its_flag(change):
    frame, rng = make_weights(3), np.random.default_rng(0)
    frame.loc[100, "y"] += 3.5
    changed = {
        "shuffle": frame.sample(frac=1, random_state=0),
        "drop a row": frame.drop(index=20),
        "add a column": frame.assign(z=rng.normal(5, 1, len(frame)).round(2)),
        "reverse the columns": frame.iloc[:, ::-1],
    }[change]
    assert oddsift.scan(changed.reset_index(drop=True)).flagged[changed.index.get_loc(100)]


def test_a_fault_in_a_response_surface_is_flagged():
    rng, axial = np.random.default_rng(0), 1.68 * np.vstack([np.eye(3), -np.eye(3)])
    corners = np.array([[a, b, c] for a in (-1, 1) for b in (-1, 1) for c in (-1, 1)])
    x = np.vstack([corners, axial, np.zeros((6, 3))])
    values = 80 + x @ [6, -4, 3] - 3 * x[:, 0] ** 2 + 2 * x[:, 0] * x[:, 1] + rng.normal(0, 0.4, 20)
    values[16] -= 7
    result = oddsift.scan(pd.DataFrame(x, columns=["p", "q", "r"]).assign(y=values.round(1)))
    assert result.dataset.content.names == ("y",) and get_flagged_indices(result) == [16]


def test_of_two_related_responses_the_reason_says_that_either_may_be_wrong():
    rng = np.random.default_rng(0)
    first = rng.uniform(10, 50, 40)
    second = 2 * first + rng.normal(0, 1, 40)
    first[7], second[7] = 30, 75
    result = oddsift.scan(pd.DataFrame({"First": first, "Second": second}).round(1))
    assert get_flagged_indices(result) == [7] and "either may be" in result.reasons[7]


def test_a_table_that_is_solved_in_chunks_has_every_row_tested():
    frame, faults = make_weights(4, subject_count=4200), [9, 20_003, 33_590]
    frame.loc[faults, "y"] += 4
    result = oddsift.scan(frame)
    assert result.flagged[faults].all() and result.flagged.sum() <= 4
    assert np.std(result.regression.studentized_residuals) == pytest.approx(1, abs=0.05)


def test_a_new_row_is_judged_alike_in_any_batch():
    frame = make_weights(5)
    model, new = oddsift.fit(frame[frame["k3"] != 4]), frame[frame["k3"] == 4].reset_index(drop=True)
    new.loc[2, "y"] += 4
    whole, part = model.score(new), model.score(new[:4])
    assert get_flagged_indices(whole) == [2]
    np.testing.assert_allclose(part.p, whole.p[:4], rtol=1e-6)


def test_an_item_without_replicates_is_tested_in_every_response_of_a_wide_table():
    rng, groups = np.random.default_rng(0), np.arange(90) % 3
    frame = pd.DataFrame(50 + 4 * groups[:, None] + rng.normal(0, 1, (90, 12))).add_prefix("m").round(2)
    frame["Group"] = np.array(list("abc"))[groups]
    frame.loc[0, "Group"] = "d"
    regression = oddsift.scan(frame).regression
    assert len(regression.responses) == 12 and np.isfinite(regression.deviates[0]).all()


def test_a_monotonic_series_without_an_axis_column_shows_its_spike():
    rng = np.random.default_rng(0)
    values = 100 / (1 + np.exp(-np.linspace(-3, 3, 60))) + rng.normal(0, 0.1, 60)
    values[30] += 8
    assert np.flatnonzero(oddsift.scan(pd.DataFrame({"Signal": values.round(2)})).flagged).tolist() == [30]


def test_both_duplicates_are_flagged_when_either_could_be_the_fault():
    rng = np.random.default_rng(0)
    values = np.repeat(rng.normal(50, 20, 12), 2) + rng.normal(0, 0.5, 24)
    values[6] += 9
    frame = pd.DataFrame({"Treatment": np.repeat(list("ABCDEFGHIJKL"), 2), "Yield": values.round(2)})
    assert np.flatnonzero(oddsift.scan(frame).flagged).tolist() == [6, 7]
