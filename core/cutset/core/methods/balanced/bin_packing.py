"""Meeting the promises that refinement alone cannot: no part overloaded, and none empty.

A light vertex always fits in the lightest part. So the balance can be met if and only if the heavy vertices
can be packed, which is bin packing: it is tried by exchanges, and then by a bounded exhaustive search.
"""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

import numpy as np

from cutset.core.errors import ParameterError
from cutset.core.executor import Stop
from cutset.core.graph.arrays import CutNetwork, Floats, Indices, Offsets
from cutset.core.graph.network import row_sums
from cutset.core.methods.balanced.balance_constraint import Goal
from cutset.core.methods.balanced.bin_packing_kernels import exchange
from cutset.core.methods.bisection.parts import attach_to_lightest
from cutset.core.runtime.intrinsics import Random

_SEARCH_STEPS = 2_000_000


class _Step(NamedTuple):
    item: int
    opens: bool
    """Whether it starts a new part, as the heaviest item left."""
    room: float
    """What the open part could take before the step."""
    spare: float
    """How much room could still be left unused in all."""


def pack(goal: Goal, labels: Indices, state: Random, stop: Stop) -> None:
    """Relabel heavy vertices, in place, so that they alone overload no part; or refuse the job."""
    lightest_load = (goal.total - goal.limit - 1) // (goal.k - 1)
    heavy = np.flatnonzero(goal.weights > goal.limit - lightest_load)
    weights = goal.weights[heavy]
    parts, settled = None, _too_many(weights, goal)
    for start in () if settled else (labels[heavy], attach_to_lightest(np.zeros(goal.k), weights)):
        rooms = goal.limit - np.bincount(start, weights, goal.k).astype(np.float64)
        fits = exchange(weights, start, rooms, min(10 * len(heavy) ** 2, 100_000), state, stop.flag)
        stop.check()
        if fits:
            labels[heavy] = start
            return
    if not settled:
        parts, settled = _search(weights, goal, stop)
    if parts is None:
        enough = goal.imbalance_for(goal.loads(attach_to_lightest(np.zeros(goal.k), goal.weights)).max())
        verdict = "there is no way" if settled else "a long search found no way"
        raise ParameterError(
            f"{verdict} to share the vertex weights among k={goal.k} parts of at most "
            f"{goal.limit * goal.unit:.10g} each; imbalance={enough} would do"
        )
    labels[heavy] = parts


def _too_many(weights: Floats, goal: Goal) -> bool:
    """Return whether, for some j, the j + 1 lightest of the jk + 1 heaviest overload the part they share."""
    sums = np.append(0, np.sort(weights)[::-1].cumsum())
    shared = np.arange((len(weights) - 1) // goal.k + 1)
    return bool((sums[shared * goal.k + 1] - sums[shared * goal.k - shared] > goal.limit).any())


def _search(weights: Floats, goal: Goal, stop: Stop) -> tuple[Indices | None, bool]:
    """Try every packing, a part at a time. Return one if it is found, and whether the answer is certain."""
    ranks = np.argsort(-weights, kind="stable")
    # Negated, the sizes ascend, as `bisect` needs.
    sizes: list[float] = (-weights[ranks]).tolist()
    placed = bytearray(len(sizes))
    steps: list[_Step] = []
    room, spare, first, retrying = 0.0, goal.limit * goal.k + sum(sizes), len(sizes), False
    for turn in range(_SEARCH_STEPS):
        if turn % 1000 == 0:
            stop.check()
        if len(steps) == len(sizes):
            parts = np.empty(len(sizes), np.uint32)
            parts[ranks[[step.item for step in steps]]] = np.cumsum([step.opens for step in steps]) - 1
            return parts, True
        item = placed.find(0, max(first, bisect_left(sizes, -room)))
        # A part is never closed while it has room for an item that was tried in it.
        if item >= 0 or (room <= spare and not retrying):
            steps.append(_Step(placed.find(0) if item < 0 else item, item < 0, room, spare))
            if item < 0:
                item, room, spare = steps[-1].item, goal.limit, spare - room
            placed[item], room, first, retrying = 1, room + sizes[item], item + 1, False
            continue
        opens = True
        while opens:
            if not steps:
                return None, True
            item, opens, room, spare = steps.pop()
            placed[item] = 0
        first, retrying = bisect_right(sizes, sizes[item]), True
    return None, False


def fill_empty_parts(network: CutNetwork, labels: Indices, sizes: Offsets) -> None:
    """Give each part of size 0, in place, the most loosely held vertex that another can spare."""
    sources = np.repeat(np.arange(network.order), np.diff(network.indptr))
    inside = labels[sources] == labels[network.indices]
    held = row_sums(network.indptr, inside * network.weights if len(network.weights) else inside)
    loosest = np.argsort(held, kind="stable")
    keepers = np.zeros(len(sizes), np.int64)
    np.maximum.at(keepers, labels[loosest], np.arange(network.order))
    empty = np.flatnonzero(sizes == 0)
    labels[np.delete(loosest, keepers[sizes > 0])[: len(empty)]] = empty
