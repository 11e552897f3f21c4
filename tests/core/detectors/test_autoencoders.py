import numpy as np
import pytest
from sklearn.covariance import EmpiricalCovariance
from sklearn.metrics import roc_auc_score

from oddsift.detectors import DeepAutoencoder, MseAutoencoder, MseEigAutoencoder


def make_gaussian_rows(rows=3000):
    return np.random.default_rng(0).multivariate_normal([5, -2], [[1, 0.6], [0.6, 1]], rows)


def compute_leverage_auc(rows, scores):
    distances = EmpiricalCovariance().fit(rows).mahalanobis(rows)
    return roc_auc_score(distances > np.quantile(distances, 0.95), scores)


@pytest.mark.parametrize("seed", range(3))
def test_mse_eig_follows_the_mahalanobis_distance_better_than_mse(seed):
    rows = make_gaussian_rows()
    eig, mse = (method(2, seed).fit(rows).scores_ for method in (MseEigAutoencoder, MseAutoencoder))
    assert compute_leverage_auc(rows, eig) > max(0.99, compute_leverage_auc(rows, mse))


def test_beta_follows_the_papers_rule_and_every_direction_shrinks_by_it():
    rows = make_gaussian_rows(1000)
    fitted = MseEigAutoencoder(2).fit(rows)
    scaled = (rows - rows.min(axis=0)) / np.ptp(rows, axis=0)
    hidden = np.maximum(scaled @ fitted.encoder_ + fitted.encoder_bias_, 0)
    reconstruction = 1 / (1 + np.exp(-(hidden @ fitted.decoder_ + fitted.decoder_bias_)))
    before, after = (np.sqrt(np.linalg.eigvalsh(np.cov(values.T))) for values in (scaled, reconstruction))
    assert fitted.beta_ == pytest.approx(min(0.3 * before.max(), before.min()))
    np.testing.assert_allclose(before - after, fitted.beta_, rtol=0.05)
    np.testing.assert_allclose(fitted.scores_, ((scaled - reconstruction) ** 2).sum(axis=1), rtol=1e-6)


def test_the_dimension_is_estimated_and_training_stops_once_converged():
    rng, losses = np.random.default_rng(0), []
    rows = rng.normal(size=(400, 3)) @ rng.normal(size=(3, 20)) + rng.normal(0, 0.05, (400, 20))
    fitted = MseEigAutoencoder().fit(rows, lambda stage, fraction=None, loss=None: losses.append(loss))
    assert fitted.dimensions_ == 3
    assert [loss for loss in losses if loss is not None] == fitted.losses_.tolist()
    assert len(fitted.losses_) < 100


def test_the_deep_autoencoder_tells_along_from_off_despite_outliers_in_its_training_data():
    rng = np.random.default_rng(0)
    first, third = rng.normal(size=(2, 500))
    rows = np.column_stack([first, first**2, third])
    rows[:10, :2] = np.column_stack([rng.uniform(-0.3, 0.3, 10), rng.uniform(3, 5, 10)])
    rows[10] = [0.5, 0.25, 5]
    score_distance, orthogonal_distance = DeepAutoencoder().fit(rows).split(rows).T
    assert (orthogonal_distance[:10] > 1).all()
    assert (orthogonal_distance[10:] > 1).mean() < 0.05
    assert score_distance[10] > max(1, orthogonal_distance[10])
