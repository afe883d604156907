"""The sweeps of aggregation multigrid for diag(d) − W, where W is symmetric rows with no diagonal."""

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Floats, Indices, Offsets
from cutset.core.linalg.vector_kernels import prefetch_row, row_product
from cutset.core.primitives.degree_order import SORTED_RUN
from cutset.core.runtime.intrinsics import weight_at
from cutset.core.runtime.jit import kernel

_STRONG_SHARE = 0.3
"""An edge is strong if it weighs at least this share of the heaviest edge at either of its ends."""
_UNASSIGNED = 2**32 - 1


@kernel
def aggregate(indptr: Offsets, indices: Indices, weights: NDArray[np.float32]) -> tuple[Indices, int]:
    """Group the vertices along heavy edges, at least two to a group. Return the labels and their count.

    A vertex whose strong neighbours are all unassigned starts a group with them (Vaněk, Mandel and Brezina
    1996). Each vertex that is left over then joins its heaviest neighbour.
    """
    order = indptr.size - 1
    labels, heaviest = np.empty(order, np.uint32), np.empty(order)
    for vertex in range(order):
        labels[vertex], most = _UNASSIGNED, 0.0
        for entry in range(indptr[vertex], indptr[vertex + 1]):
            most = max(most, weight_at(weights, entry))
        heaviest[vertex] = most
    count = 0
    for vertex in range(order):
        if labels[vertex] != _UNASSIGNED:
            continue
        strong = 0
        for entry in range(indptr[vertex], indptr[vertex + 1]):
            other = indices[np.uint64(entry)]
            if weight_at(weights, entry) >= _STRONG_SHARE * max(heaviest[vertex], heaviest[other]):
                strong += 1
                if labels[other] != _UNASSIGNED:
                    strong = 0
                    break
        if strong:
            labels[vertex] = count
            for entry in range(indptr[vertex], indptr[vertex + 1]):
                other = indices[np.uint64(entry)]
                if weight_at(weights, entry) >= _STRONG_SHARE * max(heaviest[vertex], heaviest[other]):
                    labels[other] = count
            count += 1
    first_labels = labels.copy()
    for vertex in range(order):
        if labels[vertex] != _UNASSIGNED:
            continue
        # Vertices with no edges need no coarse correction, so any group will do for them.
        chosen, most = np.uint32(0), 0.0
        for entry in range(indptr[vertex], indptr[vertex + 1]):
            other = indices[np.uint64(entry)]
            strength = weight_at(weights, entry) * (1.0 if first_labels[other] == _UNASSIGNED else 2.0)
            if strength > most:
                chosen, most = other, strength
        if labels[chosen] == _UNASSIGNED:
            labels[chosen] = count
            count += 1
        labels[vertex] = labels[chosen]
    return labels, count


@kernel
def smooth_and_restrict(
    indptr: Offsets,
    indices: Indices,
    weights: NDArray[np.float32],
    row_order: Indices,
    inverse: Floats,
    labels: Indices,
    right_side: Floats,
    solution: Floats,
    coarse_right_side: Floats,
) -> None:
    """Make a forward Gauss–Seidel sweep from zero, and add its residual into `coarse_right_side` by group.

    `row_order` is the order of the rows, and `inverse` is 1/d. Both outputs must start at zero.
    """
    for step, row in enumerate(row_order):
        prefetch_row(indptr, indices, weights, step + SORTED_RUN)
        solution[row] = (right_side[row] + row_product(indptr, indices, weights, row, solution)) * inverse[
            row
        ]
    for step, row in enumerate(row_order):
        prefetch_row(indptr, indices, weights, step + SORTED_RUN)
        row_sum = right_side[row] + row_product(indptr, indices, weights, row, solution)
        coarse_right_side[labels[row]] += row_sum - solution[row] / inverse[row]


@kernel
def prolong_and_smooth(
    indptr: Offsets,
    indices: Indices,
    weights: NDArray[np.float32],
    row_order: Indices,
    inverse: Floats,
    labels: Indices,
    right_side: Floats,
    solution: Floats,
    correction: Floats,
) -> None:
    """Add each group's `correction` to `solution`, and make a backward Gauss–Seidel sweep."""
    for row in range(right_side.size):
        solution[row] += correction[labels[row]]
    for step in range(right_side.size):
        prefetch_row(indptr, indices, weights, right_side.size - step - SORTED_RUN)
        row = row_order[right_side.size - 1 - step]
        solution[row] = (right_side[row] + row_product(indptr, indices, weights, row, solution)) * inverse[
            row
        ]
