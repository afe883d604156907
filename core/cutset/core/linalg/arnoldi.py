"""Eigenpairs of a real matrix that is not symmetric, by the Krylov–Schur form of Arnoldi (Stewart 2001).

SciPy's `eigs` (ARPACK) can be stopped from its operator and is repeatable too. It is not used, because:

- It is slower. With `eigs` in this place, a whole `markov` job on a million arcs took 1.3 to 1.5 times the
  CPU time (SciPy 1.17). It tests for convergence only when its basis is full, and so makes more products.
- It holds the GIL for about 40% of such a job, so the parts of a recursion would wait for each other.
- It has a fixed set of ways to rank eigenvalues. On the inverse of G − σ it finds those nearest to σ, and
  `markov_chains` needs those nearest to zero. They differ on long cycles.
- It cannot go on where it left off, which `markov_chains` does after it has weighed the cost of factorising.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from cutset.core.arrays import Floats
from cutset.core.executor import Stop
from cutset.core.linalg.eigenpairs import start_vector

Complexes = NDArray[np.complex128]


class Arnoldi:
    """Looks for the `count` eigenvalues of least `distance`, until their residuals are small enough.

    `apply` multiplies a vector by the matrix. The search stays among vectors of mean zero, so the mean is
    removed from each product. The order must be above twice `basis_size(count)`.
    """

    def __init__(
        self,
        apply: Callable[[Floats], Floats],
        order: int,
        count: int,
        *,
        distance: Callable[[Complexes], Floats],
        max_residual: Callable[[Complexes], Floats],
    ) -> None:
        self.apply, self._count, self._distance, self._max_residual = apply, count, distance, max_residual
        self._max_size = basis_size(count)
        self._basis = np.empty((self._max_size + 1, order))
        self._projection = np.zeros((self._max_size + 1, self._max_size))
        self._basis[0] = _random_direction(self._basis[:0], 0)
        self._size = self._products = 0
        # Checking the Ritz values costs about max_size³, and a step costs order × max_size.
        self._steps_per_check = max(2, 100 * self._max_size**2 // order)

    def run(self, products: int, stop: Stop) -> Iterator[tuple[Complexes, Complexes]]:
        """Make this many more products. Yield the values and vectors whenever they seem to have converged."""
        for _ in range(products):
            stop.check()
            if self._size == self._max_size:
                self._restart()
            self._extend()
            size = self._size
            if size < self._max_size and (size < self._count + 4 or size % self._steps_per_check):
                continue
            values, coefficients = np.linalg.eig(self._projection[:size, :size])
            best = np.argsort(self._distance(values.astype(complex)), kind="stable")[: self._count]
            values, coefficients = values[best].astype(complex), coefficients[:, best].T
            if (np.abs(coefficients @ self._projection[size, :size]) <= self._max_residual(values)).all():
                vectors = (coefficients.real.copy() @ self._basis[:size]).astype(complex)
                if values.imag.any():
                    vectors.imag = coefficients.imag.copy() @ self._basis[:size]
                yield values, vectors

    def _extend(self) -> None:
        """Add one vector to the basis."""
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
            # The basis spans an invariant subspace, so go on in a new direction.
            self._basis[column + 1] = _random_direction(earlier, self._products)

    def _restart(self) -> None:
        """Shrink the basis to the Schur vectors of the better half of the Ritz values."""
        basis, projection, full = self._basis, self._projection, self._max_size
        schur_form, _, real, imaginary, schur_vectors = lapack.dgees(lambda *_: 0, projection[:full])[:5]
        chosen = np.zeros(full, np.int32)
        nearest_first = np.argsort(self._distance(real + 1j * imaginary), kind="stable")
        chosen[nearest_first[: (full + self._count) // 2 - 1]] = 1
        schur_form, schur_vectors, _, _, kept = lapack.dtrsen(chosen, schur_form, schur_vectors, job="N")[:5]
        # If eigenvalues were too close to swap, the last one kept may be half of a 2 × 2 block: keep both.
        kept = min(kept, full - 2)
        self._size = kept = kept + bool(schur_form[kept, kept - 1])
        basis[:kept] = schur_vectors[:, :kept].T @ basis[:full]
        basis[kept] = basis[full]
        coupling = projection[full] @ schur_vectors[:, :kept]
        projection[:] = 0.0
        projection[:kept, :kept], projection[kept, :kept] = schur_form[:kept, :kept], coupling


def basis_size(count: int) -> int:
    """Return the size of the basis that looks for `count` eigenvalues."""
    return 2 * count + 18


def _orthogonalize(vector: Floats, basis: Floats) -> tuple[Floats, float]:
    """Remove the mean and the basis from `vector`, in place. Return the coefficients and the length left."""
    total = np.zeros(len(basis))
    vector -= vector.sum() / len(vector)
    for _ in range(3):
        overlaps = basis @ vector
        vector -= overlaps @ basis
        vector -= vector.sum() / len(vector)
        total += overlaps
        length = float(np.sqrt(vector @ vector))
        # If this pass cancelled most of the vector, it magnified the round-off, and another is needed.
        if length**2 >= overlaps @ overlaps:
            break
    return total, length


def _random_direction(basis: Floats, number: int) -> Floats:
    vector = start_vector(basis.shape[1], number)
    return vector / _orthogonalize(vector, basis)[1]
