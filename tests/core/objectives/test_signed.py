"""Graphs with negative weights, against the definitions written out on dense matrices."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from cutset.core import Graph, InputError, ParameterError, partition
from cutset.core.communities import community_figures, community_subgraph
from cutset.core.executor import Stop
from cutset.core.methods.registry import METHODS
from cutset.core.metrics import score
from cutset.core.multilevel.serial import SerialOptimiser
from cutset.core.objectives.cpm import ConstantPotts
from cutset.core.objectives.modularity import Modularity
from cutset.core.primitives.contraction import contract
from cutset.core.runtime.seeds import random_state

KINDS = ["undirected", "directed", "bipartite"]


def random_signed(seed, kind, order=24, weights=(-2, -1, -1, 1, 1, 3)):
    """Return a graph with loops, in which links to communities often cancel."""
    random = np.random.default_rng(seed)
    rows = np.column_stack([random.integers(order, size=(5 * order, 2)), random.choice(weights, 5 * order)])
    return Graph.from_edges(rows, directed=kind == "directed", bipartite=kind == "bipartite", signed=True)


def arcs_of(graph):
    """Return the matrix in which each edge's weight appears once in all, as the directed formula needs."""
    matrix = graph.to_scipy().toarray()
    if graph.kind == "undirected":
        return (matrix + np.diag(matrix.diagonal())) / 2
    return matrix if graph.directed else np.triu(matrix)


def signed_modularity(graph, labels, resolution=1):
    arcs, total = arcs_of(graph), 0
    for sign in (1, -1):
        if (part := np.maximum(sign * arcs, 0)).any():
            gains = part - resolution * np.outer(part.sum(axis=1), part.sum(axis=0)) / part.sum()
            total += sign * gains[labels[:, None] == labels].sum()
    return total / np.abs(arcs).sum()


def potts(graph, labels, resolution):
    together = labels[:, None] == labels
    return arcs_of(graph)[together].sum() - resolution * np.triu(together, 1).sum()


def factions(order=120, count=3, density=0.4, flipped=0.05):
    """Return a graph that has no communities but for its signs, and its factions."""
    random, truth = np.random.default_rng(0), np.arange(order) % count
    signs = np.where((truth[:, None] == truth) ^ (random.random((order, order)) < flipped), 1, -1)
    upper = np.triu(signs * (random.random((order, order)) < density), 1)
    return Graph.from_scipy(upper + upper.T, signed=True), truth


