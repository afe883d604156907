"""The eigen-solver front, against dense solves."""

from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from cutset.core import Graph
from cutset.core.errors import ConvergenceError, Stopped
from cutset.core.executor import Stop
from cutset.core.linalg import lobpcg, symmetric
from cutset.core.linalg.blas_threads import one_blas_thread
from cutset.core.linalg.operator import Operator, modularity_operator
from cutset.core.linalg.symmetric import largest
from tests.support import karate


def adjacency(graph):
    network = Graph.from_networkx(graph).network
    return Operator(network.rows, np.zeros(network.order))


def test_karate_has_the_published_modularity_eigenvalue():
    pairs = largest(modularity_operator(karate().network), stop=Stop())
    assert pairs.values[0] == pytest.approx(4.97708, abs=1e-5)


@pytest.mark.parametrize("seed", range(24))
def test_modularity_pairs_agree_with_a_dense_solve(seed):
    random = np.random.default_rng(seed)
    order = int(random.integers(4, 260))
    arcs = (random.random((order, order)) < 4 / order) * random.integers(1, 5, (order, order))
    np.fill_diagonal(arcs, 0)
    arcs[0, 1] = 8
    directed = bool(seed % 2)
    arcs = arcs if directed else np.maximum(arcs, arcs.T)
    matrix = (arcs - 0.7 * np.outer(arcs.sum(1), arcs.sum(0)) / arcs.sum()) / 8
    matrix = matrix + matrix.T if directed else matrix
    matrix -= np.diag(matrix.sum(1))
    operator = modularity_operator(Graph.from_scipy(arcs, directed).network, 0.7)
    spectrum = np.linalg.eigvalsh(matrix)
    negated = operator._replace(diagonal=-operator.diagonal, left=-operator.left, factor=-1.0)
    for signed, sign, expected in ((operator, 1, spectrum[::-1]), (negated, -1, spectrum)):
        values, vectors, residuals = largest(signed, 3, stop=Stop())
        values *= sign
        assert values == pytest.approx(expected[:3], abs=1e-9)
        assert vectors @ vectors.T == pytest.approx(np.eye(3), abs=1e-9)
        errors = np.linalg.norm(vectors @ matrix - values[:, None] * vectors, axis=1)
        assert residuals == pytest.approx(errors, abs=1e-12)
        assert errors.max() < 1e-7


@pytest.mark.parametrize(
    "graph", [nx.cycle_graph(200), nx.grid_2d_graph(15, 15), nx.complete_graph(150), nx.star_graph(150)]
)
def test_dense_and_lanczos_pick_the_same_vectors_of_a_repeated_eigenvalue(graph, monkeypatch):
    sparse = largest(adjacency(graph), 4, stop=Stop())
    monkeypatch.setattr(symmetric, "DENSE_ORDER", 1000)
    dense = largest(adjacency(graph), 4, stop=Stop())
    assert sparse.values == pytest.approx(dense.values, abs=1e-9)
    assert sparse.vectors == pytest.approx(dense.vectors, abs=1e-4)


def test_a_basis_that_is_not_kept_gives_the_same_vector(monkeypatch):
    operator = adjacency(nx.path_graph(300))
    kept = largest(operator, stop=Stop())
    monkeypatch.setattr(symmetric, "_BASIS_BYTES", 0)
    assert np.array_equal(largest(operator, stop=Stop()).vectors, kept.vectors)


@pytest.mark.parametrize(
    "graph", [nx.path_graph(1500), nx.circular_ladder_graph(750), nx.grid_2d_graph(3, 500)]
)
def test_a_thin_graph_is_solved_by_its_band(graph, monkeypatch):
    monkeypatch.setattr(lobpcg, "Multigrid", None)
    monkeypatch.setattr(symmetric, "with_factors", None)
    random = np.random.default_rng(0)
    nx.set_edge_attributes(graph, {edge: random.choice([0.5, 1.0]) for edge in graph.edges}, "weight")
    operator = modularity_operator(Graph.from_networkx(graph).network)
    expected = np.linalg.eigvalsh(operator.to_dense())[-1]
    monkeypatch.setattr(symmetric, "_STEPS_BEFORE_MULTIGRID", 10)
    assert largest(operator, stop=Stop()).values[0] == pytest.approx(expected, abs=1e-10)


def test_a_matrix_that_cancels_to_zero_is_solved():
    operator = modularity_operator(Graph.from_scipy(np.ones((30, 47))).network)
    assert largest(operator, stop=Stop()).values[0] == pytest.approx(0, abs=1e-9)


def test_a_solve_that_falls_short_falls_back_or_fails(monkeypatch):
    monkeypatch.setattr(symmetric, "_MAX_STEPS", 5)
    value = largest(adjacency(nx.path_graph(100)), stop=Stop()).values[0]
    assert value == pytest.approx(2 * np.cos(np.pi / 101))
    monkeypatch.setattr(symmetric, "_MULTIGRID_STEPS", 1)
    monkeypatch.setattr(symmetric, "_SHIFTS", 0)
    monkeypatch.setattr(symmetric, "_STEPS_BEFORE_FACTORING", 5)
    with pytest.raises(ConvergenceError, match="2,000 vertices"):
        largest(adjacency(nx.path_graph(2000)), stop=Stop())


def test_a_stop_ends_the_solve():
    stop = Stop()
    stop.set()
    with pytest.raises(Stopped):
        largest(adjacency(nx.path_graph(2000)), stop=stop)


def test_threads_agree_and_the_global_random_state_is_untouched():
    operator = adjacency(nx.grid_2d_graph(20, 20))
    before = np.random.get_state()[1].copy()
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: largest(operator, 3, stop=Stop()).vectors, range(8)))
    assert all(np.array_equal(answer, answers[0]) for answer in answers)
    assert np.array_equal(np.random.get_state()[1], before)


def test_blas_stays_pinned_until_the_last_holder_leaves():
    def threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    first, second = one_blas_thread(), one_blas_thread()
    with threadpool_limits(2, "blas"):
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert threads() == {1}
        second.__exit__(None, None, None)
        assert threads() == {2}


def laplacian_pairs(graph, count=1):
    operator = adjacency(graph)
    operator = operator._replace(diagonal=-operator.multiply(np.ones(len(graph)), np.empty(len(graph))))
    known = np.full((1, len(graph)), len(graph) ** -0.5)
    return largest(operator, count, known=known, tolerance=1e-14, relative=1e-6, stop=Stop())


def test_multigrid_resolves_a_long_path_and_the_double_eigenvalue_of_a_grid(monkeypatch):
    monkeypatch.setattr(symmetric, "_RESTARTS", 0)
    monkeypatch.setattr(symmetric, "_SHIFTS", 0)
    values, vectors, _ = laplacian_pairs(nx.path_graph(20_000))
    assert -values[0] == pytest.approx(4 * np.sin(np.pi / 40_000) ** 2, rel=1e-6)
    assert vectors[0] == pytest.approx(np.cos(np.pi * np.arange(0.5, 20_000) / 20_000) / 100, abs=1e-7)
    one = 4 * np.sin(np.pi / 120) ** 2
    assert -laplacian_pairs(nx.grid_2d_graph(60, 60), 3).values == pytest.approx([one, one, 2 * one])


def test_factors_resolve_the_clustered_spectrum_of_a_wheel(monkeypatch):
    monkeypatch.setattr(symmetric, "_RESTARTS", 0)
    value = -laplacian_pairs(nx.wheel_graph(5001)).values[0]
    assert value - 1 == pytest.approx(4 * np.sin(np.pi / 5000) ** 2, rel=0.05)
