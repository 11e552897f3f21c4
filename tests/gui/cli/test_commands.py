import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from oddsift.project import load_project, save_project
from oddsift.project.provenance import format_methods_paragraph, format_repeat_command
from oddsift.readers.options import READING_OPTIONS
from oddsift_gui.cli.arguments import commands
from oddsift_gui.cli.terminal import progress_bar
from sample_files import ITEM_COUNT, NAMES, OUTLIER_INDEX, write_sample
from sample_projects import ROOT, assert_same, create_table_project, run_oddsift


@pytest.fixture(autouse=True)
def use_directory_with_table(tmp_path, monkeypatch, qapp):
    monkeypatch.chdir(tmp_path)
    write_sample("table", tmp_path)


def run_command(line, status=0):
    result = CliRunner().invoke(commands, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr if status else result.stdout


def read_code_block(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)[1]


@pytest.mark.parametrize(
    "output", ["--out r.csv", "--out r.xlsx", "--out r.pdf", "--out r.oddsift", "--cleaned r.xlsx", "--findings r.csv"]
)
def test_saving_over_a_file_that_excel_holds_open(tmp_path, monkeypatch, output):
    def deny_replace(source, target):
        raise PermissionError(13, "Access is denied")

    run_command(f"scan table.csv {output}")
    expected_bytes = (locked_path := tmp_path / output.split()[1]).read_bytes()
    monkeypatch.setattr(Path, "replace", deny_replace)
    assert re.search(
        f"{locked_path.name}.*open in another program", run_command(f"scan table.csv --method knn {output}", 2)
    )
    assert locked_path.read_bytes() == expected_bytes and not list(tmp_path.glob("*.part"))


def test_the_manuals_examples_run(tmp_path):
    write_sample("curves", tmp_path)
    shutil.copy("table.csv", "batch.csv")
    lines = re.findall(r"^oddsift (.*)", read_code_block("command-line.md", "sh"), re.MULTILINE)
    for line in lines:
        run_command(line)
    outputs = re.findall(r"--(?:out|cleaned|map) (\S+)", " ".join(lines))
    assert len(outputs) == 8 and all(Path(name).stat().st_size for name in outputs)
    variables = {}
    exec(read_code_block("projects-and-reports.md", "python"), variables)
    assert variables["scores"].argmax() == OUTLIER_INDEX


def test_the_summary_names_the_odd_item_and_what_was_written():
    lines = run_command("scan table.csv --out r.csv").splitlines()
    assert lines[0].startswith(f"table.csv: {pd.read_csv('r.csv').flagged.sum()} of 30 items stand")
    assert lines[1].startswith("   1. S08 (q ") and "Calcium" in lines[1]
    assert lines[-1] == "Wrote r.csv"


def test_control_characters_in_user_text_are_replaced(tmp_path):
    save_project(create_table_project(tmp_path, Sample=[f"{name}\x1b[2J" for name in NAMES]), "p.oddsift")
    assert "S08 [2J" in run_command("scan p.oddsift")


def test_inspect_describes_for_people_and_for_programs():
    description = json.loads(run_command("inspect table.csv --json"))
    assert (description["kind"], description["items"]) == ("table", ITEM_COUNT)
    assert "Measurements: Weight (g), Calcium (µM), Δ temperature (°C)" in run_command("inspect table.csv")
    assert "\nk" in run_command("inspect table.csv --settings knn")


@pytest.mark.parametrize("command", ["scan", "inspect"])
def test_every_reading_choice_has_an_option(command):
    offered = set(re.findall(r"^  --([\w-]+)", run_command(f"{command} --help"), re.MULTILINE))
    assert offered >= {option.name.replace("_", "-") for option in READING_OPTIONS}


@pytest.mark.parametrize(
    ("line", "expected_text"),
    [
        ("absent.csv --out r.csv", "absent.csv"),
        ("absent.oddsift --out r.csv", "“absent.oddsift” cannot be opened"),
        ("absent.csv --out r.doc", "“r.doc” cannot be written"),
        ("absent.csv --out r.csv --out nowhere/r.pdf", "nowhere” does not exist"),
        ("table.csv --cleaned r.pdf", "“r.pdf” cannot be written"),
        ("table.csv --out r.csv --out ./table.csv", "part of the input"),
        ("absent.csv --reference table.csv --out table.csv", "part of the input"),
        ("table.csv --out r.csv --cleaned r.csv", "named twice"),
        ("table.csv --method magic --out r.csv", "magic"),
        ("table.csv --set colour=red --out r.csv", "colour"),
        ("table.csv --set k --out r.csv", "KEY=VALUE"),
        ("table.csv --without 31 --out r.csv", "from 1 to 30"),
        ("p.oddsift --id Sex --out r.csv", "“id” cannot change it"),
        ("p.oddsift table.csv --out r.csv", "cannot be joined"),
    ],
)
def test_a_refusal_says_why_and_writes_nothing(line, expected_text, tmp_path):
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert expected_text in run_command(f"scan {line}", status=2)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_an_ambiguous_file_is_refused_with_the_choices():
    Path("odd.tsv").write_text("a\tb\n" + "".join(f"{n},234\t{n % 3 + 1},{n}50\n" for n in range(1, 10)))
    assert "\n  --decimal comma: " in run_command("scan odd.tsv", status=2)
    assert "9 items" in run_command("scan odd.tsv --decimal comma")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows a name that is not text")
def test_a_file_whose_name_is_in_an_old_encoding_can_be_exported():
    name = Path("table.csv").rename(os.fsdecode(b"M\xe4use.csv"))
    run_command(f"scan {name} --out r.xlsx --out r.pdf --out r.html --out r.oddsift --full-paths")
    assert load_project("r.oddsift").result.dataset.source.paths == (str(name.absolute()),)


def test_a_project_with_verdicts_is_never_replaced(tmp_path):
    for _ in range(2):
        run_command("scan table.csv --method knn --out p.oddsift")
    save_project(create_table_project(tmp_path), "p.oddsift")
    assert "holds verdicts" in run_command("scan table.csv --out p.oddsift", status=2)


def test_a_project_is_used_as_stored_and_still_guards_its_source(tmp_path, monkeypatch):
    project = create_table_project(tmp_path)
    save_project(project, "p.oddsift")
    monkeypatch.delattr("oddsift.api.run")
    Path("table.csv").write_text("changed")
    assert "Warning: “table.csv” has changed" in run_command("scan p.oddsift --out copy.oddsift")
    assert_same(load_project("copy.oddsift"), project)
    assert "part of the input" in run_command("scan p.oddsift --out table.csv", status=2)


def test_a_project_runs_again_with_its_verdicts_and_other_settings(tmp_path):
    run_command("scan table.csv --method knn --set k=4 --seed 5 --out first.oddsift")
    project = load_project("first.oddsift")
    project.review.mark([OUTLIER_INDEX], "exclude")
    save_project(project, "first.oddsift")
    run_command("scan first.oddsift --method mahalanobis --without excluded --out second.oddsift")
    second = load_project("second.oddsift")
    assert (second.result.settings["method"], second.result.settings["seed"]) == ("mahalanobis", 5)
    assert second.result.excluded.nonzero()[0].tolist() == [OUTLIER_INDEX]
    assert second.review == project.review


@pytest.mark.parametrize(
    "line",
    [
        "'my data.csv' --id Sample --group Sex --method knn --set k=3 --set sensitivity=0.5 --without 2,8",
        "'my data.csv' --reference table.csv --method isolation-forest --seed 7",
        "'my data.csv' table.csv --method lof",
    ],
)
def test_the_command_in_a_report_repeats_the_run(line, tmp_path):
    pd.read_csv("table.csv")[5:].to_csv("my data.csv", index=False)
    run_command(f"scan {line} --out first.csv --out p.oddsift")
    command = format_repeat_command(load_project("p.oddsift"))
    assert tmp_path.name not in command
    run_command(command.removeprefix("oddsift "))
    assert Path("ranking.csv").read_bytes() == Path("first.csv").read_bytes()


def test_the_methods_paragraph_counts_the_verdicts(tmp_path):
    assert format_methods_paragraph(create_table_project(tmp_path)).endswith(
        "of which we excluded 1. Of the items that it did not flag, we kept 1 and left 1 undecided."
    )


def test_a_csv_run_loads_no_front_end_library():
    process = run_oddsift("scan", "table.csv", "--out", "r.csv", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = set(re.findall(r"\| +(\w+)$", process.stderr, re.MULTILINE))
    assert process.returncode == 0 and "pandas" in loaded
    assert not loaded & {"PySide6", "pyqtgraph", "rich", "jinja2", "xlsxwriter"}


NETWORK_AUDIT_SCRIPT = """
import os, runpy, sys
def watch(event, arguments):
    if event.startswith("socket.") and event != "socket.gethostname":
        print("network:", event, flush=True)
        os._exit(9)
sys.addaudithook(watch)
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.mark.parametrize(("kind", "method"), [("table", "mse-eig"), ("images", "auto")])
def test_an_analysis_with_every_export_opens_no_socket(kind, method, tmp_path):
    outputs = [f"--out=r.{suffix}" for suffix in ("csv", "xlsx", "html", "pdf", "oddsift")]
    arguments = [ROOT / "main.py", "scan", write_sample(kind, tmp_path), "--method", method, *outputs]
    process = subprocess.run(
        [sys.executable, "-c", NETWORK_AUDIT_SCRIPT, *arguments], capture_output=True, text=True, timeout=120
    )
    assert (process.returncode, process.stderr, process.stdout.count("Wrote")) == (0, "", 5), process.stdout


def test_the_network_audit_hook_detects_a_socket():
    Path("opens.py").write_text("import socket; socket.socket()")
    assert subprocess.run([sys.executable, "-c", NETWORK_AUDIT_SCRIPT, "opens.py"], capture_output=True).returncode == 9


def test_a_terminal_shows_the_stage(monkeypatch, capsys):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with progress_bar() as progress:
        progress("Reading [b].csv", 0.5, loss=0.25)
    assert "Reading [b].csv (loss 0.25)" in capsys.readouterr().err
