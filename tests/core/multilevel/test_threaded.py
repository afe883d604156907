"""One leiden job on several threads. The graphs are large enough for every phase to be shared out."""

import threading

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from cutset.core import Graph, partition
from cutset.core.errors import Stopped
from cutset.core.executor import Stop
from cutset.core.graph.network import as_matrix
from cutset.core.multilevel import threaded
from cutset.core.primitives import locality
from cutset.core.primitives.components import split_components
from cutset.core.primitives.contraction import contract
from cutset.core.runtime.threads import Team


def planted(order=30_000, edges=240_000, size=100, seed=0):
    """Rows of which 70% stay within a run of `size` vertices."""
    random = np.random.default_rng(seed)
    source = random.integers(order, size=edges)
    near = source // size * size + random.integers(size, size=edges)
    return np.column_stack(
        [source, np.where(random.random(edges) < 0.7, near, random.integers(order, size=edges))]
    )


def from_rows(rows, *, weighted=False, directed=False):
    weights = np.random.default_rng(1).lognormal(size=len(rows)) if weighted else np.ones(len(rows))
    matrix = csr_array((weights, rows.T), shape=(rows.max() + 1,) * 2)
    return Graph.from_scipy(matrix if directed else matrix + matrix.T, directed=directed)


def grid(side):
    cells = np.arange(side * side).reshape(side, side)
    across, down = np.stack([cells[:, :-1], cells[:, 1:]], -1), np.stack([cells[:-1], cells[1:]], -1)
    return np.concatenate([across.reshape(-1, 2), down.reshape(-1, 2)])


STEPS = np.arange(120_000)
SHAPES = {
    "planted": lambda: from_rows(planted()),
    "weighted": lambda: from_rows(planted(), weighted=True),
    "directed": lambda: from_rows(planted(), weighted=True, directed=True),
    "grid": lambda: from_rows(grid(320)),
    "path": lambda: from_rows(np.column_stack([STEPS, STEPS + 1])),
    "star": lambda: from_rows(np.column_stack([STEPS * 0, STEPS + 1])),
    "pairs": lambda: from_rows(np.column_stack([STEPS * 2, STEPS * 2 + 1])),
}


def pieces_by_scipy(matrix, labels):
    entries = matrix.tocoo()
    kept = labels[entries.row] == labels[entries.col]
    inside = csr_array((entries.data[kept], (entries.row[kept], entries.col[kept])), matrix.shape)
    return connected_components(inside, directed=False)


@pytest.mark.parametrize("shape", SHAPES)
def test_labels_and_scores_are_the_same_on_any_number_of_threads(shape):
    graph = SHAPES[shape]()
    alone, *others = (partition(graph, "leiden", seed=3, threads=threads) for threads in (1, 2, 3, 8))
    for other in others:
        assert np.array_equal(other.labels, alone.labels)
        assert (other.modularity, other.cut) == (alone.modularity, alone.cut)
    assert pieces_by_scipy(graph.to_scipy(), alone.labels)[0] == alone.summary.communities


@pytest.mark.parametrize(
    ("shape", "least"),
    # A path of m edges in c equal parts has Q of about 1 − c/m − 1/c; a grid in squares, 1 − √c/side − 1/c.
    [("path", 1 - 2.2 / 120_000**0.5), ("grid", 0.95), ("star", 0), ("pairs", 1 - 1 / 120_000)],
)
def test_regular_shapes_come_near_their_optimum(shape, least):
    assert partition(SHAPES[shape](), "leiden", threads=2).modularity >= least - 1e-12


@pytest.mark.parametrize("effort", ["fast", "standard"])
def test_sweeps_score_no_less_than_the_planted_groups(effort):
    peer = nx.Graph(planted().tolist())
    result = partition(Graph.from_networkx(peer), "leiden", threads=2, effort=effort)
    assert result.modularity == pytest.approx(nx.community.modularity(peer, result.communities()), abs=1e-12)
    groups = nx.utils.groups({vertex: vertex // 100 for vertex in peer}).values()
    assert result.modularity >= nx.community.modularity(peer, groups)


def test_sweeps_split_a_start_whose_vertices_are_better_off_alone():
    graph = SHAPES["planted"]()
    result = partition(graph, "leiden", threads=2, resolution=1e6, initial=np.zeros(graph.order, int))
    assert result.summary.communities == graph.order


def test_a_renumbered_graph_gives_the_same_labels_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(locality, "LARGE_ORDER", 100)
    monkeypatch.setattr(locality, "NEAR", 10)
    graph = from_rows(np.random.default_rng(0).permutation(330**2)[grid(330)], weighted=True)
    local, origins = locality.reorder_for_locality(graph.network, Team(3))
    assert (as_matrix(local) != as_matrix(graph.network)[origins][:, origins]).nnz == 0
    assert np.array_equal(
        partition(graph, "leiden", threads=1).labels, partition(graph, "leiden", threads=3).labels
    )


@pytest.mark.parametrize("count", [1, 2, 5000])
def test_a_team_contracts_and_splits_as_scipy_does(count):
    network = SHAPES["weighted"]().network
    labels = (np.random.default_rng(0).permutation(network.order) % count).astype(np.uint32)
    member = csr_array((np.ones(network.order), (np.arange(network.order), labels)))
    expected = (member.T @ as_matrix(network) @ member).tolil()
    expected.setdiag(0)
    with Team(5) as team:
        coarse = contract(network, labels, count, team)
        pieces, found = split_components(network.indptr, network.indices, labels, team)
    assert abs(as_matrix(coarse) - expected).max() <= 1e-6 * expected.tocsr().max()
    assert coarse.strength == pytest.approx(member.T @ network.strength)
    by_scipy = pieces_by_scipy(as_matrix(network), labels)
    assert found == by_scipy[0]
    assert np.array_equal(pieces, by_scipy[1])


def test_a_helper_that_fails_ends_the_job_with_its_error(monkeypatch):
    real, failed = threaded.sweep_vertices, threading.Event()

    def sweep(*arguments):
        if threading.current_thread().name.startswith("cutset-team"):
            failed.set()
            raise MemoryError("no room")
        failed.wait()
        real(*arguments)

    monkeypatch.setattr(threaded, "sweep_vertices", sweep)
    with pytest.raises(MemoryError, match="no room"):
        partition(SHAPES["planted"](), "leiden", threads=2)


def test_a_stop_ends_every_thread(monkeypatch):
    real, stop, before = threaded.sweep_vertices, Stop(), threading.active_count()
    monkeypatch.setattr(threaded, "sweep_vertices", lambda *arguments: (stop.set(), real(*arguments)))
    with pytest.raises(Stopped):
        partition(SHAPES["planted"](), "leiden", threads=4, stop=stop)
    assert threading.active_count() <= before


@pytest.mark.parametrize("effort", ["fast", "standard"])
def test_a_large_clique_stays_whole(effort):
    assert partition(Graph.from_scipy(1 - np.eye(400)), "leiden", effort=effort).summary.communities == 1
