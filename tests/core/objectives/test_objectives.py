"""The constant Potts model, and an objective that the source does not know, through every optimiser."""

import networkx as nx
import numpy as np
import pytest

from cutset.core import Graph, partition
from cutset.core.executor import Stop
from cutset.core.methods import objective_params
from cutset.core.multilevel.serial import SerialOptimiser
from cutset.core.objectives.cpm import ConstantPotts
from cutset.core.objectives.objective import Objective
from cutset.core.runtime.seeds import random_state
from tests.support import groups


class TwoNullModels(Objective):
    """The configuration model less a uniform one, on an undirected graph, as signed modularity has two."""

    name = "two-models"

    def natural_resolution(self, totals):
        return 1.0

    def quality(self, sums, labels):
        return None

    def null_strength(self, strength, totals):
        first, second = strength[:, 0], 3 / totals.unit
        return np.column_stack([first + second, first - second])

    def null_total(self, totals):
        return totals.weight

    def score(self, graph, labels):
        return float(pair_sums(two_model_gains(graph, self.resolution), labels))


def potts_gains(graph, resolution):
    """Return what each pair of vertices adds by sharing a community."""
    matrix = graph.to_scipy().toarray()
    return (matrix + matrix.T if graph.directed else matrix) - resolution


def two_model_gains(graph, resolution):
    matrix = graph.to_scipy().toarray()
    degrees = matrix.sum(axis=1)
    return matrix - resolution * (np.outer(degrees, degrees) - 6**2) / degrees.sum()


def pair_sums(gains, labels):
    """Add up the gains of the pairs that share a label, for one partition or a row of labels for each."""
    return ((labels[..., :, None] == labels[..., None, :]) * np.triu(gains, 1)).sum(axis=(-1, -2))


def all_partitions(order):
    found = [[]]
    for _ in range(order):
        found = [[*labels, label] for labels in found for label in range(max(labels, default=-1) + 2)]
    return np.array(found)


PARTITIONS = all_partitions(8)
CASES = [
    (ConstantPotts, potts_gains, 2.5, "undirected"),
    (ConstantPotts, potts_gains, 4.0, "directed"),
    (ConstantPotts, potts_gains, 1.0, "bipartite"),
    (TwoNullModels, two_model_gains, 1.3, "undirected"),
]


def small_graph(seed, kind="undirected"):
    random = np.random.default_rng(seed)
    matrix = random.uniform(1, 7, (8, 8)) * (random.random((8, 8)) < 0.4)
    np.fill_diagonal(matrix, 0)
    if kind == "bipartite":
        return Graph.from_scipy(matrix[:4, 4:] + matrix[4:, :4], bipartite=True)
    # The ring gives every vertex at least the uniform model's strength.
    matrix += 3 * np.roll(np.eye(8), 1, axis=1)
    return Graph.from_scipy(matrix, directed=kind == "directed")


@pytest.fixture
def use(monkeypatch):
    """Make an objective the one that every method is given."""
    return lambda objective: monkeypatch.setitem(objective_params.OBJECTIVES, "modularity", objective)


@pytest.mark.parametrize(("objective", "gains", "resolution", "kind"), CASES)
def test_a_reported_gain_is_the_change_in_the_objective(objective, gains, resolution, kind):
    for seed in range(5):
        graph, chosen = small_graph(seed, kind), objective(resolution)
        network, pairs = chosen.network(graph), gains(graph, resolution)
        start = np.random.default_rng(seed).integers(3, size=8, dtype=np.uint32)
        labels, gain = SerialOptimiser(chosen, random_state(seed), Stop()).improve(network, start.copy())
        change = pair_sums(pairs, labels) - pair_sums(pairs, start)
        assert gain * network.total * graph.weight_unit == pytest.approx(change, rel=1e-5)
        assert change > 0


@pytest.mark.parametrize(("objective", "gains", "resolution", "kind"), CASES)
def test_small_graphs_get_the_optimum_that_brute_force_finds(use, search, objective, gains, resolution, kind):
    use(objective)
    misses = 0
    for number in range(8):
        graph = small_graph(number, kind)
        pairs = gains(graph, resolution)
        found = [search(graph, resolution=resolution, seed=seed) for seed in range(2)]
        best = max(pair_sums(pairs, result.labels) for result in found)
        misses += best != pytest.approx(pair_sums(pairs, PARTITIONS).max())
    # Leiden is greedy, and misses the optimum of modularity on such graphs about as often.
    assert misses <= (3 if found[0].summary.method == "leiden" else 0)


@pytest.mark.parametrize("weight", [1, 30])
def test_the_potts_model_has_no_resolution_limit(use, search, weight):
    ring = Graph.from_edges([(*edge, weight) for edge in nx.ring_of_cliques(200, 5).edges])
    assert search(ring).summary.communities < 100
    use(ConstantPotts)
    found = search(ring, resolution=0.3 * weight)
    assert groups(found) == {frozenset(range(start, start + 5)) for start in range(0, 1000, 5)}


def test_threads_and_shards_find_planted_groups_under_the_potts_model(use):
    use(ConstantPotts)
    random = np.random.default_rng(0)
    source = random.integers(20_000, size=200_000)
    near = source // 50 * 50 + random.integers(50, size=200_000)
    target = np.where(random.random(200_000) < 0.7, near, random.integers(20_000, size=200_000))
    graph = Graph.from_edges(np.column_stack([source, target]), vertices=range(20_000))

    def score(labels):
        sizes = np.bincount(labels)
        return (labels[source] == labels[target]).sum() - 0.05 * (sizes * (sizes - 1) / 2).sum()

    alone, together = (
        partition(graph, "leiden", resolution=0.05, threads=threads).labels for threads in (1, 3)
    )
    assert np.array_equal(alone, together)
    for labels in (alone, partition(graph, "leiden", resolution=0.05, shards=3).labels):
        assert score(labels) >= 0.999 * score(np.arange(20_000) // 50)


def test_constraints_levels_and_warm_starts_follow_the_objective(use):
    use(ConstantPotts)
    ring = Graph.from_networkx(nx.ring_of_cliques(200, 5))
    cliques = {frozenset(range(start, start + 5)) for start in range(0, 1000, 5)}
    assert groups(partition(ring, "leiden", resolution=0.3, max_size=50)) == cliques
    assert groups(partition(ring, "leiden", resolution=0.3, initial=np.arange(1000) // 50)) == cliques
    assert partition(ring, "leiden", resolution=0.3, levels=2).summary.details["level_2_communities"] == 200


def test_the_parameters_give_the_summary_its_score(search, monkeypatch):
    def figures(params, sums, labels):
        return {"modularity": sums.internal.sum() - (np.bincount(labels) ** 2).sum()}

    monkeypatch.setattr(objective_params.ObjectiveParams, "quality_figures", figures)
    cliques = Graph.from_networkx(nx.ring_of_cliques(4, 5))
    assert search(cliques).summary.modularity == 4 * (10 - 25)
