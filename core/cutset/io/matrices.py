"""From a matrix's entries to a draft, whichever format held them."""

import numpy as np
import pyarrow as pa

from cutset.core.arrays import Floats, Indices
from cutset.io.draft import Draft, bipartite_draft
from cutset.io.options import ReadOptions


def numbered_matrix(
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
    return square_matrix(row_ids, rows, columns, values)


def square_matrix(ids: pa.Array, rows: Indices, columns: Indices, values: Floats | None) -> Draft:
    """Build the draft of an adjacency matrix, which is directed unless it is symmetric."""
    from scipy.sparse import csr_array

    weights = np.ones(len(rows)) if values is None else values
    matrix = csr_array((weights, (rows, columns)), shape=(len(ids), len(ids)))
    if (matrix != matrix.T).nnz:
        draft = Draft(ids, rows, columns, values, directed=True)
        if not (rows < columns).any() or not (rows > columns).any():
            draft.warnings.append("the matrix is triangular, and so directed unless --undirected is set")
        return draft
    upper = rows <= columns
    return one_triangle(ids, rows[upper], columns[upper], None if values is None else values[upper])


def one_triangle(ids: pa.Array, rows: Indices, columns: Indices, values: Floats | None) -> Draft:
    """Build the draft of a symmetric matrix from the entries on one side of its diagonal and on it."""
    return Draft(ids, rows, columns, values, directed=False, two_way=np.ones(len(rows), bool))
