"""Drives Oddsift from outside, as a separate program: for the bundle's smoke test and the test of a real window."""

import json
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sample_files import OUTLIER_INDEX

TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class App:
    command: list[str]
    window_command: list[str]
    working_directory: Path
    environment: dict[str, str]
    log_directory: Path

    def run(self, *arguments: str | Path) -> bytes:
        command = [*self.command, *arguments]
        process = subprocess.run(
            command, cwd=self.working_directory, env=self.environment, capture_output=True, timeout=600
        )
        assert process.returncode == 0 and not process.stderr, process.stderr.decode(errors="replace")
        return process.stdout

    @contextmanager
    def open_window(self, *path: Path) -> Iterator[Window]:
        log = self.log_directory / "oddsift.log"
        log.unlink(missing_ok=True)
        with subprocess.Popen(
            [*self.window_command, *path], cwd=self.working_directory, env=self.environment
        ) as process:
            try:
                window = Window(process, log, self.environment.get("DISPLAY", ""))
                yield window
                window.close()
            finally:
                process.kill()

    def review_by_keyboard(self, data: Path) -> None:
        """Exclude the top-ranked item, export a PDF, save, quit, and open the project without its source."""
        report, project = self.working_directory / "by keyboard.pdf", self.working_directory / "by keyboard.oddsift"
        with self.open_window(data) as window:
            window.wait_for_ranking()
            window.press("x")
            window.save("ctrl+p", "Export the report", report)
            window.save("ctrl+s", "Save the project", project)
        assert report.read_bytes().startswith(b"%PDF")
        with zipfile.ZipFile(project) as archive:
            assert json.loads(archive.read("project.json"))["review"]["verdicts"]["exclude"] == [OUTLIER_INDEX]
        data.unlink()
        with self.open_window(project) as window:
            window.wait_for_ranking()


class Window:
    """A running window. Keys can be pressed only on Linux."""

    def __init__(self, process: subprocess.Popen, log: Path, display: str) -> None:
        self._process, self._log, self._display = process, log, display
        start = time.perf_counter()
        if sys.platform == "linux":
            self._find_window("Oddsift$")
        self.seconds_to_show = time.perf_counter() - start

    def wait_for_ranking(self) -> None:
        self._wait_until(lambda: "Ranked" in self._read_log(), "a ranking")

    def press(self, keys: str, title: str = "Oddsift$") -> None:
        self._run_xdotool("windowfocus", "--sync", self._find_window(title), "sleep", "0.5", "key", keys)

    def save(self, keys: str, dialog: str, path: Path) -> None:
        self.press(keys)
        self.press("ctrl+a", dialog)
        self._run_xdotool("type", path.name)
        self._run_xdotool("key", "Return")
        self._wait_until(path.exists, path.name)

    def close(self) -> None:
        if sys.platform == "linux":
            self.press("ctrl+q")
            assert self._process.wait(TIMEOUT_SECONDS) == 0, "the window did not close cleanly"
        assert "ERROR" not in self._read_log(), self._read_log()

    def _find_window(self, title: str) -> str:
        return self._wait_until(lambda: self._run_xdotool("search", "--onlyvisible", "--name", title), title).split()[
            -1
        ]

    def _wait_until(self, condition: Callable[[], object], description: str) -> str:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (value := condition()):
            is_running = self._process.poll() is None and "ERROR" not in self._read_log()
            assert is_running and time.monotonic() < deadline, (
                f"Timed out waiting for {description}. The log:\n{self._read_log()}"
            )
            time.sleep(0.05)
        return str(value)

    def _read_log(self) -> str:
        return self._log.read_text("utf-8", errors="replace") if self._log.exists() else ""

    def _run_xdotool(self, *arguments: str) -> str:
        command = ["env", f"DISPLAY={self._display}", "LC_ALL=C.UTF-8", "xdotool", *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False).stdout


@contextmanager
def start_virtual_display() -> Iterator[str]:
    """Start Xvfb, and yield its DISPLAY."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x768x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert server.stdout
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()
