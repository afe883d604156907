"""Building a draft from a matrix's entries, whichever format held them."""

import numpy as np
import pyarrow as pa

from cutset.core.arrays import Floats, Indices
from cutset.core.graph.edges import is_symmetric
from cutset.io.read.draft import Draft, bipartite_draft
from cutset.io.read.options import ReadOptions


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
