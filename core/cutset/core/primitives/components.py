"""Connected components, within the communities of a partition or of the whole network."""

from functools import partial

import numpy as np

from cutset.core.arrays import Indices, Network, Offsets, Weights, singletons
from cutset.core.primitives.union_find import find_root, number_trees
from cutset.core.runtime.intrinsics import prefetch, weight_at
from cutset.core.runtime.jit import kernel
from cutset.core.runtime.threads import ALONE, Team
from cutset.core.runtime.work_sharing import compare_and_swap

_NO_WEIGHTS = np.empty(0, np.float32)


def split_disconnected(network: Network, labels: Indices, team: Team = ALONE) -> tuple[Indices, int]:
    """Like `split_components`, but only positive entries connect a community."""
    weights = network.weights if network.signed else _NO_WEIGHTS
    return split_components(network.indptr, network.indices, labels, team, weights)


def split_components(
    indptr: Offsets, indices: Indices, labels: Indices, team: Team = ALONE, weights: Weights = _NO_WEIGHTS
) -> tuple[Indices, int]:
    """Label each community's connected components, in order of first vertex, and count them.

    The rows must be symmetric. With all labels equal, these are the components of the whole network.
    If `weights` are given, an entry joins its ends only if its weight is positive.
    """
    parent = singletons(len(labels))
    team.over_rows(indptr, partial(join_rows, indptr, indices, weights, labels, parent))
    return parent, number_trees(parent)


@kernel
def join_rows(
    indptr: Offsets,
    indices: Indices,
    weights: Weights,
    labels: Indices,
    parent: Indices,
    start: int,
    end: int,
) -> None:
    """Join the trees of the ends of edges inside communities, while other threads do so for other rows."""
    # Neighbours in the same community are first collected without a branch, a buffer at a time.
    inside = np.empty(256, np.uint32)
    for vertex in range(start, end):
        root, own, last = np.uint32(vertex), labels[vertex], np.uint64(indptr[vertex + 1])
        for first in range(np.uint64(indptr[vertex]), last, np.uint64(inside.size)):
            count = np.uint64(0)
            for entry in range(first, min(first + np.uint64(inside.size), last)):
                prefetch(labels, indices[min(entry + np.uint64(48), np.uint64(indices.size - 1))])
                other = inside[count] = indices[entry]
                count += np.uint64(
                    (other < vertex) & (labels[other] == own) & (weight_at(weights, entry) > 0)
                )
            for place in range(count):
                other = parent[inside[place]]
                while other != root:
                    root, other = find_root(parent, root), find_root(parent, other)
                    low, high = min(root, other), max(root, other)
                    if low == high or compare_and_swap(parent, high, high, low):
                        root = other = low
