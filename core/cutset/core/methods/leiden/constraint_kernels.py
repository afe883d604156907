"""Forcing a partition to meet limits, at little cost in modularity: merging groups and shifting vertices."""

import numpy as np

from cutset.core.graph.arrays import Flags, Floats, Indices, Network
from cutset.core.primitives.community_weights import IN, LINK, OUT, SIZE, book, expected, gather
from cutset.core.primitives.heaps import sift_down, sift_up
from cutset.core.primitives.size_limits import MEMBERS, PINS, Room, carry, has_room
from cutset.core.runtime.intrinsics import stopped, weight_at
from cutset.core.runtime.jit import kernel

STRANGERS = 4
"""How many groups of about its own strength a group considers besides its neighbours."""
GROWTH = 1.25


@kernel
def best_partners(
    groups: Network, ledger: Floats, room: Room, by_strength: Indices, resolution: float
) -> tuple[Indices, Floats]:
    """Return whom each vertex of a contracted network would best merge with, and the gain or −∞."""
    indptr, indices, weights, strength, total = groups
    partners, gains = np.empty(by_strength.size, np.uint32), np.empty(by_strength.size, np.float64)
    for place in range(by_strength.size):
        own = by_strength[place]
        partners[own], gains[own] = own, -np.inf
        for entry in range(indptr[own], indptr[own + 1] + STRANGERS):
            beyond = entry - indptr[own + 1]
            other = indices[entry] if beyond < 0 else by_strength[(place + beyond + 1) % by_strength.size]
            link = weight_at(weights, entry) if beyond < 0 else 0.0
            gain = link - resolution / total * expected(ledger, other, strength[own, 0], strength[own, 1])
            if other != own and gain > gains[own] and has_room(room, own, other):
                partners[own], gains[own] = other, gain
    return partners, gains


@kernel
def merge_partners(
    groups: Network,
    labels: Indices,
    ledger: Floats,
    room: Room,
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
        swollen = ledger[target, OUT] + ledger[target, IN] > GROWTH * (
            strength[partner, 0] + strength[partner, 1]
        )
        stale = ledger[mover, SIZE] > 1 or swollen
        if merged < quota and not stale and has_room(room, mover, target):
            book(ledger, target, strength[mover, 0], strength[mover, 1], 1.0)
            carry(room, mover, mover, target)
            labels[mover] = target
            merged += 1
    return merged


@kernel
def shift_vertices(
    network: Network, labels: Indices, ledger: Floats, room: Room, size: float, resolution: float, stop: Flags
) -> None:
    """Move unpinned vertices from communities above `size` to those below, until one kind is used up.

    The vertex that is most tied to where it is going, against where it is, moves first, so that a
    community grows or shrinks at its edge. Changes `labels`, `ledger` and `room.held`.
    """
    indptr, indices, weights, strength, total = network
    held, order = room.held, labels.size
    keys, heap, slots = np.empty(order, np.float64), np.empty(order, np.uint32), np.empty(order, np.uint32)
    touched = np.empty(len(ledger) + 1, np.uint32)
    end = needy = 0
    for number in range(order):
        own, pull = labels[number], 0.0
        slots[number] = order
        if held[own, MEMBERS] > size and room.loads[number, PINS] == 0:
            for entry in range(indptr[number], indptr[number + 1]):
                other = labels[indices[entry]]
                pull += weight_at(weights, entry) * (
                    np.int64(held[other, MEMBERS] < size) - np.int64(other == own)
                )
            sift_up(keys, heap, slots, 0, end, pull, number)
            end += 1
    while end and not stopped(stop):
        vertex = heap[0]
        end -= 1
        sift_down(keys, heap, slots, 0, end, 0, keys[end], np.int64(heap[end]))
        slots[vertex] = order
        while needy < len(ledger) and held[needy, MEMBERS] >= size:
            needy += 1
        if needy == len(ledger):
            break
        own = labels[vertex]
        if held[own, MEMBERS] <= size:
            continue
        outgoing, incoming = strength[vertex, 0], strength[vertex, 1]
        count = gather(indptr, indices, weights, vertex, labels, ledger, touched, 0)
        touched[count] = needy
        best, highest = np.uint32(needy), -np.inf
        for slot in range(count + 1):
            other = touched[slot]
            score = ledger[other, LINK] - resolution / total * expected(ledger, other, outgoing, incoming)
            ledger[other, LINK] = 0.0
            if score > highest and held[other, MEMBERS] < size:
                best, highest = other, score
        book(ledger, own, outgoing, incoming, -1.0)
        book(ledger, best, outgoing, incoming, 1.0)
        carry(room, vertex, own, best)
        labels[vertex] = best
        for entry in range(indptr[vertex], indptr[vertex + 1]):
            neighbour = indices[entry]
            at = np.int64(slots[neighbour])
            if at < order:
                pull = keys[at] + weight_at(weights, entry) * (1 + (labels[neighbour] == own))
                sift_up(keys, heap, slots, 0, at, pull, np.int64(neighbour))
