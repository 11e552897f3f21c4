"""MATLAB's .mat files of every version: their arrays, within structs too."""

import io
import math
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pymatreader
from scipy import sparse
from scipy.io.matlab import matfile_version

from oddsift.errors import OddsiftError
from oddsift.readers import limits
from oddsift.readers.context import ReadContext, format_quoted_list, translate_decoder_errors
from oddsift.readers.formats import hdf5
from oddsift.readers.formats.matlab_elements import check_elements
from oddsift.readers.formats.named_arrays import StoredArray, convert_named_arrays, to_dense
from oddsift.readers.grid.block import Block
from oddsift.readers.sources import read_bytes

# Major versions, as SciPy numbers them.
_VERSION_5 = 1
_VERSION_IN_HDF5 = 2
_ADVICE = "Save tables, strings and other objects as matrices, or with writetable."
_CLASSES = {"table", "timetable", "categorical", "datetime", "duration", "string", "opaque", "object", "function"}
_OBJECT_FIELDS = {"s0", "_TypeSystem"}  # the fields of what SciPy gives for a table or another class


def read_matlab(path: Path, context: ReadContext) -> Block | np.ndarray:
    with translate_decoder_errors("MATLAB"):
        _validate_file(path, context)
        listing = pymatreader.whosmat(path)
        limits.check_cells(sum(math.prod(shape) for _, shape, class_name in listing if class_name != "sparse"))
        variables = pymatreader.read_mat(path)
        user_variables = {name: value for name, value in variables.items() if not name.startswith(("__", "#"))}
        objects = {name for name, _, class_name in listing if class_name in _CLASSES}
        arrays = dict(
            _iterate_arrays({name: None if name in objects else value for name, value in user_variables.items()}, "")
        )
        if unread_names := [name for name, array in arrays.items() if array is None]:
            context.note(f"Left out, being no plain array: {format_quoted_list(unread_names)}. {_ADVICE}", True)
        if unread_names and not any(arrays.values()):
            raise OddsiftError(f"It holds only MATLAB objects, which are not read. {_ADVICE}")
        return convert_named_arrays({name: array for name, array in arrays.items() if array}, context)


def _validate_file(path: Path, context: ReadContext) -> None:
    data = read_bytes(path, context)
    version, _ = matfile_version(io.BytesIO(data))
    if version == _VERSION_5:
        check_elements(data)
    elif version == _VERSION_IN_HDF5:
        with hdf5.open_hdf5(path, "MATLAB"):  # refuses links to other files
            pass


def _iterate_arrays(value: Any, name: str) -> Iterator[tuple[str, StoredArray | None]]:
    if isinstance(value, Mapping) and not value.keys() & _OBJECT_FIELDS:
        for key in sorted(value):
            yield from _iterate_arrays(value[key], f"{name}/{key}" if name else key)
    elif sparse.issparse(value):
        yield name, StoredArray(value.shape, partial(to_dense, value))
    elif isinstance(value, list) and all(isinstance(cell, str | int | float) for cell in value):
        yield name, StoredArray.from_array(np.array(value))
    elif isinstance(value, list) and _are_same_shape_arrays(value):
        yield name, StoredArray.from_array(np.stack(value))
    elif isinstance(value, np.ndarray):
        yield name, StoredArray.from_array(np.char.strip(value) if value.dtype.kind == "U" else value)
    elif not isinstance(value, str | int | float):
        yield name, None


def _are_same_shape_arrays(cells: list[Any]) -> bool:
    return all(isinstance(cell, np.ndarray) and cell.shape == np.shape(cells[0]) for cell in cells)
