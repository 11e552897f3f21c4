"""Pixels of any depth and any number of channels, on the set's one intensity scale."""

import numpy as np


def scale_to_unit_range(pixels: np.ndarray, low: float, high: float) -> np.ndarray:
    """Single precision, with `low` at 0 and `high` at 1; nothing is clipped."""
    scaled = pixels.astype(np.float32)
    scaled -= low
    scaled /= high - low or 1.0
    return np.nan_to_num(scaled, copy=False, posinf=1, neginf=0) if pixels.dtype.kind == "f" else scaled


def convert_to_three_channels(pixels: np.ndarray) -> np.ndarray:
    """Grey is repeated; two channels are magenta and green; more than three are dealt out in turn."""
    channels = pixels.shape[2]
    if channels > 3:
        return np.dstack([pixels[..., colour::3].mean(axis=2) for colour in range(3)])
    return pixels[..., np.arange(3) % channels]


def to_rgb(pixels: np.ndarray, low: float, high: float) -> np.ndarray:
    """(height, width, 3) bytes, for the screen."""
    return np.ascontiguousarray(
        (convert_to_three_channels(scale_to_unit_range(pixels, low, high)).clip(0, 1) * 255 + 0.5).astype(np.uint8)
    )


def resize_to_square(pixels: np.ndarray, side: int) -> np.ndarray:
    """A single-precision (height, width, channels) image, stretched to a square."""
    from PIL import Image

    if pixels.shape[:2] == (side, side):
        return pixels
    planes = (Image.fromarray(np.ascontiguousarray(plane)) for plane in pixels.transpose(2, 0, 1))
    return np.dstack(
        [np.asarray(plane.resize((side, side), Image.Resampling.BILINEAR, reducing_gap=2.0)) for plane in planes]
    )
