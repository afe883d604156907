import json

import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cutset.core import InputError
from cutset.io import import_graph, read_graph
from tests.io.read.writers import GRAPHML, MTX_BANNER, edges_of, saved, undirected

PATH = undirected([("a", "b"), ("b", "c")])


def test_metis_with_vertex_weights_comments_and_isolated_vertices(read_file):
    graph = read_file("g.graph", "% note\n 3 1 011 2\n% more\n4 9  2 7\n5 8\t1 7\n6 0\n")
    assert graph.vertices.to_pydict() == {"vertex": [1, 2, 3], "weight": [4, 5, 6], "weight2": [9, 8, 0]}
    assert edges_of(graph) == undirected([(1, 2, 7)])
    assert read_file("g.graph", "5 1\n\n3\n2\n").order == 5
    assert edges_of(read_file("g.graph", "2 1\n2\n1\n", directed=True)) == {(1, 2): 1, (2, 1): 1}
    assert read_file("pairs.graph", "1 2\n2 3\n3 4\n4 1\n").size.edges == 4


def test_matrix_market_forms(read_file):
    symmetric = "%%MatrixMarket matrix coordinate pattern symmetric\n%\n\n3 3 2\n2 1\n3 3\n"
    assert edges_of(read_file("m.mtx", symmetric, duplicates="sum")) == undirected([(1, 2), (3, 3)])
    graph = read_file("m.mtx", MTX_BANNER + "2 3 1\n2 3 0.5\n")
    assert (graph.ids.tolist(), graph.row_vertices) == ([1, 2, 1, 2, 3], 2)
    assert read_file("m.mtx", symmetric, bipartite=True).size.edges == 3


def test_gml_keeps_repeated_edges_and_attributes(read_file):
    nodes = 'node [ id 5 label "R&amp;D [1]" value 0 graphics [ x 1 ] ] node [ id 9 label "b" value 1 ]'
    text = (
        f'Creator "x"\ngraph [ directed 1 {nodes} # note\n' + "edge [ source 5 target 9 value 2 ] " * 2 + "]"
    )
    graph = read_file("g.gml", text)
    assert edges_of(graph) == {(5, 9): 4}
    assert graph.vertices.select(["name", "value"]).to_pydict() == {"name": ["R&D [1]", "b"], "value": [0, 1]}
    assert read_file("g.gml", text, vertex_ids="label").ids.tolist() == ["R&D [1]", "b"]


def test_graphml_defaults_and_mixed_directions(read_file):
    keys = '<key id="w" for="edge" attr.name="weight"><default>3</default></key>'
    edges = '<edge source="a" target="b"/>'
    edges += '<edge source="b" target="a" directed="true"><data key="w">1</data></edge>'
    assert edges_of(read_file("g.xml", GRAPHML.format(keys, edges))) == {("a", "b"): 3, ("b", "a"): 4}


def test_gexf_from_networkx_keeps_attributes(tmp_path):
    graph = nx.Graph([("a", "b"), ("b", "c")])
    nx.set_node_attributes(graph, {"a": "01", "c": "2"}, "team")
    nx.write_gexf(graph, tmp_path / "g.gexf")
    read = read_graph(tmp_path / "g.gexf")
    assert (edges_of(read), read.vertices["team"].to_pylist()) == (PATH, ["01", None, "2"])


def test_pajek_sections(read_file):
    top = '*Network n\r\n*Vertices 3\r\n1 "c" 0.1 0.2\r\n2 b\r\n3 "a"\r\n'
    assert edges_of(read_file("g.net", top + "*Arcs\n*Edgeslist\n2 1 3\n")) == PATH
    assert edges_of(read_file("g.net", top + "*Matrix\n0 1 0\n1 0 1\n0 1 0\n")) == PATH
    mixed = read_file(
        "g.net", top + "*Arcs\n1 2 c Red\n*Edges\n2 3 4 c Blue\n*Partition p\n*Vertices 3\n1\n1\n2\n"
    )
    assert edges_of(mixed) == {("c", "b"): 1, ("a", "b"): 4, ("b", "a"): 4}
    two_modes = read_file("g.net", "*Vertices 3 1\n*Edges\n1 2\n3 1\n")
    assert (two_modes.row_vertices, two_modes.size.edges) == (1, 2)


def test_sif(read_file):
    assert edges_of(read_file("g.sif", "b pp a c\n")) == PATH
    assert edges_of(read_file("g.sif", "b\u00a0pp\u00a0a\u00a0c\n")) == PATH
    assert read_file("g.sif", "gene a\tbinds to\tgene b\nalone\n").ids.tolist() == [
        "alone",
        "gene a",
        "gene b",
    ]


