"""`Operator`: a symmetric matrix that is sparse apart from a few dense outer products."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Floats, Indices, Network, Offsets
from cutset.core.graph.network import row_sums

NO_VECTORS: Floats = np.empty((0, 0))


class Operator(NamedTuple):
    """The symmetric matrix  factor · S W S + diag(diagonal) + leftᵀ right.

    W is symmetric sparse rows with no diagonal, as in a `Network`. S is diag(`scale`), or the identity
    if that is empty. `left` and `right` have one row for each outer product.
    """

    indptr: Offsets
    indices: Indices
    weights: NDArray[np.float32]
    diagonal: Floats
    left: Floats = NO_VECTORS
    right: Floats = NO_VECTORS
    scale: Floats = np.empty(0)
    factor: float = 1.0
    row_order: Indices = np.empty(0, np.uint32)
    """The order in which a product visits the rows; empty for their own order. It affects only the speed."""

    @property
    def order(self) -> int:
        return len(self.diagonal)

    def negated(self) -> "Operator":
        return self._replace(diagonal=-self.diagonal, left=-self.left, factor=-self.factor)

    def multiply(self, vector: Floats, product: Floats) -> Floats:
        """Write the matrix times `vector` into `product`, and return that."""
        from cutset.core.linalg.vector_kernels import operator_product

        operator_product(*self, vector, product, np.empty(len(self.scale)))
        return product

    def to_dense(self) -> Floats:
        matrix = np.zeros((self.order, self.order))
        rows = np.repeat(np.arange(self.order), self.indptr[1:] - self.indptr[:-1])
        matrix[rows, self.indices] = self.weights if len(self.weights) else 1.0
        matrix *= self.factor * np.outer(self.scale, self.scale) if len(self.scale) else self.factor
        matrix.flat[:: self.order + 1] = self.diagonal
        for left, right in zip(self.left, self.right, strict=True):
            matrix += left[:, None] * right
        return matrix


def modularity_operator(network: Network, resolution: float = 1.0) -> Operator:
    """Return the generalised modularity matrix of a group, given as an induced part of a network.

    It is B less the diagonal of B's row sums over the group, with B + Bᵀ for B if the graph is directed
    or bipartite. Splitting the group by a vector s of ±1 changes Q by sᵀ M s / 4m.
    """
    outgoing, incoming = network.strength.T
    if np.array_equal(outgoing, incoming):
        right = outgoing[None].copy()
        left = right * (-2 * resolution / network.total)
    else:
        right = np.array([incoming, outgoing])
        left = right[::-1] * (-resolution / network.total)
    expected = (left * right.sum(axis=1, keepdims=True)).sum(axis=0)
    diagonal = -row_sums(network.indptr, network.weights) - expected
    return Operator(network.indptr, network.indices, network.weights, diagonal, left, right)
