"""The recursive-bisection driver: components, k, the vertex order, and independence from the executor."""

import pickle
import random

import networkx as nx
import numpy as np
import pytest

from cutset.core import Graph, partition
from cutset.core.executor import Context
from cutset.core.methods.bisection.driver import bisect
from cutset.core.methods.bisection.parts import attach_to_lightest
from cutset.core.methods.bisection.split_rule import BisectionSettings, Split, SplitRule
from cutset.core.methods.method import Job
from cutset.core.methods.registry import find_method
from cutset.core.results.numbering import by_falling_size
from cutset.core.run import drive
from tests.support import BARBELL, groups, networkx_modularity

METHODS = ["spectral-modularity", "kernighan-lin"]


class ShuffledExecutor:
    """Runs tasks in a random order, and pickles all that passes, as a cluster would."""

    def __init__(self, graph, seed):
        self.context, self.random = Context(graph), random.Random(seed)
        self.waiting, self.keys, self.widest = [], [], 0

    def submit(self, key, task, *args):
        self.keys.append(key)
        self.waiting.append((key, pickle.dumps((task, args))))

    def as_completed(self):
        while self.waiting:
            self.widest = max(self.widest, len(self.waiting))
            key, call = self.waiting.pop(self.random.randrange(len(self.waiting)))
            task, args = pickle.loads(call)
            yield key, pickle.loads(pickle.dumps(task(self.context, *args)))

    def progress(self, phase, done):
        assert done is None or 0 <= done <= 1


class Halves(SplitRule):
    """Splits by position, and checks what the driver promises to a rule."""

    def split(self, part):
        network = part.network
        rows = np.repeat(np.arange(network.order), np.diff(network.indptr))
        peer = nx.Graph(zip(rows, network.indices, strict=True))
        assert len(peer) == network.order > 1
        assert nx.is_connected(peer)
        assert (part.vertices[1:] > part.vertices[:-1]).all()
        return Split(np.arange(network.order) >= network.order // 2, part.vertices + 1.0, {"size": len(peer)})


def run_bisection(graph, settings):
    return bisect(Job(graph.size, None, 0, ShuffledExecutor(graph, 0)), settings)


def scattered():
    """Two sizeable components, many small ones, and vertices with no edges."""
    parts = [nx.powerlaw_cluster_graph(900, 3, 0.5, seed=1), nx.grid_2d_graph(15, 15), nx.empty_graph(5)]
    return nx.disjoint_union_all([*parts, *(nx.path_graph(2 + size % 4) for size in range(40))])


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("spectral-modularity", {}),
        ("spectral-modularity", {"refine": False}),
        ("spectral-modularity", {"k": 25}),
        ("kernighan-lin", {"k": 9}),
    ],
)
def test_tasks_fan_out_and_their_order_changes_nothing(name, given):
    graph, method = Graph.from_networkx(scattered()), find_method(name)
    params = method.resolve(given)
    expected = partition(graph, name, seed=3, threads=2, **given)
    assert method.fans_out(graph.size, params)
    for seed in range(2):
        executor = ShuffledExecutor(graph, seed)
        outcome = drive(method, Job(graph.size, params, 3, executor))
        assert np.array_equal(by_falling_size(outcome.labels), expected.labels)
        # Disconnected communities are counted after the driver has returned.
        counted = {"disconnected_communities": None}
        assert {**outcome.details, **counted} == expected.summary.details | counted
        assert all(np.array_equal(outcome.columns[key], column) for key, column in expected.columns.items())
        assert len(set(executor.keys)) == len(executor.keys)
        assert executor.widest > 1


@pytest.mark.parametrize("k", [None, 30])
def test_the_size_of_tasks_changes_nothing(monkeypatch, k):
    graph = Graph.from_networkx(scattered())
    usual = partition(graph, "spectral-modularity", k=k)
    monkeypatch.setattr("cutset.core.methods.bisection.parts.TASK_EDGES", 10**9)
    coarse = partition(graph, "spectral-modularity", k=k)
    assert coarse.summary.tasks < usual.summary.tasks
    assert np.array_equal(coarse.labels, usual.labels)
    assert np.array_equal(coarse.columns["order"], usual.columns["order"])
    assert coarse.summary.details == usual.summary.details


@pytest.mark.parametrize("k", [None, 1, 2, 8])
def test_the_order_and_the_first_vector_are_kept(k):
    outcome = run_bisection(Graph.from_networkx(nx.path_graph(64)), BisectionSettings(Halves(), k))
    assert outcome.labels.tolist() == (np.arange(64) // (64 // (k or 8))).tolist()
    assert outcome.columns["order"].tolist() == list(range(64))
    assert outcome.columns["vector"].tolist() == list(range(1, 65))
    assert outcome.details == {"size": 64}


@pytest.mark.parametrize("k", [None, 3, 60])
def test_a_rule_sees_only_connected_parts_and_the_order_keeps_parts_together(k):
    outcome = run_bisection(Graph.from_networkx(scattered()), BisectionSettings(Halves(), k))
    assert sorted(outcome.columns["order"]) == list(range(len(outcome.labels)))
    assert (np.diff(outcome.labels[np.argsort(outcome.columns["order"])].astype(int)) >= 0).all()


def test_the_best_split_is_taken_first():
    # Halving the light end gains less than halving the heavy one.
    edges = [(vertex, vertex + 1, 1 if vertex < 16 else 3) for vertex in range(31)]
    assert np.bincount(
        run_bisection(Graph.from_edges(edges), BisectionSettings(Halves(), 3)).labels
    ).tolist() == [16, 8, 8]


@pytest.mark.parametrize("name", METHODS)
def test_two_parts_split_the_giant_component_and_share_the_rest(name):
    peer = nx.disjoint_union_all([nx.barbell_graph(12, 0), *[nx.path_graph(2)] * 20])
    result = partition(Graph.from_networkx(peer), name, k=2)
    assert result.cut == 1
    assert np.bincount(result.labels).tolist() == [32, 32]


@pytest.mark.parametrize("name", METHODS)
def test_whole_components_are_preferred_to_worse_splits(name):
    peer = nx.disjoint_union_all([nx.complete_graph(size) for size in (6, 5, 5, 2)])
    result = partition(Graph.from_networkx(peer), name, k=3)
    assert result.cut == 0
    assert frozenset(range(6)) in groups(result)


@pytest.mark.parametrize("given", [{}, {"refine": False}, {"method": "kernighan-lin"}])
def test_every_k_is_met_exactly(given):
    for seed in range(8):
        peer = nx.gnm_random_graph(12, 3 * seed, seed=seed, directed=seed % 2)
        peer.add_edges_from([(0, 0)] * (seed % 3))
        for k in range(1, 13):
            result = partition(Graph.from_networkx(peer), **{"method": METHODS[0], **given}, k=k)
            assert result.summary.communities == k
            assert not seed or result.modularity == pytest.approx(networkx_modularity(peer, result))


def test_a_swarm_of_tiny_components_takes_no_tasks_of_its_own():
    edges = (np.array(BARBELL) + 6 * np.arange(20_000)[:, None, None]).reshape(-1, 2)
    result = partition(Graph.from_edges(edges), "spectral-modularity")
    assert result.summary.communities == 20_000
    assert result.summary.tasks == 3


def test_leftovers_go_heaviest_first_to_the_lightest_part():
    assert attach_to_lightest(np.array([5.0, 1.0]), np.array([1.0, 6.0, 3.0])).tolist() == [1, 1, 0]
