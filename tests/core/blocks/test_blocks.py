"""The work on stored results that goes a block at a time, with blocks far smaller than the results."""

import pytest

from cutset.core import Graph, InputError, partition
from cutset.core.blocks.exchange import TaskIO
from cutset.core.comparison import compare
from cutset.core.executor import Stop
from cutset.core.results.alignment import align_to
from cutset.io import save_graph, save_result
from cutset.io.store import layouts, parquet_file
from cutset.workers.scheduling.orders import StoredGraph
from cutset.workers.storage.scratch import StoredWorkspace
from cutset.workers.storage.store import Store
from cutset.workers.tasks import sharded_alignment, sharded_comparison
from tests.generated_graphs import planted_rows

ROWS = planted_rows()


@pytest.fixture
def store(tmp_path, monkeypatch):
    for module in (layouts, parquet_file):
        monkeypatch.setattr(module, "VERTICES_PER_GROUP", 50)
    for module in (sharded_comparison, sharded_alignment):
        monkeypatch.setattr(module, "BLOCK", 170)
    return Store(str(tmp_path))


def two_nights(store, text, bipartite):
    """Store two results whose graphs share most vertices. Return them, and the second's graph."""
    later = ROWS[(ROWS < 1400).all(axis=1)]
    first, second = (
        Graph.from_edges(rows, bipartite=bipartite)
        for rows in (ROWS[(ROWS > 60).all(axis=1)], later.astype(str) if text else later)
    )
    results = (
        partition(first, resolution=8, align_to={100: 7}) if not bipartite else partition(first),
        partition(second),
    )
    for name, result in zip(("first", "second"), results, strict=True):
        save_result(result, *store.locate(name))
    save_graph(second, *store.locate("graph"))
    return *results, StoredGraph(store, "graph", second.size)


KINDS = pytest.mark.parametrize(("text", "bipartite"), [(False, False), (True, False), (False, True)])


@KINDS
@pytest.mark.parametrize("side", [None, "column"])
def test_a_comparison_in_blocks_is_the_whole_one(store, text, bipartite, side):
    first, second, _ = two_nights(store, text, bipartite)
    found = sharded_comparison.compare_in_blocks(store, "first", "second", side, 1e9)
    assert found.model_dump() == pytest.approx(compare(first, second, side=side).model_dump())


@KINDS
def test_an_alignment_in_blocks_is_the_whole_one(store, text, bipartite):
    first, second, graph = two_nights(store, text, bipartite)
    task_io, expected = TaskIO(StoredWorkspace(graph, "scratch"), "test", Stop()), align_to(second, first)
    for given in ("first", first.to_arrow().to_pydict()):
        found, _ = sharded_alignment.follow_earlier(
            task_io, graph, second.labels.astype("uint32"), given, None
        )
        assert found.alignment == expected.summary.alignment and found.changes.equals(
            expected.tables["changes"]
        )
        assert (found.stable_ids[second.labels] == expected.stable_ids).all()


def test_results_with_no_vertex_in_common_are_not_compared(store):
    for name, edge in (("first", (0, 1)), ("second", (2, 3))):
        save_result(partition(Graph.from_edges([edge])), *store.locate(name))
    with pytest.raises(InputError, match="no vertex in common"):
        sharded_comparison.compare_in_blocks(store, "first", "second", None, 1e9)
