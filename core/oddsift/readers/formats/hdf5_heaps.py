"""Validates each global heap of an HDF5 file as the library reads it, since a corrupt one hangs the library."""

import io
import struct
from pathlib import Path
from typing import Any

_SIGNATURE = b"GCOL\1"  # of a global heap collection, in the format's words
_HEADER = struct.Struct("<8xQ")  # the collection's size
_OBJECT = struct.Struct("<H6xQ")  # an object's index and size
_FREE_SPACE = 0  # the index of the one object whose size includes its header


class HeapCheckingStream(io.BufferedReader):
    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path))
        self._size = path.stat().st_size

    def readinto(self, buffer: Any) -> int:
        start = self.tell()
        count = super().readinto(buffer)
        if bytes(buffer[: len(_SIGNATURE)]) == _SIGNATURE:
            self._check_heap(start)
            self.seek(start + count)
        return count

    def _check_heap(self, start: int) -> None:
        """Check each object's size. The library advances by those sizes, and loops for ever on a step of zero."""
        self.seek(start)
        (size,) = _HEADER.unpack(self.read(_HEADER.size))
        heap, offset = self.read(min(max(size - _HEADER.size, 0), self._size)), 0
        while offset + _OBJECT.size <= len(heap):
            index, length = _OBJECT.unpack_from(heap, offset)
            step = length if index == _FREE_SPACE else _OBJECT.size + length + -length % 8
            if not 0 < step <= size:
                raise ValueError("its texts do not follow one another")
            offset += step
