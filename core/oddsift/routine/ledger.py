"""The files that a watch has scored, and the rows that are not yet written to its logs.

A file and its rows are recorded in one transaction, so that a kill can neither lose nor duplicate them.
"""

import hashlib
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from oddsift.errors import OddsiftError
from oddsift.folders import get_user_directory
from oddsift.routine import database
from oddsift.routine.arrivals import FileStamp

VERSION = 1
SCHEMA = """
    CREATE TABLE files (path BLOB PRIMARY KEY, modified INTEGER, size INTEGER, sha256 TEXT, digests BLOB);
    CREATE INDEX files_by_content ON files (sha256, modified);
    CREATE TABLE unwritten (number INTEGER PRIMARY KEY, log TEXT NOT NULL, rows BLOB NOT NULL)
"""
CACHE_KIB = 256  # SQLite's own 2 MB would fill slowly, over thousands of files


@dataclass(frozen=True)
class FileRecord:
    path: Path
    stamp: FileStamp
    sha256: str
    digests: bytes = b""  # of its items, when it could last be read


class Ledger:
    """The state database of one log. One watch at a time holds its exclusive lock."""

    def __init__(self, log: Path) -> None:
        name = hashlib.sha256(os.fsencode(os.path.normcase(log))).hexdigest()[:16]
        self._path = get_user_directory("data") / "watches" / f"{name}.sqlite"
        self._title = f"The record of what is in “{log.name}”"
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OddsiftError(f"{self._title} cannot be kept in “{self._path.parent}”: {error.strerror}.") from error
        with database.translate_errors(self._title, self._path):
            self._connection = sqlite3.connect(self._path, timeout=0)
            try:
                self._acquire_lock(log)
            except BaseException:
                self.close()
                raise

    @property
    def is_empty(self) -> bool:
        return not self._select("SELECT 1 FROM files LIMIT 1")

    def get_file(self, path: Path) -> FileRecord | None:
        return next(iter(self._select_files("path = ?", os.fsencode(path))), None)

    def find_by_content(self, sha256: str, stamp: FileStamp) -> list[FileRecord]:
        """Return the files with this `sha256` and modification time, both of which survive a rename."""
        return self._select_files("modified = ? AND sha256 = ?", stamp.modified, sha256)

    def record_files(self, files: Iterable[FileRecord], log: str = "", rows: bytes = b"") -> None:
        """Record `files`, and queue `rows` until they have been written to the log named `log`."""
        records = ((os.fsencode(file.path), *file.stamp, file.sha256, file.digests) for file in files)
        with self._transaction() as connection:
            connection.executemany("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", records)
            if rows:
                connection.execute("INSERT INTO unwritten VALUES (NULL, ?, ?)", [log, rows])

    def iter_pending_rows(self, log: str) -> Iterator[bytes]:
        """Yield the queued batches of rows for `log`, oldest first. Each is deleted when the next is requested."""
        while batches := self._select("SELECT number, rows FROM unwritten WHERE log = ? ORDER BY number LIMIT 1", log):
            ((number, rows),) = batches
            yield rows
            with self._transaction() as connection:
                connection.execute("DELETE FROM unwritten WHERE number = ?", [number])

    def close(self) -> None:
        self._connection.close()

    def _acquire_lock(self, log: Path) -> None:
        try:
            self._connection.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; "
                f"PRAGMA cache_size = -{CACHE_KIB}; BEGIN EXCLUSIVE; COMMIT"
            )
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise OddsiftError(f"Another watch is writing to “{log.name}”. Stop it, or choose another log.") from None
        database.initialize_schema(self._connection, SCHEMA, VERSION, self._title)

    def _select_files(self, condition: str, *parameters: object) -> list[FileRecord]:
        rows = self._select(f"SELECT * FROM files WHERE {condition}", *parameters)
        return [
            FileRecord(Path(os.fsdecode(path)), FileStamp(modified, size), *rest)
            for path, modified, size, *rest in rows
        ]

    def _select(self, query: str, *values: object) -> list[tuple]:
        with self._transaction() as connection:
            return connection.execute(query, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with database.translate_errors(self._title, self._path), self._connection:
            yield self._connection
