"""Raising modularity by Kernighan–Lin passes (Kernighan and Lin 1970; Newman 2006).

A pass moves each vertex once, always taking the move that gains most or loses least, and then goes back
to the best state that it saw. So it climbs out of optima that hold greedy moving.
"""

import numpy as np

from cutset.core.arrays import Indices, Network
from cutset.core.executor import Stop
from cutset.core.kernels.components import split_components
from cutset.core.kernels.contraction import contract
from cutset.core.kernels.multiway import multiway_pass
from cutset.core.kernels.subnetworks import group_sums
from cutset.core.kernels.two_way import measure_pulls, strength_classes, two_way_pass

PATIENCE = 1000
TOLERANCE = 1e-5


def round_off(network: Network, resolution: float) -> float:
    """Return the gain, times m, below which a change may be nothing but round-off."""
    volume = float(network.strength.sum())
    return 1e-12 * volume * max(1.0, resolution * volume / network.total)


def refine_sides(network: Network, sides: Indices, *, resolution: float, stop: Stop) -> Indices:
    """Return `sides` (0 or 1 per vertex, neither empty) improved. `network` may be a part of a graph."""
    sides = sides.astype(np.uint32)
    order = network.order
    pulls = measure_pulls(network, sides)
    bins = min(512, max(8, len(network.indices) // order, 2**14 // order))
    classes, count = strength_classes(network.strength, bins, 3)
    noise = round_off(network, resolution)
    enough = TOLERANCE * len(network.indices) / 2
    while True:
        gain = two_way_pass(network, sides, pulls, classes, count, resolution, order, noise, stop.flag)
        stop.check()
        if gain <= 0:
            return sides


def refine_groups(
    network: Network, labels: Indices, *, resolution: float, keep_count: bool, stop: Stop
) -> Indices:
    """Return `labels` (from 0, without gaps) improved, again from 0 and without gaps.

    With `keep_count` the number of groups stays. Otherwise groups may open, merge and vanish, and every
    group of the answer is connected.
    """
    labels = labels.astype(np.uint32)
    if keep_count:
        _move_vertices(network, labels, resolution, True, stop)
        return labels
    while True:
        labels, count = split_components(network.indptr, network.indices, labels)
        merged = np.arange(count, dtype=np.uint32)
        gain = _move_vertices(contract(network, labels, count), merged, resolution, False, stop)
        labels = merged[labels]
        gain += _move_vertices(network, labels, resolution, False, stop)
        if gain <= 0:
            return split_components(network.indptr, network.indices, labels)[0]


def _move_vertices(
    network: Network, labels: Indices, resolution: float, keep_count: bool, stop: Stop
) -> float:
    """Make multiway passes on `labels`, in place, and return the gain times m."""
    count = int(labels.max()) + 1 if keep_count else network.order + 1
    sums, _ = group_sums(network, labels, count)
    sizes = np.bincount(labels, minlength=count)
    noise = round_off(network, resolution)
    total = 0.0
    while True:
        spares = sums.sum(axis=1).argmin(keepdims=True) if keep_count else np.flatnonzero(sizes == 0)
        gain = multiway_pass(
            network,
            labels,
            sums,
            sizes,
            spares.astype(np.uint32),
            keep_count,
            resolution,
            PATIENCE,
            noise,
            stop.flag,
        )
        stop.check()
        total += gain
        if gain <= 0:
            return total
