"""Each side of a bipartite graph keeps its own type of id."""

import io
import json

import duckdb
import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cutset.core import Graph, Result, partition
from cutset.core.communities import community_subgraph
from cutset.core.dendrogram import Dendrogram
from cutset.io import load_graph, load_result, read_graph, save_graph, save_result, write_assignments
from cutset.io.write.dendrograms import write_dendrogram
from tests.support import ACCOUNTS_AND_DEVICES as EDGES
from tests.support import as_csv

IDS = [2, 7, 10, 11, "7", "a", "b"]
TABLE = pa.table(list(zip(*EDGES, strict=True)), names=["source", "target"])


@pytest.fixture
def graph():
    return Graph.from_arrow(TABLE, bipartite=True)


def test_every_way_in_gives_the_same_ids(graph, tmp_path):
    (tmp_path / "g.csv").write_text(as_csv(EDGES))
    pq.write_table(TABLE, tmp_path / "g.parquet")
    save_graph(graph, *(place := (fsspec.filesystem("file"), str(tmp_path / "stored"))))
    files = [read_graph(tmp_path / name, bipartite=True) for name in ("g.csv", "g.parquet")]
    for other in (graph, Graph.from_edges(EDGES, bipartite=True), load_graph(*place), *files):
        assert other.ids.tolist() == IDS and other.keys.equals(graph.keys, check_metadata=True)


def test_either_side_may_be_the_integers_and_of_any_range():
    sides = {"text": ["a"], "negative": [-1], "huge": pa.array([2**64 - 1], pa.uint64())}
    table = pa.table(sides)
    for source, target in (("text", "huge"), ("negative", "huge"), ("negative", "text")):
        graph = Graph.from_arrow(table, source_column=source, target_column=target, bipartite=True)
        assert graph.ids.tolist() == [table[source][0].as_py(), table[target][0].as_py()]


@pytest.mark.parametrize(
    "listing", ["id,side\n3,row\n10,row\nc,column\n7,column\n", "id,x\n3,1\n10,2\nc,3\n"]
)
def test_a_vertex_table_changes_neither_the_types_nor_the_order(tmp_path, listing):
    (tmp_path / "g.csv").write_text(as_csv(EDGES))
    (tmp_path / "v.csv").write_text(listing)
    graph = read_graph(tmp_path / "g.csv", bipartite=True, vertices=tmp_path / "v.csv")
    assert graph.ids.tolist() == [2, 3, *IDS[1:], "c"]


def test_results_give_the_ids_back(graph, tmp_path):
    result = partition(graph, "leiden")
    save_result(result, *(place := (fsspec.filesystem("file"), str(tmp_path))))
    assert result.ids.tolist() == load_result(*place).ids.tolist() == IDS
    assert result.communities()[0] == [("row", 2), ("row", 7), ("column", "7"), ("column", "a")]
    assert community_subgraph(graph, result, 1).ids.tolist() == [10, 11, "b"]
    write_dendrogram(Dendrogram.of(partition(graph, "girvan-newman")), text := io.BytesIO(), "linkage")
    assert json.loads(text.getvalue())["leaves"] == IDS


def test_a_parquet_result_joins_the_table_that_it_came_from(graph, tmp_path):
    result = partition(graph, "leiden")
    write_assignments(result.to_arrow(), path := tmp_path / "result.parquet")
    joined = duckdb.sql(f"SELECT DISTINCT source, community FROM '{path}' JOIN \"TABLE\" ON row_id = source")
    assert sorted(joined.fetchall()) == [(2, 0), (7, 0), (10, 1), (11, 1)]
    again = Result.from_arrow(result.summary, pq.read_table(path))
    assert again.to_arrow("all") == result.to_arrow() and again.ids.tolist() == IDS
