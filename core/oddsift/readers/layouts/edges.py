"""Lists of edges, in the cells of a text file or of a block."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsift.errors import OddsiftError
from oddsift.readers import limits
from oddsift.readers.context import ReadContext
from oddsift.readers.grid.cells import EMPTY, NUMBER, TEXT, Grid
from oddsift.readers.grid.numbers import match_pattern
from oddsift.readers.layouts.evidence import is_nearly_monotone, is_path
from oddsift.wording import format_count

_ENDPOINT_HEADERS = (
    *(("source", "target"), ("from", "to"), ("src", "dst"), ("node1", "node2"), ("node_1", "node_2")),
    *(("node a", "node b"), ("node_a", "node_b"), ("protein1", "protein2")),
)
_MAX_COLUMN_COUNT = 12
WEIGHT_NAMES = ("weight", "value", "strength", "count", "score", "w")


@dataclass(frozen=True, eq=False)
class Network:
    """A graph as read: edges may repeat, and attributes have no roles yet."""

    nodes: Sequence[str]
    edges: np.ndarray  # (edges, 2) indices into `nodes`
    weights: np.ndarray
    directed: bool = False
    attributes: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by lower-case name; "" where missing

    def __post_init__(self) -> None:
        limits.NODES.check(len(self.nodes))
        if not self.nodes:
            raise OddsiftError("Its graph has no nodes.")
        if not np.isfinite(self.weights).all():
            raise OddsiftError("The weight of an edge is not a number. Mend it, or remove the edge.")

    @classmethod
    def from_edges(
        cls, nodes: Mapping[str, Mapping[str, str]], edges: Sequence[tuple[str, str, float]], directed: bool
    ) -> Network:
        """Build from each node's attributes and (source, target, weight) tuples. An edge may imply its nodes."""
        index_by_name = {name: index for index, name in enumerate(nodes)}
        endpoints = [index_by_name.setdefault(name, len(index_by_name)) for edge in edges for name in edge[:2]]
        keys = {key for attributes in nodes.values() for key in attributes}
        attributes = {key.lower(): [nodes.get(name, {}).get(key, "") for name in index_by_name] for key in sorted(keys)}
        weights = np.array([edge[2] for edge in edges], float)
        return cls(list(index_by_name), np.array(endpoints, np.int64).reshape(-1, 2), weights, directed, attributes)

    @classmethod
    def from_networkx(cls, graph: Any) -> Network:
        """Build from a networkx `graph`, applying the file's attribute defaults."""
        node_default, edge_default = (graph.graph.get(f"{part}_default", {}) for part in ("node", "edge"))
        nodes = {
            str(node): {
                key: str(value) for key, value in (node_default | data).items() if not isinstance(value, dict | list)
            }
            for node, data in graph.nodes(data=True)
        }
        edges = [
            (str(source), str(target), get_edge_weight(edge_default | data))
            for source, target, data in graph.edges(data=True)
        ]
        return cls.from_edges(nodes, edges, graph.is_directed())


def reverse_edges(edges: Sequence[tuple[str, str, float]]) -> list[tuple[str, str, float]]:
    """Return the reverse of each edge except self-loops, to represent undirected edges in a directed graph."""
    return [(target, source, weight) for source, target, weight in edges if source != target]


def get_edge_weight(attributes: Mapping[str, Any]) -> float:
    """Return the attribute `weight`, which must be numeric, or else the first numeric one of WEIGHT_NAMES, or 1."""
    lowered = {name.lower(): value for name, value in attributes.items()}
    if "weight" in lowered:
        return float(lowered["weight"])
    values = (str(lowered[name]) for name in WEIGHT_NAMES if name in lowered)
    return next((float(value) for value in values if re.fullmatch(r"-?\d+\.?\d*(e[-+]?\d+)?", value)), 1.0)


def find_endpoint_columns(headings: Sequence[str]) -> list[int]:
    """Return the indices of the source and target columns by their headings, or an empty list."""
    names = [name.lower().lstrip("# ") for name in headings[:_MAX_COLUMN_COUNT]]
    return next(
        (
            [names.index(endpoint) for endpoint in endpoints]
            for endpoints in _ENDPOINT_HEADERS
            if set(endpoints) <= set(names)
        ),
        [],
    )


def _find_edge_rows(grid: Grid) -> np.ndarray:
    rows = np.flatnonzero(grid.types.any(axis=1) & ~_get_separator_row_mask(grid))
    text_rows = rows[grid.types[rows, 0] == TEXT]
    comments = text_rows[match_pattern(grid.text(text_rows, 0), "^[#%]")]
    return np.setdiff1d(rows, comments, assume_unique=True)


def _get_separator_row_mask(grid: Grid) -> np.ndarray:
    """Return a mask, true for each row that is a line of dashes, as typed under a header."""
    separator_mask = grid.types[:, 0] < NUMBER
    separator_mask[separator_mask] = match_pattern(grid.text(np.flatnonzero(separator_mask), 0), r"^[-=_+:–—─ ]{2,}$")
    return separator_mask


