"""Top eigenpairs by preconditioned LOBPCG (Knyazev 2001), for the tiny gaps of meshes and Laplacians."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutset.core.executor import Stop
from cutset.core.graph.arrays import Csr32, Floats, Indices
from cutset.core.graph.network import as_matrix, row_sums
from cutset.core.linalg.multigrid import Multigrid
from cutset.core.linalg.operator import Operator
from cutset.core.linalg.vector_kernels import add_multiple, rows_by_length
from cutset.core.primitives.subnetworks import induced_rows
from cutset.core.primitives.traversal import breadth_first

_PATIENCE = 100
"""If so many steps gain little, the preconditioner is not worth its cost."""
_WIDEST_BAND = 16


def with_multigrid(operator: Operator, stop: Stop) -> "Lobpcg":
    """Return a solver for an operator M whose `factor` is positive.

    For the least σ that makes it diagonally dominant, σ − M without its outer products is a scaled
    Laplacian plus a diagonal. The nearer σ is to the eigenvalue, the better that preconditions; for a
    Laplacian or a regular graph it is as near as can be.
    """
    sparse = _sparse_part(operator)
    # Neighbours come close together in memory, and groups come out compact.
    place = breadth_first(sparse.indptr, sparse.indices, 0)
    stop.check()
    rows = induced_rows(*sparse, place, np.zeros(len(place), np.uint32))
    stop.check()
    left, right = (terms.take(place, 1) if len(terms) else terms for terms in (operator.left, operator.right))
    scale = operator.scale[place] if len(operator.scale) else operator.scale
    moved = Operator(
        *rows, operator.diagonal[place], left, right, scale, operator.factor, rows_by_length(rows[0])
    )
    squares = operator.factor * (scale**2 if len(scale) else 1.0)
    degrees = row_sums(moved.indptr, moved.weights)
    bounds = moved.diagonal + squares * degrees
    surplus = (bounds.max() - bounds) / squares + 1e-15 * np.where(degrees > 0, degrees, 1.0)
    cycle = _banded_inverse(moved, degrees, surplus) or Multigrid(_sparse_part(moved), surplus).apply
    return Lobpcg(moved, place, (lambda error: cycle(error / scale) / scale) if len(scale) else cycle)


def _banded_inverse(rows: Operator, degrees: Floats, surplus: Floats) -> Callable[[Floats], Floats] | None:
    """Return the solver of L + diag(`surplus`) if the rows lie in a narrow band, as those of a path do.

    Aggregation does worst on such graphs, and their factors cost least.
    """
    if len(rows.indices) > 2 * _WIDEST_BAND * rows.order:
        return None
    below = np.repeat(np.arange(rows.order), np.diff(rows.indptr)) - rows.indices
    if (width := below.max(initial=0)) > _WIDEST_BAND:
        return None
    from scipy.linalg import lapack

    band, lower = np.zeros((width + 1, rows.order), order="F"), below > 0
    band[below[lower], rows.indices[lower]] = -rows.weights[lower] if len(rows.weights) else -1.0
    # A margin of the order of a path's least gap keeps the constant vector from swamping the answer.
    band[0] = degrees * (1 + max(rows.order**-2.0, 1e-14)) + surplus
    factors, failed = lapack.dpbtrf(band, lower=True, overwrite_ab=True)
    return None if failed else lambda load: lapack.dpbtrs(factors, load, lower=True)[0]


def with_factors(operator: Operator, shift: float, stop: Stop) -> "Lobpcg":
    """Return a solver that inverts `shift` − M without its outer products, for an eigenvalue just below."""
    from scipy.sparse import diags_array

    from cutset.core.linalg.sparse_lu import factorize

    links: Any = operator.factor * as_matrix(_sparse_part(operator))
    if len(operator.scale):
        links = diags_array(operator.scale) @ links @ diags_array(operator.scale)
    invert = factorize(diags_array(shift - operator.diagonal) - links, stop)
    return Lobpcg(operator, np.arange(operator.order, dtype=np.uint32), invert)


def _sparse_part(operator: Operator) -> Csr32:
    return Csr32(operator.indptr, operator.indices, operator.weights)


@dataclass(frozen=True)
class Lobpcg:
    operator: Operator
    place: Indices
    """The caller's number for each of the operator's rows."""
    precondition: Callable[[Floats], Floats]

    def improve(
        self, vector: Floats, known: Floats, *, absolute: float, relative: float, steps: int, stop: Stop
    ) -> tuple[float, float]:
        """Turn `vector` into the top eigenvector outside the rows of `known`, in place.

        Ends at a residual of `absolute`, or `relative` times the eigenvalue, or when it stalls.
        Returns the eigenvalue and the residual.
        """
        known = known.take(self.place, 1)
        # Rows 0 to 2 are the vector, the last step and the new direction, and rows 3 to 5 their images.
        block, spare = np.zeros((2, 6, len(vector)))
        error = np.empty(len(vector))
        block[0] = vector[self.place]
        value = self._refresh(block, known, error)
        fresh, least, earlier = True, np.inf, np.inf
        for step in range(1, steps + 1):
            stop.check()
            _remove(known, error)
            residual = float(np.sqrt(error @ error))
            least = min(least, residual)
            if step % _PATIENCE == 0:
                if least > earlier / 3:
                    break
                earlier = least
            if residual <= max(absolute, relative * abs(value)):
                if fresh:
                    break
                # The images are kept by recurrence, which drifts.
                value, fresh = self._refresh(block, known, error), True
                continue
            block[2] = self.precondition(error)
            _remove(known, block[2])
            _remove(block[:1], block[2])
            self.operator.multiply(block[2], block[5])
            value, mixture = _best_mixture(block[:3] @ block.T)
            np.matmul(mixture, block[:3], out=spare[:2])
            np.matmul(mixture, block[3:], out=spare[3:5])
            block, spare, fresh = spare, block, False
            error[:] = block[3]
            add_multiple(error, -value, block[0])
        value = self._refresh(block, known, error)
        vector[self.place] = block[0]
        return value, float(np.sqrt(error @ error))

    def _refresh(self, block: Floats, known: Floats, error: Floats) -> float:
        """Compute the vector's image, its value and its `error` afresh, and forget the last step."""
        _remove(known, block[0])
        block[0] /= np.sqrt(block[0] @ block[0])
        block[1] = block[4] = 0.0
        value = float(block[0] @ self.operator.multiply(block[0], block[3]))
        np.subtract(block[3], value * block[0], out=error)
        return value


def _remove(rows: Floats, vector: Floats) -> None:
    for row in rows:
        add_multiple(vector, -float(row @ vector), row)


def _best_mixture(products: Floats) -> tuple[float, Floats]:
    """Return the top Ritz value in the span of three vectors, and the weights of its vector and its step."""
    gram, energies = products[:, :3], products[:, 3:]
    lengths = np.sqrt(gram.diagonal())
    scales = np.divide(1.0, lengths, out=np.zeros(3), where=lengths > 0)
    spreads, axes = np.linalg.eigh(gram * scales * scales[:, None])
    kept = spreads > 1e-10
    axes = scales[:, None] * axes[:, kept] / np.sqrt(spreads[kept])
    values, vectors = np.linalg.eigh(axes.T @ energies @ axes)
    mixture = np.array([axes @ vectors[:, -1]] * 2)
    mixture[1, 0] = 0.0
    return float(values[-1]), mixture
