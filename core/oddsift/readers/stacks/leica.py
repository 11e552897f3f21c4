"""Leica LIF. Each series, and each tile of one, is a position."""

import logging
import math
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

import liffile
import numpy as np

from oddsift.readers import limits
from oddsift.readers.formats.safe_xml import reject_entities
from oddsift.readers.grid.header import make_names_unique
from oddsift.readers.stacks.pixels import check_size
from oddsift.readers.stacks.stack import Plane, Stack

logging.getLogger("liffile").disabled = True

_SIGNATURE = b"\x70\0\0\0"  # Leica's other containers, which name further files, start otherwise


def open_stack(stream: BinaryIO) -> Stack:
    start = stream.read(13)
    if not start.startswith(_SIGNATURE):
        raise ValueError("it does not start as one")
    reject_entities(stream.read(min(2 * int.from_bytes(start[9:], "little"), limits.FILE_BYTES.max_count)))
    stream.seek(0)
    file = liffile.LifFile(stream)
    if file.xml_element.find("./Element/Children/Reference") is not None:
        raise ValueError("it refers to other files")
    images, omission_messages = [], []
    for image in file.images:
        if isinstance(image, liffile.LifImage) and {"Y", "X"} <= image.sizes.keys():
            images.append(image)
        else:
            omission_messages.append(f"Left out, being no picture: the series “{image.name}”.")
    names = make_names_unique([image.name for image in images]) if len(images) > 1 else [""] * len(images)
    planes = [plane for image, name in zip(images, names, strict=True) for plane in _iterate_planes(image, name)]
    return Stack(planes, omission_messages=omission_messages)


def _iterate_planes(image: Any, name: str) -> Iterator[Plane]:
    channels = image.sizes.get("C", 1) * image.sizes.get("S", 1)
    check_size(image.sizes["Y"], image.sizes["X"], channels * image.dtype.itemsize)
    axes = sorted((axis for axis in image.sizes if axis not in "CYXS"), key=lambda axis: (axis != "M", axis != "T"))
    shape = [image.sizes[axis] for axis in axes]
    limits.PLANES.check(math.prod(shape))
    for index in np.ndindex(*shape):
        coordinates = dict(zip(axes, index, strict=True))
        position = f"{name} Tile {coordinates['M'] + 1}".strip() if "M" in coordinates else name
        yield Plane(partial(_read_plane, image, coordinates), position, coordinates.get("T", 0))


def _read_plane(image: Any, coordinates: dict[str, int]) -> np.ndarray:
    channels = [{"C": index} for index in range(image.sizes["C"])] if "C" in image.sizes else [{}]
    return np.concatenate([np.atleast_3d(_read_frame(image, coordinates | channel)) for channel in channels], axis=2)


def _read_frame(image: Any, coordinates: dict[str, int]) -> np.ndarray:
    if image.memory_block.size == image.nbytes and image.frames.frame_dims[:2] == ("Y", "X"):
        return np.asarray(image.frame(**coordinates))
    # Rows that are padded, or not stored one after another, can only be cut from the whole series.
    limits.check_memory(2 * image.memory_block.size)
    return np.array(image.asarray()[tuple(coordinates.get(axis, slice(None)) for axis in image.sizes)])
