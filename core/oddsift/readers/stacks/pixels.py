"""Pixel operations that all image formats share."""

import numpy as np

from oddsift.errors import OddsiftError
from oddsift.readers import limits


def check_size(height: int, width: int, bytes_per_pixel: int) -> None:
    limits.PIXELS.check(height * width)
    limits.check_memory(3 * height * width * bytes_per_pixel)


def cast_pixels(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return (values.round() if dtype.kind in "iu" and values.dtype.kind == "f" else values).astype(dtype)


def get_white_level(dtype: np.dtype) -> int:
    return int(np.iinfo(dtype).max) if dtype.kind in "iu" else 1


def composite_over_white(pixels: np.ndarray, premultiplied: bool = False) -> np.ndarray:
    """Return `pixels` composited over white, without the last channel, which is alpha."""
    colour, alpha, white = pixels[..., :-1], pixels[..., -1:], get_white_level(pixels.dtype)
    if (alpha == white).all():
        return colour
    opacity = alpha.astype(np.float32) / white
    composited = (colour if premultiplied else colour * opacity) + white * (1 - opacity)
    return cast_pixels(composited.clip(max=white), colour.dtype)


def is_grey(colours: np.ndarray) -> bool:
    return bool((colours == colours[..., :1]).all())


def replace_non_finite(pixels: np.ndarray) -> np.ndarray:
    """Return `pixels` with non-finite values set to the image's minimum, like a background."""
    if pixels.dtype.kind == "c":
        raise OddsiftError("Its pixels are complex numbers, which are not read. Save their magnitude instead.")
    if pixels.dtype == np.float16:
        pixels = pixels.astype(np.float32)
    if pixels.dtype.kind != "f" or (finite_mask := np.isfinite(pixels)).all():
        return pixels
    return np.where(finite_mask, pixels, pixels[finite_mask].min() if finite_mask.any() else 0)
