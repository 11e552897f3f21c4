"""The methods paragraph and the record say who decided what, and in which order."""

from PySide6.QtWidgets import QApplication

from oddsift.project import load_project
from oddsift_gui.widgets.record_forms import CellForm
from record_samples import MASKING_OUTLIER_INDEX, UNIT_ERROR_INDEX, write_study
from window_review import give_verdict


def copy_methods(app):
    app.window.document.exports.copy_methods()
    return QApplication.clipboard().text().splitlines()[0]


def test_verdicts_on_flagged_and_other_items_are_counted_apart(app, tmp_path):
    app.drop(write_study(tmp_path))
    assert app.session.result.flagged.nonzero()[0].tolist() == [UNIT_ERROR_INDEX, MASKING_OUTLIER_INDEX]
    give_verdict(app, "X", "M01")
    give_verdict(app, "K", "M02")
    other_items = "Of the items that it did not flag, we excluded 1 and kept 1."
    assert copy_methods(app).endswith(f"This flagged 2 items. {other_items}")
    give_verdict(app, "X", "M14")
    assert copy_methods(app).endswith(f"2 items, of which we excluded 1 and gave no verdict on 1. {other_items}")
    app.click("Run again without")
    assert copy_methods(app).endswith("The screening was fitted without 2 items that we had set aside.")


def test_an_accepted_fix_is_recorded_as_a_proposal_made_after_a_screening(app, tmp_path):
    app.drop(write_study(tmp_path))
    app.click("Correct it")
    assert "After a first screening we corrected 1 entry (as Oddsift proposed), and screened" in copy_methods(app)
    assert app.view("Record").table.text.rows[0][-1].startswith("Accepted Oddsift's proposal: ")
    app.export("Save project", tmp_path / "study.oddsift")
    review = load_project(tmp_path / "study.oddsift").review
    assert review.log[-1].is_proposed and review.corrections[UNIT_ERROR_INDEX][0].is_proposed


def test_editing_an_accepted_fix_makes_it_the_analysts_own(app, tmp_path):
    app.drop(write_study(tmp_path))
    app.click("Correct it")
    CellForm(app.session, UNIT_ERROR_INDEX, "Liver (g)", app.window).open()
    app.dialog().value.setText("1.32")
    app.answer("Correct")
    entry = app.session.verdicts.review.log[-1]
    assert (entry.new, entry.why, entry.is_proposed) == ("1.32", "", False) and "proposed" not in copy_methods(app)
