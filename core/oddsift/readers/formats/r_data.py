"""R's data frames and matrices, in .rds and .RData files. Functions in them are data here, and never run."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rdata
import xarray

from oddsift.readers import limits
from oddsift.readers.context import ReadContext, translate_decoder_errors
from oddsift.readers.formats.arrays import convert_array, convert_frame
from oddsift.readers.formats.parts import choose_part
from oddsift.readers.formats.r_classes import CONSTRUCTORS, WARNINGS_KEY, to_float
from oddsift.readers.grid.block import Block
from oddsift.readers.sources import read_bytes


def read_r(path: Path, context: ReadContext) -> Block | np.ndarray:
    with translate_decoder_errors("R data"):
        parsed = rdata.parser.parse_data(read_bytes(path, context, "R data"))
        objects = dict(_iterate_tables(rdata.conversion.convert(parsed, CONSTRUCTORS, default_encoding="utf-8"), ""))
        selected = objects[choose_part({name: table.size for name, table in objects.items()}, "table", context)]
        limits.check_cells(selected.size)
        if isinstance(selected, np.ndarray):
            return convert_array(selected, context)
        for message in selected.attrs.get(WARNINGS_KEY, ()):
            context.note(message, True)
        return convert_frame(selected, context)


def _iterate_tables(value: Any, name: str) -> Iterator[tuple[str, pd.DataFrame | np.ndarray]]:
    """Yield (name, table) recursively through lists, with the names that R would use."""
    if isinstance(value, Mapping):
        for key, member in value.items():
            yield from _iterate_tables(member, f"{name}${key}" if name else str(key))
    elif isinstance(value, list):
        for number, member in enumerate(value, 1):
            yield from _iterate_tables(member, f"{name}[[{number}]]")
    elif isinstance(value, xarray.DataArray):
        yield from _iterate_tables(pd.DataFrame(value.to_pandas()) if value.ndim < 3 else value.to_numpy(), name)
    elif isinstance(value, pd.DataFrame):
        yield name or "data", value.reset_index(drop=True) if isinstance(value.index, pd.RangeIndex) else value
    elif isinstance(value, pd.arrays.IntegerArray) and len(value) > 1:
        yield name or "data", value.to_numpy(float, na_value=np.nan)
    elif isinstance(value, np.ndarray) and value.size > 1 and value.dtype.kind in "biuf":
        yield name or "data", to_float(value)
