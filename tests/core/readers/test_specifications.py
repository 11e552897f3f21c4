"""The less usual things that a text format's specification allows."""

import networkx as nx
import numpy as np
import pytest

from oddsift.errors import OddsiftError
from oddsift.readers import read
from reader_samples import assert_is_curves, assert_is_graph, format_import_log, write_text_file


def format_jcamp(values, first=1, last=None, **records):
    records = {"TITLE": "t", "FIRSTX": first, "LASTX": last or len(values), "NPOINTS": len(values), **records}
    lines = [f"##{label}={value}" for label, value in records.items()]
    return [*lines, "##XYDATA=(X++(Y..Y))", " ".join(map(str, [first, *values])), "##END="]


@pytest.mark.parametrize(
    "texts", [["1.50E-4", "9.5E-4", "1E-3"], ["1.5e+2", "2e3", "2.5E03"], ["-1.0E-004", "3", "4."]]
)
def test_jcamp_exponents(tmp_path, texts):
    values = np.array([texts], float)
    assert_is_curves(read(write_text_file(tmp_path / "s.jdx", format_jcamp(texts))), [1, 2, 3], values)
    points = ["##TITLE=t", "##XYPOINTS=(XY..XY)", *(f"{x},{text}" for x, text in enumerate(texts))]
    assert_is_curves(read(write_text_file(tmp_path / "s.jdx", points)), [0, 1, 2], values)


def test_jcamp_values_in_the_five_hundreds_are_no_exponents(tmp_path):
    lines = ["##TITLE=t", "##FIRSTX=1", "##LASTX=3", "##NPOINTS=3", "##XYDATA=(X++(Y..Y))", "1E12E13e14"]
    assert_is_curves(read(write_text_file(tmp_path / "s.jdx", lines)), [1, 2, 3], np.array([[512, 513, -514]]))


@pytest.mark.parametrize("record", [".SHIFT REFERENCE", "$OFFSET"])
def test_nmr_spectra_in_different_windows_are_aligned_by_chemical_shift(tmp_path, record):
    for name, top in (("a", 12), ("b", 12.5)):
        shifts = top - np.arange(113) / 8
        reference = top if record == "$OFFSET" else f"(INTERNAL, CDCl3, 3, {shifts[2]})"
        records = {"XUNITS": "HZ", ".OBSERVE FREQUENCY": 400, record: reference}
        write_text_file(
            tmp_path / f"{name}.jdx", format_jcamp(np.exp(-((shifts - 7) ** 2)).round(5), 5601, 1, **records)
        )
    curves = read(tmp_path).content
    np.testing.assert_allclose(curves.values[0], curves.values[1], atol=1e-9)
    assert (curves.axis[curves.values[0, 0].argmax()], curves.axis_label) == (pytest.approx(7), "Chemical shift (ppm)")


ABSORBANCE = np.array([0.05, 0.4, 1.2, 0.1])
SPECTRA = {"ABSORBANCE": ABSORBANCE, "TRANSMITTANCE": 10**-ABSORBANCE, "%T": 100 * 10**-ABSORBANCE}


@pytest.mark.parametrize("modal_quantity", SPECTRA)
def test_transmittance_and_absorbance_are_converted_to_the_commoner(tmp_path, modal_quantity):
    for number, unit in enumerate([*SPECTRA, modal_quantity]):
        write_text_file(tmp_path / f"{number}.jdx", format_jcamp(SPECTRA[unit], YUNITS=unit))
    write_text_file(tmp_path / "other.jdx", format_jcamp(ABSORBANCE, YUNITS="KUBELKA-MUNK"))
    dataset = read(tmp_path)
    assert_is_curves(dataset, [1, 2, 3, 4], np.tile(SPECTRA[modal_quantity], (4, 1)))
    assert "Converted to" in format_import_log(dataset, warnings_only=True)
    assert "other.jdx: it holds kubelka-munk" in format_import_log(dataset)


def test_a_missing_landmark_keeps_its_index(tmp_path):
    rng = np.random.default_rng(0)
    form = rng.uniform(100, 900, 24) + 1j * rng.uniform(100, 900, 24)
    placed = form * rng.uniform(0.8, 1.2, (8, 1)) * np.exp(1j * rng.uniform(0, 1, (8, 1))) + 2000
    points = np.dstack([placed.real, placed.imag])
    typed = points.copy()
    typed[2, 3] = typed[5, 0] = typed[7, 2:] = -1
    lines = [
        line
        for index, specimen in enumerate(typed)
        for line in ("LM=24", *(f"{x} {y}" for x, y in specimen), f"ID=s{index}")
    ]
    dataset = read(write_text_file(tmp_path / "t.tps", lines))
    assert dataset.content.landmarks
    np.testing.assert_allclose(dataset.content.points, points[:7])
    assert "2 missing landmarks (in “s2”, “s5”)" in format_import_log(dataset, warnings_only=True)
    assert [entry.name for entry in dataset.receipt.skipped] == ["s7"]


def read_graph(directory, name, text):
    return read(write_text_file(directory / name, text)).content.graph


def test_gml_exponents(tmp_path):
    nodes = 'node [ id 0 name "5e-05" ] node [ id 1 name "b" ] node [ id 2 name "c" ]'
    edges = "edge [ source 0 target 1 weight 5e-05 ] edge [ source 1 target 2 weight 2.5e-05 ]"
    expected = nx.Graph([("5e-05", "b", {"weight": 5e-05}), ("b", "c", {"weight": 2.5e-05})])
    assert_is_graph(read_graph(tmp_path, "g.gml", f"graph [ {nodes} {edges} ]"), expected)


