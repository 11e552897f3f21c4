"""The JSON form of a snapshot, in projects, autosaves and remembered import choices. Its keys never change."""

import base64
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from oddsift.data.snapshot import Snapshot


def store_snapshot(snapshot: Snapshot) -> dict[str, Any]:
    return {
        "kind": snapshot.kind,
        "item_count": snapshot.item_count,
        "indices": _encode_array(snapshot.indices, "<i8"),
        "id_hashes": None if snapshot.id_hashes is None else _encode_array(snapshot.id_hashes, "<u8"),
        "names": snapshot.names.tolist(),
        "is_measurement": snapshot.is_measurement.tolist(),
        "cell_hashes": _encode_array(snapshot.cell_hashes, "<u4"),
        "checksums": _encode_array(snapshot.checksums, "<u4"),
    }


def load_snapshot(record: Mapping[str, Any]) -> Snapshot:
    """Raise ValueError if the arrays of `record` differ in length."""
    indices, names = _decode_array(record["indices"], "<i8"), pd.Index(record["names"], dtype="str")
    return Snapshot(
        str(record["kind"]),
        int(record["item_count"]),
        indices,
        None if record["id_hashes"] is None else _decode_array(record["id_hashes"], "<u8").reshape(len(indices)),
        names,
        np.array(record["is_measurement"], bool).reshape(len(names)),
        _decode_array(record["cell_hashes"], "<u4").reshape(len(indices), len(names)),
        _decode_array(record["checksums"], "<u4").reshape(len(indices)),
    )


def _encode_array(array: np.ndarray, dtype: str) -> str:
    return base64.b64encode(array.astype(dtype).tobytes()).decode()


def _decode_array(text: str, dtype: str) -> np.ndarray:
    return np.frombuffer(base64.b64decode(text), dtype)
