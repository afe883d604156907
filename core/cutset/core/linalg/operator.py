"""`Operator`: a symmetric matrix that is sparse apart from a few dense outer products."""

from typing import NamedTuple

import numpy as np

from cutset.core.arrays import Csr32, Floats, Indices, Network
from cutset.core.graph.network import row_sums
from cutset.core.linalg.vector_kernels import add_multiple, dot, scaled_product
from cutset.core.runtime.jit import kernel

NO_VECTORS: Floats = np.empty((0, 0))


class Operator(NamedTuple):
    """The symmetric matrix  factor · S W S + diag(diagonal) + leftᵀ right.

    W is `rows`, which are symmetric and have no diagonal. S is diag(`scale`), or the identity if that is
    empty. `left` and `right` have one row for each outer product.
    """

    rows: Csr32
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

    def multiply(self, vector: Floats, product: Floats) -> Floats:
        """Write the matrix times `vector` into `product`, and return that."""
        operator_product(self, vector, product, np.empty(len(self.scale)))
        return product

    def to_dense(self) -> Floats:
        indptr, indices, weights = self.rows
        matrix = np.zeros((self.order, self.order))
        sources = np.repeat(np.arange(self.order), indptr[1:] - indptr[:-1])
        matrix[sources, indices] = weights if len(weights) else 1.0
        matrix *= self.factor * np.outer(self.scale, self.scale) if len(self.scale) else self.factor
        matrix.flat[:: self.order + 1] = self.diagonal
        for left, right in zip(self.left, self.right, strict=True):
            matrix += left[:, None] * right
        return matrix


@kernel
def operator_product(operator: Operator, vector: Floats, product: Floats, scratch: Floats) -> None:
    """Write the matrix times `vector` into `product`. `scratch` is as long as the operator's `scale`."""
    rows, diagonal, left, right, scale, factor, row_order = operator
    for row in range(scale.size):
        scratch[row] = scale[row] * vector[row]
    for row in range(vector.size):
        product[row] = diagonal[row] * vector[row]
    scaled_product(rows, row_order, factor, scale, scratch if scale.size else vector, product)
    for term in range(left.shape[0]):
        add_multiple(product, dot(right[term], vector), left[term])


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
    return Operator(network.rows, diagonal, left, right)
