"""Clustering by correlation or Euclidean distance, which needs a matrix of all pairs.

Unlike the cosine, these are not 0 for two vertices that have no neighbour in common.
"""

import numpy as np

from cutset.core.executor import Context
from cutset.core.methods.hierarchy.agglomerative.dense_kernels import (
    AVERAGE,
    COMPLETE,
    SINGLE,
    fill_distances,
    link_dense,
)
from cutset.core.methods.hierarchy.agglomerative.linkage_support import (
    SparseMatrix,
    rows_and_columns,
    run_chain,
    scale_rows,
    squared_lengths,
)
from cutset.core.methods.hierarchy.params import Linkage, Similarity
from cutset.core.methods.hierarchy.tree_building import Merges

_CODES = {"average": AVERAGE, "single": SINGLE, "complete": COMPLETE}


def dense_merges(
    context: Context, matrix: SparseMatrix, similarity: Similarity, linkage: Linkage, unit: float
) -> Merges:
    """Return all merges of the rows, at heights of 1 − correlation or of the distance times `unit`."""
    euclidean, flag = similarity == "euclidean", context.stop.flag
    terms = squared_lengths(matrix)
    if not euclidean:
        centres = matrix.sum(axis=1) / np.sqrt(matrix.shape[1])
        spread = terms - centres**2
        # A constant row has no correlation; it is given 0 with every other.
        factors = 1 / np.sqrt(np.where(spread > 1e-12 * terms, spread, np.inf))
        matrix, terms = scale_rows(matrix, factors), centres * factors
    context.progress("measuring distances", None)
    distances = fill_distances(*rows_and_columns(matrix), terms, euclidean, flag)
    context.stop.check()
    merges = run_chain(
        context,
        np.ones(len(terms)),
        lambda chain, until: link_dense(chain, distances, _CODES[linkage], until, flag),
    )
    return merges._replace(height=merges.height * unit) if euclidean else merges
