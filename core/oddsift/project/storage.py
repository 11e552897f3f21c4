"""Saving and opening `.oddsift` projects."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from oddsift import __version__
from oddsift.errors import OddsiftError
from oddsift.progress import Progress, ignore_progress
from oddsift.project import version_1, version_2
from oddsift.project.archive import ArchiveReader, ArchiveWriter
from oddsift.project.project import Project, SavedFile
from oddsift.project.review import Review
from oddsift.project.targets import write_atomically
from oddsift.readers.limits import get_free_memory

FORMAT = "oddsift-project"
VERSION = 2
READERS = {1: version_1.load, 2: version_2.load}
MANIFEST = "project.json"
CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    RuntimeError,
)


class ConcurrentSaveError(OddsiftError):
    """Another window or program has saved the project since it was opened."""


def save_project(project: Project, path: str | Path, progress: Progress = ignore_progress) -> SavedFile:
    """Write `project` to `path`. Raise ConcurrentSaveError if that is its own file and was modified externally."""
    path = Path(path)
    with write_atomically(path, project.inputs) as temp_path:
        with zipfile.ZipFile(temp_path, "w", compresslevel=1) as archive:
            writer = ArchiveWriter(archive, progress)
            header = {"format": FORMAT, "version": VERSION, "written_by": __version__}
            writer.write_json(MANIFEST, header | dict(version_2.store(writer, project)))
        if project.saved and project.saved.path.resolve() == path.resolve() and project.saved.is_modified_externally:
            raise ConcurrentSaveError(f"“{path.name}” has been saved from elsewhere since it was opened here.")
    return SavedFile.from_path(path)


def load_project(path: str | Path, progress: Progress = ignore_progress) -> Project:
    saved = SavedFile.from_path(Path(path))
    with _open_archive(Path(path), progress) as (reader, manifest):
        project = READERS[manifest["version"]](reader, manifest)
        _check_lengths(project)
    return replace(project, saved=saved)


def load_review(path: str | Path) -> Review:
    """Load only the review, which is fast regardless of the project's size."""
    with _open_archive(Path(path), ignore_progress) as (_, manifest):
        return Review.from_record(manifest["review"])


@contextmanager
def _open_archive(path: Path, progress: Progress) -> Iterator[tuple[ArchiveReader, dict[str, Any]]]:
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, archive)
            reader = ArchiveReader(archive, progress)
            manifest = reader.read_json(MANIFEST)
            if manifest["format"] != FORMAT:
                raise ValueError("another program's file")
            if manifest["version"] > VERSION:
                raise OddsiftError(
                    f"“{path.name}” was saved by a newer Oddsift ({manifest.get('written_by', 'unknown')}) than this "
                    f"one ({__version__}). Update Oddsift to open it."
                )
            yield reader, manifest
    except OSError as error:
        raise OddsiftError(f"“{path.name}” cannot be opened: {error.strerror or error}.") from error
    except (*CORRUPTION_ERRORS, MemoryError) as error:
        raise OddsiftError(
            f"“{path.name}” is damaged, or is not an Oddsift project. Open a backup, or the original data."
        ) from error


def _check_size(path: Path, archive: zipfile.ZipFile) -> None:
    required_bytes, free_bytes = sum(member.file_size for member in archive.infolist()), get_free_memory()
    if required_bytes > free_bytes:
        raise OddsiftError(
            f"“{path.name}” needs {required_bytes / 1e9:.1f} GB of memory, and {free_bytes / 1e9:.1f} GB is free. "
            "Close other programs, or open it on a larger computer."
        )


def _check_lengths(project: Project) -> None:
    result = project.result
    item_arrays = [
        result.dataset,
        result.dataset.as_read,
        result.dataset.columns,
        project.review,
        result.along,
        result.off,
        result.reasons,
    ]
    item_arrays += [
        result.excluded,
        result.p,
        result.q,
        result.scores,
        result.flagged,
        *(member.scores for member in result.members),
    ]
    combined_arrays = [result.embedding, result.space, result.learned_from, result.unsuspected, result.groups]
    if any(len(part) != len(result) for part in item_arrays) or any(
        len(part) != len(result.pool) for part in combined_arrays
    ):
        raise ValueError("parts of unequal length")
