"""The design in words: the line under the headline, and what each item was compared with."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from oddsift.data import Dataset, Design, Table
from oddsift.data.design import ID, RUN_ORDER, STEM, VIRTUAL_COLUMNS
from oddsift.data.labels import encode_levels, find_column
from oddsift.design.levels import NO_GROUP, DesignEncoding
from oddsift.schema import lexicon
from oddsift.schema.roles import ColumnRole
from oddsift.wording import format_count, format_list, select_plural_form

MAX_REPLICATE_GROUP_SIZE = 12  # a larger group is a population


def format_column_names(names: tuple[str, ...]) -> str:
    return format_list(
        [
            "name" if name == ID else name.strip("()") if name in (*VIRTUAL_COLUMNS, RUN_ORDER) else name
            for name in names
        ]
    )


def is_constant_within(codes: np.ndarray, group_codes: np.ndarray) -> bool:
    """Return whether all the rows of each level of `group_codes` have the same value in `codes`."""
    code_by_group = np.zeros(group_codes.max() + 1, codes.dtype)
    code_by_group[group_codes] = codes
    return bool((code_by_group[group_codes] == codes).all())


def select_additive_factors(design: Design, dataset: Dataset, roles: Mapping[str, ColumnRole]) -> tuple[str, ...]:
    """Return the factors of a table whose effects add up instead of forming replicates, as in a response surface."""
    additive = [name for name in design.batches if roles.get(name) is ColumnRole.FACTOR]
    return (*design.conditions, *additive) if additive and type(dataset.content) is Table else ()


def format_baseline(dataset: Dataset, has_reference: bool) -> str:
    """Return what `format_design_line` would say without a design."""
    return f"Each {_get_item_noun(dataset)} against {'the reference' if has_reference else 'all the others'}"


def format_design_line(
    design: Design, dataset: Dataset, groups: np.ndarray, on_curves: bool, additive_factors: tuple[str, ...] = ()
) -> str:
    """Return a line such as “Each well against its 2 replicates, by Sample and Target”, or "" without a design."""
    if not design:
        return ""
    sizes = np.bincount(groups[groups != NO_GROUP])
    replicate_counts = (
        np.quantile(sizes[sizes > 0], [0.1, 0.9], method="nearest") - 1 if sizes.any() else np.zeros(2, int)
    )
    if design.series_axis:
        grouping_text = f", one for each {_format_grouping(design.conditions, dataset)}" if design.conditions else ""
        baseline = f"a smooth curve over {design.series_axis}{grouping_text}"
    elif on_curves and all(find_column(dataset, name) for name in design.columns):
        baseline = _format_curve_baseline(design, dataset)
    elif additive_factors:
        baseline = _format_prediction(additive_factors)
    elif not design.grouping:
        baseline = "all the others"
    elif replicate_counts[1] < MAX_REPLICATE_GROUP_SIZE:
        replicates = (
            "replicates"
            if replicate_counts[0] < replicate_counts[1]
            else "replicate"
            if replicate_counts[0] == 1
            else f"{replicate_counts[0]} replicates"
        )
        baseline = f"its {replicates}, by {_format_grouping(design.grouping, dataset)}"
    elif design.grouping == (STEM,):
        baseline = "those whose names differ only in a number"
    else:
        baseline = f"the others with the same {_format_grouping(design.grouping, dataset)}"
    adjustment_columns = tuple(name for name in (*design.batches, *design.covariates) if name not in additive_factors)
    adjustment_text = f", allowing for {format_column_names(adjustment_columns)}" if adjustment_columns else ""
    return f"Each {_get_item_noun(dataset)} against {baseline}{adjustment_text}"


def _get_item_noun(dataset: Dataset) -> str:
    if lexicon.are_mostly_wells(dataset.ids[:400].tolist()):
        return "well"
    return "value" if _are_cells(dataset) else "item"


def _format_prediction(factors: tuple[str, ...]) -> str:
    return f"what {format_column_names(factors)} {select_plural_form(len(factors), 'predicts', 'predict')}"


def _format_grouping(names: tuple[str, ...], dataset: Dataset) -> str:
    """Return “Sample and Target” for crossed columns, and “Rat (within Diet)” where one is nested in the other."""
    if len(names) < 2 or not all(find_column(dataset, name) for name in names):
        return format_column_names(names)
    codes = {name: encode_levels(dataset, name)[0] for name in names}
    outer = tuple(
        name
        for name, column_codes in codes.items()
        if any(column_codes.max() < other.max() and is_constant_within(column_codes, other) for other in codes.values())
    )
    inner = format_column_names(tuple(name for name in names if name not in outer))
    return f"{inner} (within {format_column_names(outer)})" if outer else inner


def _format_curve_baseline(design: Design, dataset: Dataset) -> str:
    encoding = DesignEncoding(dataset, design, np.ones(len(dataset), bool))
    grouping_text = (
        f", one for each {_format_grouping(encoding.series_columns, dataset)}" if encoding.series_columns else ""
    )
    rest = f", or its replicates by {format_column_names(design.conditions)}"
    has_rest = design.conditions and (encoding.series < 0).any()
    return f"a curve over {design.dose}{grouping_text}{rest if has_rest else ''}"


def format_group_names(labels: pd.DataFrame) -> np.ndarray:
    """Return a name for each row of `labels`. A bare number or letter is prefixed with its column's name."""
    names = pd.Series("", labels.index, dtype="str")
    for column, texts in labels.items():
        is_bare = texts.str.fullmatch(r"[^A-Za-z]+|.") & (column not in (ID, STEM))
        texts = texts.mask(is_bare, f"{column} " + texts).mask((texts == "") & (names == ""), f"no {column}")
        names = names.mask((names != "") & (texts != ""), names + ", ") + texts
    return names.to_numpy(object)


