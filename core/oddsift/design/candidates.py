"""The columns of a schema whose levels recur, as codes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from oddsift.data import Dataset
from oddsift.data.design import STEM
from oddsift.data.labels import encode_levels
from oddsift.data.wells import find_wells
from oddsift.schema import lexicon
from oddsift.schema.inference import UNIQUE_HEAD_SIZE
from oddsift.schema.roles import PREDICTOR_ROLES, ColumnRole, Schema

MIN_RECURRING_FRACTION = 0.5  # of the items share their level with another
MAX_UNUSED_COLUMN_COUNT = 40  # columns that are no predictors, which are only read for their labels
MAX_SIZE_RATIO = 1.4  # planned groups differ in size by a few lost animals; observed categories differ by more
MIN_REPLICATED_FRACTION = 0.9  # of the items, for the stems of their names to be a condition
MAX_NUMBERED_COUNT = 5000
LABEL_SUBSAMPLE_SIZE = 40
_SERIAL_OR_WELL = r"\d{3}$|[ _-][A-P]\d\d$"  # endings that number no replicate


@dataclass(frozen=True, eq=False)
class Annotation:
    name: str
    role: ColumnRole
    codes: np.ndarray  # (n_items,) indices into `labels`
    labels: pd.Index


def encode_annotations(dataset: Dataset, schema: Schema) -> list[Annotation]:
    """Return the columns of `schema` whose levels recur, except responses, derived columns and verdicts."""
    unused = schema.get_columns(ColumnRole.ID, ColumnRole.NOTE, ColumnRole.RUN_ORDER)
    unused = [name for name in unused if not lexicon.is_verdict_header(name)][:MAX_UNUSED_COLUMN_COUNT]
    annotations = []
    for name, role in schema.roles.items():
        is_used = role in PREDICTOR_ROLES or (name in unused and not _is_long_and_unique(dataset, name))
        if is_used:
            codes, labels = encode_levels(dataset, name)
            if len(labels) > 1 and _compute_replicated_fraction(codes) >= MIN_RECURRING_FRACTION:
                annotations.append(Annotation(name, role, codes, labels))
    return annotations


def numbered_replicates(dataset: Dataset, train_mask: np.ndarray) -> bool:
    """Return whether ids typed into a sheet, such as WT_1, WT_2 and KO_1, number replicates. File names never do."""
    if (
        len(dataset) > MAX_NUMBERED_COUNT
        or not dataset.sheet
        or dataset.sheet.joined
        or find_wells(dataset) is not None
    ):
        return False
    codes, stems = encode_levels(dataset, STEM)
    sizes = np.bincount(codes[train_mask])
    return bool(
        len(stems) > 1
        and all(stems)
        and _compute_replicated_fraction(codes[train_mask]) >= MIN_REPLICATED_FRACTION
        and np.quantile(sizes[sizes > 0], 0.2) * MAX_SIZE_RATIO >= sizes.max()
        and not any(map(lexicon.is_verdict_header, stems[:LABEL_SUBSAMPLE_SIZE]))
        and not dataset.ids.str.contains(_SERIAL_OR_WELL).any()
    )


def _is_long_and_unique(dataset: Dataset, name: str) -> bool:
    return len(dataset) > 5 * UNIQUE_HEAD_SIZE and dataset.columns.get(name, dataset.ids)[:UNIQUE_HEAD_SIZE].is_unique


def _compute_replicated_fraction(codes: np.ndarray) -> float:
    return float((np.bincount(codes)[codes] > 1).mean())
