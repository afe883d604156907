"""Extreme eigenpairs of a symmetric operator, from whichever solver suits it: dense, Lanczos or LOBPCG."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cutset.core.arrays import Floats
from cutset.core.errors import ConvergenceError
from cutset.core.executor import Stop
from cutset.core.linalg.blas_threads import one_blas_thread
from cutset.core.linalg.eigenpairs import Eigenpairs, start_vector, with_canonical_sign
from cutset.core.linalg.lanczos import largest_pair
from cutset.core.linalg.lobpcg import Lobpcg, with_factors, with_multigrid
from cutset.core.linalg.operator import NO_VECTORS, Operator
from cutset.core.linalg.vector_kernels import rows_by_length

TOLERANCE = 1e-8
DENSE_ORDER = 24
"""Up to this order for each pair that is wanted, LAPACK costs no more than Lanczos."""
MAX_DENSE_ORDER = 1200
"""The largest order for LAPACK, which cannot be stopped. It takes about half a second at this order."""

_MAX_STEPS = 100_000
_RESTARTS = 3
_MULTIGRID_ORDER = 600
_STEPS_BEFORE_MULTIGRID = 400
_MULTIGRID_STEPS = 3000
_STEPS_BEFORE_FACTORING = 1500
_SHIFTS = 6
_SOLVES_PER_SHIFT = 30
_TINY_EIGENVALUE = 1e-3
_BASIS_BYTES = 2**27


def largest(
    operator: Operator,
    count: int = 1,
    *,
    stop: Stop,
    tolerance: float = TOLERANCE,
    relative: float = 0.0,
    known: Floats = NO_VECTORS,
) -> Eigenpairs:
    """Return the `count` algebraically largest eigenpairs, or raise `ConvergenceError`.

    Each residual is at most `tolerance` times the operator's norm, or else `relative` times its eigenvalue,
    which suits a Laplacian. The rows of `known` are orthonormal eigenvectors that are to be left out.
    """
    if operator.order <= min(DENSE_ORDER * count, MAX_DENSE_ORDER):
        return _dense(operator, count, known)
    try:
        return _iterate(operator, count, known, tolerance, relative, stop)
    except ConvergenceError:
        if operator.order > MAX_DENSE_ORDER:
            raise
        return _dense(operator, count, known)


def _dense(operator: Operator, count: int, known: Floats) -> Eigenpairs:
    matrix = operator.to_dense()
    norm = np.abs(matrix).sum(axis=1).max() or 1.0
    vectors = np.empty((count, operator.order))
    with one_blas_thread():
        spectrum, basis = np.linalg.eigh(matrix - 3 * norm * known.T @ known if len(known) else matrix)
        values = spectrum[::-1][:count].copy()
        for number, value in enumerate(values):
            space = basis[:, np.abs(spectrum - value) <= 1e-13 * norm]
            vector = space @ (start_vector(operator.order, number) @ space)
            if number:
                vector -= vectors[:number] @ vector @ vectors[:number]
            vector /= np.sqrt(vector @ vector)
            # An entry that is zero by symmetry must not be put on one side of a cut by its round-off.
            vector[np.abs(vector) < 1e-14] = 0.0
            vectors[number] = with_canonical_sign(vector)
        errors = vectors @ matrix - values[:, None] * vectors
    residuals = np.sqrt((errors * errors).sum(axis=1))
    # Where the outer products cancel the rest, as for a star of arcs, the matrix is nothing but round-off.
    terms = np.linalg.norm(operator.left, axis=1) @ np.linalg.norm(operator.right, axis=1)
    if not residuals.max() <= 1e-9 * norm + 1e-13 * terms:
        raise ConvergenceError(f"the dense eigen-solver left a residual of {residuals.max():.1e}")
    return Eigenpairs(values, vectors, residuals)


def _iterate(
    operator: Operator, count: int, known: Floats, tolerance: float, relative: float, stop: Stop
) -> Eigenpairs:
    """Find one pair at a time, each from its own start vector, so that no repeated eigenvalue is missed."""
    operator = operator._replace(row_order=rows_by_length(operator.rows.indptr))
    first = len(known)
    found = np.empty((first + count, operator.order))
    if first:
        found[:first] = known
    values, residuals = np.empty(count), np.empty(count)
    # The errors of earlier vectors add to the residuals of later ones, so aim below the tolerance.
    cascade = _SolverCascade(operator, tolerance, relative, 0.7 / count**0.5, stop)
    for number in range(count):
        vector = start_vector(operator.order, number)
        values[number], residuals[number] = cascade.run(vector, found[: first + number])
        found[first + number] = with_canonical_sign(vector)
    return Eigenpairs(values, found[first:], residuals)


@dataclass
class _SolverCascade:
    """Tries one solver after another, each starting from the vector that the last one reached.

    The order is a short Lanczos run, LOBPCG with multigrid, LOBPCG with LU factors, and long Lanczos runs.
    """

    operator: Operator
    tolerance: float
    relative: float
    margin: float
    """The solvers aim for this share of the residual that is required."""
    stop: Stop
    norm: float = 0.0
    """The largest estimate so far of the operator's norm."""
    multigrid: Lobpcg | None = None

    def run(self, vector: Floats, known: Floats) -> tuple[float, float]:
        """Turn `vector` into the top eigenvector orthogonal to `known`. Return its value and residual."""
        for value, residual in self._attempts(vector, known):
            required = max(self.tolerance * self.norm, self.relative * abs(value))
            if residual <= required:
                return value, residual
        raise ConvergenceError(
            f"the eigen-solver did not converge on a block of {len(vector):,} vertices: "
            f"its residual is {residual:.1e}, and {required:.1e} is required"
        )

    def _attempts(self, vector: Floats, known: Floats) -> Iterator[tuple[float, float]]:
        if self.operator.factor > 0 and len(vector) > _MULTIGRID_ORDER:
            if self.multigrid is None:
                # Lanczos needs about √(norm/λ) steps for each digit of a Laplacian's vector, so it gives up
                # once λ is tiny. It does not if there are outer products: the estimate may then only be
                # passing through zero on its way up.
                laplacian = bool(self.relative) and not len(self.operator.left)
                yield self._lanczos(vector, known, _STEPS_BEFORE_MULTIGRID, _TINY_EIGENVALUE * laplacian)
            with one_blas_thread():
                self.multigrid = self.multigrid or with_multigrid(self.operator, self.stop)
            yield self._lobpcg(self.multigrid, vector, known, _MULTIGRID_STEPS)
        if len(vector) > MAX_DENSE_ORDER:
            value, residual = self._lanczos(vector, known, _STEPS_BEFORE_FACTORING, 0.0)
            yield value, residual
            yield from self._by_factoring(vector, known, value, residual)
        for _ in range(_RESTARTS):
            yield self._lanczos(vector, known, min(10 * len(vector), _MAX_STEPS), 0.0)

    def _lanczos(self, vector: Floats, known: Floats, steps: int, near_zero: float) -> tuple[float, float]:
        basis = np.empty((max(min(steps, _BASIS_BYTES // vector.nbytes), 2) + 3, len(vector)))
        aims = self.margin * self.tolerance, self.margin * self.relative
        value, residual, norm = largest_pair(
            self.operator, known, vector, basis, steps, *aims, near_zero, self.stop.flag
        )
        self.stop.check()
        self.norm = max(self.norm, norm)
        return value, residual

    def _by_factoring(
        self, vector: Floats, known: Floats, value: float, residual: float
    ) -> Iterator[tuple[float, float]]:
        """Resolve a cluster of eigenvalues, as of a wheel or an odd cycle, by shifts that close in on it."""
        from cutset.core.linalg.sparse_lu import MAX_FRONT, widest_front

        if widest_front(self.operator.rows.indptr, self.operator.rows.indices) > MAX_FRONT:
            return
        for _ in range(_SHIFTS):
            solver = with_factors(self.operator, value + 2 * residual, self.stop)
            value, residual = self._lobpcg(solver, vector, known, _SOLVES_PER_SHIFT)
            yield value, residual

    def _lobpcg(self, solver: Lobpcg, vector: Floats, known: Floats, steps: int) -> tuple[float, float]:
        absolute, relative = self.margin * self.tolerance * self.norm, self.margin * self.relative
        with one_blas_thread():
            return solver.improve(
                vector, known, absolute=absolute, relative=relative, steps=steps, stop=self.stop
            )
