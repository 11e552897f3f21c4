"""Reads a source that may have changed, and finds in it the table that was read before."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from oddsift import api, readers
from oddsift.data import Dataset
from oddsift.data.layout import apply_plate_layout
from oddsift.progress import Progress

TABLE_ADDRESS_OPTIONS = ("sheet", "block", "header_row")


@dataclass(frozen=True, eq=False)
class CheckedReading:
    dataset: Dataset
    withheld_layout: tuple[str, ...] = ()
    is_other_table: bool = False


def apply_layout(dataset: Dataset, layout: tuple[str, ...], is_own_layout: bool) -> CheckedReading:
    """Add the entries of `layout` to `dataset` if `is_own_layout`; otherwise report them as withheld."""
    return CheckedReading(apply_plate_layout(dataset, layout)) if is_own_layout else CheckedReading(dataset, layout)


def find_table(
    source: Any,
    options: Mapping[str, Any],
    part: tuple[str, int],
    is_expected: Callable[[Dataset], bool],
    progress: Progress,
) -> tuple[Dataset, bool]:
    """Return the table of `source` that satisfies `is_expected`, and True; or else what is now at `part`, and False.

    `part` is the sheet and the block at which the table used to be, and is tried first.
    """
    dataset = api.reread_source(source, options, part, progress)
    is_directory = any(Path(path).is_dir() for path in dataset.source.paths)
    candidates = chain([dataset], () if is_directory else _read_every_table(source, options, progress))
    match = next(filter(is_expected, candidates), None)
    return (dataset, False) if match is None else (match, True)


def _read_every_table(source: Any, options: Mapping[str, Any], progress: Progress) -> Iterator[Dataset]:
    """Yield each block of each sheet that can be read with `options`."""
    options = {name: value for name, value in options.items() if name not in TABLE_ADDRESS_OPTIONS}
    default = readers.preview(source, options, progress)
    for sheet in default.sheets or ("",):
        preview = readers.preview(source, {**options, "sheet": sheet}, progress) if sheet else default
        if preview.dataset is not None:
            yield preview.dataset
        for block in range(1, len(preview.blocks) + 1):
            if block != preview.used.get("block"):
                dataset = readers.preview(source, {**options, "sheet": sheet, "block": block}, progress).dataset
                if dataset is not None:
                    yield dataset
