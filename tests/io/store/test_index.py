"""Writing a result's index, and reading pages of it."""

import fsspec
import numpy as np
import pyarrow as pa
import pytest

from cutset.core import Graph, explanations, partition
from cutset.core.blocks import external_sort
from cutset.core.blocks.exchange import MemoryScratch
from cutset.core.blocks.graph_source import MemoryGraphSource
from cutset.core.blocks.stages import GraphStages
from cutset.core.communities import community_figures, community_links, community_members
from cutset.core.executor import Context, InlineExecutor
from cutset.io import StoredAssignments, save_graph, save_result
from cutset.io.store import parquet_file, result_index
from cutset.io.stored_graph import GraphFiles
from tests.core.test_communities import random_network
from tests.core.test_explanations import described_ring, with_attributes


def write_index(graph, result, folder, shards=1):
    place = fsspec.filesystem("file"), str(folder)
    save_result(result, *place)
    save_graph(graph, *place)
    stages = GraphStages(InlineExecutor(Context(graph)), MemoryScratch(), MemoryGraphSource(graph), shards)
    create, vertices = lambda name: (folder / name).open("wb"), lambda: GraphFiles(*place).vertices
    result_index.write_index(stages, result_index.ResultFolder(*place, create, vertices))
    return result_index.ResultIndex(*place)


@pytest.mark.parametrize("shards", [1, 3])
@pytest.mark.parametrize("directed", [False, True])
def test_the_index_holds_what_the_library_gives(monkeypatch, tmp_path, directed, shards):
    monkeypatch.setattr(external_sort, "HELD_ROWS", 8)
    monkeypatch.setattr(result_index, "VERTICES_PER_BLOCK", 5)
    graph = Graph.from_networkx(random_network(2, directed=directed), weight=None)
    result = partition(graph, resolution=4)
    index, links = write_index(graph, result, tmp_path, shards), community_links(graph, result).to_pylist()
    assert index.links.read().to_pylist() == links
    for figures in community_figures(graph, result).to_pylist():
        row = index.community(number := figures["community"])
        assert {name: row[name] for name in figures} == figures
        own = [link for link in links if number in (link["source"], link["target"])]
        assert index.links_of(row, 0, 1000).to_pylist() == own
        members = [
            one for one in community_members(graph, result).to_pylist() if one.pop("community") == number
        ]
        assert index.members(row, 0, 1000).to_pylist() == members and row["central"] == members[0]["vertex"]


def test_pages_of_the_index_join_up_across_row_groups(monkeypatch, tmp_path):
    monkeypatch.setattr(result_index, "ROWS_PER_GROUP", 4)
    graph = Graph.from_networkx(random_network(1, directed=False), weight=None)
    result = partition(graph, resolution=4)
    index = write_index(graph, result, tmp_path)
    figures = community_figures(graph, result).to_pylist()
    for sort in ("size", "cut", "conductance", "modularity_share"):
        for sign, bounds in [(1, {}), (-1, {}), (-1, {"size": (2, 4)})]:
            matching = [row for row in figures if not bounds or 2 <= row["size"] <= 4]
            matching.sort(key=lambda row: np.inf if row[sort] is None else sign * row[sort])
            seen = []
            while len(seen) < len(matching):
                after = seen[-1] if seen else None
                page, total = index.select(
                    sort=sort, descending=sign < 0, bounds=bounds, after=after, length=3
                )
                assert total == len(matching) and len(page)
                seen += page["community"].to_pylist()
            assert seen == [row["community"] for row in matching]
    links = community_links(graph, result).to_pylist()
    for number, members in enumerate(result.communities()):
        row = index.community(number)
        assert sorted(index.members(row, 0, 99)["vertex"].to_pylist()) == members
        assert index.members(row, 1, 2).to_pylist() == index.members(row, 0, 99).to_pylist()[1:3]
        assert len(index.members(row, 99, 5)) == 0
        assert index.links_of(row, 0, 99).to_pylist() == [
            link for link in links if number in (link["source"], link["target"])
        ]


@pytest.mark.parametrize("shards", [1, 3])
def test_explanations_and_attributes_are_the_librarys_in_any_blocks(monkeypatch, tmp_path, shards):
    graph = described_ring()
    graph = with_attributes(graph, **{"a.b": graph.ids % 4, "community": graph.ids % 5})
    result, columns = partition(graph), ["a.b", "original_community", "topic"]
    expected = community_figures(graph, result, explain=True)
    monkeypatch.setattr(parquet_file, "VERTICES_PER_GROUP", 7)
    monkeypatch.setattr(result_index, "VERTICES_PER_BLOCK", 14)
    monkeypatch.setattr(result_index, "EXPLANATIONS_PER_GROUP", 2)
    monkeypatch.setattr(explanations, "COMMUNITIES_PER_BLOCK", 5)
    index = write_index(graph, result, tmp_path, shards)
    lists = expected.select(index.explanations.schema.names).to_pylist()
    assert index.explanations.take(np.array([7, 0, 11])).to_pylist() == [lists[7], lists[0], lists[11]]
    assert index.explanations.read().to_pylist() == lists

    place = fsspec.filesystem("file"), str(tmp_path)
    stored = StoredAssignments(*place, lambda: GraphFiles(*place).vertices).with_columns(columns)
    rows = result.to_arrow(columns)
    assert stored.read() == rows == pa.Table.from_batches(stored.to_batches())
    assert stored.slice(5, 20) == rows.slice(5, 20) and stored.find(["90", "3", "x"]) == rows.take([3, 90])
    members = community_members(graph, result, columns=columns).to_pylist()
    own = [one for one in members if one.pop("community") == 4]
    assert index.members(index.community(4), 2, 99, stored).to_pylist() == own[2:]
