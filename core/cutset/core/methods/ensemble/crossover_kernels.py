"""Taking from another partition those of its communities that raise modularity."""

import numpy as np

from cutset.core.graph.arrays import Flags, Floats, Indices, Network, Offsets
from cutset.core.primitives.community_weights import SIZE, book, expected
from cutset.core.primitives.local_moving import move_vertices
from cutset.core.primitives.size_limits import Room
from cutset.core.runtime.intrinsics import stopped, weight_at
from cutset.core.runtime.jit import inline, kernel

REPAIR_ROUNDS = 10
LEAST_GAIN = 1e-12
"""A smaller gain in Q may be round-off."""


@kernel
def graft_communities(
    network: Network,
    labels: Indices,
    ledger: Floats,
    starts: Offsets,
    members: Indices,
    turns: Indices,
    visits: Indices,
    room: Room,
    resolution: float,
    margin: float,
    budget: int,
    stop: Flags,
) -> float:
    """Form each of the donor's communities in turn, repair around it, and undo both unless Q rises.

    `starts` and `members` list the donor's communities, as `contraction.group` does, and `turns` orders
    them. Ends early after about `budget` steps. Changes `labels` and `ledger`, which has a row per vertex,
    and returns the gain in Q. `room` must set no limits.
    """
    indptr, indices, weights, strength, total = network
    order = labels.size
    trial, waiting, robbed = np.empty(order, np.uint32), np.empty(order, np.uint8), np.empty(order, np.int64)
    for vertex in range(order):
        trial[vertex], waiting[vertex], robbed[vertex] = labels[vertex], 0, -1
    gained, vacant = 0.0, 0
    for turn in turns:
        first, last = starts[turn], starts[turn + 1]
        if last - first == ledger[labels[members[first]], SIZE] == 1:
            continue
        if budget < 0 or stopped(stop):
            break
        # With every vertex alone no row is vacant, and the first member's will do.
        target = labels[members[first]]
        if ledger[target, SIZE] > 1:
            while ledger[vacant, SIZE] > 0:
                vacant = (vacant + 1) % order
            target = np.uint32(vacant)
        gain = 0.0
        for place in range(first, last):
            member = members[place]
            own = trial[member]
            robbed[own] = turn
            outgoing, incoming = strength[member, 0], strength[member, 1]
            for entry in range(indptr[member], indptr[member + 1]):
                label = trial[indices[entry]]
                gain += weight_at(weights, entry) * (np.int64(label == target) - np.int64(label == own))
                waiting[indices[entry]] = 1
            book(ledger, own, outgoing, incoming, -1.0)
            chance = expected(ledger, target, outgoing, incoming) - expected(ledger, own, outgoing, incoming)
            gain -= resolution / total * chance
            book(ledger, target, outgoing, incoming, 1.0)
            trial[member] = target
        # The graft's own members do not move first, or they would mostly go straight back.
        budget -= order
        for vertex in range(order):
            waiting[vertex] = (waiting[vertex] | (robbed[trial[vertex]] == turn)) & (trial[vertex] != target)
            budget -= waiting[vertex] * (indptr[vertex + 1] - indptr[vertex])
        gain = gain / total + move_vertices(
            network, trial, ledger, visits, waiting, room, resolution, margin, REPAIR_ROUNDS, True, stop
        )
        kept = gain > LEAST_GAIN
        gained += gain * kept
        _conclude(labels, trial, ledger, strength, waiting, kept)
    return gained


@inline
def _conclude(
    labels: Indices, trial: Indices, ledger: Floats, strength: Floats, waiting: Flags, kept: bool
) -> None:
    """Make `labels` and `trial` equal again, by keeping the trial or by undoing it."""
    for vertex in range(labels.size):
        waiting[vertex] = 0
        if kept:
            labels[vertex] = trial[vertex]
        elif trial[vertex] != labels[vertex]:
            book(ledger, trial[vertex], strength[vertex, 0], strength[vertex, 1], -1.0)
            book(ledger, labels[vertex], strength[vertex, 0], strength[vertex, 1], 1.0)
            trial[vertex] = labels[vertex]
