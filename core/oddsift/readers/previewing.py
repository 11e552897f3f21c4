"""Reads a source and returns the intermediate results for the import panel, even if the read fails."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from oddsift.data import Dataset, ImportLog, Role
from oddsift.errors import OddsiftError
from oddsift.progress import Progress, ignore_progress
from oddsift.readers.context import ReadContext, ReadTrace, truncate_text
from oddsift.readers.dataset_reader import Input, read_dataset, validate_options
from oddsift.readers.summary import describe

_FILE_HEAD_ROW_COUNT = 150
_BLOCK_HEAD_ROW_COUNT = 100
_BLOCK_TAIL_ROW_COUNT = 25
_MAX_COLUMN_COUNT = 60


@dataclass(frozen=True)
class RawRow:
    line: int  # in the file, from 1
    cells: tuple[str, ...]
    use: str  # "header", "data", or empty for a row that is not read


@dataclass(frozen=True, eq=False)
class Preview:
    dataset: Dataset | None
    refusal: OddsiftError | None
    summary: Mapping[str, Any]  # the dataset as `describe` gives it; empty after an error
    receipt: ImportLog
    used: Mapping[str, Any]  # by option name: the value that was given or guessed
    file: str  # whose cells are shown; the first in a directory
    rows: tuple[RawRow, ...]  # from the top of the file, and from both ends of the block
    sheets: tuple[str, ...]
    blocks: tuple[str, ...]
    names: Sequence[str]  # of the block's columns
    roles: Sequence[Role]  # for each of `names`; none where the kind has no roles


def preview(source: Input, options: Mapping[str, Any] | None = None, progress: Progress = ignore_progress) -> Preview:
    context = ReadContext({}, progress)
    dataset = read_error = None
    try:
        context.options = validate_options(options)
        dataset = read_dataset(source, context)
    except OddsiftError as error:
        read_error = error.with_traceback(None)
    trace = context.trace
    roles = trace.roles if len(trace.roles) == len(trace.names) else ()
    return Preview(
        dataset=dataset,
        refusal=read_error,
        summary=describe(dataset) if dataset else {},
        receipt=context.receipt,
        used=trace.used,
        file=trace.file,
        rows=_extract_raw_rows(trace),
        sheets=trace.sheets,
        blocks=trace.blocks,
        names=trace.names,
        roles=roles,
    )


def _extract_raw_rows(trace: ReadTrace) -> tuple[RawRow, ...]:
    grid, span = trace.grid, trace.span
    if grid is None:
        return ()
    candidate_rows = np.arange(_FILE_HEAD_ROW_COUNT)
    if span:
        start, end = (
            span.top + np.arange(-5, _BLOCK_HEAD_ROW_COUNT),
            span.rows[-1] + np.arange(-_BLOCK_TAIL_ROW_COUNT, _BLOCK_TAIL_ROW_COUNT),
        )
        candidate_rows = np.union1d(candidate_rows, np.concatenate([start, end]))
    rows = candidate_rows[(candidate_rows >= 0) & (candidate_rows < grid.height)]
    shown = grid.pick(rows, slice(_MAX_COLUMN_COUNT))
    uses = np.full(len(rows), "", object)
    if span:
        uses[np.isin(rows, span.rows)], uses[np.isin(rows, span.header)] = "data", "header"
    return tuple(
        RawRow(int(shown.lines[index]), tuple(truncate_text(cell, 200) for cell in shown.get_row_text(index)), use)
        for index, use in enumerate(uses)
    )
