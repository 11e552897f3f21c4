"""Nikon ND2."""

from functools import partial
from typing import Any, BinaryIO, cast

import nd2
import numpy as np

from oddsift.readers import limits
from oddsift.readers.grid.header import make_names_unique
from oddsift.readers.stacks.pixels import check_size
from oddsift.readers.stacks.stack import Plane, Stack
from oddsift.wording import format_count


def open_stack(stream: BinaryIO) -> Stack:
    file = nd2.ND2File(cast(Any, stream))
    attributes = file.attributes
    check_size(attributes.heightPx, attributes.widthPx or 0, attributes.componentCount * file.dtype.itemsize)
    points = [point for loop in file.experiment if loop.type == "XYPosLoop" for point in loop.parameters.points]
    names = make_names_unique([point.name or f"Position {number}" for number, point in enumerate(points, 1)])
    sizes = {axis: size for axis, size in file.sizes.items() if axis not in "CYXS"}
    planned_count = int(np.prod(list(sizes.values())))
    # The frames that a stopped run never took would be read as black.
    acquired_count = min(planned_count, attributes.sequenceCount)
    limits.PLANES.check(acquired_count)
    planes = []
    for number in range(acquired_count):
        coordinates = dict(zip(sizes, map(int, np.unravel_index(number, tuple(sizes.values()))), strict=True))
        planes.append(
            Plane(
                partial(_read_frame, file, number),
                names[coordinates["P"]] if "P" in coordinates else "",
                coordinates.get("T", 0),
            )
        )
    message = f"The run was stopped early, and lacks {format_count(planned_count - acquired_count, 'frame')}."
    return Stack(planes, omission_messages=[message] if acquired_count < planned_count else [])


def _read_frame(file: Any, index: int) -> np.ndarray:
    """Return shape (height, width, components), with colour as RGB."""
    height, width = file.attributes.heightPx, file.attributes.widthPx
    frame = file.read_frame(index).reshape(-1, height, width, file.components_per_channel)
    if file.components_per_channel == 3 and not file.is_legacy:  # stored as BGR; legacy frames are JPEG 2000
        frame = frame[..., ::-1]
    return np.array(np.moveaxis(frame, 0, 2)).reshape(height, width, -1)
