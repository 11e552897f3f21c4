"""Asks the operating system whether a file is being written, and whether its last change was a write."""

import os
import sys
from pathlib import Path

if sys.platform == "linux":
    import fcntl
    import signal

    NETWORK_FILE_SYSTEMS = ("nfs", "cifs", "smb")

    def is_being_written(path: Path) -> bool:
        """Linux grants a read lease only if there is no writer. This works for files that the user owns."""
        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        except OSError:
            return False
        try:
            # A writer that opens the file during the lease raises a signal, and the default SIGIO ends this process.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError as error:
            return isinstance(error, BlockingIOError) and _is_on_local_disk(path)
        finally:
            os.close(descriptor)
        return False

    def _is_on_local_disk(path: Path) -> bool:
        """Network file systems refuse leases with the same error, whether or not there is a writer."""
        import psutil

        resolved, mounts = path.resolve(), psutil.disk_partitions(all=True)
        return not any(
            resolved.is_relative_to(mount.mountpoint)
            for mount in mounts
            if mount.fstype.startswith(NETWORK_FILE_SYSTEMS)
        )

elif sys.platform == "win32":
    import _winapi

    FILE_SHARE_READ = 1
    SHARING_VIOLATION = 32

    def is_being_written(path: Path) -> bool:
        """On Windows, opening a file without FILE_SHARE_WRITE fails while it has a writer."""
        try:
            handle = _winapi.CreateFile(
                os.fspath(path), _winapi.GENERIC_READ, FILE_SHARE_READ, 0, _winapi.OPEN_EXISTING, 0, 0
            )
        except OSError as error:
            return error.winerror == SHARING_VIOLATION
        _winapi.CloseHandle(handle)
        return False

else:

    def is_being_written(path: Path) -> bool:
        """macOS has no fast check, so a file counts as complete once it has stopped changing."""
        return False


def is_only_touched(path: Path) -> bool:
    """Return whether the last change to `path` set its times without writing to it. Call it before reading `path`.

    `touch` sets the access and modification times to one value, and a write sets only the latter. A new file has equal
    times too, but changes its directory. Windows and network shares also set the access time on a write.
    """
    if sys.platform == "win32":
        return False
    try:
        status, directory_status = path.stat(), path.parent.stat()
    except OSError:
        return False
    if status.st_atime_ns != status.st_mtime_ns or directory_status.st_mtime_ns >= status.st_ctime_ns:
        return False
    return sys.platform != "linux" or _is_on_local_disk(path)
