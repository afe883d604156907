"""Renumbering a large network so that neighbours are near each other in memory."""

from functools import partial

import numpy as np

from cutset.core.graph.arrays import Flags, Indices, Network, Offsets
from cutset.core.runtime.intrinsics import prefetch
from cutset.core.runtime.jit import kernel
from cutset.core.runtime.threads import Team

LARGE_ORDER = 500_000
"""From here a vertex's arrays outgrow the processor's cache, and scattered ids double the time."""
NEAR = 50_000
WIDEST_FRONT = 6
"""Once one vertex in this many waits in the search, the graph has no order that keeps neighbours near."""


def localised(network: Network, team: Team) -> tuple[Network, Indices | None]:
    """Return the network in breadth-first order and each new vertex's old number, or as it is and None."""
    indptr, indices = network.indptr, network.indices
    if network.order < LARGE_ORDER or not len(indices):
        return network, None
    entries = np.linspace(0, len(indices) - 1, 1000).astype(np.int64)
    if np.median(np.abs(np.searchsorted(indptr, entries) - indices[entries])) < NEAR:
        return network, None
    origins, starts = np.empty(network.order + 1, np.uint32), np.empty_like(indptr)
    rows = np.empty_like(indices)
    if not _copy_breadth_first(indptr, indices, np.zeros(network.order, np.uint8), origins, starts, rows):
        return network, None
    origins, numbers = origins[:-1], np.empty(network.order, np.uint32)
    team.over_items(network.order, lambda part: _invert(origins, numbers, part.start, part.stop))
    weights, strength = np.empty_like(network.weights), np.empty_like(network.strength)
    local = Network(starts, rows, weights, strength, network.total)
    team.over_rows(starts, partial(_complete, network, origins, numbers, local))
    return local, origins


@kernel
def _copy_breadth_first(
    indptr: Offsets, indices: Indices, seen: Flags, queue: Indices, starts: Offsets, rows: Indices
) -> bool:
    """Copy the rows in the order of `queue`, which has a spare slot. Only one thread can, so it does no more.

    Returns False if the front grows too wide.
    """
    order, tail, root = seen.size, 0, 0
    written = np.uint64(0)
    starts[0] = 0
    for head in range(order):
        if head == tail:
            while seen[root]:
                root += 1
            seen[root], queue[tail] = 1, root
            tail += 1
        if (tail - head) * WIDEST_FRONT > order:
            return False
        if head + 48 < tail:
            prefetch(indptr, queue[head + 48])
            ahead = queue[head + 24]
            prefetch(indices, indptr[ahead])
            prefetch(indices, indptr[ahead + np.uint32(1)] - 1)
        vertex = queue[head]
        for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + np.uint32(1)])):
            other = rows[written] = queue[np.uint64(tail)] = indices[entry]
            tail += seen[other] == 0
            seen[other] = 1
            written += np.uint64(1)
        starts[head + 1] = written
    return True


@kernel
def _invert(origins: Indices, numbers: Indices, start: int, end: int) -> None:
    for vertex in range(np.uint64(start), np.uint64(end)):
        numbers[origins[vertex]] = vertex


@kernel
def _complete(
    network: Network, origins: Indices, numbers: Indices, local: Network, start: int, end: int
) -> None:
    """Give a range of copied rows their neighbours' new numbers, their strengths and their weights."""
    for entry in range(np.uint64(local.indptr[start]), np.uint64(local.indptr[end])):
        local.indices[entry] = numbers[local.indices[entry]]
    for vertex in range(np.uint64(start), np.uint64(end)):
        origin = origins[vertex]
        local.strength[vertex, 0], local.strength[vertex, 1] = (
            network.strength[origin, 0],
            network.strength[origin, 1],
        )
    for vertex in range(start, end if network.weights.size else start):
        shift = network.indptr[origins[vertex]] - local.indptr[vertex]
        for entry in range(local.indptr[vertex], local.indptr[vertex + 1]):
            local.weights[entry] = network.weights[entry + shift]
