"""AnnData's .h5ad: observations are items, variables are measurements, and `obs` holds annotations."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from oddsift.readers.context import ReadContext
from oddsift.readers.formats.arrays import convert_frame, convert_to_texts
from oddsift.readers.formats.hdf5 import get_stored_array, open_hdf5, read_attribute, read_dataset
from oddsift.readers.formats.parts import choose_part
from oddsift.readers.grid.block import Block
from oddsift.readers.grid.cells import Grid


def read_anndata(path: Path, context: ReadContext) -> Block:
    with open_hdf5(path, "AnnData") as file:
        names = [*({"X"} & file.keys()), *(f"layers/{name}" for name in file.get("layers", ()))]
        matrix_name = choose_part(dict.fromkeys(names, 1), "matrix", context)
        values = Grid.from_numbers(np.asarray(get_stored_array(file[matrix_name]).read()))
        variables = convert_to_texts(pd.Series(_read_index(file["var"]))).to_pylist()
        observations = file["obs"]
        columns = {name: _read_column(observations, name) for name in read_attribute(observations, "column-order")}
        index = pd.Index(_read_index(observations))
        annotation_block = convert_frame(pd.DataFrame({"Observation": index, **columns}), context)
        rows, width = np.arange(len(annotation_block)), len(annotation_block.names)
        parts = [(annotation_block.cells, rows, np.arange(width)), (values, rows, width + np.arange(len(variables)))]
        cells = Grid.from_parts(len(rows), width + len(variables), parts)
    block = Block.from_headings([*annotation_block.headings, *variables], cells, context)
    return replace(block, labels=frozenset(block.names[1:width]), has_explicit_labels=True, has_row_names=True)


def _read_index(frame: Any) -> Any:
    return _read_column(frame, read_attribute(frame, "_index"))


def _read_column(frame: Any, name: str) -> Any:
    """Categories and missing values are stored in a group, or in early versions by a reference."""
    member = frame[name]
    if isinstance(member, h5py.Dataset):
        if "categories" not in member.attrs:
            return read_dataset(member)
        return pd.Categorical.from_codes(
            read_dataset(member), read_dataset(member.file[read_attribute(member, "categories")])
        )
    if "codes" in member:
        return pd.Categorical.from_codes(read_dataset(member["codes"]), _read_column(member, "categories"))
    return pd.Series(read_dataset(member["values"])).mask(read_dataset(member["mask"])).array
