"""Parts of a network: taking one out, and adding up what its groups hold."""

import numpy as np
from numpy.typing import NDArray

from cutset.core.graph.arrays import Floats, Indices, Network, Offsets
from cutset.core.runtime.intrinsics import weight_at
from cutset.core.runtime.jit import kernel


@kernel
def induced_rows(
    network: Network, vertices: Indices, numbers: Indices
) -> tuple[Offsets, Indices, NDArray[np.float32]]:
    """Return the rows among `vertices`. `numbers` is scratch, one per vertex, all 0 before and after."""
    indptr, indices, weights = network.indptr, network.indices, network.weights
    room = 1
    for position in range(vertices.size):
        numbers[vertices[position]] = position + 1
        room += indptr[vertices[position] + 1] - indptr[vertices[position]]
    new_indptr = np.empty(vertices.size + 1, np.int64)
    new_indices = np.empty(room, np.uint32)
    new_weights = np.empty(room if weights.size else 0, np.float32)
    filled = np.uint64(0)
    new_indptr[0] = 0
    for position in range(vertices.size):
        for entry in range(indptr[vertices[position]], indptr[vertices[position] + 1]):
            # Every entry is written and only those inside are kept, which spares a branch.
            number = numbers[indices[np.uint64(entry)]]
            new_indices[filled] = number - 1
            if weights.size:
                new_weights[filled] = weights[np.uint64(entry)]
            filled += np.uint64(number > 0)
        new_indptr[position + 1] = filled
    for position in range(vertices.size):
        numbers[vertices[position]] = 0
    return new_indptr, new_indices[:filled], new_weights[:filled]


@kernel
def group_sums(network: Network, labels: Indices, count: int) -> tuple[Floats, float]:
    """Return each group's out- and in-strength, and the weight of the edges between groups."""
    indptr, indices, weights = network.indptr, network.indices, network.weights
    sums = np.zeros((count, 2))
    crossing = 0.0
    for vertex in range(labels.size):
        own = labels[vertex]
        sums[own, 0] += network.strength[vertex, 0]
        sums[own, 1] += network.strength[vertex, 1]
        for entry in range(indptr[vertex], indptr[vertex + 1]):
            crossing += weight_at(weights, entry) * (labels[indices[np.uint64(entry)]] != own)
    return sums, crossing / 2


@kernel
def breadth_first(indptr: Offsets, indices: Indices, first: int) -> Indices:
    """Return all vertices in breadth-first order: the component of `first`, and then the others."""
    order = indptr.size - 1
    seen = np.zeros(order, np.uint8)
    visits = np.empty(order + 1, np.uint32)
    visits[0], seen[first] = first, 1
    filled, unseen = 1, 0
    for place in range(order):
        if place == filled:
            while seen[unseen]:
                unseen += 1
            visits[filled], seen[unseen] = unseen, 1
            filled += 1
        for entry in range(indptr[visits[place]], indptr[visits[place] + 1]):
            other = indices[np.uint64(entry)]
            visits[np.uint64(filled)] = other
            filled += seen[other] == 0
            seen[other] = 1
    return visits[:order]
