"""Each method's eigenpair, against a dense solve of its definition."""

import networkx as nx
import numpy as np
import pytest
from scipy.linalg import eigh
from scipy.sparse.csgraph import connected_components

from cutset.core import Graph, partition
from cutset.core.primitives.traversal import strongly_connected
from tests.support import FACTION, groups, karate


def connected_table(order, seed, *, directed=False, loops=False):
    """Return random weights on a random tree and as many edges again."""
    random = np.random.default_rng(seed)
    table = np.zeros((order, order))
    later = np.arange(1, order)
    table[later, random.integers(later)] = random.uniform(1, 50, order - 1)
    table[tuple(random.integers(order, size=(2, 2 * order)))] = random.uniform(1, 50, 2 * order)
    np.fill_diagonal(table, loops * random.integers(0, 2, order) * 7.0)
    return table if directed else np.maximum(table, table.T)


def solved(table, method, directed=None, **options):
    result = partition(Graph.from_scipy(table, directed), method, k=2, refine=False, **options)
    return result.summary.details, result.columns["vector"]


def assert_parallel(vector, expected):
    assert np.linalg.norm(vector) == pytest.approx(1)
    assert abs(vector @ expected) / np.linalg.norm(expected) == pytest.approx(1, abs=1e-7)


@pytest.mark.parametrize(
    ("method", "options", "value"), [("fiedler", {}, 0.468525), ("markov", {"epsilon": 0}, 0.867728)]
)
def test_karate_has_the_textbook_split(method, options, value):
    result = partition(karate(), method, k=2, split="sign", **options)
    assert frozenset(FACTION - {3}) in groups(result)
    assert result.summary.details["eigenvalue"] == pytest.approx(value, abs=1e-6)
    assert "moved" not in result.summary.details


@pytest.mark.parametrize("order", [9, 150, 700])
@pytest.mark.parametrize("epsilon", [None, 2.0])
@pytest.mark.parametrize(("method", "normalized"), [("fiedler", False), ("fiedler", True), ("markov", True)])
def test_laplacian_pairs(order, epsilon, method, normalized):
    table = connected_table(order, order, loops=True)
    options = {"normalized": normalized} if method == "fiedler" else {}
    details, vector = solved(table, method, epsilon=epsilon, **options)
    edges = np.triu(table)
    matrix = table + np.diag(table.diagonal()) + (epsilon or 0) * edges[edges > 0].mean() / order
    degrees = np.diag(matrix.sum(axis=1))
    values, vectors = eigh(degrees - matrix, degrees if normalized else None, subset_by_index=[1, 1])
    assert details["eigenvalue"] == pytest.approx(1 - values[0] if method == "markov" else values[0])
    assert details["residual"] <= 1e-6 * values[0]
    assert (details["epsilon"], details["symmetrize"]) == (epsilon or 0, None)
    assert_parallel(vector, vectors[:, 0])


@pytest.mark.parametrize(
    ("which", "place"), [("second-largest", -2), ("second-smallest", 1), ("smallest", 0)]
)
@pytest.mark.parametrize("shape", ["small", "large", "two-coloured"])
def test_adjacency_pairs(which, place, shape):
    if shape == "two-coloured":
        table = nx.to_numpy_array(nx.grid_2d_graph(21, 33))
    else:
        table = connected_table(12 if shape == "small" else 300, 1, loops=True)
    details, vector = solved(table, "adjacency", which=which)
    values, vectors = eigh(table + np.diag(table.diagonal()))
    assert details["eigenvalue"] == pytest.approx(values[place])
    assert_parallel(vector, vectors[:, place])


@pytest.mark.parametrize("shape", [(5, 8), (120, 70)])
def test_coclustering_gives_the_second_singular_vectors(shape):
    table = np.random.default_rng(0).poisson(0.9, shape).astype(float)
    details, vector = solved(table, "coclustering")
    rows, columns = table.sum(axis=1) ** -0.5, table.sum(axis=0) ** -0.5
    left, values, right = np.linalg.svd(rows[:, None] * table * columns)
    assert details["eigenvalue"] == pytest.approx(values[1])
    assert_parallel(vector, np.concatenate([rows * left[:, 1], columns * right[1]]))


@pytest.mark.parametrize("symmetrize", ["add", "mutual"])
@pytest.mark.parametrize("method", ["fiedler", "markov", "adjacency"])
def test_symmetrize_solves_the_symmetric_graph(method, symmetrize):
    table = connected_table(60, 2) * np.random.default_rng(3).uniform(1, 2, (60, 60))
    table[table == 0] += connected_table(60, 4, directed=True)[table == 0]
    kept = table * (table.T > 0) if symmetrize == "mutual" else table
    details, vector = solved(table, method, symmetrize=symmetrize)
    expected, expected_vector = solved(kept + kept.T, method)
    assert details["symmetrize"] == symmetrize
    assert details["eigenvalue"] == pytest.approx(expected["eigenvalue"])
    assert_parallel(vector, expected_vector)


