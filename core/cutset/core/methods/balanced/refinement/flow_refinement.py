"""Redrawing the border between two parts as a minimum cut of the corridor around it."""

import numpy as np

from cutset.core.graph.arrays import CutNetwork, Flags, Floats, Indices, Offsets
from cutset.core.methods.balanced.coarsening import signed
from cutset.core.methods.balanced.refinement.flow_cutter import Corridor, least_balanced_cut
from cutset.core.methods.balanced.refinement.gain_table import Links, list_links, move
from cutset.core.runtime.intrinsics import stopped, weight_at
from cutset.core.runtime.jit import inline, kernel

_WIDTH = 0.4
"""A corridor holds at most this share of each part."""
_HUB = 2000
"""A vertex with more edges stays in its part, or it would be read again for each part that it touches."""
_ARCS = 2**22
"""A side of a corridor stops growing at this many arcs."""


@kernel
def list_contacts(links: Links, border: Flags) -> tuple[Offsets, Indices]:
    """Return a pair of parts, as lower × k + higher, and a vertex for each link to another part.

    The links of `border` must be listed.
    """
    pairs, vertices = np.empty(links.used[0], np.int64), np.empty(links.used[0], np.uint32)
    count = 0
    for vertex in range(border.size):
        if border[vertex]:
            own = signed(links.labels[vertex])
            for slot in range(links.spans[vertex, 0] + 1, links.spans[vertex, 1]):
                part = signed(links.parts[slot])
                pairs[count], vertices[count] = min(own, part) * links.rooms.size + max(own, part), vertex
                count += 1
    return pairs[:count], vertices[:count]


@inline
def _join(corridor: Corridor, one: int, other: int, capacity: float) -> None:
    there, back = corridor.ends[one], corridor.ends[other]
    corridor.ends[one], corridor.ends[other] = there + 1, back + 1
    corridor.heads[there], corridor.heads[back] = other, one
    corridor.twins[there], corridor.twins[back] = back, there
    corridor.residual[there, 0] = corridor.residual[there, 1] = capacity
    corridor.residual[back, 0] = corridor.residual[back, 1] = capacity


@kernel
def _gather(
    network: CutNetwork,
    links: Links,
    part: int,
    seeds: Indices,
    budget: float,
    depth: int,
    numbers: Indices,
    members: Indices,
    first: int,
) -> int:
    """List from `members[first]` the part's vertices nearest to `seeds`, and return where the list ends."""
    indptr, indices, _, vertex_weights = network
    end, arcs = first, 0
    most = first + links.sizes[part] - 1
    head, layer_end, candidates = first, first, seeds
    while True:
        for vertex in candidates:
            if links.labels[vertex] == part and not numbers[vertex]:
                degree = indptr[vertex + 1] - indptr[vertex]
                if vertex_weights[vertex] <= budget and degree <= _HUB and end < most and arcs < _ARCS:
                    budget -= vertex_weights[vertex]
                    arcs += degree
                    numbers[vertex], members[end] = 1, vertex
                    end += 1
        if head == layer_end:
            depth, layer_end = depth - 1, end
        if head == end or depth == 0 or budget <= 0:
            return end
        candidates = indices[indptr[members[head]] : indptr[members[head] + 1]]
        head += 1


@kernel
def _lay_out(
    network: CutNetwork, labels: Indices, pair: Offsets, loads: Floats, numbers: Indices, members: Indices
) -> tuple[Corridor, float]:
    """Return the flow network of `members[2:]`, and the weight of its edges that are now cut."""
    indptr, indices, weights, vertex_weights = network
    order = members.size
    starts, ends, node_weights = np.empty(order, np.int64), np.empty(order, np.int64), np.empty(order)
    arcs = 0
    for node in range(order):
        starts[node] = ends[node] = arcs
        if node < 2:
            node_weights[node] = loads[node]
            arcs += order
        else:
            vertex = members[node]
            numbers[vertex], node_weights[node] = node, vertex_weights[vertex]
            node_weights[signed(labels[vertex] == pair[1])] -= node_weights[node]
            arcs += indptr[vertex + 1] - indptr[vertex]
    heads, twins = np.empty(arcs, np.uint32), np.empty(arcs, np.uint32)
    corridor = Corridor(starts, ends, heads, twins, np.empty((arcs, 2)), node_weights)
    cut = 0.0
    for node in range(2, order):
        vertex = members[node]
        to_source = to_sink = 0.0
        for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1])):
            other, weight = indices[entry], weight_at(weights, entry)
            if numbers[other] == 0:
                to_source += weight * (labels[other] == pair[0])
                to_sink += weight * (labels[other] == pair[1])
            elif numbers[other] < node:
                _join(corridor, node, signed(numbers[other]), weight)
                cut += weight * (labels[other] != labels[vertex])
        for terminal in range(2):
            weight = to_sink if terminal else to_source
            if weight:
                _join(corridor, node, terminal, weight)
                cut += weight * (labels[vertex] != pair[terminal])
    return corridor, cut


@kernel
def redraw_borders(
    network: CutNetwork,
    links: Links,
    border: Flags,
    limits: Floats,
    pairs: Offsets,
    contacts: Indices,
    depth: int,
    flag: Flags,
) -> float:
    """Redraw the border of each of the sorted `pairs` within `depth` of its `contacts`; return the gain."""
    labels = links.labels
    numbers, members = np.zeros(labels.size, np.uint32), np.empty(labels.size + 2, np.uint32)
    pair, loads, pair_limits = np.empty(2, np.int64), np.empty(2), np.empty(2)
    gained, last = 0.0, 0
    while last < pairs.size and not stopped(flag):
        first = last
        while last < pairs.size and pairs[last] == pairs[first]:
            last += 1
        pair[0], pair[1] = pairs[first] // limits.size, pairs[first] % limits.size
        end = signed(2)
        for side in range(2):
            part = pair[side]
            loads[side], pair_limits[side] = limits[part] - links.rooms[part], limits[part]
            end = _gather(
                network, links, part, contacts[first:last], _WIDTH * loads[side], depth, numbers, members, end
            )
            # The first side is turned round, so that the nodes run from one terminal to the other.
            for node in range(2, 2 if side else end // 2 + 1):
                members[node], members[end + 1 - node] = members[end + 1 - node], members[node]
        corridor, old = _lay_out(network, labels, pair, loads, numbers, members[:end])
        owners = np.empty(end, np.uint8)
        new, load = least_balanced_cut(corridor, pair_limits, old * (1 + 1e-12), owners, flag)
        better = load >= 0 and new < old * (1 - 1e-9)
        room = min(pair_limits[0] - load, pair_limits[1] - (loads[0] + loads[1] - load))
        taken = better or (load >= 0 and room >= min(links.rooms[pair[0]], links.rooms[pair[1]]))
        for node in range(2, end):
            vertex = members[node]
            numbers[vertex] = 0
            if taken and labels[vertex] != pair[owners[node]]:
                list_links(network, links, vertex)
                move(network, links, border, vertex, np.uint32(pair[owners[node]]))
        if better:
            gained += old - new
    return gained
