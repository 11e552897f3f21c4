import csv
from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pytest

from oddsift.errors import OddsiftError
from oddsift.project import export_cleaned, export_coordinates, export_ranking, spreadsheets
from oddsift.readers import read
from sample_files import ITEM_COUNT, NAMES, OUTLIER_INDEX
from sample_projects import NOTE, assert_same, create_sample_project, create_table_project

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", '=HYPERLINK("x")', "-cmd|'/c calc'!A0"]
NON_FORMULAS = ["-3.5", "-1,5", "+2e-3", "-12 %", "-", "+/-", "a=b", "µ°样品", "<r><t>x</t></r>", "{=A1}", "mailto:a"]
TEXTS = (FORMULAS + NON_FORMULAS + ["text"] * ITEM_COUNT)[:ITEM_COUNT]
READERS = {".csv": pd.read_csv, ".xlsx": partial(pd.read_excel, engine="openpyxl")}


@pytest.mark.parametrize("suffix", READERS)
def test_the_ranking_has_every_item_with_its_verdict_and_original_columns(suffix, tmp_path):
    project = create_table_project(tmp_path)
    export_ranking(project, tmp_path / f"r{suffix}")
    ranking, original = READERS[suffix](tmp_path / f"r{suffix}"), pd.read_csv(tmp_path / "table.csv")

    ranking_columns = [
        "rank",
        "id",
        "position",
        "score",
        "flagged",
        "type",
        "reason",
        "verdict",
        "note",
        "p",
        "q",
        "worth_a_look",
    ]
    assert list(ranking) == [*ranking_columns, *original]
    assert ranking["rank"].tolist() == list(range(1, ITEM_COUNT + 1))
    assert ranking.loc[0, ["id", "position", "flagged", "verdict", "note"]].tolist() == [
        "S08",
        8,
        True,
        "exclude",
        NOTE,
    ]
    by_position = ranking.sort_values("position", ignore_index=True)
    np.testing.assert_allclose(by_position["score"], project.result.scores, rtol=1e-7)
    pd.testing.assert_frame_equal(by_position[list(original)], original)


def test_an_original_column_keeps_its_values_when_its_name_is_taken(tmp_path):
    export_ranking(create_table_project(tmp_path, note="a", **{"note (original)": "b"}), tmp_path / "r.csv")
    first = pd.read_csv(tmp_path / "r.csv").iloc[0]
    assert first[["note", "note (original) (original)", "note (original)"]].tolist() == [NOTE, "a", "b"]


def test_csv_escapes_formulas_and_no_other_text(tmp_path):
    project = create_table_project(tmp_path, **{"=remark": TEXTS})
    project.review.mark([0], note="\t=2+2")
    export_ranking(project, tmp_path / "r.csv")
    with (tmp_path / "r.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: int(row["position"]))
    assert [row["'=remark"] for row in rows] == [f"'{text}" if text in FORMULAS else text for text in TEXTS]
    assert rows[0]["note"] == "'\t=2+2"
    assert float(rows[0]["Δ temperature (°C)"]) < 0


def test_a_workbook_holds_text_exactly_and_as_text(tmp_path):
    export_cleaned(create_table_project(tmp_path, **{"=remark": TEXTS}), tmp_path / "r.xlsx")
    book = openpyxl.load_workbook(tmp_path / "r.xlsx")
    cells = list(book["Cleaned data"].columns)[-1]
    numbers = {"-3.5": -3.5, "-1,5": -1.5, "+2e-3": 0.002}  # as a spreadsheet would have read the file
    assert [cell.value for cell in cells] == [
        "=remark",
        *(numbers.get(text, text) for text in np.delete(TEXTS, OUTLIER_INDEX)),
    ]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None), ("n", None)}
    assert dict(book["About"].values)["Data"] == "table.csv"


def test_a_table_beyond_excels_limits_is_split_into_sheets(tmp_path, monkeypatch):
    monkeypatch.setattr(spreadsheets, "MAX_EXCEL_ROWS", 21)
    monkeypatch.setattr(spreadsheets, "MAX_EXCEL_COLUMNS", 10)
    project = create_table_project(tmp_path)
    for name in ("r.xlsx", "r.csv"):
        export_ranking(project, tmp_path / name)
    book = pd.read_excel(tmp_path / "r.xlsx", sheet_name=None, engine="openpyxl")
    sheets = [sheet for title, sheet in book.items() if title.startswith("Ranking")]
    assert [sheet.shape for sheet in sheets] == [(20, 10), (20, 9), (10, 10), (10, 9)]
    joined = pd.concat([sheets[0].merge(sheets[1]), sheets[2].merge(sheets[3])], ignore_index=True)
    pd.testing.assert_frame_equal(joined, pd.read_csv(tmp_path / "r.csv"), check_dtype=False)


def test_a_text_too_long_for_excel_is_rejected_not_truncated(tmp_path):
    project = create_table_project(tmp_path)
    project.review.mark([OUTLIER_INDEX], note="x" * 40_000)
    with pytest.raises(OddsiftError, match="“r.xlsx” cannot be written: row 2 has a text of 40,000 characters"):
        export_ranking(project, tmp_path / "r.xlsx")
    assert not (tmp_path / "r.xlsx").exists()


def test_a_cleaned_table_is_the_original_without_the_excluded_row(tmp_path):
    export_cleaned(create_table_project(tmp_path, gap=[np.nan, 1.25, 3] * 10), tmp_path / "clean.csv")
    expected = pd.read_csv(tmp_path / "table.csv").drop(OUTLIER_INDEX).reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "clean.csv"), expected)


@pytest.mark.parametrize(
    ("kind", "field", "axes"), [("curves", "values", [0]), ("shapes", "points", [0]), ("distances", "matrix", [0, 1])]
)
def test_cleaned_data_opens_again_as_the_same_data(kind, field, axes, tmp_path):
    project = create_sample_project(kind, tmp_path, method="knn")
    export_cleaned(project, tmp_path / "clean.csv")
    expected = np.array(getattr(project.result.dataset.content, field))
    for axis in axes:
        expected = np.delete(expected, OUTLIER_INDEX, axis)
    reloaded = read(tmp_path / "clean.csv")
    assert_same(np.array(getattr(reloaded.content, field)), expected)
    assert list(reloaded.ids) == list(project.result.dataset.ids.delete(OUTLIER_INDEX))


def test_cleaned_images_are_a_list_of_the_files_to_keep(tmp_path):
    export_cleaned(create_sample_project("images", tmp_path, method="knn"), tmp_path / "clean.csv")
    assert [name[:3] for name in pd.read_csv(tmp_path / "clean.csv")["id"]] == list(np.delete(NAMES, OUTLIER_INDEX))


def test_coordinates_are_the_maps(tmp_path):
    project = create_table_project(tmp_path)
    export_coordinates(project, tmp_path / "map.csv")
    frame = pd.read_csv(tmp_path / "map.csv", index_col="id")
    assert list(frame.index) == NAMES
    np.testing.assert_allclose(frame, project.result.embedding, rtol=1e-6)
