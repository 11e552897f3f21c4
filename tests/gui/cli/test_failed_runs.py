"""A run without the readings that its reference has is flagged, with the cause as its reason."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from oddsift_gui.cli.arguments import commands


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch, qapp):
    monkeypatch.chdir(tmp_path)


def scan_against(reference, new, *options):
    """Return the ranking in input order, and the command's output."""
    reference.to_csv("reference.csv", index=False)
    new.to_csv("new.csv", index=False)
    arguments = ["scan", "new.csv", "--reference", "reference.csv", "--out", "ranking.csv", *options]
    result = CliRunner().invoke(commands, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return pd.read_csv("ranking.csv").sort_values("position", ignore_index=True), result.output


def make_controls(readings):
    return pd.DataFrame({"Sample": [f"QC{index % 3 + 1}" for index in range(len(readings))], "Na": readings})


def make_panel(row_count, seed=0):
    values = np.random.default_rng(seed).normal(50, 2, (row_count, 5)).round(2)
    table = pd.DataFrame(values, columns=["Albumin", "Urea", "Calcium", "Glucose", "Iron"]).astype(object)
    return table.assign(Sample=[f"S{seed}-{index}" for index in range(row_count)])


def make_peptide_runs(days, seed=0):
    random = np.random.default_rng(seed)
    rows = [
        (f"2024-03-{day:02d} 09:30", f"PEPTIDE{letter}", 10 + 3 * index, 1e4 * (index + 1))
        for day in days
        for index, letter in enumerate("ABCDEFGHIK")
    ]
    table = pd.DataFrame(rows, columns=["Acquired", "Precursor", "Retention", "Area"])
    table["Retention"] += random.normal(0, 0.02, len(table)) + random.normal(0, 0.2, len(days)).repeat(10)
    table["Area"] *= random.lognormal(0, 0.05, len(table))
    return table.round(2)


SODIUM = make_controls(np.random.default_rng(0).normal(140, 1, 60).round())


@pytest.mark.parametrize("method", ["auto", "knn"])
@pytest.mark.parametrize("cell", ["", "ERROR", "-999", "OVRFLW"])
def test_a_control_without_a_reading_is_flagged_alone_and_among_others(cell, method):
    cause = f"Na reads “{cell}”" if cell else "Na has no reading"
    for readings in ([cell], [cell] * 3, ["140", "141", cell]):
        ranking, _ = scan_against(SODIUM, make_controls(readings), "--method", method)
        assert ranking["flagged"].tolist() == [reading == cell for reading in readings]
        assert cause in ranking["reason"].iloc[-1] and ranking["flagged"][ranking["rank"].idxmin()]


@pytest.mark.parametrize(("reading", "expected"), [(150, True), (140, False)])
def test_identical_readings_are_scored_and_reported(reading, expected):
    outputs = ["--out", "report.html", "--out", "project.oddsift"]
    ranking, _ = scan_against(SODIUM, make_controls([reading] * 3), *outputs)
    assert ranking["flagged"].tolist() == [expected] * 3
    assert CliRunner().invoke(commands, ["scan", "project.oddsift", "--out", "again.html"]).exit_code == 0
    alone = CliRunner().invoke(commands, ["scan", "new.csv"])
    assert alone.exit_code == 2 and "no column of measurements" in alone.stderr


def test_one_gap_among_five_passes_but_an_error_text_or_two_gaps_do_not():
    new = make_panel(4, seed=1)
    new.loc[[0, 2], "Urea"] = None
    new.loc[1, "Urea"], new.loc[2, "Iron"] = "Clot", None
    assert scan_against(make_panel(80), new)[0]["flagged"].tolist() == [False, True, True, False]


def test_gaps_that_are_normal_in_the_reference_are_no_failure():
    reference, new = make_panel(80), make_panel(2, seed=1)
    reference.loc[::4, ["Urea", "Iron"]] = None
    new.loc[:, ["Urea", "Iron"]] = None
    new.loc[1, ["Albumin", "Calcium"]] = None
    assert scan_against(reference, new)[0]["flagged"].tolist() == [False, True]


def test_a_run_that_lost_most_peptides_is_reported_whether_their_rows_are_empty_or_absent():
    reference, complete = make_peptide_runs(range(1, 21)), make_peptide_runs([25], seed=1)
    options = ["--group", "Precursor", "--batch", "Acquired"]
    assert "Nothing stands out" in scan_against(reference, complete, *options)[1]
    emptied = complete.copy()
    emptied.loc[4:, ["Retention", "Area"]] = np.nan
    assert scan_against(reference, emptied, *options)[0]["flagged"].tolist() == [False] * 4 + [True] * 6
    _, output = scan_against(reference, complete[:4], *options)
    assert "lacks 6 of the 10 groups" in output and "PEPTIDEE" in output and "Nothing stands out" not in output


def test_a_curve_that_stops_early_is_flagged():
    axis = np.arange(400, 600, 4)
    values = np.exp(-(((axis - 500) / 40) ** 2)) + np.random.default_rng(0).normal(0, 0.01, (43, len(axis)))
    curves = pd.DataFrame(values.round(4), columns=axis)
    curves.iloc[41, 30:] = np.nan
    ranking, _ = scan_against(curves[:40], curves[40:])
    assert ranking["flagged"].tolist() == [False, True, False] and "20 of its 50 points" in ranking["reason"][1]
