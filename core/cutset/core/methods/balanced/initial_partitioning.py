"""The first partition of a coarse network: recursive bisection, each step multilevel, all in one kernel.

The driver in `methods.bisection.shares` also bisects recursively, but only parts that are worth a task.
Here there are k − 1 bisections, most of them of a few hundred vertices, on which Python's overhead would
dominate: with the driver making every bisection, a run on a small graph takes three to five times as long.
"""

import math
from typing import NamedTuple

import numpy as np

from cutset.core.graph.arrays import CutNetwork, Flags, Floats, Indices
from cutset.core.methods.balanced.coarsening import (
    GROWTH,
    STALLED,
    cluster,
    contract_in_kernel,
    project,
    signed,
)
from cutset.core.methods.balanced.refinement.two_way_fm import refine_two_way
from cutset.core.primitives.contraction import group_by_label
from cutset.core.primitives.heaps import pop, sift_up
from cutset.core.primitives.subnetworks import induced_rows
from cutset.core.runtime.intrinsics import Random, random_below, random_unit, stopped, weight_at
from cutset.core.runtime.jit import kernel

_SWEEPS = 12


class Search(NamedTuple):
    """How hard one bisection tries."""

    hierarchies: int
    """How many times the first bisection coarsens afresh, to keep the best result. Smaller ones do less."""
    starts: int
    """How many cuts of each coarsest network it refines. The second and every fourth after are spectral."""
    coarsest: int
    """The number of vertices at which coarsening ends."""
    patience: int
    passes: int


@kernel
def spectral_start(network: CutNetwork, share: float, sides: Indices, state: Random) -> None:
    """Set `sides` by an approximate Fiedler vector, cut so that side 1 weighs about `share`.

    Averaging over neighbours damps the Laplacian's other modes fastest, and the constant one is taken out.
    """
    indptr, indices, weights, vertex_weights = network
    order = sides.size
    vector = np.empty(order)
    for vertex in range(order):
        vector[vertex] = random_unit(state)
    for _ in range(_SWEEPS):
        mean = 0.0
        for vertex in range(order):
            pull, degree = 1e-30 * vector[vertex], 1e-30
            for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1])):
                pull += weight_at(weights, entry) * vector[indices[entry]]
                degree += weight_at(weights, entry)
            vector[vertex] = pull / degree
            mean += vector[vertex] / order
        for vertex in range(order):
            vector[vertex] -= mean
    keys, members, slots = np.empty(order), np.empty(order, np.uint32), np.empty(order, np.uint32)
    for vertex in range(order):
        sides[vertex] = 0
        sift_up(keys, members, slots, 0, vertex, vector[vertex], vertex)
    for end in range(order, 1, -1):
        top = pop(keys, members, slots, 0, end)
        sides[top] = 1
        share -= vertex_weights[top]
        if share <= 0:
            break


@kernel
def first_cut(
    network: CutNetwork, limits: Floats, search: Search, state: Random, flag: Flags
) -> tuple[Indices, Flags, float, float]:
    """Return the best of some refined starts: its sides, border, overload and cut."""
    order = network.vertex_weights.size
    sides, best = np.empty(order, np.uint32), np.empty(order, np.uint32)
    border = np.empty(order, np.uint8)
    least = (math.inf, math.inf)
    for start in range(search.starts):
        for vertex in range(order):
            sides[vertex], border[vertex] = 0, 1
        if start % 4 == 1:
            spectral_start(network, limits[2], sides, state)
        else:
            # Refinement grows the second side from this vertex, since the first is overloaded.
            sides[random_below(state, order)] = 1
        patience = min(search.patience, order // 4 + 2)
        found = refine_two_way(network, sides, border, limits[0], limits[1], patience, search.passes, flag)
        if found < least:
            least, sides, best = found, best, sides
    for vertex in range(order):
        border[vertex] = 1
    return best, border, least[0], least[1]


@kernel
def bisect_recursively(
    whole: CutNetwork, capacities: Floats, search: Search, state: Random, flag: Flags
) -> Indices:
    """Return a part for each vertex, where parts 0..p−1 can hold `capacities[p]` between them.

    The balance is approximate if vertices are heavy, and a part may be empty.
    """
    labels = np.zeros(whole.vertex_weights.size, np.uint32)
    scratch, no_fences = np.zeros(labels.size, np.uint32), np.empty(0, np.uint32)
    identity = np.empty(labels.size, np.uint32)
    for vertex in range(labels.size):
        identity[vertex] = vertex
    limits = np.empty(3)
    pending = [(identity, 0, capacities.size - 1)]
    while len(pending) and not stopped(flag):
        vertices, first, last = pending.pop()
        if last - first < 2 or vertices.size < 2:
            continue
        vertex_weights, total = np.empty(vertices.size), 0.0
        for position in range(vertices.size):
            vertex_weights[position] = whole.vertex_weights[vertices[position]]
            total += vertex_weights[position]
        indptr, indices, weights = induced_rows(whole.indptr, whole.indices, whole.weights, vertices, scratch)
        middle = (first + last) // 2
        capacity = capacities[last] - capacities[first]
        second = total * (capacities[last] - capacities[middle]) / capacity
        # Each of the bisections still to come gets an equal share of the slack.
        slack = max(capacity / max(total, 1.0), 1.0) ** (1 / math.ceil(math.log2(last - first))) - 1
        limits[2] = second
        best, least = no_fences, (math.inf, math.inf)
        for _ in range(max(int(search.hierarchies * math.sqrt(capacity / capacities[-1]) + 0.5), 1)):
            network = CutNetwork(indptr, indices, weights, vertex_weights)
            levels = [(network, no_fences)]
            while network.vertex_weights.size > search.coarsest:
                order = network.vertex_weights.size
                heaviest = total * min(GROWTH / order, 3 / search.coarsest)
                clusters, count = cluster(network, no_fences, heaviest, state, flag)
                if count > STALLED * order or count < 2:
                    break
                network = contract_in_kernel(network, clusters, count)
                levels.append((network, clusters))
            sides, border, overload, cut = no_fences, np.empty(0, np.uint8), 0.0, 0.0
            for level in range(len(levels) - 1, -1, -1):
                network = levels[level][0]
                grain = total / network.vertex_weights.size * (1.0 if level else 0.5)
                limits[0] = total - second + max(slack * (total - second), grain)
                limits[1] = second + max(slack * second, grain)
                if level == len(levels) - 1:
                    sides, border, overload, cut = first_cut(network, limits, search, state, flag)
                else:
                    sides, border = project(levels[level + 1][1], sides, border)
                    overload, cut = refine_two_way(
                        network, sides, border, limits[0], limits[1], search.patience, search.passes, flag
                    )
            if (overload, cut) < least:
                best, least = sides, (overload, cut)
        bounds, members = group_by_label(best, signed(2), identity[: vertices.size])
        for position in range(members.size):
            members[position] = vertices[members[position]]
            labels[members[position]] = first if position < bounds[1] else middle
        pending.append((members[: bounds[1]], first, middle))
        pending.append((members[bounds[1] :], middle, last))
    return labels
