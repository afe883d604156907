"""The driver of `balanced`, and its rule for recursive bisection."""

from dataclasses import dataclass, replace
from math import ceil, log2

import numpy as np

from cutset.core.executor import Context, run_task
from cutset.core.graph.arrays import CutNetwork, Indices
from cutset.core.graph.graph import Graph, GraphSize
from cutset.core.graph.symmetry import mutual_arcs, symmetrize_details
from cutset.core.methods.balanced.balance_constraint import Goal, find_goal
from cutset.core.methods.balanced.bin_packing import fill_empty_parts, pack
from cutset.core.methods.balanced.multilevel import MOST_COMBINED_PARTS, Cutter
from cutset.core.methods.balanced.params import SCALES, BalancedParams, fans_out
from cutset.core.methods.balanced.presets import PRESETS
from cutset.core.methods.balanced.refinement.driver import Cut
from cutset.core.methods.bisection.shares import CutPart, Quotas, ShareRule, split_into_shares
from cutset.core.methods.method import Job, Outcome
from cutset.core.runtime.seeds import random_state

_SMALLEST_SHARE = 0.2
"""Each level of bisection costs a run on the whole graph, so it ends at about eight blocks."""
_ATTEMPT_EDGES = 500
"""What an attempt costs on the smallest graph, counted in edges."""


def balanced(job: Job[BalancedParams]) -> Outcome:
    executor = job.executor
    executor.progress("splitting", None)
    if not fans_out(job.size, job.params):
        return run_task(executor, "balanced", _finish, job.params, job.seed, None)
    rule = LeastCut(job.size, job.params, run_task(executor, "limit", _find_limit, job.params))
    labels = split_into_shares(job, rule, job.params.parts)
    executor.progress("refining", None)
    return run_task(executor, "finish", _finish, job.params, job.seed, labels)


@dataclass(frozen=True)
class LeastCut(ShareRule[Cut]):
    size: GraphSize
    params: BalancedParams
    limit: float

    def network(self, graph: Graph) -> CutNetwork:
        return _network(graph, self.params, find_goal(graph, self.params))

    def bisects(self, vertices: int, parts: int) -> bool:
        scale, share = SCALES[self.params.effort], vertices / self.size.vertices
        return (
            parts > scale.task_parts
            and share > _SMALLEST_SHARE
            and share * self.size.edges >= scale.task_edges
        )

    def attempts(self, quotas: Quotas) -> int:
        scale = SCALES[self.params.effort]
        affordable = scale.spare_edges // (self.size.edges + self.size.vertices + _ATTEMPT_EDGES)
        return max(scale.attempts, affordable) if len(quotas) <= MOST_COMBINED_PARTS else 1

    def attempt(self, part: CutPart, quotas: Quotas, number: int) -> Cut:
        return self.cutter(part, quotas, number).cut()

    def combine(self, part: CutPart, quotas: Quotas, attempts: list[Cut]) -> Indices:
        best, *others = sorted(attempts, key=lambda cut: cut.rank)
        cutter = self.cutter(part, quotas, "combine")
        for cycle in range(cutter.preset.cycles):
            best = cutter.recut(best, others[cycle] if cycle < len(others) else None)
        return best.labels

    def cutter(self, part: CutPart, quotas: Quotas, step: int | str) -> Cutter:
        parts, total = sum(quotas), float(part.network.vertex_weights.sum())
        limits = np.array(quotas) * self.limit
        if parts > len(quotas) and 0 < total < parts * self.limit:
            # This bisection takes only its share of the slack, and leaves the rest to those that follow.
            limits = np.ceil(limits * (total / (parts * self.limit)) ** (1 - 1 / ceil(log2(parts))))
        state = random_state(part.seed, "balanced", part.start, parts, step)
        return Cutter(part.network, total, limits, PRESETS[self.params.effort], state, part.stop)


def _network(graph: Graph, params: BalancedParams, goal: Goal) -> CutNetwork:
    if graph.directed and params.symmetrize == "mutual":
        graph = replace(graph, adjacency=mutual_arcs(graph))
    if graph.directed or graph.size.weighted:
        return CutNetwork(*graph.network.rows, goal.weights)
    return CutNetwork(*graph.adjacency[:2], np.empty(0, np.float32), goal.weights)


def _find_limit(context: Context, params: BalancedParams) -> float:
    return find_goal(context.graph, params).limit


def _finish(context: Context, params: BalancedParams, seed: int, labels: Indices | None) -> Outcome:
    """Make the partition, unless other tasks did, and see that it keeps every promise."""
    graph = context.graph
    goal = find_goal(graph, params)
    if goal.k in (1, graph.order):
        labels = np.arange(graph.order, dtype=np.uint32) % np.uint32(goal.k)
    else:
        rule, quotas = LeastCut(graph.size, params, goal.limit), (1,) * goal.k
        whole = CutPart(_network(graph, params, goal), 0, seed, context.stop)
        if labels is None:
            labels = rule.divide(whole, quotas)
        elif goal.k > 2:
            cutter = rule.cutter(whole, quotas, "join")
            labels = cutter.recut(cutter.refine(labels.copy())).labels
        loads = goal.loads(labels)
        if loads.max() > goal.limit or loads.min() == 0:
            labels = _mend(rule.cutter(whole, quotas, "mend"), goal, labels.copy())
    loads = goal.loads(labels)
    details = {
        "balance": float(loads.max()) * goal.k / goal.total,
        "heaviest_part": float(loads.max()) * goal.unit,
        "lightest_part": float(loads.min()) * goal.unit,
        "part_limit": goal.limit * goal.unit,
        "vertex_weight": goal.column,
    }
    return Outcome(labels, details | symmetrize_details(graph.directed, params.symmetrize))


def _mend(cutter: Cutter, goal: Goal, labels: Indices) -> Indices:
    """Return the labels with no part overloaded or empty. Refinement makes neither."""
    if goal.loads(labels).max() > goal.limit:
        pack(goal, labels, cutter.state, cutter.stop)
        cutter.unload(labels)
    sizes = np.bincount(labels, minlength=goal.k)
    if not sizes.all():
        fill_empty_parts(cutter.network, labels, sizes)
    return cutter.refine(labels).labels
