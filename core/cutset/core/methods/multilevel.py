"""Greedy multilevel optimisation of modularity: move, contract, recurse, and move again."""

from dataclasses import dataclass

import numpy as np

from cutset.core.arrays import Flags, Floats, Indices, Network
from cutset.core.executor import Stop
from cutset.core.kernels.contraction import contract, group, renumber
from cutset.core.kernels.moving import find_unsettled, move_vertices, refine_communities, visiting_order
from cutset.core.kernels.neighbourhood import open_ledger
from cutset.core.kernels.primitives import Random

CLUSTERING_ROUNDS = 3
"""Later rounds gain little that the moves on the way back up would not."""
SETTLING_ROUNDS = 100


def singletons(order: int) -> Indices:
    return np.arange(order, dtype=np.uint32)


@dataclass
class Optimiser:
    """Raises the modularity of labels, in place, and keeps count of what it has gained."""

    resolution: float
    random: Random
    stop: Stop
    parts: int | None = None
    """If set, the labels are 0..parts−1, and no community is opened or emptied."""
    gain: float = 0.0

    def cluster(self, network: Network) -> Indices:
        """Return small communities, grown from single vertices in a few rounds of moves."""
        labels = singletons(network.order)
        ledger = open_ledger(network, labels, network.order)
        self._move(network, labels, ledger, np.ones(network.order, np.uint8), CLUSTERING_ROUNDS)
        return labels

    def settle(self, network: Network, labels: Indices) -> None:
        """Move single vertices until none gains."""
        ledger = open_ledger(network, labels, self.parts or network.order)
        waiting = find_unsettled(network, labels, ledger, self.resolution)
        self._move(network, labels, ledger, waiting, SETTLING_ROUNDS)

    def merge(self, network: Network, labels: Indices) -> None:
        """Join whole communities, level by level as Louvain does, and settle each level afterwards."""
        count = renumber(labels, singletons(network.order))
        if count < network.order:
            coarse = contract(network, labels, count)
            above = self.cluster(coarse)
            self.merge(coarse, above)
            del coarse
            labels[:] = above[labels]
            self.settle(network, labels)

    def regroup(self, network: Network, labels: Indices) -> None:
        """Move connected pieces of communities, level by level as Leiden does, and settle each level.

        Unlike `merge`, this can also take a part out of a community.
        """
        pieces, count = self._pieces(network, labels)
        if count < network.order:
            above = np.empty(count, np.uint32)
            above[pieces] = labels
            coarse = contract(network, pieces, count)
            self.settle(coarse, above)
            self.regroup(coarse, above)
            del coarse
            labels[:] = above[pieces]
            self.settle(network, labels)

    def _move(self, network: Network, labels: Indices, ledger: Floats, waiting: Flags, rounds: int) -> None:
        order = visiting_order(network.order, self.random)
        self.gain += move_vertices(
            network, labels, ledger, order, waiting, self.resolution, rounds, not self.parts, self.stop.flag
        )
        self.stop.check()

    def _pieces(self, network: Network, labels: Indices) -> tuple[Indices, int]:
        """Split the communities into pieces, numbered so that those of one community are together."""
        count = renumber(labels, singletons(network.order))
        visits = group(labels, count, visiting_order(network.order, self.random))[1]
        pieces = singletons(network.order)
        ledger = open_ledger(network, pieces, network.order)
        refine_communities(network, labels, pieces, ledger, visits, self.resolution, self.stop.flag)
        self.stop.check()
        return pieces, renumber(pieces, visits)
