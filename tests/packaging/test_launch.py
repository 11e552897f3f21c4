"""The real launcher and the real uv, on a miniature project whose packages come from a loopback index."""

import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from mock_index import BACKEND, BUILD_SYSTEM, serve_directory, write_sdist, write_wheel
from sample_projects import ROOT
from virtual_environment import UV_VERSION, find_uv

UV = find_uv()
pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not UV, reason="needs Linux, and uv, which `launch.py --test` installs"
)

MAIN = """
import json, sys
from importlib.metadata import distributions
packages = {distribution.name: distribution.version for distribution in distributions()}
print(json.dumps({"arguments": sys.argv[1:], "python": sys.version_info[:2], "packages": packages}))
sys.exit(3 if "--fail" in sys.argv else 0)
"""
CPU_PACKAGES = {"oddsift": "1.0", "flowio": "1.0", "numpy": "1.0", "torch": "1.0+cpu"}


@dataclass
class Clone:
    root: Path
    index_directory: Path
    bin_directory: Path
    environment: dict[str, str]
    requested_paths: list[str]

    def lock(self, numpy_version):
        (self.root / "pyproject.toml").write_text(
            f'[project]\nname = "oddsift"\nversion = "1.0"\nrequires-python = ">=3.14"\n'
            f'dependencies = ["flowio", "numpy=={numpy_version}", "torch"]\n'
            f'optional-dependencies.dev = ["pytest"]\n{BUILD_SYSTEM}'
        )
        subprocess.run([UV, "lock", "--quiet"], cwd=self.root, env=self.environment, check=True)

    def run(self, *command):
        return subprocess.run(command, cwd="/", env=self.environment, input="", capture_output=True, text=True)

    def launch(self, *arguments):
        return self.run(sys.executable, self.root / "packaging" / "launch.py", *arguments)

    def start_app(self, *arguments):
        process = self.launch(*arguments)
        assert process.returncode == 0, process.stderr
        return json.loads(process.stdout)

    def list_built_packages(self):
        return set(Path(self.environment["BUILD_LOG"]).read_text().split())


def write_script(path, body):
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def clone(tmp_path):
    root, index_directory, bin_directory = tmp_path / "Läb apps", tmp_path / "pypi", tmp_path / "bin"
    shutil.copytree(ROOT / "packaging", root / "packaging")
    shutil.copy(ROOT / ".python-version", root)
    (root / "gui" / "oddsift_gui").mkdir(parents=True)
    shutil.copy(ROOT / "gui" / "oddsift_gui" / "system_libraries.py", root / "gui" / "oddsift_gui")
    (root / "main.py").write_text(MAIN)
    (root / "backend.py").write_text(BACKEND)
    (tmp_path / "build.log").touch()
    write_wheel(root, "oddsift", "1.0")

    for name, version in (("numpy", "1.0"), ("numpy", "2.0"), ("pytest", "1.0"), ("nvidia-cublas", "1.0")):
        write_wheel(index_directory / name, name, version)
    write_wheel(index_directory / "torch", "torch", "1.0", ["nvidia-cublas"])
    write_wheel(index_directory / "uv", "uv", UV_VERSION, script=f'#!/bin/sh\nexec {shlex.quote(str(UV))} "$@"\n')
    write_sdist(index_directory / "flowio", "flowio", "1.0")
    write_wheel(tmp_path / "cpu" / "torch", "torch", "1.0+cpu")

    # PATH has no package manager, so that no test installs a system package.
    bin_directory.mkdir()
    for name in ("sh", "dirname", "readlink"):
        (bin_directory / name).symlink_to(shutil.which(name))
    (bin_directory / "uv").symlink_to(UV)
    (bin_directory / "python3").symlink_to(Path(sys.executable).resolve())
    with serve_directory(tmp_path) as (url, requested_paths):
        environment = {
            "PATH": str(bin_directory),
            "HOME": str(tmp_path / "home"),
            "BUILD_LOG": str(tmp_path / "build.log"),
            "ODDSIFT_TORCH_INDEX": f"{url}/cpu",
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": f"{url}/pypi",
            "UV_DEFAULT_INDEX": f"{url}/pypi",
            "UV_NO_SYSTEM_CONFIG": "1",
            "UV_PYTHON_DOWNLOADS": "never",
        }
        clone = Clone(root, index_directory, bin_directory, environment, requested_paths)
        clone.lock(numpy_version="1.0")
        yield clone


def test_the_first_start_installs_the_lock_with_cpu_torch_and_the_second_needs_no_uv(clone):
    assert clone.launch("--is-set-up").returncode == 1
    output = clone.start_app("scan", "my data.csv")
    assert output == {"arguments": ["scan", "my data.csv"], "python": [3, 14], "packages": CPU_PACKAGES}
    assert clone.list_built_packages() == {"flowio", "oddsift"}

    (clone.bin_directory / "uv").unlink()
    clone.requested_paths.clear()
    assert clone.launch("--is-set-up").returncode == 0
    assert clone.launch("--fail").returncode == 3
    assert not clone.requested_paths


