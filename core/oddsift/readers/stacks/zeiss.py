"""Zeiss CZI. Each scene, and each tile of a mosaic, is a position."""

import logging
from collections import Counter, defaultdict
from functools import partial
from typing import Any, BinaryIO

import czifile
import numpy as np

from oddsift.readers.stacks.pixels import check_size
from oddsift.readers.stacks.stack import Plane, Stack
from oddsift.wording import format_count

logging.getLogger("czifile").disabled = True

_POSITIONS = {"S": "Scene", "M": "Tile", "B": "Block", "V": "View"}
_PIXEL_DIMENSIONS = "YXS"  # in `entry.dims`, S is the colour sample and not the scene


def open_stack(stream: BinaryIO) -> Stack:
    file = czifile.CziFile(stream)
    directory = file.subblock_directory
    local_entries = [entry for entry in directory if entry.file_part == 0]
    entries = [entry for entry in local_entries if not entry.is_pyramid] or local_entries
    coordinates = _get_coordinates(entries)
    varying_axes = [axis for axis in _POSITIONS if len({coordinate.get(axis) for coordinate in coordinates}) > 1]
    channels_by_plane: dict[tuple[tuple[str, int], ...], dict[int, Any]] = defaultdict(dict)
    for entry, coordinate in zip(entries, coordinates, strict=True):
        channel_index = coordinate.pop("C", 0)
        axes = [*_POSITIONS, "T", *sorted(coordinate.keys() - {*_POSITIONS, "T"})]
        channels_by_plane[tuple((axis, coordinate.get(axis, 0)) for axis in axes)][channel_index] = entry
    planes = []
    for key, channels in sorted(channels_by_plane.items()):
        name = " ".join(f"{_POSITIONS[axis]} {index + 1}" for axis, index in key if axis in varying_axes)
        channel_entries = [channels[index] for index in sorted(channels)]
        planes.append(Plane(partial(_read_plane, file, channel_entries), name, dict(key)["T"]))
    external_count = len(directory) - len(local_entries)
    message = f"Left out, being in other files: {format_count(external_count, 'image')}."
    return Stack(planes, omission_messages=[message] if external_count else [])


def _get_coordinates(entries: list[Any]) -> list[dict[str, int]]:
    """Return each entry's index in every non-pixel dimension. Tiles without a mosaic index are numbered in order."""
    coordinates, tile_counts = [], Counter[tuple[tuple[str, int], ...]]()
    for entry in entries:
        coordinate = {
            axis: start for axis, start in zip(entry.dims, entry.start, strict=True) if axis not in _PIXEL_DIMENSIONS
        }
        coordinate["S"] = max(entry.scene_index, 0)
        key = tuple(coordinate.items())
        coordinates.append({"M": entry.mosaic_index if entry.mosaic_index >= 0 else tile_counts[key], **coordinate})
        tile_counts[key] += 1
    return coordinates


def _read_plane(file: czifile.CziFile, entries: list[Any]) -> np.ndarray:
    return np.concatenate([_read_subblock(file, entry) for entry in entries], axis=2)


def _read_subblock(file: czifile.CziFile, entry: Any) -> np.ndarray:
    """Return shape (height, width, samples), with colour as RGB. The fourth sample of Bgra32 is not an opacity."""
    height, width, sample_count = (entry.stored_shape[entry.dims.index(axis)] for axis in _PIXEL_DIMENSIONS)
    check_size(height, width, sample_count * entry.dtype.itemsize)
    return np.asarray(entry.read_segment_data(file).data()).reshape(height, width, sample_count)[..., :3]
