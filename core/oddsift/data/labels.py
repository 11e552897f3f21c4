"""A data set's columns as labels and doses."""

import re

import numpy as np
import pandas as pd

from oddsift.data.dataset import Dataset
from oddsift.data.design import CONSECUTIVE, NEIGHBOURS, STEM, VIRTUAL_COLUMNS
from oddsift.data.wells import find_wells, format_well_name
from oddsift.errors import OddsiftError
from oddsift.wording import format_cell, format_list

_AMOUNT = re.compile(r"(?:1 ?[:/] ?(\d+))|(\d+(?:[.,]\d+)?(?:e[-+]?\d+)?) ?(?:([pnµμum]?)(?=[Mg]|mol))?\D{0,8}")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_REPLICATE_NUMBER = r"(?i)([ _.#-]+(rep(licate)?|r)?|rep)?[ _.#-]*\d{1,2}$|[ _.-][a-f]$|(?<=\d)[a-f]$"
_NAMED_REPLICATE = r"(?i)(^|[ _.-])(rep(licate)?|r|n|exp)[ _]?\d{1,2}[ _.-]+"
_LEADING_NUMBER = r"^[A-Za-z]?\d{1,2}[_-]+"
_ALLELES = re.compile(r"(([a-z])/?\2[ ;]?){1,4}", re.IGNORECASE)
MAX_GENOTYPE_COUNT = 1000
_PREFIXES = {"p": 1e-12, "n": 1e-9, "µ": 1e-6, "μ": 1e-6, "u": 1e-6, "m": 1e-3, "": 1.0}


def find_column(dataset: Dataset, name: str) -> str | None:
    if name in dataset.columns or name in VIRTUAL_COLUMNS:
        return name
    return next(
        (column for column in dataset.columns if normalize_column_name(column) == normalize_column_name(name)), None
    )


def require_column(dataset: Dataset, name: str) -> str:
    column = find_column(dataset, name)
    if column is None:
        hint = (
            f"Choose from: {format_list(dataset.annotations, 20)}." if dataset.annotations else "It has no annotations."
        )
        raise OddsiftError(f"{dataset.source.name} has no column “{name}”. {hint}")
    return column


def encode_levels(dataset: Dataset, name: str) -> tuple[np.ndarray, pd.Index]:
    """Return each item's level code and the level names, in order of appearance. Letter case is ignored."""
    name = require_column(dataset, name)
    cells: pd.Series | pd.Index = dataset.columns.get(name, dataset.ids)
    if name in NEIGHBOURS:
        cells = _label_well_blocks(dataset, NEIGHBOURS[name])
    elif name in CONSECUTIVE:
        cells = pd.Index([f"set {1 + item // CONSECUTIVE[name]}" for item in range(len(dataset))], dtype="str")
    elif name == STEM:
        cells = _compute_stems(dataset.ids)
    codes, values = pd.factorize(cells, use_na_sentinel=False)
    texts = pd.Index(values) if values.dtype == "str" else pd.Index(values).map(format_cell, na_action="ignore")
    names = pd.Index(texts.astype("str").fillna("").str.strip())
    merged, _ = pd.factorize(casefold_labels(names))
    return merged[codes], names[np.unique(merged, return_index=True)[1]]


def casefold_labels(labels: pd.Index) -> pd.Index:
    """Return `labels` casefolded, except for genotypes such as AA, Aa and aa."""
    are_genotypes = np.zeros(len(labels), bool)
    are_genotypes[:MAX_GENOTYPE_COUNT] = [is_genotype(label) for label in labels[:MAX_GENOTYPE_COUNT]]
    return labels.where(are_genotypes, labels.str.casefold())


def is_genotype(label: str) -> bool:
    return bool(_ALLELES.fullmatch(label))


def format_labels(column: pd.Series) -> pd.Series:
    codes, values = pd.factorize(column)
    return pd.Series(pd.Index([*(format_cell(value).strip() for value in values), ""], dtype="str").take(codes))


def compute_condition_mask(dataset: Dataset, condition: str) -> np.ndarray:
    """Return a mask of the items that meet `condition`, which has the form COLUMN=VALUE."""
    name, sign, value = condition.partition("=")
    if not sign:
        raise OddsiftError(f"“{condition}” does not say which items to learn from. Write it as COLUMN=VALUE.")
    codes, names = encode_levels(dataset, name)
    mask = (casefold_labels(names) == casefold_labels(pd.Index([value.strip()]))[0])[codes]
    if not mask.any():
        raise OddsiftError(
            f"No item of {dataset.source.name} has {condition}. The values are {format_list(names.tolist(), 10)}."
        )
    return mask


def parse_amounts(labels: pd.Index) -> np.ndarray:
    """“2.5”, “1:200”, “100 nM” and “1 µM” as numbers; NaN for any other text. Mixed units become the smallest."""
    parts = [_AMOUNT.fullmatch(label) for label in labels]
    units = [_PREFIXES.get(part[3], np.nan) if part else np.nan for part in parts]
    smallest = np.fmin.reduce([*units, np.inf])
    with_commas = [part[2] for part in parts if part and part[2] and "," in part[2]]
    comma = "" if all(map(_THOUSANDS.fullmatch, with_commas)) else "."  # 1,000 beside 100, but 3,125 beside 6,25
    numbers = [
        np.nan if not part else 1 / max(int(part[1]), 1) if part[1] else float(part[2].replace(",", comma))
        for part in parts
    ]
    return np.array(numbers) * np.nan_to_num(np.array(units) / smallest, nan=1)


def normalize_column_name(name: str) -> str:
    """Return `name` casefolded and with whitespace normalised."""
    return " ".join(name.casefold().split())


def get_column_texts(dataset: Dataset, name: str) -> pd.Series:
    """Return the formatted cells of the column `name`; empty strings for missing cells or a missing column."""
    column = find_column(dataset, name)
    return (
        format_labels(dataset.columns[column])
        if column in dataset.columns
        else pd.Series([""] * len(dataset), dtype="str")
    )


def _compute_stems(ids: pd.Index) -> pd.Index:
    """Strip the replicate number from `ids` (WT_rep1_6h, WT_1, 1_WT) with the first pattern that matches most."""
    replacements = {_NAMED_REPLICATE: r"\1", _REPLICATE_NUMBER: "", _LEADING_NUMBER: ""}
    stems = [ids.str.replace(pattern, replacement, n=1, regex=True) for pattern, replacement in replacements.items()]
    return next((candidate for candidate in stems if (candidate != ids).mean() > 0.5), stems[1])


def _label_well_blocks(dataset: Dataset, shape: tuple[int, int]) -> pd.Series:
    """Return the label of each well's block of `shape`, made of the block's first and last wells."""
    wells = find_wells(dataset)
    if wells is None:
        return pd.Series([""] * len(dataset), dtype="str")
    blocks = (wells - wells.min(axis=0)) // shape
    names = pd.Series([format_well_name(*well) for well in wells.tolist()], dtype="str").groupby(blocks @ [100, 1])
    return names.transform("first") + " to " + names.transform("last")
