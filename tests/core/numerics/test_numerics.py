import numpy as np
import pytest
from scipy.stats import skew

from engine_samples import make_correlated_rows
from oddsift.numerics.ellipsoid import RegularisedGaussian
from oddsift.numerics.neighbours import sample_representatives
from oddsift.numerics.scaling import RobustScaler, compute_sorted_quantiles
from oddsift.numerics.usual_range import RobustScoreScaler


@pytest.mark.parametrize("odd", [0, 100, 1250])
def test_the_usual_range_of_normal_scores_ignores_the_odd_ones(odd):
    scores = np.append(np.random.default_rng(0).normal(10, 1, 5000), np.full(odd, 30.0))
    scaler = RobustScoreScaler.fit(scores, power=1)
    assert (scaler.centre, scaler.scale) == pytest.approx((10, 1), abs=0.06)
    assert (scaler.standardise(scores) > 5).sum() == odd


@pytest.mark.parametrize("value", [0.0, 3.0])
def test_equal_scores_flag_nothing(value):
    scores = np.full(30, value)
    assert not RobustScoreScaler.fit(scores).standardise(scores).any()


def test_quantiles_equal_numpys():
    values = np.where(np.random.default_rng(0).random((40, 6)) < 0.3, np.nan, make_correlated_rows(40, 6))
    np.testing.assert_allclose(
        compute_sorted_quantiles(np.sort(values, axis=0), 0.3), np.nanquantile(values, 0.3, axis=0)
    )


def test_scaling_straightens_skew_ignores_units_and_can_be_undone():
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.lognormal(0, 0.8, 2000), -rng.lognormal(0, 0.8, 2000), rng.normal(50, 2, 2000)])
    scaler = RobustScaler.fit(values)
    scaled = scaler.apply(values)
    assert np.abs(skew(scaled)).max() < 0.5
    np.testing.assert_allclose(scaled.std(axis=0), 1, atol=0.06)
    np.testing.assert_allclose(scaler.undo(scaled), values)
    np.testing.assert_allclose(RobustScaler.fit(values * 1e-9).apply(values * 1e-9), scaled, atol=1e-9)


def test_completion_is_the_conditional_mean():
    rows = make_correlated_rows()
    model, unknown_mask = RegularisedGaussian.fit(rows, 0.01), np.array([True, False, True, False, False])
    full = np.cov(rows.T) + model.ridge * np.eye(5)
    slopes = np.linalg.solve(full[np.ix_(~unknown_mask, ~unknown_mask)], full[np.ix_(~unknown_mask, unknown_mask)])
    expected = model.centre[unknown_mask] + (rows - model.centre)[:, ~unknown_mask] @ slopes
    np.testing.assert_allclose(model.complete(rows, np.tile(unknown_mask, (150, 1)))[:, unknown_mask], expected)


def test_representatives_do_not_depend_on_the_order_of_the_rows():
    rows = make_correlated_rows(500)
    shuffled = np.random.default_rng(1).permutation(rows)
    picked = [np.sort(matrix[sample_representatives(matrix, 50, seed=0), 0]) for matrix in (rows, shuffled)]
    np.testing.assert_array_equal(*picked)
