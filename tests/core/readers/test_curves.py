import numpy as np
import pandas as pd
import pytest

from oddsift.errors import OddsiftError
from oddsift.readers import folders, read
from reader_samples import (
    assert_is_curves,
    create_spectra,
    format_csv_lines,
    format_import_log,
    read_lines,
    write_text_file,
)

AXIS, VALUES = create_spectra()
IDS = [f"S{number}" for number in range(len(VALUES))]
SEQUENTIAL_AXIS = np.arange(1.0, len(AXIS) + 1)
RNG = np.random.default_rng(0)


def format_rows(values, separator=","):
    return [separator.join(map(str, row)) for row in values]


@pytest.mark.parametrize("pattern", ["{}", "{} nm", "X{}", "A_{}"])
def test_curves_in_rows_with_annotations(tmp_path, pattern):
    table = pd.DataFrame(VALUES, columns=[pattern.format(x) for x in AXIS]).assign(Fat=RNG.random(12), Sample=IDS)
    dataset = read_lines(tmp_path, format_csv_lines(table))
    assert_is_curves(dataset, AXIS, VALUES)
    assert (list(dataset.ids), dataset.annotations) == (IDS, ["Fat"])


@pytest.mark.parametrize("corner", ["", "Sample"])
def test_an_axis_alone_in_the_first_row(tmp_path, corner):
    assert_is_curves(read_lines(tmp_path, format_rows([AXIS, *VALUES])), AXIS, VALUES)
    timed = np.column_stack([np.arange(12) * 5.5, VALUES])
    assert_is_curves(read_lines(tmp_path, format_rows([[corner, *AXIS], *timed])), AXIS, VALUES)


def test_the_class_column_of_ucr_files_is_an_annotation(tmp_path):
    dataset = read_lines(tmp_path, ["  " + row for row in format_rows(np.column_stack([[1, 2] * 6, VALUES]), "   ")])
    assert_is_curves(dataset, SEQUENTIAL_AXIS, VALUES)
    assert list(dataset.columns["class"]) == [1, 2] * 6


def build_plain_tables():
    factor = RNG.normal(size=(80, 1)) + 0.3 * RNG.normal(size=(80, 40))
    walk = RNG.normal(size=(80, 3)).cumsum(axis=0)
    few = pd.DataFrame(factor[:, :3], columns=["a", "b", "c"])
    return {
        "correlated": pd.DataFrame(factor).add_prefix("m"),
        "default header": pd.DataFrame(RNG.normal(size=(80, 40))),
        "sorted by abundance": pd.DataFrame(factor + 10 * np.arange(40)).add_prefix("g"),
        "sorted rows": few.sort_values("a"),
        "sorted by age": few.sort_values("a").rename(columns={"a": "Age"}),
        "log": pd.DataFrame({"Time": range(80), "Temp": 20 + walk[:, 0], "Flow": walk[:, 1], "Load": 900 + walk[:, 2]}),
        "replicates": few.assign(Group=np.repeat(list("wxyz"), 20), Replicate=list(range(20)) * 4),
        "scatter": pd.DataFrame({"Species": np.repeat(list("wxyz"), 20), "x": factor[:, 0], "y": factor[:, 1]}),
        "square": pd.DataFrame(RNG.random((80, 80))).add_prefix("m"),
        "gene numbers": pd.DataFrame(factor, columns=np.sort(RNG.choice(90_000, 40, replace=False))).assign(
            id=range(80)
        ),
        "source and target": pd.DataFrame({"Source": list("ab") * 40, "Target": list("ccdd") * 20}).join(few),
    }


@pytest.mark.parametrize(("name", "table"), build_plain_tables().items(), ids=lambda value: str(value)[:20])
def test_a_plain_table_stays_a_table(tmp_path, name, table):
    dataset = read_lines(tmp_path, format_csv_lines(table))
    assert (dataset.kind, len(dataset)) == ("table", 80)


