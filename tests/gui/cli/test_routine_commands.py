import shlex
from pathlib import Path

import click
import pandas as pd
import pypdf
import pytest
from click.testing import CliRunner

from oddsift.folders import get_user_directory
from oddsift.project import load_project
from oddsift.project.provenance import format_repeat_command
from oddsift.routine.references import get_reference, list_saved_references
from oddsift.routine.watch import Watch
from oddsift_gui.cli.arguments import commands
from routine_samples import create_control_runs, create_runs_with_areas, write_table


@pytest.fixture(autouse=True)
def use_directory_with_control_runs(tmp_path, monkeypatch, qapp):
    monkeypatch.chdir(tmp_path)
    write_table(create_control_runs(40), tmp_path / "good.csv")
    write_table(create_runs_with_areas([0, 9]).assign(Run=["QC1", "<b>QC2</b>"]), tmp_path / "new.csv")


def run_command(line, status=0, input_text=None):
    result = CliRunner().invoke(commands, shlex.split(line), input_text, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_a_scan_against_a_name_is_entered_and_can_be_repeated_and_exported():
    run_command("reference save good.csv --name 'My QC'")
    output = run_command("scan new.csv --reference 'my qc' --out new.oddsift")
    assert "2 items went into the history of “My QC”" in output and "Peak area (1-3s)" in output
    assert "nothing new" in run_command(format_repeat_command(load_project("new.oddsift")).removeprefix("oddsift"))
    assert "Not entered" in run_command("scan new.csv --reference 'My QC' --method lof")
    assert "2 results charted" in run_command("reference list")
    assert "chance alone" in run_command("reference history 'My QC' --out charts.pdf --out history.csv")
    pages = pypdf.PdfReader("charts.pdf").pages
    text = " ".join(" ".join(page.extract_text() for page in pages).split())
    assert "<b>QC2</b> on 11 Apr 2024" in text and "(rule 1-3s)" in text
    assert sum(len(page.images) for page in pages) == 3
    assert pd.read_csv("history.csv")["Peak area"].tolist() == [2000, 2540]


def test_removing_asks_and_a_wrong_name_is_answered_with_the_right_ones():
    run_command("reference save good.csv --name A")
    run_command("reference rename A B")
    assert "Choose from “B”" in run_command("scan new.csv --reference A", 2)
    run_command("reference remove B", 1, input_text="n\n")
    assert list_saved_references()
    run_command("reference remove B", input_text="y\n")
    assert not list_saved_references()


def test_a_scan_against_a_file_keeps_no_history():
    run_command("scan new.csv --reference good.csv")
    assert not get_user_directory("data").exists()


def test_a_watch_logs_charts_and_ends_well_on_ctrl_c(monkeypatch):
    def look_twice(watch, judge, progress, look=Watch.look):
        look(watch, judge, progress)
        look(watch, judge, progress)
        raise KeyboardInterrupt

    monkeypatch.setattr(Watch, "look", look_twice)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    Path("inbox").mkdir()
    Path("new.csv").rename("inbox/new.csv")
    run_command("reference save good.csv --name A")
    output = run_command("watch inbox --reference A --out log.csv --wait 0 --no-notices")
    assert "new.csv: <b>QC2</b> stands out" in output and "Stopped" in output
    assert pd.read_csv("log.csv")["flagged"].tolist() == [False, True]
    assert get_reference("A").history.results().total == 2
    assert "cannot be watched" in run_command("watch nowhere --reference A --out log.csv", 2)


@pytest.mark.parametrize(("options", "group"), [("", None), ("--group a", "a"), ("--group a --group b", ("a", "b"))])
def test_group_may_be_repeated(options, group, monkeypatch):
    requests = []
    monkeypatch.setattr("oddsift_gui.cli.scan.run", lambda request, _: requests.append(request) or [])
    run_command(f"scan good.csv {options}")
    assert requests[0].settings.get("group") == group


def test_wildcards_are_not_expanded_on_windows(monkeypatch):
    monkeypatch.setattr(click.Group, "main", lambda _, **options: options)
    assert commands.main()["windows_expand_args"] is False


@pytest.mark.parametrize(
    "line",
    [
        "reference history A --out good.csv",
        "reference history A --out new.csv",
        "scan other.csv --reference A --out good.csv",
        "scan other.csv --reference A --cleaned new.csv",
        "scan other.csv --reference good.oddsift --map good.csv",
        "watch . --reference A --out good.csv",
    ],
)
def test_no_output_replaces_an_input(line):
    write_table(create_runs_with_areas([1], first=200), "other.csv")
    run_command("reference save good.csv --name A")
    run_command("scan good.csv --out good.oddsift")
    run_command("scan new.csv --reference A")
    expected = [Path(name).read_bytes() for name in ("good.csv", "new.csv")]
    assert "cannot be" in run_command(line, 2)
    assert [Path(name).read_bytes() for name in ("good.csv", "new.csv")] == expected


def test_an_output_is_replaced_on_a_share_that_refuses_chmod(monkeypatch):
    def refuse_chmod(*_arguments, **_options):
        raise PermissionError(1, "Operation not permitted")

    Path("ranking.csv").write_text("earlier")
    monkeypatch.setattr("os.chmod", refuse_chmod)
    run_command("scan good.csv --out ranking.csv")
    assert len(pd.read_csv("ranking.csv")) == 40


def test_the_history_names_a_run_without_a_reading():
    write_table(create_runs_with_areas([0]).assign(**{"Peak area": "ERROR"}), "failed.csv")
    run_command("reference save good.csv --name A")
    output = run_command("scan failed.csv --reference A")
    assert "no reading of Peak area" in output and "No control rule is broken" not in output
    assert "The latest run has failed" in run_command("reference history A --out charts.pdf")


def test_scanning_a_file_again_adds_a_run_only_if_it_was_written_again():
    write_table(pd.DataFrame({"Sample": "QC", "Na": [139, 140, 140, 141, 140, 142, 138, 140] * 4}), "sodium.csv")
    run_command("reference save sodium.csv --name A")
    for _ in range(2):
        Path("today.csv").write_text("Sample,Na\nQC,140\n")
        assert "1 item went into" in run_command("scan today.csv --reference A --out today.oddsift")
        assert "nothing new" in run_command("scan today.csv --reference A")
    Path("today.csv").rename("renamed.csv")
    assert "nothing new" in run_command("scan renamed.csv --reference A")
    assert "nothing new" in run_command("scan today.oddsift --reference A")
    assert get_reference("A").history.results().total == 2
