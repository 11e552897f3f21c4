import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from oddsift import __version__, scan
from oddsift_gui import start_failures, system_libraries
from oddsift_gui.cli.arguments import commands
from sample_projects import ROOT, run_oddsift

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="about Linux's screens and libraries")


def write_executable(directory, name, script):
    (directory / name).write_text(f"#!/bin/sh\n{script}\n")
    (directory / name).chmod(0o755)


def test_version():
    assert run_oddsift("--version").stdout == f"Oddsift {__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "path"), [([], None), (["my data.csv"], "my data.csv"), (["open", "scan"], "scan")]
)
def test_without_a_command_the_window_opens(arguments, path, monkeypatch):
    opened = []
    monkeypatch.setattr("oddsift_gui.app.run", opened.append)
    assert CliRunner().invoke(commands, arguments).exit_code == 0
    assert opened == [path]


@linux_only
def test_a_missing_package_is_named_in_a_dialog_when_there_is_no_terminal(tmp_path):
    write_executable(tmp_path, "zenity", f'echo "$@" > "{tmp_path}/shown"')
    without_packages = [sys.executable, "-S", ROOT / "main.py"]
    process = subprocess.run(without_packages, capture_output=True, text=True, env={"PATH": str(tmp_path)})
    assert process.returncode == 1 and "Traceback" not in process.stderr
    for message in (process.stderr, (tmp_path / "shown").read_text()):
        assert "“click” is not installed" in message and "packaging/launch.py" in message


@linux_only
def test_no_screen_is_a_message_not_an_abort():
    process = run_oddsift(env={"PATH": "", "ODDSIFT_HOME": os.environ["ODDSIFT_HOME"]})
    assert process.returncode == 1 and "There is no screen" in process.stderr


@linux_only
@pytest.mark.parametrize(
    ("manager", "advice"), [("apt-get", "sudo apt-get install -y libabsent1"), ("dnf", "-y 'libabsent.so.1()(64bit)'")]
)
def test_a_missing_system_library_is_named_with_the_command_that_installs_it(manager, advice, tmp_path, monkeypatch):
    write_executable(tmp_path, manager, "")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(system_libraries, "PACKAGES", {"libc.so.6": "libc6", "libabsent.so.1": "libabsent1"})
    assert start_failures.describe_import_error(ImportError("libabsent.so.1: cannot open shared object file")).endswith(
        advice
    )


def test_a_scan_that_trains_ranks_as_the_python_api_does(tmp_path):
    rng = np.random.default_rng(0)
    table = tmp_path / "table.csv"
    pd.DataFrame(rng.normal(size=(200, 2)) @ rng.normal(size=(2, 4)), columns=list("abcd")).to_csv(table, index=False)
    process = run_oddsift("scan", table, "--method", "mse-eig", "--out", tmp_path / "ranking.csv")
    assert process.returncode == 0, process.stderr
    expected = scan(table, method="mse-eig").to_frame()
    np.testing.assert_allclose(pd.read_csv(tmp_path / "ranking.csv")["score"], expected["score"])


def test_a_scan_runs_exit_handlers_and_imports_real_modules(tmp_path):
    pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=list("abc")).to_csv(tmp_path / "table.csv")
    script = """
import atexit, sys
from oddsift_gui.startup import main

@atexit.register
def print_module_types():
    import numpy
    modules = [sys.modules["torch._meta_registrations"], numpy.testing]
    print([type(module).__name__ for module in modules if module.__spec__])

main()
"""
    command = [sys.executable, "-c", script, "scan", "table.csv", "--method", "mse-eig", "--out", "report.pdf"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (process.returncode, process.stdout.splitlines()[-1]) == (0, "['module', 'module']"), process.stderr
