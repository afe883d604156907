"""`leiden` with k, size limits, pins, levels and a warm start."""

import random
from itertools import combinations_with_replacement

import networkx as nx
import numpy as np
import pytest

from cutset.core import Graph, ParameterError, partition
from cutset.core.comparison import compare
from tests.support import BARBELL, groups, karate


def can_be_met(order, pinned, k, min_size, max_size):
    """Try every list of community sizes, with the largest pinned groups in the largest communities."""
    for count in [k] if k else range(1, order + 1):
        for sizes in combinations_with_replacement(range(max_size or order, (min_size or 1) - 1, -1), count):
            if sum(sizes) == order and count >= len(pinned) and all(map(int.__ge__, sizes, pinned)):
                return True
    return False


@pytest.mark.parametrize("seed", range(8))
def test_constraints_are_met_or_cannot_be(seed):
    chance = random.Random(seed)
    for _ in range(60):
        order = chance.randint(1, 10)
        graph = nx.gnm_random_graph(order, chance.randint(0, 20), seed=chance, directed=chance.random() < 0.3)
        limits = {
            name: chance.choice([None, chance.randint(1, order)]) for name in ("k", "min_size", "max_size")
        }
        pins = {vertex: chance.choice("abc") for vertex in graph if chance.random() < seed % 2 * 0.4}
        initial = chance.choice([None, {vertex: chance.randrange(3) for vertex in graph}])
        pinned = sorted((list(pins.values()).count(name) for name in set(pins.values())), reverse=True)
        if not can_be_met(order, pinned, **limits):
            with pytest.raises(ParameterError):
                partition(Graph.from_networkx(graph), "leiden", pins=pins, **limits)
            continue
        labels = partition(Graph.from_networkx(graph), "leiden", pins=pins, initial=initial, **limits).labels
        sizes = np.bincount(labels)
        assert (limits["min_size"] or 1) <= sizes.min() <= sizes.max() <= (limits["max_size"] or order)
        assert len(sizes) == (limits["k"] or len(sizes))
        assert all((labels[u] == labels[v]) == (pins[u] == pins[v]) for u in pins for v in pins)


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"k": 2, "max_size": 10}, "k can be from 4 to 34"),
        ({"min_size": 35}, "34 vertices cannot be divided"),
        ({"min_size": 5, "max_size": 4}, "min_size=5 is above max_size=4"),
        ({"pins": {1: "a", 99: "b"}}, "not in the graph, such as '99'"),
        ({"pins": {1: "a", 2: "a", 3: "a"}, "max_size": 2}, "a pinned group has 3 vertices"),
    ],
)
def test_a_refusal_names_the_cause(limits, message):
    with pytest.raises(ParameterError, match=message):
        partition(karate(), "leiden", **limits)


def test_constrained_answers_are_good_ones():
    assert partition(karate(), "leiden", k=2).modularity == pytest.approx(0.371795, abs=5e-4)
    caves = Graph.from_networkx(nx.connected_caveman_graph(40, 4))
    assert groups(partition(caves, "leiden", max_size=4)) == {
        frozenset(range(at, at + 4)) for at in range(0, 160, 4)
    }
    path = Graph.from_networkx(nx.path_graph(3000))
    assert partition(path, "leiden", k=3, min_size=1000).modularity == pytest.approx(2 / 3, abs=0.005)
    pinned = partition(Graph.from_edges(BARBELL), "leiden", pins={0: "left", 5: "right"}, resolution=0.1)
    assert pinned.communities() == [[0, 1, 2], [3, 4, 5]]


def test_pins_repeat_from_the_summary():
    first = partition(karate(), "leiden", pins={1: "a", 34: "a", 2: 7})
    assert first.labels[0] == first.labels[33] != first.labels[1]
    assert partition(karate(), "leiden", **first.summary.params).labels.tolist() == first.labels.tolist()


@pytest.mark.parametrize("directed", [False, True])
def test_each_level_divides_a_community_as_a_graph_of_its_own(directed):
    # In a long ring of cliques, modularity joins neighbouring cliques, and only a second look parts them.
    ring = nx.ring_of_cliques(100, 5)
    result = partition(Graph.from_networkx(ring.to_directed() if directed else ring), "leiden", levels=3)
    assert result.summary.communities < 60
    cliques = dict(enumerate(np.arange(500) // 5))
    for name in ("level_2", "level_3"):
        assert compare(dict(enumerate(result.columns[name])), cliques).fraction_correct == 1


def test_a_warm_start_keeps_most_vertices_in_place():
    graph = nx.powerlaw_cluster_graph(3000, 3, 0.5, seed=1)
    before = partition(Graph.from_networkx(graph), "leiden")
    nx.double_edge_swap(graph, nswap=45, seed=1)
    changed = Graph.from_networkx(graph)
    warm, cold = partition(changed, "leiden", initial=before), partition(changed, "leiden")
    assert compare(before, warm).fraction_correct > 0.95 > compare(before, cold).fraction_correct
    assert warm.modularity > cold.modularity - 0.005


def test_a_warm_start_still_follows_a_real_change():
    joined = Graph.from_networkx(nx.disjoint_union(nx.complete_graph(12), nx.barbell_graph(6, 0)))
    stale = [0] * 6 + [1] * 6 + [2] * 12
    assert partition(joined, "leiden", initial=stale).communities() == [
        list(range(12)),
        list(range(12, 18)),
        list(range(18, 24)),
    ]
