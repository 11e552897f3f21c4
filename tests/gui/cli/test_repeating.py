"""A report's repeat command gives the same answer or refuses, and verdicts can be taken from a file."""

import re
import shlex
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from oddsift.project import load_project
from oddsift.project.provenance import format_repeat_command
from oddsift_gui.cli.arguments import commands
from sample_files import NAMES, OUTLIER_INDEX, write_sample


def run_command(*arguments):
    return CliRunner().invoke(commands, list(map(str, arguments)))


@pytest.fixture
def repeat_arguments(tmp_path, monkeypatch):
    frame = pd.read_csv(write_sample("table", tmp_path))
    for day in ("day1", "day2"):
        (tmp_path / day).mkdir()
    frame.assign(Run=["bad" if item == OUTLIER_INDEX else "ok" for item in frame.index]).to_csv(
        tmp_path / "day1/results.csv", index=False
    )
    frame[:12].to_csv(tmp_path / "day2/results.csv", index=False)
    monkeypatch.chdir(tmp_path / "day2")
    options = ["--reference", "../day1/results.csv", "--reference-option", "where=Run=ok"]
    assert run_command("scan", "results.csv", *options, "--out", "../p.oddsift", "--out", "../first.csv").exit_code == 0
    return shlex.split(format_repeat_command(load_project(tmp_path / "p.oddsift")))[1:]


def test_the_command_keeps_directories_and_the_references_options(repeat_arguments, tmp_path):
    assert (
        "../day1/results.csv" in repeat_arguments
        and "where=Run=ok" in repeat_arguments
        and tmp_path.name not in " ".join(repeat_arguments)
    )
    assert run_command(*repeat_arguments).exit_code == 0
    assert (tmp_path / "day2/ranking.csv").read_bytes() == (tmp_path / "first.csv").read_bytes()


def test_the_command_refuses_other_data(repeat_arguments, tmp_path):
    pd.read_csv("results.csv")[1:].to_csv("results.csv", index=False)
    result = run_command(*repeat_arguments)
    assert result.exit_code == 2 and "--expect" in result.stderr and not (tmp_path / "day2/ranking.csv").exists()


def split_as_cmd(line):
    """Expand %NAME% and ^ as cmd.exe does, then split by the documented rules of Microsoft's C runtime."""
    line = line.replace("%TEMP%", "expanded")
    pieces = line.split('"')
    assert not re.search("[&|<>]", "".join(pieces[::2]))
    line = '"'.join(piece if index % 2 else re.sub(r"\^(.)", r"\1", piece) for index, piece in enumerate(pieces))
    arguments, is_quoted, index = [""], False, 0
    while index < len(line):
        if backslashes := re.match(r'(\\+)"', line[index:]):
            count = len(backslashes[1])
            arguments[-1] += "\\" * (count // 2) + '"' * (count % 2)
            index += count + count % 2
            continue
        if is_quoted and line[index : index + 2] == '""':
            arguments[-1] += '"'
            index += 1
        elif line[index] == '"':
            is_quoted = not is_quoted
        elif line[index] == " " and not is_quoted:
            arguments.append("")
        else:
            arguments[-1] += line[index]
        index += 1
    return arguments


@pytest.mark.parametrize(("platform", "split"), [("linux", shlex.split), ("win32", split_as_cmd)])
@pytest.mark.parametrize("name", ["-80 freezer.csv", "it's $5 & more!.csv", "%TEMP% run.csv"])
def test_the_command_runs_in_each_shell_for_any_name(name, platform, split, tmp_path, monkeypatch):
    column = '5" dish & lid\\'
    pd.read_csv(write_sample("table", tmp_path)).assign(**{column: "a"}).to_csv(tmp_path / name, index=False)
    monkeypatch.chdir(tmp_path)
    assert run_command("scan", tmp_path / name, "--ignore", column, "--out", "p.oddsift").exit_code == 0
    project = load_project("p.oddsift")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        arguments = split(format_repeat_command(project))[1:]
    assert column in arguments and run_command(*arguments).exit_code == 0 and Path("ranking.csv").exists()


def test_verdicts_from_a_table(tmp_path):
    path, verdicts_path = write_sample("table", tmp_path), tmp_path / "v.csv"
    verdicts_path.write_text(f"ID;Verdict;Note\n{NAMES[2]};Exclude;clot\nnobody;keep;\n")
    result = run_command("scan", path, "--verdicts", verdicts_path, "--out", tmp_path / "p.oddsift")
    review = load_project(tmp_path / "p.oddsift").review
    assert (review.verdict(2), review.note(2)) == (
        "exclude",
        "clot",
    ) and "(nobody) is not in this data" in result.stdout
    verdicts_path.write_text(f"id,verdict\n{NAMES[2]},drop\n")
    assert "“drop” is no verdict" in run_command("scan", path, "--verdicts", verdicts_path).stderr
