import networkx as nx
import numpy as np
import pytest

from cutset.core import Graph, partition
from cutset.core.graph.network import as_matrix
from cutset.core.primitives import locality
from cutset.core.runtime.threads import Team
from tests.support import groups, karate


def test_karate_reaches_the_optimum_on_most_seeds():
    scores = [partition(karate(), "leiden", seed=seed).modularity for seed in range(9)]
    assert np.median(scores) == pytest.approx(0.419790, abs=1e-6)


@pytest.mark.parametrize("effort", ["fast", "standard"])
def test_planted_cliques_are_found_in_a_graph_large_enough_to_prefetch(effort):
    caves = nx.connected_caveman_graph(400, 30)
    result = partition(Graph.from_networkx(caves), "leiden", effort=effort, resolution=4)
    assert groups(result) == {frozenset(range(start, start + 30)) for start in range(0, 12_000, 30)}


@pytest.mark.parametrize("seed", range(3))
def test_it_beats_louvain_with_connected_communities(seed):
    graph = nx.powerlaw_cluster_graph(2000, 3, 0.3, seed=seed)
    result = partition(Graph.from_networkx(graph), "leiden", seed=seed)
    assert result.modularity > nx.community.modularity(
        graph, nx.community.louvain_communities(graph, seed=seed)
    )
    assert all(nx.is_connected(graph.subgraph(members)) for members in result.communities())


def test_an_initial_partition_is_never_made_worse():
    graph = Graph.from_networkx(nx.powerlaw_cluster_graph(500, 3, 0.3, seed=0))
    best = partition(graph, "annealing", restarts=2)
    for initial in (
        best,
        best.labels,
        best.to_arrow(),
        dict(zip(map(str, best.ids), best.labels, strict=True)),
    ):
        assert partition(graph, "leiden", initial=initial).modularity >= best.modularity - 1e-12


@pytest.mark.parametrize("warm", [False, True])
def test_a_scattered_graph_is_renumbered_and_comes_back_under_its_ids(monkeypatch, warm):
    monkeypatch.setattr(locality, "LARGE_ORDER", 100)
    monkeypatch.setattr(locality, "NEAR", 10)
    ids = np.random.default_rng(0).permutation(1205).tolist()
    caves = nx.connected_caveman_graph(100, 12).edges
    graph = Graph.from_edges([(ids[u], ids[v], 2 + u % 2) for u, v in caves], vertices=ids)
    local, origins = locality.reorder_for_locality(graph.network, Team(2))
    assert (as_matrix(local) != as_matrix(graph.network)[origins][:, origins]).nnz == 0
    assert local.strength.tolist() == graph.network.strength[origins].tolist()
    expected = {frozenset(ids[at : at + 12]) for at in range(0, 1200, 12)} | {
        frozenset([one]) for one in ids[1200:]
    }
    initial = {vertex: min(cave) for cave in expected for vertex in cave} if warm else None
    assert groups(partition(graph, "leiden", resolution=2, initial=initial)) == expected
