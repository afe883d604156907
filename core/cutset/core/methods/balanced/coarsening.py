"""Choosing what to contract for a balanced cut, and carrying a cut back to the finer network.

In every `cut_` module a network's `strength[:, WEIGHT]` holds its vertex weights. They are whole numbers,
so that the loads of parts are exact in any order of addition.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from cutset.core.graph.arrays import Flags, Indices, Network
from cutset.core.primitives.community_weights import LINK, gather
from cutset.core.primitives.contraction import fill_coarse_rows, group
from cutset.core.runtime.intrinsics import Random, random_below, stopped
from cutset.core.runtime.jit import kernel

signed = cast(Callable[[Any], int], np.int64)
"""Gives a literal or an unsigned index the one integer type that kernels are compiled for."""

WEIGHT = 0
GROWTH = 6.0
"""A cluster weighs at most this many of its level's mean vertices."""
STALLED = 0.9
"""Coarsening ends when a level would keep this share of the vertices."""
_RUN, _WINDOW = 16, 1024
"""Runs of consecutive vertices are visited in random order within windows of runs, to stay in cache."""
_NONE = 0xFFFFFFFF


@kernel
def contract_serially(network: Network, labels: Indices, count: int) -> Network:
    """Return what `contract` does, to a kernel."""
    vertices = np.empty(labels.size, np.uint32)
    for vertex in range(labels.size):
        vertices[vertex] = vertex
    starts, members = group(labels, count, vertices)
    bound = min(len(network.indices), count * count)
    indptr = np.zeros(count + 1, np.int64)
    indices, weights = np.empty(bound + 1, np.uint32), np.empty(bound + 1, np.float32)
    strength = np.zeros((count, 2))
    coarse = Network(indptr, indices, weights, strength, 1.0)
    fill_coarse_rows(network, labels, starts, members, signed(0), np.zeros((count, 1)), coarse)
    return Network(indptr, indices[: indptr[count]], weights[: indptr[count]], strength, 1.0)


@kernel
def cluster(
    network: Network, fences: Indices, heaviest: float, state: Random, flag: Flags
) -> tuple[Indices, int]:
    """Group the vertices into small clusters of at most `heaviest`. Return their labels, and how many.

    A vertex that is still alone joins the cluster to which it has most edge weight for that cluster's own
    weight. Vertices with different `fences`, if there are any, stay apart.
    """
    indptr, indices, weights, strength, _ = network
    order = strength.shape[0]
    labels, visits = np.empty(order, np.uint32), np.empty(order, np.uint32)
    touched, alone = np.empty(order + 1, np.uint32), np.empty(order, np.uint8)
    ledger = np.empty((order, 2))
    for place in range(order):
        labels[place], alone[place] = place, 1
        ledger[place, LINK], ledger[place, 1] = 0.0, strength[place, WEIGHT]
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
        own = ledger[vertex, 1]
        best, best_link, best_weight = vertex, 0.0, 1.0
        for slot in range(gather(indptr, indices, weights, vertex, labels, ledger, touched, signed(0))):
            other = touched[slot]
            link, weight = ledger[other, LINK], ledger[other, 1]
            ledger[other, LINK] = 0.0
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
            ledger[best, 1] += own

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
                or ledger[other, 1] + ledger[vertex, 1] > heaviest
                or (fences.size and fences[other] != fences[vertex])
            ):
                touched[hub] = vertex
            else:
                labels[vertex] = other
                ledger[other, 1] += ledger[vertex, 1]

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
