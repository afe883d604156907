"""Coarsening: clustering the vertices, contracting the clusters, and projecting a partition back."""

import numpy as np

from cutset.core.arrays import CutNetwork, Flags, Indices
from cutset.core.methods.balanced.casts import int64
from cutset.core.objectives.gains import LINK
from cutset.core.primitives.contraction import contract_range_in_kernel, contract_rows, group_by_label
from cutset.core.primitives.neighbour_communities import sum_links
from cutset.core.runtime.intrinsics import Random, random_below, stopped
from cutset.core.runtime.jit import kernel

MAX_CLUSTER_GROWTH = 6.0
"""A cluster weighs at most this many times its level's mean vertex."""
STALLED_SHARE = 0.9
"""Coarsening ends when a level would keep this share of the vertices."""
_RUN, _WINDOW = 16, 1024
"""Vertices are visited in runs of consecutive ones, shuffled within windows of runs, to stay in cache."""
_NONE = 0xFFFFFFFF
_SMALL_ENTRIES = 200_000
"""Below this, the Python around a contraction costs more than its huge pages save."""


def contract_clusters(network: CutNetwork, labels: Indices, count: int) -> CutNetwork:
    """Return the network in which each of `count` clusters is one vertex."""
    if len(network.indices) < _SMALL_ENTRIES:
        return contract_in_kernel(network, labels, count)
    vertex_weights = np.bincount(labels, network.vertex_weights, count).astype(np.float64, copy=False)
    return CutNetwork(*contract_rows(network.rows, labels, count), vertex_weights)


@kernel
def contract_in_kernel(network: CutNetwork, labels: Indices, count: int) -> CutNetwork:
    """Return what `contract_clusters` does, without a call to Python."""
    vertices, vertex_weights = np.empty(labels.size, np.uint32), np.zeros(count)
    for vertex in range(labels.size):
        vertices[vertex] = vertex
        vertex_weights[labels[vertex]] += network.vertex_weights[vertex]
    starts, members = group_by_label(labels, count, vertices)
    indptr, indices, weights = contract_range_in_kernel(
        network.indptr, network.indices, network.weights, labels, starts, members, int64(0), count
    )
    return CutNetwork(indptr, indices[: indptr[count]], weights[: indptr[count]], vertex_weights)


@kernel
def cluster(
    network: CutNetwork, groups: Indices, max_weight: float, state: Random, flag: Flags
) -> tuple[Indices, int]:
    """Group the vertices into small clusters of at most `max_weight`. Return their labels and their count.

    A vertex that is still alone joins the cluster with the highest ratio of edge weight to that cluster's own
    weight. If `groups` is not empty, a cluster holds vertices of only one group.
    """
    indptr, indices, weights, vertex_weights = network
    order = vertex_weights.size
    labels, visit_order = np.empty(order, np.uint32), np.empty(order, np.uint32)
    touched, alone = np.empty(order + 1, np.uint32), np.empty(order, np.uint8)
    totals = np.empty((order, 2))
    for position in range(order):
        labels[position], alone[position] = position, 1
        totals[position, LINK], totals[position, 1] = 0.0, vertex_weights[position]
    runs, filled = (order + _RUN - 1) // _RUN, 0
    for run in range(runs):
        swapped = run - random_below(state, run % _WINDOW + 1)
        touched[run] = touched[swapped]
        touched[swapped] = run * _RUN
    for run in range(runs):
        for position in range(touched[run], min(touched[run] + _RUN, order)):
            visit_order[np.uint64(filled)] = position
            filled += 1
    unclustered = 0
    for position in range(order):
        vertex = visit_order[position]
        if not alone[vertex]:
            continue
        if stopped(flag):
            break
        own = totals[vertex, 1]
        best, best_link, best_weight = vertex, 0.0, 1.0
        for slot in range(sum_links(indptr, indices, weights, vertex, labels, totals, touched, int64(0))):
            other = touched[slot]
            link, weight = totals[other, LINK], totals[other, 1]
            totals[other, LINK] = 0.0
            if groups.size and groups[other] != groups[vertex]:
                continue
            better = (link * best_weight > best_link * weight) & (own + weight <= max_weight)
            best = other if better else best
            best_link = link if better else best_link
            best_weight = weight if better else best_weight
        if best == vertex:
            visit_order[unclustered] = vertex
            unclustered += 1
        else:
            labels[vertex], alone[vertex], alone[best] = best, 0, 0
            totals[best, 1] += own

    # Two-hop clustering: if many vertices are still alone, join those whose heaviest edge leads to the same
    # cluster. Nothing else shrinks the leaves of a full hub, or vertices without edges.
    if 4 * unclustered > order:
        for slot in range(order + 1):
            touched[slot] = _NONE
        for position in range(unclustered):
            vertex = visit_order[position]
            if not alone[vertex]:
                continue
            hub, strongest = int64(order), 0.0
            for entry in range(indptr[vertex], indptr[vertex + 1]):
                link = weights[entry] if weights.size else 1.0
                if link > strongest:
                    hub, strongest = int64(labels[indices[entry]]), link
            other = touched[hub]
            if (
                other == _NONE
                or totals[other, 1] + totals[vertex, 1] > max_weight
                or (groups.size and groups[other] != groups[vertex])
            ):
                touched[hub] = vertex
            else:
                labels[vertex] = other
                totals[other, 1] += totals[vertex, 1]

    count = 0
    for position in range(order):
        touched[position] = count
        count += labels[position] == position
    for position in range(order):
        labels[position] = touched[labels[position]]
    return labels, count


@kernel
def project(clusters: Indices, labels: Indices, boundary: Flags) -> tuple[Indices, Flags]:
    """Return the labels and the boundary of the finer level, given those of its `clusters`."""
    finer_labels, finer_boundary = np.empty(clusters.size, np.uint32), np.empty(clusters.size, np.uint8)
    for vertex in range(clusters.size):
        finer_labels[vertex], finer_boundary[vertex] = labels[clusters[vertex]], boundary[clusters[vertex]]
    return finer_labels, finer_boundary
