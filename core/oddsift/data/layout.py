"""A plate's layout: labels for its wells, which become annotations. An entry reads “A1-B3 C5: Sample=Serum 1”."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, product

import pandas as pd

from oddsift.data.dataset import Dataset, Note
from oddsift.data.wells import find_wells, format_row_letter, format_well_name, parse_well_name
from oddsift.errors import OddsiftError
from oddsift.wording import format_count, format_list

Labels = dict[tuple[int, int], str]  # by row and column, from 0
Layout = Mapping[str, Labels]  # by the name of the annotation
_ENTRY = re.compile(r"([^:]+):([^=]+)=(.+)", re.DOTALL)
_NOTE_START = "The plate's layout"


def parse_layout(entries: Iterable[str]) -> dict[str, Labels]:
    layout: dict[str, Labels] = {}
    for entry in entries:
        parts = _ENTRY.fullmatch(entry)
        blocks = [[parse_well_name(end) for end in word.split("-")] for word in parts[1].split()] if parts else []
        corners = [[end for end in block if end] for block in blocks]
        if not parts or not blocks or corners != blocks:
            raise OddsiftError(f"“{entry}” is no part of a layout. Write it as “A1-B3 C5: Sample=Serum 1”.")
        for ends in corners:
            rows, columns = (range(min(coordinates), max(coordinates) + 1) for coordinates in zip(*ends, strict=True))
            layout.setdefault(parts[2].strip(), {}).update(dict.fromkeys(product(rows, columns), parts[3].strip()))
    return layout


def format_layout_entries(layout: Layout) -> tuple[str, ...]:
    """Return one entry for each label in `layout`."""
    entries = []
    for name, labels in layout.items():
        wells: dict[str, list[tuple[int, int]]] = {}
        for well in sorted(labels):
            wells.setdefault(labels[well], []).append(well)
        entries += [f"{_format_well_ranges(label_wells)}: {name}={label}" for label, label_wells in wells.items()]
    return tuple(entries)


def parse_pasted_labels(text: str, corner: tuple[int, int]) -> Labels:
    """Parse cells copied from a spreadsheet. They start at `corner`, unless they have row letters or column numbers."""
    rows = [[cell.strip() for cell in line.split("\t")] for line in text.rstrip("\r\n").splitlines()]
    top, left = corner
    if rows and _are_column_numbers(rows[0][1:]) and (not rows[0][0] or _have_row_letters(rows[1:])):
        left, rows = int(rows[0][1]) - 1, rows[1:]
    if _have_row_letters(rows):
        top, rows = ord(rows[0][0].upper()) - ord("A"), [cells[1:] for cells in rows]
    return {(top + row, left + column): cell for row, cells in enumerate(rows) for column, cell in enumerate(cells)}


def apply_plate_layout(dataset: Dataset, entries: Sequence[str]) -> Dataset:
    """Return `dataset` with the layout `entries`, which replaces any previous layout."""
    base, layout = _remove_layout(dataset), parse_layout(entries)
    if not layout:
        return base
    wells = find_wells(base)
    if wells is None:
        raise OddsiftError(f"{base.source.name} cannot take a plate's layout: its items are not named as wells.")
    if duplicates := [name for name in layout if name in base.columns]:
        raise OddsiftError(
            f"{base.source.name} has a column “{duplicates[0]}” already. Give the layout's another name."
        )
    added = pd.DataFrame(
        {name: _build_column(list(map(labels.get, map(tuple, wells.tolist())))) for name, labels in layout.items()}
    )
    notes = [Note(f"{_NOTE_START} gave {format_list(list(layout))}.")]
    if blank_ids := base.ids[added.isna().all(axis=1).to_numpy()].tolist():
        notes.append(
            Note(
                f"{_NOTE_START} leaves {format_count(len(blank_ids), 'well')} without a label: "
                f"{format_list(blank_ids)}.",
                True,
            )
        )
    return replace(
        base,
        columns=pd.concat([base.columns, added], axis=1),
        roles={**base.roles, **dict.fromkeys(layout, "annotation")},
        source=replace(base.source, options={**base.source.options, "layout": list(entries)}),
        receipt=replace(base.receipt, notes=(*base.receipt.notes, *notes)),
    )


def _remove_layout(dataset: Dataset) -> Dataset:
    options = dict(dataset.source.options)
    names = list(parse_layout(options.pop("layout", ())))
    if not names:
        return dataset
    notes = tuple(note for note in dataset.receipt.notes if not note.text.startswith(_NOTE_START))
    return replace(
        dataset,
        columns=dataset.columns.drop(columns=names),
        roles={name: role for name, role in dataset.roles.items() if name not in names},
        source=replace(dataset.source, options=options),
        receipt=replace(dataset.receipt, notes=notes),
    )


def _build_column(labels: list[str | None]) -> pd.Series:
    texts = pd.Series(labels, dtype="str")
    return texts.astype(float) if texts.dropna().str.fullmatch(r"(0|[1-9]\d*)(\.\d+)?").all() else texts


def _format_well_ranges(wells: list[tuple[int, int]]) -> str:
    """Format `wells` as ranges of consecutive wells within a row."""
    runs = (
        [well for _, well in run]
        for _, run in groupby(enumerate(wells), lambda entry: (entry[1][0], entry[1][1] - entry[0]))
    )
    return " ".join("-".join(dict.fromkeys(format_well_name(*run[end]) for end in (0, -1))) for run in runs)


def _are_column_numbers(cells: list[str]) -> bool:
    return bool(cells) and cells[0].isdecimal() and cells == [str(int(cells[0]) + index) for index in range(len(cells))]


def _have_row_letters(rows: list[list[str]]) -> bool:
    """Return whether `rows` start with consecutive row letters. A single column of A, B and C holds labels."""
    letters = [cells[0].upper() for cells in rows]
    if len(rows) < 2 or len(letters[0]) != 1 or max(map(len, rows)) < 2 or not "A" <= letters[0] <= "Z":
        return False
    is_in_order = letters == [format_row_letter(ord(letters[0]) - ord("A") + index) for index in range(len(rows))]
    return is_in_order and any(cells[1:2] != cells[:1] for cells in rows)
