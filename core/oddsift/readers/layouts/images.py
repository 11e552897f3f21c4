"""The pictures of all files -> one set with one scale of intensity."""

import re
from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from oddsift.data import Images
from oddsift.readers.context import ReadContext
from oddsift.readers.formats.pictures import Picture
from oddsift.readers.layouts.items import FileItems, Items, build_annotated_items, build_ids_and_columns, collect_parts

_FILE_NAME_PATTERNS = {
    "Position": r"(?:^|[/_ -])(?:p|pos|position|xy|s|site)[_ ]?(\d{1,4})(?!\d)[^/]*$",
    "Time point": r"(?:^|[/_ \d-])(?:t|tp|time)[_ ]?(\d{1,5})(?!\d)[^/]*$",
}


def assemble_items(items_by_file: Mapping[str, FileItems[Picture]], context: ReadContext) -> Items:
    pictures = collect_parts(items_by_file)
    low, high = _compute_intensity_range(pictures)
    context.note(f"All images share one scale of intensity, from {low:.6g} (black) to {high:.6g} (white).")
    for property_name, values, is_warning in (
        ("bit depth", [picture.preview.dtype.name for picture in pictures], True),
        ("channels", [str(picture.preview.shape[2]) for picture in pictures], False),
        ("size", [f"{picture.size[1]} × {picture.size[0]}" for picture in pictures], False),
    ):
        if len(counts := Counter(values)) > 1:
            counts_text = ", ".join(f"{value} in {count:,}" for value, count in counts.most_common(4))
            ellipsis = ", …" if len(counts) > 4 else ""
            context.note(f"The images differ in {property_name}: {counts_text}{ellipsis}.", is_warning)
    files, previews = tuple(picture.file for picture in pictures), tuple(picture.preview for picture in pictures)
    ids, columns = build_ids_and_columns(items_by_file)
    for name, numbers in _parse_name_numbers(ids).items():
        if name not in columns:
            columns[name] = numbers
            context.note(f"“{name}” was taken from the files' names.")
    return build_annotated_items(Images(files, previews, low, high), ids, columns)


def _parse_name_numbers(ids: pd.Index) -> dict[str, np.ndarray]:
    """Return positions and time points from `ids` such as “P1_T03.tif”; empty unless every id has a time point."""
    numbers_by_name = {
        name: ids.str.extract(pattern, re.IGNORECASE)[0].astype(float).to_numpy()
        for name, pattern in _FILE_NAME_PATTERNS.items()
    }
    numbers_by_name = {
        name: numbers.astype(int)
        for name, numbers in numbers_by_name.items()
        if not np.isnan(numbers).any() and np.ptp(numbers)
    }
    return numbers_by_name if "Time point" in numbers_by_name else {}


def _compute_intensity_range(pictures: list[Picture]) -> tuple[float, float]:
    """Return (low, high) over the images of the most common dtype, trimming the darkest and brightest few."""
    modal_dtype = Counter(picture.preview.dtype for picture in pictures).most_common(1)[0][0]
    same_type_pictures = [picture for picture in pictures if picture.preview.dtype == modal_dtype]
    trim_fraction = 0.05 if len(same_type_pictures) > 2 else 0
    low = float(np.quantile([picture.min_intensity for picture in same_type_pictures], trim_fraction, method="higher"))
    high = float(
        np.quantile([picture.max_intensity for picture in same_type_pictures], 1 - trim_fraction, method="lower")
    )
    if high <= low:  # nearly every pixel is background
        high = max(float(picture.preview.max()) for picture in same_type_pictures)
    return low, high if high > low else low + 1
