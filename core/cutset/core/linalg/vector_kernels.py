"""Vector arithmetic for the eigen-solvers, summed in one fixed order and without BLAS."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutset.core.graph.arrays import Floats, Indices, Offsets
from cutset.core.primitives.degree_order import SORTED_RUN, sort_runs_by_length
from cutset.core.runtime.intrinsics import prefetch
from cutset.core.runtime.jit import inline, kernel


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
    indptr: Offsets, indices: Indices, weights: NDArray[Any], row: int | np.integer[Any], vector: Floats
) -> float:
    """Return one sparse row times a vector."""
    entry, end = np.uint64(indptr[np.uint64(row)]), np.uint64(indptr[np.uint64(row) + np.uint64(1)])
    even = odd = 0.0
    one, two = np.uint64(1), np.uint64(2)
    if weights.size:
        while entry + one < end:
            even += weights[entry] * vector[indices[entry]]
            odd += weights[entry + one] * vector[indices[entry + one]]
            entry += two
        if entry < end:
            even += weights[entry] * vector[indices[entry]]
    else:
        while entry + one < end:
            even += vector[indices[entry]]
            odd += vector[indices[entry + one]]
            entry += two
        if entry < end:
            even += vector[indices[entry]]
    return even + odd


@inline
def fetch_row(indptr: Offsets, indices: Indices, weights: NDArray[Any], row: int) -> None:
    """Start loading a row of the next run. Taken by length, rows defeat the processor's own prefetching."""
    entry = indptr[np.uint64(max(min(row, indptr.size - 1), 0))]
    prefetch(indices, entry)
    prefetch(indices, entry + 16)
    if weights.size:
        prefetch(weights, entry)
        prefetch(weights, entry + 16)


def rows_by_length(indptr: Offsets) -> Indices:
    return sort_runs_by_length(indptr, np.arange(len(indptr) - 1, dtype=np.uint32))


@kernel
def scaled_product(
    indptr: Offsets,
    indices: Indices,
    weights: NDArray[np.float32],
    visits: Indices,
    factor: float,
    scale: Floats,
    vector: Floats,
    product: Floats,
) -> None:
    """Add factor · diag(scale) · rows · vector to `product`. An empty `scale` or `visits` is the identity."""
    for step in range(product.size):
        fetch_row(indptr, indices, weights, step + SORTED_RUN)
        row = visits[step] if visits.size else np.uint32(step)
        outer = factor * scale[row] if scale.size else factor
        product[row] += outer * row_product(indptr, indices, weights, row, vector)
