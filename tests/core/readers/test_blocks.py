"""Block detection among preambles, footers, remarks and summaries."""

import numpy as np
import pandas as pd
import pytest

from oddsift.errors import OddsiftError
from oddsift.readers import read
from oddsift.readers.context import ReadContext
from oddsift.readers.layouts.annotating import read_side_table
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
HEADER, *ROWS = format_csv_lines(TABLE)
MEANS, SUMS, STANDARD_DEVIATIONS = (
    ",".join(f"{x:.3f}" for x in TABLE[NAMES].agg(how)) for how in ("mean", "sum", "std")
)

SAME_AS_CLEAN = {
    "title": ["Serum panel", HEADER, *ROWS],
    "padded title": ["Serum panel,,,,", "Run 4,,,,", ",,,,", HEADER, *ROWS, ",,,,"],
    "preamble with numbers": ["Operator,Kim", "Run,4", "Gain,1.5,dB", HEADER, *ROWS],
    "preamble with keys": ["Date:,2024-01-05", "Gain:,7", "", HEADER, *ROWS],
    "comments": ["# exported 2024", "# gain, 4", HEADER, *ROWS[:9], "# second day", *ROWS[9:]],
    "commented header": [f"# {HEADER}", *ROWS],
    "separator hint": ["sep=,", HEADER, *ROWS],
    "blank rows within": [HEADER, "", *ROWS[:1], "", *ROWS[1:20], ",,,,", "", *ROWS[20:29], "", ROWS[29]],
    "every other row blank": [line for row in (HEADER, *ROWS) for line in (row, "")],
    "blank columns": ["," + line.replace(",", ",,", 2) + ",," for line in (HEADER, *ROWS)],
    "padded cells": [line.replace(",", " , ") for line in (HEADER, *ROWS)],
    "all quoted": ['"' + line.replace(",", '","') + '"' for line in (HEADER, *ROWS)],
    "units": [HEADER, ",mmol/L,µg/ml,mM,mg/dL", *ROWS],
    "units in brackets": [HEADER, "[-],[mmol/L],[x],[mM],[mM]", *ROWS],
    "labelled units": [HEADER, "Unit,mM,mM,mM,mM", *ROWS],
    "ruled header": [HEADER, "-----,-----,-----,-----,-----", *ROWS],
    "dashes for units": [HEADER, "-,-,-,-,-", *ROWS],
    "group row": [",Blood,,Urine,", HEADER, *ROWS],
    "repeated header": [HEADER, *ROWS[:15], HEADER, *ROWS[15:]],
    "repeated header after a blank": [HEADER, *ROWS[:15], "", HEADER, *ROWS[15:]],
    "repeated header with units": [HEADER, ",mM,g/L,mM,mM", *ROWS[:15], HEADER, ",mM,g/L,mM,mM", *ROWS[15:]],
    "key line within": [HEADER, *ROWS[:15], "Rack:,2", *ROWS[15:]],
    "means of groups": [HEADER, *ROWS[:10], f"Average,{MEANS}", *ROWS[10:], f"Average,{MEANS}"],
    "subtitles": [HEADER, "Controls,,,,", *ROWS[:15], "", "Treated,,,,", *ROWS[15:]],
    "footer": [HEADER, *ROWS, "Exported by LabSoft 2.1", "Page 1"],
    "padded footer": [HEADER, *ROWS, ",,,,", "Checked by,Kim,,,", "Samples:,30,,,"],
    "figures jotted at the side": [f"{HEADER},,,", f"{ROWS[0]},,Mean,2.4", f"{ROWS[1]},,SD,0.1", *ROWS[2:]],
    "markdown": [f"| {line.replace(',', ' | ')} |" for line in (HEADER, "---,---,---,---,---", *ROWS)],
    "mean": [HEADER, *ROWS, f"Mean,{MEANS}"],
    "true total": [HEADER, *ROWS, f"Total,{SUMS}"],
    "total set off": [HEADER, *ROWS, "", "Total,1,2,3,4"],
    "several summaries": [
        HEADER,
        *ROWS,
        "n,30,30,30,30",
        f"Average,{MEANS}",
        f"SD,{STANDARD_DEVIATIONS}",
        "Signed: Kim",
    ],
    "unlabelled means": [HEADER, *ROWS, f",{MEANS}"],
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_gives_the_clean_table(tmp_path, form):
    dataset = read_lines(tmp_path, SAME_AS_CLEAN[form])
    assert_is_table(dataset, TABLE)
    assert not format_import_log(dataset, warnings_only=True)


def test_the_import_log_lists_every_skipped_row(tmp_path):
    lines = ["Panel", HEADER, ",mM,g/L,mM,mM", *ROWS[:5], "", *ROWS[5:], f"Mean,{MEANS}", "End of report"]
    receipt = format_import_log(read_lines(tmp_path, lines))
    for part in ("1 row above", "Row 3 gives units", "1 blank row", "Row 35 (Mean): a summary", "1 row below"):
        assert part in receipt


@pytest.mark.parametrize("ids", ["numbered", "named", "counted"])
@pytest.mark.parametrize("cell", ["", "NA", "-", "failed"])
@pytest.mark.parametrize("row", [0, 1, 14, 29])
def test_a_row_without_values_stays(tmp_path, ids, cell, row):
    names = [f"{start}{end}" for start in ("Al", "Bo", "Cy", "Di", "Ed", "Fi") for end in ("a", "en", "is", "on", "us")]
    table = TABLE.assign(Sample={"numbered": TABLE["Sample"], "named": names, "counted": range(1, 31)}[ids])
    typed = table.astype(object)
    typed.iloc[row, 1:], table.iloc[row, 1:] = cell, np.nan
    assert_is_table(read_lines(tmp_path, format_csv_lines(typed)), table)


def test_long_runs_without_values_stay(tmp_path):
    table = create_serum_table(3000)
    table.iloc[:900, 1:] = table.iloc[-900:, 1:] = np.nan
    assert_is_table(read_lines(tmp_path, format_csv_lines(table)), table)


def test_a_sparse_table_with_its_ids_last_keeps_every_row(tmp_path):
    table = create_serum_table(40)
    table[NAMES] = table[NAMES].where(np.random.default_rng(0).random((40, 4)) < 0.3)
    assert_is_table(read_lines(tmp_path, format_csv_lines(table[[*NAMES, "Sample"]])), table)


@pytest.mark.parametrize("name", ["Total", "Max", "SD", "N", "blank"])
@pytest.mark.parametrize("row", [0, 10, 29])
def test_a_sample_may_be_called_like_a_summary(tmp_path, name, row):
    table = TABLE.copy()
    table.loc[row, "Sample"] = name
    assert_is_table(read_lines(tmp_path, format_csv_lines(table)), table)


def test_one_measurement_under_a_preamble(tmp_path):
    table = TABLE[["Sample", "Calcium"]]
    lines = ["Operator,Kim", "Run,4", *format_csv_lines(table), "", "Instrument,42"]
    assert_is_table(read_lines(tmp_path, lines), table)


def test_merged_headers_distinguish_repeated_names(tmp_path):
    dataset = read_lines(tmp_path, [",Before,,After,", "Sample,Mass,Length,Mass,Length", *ROWS])
    assert dataset.content.names == ("Before Mass", "Before Length", "After Mass", "After Length")
    assert dataset.ids[0] == "S001"


def test_repeated_and_empty_names_are_made_unique(tmp_path):
    assert read_lines(tmp_path, ["Sample,A,A,,A (2)", *ROWS]).content.names == ("A", "A (3)", "Column 4", "A (2)")


@pytest.mark.parametrize(
    "header", ["Sample,0,24,48,72", "Sample,Ca,450,Na,620", ",0,1,2,3", "Strain,2019,2020,2021,2022"]
)
def test_a_header_may_hold_numbers(tmp_path, header):
    assert_is_table(read_lines(tmp_path, [header, *ROWS]), TABLE.set_axis(header.split(","), axis=1))


def test_elements_are_names_and_not_units(tmp_path):
    header = "Sample,K,N,S,V"
    assert_is_table(read_lines(tmp_path, ["Soil,Site 4", header, *ROWS]), TABLE.set_axis(header.split(","), axis=1))


def test_without_a_header_no_row_is_lost(tmp_path):
    assert_is_table(read_lines(tmp_path, ROWS), TABLE.set_axis([f"Column {n}" for n in range(1, 6)], axis=1))


@pytest.mark.parametrize("seed", range(30))
def test_small_integers_without_a_header(tmp_path, seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 6, (25, rng.integers(1, 7)))
    dataset = read_lines(tmp_path, format_csv_lines(pd.DataFrame(values), header=False))
    np.testing.assert_array_equal(dataset.content.values, values)


def test_the_header_of_r_has_no_cell_over_the_row_names(tmp_path):
    assert_is_table(read_lines(tmp_path, [HEADER.removeprefix("Sample,"), *ROWS]), TABLE)


def test_several_blocks_are_offered_and_the_others_named(tmp_path):
    lines = ["Plate 1", HEADER, *ROWS[:10], "", "Plate 2", HEADER, *ROWS[10:]]
    largest = read_lines(tmp_path, lines)
    assert_is_table(largest, TABLE[10:])
    assert "Plate 1" in format_import_log(largest, warnings_only=True)
    assert_is_table(read_lines(tmp_path, lines, block=1), TABLE[:10])
    with pytest.raises(OddsiftError, match="2 blocks"):
        read_lines(tmp_path, lines, block=3)


def test_the_user_can_set_the_header_and_the_last_row(tmp_path):
    lines = ["1,2,3,4,5", "Sample,5,1,9,2", *ROWS]
    table = TABLE.set_axis(["Sample", "5", "1", "9", "2"], axis=1)
    assert_is_table(read_lines(tmp_path, lines, header_row=2, last_row=12), table[:10])
    assert len(read_lines(tmp_path, ["0,1,2,3", *(row[5:] for row in ROWS)], header_row=0)) == 31


def test_a_line_with_too_many_cells_is_rejected_with_its_number(tmp_path):
    with pytest.raises(OddsiftError, match="data.csv.*Line 6 has 6 cells"):
        read_lines(tmp_path, [HEADER, *ROWS[:4], ROWS[4].replace(".", ",", 1), *ROWS[5:]])


def test_a_file_truncated_in_a_line_is_rejected_and_can_be_read_up_to_it(tmp_path):
    path = write_text_file(tmp_path / "cut.csv", "\n".join([HEADER, *ROWS[:29], ROWS[29][:8]]))
    with pytest.raises(OddsiftError, match="cut.csv.*middle of line 31"):
        read(path)
    assert_is_table(read(path, {"last_row": 30}), TABLE[:29])


def test_an_open_quotation_mark_is_rejected_with_its_line(tmp_path):
    with pytest.raises(OddsiftError, match="line 4 is never closed"):
        read_lines(tmp_path, [HEADER, *ROWS[:2], '"' + ROWS[2], *ROWS[3:]])


def test_a_repeated_header_may_hold_numbers(tmp_path):
    header = "Sample,450,540,570,620"
    dataset = read_lines(tmp_path, [header, *ROWS[:15], header, *ROWS[15:]])
    assert_is_table(dataset, TABLE.set_axis(header.split(","), axis=1))


@pytest.mark.parametrize("label", ["Mean", "Total", "Group mean", "Mean of the group"])
@pytest.mark.parametrize("first", [False, True])
def test_summaries_within_the_data_are_detected_by_their_values(tmp_path, label, first):
    table = TABLE.assign(Sample=[f"{a}{b}" for a in ("Al", "Bo", "Cy", "Di", "Ed") for b in "aeiouy"])
    lines = [HEADER]
    for start in range(0, 30, 6):
        group = table[start : start + 6]
        summary = ",".join([label, *(f"{x:.3f}" for x in group[NAMES].agg("sum" if label == "Total" else "mean"))])
        lines += [summary, *format_csv_lines(group)[1:]] if first else [*format_csv_lines(group)[1:], summary]
    dataset = read_lines(tmp_path, lines)
    assert_is_table(dataset, table)
    assert len(dataset.receipt.skipped) == 5
    assert (dataset.sheet.row_owners >= 0).sum() == 30


def test_a_grade_called_average_is_no_summary(tmp_path):
    graded = TABLE.assign(Grade=np.random.default_rng(0).choice(["Good", "Average", "Poor"], 30))
    assert_is_table(read_lines(tmp_path, format_csv_lines(graded)), TABLE)


@pytest.mark.parametrize("answers", [["Y", "N"], ["Free", "Total"]])
def test_rows_that_agree_only_in_constant_columns_are_no_summaries(tmp_path, answers):
    constants = {f"Setting {letter}": 5 for letter in "ABCDEFGHIJKL"}
    table = TABLE.assign(Answer=[answers[0], answers[0], answers[1]] * 10, **constants)
    assert_is_table(read_lines(tmp_path, format_csv_lines(table)), TABLE)


COUNTS = TABLE.assign(**{name: np.arange(30) * (index + 2) % 17 + 40 for index, name in enumerate(NAMES)})
STACKED = {
    "keys": lambda name: ["", f"DataType:,{name}", HEADER],
    "titles": lambda name: [name, HEADER],
    "titles in two cells": lambda name: [f"Analyte,{name}", HEADER],
    "numbered titles": lambda name: ["", f"{name},1", HEADER],
    "subtitles": lambda name: [HEADER, name] if name == "Median" else [name],
    "headers alone": lambda name: [HEADER],
}


@pytest.mark.parametrize("form", STACKED)
def test_stacked_statistics_of_the_same_items_are_not_pooled(tmp_path, form):
    lines = [*STACKED[form]("Median"), *ROWS, *STACKED[form]("Count"), *format_csv_lines(COUNTS)[1:]]
    first, second = read_lines(tmp_path, lines), read_lines(tmp_path, lines, block=2)
    assert_is_table(first, TABLE)
    assert_is_table(second, COUNTS)
    assert "Block 1 of 2" in format_import_log(first, warnings_only=True)
    assert (first.source.block, second.source.block) == (1, 2)
    assert second.sheet.compute_item_addresses(30)[:, 0].tolist() == list(range(len(lines) - 30, len(lines)))


def test_a_header_with_other_names_starts_another_block(tmp_path):
    first, second = TABLE[["Sample", "Calcium", "Na"]], TABLE[["Sample", "Urea", NAMES[1]]]
    lines = [*format_csv_lines(first), *format_csv_lines(second)]
    assert_is_table(read_lines(tmp_path, lines), first)
    assert_is_table(read_lines(tmp_path, lines, block=2), second)


def test_a_calibration_is_not_preferred_to_fewer_readings(tmp_path):
    calibration = ["Calibration", *format_csv_lines(create_serum_table(40, seed=1).rename(columns={"Sample": "Lot"}))]
    assert_is_table(read_lines(tmp_path, [*calibration, "", "Results", HEADER, *ROWS[:8]]), TABLE[:8])


def test_a_section_of_two_cycles_is_not_preferred_to_the_results(tmp_path):
    cycles = [f"A{well},{cycle},{well}.5,{cycle}.25,7.{well}" for cycle in (1, 2) for well in range(1, 41)]
    lines = ["[Raw]", "Well,Cycle,FAM,ROX,VIC", *cycles, "", "[Results]", HEADER, *ROWS]
    assert_is_table(read_lines(tmp_path, lines), TABLE)


def test_remarks_with_numbers_over_a_table_of_text(tmp_path):
    lines = ["# Exported: 2024-09-22", "# Source: lab 4", "id,verdict", "a,keep", "b,exclude", "c,keep"]
    block = read_side_table(write_text_file(tmp_path / "t.csv", lines), ReadContext({}), len)
    assert (block.names, block.cells.get_row_text(1)) == (["id", "verdict"], ["b", "exclude"])
