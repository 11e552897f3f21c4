"""A separate table about the items, such as a plate layout or a sample sheet, joined by id."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from oddsift.data import Role
from oddsift.errors import OddsiftError
from oddsift.readers.context import ReadContext, format_quoted_list, prefix_errors
from oddsift.readers.formats.delimited import read_cells
from oddsift.readers.grid.block import Block
from oddsift.readers.grid.cells import Grid
from oddsift.readers.grid.choosing import read_grid_block
from oddsift.readers.grid.header import make_names_unique
from oddsift.readers.grid.spans import SpanFinder
from oddsift.readers.layouts.items import Items
from oddsift.readers.layouts.values import extract_annotations
from oddsift.readers.sources import normalize_unicode
from oddsift.wording import format_count

# Id normalisations, strictest first: unchanged; the file name alone; its first or last word; A01 as A1.
_ID_NORMALIZERS = (
    lambda name: name,
    lambda name: PurePosixPath(name).name.casefold(),
    lambda name: PurePosixPath(name).stem.casefold(),
    lambda name: re.sub(r"^([a-p])0(\d)$", r"\1\2", name.casefold()),
    lambda name: re.split("[_ .]", PurePosixPath(name).name)[0].casefold(),
    lambda name: name.split(" ")[-1].casefold(),
)


def join_annotations(items: Items, path: Path, context: ReadContext) -> Items:
    with prefix_errors(path.name):
        block = read_side_table(path, context, lambda table: int((_match_ids(items.ids, table)[1] >= 0).sum()))
        key, rows = _match_ids(items.ids, block)
        if (rows < 0).all():
            raise OddsiftError(
                f"None of its columns holds the items' ids, such as “{items.ids[0]}”, once each. "
                "Add such a column, or choose another id column."
            )
    annotation_indices = [index for index in range(len(block.names)) if index != key]
    added = pd.DataFrame(extract_annotations(block, annotation_indices), index=pd.RangeIndex(len(block))).reindex(rows)
    added.index = items.columns.index
    added.columns = pd.Index(make_names_unique([*items.columns.columns, *added.columns])[items.columns.shape[1] :])
    context.note(
        f"Joined from “{path.name}” by its “{block.names[key]}”: {format_count(len(annotation_indices), 'annotation')}."
    )
    if (unmatched_indices := np.flatnonzero(rows < 0)).size:
        names = format_quoted_list(items.ids[unmatched_indices[:1000]].tolist())
        context.note(f"Not found in “{path.name}”: {format_count(len(unmatched_indices), 'item')} ({names}).", True)
    roles: dict[str, Role] = {**items.roles, **dict.fromkeys(added.columns, "annotation")}
    return replace(items, columns=pd.concat([items.columns, added], axis=1), roles=roles)


def read_side_table(
    path: Path, context: ReadContext, count_usable_rows: Callable[[Block], int], sheet: str = ""
) -> Block:
    """Return the block of data in `path`, or all its rows if that raises `count_usable_rows`.

    Block detection relies on numbers, which a table of labels may have in only some rows.
    """
    side_context = ReadContext({"sheet": sheet} if sheet else {}, context.progress)
    content = read_cells(path, side_context)
    block = read_grid_block(content, side_context) if isinstance(content, Grid) else content
    full_block = _build_block_from_all_rows(side_context.trace.grid) if side_context.trace.grid else None
    if full_block and len(full_block) > len(block) and count_usable_rows(full_block) > count_usable_rows(block):
        return full_block
    for note in side_context.notes:
        if note.warning:
            context.note(f"In “{path.name}”: {note.text}", True)
    return block


def _build_block_from_all_rows(grid: Grid) -> Block | None:
    for span in SpanFinder(grid).find_text_span():
        cells = grid.pick(columns=np.flatnonzero(grid.types[span.top :].any(axis=0)))
        return Block.from_headings(cells.get_row_text(span.top), cells.pick(span.rows))
    return None


def _match_ids(ids: pd.Index, block: Block) -> tuple[int, np.ndarray]:
    """Return the index of the column that matches the most `ids`, and each id's row index (-1 if unmatched)."""
    best_column, best_rows = 0, np.full(len(ids), -1)
    for normalize_id in _ID_NORMALIZERS:
        normalized_ids = ids.map(normalize_unicode).map(normalize_id)
        if normalized_ids.nunique() < ids.nunique():
            continue
        for column in range(min(len(block.names), 100)):
            keys = pd.Index(block.cells.get_column_text(column).to_pylist()).map(normalize_unicode).map(normalize_id)
            unique_indices = np.flatnonzero(~keys.duplicated(keep=False))
            rows = np.append(unique_indices, -1)[keys[unique_indices].get_indexer(normalized_ids)]
            if (rows >= 0).sum() > (best_rows >= 0).sum():
                best_column, best_rows = column, rows
        if (best_rows >= 0).all():
            break
    return best_column, best_rows
