import networkx as nx
import numpy as np
import pytest

from cutset.core import Graph
from cutset.core.primitives.components import split_components


@pytest.mark.parametrize("seed", range(10))
def test_components_agree_with_networkx(seed):
    graph = nx.gnm_random_graph(80, 120, seed=seed)
    network = Graph.from_networkx(graph).network
    labels = np.random.default_rng(seed).integers(2, size=80).astype(np.uint32)
    graph.remove_edges_from([(u, v) for u, v in graph.edges if labels[u] != labels[v]])
    pieces, count = split_components(network.indptr, network.indices, labels)
    found = [set(np.flatnonzero(pieces == piece)) for piece in range(count)]
    assert found == sorted(nx.connected_components(graph), key=min)
