"""Contraction: each community becomes one vertex. `coarse_labels[labels]` is its inverse."""

import numpy as np

from cutset.core.arrays import Floats, Indices, Network, Offsets
from cutset.core.kernels.jit import kernel
from cutset.core.kernels.neighbourhood import CACHED_VERTICES, LINK, gather, look_ahead


def contract(network: Network, labels: Indices, count: int) -> Network:
    """Return the network of the communities 0..count−1. Its rows are not sorted."""
    starts, members = group(labels, count, np.arange(len(labels), dtype=np.uint32))
    # Pages past the last entry written are never touched, so the generous bound costs no memory.
    bound = min(len(network.indices), count * count)
    coarse = Network(
        np.zeros(count + 1, np.int64),
        np.empty(bound + 1, np.uint32),
        np.empty(bound + 1, np.float32),
        np.zeros((count, 2)),
        network.total,
    )
    _fill(network, labels, starts, members, np.zeros((count, 1)), coarse)
    entries = coarse.indptr[-1]
    return coarse._replace(indices=coarse.indices[:entries], weights=coarse.weights[:entries])


@kernel
def group(labels: Indices, count: int, vertices: Indices) -> tuple[Offsets, Indices]:
    """Sort `vertices` by label, stably. Return where each label's run starts, and the sorted vertices."""
    cursor = np.empty(count + 2, np.int64)
    for label in range(count + 2):
        cursor[label] = 0
    for label in labels:
        cursor[label + 2] += 1
    for label in range(count):
        cursor[label + 2] += cursor[label + 1]
    members = np.empty(labels.size, np.uint32)
    for vertex in vertices:
        slot = labels[vertex] + 1
        members[cursor[slot]] = vertex
        cursor[slot] += 1
    return cursor[: count + 1], members


@kernel
def renumber(labels: Indices, vertices: Indices) -> int:
    """Renumber labels below n from 0, in place, as they first occur along `vertices`. Return how many."""
    numbers = np.empty(labels.size, np.uint32)
    for label in range(labels.size):
        numbers[label] = labels.size
    count = 0
    for vertex in vertices:
        label = labels[vertex]
        if numbers[label] == labels.size:
            numbers[label] = count
            count += 1
    for vertex in range(labels.size):
        labels[vertex] = numbers[labels[vertex]]
    return count


@kernel
def _fill(
    network: Network, labels: Indices, starts: Offsets, members: Indices, ledger: Floats, coarse: Network
) -> None:
    """Write the rows and strengths of `coarse`, whose entry arrays have a spare slot."""
    indptr, indices, weights, strength, _ = network
    touched = np.empty(len(ledger) + 1, np.uint32)
    entries = np.uint64(0)
    for community in range(len(ledger)):
        count = 0
        for place in range(starts[community], starts[community + 1]):
            if labels.size > CACHED_VERTICES:
                look_ahead(indptr, indices, weights, strength, labels, ledger, members, place, members.size)
            vertex = members[place]
            count = gather(indptr, indices, weights, vertex, labels, ledger, touched, count)
            coarse.strength[community, 0] += strength[vertex, 0]
            coarse.strength[community, 1] += strength[vertex, 1]
        for slot in range(count):
            other = touched[slot]
            coarse.indices[entries] = other
            coarse.weights[entries] = ledger[other, LINK]
            ledger[other, LINK] = 0.0
            entries += np.uint64(other != community)
        coarse.indptr[community + 1] = entries
