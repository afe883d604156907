import networkx as nx
import pytest

from cutset.core import InputError
from cutset.io import read_graph
from tests.io.read.writers import edges_of, undirected

EDGES = undirected([("a", "b"), ("a", "c"), ("b", "c"), ("c", "d")])


@pytest.mark.parametrize("name", ["graph.adjlist", "graph.txt"])
@pytest.mark.parametrize("delimiter", [" ", ","])
def test_what_networkx_writes_needs_no_option(tmp_path, name, delimiter):
    expected = nx.gnm_random_graph(60, 70, seed=1)
    nx.write_adjlist(expected, tmp_path / name, delimiter=delimiter)
    graph = read_graph(tmp_path / name)
    assert graph.order == 60 and edges_of(graph) == undirected(expected.edges)


@pytest.mark.parametrize(
    "text",
    [
        "a;b;c\nb;c\nc;d\n",
        "a b c\nb c\nc d\n",
        "a,b,c,\nb,a,c,\nc,a,b,d\nd,c,,\n",
        "a: b c\nb: c\nc: d\nd:\n",
        "vertex,neighbours\na,b,c\nb,c\nc,d\n",
    ],
)
def test_rows_of_neighbours_are_refused_until_the_format_is_named(import_text, text):
    with pytest.raises(InputError, match="--format adjlist"):
        import_text(text)
    assert edges_of(import_text(text, format="adjlist")[0]) == EDGES


def test_a_cell_that_lists_neighbours_is_no_id(import_text):
    with pytest.raises(InputError, match="'2,3' are lists of ids"):
        import_text("1\t2,3\n2\t1,3\n3\t1,2,4\n4\t3\n")
