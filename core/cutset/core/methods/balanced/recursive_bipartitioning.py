"""Sharing a cut into k parts out among tasks, by recursive bipartitioning.

A subproblem that is to become q parts is bisected into subproblems of ⌊q/2⌋ and ⌈q/2⌉ parts, until it is
small enough to make all of its parts at once. Subproblems are independent, so each attempt at one is a task.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil, log2
from typing import Any

import numpy as np

from cutset.core.arrays import CutNetwork, Floats, Indices
from cutset.core.executor import Context, Stop
from cutset.core.graph.graph import Graph, GraphSize
from cutset.core.graph.symmetrize import mutual_arcs
from cutset.core.methods.balanced.balance_constraint import balance_constraint
from cutset.core.methods.balanced.level_refinement import RatedPartition
from cutset.core.methods.balanced.multilevel import MAX_COMBINED_PARTS, MultilevelPartitioner
from cutset.core.methods.balanced.params import EFFORT_COSTS, BalancedParams
from cutset.core.methods.balanced.presets import PRESETS
from cutset.core.methods.method import Job
from cutset.core.primitives.subnetworks import induced_subnetwork
from cutset.core.runtime.seeds import random_state

_SMALLEST_SHARE = 0.2
"""A subproblem with at most this share of the vertices is not bisected into further tasks.

Each level of bisection costs as much as a run on the whole graph, so this keeps to about eight tasks.
"""
_ATTEMPT_EDGES = 500
"""The fixed cost of an attempt, counted in edges."""


@dataclass(frozen=True)
class MultilevelDivision:
    """How to divide one subproblem: by independent multilevel runs, the best of which V-cycles combine."""

    size: GraphSize
    """The size of the whole graph."""
    params: BalancedParams
    seed: int
    limit: float
    """The most that one of the final parts may weigh."""
    start: int
    """The number of the first of the final parts that the subproblem is to become."""
    part_counts: tuple[int, ...]
    """How many of the final parts each group of the division is to become."""

    @property
    def attempts(self) -> int:
        """How many independent runs it gets."""
        costs = EFFORT_COSTS[self.params.effort]
        affordable = costs.budget_edges // (self.size.edges + self.size.vertices + _ATTEMPT_EDGES)
        return max(costs.attempts, affordable) if len(self.part_counts) <= MAX_COMBINED_PARTS else 1

    def divide(self, network: CutNetwork, stop: Stop) -> Indices:
        """Make all attempts here, and combine them."""
        attempts = [self.attempt(network, stop, number) for number in range(self.attempts)]
        return self.combine(network, stop, attempts)

    def attempt(self, network: CutNetwork, stop: Stop, number: int) -> RatedPartition:
        return self.partitioner(network, stop, number).partition()

    def combine(self, network: CutNetwork, stop: Stop, attempts: list[RatedPartition]) -> Indices:
        """Return each vertex's group, given all attempts in order."""
        best, *others = sorted(attempts, key=lambda attempt: attempt.rank)
        partitioner = self.partitioner(network, stop, "combine")
        for cycle in range(partitioner.preset.cycles):
            best = partitioner.v_cycle(best, others[cycle] if cycle < len(others) else None)
        return best.labels

    def partitioner(self, network: CutNetwork, stop: Stop, step: int | str) -> MultilevelPartitioner:
        """Return a partitioner whose random choices depend only on the seed, the subproblem and `step`."""
        parts, total = sum(self.part_counts), float(network.vertex_weights.sum())
        limits = np.array(self.part_counts) * self.limit
        if parts > len(self.part_counts) and 0 < total < parts * self.limit:
            # This bisection takes only its share of the slack, and leaves the rest to those that follow.
            limits = np.ceil(limits * (total / (parts * self.limit)) ** (1 - 1 / ceil(log2(parts))))
        state = random_state(self.seed, "balanced", self.start, parts, step)
        return MultilevelPartitioner(network, total, limits, PRESETS[self.params.effort], state, stop)


def cut_network(graph: Graph, params: BalancedParams, vertex_weights: Floats) -> CutNetwork:
    """Return the whole graph as the network that is to be cut."""
    if graph.directed and params.symmetrize == "mutual":
        graph = replace(graph, adjacency=mutual_arcs(graph))
    if graph.directed or graph.size.weighted:
        return CutNetwork(*graph.network.rows, vertex_weights)
    return CutNetwork(*graph.adjacency[:2], np.empty(0, np.float32), vertex_weights)


def split_recursively(job: Job[BalancedParams], limit: float) -> Indices:
    """Return each vertex's part, where a part should weigh at most `limit`. A part may be empty."""
    executor, size, costs = job.executor, job.size, EFFORT_COSTS[job.params.effort]
    labels = np.zeros(size.vertices, np.uint32)
    waiting: dict[str, tuple[MultilevelDivision, Indices, dict[int, RatedPartition]]] = {}

    def submit(vertices: Indices, start: int, parts: int) -> int:
        """Start on a subproblem, and return how many vertices are waiting for its answer."""
        if parts == 1 or len(vertices) < 2:
            labels[vertices] = start
            return 0
        share = len(vertices) / size.vertices
        large = share > _SMALLEST_SHARE and share * size.edges >= costs.task_edges
        part_counts = (parts // 2, parts - parts // 2) if large and parts > costs.task_parts else (1,) * parts
        division = MultilevelDivision(size, job.params, job.seed, limit, start, part_counts)
        name = f"share-{start}-{parts}"
        waiting[name] = division, vertices, {}
        if division.attempts == 1:
            executor.submit(name, _run_step, job.params, vertices, division.divide)
        else:
            for number in range(division.attempts):
                executor.submit(f"{name}.{number}", _run_step, job.params, vertices, division.attempt, number)
        return len(vertices)

    unsettled = submit(np.arange(size.vertices, dtype=np.uint32), 0, job.params.parts)
    for key, answer in executor.as_completed():
        name, _, number = key.partition(".")
        division, vertices, attempts = waiting[name]
        if number:
            attempts[int(number)] = answer
            if len(attempts) == division.attempts:
                ordered = [attempts[number] for number in sorted(attempts)]
                executor.submit(name, _run_step, job.params, vertices, division.combine, ordered)
            continue
        del waiting[name]
        unsettled -= len(vertices)
        if max(division.part_counts) == 1:
            labels[vertices] = division.start + answer
        else:
            first, second = division.part_counts
            unsettled += submit(vertices[answer == 0], division.start, first)
            unsettled += submit(vertices[answer == 1], division.start + first, second)
        executor.progress("splitting", 1 - unsettled / size.vertices)
    return labels


def _run_step(
    context: Context, params: BalancedParams, vertices: Indices, step: Callable[..., Any], *arguments: Any
) -> Any:
    """Call a method of a `MultilevelDivision` on the network of `vertices`."""
    whole = cut_network(context.graph, params, balance_constraint(context.graph, params).weights)
    network = induced_subnetwork(whole, vertices, np.zeros(whole.order, np.uint32))
    return step(network, context.stop, *arguments)