def test_the_user_can_choose_the_kind_either_way(tmp_path):
    noise = RNG.normal(size=(20, 9)).round(3)
    lines = format_csv_lines(pd.DataFrame(noise).add_prefix("m"))
    assert_is_curves(read_lines(tmp_path, lines, kind="curves"), np.arange(9), noise)
    assert_is_curves(read_lines(tmp_path, lines, kind="curves", orientation="columns"), np.arange(1, 21), noise.T)
    assert read_lines(tmp_path, format_rows([AXIS, *VALUES]), kind="table").content.values.shape == VALUES.shape


def test_wells_in_columns_over_clock_times(tmp_path):
    wells = [f"{letter}{number}" for letter in "AB" for number in range(1, 7)]
    rows = [[f"0:{minute:02d}:00", 37.1, *VALUES[:, minute]] for minute in range(60)]
    dataset = read_lines(tmp_path, format_rows([["Time", "T° OD600", *wells], *rows]))
    assert_is_curves(dataset, 60 * np.arange(60), VALUES)
    assert (list(dataset.ids), dataset.content.axis_label) == (wells, "Time (s)")


def test_wells_in_rows_in_several_blocks(tmp_path):
    def format_block(title, values):
        logged = [["Cycle Nr.", *range(1, 61)], ["Time [s]", *AXIS], ["Temp. [°C]", *[37] * 60]]
        wells = [[f"B{number}", *row] for number, row in enumerate(values, 1)]
        return [title, *format_rows([*logged, ["A1", *[""] * 60], *wells, ["H12", *[""] * 60]]), ""]

    lines = ["Gain,135", "", *format_block("OD600", VALUES), *format_block("GFP", 2 * VALUES), "End Time,09:11"]
    assert_is_curves(read_lines(tmp_path, lines), AXIS, VALUES)
    second = read_lines(tmp_path, lines, block=2)
    assert_is_curves(second, AXIS, 2 * VALUES)
    assert [entry.name for entry in second.receipt.skipped] == ["Temp. [°C]", "A1", "H12"]


def test_each_curve_with_its_own_axis_column(tmp_path):
    pairs = np.stack([np.tile(AXIS, (12, 1)), VALUES], axis=1).reshape(24, -1).T
    lines = [",,".join(IDS) + ",", ",".join(["Wavelength (nm),Abs"] * 12), *format_rows(pairs)]
    dataset = read_lines(tmp_path, lines)
    assert_is_curves(dataset, AXIS, VALUES)
    assert dataset.ids[3] == "S3 Abs"


def test_a_long_table_with_channels_in_any_order(tmp_path):
    long = pd.DataFrame({"Well": np.repeat(IDS, 60), "Cycle": np.tile(AXIS, 12), "Target": "actin"})
    long = long.assign(Rn=VALUES.ravel(), dRn=-VALUES.ravel()).sort_values("Cycle", kind="stable").drop(index=65)
    expected = np.stack([VALUES, -VALUES], axis=1)
    expected[1, :, 5] = np.nan
    dataset = read_lines(tmp_path, format_csv_lines(long))
    assert_is_curves(dataset, AXIS, expected)
    assert (dataset.content.channels, dataset.annotations) == (("Rn", "dRn"), ["Target"])
    assert_is_curves(read_lines(tmp_path, format_csv_lines(long), measurements="dRn"), AXIS, expected[:, 1])


def test_a_well_with_two_targets_gives_two_curves(tmp_path):
    keys = {"Well": np.repeat(list("abcdef"), 120), "Target": np.tile(np.repeat(["X", "Y"], 60), 6)}
    dataset = read_lines(
        tmp_path, format_csv_lines(pd.DataFrame({**keys, "Cycle": np.tile(AXIS, 12), "Rn": VALUES.ravel()}))
    )
    assert_is_curves(dataset, AXIS, VALUES)
    assert list(dataset.ids[:3]) == ["a X", "a Y", "b X"]


