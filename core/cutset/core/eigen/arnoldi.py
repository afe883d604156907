"""Ritz pairs of a real matrix that is not symmetric, by the Krylov–Schur method (Stewart 2001)."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from cutset.core.arrays import Floats
from cutset.core.eigen.pairs import probe
from cutset.core.executor import Stop

Complexes = NDArray[np.complex128]


def ritz_vectors(
    apply: Callable[[Floats], Floats],
    order: int,
    count: int,
    *,
    distance: Callable[[Complexes], Floats],
    width: int,
    stop: Stop,
) -> Iterator[tuple[int, Complexes]]:
    """Yield, without end, the products made so far and ever better vectors for the `count` nearest values.

    The work is among vectors of mean zero, so `apply` acts as if the mean were taken from its answer.
    `width`, the size of the basis, must be above `count` + 4 and below `order` − 1.
    """
    basis, projection = np.empty((width + 1, order)), np.zeros((width + 1, width))
    basis[0] = _fresh_direction(basis[:0], 0)
    kept = products = 0
    while True:
        for column in range(kept, width):
            stop.check()
            products += 1
            vector, earlier = apply(basis[column]), basis[: column + 1]
            whole = np.sqrt(vector @ vector)
            projection[: column + 1, column], length = _orthogonalize(vector, earlier)
            if length > 1e-14 * whole:
                projection[column + 1, column] = length
                np.multiply(vector, 1 / length, out=basis[column + 1])
            else:
                basis[column + 1] = _fresh_direction(earlier, products)
        form, _, real, imaginary, turn = lapack.dgees(lambda *_: 0, projection[:width])[:5]
        distances = distance(real + 1j * imaginary)
        chosen = np.zeros(width, np.int32)
        chosen[np.argsort(distances, kind="stable")[: (width + count) // 2 - 1]] = 1
        form, turn, _, _, kept = lapack.dtrsen(chosen, form, turn, job="N")[:5]
        # Where eigenvalues were too close to swap, a 2 × 2 block may lie across the cut.
        kept = min(kept, width - 2)
        kept += bool(form[kept, kept - 1])
        basis[:kept] = turn[:, :kept].T @ basis[:width]
        basis[kept] = basis[width]
        coupling = projection[width] @ turn[:, :kept]
        projection[:] = 0.0
        projection[:kept, :kept], projection[kept, :kept] = form[:kept, :kept], coupling
        values, mixtures = np.linalg.eig(form[:kept, :kept])
        best = mixtures[:, np.argsort(distance(values.astype(complex)), kind="stable")[:count]].T
        yield products, best.real @ basis[:kept] + 1j * (best.imag @ basis[:kept])


def _orthogonalize(vector: Floats, basis: Floats) -> tuple[Floats, float]:
    """Take the mean and the basis from `vector`, in place. Return the coefficients and the length left."""
    total = np.zeros(len(basis))
    vector -= vector.mean()
    for _ in range(3):
        overlaps = basis @ vector
        vector -= overlaps @ basis
        vector -= vector.mean()
        total += overlaps
        length = float(np.sqrt(vector @ vector))
        # A pass that cancels most of the vector magnifies the round-off in the basis.
        if length**2 >= overlaps @ overlaps:
            break
    return total, length


def _fresh_direction(basis: Floats, number: int) -> Floats:
    vector = probe(basis.shape[1], number)
    return vector / _orthogonalize(vector, basis)[1]
