"""Top eigenpairs by preconditioned LOBPCG (Knyazev 2001), for the tiny gaps of meshes and Laplacians."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutset.core.arrays import Csr32, Floats, Indices
from cutset.core.executor import Stop
from cutset.core.graph.network import as_matrix, row_sums
from cutset.core.linalg.multigrid import Multigrid
from cutset.core.linalg.operator import Operator
from cutset.core.linalg.vector_kernels import add_multiple, rows_by_length
from cutset.core.primitives.subnetworks import induced_rows
from cutset.core.primitives.traversal import breadth_first

_STALL_STEPS = 100
"""If this many steps do not cut the residual to a third, the preconditioner is not worth its cost."""
_WIDEST_BAND = 16


def with_multigrid(operator: Operator, stop: Stop) -> "Lobpcg":
    """Return a solver, preconditioned by multigrid, for an operator M whose `factor` is positive.

    Leave out M's outer products, and let σ be the least shift that makes σ − M diagonally dominant. That
    matrix is a scaled Laplacian plus a diagonal, which multigrid can invert. The nearer σ is to the wanted
    eigenvalue, the better the preconditioner. It is nearest for a Laplacian or a regular graph.
    """
    # Breadth-first order puts neighbours close together in memory, and makes multigrid's aggregates compact.
    permutation = breadth_first(operator.rows.indptr, operator.rows.indices, 0)
    stop.check()
    rows = Csr32(*induced_rows(*operator.rows, permutation, np.zeros(len(permutation), np.uint32)))
    stop.check()
    left, right = (
        terms.take(permutation, 1) if len(terms) else terms for terms in (operator.left, operator.right)
    )
    scale = operator.scale[permutation] if len(operator.scale) else operator.scale
    reordered = Operator(
        rows, operator.diagonal[permutation], left, right, scale, operator.factor, rows_by_length(rows.indptr)
    )
    squares = operator.factor * (scale**2 if len(scale) else 1.0)
    degrees = row_sums(rows.indptr, rows.weights)
    bounds = reordered.diagonal + squares * degrees
    extra_diagonal = (bounds.max() - bounds) / squares + 1e-15 * np.where(degrees > 0, degrees, 1.0)
    solve = _banded_inverse(rows, degrees, extra_diagonal) or Multigrid(rows, extra_diagonal).apply
    return Lobpcg(
        reordered, permutation, (lambda error: solve(error / scale) / scale) if len(scale) else solve
    )


def _banded_inverse(
    rows: Csr32, degrees: Floats, extra_diagonal: Floats
) -> Callable[[Floats], Floats] | None:
    """Return the solver of L + diag(`extra_diagonal`) if the rows lie in a narrow band, as a path's do.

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
    band[0] = degrees * (1 + max(rows.order**-2.0, 1e-14)) + extra_diagonal
    factors, failed = lapack.dpbtrf(band, lower=True, overwrite_ab=True)
    return None if failed else lambda right_side: lapack.dpbtrs(factors, right_side, lower=True)[0]


def with_factors(operator: Operator, shift: float, stop: Stop) -> "Lobpcg":
    """Return a solver for an eigenvalue just below `shift`, preconditioned by LU factors.

    The factors are those of `shift` − M, without M's outer products.
    """
    from scipy.sparse import diags_array

    from cutset.core.linalg.sparse_lu import factorize

    off_diagonal: Any = operator.factor * as_matrix(operator.rows)
    if len(operator.scale):
        off_diagonal = diags_array(operator.scale) @ off_diagonal @ diags_array(operator.scale)
    invert = factorize(diags_array(shift - operator.diagonal) - off_diagonal, stop)
    return Lobpcg(operator, np.arange(operator.order, dtype=np.uint32), invert)


@dataclass(frozen=True)
class Lobpcg:
    """LOBPCG for one vector at a time, on an operator whose rows may have been reordered."""

    operator: Operator
    permutation: Indices
    """The caller's number for each of the operator's rows."""
    precondition: Callable[[Floats], Floats]

    def improve(
        self, vector: Floats, known: Floats, *, absolute: float, relative: float, steps: int, stop: Stop
    ) -> tuple[float, float]:
        """Turn `vector`, in place, into the top eigenvector that is orthogonal to the rows of `known`.

        It ends at a residual of `absolute`, or of `relative` times the eigenvalue, or when it stalls. Returns
        the eigenvalue and the residual.
        """
        known = known.take(self.permutation, 1)
        # Rows 0 to 2 are the vector, the last step and the new direction, and rows 3 to 5 their images.
        basis, next_basis = np.zeros((2, 6, len(vector)))
        error = np.empty(len(vector))
        basis[0] = vector[self.permutation]
        value = self._refresh(basis, known, error)
        fresh, least, earlier = True, np.inf, np.inf
        for step in range(1, steps + 1):
            stop.check()
            _project_out(known, error)
            residual = float(np.sqrt(error @ error))
            least = min(least, residual)
            if step % _STALL_STEPS == 0:
                if least > earlier / 3:
                    break
                earlier = least
            if residual <= max(absolute, relative * abs(value)):
                if fresh:
                    break
                # The images are updated by a recurrence, which drifts, so recompute them before accepting.
                value, fresh = self._refresh(basis, known, error), True
                continue
            basis[2] = self.precondition(error)
            _project_out(known, basis[2])
            _project_out(basis[:1], basis[2])
            self.operator.multiply(basis[2], basis[5])
            value, coefficients = _rayleigh_ritz(basis[:3] @ basis.T)
            np.matmul(coefficients, basis[:3], out=next_basis[:2])
            np.matmul(coefficients, basis[3:], out=next_basis[3:5])
            basis, next_basis, fresh = next_basis, basis, False
            error[:] = basis[3]
            add_multiple(error, -value, basis[0])
        value = self._refresh(basis, known, error)
        vector[self.permutation] = basis[0]
        return value, float(np.sqrt(error @ error))

    def _refresh(self, basis: Floats, known: Floats, error: Floats) -> float:
        """Compute the vector's image, its value and its `error` afresh, and forget the last step."""
        _project_out(known, basis[0])
        basis[0] /= np.sqrt(basis[0] @ basis[0])
        basis[1] = basis[4] = 0.0
        value = float(basis[0] @ self.operator.multiply(basis[0], basis[3]))
        np.subtract(basis[3], value * basis[0], out=error)
        return value


def _project_out(rows: Floats, vector: Floats) -> None:
    for row in rows:
        add_multiple(vector, -float(row @ vector), row)


def _rayleigh_ritz(products: Floats) -> tuple[float, Floats]:
    """Return the top Ritz value in the span of three vectors, and the coefficients of its vector and step."""
    gram, projected = products[:, :3], products[:, 3:]
    lengths = np.sqrt(gram.diagonal())
    scales = np.divide(1.0, lengths, out=np.zeros(3), where=lengths > 0)
    variances, axes = np.linalg.eigh(gram * scales * scales[:, None])
    kept = variances > 1e-10
    axes = scales[:, None] * axes[:, kept] / np.sqrt(variances[kept])
    values, vectors = np.linalg.eigh(axes.T @ projected @ axes)
    coefficients = np.array([axes @ vectors[:, -1]] * 2)
    coefficients[1, 0] = 0.0
    return float(values[-1]), coefficients