@pytest.mark.parametrize(
    "document",
    [
        {
            "nodes": [{"name": name} for name in "abc"],
            "links": [{"source": 0, "target": 1}, {"source": 1, "target": 2}],
        },
        nx.cytoscape_data(nx.path_graph("abc")),
        {"graph": {"nodes": {name: {} for name in "abc"}, "edges": [["a", "b"], ["b", "c"]]}},
        {"edges": [{"from": "a", "to": "b"}, {"from": "b", "to": "c"}]},
        [{"src": "a", "dst": "b"}, {"src": "b", "dst": "c"}],
        [["a", "b"], ["b", "c"]],
    ],
)
@pytest.mark.parametrize("indent", [None, 1])
def test_json_dialects(read_file, document, indent):
    assert edges_of(read_file("g.json", json.dumps(document, indent=indent))) == PATH


def test_parquet_types_and_folders(tmp_path):
    others = {"day": [1, 2], "when": pa.array([1, 2], pa.timestamp("ns")), "tags": [[1], []]}
    table = pa.table({**others, "To": pa.array(["b", "c"]).dictionary_encode(), "From": ["a", "b"]})
    pq.write_to_dataset(table, tmp_path / "edges", partition_cols=["day"])
    (tmp_path / "edges" / "_SUCCESS").touch()
    graph, report = import_graph(tmp_path / "edges")
    assert (edges_of(graph), report.ignored_columns) == (PATH, ["when", "tags", "day"])
    for values, ids in [
        ([1.0, 2.0], [1, 2]),
        (["1", "2"], ["1", "2"]),
        (np.array([2**63, 1], "u8"), [1, 2**63]),
    ]:
        pq.write_table(pa.table({"u": values, "v": values[::-1]}), tmp_path / "g.parquet")
        assert read_graph(tmp_path / "g.parquet").ids.tolist() == ids
    pq.write_table(pa.table({"source": [1, 2, 3], "target": [2, None, None]}), tmp_path / "g.parquet")
    with pytest.raises(InputError, match=r"row 2: the row has no target \(2 such rows\)"):
        read_graph(tmp_path / "g.parquet")
    saved(tmp_path / "edges", "notes.txt", "hello")
    with pytest.raises(InputError, match=r"'notes\.txt' is not one"):
        read_graph(tmp_path / "edges")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.graph", "3 2\n2\n1 3\n", "line 1 declares 3 vertices, but the file ends after 2"),
        ("g.graph", "3 1\n2\n3\n\n", "line 2: vertex 1 lists 2, which does not list it back"),
        ("g.graph", "2 1\n2\n0\n", "line 3: expected a vertex number from 1 to 2"),
        ("g.graph", "2 1 1\n2 5\n1\n", "line 3: a neighbour has no weight"),
        ("g.graph", "2 5\n2\n1\n", "declares 5 edges, but there are 1"),
        ("g.mtx", MTX_BANNER + "2 2 3\n1 2 1\n", "line 2 declares 3 entries, but the file has 1"),
        ("g.mtx", MTX_BANNER + "2 2 1\n1 3 1\n", "line 3: expected a vertex number"),
        ("g.mtx", MTX_BANNER.replace("real", "complex") + "1 1 0\n", "complex"),
        ("g.gml", "graph [\nnode [ id 1 ]\nedge [ source 1", "line 3: the file ends before the edge"),
        ("g.gml", "graph [\nnode [ id 1 ]\nedge [ source 1 target 2 ] ]", "line 3: the edge names '2'"),
        ("g.gml", "graph [\nnode [ id 1 ]\nnode [ id 1 ] ]", "line 3: the vertex '1' is declared twice"),
        ("g.graphml", GRAPHML.format("", "")[:-12], "line 3: the XML is truncated"),
        ("g.graphml", GRAPHML.format("", '<edge source="a"/>'), "line 3: the row has no target"),
        ("g.net", "*Vertices 2\n*Edges\n1 3\n", "line 3: expected a vertex number"),
        ("g.sif", "a pp b\nc pp\n", "line 2"),
        ("g.jsonl", '{"source": 1, "target": 2}\n{"source": 1, "tar', "line 2, column"),
        ("g.json", '{"name": "x"}\n', "source and a target"),
        ("g.parquet", "1 2\n", "truncated, corrupt or of the wrong type"),
        ("g.csv", b"%PDF-1.7\n", "PDF"),
    ],
)
def test_a_damaged_file_is_refused_by_line_and_cause(read_file, name, text, message):
    with pytest.raises(InputError, match=message):
        read_file(name, text)
