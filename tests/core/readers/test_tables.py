"""Column roles, layouts, workbooks, arrays and joined files."""

import datetime
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xlwt

from oddsift.errors import OddsiftError
from oddsift.readers import describe, fingerprint, read
from reader_samples import (
    NAMES,
    assert_is_table,
    create_serum_table,
    format_csv_lines,
    format_import_log,
    read_lines,
    write_text_file,
)

TABLE = create_serum_table()
RNG = np.random.default_rng(1)
COUNTS = RNG.choice(1000, 30, replace=False)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Nr", range(1, 31)),
        ("Order of arrival", RNG.permutation(30)),
        ("mouse id", COUNTS),
        ("Balance_equipment_ID", RNG.choice([1028, 1029], 30)),
        ("Batch", RNG.integers(1, 4, 30)),
        ("PlateNumber", RNG.integers(1, 4, 30)),
        ("class", RNG.integers(0, 2, 30)),
        ("Tag", [f"{count:04d}" for count in COUNTS]),
        ("Assay date", 20240100 + RNG.integers(1, 28, 30)),
        ("Born", [f"2024-01-{day + 1:02d}" for day in range(30)]),
        ("Diluted", RNG.choice(["1:10", "1:20"], 30)),
        ("Dilution", [1.5] * 30),
        ("Genotype", RNG.choice(["WT", "KO"], 30)),
    ],
)
def test_what_is_not_a_measurement(tmp_path, name, values):
    dataset = read_lines(tmp_path, format_csv_lines(TABLE.assign(**{name: list(values)})))
    assert_is_table(dataset, TABLE)
    assert dataset.roles[name] == "annotation"
    assert name in format_import_log(dataset)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Platelets", COUNTS),
        ("Colonies", np.sort(COUNTS)),
        ("Cell number", COUNTS),
        ("Number of pups", RNG.integers(0, 9, 30)),
        ("Mouse weight", RNG.integers(20, 30, 30)),
        ("NO", COUNTS),
        ("Volume", [100] * 29 + [1000]),
        ("Latency", [f"0:{minute:02d}:10" for minute in RNG.integers(0, 60, 30)]),
    ],
)
@pytest.mark.parametrize("place", [0, 5])
def test_what_is_a_measurement(tmp_path, name, values, place):
    table = TABLE.copy()
    table.insert(place, name, values)
    dataset = read_lines(tmp_path, format_csv_lines(table))
    assert set(dataset.content.names) == {name, *NAMES}
    assert list(dataset.ids) == list(TABLE["Sample"])


@pytest.mark.parametrize(
    "ids",
    [
        [f"{number:03d}" for number in COUNTS],
        [f"{day + 1}-Mar" for day in range(30)],
        [f"1.{number}" for number in range(30)],
        [str(10**18 + number) for number in COUNTS.tolist()],
        ["NA", "1E5", "=1+1", *(f"x{number}" for number in range(27))],
        [f"S{number // 3}" for number in range(30)],
    ],
)
def test_ids_stay_as_typed_and_distinct(tmp_path, ids):
    table = TABLE.assign(Sample=ids).rename(columns={"Sample": "Sample ID"})
    dataset = read_lines(tmp_path, format_csv_lines(table))
    assert_is_table(dataset, table)
    assert list(dataset.columns["Sample ID"]) == ids


def test_a_category_called_na_stays(tmp_path):
    regions = ["NA", "EU", "NA", "AS", "NA"] * 6
    dataset = read_lines(tmp_path, format_csv_lines(TABLE.assign(Region=regions)), categories=["Region"])
    assert list(dataset.columns["Region"]) == regions
    assert dataset.content.levels == {"Region": ("AS", "EU", "NA")}
    assert dataset.content.values[:4, -1].tolist() == [2, 1, 2, 0]


def test_text_is_analysed_only_where_nothing_else_can_be(tmp_path):
    table = TABLE[["Sample"]].assign(Colour=RNG.choice(["red", "blue"], 30), Size=RNG.choice(["S", "L"], 30))
    assert tuple(read_lines(tmp_path, format_csv_lines(table)).content.levels) == ("Colour", "Size")


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"measurements": ["protein", "5"]}, (NAMES[1], "Urea")),
        ({"measurements": "*a"}, ("Na", "Urea")),
        ({"ignore": ["Na"], "include": ["Batch"]}, ("Calcium", NAMES[1], "Urea", "Batch")),
        ({"id": "Calcium"}, tuple(NAMES[1:])),
    ],
)
def test_the_user_can_set_roles(tmp_path, options, names):
    dataset = read_lines(tmp_path, format_csv_lines(TABLE.assign(Batch=[1, 2] * 15)), **options)
    assert dataset.content.names == names
    assert read(dataset.source.paths, json.loads(json.dumps(dataset.source.options))).content.names == names


