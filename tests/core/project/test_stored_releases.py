"""Projects that earlier releases wrote must open, whole. stored/make.py wrote them."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from engine_samples import run_analysis
from oddsift import __version__
from oddsift.analysis import explain
from oddsift.project import load_project, save_project
from oddsift.project.version_1_headers import is_label_header
from sample_files import OUTLIER_INDEX, SAMPLES
from sample_projects import assert_same, create_sample_project, summarize_visible_state

STORED = sorted(Path(__file__).with_name("stored").glob("*/*.oddsift"))
parametrize_stored = pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}-{path.stem}")


def test_this_release_has_a_project_of_each_kind():
    assert {path.stem for path in STORED if path.parent.name == __version__} == set(SAMPLES)


@parametrize_stored
def test_it_shows_what_it_showed_and_loses_nothing_when_saved_again(path, tmp_path):
    project = load_project(path)
    assert summarize_visible_state(project) == json.loads(path.with_suffix(".json").read_text())
    save_project(project, tmp_path / "again.oddsift")
    reloaded = load_project(tmp_path / "again.oddsift")
    assert summarize_visible_state(reloaded) == summarize_visible_state(project)
    assert_same(reloaded, project)


@parametrize_stored
def test_it_still_explains_runs_again_and_serves_as_a_reference(path):
    project = load_project(path)
    result = project.result
    assert OUTLIER_INDEX not in explain(result, OUTLIER_INDEX).neighbours
    assert run_analysis(result.dataset, result.settings).order[0] == OUTLIER_INDEX
    if path.stem not in ("nodes", "distances"):
        assert run_analysis(result.dataset, reference=project.as_reference()).order[0] == OUTLIER_INDEX


def test_a_stored_project_is_explained_after_settings_were_added_or_removed():
    result = load_project(STORED[0].with_name("curves.oddsift")).result
    settings = {name: value for name, value in result.settings.items() if name != "smooth"} | {"withdrawn": 1}
    assert (
        explain(replace(result, settings=settings), OUTLIER_INDEX).detail.stretch
        == explain(result, OUTLIER_INDEX).detail.stretch
    )


def test_a_version_2_project_has_its_record_and_its_corrections_can_be_reverted():
    project = load_project(Path(__file__).with_name("stored") / "0.2.0" / "table.oddsift")
    review, dataset = project.review, project.result.dataset
    assert review.cause(OUTLIER_INDEX) and {entry.what for entry in review.log} >= {"verdict", "note", "cause", "cell"}
    assert not project.lacks_corrections and np.isnan(dataset.content.values[4, 1])
    review.correct({(4, dataset.content.names[1]): None})
    assert project.dataset.content.values[4, 1] == dataset.as_read.content.values[4, 1]


def test_the_cut_off_of_a_version_1_project_still_moves():
    result = load_project(STORED[0].with_name("table.oddsift")).result
    assert not result.has_error_rate and result.with_sensitivity(2).cutoff < result.cutoff


def test_todays_image_features_are_those_of_their_revision(tmp_path):
    """If this fails, raise `measuring.REVISION`, and compare with this release's project."""
    stored = load_project(STORED[-1].with_name("images.oddsift")).result.pool.content.features
    fresh = create_sample_project("images", tmp_path).result.pool.content.features
    for name, values in stored.items():
        np.testing.assert_allclose(fresh[name], values, rtol=1e-3, atol=1e-4)


def test_the_header_vocabulary_of_version_1_is_frozen():
    labels, measurements = (
        ["Plate No", "SampleID", "Study week", "Date of birth"],
        ["NO", "Retention time", "Sample weight"],
    )
    assert list(filter(is_label_header, labels + measurements)) == labels