def format_graphml(keys, content, default="undirected"):
    namespaces = 'xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="http://www.yworks.com/xml/graphml"'
    return f'<graphml {namespaces}>{keys}<graph edgedefault="{default}">{content}</graph></graphml>'


def format_gexf(attributes, edges, namespace="http://gexf.net/1.3"):
    nodes = "".join(f'<node id="{name}" label="{name}"/>' for name in "abc")
    return f'<gexf xmlns="{namespace}"><graph>{attributes}<nodes>{nodes}</nodes><edges>{edges}</edges></graph></gexf>'


def test_yed_nodes_are_named_by_their_labels_within_groups_too(tmp_path):
    def format_node(number, label, inner=""):
        shape = f"<y:ShapeNode><y:NodeLabel>{label}</y:NodeLabel></y:ShapeNode>"
        return f'<node id="n{number}"><data key="d6">{shape}</data>{inner}</node>'

    content = format_node(0, "Cy") + format_node(
        1, "Team", f'<graph>{format_node(2, "Ann")}<edge source="n2" target="n0"/></graph>'
    )
    actual = read_graph(
        tmp_path, "g.graphml", format_graphml('<key for="node" id="d6" yfiles.type="nodegraphics"/>', content)
    )
    assert_is_graph(actual, nx.Graph({"Ann": ["Cy"], "Team": []}))


def test_graphml_defaults_and_parallel_edges(tmp_path):
    key = '<key id="w" for="edge" attr.name="weight" attr.type="int"><default>3</default></key>'
    edges = '<edge source="a" target="b"/>' * 2 + '<edge source="b" target="c"><data key="w">1.5</data></edge>'
    expected = nx.Graph([("a", "b", {"weight": 6}), ("b", "c", {"weight": 1.5})])
    assert_is_graph(read_graph(tmp_path, "g.graphml", format_graphml(key, edges)), expected)


@pytest.mark.parametrize("mixed", [False, True])
@pytest.mark.parametrize(("name", "mark"), [("g.graphml", 'directed="true"'), ("g.gexf", 'type="directed"')])
def test_edges_with_a_direction_of_their_own(tmp_path, name, mark, mixed):
    edges = f'<edge source="c" target="a" {mark}/><edge source="a" target="b" {"" if mixed else mark}/>'
    if not mixed:
        edges += f'<edge source="b" target="a" {mark}/>'
    text = format_graphml("", edges) if name == "g.graphml" else format_gexf("", edges)
    assert_is_graph(read_graph(tmp_path, name, text), nx.DiGraph([("a", "b"), ("b", "a"), ("c", "a")]))


@pytest.mark.parametrize("namespace", ["http://www.gexf.net/1.2draft", "http://gexf.net/1.2", "http://gexf.net/1.3"])
def test_a_gexf_weight_among_the_attributes(tmp_path, namespace):
    declared = '<attributes class="edge"><attribute id="0" title="weight" type="double"/></attributes>'
    edge = '<edge source="a" target="b"><attvalues><attvalue for="0" value="7.5"/></attvalues></edge>'
    expected = nx.Graph({"a": {"b": {"weight": 7.5}}, "c": {}})
    assert_is_graph(read_graph(tmp_path, "g.gexf", format_gexf(declared, edge, namespace)), expected)


def test_a_pajek_matrix_of_two_modes(tmp_path):
    vertices = [f'{number} "{name}"' for number, name in enumerate(["bee", "fly", "rose", "iris", "lily"], 1)]
    actual = read_graph(tmp_path, "g.net", ["*Vertices 5 2", *vertices, "*Matrix", "1 1 0", "0 1 1"])
    assert_is_graph(actual, nx.Graph({"bee": ["rose", "iris"], "fly": ["iris", "lily"]}))


def test_pajek_matrices_of_two_relations_share_their_vertices(tmp_path):
    lines = [
        "*Vertices 3",
        '*Matrix :1 "likes"',
        "0 1 0",
        "1 0 0",
        "0 0 0",
        '*Matrix :2 "helps"',
        "0 0 0 0 0 2",
        "0 2 0",
    ]
    dataset = read(write_text_file(tmp_path / "g.net", lines))
    assert_is_graph(dataset.content.graph, nx.Graph([(1, 2), (2, 3, {"weight": 2})]))
    assert "2 relations" in format_import_log(dataset, warnings_only=True)
    with pytest.raises(OddsiftError, match="6 cells for 3 by 3"):
        read(write_text_file(tmp_path / "g.net", lines[:-1]))


@pytest.mark.parametrize(
    ("line", "name"),
    [
        (r"'5\' UTR, long',0,400.5", "5' UTR, long"),
        ('"50% \\"dry\\"", 0, 400.5', '50% "dry"'),
        ("x,0,400.5,{2}", "x"),
        ("'x'\t0\t400.5", "x"),
        ("x,0,400.5 % redone, twice", "x"),
        ("{0 x, 2 400.5}", "x"),
        ("{0 x, 2 400.5}, {3}", "x"),
    ],
)
def test_arff_as_weka_reads_it(tmp_path, line, name):
    header = ["@relation r", "@attribute name string", "@ATTRIBUTE 'a b'\tnumeric % mass", "@attribute c real", "@data"]
    dataset = read(write_text_file(tmp_path / "t.arff", [*header, "m,1,2", "n,3,?", line]))
    assert (list(dataset.ids), dataset.content.names) == (["m", "n", name], ("a b", "c"))
    np.testing.assert_array_equal(dataset.content.values, [[1, 2], [3, np.nan], [0, 400.5]])
