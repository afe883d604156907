"""The cut at every threshold of a vertex order."""

import numpy as np

from cutset.core.arrays import Floats, Indices, Network
from cutset.core.runtime.intrinsics import weight_at
from cutset.core.runtime.jit import kernel


@kernel
def prefix_cuts(network: Network, ranks: Indices) -> Floats:
    """Return, for each rank, the weight between the vertices up to that rank and those after it."""
    indptr, indices, weights = network.indptr, network.indices, network.weights
    cuts = np.empty(ranks.size)
    for vertex in range(ranks.size):
        own, change = ranks[vertex], 0.0
        for entry in range(indptr[vertex], indptr[vertex + 1]):
            change += weight_at(weights, entry) * (2 * (ranks[indices[np.uint64(entry)]] > own) - 1)
        cuts[own] = change
    for rank in range(1, ranks.size):
        cuts[rank] += cuts[rank - 1]
    return cuts
