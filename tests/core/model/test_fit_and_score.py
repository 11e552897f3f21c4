"""A Model learns nothing from the items that it judges."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import oddsift
from engine_samples import (
    make_correlated_rows,
    make_curves,
    make_dataset,
    make_graph,
    make_spectra,
    make_table,
    run_analysis,
)
from oddsift.analysis import explain
from oddsift.cache import Cache
from oddsift.data import Curves, Graphs, ImageFile, Images, Shapes
from oddsift.detectors import Detector
from oddsift.model import scoring
from oddsift.project import Project, Review, save_project


def tables(rng, count, wild):
    values = make_correlated_rows(count, seed=rng.integers(99)) * np.where(wild, 30, 1)[:, None]
    values[::3, 1] = np.nan
    return make_table(values)


def two_channels(rng, count, wild):
    axis, values = make_spectra(count, rng.integers(99))
    both = np.stack([values, 50 * values[::-1] * np.where(wild, 9, 1)[:, None]], axis=1)
    both[::3, 0, 20:30] = np.nan
    return make_dataset(Curves(axis, both, ("a", "b")), count)


def networks(rng, count, wild):
    made = [nx.gnp_random_graph(int(rng.integers(8, 14)), 0.9 if odd else 0.3, int(rng.integers(999))) for odd in wild]
    return make_dataset(
        Graphs(tuple(make_graph(each, "CN"[int(odd)] * len(each)) for each, odd in zip(made, wild, strict=True))), count
    )


def outlines(rng, count, wild):
    angle = np.linspace(0, 6, 40)
    radii = 1 + np.outer(rng.normal(0, 0.03, count) + 0.4 * wild, np.sin(3 * angle))
    return make_dataset(Shapes(tuple(radii[..., None] * np.column_stack([np.cos(angle), np.sin(angle)]))), count)


def pictures(rng, count, wild):
    frames = (rng.normal(100, 5, (count, 24, 24, 1)) + 90 * wild[:, None, None, None]).astype(np.uint8)
    return make_dataset(Images((ImageFile(""),) * count, tuple(frames), 0.0, 255.0), count)


def first(data, count):
    content = data.content
    cut = {
        name: getattr(content, name)[:count]
        for name in ("values", "graphs", "points", "files", "previews")
        if hasattr(content, name)
    }
    return make_dataset(replace(content, **cut), count)


@pytest.mark.parametrize("make", [tables, two_channels, networks, outlines, pictures])
@pytest.mark.parametrize("method", ["auto", "mds-lof", "pca"])
def test_an_item_is_judged_alike_in_any_batch(make, method):
    rng = np.random.default_rng(0)
    model = oddsift.fit(make(rng, 16, np.zeros(16, bool)), method=method)
    batch = make(rng, 9, np.arange(9) >= 2)
    alone, among_many, again = (model.score(each) for each in (first(batch, 3), batch, first(batch, 3)))
    for result in (among_many, again):
        np.testing.assert_allclose(result.scores[:3], alone.scores, rtol=1e-4, atol=1e-4)
        np.testing.assert_allclose(result.q[:3], alone.q, rtol=1e-3)
        assert list(result.reasons[:3]) == list(alone.reasons)
    assert method != "auto" or among_many.scores[2:].min() > among_many.scores[:2].max()


def test_scoring_fits_nothing(monkeypatch):
    model = oddsift.fit(make_table(make_correlated_rows(), Sex=["F", "M"] * 75), group="Sex")
    monkeypatch.delattr(Detector, "fit")
    monkeypatch.delattr(scoring.ScoreNull, "__init__")
    assert not model.score(make_table(make_correlated_rows(4, seed=1), Sex=["M", "F"] * 2)).flagged.any()


@pytest.mark.parametrize(("step", "start"), [(10, 400), (4, 402), (1.5, 400)])
def test_another_axis_makes_no_curve_odd_and_hides_no_fault(step, start):
    def measured(axis, count, seed):
        rng = np.random.default_rng(seed)
        return rng.normal(1, 0.03, (count, 1)) * np.exp(-(((axis - 700) / 40) ** 2)) + rng.normal(
            0, 0.005, (count, len(axis))
        )

    known, axis = np.arange(400.0, 1201, 4), np.arange(start, 1201.0, step)
    values = measured(axis, 20, 1)
    values[3] += 0.2 * np.exp(-(((axis - 1000) / 30) ** 2))
    result = run_analysis(make_curves(values, axis), reference=make_curves(measured(known, 80, 0), known))
    assert result.flagged[3] and result.flagged.sum() <= 2


@pytest.fixture
def good():
    frame = pd.DataFrame(make_correlated_rows(100, 3).round(3) + 10, columns=["Calcium", "Sodium", "Urea"])
    return frame.assign(Volume=5.0, Day=1, Sex=["F", "F", "M", "F"] * 25)


@pytest.mark.parametrize("method", ["auto", "knn"])
def test_a_column_that_was_constant_is_held_to_its_value(good, method):
    result = oddsift.scan(good[:10].assign(Volume=500.0), reference=good, method=method)
    assert result.flagged.all() and result.reasons.str.startswith("Volume 500").all()
    assert not oddsift.scan(good[:10].assign(Day=2), reference=good, method=method).flagged.any()


def test_a_level_that_the_reference_never_saw_stands_out(good):
    result = oddsift.scan(good[:3].assign(Sex=["F", "X", "M"]), reference=good, categories="Sex")
    assert result.flagged.tolist() == [False, True, False]
    assert result.reasons[1] == "Sex “X”, which was not expected."
    assert explain(result, 1).detail.names[-1] == "Sex"


def test_one_new_row_may_have_an_empty_cell_or_an_extra_column(good):
    result = oddsift.scan(good[:1].assign(Sodium=np.nan, Glucose=3.3), reference=good)
    assert result.headline == "The item does not stand out"
    assert any(note.warning and "Glucose" in note.text for note in result.notes)


def test_a_project_is_a_reference_and_a_source(good, tmp_path):
    good.loc[0, "Calcium"], review = 99, Review(100)
    review.mark([0], "exclude")
    save_project(Project(earlier := oddsift.scan(good), review), tmp_path / "p.oddsift")
    result = oddsift.scan(good[:3], reference=str(tmp_path / "p.oddsift"))
    assert result.flagged.tolist() == [True, False, False] and not result.learned_from[3]
    np.testing.assert_array_equal(oddsift.fit(tmp_path / "p.oddsift").score(good[:3]).q, result.q)
    np.testing.assert_array_equal(oddsift.scan(tmp_path / "p.oddsift").q, earlier.q)


def test_a_stored_network_is_trained_again_once_the_code_has_changed(monkeypatch):
    data, settings = make_table(make_correlated_rows()), {"method": "mse"}
    earlier = run_analysis(data, settings)
    spoilt = {name: {**state, "scores_": state["scores_"][::-1]} for name, state in earlier.fitted.items()}
    assert not np.array_equal(run_analysis(data, settings, cache=Cache(spoilt)).scores, earlier.scores)
    monkeypatch.setattr(scoring, "compute_source_hash", lambda *_: "other code")
    np.testing.assert_array_equal(run_analysis(data, settings, cache=Cache(spoilt)).scores, earlier.scores)
