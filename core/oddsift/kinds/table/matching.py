"""A table in the columns of its reference."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from oddsift.data import Dataset, Table
from oddsift.data.labels import get_column_texts, normalize_column_name
from oddsift.kinds.base import ReferenceMatcher, ReferenceMismatchError
from oddsift.readers.grid.cells import TEXT
from oddsift.readers.grid.numbers import EITHER_MARK, parse_cells
from oddsift.wording import format_cell, format_list, select_plural_form
from oddsift.work import RunContext


class TableMatcher(ReferenceMatcher[Table]):
    def as_reference(self, content: Table) -> Table:
        """A column that never varies in the reference is a measurement that new items must keep to."""
        if not content.constants:
            return content
        added = np.tile(list(content.constants.values()), (len(content), 1))
        bounds = None if content.bounds is None else np.pad(content.bounds, ((0, 0), (0, added.shape[1])))
        names = (*content.names, *content.constants)
        return replace(content, names=names, values=np.hstack([content.values, added]), bounds=bounds)

    def aligned(self, dataset: Dataset, reference: Table, work: RunContext) -> tuple[Table, Table]:
        """Whether a column was read as a measurement depends on the batch, so all its columns are searched."""
        table = dataset.content
        assert isinstance(table, Table)
        data_names = {normalize_column_name(name): name for name in (*dataset.columns, *table.names)}
        needed = [name for name in reference.names if name not in reference.constants]
        if absent := [name for name in needed if normalize_column_name(name) not in data_names]:
            raise ReferenceMismatchError(
                f"the data lacks the {select_plural_form(len(absent), 'measurement', 'measurements')} "
                f"{format_list(absent)}"
            )
        reference_spellings = set(map(normalize_column_name, reference.names))
        if extra := [name for name in table.names if normalize_column_name(name) not in reference_spellings]:
            work.note(f"Not judged, since the reference has no such measurement: {format_list(extra)}.", warning=True)
        values, levels = np.full((len(table), len(reference.names)), np.nan), {}
        bounds = None if table.bounds is None else np.zeros(values.shape, np.int8)
        measured = {name: column for column, name in enumerate(table.names) if name not in table.levels}
        for column, name in enumerate(reference.names):
            data_name = data_names.get(normalize_column_name(name))
            if data_name is None:
                continue
            if name in reference.levels:
                values[:, column], levels[name] = _encode_levels(_get_texts(dataset, data_name), reference.levels[name])
            elif data_name in measured:
                values[:, column] = table.values[:, measured[data_name]]
                if bounds is not None and table.bounds is not None:
                    bounds[:, column] = table.bounds[:, measured[data_name]]
            else:
                values[:, column] = _parse_numbers(dataset, data_name, work)
        return type(reference)(reference.names, values, levels, bounds=bounds), reference

    def joined(self, content: Table, reference: Table) -> Table:
        bounds = None
        if content.bounds is not None or reference.bounds is not None:
            tables = (content, reference)
            bounds = np.vstack([np.zeros(t.values.shape, np.int8) if t.bounds is None else t.bounds for t in tables])
        return replace(content, values=np.vstack([content.values, reference.values]), bounds=bounds)


def _get_texts(dataset: Dataset, name: str) -> pd.Series:
    table = dataset.content
    assert isinstance(table, Table)
    if name in table.levels:
        return pd.Series(table.values[:, table.names.index(name)]).map(dict(enumerate(table.levels[name])))
    return dataset.columns[name].map(format_cell, na_action="ignore")


def _encode_levels(texts: pd.Series, reference_levels: tuple[str, ...]) -> tuple[np.ndarray, tuple[str, ...]]:
    """The reference's levels keep their positions, and new ones follow."""
    levels = tuple(dict.fromkeys([*reference_levels, *texts.dropna().unique()]))
    codes = pd.Index(levels).get_indexer(texts.astype(object))
    return np.where(codes < 0, np.nan, codes), levels


def _parse_numbers(dataset: Dataset, name: str, work: RunContext) -> np.ndarray:
    """Of a column that was not read as a measurement, being constant, empty or like a counter."""
    table, cells = dataset.content, dataset.columns[name]
    assert isinstance(table, Table)
    if pd.api.types.is_numeric_dtype(cells):
        return cells.to_numpy(float, na_value=np.nan)
    texts = pa.array(get_column_texts(dataset, name).tolist(), pa.string())
    cell_types, numbers = parse_cells(texts, EITHER_MARK, dataset.source.options.get("missing", ()))
    if name in table.constants:  # the reader knew the file's decimal mark and units
        return np.where(
            np.isnan(numbers) if np.isfinite(numbers).any() else cells.isna(), np.nan, table.constants[name]
        )
    if (cell_types == TEXT).any():
        work.note(f"{name} holds text where the reference has numbers; it was taken as missing.", warning=True)
    return numbers
