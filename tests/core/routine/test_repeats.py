"""Two runs with equal values are two runs, in the log and in the history. One run is never recorded twice."""

import sqlite3
import sys
import time
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from oddsift.progress import ignore_progress
from oddsift.routine.watch import Watch
from routine_samples import create_saved_reference

TIMESTAMP_RESOLUTION_SECONDS = 0.02  # file times advance in ticks of up to 10 ms


def draw_readings(count, seed):
    return np.random.default_rng(seed).normal(140, 1, count).round().astype(int).tolist()


class WatchedDirectory:
    def __init__(self, directory, reference):
        self.inbox, self.log, self.reference, self.events = directory / "inbox", directory / "log.csv", reference, []
        self.inbox.mkdir()
        self.score_file = reference.open().fit(ignore_progress)
        self.watch = Watch(self.inbox, self.log, self.events.append, reference.record, debounce_seconds=0)

    def poll(self):
        for _ in range(2):  # one poll notices a change, and the next finds it settled
            self.watch.look(self.score_file)
        time.sleep(TIMESTAMP_RESOLUTION_SECONDS)

    def write_run(self, readings, name="export.csv", **columns):
        pd.DataFrame({"Sample": "QC", **columns, "Na": readings}).to_csv(self.inbox / name, index=False)
        self.poll()

    def count_entries(self):
        """Return the rows in the log and in the history."""
        return len(pd.read_csv(self.log)), self.reference.history.results().total


@pytest.fixture
def watched(tmp_path):
    dates = pd.date_range("2024-01-01", periods=60).strftime("%Y-%m-%d")
    directory = WatchedDirectory(
        tmp_path, create_saved_reference(pd.DataFrame({"Date": dates, "Na": draw_readings(60, 0)}))
    )
    yield directory
    directory.watch.close()


@pytest.mark.parametrize("run_size", [1, 3])
def test_each_run_in_an_overwritten_file_is_recorded(watched, run_size):
    runs = [*np.reshape(draw_readings(12 * run_size, 1), (12, run_size)), *[[140] * run_size] * 3]
    for readings in runs:
        watched.write_run(readings)
    assert watched.count_entries() == (15 * run_size,) * 2
    assert watched.reference.history.results().values["Na"].tolist() == np.ravel(runs).tolist()


def test_daily_files_with_equal_bytes_are_all_recorded(watched):
    for day, reading in enumerate(draw_readings(15, 2)):
        watched.write_run([reading], f"day{day}.csv")
    assert watched.count_entries() == (15, 15)


def test_a_file_that_is_deleted_and_written_anew_is_a_new_run(watched):
    for _ in range(3):
        (watched.inbox / "export.csv").unlink(missing_ok=True)
        watched.write_run([140])
    assert watched.count_entries() == (3, 3)


def test_two_long_runs_with_the_same_few_values_are_two_runs(watched):
    watched.write_run(draw_readings(40, 3))
    watched.write_run(draw_readings(40, 4))
    assert watched.count_entries() == (80, 80)


def test_a_repeated_failure_is_flagged_each_time(watched):
    for cell in ["ERROR", "ERROR", "", "", -999, -999]:
        watched.write_run([cell])
    log = pd.read_csv(watched.log)
    assert log["flagged"].tolist() == [True] * 6 and log["reason"].str.startswith("Failed run").all()


def test_a_growing_file_adds_only_its_new_rows(watched):
    readings = [140, 140, 140, *draw_readings(40, 5)]
    for count in (1, 2, 3, 10, 40):
        watched.write_run(readings[:count])
    assert watched.count_entries() == (40, 40)
    watched.write_run(readings[:40])  # saved unchanged
    watched.write_run(readings[3:])  # only the latest 40 are kept
    assert watched.count_entries() == (43, 43)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not tell a touch from a write")
def test_a_touched_or_renamed_file_is_not_recorded_again(watched):
    watched.write_run([140])
    (watched.inbox / "export.csv").touch()
    watched.poll()
    (watched.inbox / "export.csv").rename(watched.inbox / "renamed.csv")
    watched.poll()
    assert watched.count_entries() == (1, 1)


def test_a_day_can_have_two_equal_runs_but_a_cumulative_export_repeats_its_rows(watched):
    watched.write_run([140], "morning.csv", Date="2024-04-01")
    watched.write_run([140], "evening.csv", Date="2024-04-01")
    assert watched.count_entries() == (2, 2)
    watched.write_run([140, 140, 141], "month.csv", Date=["2024-04-01", "2024-04-02", "2024-04-03"])
    assert watched.count_entries()[1] == 4


def test_a_file_that_was_recorded_without_a_version_is_recognised(watched):
    watched.write_run([140])
    with closing(sqlite3.connect(watched.reference.folder / "history.sqlite")) as history, history:
        history.execute("UPDATE files SET content = substr(content, 1, instr(content, char(9)) - 1)")
    assert watched.reference.record(watched.score_file(watched.inbox / "export.csv", ignore_progress)) == 0
    watched.write_run([140], "next.csv")
    assert watched.count_entries() == (2, 2)


def test_a_run_that_lacks_rows_is_reported_as_a_problem(tmp_path):
    table = pd.DataFrame({"Day": np.repeat(list("abcdefgh"), 3), "Level": ["low", "mid", "high"] * 8})
    table["Na"] = np.tile([120, 140, 160], 8) + np.random.default_rng(0).normal(0, 1, 24).round(1)
    directory = WatchedDirectory(tmp_path, create_saved_reference(table, group="Level", batch="Day"))
    with closing(directory.watch):
        directory.write_run([120.2], Day="z", Level="low")
    assert directory.events[0].needs_attention and "lacks 2 of the 3 groups" in directory.events[0].text
    assert "mid and high" in pd.read_csv(tmp_path / "log-problems.csv")["problem"][0]
