"""The least balanced cut of a small flow network, by growing its terminals (Hamann and Strasser 2018).

Node 0 is the source and node 1 the sink. After each maximum flow, the lighter terminal takes in what it can
reach and some more nodes, until one of the two minimum cuts is balanced or is no better than the old cut.
"""

from typing import NamedTuple

import numpy as np

from cutset.core.graph.arrays import Flags, Floats, Indices, Offsets
from cutset.core.methods.balanced.coarsening import signed
from cutset.core.runtime.intrinsics import stopped
from cutset.core.runtime.jit import inline, kernel

_FREE = 2
_SHARE = 0.25
"""When the flow must rise, a terminal takes in this share of the weight that it lacks."""


class Corridor(NamedTuple):
    """Node v's arcs are from `starts[v]` to `ends[v]`. `residual[arc, 1]` is that of the arc's twin."""

    starts: Offsets
    ends: Offsets
    heads: Indices
    twins: Indices
    residual: Floats
    weights: Floats
    """A weight per node. The nodes after the terminals are in order from the source's end to the sink's."""


@inline
def _spread(
    corridor: Corridor, side: int, owners: Flags, depths: Indices, found: Indices, first: int, end: int
) -> tuple[int, bool]:
    """Add to `found` what its nodes from `first` can reach. Return its end, and whether the rival was met."""
    met = False
    while first < end:
        node = found[np.uint64(first)]
        first += 1
        for arc in range(np.uint64(corridor.starts[node]), np.uint64(corridor.ends[node])):
            other = corridor.heads[arc]
            owner = owners[other]
            passable = corridor.residual[arc, np.uint64(side)] > 0
            met |= passable & (owner == 1 - side)
            if passable & (owner == _FREE):
                owners[other], depths[other] = side, depths[node] + 1
                found[np.uint64(end)] = other
                end += 1
    return end, met


@inline
def _push(
    corridor: Corridor,
    side: int,
    owners: Flags,
    depths: Indices,
    cursors: Offsets,
    path: Indices,
    root: np.uint32,
) -> float:
    """Push flow from `root` to the rival terminal along arcs that lead one step deeper. Return how much."""
    residual, heads = corridor.residual, corridor.heads
    forward, backward = np.uint64(side), np.uint64(1 - side)
    pushed, length, node = 0.0, 0, root
    while True:
        arc, end = np.uint64(cursors[node]), np.uint64(corridor.ends[node])
        deeper = depths[node] + 1
        while arc < end and not (
            (residual[arc, forward] > 0) & ((depths[heads[arc]] == deeper) | (owners[heads[arc]] == 1 - side))
        ):
            arc += np.uint64(1)
        cursors[node] = arc
        if arc < end:
            path[length] = arc
            length += 1
            node = heads[arc]
            if owners[node] == side:
                continue
            amount, narrowest = residual[path[0], forward], 0
            for step in range(1, length):
                if residual[path[step], forward] < amount:
                    amount, narrowest = residual[path[step], forward], step
            for step in range(length):
                used, twin = path[step], corridor.twins[path[step]]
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
    corridor: Corridor, limits: Floats, bound: float, owners: Flags, flag: Flags
) -> tuple[float, float]:
    """Look for a cut of at most `bound` within the two `limits`, and set `owners` to each node's side.

    Returns the cut and the weight of side 0, which is −1 if there is no such cut.
    """
    weights, order = corridor.weights, owners.size
    depths, path = np.zeros(order, np.uint32), np.empty(order, np.uint32)
    cursors = np.empty(order, np.int64)
    # Each side lists its nodes: up to `fresh` the closed ones, up to `fixed` the newest, then the reached.
    found = np.empty((2, order), np.uint32)
    marks, loads = np.empty((2, 4), np.int64), np.empty(2)
    fresh, fixed, reached, scanned = 0, 1, 2, 3
    total = flow = 0.0
    for node in range(order):
        owners[node] = min(node, _FREE)
        total += weights[node]
    for side in range(2):
        found[side, 0], loads[side] = side, weights[side]
        marks[side, fresh], marks[side, fixed], marks[side, reached], marks[side, scanned] = 0, 1, 1, 0
    side, stale = 0, True
    while not stopped(flag):
        for turn in range(2 if stale else 1):
            now = side ^ turn
            nodes, first, last = found[now], marks[now, fresh], marks[now, fixed]
            while True:
                for position in range(first, last):
                    depths[nodes[position]] = 1
                end, met = _spread(corridor, now, owners, depths, nodes, first, last)
                if met:
                    for position in range(first, end):
                        cursors[nodes[position]] = corridor.starts[nodes[position]]
                    for position in range(first, last):
                        flow += _push(corridor, now, owners, depths, cursors, path, nodes[position])
                    if flow > bound or stopped(flag):
                        return flow, -1.0
                for position in range(last, end):
                    depths[nodes[position]] = 0
                    if met:
                        owners[nodes[position]] = _FREE
                    else:
                        loads[now] += weights[nodes[position]]
                if not met:
                    break
            marks[now, reached] = end

        side = signed(loads[1] - limits[1] < loads[0] - limits[0])
        for turn in range(2):
            now = side ^ turn
            if loads[now] <= limits[now] and total - loads[now] <= limits[1 - now]:
                for node in range(order):
                    owners[node] = now if owners[node] == now else 1 - now
                return flow, total - loads[now] if now else loads[now]

        # A node that neither side reaches can be taken without raising the flow.
        end = marks[side, fresh] = marks[side, reached]
        position = marks[side, scanned]
        while position < order - 2 and owners[order - 1 - position if side else 2 + position] != _FREE:
            position += 1
        marks[side, scanned] = position
        stale = position == order - 2
        wanted = 0.0
        if stale:
            rival = 1 - side
            for position in range(marks[rival, fixed], marks[rival, reached]):
                owners[found[rival, position]] = _FREE
                loads[rival] -= weights[found[rival, position]]
            position = marks[0, scanned] = marks[1, scanned] = 0
            wanted = _SHARE * (total - limits[rival] - loads[side])
        while position < order - 2 and wanted >= 0:
            node = order - 1 - position if side else 2 + position
            position += 1
            if owners[node] == _FREE:
                owners[node], found[side, end] = side, node
                end += 1
                loads[side] += weights[node]
                wanted -= max(weights[node], 1.0)
        if end == marks[side, reached]:
            break
        marks[side, fixed] = end
    return flow, -1.0
