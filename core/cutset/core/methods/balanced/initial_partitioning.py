"""The first partition of a coarse network: recursive bisection, each step multilevel, all in one kernel.

`recursive_bipartitioning` also bisects recursively, but from Python, and only parts that are worth a task.
Here there are k − 1 bisections, most of them of a few hundred vertices, on which Python's overhead would
dominate: with the driver making every bisection, a run on a small graph takes three to five times as long.
"""

import math
from typing import NamedTuple

import numpy as np

from cutset.core.arrays import CutNetwork, Flags, Floats, Indices
from cutset.core.methods.balanced.casts import int64
from cutset.core.methods.balanced.coarsening import (
    MAX_CLUSTER_GROWTH,
    STALLED_SHARE,
    cluster,
    contract_in_kernel,
    project,
)
from cutset.core.methods.balanced.refinement.two_way_fm import refine_two_way
from cutset.core.primitives.contraction import group_by_label
from cutset.core.primitives.heaps import pop, sift_up
from cutset.core.primitives.subnetworks import induced_rows
from cutset.core.runtime.intrinsics import Random, random_below, random_unit, stopped, weight_at
from cutset.core.runtime.jit import kernel

_SWEEPS = 12


class BisectionEffort(NamedTuple):
    """How much work one bisection of the coarsest network gets."""

    hierarchies: int
    """How many times the first bisection is run afresh, keeping the best. Later, smaller ones get fewer."""
    starts: int
    """How many starting cuts are refined. Every fourth, from the second, is spectral."""
    coarsest: int
    """The number of vertices at which coarsening ends."""
    patience: int
    """An FM pass ends after this many moves without a better state."""
    passes: int
    """The most FM passes on one level."""


@kernel
def spectral_start(network: CutNetwork, target_weight: float, sides: Indices, state: Random) -> None:
    """Set `sides` by an approximate Fiedler vector, cut so that side 1 weighs about `target_weight`.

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
            neighbour_sum, degree = 1e-30 * vector[vertex], 1e-30
            for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1])):
                neighbour_sum += weight_at(weights, entry) * vector[indices[entry]]
                degree += weight_at(weights, entry)
            vector[vertex] = neighbour_sum / degree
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
        target_weight -= vertex_weights[top]
        if target_weight <= 0:
            break


@kernel
def best_of_starts(
    network: CutNetwork, limits: Floats, effort: BisectionEffort, state: Random, flag: Flags
) -> tuple[Indices, Flags, float, float]:
    """Return the best of some refined starts: its sides, boundary, overload and cut."""
    order = network.vertex_weights.size
    sides, best = np.empty(order, np.uint32), np.empty(order, np.uint32)
    boundary = np.empty(order, np.uint8)
    least = (math.inf, math.inf)
    for start in range(effort.starts):
        for vertex in range(order):
            sides[vertex], boundary[vertex] = 0, 1
        if start % 4 == 1:
            spectral_start(network, limits[2], sides, state)
        else:
            # Refinement grows the second side from this vertex, since the first is overloaded.
            sides[random_below(state, order)] = 1
        patience = min(effort.patience, order // 4 + 2)
        found = refine_two_way(network, sides, boundary, limits[0], limits[1], patience, effort.passes, flag)
        if found < least:
            least, sides, best = found, best, sides
    for vertex in range(order):
        boundary[vertex] = 1
    return best, boundary, least[0], least[1]


@kernel
def bisect_recursively(
    whole: CutNetwork, capacities: Floats, effort: BisectionEffort, state: Random, flag: Flags
) -> Indices:
    """Return a part for each vertex, where parts 0..p−1 can hold `capacities[p]` between them.

    The balance is approximate if vertices are heavy, and a part may be empty.
    """
    labels = np.zeros(whole.vertex_weights.size, np.uint32)
    scratch, empty = np.zeros(labels.size, np.uint32), np.empty(0, np.uint32)
    identity = np.empty(labels.size, np.uint32)
    for vertex in range(labels.size):
        identity[vertex] = vertex
    # The most that each of the two sides may weigh, and then the target weight of the second.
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
        second_target = total * (capacities[last] - capacities[middle]) / capacity
        # Each of the bisections still to come gets an equal share of the slack.
        slack = max(capacity / max(total, 1.0), 1.0) ** (1 / math.ceil(math.log2(last - first))) - 1
        limits[2] = second_target
        best, least = empty, (math.inf, math.inf)
        for _ in range(max(int(effort.hierarchies * math.sqrt(capacity / capacities[-1]) + 0.5), 1)):
            network = CutNetwork(indptr, indices, weights, vertex_weights)
            levels = [(network, empty)]
            while network.vertex_weights.size > effort.coarsest:
                order = network.vertex_weights.size
                max_cluster_weight = total * min(MAX_CLUSTER_GROWTH / order, 3 / effort.coarsest)
                clusters, count = cluster(network, empty, max_cluster_weight, state, flag)
                if count > STALLED_SHARE * order or count < 2:
                    break
                network = contract_in_kernel(network, clusters, count)
                levels.append((network, clusters))
            sides, boundary, overload, cut = empty, np.empty(0, np.uint8), 0.0, 0.0
            for level in range(len(levels) - 1, -1, -1):
                network = levels[level][0]
                mean_weight = total / network.vertex_weights.size * (1.0 if level else 0.5)
                limits[0] = total - second_target + max(slack * (total - second_target), mean_weight)
                limits[1] = second_target + max(slack * second_target, mean_weight)
                if level == len(levels) - 1:
                    sides, boundary, overload, cut = best_of_starts(network, limits, effort, state, flag)
                else:
                    sides, boundary = project(levels[level + 1][1], sides, boundary)
                    overload, cut = refine_two_way(
                        network, sides, boundary, limits[0], limits[1], effort.patience, effort.passes, flag
                    )
            if (overload, cut) < least:
                best, least = sides, (overload, cut)
        bounds, members = group_by_label(best, int64(2), identity[: vertices.size])
        for position in range(members.size):
            members[position] = vertices[members[position]]
            labels[members[position]] = first if position < bounds[1] else middle
        pending.append((members[: bounds[1]], first, middle))
        pending.append((members[bounds[1] :], middle, last))
    return labels
