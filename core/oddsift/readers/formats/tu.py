"""A TU collection: one list of edges for all graphs, with companion files that have one line per node or graph."""

import io
from pathlib import Path

import numpy as np

from oddsift.errors import OddsiftError
from oddsift.readers.context import ReadContext, translate_parser_errors
from oddsift.readers.layouts.edges import Network
from oddsift.readers.layouts.items import FileItems
from oddsift.readers.layouts.reshaping import group_rows_by_item
from oddsift.readers.layouts.values import to_text_array
from oddsift.readers.sources import read_text

_USED_SUFFIXES = ("A.txt", "graph_indicator.txt", "node_labels.txt", "graph_labels.txt")


def read_collection(path: Path, context: ReadContext) -> FileItems[Network]:
    stem = path.name.removesuffix("A.txt")

    def read_lines(suffix: str, expected_count: int | None = None) -> list[str]:
        file = path.with_name(stem + suffix)
        lines = read_text(file, context).replace(" ", "").split() if file.exists() else []
        if lines and expected_count is not None and len(lines) != expected_count:
            raise OddsiftError(
                f"“{file.name}” has {len(lines):,} lines for {expected_count:,}, so it may be cut short."
            )
        return lines

    with translate_parser_errors("a TU collection"):
        edges = np.loadtxt(io.StringIO(read_text(path, context)), np.int64, delimiter=",", ndmin=2) - 1
        graph_numbers, graph_indices = np.unique(
            np.array(read_lines("graph_indicator.txt"), np.int64), return_inverse=True
        )
        if edges.shape[1] != 2 or edges.min() < 0 or (graph_indices[edges[:, 0]] != graph_indices[edges[:, 1]]).any():
            raise OddsiftError("An edge in it does not join two nodes of one graph, so it is damaged.")
    networks = _split_networks(edges, graph_indices, np.array(read_lines("node_labels.txt", len(graph_indices))))
    classes = read_lines("graph_labels.txt", len(networks))
    for other in sorted(path.parent.iterdir()):
        if other.name.startswith(stem) and other.name.removeprefix(stem) not in _USED_SUFFIXES:
            context.skip(other.name, "only edges, node labels and graph labels are used")
    return FileItems(
        networks, [str(number) for number in graph_numbers], {"class": to_text_array(classes)} if classes else {}
    )


def _split_networks(edges: np.ndarray, graph_indices: np.ndarray, labels: np.ndarray) -> list[Network]:
    members = group_rows_by_item(graph_indices)
    local_indices = np.empty(len(graph_indices), np.int64)
    for nodes in members:
        local_indices[nodes] = np.arange(len(nodes))
    edge_rows = group_rows_by_item(graph_indices[edges[:, 0]])
    edge_rows += [np.zeros(0, int)] * (len(members) - len(edge_rows))
    return [
        Network(
            [str(index) for index in range(len(nodes))],
            local_indices[edges[rows]],
            np.ones(len(rows)),
            attributes={"type": labels[nodes].tolist()} if len(labels) else {},
        )
        for nodes, rows in zip(members, edge_rows, strict=True)
    ]
