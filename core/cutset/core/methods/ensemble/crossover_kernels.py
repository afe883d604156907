"""Taking from another partition those of its communities that raise the objective."""

import numpy as np

from cutset.core.arrays import Flags, Floats, Indices, Network, Offsets
from cutset.core.objectives.gains import SIZE, add_vertex, move_vertex, null_product, strength_of
from cutset.core.primitives.local_moving import move_vertices
from cutset.core.primitives.size_limits import SizeLimits
from cutset.core.runtime.intrinsics import stopped, weight_at
from cutset.core.runtime.jit import inline, kernel

REPAIR_ROUNDS = 10
"""The most rounds of local moving after a community is formed."""
MIN_GAIN = 1e-12
"""A smaller gain in Q may be round-off."""


@kernel
def adopt_communities(
    network: Network,
    labels: Indices,
    totals: Floats,
    starts: Offsets,
    members: Indices,
    turns: Indices,
    visits: Indices,
    limits: SizeLimits,
    penalty: float,
    margin: float,
    budget: int,
    stop: Flags,
) -> float:
    """Form each of the donor's communities in turn, repair around it, and undo both unless Q rises.

    `starts` and `members` list the donor's communities, as `group_by_label` does, and `turns` orders
    them. Ends early after about `budget` steps. Changes `labels` and `totals`, which has a row per vertex,
    and returns the gain in Q. `limits` must be `NO_LIMITS`.
    """
    indptr, indices, weights, strength, total, _ = network
    order = labels.size
    trial, active = np.empty(order, np.uint32), np.empty(order, np.uint8)
    shrunk_in_turn = np.empty(order, np.int64)
    for vertex in range(order):
        trial[vertex], active[vertex], shrunk_in_turn[vertex] = labels[vertex], 0, -1
    gained, empty_label = 0.0, 0
    for turn in turns:
        first, last = starts[turn], starts[turn + 1]
        if last - first == totals[labels[members[first]], SIZE] == 1:
            continue
        if budget < 0 or stopped(stop):
            break
        # With every vertex alone no label is unused, and the first member's will do.
        target = labels[members[first]]
        if totals[target, SIZE] > 1:
            while totals[empty_label, SIZE] > 0:
                empty_label = (empty_label + 1) % order
            target = np.uint32(empty_label)
        gain = 0.0
        for place in range(first, last):
            member = members[place]
            own = trial[member]
            shrunk_in_turn[own] = turn
            own_strength = strength_of(strength, member)
            for entry in range(indptr[member], indptr[member + 1]):
                label = trial[indices[entry]]
                gain += weight_at(weights, entry) * (np.int64(label == target) - np.int64(label == own))
                active[indices[entry]] = 1
            add_vertex(totals, own, own_strength, -1.0)
            change = null_product(totals, target, own_strength) - null_product(totals, own, own_strength)
            gain -= penalty * change
            add_vertex(totals, target, own_strength, 1.0)
            trial[member] = target
        # The repair starts from the new community's neighbours and the communities that lost members.
        # Its own members do not move first, or they would mostly go straight back.
        budget -= order
        for vertex in range(order):
            affected = active[vertex] | (shrunk_in_turn[trial[vertex]] == turn)
            active[vertex] = affected & (trial[vertex] != target)
            budget -= active[vertex] * (indptr[vertex + 1] - indptr[vertex])
        gain = gain / total + move_vertices(
            network, trial, totals, visits, active, limits, penalty, margin, REPAIR_ROUNDS, True, stop
        )
        kept = gain > MIN_GAIN
        gained += gain * kept
        _keep_or_undo(labels, trial, totals, strength, active, kept)
    return gained


@inline
def _keep_or_undo(
    labels: Indices, trial: Indices, totals: Floats, strength: Floats, active: Flags, kept: bool
) -> None:
    """Make `labels` and `trial` equal again, by keeping the trial or by undoing it."""
    for vertex in range(labels.size):
        active[vertex] = 0
        if kept:
            labels[vertex] = trial[vertex]
        elif trial[vertex] != labels[vertex]:
            move_vertex(
                trial, totals, np.uint32(vertex), strength_of(strength, np.uint32(vertex)), labels[vertex]
            )