def generator(table, epsilon, normalized):
    matrix = table + epsilon * table[table > 0].mean() / len(table)
    leaving = matrix.sum(axis=1)
    return (np.diag(leaving) - matrix) / (np.where(leaving > 0, leaving, 1)[:, None] if normalized else 1)


def assert_slowest_mode(table, method, **options):
    details, vector = solved(table, method, True, symmetrize="none", **options)
    values, vectors = np.linalg.eig(generator(table, details["epsilon"], method == "markov"))
    nearest = np.argsort(np.abs(values))[1]
    value = 1 - values[nearest] if method == "markov" else values[nearest]
    assert details["eigenvalue"] == pytest.approx(value.real, rel=1e-5)
    assert details["eigenvalue_imaginary"] == pytest.approx(abs(value.imag), abs=1e-5 * abs(value))
    assert details["residual"] <= 1e-6 * abs(values[nearest])
    plane = np.column_stack([vectors[:, nearest].real, vectors[:, nearest].imag])
    assert_parallel(vector, plane @ np.linalg.lstsq(plane, vector)[0])
    return details


@pytest.mark.parametrize("order", [12, 90, 250])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", ["markov", "fiedler"])
def test_directed_pairs(order, seed, method):
    table = connected_table(order, seed, directed=True, loops=seed == 1)
    assert_slowest_mode(table, method, epsilon=0.5 if seed == 2 else None)


def two_cycles(length, *bridges):
    cycles = nx.disjoint_union(*[nx.cycle_graph(size, nx.DiGraph) for size in (length, length + 3)])
    cycles.add_edges_from(bridges)
    return nx.to_numpy_array(cycles)


def test_the_value_nearest_one_wins_over_a_rotation_with_a_larger_real_part():
    table = two_cycles(100, (0, 100), (150, 50))
    table[0, 100] = table[150, 50] = 0.2
    details = assert_slowest_mode(table, "markov")
    assert (details["epsilon"], details["eigenvalue_imaginary"]) == (0, 0)
    assert (
        np.sort(np.linalg.eigvals(np.eye(203) - generator(table, 0, True)).real)[-2] > details["eigenvalue"]
    )


def test_a_long_cycle_gives_its_first_rotation():
    result = partition(Graph.from_networkx(nx.cycle_graph(5000, nx.DiGraph)), "markov", k=2, split="sign")
    assert result.summary.details["eigenvalue_imaginary"] == pytest.approx(np.sin(2 * np.pi / 5000))
    assert result.cut == 2


@pytest.mark.parametrize(("length", "epsilon"), [(5, None), (5, 0), (60, None), (60, 0), (3000, 0)])
def test_cycles_joined_by_one_arc_are_separated(length, epsilon):
    graph = nx.disjoint_union(*[nx.cycle_graph(length, nx.DiGraph)] * 2)
    graph.add_edge(0, length)
    result = partition(Graph.from_networkx(graph), "markov", k=2, epsilon=epsilon)
    assert result.summary.details["epsilon"] == (1 if epsilon is None else 0)
    assert result.summary.details["residual"] < 1e-6
    assert result.communities() == [list(range(length)), list(range(length, 2 * length))]


@pytest.mark.parametrize("epsilon", [None, 0, 0.3])
def test_a_chain_with_a_sink_has_a_checked_residual(epsilon):
    result = partition(Graph.from_edges(["ab", "bc"], directed=True), "markov", epsilon=epsilon)
    assert result.summary.details["residual"] < 1e-9


def test_with_jumps_the_rotation_of_a_very_long_cycle_is_nearer_to_one_than_the_leak():
    graph = nx.disjoint_union(*[nx.cycle_graph(3000, nx.DiGraph)] * 2)
    graph.add_edge(0, 3000)
    details = partition(Graph.from_networkx(graph), "markov", k=2).summary.details
    value = complex(details["eigenvalue"], details["eigenvalue_imaginary"])
    assert value == pytest.approx(np.exp(2j * np.pi / 3000) / 2, abs=1e-4)


def test_two_closed_classes_give_the_chance_of_ending_in_each():
    graph = Graph.from_networkx(nx.DiGraph([(v, v + step) for v in range(1, 200) for step in (-1, 1)]))
    result = partition(graph, "markov", k=2, epsilon=0)
    assert result.summary.details["eigenvalue"] == pytest.approx(1)
    assert_parallel(result.columns["vector"], np.arange(201) - 100)


def test_a_vertex_with_very_light_edges_takes_its_neighbours_value():
    table = np.pad(connected_table(200, 5), (0, 1))
    table[0, 200] = table[200, 0] = 1e-30
    details, vector = solved(table, "markov")
    assert table @ vector / table.sum(axis=1) == pytest.approx(details["eigenvalue"] * vector, abs=1e-6)


def test_strong_connection_agrees_with_scipy():
    answers = []
    for seed in range(200):
        table = np.random.default_rng(seed).random((8, 8)) < 0.35
        answers.append(strongly_connected(*Graph.from_scipy(table, True).adjacency[:2]))
        assert answers[-1] == (connected_components(table, connection="strong")[0] == 1)
    assert 20 < sum(answers) < 180
