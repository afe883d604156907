"""Each function beside networkx's own, on random graphs of every class."""

import random
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from networkx.algorithms import community

from cutset.core.executor import Stop
from cutset.core.methods.hierarchy.girvan_newman.one_by_one import removed_edges
from cutset.networkx_backend.arguments import as_graph

CLASSES = [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]
UNDIRECTED = [nx.Graph, nx.MultiGraph]
CUTSET = {"backend": "cutset"}


def awkward(kind, seed, order=20, weights=(0.3, 1, 2.7)):
    """A connected graph with loops, repeated edges, missing weights, and nodes that do not sort."""
    draw = random.Random(seed)
    nodes = [1, "1", (2, 3), object(), frozenset("a"), 2.5, *range(10, order + 4)]
    draw.shuffle(nodes)
    graph = kind()
    graph.add_nodes_from(nodes, weight="no number", bipartite=0)
    for ends in [*pairwise(nodes), *(draw.choices(nodes, k=2) for _ in range(2 * order))]:
        graph.add_edge(*ends, **({"weight": draw.choice(weights)} if draw.random() < 0.7 else {}))
    return graph


def as_set(groups):
    return set(map(frozenset, groups))


@pytest.mark.parametrize("kind", CLASSES)
@pytest.mark.parametrize("options", [{}, {"weight": None}, {"weight": "absent", "resolution": 2.5}])
def test_modularity_is_networkxs_and_louvain_reaches_no_less(kind, options):
    gains = []
    for seed in range(8):
        graph = awkward(kind, seed)
        theirs, ours = (
            community.louvain_communities(graph, seed=seed, **options, **on) for on in ({}, CUTSET)
        )
        quality = community.modularity(graph, ours, **options)
        assert community.modularity(graph, [*ours, set()], **options, **CUTSET) == pytest.approx(quality)
        gains.append(quality - community.modularity(graph, theirs, **options))
    assert np.mean(gains) > -1e-9


def test_modularity_refuses_what_networkx_does():
    for groups in ([{0, 1}], [{0, 1}, {1, 2}], [{0, 1}, {1}], [{0, 1}, {7}], [[0, 0], [1, 2]]):
        with pytest.raises(community.quality.NotAPartition):
            community.modularity(nx.path_graph(3), groups, **CUTSET)
    with pytest.raises(ZeroDivisionError):
        community.modularity(nx.empty_graph(2), [{0}, {1}], **CUTSET)


@pytest.mark.parametrize("kind", CLASSES)
def test_levels_nest_and_rise_to_the_communities(kind):
    for seed in range(5):
        graph = awkward(kind, seed, order=200)
        levels = list(community.louvain_partitions(graph, seed=seed, **CUTSET))
        assert len(levels) > 1 and levels[-1] == community.louvain_communities(graph, seed=seed, **CUTSET)
        for finer, coarser in pairwise(levels):
            assert community.modularity(graph, finer) < community.modularity(graph, coarser)
            assert all(any(part <= whole for whole in coarser) for part in finer)
        assert all(nx.is_connected(graph.subgraph(part).to_undirected()) for part in levels[0])
        assert community.louvain_communities(graph, threshold=1, seed=seed, **CUTSET) == levels[0]


def test_every_kind_of_seed_repeats_its_answer():
    graph = nx.cycle_graph(200)
    for make in (int, random.Random, np.random.RandomState, np.random.default_rng):
        found = [community.leiden_communities(graph, seed=make(seed), **CUTSET) for seed in (1, 1, 2)]
        assert found[0] == found[1] != found[2]