@pytest.mark.parametrize("index_state", ["refusing", "without torch", "disabled"])
def test_torch_comes_from_pypi_if_the_cpu_index_does_not_serve_it(clone, index_state):
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        clone.environment["ODDSIFT_TORCH_INDEX"] = {
            "refusing": f"http://127.0.0.1:{closed_port.getsockname()[1]}",
            "without torch": clone.environment["ODDSIFT_TORCH_INDEX"] + "/absent",
            "disabled": "",
        }[index_state]
        assert clone.start_app()["packages"] == CPU_PACKAGES | {"torch": "1.0", "nvidia-cublas": "1.0"}


def test_an_outdated_uv_is_replaced_by_a_private_one(clone):
    write_script(clone.bin_directory / "uv", 'echo "uv 0.4.30"')
    assert clone.start_app()["packages"] == CPU_PACKAGES


@pytest.mark.parametrize("interpreter_script", ['echo "Python 3.11.7"', "exit 127"])
def test_an_environment_of_another_or_a_broken_python_is_rebuilt(clone, interpreter_script):
    clone.start_app()
    write_script(clone.root / ".venv" / "bin" / "python", interpreter_script)
    (clone.root / ".venv" / "stale").touch()
    assert clone.start_app()["packages"] == CPU_PACKAGES
    assert not (clone.root / ".venv" / "stale").exists()


def test_a_python_that_cannot_be_fetched_is_named_and_the_old_environment_is_kept(clone):
    clone.start_app()
    (clone.root / ".python-version").write_text("3.13\n")
    clone.environment["UV_PYTHON_DOWNLOADS"] = "automatic"
    clone.environment["UV_PYTHON_INSTALL_MIRROR"] = clone.environment["UV_DEFAULT_INDEX"] + "/mirror"
    process = clone.launch()
    assert process.returncode == 1 and "install Python 3.13 from" in process.stderr
    assert any("/mirror/" in path and "cpython-3.13." in path for path in clone.requested_paths)
    assert (clone.root / ".venv" / "bin" / "python").exists()


def test_pyenv_offers_the_required_python_though_another_version_started_the_launcher(clone):
    executable = shlex.quote(str(Path(sys.executable).resolve()))
    write_script(clone.bin_directory / "python3", f'[ -z "$PYENV_VERSION" ] && exec {executable} "$@"')
    clone.environment["PYENV_VERSION"] = "3.15"
    assert clone.start_app()["python"] == [3, 14]


def test_a_changed_lock_is_installed_and_so_is_a_return_to_the_earlier_one(clone):
    (clone.root / "pytest.py").write_text(MAIN)
    output = clone.start_app("--test", "-k", "name")
    assert (output["arguments"], output["packages"]["pytest"]) == (["-k", "name"], "1.0")
    clone.lock(numpy_version="2.0")
    assert clone.start_app()["packages"]["numpy"] == "2.0"
    clone.lock(numpy_version="1.0")
    assert clone.start_app("--test")["packages"]["numpy"] == "1.0"


def test_a_library_without_a_wheel_is_not_built_and_the_set_up_is_retried(clone):
    write_sdist(clone.index_directory / "numpy", "numpy", "3.0")
    clone.environment["UV_NO_CACHE"] = "1"
    clone.lock(numpy_version="3.0")
    process = clone.launch()
    assert (process.returncode, process.stdout) == (1, "") and "could not be installed" in process.stderr
    assert "numpy" not in clone.list_built_packages()
    assert clone.launch("--is-set-up").returncode == 1


def test_a_failing_step_fails_the_task(clone):
    (clone.root / "ruff.py").touch()
    (clone.root / "mypy.py").write_text("raise SystemExit(4)")
    assert clone.launch("--check").returncode == 4


@pytest.mark.parametrize("launcher", ["start-linux.sh", "start-macos.command"])
def test_a_launcher_skips_a_failing_python_and_passes_arguments_and_status(clone, launcher):
    (clone.root / "packaging" / "launch.py").write_text(MAIN)
    write_script(clone.bin_directory / "python3", "exit 127")
    # Like a pyenv shim that lacks the version in .python-version.
    write_script(clone.bin_directory / "python", f'[ ! -e .python-version ] && exec {shlex.quote(sys.executable)} "$@"')
    process = clone.run("sh", "-c", 'cd "$0" && "packaging/$1" "my data.csv" --fail', clone.root, launcher)
    assert (process.returncode, json.loads(process.stdout)["arguments"]) == (3, ["my data.csv", "--fail"])


def test_the_linux_launcher_without_a_python_says_what_to_install(clone):
    (clone.bin_directory / "python3").unlink()
    process = clone.run(clone.root / "packaging" / "start-linux.sh")
    assert process.returncode == 1 and "needs Python 3.8 or later" in process.stderr


def test_the_linux_launcher_opens_a_terminal_whenever_a_set_up_is_due(clone):
    write_script(clone.bin_directory / "xterm", 'shift; echo "in a terminal" >&2; exec "$@"')
    clone.environment["DISPLAY"] = "unused"
    launcher = clone.root / "packaging" / "start-linux.sh"
    processes = [clone.run(launcher), clone.run(launcher)]
    clone.lock(numpy_version="2.0")
    processes.append(clone.run(launcher))
    assert [process.returncode for process in processes] == [0, 0, 0]
    assert ["in a terminal" in process.stderr for process in processes] == [True, False, True]
