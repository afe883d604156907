"""Connected components, within the communities of a partition or of the whole network."""

import numpy as np

from cutset.core.graph.arrays import Indices, Offsets
from cutset.core.runtime.intrinsics import prefetch
from cutset.core.runtime.jit import inline, kernel
from cutset.core.runtime.threads import ALONE, Team
from cutset.core.runtime.work_sharing import exchange


@inline
def find_root(parent: Indices, vertex: np.uint32) -> np.uint32:
    """Return the root of `vertex` in a union-find forest, halving its path."""
    while parent[vertex] != vertex:
        parent[vertex] = parent[parent[vertex]]
        vertex = parent[vertex]
    return vertex


def split_components(
    indptr: Offsets, indices: Indices, labels: Indices, team: Team = ALONE
) -> tuple[Indices, int]:
    """Return each community's connected pieces, numbered by first vertex, and how many there are.

    The rows must be symmetric. With all labels equal, the pieces are the graph's components.
    """
    parent = np.arange(len(labels), dtype=np.uint32)
    team.over_rows(indptr, lambda start, end: _join_rows(indptr, indices, labels, parent, start, end))
    return parent, _number_trees(parent)


@kernel
def _join_rows(
    indptr: Offsets, indices: Indices, labels: Indices, parent: Indices, start: int, end: int
) -> None:
    """Join the trees of the ends of edges inside communities, while other threads do so for other rows."""
    inside = np.empty(256, np.uint32)
    for vertex in range(start, end):
        root, own, last = np.uint32(vertex), labels[vertex], np.uint64(indptr[vertex + 1])
        for first in range(np.uint64(indptr[vertex]), last, np.uint64(inside.size)):
            count = np.uint64(0)
            for entry in range(first, min(first + np.uint64(inside.size), last)):
                prefetch(labels, indices[min(entry + np.uint64(48), np.uint64(indices.size - 1))])
                other = inside[count] = indices[entry]
                count += np.uint64((other < vertex) & (labels[other] == own))
            for place in range(count):
                other = parent[inside[place]]
                while other != root:
                    root, other = find_root(parent, root), find_root(parent, other)
                    low, high = min(root, other), max(root, other)
                    if low == high or exchange(parent, high, high, low):
                        root = other = low


@kernel
def _number_trees(parent: Indices) -> int:
    # A parent always precedes its child, so one sweep can overwrite parents with numbers.
    count = 0
    for vertex in range(parent.size):
        if parent[vertex] == vertex:
            parent[vertex] = count
            count += 1
        else:
            parent[vertex] = parent[parent[vertex]]
    return count
