"""Flow-based refinement: replacing the boundary between two parts with a minimum cut near it.

The *corridor* is the vertices within a few edges of the boundary. The rest of each part is contracted into
the source or the sink of a flow network.
"""

import numpy as np

from cutset.core.arrays import CutNetwork, Flags, Floats, Indices, Offsets
from cutset.core.methods.balanced.casts import int64
from cutset.core.methods.balanced.refinement.flow_cutter import FlowNetwork, least_balanced_cut
from cutset.core.methods.balanced.refinement.gain_table import GainTable, list_links, move
from cutset.core.runtime.intrinsics import stopped, weight_at
from cutset.core.runtime.jit import inline, kernel

_MAX_CORRIDOR_SHARE = 0.4
"""A corridor holds at most this share of each part."""
_MAX_DEGREE = 2000
"""A vertex with more edges stays in its part, or it would be read again for each part that it touches."""
_MAX_ARCS = 2**22
"""A side of a corridor stops growing at this many arcs."""


@kernel
def list_boundary_pairs(table: GainTable, boundary: Flags) -> tuple[Offsets, Indices]:
    """Return a pair of parts, as lower × k + higher, and a vertex for each link to another part.

    The links of `boundary` must be listed.
    """
    pairs, vertices = np.empty(table.used[0], np.int64), np.empty(table.used[0], np.uint32)
    count = 0
    for vertex in range(boundary.size):
        if boundary[vertex]:
            own = int64(table.labels[vertex])
            for slot in range(table.spans[vertex, 0] + 1, table.spans[vertex, 1]):
                part = int64(table.parts[slot])
                pairs[count], vertices[count] = min(own, part) * table.slacks.size + max(own, part), vertex
                count += 1
    return pairs[:count], vertices[:count]


@inline
def _add_edge(flow_network: FlowNetwork, one: int, other: int, capacity: float) -> None:
    there, back = flow_network.ends[one], flow_network.ends[other]
    flow_network.ends[one], flow_network.ends[other] = there + 1, back + 1
    flow_network.heads[there], flow_network.heads[back] = other, one
    flow_network.twins[there], flow_network.twins[back] = back, there
    flow_network.residual[there, 0] = flow_network.residual[there, 1] = capacity
    flow_network.residual[back, 0] = flow_network.residual[back, 1] = capacity


@kernel
def _grow_corridor(
    network: CutNetwork,
    table: GainTable,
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
    most = first + table.sizes[part] - 1
    head, layer_end, candidates = first, first, seeds
    while True:
        for vertex in candidates:
            if table.labels[vertex] == part and not numbers[vertex]:
                degree = indptr[vertex + 1] - indptr[vertex]
                if (
                    vertex_weights[vertex] <= budget
                    and degree <= _MAX_DEGREE
                    and end < most
                    and arcs < _MAX_ARCS
                ):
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
def _build_flow_network(
    network: CutNetwork,
    labels: Indices,
    pair: Offsets,
    part_weights: Floats,
    numbers: Indices,
    members: Indices,
) -> tuple[FlowNetwork, float]:
    """Return the flow network of `members[2:]`, and the weight of its edges that are now cut."""
    indptr, indices, weights, vertex_weights = network
    order = members.size
    starts, ends, node_weights = np.empty(order, np.int64), np.empty(order, np.int64), np.empty(order)
    arcs = 0
    for node in range(order):
        starts[node] = ends[node] = arcs
        if node < 2:
            node_weights[node] = part_weights[node]
            arcs += order
        else:
            vertex = members[node]
            numbers[vertex], node_weights[node] = node, vertex_weights[vertex]
            node_weights[int64(labels[vertex] == pair[1])] -= node_weights[node]
            arcs += indptr[vertex + 1] - indptr[vertex]
    heads, twins = np.empty(arcs, np.uint32), np.empty(arcs, np.uint32)
    flow_network = FlowNetwork(starts, ends, heads, twins, np.empty((arcs, 2)), node_weights)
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
                _add_edge(flow_network, node, int64(numbers[other]), weight)
                cut += weight * (labels[other] != labels[vertex])
        for terminal in range(2):
            weight = to_sink if terminal else to_source
            if weight:
                _add_edge(flow_network, node, terminal, weight)
                cut += weight * (labels[vertex] != pair[terminal])
    return flow_network, cut


@kernel
def refine_by_flows(
    network: CutNetwork,
    table: GainTable,
    boundary: Flags,
    limits: Floats,
    pairs: Offsets,
    boundary_vertices: Indices,
    depth: int,
    flag: Flags,
) -> float:
    """Refine the boundary of each of the sorted `pairs`, within `depth` edges of it. Return the gain."""
    labels = table.labels
    numbers, members = np.zeros(labels.size, np.uint32), np.empty(labels.size + 2, np.uint32)
    pair, part_weights, pair_limits = np.empty(2, np.int64), np.empty(2), np.empty(2)
    gained, last = 0.0, 0
    while last < pairs.size and not stopped(flag):
        first = last
        while last < pairs.size and pairs[last] == pairs[first]:
            last += 1
        pair[0], pair[1] = pairs[first] // limits.size, pairs[first] % limits.size
        end = int64(2)
        for side in range(2):
            part = pair[side]
            part_weights[side], pair_limits[side] = limits[part] - table.slacks[part], limits[part]
            seeds, budget = boundary_vertices[first:last], _MAX_CORRIDOR_SHARE * part_weights[side]
            end = _grow_corridor(network, table, part, seeds, budget, depth, numbers, members, end)
            # The first side is reversed, so that the nodes run from one terminal to the other.
            for node in range(2, 2 if side else end // 2 + 1):
                members[node], members[end + 1 - node] = members[end + 1 - node], members[node]
        flow_network, old = _build_flow_network(network, labels, pair, part_weights, numbers, members[:end])
        sides = np.empty(end, np.uint8)
        new, first_weight = least_balanced_cut(flow_network, pair_limits, old * (1 + 1e-12), sides, flag)
        better = first_weight >= 0 and new < old * (1 - 1e-9)
        slack = min(
            pair_limits[0] - first_weight, pair_limits[1] - (part_weights[0] + part_weights[1] - first_weight)
        )
        taken = better or (first_weight >= 0 and slack >= min(table.slacks[pair[0]], table.slacks[pair[1]]))
        for node in range(2, end):
            vertex = members[node]
            numbers[vertex] = 0
            if taken and labels[vertex] != pair[sides[node]]:
                list_links(network, table, vertex)
                move(network, table, boundary, vertex, np.uint32(pair[sides[node]]))
        if better:
            gained += old - new
    return gained
