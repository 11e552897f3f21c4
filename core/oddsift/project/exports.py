"""Exports a project's ranking, findings, cleaned data and map coordinates as spreadsheets."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oddsift import data
from oddsift.data.snapshot import take_snapshot
from oddsift.errors import OddsiftError
from oddsift.progress import Progress, ignore_progress
from oddsift.project.cell_places import apply_corrections_to_sheet
from oddsift.project.cleaned import write_cells
from oddsift.project.cleaned_warnings import collect_warnings
from oddsift.project.exported_rows import CHECKSUM_COLUMN, ORIGINAL_SUFFIX, format_checksums, needs_checksums
from oddsift.project.project import Project
from oddsift.project.provenance import STALE_RANKING_WARNING, build_provenance_rows, collect_import_notes
from oddsift.project.record_tables import (
    build_comparison_tables,
    build_corrections_table,
    build_exclusions_table,
    build_log_table,
)
from oddsift.project.record_texts import (
    COMPARISON_METHOD_TEXT,
    format_corrections,
    format_outcome,
    format_sensitive_conclusions,
    format_unlocated_warning,
)
from oddsift.project.removal import Removal
from oddsift.project.review import VERDICTS, Mark
from oddsift.project.spreadsheets import WRITERS, MetadataRows, TableExport
from oddsift.project.targets import write_atomically
from oddsift.project.verdict_tables import RANKING_SHEET, tabulate_marks
from oddsift.project.with_and_without import with_and_without
from oddsift.results.result import Result

SPREADSHEET_SUFFIXES = tuple(WRITERS)
CLEANED_SUFFIXES = (*SPREADSHEET_SUFFIXES, ".tsv")
TRAILING_COLUMNS = ["p", "q", "worth_a_look"]  # placed after "note", so that older columns keep their indices
MAX_POSITIONS_PER_CELL = 4000  # the number that fits in one cell of a workbook
MAX_IDS_PER_CELL = 200  # likewise, for the ids of a log entry


def export_ranking(project: Project, path: str | Path, progress: Progress = ignore_progress) -> None:
    """Write every item in rank order, with its verdict, its note and its original columns.

    A workbook also has sheets for the findings and the review record.
    """
    result = project.result
    verdicts = pd.Categorical.from_codes(project.review.codes, categories=pd.Index(VERDICTS))
    notes = _to_categorical(project.review.notes, len(result))
    ranking = result.to_frame().assign(verdict=verdicts[result.order], note=notes[result.order])
    ranking = ranking[[*ranking.columns.drop(TRAILING_COLUMNS), *TRAILING_COLUMNS]]
    if causes := project.review.causes:
        ranking["cause"] = _to_categorical(causes, len(result))[result.order]
    if needs_checksums(result.dataset):
        ranking[CHECKSUM_COLUMN] = format_checksums(take_snapshot(result.dataset).checksums[result.order])
    extra_sheets = _build_record_sheets(project) if Path(path).suffix.lower() == ".xlsx" else {}
    frame = _concat_columns(ranking, result.dataset.columns.take(result.order))
    _export(project, path, TableExport(RANKING_SHEET, frame, 2, extra_sheets=extra_sheets), progress)


def export_findings(project: Project, path: str | Path, progress: Progress = ignore_progress) -> None:
    max_positions = MAX_POSITIONS_PER_CELL if Path(path).suffix.lower() == ".xlsx" else None
    _export(project, path, TableExport("Findings", _tabulate_findings(project.result, max_positions)), progress)


def export_marks(marks: Sequence[Mark], path: Path, progress: Progress = ignore_progress) -> None:
    """Write `marks`, whose dataset is unavailable, as a table that can be imported again."""
    with write_atomically(path) as temp_path:
        WRITERS.get(path.suffix.lower(), WRITERS[".csv"])(
            TableExport("Verdicts", tabulate_marks(marks)), temp_path, progress
        )


def export_cleaned(project: Project, path: str | Path, progress: Progress = ignore_progress) -> str:
    """Write the corrected data without the items whose verdict is "exclude"; for images and graphs, a list of items.

    Return a warning if the source layout has no cell for some correction, or holds stale or hidden cells.
    """
    dataset, excluded = project.dataset, project.review.get_verdict_mask("exclude")
    sheet, unlocated = apply_corrections_to_sheet(dataset) if dataset.sheet else (None, [])
    warning = format_unlocated_warning(
        [f"{correction.column} of {dataset.ids[item]}" for item, correction in unlocated if not excluded[item]]
    )
    if removal := sheet and Removal(sheet, dataset.as_read.ids, excluded):
        warnings = collect_warnings(removal, bool(dataset.applied), Path(path).suffix.lower())
        warning = " ".join([warning, *warnings]).strip()
    with _open_export(project, Path(path), CLEANED_SUFFIXES, warning) as (suffix, metadata, temp_path):
        if removal:
            write_cells(removal.delete_cells(), dataset.ids, suffix, metadata, temp_path, progress)
            return warning
        if suffix not in WRITERS:
            raise OddsiftError(
                f"this data did not come from a text file or a workbook. End the name in {' or '.join(WRITERS)}."
            )
        tabulate = next(
            (function for content_type, function in TABULATORS.items() if isinstance(dataset.content, content_type)),
            _tabulate_items,
        )
        frame = tabulate(dataset, dataset.content, np.flatnonzero(~excluded))
        WRITERS[suffix](TableExport("Cleaned data", frame, metadata=metadata), temp_path, progress)
    return warning


def export_coordinates(project: Project, path: str | Path, progress: Progress = ignore_progress) -> None:
    """Write each item's map coordinates, in input order, followed by those of any reference items."""
    result = project.result
    frame = pd.DataFrame({"id": result.pool.ids})
    if len(result.pool) > len(result):
        frame["set"] = np.where(frame.index < len(result), "data", "reference")
    for dimension, values in enumerate(result.embedding.T, start=1):
        frame[f"dimension {dimension}"] = values
    _export(project, path, TableExport("Coordinates", frame), progress)


