"""Sharded `leiden` in one process."""

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from cutset.core import Graph, ParameterError, partition
from cutset.core.blocks import shard_sizes
from cutset.core.blocks.exchange import MemoryScratch, TaskIO
from cutset.core.blocks.graph_source import MemoryGraphSource
from cutset.core.blocks.stages import GraphStages
from cutset.core.errors import LimitError, Stopped
from cutset.core.executor import Context, InlineExecutor, Stop
from cutset.core.graph.graph import GraphSize
from cutset.core.methods.estimates import check_feasible, estimate, fit_shards
from cutset.core.methods.leiden.sharded_driver import sharded_leiden
from cutset.core.methods.registry import find_method
from cutset.core.metrics import modularity
from cutset.core.multilevel.sharded import local_moving
from cutset.core.multilevel.sharded.components import split_communities
from cutset.core.multilevel.sharded.contraction import contract_level
from cutset.core.multilevel.sharded.distribution import distribute
from cutset.core.multilevel.sharded.network import join_rows, load_labels
from cutset.core.multilevel.sharded.partition import store_partition
from cutset.core.objectives.modularity import Modularity
from cutset.core.results.numbering import by_first_vertex
from cutset.core.results.tally import Tally, add_records, tally, tally_shards
from tests.generated_graphs import GRAPHS
from tests.support import BARBELL, groups

LEIDEN = find_method("leiden")


@pytest.fixture(autouse=True)
def several_levels(monkeypatch):
    """These graphs are so small that each would otherwise fit after one contraction."""
    monkeypatch.setattr(shard_sizes, "SMALL_BYTES", 0)


def stages_of(graph, shards=3):
    return GraphStages(InlineExecutor(Context(graph)), MemoryScratch(), MemoryGraphSource(graph), shards)


def task_io_of(stages):
    return TaskIO(stages.scratch, "test", Stop())


def random_labels(stages, count):
    labels = by_first_vertex(np.random.default_rng(0).integers(count, size=stages.size.vertices))
    return task_io_of(stages).keep(labels, suffix="-labels"), labels


def components_within(graph, labels):
    source, target = graph.to_scipy().nonzero()
    kept = labels[source] == labels[target]
    inside = csr_array((np.ones(kept.sum()), (source[kept], target[kept])), (graph.order, graph.order))
    return connected_components(inside, directed=False)


@pytest.mark.parametrize("name", GRAPHS)
def test_communities_are_connected_and_about_as_good_as_in_memory(name):
    graph = GRAPHS[name]()
    result = partition(graph, "leiden", shards=4, threads=1)
    assert components_within(graph, result.labels)[0] == result.summary.communities
    # A graph with no real communities scores a few per cent apart from one seed to the next.
    slack = 0.03 if name in ("expander", "hubs") else 0.005
    assert result.modularity >= partition(graph, "leiden").modularity * (1 - slack) - 1e-12
    assert result.summary.params["shards"] == result.summary.details["shards"] == 4


@pytest.mark.parametrize(("name", "count"), [("star", 1), ("pairs", 2000), ("triangles", 1000)])
@pytest.mark.parametrize("shards", [2, 7])
def test_neighbours_that_move_at_once_still_meet(name, count, shards):
    assert partition(GRAPHS[name](), "leiden", shards=shards, threads=1).summary.communities == count


def test_a_hub_that_stays_put_is_joined(monkeypatch):
    monkeypatch.setattr(local_moving, "LONG_ROW", 0)
    assert partition(GRAPHS["star"](), "leiden", shards=4).summary.communities == 1


def test_tiny_graphs_take_more_shards_than_they_have_vertices():
    assert groups(partition(Graph.from_edges(BARBELL), "leiden", shards=16)) == {
        frozenset({0, 1, 2}),
        frozenset({3, 4, 5}),
    }
    assert partition(Graph.from_edges([], vertices=[1, 2]), "leiden", shards=2).communities() == [[1], [2]]
    assert partition(Graph.from_edges([(1, 1, 2.0)]), "leiden", shards=2).modularity == 0


def test_labels_depend_on_the_seed_and_not_on_threads_or_the_scale_of_weights():
    graph = GRAPHS["expander"]()
    result = partition(graph, "leiden", shards=3, threads=1)
    assert result.summary.details["sharded_levels"] > 1
    assert np.array_equal(partition(graph, "leiden", shards=3, threads=4).labels, result.labels)
    assert np.array_equal(
        partition(Graph.from_scipy(graph.to_scipy() * 0.3), "leiden", shards=3).labels, result.labels
    )
    assert not np.array_equal(partition(graph, "leiden", shards=3, seed=1).labels, result.labels)


@pytest.mark.parametrize("resolution", [0, 0.2, 20, 1e6])
def test_resolution_is_the_one_that_is_maximised(resolution):
    graph = GRAPHS["planted"]()
    whole, sharded = (
        modularity(
            graph,
            partition(graph, "leiden", resolution=resolution, shards=shards).labels,
            resolution=resolution,
        )
        for shards in (1, 3)
    )
    assert sharded >= whole - 0.01


def test_a_warm_start_keeps_good_communities_and_mends_bad_ones():
    graph = GRAPHS["planted"]()
    good = partition(graph, "leiden")
    assert groups(partition(graph, "leiden", shards=3, initial=good, seed=5)) == groups(good)
    damaged = good.labels.copy()
    damaged[::7] = 0
    assert partition(graph, "leiden", shards=3, initial=damaged).modularity >= 0.999 * good.modularity


