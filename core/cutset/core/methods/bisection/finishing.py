"""What follows the splitting: leftover components, the vertex order and the last refinement."""

from math import fsum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutset.core.executor import Context
from cutset.core.graph.arrays import Floats, Indices, Network
from cutset.core.methods.bisection.kernighan_lin.refinement import refine_groups
from cutset.core.methods.bisection.layout import Layout
from cutset.core.methods.bisection.parts import attach_to_lightest
from cutset.core.methods.bisection.plan import Plan
from cutset.core.methods.method import Outcome
from cutset.core.metrics import tally
from cutset.core.objectives.objective import Objective

Labels = NDArray[np.integer[Any]]


def finish(context: Context, plan: Plan, layout: Layout) -> Outcome:
    network = plan.rule.network(context.graph)
    labels = without_gaps(layout.starts)
    if plan.k is not None:
        labels = reduce_to(plan.k, np.bincount(labels, network.strength.sum(axis=1)).astype(float))[labels]
    order = np.empty(network.order, np.int64)
    order[np.lexsort((layout.values, layout.starts, labels))] = np.arange(network.order)
    refined, details = labels, layout.details
    if plan.refine_result:
        refined = refine_groups(
            network, labels, objective=plan.objective, keep_count=plan.k is not None, stop=context.stop
        )
    if plan.refine_result or plan.refine_splits:
        details = details | describe_refinement(context, labels, refined, layout)
    return Outcome(refined, details, {"vector": layout.top, "order": order})


def refine_partition(
    context: Context, network: Network, labels: Labels, *, objective: Objective, keep_count: bool
) -> Outcome:
    """Refine any labels by multiway Kernighan–Lin, inside a task, with the details that `bisect` gives."""
    start = without_gaps(labels)
    refined = refine_groups(network, start, objective=objective, keep_count=keep_count, stop=context.stop)
    return Outcome(refined, describe_refinement(context, start, refined))


def describe_refinement(
    context: Context, before: Labels, after: Labels, earlier: Layout | None = None
) -> dict[str, Any]:
    """Return the summary's details on a refinement, counting in those of the splits that made `before`."""
    modularity, moved = tally(context.graph, before).modularity(), _moved(before, after)
    if earlier is not None and modularity is not None:
        modularity -= fsum(earlier.added)
        moved |= earlier.moved
    return {"modularity_before_refinement": modularity, "moved": int(np.count_nonzero(moved))}


def reduce_to(k: int, loads: Floats) -> Indices:
    """Return each group's part, where the first k groups are the parts and the others join the lightest."""
    return np.concatenate([np.arange(k, dtype=np.uint32), attach_to_lightest(loads[:k], loads[k:])])


def without_gaps(labels: Labels) -> Indices:
    """Renumber labels from 0, keeping their order."""
    return (np.cumsum(np.bincount(labels) > 0) - 1).astype(np.uint32)[labels]


def _moved(before: Labels, after: Labels) -> NDArray[np.bool_]:
    """Return who moved. An old and a new group are the same one if each is the other's largest overlap."""
    pairs, pair, overlaps = np.unique(
        before.astype(np.int64) << 32 | after.astype(np.int64), return_inverse=True, return_counts=True
    )
    ranked = np.argsort(-overlaps, kind="stable")
    votes = np.zeros(len(pairs), np.int64)
    for groups in (pairs >> 32, pairs & 0xFFFFFFFF):
        votes[ranked[np.unique(groups[ranked], return_index=True)[1]]] += 1
    moved: NDArray[np.bool_] = votes[pair] < 2
    return moved
