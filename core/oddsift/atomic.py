"""Atomic file replacement."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def resolve_path(path: Path) -> Path:
    """Return `path` with symlinks resolved. Raises OSError for a symlink loop, which `Path.resolve` does not do."""
    resolved = Path(os.path.realpath(path))
    if any(part.is_symlink() for part in (resolved, *resolved.parents)):
        raise OSError(errno.ELOOP, "it is a link that leads back to itself", str(path))
    return resolved


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to. It replaces `path` if the block exits without an exception."""
    path = resolve_path(path)
    temporary_path = path.with_name(f".{uuid.uuid4().hex[:12]}.part")
    try:
        yield temporary_path
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
        with suppress(OSError):  # there is no earlier file, or a network share or FAT disk refuses chmod
            shutil.copymode(path, temporary_path)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
