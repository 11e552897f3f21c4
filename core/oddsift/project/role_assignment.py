"""Applies the setting `roles` to a data set: columns leave or join the responses of its table."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from oddsift.data import Dataset, Note, Role, Table
from oddsift.data.dataset import Amendment
from oddsift.data.labels import format_labels
from oddsift.errors import OddsiftError
from oddsift.project.corrections import apply_corrections
from oddsift.readers.grid.cells import LIMIT, TEXT
from oddsift.readers.grid.numbers import EITHER_MARK, parse_cells
from oddsift.schema.overrides import parse_role_overrides
from oddsift.schema.roles import ColumnRole
from oddsift.wording import format_count, format_list


def apply_roles(dataset: Dataset, entries: Iterable[str] | None) -> Dataset:
    """Return `dataset` with its corrections, and with the responses that `entries` (COLUMN=ROLE) give it.

    Roles that were applied before are undone, and `as_read` stays the same object, so no item key changes.
    `dataset` itself is returned if it has these responses already.
    """
    overrides = parse_role_overrides(dataset, entries)
    requested = [name for name, role in overrides.items() if role is ColumnRole.RESPONSE and name in dataset.columns]
    table_as_read = dataset.as_read.content
    if not isinstance(table_as_read, Table) or not isinstance(dataset.content, Table):
        if requested:
            raise OddsiftError(
                f"{format_list(requested)} cannot be a response: {dataset.source.name} was read as {dataset.kind}."
            )
        return dataset
    kept = [name for name in table_as_read.names if overrides.get(name, ColumnRole.RESPONSE) is ColumnRole.RESPONSE]
    names = tuple(dict.fromkeys([*kept, *requested]))
    constants = {name: value for name, value in table_as_read.constants.items() if name not in overrides}
    if (names, constants) == (dataset.content.names, dataset.content.constants):
        return dataset
    if not names:
        raise OddsiftError("These roles leave no response to test. Give at least one column the role “response”.")
    base = apply_corrections(dataset.as_read, dataset.corrections)
    if (names, constants) == (table_as_read.names, table_as_read.constants):
        return base
    return _select_responses(base, names, constants)


def _select_responses(dataset: Dataset, names: tuple[str, ...], constants: dict[str, float]) -> Dataset:
    table = dataset.content
    assert isinstance(table, Table)
    indices = {name: index for index, name in enumerate(table.names)}
    values, bounds = np.empty((len(table), len(names))), np.zeros((len(table), len(names)), np.int8)
    levels = {name: table.levels[name] for name in names if name in table.levels}
    removed = list(pd.Index(table.names).difference(names, sort=False))
    roles: dict[str, Role] = {name: "annotation" if name in removed else role for name, role in dataset.roles.items()}
    notes = [Note(f"Not analysed, as you chose: {format_list(removed)}.")] if removed else []
    for index, name in enumerate(names):
        if name in indices:
            values[:, index] = table.values[:, indices[name]]
            bounds[:, index] = 0 if table.bounds is None else table.bounds[:, indices[name]]
            continue
        texts = format_labels(dataset.columns[name])
        types, numbers = parse_cells(pa.array(texts, pa.string()), EITHER_MARK)
        text_count = int((types == TEXT).sum())
        if text_count > np.count_nonzero(~np.isnan(numbers)):
            codes, labels = pd.factorize(texts.where(texts != ""), sort=True)
            values[:, index], levels[name], roles[name] = np.where(codes < 0, np.nan, codes), tuple(labels), "category"
            notes.append(Note(f"Analysed as categories, as you chose: “{name}”."))
            continue
        if dataset.columns[name].dtype.kind in "fiu":
            numbers = dataset.columns[name].to_numpy(float)
        missing_codes = parse_cells(pa.array(dataset.source.options.get("missing", ()), pa.string()), EITHER_MARK)[1]
        values[:, index], roles[name] = np.where(np.isin(numbers, missing_codes), np.nan, numbers), "measurement"
        bounds[:, index] = np.where(types == LIMIT, np.where(texts.str.match("[<≤＜]"), -1, 1), 0)
        missing_text = f" Read as missing, being text: {format_count(text_count, 'cell')}." if text_count else ""
        notes.append(Note(f"Analysed, as you chose: “{name}”.{missing_text}", bool(text_count)))
    return replace(
        dataset,
        content=type(table)(names, values, levels, constants, bounds if bounds.any() else None),
        roles=roles,
        receipt=replace(dataset.receipt, notes=(*notes, *dataset.receipt.notes)),
        amendment=dataset.amendment or Amendment(dataset, {}, {}),
    )
