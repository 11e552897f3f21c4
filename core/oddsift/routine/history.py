"""The append-only history of the results that were scored against one reference."""

import json
import math
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from oddsift.data import Source
from oddsift.data.dates import get_file_times, parse_dates
from oddsift.data.keys import format_source_part
from oddsift.project.project import get_source_state
from oddsift.results.result import Result
from oddsift.routine import database
from oddsift.routine.arrivals import get_file_stamp
from oddsift.routine.charting import SCORE_COLUMN, ChartConfig, format_group_labels, get_charted_values
from oddsift.routine.repeats import are_rows_distinctive, find_new_items
from oddsift.routine.versions import compute_item_digests, get_content_key

VERSION = 1
SCHEMA = """
    CREATE TABLE IF NOT EXISTS files (
        number INTEGER PRIMARY KEY, content TEXT NOT NULL UNIQUE, name TEXT NOT NULL, paths TEXT NOT NULL,
        judged TEXT NOT NULL, items INTEGER NOT NULL, flagged INTEGER NOT NULL
    );
    CREATE TABLE IF NOT EXISTS results (
        number INTEGER PRIMARY KEY, file INTEGER NOT NULL REFERENCES files, id TEXT NOT NULL, time TEXT NOT NULL,
        dated_digest BLOB UNIQUE, grouped TEXT NOT NULL, score REAL NOT NULL, flagged INTEGER NOT NULL,
        measurements TEXT NOT NULL
    );
    CREATE INDEX IF NOT EXISTS results_by_time ON results (time);
    CREATE TABLE IF NOT EXISTS latest_versions (place TEXT PRIMARY KEY, digests BLOB NOT NULL)
"""
VERSION_SEPARATOR = "\t"  # in `files.content`, before the version of a file whose bytes another run could repeat
MAX_ITEMS_PER_FILE = 5000  # a larger file is a study, not a control run, and would dominate the history
LOCK_TIMEOUT_SECONDS = 20  # a window and a watch may write concurrently


@dataclass(frozen=True)
class HistoryEntry:
    """One scored file. Its counts exclude the items of an earlier version of the file."""

    name: str
    paths: tuple[str, ...]
    judged: datetime
    items: int
    flagged: int


@dataclass(frozen=True, eq=False)
class HistoryResults:
    """Scored items in order of measurement."""

    about: pd.DataFrame  # time, id, file, file_number, is_dated, group, score and flagged
    values: pd.DataFrame  # a column for each measurement, or the score alone
    total: int  # in the whole history
    newest_file: int  # the number of the file that was recorded last


