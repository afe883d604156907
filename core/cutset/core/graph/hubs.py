"""Measuring a graph's hubs, which decide the time of some methods far more than its counts do."""

import math
from dataclasses import replace

import numpy as np

from cutset.core.arrays import Csr, Floats, Network
from cutset.core.graph.graph import Graph, GraphSize

MANY_TWINS = 64
"""Twins are vertices with the same neighbours. Fewer than this cost less to merge than to search for."""
_HUB_DEGREE = 1000
_MOST_HUBS = 64
"""Twins are looked for among the neighbours of this many of the largest hubs."""


def size_with_hubs(graph: Graph) -> GraphSize:
    """Return a graph's size with `largest_degree` and `neighbour_pairs`. Directions are ignored."""
    rows = graph.network if graph.directed else graph.adjacency
    degrees = np.diff(rows.indptr).astype(np.float64)
    largest = int(degrees.max(initial=0))
    if largest >= _HUB_DEGREE:
        hubs, signatures = np.flatnonzero(degrees >= _HUB_DEGREE), _signatures(rows)
        for hub in hubs[np.argsort(-degrees[hubs])[:_MOST_HUBS]]:
            neighbours = rows.indices[rows.indptr[hub] : rows.indptr[hub + 1]]
            twins = np.unique(signatures[neighbours], return_counts=True)[1]
            degrees[hub] -= (twins[twins >= MANY_TWINS] - 1).sum()
    first = graph.row_vertices
    sides = (degrees, degrees) if first is None else (degrees[first:], degrees[:first])
    pairs = [float(np.square(side).sum()) for side in sides]
    return replace(graph.size, largest_degree=largest, neighbour_pairs=pairs)


def _signatures(rows: Csr | Network) -> Floats:
    """Return a number for each vertex, which twins share and other vertices seldom do."""
    filled = np.flatnonzero(np.diff(rows.indptr))
    starts, signatures = rows.indptr[filled], np.zeros(len(rows.indptr) - 1)
    signatures[filled] = np.add.reduceat(rows.indices, starts, dtype=np.uint32)
    mixed = np.bitwise_xor.reduceat(rows.indices, starts)
    signatures[filled] += math.pi * rows.indices[starts] + math.e * mixed
    if len(rows.weights):
        signatures[filled] += np.log(np.maximum.reduceat(rows.weights, starts).clip(1e-30))
    return signatures
