import networkx as nx
import numpy as np
import pytest

from oddsift.errors import OddsiftError
from oddsift.readers import read
from reader_samples import assert_is_graph, format_import_log, read_lines, write_text_file

WRITERS = {
    "graphml": nx.write_graphml,
    "gexf": nx.write_gexf,
    "gml": nx.write_gml,
    "net": nx.write_pajek,
    "edgelist": nx.write_edgelist,
    "txt": nx.write_weighted_edgelist,
    "csv": lambda graph, path: nx.to_pandas_edgelist(graph).to_csv(path, index=False),
    "tsv": lambda graph, path: nx.to_pandas_adjacency(graph).to_csv(path, sep="\t"),
}


def build_random_graph(seed, directed=False, name="n{}".format):
    graph = nx.gnp_random_graph(12, 0.4, seed, directed)
    nx.add_path(graph, range(12))  # a list of edges cannot hold a lone node
    graph = nx.relabel_nodes(graph, name)
    nx.set_edge_attributes(graph, {edge: 0.5 + index for index, edge in enumerate(graph.edges)}, "weight")
    return graph


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("name", ["n{}".format, int])
def test_a_directory_of_graphs_agrees_with_networkx(tmp_path, suffix, directed, name):
    graphs = [build_random_graph(seed, directed, name) for seed in range(3)]
    for number, graph in enumerate(graphs):
        WRITERS[suffix](graph, tmp_path / f"g{number}.{suffix}")
    for actual, graph in zip(read(tmp_path).content.graphs, graphs, strict=True):
        assert_is_graph(actual, graph)


def test_a_single_graph_has_its_nodes_as_items(tmp_path):
    nx.write_graphml(nx.karate_club_graph(), tmp_path / "club.graphml")
    dataset = read(tmp_path / "club.graphml")
    assert_is_graph(dataset.content.graph, nx.karate_club_graph())
    assert (len(dataset), dataset.columns["club"][0]) == (34, "Mr. Hi")


def test_labels_that_repeat_are_types(tmp_path):
    for number, atoms in enumerate(["CCO", "CNO", "CCCN"]):
        graph = nx.path_graph(len(atoms))
        nx.set_node_attributes(graph, dict(enumerate(atoms)), "label")
        nx.write_graphml(graph, tmp_path / f"{number}.graphml")
    second = read(tmp_path).content.graphs[1]
    assert (second.nodes, second.labels) == (("0", "1", "2"), ("C", "N", "O"))


def test_pajek_with_gaps_and_implied_vertices(tmp_path):
    gaps = read(
        write_text_file(tmp_path / "g.net", ["*Vertices 3", '1 "a b"', '5 "c"', "9", "*Edges", "1 5", "5 9 2.5"])
    )
    assert_is_graph(gaps.content.graph, nx.Graph([("a b", "c"), ("c", "9", {"weight": 2.5})]))
    implied = read(write_text_file(tmp_path / "g.net", ["*Vertices 4", "*Arcslist", "1 2 3"]))
    assert_is_graph(implied.content.graph, nx.DiGraph({1: [2, 3], 4: []}))


def test_parallel_edges_add_up_but_both_directions_count_once(tmp_path):
    parallel = read_lines(tmp_path, ["a b", "a b", "b c"], kind="graphs")
    assert_is_graph(parallel.content.graph, nx.Graph([("a", "b", {"weight": 2}), ("b", "c")]))
    mirrored = read_lines(tmp_path, ["a b", "b a", "b c", "c b"], kind="graphs")
    assert_is_graph(mirrored.content.graph, nx.Graph([("a", "b"), ("b", "c")]))


def test_a_tu_collection(tmp_path):
    parts = {
        "A": "1, 2|2, 1|3, 5|5, 3",
        "graph_indicator": "1|1|2|2|2|3",
        "node_labels": "0|1|0|0|2|1",
        "graph_labels": "1|-1|1",
    }
    for part, text in parts.items():
        write_text_file(tmp_path / f"SET_{part}.txt", text.split("|"))
    dataset = read(tmp_path)
    assert [graph.edges.tolist() for graph in dataset.content.graphs] == [[[0, 1]], [[0, 2]], []]
    assert dataset.content.graphs[1].labels == ("0", "0", "2")
    assert list(dataset.columns["class"]) == ["1", "-1", "1"]


def test_an_array_of_adjacency_matrices():
    graphs = [build_random_graph(seed, name=int) for seed in range(3)]
    assert_is_graph(read(np.stack([nx.to_numpy_array(graph) for graph in graphs])).content.graphs[2], graphs[2])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_xml_entities_are_not_expanded(tmp_path, encoding):
    other = write_text_file(tmp_path / "other.txt", "private")
    text = (
        f'<!DOCTYPE g [<!ENTITY e SYSTEM "{other.as_uri()}">]><graphml><graph><node id="a">&e;</node></graph></graphml>'
    )
    with pytest.raises(OddsiftError, match="entities"):
        read(write_text_file(tmp_path / "g.graphml", text, encoding))


def test_several_graphs_in_one_table_under_a_title(tmp_path):
    graphs = {name: build_random_graph(seed) for seed, name in enumerate("xyz")}
    rows = [f"{weight},{name},{b},{a}" for name, graph in graphs.items() for a, b, weight in graph.edges(data="weight")]
    dataset = read_lines(tmp_path, ["Contacts", "Weight,Network,Target,Source", *rows])
    assert list(dataset.ids) == list(graphs)
    assert_is_graph(dataset.content.graphs[1], graphs["y"])


@pytest.mark.parametrize("options", [{}, {"kind": "graphs"}])
def test_a_sample_sheet_among_graphs_is_no_graph(tmp_path, options):
    for number in range(4):
        WRITERS["txt"](build_random_graph(number), tmp_path / f"g{number}.txt")
    write_text_file(tmp_path / "mice.csv", ["mouse,strain,sex", *(f"g{number},B6,male" for number in range(4))])
    dataset = read(tmp_path, options)
    assert (len(dataset), [entry.name for entry in dataset.receipt.skipped]) == (4, ["mice.csv"])


@pytest.mark.parametrize("name", ["g.edgelist", "g.txt"])
@pytest.mark.parametrize("rule", ["------ ------ ------", "--------------------", "====== ====== ======"])
def test_a_rule_under_the_header_is_no_edge(tmp_path, name, rule):
    graph = build_random_graph(0)
    lines = ["source target weight", rule, *(f"{a} {b} {weight}" for a, b, weight in graph.edges(data="weight"))]
    assert_is_graph(read(write_text_file(tmp_path / name, lines)).content.graph, graph)


@pytest.mark.parametrize(("word", "directed"), [("inhibits", True), ("Undirected", False)])
def test_a_column_of_types_decides_the_direction_only_if_it_names_one(tmp_path, word, directed):
    edges = [f"{ends[0]},{ends[1]},{2 + index},{word}" for index, ends in enumerate(["ab", "ba", "bc", "cd", "da"])]
    dataset = read_lines(tmp_path, ["source,target,papers,type", *edges])
    assert dataset.content.graph.directed == directed
    assert "weights of the edges are the column “papers”" in format_import_log(dataset)
