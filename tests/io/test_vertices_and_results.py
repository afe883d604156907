import csv
import io
import json
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import fsspec
import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cutset.core import CutsetError, Graph, InputError, partition
from cutset.io import (
    StoredAssignments,
    export_graph,
    import_graph,
    load_graph,
    load_result,
    read_assignment,
    read_graph,
    save_graph,
    save_result,
    stored_graph,
    write_assignments,
)
from cutset.io.store import layouts, parquet_file
from tests.io.read.writers import edges_of, saved
from tests.support import BARBELL, cutset

RISKY = ["=1+1", "'=1+1", "''=1+1", "+1", "-x", "@a", " =a", "\tb"]
HARMLESS = [
    "-5",
    "'a",
    "007",
    "7",
    "NA",
    "# note",
    " padded ",
    'a,"b"',
    "x;=1",
    "two\r\nlines",
    "<b>&",
    "东京",
]


@pytest.fixture
def edges(tmp_path):
    return saved(tmp_path, "edges.csv", "from,to\n1,2\n2,10\n")


def test_a_vertex_table_brings_vertices_names_weights_and_labels(edges, tmp_path):
    table = saved(tmp_path, "v.csv", "Label;Id;Weight;team\nTen;10;0,5;b\nOne;1;2;a\nFive;5;1;\n")
    graph, report = import_graph(edges, vertices=table)
    assert graph.vertices.select(["vertex", "name", "weight", "team"]).to_pydict() == {
        "vertex": [1, 2, 5, 10],
        "name": ["One", None, "Five", "Ten"],
        "weight": [2, None, 1, 0.5],
        "team": ["a", None, None, "b"],
    }
    assert edges_of(graph) == edges_of(read_graph(edges))
    assert "no row for 1 of the vertices" in report.warnings[0]


def test_other_forms_of_vertex_table(edges, tmp_path):
    graph = read_graph(edges, vertices=saved(tmp_path, "v.txt", "1\n2\nx\n"))
    assert (graph.ids.tolist(), set(edges_of(graph))) == (
        ["1", "10", "2", "x"],
        {frozenset("12"), frozenset(["2", "10"])},
    )
    assert (
        read_graph(edges, vertices=saved(tmp_path, "v.txt", "1 7\n2 7\n10 8\n")).vertices["label"][2].as_py()
        == 8
    )
    pq.write_table(
        pa.table({"vertex": [1, 2, 9], "side": ["row", "column", "column"]}), tmp_path / "v.parquet"
    )
    graph = read_graph(edges, vertices=tmp_path / "v.parquet", bipartite=True)
    assert (graph.ids.tolist(), graph.row_vertices, graph.size.edges) == ([1, 2, 2, 9, 10], 2, 2)
    assert (
        read_graph(saved(tmp_path, "none.csv", "from,to\n"), vertices=saved(tmp_path, "v", "id\na\n")).order
        == 1
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id\n1\n1\n", "1 is listed twice"),
        ("id,weight\n1,-1\n", "line 2: the weight"),
        ("id\n77\n", "--vertex-column"),
    ],
)
def test_a_bad_vertex_table_is_named(edges, tmp_path, text, message):
    with pytest.raises(InputError, match=f"^people.csv: .*{message}"):
        import_graph(edges, vertices=saved(tmp_path, "v", text), vertices_filename="people.csv")


@pytest.mark.parametrize(("name", "exact"), [("r.csv", False), ("r.csv", True), ("r.parquet", False)])
def test_a_result_file_is_read_back_exactly(tmp_path, name, exact):
    table = pa.table({"vertex": RISKY + HARMLESS, "community": range(len(RISKY + HARMLESS))})
    guarded = write_assignments(table, tmp_path / name, exact=exact)
    assert read_assignment(tmp_path / name) == table
    assert guarded == (len(RISKY) if name == "r.csv" and not exact else 0)
    if name == "r.csv":
        with (tmp_path / name).open(newline="", encoding="utf-8") as file:
            cells = [row["vertex"] for row in csv.DictReader(file)]
        assert cells == ["'" * (not exact) + cell for cell in RISKY] + HARMLESS


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = saved(tmp_path, "r.csv", "old")

    def batches():
        yield pa.record_batch({"vertex": [1]})
        raise OSError("the store went away")

    with pytest.raises(OSError, match="went away"):
        write_assignments(SimpleNamespace(schema=pa.schema({"vertex": pa.int64()}), to_batches=batches), path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("r.csv", "old")]


@pytest.mark.parametrize(
    "text",
    ["1 0\n2 0\n3 7\n", "# labels\n1\t0\n2\t0\n3\t7\n", "Id,Label,modularity_class\n1,a,0\n2,b,0\n3,c,7\n"],
)
def test_other_partitions_are_read(tmp_path, text):
    assert read_assignment(saved(tmp_path, "p.txt", text)).to_pydict() == {
        "vertex": [1, 2, 3],
        "community": [0, 0, 7],
    }


