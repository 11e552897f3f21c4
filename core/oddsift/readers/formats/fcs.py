"""The list-mode files of flow cytometers, FCS 2.0 to 3.2.

flowio parses the TEXT segment and scales the events. The DATA segment is decoded here, because flowio knows
neither $PnDATATYPE nor integers of 24 or 64 bits.
"""

import io
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import flowio
import numpy as np

from oddsift.readers import limits
from oddsift.readers.context import ReadContext, translate_decoder_errors
from oddsift.readers.grid.block import Block
from oddsift.readers.grid.cells import Grid
from oddsift.readers.sources import read_bytes

_FLOAT_SIZES = {"F": 4, "D": 8}  # in bytes, by $DATATYPE
_ANNOTATION_TYPES = {"time", "index", "classification"}  # the values of $PnTYPE that are not signals


def read_fcs(path: Path, context: ReadContext) -> Block:
    """Return one row per event, on the linear scale that the file defines."""
    with translate_decoder_errors("FCS"):
        data = read_bytes(path, context)
        file = flowio.FlowData(io.BytesIO(data), nextdata_offset=0, only_text=True, use_header_offsets=True)
        limits.check_cells(file.event_count * file.channel_count)
        file.events = _decode_events(data, file)
        events = file.as_array()
        if int(file.text.get("nextdata", 0)):
            context.note("It holds several data sets, and only the first was read.", True)
    names = [
        f"{name} ({stain})" if stain not in ("", name) else name
        for name, stain in zip(file.pnn_labels, file.pns_labels, strict=True)
    ]
    if file.text.keys() & {"spill", "spillover", "comp"}:
        context.note("The events are as recorded: the file's compensation was not applied.")
    block = Block.from_headings(names, Grid.from_numbers(events), context)
    labels = frozenset(
        name
        for index, name in enumerate(block.names)
        if index == file.time_index or file.text.get(f"p{index + 1}type", "").lower() in _ANNOTATION_TYPES
    )
    return replace(block, labels=labels, has_explicit_labels=True)


def _decode_events(data: bytes, file: Any) -> np.ndarray:
    """Return the unscaled channel values, with shape (event_count, channel_count)."""
    keywords = file.text
    if (mode := keywords.get("mode", "L").strip().upper()) != "L":  # optional since FCS 3.2
        raise ValueError(f"$MODE is {mode}: it holds histograms and not events")
    if file.event_count < 1 or len(file.pnn_labels) != file.channel_count:
        raise ValueError(f"$TOT is {file.event_count} and $PAR is {file.channel_count}")
    bit_counts = np.array([int(keywords[f"p{number}b"]) for number in range(1, file.channel_count + 1)])
    if (bit_counts % 8).any() or bit_counts.min() < 8 or bit_counts.max() > 64:
        raise ValueError("$PnB is not a whole number of 1 to 8 bytes")
    offsets = np.cumsum([0, *bit_counts // 8])
    size = file.event_count * int(offsets[-1])
    records = np.frombuffer(data, np.uint8, size, _find_data_offset(file, size)).reshape(file.event_count, -1)
    byte_step = 1 if _is_little_endian(keywords["byteord"]) else -1
    events = np.empty((file.event_count, file.channel_count))
    for index in range(file.channel_count):
        field = records[:, offsets[index] : offsets[index + 1]]
        events[:, index] = _decode_channel(field[:, ::byte_step], keywords, index + 1)
    return events


def _find_data_offset(file: Any, size: int) -> int:
    """Return the start of the DATA segment of `size` bytes, which the HEADER, the TEXT or both declare.

    The HEADER has zeros in a large file, and many cytometers declare the end one byte too far.
    """
    segments = [
        (file.header["data_start"], file.header["data_stop"]),
        (int(file.text.get("begindata", 0)), int(file.text.get("enddata", 0))),
    ]
    starts = {start for start, last in segments if start > 0 and last - start in (size - 1, size)}
    if len(starts) != 1:
        raise ValueError(f"its DATA offsets do not fit $TOT of {file.event_count} events")
    return int(starts.pop())


def _is_little_endian(byte_order: str) -> bool:
    significances = [int(part) for part in byte_order.split(",")]
    if sorted(significances) not in (significances, significances[::-1]):
        raise ValueError(f"$BYTEORD is {byte_order}")
    return significances[0] == 1


def _decode_channel(field: np.ndarray, keywords: Mapping[str, str], number: int) -> np.ndarray:
    """Return the values of parameter `number`. `field` has shape (event_count, byte_count), low byte first."""
    data_type = keywords.get(f"p{number}datatype", keywords["datatype"]).strip().upper()
    event_count, byte_count = field.shape
    if _FLOAT_SIZES.get(data_type) == byte_count:
        return np.ascontiguousarray(field).view(f"<f{byte_count}")[:, 0]
    if data_type != "I":
        raise ValueError(f"parameter {number} has data type {data_type} with {8 * byte_count} bits")
    padded = np.zeros((event_count, 8), np.uint8)
    padded[:, :byte_count] = field
    # Bits above the power of two that holds $PnR are not part of the value.
    value_range = int(float(keywords[f"p{number}r"]))
    bit_count = min((value_range - 1).bit_length(), 64) if value_range > 1 else 64
    return padded.view("<u8")[:, 0] & np.uint64(2**bit_count - 1)
