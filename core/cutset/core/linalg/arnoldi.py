"""Ritz pairs of a real matrix that is not symmetric, by the Krylov–Schur method (Stewart 2001)."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from cutset.core.executor import Stop
from cutset.core.graph.arrays import Floats
from cutset.core.linalg.eigenpairs import probe

Complexes = NDArray[np.complex128]


class Arnoldi:
    """Looks for the `count` eigenvalues of least `distance`, until their residuals are `allowed`.

    The work is among vectors of mean zero, so `apply` acts as if the mean were taken from its answer.
    The order must be above twice `width(count)`.
    """

    def __init__(
        self,
        apply: Callable[[Floats], Floats],
        order: int,
        count: int,
        *,
        distance: Callable[[Complexes], Floats],
        allowed: Callable[[Complexes], Floats],
    ) -> None:
        self.apply, self._count, self._distance, self._allowed = apply, count, distance, allowed
        self._width = width(count)
        self._basis = np.empty((self._width + 1, order))
        self._projection = np.zeros((self._width + 1, self._width))
        self._basis[0] = _fresh_direction(self._basis[:0], 0)
        self._size = self._products = 0
        # A look at the Ritz values costs width³, and a step costs order × width.
        self._steps_per_look = max(2, 100 * self._width**2 // order)

    def run(self, products: int, stop: Stop) -> Iterator[tuple[Complexes, Complexes]]:
        """Make this many more products. Yield the values and vectors whenever they seem to have converged."""
        for _ in range(products):
            stop.check()
            if self._size == self._width:
                self._restart()
            self._extend()
            size = self._size
            if size < self._width and (size < self._count + 4 or size % self._steps_per_look):
                continue
            values, mixtures = np.linalg.eig(self._projection[:size, :size])
            best = np.argsort(self._distance(values.astype(complex)), kind="stable")[: self._count]
            values, mixtures = values[best].astype(complex), mixtures[:, best].T
            if (np.abs(mixtures @ self._projection[size, :size]) <= self._allowed(values)).all():
                vectors = (mixtures.real.copy() @ self._basis[:size]).astype(complex)
                if values.imag.any():
                    vectors.imag = mixtures.imag.copy() @ self._basis[:size]
                yield values, vectors

    def _extend(self) -> None:
        column = self._size
        self._size += 1
        self._products += 1
        vector, earlier = self.apply(self._basis[column]), self._basis[: column + 1]
        overlaps, length = _orthogonalize(vector, earlier)
        self._projection[: column + 1, column] = overlaps
        if length > 1e-14 * np.abs(overlaps).max() + 1e-150:
            self._projection[column + 1, column] = length
            np.multiply(vector, 1 / length, out=self._basis[column + 1])
        else:
            self._basis[column + 1] = _fresh_direction(earlier, self._products)

    def _restart(self) -> None:
        """Shrink the basis to the Schur vectors of the better half of the Ritz values."""
        basis, projection, full = self._basis, self._projection, self._width
        form, _, real, imaginary, turn = lapack.dgees(lambda *_: 0, projection[:full])[:5]
        chosen = np.zeros(full, np.int32)
        chosen[
            np.argsort(self._distance(real + 1j * imaginary), kind="stable")[: (full + self._count) // 2 - 1]
        ] = 1
        form, turn, _, _, kept = lapack.dtrsen(chosen, form, turn, job="N")[:5]
        # Where eigenvalues were too close to swap, a 2 × 2 block may lie across the cut.
        kept = min(kept, full - 2)
        self._size = kept = kept + bool(form[kept, kept - 1])
        basis[:kept] = turn[:, :kept].T @ basis[:full]
        basis[kept] = basis[full]
        coupling = projection[full] @ turn[:, :kept]
        projection[:] = 0.0
        projection[:kept, :kept], projection[kept, :kept] = form[:kept, :kept], coupling


def width(count: int) -> int:
    """Return the size of the basis that looks for `count` eigenvalues."""
    return 2 * count + 18


def _orthogonalize(vector: Floats, basis: Floats) -> tuple[Floats, float]:
    """Take the mean and the basis from `vector`, in place. Return the coefficients and the length left."""
    total = np.zeros(len(basis))
    vector -= vector.sum() / len(vector)
    for _ in range(3):
        overlaps = basis @ vector
        vector -= overlaps @ basis
        vector -= vector.sum() / len(vector)
        total += overlaps
        length = float(np.sqrt(vector @ vector))
        # A pass that cancels most of the vector magnifies the round-off in the basis.
        if length**2 >= overlaps @ overlaps:
            break
    return total, length


def _fresh_direction(basis: Floats, number: int) -> Floats:
    vector = probe(basis.shape[1], number)
    return vector / _orthogonalize(vector, basis)[1]
