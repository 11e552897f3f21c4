"""Detects new and changed files in a directory, once they are completely written.

It polls, since network drives send no change notifications.
"""

import heapq
import os
import re
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from oddsift.readers.sources import get_natural_sort_key
from oddsift.routine.writers import is_being_written

DEBOUNCE_SECONDS = 1.5  # without a change; including the poll interval, a file is scored within 3 seconds
WRITER_TIMEOUT_SECONDS = 60  # some instruments keep their file open all day and append to it
# The numbers of most recently modified files and directories that are checked at every poll.
RECENT_FILE_COUNT = 20
RECENT_DIRECTORY_COUNT = 100
IDLE_LISTING_FRACTION = 0.002  # the fraction of time spent listing an apparently unchanged directory
MTIME_RESOLUTION_SECONDS = 2.0  # on FAT, a second change within this time keeps the directory's mtime
IGNORED_NAME_PATTERN = re.compile(
    r"""
      [.~].* | .*~  # hidden files, Office's lock files and editors' backups
    | .*\.(tmp|temp|part|partial|crdownload|download|filepart|opdownload|lock|lck|bak|swp|lnk)
    | .*\.(oddsift|pdf|html|svg|md|log|docx?|pptx?)
    | thumbs\.db | desktop\.ini | readme(\.txt)? | __macosx | \$recycle\.bin | system\ volume\ information
    """,
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)


class FileStamp(NamedTuple):
    modified: int  # nanoseconds
    size: int


def get_file_stamp(path: str | Path) -> FileStamp | None:
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path is slow, for each file)
    except OSError:
        return None
    return FileStamp(status.st_mtime_ns, status.st_size)


class DirectoryPoller:
    """Polls `directory`. `ignored` lists paths that are never data, such as the watch's own log."""

    def __init__(
        self,
        directory: Path,
        ignored: Collection[Path] = (),
        debounce_seconds: float = DEBOUNCE_SECONDS,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._directory, self._ignored = str(directory), set(map(str, ignored))
        self._debounce_seconds, self._clock = debounce_seconds, clock
        self._listed_hashes: set[int] = set()  # a hash of each file's path and stamp, at the last listing
        self._pending: dict[str, tuple[FileStamp, float]] = {}  # with the time at which each stamp was first seen
        self._recent_stamps: dict[str, FileStamp | None] = {}
        self._next_listing = self._relist_until = clock()

    def poll(self) -> list[tuple[Path, FileStamp]]:
        """Return the files that have become ready, oldest first. Raise OSError while the directory is unavailable."""
        now = self._clock()
        if any(get_file_stamp(path) != stamp for path, stamp in self._recent_stamps.items()):
            self._relist_until = now + MTIME_RESOLUTION_SECONDS
        if now >= self._next_listing or now <= self._relist_until:
            self._list_directory()
        ready = []
        for path, (stamp, since) in list(self._pending.items()):
            if now - since < self._debounce_seconds:
                continue
            if (current_stamp := get_file_stamp(path)) is None:
                self._listed_hashes.discard(hash((path, stamp)))
                del self._pending[path]
            elif current_stamp != stamp:
                self._pending[path] = current_stamp, now
            elif now - since >= WRITER_TIMEOUT_SECONDS or not is_being_written(Path(path)):
                del self._pending[path]
                ready.append((path, stamp))
        ready.sort(key=lambda file: (file[1].modified, get_natural_sort_key(file[0])))
        return [(Path(path), stamp) for path, stamp in ready]

    def requeue_file(self, path: Path, stamp: FileStamp) -> None:
        self._pending[str(path)] = stamp, self._clock()

    def _list_directory(self) -> None:
        start_time, now = time.perf_counter(), self._clock()
        directory_stamp, listed_hashes = get_file_stamp(self._directory), set()
        self._next_listing = now  # if this fails, the next poll retries
        latest_files: list[tuple[FileStamp, str]] = []
        latest_directories: list[tuple[FileStamp, str]] = []
        for path, stamp, is_file in self._iter_entries(self._directory):
            latest, max_count = (
                (latest_files, RECENT_FILE_COUNT) if is_file else (latest_directories, RECENT_DIRECTORY_COUNT)
            )
            (heapq.heappush if len(latest) < max_count else heapq.heappushpop)(latest, (stamp, path))
            if is_file and stamp.size:  # an empty file is yet to be written
                listed_hashes.add(key := hash((path, stamp)))
                if key not in self._listed_hashes:
                    self._pending[path] = stamp, self._clock()
        self._listed_hashes = listed_hashes
        self._recent_stamps = {self._directory: directory_stamp} | {
            path: stamp for stamp, path in latest_files + latest_directories
        }
        self._next_listing = now + (time.perf_counter() - start_time) / IDLE_LISTING_FRACTION

    def _iter_entries(self, directory: str) -> Iterator[tuple[str, FileStamp, bool]]:
        with os.scandir(directory) as entries:
            for entry in entries:
                if IGNORED_NAME_PATTERN.fullmatch(entry.name) or entry.path in self._ignored:
                    continue
                try:
                    status = os.stat(entry.path)  # noqa: PTH116 (on Windows the entry's own is stale for an open file)
                    yield entry.path, FileStamp(status.st_mtime_ns, status.st_size), entry.is_file()
                    if entry.is_dir(follow_symlinks=False):
                        yield from self._iter_entries(entry.path)
                except OSError:  # deleted in the meantime, or an unreadable directory
                    continue
