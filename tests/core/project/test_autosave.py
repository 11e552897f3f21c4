import hashlib
import json

import pytest

from oddsift.folders import get_user_directory
from oddsift.project import Autosave, Review, list_pending_recoveries
from oddsift.project.logbook import log_changes
from oddsift.project.marks import apply_absent_by_id
from oddsift.readers import read
from sample_files import ITEM_COUNT, NAMES, write_sample


@pytest.fixture
def source(tmp_path):
    path, review = write_sample("table", tmp_path), Review(ITEM_COUNT)
    review.mark([4], "exclude", "clot")
    autosave = Autosave(read(path))
    autosave.write(review, Review(ITEM_COUNT))
    assert list_pending_recoveries() == []  # its window is still open
    autosave.release()
    return path


def reverse_rows(path):
    header, *rows = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([header, *reversed(rows)]))


def test_verdicts_are_found_again_even_after_the_file_has_moved(source):
    (pending,) = list_pending_recoveries()
    assert (pending.name, pending.paths, pending.project) == ("table.csv", (str(source),), "")
    moved = read(source.rename(source.with_name("moved.csv")))
    assert pending.is_for(moved, None) and not pending.is_for(moved, source.with_name("study.oddsift"))
    review = pending.restore(Review(ITEM_COUNT), moved)[0]
    assert (review.verdict(4), review.note(4)) == ("exclude", "clot")


def test_in_a_changed_file_verdicts_follow_their_keys_when_asked_for(source):
    reverse_rows(source)
    (pending,), changed = list_pending_recoveries(), read(source)
    assert not pending.is_for(changed, None)
    assert changed.ids[pending.restore(Review(ITEM_COUNT), changed)[0].find_items_with_verdict("exclude")].tolist() == [
        NAMES[4]
    ]


@pytest.mark.parametrize(
    "corrupt", [lambda text: text[:40], lambda text: json.dumps(json.loads(text) | {"version": 3})]
)
def test_an_autosave_that_cannot_be_read_is_left_untouched(corrupt, source):
    file = list_pending_recoveries()[0].file
    file.write_text(corrupt(file.read_text()))
    assert list_pending_recoveries() == []
    assert file.exists()


def test_an_autosave_of_version_1_is_restored_or_else_kept(tmp_path):
    path, directory = write_sample("table", tmp_path), get_user_directory("data") / "autosave"
    identity = json.dumps([hashlib.sha256(path.read_bytes()).hexdigest(), "table", ITEM_COUNT, []])
    stored = {"items": ITEM_COUNT, "verdicts": {"keep": [], "exclude": [4], "unsure": []}, "notes": {"4": "clot"}}
    record = {"version": 1, "name": path.name, "paths": [str(path)], "options": {}, "project": "", "review": stored}
    directory.mkdir(parents=True)
    (directory / f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}.json").write_text(json.dumps(record))
    (pending,) = list_pending_recoveries()
    review = pending.restore(Review(ITEM_COUNT), read(path))[0]
    assert pending.is_for(read(path), None) and (review.verdict(4), review.note(4)) == ("exclude", "clot")
    reverse_rows(path)
    review = pending.restore(Review(ITEM_COUNT), read(path))[0]
    assert not review.codes.any() and [(mark.name, mark.note) for mark in review.absent] == [("item 5", "clot")]


def remove_keys_added_after_0_3_0():
    (file,) = (get_user_directory("data") / "autosave").glob("*.json")
    record = json.loads(file.read_text())
    for key in ("snapshot", "snapshots", "saved_marks", "saved_study", "applied_absent"):
        del record[key]
    for mark in record["marks"]:
        del mark["item_key"]
    file.write_text(json.dumps(record))


def test_an_autosave_without_a_snapshot_is_restored_on_its_file_and_kept_absent_on_a_changed_one(source):
    remove_keys_added_after_0_3_0()
    (pending,) = list_pending_recoveries()
    assert pending.restore(Review(ITEM_COUNT), read(source))[0].notes == {4: "clot"}
    reverse_rows(source)
    changed = read(source)
    review, _ = pending.restore(Review(ITEM_COUNT), changed)
    assert not review.codes.any() and apply_absent_by_id(review, changed).notes == {ITEM_COUNT - 5: "clot"}


@pytest.mark.parametrize("is_saved_since, expected", [(False, "exclude"), (True, "unsure")])
def test_an_autosave_without_saved_marks_yields_to_a_later_save(is_saved_since, expected, tmp_path):
    dataset = read(write_sample("table", tmp_path))

    def apply_verdict(review, verdict):
        decided = review.copy()
        decided.mark([4], verdict)
        log_changes(review, decided, dataset.ids)
        return decided

    saved, autosave = apply_verdict(Review(ITEM_COUNT), "keep"), Autosave(dataset)
    autosave.write(apply_verdict(saved, "exclude"), saved, tmp_path / "study.oddsift")
    autosave.release()
    remove_keys_added_after_0_3_0()
    review, _ = list_pending_recoveries()[0].restore(
        apply_verdict(saved, "unsure") if is_saved_since else saved, dataset
    )
    assert review.verdict(4) == expected
