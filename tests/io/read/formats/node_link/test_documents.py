import json

import networkx as nx
import pytest

from cutset.core import InputError
from cutset.io import ReadOptions, import_graph
from tests.io.read.writers import GRAPHML, edges_of, saved, undirected

MIXED = {("a", "b"): 1, ("b", "c"): 1, ("c", "b"): 1}
GDF_TOP = "nodedef>name VARCHAR\na\nb\nc\nedgedef>node1 VARCHAR,node2 VARCHAR"
WRITERS = {
    "g.graphml": nx.write_graphml_xml,
    "g.gexf": nx.write_gexf,
    "g.gml": nx.write_gml,
    "g.json": lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph))),
    "g.cyjs": lambda graph, path: path.write_text(json.dumps(nx.cytoscape_data(graph))),
    "g.gdf": lambda graph, path: path.write_text(GDF_TOP + ",cor DOUBLE\na,b,0.5\nb,c,2\n"),
    "g.csv": lambda graph, path: path.write_text("source,target,cor\na,b,0.5\nb,c,2\n"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_unused_numbers_get_one_warning_in_every_format(name, tmp_path):
    WRITERS[name](nx.MultiGraph([("a", "b", {"cor": 0.5}), ("b", "c", {"cor": 2.0})]), tmp_path / name)
    _, report = import_graph(tmp_path / name)
    assert report.warnings == ["the numbers in 'cor' are not used as weights; --weight-column uses them"]
    for options in (ReadOptions(weighted=True), ReadOptions(weight_column="cor")):
        graph, report = import_graph(tmp_path / name, options)
        assert (edges_of(graph), report.warnings) == (undirected([("a", "b", 0.5), ("b", "c", 2)]), [])


def test_graphml_keeps_what_belongs_to_a_graph_off_its_vertices(read_file):
    keys = '<key id="t" for="graph" attr.name="title"><default>x</default></key>'
    keys += '<key id="k" attr.name="kind"><default>y</default></key>'
    nested = '<node id="g"><graph><data key="t">inner</data><node id="c"/></graph></node>'
    graph = read_file("g.graphml", GRAPHML.format(keys, '<data key="t">outer</data>' + nested))
    assert graph.vertices.to_pydict() == {"vertex": list("abcg"), "kind": ["y"] * 4}


def test_a_nested_graphml_graph_has_its_own_default_direction(read_file):
    inner = '<node id="c"><graph edgedefault="directed"><edge source="a" target="b"/></graph></node>'
    assert (
        edges_of(read_file("g.graphml", GRAPHML.format("", inner + '<edge source="b" target="c"/>'))) == MIXED
    )


def test_yed_labels(read_file):
    labels = "<y:NodeLabel/><y:NodeLabel>Cy<y:Model/></y:NodeLabel><y:NodeLabel>other</y:NodeLabel>"
    node = f'<node id="c"><data key="d"><y:ShapeNode>{labels}</y:ShapeNode></data></node>'
    graph = read_file(
        "g.graphml", GRAPHML.format('<key id="d" for="node" yfiles.type="nodegraphics"/>', node)
    )
    assert graph.vertices.to_pydict() == {"vertex": list("abc"), "label": [None, None, "Cy"]}


def test_gexf_adds_undeclared_vertices_with_a_warning(tmp_path):
    text = '<gexf><graph><nodes><node id="1" label="A"/></nodes><edges><edge source="1" target="2"/></edges>'
    graph, report = import_graph(saved(tmp_path, "g.gexf", text + "</graph></gexf>"))
    assert graph.vertices.to_pydict() == {"vertex": [1, 2], "label": ["A", None]}
    assert report.warnings == ["the edges add 1 undeclared vertex, such as '2'"]


def test_gml_keys_in_any_case_and_directions_on_edges(read_file):
    nodes = 'Node [ ID 0 Label "a" weight<links> 2 ] node [ id 1 label "b" ] node [ id 2 label "c" ]'
    edges = "Edge [ Source 0 Target 1 ] edge [ source 1 target 2 directed 0 ]"
    graph = read_file("g.txt", f'# a "note\nGraph [ Directed 1 {nodes} {edges} comment "] # [" ]')
    assert (edges_of(graph), graph.vertices["weight<links>"].to_pylist()) == (MIXED, [2, None, None])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("graph [\nnode [ id ]\n]", "line 2: expected a GML key and its value, not 'id'"),
        ('graph [\nnode [ id 1 label "a\nb" 7 7 ] ]', "line 3: expected a GML key and its value, not '7'"),
        ("graph [ ]\n]", "line 2: expected a GML key"),
        ("graph [ ]\ngraph [ ]", "line 2: the file holds more than one graph"),
        ('graph [\nnode [ label "a" ] ]', "line 2: the vertex has no id"),
        ("# nothing\n", "no graph"),
    ],
)
def test_bad_gml(read_file, text, message):
    with pytest.raises(InputError, match=message):
        read_file("g.gml", text)


