"""Keeping edge betweenness up to date as edges are removed.

Removing an edge affects only the few pairs of vertices that had a shortest path along it. A table holds every
pair's distance and number of shortest paths. For each affected pair, the old paths are subtracted from the
betweenness, the table is repaired, and the new paths are added.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Flags, Floats, Indices, Offsets
from cutset.core.methods.hierarchy.girvan_newman.betweenness_kernels import TIE_TOLERANCE, EditableRows
from cutset.core.runtime.intrinsics import stopped
from cutset.core.runtime.jit import inline, kernel

Distances = NDArray[np.uint16]
UNREACHABLE = 2**16 - 1
NONE = 2**32 - 1


class PathTable(NamedTuple):
    """For every pair of vertices, the length and the number of its shortest paths."""

    distances: Distances
    counts: Floats


@kernel
def remove_highest(
    rows: EditableRows,
    source: Indices,
    target: Indices,
    inverse_weights: Floats,
    table: PathTable,
    betweenness: Floats,
    removed: Offsets,
    scores: Floats,
    flag: Flags,
) -> None:
    """Remove the edge of highest score repeatedly, until `removed` and `scores` are full.

    A removed edge's inverse weight is set to 0. If a count of paths has overflowed, the scores are left NaN.
    """
    start, end, neighbour, edges = rows
    distances, counts = table
    order = start.size
    origins, descendants = np.empty((2, order), np.uint32), np.empty(order, np.uint32)
    # A bucket queue by distance. The item v + order lets the vertex v wait in a second bucket.
    buckets, next_in_bucket = np.empty(order + 1, np.uint32), np.empty(2 * order, np.uint32)
    for depth in range(order + 1):
        buckets[depth] = NONE
    marked, dependency = np.zeros(order, np.uint8), np.zeros(order, np.float64)
    for step in range(removed.size):
        edge = _highest(betweenness, inverse_weights)
        if edge < 0:
            return
        removed[step], scores[step] = edge, betweenness[edge] * inverse_weights[edge]
        inverse_weights[edge] = 0.0
        near, far = source[edge], target[edge]
        _remove_entry(rows, near, edge)
        _remove_entry(rows, far, edge)
        # An affected pair has one vertex nearer to each end of the edge. Searching from the smaller of those
        # two sets therefore finds every such pair.
        closer = further = 0
        for vertex in range(order):
            origins[0, closer] = origins[1, further] = vertex
            closer += distances[near, vertex] < distances[far, vertex]
            further += distances[near, vertex] > distances[far, vertex]
        side = 0
        if further < closer:
            side, near, far = 1, far, near
        for position in range(min(closer, further)):
            if stopped(flag):
                return
            origin = origins[side, position]
            distance, paths = distances[origin], counts[origin]
            targets = descendants[: _descendants(start, end, neighbour, distance, far, descendants, marked)]
            # First subtract the old paths and repair the table, and then add the new paths.
            for sign in (-1.0, 1.0):
                depth = 0
                for vertex in targets:
                    marked[vertex] = distance[vertex] != UNREACHABLE
                    if marked[vertex]:
                        dependency[vertex] = sign / paths[vertex]
                        next_in_bucket[vertex], buckets[distance[vertex]] = buckets[distance[vertex]], vertex
                        depth = max(depth, distance[vertex])
                # Pass the targets' dependency back to the origin, along every shortest path.
                while depth >= 0:
                    while buckets[depth] != NONE:
                        vertex = buckets[depth]
                        flow = dependency[vertex]
                        buckets[depth], marked[vertex], dependency[vertex] = next_in_bucket[vertex], 0, 0.0
                        # The old paths also ran along the removed edge, which lies just past the row's end.
                        row_end = np.uint32(end[vertex] + (vertex == far and sign < 0))
                        for entry in range(start[vertex], row_end):
                            other = neighbour[entry]
                            if distance[other] == depth - 1:
                                betweenness[edges[entry]] += flow * paths[other]
                                dependency[other] += flow
                                if not marked[other]:
                                    marked[other] = 1
                                    next_in_bucket[other], buckets[depth - 1] = buckets[depth - 1], other
                    depth -= 1
                if sign < 0:
                    _repair(start, end, neighbour, distance, paths, targets, buckets, next_in_bucket)
            for vertex in targets:
                distances[vertex, origin], counts[vertex, origin] = distance[vertex], paths[vertex]


@inline
def _highest(betweenness: Floats, inverse_weights: Floats) -> int:
    """Return the first edge that ties for the highest score, or −1 if a score is not finite."""
    top = total = 0.0
    for edge in range(inverse_weights.size):
        top = max(top, betweenness[edge] * inverse_weights[edge])
        total += betweenness[edge]
    # This is false for infinity and NaN.
    if total - total == 0:
        for edge in range(inverse_weights.size):
            if betweenness[edge] * inverse_weights[edge] >= top * (1 - TIE_TOLERANCE):
                return edge
    return -1


@inline
def _remove_entry(rows: EditableRows, vertex: int, edge: int) -> None:
    """Move an edge to just past the end of a vertex's row."""
    start, end, neighbour, edges = rows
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
    buckets: Indices,
    next_in_bucket: Indices,
) -> None:
    """Find the targets' new distances and counts of paths, given that those of other vertices are right."""
    order = start.size
    depth, waiting = order, 0
    for vertex in targets:
        distance[vertex] = UNREACHABLE
    for vertex in targets:
        reach = UNREACHABLE
        for entry in range(start[vertex], end[vertex]):
            reach = min(reach, distance[neighbour[entry]] + 1)
        if reach < UNREACHABLE:
            distance[vertex], depth = reach, min(depth, reach)
            next_in_bucket[vertex], buckets[reach] = buckets[reach], vertex
            waiting += 1
    while waiting:
        while buckets[depth] != NONE:
            item = buckets[depth]
            buckets[depth] = next_in_bucket[item]
            waiting -= 1
            vertex = item if item < order else np.uint32(item - order)
            if distance[vertex] == depth:
                total = 0.0
                for entry in range(start[vertex], end[vertex]):
                    other = neighbour[entry]
                    total += paths[other] if distance[other] == depth - 1 else 0.0
                    if distance[other] > depth + 1:
                        distance[other] = depth + 1
                        next_in_bucket[other + order], buckets[depth + 1] = buckets[depth + 1], other + order
                        waiting += 1
                paths[vertex] = total
        depth += 1
