"""Smoke test of the app in dist/. Run it as `python3 packaging/launch.py --smoke`.

On Linux it needs root, Xvfb and xdotool: the archive is unpacked to a read-only path with spaces and accents,
and run by another user, with no Python on the path and no network. Elsewhere the app runs where it was built,
and the window is watched but no keys are pressed.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from binary_samples import BINARY_SAMPLES, TABLE
from driving import App, start_virtual_display
from sample_files import NAMES, OUTLIER_INDEX, SAMPLES, write_sample, write_treatments

DIST_DIRECTORY = Path(__file__).resolve().parents[1] / "dist"
NOBODY_UID = "65534"


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as temporary_directory,
        (prepare_sandboxed_app if sys.platform == "linux" else prepare_unsandboxed_app)(
            Path(temporary_directory)
        ) as app,
    ):
        for name in SAMPLES:
            path = write_sample(name, app.working_directory)
            with report_step(f"{name}: command line"):
                scan_and_reopen(app, name, path)
            with report_step(f"{name}: window"), app.open_window(path) as window:
                window.wait_for_ranking()
        for name, (write, kind, item_count) in BINARY_SAMPLES.items():
            with report_step(f"{name}: its reader is inside"):
                write(app.working_directory / name)
                description = json.loads(app.run("inspect", name, "--json"))
                assert (description["kind"], description["items"]) == (kind, item_count)
        with report_step("semicolons with decimal commas"):
            TABLE.to_csv(app.working_directory / "commas.csv", sep=";", decimal=",", index=False)
            assert len(json.loads(app.run("inspect", "commas.csv", "--json"))["measurements"]) == TABLE.shape[1] - 1
        with report_step("a sheet of treatments, whose cells are the items"):
            outlier_id = write_treatments(app.working_directory / "treatments.csv")
            app.run("scan", "treatments.csv", "--out", "cells.csv", "--out", "cells.pdf", "--findings", "found.xlsx")
            assert read_ranked_ids(app.working_directory / "cells.csv")[0] == outlier_id
        for method in ("mse-eig", "deep-autoencoder", "isolation-forest", "mds-lof"):
            with report_step(f"method {method}"):
                app.run("scan", "table.csv", "--method", method, "--out", f"{method}.csv")
                assert len(read_ranked_ids(app.working_directory / f"{method}.csv")) == len(NAMES)
        with report_step("elastic distances, which are compiled on first use"):
            app.run("scan", "shapes", "--distance", "elastic", "--out", "elastic.csv")
            assert read_ranked_ids(app.working_directory / "elastic.csv")[0].startswith(NAMES[OUTLIER_INDEX])
        with report_step("the image model is inside"):
            assert "dinov2" in (app.working_directory / "images.html").read_text("utf-8").lower()
        if sys.platform == "linux":
            with report_step("review, export a PDF, save and reopen, by keyboard"):
                app.review_by_keyboard(app.working_directory / "table.csv")
            with report_step("menu entry and file association"):
                add_to_menu(app)
            with app.open_window() as window:
                print(f"The window was up after {window.seconds_to_show:.1f} s.")
    print("The app works.")


def scan_and_reopen(app: App, name: str, path: Path) -> None:
    app.run("scan", path, "--out", f"{name}.oddsift", "--out", f"{name} ranking.csv")
    outputs = [f"{name}.{suffix}" for suffix in ("pdf", "html", "xlsx")] + [f"{name} again.csv"]
    app.run("scan", f"{name}.oddsift", *(f"--out={output}" for output in outputs))
    ranking = read_ranked_ids(app.working_directory / f"{name} ranking.csv")
    assert ranking[0].startswith(NAMES[OUTLIER_INDEX]), f"{ranking[0]} is first"
    assert read_ranked_ids(app.working_directory / f"{name} again.csv") == ranking
    assert (app.working_directory / f"{name}.pdf").stat().st_size > 10_000


def read_ranked_ids(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [row["id"] for row in csv.DictReader(file)]


def add_to_menu(app: App) -> None:
    program = Path(app.command[-1])
    script = [*app.command[:-1], program.with_name("add-to-menu.sh")]
    subprocess.run(script, env=app.environment | {"PATH": os.defpath}, cwd=app.working_directory, check=True)
    share_directory = app.working_directory / ".local" / "share"
    assert f'Exec="{program}" %f' in (share_directory / "applications" / "oddsift.desktop").read_text("utf-8")
    assert "*.oddsift" in (share_directory / "mime" / "packages" / "oddsift.xml").read_text("utf-8")


@contextmanager
def prepare_sandboxed_app(temporary_directory: Path) -> Iterator[App]:
    if os.geteuid():
        sys.exit("Run this as root, so that it can run the app as another user and without a network.")
    install_directory, home = temporary_directory / "Läb apps (read only)", temporary_directory / "Mes données"
    for directory, mode in ((temporary_directory, 0o755), (install_directory, 0o755), (home, 0o777)):
        directory.mkdir(exist_ok=True)
        directory.chmod(mode)
    archive = max(DIST_DIRECTORY.glob("Oddsift-*.tar.gz"), key=os.path.getmtime)
    subprocess.run(["tar", "-xf", archive, "-C", install_directory], check=True)
    subprocess.run(["chmod", "-R", "a-w", install_directory], check=True)
    sandbox_command = [
        "/usr/bin/unshare",
        "--net",
        "/usr/bin/setpriv",
        "--reuid",
        NOBODY_UID,
        "--regid",
        NOBODY_UID,
        "--clear-groups",
    ]
    command = [*sandbox_command, str(install_directory / "Oddsift" / "oddsift")]
    with start_virtual_display() as display:
        environment = {"HOME": str(home), "PATH": str(home / "no programs"), "DISPLAY": display, "LANG": "C.UTF-8"}
        yield App(command, command, home, environment, home / ".local" / "state" / "Oddsift" / "log")


@contextmanager
def prepare_unsandboxed_app(temporary_directory: Path) -> Iterator[App]:
    if sys.platform == "win32":
        command, window = DIST_DIRECTORY / "Oddsift" / "oddsift-cli.exe", DIST_DIRECTORY / "Oddsift" / "Oddsift.exe"
    else:
        command = window = DIST_DIRECTORY / "Oddsift.app" / "Contents" / "MacOS" / "oddsift"
    environment = os.environ | {"ODDSIFT_HOME": str(temporary_directory), "PATH": ""}
    yield App([str(command)], [str(window)], temporary_directory, environment, temporary_directory / "log")


@contextmanager
def report_step(name: str) -> Iterator[None]:
    start = time.perf_counter()
    print(f"{name} ...", end=" ", flush=True)
    yield
    print(f"ok ({time.perf_counter() - start:.1f} s)")


if __name__ == "__main__":
    main()
