"""Many small graphs as the parts of one, so that each NumPy call serves them all."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Csr, Csr32, Floats, Network, Offsets
from cutset.core.graph.network import in_units, loops_in_units, network_of_rows


@dataclass(frozen=True)
class JoinedGraphs:
    """Graphs of one kind and without negative weights, end to end. The fields are as in `Graph`."""

    starts: Offsets
    """Each graph's first vertex, and then the number of all vertices. No graph is empty."""
    adjacency: Csr
    loops: Floats
    directed: bool
    is_row: NDArray[np.bool_] | None
    """If the graphs are bipartite, which vertices are rows."""

    @cached_property
    def owners(self) -> NDArray[np.int64]:
        """The number of each vertex's graph."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    @cached_property
    def weight_units(self) -> Floats:
        """Each graph's `Graph.weight_unit`."""
        indptr, _, weights = self.adjacency
        units = np.ones(len(self.starts) - 1)
        if len(weights):
            has_edges = np.diff(indptr[self.starts]) > 0
            units[has_edges] = np.maximum.reduceat(weights, indptr[self.starts[:-1]][has_edges])
        return units

    def network(self) -> Network:
        """Return every graph's `Graph.network`, end to end. The totals are those of the whole."""
        (indptr, indices, exact), units = self.adjacency, self.weight_units
        entries = np.diff(indptr[self.starts])
        weights = in_units(exact, units.repeat(entries)) if len(exact) else np.empty(0, np.float32)
        loops = loops_in_units(self.loops, units[self.owners])
        return network_of_rows(
            Csr32(indptr, indices, weights), loops, self.directed, self.is_row, signed=False
        )
