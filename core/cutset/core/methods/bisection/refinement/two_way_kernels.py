"""Kernighan–Lin passes between two sides.

A move's gain, times m, has two terms. The *cut gain* is the vertex's weight to the other side less its weight
to its own. The null model's term depends on its strength and on the sides' totals. A move changes the cut
gain of its neighbours only, and changes the other term equally for all vertices of one strength. So each side
has a heap for each class of strength, and the next move is the best of the heaps' tops.
"""

import math

import numpy as np

from cutset.core.arrays import Flags, Floats, Indices, Network
from cutset.core.objectives.gains import (
    COLUMNS,
    Strength,
    add_vertex,
    null_product,
    own_null_product,
    strength_of,
    volume,
)
from cutset.core.primitives.heaps import pop, sift_down, sift_up
from cutset.core.runtime.intrinsics import stopped, weight_at
from cutset.core.runtime.jit import inline, kernel

_MOVED = 0xFFFFFFFF


@kernel
def strength_classes(strength: Floats, bins: int, shares: int) -> tuple[Indices, int]:
    """Class vertices by strength, in `bins` geometric steps, and by the share of it that is outgoing."""
    lowest, highest = math.inf, 0.0
    for vertex in range(strength.shape[0]):
        size = volume(strength_of(strength, np.uint32(vertex)))
        if size > 0:
            lowest, highest = min(lowest, size), max(highest, size)
    steps = (bins - 0.5) / math.log(highest / lowest) if highest > lowest else 0.0
    numbers = np.zeros(bins * shares, np.uint32)
    classes = np.empty(strength.shape[0], np.uint32)
    count = 0
    for vertex in range(strength.shape[0]):
        size = volume(strength_of(strength, np.uint32(vertex)))
        cell = 0
        if size > 0:
            cell = int(steps * math.log(size / lowest)) * shares
            cell += int(strength[vertex, 0] / size * (shares - 0.01))
        if numbers[cell] == 0:
            count += 1
            numbers[cell] = count
        classes[vertex] = numbers[cell] - 1
    return classes, count


@kernel
def measure_cut_gains(network: Network, sides: Indices) -> Floats:
    """Return each vertex's weight to the other side less its weight to its own."""
    indptr, indices, weights = network.indptr, network.indices, network.weights
    cut_gains = np.empty(sides.size)
    for vertex in range(sides.size):
        cut_gain = 0.0
        for entry in range(indptr[vertex], indptr[vertex + 1]):
            cut_gain += weight_at(weights, entry) * (2.0 * sides[indices[np.uint64(entry)]] - 1.0)
        cut_gains[vertex] = -cut_gain if sides[vertex] else cut_gain
    return cut_gains


@inline
def _add_to_side(excess: Floats, side: np.uint32, strength: Strength, factor: float) -> None:
    """Add `factor` times a vertex to one side, in a table of each side's totals less the other's."""
    add_vertex(excess, side, strength, factor)
    add_vertex(excess, np.uint32(1 - side), strength, -factor)


@kernel
def two_way_pass(
    network: Network,
    sides: Indices,
    cut_gains: Floats,
    classes: Indices,
    class_count: int,
    penalty: float,
    patience: int,
    round_off: float,
    flag: Flags,
) -> float:
    """Make one pass, leave `sides` (0 or 1) and `cut_gains` at its best state, and return the gain times m.

    The pass ends when every vertex has moved, or `patience` moves after its best state. A state is
    better only by more than `round_off`, and only if neither side is empty.
    """
    indptr, indices, weights, strength = network.indptr, network.indices, network.weights, network.strength
    order = sides.size
    heap_count = 2 * class_count
    # Heap 2c + s has the vertices of class c on side s.
    heap_of = np.empty(order, np.uint32)
    bases, ends = np.zeros(heap_count, np.int64), np.zeros(heap_count, np.int64)
    excess, second_size = np.zeros((2, COLUMNS)), 0
    for vertex in range(order):
        heap_of[vertex] = 2 * classes[vertex] + sides[vertex]
        ends[heap_of[vertex]] += 1
        _add_to_side(excess, sides[vertex], strength_of(strength, np.uint32(vertex)), 1.0)
        second_size += sides[vertex]
    filled = 0
    for heap in range(heap_count):
        bases[heap] = filled
        filled += ends[heap]
        ends[heap] = bases[heap]

    # A key is the gain at the start of the pass.
    keys, members, slots = np.empty(order), np.empty(order, np.uint32), np.empty(order, np.uint32)
    for vertex in range(order):
        at, own = ends[heap_of[vertex]], strength_of(strength, np.uint32(vertex))
        keys[at] = cut_gains[vertex] + penalty * own_null_product(excess, sides[vertex], own)
        if volume(own) == 0:
            # Its moves are free and worthless, and would only use up patience.
            keys[at] = -math.inf
        members[at] = vertex
        ends[heap_of[vertex]] += 1
    for heap in range(heap_count):
        for at in range(ends[heap] - 1, bases[heap] - 1, -1):
            sift_down(keys, members, slots, bases[heap], ends[heap], at, keys[at], np.int64(members[at]))

    moves = np.empty(order, np.uint32)
    # How far the excess has changed since the keys were made, times the penalty.
    drift = np.zeros((2, COLUMNS))
    gained, best, kept = 0.0, 0.0, 0
    for step in range(order):
        if step - kept >= patience or stopped(flag):
            break
        gain, chosen = -math.inf, 0
        for heap in range(heap_count):
            if ends[heap] > bases[heap]:
                top = np.uint64(bases[heap])
                own = strength_of(strength, members[top])
                candidate_gain = keys[top] + null_product(drift, np.uint32(heap & 1), own)
                if candidate_gain > gain:
                    gain, chosen = candidate_gain, heap
        if gain == -math.inf:
            break
        side = chosen & 1
        mover = pop(keys, members, slots, bases[chosen], ends[chosen])
        ends[chosen] -= 1
        slots[mover] = _MOVED
        moves[step] = mover
        _add_to_side(drift, np.uint32(side), strength_of(strength, mover), -2 * penalty)
        second_size += 1 - 2 * side
        gained += gain
        if gained > best + round_off and 0 < second_size < order:
            best, kept = gained, step + 1
        for entry in range(indptr[mover], indptr[mover + 1]):
            other = indices[np.uint64(entry)]
            slot = slots[other]
            if slot != _MOVED:
                other_heap, change = heap_of[other], 2 * weight_at(weights, entry)
                base, at, member = bases[other_heap], np.int64(slot), np.int64(other)
                if other_heap & 1 == side:
                    sift_up(keys, members, slots, base, at, keys[slot] + change, member)
                else:
                    sift_down(keys, members, slots, base, ends[other_heap], at, keys[slot] - change, member)

    # Moving all the others instead gives the same two sides, and keeps most vertices where they were.
    if 2 * kept > order:
        for step in range(kept):
            heap_of[moves[step]] = _MOVED
        kept = 0
        for vertex in range(order):
            if heap_of[vertex] != _MOVED:
                moves[kept] = vertex
                kept += 1
    for step in range(kept):
        mover = moves[step]
        for entry in range(indptr[mover], indptr[mover + 1]):
            other = indices[np.uint64(entry)]
            cut_gains[other] += weight_at(weights, entry) * (2.0 if sides[other] == sides[mover] else -2.0)
        cut_gains[mover] = -cut_gains[mover]
        sides[mover] = 1 - sides[mover]
    return best
