"""`balanced`, against brute force, known optima and its own promises."""

import itertools
import math
import re
from dataclasses import replace
from fractions import Fraction

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from scipy.spatial import Delaunay

from cutset.core import Graph, InputError, ParameterError, partition
from cutset.core.errors import Stopped
from cutset.core.executor import Stop
from tests.support import BARBELL, groups

EFFORTS = ["fast", "standard", "strong"]


def with_weights(graph, weights, name="weight"):
    return replace(graph, vertices=graph.vertices.append_column(name, pa.array(weights)))


def numbered(reference):
    return Graph.from_networkx(nx.convert_node_labels_to_integers(reference))


def mesh(order):
    corners = Delaunay(np.random.default_rng(0).random((order, 2))).simplices
    return Graph.from_edges(np.vstack([corners[:, :2], corners[:, 1:], corners[:, ::2]]), duplicates="max")


def limit_of(weights, k, imbalance):
    """The most that a part may weigh, for whole weights, in exact arithmetic."""
    unit, mean = math.gcd(*map(int, weights)), Fraction(int(sum(weights)), k)
    return max(math.floor(mean * (1 + Fraction(str(imbalance)))), math.ceil(mean / unit) * unit)


def checked(graph, k, weights=None, imbalance=0.03, **options):
    weighted = graph if weights is None else graph.with_vertex_weights(weights)
    result = partition(weighted, "balanced", k=k, imbalance=imbalance, **options)
    weights = np.ones(graph.order) if weights is None else weights
    loads = np.bincount(result.labels, weights)
    assert len(set(result.labels)) == len(loads) == k
    assert loads.max() <= limit_of(weights, k, imbalance)
    assert result.summary.details["balance"] == pytest.approx(loads.max() / loads.mean())
    assert result.summary.details["heaviest_part"] == pytest.approx(loads.max())
    return result


def least_cut(graph, k, weights, imbalance):
    """The least cut over every labelling that is balanced and has no empty part, or None."""
    labels = np.array(list(itertools.product(range(k), repeat=graph.order)))
    allowed = np.ones(len(labels), bool)
    for part in range(k):
        allowed &= (labels == part).any(axis=1) & (
            (labels == part) @ weights <= limit_of(weights, k, imbalance)
        )
    labels, edges = labels[allowed], graph.to_scipy().tocoo()
    return ((labels[:, edges.row] != labels[:, edges.col]) @ edges.data).min() / 2 if len(labels) else None


def small_graph(chance, order):
    matrix = np.triu(chance.random((order, order)) < 0.4, 1) * chance.choice([0.3, 1, 2.5], (order, order))
    return Graph.from_scipy(matrix + matrix.T)


def test_the_smallest_cases():
    assert groups(checked(Graph.from_edges([(0, 1)]), 2)) == {frozenset({0}), frozenset({1})}
    barbell = Graph.from_edges(BARBELL)
    assert [checked(barbell, k).cut for k in (1, 2, 3, 6)] == [0, 1, 4, 7]
    with pytest.raises(ParameterError, match="k=7 is more than"):
        partition(barbell, "balanced", k=7)


@pytest.mark.parametrize(("k", "order"), [(2, 12), (2, 11), (3, 9), (4, 7)])
def test_against_brute_force(k, order):
    found, best = [], []
    for seed in range(25):
        graph, imbalance = small_graph(np.random.default_rng(seed), order), [0, 0.03, 0.4][seed % 3]
        found.append(checked(graph, k, imbalance=imbalance, effort="strong").cut)
        best.append(least_cut(graph, k, np.ones(order), imbalance))
    assert np.isclose(found, best).mean() >= 0.9
    assert sum(best) - 1e-9 <= sum(found) <= 1.02 * sum(best)


