"""Builds Oddsift's virtual environment with uv: the Python of .python-version, and the libraries of uv.lock."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from host_system import check_platform, install_qt_libraries, parse_version, print_status, run_package_manager

ROOT = Path(__file__).resolve().parents[1]
# Windows limits paths to 260 characters, of which torch needs 190. The Store's Python would redirect one in AppData.
VENV = Path.home() / ".oddsift" / "venv" if os.name == "nt" else ROOT / ".venv"
UV_VENV = VENV.with_name(".uv")  # holds uv alone, if the user has none; separate, because uv replaces VENV
SCRIPTS_DIRECTORY_NAME, EXECUTABLE_SUFFIX = ("Scripts", ".exe") if os.name == "nt" else ("bin", "")
PYTHON = VENV / SCRIPTS_DIRECTORY_NAME / f"python{EXECUTABLE_SUFFIX}"
PYTHON_VERSION = (ROOT / ".python-version").read_text("utf-8").strip()
UV_VERSION = "0.14.1"  # wrote uv.lock; an older uv may not read it, or may not know PYTHON_VERSION
TORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"
CUDA_PACKAGE_PATTERN = re.compile(r"(cuda|nvidia)-.*|triton")  # what only PyPI's Linux build of torch depends on
SOURCE_ONLY_PACKAGES = ("flowio", "odfpy")  # pure Python; every other package must come as a wheel


def is_environment_current(extra: str | None) -> bool:
    """Whether VENV runs PYTHON_VERSION and holds the locked libraries of the app and of `extra`."""
    stamp_path = get_stamp_path(extra)
    return stamp_path.exists() and stamp_path.read_text() == compute_stamp() and has_required_python()


def ensure_environment(extra: str | None) -> None:
    """Create or update VENV unless it is current. On failure, exit with a message that says what to do."""
    if is_environment_current(extra):
        return
    check_platform()
    print_status(f"Setting Oddsift up in {VENV}. This needs the network, takes a few minutes, and happens once.")
    stamp = compute_stamp()
    for stamp_path in VENV.glob("installed-*"):
        if stamp_path.read_text() != stamp:  # of other dependencies, or on Windows of another copy of the source
            stamp_path.unlink()
    install_qt_libraries()
    uv = find_uv() or install_uv()
    if not has_required_python():
        create_environment(uv)
    install_libraries(uv, extra)
    for installed_extra in (None, extra):
        get_stamp_path(installed_extra).write_text(stamp)


def get_stamp_path(extra: str | None) -> Path:
    return VENV / f"installed-{extra or 'app'}"


def compute_stamp() -> str:
    """Hash what the installation depends on. That includes ROOT, to which the editable install points."""
    contents = [(ROOT / name).read_bytes() for name in ("pyproject.toml", "uv.lock")]
    return hashlib.sha256(b"".join([*contents, os.fsencode(ROOT)])).hexdigest()


def has_required_python() -> bool:
    """False also if VENV is absent, or the interpreter that it was made from has been removed."""
    return read_version(PYTHON)[:2] == parse_version(PYTHON_VERSION)


def read_version(executable: Path) -> tuple[int, ...]:
    """Return what `executable --version` prints, or () if it cannot be run."""
    try:
        process = subprocess.run([str(executable), "--version"], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return ()
    return parse_version(process.stdout.decode(errors="replace"))


def find_uv() -> Path | None:
    """Return a uv of at least UV_VERSION, from UV_VENV or else from PATH."""
    for directory in (str(UV_VENV / SCRIPTS_DIRECTORY_NAME), None):
        executable = shutil.which("uv", path=directory)
        if executable and read_version(Path(executable)) >= parse_version(UV_VERSION):
            return Path(executable).absolute()
    return None


def install_uv() -> Path:
    """Install uv in UV_VENV with the running Python's pip."""
    if not find_spec("ensurepip") and shutil.which("apt-get"):
        run_package_manager(["apt-get", "install", "-y", "python3-venv"])
    if not run_command([sys.executable, "-m", "venv", "--clear", UV_VENV]):
        sys.exit(
            f"Could not create {UV_VENV}. Its parent directory must be writable. "
            "On Debian and Ubuntu, also run: sudo apt-get install python3-venv"
        )
    pip = [UV_VENV / SCRIPTS_DIRECTORY_NAME / PYTHON.name, "-m", "pip", "--disable-pip-version-check"]
    run_command([*pip, "install", "--quiet", "--only-binary", ":all:", f"uv=={UV_VERSION}"])
    return find_uv() or sys.exit(
        f"Could not install uv; pip's message is above. Check the network, or install uv {UV_VERSION} or later "
        "from https://docs.astral.sh/uv/, and start again."
    )