@pytest.mark.parametrize("kind", [{}, {"directed": True}, {"bipartite": True}])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_stored_graph_is_the_same_graph(monkeypatch, tmp_path, kind, weighted):
    monkeypatch.setattr(layouts, "EDGES_PER_GROUP", 16)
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
    monkeypatch.setattr(stored_graph, "GRAPH_LAYOUT", 2)
    with pytest.raises(CutsetError, match="layout 1"):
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


@pytest.mark.parametrize(("name", "reader"), [("g.graphml", nx.read_graphml), ("g.gexf", nx.read_gexf)])
@pytest.mark.parametrize("directed", [False, True])
def test_networkx_reads_an_export(tmp_path, name, reader, directed):
    ids = RISKY + HARMLESS
    rows = [(u, v, 0.1 + place) for place, (u, v) in enumerate(zip(ids, [ids[0], *ids], strict=False))]
    graph = Graph.from_edges(rows, vertices=["alone"], directed=directed)
    labels = {vertex: 10 * (place % 12) for place, vertex in enumerate(ids)}
    assert export_graph(graph, labels, tmp_path / name) == 1
    peer = reader(tmp_path / name)
    assert dict(peer.nodes(data="community")) == labels | {"alone": None}
    assert edges_of(Graph.from_networkx(peer)) == edges_of(read_graph(tmp_path / name)) == edges_of(graph)


def test_an_export_keeps_sides_apart_and_refuses_what_xml_cannot_hold(tmp_path):
    export_graph(Graph.from_edges([(1, 1)], bipartite=True), [0, 0], tmp_path / "g.graphml")
    assert list(nx.read_graphml(tmp_path / "g.graphml").edges) == [("row:1", "column:1")]
    with pytest.raises(InputError, match="control character"):
        export_graph(Graph.from_edges([("a\x01", "b")]), None, tmp_path / "bad.gexf")
    assert not (tmp_path / "bad.gexf").exists()


def with_columns(graph, **columns):
    return replace(graph, vertices=pa.table({"vertex": graph.vertices["vertex"], **columns}))


def test_an_export_loses_no_attribute_whose_name_it_needs(tmp_path):
    names = ["label", "original_label", "community", "original_community"]
    graph = with_columns(Graph.from_edges([(1, 2)]), **{name: [name] * 2 for name in names})
    export_graph(graph, [7, 7], tmp_path / "g.graphml")
    assert nx.read_graphml(tmp_path / "g.graphml").nodes["1"] == {
        "label": "1",
        "community": 7,
        "original_label": "original_label",
        "original_community": "original_community",
        "original_original_label": "label",
        "original_original_community": "community",
    }


@pytest.mark.parametrize(
    ("name", "reader", "spelling"),
    [("g.graphml", nx.read_graphml, ">-Infinity<"), ("g.gexf", nx.read_gexf, '"-INF"')],
)
def test_an_export_spells_numbers_as_its_format_does(tmp_path, name, reader, spelling):
    scores = [np.nan, np.inf, -np.inf]
    export_graph(with_columns(Graph.from_edges([(1, 2), (2, 3)]), score=scores), None, tmp_path / name)
    text = (tmp_path / name).read_text()
    assert spelling in text and "NaN" in text
    np.testing.assert_array_equal([score for _, score in reader(tmp_path / name).nodes(data="score")], scores)


def test_the_inspect_and_export_commands(edges, tmp_path):
    done = cutset("inspect", edges, tmp_path / "missing.csv", "--json", "--directed")
    assert done.returncode == 1 and "missing.csv: No such file" in done.stderr
    assert (
        json.loads(done.stdout).items() >= {"vertices": 3, "directed": True, "source_column": "from"}.items()
    )
    assert "source = from, target = to" in cutset("inspect", edges).stdout
    labels, names = (
        saved(tmp_path, "p.txt", "1 x\n2 x\n10 y\n"),
        saved(tmp_path, "v.csv", "id,name\n10,Ten\n"),
    )
    assert cutset("export", edges, labels, "--vertices", names, "-o", tmp_path / "g.gexf").returncode == 0
    assert nx.read_gexf(tmp_path / "g.gexf").nodes["10"].items() >= {"label": "Ten", "community": "y"}.items()


def test_options_load_no_reader_and_a_small_file_no_kernel(edges):
    script = f"""
import sys, cutset.cli.options.reading
from cutset.io import ImportReport, ReadOptions
assert not {{"numpy", "pyarrow"}} & set(sys.modules)
cutset.io.read_graph({str(edges)!r})
assert not {{"numba", "scipy"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
