import pytest

from cutset.core import InputError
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
    with pytest.raises(InputError, match="line 3: the weight 'oops'"):
        import_text(",a,b,c\na,0,1,1\nb,1,0,oops\nc,1,1,0\n")
    with pytest.raises(InputError, match="line 4: the row has fewer"):
        import_text(",a,b,c\na,0,1,1\nb,1,0,1\nc,1")
