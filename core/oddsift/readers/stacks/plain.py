"""PNG, JPEG, BMP, GIF and WebP."""

from functools import partial
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps

from oddsift.errors import OddsiftError
from oddsift.readers.stacks.pixels import check_size, composite_over_white, get_white_level, is_grey
from oddsift.readers.stacks.stack import Plane, Stack

Image.MAX_IMAGE_PIXELS = None  # our own limit is checked instead, before anything is decoded


def open_stack(stream: BinaryIO) -> Stack:
    try:
        image = Image.open(stream, formats=["PNG", "JPEG", "BMP", "GIF", "WEBP"])
    except Image.UnidentifiedImageError as error:
        raise OddsiftError("It is damaged or not an image. Save or export it again.") from error
    check_size(image.height, image.width, 4)
    if image.format == "PNG" and image.mode != "I;16" and ";16" in str(image.tile[:1]):
        return Stack([Plane(partial(_read_16_bit_colour, stream))])
    frame_count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
    starts_grey = image.mode in ("1", "L") or (
        image.mode == "P" and is_grey(np.reshape(image.getpalette() or [], (-1, 3)))
    )
    return Stack([Plane(partial(_read_frame, image, frame_index, starts_grey)) for frame_index in range(frame_count)])


def _read_frame(source_image: Image.Image, frame_index: int, starts_grey: bool) -> np.ndarray:
    source_image.seek(frame_index)
    image = ImageOps.exif_transpose(source_image)
    if image.mode in ("I", "I;16", "F"):
        pixels = np.atleast_3d(np.asarray(image))
        key = image.info.get("transparency")
        return pixels if key is None else np.where(pixels == key, get_white_level(pixels.dtype), pixels)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        pixels = composite_over_white(np.asarray(image.convert(f"{mode}A")))
    else:
        pixels = np.atleast_3d(np.asarray(image if image.mode == mode else image.convert(mode)))
    # Pillow gives the later frames of a grey animation in colour.
    return np.ascontiguousarray(pixels[..., :1]) if starts_grey and is_grey(pixels) else pixels


def _read_16_bit_colour(stream: BinaryIO) -> np.ndarray:
    """Pillow would cut 16-bit colour to 8 bits."""
    import imagecodecs

    stream.seek(0)
    pixels = imagecodecs.png_decode(stream.read())
    return pixels if pixels.shape[2] == 3 else composite_over_white(pixels)
