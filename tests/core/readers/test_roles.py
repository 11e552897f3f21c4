"""Which columns of numbers are left out of the analysis, and how the user learns of it."""

import numpy as np
import pandas as pd
import pytest

from oddsift.readers import read
from reader_samples import NAMES, assert_is_table, create_serum_table, format_csv_lines, format_import_log, read_lines

TABLE = create_serum_table()
RNG = np.random.default_rng(0)
SCATTERED = RNG.uniform(10, 900, 30).round(1)


@pytest.mark.parametrize("lowest", [60, 100])
def test_one_padded_cell_does_not_make_a_column_a_code(tmp_path, lowest):
    table = TABLE.assign(Glucose=RNG.integers(lowest, 140, 30))
    table.loc[10, "Glucose"] = 95
    typed = table.astype({"Glucose": str}).replace({"Glucose": {"95": "095"}})
    assert_is_table(read_lines(tmp_path, format_csv_lines(typed)), table)


@pytest.mark.parametrize("copies", [1, 2])
def test_an_annotated_array_keeps_a_first_column_of_whole_numbers(tmp_path, copies):
    values = np.column_stack([RNG.permutation(300)[:30], RNG.normal(size=(30, 3))])
    for copy in range(copies):
        np.savez(tmp_path / f"{copy}.npz", X=values, y=np.arange(30) % 2)
    dataset = read(tmp_path)
    np.testing.assert_array_equal(dataset.content.values, np.tile(values, (copies, 1)))
    assert dataset.roles["y"] == "annotation"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Dilution factor", [1, 10, 100] * 10),
        ("Column", np.arange(30) // 8 + 1),
        ("Metadata_Field", [1, 2, 3] * 10),
        ("Cycle", [1, 2] * 15),
        ("Std 1 RFU", [41.25] * 20 + [44.75] * 10),
        ("Calibration slope", [1.02] * 20 + [0.97] * 10),
        ("Exposure time (ms)", [50, 200] * 15),
        ("Location_Center_X", SCATTERED),
        ("Centroid Y µm", SCATTERED),
        ("centroid-0", SCATTERED),
        ("Time", [f"09:{minute:02}:{minute * 7 % 60:02}" for minute in range(30)]),
        ("Batch", [1, 2, 3] * 10),
        ("Freezer", [f"{number:04}" for number in RNG.integers(1, 2000, 30)]),
    ],
)
def test_settings_positions_and_codes_are_left_out_with_a_warning(tmp_path, name, values):
    lines = format_csv_lines(TABLE.assign(**{name: values}))
    dataset = read_lines(tmp_path, lines)
    assert_is_table(dataset, TABLE)
    assert f"“{name}”" in format_import_log(dataset, warnings_only=True)
    assert read_lines(tmp_path, lines, include=[name]).content.names == (*NAMES, name)


@pytest.mark.parametrize(
    "name", ["Weight gain", "Cycle length", "Threshold", "Wavelength", "Column1", "x", "Field size"]
)
def test_a_measurement_may_be_named_like_a_setting(tmp_path, name):
    table = TABLE.assign(**{name: SCATTERED.round()})
    assert_is_table(read_lines(tmp_path, format_csv_lines(table)), table)


def test_bare_coordinates_beside_an_area_are_positions(tmp_path):
    objects = pd.DataFrame(RNG.uniform(10, 900, (30, 5)).round(1), columns=["Area", "X", "Y", "XM", "Perim."])
    assert read_lines(tmp_path, format_csv_lines(objects)).content.names == ("Area", "Perim.")


def test_positions_are_analysed_where_nothing_else_was_measured(tmp_path):
    table = TABLE[["Sample"]].assign(**{"Centroid X": SCATTERED, "Centroid Y": SCATTERED[::-1]})
    assert_is_table(read_lines(tmp_path, format_csv_lines(table)), table)


def test_text_under_timed_headings_is_no_curve(tmp_path):
    cultures = {f"Culture {hour} h": RNG.choice(["pos", "neg"], 30) for hour in range(6, 54, 6)}
    assert_is_table(read_lines(tmp_path, format_csv_lines(TABLE.assign(**cultures))), TABLE)
