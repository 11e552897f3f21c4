"""`--cleaned` removes the excluded items' own cells and no others, and says what it could not bring up to date."""

import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from click.testing import CliRunner

from oddsift.project import load_project
from oddsift_gui.cli.arguments import commands


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_command(*arguments):
    result = CliRunner().invoke(commands, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def export_without(source, item_id, output_name="cleaned.csv", options=()):
    """Export by way of a project, which must store all that the export needs. Return the command's output."""
    Path("verdicts.csv").write_text(f"id,verdict\n{item_id},exclude\n")
    run_command("scan", source, "--verdicts", "verdicts.csv", "--out", "project.oddsift", *options)
    assert load_project("project.oddsift").excluded.sum() == 1
    return run_command("scan", "project.oddsift", "--cleaned", output_name)


def clean_rows(rows, item_id, *options):
    Path("source.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    output = export_without("source.csv", item_id, options=options)
    return [line.split(",") for line in Path("cleaned.csv").read_text("utf-8-sig").splitlines()], output


def make_table(header, prefix, row_count, seed):
    values = np.random.default_rng(seed).normal(25, 2, (row_count, len(header) - 1))
    return [header, *([f"{prefix}{index}", *(f"{value:.2f}" for value in row)] for index, row in enumerate(values))]


def make_curves(prefix, point_count, seed):
    noise = np.random.default_rng(seed).normal(0, 0.1, (point_count, 6))
    rows = [[str(400 + 2 * index), *(f"{index**0.5 + value:.3f}" for value in row)] for index, row in enumerate(noise)]
    return [["Wavelength (nm)", *(f"{prefix}{index}" for index in range(6))], *rows]


def join_side_by_side(left, right):
    left = left + [[""] * len(left[0])] * (len(right) - len(left))
    return [row + ([""] + right[index] if index < len(right) else []) for index, row in enumerate(left)]


MICE = make_table(["Mouse", "Weight", "Length"], "WT", 12, 0)


@pytest.mark.parametrize(
    "other_table",
    [
        make_table(["Mouse", "Weight", "Length"], "KO", 12, 1),
        make_table(["Mouse", "Weight"], "", 12, 1),
        make_table(["Gene", "Ct"], "G", 14, 1),
        make_table(["Standard", "Conc"], "Std", 4, 1),
        [row[1:] for row in make_table(["", "Conc", "OD"], "", 5, 1)],
    ],
)
def test_a_table_beside_the_analysed_one_keeps_its_cells(other_table):
    rows = join_side_by_side(MICE, other_table)
    cleaned, output = clean_rows(rows, "WT1", "--id", "1", "--orientation", "rows")
    rows[2][:3] = [""] * 3
    assert cleaned == rows and "another table" in output


@pytest.mark.parametrize(
    "more_columns",
    [
        make_table(["Mouse", "Glucose"], "WT", 12, 1),
        [row[1:] for row in make_table(["", "Glucose", "Insulin"], "", 12, 1)],
        [["Remark"], [""], ["bitten"]],
    ],
)
def test_an_items_values_beyond_a_blank_column_go_with_it(more_columns):
    rows = join_side_by_side(MICE, more_columns)
    cleaned, output = clean_rows(rows, "WT1", "--id", "1", "--orientation", "rows")
    assert cleaned == rows[:2] + rows[3:] and "another table" not in output


def test_metadata_above_and_a_block_below_keep_their_cells():
    metadata = [["Instrument", "UV 1"], ["Operator", "Kim", "Lamp", "new"], [""]]
    rows = [*metadata, *make_curves("S", 40, 0), [""], ["After"], *make_curves("T", 30, 1)]
    cleaned, _ = clean_rows(rows, "S0")
    for row in rows[3:44]:
        row[1] = ""
    assert cleaned == rows


def test_a_stale_row_of_means_is_named():
    means = ["Mean", *(f"{np.mean([float(row[index]) for row in MICE[1:]]):.2f}" for index in (1, 2))]
    cleaned, output = clean_rows([*MICE, means], "WT1")
    assert cleaned[-1] == means and "Not recalculated" in output and "“Mean”" in output
    assert "Not recalculated" not in run_command("scan", "source.csv", "--cleaned", "whole.csv")


def test_a_column_of_means_is_stale_only_if_a_part_of_its_row_goes():
    rows = make_table(["Sample", "Rep 1", "Rep 2", "Rep 3"], "S", 8, 0)
    rows = [[*rows[0], "Mean"], *([*row, f"{np.mean(list(map(float, row[1:]))):.2f}"] for row in rows[1:])]
    assert "Not recalculated" not in clean_rows(rows, "S1", "--orientation", "rows")[1]
    run_command("scan", "source.csv", "--orientation", "cells", "--out", "cells.oddsift")
    Path("project.oddsift").unlink()
    replicate_id = load_project("cells.oddsift").dataset.ids[0]
    assert "“Mean”" in clean_rows(rows, f'"{replicate_id}"', "--orientation", "cells")[1]


def test_hidden_rows_and_columns_stay_hidden_or_are_named():
    book = openpyxl.Workbook()
    for row in MICE:
        book.active.append(row)
    book.active.column_dimensions["C"].hidden = book.active.row_dimensions[6].hidden = True
    book.save("source.xlsx")
    assert "text file" not in export_without("source.xlsx", "WT1", "cleaned.xlsx")
    worksheet = openpyxl.load_workbook("cleaned.xlsx").active
    assert [name for name, column in worksheet.column_dimensions.items() if column.hidden] == ["C"]
    assert [worksheet.cell(number, 1).value for number, row in worksheet.row_dimensions.items() if row.hidden] == [
        "WT4"
    ]
    assert "hides: column C and row 6" in run_command("scan", "project.oddsift", "--cleaned", "cleaned.csv")


def test_a_project_does_not_store_filtered_rows():
    rows = [[*row, "Consent" if not index else "withdrawn" if index == 3 else "yes"] for index, row in enumerate(MICE)]
    rows[3][0] = "Confidential"
    rows = join_side_by_side(rows, make_table(["Standard", "Conc"], "Std", 5, 1))
    cleaned, _ = clean_rows(rows, "WT9", "--where", "Consent=yes")
    with zipfile.ZipFile("project.oddsift") as archive:
        stored = b"".join(map(archive.read, archive.namelist()))
    assert b"WT8" in stored and b"Confidential" not in stored and b"withdrawn" not in stored
    rows[3][:4] = [""] * 4
    assert cleaned == rows[:10] + rows[11:]