@pytest.mark.parametrize("name", ["weighted", "directed", "bipartite", "star"])
def test_the_levels_are_the_graph_and_its_contraction(name):
    graph = GRAPHS[name]()
    stages, arcs = stages_of(graph), graph.to_scipy()
    arcs /= arcs.max()
    if graph.kind == "bipartite":
        arcs = csr_array(np.triu(arcs.toarray()))
    elif graph.kind == "undirected":
        arcs = csr_array(arcs.toarray() + np.diag(arcs.diagonal())) / 2
    _, labels = random_labels(stages, 200)
    fine = distribute(stages, Modularity())
    coarse = contract_level(stages, fine, stages.one(store_partition, fine, labels))
    members = csr_array((np.ones(graph.order), (np.arange(graph.order), labels)))
    for level, expected in ((fine, arcs.toarray()), (coarse, (members.T @ arcs @ members).toarray())):
        indptr, indices, weights, strength = join_rows(
            [piece.rows(task_io_of(stages)) for piece in level.pieces]
        )
        found = csr_array(
            (weights if len(weights) else np.ones(len(indices)), indices, indptr), expected.shape
        )
        assert np.allclose(found.toarray(), expected + expected.T - 2 * np.diag(expected.diagonal()))
        assert np.allclose(strength, np.column_stack([expected.sum(axis=1), expected.sum(axis=0)]))
        assert level.total == pytest.approx(expected.sum())


def test_pieces_are_even_when_the_hubs_come_first():
    graph = Graph.from_networkx(nx.barabasi_albert_graph(20_000, 5, seed=0))
    loads = [
        shard_sizes.load_of(piece.vertices, piece.entries)
        for piece in distribute(stages_of(graph), Modularity()).pieces
    ]
    assert max(loads) < 1.2 * shard_sizes.piece_load(graph.size, 3)


@pytest.mark.parametrize("name", ["expander", "directed", "grid"])
def test_any_labels_are_split_into_components_and_tallied(name):
    graph = GRAPHS[name]()
    stages = stages_of(graph)
    record, labels = random_labels(stages, 3)
    found = stages.one(
        load_labels, split_communities(stages, distribute(stages, Modularity()), record).labels
    )
    assert np.array_equal(found, components_within(graph, labels)[1])
    sums, whole = (
        Tally.from_sums(add_records(task_io_of(stages), tally_shards(stages, record)), graph.kind),
        tally(graph, labels),
    )
    assert np.allclose(
        [sums.internal, sums.leaving, sums.entering], [whole.internal, whole.leaving, whole.entering]
    )


def test_only_the_answer_is_left_in_the_scratch_space():
    stages = stages_of(GRAPHS["expander"]())
    outcome = sharded_leiden(stages, LEIDEN.resolve({"shards": 3}), 0, None)
    assert list(stages.scratch.files) == [outcome.labels.file] and outcome.details["rounds"] > 3


@pytest.mark.parametrize("name", ["planted", "triangles", "star"])
def test_a_start_that_cannot_be_improved_leaves_no_scratch_files(name):
    graph = GRAPHS[name]()
    stages = stages_of(graph)
    start = task_io_of(stages).keep(by_first_vertex(partition(graph, "leiden").labels))
    outcome = sharded_leiden(stages, LEIDEN.resolve({"shards": 3}), 0, start)
    assert list(stages.scratch.files) == [outcome.labels.file]


def test_a_run_stops_when_asked():
    stop = Stop()
    with pytest.raises(Stopped):
        partition(
            GRAPHS["planted"](),
            "leiden",
            shards=3,
            stop=stop,
            progress=lambda phase, _: "level" in phase and stop.set(),
        )


def test_shards_follow_from_the_memory():
    size, defaults = GraphSize(10**7, 10**8), LEIDEN.resolve({})
    assert fit_shards(LEIDEN, size, defaults, 64e9).shards is None
    fitted = fit_shards(LEIDEN, size, defaults, 7e8)
    fewer = LEIDEN.resolve({"shards": fitted.shards - 1})
    assert estimate(LEIDEN, size, fitted).memory_bytes <= 7e8 < estimate(LEIDEN, size, fewer).memory_bytes
    assert fit_shards(LEIDEN, size, LEIDEN.resolve({"shards": 1}), 7e8).shards == 1


def test_what_cannot_be_sharded_is_refused_with_its_memory():
    size, exact = GraphSize(10**7, 10**8), LEIDEN.resolve({"k": 9})
    assert fit_shards(LEIDEN, size, exact, 7e8) == exact
    with pytest.raises(
        LimitError, match=r"need 14\.\d\d GB.*k needs the whole graph.*auto with its defaults would fit"
    ):
        check_feasible(LEIDEN, size, exact, memory_bytes=7e8, may_shard=True)
    with pytest.raises(LimitError, match=r"need 0\.\d\d GB.*no method would fit"):
        check_feasible(
            LEIDEN, size, fit_shards(LEIDEN, size, LEIDEN.resolve({}), 1e8), memory_bytes=1e8, may_shard=True
        )
    with pytest.raises(ParameterError, match="levels needs the whole graph"):
        partition(Graph.from_edges(BARBELL), "leiden", shards=2, levels=2)
