"""An image file -> small previews of its items. The full pixels are dropped at once."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from oddsift.data import ImageFile
from oddsift.readers.context import ReadContext
from oddsift.readers.images import downscale_image, open_image_stack
from oddsift.readers.layouts.items import FileItems
from oddsift.readers.layouts.values import to_text_array
from oddsift.readers.sources import normalize_unicode, sanitize_name
from oddsift.readers.stacks.stack import Stack

_PREVIEW_SIZE = 128
_SMALL_PREVIEW_SIZE = 64
_MAX_FULL_PREVIEW_COUNT = 3000


@dataclass(frozen=True, eq=False)
class Picture:
    file: ImageFile
    preview: np.ndarray
    size: tuple[int, ...]  # of the full image
    min_intensity: float  # ignoring a few extreme pixels
    max_intensity: float


def read_picture(path: Path, context: ReadContext) -> FileItems[Picture]:
    """Among other files, each position of a stack is one item. On its own, each of its times is."""
    with open_image_stack(path) as stack:
        pages = stack.list_pages(whole_positions=context.is_multi_file)
        preview_size = (
            _PREVIEW_SIZE if max(context.file_count, len(pages)) <= _MAX_FULL_PREVIEW_COUNT else _SMALL_PREVIEW_SIZE
        )
        pictures = []
        for index, page in enumerate(pages):
            report_progress = partial(context.progress, "Reading pages", index / len(pages))
            report_progress()
            pictures.append(
                _build_picture(ImageFile(str(path), page), stack.pixels(page, report_progress), preview_size)
            )
        _note_groups(stack, min(pages), context)
    for message in stack.omission_messages:
        context.note(message, True)
    if len(stack.positions) == 1:
        return FileItems(
            pictures, [f"Page {number}" for number in range(1, len(pages) + 1)] if len(pages) > 1 else None
        )
    first_planes = [stack.get_planes(page)[0] for page in pages]
    names = [plane.position for plane in first_planes]
    if context.is_multi_file:
        return FileItems(pictures, [f"{normalize_unicode(sanitize_name(path.name))} {name}" for name in names])
    if len(pages) == len(stack.positions):
        return FileItems(pictures, names)
    annotations = {"Position": to_text_array(names), "Time point": np.array([plane.time + 1 for plane in first_planes])}
    return FileItems(pictures, [f"{plane.position} t{plane.time + 1}" for plane in first_planes], annotations)


def _note_groups(stack: Stack, page: int, context: ReadContext) -> None:
    planes = stack.get_planes(page)
    if len(planes) > 1:
        method_text = "are its channels" if stack.are_channels(page, planes[0].read()) else "were averaged"
        if context.is_multi_file:
            subject = "The stack" if len(stack.positions) == 1 else "Each position"
            context.note(
                f"{subject} is one item, whose {len(planes):,} pages {method_text}. Open it alone to rank its pages."
            )
        else:
            context.note(f"Each time at each position is one item, whose {len(planes):,} depths {method_text}.")


def _build_picture(file: ImageFile, pixels: np.ndarray, preview_size: int) -> Picture:
    step = max(1, min(pixels.shape[:2]) // 128)
    bounds = (0, 255) if pixels.dtype == np.uint8 else np.quantile(pixels[::step, ::step], [0.001, 0.999])
    return Picture(file, downscale_image(pixels, preview_size), pixels.shape[:2], float(bounds[0]), float(bounds[1]))
