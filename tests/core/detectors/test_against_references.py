import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr
from sklearn import covariance, ensemble, neighbors
from sklearn.decomposition import PCA

from engine_samples import make_correlated_rows
from oddsift.detectors import IsolationForest, LocalOutlierFactor, MdsLof, NearestNeighbours, RobustMahalanobis, lof


def make_heavy_tailed_rows(rows, columns, seed=0):
    return np.random.default_rng(seed).standard_t(4, (rows, columns)) * np.arange(1, columns + 1)


@pytest.mark.parametrize(("rows", "columns", "k"), [(30, 1, 3), (700, 4, 20), (300, 40, 250), (20, 60, 5)])
def test_lof_equals_scikit_learn_for_old_and_new_rows(rows, columns, k):
    train, new = make_heavy_tailed_rows(rows, columns), make_heavy_tailed_rows(9, columns, seed=1)
    actual, reference = LocalOutlierFactor(k).fit(train), neighbors.LocalOutlierFactor(k, novelty=True).fit(train)
    np.testing.assert_allclose(actual.scores_, -reference.negative_outlier_factor_, rtol=1e-7)
    np.testing.assert_allclose(actual.score(new), -reference.score_samples(new), rtol=1e-7)


@pytest.mark.parametrize("rows", [90, 700])
def test_mds_lof_equals_pca_and_lof_from_rows_or_from_distances(rows):
    points = make_heavy_tailed_rows(rows, 6)
    expected = (
        -neighbors.LocalOutlierFactor(int(0.75 * rows)).fit(PCA(2).fit_transform(points)).negative_outlier_factor_
    )
    np.testing.assert_allclose(MdsLof().fit(points).scores_, expected, rtol=1e-7)
    np.testing.assert_allclose(MdsLof(metric="precomputed").fit(cdist(points, points)).scores_, expected, rtol=1e-6)


def test_lof_stays_sensible_among_copies():
    rows = make_correlated_rows(200)
    rows[100:], rows[5] = rows[:100].mean(axis=0), [4, -4, 4, -4, 4]
    fitted = LocalOutlierFactor().fit(rows)
    assert fitted.scores_.argmax() == 5
    assert np.delete(fitted.scores_, 5).max() < 4
    assert np.ptp(fitted.scores_[100:]) < 1e-9
    assert "identical" in fitted.caveats()[0]


def test_lof_from_a_sample_says_so_and_keeps_the_order(monkeypatch):
    rows = make_heavy_tailed_rows(3000, 3)
    exact = MdsLof().fit(rows).scores_
    monkeypatch.setattr(lof, "MAX_EXACT_ROW_COUNT", 1000)
    sampled = MdsLof().fit(rows)
    assert spearmanr(exact, sampled.scores_).statistic > 0.98
    assert "sample of 1,000" in sampled.caveats()[0]


def test_too_many_neighbours_are_lowered_and_recorded():
    assert "from 500 to 29" in LocalOutlierFactor(500).fit(make_correlated_rows(30)).caveats()[0]


@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
@pytest.mark.parametrize("columns", [3, 30])
def test_knn_equals_scikit_learn(metric, columns):
    rows = make_heavy_tailed_rows(400, columns) + 1e6
    expected = neighbors.NearestNeighbors(n_neighbors=7, metric=metric).fit(rows - 1e6).kneighbors()[0].mean(axis=1)
    np.testing.assert_allclose(NearestNeighbours(7, metric).fit(rows).scores_, expected, rtol=1e-6)


def test_isolation_forest_equals_scikit_learn():
    train, new = make_heavy_tailed_rows(600, 5), make_heavy_tailed_rows(50, 5, seed=1)
    reference = ensemble.IsolationForest(random_state=3).fit(train)
    np.testing.assert_allclose(IsolationForest(seed=3).fit(train).score(new), -reference.score_samples(new))


def test_mahalanobis_agrees_with_the_minimum_covariance_determinant_and_is_not_masked():
    rows = make_correlated_rows(300, 4)
    rows[:45] = [1.5, -1.5, 1.5, -1.5] + 0.1 * rows[:45]
    actual = RobustMahalanobis().fit(rows).scores_
    assert actual[:45].min() > actual[45:].max()
    assert spearmanr(actual, covariance.MinCovDet(random_state=0).fit(rows).mahalanobis(rows)).statistic > 0.97


def test_mahalanobis_scores_a_wide_training_row_as_it_would_a_new_one():
    rows = make_correlated_rows(60, 200)
    fitted = RobustMahalanobis().fit(rows[:30])
    assert np.median(fitted.scores_) == pytest.approx(np.median(fitted.score(rows[30:])), rel=0.1)
