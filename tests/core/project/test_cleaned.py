"""The cleaned data keeps the source cells and their layout, without the excluded items."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

import oddsift
from oddsift.project import Project, Review, export_cleaned, load_project, save_project

RNG = np.random.default_rng(0)


def export_without(path, excluded, suffix=".csv", **options):
    """Export the cleaned data through a saved project, which must hold everything that the export needs."""
    result, directory = oddsift.scan(path, **options), path.parent
    review = Review(len(result))
    review.mark(np.flatnonzero(result.dataset.ids.isin(excluded)), "exclude")
    assert len(review.find_items_with_verdict("exclude")) == len(excluded)
    save_project(Project(result, review), directory / "p.oddsift")
    export_cleaned(load_project(directory / "p.oddsift"), directory / f"clean{suffix}")
    return directory / f"clean{suffix}"


def clean_lines(lines, excluded, directory, **options):
    (directory / "t.csv").write_text("\n".join(lines) + "\n", "utf-8")
    return export_without(directory / "t.csv", excluded, **options).read_text("utf-8-sig").splitlines()


def draw_numbers(count, mark="."):
    return [f"{value:.2f}".replace(".", mark) for value in RNG.normal(5, 1, count)]


def test_titles_units_codes_and_decimal_commas_stay(tmp_path):
    rows = [";".join([f"M{n}", *draw_numbers(2, ",")]) for n in range(12)]
    lines = ["Serum, run 4", "", "Tier;Ca;Na", ";mmol/l;mmol/l", *rows, "M20;OVRFLW;>3,5", '"M;21";4,10;n.d.']
    assert clean_lines(lines, ["M3"], tmp_path) == [line for line in lines if not line.startswith("M3;")]


def test_rows_that_a_condition_filtered_out_are_removed(tmp_path):
    lines = ["Mouse,Sex,Ca", *(f"M{n},{'FM'[n % 2]},{draw_numbers(1)[0]}" for n in range(12))]
    assert clean_lines(lines, ["M2"], tmp_path, where="Sex=F") == [lines[0], lines[1], *lines[5::2]]


def test_excluding_a_curve_in_a_column_removes_the_column(tmp_path):
    rows = [["Wavelength (nm)", *"ABCDEF"], *([str(400 + 2 * n), *draw_numbers(6)] for n in range(20))]
    rows[5][1] = ""
    after = clean_lines(list(map(",".join, rows)), ["C"], tmp_path, crop_from=410)
    assert after == [",".join(row[:3] + row[4:]) for row in rows]


def test_excluding_a_curve_in_a_long_table_removes_its_rows(tmp_path):
    lines = [
        "Well,Time (h),OD",
        *(f"{well},{hour},{draw_numbers(1)[0]}" for hour in range(9) for well in ("A1", "A2", "B1", "B2")),
    ]
    assert clean_lines(lines, ["B1"], tmp_path) == [line for line in lines if not line.startswith("B1")]


def test_a_well_is_emptied_and_its_plate_keeps_its_shape(tmp_path):
    rows = [["", *map(str, range(1, 13))], *([letter, *draw_numbers(12)] for letter in "ABCDEFGH")]
    after = clean_lines(list(map(",".join, rows)), ["C5"], tmp_path)
    rows[3][5] = ""
    assert after == list(map(",".join, rows))


def test_a_distance_matrix_stays_square(tmp_path):
    points = RNG.normal(size=6)
    matrix = pd.DataFrame(np.abs(points - points[:, None]).round(3), list("abcdef"), list("abcdef"))
    assert (
        clean_lines(matrix.to_csv().splitlines(), ["c"], tmp_path)
        == matrix.drop(index="c", columns="c").to_csv().splitlines()
    )


@pytest.mark.parametrize("shift", [0, 0.3])
def test_a_directory_of_curves_keeps_each_files_own_points(shift, tmp_path):
    (directory := tmp_path / "spectra").mkdir()
    files = {
        f"s{n}.csv": [f"{400 + 2 * index + shift * n:g},{value}" for index, value in enumerate(draw_numbers(30))]
        for n in range(12)
    }
    for name, rows in files.items():
        (directory / name).write_text("\n".join(["Wavelength,Absorbance", *rows]) + "\n")
    expected = [f"{name},{row}" for name, rows in files.items() if name != "s2.csv" for row in rows]
    assert export_without(directory, ["s2.csv"]).read_text("utf-8-sig").splitlines() == [
        "File,Wavelength,Absorbance",
        *expected,
    ]


def test_a_workbooks_dates_times_and_numbers_keep_their_types(tmp_path):
    book, start = openpyxl.Workbook(), datetime.datetime(2024, 3, 1)
    rows = [("Mouse", "Date", "At", "Fasted", "Tag", "Ca")]
    rows += [
        (f"M{n}", start + datetime.timedelta(n / 2), datetime.time(9, n), n > 4, f"00{n}", n + 1 / 7) for n in range(10)
    ]
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    source_rows = list(openpyxl.load_workbook(tmp_path / "t.xlsx").active.values)
    assert (
        list(openpyxl.load_workbook(export_without(tmp_path / "t.xlsx", ["M3"], ".xlsx")).active.values)
        == source_rows[:4] + source_rows[5:]
    )


def test_a_label_written_once_survives_removal_of_its_row_among_replicates_in_columns(tmp_path):
    rows = [",".join([group, f"M{n}", *draw_numbers(3)]) for n, group in enumerate(["Control", "", "", "Drug", "", ""])]
    lines = ["Group,Mouse,Rep 1,Rep 2,Rep 3", *rows]
    assert clean_lines(lines, [], tmp_path, where="Mouse!=M3") == [*lines[:4], f"Drug{lines[5]}", lines[6]]


def test_labels_that_look_like_numbers_stay_text_in_a_workbook(tmp_path):
    clones = ["1E5", *(f"{n}B4" for n in range(11))]
    rows = [[f"1.{n}", clone, *draw_numbers(2)] for n, clone in enumerate(clones, 1)]
    rows[0][2:] = ["1.10", "1E5"]
    (tmp_path / "t.csv").write_text("\n".join(["Sample ID,Clone,Ca,Na", *map(",".join, rows)]))
    written = list(openpyxl.load_workbook(export_without(tmp_path / "t.csv", [], ".xlsx")).active.values)
    assert written[1:] == [(name, clone, float(ca), float(na)) for name, clone, ca, na in rows]
