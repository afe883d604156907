"""The largest eigenpair of a symmetric operator, by the plain three-term Lanczos recurrence.

The basis loses orthogonality only as a pair converges (Paige 1980), and the run ends there, so nothing
is reorthogonalised or restarted and a step costs little more than its matrix product.
"""

import numpy as np
from numpy.typing import NDArray

from cutset.core.graph.arrays import Flags, Floats, Indices, Offsets
from cutset.core.linalg.vector_kernels import add_multiple, dot, scaled_product, set_multiple
from cutset.core.runtime.intrinsics import stopped
from cutset.core.runtime.jit import inline, kernel


@kernel
def multiply(
    indptr: Offsets,
    indices: Indices,
    weights: NDArray[np.float32],
    diagonal: Floats,
    left: Floats,
    right: Floats,
    scale: Floats,
    factor: float,
    visits: Indices,
    vector: Floats,
    product: Floats,
    scratch: Floats,
) -> None:
    """Write an `Operator`, given by its fields, times `vector` into `product`."""
    source = vector
    if scale.size:
        source = scratch
        for row in range(vector.size):
            scratch[row] = scale[row] * vector[row]
    for row in range(vector.size):
        product[row] = diagonal[row] * vector[row]
    scaled_product(indptr, indices, weights, visits, factor, scale, source, product)
    for term in range(left.shape[0]):
        add_multiple(product, dot(right[term], vector), left[term])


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
def _normalize_outside(known: Floats, vector: Floats) -> float:
    """Remove the rows of `known` from `vector` and give it length 1. Return the length that it had."""
    for row in range(known.shape[0]):
        add_multiple(vector, -dot(known[row], vector), known[row])
    length: float = np.sqrt(dot(vector, vector))
    if length > 0.0:
        set_multiple(vector, 1.0 / length, vector)
    return length


@inline
def _slot(step: int, kept: int) -> int:
    return step if step < kept else kept + step % 3


@kernel
def largest_pair(
    indptr: Offsets,
    indices: Indices,
    weights: NDArray[np.float32],
    diagonal: Floats,
    left: Floats,
    right: Floats,
    scale: Floats,
    factor: float,
    visits: Indices,
    known: Floats,
    vector: Floats,
    basis: Floats,
    max_steps: int,
    tolerance: float,
    relative: float,
    give_up: float,
    flag: Flags,
) -> tuple[float, float, float]:
    """Turn `vector` into the top eigenvector outside the rows of `known`.

    Returns its eigenvalue, its true residual and the size of the operator's terms. The run ends at a
    residual of `tolerance` times that size or `relative` times the eigenvalue, or once the eigenvalue is
    within `give_up` times the size of zero. `basis` is scratch of at least five rows. Lanczos vectors
    that do not fit in it are computed a second time.
    """
    kept = basis.shape[0] - 3
    scratch = np.empty(vector.size)
    alphas, betas = np.empty(max_steps), np.empty(max_steps)
    pivots, mixture = np.empty(max_steps), np.empty(max_steps)
    size = 1e-100
    for term in range(left.shape[0]):
        size += np.sqrt(dot(left[term], left[term]) * dot(right[term], right[term]))
    _normalize_outside(known, vector)
    set_multiple(basis[0], 1.0, vector)
    step, steps, next_check, low = 0, 0, 8, -np.inf
    while not stopped(flag):
        current, following = basis[_slot(step, kept)], basis[_slot(step + 1, kept)]
        multiply(
            indptr,
            indices,
            weights,
            diagonal,
            left,
            right,
            scale,
            factor,
            visits,
            current,
            following,
            scratch,
        )
        if step:
            add_multiple(following, -betas[step - 1], basis[_slot(step - 1, kept)])
        alphas[step] = dot(following, current)
        add_multiple(following, -alphas[step], current)
        betas[step] = _normalize_outside(known, following)
        step += 1
        if steps:
            add_multiple(vector, mixture[step], following)
            if step + 1 == steps:
                break
            continue
        size = max(size, abs(alphas[step - 1]) + betas[step - 1])
        low = max(low, alphas[step - 1])
        if step < min(next_check, max_steps) and betas[step - 1] > 1e-4 * size:
            continue
        next_check = step + 4 + step // 12
        low = _top_of_tridiagonal(alphas, betas, step, low, 2.5 * size, pivots, mixture)
        unmet = betas[step - 1] * abs(mixture[step - 1]) > max(tolerance * size, relative * abs(low))
        if step == max_steps or abs(low) < give_up * size or not unmet:
            steps = step
            set_multiple(vector, mixture[0], basis[0])
            for row in range(1, min(steps, kept)):
                add_multiple(vector, mixture[row], basis[row])
            if steps <= kept:
                break
            step = kept - 1
    _normalize_outside(known, vector)
    error = basis[0]
    multiply(indptr, indices, weights, diagonal, left, right, scale, factor, visits, vector, error, scratch)
    value = dot(vector, error)
    add_multiple(error, -value, vector)
    return value, np.sqrt(dot(error, error)), size
