"""GraphML and GEXF, by networkx. It needs a flat graph with one edge type, so the XML is normalised first."""

import io
from copy import deepcopy
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

import networkx as nx

from oddsift.errors import OddsiftError
from oddsift.readers.context import ReadContext, translate_parser_errors
from oddsift.readers.formats.safe_xml import parse_xml
from oddsift.readers.layouts.edges import Network
from oddsift.readers.layouts.items import FileItems
from oddsift.readers.sources import read_bytes


def read_graphml(path: Path, context: ReadContext) -> FileItems[Network]:
    with translate_parser_errors("GraphML"):
        root = _parse_root(path, context)
        for key in root.findall("key"):
            key.attrib.setdefault("attr.name", key.attrib["id"])
            key.set("attr.type", "string")  # a value that is not of its declared type is no reason to refuse
        for graph in root.findall("graph"):
            nodes, edges = list(graph.iter("node")), list(graph.iter("edge"))
            is_directed_by_default = graph.get("edgedefault") == "directed"
            directed = [
                edge.attrib.pop("directed", str(is_directed_by_default)).lower() in ("true", "1") for edge in edges
            ]
            for node in nodes:  # a group's members are nodes like any other
                node[:] = node.findall("data")
                node.attrib.pop("yfiles.foldertype", None)
            graph[:] = [*nodes, *_unify_edge_directions(edges, directed, context)]
            graph.set("edgedefault", "directed" if any(directed or [is_directed_by_default]) else "undirected")
        reader = nx.readwrite.graphml.GraphMLReader(force_multigraph=True)
        root.set("xmlns", reader.NS_GRAPHML)
        return FileItems([Network.from_networkx(graph) for graph in reader(string=tostring(root))])


def read_gexf(path: Path, context: ReadContext) -> FileItems[Network]:
    with translate_parser_errors("GEXF"):
        root = _parse_root(path, context)
        graph = root.findall("graph")[0]
        edges, default_type = graph.findall(".//edge"), graph.get("defaultedgetype", "undirected")
        directed = [edge.attrib.pop("type", default_type) == "directed" for edge in edges]
        for group in graph.findall("attributes"):
            if group.attrib.pop("mode", "") == "dynamic":
                context.note("Attributes that change over time were read at their last value.", True)
        graph[:] = [part for part in graph if part.tag != "edges"] + [Element("edges")]
        graph[-1].extend(_unify_edge_directions(edges, directed, context))
        graph.attrib = {
            "defaultedgetype": "directed" if any(directed or [default_type == "directed"]) else "undirected"
        }
        root.set("xmlns", "http://www.gexf.net/1.2draft")
        return FileItems([Network.from_networkx(nx.read_gexf(io.BytesIO(tostring(root))))])


def _parse_root(path: Path, context: ReadContext) -> Element:
    root = parse_xml(read_bytes(path, context), context)
    if root.find("graph") is None:
        raise OddsiftError("It is XML, but holds no graph.")
    return root


def _unify_edge_directions(edges: list[Element], directed: list[bool], context: ReadContext) -> list[Element]:
    """Return `edges`, plus reversed undirected ones if others are directed. Unique ids stop networkx merging them."""
    edges = list(edges)
    if any(directed) and not all(directed):
        context.note("Only some edges have a direction; the others were read as running both ways.")
        for edge in [edge for edge, has_direction in zip(edges, directed, strict=True) if not has_direction]:
            if edge.attrib["source"] != edge.attrib["target"]:
                edges.append(deepcopy(edge))
                edges[-1].attrib.update(source=edge.attrib["target"], target=edge.attrib["source"])
    for number, edge in enumerate(edges):
        edge.set("id", str(number))
    return edges
