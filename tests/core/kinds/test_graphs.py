import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from engine_samples import get_flagged_indices, get_space_rows, make_dataset, make_graph, make_graphs, run_analysis
from oddsift.analysis import explain
from oddsift.data import Graphs, Nodes
from oddsift.kinds.graphs import structure
from oddsift.kinds.graphs.features import WL_ITERATION_COUNT
from oddsift.kinds.graphs.layout import compute_layout
from oddsift.kinds.graphs.union import DisjointUnion


def get_distances(networks, name):
    return get_space_rows(make_graphs(networks).content, name)


def shuffle_nodes(network, seed):
    copy = type(network)()
    copy.add_nodes_from(np.random.default_rng(seed).permutation(list(network)).tolist())
    copy.add_edges_from(network.edges(data=True))
    return copy


def make_weighted_graph(seed, directed=False):
    network, rng = nx.gnp_random_graph(12, 0.4, seed=seed, directed=directed), np.random.default_rng(seed)
    nx.set_edge_attributes(network, {edge: rng.uniform(1, 5) for edge in network.edges}, "weight")
    return network


@pytest.mark.parametrize("directed", [False, True])
def test_laplacian_distance_matches_nodes_by_name_as_networkx_would(directed):
    networks = [make_weighted_graph(seed, directed) for seed in range(5)]
    flat = [nx.laplacian_matrix(network, range(12)).toarray().ravel() for network in networks]
    actual = get_distances([shuffle_nodes(network, seed) for seed, network in enumerate(networks)], "laplacian")
    np.testing.assert_allclose(actual, cdist(flat, flat))


def test_weisfeiler_lehman_and_spectra_ignore_names_and_order():
    first = nx.gnp_random_graph(15, 0.2, seed=1)
    networks = [first, shuffle_nodes(nx.relabel_nodes(first, str), 0), nx.gnp_random_graph(15, 0.2, seed=2)]
    assert get_distances(networks, "wl")[0, 1] == 0 < get_distances(networks, "wl")[0, 2]
    spectra = get_distances(networks, "spectral")
    np.testing.assert_allclose(spectra[0], spectra[1], atol=1e-8)
    assert spectra[0, -1] == pytest.approx(nx.normalized_laplacian_spectrum(first).max())


def test_unshared_structure_is_the_root_of_tanimotos_distance():
    networks = [nx.gnp_random_graph(6 + 3 * seed, 0.2, seed=seed) for seed in range(5)]
    roots = (
        structure.count_wl_labels(DisjointUnion([make_graph(network) for network in networks]), WL_ITERATION_COUNT)
        .sqrt()
        .toarray()
    )
    shared = roots @ roots.T
    tanimoto = shared / (shared.diagonal()[:, None] + shared.diagonal() - shared)
    np.testing.assert_allclose(get_distances(networks, "unshared") ** 2, 1 - tanimoto, atol=1e-12)


def test_statistics_equal_networkxs():
    networks = [nx.gnp_random_graph(10 + seed, 0.2, seed=seed) for seed in range(6)]
    actual = structure.compute_graph_statistics(DisjointUnion([make_graph(network) for network in networks]))
    np.testing.assert_allclose(actual["Clustering"], [nx.average_clustering(each) for each in networks])
    assert actual["Rings"].tolist() == [len(nx.cycle_basis(each)) for each in networks]
    assert actual["Separate pieces"].tolist() == [nx.number_connected_components(each) for each in networks]


@pytest.mark.parametrize(
    ("nodes", "shared"),
    [
        ([range(20)] * 5, True),
        ([range(size) for size in (19, 20, 20, 21, 20)], False),
        ([[f"n{node}" for node in range(size)] for size in (19, 20, 20, 21, 20)], False),
        (["abcdefghij", "abcdefghi", "bcdefghij", "abcdefghij", "abcdefghijk"], True),
        (["abc", "def", "ghi", "jkl", "mno"], False),
    ],
)
def test_whether_nodes_are_shared(nodes, shared):
    assert DisjointUnion([make_graph(nx.path_graph(names)) for names in nodes]).has_shared_nodes == shared


def test_a_rewired_region_is_flagged_and_named():
    rng, networks = np.random.default_rng(0), []
    for item in range(12):
        network = nx.relabel_nodes(make_weighted_graph(0), dict(enumerate("ABCDEFGHIJKL")))
        for *ends, edge in network.edges(data=True):
            edge["weight"] *= rng.normal(1, 0.03) * (4 if item == 7 and "D" in ends else 1)
        networks.append(shuffle_nodes(network, item))
    result = run_analysis(make_graphs(networks))
    detail = explain(result, 7).detail
    assert get_flagged_indices(result) == [7]
    assert detail.nodes[detail.node_heat.argmax()] == "D"
    assert "differs most at nodes D" in result.reasons[7]


def test_a_molecule_with_strange_atoms_is_first_and_they_are_named():
    chains = [make_graph(nx.path_graph(8 + item % 4), "C" * (7 + item % 4) + "O") for item in range(30)]
    result = run_analysis(make_dataset(Graphs((*chains, make_graph(nx.path_graph(9), "CCSCSCSCO"))), 31))
    assert get_flagged_indices(result) == [30]
    assert "“S”" in result.reasons[30]
    assert explain(result, 30).detail.node_heat[2] >= 1


def test_graphs_without_edges_are_ranked():
    result = run_analysis(make_graphs([nx.empty_graph(size) for size in (3, 4, 5, 4, 3, 1)]))
    assert np.isfinite(result.scores).all()
    assert len(explain(result, 5).detail.nodes) == 1


def test_a_single_graph_ranks_its_hub_first():
    network = nx.connected_watts_strogatz_graph(120, 6, 0.2, seed=0)
    network.add_edges_from((0, other) for other in range(2, 120, 2))
    result = run_analysis(make_dataset(Nodes(make_graph(network)), 120))
    assert result.order[0] == 0 and result.flagged[0]
    assert f"Connections {network.degree[0]}," in result.reasons[0]
    assert explain(result, 0).detail.nodes[0] == "0"


def test_a_ring_is_drawn_round_and_a_hairball_is_not_drawn():
    np.testing.assert_allclose(np.linalg.norm(compute_layout(make_graph(nx.cycle_graph(24))), axis=1), 1, atol=0.05)
    assert compute_layout(make_graph(nx.complete_graph(60))) is None
