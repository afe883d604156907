"""The slowest modes of a Markov chain: the eigenvalues of its generator that are nearest to zero."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.sparse import diags_array

from cutset.core.errors import ConvergenceError
from cutset.core.executor import Stop
from cutset.core.graph.arrays import Floats, Indices, Network
from cutset.core.graph.network import as_matrix, row_sums
from cutset.core.linalg.arnoldi import Arnoldi, Complexes, width
from cutset.core.linalg.blas_threads import one_blas_thread
from cutset.core.linalg.eigenpairs import leading_entry, with_canonical_sign
from cutset.core.linalg.sparse_lu import WIDEST_FRONT, factorize, front
from cutset.core.linalg.vector_kernels import rows_by_length, scaled_product

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Allowed = Callable[[Complexes], Floats]
"""Gives the residual that will do for each eigenvalue."""

DENSE_ORDER = 64
MAX_DENSE_ORDER = 600
"""LAPACK cannot be stopped, and takes about half a second here."""

_ROTATION = 0.2
"""Up to this ratio of a value's imaginary to its real part, any nearer value is on the rim as well."""
_THIN_FRONT = 150
"""Up to this, factoring costs less than more products would."""
_QUICK_PRODUCTS = 100
_COSTLY_FACTORS = 1200
"""Factors that cost more products than this belong to a chain that mixes, whose rim can be trusted."""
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
class Chain:
    """The generator G = diag(R 1 + `jumps`) − R − `jumps` · 1ᵀ/n, with the rates R = diag(`scale`) · `arcs`.

    `jumps` is each vertex's rate of jumping to any vertex at all. With steps' probabilities for rates,
    G is I − P. G is known by what it does to vectors of mean zero, where the dense term drops out.
    """

    arcs: Network
    scale: Floats
    jumps: Floats
    links: Network
    """The arcs in both directions, which must connect the vertices."""

    @cached_property
    def diagonal(self) -> Floats:
        return self.scale * row_sums(self.arcs.indptr, self.arcs.weights) + self.jumps

    @cached_property
    def _visits(self) -> Indices:
        return rows_by_length(self.arcs.indptr)

    def rates(self) -> csr_array[np.float64, tuple[int, int]]:
        rates = as_matrix(self.arcs)
        rates.data *= np.repeat(self.scale, np.diff(self.arcs.indptr))
        return rates

    def apply(self, vector: Floats, diagonal: Floats | None = None) -> Floats:
        """Return the sparse part of G times `vector`, perhaps with another diagonal."""
        product = (self.diagonal if diagonal is None else diagonal) * vector
        scaled_product(*self.arcs[:3], self._visits, -1.0, self.scale, vector, product)
        return product


def slowest_modes(chain: Chain, count: int = 1, *, relative: float, stop: Stop) -> Modes:
    """Return `count` modes, each with a residual within `relative` times its value, or at round-off."""
    floor = 1e-12 * chain.diagonal.max()

    def allowed(values: Complexes) -> Floats:
        return np.asarray(np.maximum(relative * np.abs(values), floor))

    with one_blas_thread():
        for vectors in _attempts(chain, count, allowed, stop):
            values, residuals, offsets = _measure(chain, vectors)
            if (residuals <= allowed(values)).all():
                return _modes(vectors, values, residuals, offsets, floor)
    raise ConvergenceError(
        f"the eigen-solver did not converge on a chain of {chain.arcs.order:,} vertices: "
        "try symmetrize=add, or a larger tolerance"
    )


