"""Shortest-path betweenness of edges: computing it afresh (Brandes 2001), and choosing what to remove."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Flags, Floats, Indices, Offsets
from cutset.core.dendrogram.merge_kernels import identity
from cutset.core.primitives.heaps import pop, sift_down, sift_up
from cutset.core.primitives.union_find import find_root
from cutset.core.runtime.intrinsics import stopped
from cutset.core.runtime.jit import kernel

TIE_TOLERANCE = 1e-9
"""Scores within this share of each other count as equal, since they may differ only by round-off."""


class EditableRows(NamedTuple):
    """Rows from which an edge can be taken out: v's entries are start[v]..end[v]−1, in any order."""

    start: Indices
    end: Indices
    neighbour: Indices
    edge: Indices


@kernel
def editable_rows(order: int, source: Indices, target: Indices) -> EditableRows:
    """Return the rows of distinct edges. There must be fewer than 2³¹ edges, and no loop."""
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
    return EditableRows(start, end, neighbours, edges)


@kernel
def prune_trees(source: Indices, target: Indices, component: Indices) -> tuple[Floats, Floats]:
    """Fold the trees that hang from the graph into the vertices that they hang from.

    Returns the betweenness of each edge of such a tree, or 0 for any other edge, and the multiplicity of each
    vertex: how many vertices it now stands for, or 0 if it was pruned.
    """
    order = component.size
    # Once a vertex has one edge left, the exclusive or of its edges' numbers is that edge.
    degree, edge_xor = np.zeros(order, np.int64), np.zeros(order, np.int64)
    multiplicity, size = np.empty(order, np.float64), np.zeros(order, np.float64)
    for vertex in range(order):
        multiplicity[vertex] = 1.0
        size[component[vertex]] += 1.0
    for edge in range(source.size):
        for end in (source[edge], target[edge]):
            degree[end] += 1
            edge_xor[end] ^= edge
    betweenness = np.zeros(source.size, np.float64)
    for vertex in range(order):
        leaf = vertex
        while degree[leaf] == 1:
            edge = edge_xor[leaf]
            parent = np.int64(source[edge]) + np.int64(target[edge]) - leaf
            betweenness[edge] = multiplicity[leaf] * (size[component[leaf]] - multiplicity[leaf])
            multiplicity[parent] += multiplicity[leaf]
            multiplicity[leaf], degree[leaf] = 0.0, 0
            degree[parent] -= 1
            edge_xor[parent] ^= edge
            leaf = parent  # type: ignore[assignment]
    return betweenness, multiplicity


@kernel
def edge_betweenness(
    rows: EditableRows,
    multiplicity: Floats,
    sources: Indices,
    source_weights: Floats,
    distances: NDArray[np.uint16],
    counts: Floats,
    flag: Flags,
) -> Floats:
    """Return what these sources add to each edge's betweenness.

    A pair of vertices counts for the source's weight times the other's multiplicity.
    A path's two ends share the credit for an edge by their distance from it. That adds up to 1 over
    all sources, and keeps a sampled source from inflating its own edges (Geisberger, Sanders and
    Schultes 2008). If `distances` and `counts` have rows, each source's row is filled in; the graph
    must then be connected.
    """
    start, end, neighbour, edges = rows
    order = start.size
    betweenness = np.zeros(neighbour.size // 2, np.float64)
    # A depth is the distance plus 1, so that 0 means unseen.
    depth, queue = np.zeros(order, np.uint32), np.empty(order + 1, np.uint32)
    paths, dependency = np.zeros(order, np.float64), np.empty(order, np.float64)
    tails, entries = np.empty(betweenness.size + 1, np.uint32), np.empty(betweenness.size + 1, np.uint32)
    for number in range(sources.size):
        if stopped(flag):
            break
        source = sources[number]
        queue[0], depth[source], paths[source] = source, 1, 1.0
        head, tail, arcs = np.uint64(0), np.uint64(1), np.uint64(0)
        while head < tail:
            vertex = queue[head]
            head += np.uint64(1)
            next_depth, first = np.uint32(depth[vertex] + 1), arcs
            # Whether an entry leads one level down is unpredictable, so these loops avoid branches.
            for entry in range(start[vertex], end[vertex]):
                seen = depth[neighbour[entry]]
                entries[arcs] = entry
                arcs += np.uint64((seen == 0) | (seen == next_depth))
            for arc in range(first, arcs):
                other = neighbour[entries[arc]]
                queue[tail], tails[arc] = other, vertex
                tail += np.uint64(depth[other] == 0)
                depth[other] = next_depth
                paths[other] += paths[vertex]
            dependency[vertex] = (
                source_weights[number] * multiplicity[vertex] / (max(next_depth - 2.0, 1.0) * paths[vertex])
            )
        while arcs:
            arcs -= np.uint64(1)
            vertex, flow = tails[arcs], dependency[neighbour[entries[arcs]]]
            dependency[vertex] += flow
            betweenness[edges[entries[arcs]]] += flow * paths[vertex] * (depth[vertex] - 0.5)
        if len(counts):
            for other in range(order):
                distances[source, other], counts[source, other] = depth[other] - 1, paths[other]
        for position in range(tail):
            depth[queue[position]], paths[queue[position]] = 0, 0.0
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
        if scores[edge] >= top[component[edge]] * (1 - TIE_TOLERANCE):
            chosen[component[edge]] = edge
    return chosen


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
    # Put the edges back, last first, to find which removals come next in the components that each leaves.
    for removal in range(count - 1, -1, -1):
        one, other = find_root(parent, source[removal]), find_root(parent, target[removal])
        splits[removal] = one != other
        after[removal, 0], after[removal, 1] = upcoming[one], upcoming[other] if one != other else -1
        parent[other], upcoming[other], upcoming[one] = one, -1, removal
    sequence, slots = np.empty(count, np.int64), np.empty(count, np.uint32)
    keys, members = np.empty(order), np.empty(order, np.uint32)
    # The heap holds the next removal of each component.
    size = 0
    for first in upcoming:
        if first >= 0:
            sift_up(keys, members, slots, 0, size, -float(rank[first]), first)
            size += 1
    for step in range(count):
        sequence[step] = chosen = members[0]
        first, second = max(after[chosen, 0], after[chosen, 1]), min(after[chosen, 0], after[chosen, 1])
        if first >= 0:
            sift_down(keys, members, slots, 0, size, 0, -float(rank[first]), first)
        else:
            pop(keys, members, slots, 0, size)
            size -= 1
        if second >= 0:
            sift_up(keys, members, slots, 0, size, -float(rank[second]), second)
            size += 1
    return sequence, splits
