"""Loads one file and converts its content to the parts that a layout assembles."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from oddsift.errors import OddsiftError
from oddsift.readers.context import ReadContext
from oddsift.readers.formats import detect_format
from oddsift.readers.grid.cells import Grid
from oddsift.readers.grid.choosing import read_grid_block
from oddsift.readers.grid.dittos import forward_fill_labels
from oddsift.readers.layouts import get_layout_module
from oddsift.readers.layouts.edges import is_edge_list, parse_edge_list
from oddsift.readers.layouts.items import FileItems
from oddsift.readers.layouts.recognising import detect_array_kind, detect_block_kind
from oddsift.readers.options import KINDS


@dataclass(frozen=True)
class LoadedFile:
    content: Any  # a Grid, a Block, an array in three dimensions, or a Batch
    kind: str | None = None  # set by the format; parsed items without one are curves


def load_file(path: Path, context: ReadContext) -> LoadedFile:
    format = detect_format(path)
    return LoadedFile(format.load(path, context), format.kind)


def interpret_file(loaded: LoadedFile, requested_kind: str | None, context: ReadContext) -> tuple[str, Any]:
    """Return the kind (`requested_kind` if given) and the input of its layout's `assemble` for this file."""
    content = loaded.content
    if isinstance(content, FileItems):
        return _record_kind(loaded.kind or "curves", requested_kind, context), content
    if isinstance(content, np.ndarray):
        kind = _record_kind(requested_kind or detect_array_kind(content), requested_kind, context)
        if not hasattr(get_layout_module(kind), "from_array"):
            raise OddsiftError("An array in three dimensions can be read as curves, shapes or graphs. Choose one.")
        return kind, get_layout_module(kind).from_array(content, context)
    if requested_kind == "images":
        raise OddsiftError("It is not an image. Choose another kind of data.")
    if isinstance(content, Grid):
        context.trace.grid = content
        if requested_kind in (None, "graphs") and is_edge_list(content, requested_kind is not None, context):
            return _record_kind("graphs", requested_kind, context), FileItems([parse_edge_list(content, context)])
        content = read_grid_block(content, context)
    context.trace.names = content.names
    if context.is_multi_file and list(content.names[:4]) == ["rank", "id", "position", "score"]:
        raise OddsiftError("It is a ranking that Oddsift exported, and not data.")
    block = forward_fill_labels(content, context).filtered(context)
    if context.is_multi_file and block.placement:
        block = block.detach_from_source(block.placement.cells.decimal_marks)
    context.progress("Recognising the kind of data")
    kind = _record_kind(requested_kind or loaded.kind or detect_block_kind(block, context), requested_kind, context)
    context.progress("Sorting out the columns")
    return kind, get_layout_module(kind).from_block(block, context)


def _record_kind(kind: str, requested_kind: str | None, context: ReadContext) -> str:
    context.trace.used["kind"] = kind
    if requested_kind not in (None, kind):
        raise OddsiftError(f"It holds {kind}, and cannot be read as another kind. Leave the kind of data unset.")
    if requested_kind is None:
        context.note(f"The kind of data was recognised as: {KINDS[kind].lower()}.")
    return kind
