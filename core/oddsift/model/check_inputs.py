"""Builds the inputs of the checks: a few features for each item, and the roles and design of its data set."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from oddsift.checks.context import FeatureMatrix
from oddsift.data import Content, Dataset, Design, Images, Profiles, Table
from oddsift.data.design import STEM
from oddsift.data.labels import encode_levels, find_column
from oddsift.kinds.images import descriptors
from oddsift.kinds.profiles.normalising import Normaliser
from oddsift.schema import lexicon
from oddsift.schema.inference import infer_schema
from oddsift.schema.roles import PREDICTOR_ROLES, ColumnRole, Schema

MAX_RESPONSE_COUNT = 300
MAX_EMBEDDING_DIMENSIONS = 4
MIN_VARIANCE_FRACTION = 0.03  # an embedding dimension that explains less is noise
MIN_REPLICATE_COUNT = 2
IMAGE_STATISTICS = ("Brightness (%)", "Contrast (%)", "Sharpness")


def build_feature_matrix(
    content: Content, coordinates: np.ndarray, explained_variance_ratios: np.ndarray
) -> FeatureMatrix:
    """`coordinates` is the items' embedding, with one of `explained_variance_ratios` for each dimension."""
    if type(content) is Table and 0 < (count := len(content.names) - len(content.levels)) <= MAX_RESPONSE_COUNT:
        return FeatureMatrix(content.names[:count], content.values[:, :count], are_cells=True)
    statistics: dict[str, np.ndarray] = {}
    if isinstance(content, Profiles):
        normalised = Normaliser(content.values).apply(content.values)
        statistics = {"Signal (× usual)": np.exp(normalised.signal), "Features found": normalised.found}
    elif isinstance(content, Images) and "descriptors" in content.features:
        statistics = {
            name: content.features["descriptors"][:, descriptors.NAMES.index(name)] for name in IMAGE_STATISTICS
        }
    dimensions = max(1, int((explained_variance_ratios[:MAX_EMBEDDING_DIMENSIONS] >= MIN_VARIANCE_FRACTION).sum()))
    values = np.column_stack([*statistics.values(), coordinates[: len(content), :dimensions]]).astype(float)
    return FeatureMatrix((*statistics, *[""] * dimensions), values, space=coordinates[: len(content)])


def build_check_schema(
    dataset: Dataset, settings: Mapping[str, Any], model_schema: Schema, design: Design, is_new: bool
) -> Schema:
    """Return the roles of the columns of `dataset`, which `is_new` if `model_schema` is that of a reference.

    A block is checked even if a setting keeps it out of the model, or the reference has only one of its levels.
    """
    roles = dict(model_schema.roles)
    if is_new or model_schema.fixed_columns or any(settings.get(name) for name in ("group", "batch")):
        roles = dict(infer_schema(dataset, {}, np.ones(len(dataset), bool)).roles)
        for name, role in model_schema.roles.items():
            if (role in PREDICTOR_ROLES or name in model_schema.fixed_columns) and (
                column := find_column(dataset, name)
            ):
                roles[column] = role
    if STEM in design.columns:
        roles[STEM] = ColumnRole.BLOCK if STEM in design.batches else ColumnRole.FACTOR
    return Schema(roles)


def resolve_design(dataset: Dataset, design: Design) -> Design:
    """Return `design` with the column names of `dataset`, or an empty design if a column is missing.

    New data may lack the columns of a design that was inferred for its reference.
    """
    matched_columns = {name: find_column(dataset, name) for name in design.columns}
    if not all(matched_columns.values()):
        return Design()
    conditions, batches = (
        tuple(str(matched_columns[name]) for name in part) for part in (design.conditions, design.batches)
    )
    if not conditions:  # treatments with few items each are allowed for as offsets, but are still meant to differ
        conditions = tuple(name for name in batches if design.guessed and lexicon.is_condition_header(name))[:1]
        batches = tuple(name for name in batches if name not in conditions)
    dose, axis = (name and matched_columns[name] for name in (design.dose, design.series_axis))
    design = replace(design, conditions=conditions, batches=batches, dose=dose, series_axis=axis)
    has_only_names = design.grouping == (STEM,) or (isinstance(dataset.content, Profiles) and not design.grouping)
    return _group_by_stems(dataset, design) if has_only_names else design


def _group_by_stems(dataset: Dataset, design: Design) -> Design:
    """“heat_1” and “heat_2” are meant to differ from the others; “run2_1” and “run2_2” are not."""
    codes, stems = encode_levels(dataset, STEM)
    if len(stems) < 2 or np.median(np.bincount(codes)) < MIN_REPLICATE_COUNT:
        return design
    if all(lexicon.is_batch_header(stem.rstrip("0123456789")) for stem in stems):
        return replace(design, conditions=(), batches=(*design.batches, STEM))
    return replace(design, conditions=(STEM,))
