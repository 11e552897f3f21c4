"""TIFF, with ImageJ's and OME's stacks. Series of the first one's size are its planes; smaller ones are thumbnails."""

import logging
import math
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

import numpy as np
import tifffile

from oddsift.errors import OddsiftError
from oddsift.readers.grid.header import make_names_unique
from oddsift.readers.stacks.pixels import cast_pixels, check_size, composite_over_white, get_white_level, is_grey
from oddsift.readers.stacks.stack import Plane, Stack
from oddsift.wording import format_count

logging.getLogger("tifffile").disabled = True  # it logs what it then raises

# For each EXIF orientation: whether to swap rows with columns, then the steps down and across.
_ORIENTATION_TRANSFORMS = {
    2: (0, 1, -1),
    3: (0, -1, -1),
    4: (0, -1, 1),
    5: (1, 1, 1),
    6: (1, 1, -1),
    7: (1, -1, -1),
    8: (1, -1, 1),
}
_MAX_DECLARED_CHANNEL_COUNT = 64
_MAX_UNDECLARED_CHANNEL_COUNT = 8
_POSITION_AXES = "RPM"  # as tifffile names regions, positions and the tiles of a mosaic
_ASSOCIATED_ALPHA = (1,)
_UNASSOCIATED_ALPHA = (2,)
_LUMA_WEIGHTS = (0.299, 0.587, 0.114)  # of red, green and blue: the format's default


def open_stack(stream: BinaryIO) -> Stack:
    # An OME file may name other files as further planes; each file is an item of its own here.
    tiff = tifffile.TiffFile(stream, _multifile=False)
    _check_page_chain(tiff, stream)
    series = [part for part in tiff.series if not part.keyframe.is_reduced] or tiff.series
    keyframe, axes = series[0].keyframe, series[0].axes
    check_size(keyframe.imagelength, keyframe.imagewidth, keyframe.samplesperpixel * series[0].dtype.itemsize)
    same_size_series = [part for part in series if part.keyframe.shape == keyframe.shape]
    names = [""] * len(same_size_series)
    if tiff.is_ome and len(same_size_series) > 1:
        names = make_names_unique(
            [part.name or f"Position {number}" for number, part in enumerate(same_size_series, 1)]
        )
    planes = [
        plane for part, name in zip(same_size_series, names, strict=True) for plane in _iterate_planes(tiff, part, name)
    ]
    # tifffile stores an array of (height, width, a few channels) as many narrow pages.
    if axes == "QYX" and keyframe.imagewidth <= 16 < len(planes):
        return Stack([Plane(lambda: np.stack([plane.read()[..., 0] for plane in planes]))])
    max_channel_count = _MAX_DECLARED_CHANNEL_COUNT if "C" in axes else _MAX_UNDECLARED_CHANNEL_COUNT
    omission_messages = []
    if omitted_count := sum((part.keyframe.shape != keyframe.shape) + len(part.levels) - 1 for part in series):
        omission_messages.append(
            f"Left out, being of another size than the first: {format_count(omitted_count, 'page')}."
        )
    return Stack(planes, 0 if set(axes) & set("ZT") else max_channel_count, omission_messages)


def _check_page_chain(tiff: Any, stream: BinaryIO) -> None:
    """Where the chain of pages breaks or loops, tifffile would give the first few or never finish."""
    count = len(tiff.pages)
    stream.seek(tiff.pages.next_page_offset)
    if any(stream.read(tiff.tiff.offsetsize)):
        raise OddsiftError(f"It is damaged or cut short after page {count:,}. Copy or export it again.")
    if any(part.is_truncated for part in tiff.series):
        raise OddsiftError("It is a stack without an index of its pages. Save it as an image sequence or OME-TIFF.")


def _iterate_planes(tiff: Any, series: Any, name: str) -> Iterator[Plane]:
    pages, outer_axis_count = list(series.pages), len(series.shape) - len(series.keyframe.shape)
    shape, axes = series.shape[:outer_axis_count], series.axes[:outer_axis_count]
    if math.prod(shape) != len(pages) or (axes == "C" and not name):  # a lone image's channels can be ranked
        shape, axes = (len(pages),), "Q"
    channels: dict[tuple[tuple[str, int], ...], list[Any]] = {}
    for index, page in zip(np.ndindex(shape), pages, strict=True):
        if page is not None:
            channels.setdefault(tuple(pair for pair in zip(axes, index, strict=True) if pair[0] != "C"), []).append(
                page
            )
    for coordinates, channel_pages in channels.items():
        position_names = [f"Position {axis_index + 1}" for axis, axis_index in coordinates if axis in _POSITION_AXES]
        yield Plane(
            partial(_read_oriented_plane, tiff, channel_pages),
            " ".join([name, *position_names]).strip(),
            dict(coordinates).get("T", 0),
        )


