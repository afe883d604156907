import io
from dataclasses import replace

import fsspec
import numpy as np
import pyarrow as pa
import pytest

from cutset.core import CutsetError, Graph, partition
from cutset.io import (
    StoredAssignments,
    load_graph,
    load_result,
    save_graph,
    save_result,
    stored_graph,
    write_assignments,
)
from cutset.io.store import parquet_file
from tests.support import BARBELL


@pytest.mark.parametrize("kind", [{}, {"directed": True}, {"bipartite": True}])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_stored_graph_is_the_same_graph(monkeypatch, tmp_path, kind, weighted):
    monkeypatch.setattr(stored_graph, "EDGES_PER_GROUP", 16)
    rows = np.random.default_rng(1).integers(1, 20, (90, 2 + weighted))
    graph = Graph.from_edges(rows, vertices=[0, 99], duplicates="max", **kind)
    graph = replace(
        graph, vertices=graph.vertices.append_column("name", graph.vertices["vertex"].cast("string"))
    )
    place = fsspec.filesystem("memory"), str(tmp_path)
    save_graph(graph, *place)
    loaded = load_graph(*place)
    assert (loaded.vertices, loaded.size, loaded.merging) == (graph.vertices, graph.size, graph.merging)
    for ours, theirs in zip((*loaded.adjacency, loaded.loops), (*graph.adjacency, graph.loops), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    monkeypatch.setattr(stored_graph, "GRAPH_LAYOUT", 3)
    with pytest.raises(CutsetError, match="layout 2"):
        load_graph(*place)


def test_a_stored_result_is_read_whole_or_in_pages(monkeypatch, tmp_path):
    monkeypatch.setattr(parquet_file, "VERTICES_PER_GROUP", 4)
    extras = {
        "columns": {"vectors": np.arange(12.0).reshape(6, 2)},
        "tables": {"a/b": pa.table({"q": [0.5]})},
    }
    result = replace(partition(Graph.from_edges(BARBELL)), **extras)
    place = fsspec.filesystem("file"), str(tmp_path / "result")
    save_result(result, *place)
    loaded, rows = load_result(*place), StoredAssignments(*place)
    assert (loaded.summary, loaded.to_arrow(), loaded.tables) == (
        result.summary,
        result.to_arrow(),
        result.tables,
    )
    np.testing.assert_array_equal(loaded.columns["vectors"], result.columns["vectors"])
    for offset, length in [(0, 6), (3, 2), (4, 100), (6, 1), (50, 5)]:
        assert (
            rows.slice(offset, length).to_pylist() == result.to_arrow().to_pylist()[offset : offset + length]
        )
    write_assignments(rows, file := io.BytesIO(), format="csv")
    assert file.getvalue() == b"vertex,community\n0,0\n1,0\n2,0\n3,1\n4,1\n5,1\n"
