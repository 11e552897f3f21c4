import re

import pandas as pd
import pypdf
import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from oddsift.project import load_project
from oddsift.project.provenance import format_repeat_command
from oddsift_gui.figures.name_fitting import NameFitter
from oddsift_gui.widgets.record_forms import load_causes
from record_samples import MASKING_OUTLIER_INDEX, UNIT_ERROR_INDEX, create_study_frame, write_study
from sample_projects import ROOT, run_oddsift
from window_driver import LEFT


@pytest.fixture
def study_app(app, tmp_path):
    app.drop(write_study(tmp_path))
    return app


def get_liver_weight(app):
    return app.session.result.dataset.columns.set_index("Mouse").at["M05", "Liver (g)"]


def select_cause(app, text):
    choice = app.workspace.item.verdict.cause
    assert choice.isVisible()
    choice.setCurrentText(text)
    choice.activated.emit(choice.currentIndex())


def test_from_an_entry_error_to_a_report_that_can_be_signed(study_app, start, tmp_path):
    source = (tmp_path / "study.csv").read_bytes()
    study_app.menu("Study and analyst")
    QTest.keyClicks(study_app.dialog().title, "Diet and liver")
    QTest.keyClicks(study_app.dialog().analyst, "Ana Silva")
    study_app.answer("Save")
    study_app.session.selection.select([MASKING_OUTLIER_INDEX])
    study_app.press("X", "N")
    select_cause(study_app, "Protocol not followed")
    QTest.keyClicks(QApplication.focusWidget(), "water bottle leaked\r")
    assert study_app.session.result.flagged[UNIT_ERROR_INDEX]
    study_app.click("Correct it to 1.23")
    assert get_liver_weight(study_app) == 1.23 and not study_app.session.result.flagged[UNIT_ERROR_INDEX]
    assert study_app.session.verdicts.review.verdict(MASKING_OUTLIER_INDEX) == "exclude"
    study_app.export("Save project", tmp_path / "study.oddsift")
    study_app.menu("Close")

    reopened = start(tmp_path / "study.oddsift")
    assert get_liver_weight(reopened) == 1.23 and not reopened.window.isWindowModified()
    reopened.click("What do the exclusions change")
    assert reopened.workspace.views.current.outcome.text().startswith("A conclusion hangs")
    assert [row[2] for row in reopened.view("Record").table.text.rows][:4] == ["Liver (g)", "Note", "Cause", "Verdict"]
    reopened.export("Report as PDF", tmp_path / "report.pdf")
    first, *others = (" ".join(page.extract_text().split()) for page in pypdf.PdfReader(tmp_path / "report.pdf").pages)
    expected_on_first_page = (
        "Diet and liver",
        "Ana Silva",
        "Excluded: M14 (Protocol not followed)",
        "M05 from 1230 to 1.23",
        "only without the excluded",
    )
    assert [text for text in expected_on_first_page if text not in first] == []
    expected_on_other_pages = (
        "Protocol not followed",
        "water bottle leaked",
        "Group: HFD",
        "Date: 2024-03-06",
        "--verdicts study.oddsift",
    )
    assert [text for text in expected_on_other_pages if text not in " ".join(others)] == []
    assert re.search(r"Ana Silva M05 Liver \(g\) 1230 1\.23", " ".join(others)) and "Signature" in others[-1]
    reopened.export("Data without", tmp_path / "cleaned.csv")
    expected = create_study_frame().replace(1230, 1.23).drop(MASKING_OUTLIER_INDEX).reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "cleaned.csv"), expected)
    assert (tmp_path / "study.csv").read_bytes() == source


def test_a_cell_is_edited_refused_excluded_and_undone_in_the_data_view(study_app):
    study_app.session.selection.select([UNIT_ERROR_INDEX])
    view = study_app.view("Data")
    cell = view.table.visualRect(view.model.index(study_app.session.listing.current_position, 2)).center()
    QTest.mouseClick(view.table.viewport(), LEFT, pos=cell)
    QTest.mouseDClick(view.table.viewport(), LEFT, pos=cell)
    QTest.keyClicks(study_app.dialog().value, "heavy\r")
    assert "not a number" in study_app.dialog().problem.text()
    study_app.dialog().value.setText("1,25")
    study_app.answer("Correct")
    assert get_liver_weight(study_app) == 1.25
    study_app.press("F2")
    study_app.answer("Exclude this value")
    assert pd.isna(get_liver_weight(study_app)) and "1 correction" in study_app.workspace.header.headline.text()
    study_app.menu("Undo")
    study_app.menu("Undo")
    assert get_liver_weight(study_app) == 1230 and not study_app.session.verdicts.review.corrections
    changes = [(entry.old, entry.new) for entry in study_app.session.verdicts.review.log]
    assert changes == [("1230", "1.25"), ("1.25", ""), ("", "1.25"), ("1.25", "1230")]


