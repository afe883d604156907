"""Kernighan–Lin passes among any number of groups.

One heap holds an upper estimate of each vertex's best gain. A move adjusts its neighbours' estimates in
constant time each, and a vertex's exact best move is worked out only when it reaches the top.
"""

import math

import numpy as np

from cutset.core.arrays import Flags, Floats, Indices, Network, Offsets
from cutset.core.primitives.heaps import Position, sift_down, sift_up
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
    sums: Floats,
    penalty: float,
    vertex: Position,
    spare: Position,
    links: Floats,
    touched: Indices,
) -> tuple[float, Position]:
    """Return the best gain times m, and the group: a neighbour's or `spare`. `links` is zeroed scratch."""
    indptr, indices, weights = network.indptr, network.indices, network.weights
    touched[0] = spare
    found = np.uint64(1)
    for entry in range(indptr[vertex], indptr[vertex + 1]):
        group = labels[indices[np.uint64(entry)]]
        touched[found] = group
        found += np.uint64(links[group] == 0)
        links[group] += weight_at(weights, entry)
    own = labels[vertex]
    outgoing, incoming = penalty * network.strength[vertex, 0], penalty * network.strength[vertex, 1]
    staying = links[own] - outgoing * (sums[own, 1] - network.strength[vertex, 1])
    staying -= incoming * (sums[own, 0] - network.strength[vertex, 0])
    best, target = -math.inf, own
    for position in range(found):
        group = touched[position]
        score = links[group] - outgoing * sums[group, 1] - incoming * sums[group, 0]
        links[group] = 0
        if score > best and group != own:
            best, target = score, group
    return best - staying, np.int64(target)


@inline
def _move(
    strength: Floats, labels: Indices, sums: Floats, sizes: Offsets, vertex: Position, target: Position
) -> None:
    for direction in range(2):
        sums[labels[vertex], direction] -= strength[vertex, direction]
        sums[target, direction] += strength[vertex, direction]
    sizes[labels[vertex]] -= 1
    sizes[target] += 1
    labels[vertex] = target


@kernel
def multiway_pass(
    network: Network,
    labels: Indices,
    sums: Floats,
    sizes: Offsets,
    spares: Indices,
    keep_count: bool,
    penalty: float,
    patience: int,
    round_off: float,
    flag: Flags,
) -> float:
    """Make one pass, leave `labels`, `sums` and `sizes` at its best state, and return the gain times m.

    A vertex may join a neighbour's group, or the current one of `spares`. With `keep_count` no group is
    emptied and there is one spare, the lightest group. Otherwise the spares are empty groups, used in turn.
    The pass ends when every vertex has moved, or `patience` looks at the heap after its best state.
    """
    indptr, indices, weights, strength = network.indptr, network.indices, network.weights, network.strength
    order = labels.size
    slack = _SLACK if order > patience else 0.0
    links = np.zeros(sizes.size)
    touched = np.empty(sizes.size + 2, np.uint32)
    keys = np.empty(order)
    members = np.empty(order, np.uint32)
    slots = np.empty(order, np.uint32)
    requeues = np.zeros(order, np.uint8)
    end, spare = 0, np.int64(spares[0])
    for mover in range(order):
        size = strength[mover, 0] + strength[mover, 1]
        if size > 0 and not stopped(flag):
            gain, target = _best_move(network, labels, sums, penalty, mover, spare, links, touched)
            # A vertex with no other group to join gets the key of losing all its edges.
            keys[end] = -size if target == labels[mover] else gain
            members[end] = mover
            end += 1
    for at in range(end - 1, -1, -1):
        sift_down(keys, members, slots, 0, end, at, keys[at], np.int64(members[at]))

    moves = np.empty((order, 2), np.uint32)
    gained, best, steps, kept, opened, idle = 0.0, 0.0, 0, 0, 0, 0
    while end > 0 and idle < patience and not stopped(flag):
        idle += 1
        vertex = np.int64(members[0])
        source, spare = labels[vertex], np.int64(spares[opened])
        gain, target = _best_move(network, labels, sums, penalty, vertex, spare, links, touched)
        movable = target != source and (sizes[source] > 1 or (sizes[target] > 0 and not keep_count))
        below_estimate = gain < keys[0] - slack * abs(keys[0]) - round_off
        if movable and below_estimate and requeues[vertex] < _MAX_REQUEUES:
            sift_down(keys, members, slots, 0, end, 0, gain, vertex)
            if members[0] != vertex:
                requeues[vertex] += 1
                # A move that gains is only postponed, so it does not count against the patience.
                idle -= gain > round_off
                continue
        gave_up = below_estimate and gain < 0 and requeues[vertex] == _MAX_REQUEUES
        end -= 1
        sift_down(keys, members, slots, 0, end, 0, keys[end], np.int64(members[end]))
        slots[vertex] = _MOVED
        if gave_up or not movable:
            continue
        if target == spare and opened + 1 < spares.size:
            opened += 1
        _move(strength, labels, sums, sizes, vertex, target)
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
        _move(strength, labels, sums, sizes, np.int64(moves[step, 0]), np.int64(moves[step, 1]))
    return best
