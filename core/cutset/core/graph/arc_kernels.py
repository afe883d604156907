"""Turning a directed graph's rows into symmetric ones."""

import numpy as np

from cutset.core.arrays import Csr32, Floats, Indices, Offsets, Weights
from cutset.core.runtime.intrinsics import weight_at
from cutset.core.runtime.jit import kernel


@kernel
def add_reverse_arcs(
    indptr: Offsets, indices: Indices, weights: Weights, both: Csr32, strength: Floats
) -> None:
    """Write the sorted rows of A + Aᵀ into `both`, and add each vertex's in-strength to `strength`.

    `both` has a zeroed `indptr` and room for twice the arcs.
    """
    order = indptr.size - 1
    # The arcs into each vertex are first written at the end of the space that its row can need, so
    # that merging them with the arcs out of it never overwrites one that is still to be read.
    ends, cursor = both.indptr, np.empty(order, np.int64)
    for target in indices:
        ends[target + 1] += 1
    for vertex in range(order):
        cursor[vertex] = ends[vertex] + indptr[vertex + 1] - indptr[vertex]
        ends[vertex + 1] += cursor[vertex]
    for vertex in range(order):
        for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1])):
            target = indices[entry]
            slot = np.uint64(cursor[target])
            cursor[target] += 1
            both.indices[slot], both.weights[slot] = vertex, weight_at(weights, entry)
            strength[target, 1] += weight_at(weights, entry)
    written = start = 0
    for vertex in range(order):
        out, last = indptr[vertex], indptr[vertex + 1]
        into, start = start + last - out, cursor[vertex]
        while out < last or into < start:
            head = np.int64(indices[np.uint64(out)]) if out < last else order
            tail = np.int64(both.indices[np.uint64(into)]) if into < start else order
            weight = weight_at(weights, out) if head <= tail else 0.0
            weight += both.weights[np.uint64(into)] if tail <= head else 0.0
            both.indices[np.uint64(written)], both.weights[np.uint64(written)] = min(head, tail), weight
            out += head <= tail
            into += tail <= head
            written += 1
        ends[vertex + 1] = written
