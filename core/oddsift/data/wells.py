"""The coordinates of items on a microplate."""

import re

import numpy as np
import pandas as pd

from oddsift.data.dataset import Dataset

_WELL = re.compile(r"\s*([A-Z]|A[A-F])[ -]?0?([1-9]|[1-3]\d|4[0-8])\s*", re.IGNORECASE)
PLATE_SHAPES = ((2, 3), (3, 4), (4, 6), (6, 8), (8, 12), (16, 24), (32, 48))  # rows and columns
MAX_WELL_COUNT = 32 * 48
LOWERCASE_LETTER_ROWS = dict(zip("abcdef", range(26, 32), strict=True))  # with which some readers go on past Z


def find_wells(dataset: Dataset) -> np.ndarray | None:
    """Return (items, 2) zero-based rows and columns, from the ids or a column of wells. Wells may repeat."""
    columns = [dataset.columns[name] for name in dataset.annotations[:20] if "well" in name.casefold()]
    return next((wells for names in (dataset.ids, *columns) if (wells := _parse_wells(names)) is not None), None)


def format_row_letter(row: int) -> str:
    return "A" * (row // 26) + chr(ord("A") + row % 26)


def format_well_name(row: int, column: int) -> str:
    return f"{format_row_letter(row)}{column + 1}"


def parse_well_name(name: str) -> tuple[int, int] | None:
    """Return the zero-based row and column of the well `name`, or None if it is not a well name."""
    match = _WELL.fullmatch(name)
    return (26 * (len(match[1]) - 1) + ord(match[1][-1].upper()) - ord("A"), int(match[2]) - 1) if match else None


def find_plate_shape(wells: np.ndarray) -> tuple[int, int]:
    return next(plate for plate in PLATE_SHAPES if (wells.max(axis=0) < plate).all())


def _parse_wells(names: pd.Index | pd.Series) -> np.ndarray | None:
    if names.dtype != "str" or not _WELL.fullmatch(str(next(iter(names)))):
        return None
    codes, distinct = pd.factorize(names)
    coordinates = [coordinate for name in distinct[: MAX_WELL_COUNT + 1] if (coordinate := parse_well_name(name))]
    if len(coordinates) < len(distinct) or codes.min() < 0:
        return None
    wells = np.array(coordinates)
    if find_plate_shape(wells) == PLATE_SHAPES[-1] and any(name.isupper() for name in distinct):
        wells[:, 0] = [LOWERCASE_LETTER_ROWS.get(name[0], row) for name, row in zip(distinct, wells[:, 0], strict=True)]
    # M1 to M30 and F1 to F30 are mice: a plate is filled on several rows, or on rows that are near each other.
    used_rows = np.unique(wells[:, 0])
    return wells[codes] if len(used_rows) > 3 or (len(used_rows) > 1 and np.ptp(used_rows) < 4) else None
