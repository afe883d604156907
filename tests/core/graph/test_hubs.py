import networkx as nx
import pytest

from cutset.core import Graph
from cutset.core.graph.hubs import size_with_hubs


@pytest.mark.parametrize("directed", [False, True])
def test_the_pairs_are_the_squared_degrees(directed):
    wheel = nx.wheel_graph(2001)
    size = size_with_hubs(Graph.from_edges(list(wheel.edges), directed=directed))
    assert size.largest_degree == 2000
    assert size.neighbour_pairs == [sum(degree**2 for _, degree in wheel.degree)] * 2


def test_twins_count_as_one_unless_their_weights_differ():
    star = [(0, leaf) for leaf in range(1, 2001)]
    assert size_with_hubs(Graph.from_edges(star)).neighbour_pairs[0] == 1 + 2000
    weighted = Graph.from_edges([(hub, leaf, leaf) for hub, leaf in star])
    assert size_with_hubs(weighted).neighbour_pairs[0] == 2000**2 + 2000


def test_each_side_of_a_table_has_the_pairs_of_the_other():
    table = Graph.from_edges([(0, column) for column in range(5)], bipartite=True)
    assert size_with_hubs(table).neighbour_pairs == [5, 25]
