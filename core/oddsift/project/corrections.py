"""Converts the user's edits to corrections, and applies corrections to a copy of a dataset."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from oddsift.data import Content, Dataset, Note, Table
from oddsift.data.correction import Correction, Corrections, iter_corrections
from oddsift.data.dataset import Amendment
from oddsift.errors import OddsiftError
from oddsift.readers.grid.cells import LIMIT, NUMBER, PADDED
from oddsift.readers.grid.numbers import EITHER_MARK, parse_cells
from oddsift.results.finding import Edit
from oddsift.wording import format_cell, format_count, format_list, select_plural_form

AMBIGUOUS_COMMA_PATTERN = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
MAX_LISTED_COUNT = 3


def create_corrections(
    dataset: Dataset, edits: Iterable[Edit], reason: str = "", is_proposed: bool = False
) -> dict[tuple[int, str], Correction | None]:
    """Return the argument of `Review.correct`, with None for an edit that equals the source cell.

    Raise OddsiftError if a text is invalid for its column.
    """
    source, cells = dataset.as_read, dict[tuple[int, str], Correction | None]()
    for column, column_edits in _group_by_column((edit.column, edit) for edit in edits).items():
        if column not in source.columns:
            raise OddsiftError(f"{source.source.name} has no column “{column}”.")
        items, texts = [edit.item for edit in column_edits], [edit.text.strip() for edit in column_edits]
        source_texts = get_cell_texts(source, column, items)
        texts = _validate_texts(source, column, texts, source_texts)
        for item, source_text, text in zip(items, source_texts, texts, strict=True):
            cells[item, column] = (
                None if text == source_text else Correction(column, source_text, text, reason, is_proposed)
            )
    return cells


def apply_corrections(dataset: Dataset, corrections: Corrections) -> Dataset:
    """Return `dataset.as_read` with exactly `corrections` applied; `dataset` itself if it already has them.

    A correction is skipped, with a warning, if the source cell no longer equals `Correction.was`.
    """
    if dataset.corrections == corrections:
        return dataset
    source = dataset.as_read
    if not corrections:
        return source
    columns, content, ids = source.columns.copy(deep=False), source.content, source.ids
    applied, outdated = defaultdict(list), []
    by_column = _group_by_column(
        (cell_correction.column, (item, cell_correction)) for item, cell_correction in iter_corrections(corrections)
    )
    if isinstance(content, Table) and set(by_column) & set(content.names):
        content = replace(content, values=content.values.copy())
    for column, entries in by_column.items():
        current_texts = (
            get_cell_texts(source, column, [item for item, _ in entries])
            if column in columns
            else [None] * len(entries)
        )
        texts = {}
        for (item, correction), current_text in zip(entries, current_texts, strict=True):
            if current_text is not None and are_texts_equivalent(current_text, correction.was):
                texts[item] = correction.text
                applied[item].append(correction)
            elif current_text is None or not are_texts_equivalent(current_text, correction.text):
                outdated.append(_format_outdated(ids[item], correction, current_text))
        if texts:
            columns[column] = _update_column(columns[column], texts)
            content = _update_content(content, column, texts)
            if source.roles[column] == "id":
                ids = pd.Index(_update_column(pd.Series(ids), texts, as_text=True))
    amendment = Amendment(source, dict(corrections), {item: tuple(entries) for item, entries in applied.items()})
    import_log = replace(source.receipt, notes=(*_build_notes(amendment, outdated), *source.receipt.notes))
    return replace(source, content=content, ids=ids, columns=columns, receipt=import_log, amendment=amendment)


def get_cell_texts(dataset: Dataset, column: str, items: Sequence[int] | np.ndarray) -> list[str]:
    """Return the cells of `items` in `column`, formatted as a user would type them; "" for a missing value."""
    return ["" if pd.isna(cell) else format_cell(cell) for cell in dataset.columns[column].take(items).tolist()]


def is_measurement_column(dataset: Dataset, column: str) -> bool:
    """Return whether `column` holds numeric measurements of a table, as opposed to labels."""
    return isinstance(dataset.content, Table) and dataset.roles.get(column) == "measurement"


def are_texts_equivalent(first: str, second: str) -> bool:
    """Return whether the texts are equal as strings or numbers: 25.10 in a text column is 25.1 in a numeric one."""
    if first == second:
        return True
    types, numbers = _parse_texts([first, second])
    return bool((types == NUMBER).all() and numbers[0] == numbers[1])


def _group_by_column[Value](pairs: Iterable[tuple[str, Value]]) -> dict[str, list[Value]]:
    groups = defaultdict(list)
    for column, value in pairs:
        groups[column].append(value)
    return groups


def _parse_texts(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    return parse_cells(pa.array(texts, pa.string()), EITHER_MARK)


def _validate_texts(source: Dataset, column: str, texts: list[str], source_texts: list[str]) -> list[str]:
    """Validate `texts` for `column`, and return them with a measurement's numbers in canonical form."""
    if source.roles[column] == "id" and not all(texts):
        raise OddsiftError("An item needs an id. To leave the item out, exclude it.")
    if not is_measurement_column(source, column):
        return texts
    has_commas = source.sheet is not None and "," in source.sheet.cells.decimal_marks
    accepted = []
    for text, source_text, cell_type, number in zip(texts, source_texts, *_parse_texts(texts), strict=True):
        if text in ("", source_text):
            accepted.append(text)
        elif cell_type < NUMBER:
            raise OddsiftError(f"“{text}” is not a number, and “{column}” is a measurement.")
        elif "%" in text and not source_text.endswith("%"):  # a workbook holds 12% as 0.12, and a text file as 12
            raise OddsiftError(f"Type “{text}” without the % sign, on the scale of the other values of “{column}”.")
        elif AMBIGUOUS_COMMA_PATTERN.fullmatch(text) and not has_commas:
            meanings = f"{text.replace(',', '')} or {text.replace(',', '.')}"
            raise OddsiftError(f"“{text}” could be {meanings}. Type the one that you mean.")
        else:
            accepted.append(format_cell(float(number)) if cell_type in (NUMBER, PADDED) else text)
    return accepted


