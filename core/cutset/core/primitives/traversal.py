"""Breadth-first and depth-first searches: an order of the vertices, their depths, and strong connectivity."""

import numpy as np

from cutset.core.arrays import Indices, Offsets
from cutset.core.runtime.jit import kernel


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


@kernel
def depths(indptr: Offsets, indices: Indices) -> Indices:
    """Return each vertex's distance in edges from the first vertex of its component, in symmetric rows."""
    order = indptr.size - 1
    distances = np.empty(order, np.uint32)
    for vertex in range(order):
        distances[vertex] = order
    for vertex in breadth_first(indptr, indices, np.int64(0)):  # type: ignore[arg-type]
        if distances[vertex] == order:
            distances[vertex] = 0
        for entry in range(indptr[vertex], indptr[vertex + 1]):
            other = indices[np.uint64(entry)]
            distances[other] = min(distances[other], distances[vertex] + np.uint32(1))
    return distances


@kernel
def strongly_connected(indptr: Offsets, indices: Indices) -> bool:
    """Return whether every vertex reaches every other. This is Tarjan's search, up to its first component."""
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
