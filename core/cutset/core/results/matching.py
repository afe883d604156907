"""One-to-one matchings of the rows and columns of a contingency table: the heaviest, and a greedy one."""

import numpy as np
from numpy.typing import NDArray

from cutset.core.results.contingency import Counts


def heaviest_matching(rows: Counts, columns: Counts, weights: Counts) -> int:
    """Return the greatest total weight of cells that share no row and no column.

    SciPy's assignment solvers take time quadratic in the number of rows, however sparse the table.
    This peels the weights from the top instead (Kao, Lam, Sung and Ting 2001): the heaviest cells are
    covered by the fewest rows and columns, and lowering those lines by one step lowers the answer by
    that step for each of them.
    """
    total = 0
    while len(weights):
        sure = _dominant(rows, columns, weights)
        total += int(weights[sure].sum())
        left = ~np.isin(rows, rows[sure]) & ~np.isin(columns, columns[sure])
        rows, columns, weights = rows[left], columns[left], weights[left]
        if not len(weights):
            break
        top = weights.max()
        heaviest = weights == top
        in_rows, in_columns = _least_cover(rows[heaviest], columns[heaviest])
        covers = np.isin(rows, in_rows).astype(np.int64) + np.isin(columns, in_columns)
        step = top - weights[covers == 0].max(initial=0)
        total += int(step) * (len(in_rows) + len(in_columns))
        weights = weights - step * covers
        rows, columns, weights = (array[weights > 0] for array in (rows, columns, weights))
    return total


def greedy_matching(rows: Counts, columns: Counts, weights: Counts) -> NDArray[np.bool_]:
    """Mark the cells taken from the heaviest down, skipping any that shares a row or a column with one."""
    if not len(weights):
        return np.zeros(0, bool)
    taken = _dominant(rows, columns, weights)
    rest = np.flatnonzero(~np.isin(rows, rows[taken]) & ~np.isin(columns, columns[taken]))
    rest = rest[np.argsort(-weights[rest], kind="stable")]
    used_rows, used_columns = set(), set()
    for cell, row, column in zip(rest.tolist(), rows[rest].tolist(), columns[rest].tolist(), strict=True):
        if row not in used_rows and column not in used_columns:
            taken[cell] = True
            used_rows.add(row)
            used_columns.add(column)
    return taken


def _dominant(rows: Counts, columns: Counts, weights: Counts) -> NDArray[np.bool_]:
    """Mark cells that some best matching holds: each outweighs its row's and its column's rivals together."""
    leads, rivals = np.ones(len(weights), bool), np.zeros_like(weights)
    for lines in (rows, columns):
        best, second, leader = np.zeros((3, lines.max() + 1), np.int64)
        np.maximum.at(best, lines, weights)
        tied = np.flatnonzero(weights == best[lines])
        np.maximum.at(leader, lines[tied], tied)
        first = leader[lines] == np.arange(len(weights))
        np.maximum.at(second, lines[~first], weights[~first])
        leads &= first
        rivals += second[lines]
    return leads & (weights >= rivals)


def _least_cover(rows: Counts, columns: Counts) -> tuple[Counts, Counts]:
    """Return the fewest rows and columns that hold all the cells (König's theorem)."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import breadth_first_order, maximum_bipartite_matching

    row_names, rows = np.unique(rows, return_inverse=True)
    column_names, columns = np.unique(columns, return_inverse=True)
    root = len(row_names)
    ones = np.ones(len(rows), bool)
    partner = maximum_bipartite_matching(csr_array((ones, (rows, columns))), perm_type="row")
    # Walk from the unmatched rows, along any cell to a column and on to that column's partner.
    unmatched = np.setdiff1d(np.arange(root), partner)
    taken = partner[columns] >= 0
    source = np.concatenate([rows[taken], np.full(len(unmatched), root)])
    target = np.concatenate([partner[columns[taken]], unmatched])
    walk = csr_array((np.ones(len(source)), (source, target)), shape=(root + 1, root + 1))
    reached = np.zeros(root + 1, bool)
    reached[breadth_first_order(walk, root, return_predecessors=False)] = True
    return row_names[~reached[:root]], column_names[np.unique(columns[reached[rows]])]
