"""Reads any supported source into a Dataset."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from oddsift.data import Dataset, Source
from oddsift.data.layout import apply_plate_layout
from oddsift.errors import OddsiftError
from oddsift.progress import Progress, ignore_progress
from oddsift.readers.context import Pasted, ReadContext, prefix_errors
from oddsift.readers.file_items import LoadedFile, interpret_file, load_file
from oddsift.readers.folders import read_directory
from oddsift.readers.formats.arrays import convert_array, convert_frame
from oddsift.readers.grid.splitting import split_text
from oddsift.readers.layouts import get_layout_module
from oddsift.readers.layouts.annotating import join_annotations
from oddsift.readers.layouts.items import Items
from oddsift.readers.options import READING_OPTIONS
from oddsift.readers.sources import fingerprint, sanitize_name
from oddsift.settings import resolve_settings
from oddsift.wording import format_count

type Input = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | pd.DataFrame | np.ndarray | Pasted


def read(
    source: Input,
    options: Mapping[str, Any] | None = None,
    progress: Progress = ignore_progress,
    has_reference: bool = False,
) -> Dataset:
    """Read a file, a directory, several of either, a DataFrame, an array or pasted text.

    `options` are those of READING_OPTIONS. Raises OddsiftError, with the source's name and the cause.
    """
    return read_dataset(source, ReadContext(validate_options(options), progress, has_reference=has_reference))


def validate_options(options: Mapping[str, Any] | None) -> dict[str, Any]:
    """Return the `options` that are set, validated and as JSON-serialisable values."""
    values = resolve_settings(READING_OPTIONS, options or {})
    given = {name: value for name, value in values.items() if value is not None and value not in ("", ())}
    if "annotations" in given:
        given["annotations"] = str(get_source_paths(given["annotations"])[0])
    return {name: list(value) if isinstance(value, tuple) else value for name, value in given.items()}


def get_source_paths(source: Input) -> list[Path]:
    """Return the distinct absolute paths of `source`; an empty list for data in memory."""
    if isinstance(source, pd.DataFrame | np.ndarray | Pasted):
        return []
    given = [source] if isinstance(source, str | os.PathLike) else source
    if not isinstance(given, Sequence) or not given or not all(isinstance(path, str | os.PathLike) for path in given):
        raise OddsiftError("Give a path, a list of paths, a DataFrame or a NumPy array to read.")
    return list(dict.fromkeys(Path(os.path.normpath(Path(path).absolute())) for path in given))


def read_dataset(source: Input, context: ReadContext) -> Dataset:
    paths = given = get_source_paths(source)
    annotation_path = Path(context.options["annotations"]) if "annotations" in context.options else None
    if annotation_path and paths:
        paths = [path for path in paths if path != annotation_path] or paths
        given = list(dict.fromkeys([*paths, annotation_path]))
    name = _format_source_name(source, paths)
    for path in given:
        with prefix_errors(sanitize_name(path.name)):
            path.stat()
    with prefix_errors(name):
        context.progress("Reading")
        is_multi_file = len(paths) > 1 or any(path.is_dir() for path in paths)
        items = read_directory(paths, context) if is_multi_file else _read_single_source(source, paths, name, context)
        sha256 = fingerprint(given, context.progress) if given else ""
    if annotation_path:
        items = join_annotations(items, annotation_path, context)
    _note_repeated_ids(items.ids, context)
    pa.default_memory_pool().release_unused()
    resolved_options = {} if is_multi_file else context.trace.used
    sheet, block = (
        resolved_options.get("sheet", context.options.get("sheet", "")),
        resolved_options.get("block", context.options.get("block", 1)),
    )
    options = {**context.options, **context.pinned_options}
    plate_layout = options.pop("layout", ())
    origin = Source(name, tuple(map(str, given)), sha256, options, sheet, int(block))
    dataset = Dataset(items.content, items.ids, items.columns, items.roles, origin, context.receipt, items.sheet)
    return apply_plate_layout(dataset, plate_layout)


def _format_source_name(source: Input, paths: list[Path]) -> str:
    if not paths:
        return {Pasted: "Pasted table", np.ndarray: "Array"}.get(type(source), "DataFrame")
    first = sanitize_name(paths[0].name or str(paths[0]))
    return first if len(paths) == 1 else f"{first} and {len(paths) - 1:,} more"


def _read_single_source(source: Input, paths: list[Path], name: str, context: ReadContext) -> Items:
    context.trace.file = name
    kind, parts = interpret_file(_load_source(source, paths, context), context.options.get("kind"), context)
    return get_layout_module(kind).assemble_items({name: parts}, context)


def _load_source(source: Input, paths: list[Path], context: ReadContext) -> LoadedFile:
    if isinstance(source, pd.DataFrame):
        return LoadedFile(convert_frame(source, context))
    if isinstance(source, np.ndarray):
        return LoadedFile(convert_array(source, context))
    if isinstance(source, Pasted):
        return LoadedFile(split_text(source.text.encode(errors="replace"), context))
    return load_file(paths[0], context)


def _note_repeated_ids(ids: pd.Index, context: ReadContext) -> None:
    if duplicate_count := len(ids) - len(pa.table({"id": ids})[0].unique()):
        context.note(f"An earlier id is repeated by {format_count(duplicate_count, 'item')}; all are kept apart.")