def test_the_answers_that_the_excused_tests_pin():
    karate = nx.karate_club_graph()
    plain = community.louvain_communities(karate, weight=None, seed=2, **CUTSET)
    assert community.modularity(karate, plain, weight=None) == pytest.approx(0.419790, abs=1e-6)
    doubled = nx.MultiGraph([*karate.edges, *karate.edges])
    assert as_set(community.louvain_communities(doubled, seed=2, **CUTSET)) == as_set(plain)
    karate.add_weighted_edges_from((node, node, 1000 * node) for node in range(9))
    assert as_set(community.louvain_communities(karate, seed=2, **CUTSET)) != as_set(plain)
    arcs = nx.DiGraph([(0, 2), (0, 1), (1, 0), (2, 1), (2, 0), (3, 4), (4, 3)])
    arcs.add_node(5)
    assert community.louvain_communities(arcs, **CUTSET) == [{0, 1, 2}, {3, 4}, {5}]


@pytest.mark.parametrize("graph", [nx.Graph(), nx.empty_graph(1), nx.empty_graph(3), nx.Graph([(0, 0)])])
@pytest.mark.parametrize("name", ["louvain_communities", "louvain_partitions", "girvan_newman"])
def test_graphs_with_nothing_to_divide(graph, name):
    function = getattr(community, name)
    assert list(function(graph, **CUTSET)) == list(function(graph))


def test_girvan_newman_always_removes_an_edge_of_the_highest_betweenness():
    parts = [nx.gnm_random_graph(30, 90, seed=1), nx.star_graph(6), nx.gnm_random_graph(25, 25, seed=2)]
    graph = nx.disjoint_union_all(parts)
    for edge in removed_edges(as_graph(graph, None), Stop()):
        betweenness = nx.edge_betweenness_centrality(graph)
        assert betweenness[edge] == pytest.approx(max(betweenness.values()))
        graph.remove_edge(*edge)
    assert nx.is_empty(graph)


def test_girvan_newman_ignores_weights_and_direction():
    karate = nx.karate_club_graph()
    arcs = nx.DiGraph([*karate.edges(data=True), (31, 0), (2, 0), (4, 4)])
    for graph in (karate, arcs):
        both = zip(community.girvan_newman(graph), community.girvan_newman(graph, **CUTSET), strict=True)
        assert all(theirs == ours for theirs, ours in list(both)[:6])


@pytest.mark.parametrize("kind", UNDIRECTED)
def test_kernighan_lin_keeps_the_sizes_and_lowers_the_cut(kind):
    for seed in range(8):
        graph = awkward(kind, seed, order=21)
        start = list(graph)[: 3 + seed], list(graph)[3 + seed :]
        for given in (None, start):
            theirs, ours = (
                community.kernighan_lin_bisection(graph, given, seed=1, **on) for on in ({}, CUTSET)
            )
            assert community.is_partition(graph, ours) and list(map(len, ours)) == list(map(len, theirs))
            most = nx.cut_size(graph, *(given or theirs), weight="weight")
            assert nx.cut_size(graph, *ours, weight="weight") <= most + 1e-9
        unchanged = community.kernighan_lin_bisection(graph, start, max_iter=0, **CUTSET)
        assert unchanged == community.kernighan_lin_bisection(graph, start, max_iter=0)


@pytest.mark.parametrize("kind", UNDIRECTED)
@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize(("order", "tol", "error"), [(20, 1e-12, 1e-10), (80, 1e-8, 1e-6)])
def test_the_fiedler_vector_is_networkxs_up_to_its_sign(kind, normalized, order, tol, error):
    for weights in ((0.3, 2.7), (0.3, -2.7)):
        graph = awkward(kind, order, order, weights)
        reference = {"normalized": normalized, "tol": 1e-13, "method": "lanczos"}
        options = {"normalized": normalized, "tol": tol, **CUTSET}
        theirs, ours = nx.fiedler_vector(graph, **reference), nx.fiedler_vector(graph, **options)
        assert ours == pytest.approx(-np.sign(theirs[0]) * theirs, abs=error)
        value = nx.algebraic_connectivity(graph, **reference)
        assert nx.algebraic_connectivity(graph, **options) == pytest.approx(value, rel=1e-11)
        negative, _ = nx.spectral_bisection(graph, **options)
        assert negative == {node for node, entry in zip(graph, ours, strict=True) if entry < 0}
