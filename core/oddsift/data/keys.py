"""Identifies an item in another reading of the same bytes. `snapshot` identifies it after the source has changed."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from pandas.util import hash_array

from oddsift.data.content import Curves, Distances, Graphs, Images, Shapes, Table
from oddsift.data.dataset import Dataset, Source

ANNOTATION_PREFIX = "column "  # of the names in CellHashes that are not measurements


@dataclass(frozen=True, eq=False)
class CellHashes:
    """A hash of each of an item's values and annotations."""

    names: pd.Index
    hashes: np.ndarray  # (items, names)


def compute_row_digests(hashes: np.ndarray) -> np.ndarray:
    """Return one digest for each row of `hashes`."""
    return hashes @ (hash_array(np.arange(hashes.shape[1])) | np.uint64(1))


def number_occurrences(values: np.ndarray) -> np.ndarray:
    """Return each value's occurrence number: 0 for the first of equal values, 1 for the second, and so on."""
    return pd.Series(values).groupby(values).cumcount().to_numpy()


def format_source_part(source: Source) -> str:
    """Format the sheet, block and row conditions of `source`: parts of one file that often reuse ids."""
    return " | ".join([source.sheet, str(source.block), *sorted(source.options.get("where", ()))])


class ItemKeys:
    """A key is the part of the file and the id or, where ids repeat or are lacking, the item's values too.

    While the file is unchanged, the cell address identifies an item more reliably, for any reading options.
    """

    def __init__(self, dataset: Dataset) -> None:
        self._content, self._columns, self._roles = dataset.content, dataset.columns, dataset.roles
        self._source, self._sheet, self.ids = dataset.source, dataset.sheet, dataset.ids
        is_filtered = bool(dataset.source.options.get("where"))
        self.named = not _are_row_numbers(self.ids, "id" in dataset.roles.values(), is_filtered)

    def keys(self, items: np.ndarray) -> list[str]:
        part = format_source_part(self._source)
        return [f"{part} | {key}" for key in self._local_keys[items]]

    def find(self, keys: list[str]) -> np.ndarray:
        """Return the index of each key's item, or -1."""
        part = f"{format_source_part(self._source)} | "
        return self._local_keys.get_indexer(
            pd.Index([key.removeprefix(part) if key.startswith(part) else "" for key in keys])
        )

    @cached_property
    def file(self) -> str:
        """The SHA-256 of the source's bytes or, for data without a file, of its values."""
        return self._source.sha256 or hashlib.sha256(compute_row_digests(self.cells().hashes).data).hexdigest()

    @cached_property
    def addresses(self) -> pd.Index | None:
        """Each item's row and column in its sheet, as one number; None where the source has no such addresses."""
        if self._sheet is None or self._sheet.joined:
            return None
        rows, columns = self._sheet.compute_item_addresses(len(self.ids)).T
        addresses = pd.Index((rows + 1) * 2**31 + columns + 1)
        return addresses if addresses.is_unique else None

    @property
    def sheet(self) -> str:
        return f"{self.file} {self._source.sheet}"

    def cells(self) -> CellHashes:
        content = self._content
        names: list[str] = []
        values = np.zeros((len(content), 0))
        if isinstance(content, Table):
            names = [name for name in content.names if name not in content.levels]
            values = content.values[:, [name not in content.levels for name in content.names]]
        elif isinstance(content, Curves):
            names = [
                f"{channel} {point!r}" for channel in range(len(content.channels)) for point in content.axis.tolist()
            ]
            values = content.values.reshape(len(content), -1)
        elif isinstance(content, Distances):
            names, values = [f"to {name}" for name in self.ids], content.matrix
        blocks = [hash_array(np.where(np.isnan(values), np.nan, values + 0.0).ravel()).reshape(values.shape)]
        if item_digests := _hash_whole_items(content):
            names, blocks = ["item"], [hash_array(np.array(item_digests, object))[:, None]]
        for name, role in self._roles.items():
            if role in ("annotation", "category") and not _is_row_counter(column := self._columns[name]):
                names.append(f"{ANNOTATION_PREFIX}{name}")
                cells = column.to_numpy(float) if column.dtype.kind in "fiu" else column.fillna("").to_numpy(object)
                blocks.append(hash_array(cells)[:, None])
        distinct = ~pd.Index(names).duplicated()
        return CellHashes(pd.Index(names)[distinct], np.hstack(blocks)[:, distinct])

    @cached_property
    def _local_keys(self) -> pd.Index:
        names = self.ids if self.named else pd.Index([""] * len(self.ids), dtype="str")
        ambiguous_indices = np.flatnonzero(names.duplicated(keep=False) | (not self.named))
        if not len(ambiguous_indices):
            return "id " + names
        values = compute_row_digests(self.cells().hashes[ambiguous_indices]) + hash_array(
            names[ambiguous_indices].to_numpy(object)
        )
        keys = ("id " + names).to_numpy(object)
        keys[ambiguous_indices] = [
            f"values {value:016x} {count}"
            for value, count in zip(values.tolist(), number_occurrences(values).tolist(), strict=True)
        ]
        return pd.Index(keys)


_KEY_CACHE: WeakKeyDictionary[Dataset, ItemKeys] = WeakKeyDictionary()


def get_item_keys(dataset: Dataset) -> ItemKeys:
    """Return the cached keys of `dataset`. Corrections do not affect them."""
    dataset = dataset.as_read
    if dataset not in _KEY_CACHE:
        _KEY_CACHE[dataset] = ItemKeys(dataset)
    return _KEY_CACHE[dataset]


def _hash_whole_items(content: object) -> list[str]:
    """Return a digest of each item for kinds without cells, or else an empty list."""
    if isinstance(content, Shapes | Images):
        arrays = content.points if isinstance(content, Shapes) else content.previews
        return [hashlib.sha256(array.tobytes()).hexdigest() for array in arrays]
    if isinstance(content, Graphs):
        parts = (
            repr((graph.nodes, graph.labels, graph.edges.tolist(), graph.weights.tolist())) for graph in content.graphs
        )
        return [hashlib.sha256(part.encode()).hexdigest() for part in parts]
    return []


def _are_row_numbers(ids: pd.Index, is_from_column: bool, is_filtered: bool) -> bool:
    """Return whether `ids` shift when a row is added. Generated ids may have gaps; a column with gaps holds names."""
    if not ids.str.fullmatch(r"\d{1,15}").all():
        return False
    differences = np.diff(ids.astype("int64[pyarrow]").to_numpy(np.int64), prepend=0)
    return bool(
        (differences == 1).all()
        if is_from_column
        else (differences > 0).all()
        and (is_filtered or (np.median(differences) == 1 and differences[:1].sum() < len(ids) + 2))
    )


def _is_row_counter(column: pd.Series) -> bool:
    """Return whether `column` is consecutive numbers, which are rewritten whenever the rows are sorted."""
    return column.dtype.kind in "fiu" and len(column) > 2 and bool((np.diff(column.to_numpy(float)) == 1).all())
