"""Choosing what to contract for a balanced cut, and carrying a cut back to the finer network."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from cutset.core.graph.arrays import CutNetwork, Flags, Indices
from cutset.core.objectives.gains import LINK
from cutset.core.primitives.contraction import contract_range_in_kernel, contract_rows, group_by_label
from cutset.core.primitives.neighbour_communities import sum_links
from cutset.core.runtime.intrinsics import Random, random_below, stopped
from cutset.core.runtime.jit import kernel

signed = cast(Callable[[Any], int], np.int64)
"""Gives a literal or an unsigned index the one integer type that kernels are compiled for."""

GROWTH = 6.0
"""A cluster weighs at most this many of its level's mean vertices."""
STALLED = 0.9
"""Coarsening ends when a level would keep this share of the vertices."""
_RUN, _WINDOW = 16, 1024
"""Runs of consecutive vertices are visited in random order within windows of runs, to stay in cache."""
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
        network.indptr, network.indices, network.weights, labels, starts, members, signed(0), count
    )
    return CutNetwork(indptr, indices[: indptr[count]], weights[: indptr[count]], vertex_weights)


@kernel
def cluster(
    network: CutNetwork, fences: Indices, heaviest: float, state: Random, flag: Flags
) -> tuple[Indices, int]:
    """Group the vertices into small clusters of at most `heaviest`. Return their labels, and how many.

    A vertex that is still alone joins the cluster to which it has most edge weight for that cluster's own
    weight. Vertices with different `fences`, if there are any, stay apart.
    """
    indptr, indices, weights, vertex_weights = network
    order = vertex_weights.size
    labels, visits = np.empty(order, np.uint32), np.empty(order, np.uint32)
    touched, alone = np.empty(order + 1, np.uint32), np.empty(order, np.uint8)
    totals = np.empty((order, 2))
    for place in range(order):
        labels[place], alone[place] = place, 1
        totals[place, LINK], totals[place, 1] = 0.0, vertex_weights[place]
    runs, filled = (order + _RUN - 1) // _RUN, 0
    for run in range(runs):
        swapped = run - random_below(state, run % _WINDOW + 1)
        touched[run] = touched[swapped]
        touched[swapped] = run * _RUN
    for run in range(runs):
        for place in range(touched[run], min(touched[run] + _RUN, order)):
            visits[np.uint64(filled)] = place
            filled += 1
    left = 0
    for place in range(order):
        vertex = visits[place]
        if not alone[vertex]:
            continue
        if stopped(flag):
            break
        own = totals[vertex, 1]
        best, best_link, best_weight = vertex, 0.0, 1.0
        for slot in range(sum_links(indptr, indices, weights, vertex, labels, totals, touched, signed(0))):
            other = touched[slot]
            link, weight = totals[other, LINK], totals[other, 1]
            totals[other, LINK] = 0.0
            if fences.size and fences[other] != fences[vertex]:
                continue
            better = (link * best_weight > best_link * weight) & (own + weight <= heaviest)
            best = other if better else best
            best_link = link if better else best_link
            best_weight = weight if better else best_weight
        if best == vertex:
            visits[left] = vertex
            left += 1
        else:
            labels[vertex], alone[vertex], alone[best] = best, 0, 0
            totals[best, 1] += own

    # The leaves of a full hub, and vertices without edges, can only be grouped with each other.
    if 4 * left > order:
        for slot in range(order + 1):
            touched[slot] = _NONE
        for place in range(left):
            vertex = visits[place]
            if not alone[vertex]:
                continue
            hub, strongest = signed(order), 0.0
            for entry in range(indptr[vertex], indptr[vertex + 1]):
                link = weights[entry] if weights.size else 1.0
                if link > strongest:
                    hub, strongest = signed(labels[indices[entry]]), link
            other = touched[hub]
            if (
                other == _NONE
                or totals[other, 1] + totals[vertex, 1] > heaviest
                or (fences.size and fences[other] != fences[vertex])
            ):
                touched[hub] = vertex
            else:
                labels[vertex] = other
                totals[other, 1] += totals[vertex, 1]

    count = 0
    for place in range(order):
        touched[place] = count
        count += labels[place] == place
    for place in range(order):
        labels[place] = touched[labels[place]]
    return labels, count


@kernel
def project(clusters: Indices, labels: Indices, border: Flags) -> tuple[Indices, Flags]:
    """Return the labels and the border of the network whose `clusters` have these."""
    finer_labels, finer_border = np.empty(clusters.size, np.uint32), np.empty(clusters.size, np.uint8)
    for vertex in range(clusters.size):
        finer_labels[vertex], finer_border[vertex] = labels[clusters[vertex]], border[clusters[vertex]]
    return finer_labels, finer_border
