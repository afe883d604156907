"""Shortest-path betweenness of edges: computing it afresh (Brandes 2001), and choosing what to remove."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutset.core.dendrogram.merge_kernels import identity
from cutset.core.graph.arrays import Flags, Floats, Indices, Offsets
from cutset.core.primitives.union_find import find_root
from cutset.core.runtime.intrinsics import stopped
from cutset.core.runtime.jit import inline, kernel

TIE = 1e-9
"""Scores within this share of each other differ only by round-off."""


class Links(NamedTuple):
    """Rows from which an edge can be taken out: v's entries are start[v]..end[v]−1, in any order."""

    start: Indices
    end: Indices
    neighbour: Indices
    edge: Indices


@kernel
def link(order: int, source: Indices, target: Indices) -> Links:
    """Lay distinct edges out as rows. There must be fewer than 2³¹, and no loop."""
    start, end = np.empty(order, np.uint32), np.zeros(order, np.uint32)
    for edge in range(source.size):
        end[source[edge]] += 1
        end[target[edge]] += 1
    total = 0
    for vertex in range(order):
        start[vertex] = total
        total += end[vertex]
        end[vertex] = start[vertex]
    neighbours, edges = np.empty(total, np.uint32), np.empty(total, np.uint32)
    for edge in range(source.size):
        one, other = source[edge], target[edge]
        for _ in range(2):
            neighbours[end[one]], edges[end[one]] = other, edge
            end[one] += 1
            one, other = other, one
    return Links(start, end, neighbours, edges)


@kernel
def prune_trees(source: Indices, target: Indices, component: Indices) -> tuple[Floats, Floats]:
    """Fold the trees that hang from the graph into the vertices they hang from.

    Return the betweenness of their edges (0 for the others), and for each vertex that is left, how many
    it stands for (0 for the others).
    """
    order = component.size
    # Once a vertex has one edge left, the exclusive or of its edges' numbers is that edge.
    degree, only = np.zeros(order, np.int64), np.zeros(order, np.int64)
    mass, size = np.empty(order, np.float64), np.zeros(order, np.float64)
    for vertex in range(order):
        mass[vertex] = 1.0
        size[component[vertex]] += 1.0
    for edge in range(source.size):
        for end in (source[edge], target[edge]):
            degree[end] += 1
            only[end] ^= edge
    betweenness = np.zeros(source.size, np.float64)
    for vertex in range(order):
        leaf = vertex
        while degree[leaf] == 1:
            edge = only[leaf]
            stem = np.int64(source[edge]) + np.int64(target[edge]) - leaf
            betweenness[edge] = mass[leaf] * (size[component[leaf]] - mass[leaf])
            mass[stem] += mass[leaf]
            mass[leaf], degree[leaf] = 0.0, 0
            degree[stem] -= 1
            only[stem] ^= edge
            leaf = stem  # type: ignore[assignment]
    return betweenness, mass


