from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import oddsift
from engine_samples import run_analysis
from oddsift.data.following import match_datasets
from oddsift.errors import OddsiftError
from oddsift.project import (
    Autosave,
    Project,
    Review,
    export_cleaned,
    list_pending_recoveries,
    load_project,
    save_project,
)
from oddsift.project.corrections import apply_corrections, create_corrections
from oddsift.project.logbook import log_changes
from oddsift.project.marks import merge_reviews, transfer_review
from oddsift.project.record import ReviewMetadata
from oddsift.readers import read
from oddsift.results.finding import Edit
from record_samples import UNIT_ERROR_INDEX, create_study_frame, write_study
from sample_projects import assert_same

LIVER = Edit(UNIT_ERROR_INDEX, "Liver (g)", "1.23")


def create_corrected_review(dataset, *edits):
    review = Review(len(dataset))
    review.correct(create_corrections(dataset, edits, "typo"))
    return review


def create_project(dataset, *edits):
    review = create_corrected_review(dataset, *edits)
    return Project(run_analysis(apply_corrections(dataset, review.corrections), {"method": "knn"}), review)


def test_a_corrected_copy_is_what_a_corrected_file_would_give(tmp_path):
    dataset, frame = read(write_study(tmp_path)), create_study_frame().astype({"Glucose (mM)": object})
    edits = (
        LIVER,
        Edit(0, "Diet", "HFD"),
        Edit(1, "Weight (g)", ""),
        Edit(2, "Mouse", "X"),
        Edit(3, "Glucose (mM)", "<2"),
    )
    for edit in edits:
        frame.loc[edit.item, edit.column] = float(edit.text or "nan") if "(g)" in edit.column else edit.text
    frame.to_csv(tmp_path / "corrected.csv", index=False)
    actual, expected = (
        apply_corrections(dataset, create_corrected_review(dataset, *edits).corrections),
        read(tmp_path / "corrected.csv"),
    )
    assert_same(actual.content, expected.content)
    assert_same(actual.ids, expected.ids)
    pd.testing.assert_frame_equal(
        actual.columns.drop(columns="Glucose (mM)"), expected.columns.drop(columns="Glucose (mM)")
    )
    assert_same(dataset, read(tmp_path / "study.csv"))
    assert apply_corrections(actual, {}) is dataset


@pytest.mark.parametrize(
    ("column", "text", "refusal"),
    [("Liver (g)", "heavy", "not a number"), ("Liver (g)", "1,230", "1230 or 1.230"), ("Mouse", "", "needs an id")],
)
def test_what_a_cell_cannot_hold_is_refused(column, text, refusal, tmp_path):
    with pytest.raises(OddsiftError, match=refusal):
        create_corrected_review(read(write_study(tmp_path)), Edit(UNIT_ERROR_INDEX, column, text))


def test_a_correction_follows_its_item_but_not_into_a_changed_cell(tmp_path):
    old, frame = read(write_study(tmp_path)), create_study_frame()
    review = create_corrected_review(
        old, LIVER, Edit(0, "Weight (g)", "20"), Edit(1, "Weight (g)", "21"), Edit(2, "Diet", "HFD")
    )
    frame.loc[[0, 1], "Weight (g)"] = 30.5, 21
    frame.drop(2)[::-1].to_csv(tmp_path / "study.csv", index=False)
    new = read(tmp_path / "study.csv")
    moved = transfer_review(review, apply_corrections(old, review.corrections), new, match_datasets(old, new))
    dataset = apply_corrections(new, moved.corrections)
    cells = dataset.columns.set_index("Mouse")
    assert (cells.at["M05", "Liver (g)"], *cells.loc[["M01", "M02"], "Weight (g)"]) == (1.23, 30.5, 21)
    (warning,) = [note.text for note in dataset.receipt.notes if note.warning]
    assert "1 correction is not applied" in warning and "M01" in warning and "30.5" in warning
    assert transfer_review(moved, new, old, match_datasets(new, old)).corrections == review.corrections


def test_a_project_and_an_autosave_keep_the_whole_record(tmp_path):
    project = create_project(dataset := read(write_study(tmp_path)), LIVER)
    review = project.review
    review.mark([1], "exclude", cause="Clot")
    review.study = ReviewMetadata("Diet study", "Ana", ("Diet",))
    log_changes(Review(len(review)), review, dataset.ids)
    save_project(project, tmp_path / "study.oddsift")
    reloaded = load_project(tmp_path / "study.oddsift")
    assert_same(reloaded, project)
    assert (
        reloaded.review.log == review.log
        and reloaded.result.dataset.as_read.columns["Liver (g)"][UNIT_ERROR_INDEX] == 1230
    )

    autosave = Autosave(dataset)
    autosave.write(review, Review(len(review)))
    autosave.release()
    restored = list_pending_recoveries()[0].restore(Review(len(review)), dataset)[0]
    assert restored == review and restored.log == review.log