def test_scans_stacked_in_two_columns(tmp_path):
    assert_is_curves(
        read_lines(tmp_path, format_rows(np.column_stack([np.tile(AXIS, 12), VALUES.ravel()]))), AXIS, VALUES
    )


@pytest.mark.parametrize(
    "above", [[], ["# Exposure: 2 s", "# Shift Counts"], ["Points 60", "Gain 3", "#DATA"], ["Wave Abs", "[nm] [AU]"]]
)
def test_a_directory_with_one_curve_per_file(tmp_path, above):
    for name, values in zip(IDS, VALUES, strict=True):
        write_text_file(
            tmp_path / f"{name}.txt", [*above, *format_rows(np.column_stack([AXIS, values]), " "), ">>>End<<<"]
        )
    write_text_file(tmp_path / "notes.txt", ["Measured on Monday."])
    write_text_file(tmp_path / "samples.csv", ["File,Dose", *(f"{name}.txt,{RNG.random():.2f}" for name in IDS)])
    dataset = read(tmp_path)
    assert_is_curves(dataset, AXIS, VALUES)
    assert list(dataset.ids) == [f"{name}.txt" for name in IDS]
    assert [entry.name for entry in dataset.receipt.skipped] == ["notes.txt", "samples.csv"]


def test_unequal_grids_and_one_short_file(tmp_path):
    for number in range(8):
        axis = np.linspace(number, 200 - number if number else 60, 100 + number)
        write_text_file(tmp_path / f"{number}.csv", format_rows(np.column_stack([axis, 3 * axis + number])))
    dataset = read(tmp_path)
    axis, values = dataset.content.axis, dataset.content.values[:, 0]
    assert 7 <= axis[0] < 10 and 190 < axis[-1] <= 193
    np.testing.assert_allclose(values[1:], 3 * axis + np.arange(1, 8)[:, None])
    np.testing.assert_array_equal(np.isnan(values[0]), axis > 60)
    assert "common range" in format_import_log(dataset)
    assert "1 curve" in format_import_log(dataset, warnings_only=True)


def test_ts_and_arff_with_channels(tmp_path):
    both = np.stack([VALUES, -VALUES], axis=1)
    ts = ["#comment", "@classLabel true a b", "@data", *(":".join([*format_rows(case), "a"]) for case in both)]
    arff = ["@attribute x relational", "@end x", "@attribute class {a,b}", "@data"]
    arff += ["'" + "\\n".join(format_rows(case)) + "',a" for case in both]
    for path in (write_text_file(tmp_path / "t.ts", ts), write_text_file(tmp_path / "t.arff", arff)):
        dataset = read(path)
        assert_is_curves(dataset, SEQUENTIAL_AXIS, both)
        assert set(dataset.columns["class"]) == {"a"}


def format_jcamp(*data):
    header = {"TITLE": "t", "XUNITS": "1/CM", "YFACTOR": 0.5, "FIRSTX": 8, "LASTX": 1, "NPOINTS": 8}
    return [*(f"##{label}= {value} $$ note" for label, value in header.items()), *data, "##END="]


