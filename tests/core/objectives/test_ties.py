"""A tie in the objective goes to fewer communities."""

import networkx as nx
import numpy as np
import pytest

from cutset.core import Graph, partition

SPOKES = [(leaf, 0) for leaf in range(1, 11)]
UNEVEN = np.random.default_rng(0).lognormal(size=40)
TIED = {
    "bipartite star": Graph.from_edges(SPOKES, bipartite=True),
    "inward star": Graph.from_edges(SPOKES, directed=True),
    "outward star": Graph.from_edges([spoke[::-1] for spoke in SPOKES], directed=True),
    "weighted star": Graph.from_scipy(UNEVEN[:, None]),
    "full table": Graph.from_scipy(np.ones((3, 7))),
    "table of rank one": Graph.from_scipy(np.outer(UNEVEN[:15], UNEVEN[15:])),
    "square": Graph.from_networkx(nx.cycle_graph(4)),
    "complete bipartite": Graph.from_networkx(nx.complete_bipartite_graph(6, 6)),
}


@pytest.mark.parametrize("name", TIED)
def test_a_graph_that_no_split_improves_is_one_community(search, name):
    assert [search(TIED[name], seed=seed).summary.communities for seed in range(3)] == [1, 1, 1]


@pytest.mark.parametrize(
    "method", ["spectral-modularity", "fiedler", "markov", "girvan-newman", "hierarchical"]
)
@pytest.mark.parametrize("name", ["bipartite star", "weighted star", "full table", "table of rank one"])
def test_the_other_methods_agree(method, name):
    assert partition(TIED[name], method).summary.communities == 1


def test_vertices_without_edges_stay_alone(search):
    graph = Graph.from_edges(SPOKES, directed=True, vertices=[20, 21])
    assert np.bincount(search(graph).labels).tolist() == [11, 1, 1]


def test_a_new_account_joins_the_others_in_a_warm_start(search):
    graph = Graph.from_edges(SPOKES, directed=True)
    assert search(graph, initial=dict.fromkeys(range(10), 0)).summary.communities == 1


@pytest.mark.parametrize("options", [{"threads": 2}, {"shards": 3}])
def test_large_tied_graphs_are_one_community(options):
    for table in (np.ones((60_000, 1)), np.outer(np.arange(1, 201), np.sqrt(np.arange(1, 301)))):
        assert partition(Graph.from_scipy(table), "leiden", **options).summary.communities == 1


def test_stars_within_a_larger_graph_stay_whole_at_lower_levels():
    graph = Graph.from_edges([(account, account // 10) for account in range(200)], bipartite=True)
    summary = partition(graph, "leiden", levels=2).summary
    assert summary.communities == summary.details["level_2_communities"] == 20


def test_a_tie_keeps_within_the_size_limit():
    assert (
        np.bincount(partition(TIED["bipartite star"], "leiden", max_size=4).labels).tolist() == [4] + [1] * 7
    )


def test_cliques_tie_under_cpm_at_the_weight_of_an_edge(search):
    graph = Graph.from_networkx(nx.disjoint_union_all([nx.complete_graph(5)] * 3))
    assert np.bincount(search(graph, objective="cpm", resolution=1).labels).tolist() == [5, 5, 5]


def test_a_small_loss_is_no_tie(search):
    assert search(Graph.from_edges([(0, 1)]), objective="cpm", resolution=1.00001).summary.communities == 2
