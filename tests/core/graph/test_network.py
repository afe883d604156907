import numpy as np
import pytest

from cutset.core import Graph
from cutset.core.graph.network import as_matrix


@pytest.mark.parametrize("seed", range(20))
def test_a_directed_network_is_the_matrix_plus_its_transpose(seed):
    random = np.random.default_rng(seed)
    matrix = random.choice([1, 1 / (1 + seed % 2)], (12, 12)) * (random.random((12, 12)) < seed / 19)
    network = Graph.from_scipy(matrix, directed=True).network
    assert network.strength == pytest.approx(np.column_stack([matrix.sum(axis=1), matrix.sum(axis=0)]))
    np.fill_diagonal(matrix, 0)
    assert as_matrix(network).has_canonical_format
    assert as_matrix(network).toarray() == pytest.approx(matrix + matrix.T)


def test_a_network_is_shared_if_it_is_cached_and_is_otherwise_not_kept():
    graph = Graph.from_edges([(0, 1), (1, 2)])
    assert graph.network_without_caching() is not graph.network_without_caching()
    assert graph.network is graph.network_without_caching()