@pytest.mark.parametrize("k", [2, 3, 4])
def test_weights_are_refused_only_if_nothing_balances(k):
    outcomes = set()
    for seed in range(60):
        chance = np.random.default_rng(seed)
        graph, weights = small_graph(chance, 7), chance.integers(0, 30, 7)
        options = {"imbalance": [0, 0.03, 0.1][seed % 3], "effort": EFFORTS[seed // 3 % 3]}
        feasible = least_cut(graph, k, weights, options["imbalance"]) is not None
        outcomes.add(feasible)
        if feasible:
            checked(graph, k, weights, **options)
            continue
        with pytest.raises(ParameterError, match=r"there is no way|may weigh only") as refusal:
            checked(graph, k, weights, **options)
        if advice := re.search(r"imbalance=([\d.]+) would do", str(refusal.value)):
            checked(graph, k, weights, float(advice[1]))
    assert outcomes == {True, False}


@pytest.mark.parametrize(("k", "each"), [(2, 8), (5, 3), (10, 3), (16, 6), (40, 25)])
def test_a_planted_exact_packing_is_found(k, each):
    for seed in range(3):
        chance = np.random.default_rng(seed)
        marks = np.sort(chance.integers(0, 1000, (k, each - 1)))
        weights = chance.permutation(np.diff(marks, prepend=0, append=1000).ravel())
        checked(numbered(nx.cycle_graph(k * each)), k, weights, imbalance=0)


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize(
    "shape",
    [
        nx.star_graph(700),
        nx.path_graph(900),
        nx.empty_graph(500),
        nx.complete_graph(70),
        nx.barabasi_albert_graph(800, 2, seed=1),
        nx.disjoint_union_all([nx.cycle_graph(3)] * 200 + [nx.path_graph(150)]),
    ],
    ids=str,
)
def test_any_k_and_any_slack(effort, shape):
    graph = numbered(shape)
    for k, imbalance in itertools.product([2, 3, 13, graph.order // 2 + 1, graph.order - 1], [0, 0.03, 50]):
        checked(graph, k, imbalance=imbalance, effort=effort)
    checked(graph, 5, np.random.default_rng(0).integers(0, 20, graph.order), effort=effort)


@pytest.mark.parametrize("effort", EFFORTS)
def test_known_optima(effort):
    assert checked(numbered(nx.path_graph(5000)), 7, effort=effort).cut == 6
    assert checked(numbered(nx.star_graph(999)), 2, effort=effort).cut == 1000 - 515
    assert checked(numbered(nx.ring_of_cliques(12, 10)), 4, effort=effort).cut == 4
    assert checked(numbered(nx.disjoint_union_all([nx.cycle_graph(3)] * 1000)), 8, effort=effort).cut == 0


def test_flows_straighten_a_grid():
    assert checked(numbered(nx.grid_2d_graph(60, 100)), 2, effort="strong").cut == 60


def test_more_effort_cuts_less():
    graph = mesh(4000)
    fast, strong = (
        sum(checked(graph, 12, effort=effort, seed=seed).cut for seed in range(8)) for effort in EFFORTS[::2]
    )
    assert strong < 0.99 * fast


@pytest.mark.parametrize("effort", EFFORTS)
def test_edge_weights_of_any_scale(effort):
    matrix = mesh(1500).to_scipy().tocoo()
    matrix.data = 10.0 ** ((matrix.row + matrix.col) % 25 - 12) * (1 + matrix.row * matrix.col % 7 / 10)
    first, *others = (
        checked(Graph.from_scipy(matrix * factor), 6, effort=effort) for factor in (1, 1e12, 1e-12)
    )
    assert all(np.array_equal(first.labels, other.labels) for other in others)
    assert first.cut < 1e-4 * matrix.sum()


@pytest.mark.parametrize("factor", [1e12, 1e-12, 0.1])
def test_vertex_weights_of_any_scale(factor):
    graph, weights = mesh(600), np.random.default_rng(0).integers(1, 50, 600)
    scaled = partition(with_weights(graph, weights * factor), "balanced", k=5)
    assert np.array_equal(scaled.labels, checked(graph, 5, weights).labels)


def test_fractional_vertex_weights():
    weights = np.random.default_rng(0).lognormal(size=600)
    result = partition(with_weights(mesh(600), weights), "balanced", k=7, imbalance=0.001)
    assert np.bincount(result.labels, weights).max() <= 1.001 * weights.sum() / 7
    path = with_weights(numbered(nx.path_graph(4)), [0.2, 0.5, 0.3, 0.4])
    assert partition(path, "balanced", imbalance=0).communities() == [[0, 1], [2, 3]]


def test_which_attribute_is_balanced():
    path = with_weights(numbered(nx.path_graph(6)), [5, 1, 1, 1, 1, 1], "Weight")
    path = with_weights(path, ["1", "1", "1", "1", "2", "2"], "cost")
    for asked, used, largest in [(None, "Weight", [1, 2, 3, 4, 5]), ("cost", "cost", [0, 1, 2, 3])]:
        result = partition(path, "balanced", vertex_weight=asked)
        assert (result.summary.details["vertex_weight"], result.communities()[0]) == (used, largest)
    assert partition(path, "balanced", vertex_weight="none").communities()[0] == [0, 1, 2]
    with pytest.raises(ParameterError, match="did you mean 'cost'"):
        partition(path, "balanced", vertex_weight="costs")


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ([1, None, None], "is missing for 2 of the 3 vertices, first 'b'"),
        ([1, 1, -1], "is negative for 1 of the 3 vertices, first 'c'"),
        ([1, math.inf, 1], "is infinite"),
        ([0, 0, 0], "is 0 for every vertex"),
        (["1", "heavy", "2"], "must hold numbers.*heavy"),
        ([[1], [2], [3]], "must hold numbers"),
        ([1, 8, 1], "vertex 'b' weighs 8, .* only 5: .* at least 0.6$"),
    ],
)
def test_unusable_vertex_weights(weights, cause):
    with pytest.raises(InputError, match=cause):
        partition(with_weights(Graph.from_edges(["ab", "bc"]), weights), "balanced")


def test_weights_by_id():
    path = Graph.from_edges(["ab", "bc", "cd"]).with_vertex_weights([1, 1, 1, 3])
    reweighed = path.with_vertex_weights({"d": 1, "c": 1, "b": 1, "a": 3})
    assert partition(reweighed, "balanced").communities() == [["b", "c", "d"], ["a"]]
    with pytest.raises(InputError, match="is missing for 3 of the 4 vertices"):
        partition(path.with_vertex_weights({"a": 1}), "balanced")
    with pytest.raises(InputError, match="expected 4 weights"):
        path.with_vertex_weights([1, 2])


def test_a_large_graph_with_scattered_ids_is_renumbered(monkeypatch):
    monkeypatch.setattr("cutset.core.primitives.locality.LARGE_ORDER", 0)
    monkeypatch.setattr("cutset.core.primitives.locality.NEAR", 10)
    chance = np.random.default_rng(0)
    ids = chance.permutation(3000)
    path = Graph.from_edges(np.column_stack([ids[1:], ids[:-1]]))
    assert checked(path, 5, chance.integers(1, 9, 3000), effort="strong").cut == 4


def test_symmetrize():
    graph = Graph.from_edges([(0, 1), (1, 0), (2, 3), (3, 2), (1, 2, 5), (3, 0, 5)], directed=True)
    added, mutual = (partition(graph, "balanced", symmetrize=way) for way in ("add", "mutual"))
    assert (added.communities(), added.cut) == ([[0, 3], [1, 2]], 4)
    assert (mutual.communities(), mutual.summary.details["symmetrize"]) == ([[0, 1], [2, 3]], "mutual")


@pytest.mark.parametrize("k", [2, 75])
def test_large_subproblems_are_tasks_and_threads_do_not_matter(k):
    graph = mesh(15_000)
    weights = np.random.default_rng(0).integers(0, 5, graph.order)
    one, many = (checked(graph, k, weights, effort="strong", threads=threads) for threads in (1, 3))
    assert one.summary.tasks == many.summary.tasks > 4
    assert np.array_equal(one.labels, many.labels)


@pytest.mark.parametrize("effort", EFFORTS)
def test_a_stopped_job_raises(effort):
    stop = Stop()
    with pytest.raises(Stopped):
        partition(mesh(2000), "balanced", k=4, effort=effort, stop=stop, progress=lambda *_: stop.set())


def test_the_weights_of_networkx_nodes_are_balanced():
    path = nx.path_graph([(0, 0), (0, 1), (1, 1), (1, 2)])
    nx.set_node_attributes(path, dict(zip(path, [np.float32(3), 1, 1.0, 1], strict=True)), "weight")
    assert sorted(partition(Graph.from_networkx(path), "balanced").labels) == [0, 0, 0, 1]
    assert sorted(partition(Graph.from_networkx(path, weight=None), "balanced").labels) == [0, 0, 1, 1]
    path.nodes[0, 0]["weight"] = "heavy"
    assert partition(Graph.from_networkx(path)).summary.communities == 2
    with pytest.raises(InputError, match="heavy"):
        partition(Graph.from_networkx(path), "balanced")
