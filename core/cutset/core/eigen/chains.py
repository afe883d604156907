"""The slowest modes of a Markov chain: the eigenvalues of its generator that are nearest to zero."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import cached_property
from threading import Thread
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.sparse import diags_array
from scipy.sparse.linalg import splu

from cutset.core.arrays import Floats, Network
from cutset.core.eigen.arnoldi import Complexes, ritz_vectors
from cutset.core.eigen.blas import one_blas_thread
from cutset.core.eigen.pairs import leading_entry, with_canonical_sign
from cutset.core.errors import ConvergenceError
from cutset.core.executor import Stop

if TYPE_CHECKING:
    from scipy.sparse import csr_array

DENSE_ORDER = 64
MAX_DENSE_ORDER = 600
"""LAPACK cannot be stopped, and takes about half a second here."""

_THIN_FRONT = 150
_WIDEST_FRONT = 3000
_PRODUCTS_BEFORE_FACTORING = 600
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
    """The generator G = diag(row sums of `rates` + `jumps`) − `rates` − `jumps` · 1ᵀ/n.

    `jumps` is each vertex's rate of jumping to any vertex at all. With steps' probabilities for rates,
    G is I − P. G is known by what it does to vectors of mean zero, where the dense term drops out.
    """

    rates: csr_array[np.float64, tuple[int, int]]
    jumps: Floats
    links: Network
    """The pattern of the rates, made symmetric."""

    @cached_property
    def diagonal(self) -> Floats:
        return self.rates @ np.ones(len(self.jumps)) + self.jumps

    def apply(self, vector: Floats) -> Floats:
        return self.diagonal * vector - self.rates @ vector


def slowest_modes(chain: Chain, count: int = 1, *, relative: float, stop: Stop) -> Modes:
    """Return `count` modes, each with a residual within `relative` times its value, or at round-off."""
    floor = 1e-12 * chain.diagonal.max()
    with one_blas_thread():
        for vectors in _attempts(chain, count, stop):
            values, residuals, offsets = _measure(chain, vectors)
            if (residuals <= np.maximum(relative * np.abs(values), floor)).all():
                return _modes(vectors, values, residuals, offsets, floor)
    raise ConvergenceError(
        f"the eigen-solver did not converge on a chain of {len(chain.jumps):,} vertices: "
        f"its residual is {residuals.max():.1e}; try symmetrize=add, or a larger tolerance"
    )


def _attempts(chain: Chain, count: int, stop: Stop) -> Iterator[Complexes]:
    """Yield vectors of mean zero from one solver after another.

    Arnoldi sees the rim of the spectrum, and is quick where the chain mixes. On long cycles and paths the
    wanted value lies inside the rim, and it takes the inverse to find it; but those factor cheaply.
    """
    order = len(chain.jumps)
    width = 3 * count + 17
    if order <= max(DENSE_ORDER, 2 * width):
        yield _dense(chain, count)
        return
    front = _widest_front(chain.links)
    direct = _direct(chain, count, width, stop)
    if front <= _WIDEST_FRONT:
        if front > _THIN_FRONT:
            yield from _until(direct, _PRODUCTS_BEFORE_FACTORING * count)
        yield from _until(_inverted(chain, count, width, stop), _MAX_SOLVES + 10 * width)
    if order <= MAX_DENSE_ORDER:
        yield _dense(chain, count)
    yield from _until(direct, _MAX_PRODUCTS)


def _until(run: Iterator[tuple[int, Complexes]], limit: int) -> Iterator[Complexes]:
    for products, vectors in run:
        yield vectors
        if products >= limit:
            return


def _dense(chain: Chain, count: int) -> Complexes:
    matrix = np.diag(chain.diagonal) - chain.rates.toarray()
    # The columns of a reflection that takes the first axis to the constant vector.
    order = len(matrix)
    normal = np.full(order, order**-0.5)
    normal[0] += 1.0
    axes = (np.eye(order) - np.outer(normal, normal / normal[0]))[:, 1:]
    values, vectors = np.linalg.eig(axes.T @ matrix @ axes)
    nearest = np.argsort(np.abs(values), kind="stable")[:count]
    return np.ascontiguousarray((axes @ vectors[:, nearest]).T, complex)


def _widest_front(links: Network) -> int:
    """Return the size of the largest breadth-first level, which bounds the fill of a factorisation."""
    from cutset.core.kernels.levels import depths

    return int(np.bincount(depths(links.indptr, links.indices)).max())


def _direct(chain: Chain, count: int, width: int, stop: Stop) -> Iterator[tuple[int, Complexes]]:
    """Run Arnoldi on c − G. With the spectrum about zero, one pass of Gram–Schmidt is mostly enough."""
    centre = chain.diagonal.mean()
    staying = centre - chain.diagonal

    def apply(vector: Floats) -> Floats:
        product = chain.rates @ vector
        product += staying * vector
        return product

    return ritz_vectors(
        apply, len(staying), count, distance=lambda values: np.abs(centre - values), width=width, stop=stop
    )


def _inverted(chain: Chain, count: int, width: int, stop: Stop) -> Iterator[tuple[int, Complexes]]:
    """Run Arnoldi on the inverse of G − σ, for the largest σ that leaves the rows diagonally dominant."""
    order = len(chain.jumps)
    shift = chain.jumps.min() - chain.diagonal.max() * max(order**-2.0, 1e-14)
    matrix = (diags_array(chain.diagonal - shift) - chain.rates).tocsc()
    factors = _abandonable(lambda: splu(matrix, diag_pivot_thresh=0.0, options={"SymmetricMode": True}), stop)
    drift = factors.solve(np.ones(order))
    drift /= drift.mean()

    def solve(load: Floats) -> Floats:
        solution: Floats = factors.solve(load)
        solution -= solution.mean() * drift
        return solution

    def distance(values: Complexes) -> Floats:
        return np.abs(shift + 1 / np.where(values == 0, 1e-300, values))

    return ritz_vectors(solve, order, count, distance=distance, width=width, stop=stop)


def _abandonable(work: Callable[[], Any], stop: Stop) -> Any:
    """Do work that cannot be interrupted on a thread of its own, which a stop leaves to run out."""
    answer: Future[Any] = Future()

    def run() -> None:
        try:
            answer.set_result(work())
        except Exception as error:
            answer.set_exception(error)

    Thread(target=run, name="cutset-factor", daemon=True).start()
    while not wait([answer], timeout=0.1).done:
        stop.check()
    return answer.result()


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
