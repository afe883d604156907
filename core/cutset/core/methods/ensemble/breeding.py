"""The rounds: each makes one partition, from nothing or from parents."""

from collections.abc import Sequence

import numpy as np

from cutset.core.arrays import Indices, Network
from cutset.core.kernels.contraction import contract
from cutset.core.methods.ensemble.agreement import overlay
from cutset.core.methods.multilevel import Optimiser, find_communities


def recombine(network: Network, optimiser: Optimiser, parents: Sequence[Indices]) -> Indices:
    cells, count = overlay(network, parents)
    coarse = contract(network, cells, count)
    above = find_communities(coarse, optimiser, 3)
    for _ in range(3):
        optimiser.regroup(coarse, above)
    return find_communities(network, optimiser, 2, np.take(above, cells))
