"""Searches that tell the shape of a graph: how deep it is, and whether every vertex reaches every other."""

import numpy as np

from cutset.core.graph.arrays import Indices, Offsets
from cutset.core.primitives.subnetworks import breadth_first
from cutset.core.runtime.jit import kernel


@kernel
def depths(indptr: Offsets, indices: Indices) -> Indices:
    """Return each vertex's distance in edges from the first vertex of its component, in symmetric rows."""
    order = indptr.size - 1
    levels = np.empty(order, np.uint32)
    for vertex in range(order):
        levels[vertex] = order
    for vertex in breadth_first(indptr, indices, np.int64(0)):  # type: ignore[arg-type]
        if levels[vertex] == order:
            levels[vertex] = 0
        for entry in range(indptr[vertex], indptr[vertex + 1]):
            other = indices[np.uint64(entry)]
            levels[other] = min(levels[other], levels[vertex] + np.uint32(1))
    return levels


@kernel
def strongly_connected(indptr: Offsets, indices: Indices) -> bool:
    """Return whether the arcs form one strong component: Tarjan's search, ended at the first it closes."""
    order = indptr.size - 1
    numbers, path = np.empty(order, np.uint32), np.empty(order, np.uint32)
    lowest, resume = np.empty(order, np.uint32), np.empty(order, np.int64)
    for vertex in range(order):
        numbers[vertex] = order if vertex else 0
    path[0], lowest[0], resume[0] = 0, 0, 0
    depth, seen = 0, 1
    while True:
        entry, end, low = resume[depth], indptr[path[depth] + 1], lowest[depth]
        while entry < end and numbers[indices[np.uint64(entry)]] < order:
            low = min(low, numbers[indices[np.uint64(entry)]])
            entry += 1
        if entry < end:
            lowest[depth], resume[depth] = low, entry + 1
            other = indices[entry]
            depth += 1
            path[depth], lowest[depth], resume[depth], numbers[other] = other, seen, indptr[other], seen
            seen += 1
        elif depth == 0 or low == numbers[path[depth]]:
            return depth == 0 and seen == order
        else:
            depth -= 1
            lowest[depth] = min(lowest[depth], low)
