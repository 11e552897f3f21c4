import os
import sys
from pathlib import Path

import pandas as pd
import pytest

from oddsift.errors import OddsiftError
from oddsift.progress import ignore_progress
from oddsift.routine import arrivals
from oddsift.routine.events import FileRejected, FileScored, TransientProblem
from oddsift.routine.log import CsvLog
from oddsift.routine.standard import ScoringReference
from oddsift.routine.watch import Watch
from routine_samples import create_control_runs, create_runs_with_areas, write_table

RUNS = create_runs_with_areas([0, 9, 0.5, -0.5, 1])
NAMES = RUNS["Run"].tolist()


class Killed(BaseException):
    pass


class WatchedDirectory:
    """A watched directory that contains its own log, with a fake clock."""

    def __init__(self, directory, score_file):
        self.inbox, self.score_file, self.now, self.events, self.watch = directory / "inbox", score_file, 0.0, [], None
        self.inbox.mkdir()
        self.log = self.inbox / "log.csv"
        self.restart()

    def restart(self):
        if self.watch:
            self.watch.close()
        self.watch = Watch(self.inbox, self.log, self.events.append, clock=lambda: self.now)

    def advance_clock(self, seconds=3):
        for _ in range(2 * seconds):
            self.now += 0.5
            self.watch.look(self.score_file)

    def write_file(self, rows, name="a.csv"):
        write_table(rows, self.inbox / name)
        self.advance_clock()

    def get_events(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def ids(self):
        return pd.read_csv(self.log)["id"].tolist() if self.log.exists() else []


@pytest.fixture(scope="module")
def score_file(tmp_path_factory):
    reference_path = write_table(create_control_runs(60), tmp_path_factory.mktemp("good") / "good.csv")
    return ScoringReference.from_path(reference_path, ignore_progress).fit(ignore_progress)


@pytest.fixture
def watched(tmp_path, score_file):
    watched = WatchedDirectory(tmp_path, score_file)
    yield watched
    watched.watch.close()


def test_each_item_is_logged_once_also_across_a_restart(watched):
    watched.write_file(RUNS[:2])
    (watched.inbox / "day 2").mkdir()
    write_table(RUNS[2:], watched.inbox / "day 2" / "b.csv")
    watched.restart()
    watched.advance_clock(6)
    log = pd.read_csv(watched.log)
    assert log["id"].tolist() == NAMES and log["flagged"].tolist() == [False, True, False, False, False]
    assert log["file"].tolist() == ["a.csv"] * 2 + ["day 2/b.csv"] * 3 and "Peak area" in log["reason"][1]
    assert [event.flagged for event in watched.events] == [("QC102",), ()]


def test_a_file_is_not_read_while_it_grows(watched):
    for line in RUNS.to_csv(index=False).splitlines(keepends=True):
        with (watched.inbox / "a.csv").open("a", encoding="utf-8") as file:
            file.write(line)
        watched.advance_clock(1)
    assert not watched.events
    watched.advance_clock(2)
    assert [event.items for event in watched.events] == [5]


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not say who has a file open")
def test_a_file_is_not_read_while_its_writer_pauses(watched):
    text = RUNS.to_csv(index=False)
    with (watched.inbox / "a.csv").open("w", encoding="utf-8") as file:
        file.write(text[:-20])
        file.flush()
        watched.advance_clock(10)
        assert not watched.events
        file.write(text[-20:])
    watched.advance_clock()
    assert watched.ids == NAMES


def test_of_a_changed_file_only_what_is_new_is_logged(watched):
    watched.write_file(RUNS[:1])
    watched.write_file(RUNS[:3])
    watched.write_file(RUNS[:3])
    watched.restart()
    (watched.inbox / "a.csv").rename(watched.inbox / "renamed.csv")
    watched.advance_clock()
    watched.write_file(RUNS[:4], "renamed.csv")
    assert watched.ids == NAMES[:4]
    watched.write_file(RUNS[4:], "renamed.csv")
    assert watched.ids == NAMES and sum(len(event.flagged) for event in watched.events) == 1


def test_lock_files_downloads_and_empty_files_are_ignored(watched):
    for name in ("~$a.xlsx", ".~lock.a.csv#", "a.csv.crdownload", "b.PART", "8F3A.tmp", "Thumbs.db", "report.pdf"):
        write_table(RUNS, watched.inbox / name)
    (watched.inbox / "empty.csv").touch()
    watched.advance_clock()
    assert not watched.events
    (watched.inbox / "a.csv.crdownload").rename(watched.inbox / "a.csv")
    watched.advance_clock()
    assert watched.ids == NAMES


def test_a_damaged_file_is_reported_once_and_scored_when_it_is_repaired(watched):
    (watched.inbox / "a.csv").write_bytes(b"\0\1\2")
    watched.write_file(RUNS.drop(columns="Peak area"), "other.csv")
    watched.restart()
    watched.advance_clock()
    problems = pd.read_csv(watched.inbox / "log-problems.csv")
    assert problems["file"].tolist() == ["a.csv", "other.csv"] and "lacks the measurement" in problems["problem"][1]
    watched.write_file(RUNS)
    assert watched.ids == NAMES and len(watched.get_events(FileRejected)) == 2


def test_a_fault_in_the_program_does_not_end_the_watch(watched, score_file):
    watched.score_file = lambda path, progress: 1 / 0 if path.name == "a.csv" else score_file(path, progress)
    watched.write_file(RUNS[:1])
    watched.write_file(RUNS[1:], "b.csv")
    assert "ZeroDivisionError" in watched.events[0].text and watched.ids == NAMES[1:]


def test_a_history_that_cannot_be_kept_does_not_stop_the_log(watched):
    watched.watch.close()
    watched.watch = Watch(
        watched.inbox, watched.log, watched.events.append, lambda result: 1 / 0, clock=lambda: watched.now
    )
    watched.write_file(RUNS)
    assert watched.ids == NAMES and "still judged" in watched.get_events(TransientProblem)[0].text


def test_a_directory_may_disappear_even_while_a_file_is_read(watched, score_file, tmp_path):
    def remove_directory(path, progress):
        watched.inbox.rename(tmp_path / "away")
        return score_file(path, progress)

    watched.write_file(RUNS[:2])
    watched.score_file = remove_directory
    watched.write_file(RUNS[2:], "b.csv")
    watched.advance_clock()
    watched.score_file = score_file
    (tmp_path / "away").rename(watched.inbox)
    watched.advance_clock()
    assert [event.is_resolved for event in watched.get_events(TransientProblem)] == [False, True]
    assert watched.ids == NAMES and not watched.get_events(FileRejected)


def test_rows_wait_while_the_log_is_open_in_excel(watched, monkeypatch):
    def open_locked(path, *arguments, original_open=Path.open, **options):
        if path == watched.log.resolve():
            raise PermissionError(13, "Permission denied")
        return original_open(path, *arguments, **options)

    watched.write_file(RUNS[:1])
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", open_locked)
        watched.write_file(RUNS[1:3], "b.csv")
        watched.write_file(RUNS[3:], "c.csv")
        assert len(watched.get_events(FileScored)) == 3 and len(watched.get_events(TransientProblem)) == 1
        watched.restart()
        watched.advance_clock()
    watched.advance_clock(1)
    assert watched.ids == NAMES and watched.events[-1].is_resolved


@pytest.mark.parametrize("has_rows", [False, True])
@pytest.mark.parametrize("fraction", [0, 0.01, 0.5, 1])
def test_a_kill_in_the_middle_of_a_write_corrupts_and_duplicates_nothing(watched, monkeypatch, fraction, has_rows):
    def add_truncated(log, rows, add=CsvLog.add):
        before = log.path.stat().st_size if log.path.exists() else 0
        add(log, rows)
        os.truncate(log.path, before + round(fraction * (log.path.stat().st_size - before)))
        raise Killed

    if has_rows:
        watched.write_file(RUNS[:1], "first.csv")
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(CsvLog, "add", add_truncated)
        watched.write_file(RUNS[int(has_rows) :])
    watched.restart()
    watched.advance_clock()
    assert watched.ids == NAMES and pd.read_csv(watched.log)["sha256"].str.len().eq(64).all()


def test_text_cannot_act_as_a_formula_and_a_log_moved_elsewhere_is_not_duplicated(watched, monkeypatch, tmp_path):
    watched.write_file(RUNS[:3].assign(Run=["=1+1", "@SUM(A1)", "two\nlines µ"]), "=a.csv")
    monkeypatch.setenv("ODDSIFT_HOME", str(tmp_path / "another computer"))
    watched.restart()
    watched.advance_clock()
    assert watched.ids == ["'=1+1", "'@SUM(A1)", "two lines µ"] and pd.read_csv(watched.log)["file"][0] == "'=a.csv"


def test_a_log_that_was_saved_without_its_last_line_end_goes_on(watched):
    watched.write_file(RUNS[:2])
    watched.log.write_bytes(watched.log.read_bytes().replace(b"\n", b"\r\n").strip())
    watched.write_file(RUNS[2:], "b.csv")
    assert watched.ids == NAMES


def test_a_log_is_never_data_or_another_watchs(watched):
    data = write_table(RUNS, watched.inbox / "a.csv")
    for log, message in [
        (data, "its columns are not"),
        (watched.log, "Another watch"),
        (data.with_suffix(".xlsx"), ".csv"),
    ]:
        with pytest.raises(OddsiftError, match=message):
            Watch(watched.inbox, log, print)


def test_an_idle_directory_is_not_listed_at_every_poll_yet_a_new_file_is_seen_at_once(watched, monkeypatch):
    monkeypatch.setattr(arrivals, "IDLE_LISTING_FRACTION", 1e-12)  # as if the directory were huge
    listings, scandir = [], os.scandir
    watched.write_file(RUNS[:1])
    watched.advance_clock()
    monkeypatch.setattr(os, "scandir", lambda directory: listings.append(directory) or scandir(directory))
    watched.advance_clock(20)
    assert not listings
    watched.write_file(RUNS[:2])
    watched.write_file(RUNS[2:], "b.csv")
    assert watched.ids == NAMES
