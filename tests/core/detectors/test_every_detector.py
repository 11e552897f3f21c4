import numpy as np
import pytest
from sklearn.base import clone

from engine_samples import make_correlated_rows
from oddsift.detectors import METHODS
from oddsift.errors import Cancelled, OddsiftError

pytestmark = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


def test_a_wild_value_ranks_high_and_leaves_the_next_outlier_visible(method):
    rows = make_correlated_rows(80)
    rows[3, 1], rows[40] = 1e6, [9, -9, 9, 9, 9]
    first = np.argsort(-method().fit(rows).scores_)[:2].tolist()
    # MDS + LOF, as published, spends one of its two dimensions on the extreme value and measures by it alone.
    assert first[0] == 3 if method.name == "mds-lof" else set(first) == {3, 40}


def test_more_columns_than_rows(method):
    rows = make_correlated_rows(25, 300)
    rows[7] += np.random.default_rng(1).normal(0, 8, 300)
    assert method().fit(rows).scores_.argmax() == 7


def test_new_rows_score_the_same_after_the_state_is_restored(method):
    fitted, new = method().fit(make_correlated_rows(60)), np.array([[0.0] * 5, [5, -5, 5, -5, 5]])
    restored = clone(fitted).restore(fitted.state())
    assert fitted.score(new)[1] > fitted.score(new)[0]
    np.testing.assert_array_equal(restored.score(new), fitted.score(new))
    assert restored.describe() == fitted.describe()
    assert all(value.dtype != object for value in fitted.state().values())


@pytest.mark.parametrize("rows", [np.ones((12, 3)), np.arange(5.0)[:, None], np.eye(4)], ids=["equal", "column", "few"])
def test_degenerate_rows_get_finite_scores(method, rows):
    assert np.isfinite(method().fit(rows).scores_).all()


def test_the_same_seed_gives_the_same_scores(method):
    np.testing.assert_array_equal(
        method().fit(make_correlated_rows(50)).scores_, method().fit(make_correlated_rows(50)).scores_
    )


def test_settings_can_be_changed_as_in_scikit_learn(method):
    assert method().set_params(seed=4) == method(seed=4) != method()


def test_cancelling_stops_the_fit(method):
    def cancel(*_, **__):
        raise Cancelled

    with pytest.raises(Cancelled):
        method().fit(make_correlated_rows(), cancel)


def test_misuse_is_refused(method):
    with pytest.raises(OddsiftError, match="fit before"):
        method().score(make_correlated_rows(10))
    with pytest.raises(OddsiftError, match="missing or infinite"):
        method().fit(np.full((10, 2), np.nan))
    with pytest.raises(OddsiftError, match="5 columns, but got 2"):
        method().fit(make_correlated_rows(10)).score(make_correlated_rows(10, 2))
