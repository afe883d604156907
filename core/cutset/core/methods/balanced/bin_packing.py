"""Repairing what refinement can leave behind: a part that is overloaded, or one that is empty.

A light vertex always fits in the lightest part. So the balance can be met if and only if the heavy vertices
can be packed, which is bin packing. That is tried first by swaps, and then by a bounded exhaustive search.
"""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

import numpy as np

from cutset.core.arrays import CutNetwork, Floats, Indices, Offsets
from cutset.core.errors import ParameterError
from cutset.core.executor import Stop
from cutset.core.graph.network import row_sums
from cutset.core.methods.balanced.balance_constraint import BalanceConstraint
from cutset.core.methods.balanced.bin_packing_kernels import swap_until_packed
from cutset.core.methods.bisection.parts import attach_to_lightest
from cutset.core.runtime.intrinsics import Random

_SEARCH_STEPS = 2_000_000


class _Step(NamedTuple):
    """One placement in the exhaustive search, with what is needed to undo it."""

    item: int
    opens: bool
    """Whether it starts a new part, as the heaviest item left."""
    slack: float
    """The weight that the current part could still take before the step."""
    total_slack: float
    """How much capacity may still go unused, over all parts."""


def pack(balance: BalanceConstraint, labels: Indices, state: Random, stop: Stop) -> None:
    """Relabel the heavy vertices, in place, so that they alone overload no part. Raise if that fails."""
    lightest_part = (balance.total - balance.limit - 1) // (balance.k - 1)
    heavy = np.flatnonzero(balance.weights > balance.limit - lightest_part)
    weights = balance.weights[heavy]
    parts, certain = None, _provably_infeasible(weights, balance)
    for start in () if certain else (labels[heavy], attach_to_lightest(np.zeros(balance.k), weights)):
        slacks = balance.limit - np.bincount(start, weights, balance.k).astype(np.float64)
        fits = swap_until_packed(weights, start, slacks, min(10 * len(heavy) ** 2, 100_000), state, stop.flag)
        stop.check()
        if fits:
            labels[heavy] = start
            return
    if not certain:
        parts, certain = _exhaustive_search(weights, balance, stop)
    if parts is None:
        greedy = attach_to_lightest(np.zeros(balance.k), balance.weights)
        enough = balance.imbalance_for(balance.part_weights(greedy).max())
        verdict = "there is no way" if certain else "a long search found no way"
        raise ParameterError(
            f"{verdict} to share the vertex weights among k={balance.k} parts of at most "
            f"{balance.limit * balance.unit:.10g} each; imbalance={enough} would do"
        )
    labels[heavy] = parts


def _provably_infeasible(weights: Floats, balance: BalanceConstraint) -> bool:
    """Return whether the pigeonhole principle rules out every packing.

    Some part holds j + 1 of the jk + 1 heaviest vertices, for each j. Even the lightest j + 1 of them may be
    too heavy.
    """
    sums = np.append(0, np.sort(weights)[::-1].cumsum())
    shared = np.arange((len(weights) - 1) // balance.k + 1)
    return bool((sums[shared * balance.k + 1] - sums[shared * balance.k - shared] > balance.limit).any())


def _exhaustive_search(
    weights: Floats, balance: BalanceConstraint, stop: Stop
) -> tuple[Indices | None, bool]:
    """Try every packing, a part at a time. Return one if it is found, and whether the answer is certain."""
    ranks = np.argsort(-weights, kind="stable")
    # Negated, the sizes ascend, as `bisect` needs.
    sizes: list[float] = (-weights[ranks]).tolist()
    placed = bytearray(len(sizes))
    steps: list[_Step] = []
    slack, total_slack, first, retrying = 0.0, balance.limit * balance.k + sum(sizes), len(sizes), False
    for turn in range(_SEARCH_STEPS):
        if turn % 1000 == 0:
            stop.check()
        if len(steps) == len(sizes):
            parts = np.empty(len(sizes), np.uint32)
            parts[ranks[[step.item for step in steps]]] = np.cumsum([step.opens for step in steps]) - 1
            return parts, True
        item = placed.find(0, max(first, bisect_left(sizes, -slack)))
        # A part is never closed while it has room for an item that was tried in it.
        if item >= 0 or (slack <= total_slack and not retrying):
            steps.append(_Step(placed.find(0) if item < 0 else item, item < 0, slack, total_slack))
            if item < 0:
                item, slack, total_slack = steps[-1].item, balance.limit, total_slack - slack
            placed[item], slack, first, retrying = 1, slack + sizes[item], item + 1, False
            continue
        opens = True
        while opens:
            if not steps:
                return None, True
            item, opens, slack, total_slack = steps.pop()
            placed[item] = 0
        first, retrying = bisect_right(sizes, sizes[item]), True
    return None, False


def fill_empty_parts(network: CutNetwork, labels: Indices, sizes: Offsets) -> None:
    """Move one vertex into each empty part, in place.

    The vertices with the least edge weight inside their parts are taken, but never the last of a part.
    """
    sources = np.repeat(np.arange(network.order), np.diff(network.indptr))
    inside = labels[sources] == labels[network.indices]
    internal_weight = row_sums(network.indptr, inside * network.weights if len(network.weights) else inside)
    loosest = np.argsort(internal_weight, kind="stable")
    anchors = np.zeros(len(sizes), np.int64)
    np.maximum.at(anchors, labels[loosest], np.arange(network.order))
    empty = np.flatnonzero(sizes == 0)
    labels[np.delete(loosest, anchors[sizes > 0])[: len(empty)]] = empty
