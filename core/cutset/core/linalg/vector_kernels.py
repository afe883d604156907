"""Vector arithmetic for the eigen-solvers, summed in one fixed order and without BLAS."""

from typing import Any

import numpy as np

from cutset.core.arrays import Csr32, Floats, Indices, Offsets
from cutset.core.primitives.degree_order import SORTED_RUN, sort_runs_by_length
from cutset.core.runtime.intrinsics import prefetch
from cutset.core.runtime.jit import inline, kernel


@kernel
def dot(first: Floats, second: Floats) -> float:
    """Return the inner product. Four independent running sums let the processor overlap the additions."""
    one = two = three = four = 0.0
    for quad in range(first.size // 4):
        one += first[4 * quad] * second[4 * quad]
        two += first[4 * quad + 1] * second[4 * quad + 1]
        three += first[4 * quad + 2] * second[4 * quad + 2]
        four += first[4 * quad + 3] * second[4 * quad + 3]
    for index in range(first.size // 4 * 4, first.size):
        one += first[index] * second[index]
    return (one + two) + (three + four)


@kernel
def add_multiple(target: Floats, factor: float, source: Floats) -> None:
    """Add `factor` times `source` to `target`."""
    for index in range(target.size):
        target[index] += factor * source[index]


@kernel
def set_multiple(target: Floats, factor: float, source: Floats) -> None:
    """Set `target` to `factor` times `source`, which may be the same array."""
    for index in range(target.size):
        target[index] = factor * source[index]


@inline
def row_product(rows: Csr32, row: int | np.integer[Any], vector: Floats) -> float:
    """Return one sparse row times a vector."""
    indptr, indices, weights = rows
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
def prefetch_row(rows: Csr32, row: int) -> None:
    """Start loading a row that is needed soon. The processor cannot predict rows sorted by length."""
    indptr, indices, weights = rows
    entry = indptr[np.uint64(max(min(row, indptr.size - 1), 0))]
    prefetch(indices, entry)
    prefetch(indices, entry + 16)
    if weights.size:
        prefetch(weights, entry)
        prefetch(weights, entry + 16)


def rows_by_length(indptr: Offsets) -> Indices:
    """Return a row order in which nearby rows are sorted by length, so that branches are predictable."""
    return sort_runs_by_length(indptr, np.arange(len(indptr) - 1, dtype=np.uint32))


@kernel
def scaled_product(
    rows: Csr32, row_order: Indices, factor: float, scale: Floats, vector: Floats, product: Floats
) -> None:
    """Add factor · diag(scale) · rows · vector to `product`. `scale` and `row_order` may be empty."""
    for step in range(product.size):
        prefetch_row(rows, step + SORTED_RUN)
        row = row_order[step] if row_order.size else np.uint32(step)
        outer = factor * scale[row] if scale.size else factor
        product[row] += outer * row_product(rows, row, vector)
