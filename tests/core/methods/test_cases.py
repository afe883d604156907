"""Inputs that trip graph tools up, across every method of the registry."""

import os
import random
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest

from cutset.core import Graph, InputError, ParameterError, partition
from cutset.core.methods.registry import METHODS
from cutset.core.metrics import modularity
from tests.support import BARBELL, groups, karate

GENERAL = [name for name, method in METHODS.items() if "undirected" in method.takes]
WITH_K = [name for name in GENERAL if "k" in METHODS[name].params.model_fields]
CHOOSING = [name for name in GENERAL if name not in ("kernighan-lin", "adjacency", "balanced")]
"""The methods that choose their own number of communities."""
MAXIMISING = ["auto", "leiden", "annealing", "ensemble", "spectral-modularity"]
TRIANGLES = {frozenset({0, 1, 2}), frozenset({3, 4, 5})}


def taking(kind):
    return [name for name, method in METHODS.items() if kind in method.takes]


def checked(reference, method, **options):
    """Partition a networkx graph, and check against networkx all that every result promises."""
    result = partition(Graph.from_networkx(reference), method, **options)
    communities = result.communities()
    assert nx.community.is_partition(reference, communities)
    sizes = [len(members) for members in communities]
    assert sizes == sorted(sizes, reverse=True) and sizes[-1] > 0
    assert result.summary.communities == len(sizes)
    if reference.size(weight="weight"):
        assert result.modularity == pytest.approx(nx.community.modularity(reference, communities), abs=1e-12)
    else:
        assert result.modularity is None
    label = dict(zip(result.ids, result.labels, strict=True))
    edges = reference.edges(data="weight", default=1)
    assert result.cut == pytest.approx(sum(weight for u, v, weight in edges if label[u] != label[v]))
    return result


def weighted(graph, weight):
    nx.set_edge_attributes(graph, weight, "weight")
    return graph


def random_graph(seed, directed=False):
    """A small graph with weights, and as chance has it loops, isolated vertices and several components."""
    chance = random.Random(seed)
    graph = nx.empty_graph(20, nx.DiGraph if directed else nx.Graph)
    for _ in range(chance.randint(5, 40)):
        graph.add_edge(chance.randrange(20), chance.randrange(20), weight=chance.choice([0.1, 1, 1, 2.5]))
    return graph


@pytest.mark.parametrize("method", GENERAL)
def test_ids_come_back(method):
    result = checked(nx.Graph((10 * u + 10, 10 * v + 10) for u, v in BARBELL), method)
    assert result.to_arrow()["vertex"].to_pylist() == [10, 20, 30, 40, 50, 60]
    if method in CHOOSING:
        assert result.communities() == [[10, 20, 30], [40, 50, 60]]
        assert result.modularity == pytest.approx(5 / 14)


@pytest.mark.parametrize("method", GENERAL)
@pytest.mark.parametrize("bridge", [[], [(2, 3, {"weight": 0})]])
def test_two_components(method, bridge):
    result = checked(nx.Graph([edge for edge in BARBELL if edge != (2, 3)] + bridge), method)
    assert result.summary.edges == 6
    if method in CHOOSING:
        assert result.modularity == pytest.approx(1 / 2)


@pytest.mark.parametrize("method", GENERAL)
def test_a_vertex_without_edges_is_alone(method):
    graph = nx.Graph(BARBELL)
    graph.add_node(6)
    result = checked(graph, method)
    if method in CHOOSING:
        assert groups(result) == TRIANGLES | {frozenset({6})}


@pytest.mark.parametrize("method", GENERAL)
@pytest.mark.parametrize("order", [1, 2, 5])
@pytest.mark.parametrize("loops", [False, True])
def test_nothing_joins_the_vertices(method, order, loops):
    graph = nx.empty_graph(order)
    graph.add_edges_from((vertex, vertex) for vertex in range(order * loops))
    result = checked(graph, method)
    if method in CHOOSING:
        assert result.summary.communities == order


@pytest.mark.parametrize("method", GENERAL)
def test_a_loop_counts_twice_in_the_degree(method):
    result = checked(nx.Graph([*BARBELL, (0, 0)]), method)
    assert result.summary.edges == 8
    if method in CHOOSING:
        assert result.modularity == pytest.approx(47 / 128)


@pytest.mark.parametrize(("duplicates", "expected"), [(None, 1 / 4), ("max", 5 / 14)])
def test_a_repeated_row(duplicates, expected):
    graph = Graph.from_edges([*BARBELL, (3, 2)], duplicates=duplicates)
    assert modularity(graph, [0, 0, 0, 1, 1, 1]) == pytest.approx(expected)


@pytest.mark.parametrize("method", GENERAL)
@pytest.mark.parametrize(
    "shape", [nx.cycle_graph(20), nx.grid_2d_graph(6, 6), nx.complete_graph(5), nx.star_graph(9)]
)
def test_ties_end_and_repeat(method, shape):
    graph = weighted(shape.copy(), 0.1)
    first, second = checked(graph, method, threads=1), checked(graph, method, threads=3)
    assert first.labels.tolist() == second.labels.tolist()


