"""Connected components of edges that come in blocks, in a union-find forest."""

import numpy as np

from cutset.core.graph.arrays import Indices
from cutset.core.primitives.components import find_root
from cutset.core.runtime.intrinsics import prefetch
from cutset.core.runtime.jit import inline, kernel


@inline
def join_trees(parent: Indices, one: np.uint32, other: np.uint32) -> bool:
    """Put two vertices in one tree, under the lower root. Return whether they were apart."""
    one, other = find_root(parent, one), find_root(parent, other)
    parent[max(one, other)] = min(one, other)
    return bool(one != other)


@kernel
def join_ends(parent: Indices, source: Indices, target: Indices) -> None:
    """Join the trees of each edge's ends. No vertex comes before its parent."""
    for edge in range(source.size):
        if edge + 16 < source.size:
            prefetch(parent, target[edge + 16])
        join_trees(parent, source[edge], target[edge])


@kernel
def flatten(parent: Indices) -> None:
    """Make each vertex's root its parent."""
    for vertex in range(parent.size):
        parent[vertex] = parent[parent[vertex]]
