import networkx as nx
import numpy as np
import pytest

from cutset.core import Graph
from cutset.core.graph.network import as_matrix
from cutset.core.primitives.contraction import contract


@pytest.mark.parametrize("directed", [False, True])
def test_contraction_is_the_product_with_the_membership_matrix(directed):
    network = Graph.from_networkx(nx.gnm_random_graph(60, 300, seed=1, directed=directed)).network
    labels = np.random.default_rng(0).permutation(60).astype(np.uint32) % 7
    member = np.eye(7)[labels]
    expected = member.T @ as_matrix(network) @ member
    np.fill_diagonal(expected, 0)
    coarse = contract(network, labels, 7)
    assert as_matrix(coarse).toarray() == pytest.approx(expected)
    assert coarse.strength == pytest.approx(member.T @ network.strength)
