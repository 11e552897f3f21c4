"""Columns of R data frames that are not plain vectors, in files serialised as R Internals describes."""

import struct
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest

from binary_samples import AXIS, SPECTRA
from oddsift.readers import read
from reader_samples import assert_is_curves, format_import_log

MASSES = np.array([20.5, 22.25, 19.0, 24.5, 21.75, 23.0])
INTEGER_NA = -(2**31)


@dataclass
class RObject:
    values: object
    attributes: dict = field(default_factory=dict)


def serialise_text(text):
    return struct.pack(">ii", 0x8009, len(text.encode())) + text.encode()


def serialise(value):
    """A list of strings is a character vector, an array an integer or double vector, and a tuple a list."""
    values, attributes = (value.values, value.attributes) if isinstance(value, RObject) else (value, {})
    if isinstance(values, np.ndarray):
        type_code, dtype = (14, ">f8") if values.dtype.kind == "f" else (13, ">i4")
        length, content = values.size, values.astype(dtype).tobytes(order="F")
    else:
        type_code, serialise_member = (19, serialise) if isinstance(values, tuple) else (16, serialise_text)
        length, content = len(values), b"".join(map(serialise_member, values))
    flags = type_code | bool(attributes) << 9 | ("class" in attributes) << 8
    pairs = b"".join(
        struct.pack(">ii", 0x402, 1) + serialise_text(name) + serialise(member) for name, member in attributes.items()
    )
    return struct.pack(">ii", flags, length) + content + (pairs + struct.pack(">i", 254) if attributes else b"")


def build_frame(**columns):
    row_names = np.array([INTEGER_NA, -len(MASSES)])
    return RObject(tuple(columns.values()), {"names": list(columns), "class": ["data.frame"], "row.names": row_names})


def read_rds(directory, value):
    (directory / "t.rds").write_bytes(b"X\n" + struct.pack(">3i", 2, 0x40300, 0x20300) + serialise(value))
    return read(directory / "t.rds")


def test_integer64_columns_hold_integers(tmp_path):
    integers = np.array([3_500_000_001, -7, -(2**63), 12, 2**52 + 1, 0])
    counts = RObject(integers.view(np.float64), {"class": ["integer64"]})
    barcodes = RObject((2**60 + np.arange(6) ** 2).view(np.float64), {"class": ["integer64"]})
    dataset = read_rds(tmp_path, build_frame(id=barcodes, reads=counts, mass=MASSES))
    np.testing.assert_array_equal(dataset.columns["reads"], [3_500_000_001, -7, np.nan, 12, 2**52 + 1, 0])
    assert list(dataset.ids) == [str(2**60 + index**2) for index in range(6)]


@pytest.mark.parametrize(
    ("zone", "expected"),
    [
        ("America/New_York", ["2024-03-02 07:00:00", "2024-04-01 08:00:00"]),  # across the start of daylight saving
        ("Asia/Tokyo", ["2024-03-02 21:00:00", "2024-04-01 21:00:00"]),
        ("", ["2024-03-02 12:00:00+00:00", "2024-04-01 12:00:00+00:00"]),
    ],
)
def test_times_are_in_their_own_zone(tmp_path, zone, expected):
    seconds = pd.Timestamp("2024-03-02 12:00", tz="UTC").timestamp() + 30 * 86_400.0 * np.arange(6)
    times = RObject(seconds, {"class": ["POSIXct", "POSIXt"], "tzone": [zone]})
    assert read_rds(tmp_path, build_frame(taken=times, mass=MASSES)).columns["taken"][:2].tolist() == expected


def test_a_matrix_column_with_an_axis_gives_curves(tmp_path):
    names = [f"s{index}" for index in range(6)], [f"{position:g} nm" for position in AXIS]
    spectra = RObject(SPECTRA, {"dim": np.array(SPECTRA.shape), "dimnames": names, "class": ["AsIs"]})
    dataset = read_rds(tmp_path, build_frame(octane=MASSES, NIR=spectra))
    assert_is_curves(dataset, AXIS[::-1], SPECTRA[:, ::-1])
    np.testing.assert_array_equal(dataset.columns["octane"], MASSES)


def test_matrix_and_frame_columns_are_expanded_and_list_columns_reported(tmp_path):
    matrix = np.column_stack([MASSES * 3, MASSES[::-1]])
    frame = build_frame(
        size=RObject(matrix, {"dim": np.array(matrix.shape)}),
        organ=build_frame(liver=MASSES / 8),
        remarks=tuple(["none"] for _ in MASSES),
    )
    dataset = read_rds(tmp_path, frame)
    assert dataset.content.names == ("size.1", "size.2", "organ.liver")
    np.testing.assert_array_equal(dataset.content.values, np.column_stack([matrix, MASSES / 8]))
    assert "“remarks”" in format_import_log(dataset, warnings_only=True)


def test_a_repeated_column_name_is_reported(tmp_path):
    frame = build_frame(first=MASSES, second=MASSES * 3)
    frame.attributes["names"] = ["mass", "mass"]
    assert "“mass”" in format_import_log(read_rds(tmp_path, frame), warnings_only=True)
