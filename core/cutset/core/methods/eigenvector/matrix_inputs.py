"""The graph as the matrices read it: beyond its network, its loops, its arcs and its unit of weight."""

from dataclasses import replace
from weakref import WeakKeyDictionary

from cutset.core.graph.arrays import Floats
from cutset.core.graph.graph import Graph
from cutset.core.graph.network import scaled_weights
from cutset.core.graph.symmetry import mutual_arcs


class Source:
    """Weights here are in the network's units: the graph's, divided by `unit`."""

    def __init__(self, graph: Graph) -> None:
        self.network = graph.network
        self.unit = graph.weight_unit
        weights, loops = scaled_weights(graph.adjacency, graph.loops, self.unit)
        self.loops: Floats = loops
        indptr, indices, _ = graph.adjacency
        self.arcs = self.network._replace(indptr=indptr, indices=indices, weights=weights)
        """The rows as they are stored, which in a directed graph are not symmetric."""


_sources: WeakKeyDictionary[Graph, dict[bool, Source]] = WeakKeyDictionary()


def source_of(graph: Graph, symmetrize: str) -> Source:
    """Return the graph's source, or that of its two-way arcs. All the tasks of a process share one."""
    mutual = graph.directed and symmetrize == "mutual"
    known = _sources.setdefault(graph, {})
    if mutual not in known:
        known[mutual] = Source(replace(graph, adjacency=mutual_arcs(graph)) if mutual else graph)
    return known[mutual]
