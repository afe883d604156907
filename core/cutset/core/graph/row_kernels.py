"""Kernels over a graph's own rows: building them, and adding them up."""

import numpy as np

from cutset.core.graph.arrays import Csr, Floats, Indices
from cutset.core.runtime.intrinsics import prefetch, weight_at
from cutset.core.runtime.jit import kernel


@kernel
def fill_rows(source: Indices, target: Indices, weights: Floats, mirror: bool, rows: Csr) -> None:
    """Write sorted, distinct edges into `rows`, without loops.

    With `mirror`, each edge also goes into its target's row, and no source may be above its target.
    `rows.indptr` starts as zeros, and has one extra element at its end, which the caller drops.
    """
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


@kernel
def tally(
    adjacency: Csr, start: int, end: int, labels: Indices, count: int, mirrored: bool
) -> tuple[Floats, Floats, Floats]:
    """Over a range of rows, total the entries inside, leaving and entering each community.

    If the rows are `mirrored`, what enters is what leaves.
    """
    indptr, indices, weights = adjacency
    inside, leaving, entering = (
        np.zeros(count, np.float64),
        np.zeros(count, np.float64),
        np.zeros(count, np.float64),
    )
    for vertex in range(start, end):
        own = labels[vertex]
        kept = lost = 0.0
        for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1])):
            if entry + np.uint64(64) < np.uint64(indices.size):
                prefetch(labels, indices[entry + np.uint64(64)])
            weight, other = weight_at(weights, entry), labels[indices[entry]]
            kept += weight * (other == own)
            lost += weight * (other != own)
            if not mirrored:
                entering[other] += weight * (other != own)
        inside[own] += kept
        leaving[own] += lost
    return inside, leaving, leaving if mirrored else entering
