"""Top eigenpairs by LOBPCG (Knyazev 2001) with multigrid, for the tiny gaps of meshes and Laplacians."""

import numpy as np

from cutset.core.arrays import Floats, Network
from cutset.core.eigen.multigrid import Multigrid
from cutset.core.eigen.operator import Operator
from cutset.core.executor import Stop
from cutset.core.kernels.subnetworks import breadth_first, induced_rows
from cutset.core.kernels.vectors import add_multiple
from cutset.core.network import row_sums


class Lobpcg:
    """Solves an operator M whose `factor` is positive.

    For the least σ that makes it diagonally dominant, σ − M without its outer products is a scaled
    Laplacian plus a diagonal. The nearer σ is to the eigenvalue, the better that preconditions; for a
    Laplacian or a regular graph it is as near as can be.
    """

    def __init__(self, operator: Operator) -> None:
        order = operator.order
        network = Network(operator.indptr, operator.indices, operator.weights, np.zeros((order, 2)), 1.0)
        # Neighbours come close together in memory, and groups come out compact.
        self._order = place = breadth_first(network.indptr, network.indices, 0)
        rows = induced_rows(network, place, np.zeros(order, np.uint32))
        left, right = (terms.take(place, 1) if len(terms) else terms for terms in operator[4:6])
        scale = operator.scale[place] if len(operator.scale) else operator.scale
        self._operator = Operator(*rows, operator.diagonal[place], left, right, scale, operator.factor)
        self._unscale = 1 / scale if len(scale) else None
        squares = operator.factor * (scale**2 if len(scale) else 1.0)
        degrees = row_sums(rows[0], rows[2])
        bounds = self._operator.diagonal + squares * degrees
        surplus = (bounds.max() - bounds) / squares + 1e-15 * np.where(degrees > 0, degrees, 1.0)
        self._multigrid = Multigrid(Network(*rows, network.strength, 1.0), surplus)

    def improve(
        self, vector: Floats, known: Floats, *, absolute: float, relative: float, steps: int, stop: Stop
    ) -> tuple[float, float]:
        """Turn `vector` into the top eigenvector outside the rows of `known`, in place.

        Ends at a residual of `absolute`, or `relative` times the eigenvalue. Returns both of these.
        """
        known = known.take(self._order, 1)
        # Rows 0 to 2 are the vector, the last step and the new direction, and rows 3 to 5 their images.
        block, spare = np.zeros((2, 6, len(vector)))
        error = np.empty(len(vector))
        block[0] = vector[self._order]
        value = self._refresh(block, known, error)
        fresh = True
        for self.steps in range(steps):
            stop.check()
            _remove(known, error)
            if np.sqrt(error @ error) <= max(absolute, relative * abs(value)):
                if fresh:
                    break
                # The images are kept by recurrence, which drifts.
                value, fresh = self._refresh(block, known, error), True
                continue
            block[2] = self._precondition(error)
            _remove(known, block[2])
            _remove(block[:1], block[2])
            self._operator.multiply(block[2], block[5])
            value, mixture = _best_mixture(block[:3] @ block.T)
            np.matmul(mixture, block[:3], out=spare[:2])
            np.matmul(mixture, block[3:], out=spare[3:5])
            block, spare, fresh = spare, block, False
            error[:] = block[3]
            add_multiple(error, -value, block[0])
        value = self._refresh(block, known, error)
        vector[self._order] = block[0]
        return value, float(np.sqrt(error @ error))

    def _refresh(self, block: Floats, known: Floats, error: Floats) -> float:
        """Compute the vector's image, its value and its `error` afresh, and forget the last step."""
        _remove(known, block[0])
        block[0] /= np.sqrt(block[0] @ block[0])
        block[1] = block[4] = 0.0
        value = float(block[0] @ self._operator.multiply(block[0], block[3]))
        np.subtract(block[3], value * block[0], out=error)
        return value

    def _precondition(self, error: Floats) -> Floats:
        if self._unscale is None:
            return self._multigrid.apply(error)
        return self._multigrid.apply(error * self._unscale) * self._unscale


def _remove(rows: Floats, vector: Floats) -> None:
    for row in rows:
        add_multiple(vector, -float(row @ vector), row)


def _best_mixture(products: Floats) -> tuple[float, Floats]:
    """Return the top Ritz value in the span of three vectors, and the weights of its vector and its step."""
    gram, energies = products[:, :3], products[:, 3:]
    lengths = np.sqrt(gram.diagonal())
    scales = np.divide(1.0, lengths, out=np.zeros(3), where=lengths > 0)
    spreads, axes = np.linalg.eigh(gram * scales * scales[:, None])
    kept = spreads > 1e-10
    axes = scales[:, None] * axes[:, kept] / np.sqrt(spreads[kept])
    values, vectors = np.linalg.eigh(axes.T @ energies @ axes)
    mixture = np.array([axes @ vectors[:, -1]] * 2)
    mixture[1, 0] = 0.0
    return float(values[-1]), mixture
