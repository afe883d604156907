"""`spectral-modularity` against published answers and a dense textbook version."""

import networkx as nx
import numpy as np
import pytest

from cutset.core import Graph, partition
from tests.support import BARBELL, FACTION, groups, karate, networkx_modularity


def solve(graph, **params):
    return partition(graph, "spectral-modularity", **params)


def generalised_matrix(arcs, members, resolution=1.0):
    """Newman's matrix for a group, in Leicht and Newman's symmetric form."""
    whole = arcs - resolution * np.outer(arcs.sum(axis=1), arcs.sum(axis=0)) / arcs.sum()
    subproblem = (whole + whole.T)[np.ix_(members, members)]
    return subproblem - np.diag(subproblem.sum(axis=1))


def textbook(arcs, members, resolution):
    pieces = list(nx.connected_components(nx.Graph(arcs + arcs.T).subgraph(members)))
    if len(pieces) > 1:
        return set().union(*(textbook(arcs, np.array(sorted(piece)), resolution) for piece in pieces))
    matrix = generalised_matrix(arcs, members, resolution)
    values, vectors = np.linalg.eigh(matrix)
    signs = np.sign(vectors[:, -1])
    if values[-1] < 1e-9 or signs @ matrix @ signs < 1e-9:
        return {frozenset(members.tolist())}
    return textbook(arcs, members[signs > 0], resolution) | textbook(arcs, members[signs < 0], resolution)


def test_the_signs_split_karate_into_its_factions():
    result = solve(karate(), k=2, refine=False)
    assert frozenset(FACTION) in groups(result)
    assert result.modularity == pytest.approx(0.371466, abs=1e-6)
    assert result.summary.details["eigenvalue"] == pytest.approx(4.97708, abs=1e-5)
    assert "moved" not in result.summary.details


def test_refinement_moves_one_vertex_of_karate():
    result = solve(karate(), k=2)
    assert frozenset(FACTION | {10}) in groups(result)
    assert result.modularity == pytest.approx(0.371795, abs=1e-6)
    assert result.summary.details["modularity_before_refinement"] == pytest.approx(0.371466, abs=1e-6)
    assert result.summary.details["moved"] == 1


def test_it_reaches_newmans_value_on_karate():
    assert solve(karate()).modularity >= 0.419


def test_only_the_multiway_refinement_finds_the_optimum_of_a_path():
    path = Graph.from_networkx(nx.path_graph(8))
    assert solve(path, refine=False).communities() == [[0, 1, 2, 3], [4, 5, 6, 7]]
    assert solve(path).modularity == pytest.approx(0.377551, abs=1e-6)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("resolution", [0.8, 1.0, 1.6])
def test_unrefined_it_is_the_textbook_recursion(directed, resolution):
    for seed in range(3):
        random = np.random.default_rng(seed)
        arcs = (random.random((90, 90)) < 0.03) * random.integers(1, 1000, (90, 90)).astype(float)
        np.fill_diagonal(arcs, 0)
        arcs = arcs if directed else arcs + arcs.T
        result = solve(Graph.from_scipy(arcs, directed), refine=False, resolution=resolution)
        assert groups(result) == textbook(arcs, np.arange(90), resolution)


@pytest.mark.parametrize("refine", [False, True])
def test_the_result_keeps_the_leading_eigenpair_in_the_graphs_own_weights(refine):
    peer = nx.les_miserables_graph()
    graph = Graph.from_networkx(peer)
    arcs = nx.to_numpy_array(peer, graph.ids)
    values, vectors = np.linalg.eigh(generalised_matrix(arcs, np.arange(77)) / 2)
    result = solve(graph, refine=refine)
    assert result.summary.details["eigenvalue"] == pytest.approx(values[-1])
    assert abs(result.columns["vector"] @ vectors[:, -1]) == pytest.approx(1)


def test_a_table_is_split_by_barbers_modularity():
    table = np.kron(np.eye(3), np.ones((4, 5))) + np.eye(12, 15, 6)
    result = solve(Graph.from_scipy(table))
    assert result.labels.tolist() == [*np.repeat(range(3), 4), *np.repeat(range(3), 5)]


