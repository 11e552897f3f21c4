"""Files of named arrays: .npz, MATLAB and HDF5. The largest is the data, and those that fit it describe it."""

import io
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oddsift.readers import limits
from oddsift.readers.context import ReadContext, format_quoted_list, translate_parser_errors
from oddsift.readers.formats.arrays import convert_array, convert_frame, convert_to_texts
from oddsift.readers.formats.parts import choose_part
from oddsift.readers.grid.block import Block
from oddsift.readers.grid.cells import Grid
from oddsift.readers.grid.header import make_names_unique
from oddsift.readers.layouts.evidence import MAX_ROUGHNESS, compute_roughness, is_nearly_monotone
from oddsift.readers.sources import check_archive, read_bytes
from oddsift.schema import lexicon

_ALTERNATIVE_SIZE_FRACTION = 0.05  # of the data's size: a larger unread array could be the intended one


@dataclass(frozen=True)
class StoredArray:
    """A lazily loaded array, whose shape is known before it is read."""

    shape: tuple[int, ...]
    load: Callable[[], np.ndarray | pd.DataFrame]
    is_table: bool = False  # it has named columns of its own

    @classmethod
    def from_array(cls, array: np.ndarray | pd.DataFrame) -> StoredArray:
        table = pd.DataFrame(array.ravel()) if isinstance(array, np.ndarray) and array.dtype.names else array
        return cls(table.shape, lambda: table, isinstance(table, pd.DataFrame))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def length(self) -> int | None:
        """The length of a row or column vector; None for any other shape."""
        return self.size if self.size in self.shape and not self.is_table else None

    def read(self) -> np.ndarray | pd.DataFrame:
        limits.check_cells(self.size)
        return self.load()

    def read_vector(self) -> np.ndarray:
        return np.ravel(self.read())


def to_dense(matrix: Any) -> np.ndarray:
    """Convert a CSR or CSC `matrix` after validating it, since SciPy does not bounds-check its index pointers."""
    matrix.check_format()
    if (np.diff(matrix.indptr) < 0).any():  # check_format misses this if the last pointer is 0
        raise ValueError("the parts of its sparse matrix do not fit together")
    return np.asarray(matrix.toarray())


def convert_named_arrays(arrays: Mapping[str, StoredArray], context: ReadContext) -> Block | np.ndarray:
    unused = {name: array for name, array in arrays.items() if array.size}
    main_name = choose_part({name: array.size for name, array in unused.items()}, "array", context, is_quiet=True)
    main = unused[main_name]
    content: Block | np.ndarray
    if len(main.shape) == 1 and sum(array.length == main.size for array in unused.values()) > 1:
        columns = _pop_vectors(unused, main.size)
        content = convert_frame(pd.DataFrame(columns), context)
        context.note(f"Read as the columns of one table: {format_quoted_list(list(columns))}.")
    else:
        values = unused.pop(main_name).read()
        context.note(f"The array “{main_name}” was read.")
        if isinstance(values, pd.DataFrame):
            content = convert_frame(values, context)
        elif values.ndim == 2 and values.dtype.kind in "biuf":
            content = _build_annotated_block(values, unused, context)
        else:
            content = convert_array(values, context)
    for name in unused:
        context.skip(f"Array “{name}”", "it cannot be kept as an annotation of the items")
    if alternatives := [
        name for name, array in unused.items() if array.size > max(1, _ALTERNATIVE_SIZE_FRACTION * main.size)
    ]:
        context.note(
            f"Not read: {format_quoted_list(alternatives)}. Each can be chosen as the sheet.",
            "sheet" not in context.options,
        )
    return content


def _pop_vectors(unused: dict[str, StoredArray], length: int) -> dict[str, np.ndarray]:
    """Remove the vectors of `length` from `unused`, and return them by name without their group paths."""
    names = [name for name, array in unused.items() if array.length == length]
    base_names = make_names_unique([name.rpartition("/")[2] for name in names])
    return {label: unused.pop(name).read_vector() for label, name in zip(base_names, names, strict=True)}


def _pop_axis(
    unused: dict[str, StoredArray], curves: np.ndarray, needs_evidence: bool
) -> tuple[str, np.ndarray] | None:
    """Remove and return a monotone vector as long as a row. Evidence is a spectral name, or smooth rows."""
    for name in [name for name, array in unused.items() if array.length == curves.shape[1]]:
        label, vector = name.rpartition("/")[2], unused[name].read_vector()
        if (
            vector.dtype.kind not in "iuf"
            or lexicon.is_code_header(label)
            or not is_nearly_monotone(vector.astype(float))
        ):
            continue
        if (
            not needs_evidence
            or lexicon.is_spectral_axis_header(label)
            or compute_roughness(curves.astype(float)) < MAX_ROUGHNESS
        ):
            del unused[name]
            return label, vector
    return None


def _pop_column_names(unused: dict[str, StoredArray], column_count: int) -> list[str] | None:
    """Remove and return the text vector that best names the columns: mostly distinct, and called a name, not an id."""
    vectors = {name: array.read_vector() for name, array in unused.items() if array.length == column_count}
    texts = {
        name: convert_to_texts(pd.Series(vector)).to_pylist()
        for name, vector in vectors.items()
        if vector.dtype.kind in "OUS"
    }

    def rank_vector(name: str) -> tuple[bool, bool, int]:
        distinct_count = len(set(texts[name]))
        return 2 * distinct_count > column_count, "name" in name.rpartition("/")[2].lower(), distinct_count

    if not texts:
        return None
    best_name = max(texts, key=rank_vector)
    del unused[best_name]
    return texts[best_name]


def _build_annotated_block(values: np.ndarray, unused: dict[str, StoredArray], context: ReadContext) -> Block:
    """Return a block whose headings and annotations are the vectors of `unused` that match its width and height."""
    axis = _pop_axis(unused, values, needs_evidence=values.shape[0] == values.shape[1])
    if axis is None and values.shape[1] > 1 and (axis := _pop_axis(unused, values.T, needs_evidence=True)):
        values = values.T
        context.note(f"The array runs down along “{axis[0]}”, so each of its columns is an item.")
    annotations = _pop_vectors(unused, len(values))
    headings = [""] * values.shape[1]
    if axis:
        headings = [f"{axis_value:.10g}" for axis_value in axis[1].tolist()]
    elif values.shape[1] > 1:
        headings = _pop_column_names(unused, values.shape[1]) or headings
    block = Block.from_headings(headings, Grid.from_numbers(values), context)
    for name, vector in annotations.items():
        block = block.with_text_column(name, convert_to_texts(pd.Series(vector)).to_pylist())
        if block.numeric[-1]:
            block = replace(block, labels=block.labels | {block.names[-1]})
    return replace(block, units=[axis[0]] * len(headings) + [""] * len(annotations)) if axis else block


def read_numpy(path: Path, context: ReadContext) -> Block | np.ndarray:
    data = read_bytes(path, context)
    with translate_parser_errors("a NumPy file of plain numbers"):
        if not data.startswith(b"PK"):
            return convert_array(np.lib.format.read_array(io.BytesIO(data), allow_pickle=False), context)
        check_archive(data)
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            arrays = {name: StoredArray.from_array(np.asarray(archive[name])) for name in archive.files}
    return convert_named_arrays(arrays, context)
