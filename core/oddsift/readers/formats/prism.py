"""GraphPad Prism's .pzfx: an item a value, with its data set, its row and its replicate as annotations."""

import math
import re
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from oddsift.errors import OddsiftError
from oddsift.readers.context import ReadContext, translate_decoder_errors
from oddsift.readers.formats.parts import choose_part
from oddsift.readers.formats.safe_xml import parse_xml
from oddsift.readers.grid.block import Block
from oddsift.readers.grid.header import make_names_unique
from oddsift.readers.grid.separators import NUMBER_TEXT
from oddsift.readers.grid.splitting import build_text_grid
from oddsift.readers.layouts.designed import is_dilution_series
from oddsift.readers.sources import read_bytes
from oddsift.schema import lexicon
from oddsift.wording import format_count

# As in "log[Agonist], M", "Dose (log2 µM)", "logM" or "-log(M)". The file has no other record of the scale.
_LOGARITHM = re.compile(r"(?P<minus>^[-−]\s*)?(?<![A-Za-z])(?i:log[ _]?(?P<base>10|2)?|(?P<natural>ln))(?![a-z])[ _]*")
_SURVIVAL_OUTCOMES = {"1": "Event", "0": "Censored"}


@dataclass(frozen=True)
class _Table:
    headings: list[str]  # the first column names the items
    rows: list[list[str]]
    annotation_indices: range = range(0)


def read_prism(path: Path, context: ReadContext) -> Block:
    with translate_decoder_errors("Prism .pzfx"):
        root = parse_xml(read_bytes(path, context), context)
    elements = [element for element in root if element.tag in ("Table", "HugeTable")]
    by_name = dict(zip(make_names_unique([_get_title(element, "Data") for element in elements]), elements, strict=True))
    value_counts = {name: len(element.findall("YColumn/Subcolumn/d")) for name, element in by_name.items()}
    element = by_name[choose_part(value_counts, "Prism table", context)]
    if excluded_count := _clear_excluded_values(element):
        context.note(f"Left out, being excluded in Prism: {format_count(excluded_count, 'value')}.", True)
    table_types = element.get("TableType"), element.get("ExtTableType")
    if "MultipleVariables" in table_types:
        table = _read_variables(element)
    elif "Survival" in table_types:
        table = _read_survival(element, context)
    else:
        table = _read_values(element, context)
    if not table.rows:
        raise OddsiftError("Its Prism table holds no values. Choose another as the sheet.")
    block = Block.from_headings(table.headings, build_text_grid(table.rows, context), context)
    labels = frozenset(block.names[index] for index in table.annotation_indices)
    return replace(block, labels=labels, has_explicit_labels="Survival" in table_types, has_row_names=True)


def _clear_excluded_values(table: Element) -> int:
    """Empty the Y cells that are excluded, or whose X is, and return how many held a value."""
    x_cells = table.findall("XColumn/Subcolumn[1]/d")
    excluded_rows = {index for index, cell in enumerate(x_cells) if cell.get("Excluded") == "1"}
    excluded_count = 0
    for subcolumn in table.findall("YColumn/Subcolumn"):
        for index, cell in enumerate(subcolumn.findall("d")):
            if index in excluded_rows or cell.get("Excluded") == "1":
                excluded_count += bool("".join(cell.itertext()).strip())
                cell.clear()
    return excluded_count


def _get_title(element: Element | None, default: str) -> str:
    titles = [] if element is None else element.findall("Title")
    return " ".join("".join(text for title in titles for text in title.itertext()).split()) or default


def _get_texts(subcolumn: Element | None) -> list[str]:
    return [] if subcolumn is None else ["".join(cell.itertext()).strip() for cell in subcolumn.findall("d")]


def _get_values(subcolumn: Element | None) -> list[str]:
    """Prism writes the decimal mark of the computer that it runs on, and never marks thousands."""
    return [text.replace(",", ".") if NUMBER_TEXT.fullmatch(text) else text for text in _get_texts(subcolumn)]


def _get_data_sets(table: Element) -> dict[str, Element]:
    columns = table.findall("YColumn")
    names = make_names_unique([_get_title(column, f"Data set {number}") for number, column in enumerate(columns, 1)])
    return dict(zip(names, columns, strict=True))


def _read_variables(table: Element) -> _Table:
    columns = table.findall("YColumn")
    titles = _get_texts(table.find("RowTitlesColumn/Subcolumn"))
    cells = zip_longest(titles, *(_get_values(column.find("Subcolumn")) for column in columns), fillvalue="")
    rows = [[title or str(number), *values] for number, (title, *values) in enumerate(cells, 1)]
    return _Table(["Row", *(_get_title(column, "") for column in columns)], rows)


