import networkx as nx
import numpy as np
import pytest

from cutset.core import Graph, InputError
from cutset.core.metrics import score
from tests.support import BARBELL


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_scores_agree_with_networkx(seed, directed):
    random = np.random.default_rng(seed)
    network = nx.gnm_random_graph(40, 150, seed=seed, directed=directed)
    for *_, data in network.edges(data=True):
        data["weight"] = random.uniform(0.1, 5)
    labels = random.choice(4, 40, p=[0.6, 0.2, 0.1, 0.1])
    parts = [set(np.flatnonzero(labels == label).tolist()) for label in set(labels)]
    conductance = [nx.conductance(network, part, weight="weight") for part in parts]
    cut = sum(weight for u, v, weight in network.edges(data="weight") if labels[u] != labels[v])

    scores = score(Graph.from_networkx(network), labels, resolution=0.7)
    assert scores.modularity == pytest.approx(nx.community.modularity(network, parts, resolution=0.7))
    assert scores.cut == pytest.approx(cut)
    assert scores.coverage == pytest.approx(1 - cut / network.size("weight"))
    assert scores.conductance == pytest.approx(max(conductance))
    assert scores.mean_conductance == pytest.approx(np.mean(conductance))
    assert scores.balance == pytest.approx(max(map(len, parts)) * len(parts) / 40)


def test_a_loop_counts_twice_in_the_volume():
    scores = score(Graph.from_edges([*BARBELL, (0, 0)]), [0, 0, 0, 1, 1, 1])
    assert (scores.modularity, scores.coverage) == pytest.approx((47 / 128, 7 / 8))
    assert scores.conductance == pytest.approx(1 / 7)


def test_a_giant_community_does_not_swamp_the_rest():
    scores = score(Graph.from_edges([(0, 1, 1e20), (1, 2, 1), (2, 3, 1)]), [0, 0, 1, 1])
    assert scores.conductance == scores.mean_conductance == pytest.approx(1 / 3)


def test_omitted_vertices_are_alone_and_unknown_ids_are_ignored():
    scores = score(Graph.from_edges(BARBELL), {0: "a", 1: "a", 2: "a", 3: 10**12, 4: 10**12, 99: "a"})
    assert (scores.communities, scores.missing, scores.unknown, scores.cut) == (3, 1, 1, 3)


def test_scores_that_are_not_defined_are_null():
    empty = score(Graph.from_edges([], vertices=[1, 2]), [0, 1])
    assert (empty.modularity, empty.coverage, empty.conductance, empty.balance) == (None, None, None, 1)
    whole = score(Graph.from_edges(BARBELL), [0] * 6)
    assert (whole.modularity, whole.coverage, whole.conductance) == (0, 1, None)


def test_what_cannot_be_scored_is_refused():
    with pytest.raises(InputError, match="no vertex of the graph"):
        score(Graph.from_edges(BARBELL), {"x": 0})
    with pytest.raises(InputError, match="resolution"):
        score(Graph.from_edges(BARBELL), [0] * 6, resolution=float("nan"))


def test_quality_is_that_of_the_chosen_objective():
    graph, labels = Graph.from_edges(BARBELL), [0, 0, 0, 1, 1, 1]
    assert score(graph, labels).quality == score(graph, labels).modularity
    assert score(graph, labels, objective="cpm", resolution=0.25).quality == 2 * (3 - 0.25 * 3)
    with pytest.raises(InputError, match="unknown objective"):
        score(graph, labels, objective="potts")


def test_coverage_of_a_signed_graph_is_of_its_positive_weight():
    graph = Graph.from_edges([(0, 1, 3), (1, 2, 1), (2, 3, -2), (0, 3, -5)], signed=True)
    assert score(graph, [0, 0, 1, 1]).coverage == 0.75
