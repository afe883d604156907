"""Modularity: Newman's, Leicht and Newman's on a directed graph, and Barber's on a bipartite one.

On a signed graph it is Gómez, Jensen and Arenas's: the modularity of the positive edges less that of the
negative ones, each weighted by its share of the absolute weight.
"""

from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Floats, Indices, Network
from cutset.core.graph.graph import Graph
from cutset.core.objectives.objective import GraphTotals, Objective
from cutset.core.results.tally import Tally


class Modularity(Objective):
    """Its null model is the configuration model, in which every vertex keeps its strengths.

    Unless the graph is signed, `Graph.network` has this null model already.
    """

    name = "modularity"

    def null_strength(self, strength: Floats, totals: GraphTotals) -> Floats:
        if not totals.negative:
            return strength
        # The negative edges' null model divides by their own weight, and a network has only one divisor.
        factor = sqrt(self.null_total(totals) / totals.negative)
        return np.multiply(strength, [1.0, 1.0, factor, factor], dtype=np.float64)

    def null_total(self, totals: GraphTotals) -> float:
        return totals.positive or totals.negative

    def natural_resolution(self, totals: GraphTotals) -> float:
        return 1.0

    def quality(self, sums: Tally, labels: NDArray[np.integer[Any]]) -> float | None:
        return sums.modularity(self.resolution)

    def network_of_subgraphs(self, graph: Graph, labels: Indices) -> Network:
        network = graph.network
        # Q has the term out · in / m. Scaling both strengths by √(m / own m) puts the subgraph's m there.
        own_totals = np.column_stack([np.bincount(labels, outgoing) for outgoing in network.strength.T[::2]])
        factors = np.sqrt(network.total / np.where(own_totals > 0, own_totals, network.total))
        return network._replace(strength=network.strength * factors.repeat(2, axis=1)[labels])
