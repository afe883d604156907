"""What the estimates make of a graph's shape, against what the methods were measured to take."""

import numpy as np
import pytest

from cutset.core import Graph
from cutset.core.errors import LimitError
from cutset.core.graph.graph import GraphSize
from cutset.core.methods.estimates import check_feasible, estimate, fit_shards, size_with_shape
from cutset.core.methods.registry import find_method

LEAVES = np.arange(1, 20_001)
SPOKES, RIM = np.column_stack([0 * LEAVES, LEAVES]), np.column_stack([LEAVES, np.roll(LEAVES, 1)])


def need(name, size, **params):
    method = find_method(name)
    return estimate(method, size, method.resolve(params))


@pytest.mark.parametrize(("name", "measured"), [("leiden", 119e6), ("auto", 135e6), ("kernighan-lin", 158e6)])
def test_a_random_graph_is_not_underestimated(name, measured):
    found = need(name, GraphSize(200_000, 1_500_000, weighted=True))
    assert measured < found.memory_bytes - found.graph_bytes < 1.5 * measured


def test_only_a_shared_worker_must_have_room_for_a_random_graph():
    leiden, size = find_method("leiden"), GraphSize(10**7, 2 * 10**8)
    params = leiden.resolve({})
    assert check_feasible(leiden, size, params, memory_bytes=12e9, any_graph=False).memory_bytes < 12e9
    assert fit_shards(leiden, size, params, 12e9).sharded
    with pytest.raises(LimitError, match="GB of memory"):
        check_feasible(leiden, size, params, memory_bytes=12e9)


def test_the_leading_eigenvector_peels_a_star_and_not_a_wheel():
    star, wheel = (size_with_shape(Graph.from_edges(rows)) for rows in (SPOKES, np.vstack([SPOKES, RIM])))
    seconds = [need("spectral-modularity", size, k=2000).seconds for size in (star, wheel)]
    assert 4 < seconds[0] / seconds[1] < 8
    assert need("fiedler", wheel).memory_bytes > 144e6
