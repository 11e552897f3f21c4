"""Intermediate results of reading: the items of one file, and the items of all files together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from oddsift.data import Content, Role, SourceCells
from oddsift.data.sheet import NO_ITEM
from oddsift.readers.grid.header import make_names_unique
from oddsift.readers.layouts.sheets import stack_source_cells
from oddsift.readers.layouts.values import build_sequential_ids, to_text_array


@dataclass(frozen=True, eq=False)
class FileItems[Part]:
    """The items of one file."""

    parts: Sequence[Part]
    ids: pa.StringArray | Sequence[str] | None = None  # None where the file does not name its items
    annotations: Mapping[str, Any] = field(default_factory=dict)  # each with one value per item
    size: int | None = None  # the item count, where it is not one per part
    sheet: SourceCells | None = None

    def __len__(self) -> int:
        return len(self.parts) if self.size is None else self.size


@dataclass(frozen=True, eq=False)
class Items:
    content: Content
    ids: pd.Index
    columns: pd.DataFrame
    roles: Mapping[str, Role]
    sheet: SourceCells | None = None


def collect_parts[Part](items_by_file: Mapping[str, FileItems[Part]]) -> list[Part]:
    return [part for file_items in items_by_file.values() for part in file_items.parts]


def build_ids_and_columns(items_by_file: Mapping[str, FileItems[Any]]) -> tuple[pd.Index, pd.DataFrame]:
    """Return the ids and annotation columns. Among several files, a file's only item takes the file's name."""
    has_multiple_files = len(items_by_file) > 1
    ids = pa.concat_arrays(
        [_build_ids(name, file_items, has_multiple_files) for name, file_items in items_by_file.items()]
    )
    item_counts = [len(file_items) for file_items in items_by_file.values()]
    frames = [
        pd.DataFrame(dict(file_items.annotations), index=pd.RangeIndex(start, start + len(file_items)))
        for file_items, start in zip(items_by_file.values(), np.cumsum(item_counts) - item_counts, strict=True)
        if file_items.annotations
    ]
    columns = (pd.concat(frames) if frames else pd.DataFrame()).reindex(pd.RangeIndex(len(ids)))
    for name in columns.columns[columns.dtypes == "object"]:  # numbers in one file and text in another
        columns[name] = columns[name].astype("str")
    origins = build_origin_annotations(list(items_by_file), with_file=has_multiple_files and max(item_counts) > 1)
    for name, values in origins.items():
        columns[make_names_unique([*columns.columns, name])[-1]] = to_text_array(
            pa.array(values).take(np.repeat(range(len(item_counts)), item_counts))
        )
    return pd.Index(to_text_array(ids)), columns


def build_origin_annotations(files: list[str], with_file: bool) -> dict[str, list[str]]:
    """Return the annotations `File` and `Folder`, with one value for each of `files`."""
    directories = [name.rpartition("/")[0] for name in files]
    origins = {"File": files} if with_file else {}
    if len(set(directories)) > 1:
        origins["Folder"] = [directory or "(top)" for directory in directories]
    return origins


def _build_ids(file: str, file_items: FileItems[Any], has_multiple_files: bool) -> pa.StringArray:
    if len(file_items) == 1 and (has_multiple_files or file_items.ids is None):
        return pa.array([file])
    if file_items.ids is not None:
        return pa.array(file_items.ids, pa.string())
    return (
        pa.array([f"{file} #{number}" for number in range(1, len(file_items) + 1)])
        if has_multiple_files
        else build_sequential_ids(len(file_items))
    )


def combine_source_cells(
    items_by_file: Mapping[str, FileItems[Any]], keep_mask: np.ndarray | None = None
) -> SourceCells | None:
    """Return the source cells of all files, or None if one has none. `keep_mask` selects the retained items."""
    sheets = {name: file_items.sheet for name, file_items in items_by_file.items() if file_items.sheet}
    if len(sheets) < len(items_by_file):
        return None
    sheet = (
        stack_source_cells(sheets, list(map(len, items_by_file.values())))
        if len(sheets) > 1
        else next(iter(sheets.values()))
    )
    return (
        sheet
        if keep_mask is None or keep_mask.all()
        else sheet.renumber_items(np.where(keep_mask, np.cumsum(keep_mask) - 1, NO_ITEM))
    )


def build_annotated_items(
    content: Content, ids: pd.Index, columns: pd.DataFrame, sheet: SourceCells | None = None
) -> Items:
    return Items(content, ids, columns, dict.fromkeys(columns.columns, "annotation"), sheet)
