"""The block model's figures against plain computations."""

import networkx as nx
import numpy as np
import pytest

from cutset.core import Graph
from cutset.core.executor import Stop, no_progress
from cutset.core.methods.auto.in_memory import MemoryInference
from cutset.core.methods.auto.stability import agreement
from cutset.core.metrics import modularity
from cutset.core.multilevel.threaded import ThreadedOptimiser
from cutset.core.objectives.modularity import Modularity
from cutset.core.planted import PlantedModel
from cutset.core.runtime.seeds import random_state

GRAPH, TRUTH = PlantedModel(vertices=600, groups=6, degree=16, z_out=5).sample(0)


def steps_of(graph):
    optimiser = ThreadedOptimiser(Modularity(), random_state(0, "test"), Stop())
    return MemoryInference(graph.network, graph.size.edges, 0, no_progress, optimiser)


def fit(graph, labels):
    return steps_of(graph).fit(np.array(labels, np.uint32))


def test_the_truth_has_more_evidence_than_its_merges_splits_and_shuffles():
    random = np.random.default_rng(0)
    others = [TRUTH // 2, 2 * TRUTH + random.integers(2, size=600), np.zeros(600)]
    assert fit(GRAPH, TRUTH).evidence > max(fit(GRAPH, labels).evidence for labels in others) > 0
    assert fit(GRAPH, random.permutation(TRUTH)).evidence == fit(GRAPH, np.zeros(600)).evidence == 0


def test_the_fit_has_the_modularity_the_entropy_and_newmans_resolution():
    found = fit(GRAPH, TRUTH)
    communities = [np.flatnonzero(group == TRUTH).tolist() for group in range(6)]
    reference = nx.from_scipy_sparse_array(GRAPH.to_scipy())
    assert found.modularity == pytest.approx(nx.community.modularity(reference, communities))
    assert found.entropy == pytest.approx(np.log(6))
    inside, outside = 11 / 16 * 6, 5 / 16 * 6 / 5
    assert found.implied_scale == pytest.approx((inside - outside) / np.log(inside / outside), rel=0.05)
    assert found.irregularity == pytest.approx(1, abs=0.25)


def test_the_modularity_of_a_signed_graph_is_signed():
    source, target = GRAPH.to_scipy().nonzero()
    signs = np.where((source + target) % 4, 1, -2)
    graph = Graph.from_edges(np.column_stack([source, target, signs])[source < target], signed=True)
    assert fit(graph, TRUTH).modularity == pytest.approx(modularity(graph, TRUTH))


def test_tiles_of_a_grid_are_less_stable_than_cliques():
    def stability(reference, labels):
        steps, labels = steps_of(Graph.from_networkx(reference)), np.array(labels, np.uint32)
        return steps.rate(labels, steps.contract(labels), 0.5).stability

    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(30, 30))
    assert stability(grid, [place // 300 * 3 + place % 30 // 10 for place in range(900)]) < 0.95
    assert stability(nx.ring_of_cliques(9, 20), np.arange(180) // 20) == pytest.approx(1)


def test_agreement_is_the_mean_f1():
    one, other = np.array([[0, 0, 0, 0, 1, 1], [5, 5, 5, 2, 2, 2]], np.uint32)
    assert agreement(one, one) == 1
    assert agreement(one, other) == pytest.approx((4 * 6 / 7 + 2 * 4 / 5) / 6)


def test_a_negative_loop_is_no_tie():
    edges = [(source, target, 1) for source, target in nx.barbell_graph(5, 0).edges]
    plain, looped = Graph.from_edges(edges), Graph.from_edges([*edges, (0, 0, -1)], signed=True)
    for labels in np.arange(10) // 5, np.zeros(10):
        assert fit(looped, labels) == pytest.approx(fit(plain, labels))
