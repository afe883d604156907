"""Vector arithmetic for the eigen-solvers, summed in one fixed order and without BLAS."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Floats, Indices, Offsets
from cutset.core.kernels.jit import inline, kernel


@kernel
def dot(first: Floats, second: Floats) -> float:
    """Return the inner product. Four running sums keep the adder busy."""
    one = two = three = four = 0.0
    for block in range(first.size // 4):
        one += first[4 * block] * second[4 * block]
        two += first[4 * block + 1] * second[4 * block + 1]
        three += first[4 * block + 2] * second[4 * block + 2]
        four += first[4 * block + 3] * second[4 * block + 3]
    for place in range(first.size // 4 * 4, first.size):
        one += first[place] * second[place]
    return (one + two) + (three + four)


@kernel
def add_multiple(target: Floats, factor: float, source: Floats) -> None:
    """Add `factor` times `source` to `target`."""
    for place in range(target.size):
        target[place] += factor * source[place]


@kernel
def set_multiple(target: Floats, factor: float, source: Floats) -> None:
    """Make `target` `factor` times `source`, which may be the same array."""
    for place in range(target.size):
        target[place] = factor * source[place]


@inline
def row_product(
    indptr: Offsets, indices: Indices, weights: NDArray[Any], row: int | np.uint64, vector: Floats
) -> float:
    """Return one sparse row times a vector."""
    total = 0.0
    start, end = np.uint64(indptr[np.uint64(row)]), np.uint64(indptr[np.uint64(row) + np.uint64(1)])
    if weights.size:
        for entry in range(start, end):
            total += weights[entry] * vector[indices[entry]]
    else:
        for entry in range(start, end):
            total += vector[indices[entry]]
    return total
