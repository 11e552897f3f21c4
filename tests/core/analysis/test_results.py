import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr
from sklearn.decomposition import PCA
from sklearn.manifold import trustworthiness
from sklearn.metrics import roc_auc_score

from engine_samples import (
    get_flagged_indices,
    make_correlated_rows,
    make_curves,
    make_dataset,
    make_table,
    run_analysis,
)
from oddsift.analysis import compare_methods, compute_nonlinear_embedding, evaluate_methods, explain, rank_by_similarity
from oddsift.cache import Cache
from oddsift.data import Distances
from oddsift.detectors import METHODS
from oddsift.examples import EXAMPLES
from oddsift.kinds.distances import features as matrix

EXAMPLES_WITHOUT_DESIGN = {name: example for name, example in EXAMPLES.items() if not example.design}


@pytest.mark.parametrize("example", EXAMPLES_WITHOUT_DESIGN.values(), ids=EXAMPLES_WITHOUT_DESIGN)
def test_each_example_detects_the_injected_faults_under_every_method(example):
    data, cache = example.make(), Cache()
    injected_mask, result = (data.columns["Planted"] != "nothing").to_numpy(), run_analysis(data, cache=cache)
    assert data.kind == example.kind
    assert result.flagged[injected_mask].mean() >= 0.5 and result.flagged[~injected_mask].mean() <= 0.01
    assert result.unsuspected[list(explain(result, int(result.order[0])).neighbours)].all()
    members = compare_methods(result, cache=cache)
    assert [member.label for member in members][:9] == ["Automatic", *(method.label for method in METHODS.values())]
    np.testing.assert_array_equal(members[0].q, result.q)
    assert np.median([roc_auc_score(injected_mask, member.scores) for member in members]) > 0.85


def test_the_map_is_classical_mds():
    values = make_correlated_rows(60, 6)
    result, reference = run_analysis(make_table(values), {"scale": "none"}), PCA(3).fit(values)
    from_distances = run_analysis(make_dataset(Distances(cdist(values, values)), 60))
    for candidate in (result, from_distances):
        np.testing.assert_allclose(np.abs(candidate.embedding[:, :3]), np.abs(reference.transform(values)), atol=1e-8)
        np.testing.assert_allclose(candidate.shares[:3], reference.explained_variance_ratio_)


def test_landmarks_score_every_item_and_say_so(monkeypatch):
    points = make_correlated_rows(240)
    points[200] = [3, -3, 3, -3, 3]
    data = make_dataset(Distances(cdist(points, points)), 240)
    exact = run_analysis(data)
    monkeypatch.setattr(matrix, "MAX_EXACT_ITEM_COUNT", 210)
    sampled = run_analysis(data)
    assert get_flagged_indices(sampled) == get_flagged_indices(exact) == [200]
    assert spearmanr(sampled.scores, exact.scores).statistic > 0.7
    assert "70 seeded landmarks" in sampled.notes[0].text


@pytest.mark.parametrize("method", ["isomap", "tsne"])
def test_further_maps_keep_neighbours_together(method):
    angle = np.linspace(3, 12, 300)
    values = np.column_stack([angle * np.cos(angle), angle * np.sin(angle), np.random.default_rng(0).random(300)])
    embedding = compute_nonlinear_embedding(run_analysis(make_table(values), {"scale": "none"}), method)
    assert trustworthiness(values, embedding) > 0.98
    assert method == "tsne" or abs(spearmanr(embedding[:, 0], angle).statistic) > 0.99


def test_sensitivity_moves_the_cut_off_and_nothing_else():
    values = make_correlated_rows(400)
    values[:6, 0] += [1.5, 2, 3, 4, 6, 30]
    result = run_analysis(make_table(values))
    counts = [result.with_sensitivity(level).flagged.sum() for level in (-2, 0, 2)]
    assert counts[0] < counts[1] < counts[2]
    assert get_flagged_indices(result.with_sensitivity(1.5)) == get_flagged_indices(
        run_analysis(result.dataset, {"sensitivity": 1.5})
    )


def test_a_cache_skips_training_that_a_change_does_not_affect(monkeypatch):
    data, cache, method = make_curves(make_correlated_rows(30, 40)), Cache(), {"method": "mse"}
    first, smoothed = run_analysis(data, method, cache=cache), run_analysis(data, method | {"smooth": 9})
    assert not np.array_equal(smoothed.scores, first.scores)
    with monkeypatch.context() as patch:
        patch.setattr(METHODS["mse"], "fit", None)
        np.testing.assert_array_equal(run_analysis(data, method | {"sensitivity": 1}, cache=cache).scores, first.scores)
    np.testing.assert_array_equal(run_analysis(data, method | {"smooth": 9}, cache=cache).scores, smoothed.scores)


def test_evaluation_equals_scikit_learns_and_skips_unlabelled_items():
    values = make_correlated_rows(100)
    values[:10, 0] += 1.5
    labels = pd.Series(["bad"] * 10 + ["good"] * 80 + [None] * 10)
    members = run_analysis(make_table(values)).members
    expected = [roc_auc_score(labels[:90] == "bad", member.scores[:90]) for member in members]
    np.testing.assert_allclose(evaluate_methods(members, labels, ["bad"])["roc_auc"], expected)


def test_verdicts_prioritise_similar_items_without_changing_the_ranking():
    values = np.random.default_rng(0).normal(size=(400, 4))
    values[:12] = [2, 2, 0, 0] + 0.1 * values[:12]
    result = run_analysis(make_table(values))
    before = result.order.copy()
    assert rank_by_similarity(result, [], []).tolist() == before.tolist()
    order = rank_by_similarity(result, [0], before[:3].tolist())
    assert (order[:11] < 12).sum() >= 9 > (before[:14] < 12).sum()
    assert len(order) == 396 and (result.order == before).all()


def test_the_methods_text_tells_what_ran():
    result = run_analysis(make_table(make_correlated_rows(40)), {"method": "mds-lof", "dimensions": 3})
    assert "k = 30 on a classical MDS embedding in 3 dimensions" in " ".join(result.steps)
    assert [citation.split()[0] for citation in result.citations] == ["Benjamini", "Herrmann", "Breunig"]


def test_gradually_increasing_faults_are_reported():
    values = np.random.default_rng(0).normal(size=(300, 60))
    assert run_analysis(make_curves(values)).headline.startswith("Nothing stands out")
    values[:70] *= np.linspace(1.2, 1.8, 70)[:, None]
    shaded = run_analysis(make_curves(values), {"distance": "l2"})
    assert (shaded.flagged | shaded.worth_a_look)[:70].any() and not shaded.flagged[70:].any()
