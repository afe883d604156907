"""`significant` on graphs that have no communities, and on ones that do."""

import networkx as nx
import numpy as np
import pytest

from cutset.core import Graph, partition
from tests.support import karate, random_edges


def heavy_tailed(order, seed):
    degrees = np.minimum(2 * (np.random.default_rng(seed).pareto(1.3, order) + 1), order / 4)
    return nx.expected_degree_graph(degrees, seed=seed, selfloops=False)


def randomly_weighted(order, seed):
    graph, random = nx.gnm_random_graph(order, 4 * order, seed), np.random.default_rng(seed)
    nx.set_edge_attributes(graph, {edge: random.lognormal() for edge in graph.edges}, "weight")
    return graph


RANDOM = {
    "sparse": lambda order, seed: nx.gnm_random_graph(order, 3 * order // 2, seed),
    "dense": lambda order, seed: nx.gnm_random_graph(order, 12 * order, seed),
    "regular": lambda order, seed: nx.random_regular_graph(4, order, seed),
    "directed": lambda order, seed: nx.gnm_random_graph(order, 4 * order, seed, directed=True),
    "preferential": lambda order, seed: nx.barabasi_albert_graph(order, 3, seed),
    "heavy-tailed": heavy_tailed,
    "weighted": randomly_weighted,
}


@pytest.mark.parametrize("kind", RANDOM)
def test_random_graphs_are_not_significant(kind):
    graphs = [Graph.from_networkx(RANDOM[kind](order, seed)) for order in (50, 200, 800) for seed in range(7)]
    assert sum(partition(graph).summary.details["significant"] for graph in graphs) <= 1


@pytest.mark.parametrize("options", [{}, {"shards": 3}, {"resolution": 1}])
def test_a_random_graph_gets_a_warning_and_still_its_communities(options):
    summary = partition(Graph.from_edges(random_edges()), **options).summary
    assert summary.details["significant"] is False and summary.communities > 3
    assert len(summary.warnings) == 1 and "a random graph" in summary.warnings[0]


@pytest.mark.parametrize("options", [{}, {"resolution": 1}, {"k": 4}])
def test_small_real_graphs_are_significant(options):
    for graph in karate(), Graph.from_networkx(nx.les_miserables_graph()):
        summary = partition(graph, **options).summary
        assert summary.details["significant"] is True and not summary.warnings


@pytest.mark.parametrize("shards", [1, 2])
@pytest.mark.parametrize("heavy", [[300], [1e6], [200, 500, 900]])
def test_a_few_very_heavy_edges_do_not_make_a_random_graph_significant(heavy, shards):
    ends = nx.gnm_random_graph(300, 1500, 0).edges
    weights = np.random.default_rng(0).permutation([*heavy, *[1.0] * (len(ends) - len(heavy))])
    graph = Graph.from_edges([(*pair, weight) for pair, weight in zip(ends, weights.tolist(), strict=True)])
    assert partition(graph, shards=shards).summary.details["significant"] is False


def test_one_dense_ring_in_a_random_graph_is_significant():
    graph = nx.compose(nx.gnm_random_graph(1000, 3000, 0), nx.complete_graph(20))
    assert partition(Graph.from_networkx(graph)).summary.details["significant"] is True


@pytest.mark.parametrize("shares", [(0.5, 0.5, 0), (0.1, 0.9, 0), (0.8, 0.2, 0), (0.25, 0.25, 0.5)], ids=str)
def test_a_dense_graph_with_random_signs_is_not_significant(shares):
    for seed in range(3):
        upper = np.triu(np.random.default_rng(seed).choice([1.0, -1, 0], (80, 80), p=shares), 1)
        assert not partition(Graph.from_scipy(upper + upper.T, signed=True)).summary.details["significant"]
