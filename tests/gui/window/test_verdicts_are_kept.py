"""No verdict is lost, and none moves to another item."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtTest import QTest

import window_samples
from oddsift.project import load_project
from window_driver import LEFT, list_autosaves, wait_until
from window_review import get_verdicts, give_verdict, reimport
from window_samples import OUTLIER_INDEX


def write_two_sheets(directory):
    with pd.ExcelWriter(directory / "days.xlsx") as book:
        for day in (1, 2):
            (pd.read_csv(window_samples.table(directory), index_col="id").select_dtypes("number") + day).to_excel(
                book, sheet_name=f"Day{day}"
            )
    return directory / "days.xlsx", "M3", {}, {"sheet": "Day2"}


def write_two_plates(directory):
    plates = np.random.default_rng(0).normal(1, 0.1, (2, 8, 12)).round(3)
    (directory / "plates.csv").write_text(
        "\n".join(pd.DataFrame(plate, list("ABCDEFGH"), range(1, 13)).to_csv() for plate in plates)
    )
    return directory / "plates.csv", "B3", {}, {"block": 2}


def write_numbered_rows(directory):
    pd.read_csv(window_samples.table(directory)).drop(columns="id").assign(Day=["a", "b"] * 40).to_csv(
        directory / "rows.csv", index=False
    )
    return directory / "rows.csv", "3", {"where": ["Day=a"]}, {"where": ["Day=b"]}


@pytest.mark.parametrize("make", [write_two_sheets, write_two_plates, write_numbered_rows])
def test_exclusions_do_not_move_to_another_part_of_the_file(make, app, tmp_path):
    path, name, first, second = make(tmp_path)
    app.drop(path)
    reimport(app, **first)
    give_verdict(app, "X", name)
    reimport(app, **second)
    app.answer("Save")
    app.choose_file(tmp_path / "first.oddsift")
    assert get_verdicts(app) == {} and app.session.verdicts.project_path is None
    assert len(load_project(tmp_path / "first.oddsift").review.find_items_with_verdict("exclude")) == 1


def test_dropping_the_open_project_and_saving_shows_what_was_saved(mice, tmp_path):
    mice.export("Save project", tmp_path / "study.oddsift")
    give_verdict(mice, "X", "M3")
    mice.drop(tmp_path / "study.oddsift")
    mice.answer("Save")
    assert get_verdicts(mice) == {"M3": "exclude"}
    give_verdict(mice, "K", "M4")
    mice.menu("Save project")
    assert load_project(tmp_path / "study.oddsift").review.codes.nonzero()[0].tolist() == [3, 4]


def test_two_windows_on_one_project_merge_their_verdicts(mice, start, tmp_path):
    mice.export("Save project", tmp_path / "study.oddsift")
    other = start(tmp_path / "study.oddsift")
    give_verdict(other, "K", "M4")
    other.menu("Save project")
    give_verdict(mice, "X", "M3")
    mice.menu("Save project")
    assert load_project(tmp_path / "study.oddsift").review.codes.nonzero()[0].tolist() == [4]
    mice.answer("Merge and save")
    assert get_verdicts(mice) == {"M3": "exclude", "M4": "keep"} and not mice.window.isWindowModified()
    assert load_project(tmp_path / "study.oddsift").review == mice.session.verdicts.review


def test_two_windows_on_one_source_each_have_their_autosave(mice, start, tmp_path):
    give_verdict(mice, "X", "M3")
    other = start(tmp_path / "mice.csv")
    assert get_verdicts(other) == {} and "recovery" not in other.messages
    give_verdict(other, "K", "M4")
    assert len(list_autosaves()) == 2
    other.menu("Close")
    other.answer("Don't save")
    mice.crash()
    assert get_verdicts(start(tmp_path / "mice.csv")) == {"M3": "exclude"}


def test_an_autosave_from_the_raw_file_leaves_a_projects_verdicts_alone(mice, start, tmp_path):
    give_verdict(mice, "K", "M4")
    mice.export("Save project", tmp_path / "study.oddsift")
    raw = start(tmp_path / "mice.csv")
    give_verdict(raw, "X", "M3")
    raw.crash()
    opened = start(tmp_path / "study.oddsift")
    assert get_verdicts(opened) == {"M4": "keep"}
    opened.click("Restore them here")
    assert get_verdicts(opened) == {"M3": "exclude", "M4": "keep"}


def edit_source(path):
    frame = pd.read_csv(path)
    frame.loc[OUTLIER_INDEX, "Calcium µM"] = 41.0
    frame.drop(3)[::-1].to_csv(path, index=False)


def test_reload_is_offered_and_verdicts_follow_their_items(mice, tmp_path):
    give_verdict(mice, "X", f"M{OUTLIER_INDEX}", "M3")
    mice.export("Save project", tmp_path / "study.oddsift")
    original_bytes = (tmp_path / "mice.csv").read_bytes()
    edit_source(tmp_path / "mice.csv")
    wait_until(lambda: "source" in mice.messages, 20)
    mice.click("Reload")
    assert get_verdicts(mice) == {f"M{OUTLIER_INDEX}": "exclude"}
    assert f"Changed: M{OUTLIER_INDEX}. Gone: M3." in mice.messages["changes"]
    assert "M3: exclude" in mice.view("Receipt").text.toPlainText()
    mice.menu("Save project")
    assert [mark.name for mark in load_project(tmp_path / "study.oddsift").review.absent] == ["M3"]
    (tmp_path / "mice.csv").write_bytes(original_bytes)
    mice.drop(tmp_path / "mice.csv")
    assert get_verdicts(mice) == {"M3": "exclude", f"M{OUTLIER_INDEX}": "exclude"}


def test_a_new_run_under_the_old_name_does_not_inherit_verdicts_unasked(mice, tmp_path):
    give_verdict(mice, "X", "M3")
    frame = pd.read_csv(tmp_path / "mice.csv")
    frame.assign(Weight=frame["Weight"] + 1).to_csv(tmp_path / "mice.csv", index=False)
    mice.drop(tmp_path / "mice.csv")
    mice.answer("Don't save")
    assert get_verdicts(mice) == {}


def test_restoring_after_the_source_has_changed_or_gone(mice, start, tmp_path):
    give_verdict(mice, "X", f"M{OUTLIER_INDEX}", "M3")
    mice.crash()
    edit_source(tmp_path / "mice.csv")
    restarted = start()
    restarted.click("Restore them")
    assert (
        get_verdicts(restarted) == {f"M{OUTLIER_INDEX}": "exclude"}
        and "(M3) is not in this data" in restarted.messages["recovery"]
    )
    restarted.crash()
    (tmp_path / "mice.csv").rename(tmp_path / "renamed.csv")
    last = start()
    last.click("Restore them")
    last.click("Save as a table")
    last.choose_file(tmp_path / "verdicts.csv")
    last.drop(window_samples.table(tmp_path, rows=60, name="other.csv"))
    last.menu("Take verdicts from")
    last.choose_file(tmp_path / "verdicts.csv")
    assert get_verdicts(last) == {}
    last.click("Apply by id")
    assert get_verdicts(last) == {"M3": "exclude", f"M{OUTLIER_INDEX}": "exclude"}


def test_a_finding_selects_its_items_and_opens_its_view(app, tmp_path):
    frame = pd.read_csv(window_samples.table(tmp_path))
    frame.loc[[20, 31], ["Weight", "Length", "Glucose"]] = np.nan
    frame.to_csv(tmp_path / "gaps.csv", index=False)
    app.drop(tmp_path / "gaps.csv")
    findings = app.workspace.ranking.findings.list
    QTest.mouseClick(findings.viewport(), LEFT, pos=findings.visualItemRect(findings.item(0)).center())
    app.wait_until_idle()
    assert app.session.selection.items.tolist() == [20, 31] and app.workspace.views.current.title == "Data"
    app.export("Findings", tmp_path / "findings.csv")
    assert pd.read_csv(tmp_path / "findings.csv").iloc[0, :2].tolist() == ["missing", "21 32"]
    app.export("Report as a web page", tmp_path / "r.html")
    assert "M20 and M31 lack 3 of 4 values" in (tmp_path / "r.html").read_text("utf-8")


def test_a_category_can_be_explained_and_reported(mice, tmp_path):
    reimport(mice, categories=["sex"])
    mice.menu("Look closer")
    assert "sex" in [row[0] for row in mice.workspace.detail.values.text.rows]
    mice.export("Report as a web page", tmp_path / "r.html")


def test_an_annotation_table_that_is_taken_away_is_not_read_as_data(mice, tmp_path):
    pd.DataFrame({"id": mice.session.dataset.ids, "cage": ["a", "b"] * 40}).to_csv(tmp_path / "cages.csv", index=False)
    give_verdict(mice, "X", "M3")
    reimport(mice, annotations=str(tmp_path / "cages.csv"))
    mice.menu("Reload")
    assert "cage" in mice.session.dataset.annotations and get_verdicts(mice) == {"M3": "exclude"}
    reimport(mice)
    assert mice.session.dataset.source.paths == (str(tmp_path / "mice.csv"),)
    assert mice.dialog() is None and get_verdicts(mice) == {"M3": "exclude"}
