import pytest

from cutset.core import InputError
from tests.io.read.writers import edges_of, undirected


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("0.9 0.1\n0.2 0.8\n", {(0, 0): 0.9, (0, 1): 0.1, (1, 0): 0.2, (1, 1): 0.8}),
        ("0,2.5\n2.5,0\n", undirected([(0, 1, 2.5)])),
        ("a,b\n0,2.5\n2.5,0\n", undirected([("a", "b", 2.5)])),
        ("a,0,2.5\nb,2.5,0\n", undirected([("a", "b", 2.5)])),
        ("0 1\n1 0\n", undirected([(0, 1)])),
        ("0 1\n1 2\n", undirected([(0, 1), (1, 2)])),
        ("source,target\n0,5\n5,0\n", undirected([(0, 5)])),
    ],
)
def test_two_rows_of_two_numbers_are_a_matrix_only_if_they_are_no_ids(import_text, text, edges):
    assert edges_of(import_text(text)[0]) == edges


@pytest.mark.parametrize(
    "text", ["0 5\n5 0\n", "1 1\n1 0\n", "1.5 3\n3 2\n", "a b\n0 1\n1 0\n", "a 0 1\nb 1 0\n"]
)
def test_two_rows_that_read_both_ways_need_a_format(import_text, text):
    with pytest.raises(InputError, match="a matrix or a list of edges"):
        import_text(text)
    assert import_text(text, format="matrix")[0].order == 2
    assert import_text(text, format="edgelist")[1].format == "edgelist"


@pytest.mark.parametrize("order", [4, 9, 70])
def test_numbers_above_a_square_name_its_columns(import_text, order):
    rows = [range(order), *([int(abs(u - v) == 1) for v in range(order)] for u in range(order))]
    graph, _ = import_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    assert edges_of(graph) == undirected([(u, u + 1) for u in range(order - 1)])
