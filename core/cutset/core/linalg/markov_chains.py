"""The slowest modes of a Markov chain: the eigenvalues of its generator that are nearest to zero."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from cutset.core.arrays import Csr32, Floats, Indices
from cutset.core.errors import ConvergenceError
from cutset.core.executor import Stop
from cutset.core.graph.network import as_matrix, row_sums
from cutset.core.linalg.arnoldi import Arnoldi, Complexes, basis_size
from cutset.core.linalg.blas_threads import one_blas_thread
from cutset.core.linalg.eigenpairs import leading_entry, with_canonical_sign
from cutset.core.linalg.sparse_lu import MAX_FRONT, factorize, widest_front
from cutset.core.linalg.vector_kernels import rows_by_length, scaled_product

MaxResidual = Callable[[Complexes], Floats]
"""Returns the largest residual that is acceptable for each eigenvalue."""

DENSE_ORDER = 64
MAX_DENSE_ORDER = 600
"""The largest order for LAPACK, which cannot be stopped. It takes about half a second at this order."""

_MAX_ROTATION = 0.2
"""Arnoldi's answer is trusted if no eigenvalue's imaginary part is above this share of its real part.

Any eigenvalue that is nearer to zero then lies on the outside of the spectrum too, where Arnoldi finds it.
"""
_NARROW_FRONT = 150
"""With a `widest_front` up to this, factorising costs less than making more products."""
_QUICK_PRODUCTS = 100
_COSTLY_FACTORING = 1200
"""If factorising costs more products than this, the chain mixes well, and Arnoldi's answer is trusted."""
_SHIFTS = 5
_SOLVES_PER_SHIFT = 60
_MAX_SOLVES = 1500
_MAX_PRODUCTS = 50_000


class Modes(NamedTuple):
    """Eigenpairs of a generator other than the constant one, the nearest to zero first."""

    values: Complexes
    vectors: Floats
    """Rows of length 1. A conjugate pair gives the real and then the imaginary part of its vector."""
    residuals: Floats
    """‖G v − λ v‖ of each complex vector of length 1, computed afresh from the matrix."""


@dataclass(frozen=True)
class MarkovChain:
    """The generator G = diag(R 1 + `jumps`) − R − `jumps` · 1ᵀ/n, with the rates R = diag(`scale`) · `arcs`.

    `jumps` is each vertex's rate of jumping to any vertex at all. With steps' probabilities for rates,
    G is I − P. The solvers apply G only to vectors of mean zero, for which the dense term is zero.
    """

    arcs: Csr32
    scale: Floats
    jumps: Floats
    undirected: Csr32
    """The arcs in both directions. They must connect all the vertices."""

    @cached_property
    def diagonal(self) -> Floats:
        return self.scale * row_sums(self.arcs.indptr, self.arcs.weights) + self.jumps

    @cached_property
    def _row_order(self) -> Indices:
        return rows_by_length(self.arcs.indptr)

    def rates(self) -> "csr_array[np.float64, tuple[int, int]]":
        rates = as_matrix(self.arcs)
        rates.data *= np.repeat(self.scale, np.diff(self.arcs.indptr))
        return rates

    def apply(self, vector: Floats, diagonal: Floats | None = None) -> Floats:
        """Return the sparse part of G times `vector`, perhaps with another diagonal."""
        product = (self.diagonal if diagonal is None else diagonal) * vector
        scaled_product(self.arcs, self._row_order, -1.0, self.scale, vector, product)
        return product


def slowest_modes(chain: MarkovChain, count: int = 1, *, relative: float, stop: Stop) -> Modes:
    """Return `count` modes, each with a residual within `relative` times its value, or at round-off."""
    floor = 1e-12 * chain.diagonal.max()

    def max_residual(values: Complexes) -> Floats:
        return np.asarray(np.maximum(relative * np.abs(values), floor))

    with one_blas_thread():
        for vectors in _attempts(chain, count, max_residual, stop):
            values, residuals, offsets = _measure(chain, vectors)
            if (residuals <= max_residual(values)).all():
                return _modes(vectors, values, residuals, offsets, floor)
    raise ConvergenceError(
        f"the eigen-solver did not converge on a chain of {chain.arcs.order:,} vertices: "
        "try symmetrize=add, or a larger tolerance"
    )