def is_edge_list(grid: Grid, is_requested: bool, context: ReadContext) -> bool:
    """Return whether `grid` is a headerless edge list, in which a first row of text is an edge too.

    `is_requested` is true if the user chose the kind graphs, which leaves only the choice of a list or a matrix.
    """
    if grid.width < 2 or not len(rows := _find_edge_rows(grid.pick(slice(0, 20_000)))):
        return False
    if grid.width <= _MAX_COLUMN_COUNT and any(find_endpoint_columns(grid.get_row_text(row)) for row in rows[:20]):
        return False  # it has a header, and is read as any other block
    width = int(grid.types[rows].any(axis=0).sum())
    if is_requested:
        is_list = (width <= 3 and len(rows) != width) or width < min(8, len(rows) - 1)
        return is_list and not is_side_table(grid.pick(rows), context)
    if width > 3 or not context.is_multi_file or len(rows) < 4 or not has_overlapping_endpoints(grid.pick(rows)):
        return False
    endpoints, node_count = grid.numbers[rows, :2], len(grid.text(rows, slice(0, 2)).unique())
    if np.isnan(endpoints).any():
        return node_count > 4
    is_dense = node_count > 0.6 * (endpoints.max() + 1) and endpoints.min() in (0, 1, 2, 3)
    return is_dense and not is_nearly_monotone(endpoints[:, 0]) and not is_path(endpoints)


def is_side_table(cells: Grid, context: ReadContext) -> bool:
    """Return whether `cells` is an annotation table among graph files: unique first names, no shared endpoints."""
    if not context.is_multi_file or cells.width < 2 or has_overlapping_endpoints(cells):
        return False
    return bool((cells.types[:, :3] == TEXT).any()) and len(cells.get_column_text(0).unique()) == cells.height


def has_overlapping_endpoints(cells: Grid) -> bool:
    """Return whether the first two columns share node names and hold no fractional numbers."""
    if (cells.numbers[:, :2] % 1 > 0).any():
        return False
    sources, targets = (cells.get_column_text(column).unique() for column in (0, 1))
    return pc.is_in(sources, targets).true_count > 0.2 * min(len(sources), len(targets))


def parse_edge_list(grid: Grid, context: ReadContext) -> Network:
    rows = _find_edge_rows(grid)
    if grid.width < 2 or not len(rows):
        raise OddsiftError("It lists no edges. Each line needs two nodes, and perhaps a weight.")
    first = [name.lower() for name in grid.get_row_text(rows[0])]
    text_over_numbers = (grid.types[rows[0]] == TEXT) & (grid.types[rows[1:]] >= NUMBER).all(axis=0)
    has_header = bool(find_endpoint_columns(first)) or (len(rows) > 2 and text_over_numbers[: min(grid.width, 3)][-1])
    has_header = bool(context.options.get("header_row", has_header))
    if has_header:
        return parse_edge_columns(grid.pick(rows[1:]), first, context)
    return parse_edge_columns(grid.pick(rows), [], context)


def parse_edge_columns(cells: Grid, headings: Sequence[str], context: ReadContext) -> Network:
    """Endpoints are the named columns, or else the first two. A row with one node gives an isolated node."""
    cells = cells.pick(~_get_separator_row_mask(cells))
    if endpoints := find_endpoint_columns(headings):
        order = endpoints + [index for index in range(len(headings)) if index not in endpoints]
        cells, headings = cells.pick(columns=order), [headings[index] for index in order]
    integer_mask = (cells.types == NUMBER) & (cells.numbers % 1 == 0) & (np.abs(cells.numbers) < 2**53)
    cells = replace(cells, text_indices=np.where(integer_mask, -1, cells.text_indices))  # 7, 7.0 and 7e0 are one node
    isolated_mask = cells.types[:, 1] == EMPTY
    if (cells.ends_mid_line and isolated_mask[-1:].any()) or not cells.height or not cells.types[:, 0].all():
        raise OddsiftError("An edge in it lacks a node, so it may be cut short. Each line needs two nodes.")
    names = pa.concat_arrays(
        [cells.text(~isolated_mask, slice(0, 2)), cells.text(isolated_mask, 0)]
    ).dictionary_encode()
    edges = names.indices.to_numpy()[: 2 * int((~isolated_mask).sum())].reshape(-1, 2).astype(np.int64)
    lowered = [name.lower() for name in headings]
    column = next((lowered.index(name) for name in WEIGHT_NAMES if name in lowered), 2)
    weights = cells.numbers[~isolated_mask, column] if column < cells.width else np.full(len(edges), np.nan)
    if 0 < (missing_count := int(np.isnan(weights).sum())) < len(edges):
        context.note(f"Given the weight 1, for lack of one: {format_count(missing_count, 'edge')}.", True)
    weights = np.nan_to_num(weights, nan=1.0)
    if missing_count < len(edges) and column < len(headings):
        context.note(f"The weights of the edges are the column “{headings[column]}”.")
    types = cells.get_column_text(lowered.index("type")).unique().to_pylist() if "type" in lowered else []
    declared_types = {text.lower() for text in types} & {
        "directed",
        "undirected",
    }  # as Gephi has it; others say “inhibits”
    directed = "directed" in declared_types if declared_types else _has_directions(edges, weights)
    context.note(f"The list of edges was read as {'directed' if directed else 'undirected'}.")
    return Network(names.dictionary.to_pylist(), edges, weights, directed)


def _has_directions(edges: np.ndarray, weights: np.ndarray) -> bool:
    """Return whether some edges are listed in both directions, but not all, or not with equal weights."""
    non_loop_mask = edges[:, 0] != edges[:, 1]
    size = edges.max(initial=0) + 1
    forward_keys, reverse_keys = edges[non_loop_mask] @ [size, 1], edges[non_loop_mask] @ [1, size]
    if not np.isin(forward_keys, reverse_keys).any():
        return False
    forward_order, reverse_order = np.argsort(forward_keys, kind="stable"), np.argsort(reverse_keys, kind="stable")
    return not (
        np.array_equal(forward_keys[forward_order], reverse_keys[reverse_order])
        and np.allclose(weights[non_loop_mask][forward_order], weights[non_loop_mask][reverse_order])
    )
