"""Choosing where to cut a sorted vector."""

import numpy as np

from cutset.core.arrays import Floats, Indices, Network
from cutset.core.methods.bisection.sorted_groups import ranks_in
from cutset.core.methods.eigenvector.params import Threshold
from cutset.core.methods.eigenvector.sweep_cut_kernels import prefix_cuts


def sorting_order(vector: Floats) -> Indices:
    """Return the vertices by rising value, and equal values by position."""
    order = np.argsort(vector)
    # The stable sort is several times slower, and it only matters where values tie.
    if not np.diff(vector[order]).all():
        order = np.argsort(vector, kind="stable")
    return order.astype(np.uint32)


def threshold_gains(network: Network, order: Indices) -> Floats:
    """Return the change in modularity from cutting a part after each vertex of `order` but the last."""
    before = network.strength.take(order, axis=0).cumsum(axis=0)
    after = before[-1] - before
    expected = (before[:, 0] * after[:, 1] + before[:, 1] * after[:, 0]) / network.total
    gains: Floats = (expected - prefix_cuts(network, ranks_in(order)))[:-1] / network.total
    return gains


def best_position(scores: Floats, jumps: Floats) -> int:
    """Return how many values lie below the best cut. It separates equal values only if all are equal."""
    return int(np.where(jumps > 0, scores, -np.inf).argmax() if jumps.any() else scores.argmax()) + 1


def cut_position(
    split: Threshold, network: Network, order: Indices, values: Floats, *, disassortative: bool
) -> int:
    """Return how many of the sorted `values` lie below the cut. A fixed threshold may give none or all."""
    if split == "median":
        return len(values) // 2
    if split == "gap":
        return int(np.diff(values).argmax()) + 1
    if split == "sweep":
        gains = threshold_gains(network, order)
        return best_position(-gains if disassortative else gains, np.diff(values))
    return int(np.searchsorted(values, 0.0 if split == "sign" else split, "right"))
