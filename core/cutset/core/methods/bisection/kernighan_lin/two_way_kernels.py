"""Kernighan–Lin passes between two sides.

A move's gain, times m, is the vertex's *pull* (its weight to the other side less that to its own) less a
term in its strength and the sides' totals. A move changes the pull of its neighbours only, and changes
the other term alike for vertices of one strength. So each side has a heap per class of strength, and the
next move is the best of the heaps' tops, by their exact gains.
"""

import math

import numpy as np

from cutset.core.graph.arrays import Flags, Floats, Indices, Network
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
def measure_pulls(network: Network, sides: Indices) -> Floats:
    """Return each vertex's weight to the other side less its weight to its own."""
    indptr, indices, weights = network.indptr, network.indices, network.weights
    pulls = np.empty(sides.size)
    for vertex in range(sides.size):
        pull = 0.0
        for entry in range(indptr[vertex], indptr[vertex + 1]):
            pull += weight_at(weights, entry) * (2.0 * sides[indices[np.uint64(entry)]] - 1.0)
        pulls[vertex] = -pull if sides[vertex] else pull
    return pulls


@kernel
def two_way_pass(
    network: Network,
    sides: Indices,
    pulls: Floats,
    classes: Indices,
    class_count: int,
    penalty: float,
    patience: int,
    noise: float,
    flag: Flags,
) -> float:
    """Make one pass, leave `sides` (0 or 1) and `pulls` at its best state, and return the gain times m.

    The pass ends when every vertex has moved, or `patience` moves after its best state. A state is
    better only by more than `noise`, and only if neither side is empty.
    """
    indptr, indices, weights, strength = network.indptr, network.indices, network.weights, network.strength
    order = sides.size
    heap_count = 2 * class_count
    # Heap 2c + s has the vertices of class c on side s. The leads are side 1's totals less side 0's.
    homes = np.empty(order, np.uint32)
    bases = np.zeros(heap_count, np.int64)
    ends = np.zeros(heap_count, np.int64)
    out_lead, in_lead, on_one = 0.0, 0.0, 0
    for vertex in range(order):
        homes[vertex] = 2 * classes[vertex] + sides[vertex]
        ends[homes[vertex]] += 1
        out_lead += (2.0 * sides[vertex] - 1.0) * strength[vertex, 0]
        in_lead += (2.0 * sides[vertex] - 1.0) * strength[vertex, 1]
        on_one += sides[vertex]
    filled = 0
    for heap in range(heap_count):
        bases[heap] = filled
        filled += ends[heap]
        ends[heap] = bases[heap]

    # A key is the gain at the leads with which the pass began.
    keys = np.empty(order)
    members = np.empty(order, np.uint32)
    slots = np.empty(order, np.uint32)
    for vertex in range(order):
        outgoing, incoming = strength[vertex, 0], strength[vertex, 1]
        lean = (1.0 - 2.0 * sides[vertex]) * (outgoing * in_lead + incoming * out_lead)
        at = ends[homes[vertex]]
        keys[at] = pulls[vertex] - penalty * (lean + 2 * outgoing * incoming)
        if outgoing + incoming == 0:
            # Its moves are free and worthless, and would only use up patience.
            keys[at] = -math.inf
        members[at] = vertex
        ends[homes[vertex]] += 1
    for heap in range(heap_count):
        for at in range(ends[heap] - 1, bases[heap] - 1, -1):
            sift_down(keys, members, slots, bases[heap], ends[heap], at, keys[at], np.int64(members[at]))

    trail = np.empty(order, np.uint32)
    out_drift, in_drift = 0.0, 0.0
    gained, best, kept = 0.0, 0.0, 0
    for step in range(order):
        if step - kept >= patience or stopped(flag):
            break
        gain, chosen = -math.inf, 0
        for heap in range(heap_count):
            if ends[heap] > bases[heap]:
                top = np.uint64(bases[heap])
                lean = strength[members[top], 0] * in_drift + strength[members[top], 1] * out_drift
                offer = keys[top] + (lean if heap & 1 else -lean)
                if offer > gain:
                    gain, chosen = offer, heap
        if gain == -math.inf:
            break
        base, side = bases[chosen], chosen & 1
        mover = members[base]
        ends[chosen] -= 1
        last = ends[chosen]
        sift_down(keys, members, slots, base, last, base, keys[last], np.int64(members[last]))
        slots[mover] = _MOVED
        trail[step] = mover
        out_drift += (2.0 - 4.0 * side) * penalty * strength[mover, 0]
        in_drift += (2.0 - 4.0 * side) * penalty * strength[mover, 1]
        on_one += 1 - 2 * side
        gained += gain
        if gained > best + noise and 0 < on_one < order:
            best, kept = gained, step + 1
        for entry in range(indptr[mover], indptr[mover + 1]):
            other = indices[np.uint64(entry)]
            slot = slots[other]
            if slot != _MOVED:
                home, change = homes[other], 2 * weight_at(weights, entry)
                at, member = np.int64(slot), np.int64(other)
                if home & 1 == side:
                    sift_up(keys, members, slots, bases[home], at, keys[slot] + change, member)
                else:
                    sift_down(keys, members, slots, bases[home], ends[home], at, keys[slot] - change, member)

    # Moving all the others instead gives the same two sides, and keeps most vertices where they were.
    if 2 * kept > order:
        for step in range(kept):
            homes[trail[step]] = _MOVED
        kept = 0
        for vertex in range(order):
            if homes[vertex] != _MOVED:
                trail[kept] = vertex
                kept += 1
    for step in range(kept):
        mover = trail[step]
        for entry in range(indptr[mover], indptr[mover + 1]):
            other = indices[np.uint64(entry)]
            pulls[other] += weight_at(weights, entry) * (2.0 if sides[other] == sides[mover] else -2.0)
        pulls[mover] = -pulls[mover]
        sides[mover] = 1 - sides[mover]
    return best
