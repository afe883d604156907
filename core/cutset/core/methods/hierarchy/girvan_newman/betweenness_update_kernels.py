"""Keeping edge betweenness up to date as edges are removed.

Removing an edge only changes the pairs that had a shortest path along it, and they are few. With every
pair's distance and count of shortest paths at hand, their old paths are taken out of the betweenness,
their distances are repaired, and their new paths are put in.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutset.core.graph.arrays import Flags, Floats, Indices, Offsets
from cutset.core.methods.hierarchy.girvan_newman.betweenness_kernels import TIE, Links
from cutset.core.runtime.intrinsics import stopped
from cutset.core.runtime.jit import inline, kernel

Distances = NDArray[np.uint16]
UNREACHABLE = 2**16 - 1
NONE = 2**32 - 1


class Pairs(NamedTuple):
    """For every pair of vertices, the length and the number of its shortest paths."""

    distances: Distances
    counts: Floats


@kernel
def remove_highest(
    links: Links,
    source: Indices,
    target: Indices,
    costs: Floats,
    pairs: Pairs,
    betweenness: Floats,
    removed: Offsets,
    scores: Floats,
    flag: Flags,
) -> None:
    """Fill `removed` and `scores` by removing the edge of highest betweenness × cost, again and again.

    A removed edge's cost becomes 0. If a count of paths has overflowed, the scores are left NaN.
    """
    start, end, neighbour, edges = links
    distances, counts = pairs
    order = start.size
    origins, beyond = np.empty((2, order), np.uint32), np.empty(order, np.uint32)
    # Vertices wait in one list per distance. Place v + order lets v wait in a second list.
    lists, following = np.empty(order + 1, np.uint32), np.empty(2 * order, np.uint32)
    for level in range(order + 1):
        lists[level] = NONE
    marked, demand = np.zeros(order, np.uint8), np.zeros(order, np.float64)
    for step in range(removed.size):
        edge = _highest(betweenness, costs)
        if edge < 0:
            return
        removed[step], scores[step], costs[edge] = edge, betweenness[edge] * costs[edge], 0.0
        near, far = source[edge], target[edge]
        _unlink(links, near, edge)
        _unlink(links, far, edge)
        # Each such pair has one vertex nearer to either end, so the smaller side reaches them all.
        closer = further = 0
        for vertex in range(order):
            origins[0, closer] = origins[1, further] = vertex
            closer += distances[near, vertex] < distances[far, vertex]
            further += distances[near, vertex] > distances[far, vertex]
        side = 0
        if further < closer:
            side, near, far = 1, far, near
        for place in range(min(closer, further)):
            if stopped(flag):
                return
            origin = origins[side, place]
            distance, paths = distances[origin], counts[origin]
            targets = beyond[: _descendants(start, end, neighbour, distance, far, beyond, marked)]
            for sign in (-1.0, 1.0):
                level = 0
                for vertex in targets:
                    marked[vertex] = distance[vertex] != UNREACHABLE
                    if marked[vertex]:
                        demand[vertex] = sign / paths[vertex]
                        following[vertex], lists[distance[vertex]] = lists[distance[vertex]], vertex
                        level = max(level, distance[vertex])
                # Send the targets' demand up to the origin, along every shortest path.
                while level >= 0:
                    while lists[level] != NONE:
                        vertex = lists[level]
                        flow = demand[vertex]
                        lists[level], marked[vertex], demand[vertex] = following[vertex], 0, 0.0
                        # The old paths also ran along the removed edge, which lies just past the row's end.
                        for entry in range(
                            start[vertex], np.uint32(end[vertex] + (vertex == far and sign < 0))
                        ):
                            other = neighbour[entry]
                            if distance[other] == level - 1:
                                betweenness[edges[entry]] += flow * paths[other]
                                demand[other] += flow
                                if not marked[other]:
                                    marked[other] = 1
                                    following[other], lists[level - 1] = lists[level - 1], other
                    level -= 1
                if sign < 0:
                    _repair(start, end, neighbour, distance, paths, targets, lists, following)
            for vertex in targets:
                distances[vertex, origin], counts[vertex, origin] = distance[vertex], paths[vertex]


@inline
def _highest(betweenness: Floats, costs: Floats) -> int:
    """Return the first edge that ties for the highest score, or −1 if a score is not finite."""
    top = total = 0.0
    for edge in range(costs.size):
        top = max(top, betweenness[edge] * costs[edge])
        total += betweenness[edge]
    if total - total == 0:
        for edge in range(costs.size):
            if betweenness[edge] * costs[edge] >= top * (1 - TIE):
                return edge
    return -1


@inline
def _unlink(links: Links, vertex: int, edge: int) -> None:
    """Move an edge to just past the end of a vertex's row."""
    start, end, neighbour, edges = links
    end[vertex] -= 1
    last = end[vertex]
    for entry in range(start[vertex], last):
        if edges[entry] == edge:
            neighbour[entry], neighbour[last] = neighbour[last], neighbour[entry]
            edges[entry], edges[last] = edges[last], edges[entry]


@inline
def _descendants(
    start: Indices,
    end: Indices,
    neighbour: Indices,
    distance: Distances,
    top: int,
    found: Indices,
    marked: Flags,
) -> int:
    """List and mark `top` and every vertex with a shortest path through it. Return how many there are."""
    found[0], head, count = top, 0, 1
    while head < count:
        vertex = found[head]
        head += 1
        below = distance[vertex] + 1
        for entry in range(start[vertex], end[vertex]):
            other = neighbour[entry]
            if distance[other] == below and not marked[other]:
                marked[other], found[count] = 1, other
                count += 1
    return count


@inline
def _repair(
    start: Indices,
    end: Indices,
    neighbour: Indices,
    distance: Distances,
    paths: Floats,
    targets: Indices,
    lists: Indices,
    following: Indices,
) -> None:
    """Find the targets' new distances and counts of paths, given that those of all others hold."""
    order = start.size
    level, waiting = order, 0
    for vertex in targets:
        distance[vertex] = UNREACHABLE
    for vertex in targets:
        reach = UNREACHABLE
        for entry in range(start[vertex], end[vertex]):
            reach = min(reach, distance[neighbour[entry]] + 1)
        if reach < UNREACHABLE:
            distance[vertex], level = reach, min(level, reach)
            following[vertex], lists[reach] = lists[reach], vertex
            waiting += 1
    while waiting:
        while lists[level] != NONE:
            place = lists[level]
            lists[level] = following[place]
            waiting -= 1
            vertex = place if place < order else np.uint32(place - order)
            if distance[vertex] == level:
                total = 0.0
                for entry in range(start[vertex], end[vertex]):
                    other = neighbour[entry]
                    total += paths[other] if distance[other] == level - 1 else 0.0
                    if distance[other] > level + 1:
                        distance[other] = level + 1
                        following[other + order], lists[level + 1] = lists[level + 1], other + order
                        waiting += 1
                paths[vertex] = total
        level += 1
