"""Turning a graph's rows into a network for the kernels, or into a SciPy matrix."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import STRENGTH_COLUMNS, Csr, Csr32, Floats, Network, Offsets, Weights

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SIGNS = (1, -1)
"""The order in which the strengths and the sums of a signed graph have its two kinds of edge."""
RowSide = slice | NDArray[np.bool_] | None
"""Selects the vertices that are rows, if the graph is bipartite."""


def as_matrix(rows: Csr | Csr32 | Network) -> csr_array[np.float64, tuple[int, int]]:
    """Return a copy of the rows as a SciPy matrix."""
    from scipy.sparse import csr_array

    index = np.int32 if len(rows.indices) < 2**31 else np.int64
    weights = rows.weights.astype(np.float64) if len(rows.weights) else np.ones(len(rows.indices))
    order = len(rows.indptr) - 1
    return csr_array((weights, rows.indices.astype(index), rows.indptr.astype(index)), shape=(order, order))


def build_network(
    adjacency: Csr, loops: Floats, unit: float, *, directed: bool, row_vertices: int | None, signed: bool
) -> Network:
    """Return the network of a `Graph` that has these fields, with each vertex's real strengths."""
    weights, loops = scaled_weights(adjacency, loops, unit)
    rows = Csr32(adjacency.indptr, adjacency.indices, weights)
    row_side = None if row_vertices is None else slice(row_vertices)
    return network_of_rows(rows, loops, directed, row_side, signed=signed)


def network_of_rows(
    rows: Csr32, loops: Floats, directed: bool, row_side: RowSide, *, signed: bool
) -> Network:
    """Do what `build_network` does, for weights that are in the network's units."""
    if signed:
        strength = np.hstack([_strengths_of_sign(rows, loops, sign, directed, row_side) for sign in SIGNS])
    else:
        strength = _row_strengths(rows, loops, directed, row_side)
    if directed:
        from cutset.core.graph.row_kernels import with_reverse_arcs

        # The kernel adds up the arcs into each vertex as it goes, which suits only weights of one sign.
        rows = with_reverse_arcs(rows, np.zeros((rows.order, 2)) if signed else strength)
    total = total_weight(strength)
    return Network(*rows, strength, total, total)


def total_weight(strength: Floats) -> float:
    """Return `Network.total`, given the real strengths."""
    total = float(np.add.reduce(strength[:, 0]))
    if strength.shape[1] > STRENGTH_COLUMNS:
        total += float(strength[:, STRENGTH_COLUMNS].sum())
    # With no edges every gain is 0 whatever m is, and 1 spares each kernel a division by zero.
    return total or 1.0


def _row_strengths(rows: Csr32, loops: Floats, directed: bool, row_side: RowSide) -> Floats:
    """Return the out- and in-strengths. Those of a directed graph still lack the arcs into each vertex."""
    outgoing, strength = row_sums(rows.indptr, rows.weights), np.zeros((rows.order, 2))
    if directed:
        strength[:, 0], strength[:, 1] = outgoing + loops, loops
    elif row_side is not None:
        strength[:, 1] = outgoing
        strength[row_side, 0], strength[row_side, 1] = outgoing[row_side], 0
    else:
        strength[:, 0] = strength[:, 1] = outgoing / 2 + loops
    return strength


def _strengths_of_sign(rows: Csr32, loops: Floats, sign: int, directed: bool, row_side: RowSide) -> Floats:
    """Return the out- and in-strengths in the edges of one sign."""
    weights = part_of_sign(
        rows.weights if len(rows.weights) else np.ones(len(rows.indices), np.float32), sign
    )
    strength = _row_strengths(rows._replace(weights=weights), part_of_sign(loops, sign), directed, row_side)
    if directed:
        strength[:, 1] += np.bincount(rows.indices, weights, rows.order)
    return strength


def part_of_sign(weights: NDArray[Any], sign: int) -> NDArray[Any]:
    """Return the absolute value of each weight that has this sign, and 0 for the others."""
    part: NDArray[Any] = weights * sign
    np.maximum(part, 0, out=part)
    return part


def heaviest_weight(weights: Floats) -> float:
    """Return the greatest absolute weight, or 0 if there is none."""
    return float(max(weights.max(initial=0), -weights.min(initial=0)))


def scaled_weights(adjacency: Csr, loops: Floats, unit: float) -> tuple[Weights, Floats]:
    """Return the weights of the edges and of the loops, divided by `unit`, the heaviest edge's weight."""
    exact = adjacency.weights
    weights = in_units(exact, unit) if len(exact) and exact.min() < unit else np.empty(0, np.float32)
    return weights, loops_in_units(loops, unit)


def loops_in_units(loops: Floats, unit: float | Floats) -> Floats:
    """Return the weights of the loops, divided by one `unit` or by one for each vertex."""
    scaled = np.zeros(len(loops))
    if loops.any():
        looped = loops != 0
        unit = unit[looped] if isinstance(unit, np.ndarray) else unit
        # A loop is capped at 1e30 units, so that its square is finite. Other edges are negligible beside it.
        scaled[looped] = in_units(np.clip(loops[looped] / 1e30, -unit, unit) * 1e30, unit)
    return scaled


def in_units(weights: Floats, unit: float | Floats) -> Weights:
    """Divide weights by `unit`, and round them to 32 bits but never to zero.

    This halves the memory that kernels read, and removes the last-bit differences between one set of
    weights and a multiple of it. Sums are always in 64 bits.
    """
    rounded, tiny = (
        np.divide(weights, unit, out=np.empty(len(weights), np.float32)),
        np.finfo(np.float32).tiny,
    )
    if rounded.min(initial=1) < tiny:
        np.copysign(np.maximum(np.abs(rounded), tiny), rounded, out=rounded)
    return rounded


def row_sums(indptr: Offsets, weights: NDArray[Any]) -> Floats:
    """Return the weight of each row. Empty `weights` means that every weight is 1."""
    sums = np.diff(indptr).astype(np.float64)
    if len(weights):
        filled = sums > 0
        sums[filled] = np.add.reduceat(weights, indptr[:-1][filled], dtype=np.float64)
    return sums
