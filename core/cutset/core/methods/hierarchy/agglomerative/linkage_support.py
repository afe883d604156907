"""What the sparse and the dense linkages share: preparing rows for the kernels, and running the chain."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from cutset.core.arrays import Csr, Floats
from cutset.core.executor import Context
from cutset.core.methods.hierarchy.agglomerative.nearest_neighbour_chain import MERGED, NONE, NeighbourChain
from cutset.core.methods.hierarchy.tree_building import Merges

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SparseMatrix: TypeAlias = "csr_array[np.float64, tuple[int, int]]"
PHASE = "joining groups"
_REPORTS = 50


def rows_and_columns(matrix: SparseMatrix) -> tuple[Csr, Csr]:
    """Return copies of a matrix and of its transpose, for the kernels."""
    rows, columns = (
        Csr(oriented.indptr.astype(np.int64), oriented.indices.astype(np.uint32), oriented.data.copy())
        for oriented in (matrix, matrix.T.tocsr())
    )
    return rows, columns


def scale_rows(matrix: SparseMatrix, factors: Floats) -> SparseMatrix:
    """Return the matrix with each row multiplied by its factor. No product of two entries becomes 0."""
    scaled = matrix.copy()
    scaled.data = np.maximum(matrix.data * np.repeat(factors, np.diff(matrix.indptr)), 1e-150)
    return scaled


def squared_lengths(matrix: SparseMatrix) -> Floats:
    """Return each row's squared length.

    The terms are added in the kernels' order, so that equal rows are at a distance of exactly 0.
    """
    return np.asarray(matrix.power(2) @ np.ones(matrix.shape[1]))


def progress_marks(steps: int) -> range:
    """Return the step counts at which a kernel pauses to report progress. The last is at least `steps`."""
    stride = max(steps // _REPORTS, 256)
    return range(stride, steps + stride, stride)


def run_chain(context: Context, sizes: Floats, merge_until: Callable[[NeighbourChain, int], None]) -> Merges:
    """Run a linkage kernel to its end, and return its merges. The heights are the similarities negated."""
    order = len(sizes)
    chain = NeighbourChain(
        counters=np.zeros(3, np.int64),
        stack=np.empty(order, np.uint32),
        link_similarity=np.zeros(order),
        state=np.zeros(order, np.uint8),
        size=sizes.copy(),
        group_of=np.arange(order, dtype=np.uint32),
        next_row=np.full(order, NONE, np.uint32),
        last=np.arange(order, dtype=np.uint32),
        formed_at=np.full(order, np.inf),
        first=np.empty(order, np.uint32),
        second=np.empty(order, np.uint32),
        similarity=np.empty(order),
    )
    for until in progress_marks(order):
        context.progress(PHASE, chain.counters[MERGED] / order)
        merge_until(chain, until)
        context.stop.check()
    made = slice(chain.counters[MERGED])
    return by_height(Merges(chain.first[made], chain.second[made], -chain.similarity[made]))


def by_height(merges: Merges) -> Merges:
    """Sort merges by height. Those that tie keep their order, so a group is formed before it is used."""
    order = np.argsort(merges.height, kind="stable")
    return Merges(merges.first[order], merges.second[order], merges.height[order])