def _read_oriented_plane(tiff: Any, pages: list[Any]) -> np.ndarray:
    pixels = np.concatenate([_decode_page(tiff, page) for page in pages], axis=2)
    swap, row_step, column_step = _ORIENTATION_TRANSFORMS.get(
        pages[0].keyframe.tags.valueof("Orientation", 1), (0, 1, 1)
    )
    return np.ascontiguousarray((pixels.swapaxes(0, 1) if swap else pixels)[::row_step, ::column_step])


def _decode_page(tiff: Any, page: Any) -> np.ndarray:
    """Return grey, RGB or measured channels, in which higher values are brighter."""
    keyframe, pixels = page.keyframe, page.asarray(maxworkers=1)
    if keyframe.axes[0] != "Y":
        pixels = np.moveaxis(pixels.reshape(-1, keyframe.imagelength, keyframe.imagewidth), 0, -1)
    pixels = np.atleast_3d(pixels.astype(np.uint8) if pixels.dtype == bool else pixels)
    photometric, bits = getattr(keyframe.photometric, "name", ""), int(np.max(keyframe.bitspersample))
    if photometric == "PALETTE":
        return _apply_palette(pixels, keyframe.colormap) if bits <= 8 and not tiff.is_imagej else pixels
    if photometric == "MINISWHITE" and pixels.dtype.kind == "u" and not tiff.is_imagej:
        pixels = np.concatenate([(2**bits - 1) - pixels[..., :1], pixels[..., 1:]], axis=2)
    if bits < 8:
        pixels = cast_pixels(pixels * (255 / (2**bits - 1)), pixels.dtype)
    if photometric == "SEPARATED" and pixels.shape[2] == 4:
        lightness = 1 - pixels / get_white_level(pixels.dtype)
        return cast_pixels(get_white_level(pixels.dtype) * lightness[..., :3] * lightness[..., 3:], pixels.dtype)
    if photometric == "YCBCR" and "JPEG" not in getattr(keyframe.compression, "name", ""):  # which decodes to colour
        return _convert_ycbcr_to_rgb(pixels)
    if tuple(keyframe.extrasamples) in (_ASSOCIATED_ALPHA, _UNASSOCIATED_ALPHA) and pixels.shape[2] in (2, 4):
        # tifffile calls any fourth channel alpha: in its own files and in deeper data, one that varies is measured.
        is_opaque = (pixels[..., -1] == get_white_level(pixels.dtype)).all()
        if is_opaque or (pixels.dtype == np.uint8 and not tiff.is_shaped):
            return composite_over_white(pixels, premultiplied=tuple(keyframe.extrasamples) == _ASSOCIATED_ALPHA)
    return pixels


def _apply_palette(indices: np.ndarray, colormap: np.ndarray | None) -> np.ndarray:
    """Return the colours of `indices`. Not for data over 8 bits or from ImageJ, where a palette is only for display."""
    if colormap is None:
        return indices
    palette = (colormap.T >> (8 if colormap.max() > 255 else 0)).astype(np.uint8)
    return np.asarray((palette[:, :1] if is_grey(palette) else palette)[indices[..., 0]])


def _convert_ycbcr_to_rgb(pixels: np.ndarray) -> np.ndarray:
    white = get_white_level(pixels.dtype)
    luma, blue_chroma, red_chroma = np.moveaxis(pixels[..., :3] - np.array([0, 0.5, 0.5]) * (white + 1), 2, 0)
    red, blue = luma + red_chroma * (2 - 2 * _LUMA_WEIGHTS[0]), luma + blue_chroma * (2 - 2 * _LUMA_WEIGHTS[2])
    green = (luma - _LUMA_WEIGHTS[0] * red - _LUMA_WEIGHTS[2] * blue) / _LUMA_WEIGHTS[1]
    return cast_pixels(np.dstack([red, green, blue]).clip(0, white), pixels.dtype)
