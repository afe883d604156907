"""The array types that drivers and kernels share. Kernels import this module, so it imports only NumPy."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.uint32]
"""Vertex positions or community labels. They are unsigned, so that kernels skip negative-index handling."""
Offsets = NDArray[np.int64]
Floats = NDArray[np.float64]
Weights = NDArray[np.float32]
"""Edge weights as kernels read them. An empty array means that every weight is 1."""
Flags = NDArray[np.uint8]

STRENGTH_COLUMNS = 2
"""The columns of `Network.strength` for one null model. A signed network has twice as many."""

Take = Callable[[NDArray[Any], Indices], NDArray[Any]]
"""Returns the rows of an array at some positions."""
_take: Take = partial(np.take, axis=0)


class Csr(NamedTuple):
    """A graph's own rows, with sorted columns and no diagonal. Empty `weights` means that all are 1."""

    indptr: Offsets
    indices: Indices
    weights: Floats


class Csr32(NamedTuple):
    """Rows as kernels read them: the weights have 32 bits, and the columns may be in any order."""

    indptr: Offsets
    indices: Indices
    weights: Weights

    @property
    def order(self) -> int:
        """The number of vertices."""
        return len(self.indptr) - 1


class Network(NamedTuple):
    """A graph and a null model of it, for the kernels that maximise an objective such as modularity.

    The rows are symmetric and hold no loops: entry (u, v) is the weight between u and v in either
    direction. The null model expects the weight out_u · in_v / `null_total` from u to v. With γ for the
    resolution, undirected, directed and bipartite graphs then share one formula,

        Q = Σ_c (internal_c − γ · out_c · in_c / null_total) / total,

    which still holds, up to a constant, on a contracted network or an induced subnetwork.

    In a signed network an entry may be negative or zero, and a second null model, that of the negative
    edges, is subtracted from the first.
    """

    indptr: Offsets
    indices: Indices
    weights: Weights
    strength: Floats
    """Each vertex's out- and in-strength under the null model. For modularity they are its strengths in
    the whole graph, loops included, which are half its degree each if the graph is undirected.
    A signed network has two more columns, for the second null model. No strength is negative."""
    total: float
    """The absolute weight of all the edges of the whole graph, m."""
    null_total: float
    """The null model's divisor. For modularity it is m."""

    @property
    def order(self) -> int:
        """The number of vertices."""
        return len(self.strength)

    @property
    def signed(self) -> bool:
        return bool(self.strength.shape[1] > STRENGTH_COLUMNS)

    @property
    def rows(self) -> Csr32:
        return Csr32(self.indptr, self.indices, self.weights)

    def select(self, vertices: Indices, rows: Csr32, take: Take = _take) -> "Network":
        """Return the network of `vertices`, given the `rows` among them."""
        return Network(*rows, take(self.strength, vertices), self.total, self.null_total)


class CutNetwork(NamedTuple):
    """A graph with weighted vertices, for the kernels that cut it into parts of equal weight.

    The rows are as in `Network`.
    """

    indptr: Offsets
    indices: Indices
    weights: Weights
    vertex_weights: Floats
    """Whole numbers, so that the weight of a part is exact in any order of addition."""

    @property
    def order(self) -> int:
        """The number of vertices."""
        return len(self.vertex_weights)

    @property
    def rows(self) -> Csr32:
        return Csr32(self.indptr, self.indices, self.weights)

    def select(self, vertices: Indices, rows: Csr32, take: Take = _take) -> "CutNetwork":
        """Return the network of `vertices`, given the `rows` among them."""
        return CutNetwork(*rows, take(self.vertex_weights, vertices))


AnyNetwork = TypeVar("AnyNetwork", Network, CutNetwork)


def singletons(order: int) -> Indices:
    """Return the labels that put each vertex in a community of its own."""
    return np.arange(order, dtype=np.uint32)
