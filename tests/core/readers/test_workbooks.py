"""Workbooks whose stored values differ from the displayed ones."""

import numpy as np
import openpyxl
import pytest
import xlsxwriter
import xlwt
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

from oddsift.errors import OddsiftError
from oddsift.readers import read
from reader_samples import assert_is_curves, assert_is_table, create_serum_table, create_spectra, format_import_log

TABLE = create_serum_table(12)


def create_workbook(rows):
    workbook = openpyxl.Workbook()
    workbook.active.title = "Results"
    for row in rows:
        workbook.active.append(list(row))
    return workbook


def create_serum_workbook():
    return create_workbook([TABLE.columns, *TABLE.to_numpy()])


def save_and_read(workbook, directory, **options):
    workbook.save(directory / "book.xlsx")
    return read(directory / "book.xlsx", options)


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
def test_times_may_exceed_24_hours(tmp_path, epoch):
    _, values = create_spectra(points=97)
    workbook = create_workbook(
        [["Time", *(f"A{n}" for n in range(1, 13))], *np.column_stack([np.arange(97) / 48, values.T])]
    )
    workbook.epoch = epoch
    for cell in workbook.active["A"][1:]:
        cell.number_format = "h:mm:ss"
    assert_is_curves(save_and_read(workbook, tmp_path), 1800 * np.arange(97), values)


@pytest.mark.parametrize(
    ("shown_as", "typed", "value"),
    [("0.0%", ">99%", 0.99), ("0%", "<1%", 0.01), ("0%", "85 %", 0.85), ("0.00", "<0.1%", 0.1), ('0.0"%"', "<1%", 1)],
)
def test_a_typed_percentage_is_on_the_scale_of_its_column(tmp_path, shown_as, typed, value):
    workbook = create_workbook(
        [["Sample", "Viability"], *([f"s{n}", typed if n == 3 else 0.5 + n / 100] for n in range(12))]
    )
    for cell in workbook.active["B"][1:]:
        cell.number_format = shown_as
    assert save_and_read(workbook, tmp_path).content.values[2:4, 0].tolist() == pytest.approx([0.52, value])


def test_without_formats_a_typed_percentage_among_fractions_is_warned_of(tmp_path):
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Data")
    for row, cell in enumerate(["Viability", 0.9, 0.92, ">99%", 0.85]):
        sheet.write(row, 0, cell)
    workbook.save(tmp_path / "old.xls")
    dataset = read(tmp_path / "old.xls")
    assert dataset.content.values[2, 0] == 0.99
    assert "5% is 0.05" in format_import_log(dataset, warnings_only=True)


@pytest.mark.parametrize(
    ("name", "state"), [("Lookup", "hidden"), ("Lookup", "veryHidden"), ("Plate layout", "visible")]
)
def test_a_larger_sheet_that_is_hidden_or_of_the_setup_is_read_only_when_chosen(tmp_path, name, state):
    workbook, larger = create_serum_workbook(), create_serum_table(100, seed=1)
    sheet = workbook.create_sheet(name)
    sheet.sheet_state = state
    for row in [larger.columns, *larger.to_numpy()]:
        sheet.append(list(row))
    dataset = save_and_read(workbook, tmp_path)
    assert_is_table(dataset, TABLE)
    assert dataset.source.sheet == "Results" and name in format_import_log(dataset)
    assert_is_table(save_and_read(workbook, tmp_path, sheet=name), larger)


def test_hidden_rows_and_columns_are_read_and_named(tmp_path):
    workbook = create_serum_workbook()
    workbook.active.row_dimensions[5].hidden = workbook.active.column_dimensions["C"].hidden = True
    dataset = save_and_read(workbook, tmp_path)
    assert_is_table(dataset, TABLE)
    assert "hidden rows (“5”)" in format_import_log(dataset, True) and "hidden columns (“3”)" in format_import_log(
        dataset, True
    )


def test_formulas_without_a_stored_value_are_named(tmp_path):
    workbook = create_workbook([[*TABLE.columns, "Ratio"], *([*row, "=B2/C2"] for row in TABLE.to_numpy())])
    assert "no stored value: 12 formulas, first in cell F2" in format_import_log(
        save_and_read(workbook, tmp_path), True
    )
    with pytest.raises(OddsiftError, match="no stored value"):
        save_and_read(create_workbook([["Sample", "Ratio"], *([name, "=1/3"] for name in TABLE["Sample"])]), tmp_path)


@pytest.mark.parametrize("calculated", [False, True])
def test_formulas_that_all_store_zero_are_named(tmp_path, calculated):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["Mass", "Double"])
        for row, mass in enumerate(TABLE["Urea"], 1):
            sheet.write(row, 0, mass)
            sheet.write_formula(row, 1, f"=2*A{row + 1}", value=2 * mass if calculated else 0)
    assert ("never calculated" in format_import_log(read(tmp_path / "book.xlsx"), True)) != calculated


def test_a_stray_cell_far_from_the_data_exceeds_a_limit_and_is_not_corruption(tmp_path):
    workbook = create_serum_workbook()
    workbook.active.cell(120_000, 1000, "stray")
    with pytest.raises(OddsiftError, match="limit of 100,000,000 cells in a sheet"):
        save_and_read(workbook, tmp_path)
