import pandas as pd
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

import window_samples
from oddsift import api
from oddsift.project import load_project
from window_driver import list_autosaves, wait_until
from window_samples import OUTLIER_INDEX


def test_verdicts_save_quit_reopen_and_report(mice, start, tmp_path, monkeypatch):
    order = mice.session.result.order
    mice.press("N")
    QTest.keyClicks(mice.workspace.item.verdict.note, "tube cracked, x unknown\r")
    mice.press("X", "K", "U")
    assert [mice.session.verdicts.review.verdict(item) for item in order[:4]] == ["exclude", "keep", "unsure", ""]
    assert mice.window.isWindowModified()

    assert not mice.window.close()
    mice.answer("Save")
    mice.choose_file(tmp_path / "study")
    wait_until(lambda: not mice.window.isVisible())
    assert not list_autosaves()

    (tmp_path / "mice.csv").unlink()
    monkeypatch.setattr(api, "run", None)
    reopened = start(tmp_path / "study.oddsift")
    assert "mice.csv" in reopened.messages["source"]
    assert reopened.workspace.item.verdict.buttons["exclude"].isChecked()
    assert not reopened.window.isWindowModified()
    reopened.export("Report as a web page", tmp_path / "report.html")
    assert "tube cracked, x unknown" in (tmp_path / "report.html").read_text("utf-8")
    reopened.export("Data without", tmp_path / "cleaned.csv")
    assert set(pd.read_csv(tmp_path / "cleaned.csv")["id"]) == {
        f"M{item}" for item in range(80) if item != OUTLIER_INDEX
    }


def test_undo_and_redo_return_to_the_item(mice):
    mice.press("Shift+Down", "X", "End", "Ctrl+Z")
    review, top = mice.session.verdicts.review, sorted(mice.session.result.order[:2])
    assert not review.codes.any() and sorted(mice.session.selection.items) == top
    mice.menu("Redo")
    assert review.find_items_with_verdict("exclude").tolist() == top


def test_reviewing_by_keyboard_from_the_closer_look(mice):
    mice.press("Return")
    closer, order = mice.workspace.detail, mice.session.result.order
    wait_until(closer.isActiveWindow)
    assert closer.values.text.rows[0][:2] == ["Calcium µM", "75"]
    QTest.keySequence(closer, QKeySequence("X"))
    assert mice.session.verdicts.review.find_items_with_verdict("exclude").tolist() == [order[0]]
    assert mice.session.selection.current == order[1]


def test_a_half_typed_note_stays_with_its_item(mice):
    QTest.keyClicks(mice.workspace.item.verdict.note, "haemolysed")
    mice.menu("Next item")
    assert mice.session.verdicts.review.notes == {OUTLIER_INDEX: "haemolysed"}
    assert mice.workspace.item.verdict.note.text() == ""


def test_running_again_without_the_excluded_keeps_them_listed(mice):
    mice.press("X")
    mice.click("Run again without")
    assert not mice.session.result.learned_from[OUTLIER_INDEX]
    assert OUTLIER_INDEX in mice.session.listing.items and mice.session.selection.current != OUTLIER_INDEX
    mice.choose(mice.setting("method").editor, "knn")
    assert (
        mice.session.result.excluded[OUTLIER_INDEX] and mice.session.verdicts.review.verdict(OUTLIER_INDEX) == "exclude"
    )


def test_more_like_these_lists_the_unreviewed_and_leaves_the_ranking(mice):
    result = mice.session.result
    mice.press("X")
    mice.click("Find more like these")
    mice.press("K")
    listing = mice.session.listing
    assert len(listing.items) == 78 and mice.session.selection.current == listing.items[0]
    assert mice.session.result is result


def test_verdicts_are_offered_back_after_a_crash(mice, start):
    mice.press("X")
    mice.crash()
    restarted = start()
    assert "mice.csv" in restarted.messages["recovery"]
    restarted.click("Restore them")
    assert restarted.session.verdicts.review.find_items_with_verdict("exclude").tolist() == [OUTLIER_INDEX]
    restarted.click("Discard them")
    assert not restarted.session.verdicts.review.codes.any() and not list_autosaves()


def test_opening_other_data_asks_first(mice, tmp_path):
    mice.press("X")
    other = window_samples.table(tmp_path, rows=50, name="other.csv")
    mice.drop(other)
    mice.answer("Cancel")
    assert mice.session.verdicts.review.verdict(OUTLIER_INDEX) == "exclude"
    mice.drop(other)
    mice.answer("Don't save")
    assert len(mice.session.result) == 50 and not list_autosaves()


def test_discarded_verdicts_do_not_return_in_a_project_of_the_same_data(mice, tmp_path):
    mice.export("Save project", tmp_path / "study.oddsift")
    mice.press("X")
    mice.drop(tmp_path / "study.oddsift")
    mice.answer("Don't save")
    assert not mice.session.verdicts.review.codes.any() and len(mice.session.listing.items) == 80


def test_verdicts_and_settings_outlive_a_change_of_import_options(mice):
    mice.compare("sex")
    mice.press("X")
    before = mice.session
    mice.menu("Import options")
    mice.dialog().accept()
    mice.wait_until_idle()
    assert mice.session is not before and mice.session.result.settings["group"] == "sex"
    assert mice.session.verdicts.review.verdict(OUTLIER_INDEX) == "exclude" and len(list_autosaves()) == 1


def test_a_failed_save_keeps_the_window_and_the_work(mice, tmp_path):
    mice.press("X")
    mice.window.close()
    mice.answer("Save")
    mice.dialog(QFileDialog).setOption(QFileDialog.Option.DontConfirmOverwrite)
    mice.choose_file(tmp_path / "mice.csv" / "study.oddsift")
    assert "study.oddsift" in mice.messages["problem"]
    assert mice.window.isVisible() and mice.session.unsaved and list_autosaves()


def test_a_changed_analysis_is_saved_to_the_same_project(mice, tmp_path):
    mice.export("Save project", tmp_path / "study.oddsift")
    mice.choose(mice.setting("method").editor, "knn")
    assert mice.window.isWindowModified()
    mice.menu("Save project")
    assert load_project(tmp_path / "study.oddsift").result.settings["method"] == "knn"
    assert not mice.window.isWindowModified()
