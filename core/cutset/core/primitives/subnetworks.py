"""Induced subnetworks, and the strengths and the cut of groups of vertices."""

import numpy as np

from cutset.core.arrays import AnyNetwork, Csr32, Floats, Indices, Network, Offsets, Weights
from cutset.core.runtime.intrinsics import weight_at
from cutset.core.runtime.jit import kernel


def induced_subnetwork(network: AnyNetwork, vertices: Indices, scratch: Indices) -> AnyNetwork:
    """Return the network of `vertices`, in their order. `scratch` is as `numbers` in `induced_rows`."""
    if len(vertices) == network.order and (vertices[1:] > vertices[:-1]).all():
        return network
    rows = induced_rows(network.indptr, network.indices, network.weights, vertices, scratch)
    return network.select(vertices, Csr32(*rows))


@kernel
def induced_rows(
    indptr: Offsets, indices: Indices, weights: Weights, vertices: Indices, numbers: Indices
) -> tuple[Offsets, Indices, Weights]:
    """Return the rows among `vertices`. `numbers` is scratch, one per vertex, all 0 before and after."""
    capacity = 1
    for position in range(vertices.size):
        numbers[vertices[position]] = position + 1
        capacity += indptr[vertices[position] + 1] - indptr[vertices[position]]
    new_indptr = np.empty(vertices.size + 1, np.int64)
    new_indices = np.empty(capacity, np.uint32)
    new_weights = np.empty(capacity if weights.size else 0, np.float32)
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
