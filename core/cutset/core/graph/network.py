"""Making the kernels' view of a graph."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cutset.core.graph.arrays import Csr, Floats, Network, Offsets

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from cutset.core.graph.graph import Graph


def as_matrix(rows: Csr | Network) -> csr_array[np.float64, tuple[int, int]]:
    """Return a copy of the rows as a SciPy matrix."""
    from scipy.sparse import csr_array

    index = np.int32 if len(rows.indices) < 2**31 else np.int64
    weights = rows.weights.astype(np.float64) if len(rows.weights) else np.ones(len(rows.indices))
    order = len(rows.indptr) - 1
    return csr_array((weights, rows.indices.astype(index), rows.indptr.astype(index)), shape=(order, order))


def build_network(graph: Graph) -> Network:
    """Return the graph's network, with its heaviest edge scaled to 1.

    Scaling and rounding to 32 bits halves the memory that kernels read, and wipes out the last-bit
    differences between one set of weights and a multiple of it. Sums are always in 64 bits.
    """
    indptr, indices, _ = graph.adjacency
    _, weights, loops = scaled_weights(graph)
    outgoing = row_sums(indptr, weights)
    strength = np.zeros((graph.order, 2))
    if graph.directed:
        from cutset.core.graph.arc_kernels import add_reverse_arcs

        strength[:, 0], strength[:, 1] = outgoing + loops, loops
        room = 2 * len(indices)
        both = Network(
            np.zeros_like(indptr), np.empty(room, np.uint32), np.empty(room, np.float32), strength, 0.0
        )
        add_reverse_arcs(indptr, indices, weights, both)
        indptr, indices, weights = (
            both.indptr,
            both.indices[: both.indptr[-1]],
            both.weights[: both.indptr[-1]],
        )
    elif graph.row_vertices is not None:
        rows = graph.row_vertices
        strength[:rows, 0], strength[rows:, 1] = outgoing[:rows], outgoing[rows:]
    else:
        strength[:, 0] = strength[:, 1] = outgoing / 2 + loops
    # With no edges every gain is 0 whatever m is, and 1 spares each kernel a division by zero.
    return Network(indptr, indices, weights, strength, float(strength[:, 0].sum()) or 1.0)


def scaled_weights(graph: Graph) -> tuple[float, NDArray[np.float32], Floats]:
    """Return the weight of the heaviest edge, and the edges' and loops' weights as shares of it."""
    exact = graph.adjacency.weights
    scale = exact.max() if len(exact) else 1.0
    weights = as_shares(exact, scale) if len(exact) and exact.min() < scale else np.empty(0, np.float32)
    loops = np.zeros(graph.order)
    if graph.loops.any():
        # Beside a loop this heavy the other edges count for nothing, and squares of it stay finite.
        looped = graph.loops > 0
        loops[looped] = as_shares(np.minimum(graph.loops[looped] / 1e30, scale) * 1e30, scale)
    return float(scale), weights, loops


def as_shares(weights: Floats, scale: float) -> NDArray[np.float32]:
    rounded = np.divide(weights, scale, out=np.empty(len(weights), np.float32))
    return np.maximum(rounded, np.finfo(np.float32).tiny, out=rounded)


def row_sums(indptr: Offsets, weights: NDArray[Any]) -> Floats:
    sums = np.diff(indptr).astype(np.float64)
    if len(weights):
        filled = sums > 0
        sums[filled] = np.add.reduceat(weights, indptr[:-1][filled], dtype=np.float64)
    return sums
