"""Reads projects of format version 1, which Oddsift 0.1.0 wrote.

Their flags came from a cut-off on the score, so they have no p. Their fitted detectors are not used again.
"""

from dataclasses import replace

import numpy as np

from oddsift.data import Dataset, Design, Images, Table
from oddsift.kinds.images.measuring import compute_fingerprint
from oddsift.project.archive import ArchiveReader
from oddsift.project.project import Project, Reference
from oddsift.project.review import Review
from oddsift.project.stored_data import JsonObject, load_dataset, load_notes, load_options
from oddsift.project.version_1_headers import is_label_header
from oddsift.results.result import MemberScores, Result
from oddsift.settings import parse_column_names


def load(reader: ArchiveReader, manifest: JsonObject) -> Project:
    result, reference_type, stored = (
        _load_result(reader, manifest["result"]),
        manifest["reference"]["form"],
        manifest["reference"]["value"],
    )
    reference = None
    if reference_type == "dataset":
        dataset = _load_dataset(reader, stored)
        reference = Reference(_strip_image_features(dataset), np.zeros(len(dataset), bool))
    elif reference_type == "result":
        dataset = _load_dataset(reader, stored["dataset"])
        reference = Reference(_strip_image_features(dataset), reader.read_array(stored["excluded"]))
    if reference:
        result = replace(result, fitted={**result.fitted, **_extract_reference_features(result, reference)})
    return Project(result, Review.from_record(manifest["review"]), reference, str(manifest["analysed_by"]))


def _load_dataset(reader: ArchiveReader, name: str) -> Dataset:
    return reader.read_once(name, lambda: _restore_constants(load_dataset(reader, reader.read_json(name))))


def _restore_constants(dataset: Dataset) -> Dataset:
    """Restore `Table.constants`. Version 1 stored constant columns as annotations, like ignored columns."""
    if not isinstance(dataset.content, Table) or {"ignore", "measurements"} & set(dataset.source.options):
        return dataset
    numbers = dataset.columns[dataset.annotations].select_dtypes("number")
    constants = {
        str(name): float(column.max())
        for name, column in numbers.items()
        if column.nunique() == 1 and not is_label_header(str(name))
    }
    return replace(dataset, content=replace(dataset.content, constants=constants))


def _strip_image_features(dataset: Dataset) -> Dataset:
    if isinstance(dataset.content, Images):
        return replace(dataset, content=replace(dataset.content, features={}))
    return dataset


def _extract_image_features(images: object) -> dict[str, dict[str, np.ndarray]]:
    """Return the image features as cache entries. Version 1 stored them with the data."""
    if not isinstance(images, Images) or not images.features:
        return {}
    return {compute_fingerprint(images, "whole" in images.features, revision=1): dict(images.features)}


def _extract_reference_features(result: Result, reference: Reference) -> dict[str, dict[str, np.ndarray]]:
    combined_content, images = result.pool.content, reference.dataset.content
    if not isinstance(combined_content, Images) or not isinstance(images, Images):
        return {}
    return _extract_image_features(
        replace(images, features={name: rows[len(result) :] for name, rows in combined_content.features.items()})
    )


def _load_result(reader: ArchiveReader, stored: JsonObject) -> Result:
    read_array, dataset = reader.read_array, _load_dataset(reader, stored["dataset"])
    scores, train_mask = read_array(stored["scores"]), read_array(stored["learned_from"])
    members = []
    for member in stored["members"]:
        member_scores = read_array(member["scores"])
        members.append(
            MemberScores(member["label"], member_scores, np.where(member_scores > member["limit"], 0.0, 1.0))
        )
    result = Result(
        dataset=_strip_image_features(dataset),
        pool=_load_dataset(reader, stored["pool"]),
        settings=load_options(stored["settings"]),
        base_scores=scores,
        lifts_flagged=False,
        p=np.full(len(scores), np.nan),
        q=np.full(len(scores), np.nan),
        fixed_cutoffs=read_array(stored["cutoffs"]),
        gross_fault_q=0.0,
        along=read_array(stored["along"]),
        off=read_array(stored["off"]),
        reasons=reader.read_texts(stored["reasons"]),
        members=tuple(members),
        embedding=read_array(stored["embedding"]),
        shares=read_array(stored["shares"]),
        space=read_array(stored["space"]),
        learned_from=train_mask,
        unsuspected=train_mask,
        groups=read_array(stored["groups"]),
        design=Design(parse_column_names(stored["settings"].get("group"))),
        excluded=read_array(stored["excluded"]),
        steps=tuple(stored["steps"]),
        citations=tuple(stored["citations"]),
        notes=load_notes(stored["notes"]),
        reference_name=stored["reference_name"],
        losses=read_array(stored["losses"]),
        fitted=_extract_image_features(dataset.content),
        preliminary=stored["preliminary"],
    )
    inlier_mask = train_mask & ~np.pad(result.flagged, (0, len(train_mask) - len(scores)))
    return replace(result, unsuspected=inlier_mask) if inlier_mask.sum() > 1 else result