def _attempts(chain: Chain, count: int, allowed: Allowed, stop: Stop) -> Iterator[Complexes]:
    """Yield vectors of mean zero from one solver after another.

    Arnoldi sees the rim of the spectrum, and is quick where the chain mixes. Where it rotates, as on long
    cycles, the wanted value may lie inside the rim. It takes the inverse to find that, but such chains
    are thin, and so factor cheaply.
    """
    order = chain.arcs.order
    if order <= max(DENSE_ORDER, 2 * width(count)):
        yield _dense(chain, count)
        return
    # With the spectrum about zero, one pass of Gram–Schmidt is mostly enough.
    centre = chain.diagonal.mean()
    centred = chain.diagonal - centre
    direct = Arnoldi(
        lambda vector: chain.apply(vector, centred),
        order,
        count,
        distance=lambda values: np.abs(values + centre),
        allowed=lambda values: allowed(values + centre),
    )

    def unless_rotating(products: int) -> Iterator[Complexes]:
        for values, vectors in direct.run(products, stop):
            if (np.abs(values.imag) > _ROTATION * (values.real + centre)).any():
                return
            yield vectors

    yield from unless_rotating(_QUICK_PRODUCTS * count)
    widest = front(chain.links.indptr, chain.links.indices)
    if widest <= WIDEST_FRONT:
        # Products go on until they have cost about what the factors would.
        worth = widest**3 // (4 * len(chain.arcs.indices) + 160 * order)
        if worth > _COSTLY_FACTORS:
            yield from (vectors for _, vectors in direct.run(worth, stop))
        elif widest > _THIN_FRONT:
            yield from unless_rotating(_COSTLY_FACTORS // 2 * count)
        for inverse in islice(_inverses(chain, count, allowed, stop), _SHIFTS):
            yield from _purified(inverse, _SOLVES_PER_SHIFT + 20 * count, stop)
        yield from _purified(inverse, _MAX_SOLVES, stop)
    if order <= MAX_DENSE_ORDER:
        yield _dense(chain, count)
    yield from (vectors for _, vectors in direct.run(_MAX_PRODUCTS, stop))


def _dense(chain: Chain, count: int) -> Complexes:
    matrix = np.diag(chain.diagonal) - chain.rates().toarray()
    # The columns of a reflection that takes the first axis to the constant vector.
    order = len(matrix)
    normal = np.full(order, order**-0.5)
    normal[0] += 1.0
    axes = (np.eye(order) - np.outer(normal, normal / normal[0]))[:, 1:]
    values, vectors = np.linalg.eig(axes.T @ matrix @ axes)
    nearest = np.argsort(np.abs(values), kind="stable")[:count]
    return np.ascontiguousarray((axes @ vectors[:, nearest]).T, complex)


def _inverses(chain: Chain, count: int, allowed: Allowed, stop: Stop) -> Iterator[Arnoldi]:
    """Yield searches on the inverse of G − σ, with σ ever nearer to the end of the spectrum.

    While σ is below the least eigenvalue of G's sparse part, the inverse is positive and needs no
    pivoting, and it gives a closer bound on that eigenvalue (Noda 1971).
    """
    order, rates = chain.arcs.order, chain.rates()
    margin = chain.diagonal.max() * max(order**-2.0, 1e-14)
    shift, positive = chain.jumps.min() - margin, np.ones(order)
    while True:
        invert = factorize(diags_array(chain.diagonal - shift) - rates, stop)
        yield _inverted(invert, order, shift, count, allowed)
        for _ in range(30):
            stop.check()
            image = np.maximum(invert(positive), 1e-200)
            room, positive = (positive / image).min(), np.maximum(image / image.max(), 1e-100)
        if not room > 3 * margin:
            return
        # Right at the eigenvalue the matrix is singular.
        shift += 0.99 * room - margin


def _inverted(
    invert: Callable[[Floats], Floats], order: int, shift: float, count: int, allowed: Allowed
) -> Arnoldi:
    drift = invert(np.ones(order))
    drift /= drift.mean()

    def solve(load: Floats) -> Floats:
        solution = invert(load)
        solution -= solution.mean() * drift
        return solution

    def original(values: Complexes) -> Complexes:
        return np.asarray(shift + 1 / np.where(values == 0, 1e-100, values), complex)

    return Arnoldi(
        solve,
        order,
        count,
        distance=lambda values: np.abs(original(values)),
        allowed=lambda values: allowed(original(values)) * np.abs(values) ** 2,
    )


def _purified(inverse: Arnoldi, solves: int, stop: Stop) -> Iterator[Complexes]:
    """Yield each set of vectors, and then their images: a solve damps the errors that G would magnify."""
    for _, vectors in inverse.run(solves, stop):
        yield vectors
        images = np.array(
            [inverse.apply(row.real.copy()) + 1j * inverse.apply(row.imag.copy()) for row in vectors]
        )
        yield images / np.linalg.norm(images, axis=1, keepdims=True)


def _measure(chain: Chain, vectors: Complexes) -> tuple[Complexes, Floats, Complexes]:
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
    """Make the real part as long as it can be or, if every phase does that, the first large entry real."""
    squares = vector @ vector
    balanced = abs(squares) < 1e-4 * np.vdot(vector, vector).real
    turned: Complexes = vector / (vector[leading_entry(vector)] if balanced else np.sqrt(squares))
    return turned
