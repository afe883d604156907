import pytest

from cutset.core import InputError
from cutset.io import read_graph
from tests.io.read.writers import edges_of, undirected, workbook


def test_a_workbook_is_searched_for_its_table(tmp_path):
    table = [("", "Calls"), (), ("", "From", "To", "Weight"), ("", 1, 2, 0.5), ("", 2, 3.0, 2)]
    path = workbook({"About": [("Made by", "us")], "Data": table}, tmp_path / "book.xlsx")
    assert edges_of(read_graph(path)) == undirected([(1, 2, 0.5), (2, 3, 2)])
    workbook({"May": table, "June": [*table, ("", 3, 4, -1)]}, path)
    with pytest.raises(InputError, match="--sheet"):
        read_graph(path)
    with pytest.raises(InputError, match="line 6: the weight '-1'"):
        read_graph(path, sheet="June")
