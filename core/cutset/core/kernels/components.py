"""Connected components, within the communities of a partition or of the whole network."""

import numpy as np

from cutset.core.arrays import Indices, Offsets
from cutset.core.kernels.jit import inline, kernel


@inline
def find_root(parent: Indices, vertex: np.uint32) -> np.uint32:
    """Return the root of `vertex` in a union-find forest, halving its path."""
    while parent[vertex] != vertex:
        parent[vertex] = parent[parent[vertex]]
        vertex = parent[vertex]
    return vertex


@kernel
def split_components(indptr: Offsets, indices: Indices, labels: Indices) -> tuple[Indices, int]:
    """Return each community's connected pieces, numbered by first vertex, and how many there are.

    The rows must be symmetric. With all labels equal, the pieces are the graph's components.
    """
    parent = np.empty(labels.size, np.uint32)
    for vertex in range(labels.size):
        root = np.uint32(vertex)
        parent[vertex] = root
        for entry in range(indptr[vertex], indptr[vertex + 1]):
            other = indices[np.uint64(entry)]
            if other < vertex and labels[other] == labels[vertex]:
                other = find_root(parent, other)
                parent[max(root, other)] = min(root, other)
                root = min(root, other)
    # A parent always precedes its child, so one sweep can overwrite parents with numbers.
    count = 0
    for vertex in range(labels.size):
        if parent[vertex] == vertex:
            parent[vertex] = count
            count += 1
        else:
            parent[vertex] = parent[parent[vertex]]
    return parent, count
