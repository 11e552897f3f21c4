"""Watches a directory: each file is scored once, and its items are appended to a log."""

import csv
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from oddsift.errors import OddsiftError
from oddsift.progress import Progress, ignore_progress
from oddsift.project import check_target
from oddsift.readers.sources import fingerprint, normalize_unicode, sanitize_name
from oddsift.results.result import Result
from oddsift.routine.arrivals import DEBOUNCE_SECONDS, DirectoryPoller, FileStamp, get_file_stamp
from oddsift.routine.events import Event, FileRejected, FileScored, TransientProblem
from oddsift.routine.ledger import FileRecord, Ledger
from oddsift.routine.log import LOG_COLUMNS, PROBLEM_COLUMNS, CsvLog, encode_rows
from oddsift.routine.repeats import find_new_items
from oddsift.routine.standard import FileScorer
from oddsift.routine.versions import compute_item_digests
from oddsift.routine.writers import is_only_touched

POLL_INTERVAL_SECONDS = 0.3
# The keys of the two logs in the ledger.
ITEM_LOG = "items"
PROBLEM_LOG = "problems"
NO_STAMP = FileStamp(0, 0)


def get_problems_path(log: Path) -> Path:
    return log.with_name(f"{log.stem}-problems.csv")


class Watch:
    """Use it on one thread, and close it. `record` receives each result, and `emit` each event."""

    def __init__(
        self,
        directory: Path,
        log: Path,
        emit: Callable[[Event], object],
        record: Callable[[Result], object] | None = None,
        debounce_seconds: float = DEBOUNCE_SECONDS,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        if not directory.is_dir():
            raise OddsiftError(f"“{directory}” cannot be watched: it is not a folder, or cannot be reached.")
        if log.suffix.lower() != ".csv":
            raise OddsiftError(f"“{log.name}” cannot be the log: end its name in .csv.")
        check_target(log)
        self._directory, log = directory.resolve(), log.resolve()
        self._emit, self._record = emit, record
        self._logs = {ITEM_LOG: CsvLog(log, LOG_COLUMNS), PROBLEM_LOG: CsvLog(get_problems_path(log), PROBLEM_COLUMNS)}
        for csv_log in self._logs.values():
            csv_log.check()
        self._poller = DirectoryPoller(self._directory, [log, get_problems_path(log)], debounce_seconds, clock)
        self._problem_keys: set[str] = set()
        self._latest_entries: dict[str, tuple[str, datetime]] = {}  # by log: the file's SHA-256, and the time
        self._ledger = Ledger(log)
        self._has_pending_rows = True
        if self._ledger.is_empty:  # the log may have been moved, or started on another computer
            with suppress(OSError, csv.Error):
                logged = self._logs[ITEM_LOG].iter_scored_files()
                self._ledger.record_files(
                    FileRecord(self._directory / name, NO_STAMP, sha256) for name, sha256 in logged
                )

    def run(self, score_file: FileScorer, stop: threading.Event, progress: Progress = ignore_progress) -> None:
        while not stop.is_set():
            self.look(score_file, progress)
            stop.wait(POLL_INTERVAL_SECONDS)

    def look(self, score_file: FileScorer, progress: Progress = ignore_progress) -> None:
        """Poll once, and score every file that has become ready."""
        self._write_logs()
        try:
            ready = deque(self._poller.poll())
        except OSError as error:
            cause = error.strerror or error
            self._report_problem(
                "folder", f"The folder cannot be reached ({cause}). The watch goes on when it is back."
            )
            return
        self._resolve_problem("folder", "The folder is back.")
        while ready:
            progress("Watching")
            self._process_file(*ready.popleft(), score_file, progress)
            self._write_logs()

    def close(self) -> None:
        self._ledger.close()

    def _process_file(self, path: Path, stamp: FileStamp, score_file: FileScorer, progress: Progress) -> None:
        previous = self._ledger.get_file(path)
        if previous and previous.stamp == stamp:
            return
        name = normalize_unicode(sanitize_name(path.relative_to(self._directory).as_posix()))
        is_touched = is_only_touched(path)
        try:
            file = FileRecord(path, stamp, fingerprint([path], progress), previous.digests if previous else b"")
            if original := self._find_original(file, previous, is_touched):
                self._ledger.record_files([replace(file, digests=original.digests)])
                return
            outcome = _try_scoring(score_file, path, progress)
            # It may have changed, or the network failed, while it was being read.
            is_unchanged = get_file_stamp(path) == stamp and fingerprint([path], progress) == file.sha256
        except OSError as error:
            if get_file_stamp(path):
                self._report_problem(
                    name, f"“{name}” cannot be opened ({error.strerror}). It is judged once it can be."
                )
            is_unchanged = False
        if not is_unchanged:
            self._poller.requeue_file(path, stamp)
            return
        self._resolve_problem(name, f"“{name}” can be opened now.")
        if isinstance(outcome, Result):
            self._record_result(file, name, outcome)
        else:
            self._queue_rows(file, PROBLEM_LOG, [(name, outcome)])
            self._emit(FileRejected(name, outcome))

    def _find_original(self, file: FileRecord, previous: FileRecord | None, is_touched: bool) -> FileRecord | None:
        """Return the record of which `file` is a touched or renamed version, or None.

        Equal bytes that were written again may be a new run.
        """
        if previous and previous.sha256 == file.sha256 and (is_touched or previous.stamp == NO_STAMP):
            return previous
        candidates = self._ledger.find_by_content(file.sha256, file.stamp)
        return next((candidate for candidate in candidates if get_file_stamp(candidate.path) is None), None)

    def _record_result(self, file: FileRecord, name: str, result: Result) -> None:
        if self._record:  # first, since recording in a history is idempotent
            try:
                self._record(result)
                self._resolve_problem("history", "The history is being kept again.")
            except Exception as error:  # the log matters more than the charts
                self._report_problem("history", f"{_format_error(error, name)} Files are still judged and logged.")
        digests = compute_item_digests(result)
        is_new, ids = find_new_items(result, file.digests), result.dataset.ids
        rows = [(name, *_format_log_cells(result, item), file.sha256) for item in np.flatnonzero(is_new).tolist()]
        self._queue_rows(replace(file, digests=digests.tobytes()), ITEM_LOG, rows)
        if rows:
            flagged = result.order[(is_new & result.flagged)[result.order]]
            reason = result.reasons[flagged[0]] if len(flagged) else ""
            warnings = tuple(note.text for note in result.all_notes if note.warning)
            incomplete = " ".join(finding.text for finding in result.findings if "absent_groups" in finding.facts)
            self._emit(FileScored(file.path, name, len(rows), tuple(ids[flagged]), reason, warnings, incomplete))
            if incomplete:  # the absent rows have no row in the log
                self._queue_rows(replace(file, digests=digests.tobytes()), PROBLEM_LOG, [(name, incomplete)])

    def _queue_rows(self, file: FileRecord, log: str, rows: list[tuple[str, ...]]) -> None:
        now = datetime.now().replace(microsecond=0)
        previous_sha256, previous_time = self._latest_entries.get(log, ("", now))
        if previous_sha256 == file.sha256:  # `Log.add` would take equal rows with an equal time for a repeated write
            now = max(now, previous_time + timedelta(seconds=1))
        self._latest_entries[log] = file.sha256, now
        self._ledger.record_files([file], log, encode_rows((now.isoformat(" "), *row) for row in rows))
        self._has_pending_rows = True

    def _write_logs(self) -> None:
        if not self._has_pending_rows:
            return
        self._has_pending_rows = False
        for log_key, log in self._logs.items():
            try:
                for rows in self._ledger.iter_pending_rows(log_key):
                    log.add(rows)
            except OSError as error:
                cause = (
                    "it is open in another program, or read-only"
                    if isinstance(error, PermissionError)
                    else error.strerror
                )
                self._defer_rows(log, f"“{log.path.name}” cannot be written: {cause}.")
            except OddsiftError as error:
                self._defer_rows(log, str(error))
            else:
                self._resolve_problem(str(log.path), f"“{log.path.name}” is up to date again.")

    def _defer_rows(self, log: CsvLog, reason: str) -> None:
        self._has_pending_rows = True
        self._report_problem(str(log.path), f"{reason} New rows are kept, and added as soon as they can be.")

    def _report_problem(self, key: str, text: str) -> None:
        if key not in self._problem_keys:
            self._problem_keys.add(key)
            self._emit(TransientProblem(key, text))

    def _resolve_problem(self, key: str, text: str) -> None:
        if key in self._problem_keys:
            self._problem_keys.remove(key)
            self._emit(TransientProblem(key, text, is_resolved=True))


def _try_scoring(score_file: FileScorer, path: Path, progress: Progress) -> Result | str:
    """Return the result, or an error message."""
    try:
        return score_file(path, progress)
    except Exception as error:  # no one file may end a watch
        return _format_error(error, sanitize_name(path.name))


def _format_error(error: Exception, name: str) -> str:
    if isinstance(error, OddsiftError):
        return str(error)
    logging.getLogger("oddsift").info("Unexpected error with %s", name, exc_info=error)
    return f"Something went wrong inside Oddsift with “{name}” ({error!r})."


def _format_log_cells(result: Result, item: int) -> tuple[str, ...]:
    """Return the id, score, flag, reason and p-value of `item`."""
    p = f"{result.p[item]:.7g}" if result.has_error_rate else ""
    flagged = "true" if result.flagged[item] else "false"
    return result.dataset.ids[item], f"{result.scores[item]:.9g}", flagged, result.reasons[item], p
