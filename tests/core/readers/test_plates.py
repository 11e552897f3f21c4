"""Measurements in a microplate layout."""

from string import ascii_uppercase

import numpy as np
import pandas as pd
import pytest

from oddsift.data.wells import find_wells
from reader_samples import assert_is_table, format_import_log, read_lines


def format_plate_rows(values, letters="ABCDEFGH", after=""):
    return [",".join([letter, *map(str, row), after]) for letter, row in zip(letters, values, strict=True)]


PLATE = np.random.default_rng(0).random((3, 8, 12)).round(3)
NUMBERS = ",".join(map(str, range(1, 13)))
WELLS = [f"{letter}{number}" for letter in "ABCDEFGH" for number in range(1, 13)]


def test_a_plate_gives_one_item_per_well(tmp_path):
    dataset = read_lines(tmp_path, ["Gain,50", "", f"<>,{NUMBERS}", *format_plate_rows(PLATE[0]), "", "End"])
    assert_is_table(dataset, pd.DataFrame({"Well": WELLS, "Value": PLATE[0].ravel()}))


def test_a_plate_with_several_reads_per_well(tmp_path):
    pairs = zip(format_plate_rows(PLATE[0], after="OD"), format_plate_rows(PLATE[1], [""] * 8, "GFP"), strict=True)
    dataset = read_lines(tmp_path, [f",{NUMBERS}", *(row for pair in pairs for row in pair)])
    assert_is_table(dataset, pd.DataFrame({"Well": WELLS, "OD": PLATE[0].ravel(), "GFP": PLATE[1].ravel()}))


def test_plates_over_time_give_one_curve_per_well(tmp_path):
    lines = [f",Temperature,{NUMBERS}"]
    for time, values in zip(("0:00", "0:30", "1:00"), PLATE, strict=True):
        lines += [*format_plate_rows(values, [f"{time},37", *[","] * 7]), ""]
    dataset = read_lines(tmp_path, lines)
    assert list(dataset.ids) == WELLS
    assert dataset.content.axis.tolist() == [0, 30, 60]
    np.testing.assert_array_equal(dataset.content.values[:, 0], PLATE.reshape(3, 96).T)


def assert_cells_are_traced(dataset):
    """Each item owns just the cells that hold its values."""
    sheet = dataset.sheet
    rows, columns, items = sheet.cell_owners.T
    texts = sheet.cells.texts.take(sheet.cells.starts[rows] + columns).to_pylist()
    assert items.tolist() == np.arange(len(dataset)).repeat(dataset.content.values.shape[1]).tolist()
    assert [float(text) for text in texts] == dataset.content.values.ravel().tolist()


def create_wells_table(letters, numbers, values):
    return pd.DataFrame({"Well": [f"{a}{n}" for a in letters for n in numbers], "Value": np.ravel(values)})


@pytest.mark.parametrize(
    ("letters", "numbers"),
    [
        ("AB", range(1, 13)),
        ("BCDEFG", range(2, 12)),
        ("ACEG", range(1, 13)),
        ("ABCDEFGH", range(1, 4)),
        ("CDEF", [1, 2, 5, 6]),
        ("ABCDEFGHIJKLMNOP", range(1, 25)),
        ([*ascii_uppercase, "AA", "AB", "AC", "AD", "AE", "AF"], range(1, 49)),
        ("AGMSYe", range(1, 49)),
    ],
)
def test_plates_of_any_size_and_their_parts(tmp_path, letters, numbers):
    values = np.random.default_rng(0).random((len(letters), len(numbers))).round(3)
    header = "," + ",".join(f"{number:02}" for number in numbers)
    dataset = read_lines(tmp_path, ["Raw data", "", header, *format_plate_rows(values, letters)])
    assert_is_table(dataset, create_wells_table(letters, numbers, values))
    assert_cells_are_traced(dataset)


@pytest.mark.parametrize("header", ["Sample,1,2,3", ",6,12,24"])
def test_samples_called_by_letters_are_no_plate(tmp_path, header):
    assert list(read_lines(tmp_path, [header, *format_plate_rows(PLATE[0, :, :3])]).ids) == list("ABCDEFGH")


