"""HDF5: its data sets, sparse matrices, and the frames that pandas stores. Only what is used is read."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from oddsift.errors import OddsiftError
from oddsift.readers import limits
from oddsift.readers.context import ReadContext, format_quoted_list, translate_decoder_errors
from oddsift.readers.formats.hdf5_heaps import HeapCheckingStream
from oddsift.readers.formats.named_arrays import StoredArray, convert_named_arrays, to_dense
from oddsift.readers.grid.block import Block
from oddsift.readers.sources import check_file
from oddsift.wording import format_count

_SPARSE_PARTS = ("data", "indices", "indptr")


@contextmanager
def open_hdf5(path: Path, format_name: str) -> Iterator[Any]:
    """Yield the root group. Raise OddsiftError if any member links to another file."""
    check_file(path)
    with HeapCheckingStream(path) as stream, translate_decoder_errors(format_name), h5py.File(stream) as file:
        if file.visititems_links(lambda name, link: _is_external_link(file, name, link) or None):
            raise OddsiftError("It links to data in other files, which is not followed. Save the data in one file.")
        yield file


def _is_external_link(file: Any, name: str, link: Any) -> bool:
    if not isinstance(link, h5py.HardLink):
        return isinstance(link, h5py.ExternalLink)
    member = file[name]
    return isinstance(member, h5py.Dataset) and bool(member.external or member.is_virtual)


def read_hdf5(path: Path, context: ReadContext) -> Block | np.ndarray:
    with open_hdf5(path, "HDF5") as file:
        members = {"": file}
        file.visititems(members.__setitem__)
        arrays: dict[str, StoredArray] = {}
        for name, member in members.items():
            if isinstance(member, h5py.Group) and "pandas_type" in member.attrs:
                arrays[name] = _get_pandas_frame(member, context)
            elif isinstance(member, h5py.Group) and all(part in member for part in _SPARSE_PARTS):
                arrays[name or "data"] = get_stored_array(member)
            elif isinstance(member, h5py.Dataset) and member.shape and not _is_component(name, members):
                is_numeric = member.dtype.kind in "iuf"
                unpacked = StoredArray(member.shape, partial(_unpack_values, member, name, context))
                arrays[name] = unpacked if is_numeric else get_stored_array(member)
        return convert_named_arrays(arrays, context)


def _unpack_values(dataset: Any, name: str, context: ReadContext) -> np.ndarray:
    """Return the values by the CF conventions: NaN for a fill value, else `stored * scale_factor + add_offset`."""
    values = read_dataset(dataset)
    fill_values = [*_get_numbers(dataset, "_FillValue"), *_get_numbers(dataset, "missing_value")]
    if dataset.fillvalue:  # HDF5's own, in the cells that were never written; its default of 0 is also a measurement
        fill_values.append(dataset.fillvalue)
    missing_mask = np.isin(values, np.array(fill_values, values.dtype if values.dtype.kind == "f" else None))
    if missing_count := int(missing_mask.sum()):
        context.note(f"Missing, being the fill value of “{name}”: {format_count(missing_count, 'value')}.")
        values = np.where(missing_mask, np.nan, values)
    scale, offset = (*_get_numbers(dataset, "scale_factor"), 1)[0], (*_get_numbers(dataset, "add_offset"), 0)[0]
    if (scale, offset) != (1, 0):
        context.note(f"“{name}” was unpacked with scale_factor {scale:g} and add_offset {offset:g}.")
        values = values.astype(np.float64) * scale + offset
    return values


def _get_numbers(dataset: Any, attribute_name: str) -> list[float]:
    """Return the numbers of an attribute, or none if it is absent or not numeric."""
    numbers = np.ravel(read_attribute(dataset, attribute_name))
    return numbers.tolist() if numbers.dtype.kind in "iuf" else []


def _is_component(name: str, members: dict[str, Any]) -> bool:
    """Return whether the data set `name` is a component of a pandas frame or a sparse matrix."""
    group, _, base_name = name.rpartition("/")
    if base_name in (*_SPARSE_PARTS, "shape") and all(part in members[group] for part in _SPARSE_PARTS):
        return True
    return "pandas_type" in members[group].attrs


def read_dataset(dataset: Any) -> np.ndarray:
    limits.check_cells(dataset.size)
    _check_type(dataset.dtype)
    return np.asarray(dataset.asstr(errors="replace")[()] if h5py.check_string_dtype(dataset.dtype) else dataset[()])


def read_attribute(member: Any, name: str) -> Any:
    """Return the attribute `name` of `member`, or None if it is absent."""
    if name not in member.attrs:
        return None
    _check_type(member.attrs.get_id(name).dtype)
    return member.attrs[name]


def _check_type(dtype: np.dtype) -> None:
    """Reject variable-length bytes: a corrupt string type appears as such, and reading it crashes the process."""
    for field, *_ in (dtype.fields or {}).values():
        _check_type(field)
    if h5py.check_vlen_dtype(dtype.base) == np.dtype(np.uint8):
        raise ValueError("it holds bytes of no known type")


def get_stored_array(member: Any) -> StoredArray:
    if isinstance(member, h5py.Dataset):
        if fields := member.dtype.names:
            return StoredArray((member.size, len(fields)), lambda: pd.DataFrame(read_dataset(member).ravel()), True)
        return StoredArray(member.shape, partial(read_dataset, member))
    if "shape" in member:  # as 10x Genomics stores it: compressed by columns, which are the items
        shape, by_columns = tuple(read_dataset(member["shape"])[::-1].tolist()), False
    else:
        shape = tuple(read_attribute(member, "shape").tolist())
        by_columns = "csc" in str(read_attribute(member, "encoding-type"))
    return StoredArray(shape, partial(_read_sparse, member, shape, by_columns))


def _read_sparse(group: Any, shape: tuple[int, ...], by_columns: bool) -> np.ndarray:
    from scipy import sparse

    sparse_class = sparse.csc_array if by_columns else sparse.csr_array
    return to_dense(sparse_class(tuple(read_dataset(group[part]) for part in _SPARSE_PARTS), shape=shape))


def _get_pandas_frame(group: Any, context: ReadContext) -> StoredArray:
    if "axis1" not in group:
        raise OddsiftError("pandas saved it in a layout that needs pickle, which is not read. Save it with to_parquet.")

    def load_frame() -> pd.DataFrame:
        columns, pickled_names = dict[Any, np.ndarray](), []
        for block_index in range(int(read_attribute(group, "nblocks"))):
            names, block = (
                read_dataset(group[f"block{block_index}_items"]).tolist(),
                group[f"block{block_index}_values"],
            )
            if block.dtype.kind not in "biuf":
                pickled_names += names
            elif "datetime" in str(value_type := read_attribute(block, "value_type")):
                unit = str(value_type.decode()).partition("[")[2][:-1] or "ns"
                columns.update(zip(names, read_dataset(block).astype(f"datetime64[{unit}]").T, strict=True))
            else:
                columns.update(zip(names, read_dataset(block).T, strict=True))
        if pickled_names:
            context.note(
                f"Left out, being stored with pickle: {format_quoted_list(list(map(str, pickled_names)))}.", True
            )
        order = [name for name in read_dataset(group["axis0"]).tolist() if name in columns]
        return pd.DataFrame(columns, read_dataset(group["axis1"]), order)

    return StoredArray((len(group["axis1"]), len(group["axis0"])), load_frame, True)
