"""Summarises a Dataset as JSON-serialisable values."""

from collections.abc import Callable
from typing import Any

import numpy as np

from oddsift.data import Curves, Dataset, Distances, Graphs, Images, Nodes, Shapes, Table


def _compute_median_length(sequences: Any) -> int:
    return int(np.median([len(sequence) for sequence in sequences]))


_DETAILS: dict[type, Callable[[Any], dict[str, Any]]] = {
    Table: lambda table: {
        "measurements": list(table.names),
        "categories": list(table.levels),
        "missing": int(np.isnan(table.values).sum()),
    },
    Curves: lambda curves: {
        "points": len(curves.axis),
        "channels": list(curves.channels),
        "axis": {"label": curves.axis_label, "from": float(curves.axis[0]), "to": float(curves.axis[-1])},
        "missing": int(np.isnan(curves.values).sum()),
    },
    Shapes: lambda shapes: {
        "points": _compute_median_length(shapes.points),
        "dimensions": shapes.points[0].shape[1],
        "closed": shapes.closed,
        "landmarks": shapes.landmarks,
    },
    Images: lambda images: {"scale": {"low": images.low, "high": images.high}},
    Graphs: lambda graphs: {
        "nodes": _compute_median_length(graph.nodes for graph in graphs.graphs),
        "edges": _compute_median_length(graph.edges for graph in graphs.graphs),
    },
    Nodes: lambda nodes: {"nodes": len(nodes.graph.nodes), "edges": len(nodes.graph.edges)},
    Distances: lambda distances: {},
}


def describe(dataset: Dataset) -> dict[str, Any]:
    """Return the `inspect --json` output. Counts of points, nodes and edges are medians where items differ."""
    return {
        "name": dataset.source.name,
        "sha256": dataset.source.sha256,
        "kind": dataset.kind,
        "items": len(dataset),
        "measurements": [],
        "points": None,
        **next(details for content_type, details in _DETAILS.items() if isinstance(dataset.content, content_type))(
            dataset.content
        ),
        "id": next((name for name, role in dataset.roles.items() if role == "id"), None),
        "annotations": dataset.annotations,
        "skipped": [{"name": entry.name, "why": entry.why} for entry in dataset.receipt.skipped],
        "notes": [note.text for note in dataset.receipt.notes],
        "warnings": [note.text for note in dataset.receipt.notes if note.warning],
    }