@pytest.mark.parametrize(("resolution", "count"), [(0, 1), (0.1, 1), (1, 2), (5, 6), (1e12, 6)])
def test_resolution_sets_the_count(resolution, count):
    assert solve(Graph.from_edges(BARBELL), resolution=resolution).summary.communities == count


@pytest.mark.parametrize("peer", [nx.complete_graph(5), nx.complete_graph(60), nx.star_graph(3000)])
def test_a_graph_with_no_positive_eigenvalue_stays_whole(peer):
    result = solve(Graph.from_networkx(peer))
    assert result.summary.communities == 1
    assert result.summary.details["eigenvalue"] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    "peer",
    [
        nx.barabasi_albert_graph(1500, 2, seed=1),
        nx.gnm_random_graph(800, 900, seed=2),
        nx.gnm_random_graph(600, 1500, seed=3, directed=True),
        nx.grid_2d_graph(40, 40),
    ],
)
def test_refined_communities_are_connected_and_better(peer):
    graph = Graph.from_networkx(peer)
    result = solve(graph)
    assert all(nx.is_connected(peer.subgraph(members).to_undirected()) for members in result.communities())
    assert result.modularity == pytest.approx(networkx_modularity(peer, result))
    assert result.modularity > solve(graph, refine=False).modularity


def test_the_repeated_eigenvalue_of_many_leaves_does_not_hide_a_split():
    leaves = np.arange(8, 80_008)
    edges = np.concatenate([np.column_stack([leaves, leaves % 8]), list(nx.path_graph(8).edges)])
    assert np.bincount(solve(Graph.from_edges(edges)).labels).tolist() == [10_001] * 8


@pytest.mark.parametrize("kind", [{}, {"directed": True}, {"bipartite": True}])
def test_weights_over_many_orders_of_magnitude_are_solved(kind):
    for seed in range(30):
        random = np.random.default_rng(seed)
        ends, weights = random.integers(30, size=(2, 50)), 10 ** random.uniform(-12, 12, 50)
        graph = Graph.from_arrow({"source": ends[0], "target": ends[1], "weight": weights}, **kind)
        assert solve(graph).modularity >= -1e-12
        assert solve(graph, k=15, resolution=1e6).summary.communities == 15


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize("kind", ["directed", "bipartite"])
def test_a_weighted_star_whose_modularity_matrix_is_zero_stays_whole(kind, refine):
    random = np.random.default_rng(0)
    for leaves in [*range(2, 24), 60]:
        graph = Graph.from_edges([(0, 1 + leaf, random.random()) for leaf in range(leaves)], **{kind: True})
        assert partition(graph, "spectral-modularity", refine=refine).summary.communities == 1


def test_refinement_ends_when_rounding_makes_a_merge_seem_to_gain():
    first = [924641.39, 13.782792, 0.085592848, 40724.827, 0, 2726.1989, 8.8113679e-07, 1194036747846.2827]
    second = [3864427289983322.5, 73426293, 0, 770623.42, 25334376885, 181987732, 97.327479, 522501822516735]
    graph = Graph.from_scipy(np.vstack([first, second, np.zeros((6, 8))]))
    unrefined = partition(graph, "spectral-modularity", refine=False)
    assert partition(graph, "spectral-modularity").modularity >= unrefined.modularity - 1e-7


def test_a_graph_large_enough_to_be_renumbered_gives_up_its_planted_groups():
    random = np.random.default_rng(0)
    order, truth = 24_000, random.permutation(24_000) % 6
    members = np.argsort(truth).reshape(6, -1)
    inside = members[np.arange(150_000)[:, None] % 6, random.integers(4000, size=(150_000, 2))]
    edges = np.concatenate([inside, random.integers(order, size=(10_000, 2))])
    result = solve(Graph.from_edges(edges, vertices=range(order)))
    assert sum(np.bincount(result.labels[group]).max() for group in members) > 0.999 * order
    assert np.count_nonzero(np.bincount(result.labels) > 100) == 6
