"""Renumbering a large network so that neighbours are near each other in memory."""

import numpy as np

from cutset.core.arrays import Indices, Network
from cutset.core.kernels.jit import kernel
from cutset.core.kernels.primitives import prefetch

LARGE_ORDER = 500_000
"""From here a vertex's arrays outgrow the processor's cache, and scattered ids double the time."""
NEAR = 50_000
WIDEST_FRONT = 6
"""Once one vertex in this many waits in the search, the graph has no order that keeps neighbours near."""


def localised(network: Network) -> tuple[Network, Indices | None]:
    """Return the network in breadth-first order and each new vertex's old number, or as it is and None."""
    indptr, indices = network.indptr, network.indices
    if network.order < LARGE_ORDER or not len(indices):
        return network, None
    entries = np.linspace(0, len(indices) - 1, 1000).astype(np.int64)
    if np.median(np.abs(np.searchsorted(indptr, entries) - indices[entries])) < NEAR:
        return network, None
    weights, strength = np.empty_like(network.weights), np.empty_like(network.strength)
    local = Network(np.empty_like(indptr), np.empty_like(indices), weights, strength, network.total)
    origins = np.empty(network.order, np.uint32)
    numbers = np.full(network.order, network.order, np.uint32)
    return (local, origins) if _copy_breadth_first(network, local, origins, numbers) else (network, None)


@kernel
def _copy_breadth_first(network: Network, local: Network, queue: Indices, numbers: Indices) -> bool:
    """Fill `local` and `queue`, or return False if the front grows too wide. `numbers` start as n."""
    indptr, indices, weights, strength, _ = network
    order, tail, root = queue.size, 0, 0
    written = np.uint64(0)
    local.indptr[0] = 0
    for head in range(order):
        if head == tail:
            while numbers[root] < order:
                root += 1
            numbers[root], queue[tail] = tail, root
            tail += 1
        if (tail - head) * WIDEST_FRONT > order:
            return False
        if head + 24 < tail:
            prefetch(indptr, queue[head + 24])
            prefetch(strength, 2 * queue[head + 24])
            prefetch(indices, indptr[queue[head + 16]])
            prefetch(weights, indptr[queue[head + 16]] if weights.size else 0)
            for entry in range(indptr[queue[head + 8]], indptr[queue[head + 8] + 1]):
                prefetch(numbers, indices[entry])
        vertex = queue[head]
        for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1])):
            other = indices[entry]
            if numbers[other] == order:
                numbers[other], queue[tail] = tail, other
                tail += 1
            local.indices[written] = numbers[other]
            if weights.size:
                local.weights[written] = weights[entry]
            written += np.uint64(1)
        local.indptr[head + 1] = written
        local.strength[head, 0], local.strength[head, 1] = strength[vertex, 0], strength[vertex, 1]
    return True
