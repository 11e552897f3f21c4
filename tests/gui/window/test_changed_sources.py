"""Decisions and layouts stay with their table when the source file is edited or overwritten."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtWidgets import QApplication

import window_samples
from oddsift.project import load_project
from window_driver import list_autosaves
from window_review import get_verdicts, give_verdict, paint_layout, reimport, write_plates


def overwrite_with_new_run(path):
    frame = pd.read_csv(path)
    measurements = frame.select_dtypes("number")
    frame[measurements.columns] = measurements + np.random.default_rng(1).normal(size=measurements.shape).round(3)
    frame.to_csv(path, index=False)


@pytest.mark.parametrize("seeds_before, block", [([1], 1), ([3, 1], 2)])
def test_reload_follows_a_plate_below_an_inserted_plate(app, tmp_path, seeds_before, block):
    app.drop(write_plates(tmp_path, seeds_before))
    if block > 1:
        reimport(app, block=block)
    values = app.session.dataset.content.values
    give_verdict(app, "X", "B3")
    write_plates(tmp_path, [2, *seeds_before])
    app.menu("Reload")
    np.testing.assert_array_equal(app.session.dataset.content.values, values)
    assert get_verdicts(app) == {"B3": "exclude"} and app.session.dataset.source.block == block + 1
    app.export("Data without", tmp_path / "cleaned.csv")
    row_b_lines = [line for line in (tmp_path / "cleaned.csv").read_text().splitlines() if line.startswith("B,")]
    assert [line.split(",")[3] == "" for line in row_b_lines] == [False] * block + [True]


def test_reload_follows_a_table_to_a_renamed_sheet_when_another_takes_its_name(app, tmp_path):
    frame = pd.read_csv(window_samples.table(tmp_path))
    frame.to_excel(path := tmp_path / "book.xlsx", sheet_name="Today", index=False)
    app.drop(path)
    give_verdict(app, "X", "M3")
    overwrite_with_new_run(tmp_path / "mice.csv")
    with pd.ExcelWriter(path) as book:
        pd.read_csv(tmp_path / "mice.csv").to_excel(book, sheet_name="Today", index=False)
        frame.to_excel(book, sheet_name="Monday", index=False)
    app.menu("Reload")
    assert get_verdicts(app) == {"M3": "exclude"} and app.session.dataset.source.sheet == "Monday"


def test_recovery_follows_a_plate_below_an_inserted_plate(app, start, tmp_path):
    app.drop(write_plates(tmp_path, [1]))
    give_verdict(app, "X", "B3")
    app.crash()
    write_plates(tmp_path, [2, 1])
    survivor = start()
    survivor.click("Restore them")
    assert get_verdicts(survivor) == {"B3": "exclude"} and survivor.session.dataset.source.block == 2


def test_reloading_a_new_run_leaves_the_project_with_the_old_run(mice, tmp_path):
    give_verdict(mice, "X", "M3")
    mice.export("Save project", project_path := tmp_path / "study.oddsift")
    project_bytes = project_path.read_bytes()
    overwrite_with_new_run(tmp_path / "mice.csv")
    mice.menu("Reload")
    assert get_verdicts(mice) == {} and not mice.session.verdicts.review.log and "changes" in mice.messages
    mice.export("Save project", tmp_path / "second.oddsift")
    assert project_path.read_bytes() == project_bytes


def test_reloading_a_new_run_asks_to_save_the_old_runs_verdicts(mice, tmp_path):
    give_verdict(mice, "X", "M3")
    values = mice.session.dataset.content.values
    overwrite_with_new_run(tmp_path / "mice.csv")
    mice.menu("Reload")
    mice.answer("Save")
    mice.choose_file(tmp_path / "old.oddsift")
    old_project = load_project(tmp_path / "old.oddsift")
    np.testing.assert_array_equal(old_project.dataset.content.values, values)
    assert old_project.review.find_items_with_verdict("exclude").tolist() == [3] and get_verdicts(mice) == {}


def test_verdicts_from_another_run_are_set_aside_until_applied_by_id(mice, start, tmp_path):
    give_verdict(mice, "X", "M3")
    mice.export("Save project", tmp_path / "old.oddsift")
    overwrite_with_new_run(tmp_path / "mice.csv")
    other = start(tmp_path / "mice.csv")
    other.menu("Take verdicts from")
    other.choose_file(tmp_path / "old.oddsift")
    assert get_verdicts(other) == {} and "M3" in other.messages["changes"]
    other.click("Apply by id")
    review = other.session.verdicts.review
    assert get_verdicts(other) == {"M3": "exclude"} and not review.absent and review.log[-1].items == ("M3",)


def test_recovery_applies_nothing_to_a_new_run_and_keeps_its_autosave(app, start, tmp_path):
    app.drop(path := write_plates(tmp_path, [1]))
    paint_layout(app)
    give_verdict(app, "X", "B3")
    app.crash()
    write_plates(tmp_path, [2])
    survivor = start()
    survivor.click("Restore them")
    assert get_verdicts(survivor) == {} and "Sample" not in survivor.session.dataset.columns
    assert "recovery" in survivor.messages and not survivor.session.unsaved and len(list_autosaves()) == 1
    write_plates(tmp_path, [1])
    assert get_verdicts(start(path)) == {"B3": "exclude"}


@pytest.mark.parametrize("is_reload", [True, False])
def test_a_layout_reaches_a_new_run_only_on_request(app, start, tmp_path, is_reload):
    app.drop(path := write_plates(tmp_path, [1]))
    paint_layout(app)
    path.write_text(path.read_text().replace("\nC,", "\nC,1"))
    app.menu("Reload")
    assert "Sample" in app.session.dataset.columns and "Sample" in start(path).session.dataset.columns
    write_plates(tmp_path, [2])
    if is_reload:
        app.menu("Reload")
    else:
        app = start(path)
    assert "Sample" not in app.session.dataset.columns
    app.click("Use that layout")
    assert app.session.dataset.columns["Sample"].nunique() == 2


def test_a_verdict_on_a_deleted_row_does_not_pass_to_its_renumbered_successor(mice, start, tmp_path):
    give_verdict(mice, "X", "M70")
    frame = pd.read_csv(tmp_path / "mice.csv")
    frame.drop(70).assign(id=frame["id"][:79].to_numpy()).to_csv(tmp_path / "mice.csv", index=False)
    for _ in range(2):
        mice.menu("Reload")
        assert get_verdicts(mice) == {} and "M70" in mice.messages["changes"]


def test_corrections_saved_by_recovery_as_a_table_are_read_back(mice, start, tmp_path):
    item = window_samples.OUTLIER_INDEX
    mice.session.selection.select([item])
    mice.press("F2")
    mice.dialog().value.setText("41.5")
    mice.dialog().why.setCurrentText("=typo; see p. 3")
    mice.answer("Correct")
    expected = mice.session.verdicts.review.corrections
    mice.crash()
    (tmp_path / "mice.csv").rename(tmp_path / "renamed.csv")
    survivor = start()
    survivor.click("Restore them")
    survivor.click("Save as a table")
    survivor.choose_file(tmp_path / "verdicts.csv")
    pd.read_csv(tmp_path / "renamed.csv")[::-1].to_csv(tmp_path / "sorted.csv", index=False)
    survivor.drop(tmp_path / "sorted.csv")
    survivor.menu("Take verdicts from")
    survivor.choose_file(tmp_path / "verdicts.csv")
    assert survivor.session.dataset.applied == {79 - item: expected[item]}


def test_closing_asks_to_save_a_pasted_plates_layout(app, tmp_path):
    plate_text = write_plates(tmp_path, [1]).read_text().replace(",", "\t")
    QApplication.clipboard().setText(plate_text)
    app.window.opener.paste()
    app.wait_until_idle()
    assert not app.window.isWindowModified()
    paint_layout(app)
    QApplication.clipboard().setText(plate_text)
    app.window.opener.paste()
    app.wait_until_idle()
    app.menu("Close")
    app.answer("Save")
    app.choose_file(tmp_path / "plate.oddsift")
    assert load_project(tmp_path / "plate.oddsift").dataset.columns["Sample"].nunique() == 2