def _update_column(column: pd.Series, texts: Mapping[int, str], as_text: bool = False) -> pd.Series:
    """Return a copy of `column` with `texts` by item index. A numeric column becomes text only if required."""
    types, numbers = _parse_texts(list(texts.values()))
    is_numeric = column.dtype.kind in "fiu" and not as_text
    if is_numeric and all(
        cell_type == NUMBER or not text for cell_type, text in zip(types, texts.values(), strict=True)
    ):
        values = column.to_numpy(float, copy=True)
        values[list(texts)] = numbers
        return pd.Series(values, column.index)
    changed = (column.map(format_cell, na_action="ignore") if is_numeric else column).astype("str").copy()
    changed.iloc[list(texts)] = np.array([text or None for text in texts.values()], object)
    return changed


def _update_content(content: Content, column: str, texts: Mapping[int, str]) -> Content:
    """Return `content` with `texts` applied. `Table.values` is modified in place, so it must be a copy."""
    if not isinstance(content, Table) or column not in content.names:
        return content
    items, column_index = list(texts), content.names.index(column)
    if column in content.levels:
        levels = tuple(dict.fromkeys([*content.levels[column], *filter(None, texts.values())]))
        content.values[items, column_index] = [levels.index(text) if text else np.nan for text in texts.values()]
        return replace(content, levels={**content.levels, column: levels})
    types, content.values[items, column_index] = _parse_texts(list(texts.values()))
    if content.bounds is None and not (types == LIMIT).any():
        return content
    bounds = np.zeros(content.values.shape, np.int8) if content.bounds is None else content.bounds.copy()
    bounds[items, column_index] = np.where(
        types == LIMIT, [-1 if text[:1] in "<≤" else 1 for text in texts.values()], 0
    )
    return replace(content, bounds=bounds if bounds.any() else None)


def _format_outdated(name: str, correction: Correction, current_text: str | None) -> str:
    if current_text is None:
        return f"{correction.column} of {name}, as there is no such column"
    return f"{correction.column} of {name} was {correction.was or 'empty'} and is now {current_text or 'empty'}"


def _build_notes(amendment: Amendment, outdated: list[str]) -> list[Note]:
    notes = []
    if outdated:
        cause = select_plural_form(len(outdated), "its cell has", "their cells have")
        subject = f"{format_count(len(outdated), 'correction')} {select_plural_form(len(outdated), 'is', 'are')}"
        notes.append(
            Note(
                f"{subject} not applied, since {cause} changed in the source: "
                f"{format_list(outdated, MAX_LISTED_COUNT)}.",
                True,
            )
        )
    if applied := sum(map(len, amendment.applied.values())):
        notes.append(
            Note(f"Corrected or emptied after reading, in a copy of the data: {format_count(applied, 'cell')}.")
        )
    return notes
