"""An exported ranking, given back with --verdicts, finds its own items and no others."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import window_samples
from oddsift.project import load_project
from oddsift_gui.cli.arguments import commands
from window_review import write_plates


@pytest.fixture(autouse=True)
def change_to_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_scan(*arguments):
    result = CliRunner().invoke(commands, ["scan", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def export_ranking_without(path, positions, name="ranking.csv"):
    """Export the ranking of `path`, and mark `positions` as a user would in a spreadsheet that rounds numbers."""
    run_scan(path, "--out", name)
    is_csv = name.endswith(".csv")
    ranking = pd.read_csv(name) if is_csv else pd.read_excel(name, engine="openpyxl")
    ranking["verdict"] = np.where(ranking["position"].isin(positions), "exclude", "")
    (ranking.to_csv if is_csv else ranking.to_excel)(name, index=False, float_format="%.11g")
    return ranking


def get_excluded_positions(path, name="ranking.csv"):
    output = run_scan(path, "--verdicts", name, "--out", "again.csv")
    ranking = pd.read_csv("again.csv")
    return sorted(ranking.loc[ranking["verdict"] == "exclude", "position"]), output


@pytest.mark.parametrize("name", ["ranking.csv", "ranking.xlsx"])
@pytest.mark.parametrize("id_column", [None, "row numbers", "names"])
def test_verdicts_stay_on_their_rows_after_a_row_is_deleted(tmp_path, name, id_column):
    frame = pd.read_csv(path := window_samples.table(tmp_path, rows=30))
    frame["Weight"] /= 7

    def write(rows):
        by_column = {None: rows.drop(columns="id"), "row numbers": rows.assign(id=range(1, len(rows) + 1))}
        by_column.get(id_column, rows).to_csv(path, index=False)

    write(frame)
    export_ranking_without(path, [3, 8, 20], name)
    assert get_excluded_positions(path, name)[0] == [3, 8, 20]
    frame.loc[7, "Calcium µM"] = 41.0
    write(frame.drop(2))
    positions, output = get_excluded_positions(path, name)
    assert positions == [7, 19] and "1 reviewed item" in output


def test_a_ranking_cut_down_to_its_excluded_rows_finds_them(tmp_path):
    frame = pd.read_csv(path := window_samples.table(tmp_path, rows=30)).drop(columns="id")
    frame.to_csv(path, index=False)
    export_ranking_without(path, [8, 20]).query("verdict == 'exclude'").to_csv("ranking.csv", index=False)
    frame.drop(2).to_csv(path, index=False)
    assert get_excluded_positions(path)[0] == [7, 19]


def test_a_ranking_excludes_nothing_on_another_plate(tmp_path):
    export_ranking_without(write_plates(tmp_path, [1]), [15])
    positions, output = get_excluded_positions(write_plates(tmp_path, [2, 1]))
    assert positions == [] and "B3" in output
    run_scan("plates.csv", "--block", 2, "--verdicts", "ranking.csv", "--out", "second.oddsift")
    assert load_project("second.oddsift").review.find_items_with_verdict("exclude").tolist() == [14]


def test_a_ranking_excludes_nothing_among_other_measurements_of_the_same_ids(tmp_path):
    export_ranking_without(path := window_samples.table(tmp_path, rows=30), [8])
    pd.read_csv(path)[["id"]].assign(Sodium=np.linspace(130, 150, 30) ** 1.01).to_csv("sodium.csv", index=False)
    assert get_excluded_positions("sodium.csv")[0] == []


def test_a_ranking_of_curves_finds_them_by_checksum(tmp_path):
    export_ranking_without(path := window_samples.curves(tmp_path, count=12), [8])
    frame = pd.read_csv(path, index_col="id", dtype=str)
    frame[1:].to_csv(path)
    assert get_excluded_positions(path)[0] == [7]
    (frame.astype(float) * 1.01).to_csv(path)
    assert get_excluded_positions(path)[0] == []


def test_corrections_joined_in_one_column_are_read(tmp_path):
    path = window_samples.table(tmp_path, rows=30)
    corrections = "Calcium µM: 75 → 41; sex: male → empty"
    pd.DataFrame({"id": ["M7"], "verdict": "", "note": "", "corrections": corrections}).to_csv("old.csv", index=False)
    run_scan(path, "--verdicts", "old.csv", "--cleaned", "cleaned.csv")
    row = pd.read_csv("cleaned.csv").loc[7]
    assert row["Calcium µM"] == 41 and pd.isna(row["sex"])
