"""Networks as read -> a collection of graphs, or one graph whose nodes are the items."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from oddsift.data import Graph, Graphs, Nodes
from oddsift.errors import OddsiftError
from oddsift.readers.context import ReadContext
from oddsift.readers.grid.block import Block
from oddsift.readers.layouts.distances import find_square_matrix
from oddsift.readers.layouts.edges import Network, find_endpoint_columns, is_side_table, parse_edge_columns
from oddsift.readers.layouts.items import FileItems, Items, build_annotated_items, build_ids_and_columns, collect_parts
from oddsift.readers.layouts.reshaping import find_first_rows, group_rows_by_item
from oddsift.readers.layouts.values import extract_ids, to_text_array
from oddsift.wording import format_count

_GRAPH_COLUMN = re.compile(r"(graph|network|sample|subject)([ _.]?(id|name))?", re.IGNORECASE)
_TYPE_ATTRIBUTES = ("element", "atom", "symbol", "type", "label")
_NAME_ATTRIBUTES = ("name", "label")


def from_block(block: Block, context: ReadContext) -> FileItems[Network]:
    square = None if find_endpoint_columns(block.headings) else find_square_matrix(block)
    if square is not None:
        if (empty_count := int(np.isnan(square.matrix).sum())) > 0:
            context.note(f"Read as no edge: {format_count(empty_count, 'cell')} without a number.")
        return FileItems([_convert_adjacency_matrix(square.matrix, square.names)])
    is_list = 2 <= len(block.names) <= 3 and not is_side_table(block.cells, context)
    if not is_list and not find_endpoint_columns(block.headings):
        raise OddsiftError("It is neither a square matrix nor a list of edges. Choose another kind of data.")
    key = next((index for index, name in enumerate(block.headings) if _GRAPH_COLUMN.fullmatch(name)), None)
    if key is None or not find_endpoint_columns(block.headings):
        return FileItems([parse_edge_columns(block.cells, block.headings, context)])
    others, codes = block.select_columns([index for index in range(len(block.names)) if index != key]), block.codes(key)
    networks = [
        parse_edge_columns(others.cells.pick(rows), others.headings, context) for rows in group_rows_by_item(codes)
    ]
    return FileItems(networks, extract_ids(block.select_rows(find_first_rows(codes)), key, context))


def from_array(array: np.ndarray, context: ReadContext) -> FileItems[Network]:
    if array.shape[1] != array.shape[2]:
        raise OddsiftError("An array of graphs must be (items, nodes, nodes).")
    return FileItems([_convert_adjacency_matrix(matrix, ()) for matrix in array])


def _convert_adjacency_matrix(matrix: np.ndarray, names: Sequence[str]) -> Network:
    matrix = np.nan_to_num(matrix)
    is_triangular = not np.tril(matrix, -1).any() or not np.triu(matrix, 1).any()
    is_symmetric = np.allclose(matrix, matrix.T)
    edges = np.argwhere(np.triu(matrix) if is_symmetric else matrix)
    nodes = names if len(set(names)) == len(matrix) else [str(index) for index in range(len(matrix))]
    return Network(nodes, edges, matrix[edges[:, 0], edges[:, 1]], directed=not (is_symmetric or is_triangular))


def assemble_items(items_by_file: Mapping[str, FileItems[Network]], context: ReadContext) -> Items:
    networks = collect_parts(items_by_file)
    name_attribute, type_attribute = _find_attribute_roles(networks)
    graphs = []
    for index, network in enumerate(networks):
        context.progress("Reading graphs", index / len(networks))
        graphs.append(_build_graph(network, name_attribute, type_attribute))
    for attribute, role in ((name_attribute, "names"), (type_attribute, "types")):
        if attribute:
            context.note(f"The nodes' {role} are taken from their attribute “{attribute}”.")
    if merged_count := sum(
        len(network.edges) - len(graph.edges) for network, graph in zip(networks, graphs, strict=True)
    ):
        context.note(f"Merged with another between the same nodes: {format_count(merged_count, 'edge')}.")
    if len(graphs) > 1:
        return build_annotated_items(Graphs(tuple(graphs)), *build_ids_and_columns(items_by_file))
    context.note("There is a single graph, so its nodes are the items.")
    attributes = {key: to_text_array(values) for key, values in networks[0].attributes.items() if key != name_attribute}
    columns = pd.DataFrame(attributes, index=pd.RangeIndex(len(graphs[0].nodes)))
    return build_annotated_items(Nodes(graphs[0]), pd.Index(to_text_array(graphs[0].nodes)), columns)


def _find_attribute_roles(networks: Sequence[Network]) -> tuple[str, str]:
    """Return the keys of the node name attribute and the node type attribute; either may be empty."""

    def get_values(key: str) -> list[Sequence[str]]:
        values_by_network = [network.attributes[key] for network in networks if key in network.attributes]
        return values_by_network if 2 * len(values_by_network) > len(networks) else []

    def compute_duplicate_fraction(key: str) -> float:
        return sum(len(values) - len(set(values)) for values in get_values(key)) / max(
            1, sum(map(len, get_values(key)))
        )

    name_attribute = next(
        (key for key in _NAME_ATTRIBUTES if get_values(key) and compute_duplicate_fraction(key) < 0.1), ""
    )
    type_attribute = next((key for key in _TYPE_ATTRIBUTES if get_values(key) and key != name_attribute), "")
    return name_attribute, type_attribute


def _build_graph(network: Network, name_attribute: str, type_attribute: str) -> Graph:
    nodes = network.nodes
    if name_attribute in network.attributes:
        named = [name or node for name, node in zip(network.attributes[name_attribute], nodes, strict=True)]
        duplicate_mask = (
            pd.Index(named).duplicated(keep=False) if len(set(named)) < len(named) else [False] * len(named)
        )
        nodes = [
            f"{name} ({node})" if is_duplicate else name
            for name, node, is_duplicate in zip(named, nodes, duplicate_mask, strict=True)
        ]
    labels = network.attributes.get(type_attribute, [""] * len(nodes)) if type_attribute else ()
    return Graph(tuple(nodes), *_merge_parallel_edges(network), network.directed, tuple(labels))


def _merge_parallel_edges(network: Network) -> tuple[np.ndarray, np.ndarray]:
    """Return unique edges and summed weights. An undirected edge listed equally in both directions counts once."""
    size, edges = len(network.nodes), network.edges
    pairs, pair_indices = np.unique((edges if network.directed else np.sort(edges)) @ [size, 1], return_inverse=True)
    backward = (edges[:, 0] > edges[:, 1]) & (not network.directed)
    forward_weights, backward_weights = (
        np.bincount(pair_indices, network.weights * side, len(pairs)) for side in (~backward, backward)
    )
    return np.column_stack(np.divmod(pairs, size)), np.where(
        forward_weights == backward_weights, forward_weights, forward_weights + backward_weights
    ).astype(np.float64)