def _read_survival(table: Element, context: ReadContext) -> _Table:
    """Return a row per subject. X is its time and Y its outcome code; a censored time becomes a lower bound."""
    titles, times = _get_texts(table.find("RowTitlesColumn/Subcolumn")), _get_values(table.find("XColumn/Subcolumn"))
    rows = []
    for name, column in _get_data_sets(table).items():
        subjects = zip_longest(titles, times, _get_values(column.find("Subcolumn")), fillvalue="")
        for number, (title, time, code) in enumerate(subjects, 1):
            if code:
                outcome = _SURVIVAL_OUTCOMES.get(code.partition(".")[0], f"Code {code}")
                value = f">{time}" if time and outcome == "Censored" else time
                rows.append([f"{name}, {title or f'row {number}'}", name, outcome, value])
    context.note(
        f"Each of the survival table's {format_count(len(rows), 'subject')} is an item, and its time is analysed."
    )
    if unknown_count := sum(outcome not in _SURVIVAL_OUTCOMES.values() for _, _, outcome, _ in rows):
        context.note(
            f"Read as events, having a code other than 0 or 1: {format_count(unknown_count, 'subject')}.", True
        )
    return _Table(["Item", "Data set", "Outcome", _get_title(table.find("XColumn"), "Time")], rows, range(1, 3))


def _read_values(table: Element, context: ReadContext) -> _Table:
    """Return a row per Y value. Items are named by X as typed, also where its column is converted from a logarithm."""
    titles = _get_texts(table.find("RowTitlesColumn/Subcolumn"))
    typed_x = _get_values(table.find("XColumn/Subcolumn"))
    x_title, x_values = _convert_log_doses(_get_title(table.find("XColumn"), "X"), typed_x, context)
    annotations = {name: cells for name, cells in (("Row title", titles), (x_title, x_values)) if any(cells)}
    are_replicates = table.get("YFormat", "replicates") == "replicates"
    if not are_replicates:
        context.note("The table holds means with their errors, and not replicates. Only the means were read.", True)
    rows = []
    for name, column in _get_data_sets(table).items():
        subcolumns = list(map(_get_values, column.findall("Subcolumn")))[: None if are_replicates else 1]
        for row_index, values in enumerate(zip_longest(*subcolumns, fillvalue="")):
            labels = [_get_cell(cells, row_index) for cells in annotations.values()]
            name_parts = _get_cell(titles, row_index), _get_cell(typed_x, row_index)
            row_name = ", ".join(filter(None, name_parts)) or f"row {row_index + 1}"
            for number, value in enumerate(values, 1):
                # Without row titles or X, the values down a single column are its replicates.
                replicate = number if annotations or len(values) > 1 else row_index + 1
                item = f"{name}, {row_name}, #{number}" if len(values) > 1 else f"{name}, {row_name}"
                if value:
                    rows.append([item, name, *labels, str(replicate), value])
    context.note(f"Each of the table's {format_count(len(rows), 'value')} is an item.")
    headings = ["Item", "Data set", *annotations, "Replicate", "Value"]
    return _Table(headings, rows, range(1, len(headings) - 1))


def _get_cell(cells: list[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""


def _convert_log_doses(title: str, cells: list[str], context: ReadContext) -> tuple[str, list[str]]:
    """Return `title` and `cells` on the linear scale if they are logarithms of doses, and unchanged otherwise."""
    if not (match := _LOGARITHM.search(title)) or not any(cells):
        return title, cells
    base = math.e if match["natural"] else float(match["base"] or 10)
    sign = -1 if match["minus"] else 1
    try:
        doses = {cell: base ** (sign * float(cell)) for cell in cells if cell}
    except ValueError, OverflowError:
        return title, cells
    remainder = f"{title[: match.start()]}{title[match.end() :]}".replace("()", "").strip(" _,")
    linear_title = re.sub(r"^\((.*?)\)", r"\1", remainder) or "X"
    if not (lexicon.is_dose_header(linear_title) or is_dilution_series(np.unique(list(doses.values())))):
        return title, cells
    context.note(f"“{title}” holds logarithms to the base {base:.4g}. Its doses are in the column “{linear_title}”.")
    return linear_title, [f"{doses[cell]:.6g}" if cell else "" for cell in cells]