def test_gdf_quotes_types_and_defaults(read_file):
    text = """nodedef> name VARCHAR(32), Label VARCHAR, color VARCHAR, zip VARCHAR, Big Size INT default 3
a,'O'Neil, Ann','1,2,3',7
b,"Bo ""B""
Ma",,8,5
c,'t Hart

edgedef> node1,node2,directed BOOLEAN,weight DOUBLE default 1
a, b, true
'b',"c",false,1
"""
    graph = read_file("g.txt", text)
    assert edges_of(graph) == MIXED
    assert graph.vertices.drop_columns(["vertex", "name"]).to_pydict() == {
        "label": ["O'Neil, Ann", 'Bo "B"\nMa', "'t Hart"],
        "color": ["1,2,3", None, None],
        "zip": ["7", "8", None],
        "Big Size": [3, 5, 3],
    }
    with pytest.raises(InputError, match="line 10: the row has no target"):
        read_file("g.gdf", text + "a\n")
    with pytest.raises(InputError, match="line 6: the row has 3 cells, but the table has 2 columns"):
        read_file("g.gdf", GDF_TOP + "\na,b,c\n")
    with pytest.raises(InputError, match="cut short"):
        read_file("g.gdf", "nodedef>name\na\n")


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("mixed", MIXED), (None, MIXED), ("undirected", undirected(["ab", "bc"]))],
)
def test_graphology(read_file, kind, expected):
    document = {
        "nodes": [{"key": key, "attributes": {"id": number}} for number, key in enumerate("abc")],
        "edges": [{"source": "a", "target": "b"}, {"source": "b", "target": "c", "undirected": True}],
    }
    options = {"options": {"type": kind}} if kind else {}
    assert edges_of(read_file("g.json", json.dumps(document | options))) == expected


@pytest.mark.parametrize("wrap", [lambda elements: elements, lambda elements: {"elements": elements}])
@pytest.mark.parametrize("indent", [None, 1])
def test_cytoscape_elements_in_one_array(read_file, wrap, indent):
    elements = [
        {"data": {"id": "ab", "source": "a", "target": "b", "weight": 2}},
        {"group": "nodes", "data": {"id": "a", "group": 7}},
        {"data": {"id": "b"}},
    ]
    graph = read_file("g.json", json.dumps(wrap(elements), indent=indent))
    assert (edges_of(graph), graph.vertices["group"].to_pylist()) == (undirected([("a", "b", 2)]), [7, None])


def test_vosviewer(read_file):
    items = [{"id": 4, "label": "Ada", "cluster": 1}, {"id": 9, "label": "Bo", "cluster": 2}]
    links = [{"source_id": 4, "target_id": 9, "strength": 3}]
    graph = read_file("g.json", json.dumps({"config": {}, "network": {"items": items, "links": links}}))
    assert (edges_of(graph), graph.vertices["name"].to_pylist()) == (undirected([(4, 9, 3)]), ["Ada", "Bo"])


@pytest.mark.parametrize("kind", [nx.MultiGraph, nx.MultiDiGraph])
def test_adjacency_json_of_a_multigraph_keeps_its_weights(read_file, kind):
    original = kind(nx.gnm_random_graph(8, 12, seed=1))
    original.add_weighted_edges_from([(0, 1, 2), (1, 0, 2), (0, 1, 5), (3, 3, 4), (3, 3, 1)])
    graph = read_file("g.json", json.dumps(nx.adjacency_data(original)))
    pair, expected = tuple if original.is_directed() else frozenset, {}
    for *ends, weight in original.edges(data="weight", default=1):
        expected[pair(ends)] = expected.get(pair(ends), 0) + weight
    assert edges_of(graph) == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.json", '{"options": {"type": "WORD"}, "nodes": [], "edges": [{"source": 1, "target": 2}]}'),
        ("g.graphml", '<graphml><graph edgedefault="WORD"><edge source="1" target="2"/></graph></graphml>'),
        (
            "g.gexf",
            '<gexf><graph defaultedgetype="WORD"><edge source="1" target="2" type="x"/></graph></gexf>',
        ),
        ("g.gml", 'graph [ directed "WORD" edge [ source 1 target 2 ] ]'),
    ],
)
def test_a_declared_direction_is_understood_or_refused(read_file, name, text):
    assert edges_of(read_file(name, text.replace("WORD", " Directed "))) == {(1, 2): 1}
    with pytest.raises(InputError, match="'direkted' is neither directed nor undirected"):
        read_file(name, text.replace("WORD", "direkted"))
