"""The sweeps of aggregation multigrid for diag(d) − W, where W is symmetric rows with no diagonal."""

import numpy as np
from numpy.typing import NDArray

from cutset.core.graph.arrays import Floats, Indices, Offsets
from cutset.core.linalg.vector_kernels import fetch_row, row_product
from cutset.core.primitives.degree_order import SORTED_RUN
from cutset.core.runtime.intrinsics import weight_at
from cutset.core.runtime.jit import kernel

_STRONG = 0.3
_FREE = 2**32 - 1


@kernel
def aggregate(indptr: Offsets, indices: Indices, weights: NDArray[np.float32]) -> tuple[Indices, int]:
    """Group the vertices along heavy edges, at least two to a group. Return the labels and their count.

    A vertex whose strong neighbours are all free takes them (Vaněk, Mandel and Brezina 1996), and
    each vertex left over joins its heaviest neighbour.
    """
    order = indptr.size - 1
    labels, heaviest = np.empty(order, np.uint32), np.empty(order)
    for vertex in range(order):
        labels[vertex], most = _FREE, 0.0
        for entry in range(indptr[vertex], indptr[vertex + 1]):
            most = max(most, weight_at(weights, entry))
        heaviest[vertex] = most
    count = 0
    for vertex in range(order):
        if labels[vertex] != _FREE:
            continue
        strong = 0
        for entry in range(indptr[vertex], indptr[vertex + 1]):
            other = indices[np.uint64(entry)]
            if weight_at(weights, entry) >= _STRONG * max(heaviest[vertex], heaviest[other]):
                strong += 1
                if labels[other] != _FREE:
                    strong = 0
                    break
        if strong:
            labels[vertex] = count
            for entry in range(indptr[vertex], indptr[vertex + 1]):
                other = indices[np.uint64(entry)]
                if weight_at(weights, entry) >= _STRONG * max(heaviest[vertex], heaviest[other]):
                    labels[other] = count
            count += 1
    rooted = labels.copy()
    for vertex in range(order):
        if labels[vertex] != _FREE:
            continue
        # Vertices with no edges need no coarse correction, so any group will do for them.
        chosen, most = np.uint32(0), 0.0
        for entry in range(indptr[vertex], indptr[vertex + 1]):
            other = indices[np.uint64(entry)]
            pull = weight_at(weights, entry) * (1.0 if rooted[other] == _FREE else 2.0)
            if pull > most:
                chosen, most = other, pull
        if labels[chosen] == _FREE:
            labels[chosen] = count
            count += 1
        labels[vertex] = labels[chosen]
    return labels, count


@kernel
def descend(
    indptr: Offsets,
    indices: Indices,
    weights: NDArray[np.float32],
    visits: Indices,
    inverse: Floats,
    labels: Indices,
    load: Floats,
    solution: Floats,
    coarse_load: Floats,
) -> None:
    """Make a forward Gauss–Seidel sweep from zero, and add its residual into `coarse_load` by group.

    `visits` is the order of the rows, and `inverse` is 1/d. Both outputs must start at zero.
    """
    for step, row in enumerate(visits):
        fetch_row(indptr, indices, weights, step + SORTED_RUN)
        solution[row] = (load[row] + row_product(indptr, indices, weights, row, solution)) * inverse[row]
    for step, row in enumerate(visits):
        fetch_row(indptr, indices, weights, step + SORTED_RUN)
        pulled = load[row] + row_product(indptr, indices, weights, row, solution)
        coarse_load[labels[row]] += pulled - solution[row] / inverse[row]


@kernel
def ascend(
    indptr: Offsets,
    indices: Indices,
    weights: NDArray[np.float32],
    visits: Indices,
    inverse: Floats,
    labels: Indices,
    load: Floats,
    solution: Floats,
    correction: Floats,
) -> None:
    """Add each group's `correction` to `solution`, and make a backward Gauss–Seidel sweep."""
    for row in range(load.size):
        solution[row] += correction[labels[row]]
    for step in range(load.size):
        fetch_row(indptr, indices, weights, load.size - step - SORTED_RUN)
        row = visits[load.size - 1 - step]
        solution[row] = (load[row] + row_product(indptr, indices, weights, row, solution)) * inverse[row]
