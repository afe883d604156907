"""Renumbering a large network so that neighbours are near each other in memory."""

from functools import partial

import numpy as np

from cutset.core.arrays import AnyNetwork, Csr32, Flags, Indices, Offsets
from cutset.core.runtime.intrinsics import prefetch
from cutset.core.runtime.jit import kernel
from cutset.core.runtime.threads import Team

LARGE_ORDER = 500_000
"""From here a vertex's arrays outgrow the processor's cache, and scattered ids double the time."""
NEAR = 50_000
"""A network is left as it is if the ends of its median edge are fewer than this many positions apart."""
WIDEST_FRONTIER = 6
"""Once one vertex in this many is in the search's queue, no order keeps neighbours near, and it gives up."""


def reorder_for_locality(network: AnyNetwork, team: Team) -> tuple[AnyNetwork, Indices | None]:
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
    team.over_items(network.order, lambda span: _invert(origins, numbers, span.start, span.stop))
    reordered = Csr32(starts, rows, np.empty_like(network.weights))
    team.over_rows(starts, partial(_complete_rows, network.rows, origins, numbers, reordered))
    return network.select(origins, reordered, team.take), origins


@kernel
def _copy_breadth_first(
    indptr: Offsets, indices: Indices, seen: Flags, queue: Indices, starts: Offsets, rows: Indices
) -> bool:
    """Search breadth-first, list the vertices in `queue`, and copy their rows in that order.

    `queue` has a spare slot. Returns False if the frontier grows too wide. The search runs on one thread,
    so all that threads can share is left to `_complete_rows`.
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
        if (tail - head) * WIDEST_FRONTIER > order:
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
def _complete_rows(
    original: Csr32, origins: Indices, numbers: Indices, reordered: Csr32, start: int, end: int
) -> None:
    """Give a range of copied rows their neighbours' new numbers and their weights."""
    indptr, indices, weights = reordered
    for entry in range(np.uint64(indptr[start]), np.uint64(indptr[end])):
        indices[entry] = numbers[indices[entry]]
    for vertex in range(start, end if weights.size else start):
        shift = original.indptr[origins[vertex]] - indptr[vertex]
        for entry in range(indptr[vertex], indptr[vertex + 1]):
            weights[entry] = original.weights[entry + shift]
