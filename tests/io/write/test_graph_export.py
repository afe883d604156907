from dataclasses import replace

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest

from cutset.core import Graph, InputError
from cutset.io import export_graph, read_graph
from tests.io.read.writers import edges_of
from tests.io.write.awkward_ids import HARMLESS, RISKY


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


@pytest.mark.parametrize(("name", "reader"), [("g.graphml", nx.read_graphml), ("g.gexf", nx.read_gexf)])
def test_an_export_has_levels_and_confidence_whatever_the_order_of_rows(tmp_path, name, reader):
    rows = {"c": (1, 2, 0.5), "unknown": (1, 3, 0.0), "a": (0, 1, 0.25)}
    names = ("community", "level_2", "confidence")
    table = pa.Table.from_pylist(
        [dict(zip(("vertex", *names), (vertex, *row), strict=True)) for vertex, row in rows.items()]
    )
    export_graph(Graph.from_edges([("a", "b"), ("b", "c")]), table, tmp_path / name)
    found = {vertex: tuple(map(own.get, names)) for vertex, own in reader(tmp_path / name).nodes(data=True)}
    assert found == {"a": rows["a"], "b": (None, None, None), "c": rows["c"]}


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
