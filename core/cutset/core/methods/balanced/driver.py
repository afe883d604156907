"""The driver of `balanced`, and its rule for recursive bisection."""

from dataclasses import dataclass, replace
from math import ceil, log2

import numpy as np

from cutset.core.arrays import CutNetwork, Indices
from cutset.core.executor import Context, run_task
from cutset.core.graph.graph import Graph, GraphSize
from cutset.core.graph.symmetry import mutual_arcs, symmetrize_details
from cutset.core.methods.balanced.balance_constraint import BalanceConstraint, balance_constraint
from cutset.core.methods.balanced.bin_packing import fill_empty_parts, pack
from cutset.core.methods.balanced.level_refinement import RatedPartition
from cutset.core.methods.balanced.multilevel import MAX_COMBINED_PARTS, MultilevelPartitioner
from cutset.core.methods.balanced.params import EFFORT_COSTS, BalancedParams, fans_out
from cutset.core.methods.balanced.presets import PRESETS
from cutset.core.methods.balanced.recursive_bipartitioning import (
    DivisionRule,
    PartCounts,
    PartToCut,
    split_recursively,
)
from cutset.core.methods.method import Job, Outcome
from cutset.core.runtime.seeds import random_state

_SMALLEST_SHARE = 0.2
"""A subproblem with at most this share of the vertices is not bisected into further tasks.

Each level of bisection costs as much as a run on the whole graph, so this keeps to about eight tasks.
"""
_ATTEMPT_EDGES = 500
"""The fixed cost of an attempt, counted in edges."""


def balanced(job: Job[BalancedParams]) -> Outcome:
    executor = job.executor
    executor.progress("splitting", None)
    if not fans_out(job.size, job.params):
        return run_task(executor, "balanced", _finish, job.params, job.seed, None)
    rule = MultilevelRule(job.size, job.params, run_task(executor, "limit", _find_limit, job.params))
    labels = split_recursively(job, rule, job.params.parts)
    executor.progress("refining", None)
    return run_task(executor, "finish", _finish, job.params, job.seed, labels)


@dataclass(frozen=True)
class MultilevelRule(DivisionRule[RatedPartition]):
    """Divides a part by independent multilevel runs, and combines the best of them in V-cycles."""

    size: GraphSize
    params: BalancedParams
    limit: float

    def network(self, graph: Graph) -> CutNetwork:
        return _network(graph, self.params, balance_constraint(graph, self.params))

    def bisects(self, vertices: int, parts: int) -> bool:
        costs, share = EFFORT_COSTS[self.params.effort], vertices / self.size.vertices
        return (
            parts > costs.task_parts
            and share > _SMALLEST_SHARE
            and share * self.size.edges >= costs.task_edges
        )

    def attempts(self, part_counts: PartCounts) -> int:
        costs = EFFORT_COSTS[self.params.effort]
        affordable = costs.budget_edges // (self.size.edges + self.size.vertices + _ATTEMPT_EDGES)
        return max(costs.attempts, affordable) if len(part_counts) <= MAX_COMBINED_PARTS else 1

    def attempt(self, part: PartToCut, part_counts: PartCounts, number: int) -> RatedPartition:
        return self.partitioner(part, part_counts, number).partition()

    def combine(self, part: PartToCut, part_counts: PartCounts, attempts: list[RatedPartition]) -> Indices:
        best, *others = sorted(attempts, key=lambda attempt: attempt.rank)
        partitioner = self.partitioner(part, part_counts, "combine")
        for cycle in range(partitioner.preset.cycles):
            best = partitioner.v_cycle(best, others[cycle] if cycle < len(others) else None)
        return best.labels

    def partitioner(self, part: PartToCut, part_counts: PartCounts, step: int | str) -> MultilevelPartitioner:
        parts, total = sum(part_counts), float(part.network.vertex_weights.sum())
        limits = np.array(part_counts) * self.limit
        if parts > len(part_counts) and 0 < total < parts * self.limit:
            # This bisection takes only its share of the slack, and leaves the rest to those that follow.
            limits = np.ceil(limits * (total / (parts * self.limit)) ** (1 - 1 / ceil(log2(parts))))
        state = random_state(part.seed, "balanced", part.start, parts, step)
        return MultilevelPartitioner(
            part.network, total, limits, PRESETS[self.params.effort], state, part.stop
        )


def _network(graph: Graph, params: BalancedParams, balance: BalanceConstraint) -> CutNetwork:
    if graph.directed and params.symmetrize == "mutual":
        graph = replace(graph, adjacency=mutual_arcs(graph))
    if graph.directed or graph.size.weighted:
        return CutNetwork(*graph.network.rows, balance.weights)
    return CutNetwork(*graph.adjacency[:2], np.empty(0, np.float32), balance.weights)


def _find_limit(context: Context, params: BalancedParams) -> float:
    return balance_constraint(context.graph, params).limit


def _finish(context: Context, params: BalancedParams, seed: int, labels: Indices | None) -> Outcome:
    """Make the partition, unless other tasks did, and make sure that no part is overloaded or empty."""
    graph = context.graph
    balance = balance_constraint(graph, params)
    if balance.k in (1, graph.order):
        labels = np.arange(graph.order, dtype=np.uint32) % np.uint32(balance.k)
    else:
        rule, part_counts = MultilevelRule(graph.size, params, balance.limit), (1,) * balance.k
        whole = PartToCut(_network(graph, params, balance), 0, seed, context.stop)
        if labels is None:
            labels = rule.divide(whole, part_counts)
        elif balance.k > 2:
            partitioner = rule.partitioner(whole, part_counts, "join")
            labels = partitioner.v_cycle(partitioner.refine(labels.copy())).labels
        part_weights = balance.part_weights(labels)
        if part_weights.max() > balance.limit or part_weights.min() == 0:
            labels = _repair(rule.partitioner(whole, part_counts, "mend"), balance, labels.copy())
    part_weights = balance.part_weights(labels)
    details = {
        "balance": float(part_weights.max()) * balance.k / balance.total,
        "heaviest_part": float(part_weights.max()) * balance.unit,
        "lightest_part": float(part_weights.min()) * balance.unit,
        "part_limit": balance.limit * balance.unit,
        "vertex_weight": balance.column,
    }
    return Outcome(labels, details | symmetrize_details(graph.directed, params.symmetrize))


def _repair(partitioner: MultilevelPartitioner, balance: BalanceConstraint, labels: Indices) -> Indices:
    """Return the labels with no part overloaded or empty. The final refinement keeps them so."""
    if balance.part_weights(labels).max() > balance.limit:
        pack(balance, labels, partitioner.state, partitioner.stop)
        partitioner.rebalance_directly(labels)
    sizes = np.bincount(labels, minlength=balance.k)
    if not sizes.all():
        fill_empty_parts(partitioner.network, labels, sizes)
    return partitioner.refine(labels).labels
