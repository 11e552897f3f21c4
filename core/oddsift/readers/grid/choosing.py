"""Selects one block among a file's sheets and blocks, extracts it, and logs everything that is skipped."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

import numpy as np

from oddsift.data import Note
from oddsift.errors import OddsiftError
from oddsift.readers.context import ReadContext, find_part_name, format_quoted_list, truncate_text
from oddsift.readers.grid.amounts import parse_amount_columns
from oddsift.readers.grid.block import Block
from oddsift.readers.grid.cells import EMPTY, NUMBER, TEXT, Grid
from oddsift.readers.grid.header import read_header
from oddsift.readers.grid.merit import (
    SETUP_WEIGHT,
    WELL_RESULTS_WEIGHT,
    find_title,
    is_well_results_table,
    select_best_span,
)
from oddsift.readers.grid.placement import NO_COLUMN, SourceMapping
from oddsift.readers.grid.plates import Plate, find_plates
from oddsift.readers.grid.sections import split_sections
from oddsift.readers.grid.spans import Span, SpanFinder
from oddsift.schema import lexicon
from oddsift.wording import format_count

_UNREAD_WARNING_FRACTION = (
    0.05  # of the numbers that were read: if more lie on another sheet or in other blocks, the user is warned
)
_NO_TABLE = "No table of data was found in it. Oddsift needs rows of cells with numbers; check the separator."


def read_workbook_block(
    sheets: Mapping[str, Callable[[ReadContext], Grid]], hidden: Collection[str], context: ReadContext
) -> Block:
    """Return the block on the sheet that the user chose, or else on the visible sheet with the most measurements."""
    context.trace.sheets = tuple(sheets)
    if requested := context.options.get("sheet", ""):
        names = [find_part_name(requested, list(sheets), "sheet")]
    else:
        names = [name for name in sheets if name not in hidden] or list(sheets)
    sizes, best = {}, None
    for name in names:
        child_context = context.create_child()
        grid = sheets[name](child_context)
        weight = (
            WELL_RESULTS_WEIGHT
            if is_well_results_table(name, grid)
            else SETUP_WEIGHT
            if lexicon.is_setup_title(name)
            else 1
        )
        sizes[name] = (weight * int((grid.types >= NUMBER).sum()), int((grid.types != EMPTY).sum()))
        if best is None or sizes[name] > sizes[best[0]]:
            best = (name, grid, child_context)
    assert best is not None
    chosen, grid, child_context = best
    context.trace.used["sheet"] = chosen
    if len(sheets) > 1:
        others = [f"{name} (hidden)" if name in hidden else name for name in sheets if name != chosen]
        names_by_size = sorted(sizes, key=sizes.__getitem__, reverse=True)
        competing_sheets = tuple(
            name
            for name in names_by_size
            if name != chosen and sizes[name][0] > _UNREAD_WARNING_FRACTION * sizes[chosen][0]
        )
        context.notes.append(
            Note(
                f"The sheet “{chosen}” was read, and not {format_quoted_list(others)}.",
                bool(competing_sheets),
                competing_sheets,
            )
        )
    context.merge_child(child_context)
    try:
        return read_grid_block(grid, context)
    except OddsiftError as error:
        causes = [note.text for note in child_context.notes if note.warning]
        if unread := [name for name in hidden if name not in names]:
            causes.append(f"Its hidden sheets, {format_quoted_list(unread)}, are read only when chosen.")
        error.args = (" ".join([str(error), *causes]),)
        raise


def read_grid_block(grid: Grid, context: ReadContext) -> Block:
    context.trace.grid = grid
    if last := context.options.get("last_row"):
        if later_count := int(grid.types[grid.lines > last].any(axis=1).sum()):
            context.note(
                f"Left out, coming after the chosen last row, {last:,}: {format_count(later_count, 'row')}.", True
            )
        grid = replace(grid.pick(grid.lines <= last), ends_mid_line=False)
    if not grid.types.any():
        raise OddsiftError("It is empty.")
    context.progress("Finding the data")
    span = context.trace.span = _choose_span(grid, context)
    _report_skipped_rows(grid, span, context)
    block = _extract_plate_block(grid, span.plate, context) if span.plate else _extract_table_block(grid, span, context)
    context.trace.names = block.names
    return parse_amount_columns(block, context)


def _choose_span(grid: Grid, context: ReadContext) -> Span:
    plates = [] if "orientation" in context.options else [Span.from_plate(grid, plate) for plate in find_plates(grid)]
    excluded_mask = np.zeros(grid.height, bool)
    for plate in plates:
        excluded_mask[plate.top : plate.rows[-1] + 1] = True
    tables = [
        section for span in SpanFinder(grid, excluded_mask).find_spans() for section in split_sections(grid, span)
    ]
    spans = sorted([*plates, *tables], key=lambda span: span.rows[0])
    max_size = max((span.size for span in spans), default=0)
    spans = [span for span in spans if span.size == max_size or _is_selectable(span, max_size)]
    context.trace.blocks = tuple(_describe_span(grid, span) for span in spans)
    if (line := context.options.get("header_row")) is not None:
        chosen_span = _find_span_under(grid, line, plates)
        context.trace.used["block"] = 1 + sum(span.rows[-1] < chosen_span.rows[0] for span in spans)
        return chosen_span
    if not spans:
        raise OddsiftError(_NO_TABLE)
    number = context.options.get("block") or 1 + select_best_span(grid, spans)
    if number > len(spans):
        raise OddsiftError(f"It has {format_count(len(spans), 'block')} of data, so block {number} cannot be read.")
    context.trace.used["block"] = number
    if len(spans) > 1:
        others = [text for index, text in enumerate(context.trace.blocks, 1) if index != number]
        size = spans[number - 1].size
        has_competing_blocks = (
            sum(span.size for span in spans) - size > _UNREAD_WARNING_FRACTION * size and "block" not in context.options
        )
        chosen = context.trace.blocks[number - 1]
        context.note(
            f"Block {number} of {len(spans)} was read, “{chosen}”, and not {format_quoted_list(others)}.",
            has_competing_blocks,
        )
    return spans[number - 1]


def _is_selectable(span: Span, max_size: int) -> bool:
    """Return whether `span` is large enough to be offered as a block, unlike isolated numbers in a preamble."""
    if span.plate or span.subtitle is not None:
        return span.size > 0
    return len(span.rows) > 1 and span.size >= 6 and (span.size > min(20, max_size / 10, 1.5 * len(span.rows)))


def _find_span_under(grid: Grid, line: int, plates: list[Span]) -> Span:
    header = int(np.searchsorted(grid.lines, line)) if line else None
    spans = [plate for plate in plates if plate.top == header] or SpanFinder(grid).find_span_under(header)
    if not spans:
        raise OddsiftError(f"There is no data under row {line:,}. Choose another header row.")
    return spans[0]


def _describe_span(grid: Grid, span: Span) -> str:
    first = span.top if span.subtitle is None else span.subtitle
    lines = f"rows {grid.lines[first]:,} to {grid.lines[span.rows[-1]]:,}"
    title = find_title(grid, span)
    return f"{truncate_text(title, 36)}, {lines}" if title else lines


def _report_skipped_rows(grid: Grid, span: Span, context: ReadContext) -> None:
    last = int(max((span.rows[-1], *span.summaries)))
    for side, rows in (("above", slice(0, span.top)), ("below", slice(last + 1, None))):
        types = grid.types[rows]
        filled = np.flatnonzero(types.any(axis=1))
        if len(filled):
            first = truncate_text(" ".join(filter(None, grid.get_row_text(rows.start + filled[0]))), 40)
            item_like_mask = (types >= NUMBER).sum(axis=1) >= max(2, span.size / len(span.rows) * 0.75)
            item_like_mask &= (types == TEXT).sum(axis=1) <= (grid.types[span.rows[0]] == TEXT).sum() + 1
            may_be_data = bool(item_like_mask.any()) and len(context.trace.blocks) < 2
            quoted = (
                "" if context.is_multi_file and not may_be_data else f", starting “{first}”"
            )  # each file has its own
            context.note(f"Skipped {format_count(len(filled), 'row')} {side} the data{quoted}.", may_be_data)
    for skipped_rows, reason in ((span.summaries, "a summary of other rows"), (span.remarks, "a remark or a heading")):
        for row in skipped_rows:
            context.skip(f"Row {grid.lines[row]} ({truncate_text(grid.get_first_text(row), 30)})", reason)
    if lexicon.is_possible_summary_label(label := grid.get_first_text(span.rows[-1])) and len(label) > 1:
        context.note(f"The last row, “{label}”, does not sum up the others, so it was kept as an item.", True)
    within = slice(span.rows[0], span.rows[-1])
    if not span.plate and (blank_count := int((~grid.types[within].any(axis=1)).sum())):
        context.note(f"Skipped {format_count(blank_count, 'blank row')} within the data.")
    if inner := [row for row in span.summaries if row < span.rows[-1]]:
        context.note(f"Skipped {format_count(len(inner), 'row')} within the data that sum up other rows.")


def _extract_plate_block(grid: Grid, plate: Plate, context: ReadContext) -> Block:
    wells, reads, addresses = plate.get_wells(grid)
    if not wells:
        raise OddsiftError("Its plate holds no readings.")
    context.trace.used["header_row"] = int(grid.lines[plate.header])
    context.note(f"The block is laid out as a plate; each of its {format_count(len(wells), 'filled well')} is an item.")
    if len(plate.columns) > 1:
        context.note(
            f"{len(plate.columns)} grids side by side were read as the same wells.", plate.has_separate_letters
        )
    if outside_count := int((grid.types[plate.rows.ravel()] >= NUMBER).sum()) - len(plate.get_values(grid)):
        context.note(f"Left out, lying beside the plate: {format_count(outside_count, 'number')}.")
    block = Block.from_headings(reads, grid.gather(addresses[..., 0], addresses[..., 1]), context)
    placement = SourceMapping(grid.typed, addresses, np.full(len(reads), NO_COLUMN)) if grid.typed else None
    return replace(block, placement=placement).with_text_column("Well", wells, first=True)


def _extract_table_block(grid: Grid, span: Span, context: ReadContext) -> Block:
    cells = grid.pick(span.rows)
    used_mask = np.asarray(cells.types.any(axis=0))
    is_ragged = cells.widths is not None and np.std(cells.widths) > 0.5
    if (
        not span.size and not context.has_reference and (used_mask.sum() < 2 or is_ragged)
    ):  # a failed run has no numbers
        raise OddsiftError(_NO_TABLE)
    headings, units = read_header(grid, span, used_mask, context)
    _check_widths(grid, span, cells, headings, context)
    kept_columns = np.flatnonzero(used_mask | np.array([bool(heading) for heading in headings]))
    if blank_count := int(kept_columns[-1] - kept_columns[0] + 1 - len(kept_columns)):
        context.note(f"Skipped {format_count(blank_count, 'blank column')}.")
    block = Block.from_headings([headings[index] for index in kept_columns], cells.pick(columns=kept_columns), context)
    header_rows = span.header if span.subtitle is None else ()  # sections share theirs
    block_rows = np.concatenate([header_rows, span.rows, span.summaries]).astype(np.intp)
    placement = SourceMapping(grid.typed, span.rows, kept_columns, block_rows=block_rows) if grid.typed else None
    return replace(block, units=[units[index] for index in kept_columns], placement=placement)


def _check_widths(grid: Grid, span: Span, cells: Grid, headings: list[str], context: ReadContext) -> None:
    """Raise OddsiftError for a line with more cells than the header or a truncated last line. Log short lines."""
    if grid.widths is None or cells.widths is None:
        return
    widths, median_width = cells.widths, int(np.median(cells.widths))
    named_width = max((index + 1 for index, heading in enumerate(headings) if heading), default=0)
    max_width = max(named_width, grid.widths[list(span.header)].max()) if span.header else grid.width
    if (long_rows := np.flatnonzero((cells.types[:, max_width:] >= NUMBER).any(axis=1))).size:
        row = long_rows[0]
        raise OddsiftError(
            f"Line {cells.lines[row]:,} has {widths[row]} cells, but the header has {max_width}. A cell may "
            "hold the separator: put it in quotation marks, or choose another separator or header row."
        )
    short_rows = np.flatnonzero(widths < min(median_width, named_width or median_width))
    ends_without_newline = grid.ends_mid_line and span.rows[-1] == grid.height - 1
    if ends_without_newline and short_rows.tolist() == [len(widths) - 1] and len(widths) > 2:
        raise OddsiftError(
            f"It stops in the middle of line {cells.lines[-1]:,}, so it seems to be cut short. Copy or export it "
            f"again, or set the last row to {cells.lines[-2]} (--last-row) to read the rest."
        )
    if len(short_rows):
        where = f"{format_count(len(short_rows), 'row')}, first on line {cells.lines[short_rows[0]]:,}"
        context.note(f"Cells are lacking in {where}; the last columns were taken as missing there.", True)
