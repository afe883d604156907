"""Forcing a partition to meet limits, at little cost in quality: merging groups and shifting vertices."""

import numpy as np

from cutset.core.arrays import Flags, Floats, Indices, Network
from cutset.core.objectives.gains import (
    LINK,
    SIZE,
    add_vertex,
    community_volume,
    is_signed,
    move_vertex,
    null_product,
    strength_of,
    volume,
)
from cutset.core.primitives.heaps import pop, sift_up
from cutset.core.primitives.neighbour_communities import list_if_unlinked, sum_links
from cutset.core.primitives.size_limits import MEMBERS, PINS, SizeLimits, may_join, move_load
from cutset.core.runtime.intrinsics import stopped, weight_at
from cutset.core.runtime.jit import inline, kernel

NON_NEIGHBOURS = 4
"""How many groups of about its own volume a group considers besides its neighbours."""
STALE_GROWTH = 1.25
"""Once a partner's group has grown by this factor, the gain of merging with it is out of date."""


@kernel
def best_partners(
    groups: Network, totals: Floats, limits: SizeLimits, by_volume: Indices, penalty: float
) -> tuple[Indices, Floats]:
    """Return the best partner to merge with for each vertex of a contracted network, and the gain or −∞."""
    indptr, indices, weights, strength, _, _ = groups
    partners, gains = np.empty(by_volume.size, np.uint32), np.empty(by_volume.size, np.float64)
    for place in range(by_volume.size):
        own = by_volume[place]
        partners[own], gains[own] = own, -np.inf
        for entry in range(indptr[own], indptr[own + 1] + NON_NEIGHBOURS):
            beyond = entry - indptr[own + 1]
            other = indices[entry] if beyond < 0 else by_volume[(place + beyond + 1) % by_volume.size]
            link = weight_at(weights, entry) if beyond < 0 else _negative_link(groups, own, other)
            gain = link - penalty * null_product(totals, other, strength_of(strength, own))
            if other != own and gain > gains[own] and may_join(limits, own, other):
                partners[own], gains[own] = other, gain
    return partners, gains


@inline
def _negative_link(groups: Network, own: np.uint32, other: np.uint32) -> float:
    """Return the link between two groups if it is negative, and else 0.

    A group that is tried for its volume may also be a neighbour, and would look too good without this.
    """
    if is_signed(groups.strength):
        for entry in range(groups.indptr[own], groups.indptr[own + 1]):
            if groups.indices[entry] == other:
                return min(weight_at(groups.weights, entry), 0.0)
    return 0.0


@kernel
def merge_partners(
    groups: Network,
    labels: Indices,
    totals: Floats,
    limits: SizeLimits,
    movers: Indices,
    partners: Indices,
    quota: int,
) -> int:
    """Merge `movers`, in turn, into their partners, up to `quota` of them. Return how many were.

    `labels` start as 0..n−1. A mover waits if its gain is out of date: if it has grown, or if its
    partner's group has grown much.
    """
    strength, merged = groups.strength, 0
    for mover in movers:
        partner = partners[mover]
        target = labels[partner]
        grown = community_volume(totals, target) > STALE_GROWTH * volume(strength_of(strength, partner))
        stale = totals[mover, SIZE] > 1 or grown
        if merged < quota and not stale and may_join(limits, mover, target):
            add_vertex(totals, target, strength_of(strength, mover), 1.0)
            move_load(limits, mover, mover, target)
            labels[mover] = target
            merged += 1
    return merged


@kernel
def shift_vertices(
    network: Network,
    labels: Indices,
    totals: Floats,
    limits: SizeLimits,
    size: float,
    penalty: float,
    stop: Flags,
) -> None:
    """Move unpinned vertices from communities above `size` to those below, until one kind is used up.

    The vertex with the most weight to undersized communities, less that to its own, moves first. So a
    community grows or shrinks at its boundary. Changes `labels`, `totals` and `limits.community_loads`.
    """
    indptr, indices, weights, strength, _, _ = network
    held, order = limits.community_loads, labels.size
    keys, heap, slots = np.empty(order, np.float64), np.empty(order, np.uint32), np.empty(order, np.uint32)
    touched = np.empty(len(totals) + 1, np.uint32)
    end = undersized = 0
    for number in range(order):
        own, attraction = labels[number], 0.0
        slots[number] = order
        if held[own, MEMBERS] > size and limits.vertex_loads[number, PINS] == 0:
            for entry in range(indptr[number], indptr[number + 1]):
                other = labels[indices[entry]]
                attraction += weight_at(weights, entry) * (
                    np.int64(held[other, MEMBERS] < size) - np.int64(other == own)
                )
            sift_up(keys, heap, slots, 0, end, attraction, number)
            end += 1
    while end and not stopped(stop):
        vertex = pop(keys, heap, slots, 0, end)
        end -= 1
        slots[vertex] = order
        while undersized < len(totals) and held[undersized, MEMBERS] >= size:
            undersized += 1
        if undersized == len(totals):
            break
        own = labels[vertex]
        if held[own, MEMBERS] <= size:
            continue
        own_strength = strength_of(strength, vertex)
        count = sum_links(indptr, indices, weights, vertex, labels, totals, touched, np.int64(0))
        count = list_if_unlinked(totals, touched, count, np.uint32(undersized))
        best, highest = np.uint32(undersized), -np.inf
        for slot in range(count):
            other = touched[slot]
            score = totals[other, LINK] - penalty * null_product(totals, other, own_strength)
            totals[other, LINK] = 0.0
            if score > highest and held[other, MEMBERS] < size:
                best, highest = other, score
        move_vertex(labels, totals, vertex, own_strength, best)
        move_load(limits, vertex, own, best)
        for entry in range(indptr[vertex], indptr[vertex + 1]):
            neighbour = indices[entry]
            at = np.int64(slots[neighbour])
            # A key in the heap can only rise, so a negative edge leaves it as it is.
            if at < order and weight_at(weights, entry) > 0:
                attraction = keys[at] + weight_at(weights, entry) * (1 + (labels[neighbour] == own))
                sift_up(keys, heap, slots, 0, at, attraction, np.int64(neighbour))
