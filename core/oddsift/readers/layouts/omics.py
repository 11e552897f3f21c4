"""Matrices of many features of one type, such as genes or metabolites, whose items are the samples."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from oddsift.readers.grid.block import Block
from oddsift.readers.grid.cells import TEXT, sample_evenly
from oddsift.readers.layouts.roles import get_code_mask
from oddsift.schema import lexicon

MIN_SAMPLE_COUNT = 3
MIN_NAMED_FEATURE_COUNT = 50
MIN_FEATURE_COUNT = 200
SUBSAMPLE_SIZE = 1000
MAX_LOG_VALUE = 40.0  # where no value is higher, the logarithms have been taken already
# Without a feature header: lower bounds on the correlation of the samples' logarithms and on the features' range.
MIN_CORRELATION = 0.7
MIN_FOLD_RANGE = 50.0
MAX_SCALE_RATIO = 3.0  # of a column's 5-95% range to the median range, either way
MIN_SIMILAR_FRACTION = 0.75  # of the columns, within that ratio
_FEATURE = re.compile(
    r"gene|probe|protein|transcript|metabolite|peptide|compound|feature|lipid|\b(otu|asv|taxon|mirna|orf|cpg)|ensembl"
    r"|id_ref|uniprot|target_id",
    re.IGNORECASE,
)
_FEATURE_ID = re.compile(r"ENS[A-Z]*[GT]\d{6,}.*|[NX][MR]_\d+.*|\d+_(\w_)?at|ILMN_\d+|cg\d{8}|HMDB\d+|AT\dG\d+|FBgn\d+")
# The families of columns in proteomics and metabolomics exports, the best first.
_FAMILIES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"LFQ intensity (.+)",
        r"(.+) MaxLFQ Intensity",
        r"Reporter intensity corrected (.+)",
        r"Abundances? \(normali[sz]ed\):? (.+)",
        r"Abundance:? (.+)",
        r"Intensity (.+)",
        r"(.+?)[ .](?:PG\.Quantity|Peak area|Peak height|Intensity)",
    )
]
_FEATURE_METADATA = re.compile(
    r"(gene|transcript|effective|exon)?[ _.]?(start|end|length|width|strand|chr\w*|entrez\w*|gc\w*)"
    r"|m/?z(med)?|mass|rt(med)?"
    r"|retention time.*|row (m/z|retention time|id)|(base)?mean|(log2?)?(fc|foldchange)|p[ ._-]?(val\w*|adj)|fdr|score",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class SampleColumns:
    columns: np.ndarray
    names: list[str]


def find_sample_columns(block: Block) -> SampleColumns | None:
    """Return the sample columns, or None unless the rows are features."""
    if not block.has_header or len(block) < MIN_NAMED_FEATURE_COUNT or block.numeric.sum() < MIN_SAMPLE_COUNT:
        return None
    row_labels = block.cells.text(sample_evenly(len(block), SUBSAMPLE_SIZE), 0).to_pylist()
    is_named = (
        bool(_FEATURE.search(block.headings[0]))
        or np.mean([bool(_FEATURE_ID.fullmatch(id)) for id in row_labels]) > 0.5
    )
    if len(set(row_labels)) < 0.8 * len(row_labels) or (block.numeric[0] and not (is_named or get_code_mask(block)[0])):
        return None
    has_features = is_named or any(_FEATURE.search(name) for name in block.headings[:12])
    for family in _FAMILIES if has_features else ():
        family_columns = [
            (index, parts[1]) for index, name in enumerate(block.headings) if (parts := family.fullmatch(name))
        ]
        if (
            len(family_columns := [(index, name) for index, name in family_columns if block.numeric[index]])
            >= MIN_SAMPLE_COUNT
        ):
            return SampleColumns(np.array([index for index, _ in family_columns]), [name for _, name in family_columns])
    metadata_mask = np.array([bool(_FEATURE_METADATA.fullmatch(name)) for name in block.headings])
    columns = np.flatnonzero(block.numeric & ~metadata_mask & (np.arange(len(metadata_mask)) > 0))
    if len(columns) < MIN_SAMPLE_COUNT or len(block) < len(columns):
        return None
    values = block.cells.numbers[sample_evenly(len(block), SUBSAMPLE_SIZE)][
        :, columns[sample_evenly(len(columns), 100)]
    ]
    names_rows = not lexicon.is_item_header(block.headings[0]) or block.headings[0].casefold() in (
        "id",
        "name",
        "probe",
    )
    has_ids = (block.cells.types[sample_evenly(len(block), SUBSAMPLE_SIZE), 0] == TEXT).mean() > 0.5
    is_likely = len(block) >= MIN_FEATURE_COUNT and len(columns) > MIN_SAMPLE_COUNT and names_rows and has_ids
    if _has_similar_column_scales(values) and (is_named or (is_likely and are_abundances(values.T))):
        return SampleColumns(columns, [block.headings[index] or block.names[index] for index in columns.tolist()])
    return None


def are_abundances(values: np.ndarray) -> bool:
    """Return whether `values`, shape (n_samples, n_features), span decades and correlate across samples."""
    values = values[sample_evenly(len(values), 100)][:, sample_evenly(values.shape[1], SUBSAMPLE_SIZE)]
    if (values < 0).any():
        return False
    logs = pd.DataFrame(np.log(np.where(values > 0, values, np.nan)))
    profile = logs.median()
    low, high = profile.quantile([0.02, 0.98])
    return bool(high - low >= np.log(MIN_FOLD_RANGE) and logs.T.corrwith(profile).median() >= MIN_CORRELATION)


def are_rows_profiles(names: list[str], values: np.ndarray) -> bool:
    """Return whether the rows are abundance profiles, whose features all vary by ratios, rather than mixed units."""
    if len(names) < MIN_NAMED_FEATURE_COUNT or len(values) < MIN_SAMPLE_COUNT:
        return False
    sample = values[sample_evenly(len(values), 100)][:, sample_evenly(len(names), SUBSAMPLE_SIZE)]
    if len(names) >= SUBSAMPLE_SIZE and np.nanmax(sample) < MAX_LOG_VALUE:
        return are_abundances(2**sample)
    if not are_abundances(sample):
        return False
    is_intense = np.nanmedian(np.where(sample > 0, sample, np.nan)) >= 1000
    return bool(is_intense or (len(names) >= MIN_FEATURE_COUNT and not (sample % 1 > 0).any()))


def _has_similar_column_scales(values: np.ndarray) -> bool:
    frame = pd.DataFrame(values)
    widths = (frame.quantile(0.95) - frame.quantile(0.05)).to_numpy()
    median_width = np.nanmedian(widths)
    return bool(
        median_width > 0
        and np.mean((widths > median_width / MAX_SCALE_RATIO) & (widths < median_width * MAX_SCALE_RATIO))
        >= MIN_SIMILAR_FRACTION
    )
