"""Operations that the user starts while a job is still running."""

import threading
from contextlib import contextmanager

import pandas as pd
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

import window_samples
from oddsift.project import load_project
from window_driver import wait_until
from window_samples import OUTLIER_INDEX


@contextmanager
def block_executor(app, executor_name):
    """Occupy `executor_name`, as a long export or a large file would."""
    release = threading.Event()
    app.window.jobs.start(release, lambda _: release.wait(), executor_name=executor_name)
    try:
        yield
    finally:
        release.set()


def get_excluded_ids(app):
    return app.session.dataset.ids[app.session.verdicts.review.find_items_with_verdict("exclude")].tolist()


def test_verdicts_given_while_leaving_waits_for_an_export_are_asked_about(mice):
    with block_executor(mice, "files"):
        mice.menu("Close", wait=False)
        mice.menu("Exclude", wait=False)
    mice.wait_until_idle()
    mice.answer("Cancel")
    assert get_excluded_ids(mice) == [f"M{OUTLIER_INDEX}"]


def test_a_reload_waits_for_a_file_to_be_named(mice, tmp_path):
    mice.press("X")
    with block_executor(mice, "analysis"):
        mice.menu("Reload", wait=False)
        mice.menu("Save project", wait=False)
    mice.wait_until_idle()
    assert mice.dialog(QFileDialog)
    mice.choose_file(tmp_path / "study.oddsift")
    assert load_project(tmp_path / "study.oddsift").review.find_items_with_verdict("exclude").tolist() == [
        OUTLIER_INDEX
    ]
    assert "changes" in mice.messages and mice.session.verdicts.project_path.name == "study.oddsift"


def test_a_reload_gets_no_verdicts_from_data_that_was_opened_meanwhile(mice, stalled, tmp_path):
    other = window_samples.table(tmp_path, name="other.csv", ids=[f"R{item}" for item in range(80)])
    with block_executor(mice, "files"):
        mice.drop(other, wait=False)
        wait_until(lambda: not mice.window.jobs.get_executor_jobs("analysis"))
        release = stalled(lambda job: job.title == "Analysing")
        mice.menu("Reload", wait=False)
    wait_until(lambda: mice.session.dataset.source.name == "other.csv")
    mice.menu("Exclude", wait=False)
    release.set()
    mice.wait_until_idle()
    mice.answer("Don't save")
    assert mice.session.dataset.source.name == "mice.csv" and not get_excluded_ids(mice)


def test_running_every_method_ends_with_its_data(mice):
    mice.view("Compare methods")
    with block_executor(mice, "analysis"):
        mice.click("Run all methods", wait=False)
        mice.menu("Close", wait=False)
        wait_until(lambda: mice.window.document is None)
        assert not mice.window.jobs.titled_jobs
    mice.wait_until_idle()


def test_a_note_begun_before_the_list_has_moved_on_stays_whole(mice):
    mice.press("X")
    mice.click("Find more like these")
    item, note = mice.session.selection.current, mice.workspace.item.verdict.note
    with block_executor(mice, "item"):
        mice.menu("Exclude", wait=False)
        mice.menu("Write a note", wait=False)
        QTest.keyClicks(note, "haemo")
    mice.wait_until_idle()
    QTest.keyClicks(note, "lysed\r")
    assert mice.session.verdicts.review.notes == {item: "haemolysed"}


def test_saving_takes_in_a_note_that_is_being_typed(mice, tmp_path):
    mice.export("Save project", tmp_path / "study.oddsift")
    mice.press("N")
    QTest.keyClicks(mice.workspace.item.verdict.note, "clotted")
    mice.press("Ctrl+S")
    assert load_project(tmp_path / "study.oddsift").review.notes == {OUTLIER_INDEX: "clotted"}


def test_closing_asks_about_a_note_that_is_being_typed_in_a_closer_look(mice):
    mice.menu("Look closer")
    QTest.keyClicks(mice.workspace.detail.verdict.note, "clotted")
    mice.menu("Close")
    assert mice.session.verdicts.review.notes == {OUTLIER_INDEX: "clotted"}


def test_discarding_restored_verdicts_keeps_those_given_since(mice, start, tmp_path):
    mice.press("X")
    mice.crash()
    restarted = start(tmp_path / "mice.csv")
    restarted.session.selection.select([3])
    restarted.menu("Exclude")
    restarted.click("Discard them")
    assert get_excluded_ids(restarted) == ["M3"]


def test_undoing_taken_verdicts_selects_only_their_items(mice, tmp_path):
    pd.DataFrame({"id": ["M3", "M5"], "verdict": "exclude"}).to_csv(tmp_path / "verdicts.csv", index=False)
    mice.menu("Take verdicts from")
    mice.choose_file(tmp_path / "verdicts.csv")
    mice.menu("Undo")
    assert mice.session.selection.items.tolist() == [3, 5]