@pytest.mark.parametrize(
    "data",
    [
        ["##XYDATA=(X++(Y..Y))", "8 10 12 14 16", "4 -3 -3 -3 0"],
        ["##XYDATA=(X++(Y..Y))", "8+10+12+14+16-3-3-3+0"],
        ["##XYDATA=(X++(Y..Y))", "8A0A2A4A6cU@"],
        ["##XYDATA=(X++(Y..Y))", "8A0KU", "5A6j9%TL", "1@"],
        ["##XYPOINTS=(XY..XY)", "8,10; 7,12; 6,14; 5,16", "4,-3; 3,-3; 2,-3; 1,0"],
    ],
)
def test_each_form_of_jcamp(tmp_path, data):
    dataset = read(write_text_file(tmp_path / "s.jdx", format_jcamp(*data)))
    assert_is_curves(dataset, np.arange(1, 9), np.array([[0, -3, -3, -3, 16, 14, 12, 10]]) / 2)
    assert dataset.content.descending


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (["##PEAK TABLE=(XY..XY)", "1,2 3,4"], "peak table"),
        (["##XYDATA=(X++(Y..Y))", "8 10 12 14"], "3 of its 8 points"),
        (["##XYDATA=(X++(Y..Y))", "8A0KU", "5B6j9%TL"], "check value"),
    ],
)
def test_jcamp_refusals(tmp_path, data, cause):
    with pytest.raises(OddsiftError, match=f"s.jdx.*{cause}"):
        read(write_text_file(tmp_path / "s.jdx", format_jcamp(*data)))


def test_channels_side_by_side_in_rows(tmp_path):
    header = ["Sample", *(f"{name}_{x}" for name in ("OD600", "GFP") for x in AXIS)]
    lines = format_rows([header, *([name, *row, *-row] for name, row in zip(IDS, VALUES, strict=True))])
    dataset = read_lines(tmp_path, lines)
    assert_is_curves(dataset, AXIS, np.stack([VALUES, -VALUES], axis=1))
    assert dataset.content.channels == ("OD600", "GFP")
    assert_is_curves(read_lines(tmp_path, lines, measurements="GFP"), AXIS, -VALUES)


@pytest.mark.parametrize(("axis_name", "first"), [("Wavelength", 101), ("Time", 1)])
def test_samples_in_columns_may_be_numbered(tmp_path, axis_name, first):
    lines = format_rows([[axis_name, *range(first, first + 12)], *np.column_stack([AXIS, VALUES.T])])
    assert_is_curves(read_lines(tmp_path, lines), AXIS, VALUES)


def test_an_axis_value_repeated_by_rounding_loses_no_point(tmp_path):
    axis = AXIS.copy()
    axis[10] = axis[9]
    assert_is_curves(read_lines(tmp_path, format_rows(np.column_stack([axis, VALUES[0]]))), AXIS, VALUES[:1])


def test_smooth_values_without_an_axis(tmp_path):
    _, values = create_spectra(points=120)
    values = values[0] + RNG.normal(0, 0.005, values.shape)
    assert_is_curves(read(values), np.arange(1, 121), values)
    for name, row in zip(IDS, values, strict=True):
        write_text_file(tmp_path / f"{name}.txt", list(map(str, row)))
    assert_is_curves(read(tmp_path), np.arange(1, 121), values)


def test_cycles_are_the_axis_beside_numbered_wells(tmp_path):
    cycles, numbers = np.arange(1, 41), np.delete(np.arange(1, 61), [7, 30])
    values = (4000 + 9 * numbers[:, None] + 3000 / (1 + np.exp(20 + numbers[:, None] / 30 - cycles))).round(2)
    table = pd.DataFrame({"Cycles": cycles, **{f"A_A_{n}": row for n, row in zip(numbers, values, strict=True)}})
    assert_is_curves(read_lines(tmp_path, format_csv_lines(table)), cycles, values)


def test_the_few_cycles_of_a_well_are_not_items(tmp_path):
    values = np.random.default_rng(0).random((12, 4, 2)).round(3)
    rows = [f"A{well + 1},{cycle + 1},{a},{b}" for well in range(12) for cycle, (a, b) in enumerate(values[well])]
    assert_is_curves(read_lines(tmp_path, ["Well,Cycle,FAM,ROX", *rows]), [1, 2, 3, 4], values.swapaxes(1, 2))


