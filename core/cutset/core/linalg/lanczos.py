"""The largest eigenpair of a symmetric operator, by the plain three-term Lanczos recurrence.

The basis loses orthogonality only as a pair converges (Paige 1980), and the run ends there, so nothing
is reorthogonalised or restarted and a step costs little more than its matrix product.
"""

import numpy as np

from cutset.core.arrays import Flags, Floats
from cutset.core.linalg.operator import Operator, operator_product
from cutset.core.linalg.vector_kernels import add_multiple, dot, set_multiple
from cutset.core.runtime.intrinsics import stopped
from cutset.core.runtime.jit import inline, kernel


@kernel
def _top_of_tridiagonal(
    alphas: Floats, betas: Floats, order: int, low: float, high: float, pivots: Floats, vector: Floats
) -> float:
    """Write the top eigenvector of the tridiagonal matrix, whose eigenvalue is in [low, high).

    Returns a new lower bound. Bisection finds a shift just above the eigenvalue. The shifted matrix is
    definite there, so inverse iteration needs no pivoting.
    """
    width = 1e-14 * high
    last = False
    while True:
        shift = high + width if last else 0.5 * (low + high)
        pivot = shift - alphas[0]
        for row in range(order):
            if pivot <= 0.0:
                break
            pivots[row] = 1.0 / pivot
            if row + 1 < order:
                pivot = shift - alphas[row + 1] - betas[row] * betas[row] * pivots[row]
        if last:
            break
        if pivot > 0.0:
            high = shift
        else:
            low = shift
        last = not high - low > width
    for row in range(order):
        vector[row] = 0.0 if row else 1.0
    for _ in range(2):
        for row in range(1, order):
            vector[row] += betas[row - 1] * pivots[row - 1] * vector[row - 1]
        below = length = 0.0
        for row in range(order - 1, -1, -1):
            below = vector[row] = (vector[row] + betas[row] * below) * pivots[row]
            length += below * below
        for row in range(order):
            vector[row] /= np.sqrt(length)
    return low


@kernel
def _orthonormalize(known: Floats, vector: Floats) -> float:
    """Remove the rows of `known` from `vector` and give it length 1. Return the length that it had."""
    for row in range(known.shape[0]):
        add_multiple(vector, -dot(known[row], vector), known[row])
    length: float = np.sqrt(dot(vector, vector))
    if length > 0.0:
        set_multiple(vector, 1.0 / length, vector)
    return length


@inline
def _basis_row(step: int, kept: int) -> int:
    """Return the row that holds a Lanczos vector. After the first `kept`, three rows are reused in turn."""
    return step if step < kept else kept + step % 3


@kernel
def largest_pair(
    operator: Operator,
    known: Floats,
    vector: Floats,
    basis: Floats,
    max_steps: int,
    tolerance: float,
    relative: float,
    near_zero: float,
    flag: Flags,
) -> tuple[float, float, float]:
    """Turn `vector` into the top eigenvector that is orthogonal to the rows of `known`.

    Returns the eigenvalue, the true residual and an estimate of the operator's norm. The run ends at a
    residual of `tolerance` times that norm or `relative` times the eigenvalue, or once the eigenvalue is
    within `near_zero` times the norm of zero. `basis` is scratch space of at least five rows. Lanczos vectors
    that do not fit in it are computed a second time.
    """
    kept = basis.shape[0] - 3
    scratch = np.empty(vector.size)
    alphas, betas = np.empty(max_steps), np.empty(max_steps)
    pivots, coefficients = np.empty(max_steps), np.empty(max_steps)
    norm = 1e-100
    left, right = operator.left, operator.right
    for term in range(left.shape[0]):
        norm += np.sqrt(dot(left[term], left[term]) * dot(right[term], right[term]))
    _orthonormalize(known, vector)
    set_multiple(basis[0], 1.0, vector)
    step, final_steps, next_check, low = 0, 0, 8, -np.inf
    while not stopped(flag):
        current, next_vector = basis[_basis_row(step, kept)], basis[_basis_row(step + 1, kept)]
        operator_product(operator, current, next_vector, scratch)
        if step:
            add_multiple(next_vector, -betas[step - 1], basis[_basis_row(step - 1, kept)])
        alphas[step] = dot(next_vector, current)
        add_multiple(next_vector, -alphas[step], current)
        betas[step] = _orthonormalize(known, next_vector)
        step += 1
        # This is the second run, which adds the Lanczos vectors that were not kept to the eigenvector.
        if final_steps:
            add_multiple(vector, coefficients[step], next_vector)
            if step + 1 == final_steps:
                break
            continue
        norm = max(norm, abs(alphas[step - 1]) + betas[step - 1])
        low = max(low, alphas[step - 1])
        # Solving the tridiagonal problem costs time, so do it only now and then, or near a breakdown.
        if step < min(next_check, max_steps) and betas[step - 1] > 1e-4 * norm:
            continue
        next_check = step + 4 + step // 12
        low = _top_of_tridiagonal(alphas, betas, step, low, 2.5 * norm, pivots, coefficients)
        residual = betas[step - 1] * abs(coefficients[step - 1])
        unconverged = residual > max(tolerance * norm, relative * abs(low))
        if step == max_steps or abs(low) < near_zero * norm or not unconverged:
            final_steps = step
            set_multiple(vector, coefficients[0], basis[0])
            for row in range(1, min(final_steps, kept)):
                add_multiple(vector, coefficients[row], basis[row])
            if final_steps <= kept:
                break
            step = kept - 1
    _orthonormalize(known, vector)
    error = basis[0]
    operator_product(operator, vector, error, scratch)
    value = dot(vector, error)
    add_multiple(error, -value, vector)
    return value, np.sqrt(dot(error, error)), norm
