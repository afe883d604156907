"""Modularity: Newman's, Leicht and Newman's on a directed graph, and Barber's on a bipartite one."""

import numpy as np

from cutset.core.arrays import Floats, Indices, Network
from cutset.core.graph.graph import Graph
from cutset.core.objectives.objective import GraphTotals, Objective
from cutset.core.results.tally import tally


class Modularity(Objective):
    """Its null model is the configuration model, in which every vertex keeps its strengths.

    `Graph.network` has this null model already.
    """

    def null_strength(self, strength: Floats, totals: GraphTotals) -> Floats:
        return strength

    def null_total(self, totals: GraphTotals) -> float:
        return totals.weight

    def score(self, graph: Graph, labels: Indices) -> float:
        return tally(graph, labels).modularity(self.resolution) or 0.0

    def network_of_subgraphs(self, graph: Graph, labels: Indices) -> Network:
        network = self.network(graph)
        # Q has the term out · in / m. Scaling both strengths by √(m / own m) puts the subgraph's m there.
        own_total = np.bincount(labels, network.strength[:, 0])
        factor = np.sqrt(network.total / np.where(own_total > 0, own_total, network.total))
        return network._replace(strength=network.strength * factor[labels, None])
