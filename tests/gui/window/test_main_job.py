import subprocess
import sys

import pandas as pd
import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox

import window_samples
from oddsift import analysis
from oddsift.examples import EXAMPLES
from oddsift_gui import diagnostics
from oddsift_gui.jobs import Job
from window_driver import LEFT, wait_until
from window_samples import OUTLIER_INDEX


def test_open_select_change_method_cancel_and_export(mice, stalled, tmp_path):
    assert mice.workspace.header.headline.text() == "1 of 80 items stands out"
    assert mice.workspace.item.name.text() == f"M{OUTLIER_INDEX}"
    assert "Calcium µM" in mice.workspace.item.reason.text()

    rows = mice.workspace.ranking.list
    QTest.mouseClick(rows.viewport(), LEFT, pos=rows.visualRect(rows.items.index(2, 0)).center())
    third = mice.session.result.order[2]
    assert mice.workspace.item.name.text() == f"M{third}"

    mice.choose(mice.setting("method").editor, "knn")
    assert [member.label for member in mice.session.result.members] == ["Distance to neighbours"]
    assert mice.session.selection.current == third

    stalled()
    mice.choose(mice.setting("method").editor, "mse", wait=False)
    wait_until(mice.window.progress.losses.isVisible)
    mice.click("Cancel")
    assert mice.setting("method").editor.value == mice.session.result.settings["method"] == "knn"

    mice.export("Ranking", tmp_path / "ranking")
    assert pd.read_csv(tmp_path / "ranking.csv")["id"].tolist() == [f"M{item}" for item in mice.session.result.order]


def test_closing_in_the_middle_of_training(mice, stalled):
    stalled()
    mice.choose(mice.setting("method").editor, "mse-eig", wait=False)
    wait_until(mice.window.progress.losses.isVisible)
    assert mice.window.close()
    assert mice.window.jobs.is_idle


def test_a_setting_changed_mid_run_wins(mice, stalled):
    stalled()
    mice.choose(mice.setting("method").editor, "mse", wait=False)
    wait_until(mice.window.progress.losses.isVisible)
    mice.choose(mice.setting("method").editor, "lof")
    assert mice.session.result.settings["method"] == "lof"


def test_selection_and_verdicts_stay_when_the_preliminary_ranking_settles(app, stalled, tmp_path, monkeypatch):
    posted, post = [], Job.post
    monkeypatch.setattr(Job, "post", lambda job, *rest: (posted.append(job), post(job, *rest)))
    release = stalled(when=posted.__contains__)
    app.drop(window_samples.shapes(tmp_path), wait=False)
    wait_until(lambda: app.window.document)
    assert app.workspace.header.headline.text().startswith("Preliminary")
    assert not app.action("Report as PDF").isEnabled()
    app.session.selection.select([3, 4])
    app.menu("Unsure", wait=False)
    release.set()
    app.wait_until_idle()
    assert not app.session.result.preliminary
    assert (
        app.session.selection.items.tolist()
        == app.session.verdicts.review.find_items_with_verdict("unsure").tolist()
        == [3, 4]
    )


@pytest.mark.parametrize("content", [b"", b"\x00\x01\x02" * 100, b"a,b\n1,2\n"], ids=["empty", "binary", "too small"])
def test_a_refused_file_is_named_and_the_open_data_stays(mice, tmp_path, content):
    (tmp_path / "bad.csv").write_bytes(content)
    session = mice.session
    mice.drop(tmp_path / "bad.csv")
    assert "bad.csv" in mice.messages["problem"]
    assert mice.session is session


def test_too_few_items_can_be_judged_against_a_reference(app, tmp_path):
    good = window_samples.table(tmp_path)
    pd.read_csv(good).iloc[[OUTLIER_INDEX - 1, OUTLIER_INDEX]].to_csv(tmp_path / "new.csv", index=False)
    pd.read_csv(good).drop(OUTLIER_INDEX).to_csv(good, index=False)
    app.drop(tmp_path / "new.csv")
    app.click("Compare with a reference")
    app.choose_file(good)
    assert app.session.result.flagged.tolist() == [False, True]
    for title in app.workspace.views.titles:
        assert app.view(title).caption.text()


def test_cancelling_an_opening_keeps_what_was_open(mice, stalled, tmp_path):
    session = mice.session
    stalled(when=lambda job: job.title == "Analysing")
    mice.drop(window_samples.curves(tmp_path), wait=False)
    wait_until(lambda: [job for job in mice.window.jobs.titled_jobs if job.title == "Analysing"])
    mice.click("Cancel")
    assert mice.session is session and not mice.window.progress.isVisible()


def test_a_refused_setting_is_explained_and_starts_nothing(mice):
    field, result = mice.setting("seed"), mice.session.result
    field.editor.clear()
    QTest.keyClicks(field.editor, "many\r")
    assert "whole number" in field.problem.text()
    assert mice.window.jobs.is_idle and mice.session.result is result


def test_an_unexpected_exception_is_logged_and_shown(mice, monkeypatch, caplog):
    monkeypatch.setattr(analysis, "compute_nonlinear_embedding", lambda *_: 1 / 0)
    mice.choose(mice.view("Map").axes, "isomap", wait=False)
    wait_until(lambda: mice.dialog(QMessageBox))
    assert isinstance(mice.crashes.pop(), ZeroDivisionError)
    assert "ZeroDivisionError" in mice.dialog(QMessageBox).detailedText()
    assert [record.name for record in caplog.records if record.exc_info] == [diagnostics.log.name]
    assert mice.view("Scores").plot.figure.collection


def test_pasting_a_table(app, tmp_path):
    QApplication.clipboard().setText(window_samples.table(tmp_path).read_text("utf-8").replace(",", "\t"))
    app.click("Paste a table")
    assert app.workspace.item.name.text() == f"M{OUTLIER_INDEX}"


def test_an_ambiguous_file_is_asked_about(app, tmp_path):
    rows = [f"s{item}\t{1 + item % 7},{100 + item * 13}\t{2 + item % 5},{500 + item * 7}" for item in range(30)]
    (tmp_path / "counts.tsv").write_text("\n".join(["id\ta\tb", *rows]))
    app.drop(tmp_path / "counts.tsv")
    assert app.window.document is None
    app.answer("")
    assert app.session.dataset.content.values[0, 0] in (1.1, 1100)


def test_an_example_and_a_recent_file_open_from_the_start_screen(mice):
    mice.menu("Close")
    example = next(iter(EXAMPLES.values()))
    mice.click(example.title)
    assert mice.session.dataset.kind == example.kind
    mice.menu("Close")
    mice.click("mice.csv")
    assert mice.window.windowTitle().startswith("mice.csv")


def test_the_start_screen_needs_no_heavy_library():
    check = "import sys, oddsift_gui.app; print({'numpy', 'pandas', 'pyqtgraph', 'torch'} & set(sys.modules))"
    code = f"import sys; sys.path[:0] = {sys.path!r}; {check}"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