def create_environment(uv: Path) -> None:
    """Replace VENV by an empty one for PYTHON_VERSION, which uv finds or downloads before it deletes anything."""
    if not run_command([uv, "venv", "--clear", "--force", "--python", PYTHON_VERSION, VENV]):
        sys.exit(
            f"Could not create {VENV} with Python {PYTHON_VERSION}; uv's message is above. Check the network, "
            f"or install Python {PYTHON_VERSION} from https://www.python.org/downloads/, and start again."
        )


def install_libraries(uv: Path, extra: str | None) -> None:
    """Install the locked libraries of the app and of `extra`, and Oddsift itself. Other packages stay installed.

    `uv sync` can neither keep a torch from another index nor forbid builds with exceptions, hence the export.
    """
    requirements_path = VENV / "requirements.txt"
    export = [uv, "export", "--quiet", "--frozen", "--python", PYTHON, "--no-emit-project"]
    export += ["--format", "requirements.txt", "--output-file", requirements_path]
    if extra:
        export += ["--extra", extra]
    install = [uv, "pip", "install", "--python", PYTHON, "--no-deps", "--only-binary", ":all:"]
    locked_versions = read_locked_versions()
    if sys.platform == "linux" and install_cpu_torch(install, locked_versions["torch"]):
        cuda_packages = filter(CUDA_PACKAGE_PATTERN.fullmatch, locked_versions)
        export += [f"--no-emit-package={name}" for name in ("torch", *cuda_packages)]
    install += [f"--no-binary={name}" for name in ("oddsift", *SOURCE_ONLY_PACKAGES)]
    # Compiling on first import would stall the window, and print some libraries' SyntaxWarnings in a scan's output.
    install += ["--compile-bytecode", "--requirements", requirements_path, "--editable", "."]
    if not (run_command(export) and run_command(install)):
        sys.exit(
            "Oddsift's libraries could not be installed; uv's message is above. "
            "Check the network and the free disk space, and start again."
        )


def read_locked_versions() -> dict[str, str]:
    """Map package names to their versions in uv.lock. Python has no TOML parser before 3.11."""
    return dict(re.findall(r'^name = "(.+)"\nversion = "(.+)"', (ROOT / "uv.lock").read_text("utf-8"), re.MULTILINE))


def install_cpu_torch(install_command: list[str | Path], torch_version: str) -> bool:
    """Try to install the CPU build of `torch_version`, which spares Linux users gigabytes of CUDA libraries."""
    index_url = os.environ.get("ODDSIFT_TORCH_INDEX", TORCH_CPU_INDEX)
    if not index_url:
        return False
    # One retry in place of three: where a firewall drops the connection, each attempt waits for its timeout.
    if run_command([*install_command, "--index", index_url, f"torch=={torch_version}+cpu"], UV_HTTP_RETRIES="1"):
        return True
    print_status("PyTorch's CPU build could not be fetched. Continuing with the larger build from PyPI.")
    return False


def run_command(command: list[str | Path], **variables: str) -> bool:
    """Run `command` in ROOT with the added environment `variables`, and return whether it succeeded."""
    # A pyenv shim exports the version that started this process, which would hide PYTHON_VERSION's shim from uv.
    environment = {name: value for name, value in os.environ.items() if name not in ("PYENV_VERSION", "PYENV_DIR")}
    environment.update(variables)
    return subprocess.call([str(argument) for argument in command], cwd=ROOT, env=environment, stdout=sys.stderr) == 0
