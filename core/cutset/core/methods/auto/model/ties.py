"""What the block model knows of the graph: each vertex's ties, and their sums for each community.

A *tie* is an edge between two vertices, so loops are left out. Positive ties are the first layer of each
table. A signed graph has a second layer, with the absolute weights of its negative ties.
"""

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Csr32, Floats, Indices, Offsets
from cutset.core.runtime.intrinsics import prefetch, weight_at
from cutset.core.runtime.jit import kernel

Ties = NDArray[np.float32]
"""Indexed by vertex, layer and column."""

OUT, IN = 0, 1
"""The weight of the ties that leave a vertex, and that enter it. An undirected tie is half of each."""
INSIDE = 2
"""The weight of the ties to the vertex's own community."""
DISPERSION, INSIDE_DISPERSION = 3, 4
"""Σw² / Σw over all the ties, and over those. Divided by it, weights in any unit vary as counts do."""

# The sums for a community have the first three columns too.
SQUARES, INSIDE_SQUARES = 3, 4
"""Σw² over its members' ties, and over those inside it."""
SELF_PRODUCT, INSIDE_SPREAD, SIZE = 5, 6, 7
"""Σ out · in, which a null model would spend on loops, Σ inside² / degree, and the number of members."""


def allocate_ties(vertices: int, *, signed: bool) -> Ties:
    return np.zeros((vertices, 1 + signed, INSIDE_DISPERSION + 1), np.float32)


def allocate_sums(count: int, layers: int) -> Floats:
    return np.zeros((count, layers, SIZE + 1))


def count_roles(ties: Ties) -> Offsets:
    """Return how many vertices have no ties, only ties that leave, only ties that enter, and both."""
    leaves, enters = ties[:, :, OUT].any(axis=1), ties[:, :, IN].any(axis=1)
    return np.bincount(leaves + 2 * enters, minlength=4)


def possible_pairs(roles: Offsets) -> float:
    """Return how many pairs of vertices could be tied. Two rows of a bipartite graph, say, could not."""
    _, senders, receivers, both = roles.tolist()
    return float(max(both * (both - 1) / 2 + both * (senders + receivers) + senders * receivers, 1))


@kernel
def weigh_ties(rows: Csr32, strength: Floats, ties: Ties, start: int, end: int) -> None:
    """Fill the columns that do not depend on the partition, for a range of rows.

    The rows are symmetric, so direction comes from the null model's `strength`. Negative ties count as
    undirected, as do all under a null model that ignores direction.
    """
    indptr, _, weights = rows
    for row in range(start, end):
        for layer in range(ties.shape[1]):
            # Rows without weights have no negative tie, though the graph's loops may be negative.
            degree = squares = 0.0 if layer else float(indptr[row + 1] - indptr[row])
            if weights.size:
                degree = squares = 0.0
                for entry in range(indptr[row], indptr[row + 1]):
                    weight = max(weight_at(weights, entry) * (1 - 2 * layer), 0.0)
                    degree += weight
                    squares += weight * weight
            # A loop adds as much to both strengths, so it cancels here.
            surplus = 0.0 if layer or strength.shape[1] == 1 else strength[row, 0] - strength[row, 1]
            surplus = min(max(surplus, -degree), degree)
            ties[row, layer, OUT], ties[row, layer, IN] = (degree + surplus) / 2, (degree - surplus) / 2
            ties[row, layer, DISPERSION] = squares / degree if degree else 0.0


@kernel
def weigh_inside(rows: Csr32, first: int, labels: Indices, ties: Ties, start: int, end: int) -> None:
    """Fill `INSIDE` and its dispersion for a range of rows, of which row 0 is that of the vertex `first`."""
    indptr, indices, weights = rows
    for layer in range(ties.shape[1]):
        for row in range(start, end):
            own, inside, squares = labels[first + row], 0.0, 0.0
            for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                if entry + np.uint64(48) < np.uint64(indices.size):
                    prefetch(labels, indices[entry + np.uint64(48)])
                weight = max(weight_at(weights, entry) * (1 - 2 * layer), 0.0)
                weight *= labels[indices[entry]] == own
                inside += weight
                squares += weight * weight
            ties[row, layer, INSIDE] = inside
            ties[row, layer, INSIDE_DISPERSION] = squares / inside if inside else 0.0


@kernel
def add_ties(ties: Ties, labels: Indices, sums: Floats) -> None:
    """Add some vertices' ties to the sums of the communities in `labels`, which are those vertices' own."""
    for row in range(len(ties)):
        own = labels[row]
        for layer in range(ties.shape[1]):
            leaving, entering = np.float64(ties[row, layer, OUT]), np.float64(ties[row, layer, IN])
            sums[own, layer, OUT] += leaving
            sums[own, layer, IN] += entering
            inside = np.float64(ties[row, layer, INSIDE])
            sums[own, layer, INSIDE] += inside
            sums[own, layer, INSIDE_SQUARES] += inside * ties[row, layer, INSIDE_DISPERSION]
            sums[own, layer, SQUARES] += (leaving + entering) * ties[row, layer, DISPERSION]
            sums[own, layer, SELF_PRODUCT] += leaving * entering
            sums[own, layer, INSIDE_SPREAD] += inside * inside / (leaving + entering) if inside else 0.0
            sums[own, layer, SIZE] += 1
