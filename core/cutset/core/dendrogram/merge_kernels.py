"""Kernels over a list of merges, each of which names its two groups by a vertex of each."""

from typing import NamedTuple

import numpy as np

from cutset.core.graph.arrays import Floats, Indices, Offsets
from cutset.core.primitives.union_find import find_root
from cutset.core.runtime.jit import kernel


class Moves(NamedTuple):
    """At `step`, in rising order, `vertex` leaves the group of `former` for that of `leader`."""

    step: Offsets
    vertex: Indices
    former: Indices
    leader: Indices


@kernel
def identity(order: int) -> Indices:
    """Return 0..order−1: a union-find forest of single vertices."""
    parent = np.empty(order, np.uint32)
    for vertex in range(order):
        parent[vertex] = vertex
    return parent


@kernel
def join_pairs(order: int, first: Indices, second: Indices) -> Indices:
    """Return the components of a list of pairs, numbered by first vertex."""
    parent = identity(order)
    for pair in range(first.size):
        one, other = find_root(parent, first[pair]), find_root(parent, second[pair])
        parent[max(one, other)] = min(one, other)
    count = 0
    for vertex in range(order):
        is_root = parent[vertex] == vertex
        parent[vertex] = count if is_root else parent[parent[vertex]]
        count += is_root
    return parent


@kernel
def number_merges(first: Indices, second: Indices) -> Floats:
    """Return a complete tree as SciPy's linkage matrix, but for the heights."""
    order = first.size + 1
    parent = identity(2 * order - 1)
    matrix = np.empty((first.size, 4), np.float64)
    for step in range(first.size):
        one, other = find_root(parent, first[step]), find_root(parent, second[step])
        parent[one] = parent[other] = order + step
        matrix[step, 0], matrix[step, 1], matrix[step, 3] = min(one, other), max(one, other), 0
        for node in (one, other):
            matrix[step, 3] += 1.0 if node < order else matrix[node - order, 3]
    return matrix


@kernel
def leaf_order(order: int, first: Indices, second: Indices) -> Indices:
    """Return a place for each vertex, such that every group of the forest is a run of places."""
    parent, last, following = identity(order), identity(order), identity(order)
    for step in range(first.size):
        one, other = find_root(parent, first[step]), find_root(parent, second[step])
        parent[other] = one
        following[last[one]] = other
        last[one] = last[other]
    place = np.empty(order, np.uint32)
    count = 0
    for root in range(order):
        vertex = np.uint32(root)
        while parent[root] == root:
            place[vertex] = count
            count += 1
            if vertex == last[root]:
                break
            vertex = following[vertex]
    return place


@kernel
def joining_steps(order: int, first: Indices, second: Indices, source: Indices, target: Indices) -> Offsets:
    """Return the step at which each source and its target come together. They must differ, and must meet."""
    # Without path compression the forest remembers when each link was made, and stays log n deep.
    parent = identity(order)
    size, linked = np.empty(order, np.int64), np.empty(order, np.int64)
    for vertex in range(order):
        size[vertex], linked[vertex] = 1, order
    for step in range(first.size):
        one, other = first[step], second[step]
        while parent[one] != one:
            one = parent[one]
        while parent[other] != other:
            other = parent[other]
        if size[one] < size[other]:
            one, other = other, one
        parent[other], linked[other] = one, step
        size[one] += size[other]
    steps = np.empty(source.size, np.int64)
    for pair in range(source.size):
        one, other = source[pair], target[pair]
        while one != other:
            if linked[other] < linked[one]:
                one, other = other, one
            steps[pair] = linked[one]
            one = parent[one]
    return steps


@kernel
def expected_gains(first: Indices, second: Indices, strength: Floats, moves: Moves) -> Floats:
    """Return what each step adds to Σ out-strength × in-strength over the groups. Overwrites `strength`.

    A vertex that moves must never stand for its group, which holds if it is only ever a `first`.
    """
    parent = identity(first.size + 1)
    gains = np.empty(first.size, np.float64)
    move = 0
    for step in range(first.size):
        one, other = find_root(parent, first[step]), find_root(parent, second[step])
        gain = strength[one, 0] * strength[other, 1] + strength[other, 0] * strength[one, 1]
        parent[one] = other
        for way in range(2):
            strength[other, way] += strength[one, way]
        while move < moves.step.size and moves.step[move] == step:
            vertex = moves.vertex[move]
            former, leader = find_root(parent, moves.former[move]), find_root(parent, moves.leader[move])
            # One of a bipartite vertex's two strengths is 0, so it has no term with itself.
            for way in range(2):
                gain += strength[vertex, way] * (strength[leader, 1 - way] - strength[former, 1 - way])
                strength[former, way] -= strength[vertex, way]
                strength[leader, way] += strength[vertex, way]
            move += 1
        gains[step] = gain
    return gains


@kernel
def follow_heaviest(
    order: int, follower: Indices, neighbour: Indices, weights: Floats, gaps: Offsets, steps: Offsets
) -> tuple[Offsets, Moves, Floats]:
    """Track each follower's heaviest group, as the entries `gap` and `gap + 1` come together at `steps`.

    Return each follower's heaviest entry at the start, the moves, and the weight that each step brings
    inside a group. On a tie a follower stays where it is.
    """
    heaviest, leading = np.empty(order, np.int64), np.empty(order, np.int64)
    totals = np.empty(follower.size, np.float64)
    for entry in range(follower.size):
        vertex = follower[entry]
        totals[entry] = weights[entry]
        if entry == 0 or follower[entry - 1] != vertex or weights[entry] > weights[heaviest[vertex]]:
            heaviest[vertex] = leading[vertex] = entry
    parent = identity(follower.size)
    gains = np.zeros(order - 1, np.float64)
    when, who = np.empty(gaps.size, np.int64), np.empty(gaps.size, np.uint32)
    former, leader = np.empty(gaps.size, np.uint32), np.empty(gaps.size, np.uint32)
    count = 0
    for event in range(gaps.size):
        gap = gaps[event]
        one, other = find_root(parent, np.uint32(gap)), find_root(parent, np.uint32(gap + 1))
        vertex = follower[gap]
        held = leading[vertex]
        before = totals[held]
        parent[other] = one
        totals[one] += totals[other]
        stays = (held == one) | (held == other)
        if stays or totals[one] > before * (1 + 1e-12):
            gains[steps[event]] += totals[one] - before
            leading[vertex] = one
            if not stays:
                when[count], who[count] = steps[event], vertex
                former[count], leader[count] = neighbour[held], neighbour[one]
                count += 1
    return heaviest, Moves(when[:count], who[:count], former[:count], leader[:count]), gains
