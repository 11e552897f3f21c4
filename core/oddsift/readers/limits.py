"""Input size limits. Input that exceeds a limit or the free memory is rejected before it is parsed."""

import sys
from dataclasses import dataclass

from oddsift.errors import OddsiftError


@dataclass(frozen=True)
class Limit:
    max_count: int
    unit: str

    def check(self, count: int) -> None:
        if count > self.max_count:
            raise TooLargeError(
                f"It is past the limit of {self.max_count:,} {self.unit}. Split it, or leave out what you do not need."
            )


class TooLargeError(OddsiftError):
    """The input exceeds a limit or the free memory."""


FILE_BYTES = Limit(2_000_000_000, "bytes in a file")
UNPACKED_BYTES = Limit(2_000_000_000, "bytes in a file once it is unpacked")
CELLS = Limit(200_000_000, "cells")
SHEET_CELLS = Limit(100_000_000, "cells in a sheet, from its first filled cell to its last")  # set by calamine
FILES = Limit(200_000, "files in a folder")
FOLDER_DEPTH = Limit(100, "folders within one another")
PIXELS = Limit(150_000_000, "pixels in an image")
PLANES = Limit(1_000_000, "planes in an image file")
NODES = Limit(1_000_000, "nodes in a graph")
POINTS = Limit(10_000_000, "points in a JCAMP-DX spectrum")

BYTES_PER_CELL = 24  # in a grid, and in the values that are copied out of it
_MEMORY_CHECK_THRESHOLD_BYTES = 50_000_000


def check_memory(required_bytes: int) -> None:
    """Raise TooLargeError if `required_bytes` exceeds the free memory."""
    if required_bytes > _MEMORY_CHECK_THRESHOLD_BYTES and required_bytes > (free := get_free_memory()):
        raise TooLargeError(
            f"Reading it takes about {required_bytes / 1e9:.1f} GB of memory, and {max(free, 0) / 1e9:.1f} GB is free. "
            "Close other programs, or split it."
        )


def check_cells(count: int) -> None:
    CELLS.check(count)
    check_memory(count * BYTES_PER_CELL)


def get_free_memory() -> int:
    import psutil

    free = psutil.virtual_memory().available
    if sys.platform == "linux":
        process = psutil.Process()
        address_space_limit, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space_limit != psutil.RLIM_INFINITY:
            free = min(free, address_space_limit - process.memory_info().vms)
    return int(free)
