"""Building a draft from a matrix's entries, whichever format held them."""

from typing import Any

import numpy as np
import pyarrow as pa

from cutset.core.arrays import Floats, Indices
from cutset.core.errors import InputError
from cutset.core.graph.edges import check_weights, is_symmetric
from cutset.io.read.draft import Draft, bipartite_draft
from cutset.io.read.options import ReadOptions


def sparse_matrix_draft(matrix: Any, options: ReadOptions) -> Draft:
    """Build the draft of a SciPy matrix in coordinate form, whose rows and columns are numbered from 0."""
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"entries of type {matrix.dtype} cannot be edge weights")
    rows, columns = (index.astype(np.uint32) for index in matrix.coords)
    values = (matrix.data != 0 if options.weighted is False else matrix.data).astype(np.float64)
    check_weights(values, lambda entry: f"row {rows[entry]}, column {columns[entry]}", signed=options.signed)
    return numbered_matrix_draft(matrix.shape, rows, columns, values, options, base=0)


def numbered_matrix_draft(
    shape: tuple[int, int],
    rows: Indices,
    columns: Indices,
    values: Floats | None,
    options: ReadOptions,
    *,
    base: int,
) -> Draft:
    """Build the draft of a matrix whose rows and columns are numbered from `base`."""
    row_ids, column_ids = (pa.array(np.arange(base, base + count)) for count in shape)
    if options.bipartite or shape[0] != shape[1]:
        return bipartite_draft(row_ids, column_ids, rows, columns, values)
    return infer_direction(Draft(row_ids, rows, columns, values))


def infer_direction(draft: Draft) -> Draft:
    """Mark the draft of a square matrix as directed, or if it is symmetric, keep only its upper triangle."""
    from scipy.sparse import csr_array

    rows, columns, values = draft.source, draft.target, draft.weights
    shape = len(draft.ids), len(draft.ids)
    matrix = csr_array((np.ones(len(rows)) if values is None else values, (rows, columns)), shape=shape)
    draft.directed = not is_symmetric(matrix)
    if not draft.directed:
        upper = rows <= columns
        draft.source, draft.target = rows[upper], columns[upper]
        draft.weights = None if values is None else values[upper]
        draft.two_way = np.ones(len(draft.source), bool)
    elif not (rows < columns).any() or not (rows > columns).any():
        draft.warnings.append("the matrix is triangular, and so directed unless --undirected is set")
    return draft


def symmetric_matrix_draft(ids: pa.Array, rows: Indices, columns: Indices, values: Floats | None) -> Draft:
    """Build the draft of a symmetric matrix from the entries of one triangle, diagonal included."""
    return Draft(ids, rows, columns, values, directed=False, two_way=np.ones(len(rows), bool))
