"""Saving, merging and recovering never discard a decision or a log entry."""

import pandas as pd
import pytest
from PySide6.QtTest import QTest

import window_samples
from oddsift.project import load_project
from window_driver import LEFT
from window_review import get_verdicts, give_verdict, write_plates


def correct_reason_cell(app, item_id, text):
    app.session.selection.select([app.session.dataset.ids.get_loc(item_id)])
    app.press("F2")
    app.dialog().value.setText(text)
    app.answer("Correct")


@pytest.mark.parametrize("autosave_is_older", [True, False])
def test_an_autosave_does_not_replace_work_saved_by_another_window(mice, start, tmp_path, autosave_is_older):
    give_verdict(mice, "U", "M5")
    mice.export("Save project", path := tmp_path / "study.oddsift")
    other = start(path)
    if autosave_is_older:
        give_verdict(mice, "X", "M7")
    give_verdict(other, "K", "M7")
    other.session.verdicts.mark([7], note="checked")
    correct_reason_cell(other, "M7", "41.5")
    other.menu("Save project")
    give_verdict(mice, "X", "M5", "M7")
    mice.crash()
    reopened = start(path)
    assert "M7" in reopened.messages["recovery"]
    reopened.menu("Save project")
    review = load_project(path).review
    assert (review.verdict(5), review.verdict(7)) == ("exclude", "keep")
    assert review.note(7) == "checked Also marked “exclude” elsewhere." and review.corrections[7][0].text == "41.5"
    assert [entry.new for entry in review.log if entry.what == "verdict" and "M7" in entry.items][-1] == "keep"


def test_merging_with_a_project_that_replaced_ours_keeps_our_saved_verdicts(mice, start, tmp_path):
    give_verdict(mice, "X", "M1", "M2")
    mice.export("Save project", path := tmp_path / "study.oddsift")
    other = start(tmp_path / "mice.csv")
    give_verdict(other, "K", "M4")
    other.export("Save project", tmp_path / "study")
    other.answer("Replace")
    give_verdict(mice, "X", "M3")
    mice.menu("Save project")
    mice.answer("Merge and save")
    assert get_verdicts(mice) == {"M1": "exclude", "M2": "exclude", "M3": "exclude", "M4": "keep"}
    assert load_project(path).review == mice.session.verdicts.review


def test_merging_respects_a_verdict_that_the_other_window_cleared(mice, start, tmp_path):
    give_verdict(mice, "X", "M1", "M2")
    mice.export("Save project", path := tmp_path / "study.oddsift")
    other = start(path)
    other.session.selection.select([1])
    other.click("Exclude")
    other.menu("Save project")
    give_verdict(mice, "X", "M3")
    mice.menu("Save project")
    mice.answer("Merge and save")
    assert get_verdicts(mice) == {"M2": "exclude", "M3": "exclude"}


def test_merging_does_not_replace_a_project_of_other_data(mice, start, tmp_path):
    mice.export("Save project", path := tmp_path / "study.oddsift")
    start(write_plates(tmp_path, [1])).export("Save project", tmp_path / "plate.oddsift")
    (tmp_path / "plate.oddsift").replace(path)
    give_verdict(mice, "X", "M3")
    mice.menu("Save project")
    mice.answer("Merge and save")
    assert "problem" in mice.messages and len(load_project(path).result) == 96


@pytest.mark.parametrize(
    "command, suffix", [("Save project", ".oddsift"), ("Ranking", ".csv"), ("Report as PDF", ".pdf")]
)
@pytest.mark.parametrize("typed_name", ["study.v1", "study"])
def test_a_name_that_gets_a_suffix_replaces_a_file_only_after_confirmation(mice, tmp_path, command, suffix, typed_name):
    (path := tmp_path / f"{typed_name}{suffix}").write_bytes(b"earlier")
    mice.export(command, tmp_path / typed_name)
    assert path.read_bytes() == b"earlier"
    mice.answer("Cancel")
    mice.export(command, tmp_path / typed_name)
    assert path.read_bytes() == b"earlier"
    mice.answer("Replace")
    assert path.stat().st_size > 1000


def test_the_log_of_an_undone_verdict_survives_closing_and_a_crash(mice, start, tmp_path):
    mice.export("Save project", path := tmp_path / "study.oddsift")
    give_verdict(mice, "X", "M3")
    mice.menu("Undo")
    assert mice.window.isWindowModified()
    mice.crash()
    reopened = start(path)
    reopened.menu("Close")
    reopened.answer("Save")
    assert [(entry.old, entry.new) for entry in load_project(path).review.log] == [("", "exclude"), ("exclude", "")]


def choose_duplicate_finding(app):
    row_index = [finding.check for finding in app.session.result.findings].index("duplicate")
    findings = app.workspace.ranking.findings.list
    QTest.mouseClick(findings.viewport(), LEFT, pos=findings.visualItemRect(findings.item(row_index)).center())
    app.wait_until_idle()


@pytest.mark.parametrize("set_count", [1, 5])
@pytest.mark.parametrize("first_is_excluded", [False, True])
def test_excluding_a_duplicate_finding_keeps_one_copy_of_each_set(app, tmp_path, set_count, first_is_excluded):
    frame = pd.read_csv(window_samples.table(tmp_path))
    copies = frame[20 : 20 + set_count].assign(id=lambda rows: rows["id"] + "b")
    pd.concat([frame, copies]).to_csv(tmp_path / "copies.csv", index=False)
    app.drop(tmp_path / "copies.csv")
    expected = set(copies["id"])
    if first_is_excluded:
        give_verdict(app, "X", "M20")
        expected ^= {"M20", "M20b"}
    choose_duplicate_finding(app)
    app.press("X")
    assert get_verdicts(app) == dict.fromkeys(expected, "exclude")
