"""Sets up Oddsift's environment, the first time and whenever its dependencies change, and then runs it.

python3 packaging/launch.py [ARGUMENTS]          the window, or the command line
python3 packaging/launch.py --test [ARGUMENTS]   the tests
python3 packaging/launch.py --check              formatting, lint, types and import rules
python3 packaging/launch.py --bundle             the self-contained app, in dist/
python3 packaging/launch.py --smoke              a smoke test of that app
python3 packaging/launch.py --is-set-up          exit with status 0 if the app can start without a set-up

This file and the modules that it imports run on Python 3.8 or later, with the standard library only.
"""

from __future__ import annotations

import os
import subprocess
import sys

from virtual_environment import PYTHON, ROOT, ensure_environment, is_environment_current

# For each task: the extra of pyproject.toml that it needs, and its steps. The user's arguments go to the last step.
TASKS = {
    "--test": ("dev", [["-m", "pytest"]]),
    "--check": (
        "dev",
        [
            ["-m", "ruff", "format", "--check"],
            ["-m", "ruff", "check"],
            ["-m", "mypy"],
            ["-c", "from importlinter.cli import lint_imports_command as check; check()"],
        ],
    ),
    "--bundle": ("bundle", [["packaging/bundle.py"]]),
    "--smoke": (None, [["packaging/smoke.py"]]),
}


def main(arguments: list[str]) -> int:
    if arguments == ["--is-set-up"]:
        return 0 if is_environment_current(extra=None) else 1
    if arguments and arguments[0] in TASKS:
        return run_task(arguments[0], arguments[1:])
    return run_app(arguments)


def run_app(arguments: list[str]) -> int:
    ensure_environment(extra=None)
    command = [str(PYTHON), str(ROOT / "main.py"), *arguments]
    if os.name == "posix":
        os.execv(PYTHON, command)  # signals then reach the app; on Windows, exec would detach it from the console
    return subprocess.call(command)


def run_task(task_name: str, arguments: list[str]) -> int:
    """Run the steps of `TASKS[task_name]`, and return the exit status of the first that fails, or 0."""
    extra, steps = TASKS[task_name]
    ensure_environment(extra)
    for step in [*steps[:-1], steps[-1] + arguments]:
        if exit_status := subprocess.call([str(PYTHON), *step], cwd=ROOT):
            return exit_status
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
