"""Connected communities under size limits, and the count of those that options force apart."""

import random
from itertools import product

import networkx as nx
import numpy as np
import pytest

from cutset.core import Graph, partition
from cutset.core.methods.leiden import constraints


def disconnected(network, result):
    return sum(not nx.is_connected(network.subgraph(part).to_undirected()) for part in result.communities())


def hubs_and_islands(seed, directed=False):
    network = nx.disjoint_union(nx.barabasi_albert_graph(400, 1, seed), nx.gnm_random_graph(200, 120, seed))
    return nx.DiGraph(network.edges) if directed else network


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("method", ["leiden", "auto"])
def test_with_max_size_alone_communities_are_connected(method, seed):
    network, limit = hubs_and_islands(seed, seed % 2), random.Random(seed).randint(2, 40)
    for initial in (None, {vertex: vertex % 50 for vertex in network}):
        result = partition(Graph.from_networkx(network), method, max_size=limit, initial=initial)
        assert disconnected(network, result) == 0 and np.bincount(result.labels).max() <= limit
        assert not any("connected" in warning for warning in result.summary.warnings)


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("leiden", {"min_size": 5, "max_size": 20}),
        ("leiden", {"min_size": 10}),
        ("leiden", {"k": 4}),
        ("leiden", {"pins": {0: "a", 599: "a"}}),
        ("auto", {"min_size": 5, "max_size": 20}),
        ("annealing", {"k": 4, "restarts": 1, "sweeps": 20}),
        ("spectral-modularity", {"k": 4}),
        ("kernighan-lin", {"k": 4}),
    ],
)
def test_the_summary_counts_and_warns_of_the_disconnected(method, params):
    network = hubs_and_islands(0)
    summary = (result := partition(Graph.from_networkx(network), method, **params)).summary
    count, (warning,) = disconnected(network, result), summary.warnings
    assert summary.details["disconnected_communities"] == count > 0
    assert warning.startswith(f"{count} of the {summary.communities} communities")
    assert f"Without {next(iter(params))}" in warning


def test_connected_communities_bring_no_warning():
    summary = partition(Graph.from_networkx(nx.ring_of_cliques(4, 5)), "leiden", k=4).summary
    assert (summary.details, summary.warnings) == ({"disconnected_communities": 0}, [])


def test_stranded_vertices_share_few_communities():
    # The hub's community takes 19 leaves. The other 200 cannot be connected, and need ten communities.
    network = nx.disjoint_union(nx.star_graph(219), nx.connected_caveman_graph(30, 8))
    result = partition(Graph.from_networkx(network), "leiden", min_size=5, max_size=20)
    assert disconnected(network, result) == 10


def test_fewer_are_disconnected_only_at_little_cost(monkeypatch):
    def runs():
        for seed, min_size in product(range(3), (5, 15, 40)):
            network = nx.barabasi_albert_graph(1500, 1, seed)
            result = partition(Graph.from_networkx(network), "leiden", min_size=min_size, max_size=100)
            yield disconnected(network, result), nx.community.modularity(network, result.communities())

    counts, scores = np.array(list(runs())).T
    monkeypatch.setattr(constraints, "CONNECTING_COST", -1)
    counts_before, scores_before = np.array(list(runs())).T
    assert (
        all(counts <= counts_before) and any(counts < counts_before) and all(scores >= 0.995 * scores_before)
    )