def test_a_column_that_does_not_exist_is_rejected_with_the_available_names(tmp_path):
    with pytest.raises(OddsiftError, match="no column “Zinc”.*“Calcium”"):
        read_lines(tmp_path, format_csv_lines(TABLE), id="Zinc")


def test_rows_can_be_filtered(tmp_path):
    table = TABLE.assign(Sex=["f", "m"] * 15)
    dataset = read_lines(tmp_path, format_csv_lines(table), where=["sex=F", "Na >= 140", "Sample!=S001"])
    assert_is_table(dataset, TABLE[(table["Sex"] == "f") & (table["Na"] >= 140) & (table.index > 0)])


def test_samples_in_columns_chosen_by_pattern(tmp_path):
    turned = TABLE.set_index("Sample").T.add_prefix("LFQ ").rename_axis("Protein").reset_index()
    turned.insert(1, "Score", [1.5, 2.5, 3.5, 9.0])
    turned.iloc[0, 2] = 0
    expected = TABLE.assign(Sample="LFQ " + TABLE["Sample"], Calcium=[np.nan, *TABLE["Calcium"][1:]])
    assert_is_table(
        read_lines(tmp_path, format_csv_lines(turned), orientation="columns", measurements="LFQ", missing="0"), expected
    )


def test_a_long_table_is_pivoted(tmp_path):
    long = TABLE.assign(Sex=["f", "m"] * 15).melt(["Sample", "Sex"], var_name="Analyte").drop(index=31)
    expected = TABLE.copy()
    expected.loc[1, NAMES[1]] = np.nan
    dataset = read_lines(tmp_path, format_csv_lines(long))
    assert_is_table(dataset, expected)
    assert list(dataset.columns["Sex"]) == ["f", "m"] * 15
    renamed = format_csv_lines(long.rename(columns={"Analyte": "What"}))
    assert len(read_lines(tmp_path, renamed)) == 119
    assert_is_table(read_lines(tmp_path, renamed, orientation="long"), expected)
    with pytest.raises(OddsiftError, match="one row for each pair"):
        read_lines(tmp_path, [*renamed, renamed[1]], orientation="long")


def test_similar_tables_are_joined_by_column_name(tmp_path):
    write_text_file(tmp_path / "day 2.csv", format_csv_lines(TABLE[:10].assign(Dose=1)))
    write_text_file(
        tmp_path / "day 10.txt", format_csv_lines(TABLE[10:].assign(Dose=5).iloc[:, ::-1], sep=";", decimal=",")
    )
    write_text_file(tmp_path / "mice.csv", ["Cage,Food", "a,1.5", "b,2.5"])
    write_text_file(tmp_path / "ranking.csv", ["rank,id,position,score", "1,a,2,0.5", "2,b,1,0.25"])
    dataset = read(tmp_path)
    assert_is_table(dataset, TABLE)
    assert dataset.columns["Dose"].tolist() == [1] * 10 + [5] * 20
    assert list(dataset.columns["File"]) == ["day 2.csv"] * 10 + ["day 10.txt"] * 20
    assert {entry.name for entry in dataset.receipt.skipped} == {"mice.csv", "ranking.csv"}
    assert len(read([tmp_path / "day 2.csv", tmp_path / "day 10.txt"])) == 30


def test_an_annotation_table_is_joined_by_id(tmp_path):
    sheet = pd.DataFrame({"Strain": [f"strain {n % 3}" for n in range(30)], "Tube": TABLE["Sample"], "Na": range(30)})
    path = write_text_file(tmp_path / "sheet.csv", format_csv_lines(sheet[:0:-1]))
    dataset = read_lines(tmp_path, format_csv_lines(TABLE), annotations=path)
    assert_is_table(dataset, TABLE)
    assert list(dataset.columns["Strain"][1:]) == list(sheet["Strain"][1:])
    assert dataset.annotations == ["Strain", "Na (2)"]
    assert "1 item (“S001”)" in format_import_log(dataset, warnings_only=True)
    assert dataset.source.sha256 == fingerprint(dataset.source.paths)
    assert_is_table(read(dataset.source.paths, dataset.source.options), TABLE)


@pytest.mark.parametrize(("engine", "name"), [("xlsxwriter", "t.xlsx"), ("odf", "t.ods"), ("openpyxl", "t.xls")])
def test_a_workbook_by_its_content(tmp_path, engine, name):
    with (tmp_path / name).open("wb") as stream, pd.ExcelWriter(stream, engine=engine) as book:
        pd.DataFrame({"Notes": ["Thawed once."]}).to_excel(book, sheet_name="About", index=False)
        TABLE.assign(Born=datetime.datetime(2024, 3, 1)).to_excel(
            book, sheet_name="All", index=False, startrow=3, startcol=1
        )
        TABLE[:5].to_excel(book, sheet_name="Repeats", index=False)
    dataset = read(tmp_path / name)
    assert_is_table(dataset, TABLE)
    assert dataset.columns["Born"][0] == "2024-03-01"
    assert "Repeats" in format_import_log(dataset, warnings_only=True)
    assert_is_table(read(tmp_path / name, {"sheet": "Repeats"}), TABLE[:5])


