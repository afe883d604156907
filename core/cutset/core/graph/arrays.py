"""Array types shared by the drivers and the kernels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.uint32]
"""Vertex positions or community labels. Unsigned, so that kernels skip negative-index handling."""
Offsets = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.uint8]


class Csr(NamedTuple):
    """Sparse rows with sorted columns and no diagonal. Empty `weights` means that every weight is 1."""

    indptr: Offsets
    indices: Indices
    weights: Floats


class Network(NamedTuple):
    """A graph as the modularity kernels see it.

    The rows are symmetric and hold no loops: entry (u, v) is the weight between u and v in either
    direction. Empty `weights` means that every weight is 1. `strength[v]` is v's out- and in-strength
    in the *whole* graph, loops included (half the degree each, if undirected), and `total` is the whole
    graph's m. Undirected, directed and bipartite modularity are then one formula,

        Q = Σ_c (internal_c − γ · out_c · in_c / m) / m,

    and it still holds, up to a constant, on a contracted network or an induced part of one.
    """

    indptr: Offsets
    indices: Indices
    weights: NDArray[np.float32]
    strength: Floats
    total: float

    @property
    def order(self) -> int:
        """The number of vertices."""
        return len(self.strength)
