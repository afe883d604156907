"""Raising an objective by Kernighan–Lin passes (Kernighan and Lin 1970; Newman 2006).

A pass moves each vertex once, always taking the move that gains most or loses least, and then goes back
to the best state that it saw. It can therefore leave local optima at which greedy moves would stop.
"""

from hashlib import sha256

import numpy as np

from cutset.core.arrays import Indices, Network
from cutset.core.executor import Stop
from cutset.core.methods.bisection.refinement.multiway_kernels import multiway_pass
from cutset.core.methods.bisection.refinement.two_way_kernels import (
    measure_cut_gains,
    strength_classes,
    two_way_pass,
)
from cutset.core.multilevel.ties import merge_ties
from cutset.core.objectives.gains import IN, OUT, SIZE, community_totals
from cutset.core.objectives.objective import Objective
from cutset.core.primitives.components import split_components, split_disconnected
from cutset.core.primitives.contraction import contract

EXACT_EDGES = 100_000
"""Up to this size, passes repeat until one gains nothing. Above it, a small gain ends them too."""
TWO_WAY_TOLERANCE = 1e-4
MULTIWAY_TOLERANCE = 1e-5
MULTIWAY_PATIENCE = 4000
"""A multiway pass ends after this many tries without a better state, since more rarely find one."""


def refine_sides(network: Network, sides: Indices, *, objective: Objective, stop: Stop) -> Indices:
    """Return `sides` (0 or 1 per vertex, neither empty) improved. `network` may be a part of a graph."""
    sides = sides.astype(np.uint32)
    order = network.order
    cut_gains = measure_cut_gains(network, sides)
    # Each move looks at every class, so a small or dense network can afford more of them.
    bins = min(512, max(8, len(network.indices) // order, 2**14 // order))
    classes, count = strength_classes(network.strength, bins, 3)
    round_off, min_gain = _thresholds(network, objective, TWO_WAY_TOLERANCE)
    penalty = objective.penalty(network.null_total)

    def gains(patience: int) -> bool:
        gain = two_way_pass(
            network, sides, cut_gains, classes, count, penalty, patience, round_off, stop.flag
        )
        stop.check()
        return gain > min_gain

    while True:
        # Short passes take the easy gains cheaply. Only a full pass can move a whole cluster across.
        while order > 200 and gains(max(50, order // 50)):
            pass
        if not gains(order):
            return sides


def refine_groups(
    network: Network, labels: Indices, *, objective: Objective, keep_count: bool, stop: Stop
) -> Indices:
    """Return `labels` (from 0, without gaps) improved, again from 0 and without gaps.

    Passes on single vertices alternate with passes that move the groups' components whole. With
    `keep_count` the number of groups stays. Otherwise groups may open, merge and vanish, and every group
    of the answer is connected. A tie goes to fewer groups.
    """
    labels = labels.astype(np.uint32)
    if keep_count and labels.max() == 0:
        return labels
    if keep_count and labels.max() == 1:
        labels = refine_sides(network, labels, objective=objective, stop=stop)
    min_gain = _thresholds(network, objective, MULTIWAY_TOLERANCE)[1]
    _move_vertices(network, labels, objective, keep_count, stop)
    seen: set[bytes] = set()
    while True:
        components, count = split_components(network.indptr, network.indices, labels)
        coarse_labels = np.arange(count, dtype=np.uint32)
        if keep_count:
            coarse_labels[components] = labels
        gain = _move_vertices(
            contract(network, components, count), coarse_labels, objective, keep_count, stop
        )
        labels = coarse_labels[components]
        gain += _move_vertices(network, labels, objective, keep_count, stop)
        # Contracted weights are rounded, so moving a component can seem to gain and be undone for ever.
        if gain <= min_gain or (state := sha256(labels.data).digest()) in seen:
            if keep_count:
                return labels
            return merge_ties(network, *split_disconnected(network, labels), objective, stop)
        seen.add(state)


def _move_vertices(
    network: Network, labels: Indices, objective: Objective, keep_count: bool, stop: Stop
) -> float:
    """Make multiway passes on `labels`, in place, and return the gain times m."""
    count = int(labels.max()) + 1 if keep_count else network.order + 1
    totals = community_totals(network, labels, count)
    round_off, min_gain = _thresholds(network, objective, MULTIWAY_TOLERANCE)
    penalty, gained = objective.penalty(network.null_total), 0.0
    while True:
        if keep_count:
            spares = (totals[:, OUT] + totals[:, IN]).argmin(axis=0, keepdims=True).astype(np.uint32)
        else:
            spares = np.flatnonzero(totals[:, SIZE] == 0).astype(np.uint32)
        gain = multiway_pass(
            network, labels, totals, spares, keep_count, penalty, MULTIWAY_PATIENCE, round_off, stop.flag
        )
        stop.check()
        gained += gain
        if gain <= min_gain:
            return gained


def _thresholds(network: Network, objective: Objective, tolerance: float) -> tuple[float, float]:
    """Return two gains, times m: the most that may be round-off, and the most that is not worth a pass."""
    weight = float(network.strength.sum()) / 2
    round_off = 1e-12 * weight * max(1.0, objective.resolution * weight / network.null_total)
    return round_off, tolerance * weight if len(network.indices) + network.order > 2 * EXACT_EDGES else 0.0
