"""Kernels that replay a list of merges. A merge names each of its two groups by one of its vertices."""

from typing import NamedTuple

import numpy as np

from cutset.core.arrays import Floats, Indices, Offsets
from cutset.core.primitives.union_find import find_root
from cutset.core.runtime.jit import kernel


class FollowerMoves(NamedTuple):
    """The followers that change group: at `step`, `vertex` goes from the group of `former` to `leader`'s.

    The steps are in rising order.
    """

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
def linkage_matrix(first: Indices, second: Indices) -> Floats:
    """Return a complete tree as SciPy's linkage matrix, with the column of heights left unset."""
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
    """Return a position for each vertex, such that every group of the forest has consecutive positions."""
    parent, last, next_leaf = identity(order), identity(order), identity(order)
    for step in range(first.size):
        one, other = find_root(parent, first[step]), find_root(parent, second[step])
        parent[other] = one
        next_leaf[last[one]] = other
        last[one] = last[other]
    position = np.empty(order, np.uint32)
    count = 0
    for root in range(order):
        vertex = np.uint32(root)
        while parent[root] == root:
            position[vertex] = count
            count += 1
            if vertex == last[root]:
                break
            vertex = next_leaf[vertex]
    return position


@kernel
def joining_steps(order: int, first: Indices, second: Indices, source: Indices, target: Indices) -> Offsets:
    """Return the step that puts each source in one group with its target. There must be such a step."""
    # Without path compression the forest remembers when each link was made, and stays log n deep.
    parent = identity(order)
    size, linked_at = np.empty(order, np.int64), np.empty(order, np.int64)
    for vertex in range(order):
        size[vertex], linked_at[vertex] = 1, order
    for step in range(first.size):
        one, other = first[step], second[step]
        while parent[one] != one:
            one = parent[one]
        while parent[other] != other:
            other = parent[other]
        if size[one] < size[other]:
            one, other = other, one
        parent[other], linked_at[other] = one, step
        size[one] += size[other]
    steps = np.empty(source.size, np.int64)
    for pair in range(source.size):
        one, other = source[pair], target[pair]
        while one != other:
            if linked_at[other] < linked_at[one]:
                one, other = other, one
            steps[pair] = linked_at[one]
            one = parent[one]
    return steps


@kernel
def expected_gains(first: Indices, second: Indices, strength: Floats, moves: FollowerMoves) -> Floats:
    """Return what each step adds to Σ out-strength × in-strength over the groups. Overwrites `strength`.

    A vertex that moves must never be the root of its group. That holds if it appears only in `first`.
    """
    parent = identity(first.size + 1)
    gains = np.empty(first.size, np.float64)
    move = 0
    for step in range(first.size):
        one, other = find_root(parent, first[step]), find_root(parent, second[step])
        gain = strength[one, 0] * strength[other, 1] + strength[other, 0] * strength[one, 1]
        parent[one] = other
        for direction in range(2):
            strength[other, direction] += strength[one, direction]
        while move < moves.step.size and moves.step[move] == step:
            vertex = moves.vertex[move]
            former, leader = find_root(parent, moves.former[move]), find_root(parent, moves.leader[move])
            # One of a bipartite vertex's two strengths is 0, so it has no term with itself.
            for direction in range(2):
                gain += strength[vertex, direction] * (
                    strength[leader, 1 - direction] - strength[former, 1 - direction]
                )
                strength[former, direction] -= strength[vertex, direction]
                strength[leader, direction] += strength[vertex, direction]
            move += 1
        gains[step] = gain
    return gains


@kernel
def follow_heaviest(
    order: int, follower: Indices, neighbour: Indices, weights: Floats, gaps: Offsets, steps: Offsets
) -> tuple[Offsets, FollowerMoves, Floats]:
    """Track which group holds most of each follower's weight, as the groups merge.

    An entry is an edge from a follower to a neighbour. At `steps[i]`, the entries `gaps[i]` and `gaps[i] + 1`
    come into one group. Returns each follower's heaviest entry at the start, the moves, and the weight that
    each step brings inside a group. On a tie a follower stays where it is.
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
    move_steps, movers = np.empty(gaps.size, np.int64), np.empty(gaps.size, np.uint32)
    former, leader = np.empty(gaps.size, np.uint32), np.empty(gaps.size, np.uint32)
    count = 0
    for event in range(gaps.size):
        gap = gaps[event]
        one, other = find_root(parent, np.uint32(gap)), find_root(parent, np.uint32(gap + 1))
        vertex = follower[gap]
        current = leading[vertex]
        before = totals[current]
        parent[other] = one
        totals[one] += totals[other]
        stays = (current == one) | (current == other)
        if stays or totals[one] > before * (1 + 1e-12):
            gains[steps[event]] += totals[one] - before
            leading[vertex] = one
            if not stays:
                move_steps[count], movers[count] = steps[event], vertex
                former[count], leader[count] = neighbour[current], neighbour[one]
                count += 1
    return heaviest, FollowerMoves(move_steps[:count], movers[:count], former[:count], leader[:count]), gains