@kernel
def count_paths(
    links: Links,
    mass: Floats,
    sources: Indices,
    shares: Floats,
    distances: NDArray[np.uint16],
    counts: Floats,
    flag: Flags,
) -> Floats:
    """Return the sources' part of each edge's betweenness, where a pair counts for share × mass.

    A path's two ends share the credit for an edge by their distance from it. That adds up to 1 over
    all sources, and keeps a sampled source from inflating its own edges (Geisberger, Sanders and
    Schultes 2008). If `distances` and `counts` have rows, each source's row is filled in; the graph
    must then be connected.
    """
    start, end, neighbour, edges = links
    order = start.size
    betweenness = np.zeros(neighbour.size // 2, np.float64)
    # A depth is the distance plus 1, so that 0 means unseen.
    depth, queue = np.zeros(order, np.uint32), np.empty(order + 1, np.uint32)
    paths, demand = np.zeros(order, np.float64), np.empty(order, np.float64)
    tails, entries = np.empty(betweenness.size + 1, np.uint32), np.empty(betweenness.size + 1, np.uint32)
    for number in range(sources.size):
        if stopped(flag):
            break
        origin = sources[number]
        queue[0], depth[origin], paths[origin] = origin, 1, 1.0
        head, tail, arcs = np.uint64(0), np.uint64(1), np.uint64(0)
        while head < tail:
            vertex = queue[head]
            head += np.uint64(1)
            below, first = np.uint32(depth[vertex] + 1), arcs
            # Whether an entry leads downwards is a coin toss, so these loops count and do not branch.
            for entry in range(start[vertex], end[vertex]):
                seen = depth[neighbour[entry]]
                entries[arcs] = entry
                arcs += np.uint64((seen == 0) | (seen == below))
            for arc in range(first, arcs):
                other = neighbour[entries[arc]]
                queue[tail], tails[arc] = other, vertex
                tail += np.uint64(depth[other] == 0)
                depth[other] = below
                paths[other] += paths[vertex]
            demand[vertex] = shares[number] * mass[vertex] / (max(below - 2.0, 1.0) * paths[vertex])
        while arcs:
            arcs -= np.uint64(1)
            vertex, flow = tails[arcs], demand[neighbour[entries[arcs]]]
            demand[vertex] += flow
            betweenness[edges[entries[arcs]]] += flow * paths[vertex] * (depth[vertex] - 0.5)
        if len(counts):
            for other in range(order):
                distances[origin, other], counts[origin, other] = depth[other] - 1, paths[other]
        for place in range(tail):
            depth[queue[place]], paths[queue[place]] = 0, 0.0
    return betweenness


@kernel
def highest_edges(scores: Floats, component: Indices, count: int) -> Offsets:
    """Return each component's edge of highest score, the first of those that tie; −1 if it has none."""
    top, chosen = np.zeros(count, np.float64), np.empty(count, np.int64)
    for group in range(count):
        chosen[group] = -1
    for edge in range(scores.size):
        top[component[edge]] = max(top[component[edge]], scores[edge])
    for edge in range(scores.size - 1, -1, -1):
        if scores[edge] >= top[component[edge]] * (1 - TIE):
            chosen[component[edge]] = edge
    return chosen


@inline
def _sift(heap: Offsets, size: int, item: int, rank: Offsets) -> None:
    """Put `item` in place of the top of a heap of `size` items, which has the least rank on top."""
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and rank[heap[child + 1]] < rank[heap[child]]:
            child += 1
        if rank[item] < rank[heap[child]]:
            break
        heap[place], place = heap[child], child
    heap[place] = item


@kernel
def interleave(order: int, source: Indices, target: Indices, rank: Offsets) -> tuple[Offsets, Flags]:
    """Turn removals that are in order only within each component into the order of the whole graph.

    At each step the component whose next removal has the least `rank` goes first. Return that order,
    and whether each removal, as given, splits its component.
    """
    count = source.size
    parent = identity(order)
    upcoming, after = np.empty(order, np.int64), np.empty((count, 2), np.int64)
    splits = np.empty(count, np.uint8)
    for vertex in range(order):
        upcoming[vertex] = -1
    for removal in range(count - 1, -1, -1):
        one, other = find_root(parent, source[removal]), find_root(parent, target[removal])
        splits[removal] = one != other
        after[removal, 0], after[removal, 1] = upcoming[one], upcoming[other] if one != other else -1
        parent[other], upcoming[other], upcoming[one] = one, -1, removal
    sequence, heap = np.empty(count, np.int64), np.empty(order, np.int64)
    size, released = 0, order
    for step in range(count):
        # `upcoming` holds the removals that have just become possible: at first, one per component.
        for slot in range(released):
            if upcoming[slot] >= 0:
                place = size
                size += 1
                while place and rank[upcoming[slot]] < rank[heap[(place - 1) // 2]]:
                    heap[place], place = heap[(place - 1) // 2], (place - 1) // 2
                heap[place] = upcoming[slot]
        sequence[step] = heap[0]
        upcoming[0], upcoming[1], released = after[heap[0], 0], after[heap[0], 1], 2
        size -= 1
        _sift(heap, size, heap[size], rank)
    return sequence, splits
