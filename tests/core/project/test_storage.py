import io
import json
import subprocess
import sys
import zipfile
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from engine_samples import run_analysis
from oddsift.analysis import explain
from oddsift.api import open_reference
from oddsift.errors import Cancelled, OddsiftError
from oddsift.progress import ignore_progress
from oddsift.project import list_pending_recoveries, load_project, save_project
from oddsift.project.project import get_source_state
from oddsift.readers import read
from sample_files import OUTLIER_INDEX, SAMPLES, write_sample
from sample_projects import ROOT, assert_same, create_reviewed_project, create_sample_project, create_table_project


@pytest.fixture
def saved(tmp_path):
    save_project(create_table_project(tmp_path), tmp_path / "study.oddsift")
    return tmp_path / "study.oddsift"


def rewrite_archive(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["project.json"])
    change(manifest, members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"project.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)


@pytest.mark.parametrize("kind", SAMPLES)
def test_every_field_round_trips_and_can_be_explained_without_the_source(kind, tmp_path):
    (tmp_path / "data").mkdir()
    project = create_sample_project(kind, tmp_path / "data")
    explanation = explain(project.result, OUTLIER_INDEX)
    save_project(project, tmp_path / "p.oddsift")
    (tmp_path / "data").rename(tmp_path / "gone")

    reopened = load_project(tmp_path / "p.oddsift")
    assert_same(reopened, project)
    assert_same(explain(reopened.result, OUTLIER_INDEX), explanation)
    rerun = run_analysis(reopened.result.dataset, reopened.result.settings)
    np.testing.assert_allclose(rerun.scores, project.result.scores, rtol=1e-4, atol=1e-6)


def test_columns_keep_their_order_types_and_gaps(tmp_path):
    edge_case_columns = {
        "count": range(100, 130),
        "remark": [None, "007", "NA", 'a "b"\nc', "样品"] * 6,
        "gap": [np.nan, 1.5] * 15,
    }
    project = create_table_project(tmp_path, **edge_case_columns)
    save_project(project, tmp_path / "p.oddsift")
    pd.testing.assert_frame_equal(
        load_project(tmp_path / "p.oddsift").result.dataset.columns, project.result.dataset.columns
    )


@pytest.mark.parametrize("as_result", [False, True])
def test_the_reference_is_kept(as_result, tmp_path):
    reference_project = create_table_project(tmp_path)
    reference = (
        reference_project.as_reference() if as_result else open_reference(tmp_path / "table.csv", None, ignore_progress)
    )
    project = create_reviewed_project(
        run_analysis(read(tmp_path / "table.csv"), {"method": "knn"}, reference=reference), reference
    )
    save_project(project, tmp_path / "p.oddsift")
    opened = load_project(tmp_path / "p.oddsift")
    assert_same(opened.result, project.result)
    assert_same(opened.reference, replace(reference, dataset=replace(reference.dataset, sheet=None)))


def test_a_project_as_reference_does_not_train_on_its_excluded_items(tmp_path):
    reference_project = create_table_project(tmp_path)
    result = run_analysis(
        reference_project.result.dataset, {"method": "knn"}, reference=reference_project.as_reference()
    )
    assert np.flatnonzero(~result.learned_from[len(result) :]).tolist() == [OUTLIER_INDEX]


def test_a_changed_or_missing_source_is_named(saved):
    project, source = load_project(saved), saved.with_name("table.csv")
    assert get_source_state(project.result.dataset.source) == "same"
    source.write_bytes(source.read_bytes().replace(b"S01", b"S99"))
    assert get_source_state(project.result.dataset.source) == "changed"
    source.unlink()
    assert get_source_state(project.result.dataset.source) == "gone"


def test_a_newer_version_is_refused_by_name(saved):
    rewrite_archive(saved, lambda manifest, _: manifest.update(version=3, written_by="3.1"))
    with pytest.raises(OddsiftError, match=r"“study.oddsift” was saved by a newer Oddsift \(3.1\)"):
        load_project(saved)


def pickle_scores(manifest, members):
    content = io.BytesIO()
    np.save(content, np.array([{"a": 1}] * 30), allow_pickle=True)
    members[manifest["result"]["scores"]] = content.getvalue()


@pytest.mark.parametrize(
    "change",
    [
        pickle_scores,
        lambda manifest, members: members.pop(manifest["result"]["scores"]),
        lambda manifest, _: manifest["result"].update(scores=manifest["result"]["cutoffs"]),
        lambda manifest, _: manifest["result"].pop("reasons"),
        lambda manifest, _: manifest["review"]["verdicts"].update(keep=[30]),
        lambda manifest, _: manifest.update(format="something else"),
    ],
)
def test_a_project_with_wrong_parts_is_refused_by_name(change, saved):
    rewrite_archive(saved, change)
    with pytest.raises(OddsiftError, match="“study.oddsift” is damaged"):
        load_project(saved)


def test_damaged_copies_are_refused_or_open_unchanged(saved):
    original, content, rng, rejected_count = load_project(saved), saved.read_bytes(), np.random.default_rng(0), 0
    for attempt in range(150):
        damaged, offset = bytearray(content), rng.integers(len(content))
        damaged[offset] ^= 1 << rng.integers(8)
        saved.write_bytes(damaged[:offset] if attempt % 10 == 0 else damaged)
        try:
            assert_same(load_project(saved), original)
        except OddsiftError as error:
            assert "study.oddsift" in str(error)
            rejected_count += 1
    assert rejected_count > 75


def test_a_project_larger_than_the_free_memory_is_refused(saved, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=1000))
    with pytest.raises(OddsiftError, match="“study.oddsift” needs .* of memory"):
        load_project(saved)


def test_a_cancelled_save_leaves_the_earlier_file_and_nothing_else(saved):
    project, before, calls = load_project(saved), saved.read_bytes(), iter(range(99))

    def cancel_midway(*_):
        if next(calls) == 8:
            raise Cancelled

    with pytest.raises(Cancelled):
        save_project(replace(project, analysed_by="other"), saved, cancel_midway)
    assert saved.read_bytes() == before
    assert sorted(file.name for file in saved.parent.iterdir()) == ["study.oddsift", "table.csv"]


SAVE_AND_STALL = """
import sys, time
sys.path.insert(0, sys.argv[1])
from oddsift.project import Autosave, load_project, save_project
project, calls = load_project(sys.argv[2]), iter(range(99))
before = project.review.copy()
project.review.mark([0], "exclude", "after the last save")
Autosave(project.result.dataset).write(project.review, before, sys.argv[2])
def stall(*_):
    if next(calls) == 12:
        print("saving", flush=True)
        time.sleep(60)
save_project(project, sys.argv[2], stall)
"""


def test_a_kill_in_mid_save_leaves_the_earlier_file_and_the_autosave(saved):
    before = saved.read_bytes()
    with subprocess.Popen(
        [sys.executable, "-c", SAVE_AND_STALL, ROOT / "core", saved], stdout=subprocess.PIPE
    ) as process:
        assert process.stdout.readline().strip() == b"saving"
        assert len(list(saved.parent.glob(".*.part"))) == 1
        process.kill()
    assert saved.read_bytes() == before
    (recovery,) = list_pending_recoveries()
    assert (recovery.project, recovery.marks[0].note) == (str(saved), "after the last save")


def test_a_project_may_not_overwrite_its_source(tmp_path):
    source = write_sample("table", tmp_path).rename(tmp_path / "data.txt")
    with pytest.raises(OddsiftError, match="part of the input"):
        save_project(create_reviewed_project(run_analysis(read(source), {"method": "knn"})), source)