def same_partition(one, other):
    return len({*zip(one, other, strict=True)}) == len({*one}) == len({*other})


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("objective", "definition"), [("modularity", signed_modularity), ("cpm", potts)])
def test_results_have_the_defined_scores_and_are_connected_by_positive_edges(
    search, kind, objective, definition
):
    for seed in range(3):
        graph = random_signed(seed, kind)
        result = search(graph, objective=objective, resolution=0.7)
        labels, summary = result.labels, result.summary
        assert summary.signed
        assert summary.modularity == pytest.approx(signed_modularity(graph, labels))
        assert summary.quality == pytest.approx(definition(graph, labels, 0.7))
        assert summary.quality > definition(graph, np.arange(graph.order), 0.7)
        assert summary.cut == pytest.approx(arcs_of(graph)[labels[:, None] != labels].sum())
        friendly = (arcs_of(graph) > 0) & (labels[:, None] == labels)
        assert connected_components(friendly, directed=False)[0] == summary.communities


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("parts", [None, 3])
def test_the_gain_that_the_kernels_report_is_the_change_in_the_objective(kind, parts):
    for seed in range(10):
        graph = random_signed(seed, kind)
        start = np.random.default_rng(seed).permutation(graph.order).astype(np.uint32) % 3
        for objective, definition, scale in (
            (Modularity(1.3), signed_modularity, 1),
            (ConstantPotts(0.2), potts, np.abs(arcs_of(graph)).sum()),
        ):
            optimiser = SerialOptimiser(objective, random_state(seed), Stop(), parts)
            labels, gain = optimiser.move_vertices(objective.network(graph), start.copy())
            after, before = (definition(graph, own, objective.resolution) for own in (labels, start))
            assert gain * scale == pytest.approx(after - before, rel=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_contraction_lists_each_neighbour_once_even_where_links_cancel(kind):
    network = random_signed(0, kind, 200, (-1, 1)).network
    labels = np.arange(network.order, dtype=np.uint32) % 4
    coarse = contract(network, labels, 4)
    expected, found = np.zeros((2, 4, 4))
    np.add.at(expected, (labels.repeat(np.diff(network.indptr)), labels[network.indices]), network.weights)
    np.fill_diagonal(expected, 0)
    found[np.arange(4).repeat(np.diff(coarse.indptr)), coarse.indices] = coarse.weights
    assert np.diff(coarse.indptr).max() <= 3
    assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("options", [{}, {"objective": "cpm", "resolution": 0}])
def test_planted_factions_are_found(search, options):
    graph, truth = factions()
    assert same_partition(search(graph, **options).labels, truth)


def test_a_large_graph_gives_its_factions_on_any_number_of_threads_and_in_shards():
    graph, truth = factions(1500, 5, 0.06, 0.02)
    alone, together = (partition(graph, "leiden", threads=threads).labels for threads in (1, 3))
    assert np.array_equal(alone, together)
    assert same_partition(alone, truth)
    assert same_partition(partition(graph, "leiden", shards=3).labels, truth)


@pytest.mark.parametrize("method", ["leiden", "annealing"])
def test_with_k_the_enemies_of_enemies_share_a_community(method):
    graph = Graph.from_edges([(*edge, -1) for edge in nx.complete_bipartite_graph(6, 9).edges], signed=True)
    assert partition(graph, method).summary.communities == 15
    assert partition(graph, method, k=2).communities() == [list(range(6, 15)), list(range(6))]


@pytest.mark.parametrize("kind", KINDS)
def test_constraints_levels_and_warm_starts_take_signed_graphs(kind):
    for seed in range(5):
        graph = random_signed(seed, kind, 40)
        sizes = np.bincount(partition(graph, "leiden", k=5, min_size=5, max_size=20).labels)
        assert len(sizes) == 5 and sizes.min() >= 5 and sizes.max() <= 20
        nested = partition(graph, "leiden", levels=2)
        assert same_partition(nested.columns["level_2"] * 100 + nested.labels, nested.columns["level_2"])
        assert np.bincount(partition(graph, "leiden", max_size=4, initial=nested).labels).max() <= 4


@pytest.mark.parametrize(
    "rows", [[(0, 0, -1)], [(0, 0, -5), (0, 1, 1), (1, 2, 1)], [(0, 1, -1e-200), (1, 2, 1e100)]]
)
def test_lone_negative_loops_and_tiny_weights_are_scored(search, rows):
    graph = Graph.from_edges(rows, signed=True)
    result = search(graph)
    assert result.summary.signed
    assert result.modularity == pytest.approx(signed_modularity(graph, result.labels))


def test_conductance_and_coverage_count_only_positive_edges():
    graph = random_signed(1, "undirected")
    result = partition(graph, "leiden")
    friends = Graph.from_scipy(graph.to_scipy().maximum(0))
    ours, theirs = score(graph, result.labels), score(friends, result.labels)
    assert (ours.coverage, ours.conductance) == pytest.approx((theirs.coverage, theirs.conductance))
    figures = community_figures(graph, result)
    assert sum(figures["modularity"].to_pylist()) == pytest.approx(result.modularity)
    assert figures["volume"] == community_figures(friends, replace(result, vertices=friends.keys))["volume"]


def test_a_subgraph_keeps_its_negative_edges():
    graph, _ = factions()
    result = partition(graph, "leiden")
    part, inside = community_subgraph(graph, result, 0), result.labels == 0
    assert part.size.signed
    assert np.array_equal(part.to_scipy().toarray(), graph.to_scipy().toarray()[inside][:, inside])


@pytest.mark.parametrize(
    "build",
    [
        lambda **options: Graph.from_edges([(0, 1, -2)], **options),
        lambda **options: Graph.from_edges(np.array([(0, 1, -2)]), **options),
        lambda **options: Graph.from_arrow({"source": [0], "target": [1], "weight": [-2]}, **options),
        lambda **options: Graph.from_scipy([[0, -2], [-2, 0]], **options),
        lambda **options: Graph.from_scipy([[-2]], bipartite=True, **options),
        lambda **options: Graph.from_networkx(nx.Graph([(0, 1, {"weight": -2})]), **options),
    ],
)
def test_every_constructor_needs_signed_for_a_negative_weight(build):
    with pytest.raises(InputError, match="unless signed is set"):
        build()
    assert build(signed=True).to_scipy().toarray().tolist() == [[0, -2], [-2, 0]]


def test_rows_that_cancel_leave_no_edge():
    rows = [(0, 1, 0.1), (0, 1, 0.2), (1, 0, -0.3), (2, 2, 1), (2, 2, -1), (1, 2, 3), (1, 2, -1)]
    graph = Graph.from_edges(rows, signed=True)
    assert (graph.order, graph.size.edges, graph.size.signed, graph.merging.cancelled) == (3, 1, False, 2)
    assert partition(graph, "fiedler").summary.communities == 2


@pytest.mark.parametrize("weights", [(1, np.nan), (1, -np.inf), (1e308, -1e308)])
def test_signed_weights_must_still_be_finite_and_add_up(weights):
    with pytest.raises(InputError, match=r"finite|too large"):
        Graph.from_edges([(0, 1, weights[0]), (1, 2, weights[1])], signed=True)


@pytest.mark.parametrize("name", METHODS)
def test_a_method_takes_a_signed_graph_or_refuses_it_by_name(name):
    graph = random_signed(0, "bipartite")
    if name in ("auto", "leiden", "ensemble", "annealing"):
        assert partition(graph, name).modularity > 0
    else:
        with pytest.raises(ParameterError, match=f"{name} cannot take a signed graph"):
            partition(graph, name, **({"k": 2} if name == "balanced" else {}))