@pytest.mark.parametrize("layout", ["bare", "named", "long"])
def test_the_spectra_of_a_map_are_named_by_both_coordinates(tmp_path, layout):
    axis, values = create_spectra()
    positions = [(x, y) for x in (1.5, 3.5, 5.5) for y in (4, 7, 10, 13)]
    rows = [[*position, *row] for position, row in zip(positions, values, strict=True)]
    lines = {
        "bare": [["", "", *axis], *rows],
        "named": [["X (µm)", "Y (µm)", *axis], *rows],
        "long": [
            ["#X", "#Y", "#Wave", "#Intensity"],
            *([*row[:2], *p] for row in rows for p in zip(axis, row[2:], strict=True)),
        ],
    }[layout]
    dataset = read_lines(tmp_path, ["\t".join(map(str, line)) for line in lines])
    assert_is_curves(dataset, axis, values)
    assert [name.replace(",", "") for name in dataset.ids] == [f"{x} {y}" for x, y in positions]


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}, {"sep": " "}, {"sep": "\t", "header": False}])
@pytest.mark.parametrize("framed", [False, True])
def test_template_parsing_matches_parsing_each_file(tmp_path, monkeypatch, style, framed):
    axis, values = create_spectra(count=30)
    tables = [pd.DataFrame({"Wavelength": axis, "Signal": row}) for row in values]
    tables[3]["Wavelength"] += 0.5
    tables[5].loc[7, "Signal"] = np.nan
    tables[8] = tables[8][:-2]
    tables[13]["Dark"] = 0.5
    for number, table in enumerate(tables):
        lines = format_csv_lines(table, **style)
        if framed:
            lines = [f"Sample: leaf_{number}", f"Time: 10:{number:02}", "", ">>Begin<<", *lines, ">>End<<"]
        write_text_file(tmp_path / f"s{number}.txt", lines, end="\r\n")
    write_text_file(tmp_path / "s31.txt", "")
    read_in_full = []
    read_file = folders._read_file
    monkeypatch.setattr(folders, "_read_file", lambda path, *rest: read_in_full.append(path) or read_file(path, *rest))
    together = read(tmp_path, {"kind": "curves"})
    assert len(set(read_in_full)) == 6
    monkeypatch.setattr(folders, "_TEMPLATE_FILE_COUNT_THRESHOLD", 100)
    alone = read(tmp_path, {"kind": "curves"})
    assert_is_curves(together, alone.content.axis, alone.content.values)
    assert (list(together.ids), together.receipt) == (list(alone.ids), alone.receipt)
    assert together.sheet.cells.texts.equals(alone.sheet.cells.texts)
    np.testing.assert_array_equal(together.sheet.row_owners, alone.sheet.row_owners)


@pytest.mark.parametrize(("gap", "mark"), [(",", "."), (".", ","), ("\u00a0", ","), ("'", ".")])
@pytest.mark.parametrize("decimals", [0, 1])
def test_the_axis_in_a_header_may_mark_its_thousands(tmp_path, gap, mark, decimals):
    axis = np.arange(900, 1300, 10)
    values = (np.sin(axis / 90) * np.arange(1, 9)[:, None]).round(4)
    headings = [f"{position:,.{decimals}f}".translate({ord(","): gap, ord("."): mark}) for position in axis]
    table = pd.DataFrame(values, [f"S{number}" for number in range(8)], headings).reset_index(names="Sample")
    assert_is_curves(read_lines(tmp_path, format_csv_lines(table, sep=";", decimal=mark)), axis, values)


@pytest.mark.parametrize("cycle_count", [7, 10, 20, 30, 40])
def test_periodic_traces_are_curves_for_any_number_of_cycles(tmp_path, cycle_count):
    rng, times = np.random.default_rng(0), np.arange(1000) / 100
    values = rng.normal(1, 0.1, (12, 1)) * np.sin(2 * np.pi * cycle_count * times / 10)
    values = (values + rng.normal(0, 0.003, values.shape)).round(5)
    header = ",".join(["Time", *(f"Cell {number}" for number in range(1, 13))])
    assert_is_curves(read_lines(tmp_path, [header, *format_rows(np.vstack([times, values]).T)]), times, values)