def test_a_project_saved_before_its_corrections_were_analysed_is_scanned_with_them(tmp_path):
    project = create_project(dataset := read(write_study(tmp_path)))
    save_project(replace(project, review=create_corrected_review(dataset, LIVER)), tmp_path / "study.oddsift")
    result = oddsift.scan(tmp_path / "study.oddsift")
    assert (
        project.result.flagged[UNIT_ERROR_INDEX]
        and not result.flagged[UNIT_ERROR_INDEX]
        and "1 correction" in result.headline
    )


def test_merging_keeps_both_sides_corrections_and_notes_a_conflict(tmp_path):
    dataset = read(write_study(tmp_path))
    ours, theirs = (
        create_corrected_review(dataset, LIVER),
        create_corrected_review(dataset, replace(LIVER, text="1.3"), Edit(UNIT_ERROR_INDEX, "Diet", "HFD")),
    )
    result = merge_reviews(Review(len(dataset)), ours, theirs)
    assert [(correction.column, correction.text) for correction in result.corrections[UNIT_ERROR_INDEX]] == [
        ("Diet", "HFD"),
        ("Liver (g)", "1.23"),
    ]
    assert "1.3" in result.note(UNIT_ERROR_INDEX)


def format_csv(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


VALUES = np.random.default_rng(0).integers(100, 999, (8, 3)) / 10
ROWS = format_csv([("id", "a", "same", "b"), *((f"S{index}", a, a, b) for index, (a, b, _) in enumerate(VALUES))])
COLUMNS = format_csv([("name", *(f"S{index}" for index in range(8))), *zip("abc", *VALUES, strict=True)])
LONG = format_csv(
    [("id", "sex", "analyte", "value")]
    + [
        (f"S{index}", "FM"[index % 2], *pair)
        for index, row in enumerate(VALUES)
        for pair in zip("abc", row, strict=True)
    ]
)
WIDE = format_csv([("Control", "Low", "High"), *VALUES])


@pytest.mark.parametrize(
    ("text", "options", "edit", "changes"),
    [
        ("A title\n\n" + ROWS, {}, Edit(2, "same", "1.5"), {(5, 2): "1.5"}),
        (ROWS.replace(",", ";").replace(".", ","), {}, Edit(2, "b", "1.5"), {(3, 3): "1,5"}),
        (COLUMNS, {"orientation": "columns"}, Edit(2, "b", ""), {(2, 3): ""}),
        (LONG, {"orientation": "long"}, Edit(1, "b", "1.5"), {(5, 3): "1.5"}),
        (LONG, {"orientation": "long"}, Edit(1, "sex", "F"), {(4, 1): "F", (5, 1): "F", (6, 1): "F"}),
        (WIDE, {}, Edit(10, "Value", "1.5"), {(3, 1): "1.5"}),
        (WIDE, {}, Edit(10, "Condition", "High"), {}),
    ],
    ids=["rows", "decimal comma", "columns", "long", "long label", "wide", "heading"],
)
def test_the_cleaned_data_differs_in_the_corrected_cell_alone_or_says_why_not(text, options, edit, changes, tmp_path):
    (tmp_path / "data.csv").write_text(text)
    warning = export_cleaned(create_project(read(tmp_path / "data.csv", options), edit), tmp_path / "cleaned.csv")
    separator = ";" if ";" in text else ","
    expected = [line.split(separator) for line in text.splitlines()]
    for (row, column), cell in changes.items():
        expected[row][column] = cell
    assert [
        line.split(separator) for line in (tmp_path / "cleaned.csv").read_text("utf-8-sig").splitlines()
    ] == expected
    assert (edit.column in warning) == (not changes)
    assert (tmp_path / "data.csv").read_text() == text


def test_a_gap_at_the_end_of_a_row_is_filled_and_a_workbook_gets_a_number(tmp_path):
    frame = create_study_frame()
    frame.loc[2, "Liver (g)"] = np.nan
    frame.to_excel(tmp_path / "study.xlsx", index=False)
    (tmp_path / "study.csv").write_text(frame.to_csv(index=False).replace(",\n", "\n"))
    for name in ("study.xlsx", "study.csv"):
        export_cleaned(create_project(read(tmp_path / name), Edit(2, "Liver (g)", "1.1")), tmp_path / "cleaned.xlsx")
        assert (
            pd.read_excel(tmp_path / "cleaned.xlsx", dtype=object, engine="openpyxl")["Liver (g)"].tolist()
            == frame["Liver (g)"].fillna(1.1).tolist()
        )
