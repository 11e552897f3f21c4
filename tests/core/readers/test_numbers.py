"""Separators, encodings and number notations."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddsift.errors import AmbiguousError, OddsiftError
from oddsift.readers import Pasted, read
from reader_samples import (
    NAMES,
    assert_is_curves,
    assert_is_table,
    create_serum_table,
    create_spectra,
    format_csv_lines,
    format_import_log,
    read_lines,
    write_text_file,
)

TABLE = create_serum_table()


def read_with_urea_cell(directory, cell, **options):
    table = TABLE.astype(object)
    table.loc[3, "Urea"] = cell
    return read_lines(directory, format_csv_lines(table), **options)


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        *{
            "<0.5": 0.5,
            "> 90": 90,
            "≤1e-3": 0.001,
            "12.5%": 12.5,
            "12.5 %": 12.5,
            "1:02:03": 3723,
            "−4.5": -4.5,
        }.items(),
        *{"+3": 3, ".5": 0.5, "1.5E+02": 150, "1.5D+02": 150, "1,234.5": 1234.5, "1'234": 1234, "1 234": 1234}.items(),
        *{"1,234": 1234, "7,25": 7.25, "12,34,567": 1234567}.items(),
    ],
)
def test_a_number_in_any_notation(tmp_path, cell, number):
    assert read_with_urea_cell(tmp_path, cell).content.values[3, 3] == number


@pytest.mark.parametrize(
    "cell", ["", "NA", "n/a", "n.d.", "-", "#DIV/0!", "#N/A", "inf", "-Inf", "NaN", "1e999", "<LOD"]
)
def test_missing_codes(tmp_path, cell):
    dataset = read_with_urea_cell(tmp_path, cell)
    assert np.argwhere(np.isnan(dataset.content.values)).tolist() == [[3, 3]]
    assert "Read as missing: 1 " in format_import_log(dataset)
    assert not format_import_log(dataset, warnings_only=True)


def test_stray_text_is_missing_with_a_warning_and_kept_as_typed(tmp_path):
    dataset = read_with_urea_cell(tmp_path, "hemolysed")
    assert np.isnan(dataset.content.values[3, 3])
    assert "“hemolysed”), first in “Urea”, row 5" in format_import_log(dataset, warnings_only=True)
    assert dataset.columns["Urea"][3] == "hemolysed"


@pytest.mark.parametrize(("cell", "code"), [("-999.0", "-999"), ("0", "0"), ("Lost", "lost")])
def test_the_users_own_missing_codes(tmp_path, cell, code):
    dataset = read_with_urea_cell(tmp_path, cell, missing=[code])
    assert np.isnan(dataset.content.values[3, 3])
    assert not format_import_log(dataset, warnings_only=True)


def test_an_ambiguous_decimal_mark_raises_an_error(tmp_path):
    lines = ["Sample;Cells", "a;1,234", "b;2,500", "c;987"]
    with pytest.raises(AmbiguousError, match="data.csv.*“1,234”") as raised:
        read_lines(tmp_path, lines)
    answers = {mark: read_lines(tmp_path, lines, **{raised.value.option: mark}) for mark in raised.value.choices}
    assert answers["point"].content.values[:, 0].tolist() == [1234, 2500, 987]
    assert answers["comma"].content.values[:, 0].tolist() == [1.234, 2.5, 987]


@pytest.mark.parametrize(("last", "first"), [("0,5", 1.234), ("0.5", 1234)])
def test_one_late_cell_resolves_the_decimal_mark(tmp_path, last, first):
    lines = ["Sample;Cells", *(f"s{n};1,{234 + n % 700}" for n in range(20_000)), f"z;{last}"]
    assert read_lines(tmp_path, lines).content.values[0, 0] == first


def test_other_files_in_the_directory_resolve_the_decimal_mark(tmp_path):
    write_text_file(tmp_path / "1.csv", ["Sample;Mass", "a;1,234", "b;2,345"])
    write_text_file(tmp_path / "2.csv", ["Sample;Mass", "c;1,5", "d;2,25"])
    assert read(tmp_path).content.values[:, 0].tolist() == [1.234, 2.345, 1.5, 2.25]


def test_a_file_without_any_mark_resolves_nothing(tmp_path):
    write_text_file(tmp_path / "1.csv", ["Sample;Count", "a;812", "b;930"])
    write_text_file(tmp_path / "2.csv", ["Sample;Count", "c;1.012", "d;930"])
    with pytest.raises(AmbiguousError, match="could be 1012 or 1.012"):
        read(tmp_path)
    write_text_file(tmp_path / "3.csv", ["Sample;Count", "e;901,5", "f;870"])
    assert read(tmp_path).content.values[:, 0].tolist() == [812, 930, 1012, 930, 901.5, 870]


def test_one_column_with_decimal_commas(tmp_path):
    assert read_lines(tmp_path, ["Mass", "1,5", "2,25", "3", "4,75"]).content.values[:, 0].tolist() == [
        1.5,
        2.25,
        3,
        4.75,
    ]


def test_decimal_commas_between_commas_are_rejected(tmp_path):
    with pytest.raises(OddsiftError, match="Line 2 has 9 cells"):
        read_lines(tmp_path, [line.replace(".", ",") for line in format_csv_lines(TABLE)])


def test_aligned_columns_may_hold_spaces_and_gaps(tmp_path):
    table = TABLE.assign(Sample=TABLE["Sample"].str.replace("S", "Mouse "))
    table.loc[4, "Calcium"] = np.nan
    assert_is_table(read_lines(tmp_path, ["Serum panel of the week", table.to_string(index=False, na_rep="")]), table)


def test_left_aligned_columns(tmp_path):
    rows = [TABLE.columns, *TABLE.to_numpy()]
    assert_is_table(read_lines(tmp_path, ["".join(f"{cell!s:<18}" for cell in row) for row in rows]), TABLE)


def test_separators_within_text_do_not_mislead(tmp_path):
    table = TABLE.assign(Strain="B6;129; lot 4 5 6", Remark='said "no", twice\nthen left')
    dataset = read(write_text_file(tmp_path / "t.csv", table.to_csv(index=False)))
    assert_is_table(dataset, TABLE)
    assert dataset.columns["Remark"][7] == table["Remark"][7]


def test_another_encoding_can_be_named(tmp_path):
    table = TABLE.rename(columns={NAMES[1]: "蛋白質"})
    path = write_text_file(tmp_path / "t.csv", format_csv_lines(table), "shift_jis")
    assert_is_table(read(path, {"encoding": "shift_jis"}), table)
    with pytest.raises(OddsiftError, match="encoding “klingon”"):
        read(path, {"encoding": "klingon"})


def test_pasted_cells():
    assert_is_table(read(Pasted(TABLE.to_csv(sep="\t", index=False, decimal=","))), TABLE)


def test_a_large_file_is_read_in_chunks_like_a_small_one(tmp_path):
    table = create_serum_table(60_000)
    table.loc[30_000, "Sample"] = "a, b"
    assert_is_table(read(write_text_file(tmp_path / "t.csv", ["Title", *format_csv_lines(table)], end="\r\n")), table)


@st.composite
def file_styles(draw):
    separator = draw(st.sampled_from([",", ";", "\t", "|"]))
    return {
        "separator": separator,
        "decimal": "." if separator == "," else draw(st.sampled_from(".,")),
        "thousands": draw(st.booleans()),
        "encoding": draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])),
        "end": draw(st.sampled_from(["\n", "\r\n", "\r"])),
        "above": draw(st.lists(st.sampled_from([[], ["Run 12"], ["Gain", "3"], ["Date:", "1.2.2024"]]), max_size=4)),
        "below": draw(st.sampled_from([[], [[]], [["End of file"]], [[], ["Operator:", "7"]]])),
        "padding": draw(st.sampled_from(["", " "])),
        "trailing": draw(st.integers(0, 2)),
        "leading": draw(st.integers(0, 1)),
        "blank_at": draw(st.none() | st.integers(1, 10)),
        "rectangular": draw(st.booleans()),
        "gzipped": draw(st.booleans()),
    }


def save_rows(path, rows, file_style):
    def format_cell(cell):
        if not isinstance(cell, str):
            text = f"{cell:,}" if file_style["thousands"] else str(cell)
            cell = text.translate(str.maketrans(".,", ",.")) if file_style["decimal"] == "," else text
        return (
            f'"{cell}"' if file_style["separator"] in cell else f"{file_style['padding']}{cell}{file_style['padding']}"
        )

    rows = [[""] * file_style["leading"] + list(row) + [""] * file_style["trailing"] for row in rows]
    if file_style["blank_at"]:
        rows.insert(file_style["blank_at"], [])
    width = len(rows[0]) * file_style["rectangular"]
    rows = [row + [""] * (width - len(row)) for row in file_style["above"] + rows + file_style["below"]]
    data = "".join(file_style["separator"].join(map(format_cell, row)) + file_style["end"] for row in rows).encode(
        file_style["encoding"]
    )
    path.write_bytes(gzip.compress(data) if file_style["gzipped"] else data)
    return path


@settings(max_examples=250, deadline=None, derandomize=True, database=None)
@given(file_style=file_styles(), rows=st.integers(10, 40), width=st.integers(1, 4))
def test_any_mixture_gives_the_clean_table(tmp_path_factory, file_style, rows, width):
    table = create_serum_table(rows, seed=rows).iloc[:, : width + 1]
    path = save_rows(
        tmp_path_factory.getbasetemp() / "table.dat", [table.columns, *table.to_numpy().tolist()], file_style
    )
    assert_is_table(read(path), table)


@settings(max_examples=250, deadline=None, derandomize=True, database=None)
@given(file_style=file_styles(), layout=st.sampled_from(["rows", "columns", "long"]), step=st.sampled_from([1, -1]))
def test_any_mixture_gives_the_clean_curves(tmp_path_factory, file_style, layout, step):
    axis, values = create_spectra(points=30)
    names, x, curves = [f"S{n}" for n in range(len(values))], axis[::step].tolist(), values[:, ::step].tolist()
    named = list(zip(names, curves, strict=True))
    rows = {
        "rows": [["Sample", *x], *([name, *curve] for name, curve in named)],
        "columns": [["Wavelength (µm)", *names], *zip(x, *curves, strict=True)],
        "long": [["Sample", "Time", "OD"], *([name, *p] for name, curve in named for p in zip(x, curve, strict=True))],
    }[layout]
    dataset = read(save_rows(tmp_path_factory.getbasetemp() / "curves.dat", rows, file_style))
    assert_is_curves(dataset, axis, values)
    assert list(dataset.ids) == names
    assert dataset.content.descending == (step < 0)


def test_three_decimals_throughout_between_semicolons(tmp_path):
    table = TABLE.drop(columns=NAMES[1])
    assert_is_table(read_lines(tmp_path, format_csv_lines(table, sep=";", decimal=",", float_format="%.3f")), table)


def test_points_that_may_mark_thousands_are_ambiguous(tmp_path):
    with pytest.raises(AmbiguousError, match="“12.345” could be 12345"):
        read_lines(tmp_path, ["Sample;Cells", "a;12.345", "b;987", "c;2.100"])


def test_utf_16_without_a_byte_order_mark(tmp_path):
    assert_is_table(read(write_text_file(tmp_path / "t.txt", format_csv_lines(TABLE), "utf-16-le")), TABLE)


def test_a_printed_frame_with_its_index(tmp_path):
    assert_is_table(read_lines(tmp_path, TABLE.to_string()), TABLE)


@pytest.mark.parametrize("form", ["{} mM", "{}mM", "{} µg/ml", "{} °C", "${}", "{} €"])
def test_a_unit_typed_with_each_number(tmp_path, form):
    dataset = read_lines(tmp_path, format_csv_lines(TABLE.assign(Urea=TABLE["Urea"].map(form.format))))
    assert_is_table(dataset, TABLE)
    assert "without its unit: 30 cells" in format_import_log(dataset)


def test_a_number_in_another_unit_is_missing_with_a_warning(tmp_path):
    typed = TABLE.assign(Urea=TABLE["Urea"].map("{} mM".format))
    typed.loc[3:4, "Urea"] = ["7100 µM", "<2 mM"]
    dataset = read_lines(tmp_path, format_csv_lines(typed))
    np.testing.assert_array_equal(dataset.content.values[2:5, 3], [TABLE["Urea"][2], np.nan, 2])
    assert dataset.content.bounds[4, 3] == -1
    assert "7100 µM" in format_import_log(dataset, warnings_only=True)


def test_one_cell_may_repeat_the_unit_of_its_heading(tmp_path):
    typed = TABLE.astype(object)
    typed.iloc[3, 2] = f"{TABLE.iloc[3, 2]} µg/ml"
    assert_is_table(read_lines(tmp_path, format_csv_lines(typed)), TABLE)


def test_doses_and_tags_are_not_amounts(tmp_path):
    labelled = TABLE.assign(Dose=["5 mg", "10 mg", "20 mg"] * 10, Ear=[f"{number}L" for number in range(30)])
    assert_is_table(read_lines(tmp_path, format_csv_lines(labelled)), TABLE)


@pytest.mark.parametrize(("cell", "value"), [("(0.5)", -0.5), ("0.5-", -0.5), ("(1,200.5)", -1200.5), ("(12)", -12)])
def test_negative_numbers_in_accounting_notation(tmp_path, cell, value):
    dataset = read_with_urea_cell(tmp_path, cell)
    assert dataset.content.values[3, 3] == value
    assert f"Read as negative: 1 cell in brackets or ending in a minus (“{cell}”)" in format_import_log(dataset, True)


@pytest.mark.parametrize("separator", [";", "\t", "|", " "])
@pytest.mark.parametrize("width", [2, 5])
@pytest.mark.parametrize("title", [["Date: March 3, 2020", ""], ["Run 1, 2, 3", "Gain,4,5", "By: Kim; Lee | Ann"]])
def test_marks_in_a_title_do_not_choose_the_separator(tmp_path, separator, width, title):
    table = TABLE.iloc[:, :width].rename(columns={NAMES[1]: "Protein"})
    assert_is_table(read_lines(tmp_path, [*title, *format_csv_lines(table, sep=separator, decimal=",")]), table)


def test_numbers_within_sentences_do_not_choose_the_separator(tmp_path):
    lines = ["Sample,Remark", *(f"s{n},{'thawed 2 times' if n % 2 else 'thawed 3 times'}" for n in range(12))]
    assert read_lines(tmp_path, lines).content.levels == {"Remark": ("thawed 2 times", "thawed 3 times")}


@pytest.mark.parametrize("gap", [" ", "\u00a0", "\u202f"])
@pytest.mark.parametrize("separator", "\t;")
def test_gaps_in_every_number_do_not_make_the_decimal_comma_the_separator(tmp_path, separator, gap):
    rows = [f"P{row}{separator}{row}{gap}005{gap}289,2{separator}{row * 5 % 9}{gap}789,7" for row in range(1, 9)]
    dataset = read_lines(tmp_path, [separator.join(["Sample", "Area", "Height"]), *rows])
    assert dataset.content.values[-1].tolist() == [8_005_289.2, 4789.7]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("symbol", ["±", "Δ", "€", "≥", "Cт", "µ°"])
def test_symbols_in_a_short_unicode_text(tmp_path, symbol, encoding):
    lines = [f"a\t{symbol} b", *(f"s{index}\t{index**2 * 1.37:.2f}" for index in range(5))]
    assert read(write_text_file(tmp_path / "t.txt", lines, encoding)).content.names == (f"{symbol} b",)


def test_null_padding_in_utf_8_text_is_ignored(tmp_path):
    assert_is_table(read_lines(tmp_path, [line.replace(",", "\0\0\0,") for line in format_csv_lines(TABLE)]), TABLE)


@pytest.mark.parametrize("separator", ",;\t")
def test_spaces_around_numbers_in_text_cells_do_not_split_long_rows(tmp_path, separator):
    values = np.random.default_rng(0).normal(900, 50, (12, 40))
    table = pd.DataFrame(values, columns=[f"Amplitude {a}{b}" for a in "ABCDE" for b in "stuvwxyz"])
    table.insert(0, "Sample", [f"Control {number} copies, lot 7" for number in range(12)])
    assert_is_table(read_lines(tmp_path, format_csv_lines(table, sep=separator)), table)


def test_apostrophes_in_a_table_of_text_are_not_quotes(tmp_path):
    verdicts = ["rated 'poor' by eye", "rated 'good' by eye"]
    dataset = read_lines(tmp_path, ["Scan,Verdict", *(f"s{index},{verdicts[index % 2]}" for index in range(12))])
    assert dataset.columns["Verdict"][:2].tolist() == verdicts
