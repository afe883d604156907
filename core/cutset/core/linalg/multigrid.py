"""A multigrid preconditioner for a Laplacian plus a diagonal: plain aggregation, in Notay's K-cycle."""

import numpy as np

from cutset.core.arrays import Csr32, Floats
from cutset.core.graph.network import row_sums
from cutset.core.linalg.multigrid_kernels import aggregate, prolong_and_smooth, smooth_and_restrict
from cutset.core.linalg.operator import Operator
from cutset.core.linalg.vector_kernels import rows_by_length
from cutset.core.primitives.contraction import contract_rows

_COARSEST = 64


class Multigrid:
    """One level of the hierarchy. It approximately inverts a Laplacian plus a positive diagonal."""

    def __init__(self, rows: Csr32, extra_diagonal: Floats) -> None:
        diagonal = row_sums(rows.indptr, rows.weights) + extra_diagonal
        self._matrix = Operator(rows, diagonal, factor=-1.0, row_order=rows_by_length(rows.indptr))
        self._coarser: Multigrid | None = None
        if len(extra_diagonal) <= _COARSEST:
            # With the diagonal scaled to 1, light vertices keep their accuracy beside heavy ones.
            scales = np.outer(diagonal**-0.5, diagonal**-0.5)
            values, vectors = np.linalg.eigh(self._matrix.to_dense() * scales)
            # The matrix is nearly singular. Bounding its eigenvalues keeps round-off from being magnified.
            self._inverse = (vectors / np.maximum(values, 1e-9)) @ vectors.T * scales
            return
        self._inverse = 1 / diagonal
        self._labels, self._count = aggregate(rows)
        coarse = contract_rows(rows, self._labels, self._count)
        self._coarser = Multigrid(coarse, np.bincount(self._labels, extra_diagonal).astype(np.float64))
        # Take two steps on the coarser level only if they cost less than one on this level.
        self._two_steps = 2.2 * _cost(coarse) < _cost(rows)

    def apply(self, right_side: Floats) -> Floats:
        """Return the approximate solution that one cycle gives for this right-hand side."""
        if self._coarser is None:
            return np.asarray(self._inverse @ right_side)
        solution, residual = np.zeros(len(right_side)), np.zeros(self._count)
        smooth_and_restrict(self._matrix, self._inverse, self._labels, right_side, solution, residual)
        correction = self._coarser._solve(residual, self._two_steps)
        prolong_and_smooth(self._matrix, self._inverse, self._labels, right_side, solution, correction)
        return solution

    def _solve(self, right_side: Floats, two_steps: bool) -> Floats:
        """Take one or two steps of conjugate gradients, which make up for piecewise-constant corrections."""
        first = self.apply(right_side)
        if self._coarser is None:
            return first
        image = self._matrix.multiply(first, np.empty(len(right_side)))
        energy = first @ image
        if not energy > 0:
            return first
        step = (first @ right_side) / energy
        if two_steps:
            right_side = right_side - step * image
            second = self.apply(right_side)
            overlap = second @ image
            whole = second @ self._matrix.multiply(second, image)
            rest = whole - overlap**2 / energy
            if rest > 1e-10 * abs(whole):
                second_step = (second @ right_side) / rest
                combined: Floats = (step - second_step * overlap / energy) * first + second_step * second
                return combined
        first *= step
        return first


def _cost(rows: Csr32) -> int:
    """Return the cost of a sweep, counted in entries."""
    return len(rows.indices) + 4 * rows.order
