"""The constant Potts model (Traag, Van Dooren and Nesterov 2011): Σ_c (e_c − γ n_c (n_c − 1) / 2).

A community of n_c vertices has the weight e_c inside it, and γ is in the graph's own unit of weight. Every
pair of vertices costs γ once, whatever the kind of graph, and negative weights count as they are.
"""

from math import floor, log10
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import STRENGTH_COLUMNS, Floats, Indices, Network
from cutset.core.graph.graph import Graph
from cutset.core.objectives.objective import GraphTotals, Objective
from cutset.core.results.tally import Tally, tally


class ConstantPotts(Objective):
    """Its null model gives every vertex the same strength."""

    name = "cpm"

    def null_strength(self, strength: Floats, totals: GraphTotals) -> Floats:
        constant = np.zeros_like(strength)
        constant[:, :STRENGTH_COLUMNS] = _mean_strength(totals)
        return constant

    def null_total(self, totals: GraphTotals) -> float:
        return 2 * _mean_strength(totals) ** 2 * totals.unit

    def natural_resolution(self, totals: GraphTotals) -> float:
        """Return the graph's density: its positive weight for each pair of vertices."""
        return (totals.positive or totals.weight) * totals.unit / max(_pairs(totals.vertices), 1)

    def quality(self, sums: Tally, labels: NDArray[np.integer[Any]]) -> float:
        return float(sums.internal.sum() - self.resolution * _pairs(np.bincount(labels)).sum())

    def rounded(self, quality: float, graph: Graph) -> float:
        return round(quality, 10 - floor(log10(graph.network.total) + log10(graph.weight_unit)))

    def network_of_subgraphs(self, graph: Graph, labels: Indices) -> Network:
        """Raise each subgraph's resolution to its own density.

        This objective does not depend on the rest of the graph, so at the same resolution a community
        would stay whole.
        """
        network = self.network(graph)
        if not self.resolution:
            return network
        sums = tally(graph, labels)
        weight = sums.internal - np.bincount(labels, graph.loops)
        density = weight / np.maximum(_pairs(np.bincount(labels)), 1)
        factor = np.sqrt(np.maximum(density / self.resolution, 1))
        return network._replace(strength=network.strength * factor[labels, None])


def _pairs(vertices: Any) -> Any:
    return vertices * (vertices - 1.0) / 2


def _mean_strength(totals: GraphTotals) -> float:
    """Any constant would do. With this one, the margins that are shares of a volume mean much the same.

    Only loops can give a vertex more strength than there are vertices, and they do not bear on a move.
    """
    return min(totals.weight / totals.vertices, totals.vertices)