def _export(project: Project, path: str | Path, export: TableExport, progress: Progress) -> None:
    with _open_export(project, Path(path), SPREADSHEET_SUFFIXES) as (suffix, metadata, temp_path):
        WRITERS[suffix](replace(export, metadata=metadata), temp_path, progress)


@contextmanager
def _open_export(
    project: Project, path: Path, suffixes: Sequence[str], warning: str = ""
) -> Iterator[tuple[str, MetadataRows, Path]]:
    suffix = path.suffix.lower()
    if suffix not in suffixes:
        raise OddsiftError(f"“{path.name}” cannot be written: a spreadsheet's name ends in {' or '.join(suffixes)}.")
    metadata = [
        *build_provenance_rows(project),
        *(("Receipt", note.text) for note in collect_import_notes(project.result)),
    ]
    metadata += [
        ("Warning", text) for text in (warning, STALE_RANKING_WARNING if project.lacks_corrections else "") if text
    ]
    with write_atomically(path, project.inputs) as temp_path:
        try:
            yield suffix, metadata, temp_path
        except OddsiftError as error:
            raise OddsiftError(f"“{path.name}” cannot be written: {error}") from error


def _build_record_sheets(project: Project) -> dict[str, pd.DataFrame]:
    sheets = {
        "Findings": _tabulate_findings(project.result, MAX_POSITIONS_PER_CELL),
        "Exclusions": build_exclusions_table(project),
    }
    sheets["Corrections"] = build_corrections_table(project)
    if len(sheets["Exclusions"]):
        comparison = with_and_without(project)
        sentences = [
            format_outcome(comparison),
            *format_sensitive_conclusions(comparison, MAX_POSITIONS_PER_CELL),
            COMPARISON_METHOD_TEXT,
        ]
        sheets["Conclusions"] = pd.DataFrame({"what the exclusions change": sentences})
        sheets |= build_comparison_tables(comparison)
    sheets |= {
        "No longer in the data": _tabulate_absent_marks(project.review.absent),
        "Log": build_log_table(project.review, MAX_IDS_PER_CELL),
    }
    return {title: frame for title, frame in sheets.items() if len(frame)}


def _tabulate_findings(result: Result, max_positions: int | None) -> pd.DataFrame:
    rows = []
    for finding in result.findings:
        positions = " ".join(map(str, finding.positions[:max_positions]))
        ellipsis = " …" if len(finding.items) > (max_positions or len(result)) else ""
        rows.append((finding.check, positions + ellipsis, "; ".join(finding.columns[:200]), finding.text))
    return pd.DataFrame(rows, columns=["check", "positions", "columns", "text"], dtype="str")


