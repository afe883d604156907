"""Kernighan–Lin: its passes against a slow textbook version, and the method that is built on them."""

import networkx as nx
import numpy as np
import pytest

from cutset.core import Graph, partition
from cutset.core.errors import InputError, Stopped
from cutset.core.executor import Stop
from cutset.core.methods.bisection.refinement.passes import refine_groups, refine_sides
from cutset.core.methods.bisection.refinement.two_way_kernels import (
    measure_cut_gains,
    strength_classes,
    two_way_pass,
)
from cutset.core.objectives.modularity import Modularity
from tests.support import BARBELL, FACTION, groups, karate, networkx_modularity

KINDS = ["undirected", "directed", "bipartite"]


def random_case(seed, kind, order=24):
    """Return a weighted graph and its modularity matrix over m, built from the definition."""
    random = np.random.default_rng(seed)
    arcs = (random.random((order, order)) < 5 / order) * random.integers(1, 1025, (order, order)) / 1024
    arcs[0, -1] = 1.0
    if kind == "bipartite":
        table, arcs = arcs[: order // 2, order // 2 :], np.zeros((order, order))
        arcs[: order // 2, order // 2 :] = table
        graph = Graph.from_scipy(table, bipartite=True)
    elif kind == "directed":
        graph = Graph.from_scipy(arcs, directed=True)
    else:
        arcs = np.triu(arcs) + np.triu(arcs).T
        graph = Graph.from_scipy(arcs - np.diag(arcs.diagonal()) / 2)
    return graph, arcs / arcs.sum(), np.outer(arcs.sum(axis=1), arcs.sum(axis=0)) / arcs.sum() ** 2


def score(matrix, labels):
    return matrix[labels[:, None] == labels].sum()


def moved(labels, vertex, label):
    labels = labels.copy()
    labels[vertex] = label
    return labels


def textbook_pass(matrix, sides, movers):
    best, movers = score(matrix, sides), set(movers)
    while movers:
        vertex = max(movers, key=lambda vertex: score(matrix, moved(sides, vertex, 1 - sides[vertex])))
        movers.remove(vertex)
        sides = moved(sides, vertex, 1 - sides[vertex])
        if 0 < sides.sum() < len(sides):
            best = max(best, score(matrix, sides))
    return best


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("resolution", [0.7, 1.0, 2.0])
def test_a_pass_reaches_the_best_state_of_the_textbook_pass(kind, resolution):
    for seed in range(6):
        graph, observed, expected = random_case(seed, kind)
        network, matrix = graph.network, observed - resolution * expected
        sides = np.random.default_rng(seed).integers(2, size=graph.order).astype(np.uint32)
        before = score(matrix, sides)
        best = textbook_pass(matrix, sides, np.flatnonzero(network.strength.sum(axis=1)))
        cut_gains = measure_cut_gains(network, sides)
        own_class = np.arange(graph.order, dtype=np.uint32), graph.order
        gain = two_way_pass(
            network, sides, cut_gains, *own_class, resolution / network.total, graph.order, 1e-12, Stop().flag
        )
        assert score(matrix, sides) == pytest.approx(best)
        assert gain / network.total == pytest.approx(best - before)
        assert cut_gains == pytest.approx(measure_cut_gains(network, sides))


@pytest.mark.parametrize("kind", KINDS)
def test_gains_stay_exact_when_unlike_vertices_share_a_class(kind):
    graph, observed, expected = random_case(1, kind, 300)
    network, matrix = graph.network, observed - expected
    sides = (np.arange(300) % 5 == 0).astype(np.uint32)
    before = score(matrix, sides)
    classes = strength_classes(network.strength, 2, 1)
    gain = two_way_pass(
        network,
        sides,
        measure_cut_gains(network, sides),
        *classes,
        1 / network.total,
        300,
        1e-12,
        Stop().flag,
    )
    assert gain > 0
    assert gain / network.total == pytest.approx(score(matrix, sides) - before)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("keep_count", [False, True])
def test_no_single_move_improves_refined_groups(kind, keep_count):
    for seed in range(4):
        graph, observed, expected = random_case(seed, kind, 40)
        matrix, start = observed - expected, np.arange(40, dtype=np.uint32) % 4
        labels = refine_groups(
            graph.network, start, objective=Modularity(), keep_count=keep_count, stop=Stop()
        )
        reached, count = score(matrix, labels), labels.max() + 1
        assert reached > score(matrix, start)
        assert len(set(labels)) == count
        assert count == 4 or not keep_count
        for vertex in range(40):
            neighbours = np.flatnonzero(observed[vertex] + observed[:, vertex])
            if keep_count and np.count_nonzero(labels == labels[vertex]) == 1:
                continue
            for label in {*labels[neighbours], *([] if keep_count else [count])}:
                assert score(matrix, moved(labels, vertex, label)) <= reached + 1e-9


def test_a_whole_pass_carries_over_a_clique_that_no_single_move_would():
    graph = Graph.from_networkx(nx.ring_of_cliques(4, 6))
    lopsided = (np.arange(24) >= 18).astype(np.uint32)
    sides = refine_sides(graph.network, lopsided, objective=Modularity(), stop=Stop())
    assert sides.sum() == 12
    assert (sides.reshape(4, 6) == sides[::6, None]).all()


def test_refinement_obeys_a_stop():
    stop = Stop()
    stop.set()
    start = np.arange(34, dtype=np.uint32)
    with pytest.raises(Stopped):
        refine_sides(karate().network, start % 2, objective=Modularity(), stop=stop)
    with pytest.raises(Stopped):
        refine_groups(karate().network, start, objective=Modularity(), keep_count=False, stop=stop)


@pytest.mark.parametrize("seed", range(5))
def test_it_finds_the_best_bisection_of_karate(seed):
    result = partition(karate(), "kernighan-lin", seed=seed)
    assert frozenset(FACTION | {10}) in groups(result)
    assert result.modularity == pytest.approx(0.371795, abs=1e-6)


def test_it_cuts_a_grid_straight_across():
    assert partition(Graph.from_networkx(nx.grid_2d_graph(20, 60)), "kernighan-lin").cut == 20


def test_a_clique_stays_whole_unless_k_says_otherwise():
    clique = Graph.from_networkx(nx.complete_graph(5))
    assert partition(clique, "kernighan-lin").summary.communities == 1
    assert sorted(map(len, partition(clique, "kernighan-lin", k=2).communities())) == [1, 4]


def test_an_initial_partition_keeps_its_count_only_under_k():
    initial = {vertex: vertex in FACTION for vertex in range(1, 35)}
    kept = partition(karate(), "kernighan-lin", initial=initial, k=2)
    assert frozenset(FACTION | {10}) in groups(kept)
    assert kept.summary.details["moved"] == 1
    assert kept.summary.details["modularity_before_refinement"] == pytest.approx(0.371466, abs=1e-6)
    assert partition(karate(), "kernighan-lin", initial=initial).modularity == pytest.approx(
        0.41979, abs=1e-6
    )


@pytest.mark.parametrize("given", [1, 3, 8, 40])
def test_k_is_met_from_an_initial_partition_of_any_count(given):
    peer = nx.ring_of_cliques(8, 5)
    result = partition(Graph.from_networkx(peer), "kernighan-lin", initial=np.arange(40) * given // 40, k=4)
    assert result.summary.communities == 4
    assert result.modularity == pytest.approx(networkx_modularity(peer, result))
    assert result.modularity > 0.65


def test_a_good_initial_partition_of_disconnected_groups_is_not_lost_under_k():
    edges = [(3 * part + u, 3 * part + v) for part in range(6) for u, v in BARBELL[:3]]
    initial = np.repeat([0, 0, 1, 1, 2, 2], 3)
    result = partition(Graph.from_edges(edges), "kernighan-lin", initial=initial, k=3)
    assert result.labels.tolist() == initial.tolist()
    assert result.summary.details["moved"] == 0


def test_a_crowd_of_equal_gains_does_not_end_refinement_early():
    firsts = 3 * np.arange(40_000)
    paths = Graph.from_edges(np.column_stack([np.tile(firsts + 1, 2), np.concatenate([firsts, firsts + 2])]))
    initial = np.random.default_rng(0).integers(20, size=paths.order)
    assert partition(paths, "kernighan-lin", initial=initial, k=20).modularity == pytest.approx(
        0.95, abs=1e-3
    )


def test_an_untidy_initial_partition_is_counted_and_mended():
    initial = {0: 10**12, 1: 10**12, 5: 10**12, 2: 7, 3: 8, 99: 7}
    result = partition(Graph.from_edges(BARBELL), "kernighan-lin", initial=initial)
    assert result.communities() == [[0, 1, 2], [3, 4, 5]]
    assert (result.summary.details["initial_unknown"], result.summary.details["initial_missing"]) == (1, 1)
    with pytest.raises(InputError, match="no id"):
        partition(Graph.from_edges(BARBELL), "kernighan-lin", initial={"x": 1})