def test_a_correction_persists_across_a_crash_and_a_reload_until_its_cell_changes(study_app, start, tmp_path):
    study_app.click("Correct it")
    study_app.crash()
    restarted = start()
    restarted.click("Restore them")
    assert get_liver_weight(restarted) == 1.23
    create_study_frame()[::-1].to_csv(tmp_path / "study.csv", index=False)
    restarted.menu("Reload")
    assert get_liver_weight(restarted) == 1.23
    create_study_frame().replace(1230, 1.32).to_csv(tmp_path / "study.csv", index=False)
    restarted.menu("Reload")
    assert get_liver_weight(restarted) == 1.32 and "not applied" in restarted.messages["warnings"]
    assert [entry.what for entry in restarted.session.verdicts.review.log] == ["cell", "source", "source"]


def test_the_command_line_takes_corrections_with_the_verdicts(study_app, tmp_path):
    study_app.click("Correct it")
    study_app.export("Save project", tmp_path / "study.oddsift")
    repeated = format_repeat_command(study_app.session.project())
    assert run_oddsift(*repeated.split()[1:], cwd=tmp_path).returncode == 0
    create_study_frame()[::-1].to_csv(tmp_path / "study.csv", index=False)
    (documented,) = re.findall("^oddsift (.*)", (ROOT / "docs" / "corrections.md").read_text("utf-8"), re.MULTILINE)
    process = run_oddsift(*documented.split(), "--analyst", "Bo", "--out", "later.oddsift", cwd=tmp_path)
    assert "1 correction" in process.stdout and "M05" not in process.stdout, process.stderr
    assert pd.read_csv(tmp_path / "cleaned.csv")["Liver (g)"].max() < 2
    assert [entry.analyst for entry in load_project(tmp_path / "later.oddsift").review.log] == ["", "Bo"]


def test_a_note_straight_after_a_verdict_is_about_the_judged_item(study_app):
    first, second, third = study_app.session.result.order[:3].tolist()
    study_app.press("X", "N")
    QTest.keyClicks(QApplication.focusWidget(), "clot\r")
    assert study_app.session.selection.current == second
    study_app.press("K", "Down", "Up", "N")
    QTest.keyClicks(QApplication.focusWidget(), "fine\r")
    assert study_app.session.verdicts.review.notes == {first: "clot", third: "fine"}


def test_the_list_of_causes_can_be_edited(study_app):
    study_app.press("X", "Up")
    select_cause(study_app, "Edit this list…")
    study_app.dialog().lines.setPlainText("Haemolysed, badly\n\n Clot ")
    study_app.answer("Save")
    select_cause(study_app, "Clot")
    assert load_causes() == ["Haemolysed, badly", "Clot"] and list(
        study_app.session.verdicts.review.causes.values()
    ) == ["Clot"]


def test_messages_take_turns_under_the_header_and_another_sheet_is_one_click_away(app, tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        create_study_frame().to_excel(book, sheet_name="March", index=False)
        create_study_frame()[:20].to_excel(book, sheet_name="April", index=False)
    app.drop(tmp_path / "book.xlsx")
    top = app.workspace.header.mapTo(app.window, app.workspace.header.pos())
    app.export("Ranking", tmp_path / "ranking.csv")
    assert [name for name, banner in app.window.banners.shown.items() if banner.isVisible()] == ["exported"]
    app.click("1 other warning")
    app.click("Read “April”")
    assert (app.session.dataset.source.sheet, len(app.session.result)) == ("April", 20)
    assert not app.messages
    assert app.workspace.header.mapTo(app.window, app.workspace.header.pos()) == top


def test_long_names_keep_the_parts_in_which_they_differ():
    names = [f"2024_liver_cohort_{mouse}_section_{cut}_stained" for mouse in ("Anna", "Bert", "Carl") for cut in "12"]
    fitter = NameFitter(pd.Index(names))
    short = [fitter.fitted(name, lambda text: len(text) <= 12) for name in names]
    assert len(set(short)) == len(names) and max(map(len, short)) <= 12