class History:
    def __init__(self, path: Path, charting: ChartConfig, name: str) -> None:
        self._path, self._charting, self._title = path, charting, f"The history of “{name}”"

    def add(self, result: Result, is_touched: bool = False) -> int:
        """Record a file's `result`, and return the number of new items.

        `is_touched` means that the file's modification time changed without a write.
        """
        source, digests = result.dataset.source, compute_item_digests(result)
        content, paths = get_content_key(result.dataset), json.dumps(source.paths)
        source_key = f"{paths} {format_source_part(source)}" if source.paths else content
        version = None if are_rows_distinctive(result) else _get_version(source)
        with self._connect() as connection:
            connection.execute("BEGIN IMMEDIATE")
            if _is_recorded(connection, content, source, version, is_touched):
                return 0
            previous = connection.execute(
                "SELECT digests FROM latest_versions WHERE place = ?", [source_key]
            ).fetchone()
            items = np.flatnonzero(find_new_items(result, previous[0] if previous and source.paths else b""))
            (file_number,) = connection.execute("SELECT coalesce(max(number), 0) + 1 FROM files").fetchone()
            if len(items) <= MAX_ITEMS_PER_FILE:
                items = self._insert_results(connection, file_number, result, items, digests)
                connection.execute("REPLACE INTO latest_versions VALUES (?, ?)", [source_key, digests.tobytes()])
            scored_at, flagged = datetime.now().isoformat(" ", "seconds"), int(result.flagged[items].sum())
            key = content if version is None else f"{content}{VERSION_SEPARATOR}{version} {file_number}"
            entry = [file_number, key, source.name, paths, scored_at, len(items), flagged]
            connection.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?)", entry)
        return len(items)

    def list_input_paths(self) -> list[str]:
        """Return the paths of all recorded files."""
        with self._connect() as connection:
            rows = connection.execute("SELECT DISTINCT paths FROM files")
            return [path for (paths,) in rows for path in json.loads(paths)]

    def entries(self, max_count: int) -> list[HistoryEntry]:
        """Return the latest `max_count` entries, newest first."""
        query = "SELECT name, paths, judged, items, flagged FROM files ORDER BY number DESC LIMIT ?"
        with self._connect() as connection:
            return [
                HistoryEntry(name, tuple(json.loads(paths)), datetime.fromisoformat(scored_at), items, flagged)
                for name, paths, scored_at, items, flagged in connection.execute(query, [max_count])
            ]

    def results(self, max_count: int | None = None) -> HistoryResults:
        """Return the latest `max_count` results, or all if it is None."""
        query = """
            SELECT time, id, name AS file, file AS file_number, dated_digest IS NOT NULL AS is_dated,
                grouped AS "group", score, results.flagged, measurements
            FROM results JOIN files ON file = files.number ORDER BY time DESC, results.number DESC LIMIT ?
        """
        with self._connect() as connection:
            cursor = connection.execute(query, [max_count or -1])
            metadata = pd.DataFrame(cursor.fetchall()[::-1], columns=[column[0] for column in cursor.description])
            total, newest_file = connection.execute("SELECT count(*), coalesce(max(file), 0) FROM results").fetchone()
        measurements = metadata.pop("measurements")
        metadata = metadata.astype({"time": "datetime64[s]", "is_dated": bool, "score": float, "flagged": bool})
        if names := self._charting.measurements:
            values = pd.DataFrame([*map(json.loads, measurements)], columns=list(names), dtype=float)
        else:
            values = metadata["score"].to_frame(SCORE_COLUMN)
        return HistoryResults(metadata, values, total, newest_file)

    def _insert_results(
        self, connection: sqlite3.Connection, file_number: int, result: Result, items: np.ndarray, digests: np.ndarray
    ) -> np.ndarray:
        """Insert those of `items` that no other file has recorded, and return their indices."""
        insert = "INSERT OR IGNORE INTO results VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)"
        select = "SELECT 1 FROM results WHERE dated_digest = ?"
        rows = list(self._iter_rows(result, items, digests))
        repeated_mask = np.zeros(len(result), bool)
        repeated_mask[items] = [bool(connection.execute(select, [row[2]]).fetchone()) for row in rows]
        is_second_run = repeated_mask.any() and not are_rows_distinctive(result, repeated_mask)
        inserted_mask = np.zeros(len(result), bool)
        for item, (name, time, digest, *rest) in zip(items, rows, strict=True):
            unique_digest = digest + file_number.to_bytes(8) if is_second_run and repeated_mask[item] else digest
            inserted_mask[item] = connection.execute(insert, [file_number, name, time, unique_digest, *rest]).rowcount
        return np.flatnonzero(inserted_mask)

    def _iter_rows(self, result: Result, items: np.ndarray, digests: np.ndarray) -> Iterator[tuple]:
        dataset, charting = result.dataset, self._charting
        dates = parse_dates(dataset, charting.date_column)
        times = np.where(np.isnat(dates), get_file_times(dataset), dates)
        groups = format_group_labels(dataset, charting.group_columns)
        values = get_charted_values(result, charting.measurements) if charting.measurements else {}
        for item in items.tolist():
            # A dated item is recognised in any file, as in exports that repeat the whole month.
            digest = None if np.isnat(dates[item]) else digests[item : item + 1].tobytes()
            measurements = {name: float(column[item]) for name, column in values.items() if math.isfinite(column[item])}
            score_and_flag = float(result.scores[item]), bool(result.flagged[item])
            time = str(times[item]).replace("T", " ")
            yield dataset.ids[item], time, digest, groups[item], *score_and_flag, json.dumps(measurements)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        with (
            database.translate_errors(self._title, self._path),
            closing(sqlite3.connect(self._path, timeout=LOCK_TIMEOUT_SECONDS)) as connection,
            connection,
        ):
            database.initialize_schema(connection, SCHEMA, VERSION, self._title)
            yield connection


def _get_version(source: Source) -> int | None:
    """Return the time, in nanoseconds, at which `source` was written: for pasted data, today's midnight.

    Return None if its files no longer hold what was read, as can happen to a project's.
    """
    if not source.paths:
        return int(datetime.now().replace(hour=0, minute=0, second=0).timestamp()) * 10**9
    stamps = [get_file_stamp(path) for path in source.paths]
    return (
        max(stamp.modified for stamp in stamps if stamp) if all(stamps) and get_source_state(source) == "same" else None
    )


def _is_recorded(
    connection: sqlite3.Connection, content: str, source: Source, version: int | None, is_touched: bool
) -> bool:
    """Return whether this file was recorded. If `version` is None, any file with the same `content` counts."""
    prefix = content + VERSION_SEPARATOR
    query = "SELECT content, paths, judged FROM files WHERE content = ? OR content BETWEEN ? AND ?"
    for key, stored_paths, scored_at in connection.execute(query, [content, prefix, prefix + "~"]).fetchall():
        if version is None:
            return True
        paths = tuple(json.loads(stored_paths))
        if paths != source.paths and all(Path(path).exists() for path in paths):
            continue  # another file, and not this one under an earlier name
        if key == content:  # recorded without a version, so it is this file unless it was written since
            is_same_version = version // 10**9 <= datetime.fromisoformat(scored_at).timestamp()
        else:
            is_same_version = key.startswith(f"{prefix}{version} ")
        if is_same_version or (is_touched and paths == source.paths):
            return True
    return False
