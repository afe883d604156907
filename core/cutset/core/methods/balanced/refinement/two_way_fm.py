"""Fiduccia–Mattheyses (FM) passes between two sides.

Each side has a heap of its boundary vertices by gain. A move may overload a side, and then the next must come
from that side, so vertices are exchanged even where there is no slack. A pass keeps its best state: that of
least overload, then of least cut, then of best balance.
"""

import numpy as np

from cutset.core.arrays import CutNetwork, Flags, Floats, Indices
from cutset.core.methods.balanced.casts import int64
from cutset.core.primitives.heaps import pop, set_key
from cutset.core.runtime.intrinsics import stopped, weight_at
from cutset.core.runtime.jit import inline, kernel

_UNKNOWN, _IDLE, _QUEUED, _MOVED = range(4)
_GAIN, _DEGREE = range(2)
ROUND_OFF = 1e-9


@inline
def _measure(network: CutNetwork, sides: Indices, vertex: np.uint32, sums: Floats) -> None:
    outer = degree = 0.0
    for entry in range(np.uint64(network.indptr[vertex]), np.uint64(network.indptr[vertex + np.uint32(1)])):
        weight = weight_at(network.weights, entry)
        degree += weight
        outer += weight * (sides[network.indices[entry]] != sides[vertex])
    sums[vertex, _GAIN], sums[vertex, _DEGREE] = 2 * outer - degree, degree


@inline
def _on_boundary(sums: Floats, vertex: np.uint32) -> bool:
    outer: bool = sums[vertex, _GAIN] > sums[vertex, _DEGREE] * (1e-14 - 1)
    return outer


@kernel
def refine_two_way(
    network: CutNetwork,
    sides: Indices,
    boundary: Flags,
    first_limit: float,
    second_limit: float,
    patience: int,
    passes: int,
    flag: Flags,
) -> tuple[float, float]:
    """Improve `sides` in place, and return the overload and the cut.

    `boundary` marks at least the vertices that have an edge to the other side, and is kept so. A pass ends
    after `patience` moves without a better state, or fewer on a short boundary.
    """
    indptr, indices, weights, vertex_weights = network
    order = sides.size
    sums, status = np.empty((order, 2)), np.empty(order, np.uint8)
    known, moves = np.empty(order + 1, np.uint32), np.empty(order, np.uint32)
    keys, members, slots = np.empty(order), np.empty(order, np.uint32), np.empty(order, np.uint32)
    ends = np.empty(2, np.int64)
    total = second_weight = cut = 0.0
    count = second_size = 0
    for position in range(order):
        total += vertex_weights[position]
        second_weight += vertex_weights[position] * sides[position]
        second_size += sides[position]
        status[position] = boundary[position]
        known[np.uint64(count)] = position
        count += boundary[position]
    for position in range(count):
        vertex = known[position]
        _measure(network, sides, vertex, sums)
        cut += (sums[vertex, _GAIN] + sums[vertex, _DEGREE]) / 4
    excess = max(total - second_weight - first_limit, second_weight - second_limit)
    widened = False

    for turn in range(passes + 1):
        # The heaps share their arrays: the second starts where the first side's vertices would end.
        middle = order - second_size
        ends[0], ends[1] = 0, middle
        overloaded_part = int64(second_weight > second_limit) if widened else -1
        for position in range(count):
            vertex = known[np.uint64(count - 1 - position if turn & 1 else position)]
            side = sides[vertex]
            status[vertex] = _IDLE
            if _on_boundary(sums, vertex) or side == overloaded_part:
                end = ends[side]
                set_key(keys, members, slots, middle * side, end, end, sums[vertex, _GAIN], int64(vertex))
                ends[side], status[vertex] = end + 1, _QUEUED
        allowed = min(patience, 10 + (ends[0] + ends[1] - middle))
        start_cut, start_overload = cut, max(excess, 0.0)
        made = kept = 0
        undoing = False
        current_cut = cut
        while True:
            if not undoing:
                first_ready = ends[0] > 0 and second_size < order - 1
                second_ready = ends[1] > middle and second_size > 1
                first_over, second_over = total - second_weight - first_limit, second_weight - second_limit
                if max(first_over, second_over) > 0:
                    leaving = second_over > first_over
                elif first_ready and second_ready:
                    advantage = keys[middle] - keys[0]
                    leaving = advantage > 0 or (advantage == 0 and second_over > first_over)
                else:
                    leaving = second_ready
                ready = second_ready if leaving else first_ready
                undoing = not ready or made - kept > allowed or stopped(flag)
            if undoing:
                if made == kept:
                    break
                made -= 1
                vertex = moves[made]
            else:
                vertex = pop(keys, members, slots, middle * leaving, ends[int64(leaving)])
                ends[int64(leaving)] -= 1
                moves[made], status[vertex] = vertex, _MOVED
                made += 1
            side = np.uint32(1 - sides[vertex])
            sides[vertex] = side
            second_size += 2 * int64(side) - 1
            second_weight += (2.0 * side - 1.0) * vertex_weights[vertex]
            current_cut -= sums[vertex, _GAIN]
            sums[vertex, _GAIN] = -sums[vertex, _GAIN]
            for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + np.uint32(1)])):
                other = indices[entry]
                other_side, other_status = sides[other], status[other]
                if other_status == _UNKNOWN:
                    _measure(network, sides, other, sums)
                    known[count] = other
                    count += 1
                else:
                    sums[other, _GAIN] += weight_at(weights, entry) * (4.0 * (other_side != side) - 2.0)
                if not undoing and other_status != _MOVED:
                    end = ends[other_side]
                    at = int64(slots[other]) if other_status == _QUEUED else end
                    set_key(
                        keys, members, slots, middle * other_side, end, at, sums[other, _GAIN], int64(other)
                    )
                    ends[other_side], status[other] = end + (at == end), _QUEUED
            if not undoing:
                over = max(total - second_weight - first_limit, second_weight - second_limit)
                if max(over, 0.0) < max(excess, 0.0) or (
                    over <= max(excess, 0.0) and (current_cut < cut or (current_cut == cut and over < excess))
                ):
                    kept, cut, excess = made, current_cut, over
        if stopped(flag):
            break
        if excess > 0 and not widened:
            # The boundary cannot restore the balance, as between components, so every vertex may move.
            widened = True
            for position in range(order):
                if status[position] == _UNKNOWN:
                    _measure(network, sides, np.uint32(position), sums)
                    known[count], status[position] = position, _IDLE
                    count += 1
        elif turn + 1 >= passes or (
            cut >= start_cut * (1 - ROUND_OFF) and max(excess, 0.0) == start_overload
        ):
            break
        else:
            widened = widened and excess > 0
    for position in range(count):
        boundary[known[position]] = _on_boundary(sums, known[position])
    return max(excess, 0.0), cut
