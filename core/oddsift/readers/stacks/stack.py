"""The planes of an image file, and how they make up items."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddsift.errors import OddsiftError
from oddsift.readers.stacks.pixels import cast_pixels, replace_non_finite


@dataclass(frozen=True)
class Plane:
    read: Callable[[], np.ndarray]  # (height, width, channels)
    position: str = ""  # the name of its scene, well or tile
    time: int = 0


@dataclass(frozen=True)
class Stack:
    """Planes at the same position and time are depths.

    A page, as in ImageFile, is a plane index if it is 0 or more. From -1 down it indexes groups of planes: first each
    whole position, then each time point at each position.
    """

    planes: Sequence[Plane]
    max_channel_count: int = 0  # up to this many planes of one position are taken as channels, and not averaged
    omission_messages: Sequence[str] = ()  # one for each part of the file that is not among the planes

    def __post_init__(self) -> None:
        if not self.planes:
            raise OddsiftError("It holds no image. It may be one part of a set of files: open the main one.")

    @cached_property
    def positions(self) -> list[list[int]]:
        return self._group_planes(lambda plane: plane.position)

    @cached_property
    def time_points(self) -> list[list[int]]:
        return self._group_planes(lambda plane: (plane.position, plane.time))

    def _group_planes(self, key: Callable[[Plane], Hashable]) -> list[list[int]]:
        groups: dict[Hashable, list[int]] = {}
        for index, plane in enumerate(self.planes):
            groups.setdefault(key(plane), []).append(index)
        return list(groups.values())

    def list_pages(self, whole_positions: bool) -> list[int]:
        """Return a page per item: the positions, or else their time points, or else the depths of the only one."""
        if not whole_positions and len(self.time_points) == 1:
            return list(range(len(self.planes)))
        groups, first = (self.positions, -1) if whole_positions else (self.time_points, -1 - len(self.positions))
        return [group[0] if len(group) == 1 else first - index for index, group in enumerate(groups)]

    def get_planes(self, page: int) -> list[Plane]:
        if page >= 0:
            return [self.planes[page]]
        index, position_count = -1 - page, len(self.positions)
        return [
            self.planes[plane_index]
            for plane_index in (
                self.positions[index] if index < position_count else self.time_points[index - position_count]
            )
        ]

    def are_channels(self, page: int, first: np.ndarray) -> bool:
        return len(self.get_planes(page)) <= self.max_channel_count and first.shape[2] == 1

    def pixels(self, page: int, report_progress: Callable[[], None] = lambda: None) -> np.ndarray:
        """Return a plane, or a group's few planes as channels, or else their mean, reading one plane at a time."""
        first, *rest = self.get_planes(page)
        pixels = replace_non_finite(first.read())
        if not rest:
            return pixels
        if self.are_channels(page, pixels):
            return np.concatenate([pixels, *(replace_non_finite(plane.read()) for plane in rest)], axis=2)
        total = pixels.astype(np.float64)
        for plane in rest:
            report_progress()
            total = total + replace_non_finite(plane.read())  # not in place: a frame in colour may follow a grey one
        return cast_pixels(total / (1 + len(rest)), pixels.dtype)
