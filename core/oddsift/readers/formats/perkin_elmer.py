"""PerkinElmer's .sp spectra: a header, then blocks that each start with their kind and their size."""

import struct
from pathlib import Path

import numpy as np

from oddsift.readers.context import ReadContext, translate_decoder_errors
from oddsift.readers.layouts.common_axis import Traces
from oddsift.readers.layouts.items import FileItems
from oddsift.readers.layouts.quantities import get_axis_label
from oddsift.readers.sources import read_bytes

_SIGNATURE = b"PEPE"
_HEADER_BYTES = 44
_BLOCK_START = struct.Struct("<HI")
_DATA_SET = 120
_RANGE = 35698
_COUNT = 35701
_X_UNIT = 35703
_Y_UNIT = 35704
_VALUES = 35708
_QUANTITIES = {"A": "Absorbance", "%T": "Transmittance", "%R": "Reflectance", "": "Value"}


def read_sp(path: Path, context: ReadContext) -> FileItems[Traces]:
    with translate_decoder_errors("PerkinElmer SP"):
        blocks = _parse_blocks(read_bytes(path, context))
        (count,) = struct.unpack_from("<I", blocks[_COUNT])
        values = np.frombuffer(blocks[_VALUES], "<f8", count, offset=4)  # after their size
        first, last = struct.unpack_from("<2d", blocks[_RANGE])
        axis = np.linspace(first, last, count)
        x_unit, y_unit = (blocks.get(block_id, b"")[2:].decode("cp1252").strip("\0") for block_id in (_X_UNIT, _Y_UNIT))
        return FileItems(
            [Traces.from_measurements(axis, values, _QUANTITIES.get(y_unit, y_unit), get_axis_label(x_unit))]
        )


def _parse_blocks(data: bytes) -> dict[int, bytes]:
    """Return the members of the data set by block id, each without its two type bytes."""
    if not data.startswith(_SIGNATURE):
        raise ValueError("it does not start as one")
    blocks: dict[int, bytes] = {}
    offset = _HEADER_BYTES
    while offset + _BLOCK_START.size <= len(data):
        block_id, size = _BLOCK_START.unpack_from(data, offset)
        offset += _BLOCK_START.size
        if block_id != _DATA_SET:  # which holds the others
            blocks.setdefault(block_id, data[offset + 2 : offset + size])
            offset += size
    return blocks
