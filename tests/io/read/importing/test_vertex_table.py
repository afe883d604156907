import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cutset.core import InputError
from cutset.io import import_graph, read_graph
from tests.io.read.writers import edges_of, saved


def test_ids_in_a_vertex_table_of_one_column_keep_their_spaces(tmp_path):
    people = saved(tmp_path, "people.csv", "id\nJohn Smith\nAnn Lee\nBo Li\n")
    graph = read_graph(saved(tmp_path, "edges.csv", "from,to\nJohn Smith,Ann Lee\n"), vertices=people)
    assert graph.ids.tolist() == ["Ann Lee", "Bo Li", "John Smith"]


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
