"""A summary of a reference's measurements, by which it is matched to new data without being loaded."""

from collections.abc import Mapping
from typing import Any

from oddsift.data import Curves, Dataset, Nodes, Table
from oddsift.data.labels import normalize_column_name

AXIS_TOLERANCE = 0.05  # of its length, at either end: instruments start and stop a few points apart


def compute_signature(dataset: Dataset) -> dict[str, Any]:
    content = dataset.content
    if isinstance(content, Table):
        return {"kind": dataset.kind, "names": list(content.names)}
    if isinstance(content, Curves):
        channels = sorted(content.channels) if len(content.channels) > 1 else []
        return {"kind": dataset.kind, "channels": channels, "axis": content.axis[[0, -1]].tolist()}
    return {"kind": dataset.kind}


def has_same_measurements(dataset: Dataset, signature: Mapping[str, Any]) -> bool:
    if dataset.kind != signature["kind"]:
        return False
    content = dataset.content
    if isinstance(content, Table):  # in a short file a measurement can be constant, and so be read as an annotation
        return set(map(normalize_column_name, signature["names"])) <= set(
            map(normalize_column_name, (*dataset.columns, *content.names))
        )
    if isinstance(content, Curves):
        dataset_signature, (low, high) = compute_signature(dataset), signature["axis"]
        are_ends_close = abs(content.axis[[0, -1]] - [low, high]).max() <= AXIS_TOLERANCE * (high - low)
        return bool(are_ends_close) and dataset_signature["channels"] == signature["channels"]
    return not isinstance(content, Nodes)
