import networkx as nx
import numpy as np
import pytest

from cutset.core import Graph, InputError
from tests.io.read.writers import edges_of, undirected


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\na,0,2,0\nb,2,0,1.5\nc,0,1.5,0\n",
        "City ,c,b,a\na ,,2 ,\nb ,1.5,-,2\nc ,,1.5,\n",
        '"a" "b" "c"\n"a" NA 2 0\n"b" 2 NA 1.5\n"c" 0 1.5 NA\n',
        ";A;B;C;\na;0;2;0;\nb;2;0;1,5;\nc;0;1,5;0;\n",
        "a,b,c\n0,2,0\n2,0,1.5\n0,1.5,0\n",
    ],
)
def test_a_matrix_with_names(import_text, text):
    graph, report = import_text(text)
    assert (edges_of(graph), report.format) == (undirected([("a", "b", 2), ("b", "c", 1.5)]), "matrix")


def test_other_matrices(import_text):
    graph, _ = import_text("document,cat,dog,eel\nd1,1,0,2\nd2,0,3,0\n")
    assert (graph.ids.tolist(), graph.row_vertices, graph.size.edges) == (
        ["d1", "d2", "cat", "dog", "eel"],
        2,
        3,
    )
    assert edges_of(import_text("0 1 0\n0 0 1\n1 0 0\n")[0]) == {(0, 1): 1, (1, 2): 1, (2, 0): 1}
    assert edges_of(import_text("0 1 1\n1 2 1\n0 2 1\n")[0]) == undirected([(0, 1), (1, 2), (0, 2)])
    with pytest.raises(InputError, match=r"only a row is named 'c\.' and only a column is named 'c'"):
        import_text(",a,b,c\na,0,1,1\nb,1,0,1\nc.,1,1,0\n")
    with pytest.raises(InputError, match="only a row is named 'Total'"):
        import_text(",a.x,b.x\na x,0,1\nb x,1,0\nTotal,1,1\n")
    with pytest.raises(InputError, match="line 3: the weight 'oops'"):
        import_text(",a,b,c\na,0,1,1\nb,1,0,oops\nc,1,1,0\n")
    with pytest.raises(InputError, match="line 4: the row has fewer"):
        import_text(",a,b,c\na,0,1,1\nb,1,0,1\nc,1")


def as_text(header, names, matrix, delimiter=","):
    rows = [[*names[place : place + 1], *row] for place, row in enumerate(matrix.tolist())]
    return "".join(delimiter.join(map(str, row)) + "\n" for row in [*filter(None, [header]), *rows])


@pytest.mark.parametrize("order", [4, 7, 70])
def test_the_ways_in_which_r_and_others_name_a_matrix(import_text, order):
    network = nx.gnm_random_graph(order, 2 * order - 3, seed=1)
    matrix, numbers = nx.to_numpy_array(network, dtype=int), list(range(1, order + 1))
    people, unnamed = [f"Ann Lee-{number}" for number in numbers], [f"V{number}" for number in numbers]
    for header, names, ids in [
        (["", *(name.replace(" ", ".").replace("-", ".") for name in people)], people, people),
        (["", *(f"X{number}" for number in numbers)], numbers, numbers),
        (["", *unnamed], numbers, numbers),
        (unnamed, numbers, numbers),
        (["", *unnamed], people, people),
        (["", *people], numbers, people),
        (unnamed, [], unnamed),
        ([0, *numbers], numbers, numbers),
        (None, numbers, numbers),
    ]:
        graph, _ = import_text(as_text(header, names, matrix))
        assert edges_of(graph) == undirected((ids[u], ids[v]) for u, v in network.edges), header


@pytest.mark.parametrize("order", [5, 20, 70])
def test_distances_along_a_line_are_not_taken_for_names(import_text, order):
    graph, _ = import_text(as_text(None, [], abs(np.subtract.outer(range(order), range(order)))))
    assert (graph.order, graph.size.edges) == (order, order * (order - 1) // 2)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize("scale", [1e-12, 1, 1e4])
def test_round_off_gives_a_matrix_no_direction(import_text, kind, scale):
    generator = np.random.default_rng(0)
    upper, factors = np.triu(generator.random((9, 9)), 1).astype(kind), generator.random(9).astype(kind)
    matrix = factors[:, None] * (upper + upper.T) * factors * kind(scale)
    assert (matrix != matrix.T).any()
    for graph in (import_text(as_text(None, [], matrix))[0], Graph.from_scipy(matrix)):
        assert not graph.directed and np.allclose(graph.to_scipy().toarray(), matrix, rtol=1e-6, atol=0)
    matrix[0, 1] *= 1.0001
    assert import_text(as_text(None, [], matrix))[0].directed and Graph.from_scipy(matrix).directed


def test_counts_that_differ_by_one_are_directed():
    assert Graph.from_scipy(np.array([[0, 10**9], [10**9 + 1, 0]])).directed
