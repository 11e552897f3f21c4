"""Writes output files atomically, and never over an input."""

import errno
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from oddsift.atomic import replace_atomically, resolve_path
from oddsift.errors import OddsiftError
from oddsift.readers.sources import OUTPUT_SUFFIXES


def check_target(path: Path, inputs: Iterable[str | Path] = ()) -> None:
    """Raise OddsiftError if `path` is not writable, is one of `inputs`, or is a file in an input directory."""
    try:
        problem = _find_write_problem(
            resolve_path(path), [Path(input_path) for input_path in inputs if Path(input_path).exists()]
        )
    except OSError as error:
        raise _convert_os_error(path, error) from error
    if problem:
        raise OddsiftError(f"“{path.name}” cannot be written: {problem}")


@contextmanager
def write_atomically(path: Path, inputs: Iterable[str | Path] = ()) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` on success. An OSError becomes an OddsiftError that names `path`."""
    check_target(path, inputs)
    try:
        with replace_atomically(path) as temp_path:
            yield temp_path
    except OSError as error:
        raise _convert_os_error(path, error) from error


def _find_write_problem(path: Path, inputs: list[Path]) -> str:
    if not stat.S_ISDIR(_get_mode(path.parent)):
        return f"the folder “{path.parent}” does not exist. Create it, or choose another."
    if mode := _get_mode(path):
        if not stat.S_ISREG(mode):
            return "it is a folder or a device. Give the name of a file."
        # No reader reads a report from a directory, so an earlier one beside the data may be replaced.
        candidates = [path] if path.suffix.lower() in OUTPUT_SUFFIXES else [path, *path.parents]
        if any(candidate.samefile(input_path) for candidate in candidates for input_path in inputs):
            return "it is part of the input, which Oddsift never changes. Choose another name or folder."
        if not os.access(path, os.W_OK):
            return "it is read-only. Choose another name."
    if not os.access(path.parent, os.W_OK):
        return f"you may not write in “{path.parent}”. Choose another folder."
    return ""


def _get_mode(path: Path) -> int:
    """Return `st_mode`, or 0 if `path` is absent. Unlike `Path.exists`, raise for a long name or denied access."""
    try:
        return path.stat().st_mode
    except FileNotFoundError, NotADirectoryError:
        return 0


def _convert_os_error(path: Path, error: OSError) -> OddsiftError:
    if (isinstance(error, PermissionError) or error.errno == errno.EBUSY) and os.path.lexists(path):
        return OddsiftError(
            f"“{path.name}” could not be replaced: it seems to be open in another program, such as Excel. "
            "Close it there and try again, or choose another name. The earlier file is unchanged."
        )
    advice = "Check the disk"
    if isinstance(error, PermissionError):
        advice = "Check that you may write in that folder"
    elif error.errno == errno.ELOOP:
        advice = "Remove the link"
    cause = (error.strerror or str(error)).rstrip(".")
    return OddsiftError(
        f"“{path.name}” could not be written: {cause}. {advice}, or choose another place. "
        "Any earlier file is unchanged."
    )
