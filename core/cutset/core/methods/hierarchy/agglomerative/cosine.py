"""Clustering by cosine similarity, in memory that is linear in the edges however large the hubs are."""

import numpy as np
from scipy.sparse import csr_array

from cutset.core.arrays import Floats, Indices, Offsets
from cutset.core.dendrogram.tree import groups_after
from cutset.core.errors import LimitError
from cutset.core.executor import Context
from cutset.core.graph.hubs import MANY_TWINS
from cutset.core.methods.hierarchy.agglomerative.cosine_kernels import (
    GroupSums,
    MinimumProducts,
    PrimForest,
    best_products,
    link_average,
    link_complete,
    link_single,
)
from cutset.core.methods.hierarchy.agglomerative.linkage_support import (
    PHASE,
    SparseMatrix,
    by_height,
    progress_marks,
    rows_and_columns,
    run_chain,
    scale_rows,
    squared_lengths,
)
from cutset.core.methods.hierarchy.params import Linkage, cache_entries
from cutset.core.methods.hierarchy.tree_building import Merges, concatenate

MAX_PRODUCTS = 2e13
"""About a day's work. It takes a hub with millions of neighbours that are not twins to reach it."""


def cosine_merges(context: Context, matrix: SparseMatrix, vertices: Indices, linkage: Linkage) -> Merges:
    """Merge the vertices' rows at heights of 1 − cosine. Groups with nothing in common stay apart."""
    lengths = np.sqrt(squared_lengths(matrix))
    unit_rows = scale_rows(matrix, 1 / np.where(lengths > 0, lengths, 1.0))
    twins = _merge_twins(context, matrix, unit_rows, vertices)
    sizes = np.bincount(twins.first, minlength=len(lengths)).astype(np.float64) + 1
    kept = np.delete(np.arange(len(lengths), dtype=np.uint32), twins.second)
    matrix, sizes = unit_rows[kept], sizes[kept]
    if _products(matrix) > MAX_PRODUCTS:
        raise LimitError(
            f"hierarchical would take days: hubs give {_products(matrix):.1e} pairs with a common neighbour, "
            f"and the limit is {MAX_PRODUCTS:.0e}; use leiden"
        )
    if linkage == "average":
        merges = _average(context, scale_rows(matrix, sizes), sizes)
    else:
        merges = _single(context, matrix) if linkage == "single" else _complete(context, matrix, sizes)
    merges = by_height(concatenate(twins, Merges(kept[merges.first], kept[merges.second], merges.height)))
    return merges._replace(height=np.maximum(1 + merges.height, 0.0))


def _products(matrix: SparseMatrix) -> float:
    """Return how many multiplications it takes to compare each row with all others."""
    return float((np.bincount(matrix.indices).astype(np.float64) ** 2).sum())


def _twin_classes(matrix: SparseMatrix, vertices: Indices) -> tuple[Offsets, Offsets, Floats]:
    """Return each row's class of twins, each class's first row, and each row's cosine with a twin."""
    off_diagonal = matrix.copy()
    off_diagonal.data[matrix.indices == np.repeat(vertices, np.diff(matrix.indptr))] = 0.0
    diagonal: Floats = np.asarray((matrix - off_diagonal).sum(axis=1))
    # Two random projections tell rows apart as well as a hash of 100 bits would.
    hashes = np.asarray(off_diagonal @ np.random.default_rng(0).random((matrix.shape[1], 2)))
    order = np.lexsort((diagonal, *hashes.T))
    changes = np.diff(np.column_stack([hashes, diagonal])[order], axis=0, prepend=np.nan).any(axis=1)
    classes = np.empty_like(order)
    classes[order] = np.cumsum(changes) - 1
    shared = squared_lengths(off_diagonal)
    return classes, order[changes], shared / np.maximum(shared + diagonal**2, 1e-300)