def append_comparisons(
    reasons: pd.Index,
    dataset: Dataset,
    groups: np.ndarray,
    encoding: DesignEncoding,
    on_curve: np.ndarray,
    train_mask: np.ndarray,
    roles: Mapping[str, ColumnRole],
) -> pd.Index:
    """Return `reasons`, each followed by what its item was compared with. `train_mask` marks the training items."""
    if additive_factors := select_additive_factors(encoding.design, dataset, roles):
        return reasons + f" Compared with {_format_prediction(additive_factors)}."
    if not encoding.design.grouping:
        return reasons
    names = format_group_names(encoding.labels())
    if axis := encoding.design.series_axis:
        on_series = [f" Compared with the curve over {axis} ({name})." for name in names]
        return reasons + pd.Index([*on_series, " Compared with all items."], dtype="str")[groups]
    suffixes = np.full((2, len(encoding) + 1), " Compared with all items, for want of replicates.", object)
    for group, (name, size) in enumerate(zip(names, encoding.sizes.tolist(), strict=True)):
        suffixes[0, group] = f" Compared with {format_count(size, 'item')} ({name})."
        suffixes[1, group] = f" Compared with {format_count(size - 1, 'other')} ({name})."
        if on_curve[group]:
            suffixes[:, group] = f" Compared with the curve, at {name}."
    item_suffixes = suffixes[train_mask.astype(int), groups]
    paired = np.flatnonzero(train_mask & np.append((encoding.sizes == 2) & ~on_curve, False)[groups])
    pairs = paired[np.argsort(groups[paired], kind="stable")].reshape(-1, 2)
    partners = dataset.ids[pairs[:, ::-1].ravel()]
    item_suffixes[pairs.ravel()] = (
        " Compared with its only replicate, " + partners + "; if they disagree, either may be wrong."
    )
    return reasons + pd.Index(item_suffixes, dtype="str")


def _are_cells(dataset: Dataset) -> bool:
    return dataset.sheet is not None and len(dataset.sheet.cell_owners) == len(dataset)
