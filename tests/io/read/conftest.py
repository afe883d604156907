import pytest

from cutset.io import ReadOptions, import_graph, read_graph
from tests.io.read.writers import saved


@pytest.fixture
def read_file(tmp_path):
    """Save some content under a name, and return its graph."""
    return lambda name, content, **options: read_graph(saved(tmp_path, name, content), **options)


@pytest.fixture
def import_text(tmp_path):
    """Save a table, and return its graph and its report."""
    return lambda text, **options: import_graph(saved(tmp_path, "graph.txt", text), ReadOptions(**options))
