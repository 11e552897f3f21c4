"""Digests of a file and of its items, by which they are recognised when they are scored again."""

import numpy as np
from pandas.util import hash_array

from oddsift.data import Dataset, Table
from oddsift.data.keys import compute_row_digests, format_source_part, get_item_keys, number_occurrences
from oddsift.data.labels import get_column_texts, normalize_column_name
from oddsift.results.result import Result

DIGEST_DTYPE = "<u8"


def get_content_key(dataset: Dataset) -> str:
    """Return a key that depends on the file's bytes and the selected part, but not on its name."""
    return f"{get_item_keys(dataset).file} {format_source_part(dataset.source)}"


def compute_item_digests(result: Result) -> np.ndarray:
    """Return one digest per item, stable when rows are added to the file. Equal rows get distinct digests."""
    dataset, table = result.dataset, result.pool.content
    if isinstance(table, Table):
        # A column's role and type can change as a file grows, so this uses the reference's measurements.
        numeric_indices = [index for index, name in enumerate(table.names) if name not in table.levels]
        measurement_names = {normalize_column_name(table.names[index]) for index in numeric_indices}
        label_columns = [
            get_column_texts(dataset, name)
            for name in dataset.columns
            if normalize_column_name(name) not in measurement_names
        ]
        values = table.values[: len(result), numeric_indices]
        columns = [*np.where(np.isnan(values), np.nan, values).T, *(texts.to_numpy(object) for texts in label_columns)]
        row_digests = compute_row_digests(np.column_stack([hash_array(column) for column in columns]))
    else:
        row_digests = compute_row_digests(get_item_keys(dataset).cells().hashes)
    return (row_digests + number_occurrences(row_digests).astype(np.uint64)).astype(DIGEST_DTYPE)
