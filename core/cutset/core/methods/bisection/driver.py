"""The recursive-bisection driver."""

from dataclasses import replace
from math import fsum
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Indices, Network
from cutset.core.executor import Context, run_task
from cutset.core.method import Job, Outcome
from cutset.core.methods.bisection.best_first import BestFirst
from cutset.core.methods.bisection.exhaustive import split_exhaustively
from cutset.core.methods.bisection.layout import Layout, Pieces, find_pieces
from cutset.core.methods.bisection.parts import attach_to_lightest
from cutset.core.methods.bisection.plan import Plan
from cutset.core.methods.kernighan_lin.refinement import refine_groups
from cutset.core.metrics import tally


def bisect(job: Job[Any], plan: Plan, groups: Pieces | None = None) -> Outcome:
    """Partition the job's graph by recursive bisection, from its components or, with k, from `groups`.

    The outcome's columns are `vector` (each component's first; 0 where none was needed) and `order` (each
    vertex's place in the order from the recursion). Its details are those of the heaviest component's first
    split and, with refinement, `modularity_before_refinement` and `moved`.
    """
    started = perf_counter()
    if plan.k is None:
        layout = split_exhaustively(job, plan)
    elif groups is None:
        layout = BestFirst(
            job, plan, plan.k, run_task(job.executor, "components", _components, plan), 1
        ).run()
    else:
        layout = BestFirst(job, plan, plan.k, groups, len(groups.sums)).run()
    split = perf_counter()
    job.executor.progress("refining" if plan.refine_result else "labelling", None)
    outcome = run_task(job.executor, "finish", _finish, plan, layout)
    return replace(outcome, timings={"split": split - started, "finish": perf_counter() - split})


def refine_partition(
    context: Context,
    network: Network,
    labels: NDArray[np.integer[Any]],
    *,
    resolution: float,
    keep_count: bool,
) -> Outcome:
    """Refine any labels by multiway Kernighan–Lin, inside a task, with the details that `bisect` gives."""
    labels = _without_gaps(labels)
    refined = refine_groups(network, labels, resolution=resolution, keep_count=keep_count, stop=context.stop)
    return Outcome(refined, _refinement_details(context, labels, _moved(labels, refined), 0.0))


def _components(context: Context, plan: Plan) -> Pieces:
    network = plan.rule.network(context.graph)
    return find_pieces(network, np.zeros(network.order, np.uint32))


def _finish(context: Context, plan: Plan, layout: Layout) -> Outcome:
    network = plan.rule.network(context.graph)
    labels = _without_gaps(layout.starts)
    count = int(labels.max()) + 1
    if plan.k is not None and count > plan.k:
        loads = np.bincount(labels, network.strength.sum(axis=1)).astype(np.float64)
        homes = np.arange(count, dtype=np.uint32)
        homes[plan.k :] = attach_to_lightest(loads[: plan.k], loads[plan.k :])
        labels = homes[labels]
    order = np.empty(network.order, np.int64)
    order[np.lexsort((layout.values, layout.starts, labels))] = np.arange(network.order)
    refined, moved, details = labels, layout.moved, layout.details
    if plan.refine_result:
        refined = refine_groups(
            network, labels, resolution=plan.resolution, keep_count=plan.k is not None, stop=context.stop
        )
        moved = moved | _moved(labels, refined)
    if plan.refine_result or plan.refine_splits:
        details = details | _refinement_details(context, labels, moved, fsum(layout.added))
    return Outcome(refined, details, {"vector": layout.top, "order": order})


def _refinement_details(
    context: Context, labels: Indices, moved: NDArray[np.bool_], added: float
) -> dict[str, Any]:
    """Describe a refinement of `labels`, in which earlier refinements had already `added` modularity."""
    before = tally(context.graph, labels).modularity()
    return {
        "modularity_before_refinement": None if before is None else before - added,
        "moved": int(np.count_nonzero(moved)),
    }


def _without_gaps(labels: NDArray[np.integer[Any]]) -> Indices:
    return (np.cumsum(np.bincount(labels) > 0) - 1).astype(np.uint32)[labels]


def _moved(before: Indices, after: Indices) -> NDArray[np.bool_]:
    """Return who moved. An old and a new group are the same one if each is the other's largest overlap."""
    pairs, pair, overlaps = np.unique(
        before.astype(np.int64) << 32 | after, return_inverse=True, return_counts=True
    )
    ranked = np.argsort(-overlaps, kind="stable")
    votes = np.zeros(len(pairs), np.int64)
    for groups in (pairs >> 32, pairs & 0xFFFFFFFF):
        votes[ranked[np.unique(groups[ranked], return_index=True)[1]]] += 1
    moved: NDArray[np.bool_] = votes[pair] < 2
    return moved
