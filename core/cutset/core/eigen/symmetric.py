"""Extreme eigenpairs of a symmetric operator: dense when it is small, and by Lanczos otherwise."""

import numpy as np

from cutset.core.arrays import Floats
from cutset.core.eigen.blas import one_blas_thread
from cutset.core.eigen.operator import NO_VECTORS, Operator
from cutset.core.eigen.pairs import Eigenpairs, probe, with_canonical_sign
from cutset.core.errors import ConvergenceError
from cutset.core.executor import Stop

TOLERANCE = 1e-8
DENSE_ORDER = 24
"""Up to here LAPACK costs no more than Lanczos."""
MAX_DENSE_ORDER = 1200
"""LAPACK cannot be stopped, and takes about half a second here."""

_MAX_STEPS = 100_000
_RESTARTS = 4
_BASIS_BYTES = 2**27


def largest(
    operator: Operator,
    count: int = 1,
    *,
    stop: Stop,
    tolerance: float = TOLERANCE,
    known: Floats = NO_VECTORS,
) -> Eigenpairs:
    """Return the `count` algebraically largest eigenpairs, or raise `ConvergenceError`.

    Each residual is at most `tolerance` times the size of the operator's terms. `known` holds
    orthonormal eigenvectors, one a row, to pass over.
    """
    if operator.order <= min(DENSE_ORDER * count, MAX_DENSE_ORDER):
        return _dense(operator, count, known)
    try:
        return _lanczos(operator, count, known, tolerance, stop)
    except ConvergenceError:
        if operator.order > MAX_DENSE_ORDER:
            raise
        return _dense(operator, count, known)


def smallest(
    operator: Operator,
    count: int = 1,
    *,
    stop: Stop,
    tolerance: float = TOLERANCE,
    known: Floats = NO_VECTORS,
) -> Eigenpairs:
    """Return the `count` algebraically smallest eigenpairs, on the terms of `largest`."""
    pairs = largest(operator.negated(), count, stop=stop, tolerance=tolerance, known=known)
    return pairs._replace(values=-pairs.values)


def _dense(operator: Operator, count: int, known: Floats) -> Eigenpairs:
    matrix = operator.to_dense()
    size = np.abs(matrix).sum(axis=1).max() or 1.0
    vectors = np.empty((count, operator.order))
    with one_blas_thread():
        spectrum, basis = np.linalg.eigh(matrix - 3 * size * known.T @ known if len(known) else matrix)
        values = spectrum[::-1][:count].copy()
        for number, value in enumerate(values):
            space = basis[:, np.abs(spectrum - value) <= 1e-13 * size]
            vector = space @ (probe(operator.order, number) @ space)
            if number:
                vector -= vectors[:number] @ vector @ vectors[:number]
            vector /= np.sqrt(vector @ vector)
            # An entry that symmetry makes zero must not take a side by its round-off.
            vector[np.abs(vector) < 1e-14] = 0.0
            vectors[number] = with_canonical_sign(vector)
        errors = vectors @ matrix - values[:, None] * vectors
    residuals = np.sqrt((errors * errors).sum(axis=1))
    if not residuals.max() <= 1e-9 * size:
        raise ConvergenceError(f"the dense eigen-solver left a residual of {residuals.max():.1e}")
    return Eigenpairs(values, vectors, residuals)


def _lanczos(operator: Operator, count: int, known: Floats, tolerance: float, stop: Stop) -> Eigenpairs:
    """Find one pair at a time, each from a probe of its own, so that no repeated eigenvalue is missed."""
    from cutset.core.kernels.lanczos import largest_pair

    order, first = operator.order, len(known)
    found = np.empty((first + count, order))
    if first:
        found[:first] = known
    values, residuals = np.empty(count), np.empty(count)
    steps = min(10 * order, _MAX_STEPS)
    basis = np.empty((max(min(steps, 400, _BASIS_BYTES // (8 * order)), 2) + 3, order))
    for number in range(count):
        vector = probe(order, number)
        # The errors of earlier vectors pass into the residuals of later ones.
        aim = 0.5 * tolerance / count**0.5
        for _ in range(_RESTARTS):
            values[number], residuals[number], size = largest_pair(
                *operator, found[: first + number], vector, basis, steps, aim, stop.flag
            )
            stop.check()
            if residuals[number] <= tolerance * size:
                break
        else:
            raise ConvergenceError(
                f"the eigen-solver did not converge on a block of {order:,} vertices: "
                f"its residual is {residuals[number] / size:.1e}, and {tolerance:.1e} is required"
            )
        found[first + number] = with_canonical_sign(vector)
    return Eigenpairs(values, found[first:], residuals)
