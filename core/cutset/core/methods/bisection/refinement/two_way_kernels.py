"""Kernighan–Lin passes between two sides.

A move's gain, times m, has two terms. The *cut gain* is the vertex's weight to the other side less its weight
to its own. The null model's term depends on its strength and on the sides' totals. A move changes the cut
gain of its neighbours only, and changes the other term equally for all vertices of one strength. So each side
has a heap for each class of strength, and the next move is the best of the heaps' tops.
"""

import math

import numpy as np

from cutset.core.arrays import Flags, Floats, Indices, Network
from cutset.core.primitives.heaps import sift_down, sift_up
from cutset.core.runtime.intrinsics import stopped, weight_at
from cutset.core.runtime.jit import kernel

_MOVED = 0xFFFFFFFF


@kernel
def strength_classes(strength: Floats, bins: int, shares: int) -> tuple[Indices, int]:
    """Class vertices by strength, in `bins` geometric steps, and by the share of it that is outgoing."""
    lowest, highest = math.inf, 0.0
    for vertex in range(strength.shape[0]):
        size = strength[vertex, 0] + strength[vertex, 1]
        if size > 0:
            lowest, highest = min(lowest, size), max(highest, size)
    steps = (bins - 0.5) / math.log(highest / lowest) if highest > lowest else 0.0
    numbers = np.zeros(bins * shares, np.uint32)
    classes = np.empty(strength.shape[0], np.uint32)
    count = 0
    for vertex in range(strength.shape[0]):
        size = strength[vertex, 0] + strength[vertex, 1]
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
    # Heap 2c + s has the vertices of class c on side s. An excess is side 1's total less side 0's.
    heap_of = np.empty(order, np.uint32)
    bases = np.zeros(heap_count, np.int64)
    ends = np.zeros(heap_count, np.int64)
    out_excess, in_excess, second_size = 0.0, 0.0, 0
    for vertex in range(order):
        heap_of[vertex] = 2 * classes[vertex] + sides[vertex]
        ends[heap_of[vertex]] += 1
        out_excess += (2.0 * sides[vertex] - 1.0) * strength[vertex, 0]
        in_excess += (2.0 * sides[vertex] - 1.0) * strength[vertex, 1]
        second_size += sides[vertex]
    filled = 0
    for heap in range(heap_count):
        bases[heap] = filled
        filled += ends[heap]
        ends[heap] = bases[heap]

    # A key is the gain at the start of the pass. The drifts hold how far the excesses have changed since.
    keys = np.empty(order)
    members = np.empty(order, np.uint32)
    slots = np.empty(order, np.uint32)
    for vertex in range(order):
        outgoing, incoming = strength[vertex, 0], strength[vertex, 1]
        null_change = (1.0 - 2.0 * sides[vertex]) * (outgoing * in_excess + incoming * out_excess)
        at = ends[heap_of[vertex]]
        keys[at] = cut_gains[vertex] - penalty * (null_change + 2 * outgoing * incoming)
        if outgoing + incoming == 0:
            # Its moves are free and worthless, and would only use up patience.
            keys[at] = -math.inf
        members[at] = vertex
        ends[heap_of[vertex]] += 1
    for heap in range(heap_count):
        for at in range(ends[heap] - 1, bases[heap] - 1, -1):
            sift_down(keys, members, slots, bases[heap], ends[heap], at, keys[at], np.int64(members[at]))

    moves = np.empty(order, np.uint32)
    out_drift, in_drift = 0.0, 0.0
    gained, best, kept = 0.0, 0.0, 0
    for step in range(order):
        if step - kept >= patience or stopped(flag):
            break
        gain, chosen = -math.inf, 0
        for heap in range(heap_count):
            if ends[heap] > bases[heap]:
                top = np.uint64(bases[heap])
                null_change = strength[members[top], 0] * in_drift + strength[members[top], 1] * out_drift
                candidate_gain = keys[top] + (null_change if heap & 1 else -null_change)
                if candidate_gain > gain:
                    gain, chosen = candidate_gain, heap
        if gain == -math.inf:
            break
        base, side = bases[chosen], chosen & 1
        mover = members[base]
        ends[chosen] -= 1
        last = ends[chosen]
        sift_down(keys, members, slots, base, last, base, keys[last], np.int64(members[last]))
        slots[mover] = _MOVED
        moves[step] = mover
        out_drift += (2.0 - 4.0 * side) * penalty * strength[mover, 0]
        in_drift += (2.0 - 4.0 * side) * penalty * strength[mover, 1]
        second_size += 1 - 2 * side
        gained += gain
        if gained > best + round_off and 0 < second_size < order:
            best, kept = gained, step + 1
        for entry in range(indptr[mover], indptr[mover + 1]):
            other = indices[np.uint64(entry)]
            slot = slots[other]
            if slot != _MOVED:
                heap_of_other, change = heap_of[other], 2 * weight_at(weights, entry)
                at, member = np.int64(slot), np.int64(other)
                if heap_of_other & 1 == side:
                    sift_up(keys, members, slots, bases[heap_of_other], at, keys[slot] + change, member)
                else:
                    sift_down(
                        keys,
                        members,
                        slots,
                        bases[heap_of_other],
                        ends[heap_of_other],
                        at,
                        keys[slot] - change,
                        member,
                    )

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
