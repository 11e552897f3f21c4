"""Measures a real watch, on the command line or in the window, and prints a Markdown table.

    python tests/benchmarks/watching.py [FILES]
    xvfb-run python tests/benchmarks/watching.py [FILES] --window

Each file holds one control run of three measurements, and is scored against a saved reference of 100.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path[:1] = [str(ROOT / directory) for directory in ("core", "gui", "resources", "tests")]
BATCH_SIZE = 500
TIMED_FILE_COUNT = 15
IDLE_SECONDS = 60
KILL_COUNT = 15
FILES_PER_KILL = 60


class WatchProcess:
    def __init__(self, directory, in_window):
        from routine_samples import create_control_runs, create_saved_reference

        create_saved_reference(create_control_runs(100), "QC")
        self.inbox, self.log, self.file_count = directory / "inbox", directory / "log.csv", 0
        self.inbox.mkdir()
        self._header, *self._rows = create_control_runs(50_000, seed=1).to_csv(index=False).splitlines(keepends=True)
        watch = [ROOT / "main.py", "watch", self.inbox, "--reference", "QC", "--out", self.log, "--no-notices"]
        self._command = [sys.executable, *([__file__, "--child", self.inbox, self.log] if in_window else watch)]

    def start(self):
        import psutil

        self.process = psutil.Popen(self._command, stdout=subprocess.DEVNULL)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def add_files(self, file_count):
        for _ in range(file_count):
            self.file_count += 1
            (self.inbox / f"run {self.file_count}.csv").write_text(
                self._header + self._rows[self.file_count], encoding="utf-8"
            )

    def wait_for_rows(self, row_count, poll_interval=0.2):
        while not self.log.exists() or self.log.read_bytes().count(b"\n") <= row_count:
            assert self.process.poll() is None, "the watch has ended"
            time.sleep(poll_interval)

    def measure_latency(self):
        delays = []
        for _ in range(TIMED_FILE_COUNT):
            time.sleep(random.uniform(0, 3))
            self.add_files(1)
            closed = time.perf_counter()
            self.wait_for_rows(self.file_count, 0.02)
            delays.append(time.perf_counter() - closed)
        return f"median {statistics.median(delays):.2f} s, longest {max(delays):.2f} s"

    def measure_idle_cpu(self):
        time.sleep(5)
        before = sum(self.process.cpu_times()[:2])
        time.sleep(IDLE_SECONDS)
        return f"{(sum(self.process.cpu_times()[:2]) - before) / IDLE_SECONDS:.2%} of a core"


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def measure(watch_process, file_count):
    watch_process.add_files(1)
    watch_process.wait_for_rows(1)
    print_row("From closing a file to its row, in a small folder", watch_process.measure_latency(), "3 s")
    print_row("Idle, in a small folder", watch_process.measure_idle_cpu(), "1%")
    started, memory = time.perf_counter(), []
    while watch_process.file_count < file_count:
        watch_process.add_files(min(BATCH_SIZE, file_count - watch_process.file_count))
        watch_process.wait_for_rows(watch_process.file_count)
        memory.append(f"{watch_process.process.memory_info().rss / 1e6:.0f} MB after {watch_process.file_count:,}")
    print_row(
        f"Time for each of {file_count:,} files", f"{1000 * (time.perf_counter() - started) / file_count:.0f} ms", ""
    )
    print_row("Resident memory", ", ".join(memory[:: max(1, len(memory) // 4)] + memory[-1:]), "flat")
    print_row(f"Idle, among {file_count:,} files", watch_process.measure_idle_cpu(), "1%")
    print_row(f"From closing a file to its row, among {file_count:,}", watch_process.measure_latency(), "3 s")


def kill_repeatedly(watch_process):
    import pandas as pd

    from oddsift.routine.references import get_reference

    for _ in range(KILL_COUNT):
        watch_process.add_files(FILES_PER_KILL)
        watch_process.wait_for_rows(watch_process.file_count - FILES_PER_KILL + 1, 0.02)
        time.sleep(random.uniform(0, 1))
        watch_process.kill()
        watch_process.start()
    watch_process.wait_for_rows(watch_process.file_count)
    time.sleep(5)
    log, charted = pd.read_csv(watch_process.log), get_reference("QC").history.results(1).total
    complete_count, distinct_count = log["sha256"].str.len().eq(64).sum(), log["id"].nunique()
    summary = f"{len(log):,} rows, {complete_count:,} whole, {distinct_count:,} distinct; {charted:,} in the history"
    print_row(f"After {KILL_COUNT} kills while judging", summary, f"{watch_process.file_count:,} of each")


def watch_in_window(inbox, log):
    from oddsift.routine.arrivals import DEBOUNCE_SECONDS
    from oddsift.routine.references import get_reference
    from oddsift_gui.app import create_application
    from oddsift_gui.routine.watcher import WatchConfig
    from window_driver import Driver

    application, driver = create_application(), Driver()
    driver.menu("References and control charts")
    driver.window.routine.window.watcher.start(
        WatchConfig(get_reference("QC"), Path(inbox), Path(log), DEBOUNCE_SECONDS)
    )
    application.exec()


def main(arguments):
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ODDSIFT_HOME"] = scratch
        watch_process = WatchProcess(Path(scratch), "--window" in arguments)
        print_row("Measure", "Found", "Target")
        print_row("---", "---", "---")
        watch_process.start()
        try:
            measure(watch_process, int(next(filter(str.isdecimal, arguments), 10_000)))
            kill_repeatedly(watch_process)
        finally:
            watch_process.kill()


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        watch_in_window(*sys.argv[2:])
    else:
        main(sys.argv[1:])
