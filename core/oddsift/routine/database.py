"""Opens the SQLite files of histories and watches. Transactions are atomic, even if the process is killed."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oddsift.errors import OddsiftError


def initialize_schema(connection: sqlite3.Connection, schema: str, version: int, title: str) -> None:
    """Create `schema` in an empty database. Raise OddsiftError if its version is newer than `version`."""
    (stored_version,) = connection.execute("PRAGMA user_version").fetchone()
    if stored_version > version:
        raise OddsiftError(f"{title} was written by a newer Oddsift than this one. Update Oddsift to use it.")
    if not stored_version:
        connection.executescript(f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version = {version}; COMMIT")


@contextmanager
def translate_errors(title: str, path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise OddsiftError(f"{title} cannot be used: {error}. It is kept in “{path}”.") from error
