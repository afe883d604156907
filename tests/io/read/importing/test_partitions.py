import pytest

from cutset.io import read_assignment
from tests.io.read.writers import saved


@pytest.mark.parametrize(
    "text",
    ["1 0\n2 0\n3 7\n", "# labels\n1\t0\n2\t0\n3\t7\n", "Id,Label,modularity_class\n1,a,0\n2,b,0\n3,c,7\n"],
)
def test_other_partitions_are_read(tmp_path, text):
    assert read_assignment(saved(tmp_path, "p.txt", text)).to_pydict() == {
        "vertex": [1, 2, 3],
        "community": [0, 0, 7],
    }
