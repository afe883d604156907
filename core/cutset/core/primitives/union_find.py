"""A union-find forest, in which a root is its own parent and no vertex comes before its parent."""

import numpy as np

from cutset.core.arrays import Indices
from cutset.core.runtime.intrinsics import prefetch
from cutset.core.runtime.jit import inline, kernel


@inline
def find_root(parent: Indices, vertex: np.uint32) -> np.uint32:
    """Return the root of `vertex` in a union-find forest, halving its path."""
    while parent[vertex] != vertex:
        parent[vertex] = parent[parent[vertex]]
        vertex = parent[vertex]
    return vertex


@inline
def join_trees(parent: Indices, one: np.uint32, other: np.uint32) -> bool:
    """Put two vertices in one tree, under the lower root. Return whether they were apart."""
    one, other = find_root(parent, one), find_root(parent, other)
    parent[max(one, other)] = min(one, other)
    return bool(one != other)


@kernel
def join_ends(parent: Indices, source: Indices, target: Indices) -> None:
    """Join the trees of each edge's ends."""
    for edge in range(source.size):
        if edge + 16 < source.size:
            prefetch(parent, target[edge + 16])
        join_trees(parent, source[edge], target[edge])


@kernel
def flatten(parent: Indices) -> None:
    """Make each vertex's root its parent."""
    for vertex in range(parent.size):
        parent[vertex] = parent[parent[vertex]]


@kernel
def number_trees(parent: Indices) -> int:
    """Replace each parent by the number of its tree, and return how many trees there are."""
    # A parent always precedes its child, so one pass can overwrite parents with numbers.
    count = 0
    for vertex in range(parent.size):
        if parent[vertex] == vertex:
            parent[vertex] = count
            count += 1
        else:
            parent[vertex] = parent[parent[vertex]]
    return count