def _attempts(chain: MarkovChain, count: int, max_residual: MaxResidual, stop: Stop) -> Iterator[Complexes]:
    """Yield candidate eigenvectors of mean zero, from one solver after another.

    Arnoldi finds eigenvalues on the outside of the spectrum, and is quick if the chain mixes well. If the
    chain rotates, as on long cycles, the wanted eigenvalue may lie inside. Finding that takes Arnoldi on the
    inverse, but such chains have narrow fronts, and so are cheap to factorise.
    """
    order = chain.arcs.order
    if order <= max(DENSE_ORDER, 2 * basis_size(count)):
        yield _dense(chain, count)
        return
    # With the spectrum centred on zero, one pass of Gram–Schmidt is usually enough.
    centre = chain.diagonal.mean()
    centred = chain.diagonal - centre
    direct = Arnoldi(
        lambda vector: chain.apply(vector, centred),
        order,
        count,
        distance=lambda values: np.abs(values + centre),
        max_residual=lambda values: max_residual(values + centre),
    )

    def unless_rotating(products: int) -> Iterator[Complexes]:
        for values, vectors in direct.run(products, stop):
            if (np.abs(values.imag) > _MAX_ROTATION * (values.real + centre)).any():
                return
            yield vectors

    yield from unless_rotating(_QUICK_PRODUCTS * count)
    widest = widest_front(chain.undirected.indptr, chain.undirected.indices)
    if widest <= MAX_FRONT:
        # Estimate the cost of factorising, in products. If it is high, spend that much on products first.
        factoring_cost = widest**3 // (4 * len(chain.arcs.indices) + 160 * order)
        if factoring_cost > _COSTLY_FACTORING:
            yield from (vectors for _, vectors in direct.run(factoring_cost, stop))
        elif widest > _NARROW_FRONT:
            yield from unless_rotating(_COSTLY_FACTORING // 2 * count)
        for inverse in islice(_shifted_inverses(chain, count, max_residual, stop), _SHIFTS):
            yield from _with_images(inverse, _SOLVES_PER_SHIFT + 20 * count, stop)
        yield from _with_images(inverse, _MAX_SOLVES, stop)
    if order <= MAX_DENSE_ORDER:
        yield _dense(chain, count)
    yield from (vectors for _, vectors in direct.run(_MAX_PRODUCTS, stop))


def _dense(chain: MarkovChain, count: int) -> Complexes:
    """Solve with LAPACK, in an orthonormal basis of the vectors of mean zero."""
    matrix = np.diag(chain.diagonal) - chain.rates().toarray()
    # The basis is the other columns of a reflection that takes the first axis to the constant vector.
    order = len(matrix)
    normal = np.full(order, order**-0.5)
    normal[0] += 1.0
    axes = (np.eye(order) - np.outer(normal, normal / normal[0]))[:, 1:]
    values, vectors = np.linalg.eig(axes.T @ matrix @ axes)
    nearest = np.argsort(np.abs(values), kind="stable")[:count]
    return np.ascontiguousarray((axes @ vectors[:, nearest]).T, complex)


def _shifted_inverses(
    chain: MarkovChain, count: int, max_residual: MaxResidual, stop: Stop
) -> Iterator[Arnoldi]:
    """Yield solvers on the inverse of G − σ, with σ ever nearer to the end of the spectrum.

    While σ is below the least eigenvalue of G's sparse part, the inverse is positive and needs no
    pivoting, and it gives a closer bound on that eigenvalue (Noda 1971).
    """
    order, rates = chain.arcs.order, chain.rates()
    margin = chain.diagonal.max() * max(order**-2.0, 1e-14)
    shift, positive = chain.jumps.min() - margin, np.ones(order)
    while True:
        invert = factorize(diags_array(chain.diagonal - shift) - rates, stop)
        yield _arnoldi_on_inverse(invert, order, shift, count, max_residual)
        for _ in range(30):
            stop.check()
            image = np.maximum(invert(positive), 1e-200)
            gap, positive = (positive / image).min(), np.maximum(image / image.max(), 1e-100)
        if not gap > 3 * margin:
            return
        # Stop just short of the eigenvalue, at which the matrix is singular.
        shift += 0.99 * gap - margin


def _arnoldi_on_inverse(
    invert: Callable[[Floats], Floats], order: int, shift: float, count: int, max_residual: MaxResidual
) -> Arnoldi:
    constant_image = invert(np.ones(order))
    constant_image /= constant_image.mean()

    def solve(right_side: Floats) -> Floats:
        solution = invert(right_side)
        solution -= solution.mean() * constant_image
        return solution

    def original(values: Complexes) -> Complexes:
        return np.asarray(shift + 1 / np.where(values == 0, 1e-100, values), complex)

    return Arnoldi(
        solve,
        order,
        count,
        distance=lambda values: np.abs(original(values)),
        max_residual=lambda values: max_residual(original(values)) * np.abs(values) ** 2,
    )


def _with_images(inverse: Arnoldi, solves: int, stop: Stop) -> Iterator[Complexes]:
    """Yield each set of vectors, and then their images under the inverse.

    One more solve damps the errors that multiplying by G would magnify.
    """
    for _, vectors in inverse.run(solves, stop):
        yield vectors
        images = np.array(
            [inverse.apply(row.real.copy()) + 1j * inverse.apply(row.imag.copy()) for row in vectors]
        )
        yield images / np.linalg.norm(images, axis=1, keepdims=True)


def _measure(chain: MarkovChain, vectors: Complexes) -> tuple[Complexes, Floats, Complexes]:
    """Return each vector's value λ and residual, and the c in G v = λ v + c."""
    values, offsets = np.empty((2, len(vectors)), complex)
    residuals = np.empty(len(vectors))
    for number, whole in enumerate(vectors):
        vector: Any = whole.real.copy()
        image: Any = chain.apply(vector)
        if whole.imag.any():
            vector, image = whole, image + 1j * chain.apply(whole.imag.copy())
        offsets[number] = offset = image.mean()
        values[number] = value = np.vdot(vector, image)
        residuals[number] = np.linalg.norm(image - offset - value * vector)
    return values, residuals, offsets


def _modes(
    vectors: Complexes, values: Complexes, residuals: Floats, offsets: Complexes, floor: float
) -> Modes:
    """Add the constant that makes each vector an eigenvector of G itself, and fix its phase and sign."""
    rows = np.empty(vectors.shape)
    second_of_pair = False
    for number, (vector, value) in enumerate(zip(vectors, values, strict=True)):
        # With several closed classes zero is a repeated eigenvalue, and any constant will do.
        if abs(value) > 10 * floor:
            vector = vector + offsets[number] / value
            residuals[number] /= np.linalg.norm(vector)
        second_of_pair = (
            bool(value.imag) and number > 0 and bool(values[number - 1].imag) and not second_of_pair
        )
        if value.imag:
            vector = _with_canonical_phase(vector)
            values[number] = complex(value.real, abs(value.imag) * (1 if second_of_pair else -1))
        row = vector.imag if second_of_pair else vector.real
        rows[number] = with_canonical_sign(row / np.linalg.norm(row))
    return Modes(values, rows, residuals)


def _with_canonical_phase(vector: Complexes) -> Complexes:
    """Choose the phase that makes the real part longest.

    If all phases tie, choose the one that makes the first large entry real.
    """
    squares = vector @ vector
    balanced = abs(squares) < 1e-4 * np.vdot(vector, vector).real
    turned: Complexes = vector / (vector[leading_entry(vector)] if balanced else np.sqrt(squares))
    return turned
