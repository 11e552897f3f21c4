import pandas as pd
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QFileDialog, QLineEdit

from oddsift.routine.references import list_saved_references
from oddsift_gui.routine import forms, watcher
from routine_samples import create_control_runs, create_runs_with_areas, create_saved_reference, write_table
from window_driver import wait_until


@pytest.fixture
def reference():
    return create_saved_reference(create_control_runs(40), "R&D <b>QC")


def get_visible_dialog(window):
    return next(dialog for dialog in window.findChildren(QDialog) if dialog.isVisible())


def test_good_data_is_saved_and_then_offered_even_for_one_run(app, tmp_path):
    app.drop(write_table(create_control_runs(40), tmp_path / "good.csv"))
    app.menu("Save as a reference")
    app.dialog().name.setText("a/b")
    app.answer("Save")
    assert "without /" in app.dialog().problem.text()
    app.dialog().name.setText("HPLC")
    app.answer("Save")
    app.drop(write_table(create_runs_with_areas([9]), tmp_path / "today.csv"))
    app.click("Compare with “HPLC”")
    assert app.session.result.flagged.tolist() == [True] and app.workspace.header.compare.text().endswith("HPLC")
    assert "1 item went into" in app.messages["reference"] and "Peak area (1-3s)" in app.messages["reference"]
    app.click("Control charts")
    assert app.window.routine.window.panel.chart.chart.values.tolist() == [2540]


def test_only_a_chosen_comparison_is_entered_and_a_reload_adds_the_new_rows(reference, app, tmp_path):
    runs = create_control_runs(12, seed=1, first=100)
    app.drop(write_table(runs[:10], tmp_path / "april.csv"))
    assert reference.name in app.messages["reference"] and not reference.history.results().total
    app.click("Compare with “R&&D")
    write_table(runs, tmp_path / "april.csv")
    app.menu("Reload")
    assert reference.history.results().total == 12
    app.drop(write_table(runs[:1].drop(columns="Peak area"), tmp_path / "other.csv"))
    assert "reference" not in app.messages


def test_a_finding_shows_its_chart_and_a_file_opens_against_the_reference(reference, app, tmp_path):
    runs = create_runs_with_areas([0, 0.5, -0.5, 5])
    runs.loc[1, "Width µm"] = 7
    app.drop(write_table(runs, tmp_path / "april.csv"))
    app.menu("Compare with a saved reference")
    app.answer("R&&D")
    app.menu("Close")
    app.click("Routine checks")
    routine = app.window.routine.window
    panel = routine.panel
    assert routine.headline.text().endswith("for Peak area") and panel.chart.chart.title == "Peak area"
    panel.findings.setCurrentRow(1)
    assert panel.chart.chart.title == "Width µm" and panel.chart.figure.x.ticks[0][1] == "10 Apr"
    x, y = panel.chart.figure.x.ticks[1][0], 6
    assert panel.chart.get_tooltip_text(QPointF(app.pixel(panel.chart, x, y))).startswith(
        "QC102, in april.csv\n11 Apr 2024\n7.0"
    )
    app.menu("Charts and findings as PDF", routine)
    routine.findChild(QFileDialog).findChild(QLineEdit, "fileNameEdit").setText(str(tmp_path / "charts.pdf"))
    routine.findChild(QFileDialog).accept()
    app.wait_until_idle()
    assert (tmp_path / "charts.pdf").read_bytes().startswith(b"%PDF")
    panel.files.activated.emit(panel.files.model().index(0, 0))
    app.wait_until_idle()
    assert app.session.result.reference_name == reference.name


def test_renaming_and_removing(reference, app):
    app.menu("References and control charts")
    routine = app.window.routine.window
    app.click("Rename", routine)
    QTest.keyClicks(get_visible_dialog(routine).name, "Column 2")
    QTest.keyClick(get_visible_dialog(routine).name, Qt.Key.Key_Return)
    app.wait_until_idle()
    assert routine.names.currentItem().text() == "Column 2"
    for answer, remaining_count in [("Keep it", 1), ("Remove", 0)]:
        app.click("Remove…", routine)
        app.click(answer, get_visible_dialog(routine))
        assert len(list_saved_references()) == routine.names.count() == remaining_count


def test_watching_a_directory(reference, app, tmp_path, monkeypatch):
    notices = []
    monkeypatch.setattr(forms, "SETTLING_TIMES", {0.0: "no time"})
    monkeypatch.setattr(
        watcher, "Notifier", lambda _, real=watcher.Notifier: real(lambda *arguments: notices.append(arguments))
    )
    (inbox := tmp_path / "inbox").mkdir()
    app.menu("Watch a folder")
    routine = app.window.routine.window
    get_visible_dialog(routine).folder.setText(str(tmp_path / "nowhere"))
    get_visible_dialog(routine).log.setText("log.csv")
    app.click("Start watching", get_visible_dialog(routine))
    wait_until(lambda: "cannot be watched" in app.messages.get("watch ended", ""))
    app.click("Watch a folder", routine)
    get_visible_dialog(routine).folder.setText(str(inbox))
    app.click("Start watching", get_visible_dialog(routine))
    (inbox / "damaged.csv").write_bytes(b"\0\1\2")
    write_table(create_runs_with_areas([0, 9]), tmp_path / "a.csv").rename(inbox / "a.csv")
    wait_until(lambda: notices and len(routine.panel.files.text.rows) == 2)
    assert app.window.routine.status.text() == "Watching “inbox”: 1 file judged, 1 flagged, 1 not judged"
    assert "QC102 stands out" in notices[0][1] and "watch ended" not in app.messages
    assert len(pd.read_csv(inbox / "log.csv")) == len(routine.panel.chart.chart.values) == 2
    app.click("Open it")
    assert app.session.result.flagged.tolist() == [False, True] and reference.history.results().total == 2
    assert not app.window.close()
    app.answer("Stop and quit")
    assert not app.window.isVisible()


def test_a_damaged_history_exports_no_other_references_charts(reference, app):
    (create_saved_reference(create_control_runs(30), "Zinc").folder / "history.sqlite").write_text("no database " * 20)
    app.click("Routine checks")
    routine = app.window.routine.window
    routine.names.setCurrentRow(1)
    app.wait_until_idle()
    app.menu("Charts and findings as PDF", routine)
    assert routine.headline.text() == "The history cannot be shown" and not routine.findChild(QFileDialog)


def test_identical_failing_controls_can_be_opened_and_compared(app, tmp_path):
    create_saved_reference(create_control_runs(40)[["Run", "Peak area"]])
    app.drop(write_table(create_runs_with_areas([9, 9, 9])[["Run", "Peak area"]], tmp_path / "today.csv"))
    app.click("Compare with “HPLC”")
    assert app.session.result.flagged.tolist() == [True] * 3
