"""A multigrid preconditioner for a Laplacian plus a diagonal: plain aggregation, in Notay's K-cycle."""

import numpy as np

from cutset.core.graph.arrays import Csr32, Floats
from cutset.core.graph.network import row_sums
from cutset.core.linalg.multigrid_kernels import aggregate, ascend, descend
from cutset.core.linalg.operator import Operator
from cutset.core.linalg.vector_kernels import rows_by_length
from cutset.core.primitives.contraction import contract_rows

_COARSEST = 64


class Multigrid:
    """Approximately inverts L + diag(`surplus`), where L is the Laplacian of some rows and `surplus` > 0."""

    def __init__(self, rows: Csr32, surplus: Floats) -> None:
        self._rows = rows
        diagonal = row_sums(rows.indptr, rows.weights) + surplus
        self._matrix = Operator(*self._rows, diagonal, factor=-1.0, visits=rows_by_length(rows.indptr))
        self._coarser: Multigrid | None = None
        if len(surplus) <= _COARSEST:
            # With the diagonal scaled to 1, light vertices keep their accuracy beside heavy ones.
            scales = np.outer(diagonal**-0.5, diagonal**-0.5)
            values, vectors = np.linalg.eigh(self._matrix.to_dense() * scales)
            # Round-off in a load along the constant vector must not swamp the rest of the answer.
            self._inverse = (vectors / np.maximum(values, 1e-9)) @ vectors.T * scales
            return
        self._inverse = 1 / diagonal
        self._labels, self._count = aggregate(*self._rows)
        coarse = contract_rows(rows, self._labels, self._count)
        self._coarser = Multigrid(coarse, np.bincount(self._labels, surplus).astype(np.float64))
        # Two visits to the coarser level must cost less than one to this.
        self._twice = 2.2 * (len(coarse.indices) + 4 * self._count) < len(rows.indices) + 4 * len(surplus)

    def apply(self, load: Floats) -> Floats:
        """Return one cycle's answer to the system with this right-hand side."""
        if self._coarser is None:
            return np.asarray(self._inverse @ load)
        solution, coarse_load = np.zeros(len(load)), np.zeros(self._count)
        descend(*self._rows, self._matrix.visits, self._inverse, self._labels, load, solution, coarse_load)
        correction = self._coarser._solve(coarse_load, self._twice)
        ascend(*self._rows, self._matrix.visits, self._inverse, self._labels, load, solution, correction)
        return solution

    def _solve(self, load: Floats, twice: bool) -> Floats:
        """Take one or two steps of conjugate gradients, which make up for piecewise-constant corrections."""
        first = self.apply(load)
        if self._coarser is None:
            return first
        image = self._matrix.multiply(first, np.empty(len(load)))
        energy = first @ image
        if not energy > 0:
            return first
        step = (first @ load) / energy
        if twice:
            load = load - step * image
            second = self.apply(load)
            overlap = second @ image
            whole = second @ self._matrix.multiply(second, image)
            rest = whole - overlap**2 / energy
            if rest > 1e-10 * abs(whole):
                second_step = (second @ load) / rest
                combined: Floats = (step - second_step * overlap / energy) * first + second_step * second
                return combined
        first *= step
        return first
