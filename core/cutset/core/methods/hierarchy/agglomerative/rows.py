"""What the sparse and the dense linkages share: rows for the kernels, and running a chain in slices."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from cutset.core.dendrogram.building import Merges
from cutset.core.executor import Context
from cutset.core.graph.arrays import Csr, Floats
from cutset.core.methods.hierarchy.agglomerative.nearest_neighbour_chain import MERGED, NONE, Chain

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Matrix: TypeAlias = "csr_array[np.float64, tuple[int, int]]"
PHASE = "joining groups"
_REPORTS = 50


def rows_and_columns(matrix: Matrix) -> tuple[Csr, Csr]:
    """Return copies of a matrix and of its transpose, for the kernels."""
    rows, columns = (
        Csr(part.indptr.astype(np.int64), part.indices.astype(np.uint32), part.data.copy())
        for part in (matrix, matrix.T.tocsr())
    )
    return rows, columns


def scale_rows(matrix: Matrix, factors: Floats) -> Matrix:
    """Return the matrix with each row multiplied by its factor. No product of two entries becomes 0."""
    scaled = matrix.copy()
    scaled.data = np.maximum(matrix.data * np.repeat(factors, np.diff(matrix.indptr)), 1e-150)
    return scaled


def squared_lengths(matrix: Matrix) -> Floats:
    """Sum in the order that the kernels do, so that equal rows are at a distance of exactly 0."""
    return np.asarray(matrix.power(2) @ np.ones(matrix.shape[1]))


def slices(steps: int) -> range:
    """Return the marks at which a kernel pauses to report, the last being `steps` or just beyond."""
    stride = max(steps // _REPORTS, 256)
    return range(stride, steps + stride, stride)


def run_chain(context: Context, sizes: Floats, link: Callable[[Chain, int], None]) -> Merges:
    """Run a kernel of `nearest_neighbour_chain` to its end. The heights are the similarities negated."""
    order = len(sizes)
    chain = Chain(
        counters=np.zeros(3, np.int64),
        stack=np.empty(order, np.uint32),
        link=np.zeros(order),
        state=np.zeros(order, np.uint8),
        size=sizes.copy(),
        owner=np.arange(order, dtype=np.uint32),
        following=np.full(order, NONE, np.uint32),
        last=np.arange(order, dtype=np.uint32),
        level=np.full(order, np.inf),
        first=np.empty(order, np.uint32),
        second=np.empty(order, np.uint32),
        similarity=np.empty(order),
    )
    for until in slices(order):
        context.progress(PHASE, chain.counters[MERGED] / order)
        link(chain, until)
        context.stop.check()
    made = slice(chain.counters[MERGED])
    return by_height(Merges(chain.first[made], chain.second[made], -chain.similarity[made]))


def by_height(merges: Merges) -> Merges:
    """Sort merges by height. Those that tie keep their order, so a group is formed before it is used."""
    order = np.argsort(merges.height, kind="stable")
    return Merges(merges.first[order], merges.second[order], merges.height[order])
