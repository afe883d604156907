"""Building sparse rows: from sorted edges, and from a directed graph's rows with the reverse arcs added."""

from typing import Any

import numpy as np

from cutset.core.arrays import Csr, Csr32, Floats, Indices, Offsets, Weights
from cutset.core.runtime.intrinsics import prefetch, weight_at
from cutset.core.runtime.jit import kernel


def build_rows(order: int, source: Indices, target: Indices, weights: Floats, *, mirror: bool) -> Csr:
    """Return the rows of sorted, distinct edges, without loops.

    With `mirror`, each edge also goes into its target's row, and no source may be above its target.
    """
    entries = np.count_nonzero(source != target) * (2 if mirror else 1)
    # NumPy asks for huge pages and Numba does not, which matters for rows that are read at random.
    rows = Csr(
        np.zeros(order + 2, np.int64), np.empty(entries, np.uint32), np.empty(entries if len(weights) else 0)
    )
    # Read-only arrays, as Arrow gives, would compile the kernel a second time.
    edges: list[Any] = [np.require(array, requirements=["C", "W"]) for array in (source, target, weights)]
    _fill_rows(edges[0], edges[1], edges[2], mirror, rows)
    return rows._replace(indptr=rows.indptr[:-1])


@kernel
def _fill_rows(source: Indices, target: Indices, weights: Floats, mirror: bool, rows: Csr) -> None:
    """Fill `rows`, whose `indptr` starts as zeros and has one extra element at its end."""
    cursor, indices, values = rows
    # Row v is counted at v + 2, so that v + 1 serves as its cursor and finishes as its end.
    for edge in range(source.size):
        if source[edge] != target[edge]:
            cursor[source[edge] + 2] += 1
            if mirror:
                cursor[target[edge] + 2] += 1
    for vertex in range(cursor.size - 1):
        cursor[vertex + 1] += cursor[vertex]
    for edge in range(source.size):
        # Mirrored entries land all over the arrays, so their places are fetched some edges ahead.
        if mirror and edge + 32 < source.size:
            prefetch(cursor, target[edge + 32] + 1)
            ahead = cursor[target[edge + 16] + 1]
            prefetch(indices, ahead)
            if weights.size:
                prefetch(values, ahead)
        one, other = source[edge], target[edge]
        if one != other:
            for _ in range(2 if mirror else 1):
                slot = cursor[one + 1]
                cursor[one + 1] = slot + 1
                indices[slot] = other
                if weights.size:
                    values[slot] = weights[edge]
                one, other = other, one


def with_reverse_arcs(arcs: Csr32, strength: Floats) -> Csr32:
    """Return the sorted rows of A + Aᵀ, and add each vertex's in-strength to `strength`."""
    capacity = 2 * len(arcs.indices)
    both = Csr32(np.zeros_like(arcs.indptr), np.empty(capacity, np.uint32), np.empty(capacity, np.float32))
    _add_reverse_arcs(*arcs, both, strength)
    entries = both.indptr[-1]
    return Csr32(both.indptr, both.indices[:entries], both.weights[:entries])


@kernel
def _add_reverse_arcs(
    indptr: Offsets, indices: Indices, weights: Weights, both: Csr32, strength: Floats
) -> None:
    """Fill `both`, which has a zeroed `indptr` and room for twice the arcs."""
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
