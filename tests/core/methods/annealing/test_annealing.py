from itertools import product

import networkx as nx
import numpy as np
import pytest

from cutset.core import Graph, partition
from cutset.core.comparison import compare
from cutset.core.planted import planted_partition
from tests.support import karate


def test_karate():
    result = partition(karate(), "annealing")
    assert (result.summary.communities, result.modularity) == (4, pytest.approx(0.419790, abs=1e-6))
    assert partition(karate(), "annealing", k=2).modularity == pytest.approx(0.371795, abs=1e-6)


def test_a_path_of_eight():
    result = partition(Graph.from_networkx(nx.path_graph(8)), "annealing")
    assert result.communities() == [[0, 1, 2], [5, 6, 7], [3, 4]]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("k", [2, 3])
def test_it_finds_the_optimum_that_brute_force_does(seed, k):
    graph = nx.gnm_random_graph(8, 13, seed=seed, directed=seed % 2)
    matrix = nx.to_numpy_array(graph)
    surplus = (matrix - np.outer(matrix.sum(axis=1), matrix.sum(axis=0)) / matrix.sum()) / matrix.sum()
    every = np.array([labels for labels in product(range(k), repeat=8) if len(set(labels)) == k])
    best = ((every[:, :, None] == every[:, None, :]) * surplus).sum(axis=(1, 2)).max()
    assert partition(Graph.from_networkx(graph), "annealing", k=k).modularity == pytest.approx(best)


def test_each_restart_is_a_task_with_a_score_and_a_trace():
    graph = Graph.from_networkx(nx.gnm_random_graph(200, 800, seed=0))
    result = partition(graph, "annealing", restarts=5, sweeps=50)
    scores = result.summary.details["restart_modularity"]
    assert result.summary.tasks == len(set(scores)) == 5
    assert result.modularity == pytest.approx(max(scores))
    last = [row for row in result.tables["trace"].to_pylist() if row["sweep"] == 50]
    assert [row["best_modularity"] for row in last] == scores


def test_the_planted_benchmark():
    samples = [planted_partition(7, seed=seed) for seed in range(8)]
    found = [
        compare(partition(graph, "annealing", restarts=4), dict(enumerate(labels)))
        for graph, labels in samples
    ]
    assert np.mean([comparison.fraction_correct for comparison in found]) > 0.93
