"""Constructors for the R classes that rdata does not convert, or converts wrongly."""

from collections.abc import Iterator, Mapping
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd
import rdata
import xarray

from oddsift.readers.context import format_quoted_list
from oddsift.readers.grid.header import make_names_unique

WARNINGS_KEY = "warnings"  # in the `attrs` of a converted data frame: messages for the import log
_INTEGER64_NA = np.iinfo(np.int64).min


def to_float(values: Any) -> np.ndarray:
    """Return `values` as floats, with NaN for NA."""
    return np.asarray(np.ma.filled(np.ma.asarray(values).astype(float), np.nan))


def _convert_integer64(values: Any, attributes: Mapping[str, Any]) -> Any:
    """The package bit64 stores each 64-bit integer in the bits of a double."""
    integers = np.ma.masked_equal(np.asarray(values, np.float64).view(np.int64), _INTEGER64_NA)
    if integers.ndim == 1:
        return pd.arrays.IntegerArray(integers.data, np.ma.getmaskarray(integers))
    return values.copy(data=to_float(integers)) if isinstance(values, xarray.DataArray) else integers


def _convert_date(days: Any, attributes: Mapping[str, Any]) -> pd.DatetimeIndex:
    return pd.to_datetime(to_float(days), unit="D")


def _convert_time(seconds: Any, attributes: Mapping[str, Any]) -> pd.DatetimeIndex:
    """Return the clock times in the zone `tzone`. Without a known zone, the times keep an explicit UTC offset."""
    times = pd.to_datetime(to_float(seconds), unit="s", utc=True)
    try:
        zone = ZoneInfo(str(attributes["tzone"][0]))
    except KeyError, ValueError, OSError, ZoneInfoNotFoundError:
        return times
    return times.tz_convert(zone).tz_localize(None)


def _convert_data_frame(columns: Any, attributes: Mapping[str, Any]) -> pd.DataFrame:
    """Return the frame with each matrix or data frame column expanded. List columns are dropped with a warning."""
    if not isinstance(columns, Mapping):
        return rdata.conversion.dataframe_constructor(columns, attributes)
    row_count = len(rdata.conversion.dataframe_constructor({}, attributes))
    list_names = [name for name, column in columns.items() if isinstance(column, list | Mapping)]
    expanded = [
        pair
        for name, column in columns.items()
        if name not in list_names
        for pair in _expand_column(str(name), column, row_count)
    ]
    names = make_names_unique([name for name, _ in expanded])
    frame = rdata.conversion.dataframe_constructor(
        {name: column for name, (_, column) in zip(names, expanded, strict=True)}, attributes
    )
    messages = frame.attrs[WARNINGS_KEY] = []
    if list_names:
        messages.append(f"Left out, holding a list in each cell: {format_quoted_list(list_names)}.")
    stored_names = pd.Index(attributes["names"])
    if stored_names.has_duplicates:
        repeated = stored_names[stored_names.duplicated()].unique().tolist()
        messages.append(f"Of several columns with one name, only the last was read: {format_quoted_list(repeated)}.")
    return frame


def _expand_column(name: str, column: Any, row_count: int) -> Iterator[tuple[str, Any]]:
    """Yield the one-dimensional columns within `column`, named as R prints them: `NIR.900`, or `NIR.1` and so on."""
    if isinstance(column, pd.DataFrame):
        yield from ((f"{name}.{label}", series.array) for label, series in column.items())
    elif isinstance(column, np.ndarray | xarray.DataArray):
        labels = None
        if isinstance(column, xarray.DataArray):
            labels = column.indexes.get(column.dims[1]) if column.ndim == 2 else None
            column = column.to_numpy()
        matrix = column.reshape((row_count, -1 if row_count else 1), order="F")
        if matrix.shape[1] == 1:
            yield name, matrix[:, 0]
        else:
            suffixes = range(1, matrix.shape[1] + 1) if labels is None else labels
            yield from ((f"{name}.{suffix}", matrix[:, index]) for index, suffix in enumerate(suffixes))
    else:
        yield name, column.array if isinstance(column, pd.Series) else column


CONSTRUCTORS = {
    **rdata.conversion.DEFAULT_CLASS_MAP,
    "data.frame": _convert_data_frame,
    "integer64": _convert_integer64,
    "Date": _convert_date,
    "POSIXct": _convert_time,
}