@pytest.mark.parametrize("method", MAXIMISING)
def test_a_clique_stays_whole(method):
    assert checked(nx.complete_graph(5), method).summary.communities == 1


@pytest.mark.parametrize("method", GENERAL)
@pytest.mark.parametrize("factor", [1e12, 1e-12, 0.3])
@pytest.mark.parametrize("graph", [nx.Graph(BARBELL), nx.les_miserables_graph(), random_graph(1)])
def test_scaling_the_weights_changes_nothing(method, factor, graph):
    scaled = graph.copy()
    scaled.add_weighted_edges_from((u, v, w * factor) for u, v, w in graph.edges(data="weight", default=1))
    assert checked(scaled, method).labels.tolist() == checked(graph, method).labels.tolist()


@pytest.mark.parametrize("method", taking("directed"))
def test_direction_changes_the_form_of_modularity(method):
    arcs = [(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3), (0, 3), (1, 4), (2, 5)]
    result = checked(nx.DiGraph(arcs), method)
    assert result.summary.modularity_form == "directed"
    if method in MAXIMISING:
        assert groups(result) == TRIANGLES
        assert result.modularity == pytest.approx(2 / 9)
    assert modularity(Graph.from_edges(arcs), [0, 0, 0, 1, 1, 1]) == pytest.approx(1 / 6)


@pytest.mark.parametrize("method", taking("bipartite"))
@pytest.mark.parametrize("seed", range(3))
def test_bipartite_modularity_is_barbers(method, seed):
    table = np.random.default_rng(seed).integers(4, size=(7, 11)) * (
        np.random.default_rng(9).random((7, 11)) < 0.3
    )
    result = partition(Graph.from_scipy(table), method)
    together = result.labels[:7, None] == result.labels[None, 7:]
    chance = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    assert result.modularity == pytest.approx((table - chance)[together].sum() / table.sum())
    assert result.to_arrow()["side"].to_pylist() == ["row"] * 7 + ["column"] * 11


@pytest.mark.parametrize("method", MAXIMISING)
@pytest.mark.parametrize(("resolution", "count"), [(0, 1), (0.1, 1), (1, 2), (5, 6)])
def test_resolution(method, resolution, count):
    assert checked(nx.Graph(BARBELL), method, resolution=resolution).summary.communities == count


@pytest.mark.parametrize("method", WITH_K)
def test_k_is_exact(method):
    for seed, k in enumerate([1, 2, 3, 7, 19, 20]):
        assert checked(random_graph(seed), method, k=k).summary.communities == k
    assert checked(nx.empty_graph(5), method, k=3).summary.communities == 3
    with pytest.raises(ParameterError, match="k=7 is more than the graph's 6 vertices"):
        partition(Graph.from_edges(BARBELL), method, k=7)


@pytest.mark.parametrize("method", GENERAL)
@pytest.mark.parametrize("directed", [False, True])
def test_random_graphs(method, directed):
    for seed in range(12):
        graph = random_graph(seed, directed)
        result = checked(graph, method, seed=seed)
        if method in MAXIMISING:
            whole = graph.to_undirected()
            assert all(nx.is_connected(whole.subgraph(members)) for members in result.communities())


@pytest.mark.parametrize("method", GENERAL)
def test_row_order_and_threads_do_not_matter(method):
    rows = list(nx.les_miserables_graph().edges(data="weight"))
    first = partition(Graph.from_edges(rows), method, seed=3, threads=1)
    chance = random.Random(0)
    turned = [(v, u, w) if chance.random() < 0.5 else (u, v, w) for u, v, w in chance.sample(rows, len(rows))]
    second = partition(Graph.from_edges(turned), method, seed=3, threads=4)
    assert first.to_arrow() == second.to_arrow()


def test_the_hash_seed_does_not_matter():
    script = (
        "import networkx as nx; from cutset.core import Graph, partition;"
        "graph = Graph.from_edges(set(nx.les_miserables_graph().edges()));"
        f"print([partition(graph, method).communities() for method in {GENERAL}])"
    )
    outputs = {
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(outputs) == 1


@pytest.mark.parametrize("method", GENERAL)
def test_awkward_ids_stay_distinct(method):
    ids = ["007", "7", "NA", "null", "1.10", "1.1", "#ai", "=1+1", "<b>", str(2**63)]
    assert checked(nx.cycle_graph(ids), method).to_arrow()["vertex"].to_pylist() == sorted(ids)


@pytest.mark.parametrize("method", [name for name in GENERAL if METHODS[name].takes_initial])
def test_a_stale_initial_partition(method):
    graph = nx.Graph([edge for edge in BARBELL if edge != (2, 3)] + [(6, 7)])
    initial = {99: 0, 0: 10**12, 1: 10**12, 2: 10**12, 3: 10**12, 4: 10**12, 6: 1, 7: 1}
    result = checked(graph, method, initial=initial)
    assert groups(result) == TRIANGLES | {frozenset({6, 7})}
    assert result.summary.details.items() >= {"initial_unknown": 1, "initial_missing": 1}.items()
    with pytest.raises(InputError, match="no id in the initial partition"):
        partition(karate(), method, initial={"nobody": 0})
