"""The sweeps of aggregation multigrid for diag(d) − W, where W is symmetric rows with no diagonal."""

import numpy as np

from cutset.core.arrays import Csr32, Floats, Indices
from cutset.core.linalg.operator import Operator
from cutset.core.linalg.vector_kernels import prefetch_row, row_product
from cutset.core.primitives.degree_order import SORTED_RUN
from cutset.core.runtime.intrinsics import weight_at
from cutset.core.runtime.jit import kernel

_STRONG_SHARE = 0.3
"""An edge is strong if it weighs at least this share of the heaviest edge at either of its ends."""
_UNASSIGNED = 2**32 - 1


@kernel
def aggregate(rows: Csr32) -> tuple[Indices, int]:
    """Group the vertices along heavy edges, at least two to a group. Return the labels and their count.

    A vertex whose strong neighbours are all unassigned starts a group with them (Vaněk, Mandel and Brezina
    1996). Each vertex that is left over then joins its heaviest neighbour.
    """
    indptr, indices, weights = rows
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
    matrix: Operator, inverse: Floats, labels: Indices, right_side: Floats, solution: Floats, coarse: Floats
) -> None:
    """Make a forward Gauss–Seidel sweep from zero, and add its residual into `coarse` by group.

    `inverse` is 1/d. Both outputs must start at zero.
    """
    rows, row_order = matrix.rows, matrix.row_order
    for step, row in enumerate(row_order):
        prefetch_row(rows, step + SORTED_RUN)
        solution[row] = (right_side[row] + row_product(rows, row, solution)) * inverse[row]
    for step, row in enumerate(row_order):
        prefetch_row(rows, step + SORTED_RUN)
        row_sum = right_side[row] + row_product(rows, row, solution)
        coarse[labels[row]] += row_sum - solution[row] / inverse[row]


@kernel
def prolong_and_smooth(
    matrix: Operator,
    inverse: Floats,
    labels: Indices,
    right_side: Floats,
    solution: Floats,
    correction: Floats,
) -> None:
    """Add each group's `correction` to `solution`, and make a backward Gauss–Seidel sweep."""
    rows, row_order = matrix.rows, matrix.row_order
    for row in range(right_side.size):
        solution[row] += correction[labels[row]]
    for step in range(right_side.size):
        prefetch_row(rows, right_side.size - step - SORTED_RUN)
        row = row_order[right_side.size - 1 - step]
        solution[row] = (right_side[row] + row_product(rows, row, solution)) * inverse[row]
