"""Raising an objective by Kernighan–Lin passes (Kernighan and Lin 1970; Newman 2006).

A pass moves each vertex once, always taking the move that gains most or loses least, and then goes back
to the best state that it saw. So it climbs out of optima that hold greedy moving.
"""

from hashlib import sha256

import numpy as np

from cutset.core.executor import Stop
from cutset.core.graph.arrays import Indices, Network
from cutset.core.methods.bisection.kernighan_lin.multiway_kernels import multiway_pass
from cutset.core.methods.bisection.kernighan_lin.two_way_kernels import (
    measure_pulls,
    strength_classes,
    two_way_pass,
)
from cutset.core.objectives.objective import Objective
from cutset.core.primitives.components import split_components
from cutset.core.primitives.contraction import contract
from cutset.core.primitives.subnetworks import group_sums

EXACT_EDGES = 100_000
"""Up to here passes repeat until one gains nothing. Above, a gain can be too small to pay for another."""
TWO_WAY_TOLERANCE = 1e-4
MULTIWAY_TOLERANCE = 1e-5
MULTIWAY_PATIENCE = 4000
"""A multiway pass that has tried this many moves since its best state only scatters the groups further."""


def refine_sides(network: Network, sides: Indices, *, objective: Objective, stop: Stop) -> Indices:
    """Return `sides` (0 or 1 per vertex, neither empty) improved. `network` may be a part of a graph."""
    sides = sides.astype(np.uint32)
    order = network.order
    pulls = measure_pulls(network, sides)
    # Each move looks at every class, so a small or dense network can afford more of them.
    bins = min(512, max(8, len(network.indices) // order, 2**14 // order))
    classes, count = strength_classes(network.strength, bins, 3)
    noise, enough = _thresholds(network, objective, TWO_WAY_TOLERANCE)
    penalty = objective.penalty(network.null_total)

    def gains(patience: int) -> bool:
        gain = two_way_pass(network, sides, pulls, classes, count, penalty, patience, noise, stop.flag)
        stop.check()
        return gain > enough

    while True:
        # Passes that end early take the easy gains cheaply. Only a whole pass can turn a cluster over.
        while order > 200 and gains(max(50, order // 50)):
            pass
        if not gains(order):
            return sides


def refine_groups(
    network: Network, labels: Indices, *, objective: Objective, keep_count: bool, stop: Stop
) -> Indices:
    """Return `labels` (from 0, without gaps) improved, again from 0 and without gaps.

    Passes on single vertices alternate with passes that move the groups' connected pieces whole. With
    `keep_count` the number of groups stays. Otherwise groups may open, merge and vanish, and every group
    of the answer is connected.
    """
    labels = labels.astype(np.uint32)
    if keep_count and labels.max() == 0:
        return labels
    if keep_count and labels.max() == 1:
        labels = refine_sides(network, labels, objective=objective, stop=stop)
    enough = _thresholds(network, objective, MULTIWAY_TOLERANCE)[1]
    _move_vertices(network, labels, objective, keep_count, stop)
    seen: set[bytes] = set()
    while True:
        pieces, count = split_components(network.indptr, network.indices, labels)
        above = np.arange(count, dtype=np.uint32)
        if keep_count:
            above[pieces] = labels
        gain = _move_vertices(contract(network, pieces, count), above, objective, keep_count, stop)
        labels = above[pieces]
        gain += _move_vertices(network, labels, objective, keep_count, stop)
        # Contracted weights are rounded, so a move of pieces can seem to gain and be undone for ever.
        if gain <= enough or (state := sha256(labels.data).digest()) in seen:
            return labels if keep_count else split_components(network.indptr, network.indices, labels)[0]
        seen.add(state)


def _move_vertices(
    network: Network, labels: Indices, objective: Objective, keep_count: bool, stop: Stop
) -> float:
    """Make multiway passes on `labels`, in place, and return the gain times m."""
    count = int(labels.max()) + 1 if keep_count else network.order + 1
    sums, _ = group_sums(network, labels, count)
    sizes = np.bincount(labels, minlength=count)
    noise, enough = _thresholds(network, objective, MULTIWAY_TOLERANCE)
    penalty, total = objective.penalty(network.null_total), 0.0
    while True:
        found = sums.sum(axis=1).argmin(keepdims=True) if keep_count else np.flatnonzero(sizes == 0)
        spares = found.astype(np.uint32)
        gain = multiway_pass(
            network, labels, sums, sizes, spares, keep_count, penalty, MULTIWAY_PATIENCE, noise, stop.flag
        )
        stop.check()
        total += gain
        if gain <= enough:
            return total


def _thresholds(network: Network, objective: Objective, tolerance: float) -> tuple[float, float]:
    """Return the gains, times m, that may be mere round-off, and that do not pay for another pass."""
    weight = float(network.strength.sum()) / 2
    noise = 1e-12 * weight * max(1.0, objective.resolution * weight / network.null_total)
    return noise, tolerance * weight if len(network.indices) + network.order > 2 * EXACT_EDGES else 0.0
