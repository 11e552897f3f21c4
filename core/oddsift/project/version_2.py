"""Writes and reads format version 2, which docs/projects-and-reports.md describes.

Files with these names must open in every later release. A new field must be optional when read; any other change
needs a new version, with a reader of its own.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from oddsift.data import Dataset, Design, SourceCells, TypedCells
from oddsift.data.dataset import Amendment
from oddsift.project import stored_data
from oddsift.project.archive import ArchiveReader, ArchiveWriter
from oddsift.project.project import Project, Reference
from oddsift.project.removal import redact_filtered_rows
from oddsift.project.review import Review, load_corrections, store_corrections
from oddsift.project.stored_data import JsonObject, load_notes, load_options, store_notes
from oddsift.results.finding import Edit, Finding
from oddsift.results.result import MemberScores, Result


def store(writer: ArchiveWriter, project: Project) -> JsonObject:
    reference = project.reference
    return {
        "analysed_by": project.analysed_by,
        "result": _store_result(writer, project.result),
        "reference": None
        if reference is None
        else {
            "dataset": _store_dataset(writer, replace(reference.dataset, sheet=None, amendment=None)),
            "excluded": writer.write_array(reference.excluded),
            "project": reference.project,
        },
        "review": project.review.to_record(),
    }


def load(reader: ArchiveReader, manifest: JsonObject) -> Project:
    reference = None
    if stored := manifest["reference"]:
        reference = Reference(
            _load_dataset(reader, stored["dataset"]), reader.read_array(stored["excluded"]), {}, stored["project"]
        )
    result = _load_result(reader, manifest["result"])
    return Project(result, Review.from_record(manifest["review"]), reference, str(manifest["analysed_by"]))


def _store_dataset(writer: ArchiveWriter, dataset: Dataset) -> str:
    def write_dataset() -> str:
        source, import_log = dataset.source, dataset.receipt
        stored = {
            "content": stored_data.store_content(writer, dataset.content),
            "ids": writer.write_texts(dataset.ids),
            "columns": stored_data.store_columns(writer, dataset.columns),
            "roles": dict(dataset.roles),
            "source": {
                "name": source.name,
                "paths": source.paths,
                "sha256": source.sha256,
                "options": dict(source.options),
                "sheet": source.sheet,
                "block": source.block,
            },
            "receipt": {
                "notes": store_notes(import_log.notes),
                "skipped": [{"name": entry.name, "why": entry.why} for entry in import_log.skipped],
            },
            "cells": None
            if dataset.sheet is None
            else writer.write_once(dataset.sheet, lambda: _store_sheet(writer, dataset)),
            "amendment": dataset.amendment and _store_amendment(writer, dataset.amendment),
        }
        return writer.write_json(writer.allocate_name("datasets", ".json"), stored)

    return writer.write_once(dataset, write_dataset)


def _load_dataset(reader: ArchiveReader, name: str) -> Dataset:
    def read_dataset() -> Dataset:
        stored = reader.read_json(name)
        cells = stored["cells"]
        sheet = reader.read_once(cells, lambda: _load_sheet(reader, reader.read_json(cells))) if cells else None
        amendment = _load_amendment(reader, stored["amendment"]) if stored.get("amendment") else None
        return replace(stored_data.load_dataset(reader, stored), sheet=sheet, amendment=amendment)

    return reader.read_once(name, read_dataset)


def _store_amendment(writer: ArchiveWriter, amendment: Amendment) -> JsonObject:
    return {
        "as_read": _store_dataset(writer, amendment.as_read),
        "wanted": store_corrections(amendment.requested),
        "applied": store_corrections(amendment.applied),
    }


def _load_amendment(reader: ArchiveReader, stored: JsonObject) -> Amendment:
    as_read = _load_dataset(reader, stored["as_read"])
    return Amendment(as_read, load_corrections(stored["wanted"]), load_corrections(stored["applied"]))


def _store_sheet(writer: ArchiveWriter, dataset: Dataset) -> str:
    """Store the cell texts as one UTF-8 buffer, which for millions of short texts is much faster than JSON."""
    assert dataset.sheet is not None
    sheet = redact_filtered_rows(dataset.sheet, dataset.as_read.ids)
    cells, texts = sheet.cells, sheet.cells.texts
    _, offset_buffer, byte_buffer = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32)[texts.offset : texts.offset + len(texts) + 1]
    arrays = {
        "utf8": np.frombuffer(byte_buffer or b"", np.uint8)[offsets[0] : offsets[-1]],
        "lengths": np.diff(offsets),
        "widths": cells.widths,
        "row_owners": sheet.row_owners,
        "column_owners": sheet.column_owners,
        "cell_owners": sheet.cell_owners,
    }
    if cells.stored_as is not None:
        arrays["stored_as"] = cells.stored_as
    if sheet.block_row_mask is not None:
        arrays["block_row_mask"] = sheet.block_row_mask
    stored = {
        "arrays": writer.write_arrays(arrays),
        "separator": cells.separator,
        "decimal_marks": cells.decimal_marks,
        "joined": sheet.joined,
        "carried": sheet.carried,
        "hidden_rows": cells.hidden_rows,
        "hidden_columns": cells.hidden_columns,
    }
    return writer.write_json(writer.allocate_name("cells", ".json"), stored)


def _load_sheet(reader: ArchiveReader, stored: JsonObject) -> SourceCells:
    arrays = reader.read_arrays(stored["arrays"])
    offsets = np.concatenate([[0], np.cumsum(arrays["lengths"])]).astype(np.int32)
    texts = pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(arrays["utf8"]))
    texts.validate(full=True)
    if arrays["widths"].sum() != len(texts) or len(arrays["widths"]) != len(arrays["row_owners"]):
        raise ValueError("cells that do not fill their rows")
    cells = TypedCells(texts, arrays["widths"], stored["separator"], stored["decimal_marks"], arrays.get("stored_as"))
    hidden_rows, hidden_columns = (tuple(stored.get(key, ())) for key in ("hidden_rows", "hidden_columns"))
    cells = replace(cells, hidden_rows=hidden_rows, hidden_columns=hidden_columns)
    rows, columns, cell_owners = arrays["row_owners"], arrays["column_owners"], arrays["cell_owners"]
    return SourceCells(
        cells, rows, columns, cell_owners, stored["joined"], tuple(stored["carried"]), arrays.get("block_row_mask")
    )


def _store_result(writer: ArchiveWriter, result: Result) -> JsonObject:
    write_array = writer.write_array
    return {
        "dataset": _store_dataset(writer, result.dataset),
        "pool": _store_dataset(writer, result.pool),
        "settings": dict(result.settings),
        "scores": write_array(result.scores),
        "flagged": write_array(result.flagged),
        "base_scores": write_array(result.base_scores),
        "lifts_flagged": result.lifts_flagged,
        "p": write_array(result.p),
        "q": write_array(result.q),
        "cutoffs": write_array(result.fixed_cutoffs),
        "gross_fault_q": result.gross_fault_q,
        "along": write_array(result.along),
        "off": write_array(result.off),
        "reasons": writer.write_texts(result.reasons),
        "members": [
            {"label": member.label, "scores": write_array(member.scores), "q": write_array(member.q)}
            for member in result.members
        ],
        "embedding": write_array(result.embedding),
        "shares": write_array(result.shares),
        "space": write_array(result.space),
        "learned_from": write_array(result.learned_from),
        "unsuspected": write_array(result.unsuspected),
        "groups": write_array(result.groups),
        "design": {
            "conditions": result.design.conditions,
            "batches": result.design.batches,
            "dose": result.design.dose,
            "series_axis": result.design.series_axis,
            "covariates": result.design.covariates,
            "guessed": result.design.guessed,
            "on_curves": result.on_curves,
        },
        "excluded": write_array(result.excluded),
        "steps": result.steps,
        "citations": result.citations,
        "notes": store_notes(result.notes),
        "findings": [
            {
                "check": finding.check,
                "items": write_array(finding.items),
                "columns": finding.columns,
                "facts": dict(finding.facts),
                "view": finding.view,
                "text": finding.text,
                "fix": [[edit.item, edit.column, edit.text] for edit in finding.fix],
            }
            for finding in result.findings
        ],
        "reference_name": result.reference_name,
        "losses": write_array(result.losses),
        "cache": {fingerprint: writer.write_arrays(arrays) for fingerprint, arrays in result.fitted.items()},
        "preliminary": result.preliminary,
    }


def _load_result(reader: ArchiveReader, stored: JsonObject) -> Result:
    read_array, design = reader.read_array, stored["design"]
    result = Result(
        dataset=_load_dataset(reader, stored["dataset"]),
        pool=_load_dataset(reader, stored["pool"]),
        settings=load_options(stored["settings"]),
        base_scores=read_array(stored["base_scores"]),
        lifts_flagged=stored["lifts_flagged"],
        p=read_array(stored["p"]),
        q=read_array(stored["q"]),
        fixed_cutoffs=read_array(stored["cutoffs"]),
        gross_fault_q=stored["gross_fault_q"],
        along=read_array(stored["along"]),
        off=read_array(stored["off"]),
        reasons=reader.read_texts(stored["reasons"]),
        members=tuple(
            MemberScores(member["label"], read_array(member["scores"]), read_array(member["q"]))
            for member in stored["members"]
        ),
        embedding=read_array(stored["embedding"]),
        shares=read_array(stored["shares"]),
        space=read_array(stored["space"]),
        learned_from=read_array(stored["learned_from"]),
        unsuspected=read_array(stored["unsuspected"]),
        groups=read_array(stored["groups"]),
        design=Design(
            tuple(design["conditions"]),
            tuple(design["batches"]),
            design["dose"],
            design["guessed"],
            design.get("series_axis"),
            tuple(design.get("covariates", ())),
        ),
        on_curves=design["on_curves"],
        excluded=read_array(stored["excluded"]),
        steps=tuple(stored["steps"]),
        citations=tuple(stored["citations"]),
        notes=load_notes(stored["notes"]),
        findings=tuple(
            Finding(
                finding["check"],
                read_array(finding["items"]),
                tuple(finding["columns"]),
                finding["facts"],
                finding["view"],
                finding["text"],
                tuple(Edit(*edit) for edit in finding["fix"]),
            )
            for finding in stored["findings"]
        ),
        reference_name=stored["reference_name"],
        losses=read_array(stored["losses"]),
        fitted={fingerprint: reader.read_arrays(names) for fingerprint, names in stored["cache"].items()},
        preliminary=stored["preliminary"],
    )
    return result.with_stored_scores(read_array(stored["scores"]), read_array(stored["flagged"]))
