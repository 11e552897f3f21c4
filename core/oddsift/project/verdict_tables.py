"""Writes decisions as a table, and reads that table, an exported ranking, or a list of ids and verdicts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from oddsift.data import Dataset
from oddsift.data.correction import Correction
from oddsift.errors import OddsiftError
from oddsift.progress import Progress
from oddsift.project.exported_rows import CHECKSUM_COLUMN, find_exported_items, format_checksums
from oddsift.project.review import VERDICTS, Mark, Remarks, Review
from oddsift.project.spreadsheets import unescape_formula
from oddsift.readers.context import ReadContext
from oddsift.readers.grid.block import Block
from oddsift.readers.layouts.annotating import read_side_table

RANKING_SHEET = "Ranking"
DECISION_COLUMNS = ("id", "verdict", "note", "cause", "position")
CORRECTION_COLUMNS = ("corrected column", "corrected from", "corrected to", "correction reason", "correction source")
PROPOSED, TYPED = "Oddsift", "analyst"  # the values of "correction source"
# Tables from Oddsift 0.3.0 and earlier have one column "corrections", with entries "COLUMN: OLD → NEW" joined by "; ".
JOINED_CORRECTIONS_COLUMN = "corrections"
JOINED_CORRECTION = re.compile(r"(.+?): (.*?) → (.*?)(?:; |$)")


def tabulate_marks(marks: Sequence[Mark]) -> pd.DataFrame:
    """Return a row for each mark, or for each of its corrections. Optional columns that are empty are omitted."""
    rows = []
    for mark in marks:
        position = checksum = ""
        if key := mark.item_key:
            position = str(key.snapshot.indices[key.row] + 1)
            (checksum,) = format_checksums(key.snapshot.checksums[[key.row]])
        decision = (mark.name, mark.verdict, mark.note, mark.remarks.cause, position, checksum)
        corrections: list[tuple[str, ...]] = [
            (
                correction.column,
                correction.was,
                correction.text,
                correction.why,
                PROPOSED if correction.is_proposed else TYPED,
            )
            for correction in mark.remarks.corrections
        ]
        rows += [(*decision, *cells) for cells in corrections or [("",) * len(CORRECTION_COLUMNS)]]
    frame = pd.DataFrame(rows, columns=[*DECISION_COLUMNS, CHECKSUM_COLUMN, *CORRECTION_COLUMNS], dtype="str")
    return frame.loc[:, (frame != "").any() | frame.columns.isin(["id", "verdict", "note"])]


def read_verdict_table(path: Path, dataset: Dataset, progress: Progress) -> tuple[Review, bool]:
    """Return the decisions in `path` as a review of `dataset`, and False if its values match no item."""
    block = _read_block(path, progress)
    if not _count_verdict_rows(block):
        raise OddsiftError("A table of verdicts needs the columns “id” and “verdict”, and may have “note”.")
    rows = _read_columns(block)
    has_position = rows["position"].str.fullmatch(r"[1-9]\d{0,14}").to_numpy(bool)
    exported_items = None
    if has_position.any():
        exported = rows[has_position]
        ids, positions = pd.Index(exported["id"]), exported["position"].astype(np.int64).to_numpy()
        exported_items = find_exported_items(block.select_rows(has_position), ids, positions, dataset)
    items_by_row = (
        {}
        if exported_items is None
        else dict(zip(np.flatnonzero(has_position).tolist(), exported_items.tolist(), strict=True))
    )
    items_by_id = dataset.ids.to_series().groupby(dataset.ids).indices
    review, absent = Review(len(dataset)), dict[str, Mark]()
    for row_index, row in rows[(rows.drop(columns=["id", "position"]) != "").any(axis=1)].iterrows():
        mark = _parse_mark(row)
        item = items_by_row[row_index] if row_index in items_by_row else _find_by_id(row, items_by_id)
        previous_remarks = review.get_remarks(item) if item >= 0 else absent.get(mark.key, mark).remarks
        remarks = replace(mark.remarks, corrections=previous_remarks.corrections)
        for correction in mark.remarks.corrections:
            remarks = remarks.with_correction(correction.column, correction)
        if not (mark.verdict or remarks):
            continue
        if item >= 0:
            review.put(item, mark.verdict, remarks)
        else:
            absent[mark.key] = replace(mark, remarks=remarks)
    review.absent = tuple(absent.values())
    return review, exported_items is None or bool((exported_items >= 0).any())


def _read_block(path: Path, progress: Progress) -> Block:
    """Return a workbook's sheet RANKING_SHEET, though its other sheets may be larger; or else the main table."""
    if path.suffix.lower() == ".xlsx":
        with suppress(OddsiftError):
            return read_side_table(path, ReadContext({}, progress), _count_verdict_rows, RANKING_SHEET)
    return read_side_table(path, ReadContext({}, progress), _count_verdict_rows)


def _count_verdict_rows(block: Block) -> int:
    return len(block) if {"id", "verdict"} <= {name.casefold() for name in block.names} else 0


def _read_columns(block: Block) -> pd.DataFrame:
    """Return the texts of every column that a table of verdicts may have; empty where `block` lacks the column."""
    headers = [name.casefold() for name in block.names]
    if "rank" in headers:  # further columns of a ranking are the user's data
        headers = [header if header in DECISION_COLUMNS else "" for header in headers]
    columns = {
        name: list(map(unescape_formula, block.cells.get_column_text(headers.index(name)).to_pylist()))
        if name in headers
        else [""] * len(block)
        for name in (*DECISION_COLUMNS, *CORRECTION_COLUMNS, JOINED_CORRECTIONS_COLUMN)
    }
    return pd.DataFrame(columns, dtype="str")


def _parse_mark(row: pd.Series) -> Mark:
    if (verdict_text := row["verdict"].casefold()) not in VERDICTS:
        raise OddsiftError(f"“{row['verdict']}” is no verdict. Write keep, exclude or unsure, or leave the cell empty.")
    verdict = VERDICTS[VERDICTS.index(verdict_text)]
    remarks = Remarks(row["note"], row["cause"] if verdict == "exclude" else "", tuple(_parse_corrections(row)))
    return Mark(f"listed as {row['id']} {row['position']}".strip(), row["id"], verdict, remarks)


def _parse_corrections(row: pd.Series) -> Iterator[Correction]:
    column, old_text, new_text, reason, source = (row[name] for name in CORRECTION_COLUMNS)
    if column:
        yield Correction(column, old_text, new_text, reason, source == PROPOSED)
    for column, *texts in JOINED_CORRECTION.findall(row[JOINED_CORRECTIONS_COLUMN]):
        old_text, new_text = ("" if text == "empty" else text for text in texts)
        yield Correction(column, old_text, new_text)


def _find_by_id(row: pd.Series, items_by_id: Mapping[object, np.ndarray]) -> int:
    """Return the item with the id of `row`, or -1. Raise OddsiftError if its position cannot resolve a repeated id."""
    items = np.array(items_by_id.get(row["id"], items_by_id.get(f"'{row['id']}", [-1])))
    if len(items) > 1:
        items = items[(items + 1).astype(str) == row["position"]]
        if not len(items):
            raise OddsiftError(
                f"Several items have the id “{row['id']}”. Add a column “position” that says which is meant."
            )
    return int(items[0])
