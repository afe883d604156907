"""Kernighan–Lin passes among any number of groups.

One heap holds an upper estimate of each vertex's best gain. A move adjusts its neighbours' estimates in
constant time each, and a vertex's exact best move is worked out only when it reaches the top.
"""

import math

import numpy as np

from cutset.core.arrays import Flags, Floats, Indices, Network
from cutset.core.objectives.gains import IN, LINK, OUT, SIZE, add_vertex, strength_of, volume
from cutset.core.primitives.heaps import pop, sift_down, sift_up
from cutset.core.primitives.neighbour_communities import sum_links
from cutset.core.runtime.intrinsics import stopped, weight_at
from cutset.core.runtime.jit import inline, kernel

_MOVED = 0xFFFFFFFF
_SLACK = 0.01
"""In a large network, a move is still made if its gain is this share below its estimate.

Every move changes all gains a little. Without this margin, each would send many vertices of equal gain back
into the heap.
"""
_MAX_REQUEUES = 16
"""How often a vertex may re-enter the heap in a pass. Without a limit a hub costs its degree squared."""


@inline
def _best_move(
    network: Network,
    labels: Indices,
    totals: Floats,
    penalty: float,
    vertex: np.uint32,
    spare: np.uint32,
    touched: Indices,
) -> tuple[float, np.uint32]:
    """Return the best gain times m, and the group: a neighbour's or `spare`. `touched` is scratch."""
    indptr, indices, weights = network.indptr, network.indices, network.weights
    touched[0] = spare
    found = sum_links(indptr, indices, weights, vertex, labels, totals, touched, np.int64(1))
    own, strength = labels[vertex], strength_of(network.strength, vertex)
    # This is the score of `objectives.gains`, a term at a time. `null_product` rounds differently, and since
    # round-off orders the many moves that tie, calling it would change the labels that a seed gives.
    outgoing, incoming = penalty * strength[0], penalty * strength[1]
    staying = totals[own, LINK] - outgoing * (totals[own, IN] - strength[1])
    staying -= incoming * (totals[own, OUT] - strength[0])
    best, target = -math.inf, own
    for position in range(found):
        group = touched[position]
        score = totals[group, LINK] - outgoing * totals[group, IN] - incoming * totals[group, OUT]
        totals[group, LINK] = 0
        if score > best and group != own:
            best, target = score, group
    return best - staying, target


@inline
def _move(strength: Floats, labels: Indices, totals: Floats, vertex: np.uint32, target: np.uint32) -> None:
    add_vertex(totals, labels[vertex], strength_of(strength, vertex), -1.0)
    add_vertex(totals, target, strength_of(strength, vertex), 1.0)
    labels[vertex] = target


@kernel
def multiway_pass(
    network: Network,
    labels: Indices,
    totals: Floats,
    spares: Indices,
    keep_count: bool,
    penalty: float,
    patience: int,
    round_off: float,
    flag: Flags,
) -> float:
    """Make one pass, leave `labels` and `totals` at its best state, and return the gain times m.

    A vertex may join a neighbour's group, or the current one of `spares`. With `keep_count` no group is
    emptied and there is one spare, the lightest group. Otherwise the spares are empty groups, used in turn.
    The pass ends when every vertex has moved, or `patience` looks at the heap after its best state.
    """
    indptr, indices, weights, strength = network.indptr, network.indices, network.weights, network.strength
    order = labels.size
    slack = _SLACK if order > patience else 0.0
    touched = np.empty(len(totals) + 2, np.uint32)
    keys, members, slots = np.empty(order), np.empty(order, np.uint32), np.empty(order, np.uint32)
    requeues = np.zeros(order, np.uint8)
    end = 0
    for position in range(order):
        vertex = np.uint32(position)
        degree = volume(strength_of(strength, vertex))
        if degree > 0 and not stopped(flag):
            gain, target = _best_move(network, labels, totals, penalty, vertex, spares[0], touched)
            # A vertex with no other group to join gets the key of losing all its edges.
            keys[end] = -degree if target == labels[vertex] else gain
            members[end] = vertex
            end += 1
    for at in range(end - 1, -1, -1):
        sift_down(keys, members, slots, 0, end, at, keys[at], np.int64(members[at]))

    moves = np.empty((order, 2), np.uint32)
    gained, best, steps, kept, opened, idle = 0.0, 0.0, 0, 0, 0, 0
    while end > 0 and idle < patience and not stopped(flag):
        idle += 1
        vertex = members[0]
        source, spare = labels[vertex], spares[opened]
        gain, target = _best_move(network, labels, totals, penalty, vertex, spare, touched)
        may_leave = totals[source, SIZE] > 1 or (totals[target, SIZE] > 0 and not keep_count)
        movable = target != source and may_leave
        below_estimate = gain < keys[0] - slack * abs(keys[0]) - round_off
        if movable and below_estimate and requeues[vertex] < _MAX_REQUEUES:
            sift_down(keys, members, slots, 0, end, 0, gain, np.int64(vertex))
            if members[0] != vertex:
                requeues[vertex] += 1
                # A move that gains is only postponed, so it does not count against the patience.
                idle -= gain > round_off
                continue
        gave_up = below_estimate and gain < 0 and requeues[vertex] == _MAX_REQUEUES
        pop(keys, members, slots, 0, end)
        end -= 1
        slots[vertex] = _MOVED
        if gave_up or not movable:
            continue
        if target == spare and opened + 1 < spares.size:
            opened += 1
        _move(strength, labels, totals, vertex, target)
        moves[steps, 0], moves[steps, 1] = vertex, source
        steps += 1
        gained += gain
        if gained > best + round_off:
            best, kept, idle = gained, steps, 0
        for entry in range(indptr[vertex], indptr[vertex + 1]):
            other = indices[np.uint64(entry)]
            slot = slots[other]
            if slot != _MOVED:
                weight, at_slot, member = weight_at(weights, entry), np.int64(slot), np.int64(other)
                if labels[other] == target:
                    sift_down(keys, members, slots, 0, end, at_slot, keys[slot] - weight, member)
                else:
                    key_increase = 2 * weight if labels[other] == source else weight
                    sift_up(keys, members, slots, 0, at_slot, keys[slot] + key_increase, member)
    for step in range(steps - 1, kept - 1, -1):
        _move(strength, labels, totals, moves[step, 0], moves[step, 1])
    return best