def test_an_old_workbook_with_numbers_stored_as_text(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for row, cells in enumerate([TABLE.columns, *TABLE.to_numpy()]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, str(cell).replace(".", ",") if column == 1 else cell)
    book.save(tmp_path / "t.xls")
    assert_is_table(read(tmp_path / "t.xls"), TABLE)


def test_frames_and_arrays_are_read_and_left_as_they_were():
    assert_is_table(read(TABLE), TABLE)
    assert_is_table(read(TABLE.set_index("Sample")), TABLE)
    assert_is_table(read(TABLE.astype(object)), TABLE)
    assert_is_table(read(TABLE[::-2]), TABLE[::-2])
    values = TABLE[NAMES].to_numpy(copy=True)
    values[2, 1] = np.inf
    assert np.isnan(read(values).content.values[2, 1])
    assert np.isinf(values[2, 1])


def test_the_labels_in_an_npz_file_are_annotations(tmp_path):
    np.savez(tmp_path / "t.npz", X=TABLE[NAMES].to_numpy(), y=RNG.random(30))
    dataset = read(tmp_path / "t.npz")
    np.testing.assert_array_equal(dataset.content.values, TABLE[NAMES])
    assert dataset.annotations == ["y"]


def test_pickles_are_not_loaded(tmp_path):
    np.save(tmp_path / "t.npy", np.array([{"a": 1}], object))
    with pytest.raises(OddsiftError, match="t.npy.*plain numbers"):
        read(tmp_path / "t.npy")


def test_describe_is_json(tmp_path):
    found = json.loads(json.dumps(describe(read_lines(tmp_path, [*format_csv_lines(TABLE), "Mean,1,2,3,4"]))))
    assert (found["kind"], found["items"], found["measurements"], found["id"]) == ("table", 30, NAMES, "Sample")
    assert found["skipped"] == [{"name": "Row 32 (Mean)", "why": "a summary of other rows"}]


def test_a_directory_fingerprint_depends_only_on_its_data(tmp_path):
    write_text_file(tmp_path / "a.csv", format_csv_lines(TABLE))
    before = fingerprint([tmp_path])
    write_text_file(tmp_path / "report.html", "saved beside the data")
    assert fingerprint([tmp_path]) == before
    write_text_file(tmp_path / "a.csv", format_csv_lines(TABLE[1:]))
    assert fingerprint([tmp_path]) != before


def test_only_what_is_needed_is_imported(tmp_path):
    script = f"""
import sys
sys.path[:0] = {sys.path!r}
import oddsift.readers.options
assert "numpy" not in sys.modules
oddsift.readers.read({str(write_text_file(tmp_path / "t.csv", format_csv_lines(TABLE)))!r})
assert not {{"networkx", "tifffile", "scipy", "PIL", "python_calamine"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("name", ["", "Unnamed: 0", "Tier-Nr", "Ear tag"])
def test_numbers_that_name_the_rows(tmp_path, name):
    dataset = read_lines(tmp_path, format_csv_lines(TABLE.assign(Sample=COUNTS).rename(columns={"Sample": name})))
    assert_is_table(dataset, TABLE.assign(Sample=COUNTS))


WIDE = ["Control,Drug A,Drug B", *(f"1{row}.5,2{row}.5,3{row}.5" for row in range(6))]


@pytest.mark.parametrize("choice", [{"ignore": "Drug A"}, {"measurements": ["Control", "Drug B"]}])
def test_columns_can_be_left_out_where_each_cell_is_an_item(tmp_path, choice):
    dataset = read_lines(tmp_path, WIDE, orientation="cells", **choice)
    assert dataset.content.values.ravel().tolist() == [start + row for start in (10.5, 30.5) for row in range(6)]
    assert dataset.annotations == ["Condition"] and "Left out, as you chose: “Drug A”" in format_import_log(dataset)


def test_cells_are_no_curves(tmp_path):
    with pytest.raises(OddsiftError, match="Choose another layout"):
        read_lines(tmp_path, WIDE, orientation="cells", kind="curves")


def test_an_annotation_table_keeps_its_rows_without_numbers(tmp_path):
    doses = {"alpha": "vehicle", "beta": "vehicle", "gamma": "10", "delta": "20", "eta": "20", "blank": "none"}
    sheet = write_text_file(tmp_path / "sheet.csv", ["Study 4", "", "Mouse,Dose", *map(",".join, doses.items())])
    dataset = read(create_serum_table(len(doses)).assign(Sample=list(doses)), {"annotations": sheet})
    assert dict(zip(dataset.ids, dataset.columns["Dose"], strict=True)) == doses
