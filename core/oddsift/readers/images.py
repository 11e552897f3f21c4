"""Loads the pixels of an image file, in display orientation and in the file's dtype."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import numpy as np
from PIL import Image

from oddsift.data import ImageFile
from oddsift.readers.context import prefix_errors, translate_decoder_errors, translate_parser_errors
from oddsift.readers.sources import check_file
from oddsift.readers.stacks.pixels import cast_pixels
from oddsift.readers.stacks.stack import Stack

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# By suffix: the module in `stacks`, and the format's name.
_MICROSCOPES = {".czi": ("zeiss", "Zeiss CZI"), ".nd2": ("nikon", "Nikon ND2"), ".lif": ("leica", "Leica LIF")}


def load_image(file: ImageFile) -> np.ndarray:
    """Return an array (height, width, channels), with palettes and transparency resolved. Thread-safe."""
    path = Path(file.path)
    with prefix_errors(path.name), open_image_stack(path) as stack:
        return stack.pixels(file.page)


@contextmanager
def open_image_stack(path: Path) -> Iterator[Stack]:
    check_file(path)
    with path.open("rb") as stream:
        default_module = "tiff" if stream.read(4) in _TIFF_SIGNATURES else "plain"
        stream.seek(0)
        module, name = _MICROSCOPES.get(path.suffix.lower(), (default_module, ""))
        with translate_decoder_errors(name, export_as="OME-TIFF") if name else translate_parser_errors("an image"):
            yield import_module(f"oddsift.readers.stacks.{module}").open_stack(stream)


def downscale_image(pixels: np.ndarray, max_side_length: int) -> np.ndarray:
    """Return `pixels`, box-filtered down to `max_side_length`. A smaller image is returned unchanged."""
    factor = max(pixels.shape[:2]) / max_side_length
    if factor <= 1:
        return pixels
    height, width = (max(1, round(length / factor)) for length in pixels.shape[:2])
    planes = (np.ascontiguousarray(plane) for plane in np.moveaxis(pixels, 2, 0))
    images = (Image.fromarray(plane if plane.dtype == np.uint8 else plane.astype(np.float32)) for plane in planes)
    resized_planes = [np.asarray(image.resize((width, height), Image.Resampling.BOX)) for image in images]
    return cast_pixels(np.dstack(resized_planes), pixels.dtype)
