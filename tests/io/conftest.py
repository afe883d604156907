import pytest

from tests.io.read.writers import saved


@pytest.fixture
def edges(tmp_path):
    return saved(tmp_path, "edges.csv", "from,to\n1,2\n2,10\n")