def _merge_twins(
    context: Context, matrix: SparseMatrix, unit_rows: SparseMatrix, vertices: Indices
) -> Merges:
    """Merge each large set of twins at once, unless another vertex is nearer to them.

    Every linkage would do the same. One row then stands for the set, so a hub's leaves cost as much as one.
    """
    none = Merges(vertices[:0], vertices[:0], np.empty(0))
    if np.bincount(matrix.indices).max(initial=0) < MANY_TWINS:
        return none
    classes, representatives, cosine = _twin_classes(matrix, vertices)
    large = np.flatnonzero((np.bincount(classes) >= MANY_TWINS) & (cosine[representatives] > 0))
    if not len(large):
        return none
    best_other = best_products(*rows_and_columns(unit_rows[representatives]), large, context.stop.flag)
    merging = large[best_other <= cosine[representatives[large]] * (1 + 1e-13)]
    rest = np.flatnonzero(np.isin(classes, merging) & (representatives[classes] != np.arange(len(classes))))
    return Merges(representatives[classes[rest]].astype(np.uint32), rest.astype(np.uint32), -cosine[rest])


def _average(context: Context, matrix: SparseMatrix, sizes: Floats) -> Merges:
    """Run average linkage on groups, given the sum of each one's rows and its size."""
    rows, columns = rows_and_columns(matrix)
    filled = np.diff(rows.indptr) > 0
    head, tail = np.where(filled, rows.indptr[:-1], -1), np.where(filled, rows.indptr[1:] - 1, -1)
    next_entry = np.arange(1, len(rows.indices) + 1)
    next_entry[tail[filled]] = -1
    sums, flag = GroupSums(head, tail, next_entry, columns.indptr[1:].copy()), context.stop.flag
    return run_chain(
        context, sizes, lambda chain, until: link_average(chain, rows, columns, sums, until, flag)
    )


def _complete(context: Context, matrix: SparseMatrix, sizes: Floats) -> Merges:
    order, flag = len(sizes), context.stop.flag
    rows, columns = rows_and_columns(matrix)
    # A group caches no more products than its sparsest row has. So the groups of at least t rows cache at
    # most 1/t of all the products.
    products = int(min(_products(matrix), order**2))
    threshold = max(2, -(-products // cache_entries(context.graph.size.edges)))
    capacity = products // threshold + order + 1
    minima = MinimumProducts(
        start=np.append(np.full(order, -1), 0),
        end=np.empty(order, np.int64),
        last_counted=np.empty(order, np.uint32),
        rows=np.empty(capacity, np.uint32),
        values=np.empty(capacity),
        threshold=threshold,
    )
    merges = run_chain(
        context, np.ones(order), lambda chain, until: link_complete(chain, rows, columns, minima, until, flag)
    )
    # The groups that are left all tie at 0. Any order would be right, and that of average linkage is useful.
    groups = groups_after(order, merges.first, merges.second)
    members = np.unique(groups, return_index=True)[1].astype(np.uint32)
    sums = csr_array((sizes, (groups, np.arange(order)))) @ matrix
    rest = _average(context, sums, np.bincount(groups, sizes).astype(np.float64))
    return concatenate(merges, Merges(members[rest.first], members[rest.second], np.zeros(len(rest.height))))


def _single(context: Context, matrix: SparseMatrix) -> Merges:
    order = matrix.shape[0]
    rows, columns = rows_and_columns(matrix)
    # While all rows tie, each node of the tournament is won by its leftmost leaf.
    leftmost = np.maximum(np.arange(2 * order), 1)
    while leftmost[1] < order:
        leftmost[leftmost < order] *= 2
    forest = PrimForest(np.zeros(order), np.empty(order, np.uint32), (leftmost - order).astype(np.uint32))
    found, done = np.zeros(order), 0
    for until in progress_marks(order):
        context.progress(PHASE, done / order)
        link_single(forest, rows, columns, found, min(until, order) - done, context.stop.flag)
        context.stop.check()
        done = until
    joined = np.flatnonzero(found).astype(np.uint32)
    return Merges(forest.partner[joined], joined, -found[joined])
