import numpy as np
import pandas as pd
import pytest

import oddsift
from engine_samples import get_flagged_indices, make_correlated_rows, make_curves, make_table, run_analysis
from oddsift import OddsiftError
from oddsift.analysis import explain
from oddsift.detectors import Detector


def make_two_sexes(count=120):
    sex = np.array(["F", "M"] * (count // 2), dtype=object)
    return make_correlated_rows(count, 3, noise=1) + 12 * (sex == "M")[:, None], sex


@pytest.mark.parametrize("method", ["auto", "mahalanobis", "mds-lof"])
def test_an_item_in_the_wrong_group_stands_out_only_within_groups(method):
    values, sex = make_two_sexes()
    sex[31] = "f "
    mice = make_table(values, Sex=sex)
    result = run_analysis(mice, {"group": "sex", "method": method})
    assert result.order[0] == 31 and result.flagged[31]
    assert set(sex[list(explain(result, 31).neighbours)]) == {"F"}
    assert not run_analysis(mice, {"method": method, "group": "none"}).flagged[31]


def test_small_groups_are_compared_with_all_items_and_named():
    values, sex = make_two_sexes()
    sex[0], sex[3] = "unsure", None
    result = run_analysis(make_table(values, Sex=sex), {"group": "Sex"})
    assert get_flagged_indices(result) == []
    assert result.notes[0].warning and result.notes[0].text.endswith(
        f"{result.dataset.ids[0]} and {result.dataset.ids[3]}."
    )
    assert len(explain(result, 0).neighbours) == 5


def test_a_reference_reveals_a_batch_that_is_odd_as_a_whole():
    reference_values = make_correlated_rows()
    batch = make_table(make_correlated_rows(20, seed=1)[:, ::-1] + [0, 0, 0, 0, 9], ["M4", "m3", "m2", "m1", "m0"])
    result = run_analysis(batch, reference=make_table(reference_values))
    assert result.flagged.all() and len(get_flagged_indices(run_analysis(batch))) <= 1
    assert result.reasons.str.startswith("m0 ").all()
    assert len(result.embedding) == 170 and min(explain(result, 0).neighbours) >= 20


@pytest.mark.parametrize("method", ["auto", "mse-eig", "deep-autoencoder", "mahalanobis", "knn"])
def test_new_wide_data_like_the_reference_is_not_flagged(method):
    values = make_correlated_rows(90, 120)
    assert (
        run_analysis(make_table(values[:50]), {"method": method}, reference=make_table(values[50:])).flagged.mean()
        <= 0.04
    )


def test_a_column_that_is_constant_in_the_new_data_still_matches():
    reference_values = pd.DataFrame(make_correlated_rows(), columns=list("abcde"))
    result = oddsift.scan(reference_values[:6].assign(c=25.0), reference=reference_values)
    assert result.flagged.all() and result.reasons.str.startswith("c 25").all()


def test_a_subset_can_define_what_is_normal():
    values, sex = make_two_sexes()
    result = run_analysis(make_table(values, Sex=sex), {"reference_where": "Sex=f"})
    assert result.flagged[sex == "M"].all() and result.flagged[sex != "M"].sum() <= 3


def test_excluded_items_stay_listed_and_stop_masking():
    values = make_correlated_rows(100, 3, noise=1)
    values[:40] += 15
    result = run_analysis(make_table(values), excluded=range(39))
    assert get_flagged_indices(run_analysis(make_table(values))) == []
    assert (
        get_flagged_indices(result)[:40] == list(range(40))
        and result.flagged.sum() <= 42
        and result.excluded.sum() == 39
    )


def test_an_earlier_result_is_a_reference_without_retraining(monkeypatch):
    reference_values, batch, settings = (
        make_table(make_correlated_rows(300)),
        make_table(make_correlated_rows(10, seed=1)),
        {"method": "mse-eig"},
    )
    earlier, expected = (
        run_analysis(reference_values, settings),
        run_analysis(batch, settings, reference=reference_values).scores,
    )
    monkeypatch.delattr(Detector, "fit")
    np.testing.assert_array_equal(run_analysis(batch, settings, reference=earlier).scores, expected)


@pytest.mark.parametrize(
    ("settings", "reference", "message"),
    [
        ({}, make_table(make_correlated_rows(20, 4), name="good.csv"), "good.csv: the data lacks the measurement m3"),
        ({}, make_curves(make_correlated_rows(20, 9)), "the data is a table and the reference is a set of curves"),
        ({}, make_table(make_correlated_rows(2, 3), name="few.csv"), "few.csv has only 2 items"),
        ({"group": "Sex"}, make_table(make_correlated_rows(20, 3), name="good.csv"), "good.csv has no column “Sex”"),
        ({"group": "Cage"}, None, "Choose from: Sex and Tag"),
        ({"group": "Tag"}, None, "Group by another column"),
        ({"reference_where": "Sex=X"}, None, "The values are F and M"),
        ({"reference_where": "Sex"}, None, "COLUMN=VALUE"),
        ({"k": 5}, None, "“k” does not apply"),
        ({"method": "lof", "k": "many"}, None, "“k” cannot be “many”"),
        ({"method": "magic"}, None, "one of auto, mse-eig"),
    ],
)
def test_invalid_settings_and_references_raise_specific_errors(settings, reference, message):
    values, sex = make_two_sexes(20)
    with pytest.raises(OddsiftError, match=message):
        run_analysis(make_table(values, Sex=sex, Tag=range(20)), settings, reference=reference)