def test_plates_aligned_with_spaces_may_have_empty_wells(tmp_path):
    empty = np.random.default_rng(0).random((8, 12)) < 0.3
    lines = ["Assay:\t1", "Spot size: 0.5, 2"]
    for title, width, values in (("Spots", 7, PLATE[0]), ("Mean size", 9, PLATE[1])):
        lines += ["", f"\t\t{title}", " " + "".join(f"{number:>{width}}" for number in range(1, 13)), ""]
        for letter, row in zip("ABCDEFGH", np.where(empty, "", values.astype(str)), strict=True):
            lines.append(letter + "".join(f"{cell:>{width}}" for cell in row))
    for block in (1, 2):
        dataset = read_lines(tmp_path, lines, block=block)
        assert_is_table(dataset, create_wells_table("ABCDEFGH", range(1, 13), PLATE[block - 1])[~empty.ravel()])
        assert_cells_are_traced(dataset)


def format_adjacent_plates(titles, first_letters, later_letters):
    grids = [
        [title + "," * 13, f",{NUMBERS},", *format_plate_rows(values, later_letters if index else first_letters)]
        for index, (title, values) in enumerate(zip(titles, PLATE, strict=True))
    ]
    return [",".join(parts) for parts in zip(*grids, strict=True)]


@pytest.mark.parametrize(
    ("titles", "first_letters", "later_letters"),
    [
        (["", "", ""], [""] * 8, [""] * 8),
        (["OD", "GFP", "RFP"], "ABCDEFGH", [""] * 8),
        (["OD", "GFP", "RFP"], *["ABCDEFGH"] * 2),
    ],
)
def test_grids_side_by_side_are_reads_of_the_same_wells(tmp_path, titles, first_letters, later_letters):
    dataset = read_lines(tmp_path, format_adjacent_plates(titles, first_letters, later_letters))
    names = titles if all(titles) else ["Read 1", "Read 2", "Read 3"]
    assert_is_table(dataset, pd.DataFrame({"Well": WELLS, **dict(zip(names, PLATE.reshape(3, 96), strict=True))}))
    assert_cells_are_traced(dataset)


def test_different_plates_side_by_side_are_blocks(tmp_path):
    lines = format_adjacent_plates(["Plate 1", "Plate 2", "Plate 3"], "ABCDEFGH", "ABCDEFGH")
    dataset = read_lines(tmp_path, lines, block=3)
    assert_is_table(dataset, pd.DataFrame({"Well": WELLS, "Value": PLATE[2].ravel()}))
    assert_cells_are_traced(dataset)
    assert dataset.source.block == 3


@pytest.mark.parametrize(
    ("title", "setup"), [("Standard concentrations", PLATE[1]), ("", np.tile([1, 10, 100, 1000], (8, 3)))]
)
def test_the_readings_are_preferred_to_a_grid_of_the_setup(tmp_path, title, setup):
    lines = [
        title,
        f",{NUMBERS}",
        *format_plate_rows(setup),
        "",
        "Absorbance",
        f",{NUMBERS}",
        *format_plate_rows(PLATE[0, :6], "ABCDEF"),
    ]
    dataset = read_lines(tmp_path, lines)
    assert_is_table(dataset, create_wells_table("ABCDEF", range(1, 13), PLATE[0, :6]))
    assert "Block 2 of 2 was read, “Absorbance" in format_import_log(dataset, warnings_only=True)


def test_a_few_wells_are_preferred_to_a_long_list_of_settings(tmp_path):
    settings = [f"Lamp {letter}{other},{ord(letter) * ord(other)}" for letter in "abcdef" for other in "uvwxyz"]
    dataset = read_lines(tmp_path, [",1,2,3", *format_plate_rows(PLATE[0, :2, :3], "AB"), "", *settings])
    assert_is_table(dataset, create_wells_table("AB", [1, 2, 3], PLATE[0, :2, :3]))


def test_wells_across_the_header_are_items(tmp_path):
    rows = {"Well": WELLS, "Dilution": [1, 10] * 48, "OD": PLATE[0].ravel(), "GFP": PLATE[1].ravel()}
    dataset = read_lines(tmp_path, [",".join([name, *map(str, row)]) for name, row in rows.items()])
    assert_is_table(dataset, pd.DataFrame(rows).drop(columns="Dilution"))


def test_rows_may_have_lowercase_letters(tmp_path):
    dataset = read_lines(tmp_path, [f",{NUMBERS}", *format_plate_rows(PLATE[0], "abcdefgh")])
    assert_is_table(dataset, pd.DataFrame({"Well": WELLS, "Value": PLATE[0].ravel()}))


def test_lowercase_letters_after_z_are_separate_rows(tmp_path):
    rows = format_plate_rows(np.random.default_rng(0).random((32, 48)).round(3), f"{ascii_uppercase}abcdef")
    dataset = read_lines(tmp_path, [",".join(["", *map(str, range(1, 49))]), *rows])
    assert find_wells(dataset).tolist() == list(map(list, np.ndindex(32, 48)))