def _tabulate_absent_marks(marks: Sequence[Mark]) -> pd.DataFrame:
    rows = [
        (mark.name, mark.verdict, mark.note, mark.remarks.cause, format_corrections(mark.remarks)) for mark in marks
    ]
    frame = pd.DataFrame(rows, columns=["id", "verdict", "note", "cause", "corrections"], dtype="str")
    return frame.drop(columns=[name for name in ("cause", "corrections") if not (frame[name] != "").any()])


def _to_categorical(texts: Mapping[int, str], item_count: int) -> pd.Categorical:
    codes, distinct = pd.factorize(pd.Index(["", *texts.values()]))
    item_codes = np.zeros(item_count, dtype=np.int32)
    item_codes[list(texts)] = codes[1:]
    return pd.Categorical.from_codes(item_codes, categories=distinct)


def _concat_columns(left: pd.DataFrame, right: pd.DataFrame) -> pd.DataFrame:
    """Concatenate the columns of both frames. A name in `right` that collides gets ORIGINAL_SUFFIX."""
    used_names = {*left.columns, *right.columns}
    renamed = {}
    for name in right.columns.intersection(left.columns):
        renamed[name] = name
        while renamed[name] in used_names:
            renamed[name] += ORIGINAL_SUFFIX
        used_names.add(renamed[name])
    return pd.concat([left.reset_index(drop=True), right.rename(columns=renamed).reset_index(drop=True)], axis=1)


def _tabulate_items(dataset: data.Dataset, _content: data.Content, items: np.ndarray) -> pd.DataFrame:
    """Return the columns of `items`, preceded by their ids unless a column holds those."""
    columns = dataset.columns.take(items)
    return (
        columns
        if "id" in dataset.roles.values()
        else _concat_columns(pd.DataFrame({"id": dataset.ids[items]}), columns)
    )


def _tabulate_table(dataset: data.Dataset, table: data.Table, kept_indices: np.ndarray) -> pd.DataFrame:
    has_default_ids = (dataset.ids == pd.RangeIndex(1, len(dataset) + 1).astype("str")).all()
    return dataset.columns.take(kept_indices) if has_default_ids else _tabulate_items(dataset, table, kept_indices)


def _tabulate_curves(dataset: data.Dataset, curves: data.Curves, kept_indices: np.ndarray) -> pd.DataFrame:
    """Return one row per curve or, with several channels, one row per point."""
    step = -1 if curves.descending else 1
    axis, values = curves.axis[::step], curves.values[kept_indices][..., ::step]
    if len(curves.channels) == 1:
        names = [np.format_float_positional(coordinate, trim="-") for coordinate in axis]
        return _concat_columns(
            _tabulate_items(dataset, curves, kept_indices), pd.DataFrame(values[:, 0], columns=names)
        )
    points = np.column_stack([np.tile(axis, len(kept_indices)), values.transpose(0, 2, 1).reshape(-1, values.shape[1])])
    frame = pd.DataFrame(points, columns=[curves.axis_label or "axis", *curves.channels])
    return _concat_columns(_tabulate_items(dataset, curves, kept_indices.repeat(len(axis))), frame)


def _tabulate_shapes(dataset: data.Dataset, shapes: data.Shapes, kept_indices: np.ndarray) -> pd.DataFrame:
    owners = np.arange(len(dataset)).repeat([len(points) for points in shapes.points])
    kept_mask = np.isin(owners, kept_indices)
    points = np.concatenate(shapes.points)[kept_mask]
    frame = pd.DataFrame(points, columns=list("xyz"[: points.shape[1]]))
    return _concat_columns(_tabulate_items(dataset, shapes, owners[kept_mask]), frame)


def _tabulate_distances(dataset: data.Dataset, distances: data.Distances, kept_indices: np.ndarray) -> pd.DataFrame:
    frame = pd.DataFrame(distances.matrix[np.ix_(kept_indices, kept_indices)], columns=dataset.ids[kept_indices])
    frame.insert(0, "id", dataset.ids[kept_indices], allow_duplicates=True)
    return frame


# By content type, for data without source cells, such as arrays and binary instrument files.
TABULATORS: dict[type, Callable[[data.Dataset, Any, np.ndarray], pd.DataFrame]] = {
    data.Table: _tabulate_table,
    data.Curves: _tabulate_curves,
    data.Shapes: _tabulate_shapes,
    data.Distances: _tabulate_distances,
}
