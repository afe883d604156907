"""Pictures of signed graphs, and of searches under `objective=cpm`."""

import numpy as np
import pytest

from cutset.core import Graph, partition
from cutset.plots import KINDS, matrices, plot
from tests.support import karate, without_warnings

GRAPH = Graph.from_edges([(0, 1, 2), (1, 2, -2), (2, 3, 1), (0, 3, -1), (3, 3, -1), (4, 0, -3)], signed=True)


def drawn(picture):
    return picture.render("svg").decode()


@without_warnings
@pytest.mark.parametrize("kind", [name for name, kind in KINDS.items() if kind.needs_graph])
def test_a_signed_graph_is_drawn(kind):
    picture = drawn(plot(kind, partition(GRAPH, "leiden"), GRAPH))
    assert ("stroke-dasharray" in picture) == (kind == "graph")


def test_transitions_divide_by_the_absolute_weight_of_a_row():
    cells = matrices.panels("transition", partition(GRAPH, "leiden"), GRAPH)[0].cells
    assert np.abs(cells).sum(axis=1) == pytest.approx(1)
    assert np.array_equal(np.sign(cells), np.sign(GRAPH.to_scipy().toarray()))


@pytest.mark.parametrize("method", ["annealing", "ensemble"])
def test_a_trace_names_its_objective(method):
    picture = drawn(plot(method, partition(karate(), method, objective="cpm", resolution=0.2)))
    assert "CPM quality" in picture
    assert "Modularity" not in picture
