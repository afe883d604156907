"""FlowCutter: the least cut of a small flow network that is balanced (Hamann and Strasser 2018).

Node 0 is the source and node 1 the sink. After each maximum flow, the lighter terminal absorbs the nodes that
it can reach, and some more, which is called piercing. That goes on until one of the two minimum cuts is
balanced, or the flow exceeds the old cut.
"""

from typing import NamedTuple

import numpy as np

from cutset.core.arrays import Flags, Floats, Indices, Offsets
from cutset.core.methods.balanced.casts import int64
from cutset.core.runtime.intrinsics import stopped
from cutset.core.runtime.jit import inline, kernel

_FREE = 2
_PIERCING_SHARE = 0.25
"""When piercing must raise the flow, a terminal absorbs this share of the weight that it lacks."""


class FlowNetwork(NamedTuple):
    """Node v's arcs are from `starts[v]` to `ends[v]`. An arc's *twin* is the arc in the other direction."""

    starts: Offsets
    ends: Offsets
    heads: Indices
    twins: Indices
    residual: Floats
    """For each arc, its residual capacity and then that of its twin."""
    weights: Floats
    """A weight per node. The nodes after the terminals are in order from the source's end to the sink's."""


@inline
def _find_reachable(
    flow_network: FlowNetwork, side: int, sides: Flags, depths: Indices, found: Indices, first: int, end: int
) -> tuple[int, bool]:
    """Extend `found` by breadth-first search from its nodes `first` to `end`, in the residual network.

    Returns the new end, and whether the search met the other terminal.
    """
    met = False
    while first < end:
        node = found[np.uint64(first)]
        first += 1
        for arc in range(np.uint64(flow_network.starts[node]), np.uint64(flow_network.ends[node])):
            other = flow_network.heads[arc]
            other_side = sides[other]
            passable = flow_network.residual[arc, np.uint64(side)] > 0
            met |= passable & (other_side == 1 - side)
            if passable & (other_side == _FREE):
                sides[other], depths[other] = side, depths[node] + 1
                found[np.uint64(end)] = other
                end += 1
    return end, met


@inline
def _augment(
    flow_network: FlowNetwork,
    side: int,
    sides: Flags,
    depths: Indices,
    cursors: Offsets,
    path: Indices,
    root: np.uint32,
) -> float:
    """Push flow from `root` to the other terminal along arcs that lead one step deeper. Return how much."""
    residual, heads = flow_network.residual, flow_network.heads
    forward, backward = np.uint64(side), np.uint64(1 - side)
    pushed, length, node = 0.0, 0, root
    while True:
        arc, end = np.uint64(cursors[node]), np.uint64(flow_network.ends[node])
        deeper = depths[node] + 1
        while arc < end and not (
            (residual[arc, forward] > 0) & ((depths[heads[arc]] == deeper) | (sides[heads[arc]] == 1 - side))
        ):
            arc += np.uint64(1)
        cursors[node] = arc
        if arc < end:
            path[length] = arc
            length += 1
            node = heads[arc]
            if sides[node] == side:
                continue
            amount, narrowest = residual[path[0], forward], 0
            for step in range(1, length):
                if residual[path[step], forward] < amount:
                    amount, narrowest = residual[path[step], forward], step
            for step in range(length):
                used, twin = path[step], flow_network.twins[path[step]]
                residual[used, forward] -= amount
                residual[used, backward] += amount
                residual[twin, forward] += amount
                residual[twin, backward] -= amount
            pushed, length = pushed + amount, narrowest
        elif length:
            depths[node] = 0
            length -= 1
        else:
            return pushed
        node = heads[path[length - 1]] if length else root


@kernel
def least_balanced_cut(
    flow_network: FlowNetwork, limits: Floats, bound: float, sides: Flags, flag: Flags
) -> tuple[float, float]:
    """Look for a cut of at most `bound` within the two `limits`, and set `sides` to each node's side.

    Returns the cut and the weight of side 0, which is −1 if there is no such cut.
    """
    weights, order = flow_network.weights, sides.size
    depths, path = np.zeros(order, np.uint32), np.empty(order, np.uint32)
    cursors = np.empty(order, np.int64)
    # Each side lists its nodes, and `marks` divides that list. The terminal's older nodes end at `newest`,
    # those that it pierced last at `fixed`, and those that it only reaches at `reached`.
    found = np.empty((2, order), np.uint32)
    marks, part_weights = np.empty((2, 4), np.int64), np.empty(2)
    newest, fixed, reached, scanned = 0, 1, 2, 3
    total = flow = 0.0
    for node in range(order):
        sides[node] = min(node, _FREE)
        total += weights[node]
    for side in range(2):
        found[side, 0], part_weights[side] = side, weights[side]
        marks[side, newest], marks[side, fixed], marks[side, reached], marks[side, scanned] = 0, 1, 1, 0
    side, flow_may_rise = 0, True
    while not stopped(flag):
        for turn in range(2 if flow_may_rise else 1):
            current = side ^ turn
            nodes, first, last = found[current], marks[current, newest], marks[current, fixed]
            while True:
                for position in range(first, last):
                    depths[nodes[position]] = 1
                end, met = _find_reachable(flow_network, current, sides, depths, nodes, first, last)
                if met:
                    for position in range(first, end):
                        cursors[nodes[position]] = flow_network.starts[nodes[position]]
                    for position in range(first, last):
                        flow += _augment(flow_network, current, sides, depths, cursors, path, nodes[position])
                    if flow > bound or stopped(flag):
                        return flow, -1.0
                for position in range(last, end):
                    depths[nodes[position]] = 0
                    if met:
                        sides[nodes[position]] = _FREE
                    else:
                        part_weights[current] += weights[nodes[position]]
                if not met:
                    break
            marks[current, reached] = end

        side = int64(part_weights[1] - limits[1] < part_weights[0] - limits[0])
        for turn in range(2):
            current = side ^ turn
            if (
                part_weights[current] <= limits[current]
                and total - part_weights[current] <= limits[1 - current]
            ):
                for node in range(order):
                    sides[node] = current if sides[node] == current else 1 - current
                return flow, total - part_weights[current] if current else part_weights[current]

        # A node that neither side reaches can be taken without raising the flow.
        end = marks[side, newest] = marks[side, reached]
        position = marks[side, scanned]
        while position < order - 2 and sides[order - 1 - position if side else 2 + position] != _FREE:
            position += 1
        marks[side, scanned] = position
        flow_may_rise = position == order - 2
        wanted = 0.0
        if flow_may_rise:
            opposite = 1 - side
            for position in range(marks[opposite, fixed], marks[opposite, reached]):
                sides[found[opposite, position]] = _FREE
                part_weights[opposite] -= weights[found[opposite, position]]
            position = marks[0, scanned] = marks[1, scanned] = 0
            wanted = _PIERCING_SHARE * (total - limits[opposite] - part_weights[side])
        while position < order - 2 and wanted >= 0:
            node = order - 1 - position if side else 2 + position
            position += 1
            if sides[node] == _FREE:
                sides[node], found[side, end] = side, node
                end += 1
                part_weights[side] += weights[node]
                wanted -= max(weights[node], 1.0)
        if end == marks[side, reached]:
            break
        marks[side, fixed] = end
    return flow, -1.0
