"""Sharing a cut into k parts out among tasks, by recursive bipartitioning.

A subproblem that is to become q parts is bisected into subproblems of ⌊q/2⌋ and ⌈q/2⌉ parts, until the rule
prefers to make all of its parts at once. Subproblems are independent, so each attempt at one is a task.
"""

from abc import ABC, abstractmethod
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from cutset.core.arrays import CutNetwork, Indices
from cutset.core.executor import Context, Stop
from cutset.core.graph.graph import Graph
from cutset.core.methods.bisection.parts import Subproblem
from cutset.core.methods.method import Job
from cutset.core.primitives.subnetworks import induced_subnetwork

Attempt = TypeVar("Attempt")
PartCounts = tuple[int, ...]
"""How many of the final parts each group of a division is to become."""


class PartToCut(NamedTuple):
    """Some vertices of the graph that are to be divided, with the edges among them."""

    network: CutNetwork
    start: int
    """The number of the first of the final parts that it is to become."""
    seed: int
    stop: Stop


class DivisionRule(ABC, Generic[Attempt]):
    """How to divide a part into groups of given part counts. It is sent to tasks, so it must pickle."""

    @abstractmethod
    def network(self, graph: Graph) -> CutNetwork:
        """Return the network that is divided. Every task asks for it once."""

    @abstractmethod
    def bisects(self, vertices: int, parts: int) -> bool:
        """Return whether a subproblem is first cut in two, and not into all its parts at once."""

    @abstractmethod
    def attempts(self, part_counts: PartCounts) -> int:
        """Return how many independent attempts a division gets."""

    @abstractmethod
    def attempt(self, part: PartToCut, part_counts: PartCounts, number: int) -> Attempt:
        """Divide a part, which need not be connected."""

    @abstractmethod
    def combine(self, part: PartToCut, part_counts: PartCounts, attempts: list[Attempt]) -> Indices:
        """Return each vertex's group, given all attempts in order."""

    def divide(self, part: PartToCut, part_counts: PartCounts) -> Indices:
        """Make all attempts here, and combine them."""
        attempts = [self.attempt(part, part_counts, number) for number in range(self.attempts(part_counts))]
        return self.combine(part, part_counts, attempts)


def split_recursively(job: Job[Any], rule: DivisionRule[Any], k: int) -> Indices:
    """Return each vertex's part; a part may be empty. A subproblem's `start` is its first part's number."""
    executor, order = job.executor, job.size.vertices
    labels = np.zeros(order, np.uint32)
    waiting: dict[str, tuple[Subproblem, PartCounts, dict[str, Any]]] = {}

    def submit(subproblem: Subproblem, parts: int) -> int:
        """Start on a subproblem, and return how many vertices are waiting for its answer."""
        if parts == 1 or len(subproblem.vertices) < 2:
            labels[subproblem.vertices] = subproblem.start
            return 0
        part_counts = (
            (parts // 2, parts - parts // 2)
            if rule.bisects(len(subproblem.vertices), parts)
            else (1,) * parts
        )
        name = f"share-{subproblem.start}-{parts}"
        waiting[name] = subproblem, part_counts, {}
        if rule.attempts(part_counts) == 1:
            executor.submit(name, _run_step, rule, job.seed, subproblem, "divide", part_counts)
        else:
            for number in range(rule.attempts(part_counts)):
                executor.submit(
                    f"{name}.{number}", _run_step, rule, job.seed, subproblem, "attempt", part_counts, number
                )
        return len(subproblem.vertices)

    unsettled = submit(Subproblem(0, np.arange(order, dtype=np.uint32)), k)
    for key, answer in executor.as_completed():
        name, _, number = key.partition(".")
        subproblem, part_counts, attempts = waiting[name]
        if number:
            attempts[number] = answer
            if len(attempts) == rule.attempts(part_counts):
                ordered = [attempts[number] for number in sorted(attempts)]
                executor.submit(name, _run_step, rule, job.seed, subproblem, "combine", part_counts, ordered)
            continue
        del waiting[name]
        unsettled -= len(subproblem.vertices)
        if len(part_counts) == sum(part_counts):
            labels[subproblem.vertices] = subproblem.start + answer
        else:
            unsettled += submit(
                Subproblem(subproblem.start, subproblem.vertices[answer == 0]), part_counts[0]
            )
            unsettled += submit(
                Subproblem(subproblem.start + part_counts[0], subproblem.vertices[answer == 1]),
                part_counts[1],
            )
        executor.progress("splitting", 1 - unsettled / order)
    return labels


def _run_step(
    context: Context, rule: DivisionRule[Any], seed: int, subproblem: Subproblem, step: str, *arguments: Any
) -> Any:
    whole = rule.network(context.graph)
    network = induced_subnetwork(whole, subproblem.vertices, np.zeros(whole.order, np.uint32))
    return getattr(rule, step)(PartToCut(network, subproblem.start, seed, context.stop), *arguments)
