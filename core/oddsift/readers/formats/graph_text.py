"""GML, Pajek and lists of edges."""

import re
from pathlib import Path

from oddsift.errors import OddsiftError
from oddsift.readers import limits
from oddsift.readers.context import ReadContext, translate_parser_errors
from oddsift.readers.grid.splitting import split_text
from oddsift.readers.layouts.edges import Network, parse_edge_list, reverse_edges
from oddsift.readers.layouts.items import FileItems
from oddsift.readers.sources import read_text

_TOKEN = re.compile(r'"([^"]*)"|(\S+)')
_BARE_EXPONENT = re.compile(r'("[^"]*")|(?<![\w.])(\d+)([eE][-+]?\d+)\b')


def read_gml(path: Path, context: ReadContext) -> FileItems[Network]:
    import networkx as nx

    text = read_text(path, context)
    with translate_parser_errors("GML"):
        if not re.search(r"\bmultigraph\s+1", text):  # or networkx would refuse an edge that is given twice
            text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", re.sub(r"\bmultigraph\s+0", "", text), count=1)
        # networkx would read 5e-05 as the number 5 and an attribute e.
        text = _BARE_EXPONENT.sub(lambda match: match[1] or f"{match[2]}.0{match[3]}", text)
        return FileItems([Network.from_networkx(nx.parse_gml(text.splitlines(), label=None))])


def read_edge_list(path: Path, context: ReadContext) -> FileItems[Network]:
    # networkx writes each edge's attributes as a dictionary.
    text = re.sub(r"\{[^}\n]*'weight': (?:np\.\w+\()?([^,})]+).*\}|\{.*\}", r"\1", read_text(path, context))
    context.trace.grid = grid = split_text(text.encode(), context)
    return FileItems([parse_edge_list(grid, context)])


def read_pajek(path: Path, context: ReadContext) -> FileItems[Network]:
    pajek = _Pajek()
    for number, line in enumerate(read_text(path, context).splitlines(), 1):
        if number % 20_000 == 0:
            context.progress("Reading the graph")
        try:
            pajek.parse_line([quoted or bare for quoted, bare in _TOKEN.findall(line)])
        except (ValueError, IndexError) as error:
            raise OddsiftError(f"Line {number:,} is not Pajek, so it may be damaged or cut short.") from error
    if len(pajek.relations) > 1:
        context.note(f"Its {len(pajek.relations)} relations were read as one graph.", True)
    return FileItems([pajek.build_network()])


class _Pajek:
    """Vertices may be numbered with gaps, lack labels, or be implied by their count alone."""

    def __init__(self) -> None:
        self.section, self.vertex_count, self.first_mode_count = "", 0, 0
        self.relations: set[str] = set()
        self.matrices: list[list[float]] = []
        self.nodes: dict[str, dict[str, str]] = {}
        self.edges: list[tuple[str, str, float]] = []
        self.arcs: list[tuple[str, str, float]] = []

    def parse_line(self, tokens: list[str]) -> None:
        if not tokens or tokens[0].startswith("%"):
            return
        if tokens[0].startswith("*"):
            if tokens[0].lower() == "*network" and self.vertex_count:
                raise OddsiftError("It holds several networks. Save each to a file of its own, in one folder.")
            # The partitions and vectors of a project file have a “*Vertices” line of their own.
            self.section = "other" if tokens[0].lower() == "*vertices" and self.vertex_count else tokens[0].lower()
            if self.section == "*vertices":
                self.vertex_count = int(tokens[1])
                self.first_mode_count = int(tokens[2]) if len(tokens) > 2 and tokens[2].isdecimal() else 0
                limits.NODES.check(self.vertex_count)
            elif self.section == "*matrix":
                self.matrices.append([])
            self.relations.update(token for token in tokens[1:2] if token.startswith(":"))
        elif self.section == "*vertices":
            self.nodes[str(int(tokens[0]))] = {"label": tokens[1]} if len(tokens) > 1 else {}
        elif self.section == "*matrix":
            self.matrices[-1] += map(float, tokens)
        elif self.section in ("*edges", "*arcs", "*edgeslist", "*arcslist"):
            if tokens[0].endswith(":"):  # the line names its own relation
                self.relations.add(f":{tokens.pop(0)[:-1]}")
            links = self.arcs if self.section.startswith("*arcs") else self.edges
            is_adjacency_list = self.section.endswith("list")
            weight = float(tokens[2]) if not is_adjacency_list and len(tokens) > 2 and not tokens[2].isalpha() else 1.0
            links += [
                (str(int(tokens[0])), str(int(end)), weight)
                for end in (tokens[1:] if is_adjacency_list else [tokens[1]])
            ]

    def build_network(self) -> Network:
        if not self.vertex_count:
            raise OddsiftError("It has no line “*Vertices”, so it is not a Pajek file.")
        has_arcs = bool(self.arcs)
        for matrix in self.matrices:
            self._add_matrix_edges(matrix)
        declared_names = self.nodes.keys() | {end for link in self.edges + self.arcs for end in link[:2]}
        unlisted = [str(number) for number in range(1, self.vertex_count + 1) if str(number) not in declared_names]
        names = sorted([*declared_names, *unlisted[: max(0, self.vertex_count - len(declared_names))]], key=int)
        directed = has_arcs or set(self.arcs) != {(target, source, weight) for source, target, weight in self.arcs}
        edges = [*self.edges, *self.arcs, *(reverse_edges(self.edges) if directed else ())]
        return Network.from_edges({name: self.nodes.get(name, {}) for name in names}, edges, directed)

    def _add_matrix_edges(self, cells: list[float]) -> None:
        """In a network of two modes, the rows are the first mode's vertices and the columns are the others."""
        height, width = self.first_mode_count or self.vertex_count, self.vertex_count - self.first_mode_count
        if len(cells) != height * width:
            raise OddsiftError(f"Its matrix has {len(cells):,} cells for {height:,} by {width:,} vertices. Mend it.")
        links = self.edges if self.first_mode_count else self.arcs
        for index, weight in enumerate(cells):
            if weight:
                links.append((str(index // width + 1), str(index % width + self.first_mode_count + 1), weight))
