"""A named test is never credited with what it cannot do."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from oddsift_gui.cli.arguments import commands


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch, qapp):
    monkeypatch.chdir(tmp_path)


def scan_table(table, *options):
    """Return the indices of the flagged rows, the command's output and the report."""
    table.to_csv("data.csv", index=False)
    arguments = ["scan", "data.csv", "--out", "ranking.csv", "--out", "report.html", *options]
    result = CliRunner().invoke(commands, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    flagged_rows = sorted(pd.read_csv("ranking.csv").query("flagged")["position"] - 1)
    return flagged_rows, result.output, Path("report.html").read_text("utf-8")


def make_groups(group_sizes):
    table = pd.DataFrame({"Group": np.repeat(list("ABCDEFGH"[: len(group_sizes)]), group_sizes)})
    table["Signal"] = np.random.default_rng(0).normal(10, 0.3, len(table)).round(3)
    table.loc[1, "Signal"] = 10_000
    return table


@pytest.mark.parametrize(("method", "size"), [("rout", 3), ("tukey", 3), ("tukey", 4)])
def test_a_test_that_cannot_flag_says_so_everywhere(method, size):
    flagged_rows, output, report = scan_table(make_groups([size] * 6), "--method", method, "--group", "Group")
    clause, (headline, *lines) = f"cannot flag anything among {size} values", output.splitlines()
    assert not flagged_rows and "Too few values to tell" in headline and clause in headline
    assert any(line.startswith("Warning") and clause in line for line in lines)
    assert clause in report.partition("Items were flagged by")[2].partition("This flagged")[0]


@pytest.mark.parametrize(("method", "size"), [("rout", 4), ("tukey", 5), ("grubbs", 3)])
def test_a_large_enough_group_is_tested(method, size):
    flagged_rows, output, _ = scan_table(make_groups([size] * 6), "--method", method, "--group", "Group")
    assert 1 in flagged_rows and "cannot flag" not in output


def test_only_the_small_groups_are_counted():
    _, output, _ = scan_table(make_groups([3, 8, 8]), "--method", "rout", "--group", "Group")
    assert "among 3 values (3 of 19 items)" in output and "Nothing stands out" not in output


@pytest.mark.parametrize("replicate_count", [1, 2, 3])
def test_rout_uses_the_dose_curves(replicate_count):
    doses = np.tile(np.repeat(2.0 ** np.arange(12), replicate_count), 2)
    table = pd.DataFrame({"Compound": np.repeat(["A", "B"], len(doses) // 2), "Dose (nM)": doses})
    table["Viability"] = 100 / (1 + doses / np.where(table["Compound"] == "A", 20, 150))
    table["Viability"] += np.random.default_rng(1).normal(0, 1.5, len(table))
    table.loc[2 * replicate_count, "Viability"] -= 40
    flagged_rows, output, report = scan_table(table.round(2), "--method", "rout", "--set", "error_rate=0.01")
    assert flagged_rows == [2 * replicate_count] and "cannot flag" not in output
    assert "a curve over Dose" in report and "four-parameter logistic" in report


def test_t_squared_and_q_against_a_small_reference_flag_a_fault_and_few_others():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        random.normal(size=(1020, 1)) + random.normal(10, 0.3, (1020, 12)), columns=list("abcdefghijkl")
    )
    table.loc[20, "c"] += 5
    table[:20].round(3).to_csv("reference.csv", index=False)
    flagged_rows, _, _ = scan_table(table[20:].round(3), "--method", "pca", "--reference", "reference.csv")
    assert flagged_rows[0] == 0 and len(flagged_rows) <= 8
