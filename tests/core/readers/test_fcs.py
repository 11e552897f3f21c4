"""The data types, byte orders and offsets that the FCS standard allows."""

import struct

import numpy as np
import pytest

from oddsift.errors import OddsiftError
from oddsift.readers import read

EVENTS = np.random.default_rng(0).integers(1, 250, (20, 3))
DATA_OFFSET = 1024


def write_fcs(path, encodings, events=EVENTS, byte_order="little", header_error=0, text_error=0, **overrides):
    """`encodings` has a data type and a bit count per channel. The errors are added to the declared end of DATA."""

    def encode_value(value, data_type, bit_count):
        if data_type == "I":
            return int(value).to_bytes(bit_count // 8, byte_order)
        return struct.pack(("<" if byte_order == "little" else ">") + data_type.lower(), value)

    data = b"".join(
        encode_value(value, *encoding) for row in events for value, encoding in zip(row, encodings, strict=True)
    )
    last_offset = DATA_OFFSET + len(data) - 1
    keywords = {"BYTEORD": "1,2,3,4" if byte_order == "little" else "4,3,2,1", "DATATYPE": encodings[0][0]}
    keywords |= {"PAR": len(encodings), "TOT": len(events), "BEGINDATA": DATA_OFFSET}
    keywords["ENDDATA"] = last_offset + text_error
    for number, (data_type, bit_count) in enumerate(encodings, 1):
        keywords |= {f"P{number}N": f"FL{'ABC'[number - 1]}", f"P{number}B": bit_count, f"P{number}E": "0,0"}
        keywords[f"P{number}R"] = 2**bit_count
        if data_type != encodings[0][0]:
            keywords[f"P{number}DATATYPE"] = data_type
    text = "/" + "".join(f"${key}/{value}/" for key, value in (keywords | overrides).items())
    offsets = 58, 57 + len(text), DATA_OFFSET, last_offset + header_error, 0, 0
    header = "FCS3.2    " + "".join(f"{offset:8}" for offset in offsets)
    path.write_bytes((header + text).ljust(DATA_OFFSET).encode() + data)
    return path


@pytest.mark.parametrize("byte_order", ["little", "big"])
@pytest.mark.parametrize(
    ("encodings", "factors"),
    [
        ([("F", 32), ("I", 32), ("D", 64)], [-0.25, 70_000, 0.1]),
        ([("I", 24)] * 3, [1, 300, 65_000]),
        ([("I", 8), ("I", 64), ("F", 32)], [1, 2**40, 0.5]),
    ],
)
def test_each_channel_has_its_own_data_type(tmp_path, encodings, factors, byte_order):
    dataset = read(write_fcs(tmp_path / "t.fcs", encodings, EVENTS * factors, byte_order))
    np.testing.assert_array_equal(dataset.content.values, EVENTS * factors)


def test_integers_are_masked_by_their_range_and_then_scaled(tmp_path):
    ranges = {"P1R": 1000, "P2R": 1024, "P3R": 1024}
    path = write_fcs(tmp_path / "t.fcs", [("I", 24)] * 3, EVENTS + 2**20, P2E="4,1", P3G=2, **ranges)
    expected = np.column_stack([EVENTS[:, 0], 10 ** (4 * EVENTS[:, 1] / 1024), EVENTS[:, 2] / 2])
    np.testing.assert_allclose(read(path).content.values, expected)


@pytest.mark.parametrize(("header_error", "text_error"), [(1, 0), (0, 1), (1, 1), (-500, 0)])
def test_inexact_end_offsets(tmp_path, header_error, text_error):
    path = write_fcs(tmp_path / "t.fcs", [("F", 32)] * 3, header_error=header_error, text_error=text_error)
    np.testing.assert_array_equal(read(path).content.values, EVENTS)


def test_an_index_parameter_is_an_annotation(tmp_path):
    dataset = read(write_fcs(tmp_path / "t.fcs", [("F", 32)] * 3, P2TYPE="Index"))
    assert (dataset.content.names, dataset.annotations) == (("FLA", "FLC"), ["FLB"])


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [({"TOT": 19}, "TOT"), ({"MODE": "U"}, "MODE"), ({"BYTEORD": "3,4,1,2"}, "BYTEORD"), ({"DATATYPE": "A"}, "type A")],
)
def test_unsupported_or_inconsistent_keywords_are_refused(tmp_path, overrides, cause):
    with pytest.raises(OddsiftError, match=cause):
        read(write_fcs(tmp_path / "t.fcs", [("F", 32)] * 3, **overrides))
