"""What the matrices need of a graph besides its network: its loops, its arcs and its unit of weight."""

from dataclasses import replace
from weakref import WeakKeyDictionary

from cutset.core.arrays import Csr32, Floats
from cutset.core.graph.graph import Graph
from cutset.core.graph.network import scaled_weights
from cutset.core.graph.symmetry import mutual_arcs


class MatrixInputs:
    """All weights here are in the network's units, which are the graph's divided by `unit`."""

    def __init__(self, graph: Graph) -> None:
        self.network = graph.network
        self.unit = graph.weight_unit
        weights, loops = scaled_weights(graph.adjacency, graph.loops, self.unit)
        self.loops: Floats = loops
        indptr, indices, _ = graph.adjacency
        self.arcs = Csr32(indptr, indices, weights)
        """The rows as they are stored, which in a directed graph are not symmetric."""


_cache: WeakKeyDictionary[Graph, dict[bool, MatrixInputs]] = WeakKeyDictionary()


def matrix_inputs(graph: Graph, symmetrize: str) -> MatrixInputs:
    """Return the inputs of the graph, or of its two-way arcs. All the tasks of a process share them."""
    mutual = graph.directed and symmetrize == "mutual"
    known = _cache.setdefault(graph, {})
    if mutual not in known:
        known[mutual] = MatrixInputs(replace(graph, adjacency=mutual_arcs(graph)) if mutual else graph)
    return known[mutual]
