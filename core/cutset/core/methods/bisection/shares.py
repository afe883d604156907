"""Splitting into k parts whose shares are set beforehand.

A block that is to be q parts is bisected into blocks of ⌊q/2⌋ and ⌈q/2⌉, until the rule would rather make
all of a block's parts at once. No choice depends on another block, so blocks and their attempts are tasks.
"""

from abc import ABC, abstractmethod
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from cutset.core.executor import Context, Stop
from cutset.core.graph.arrays import CutNetwork, Indices
from cutset.core.graph.graph import Graph
from cutset.core.methods.bisection.parts import Block
from cutset.core.methods.method import Job
from cutset.core.primitives.subnetworks import induced_subnetwork

Attempt = TypeVar("Attempt")
Quotas = tuple[int, ...]
"""How many of the final parts each group of a division is to become."""


class CutPart(NamedTuple):
    """Some vertices of the graph that are to be divided, with the edges among them."""

    network: CutNetwork
    start: int
    """The number of the first of the final parts that it is to become."""
    seed: int
    stop: Stop


class ShareRule(ABC, Generic[Attempt]):
    """How to divide a part by quotas. It travels to tasks, so it must pickle."""

    @abstractmethod
    def network(self, graph: Graph) -> CutNetwork:
        """Return the network that is divided. Every task asks for it once."""

    @abstractmethod
    def bisects(self, vertices: int, parts: int) -> bool:
        """Return whether a block is first cut in two, and not into all its parts at once."""

    @abstractmethod
    def attempts(self, quotas: Quotas) -> int:
        """Return how many independent attempts a division gets."""

    @abstractmethod
    def attempt(self, part: CutPart, quotas: Quotas, number: int) -> Attempt:
        """Divide a part, which may be in pieces."""

    @abstractmethod
    def combine(self, part: CutPart, quotas: Quotas, attempts: list[Attempt]) -> Indices:
        """Return each vertex's group, given all attempts in order."""

    def divide(self, part: CutPart, quotas: Quotas) -> Indices:
        """Make all attempts here, and combine them."""
        attempts = [self.attempt(part, quotas, number) for number in range(self.attempts(quotas))]
        return self.combine(part, quotas, attempts)


def split_into_shares(job: Job[Any], rule: ShareRule[Any], k: int) -> Indices:
    """Return each vertex's part. A block's `start` is the number of its first part. A part may be empty."""
    executor, order = job.executor, job.size.vertices
    labels = np.zeros(order, np.uint32)
    waiting: dict[str, tuple[Block, Quotas, dict[str, Any]]] = {}

    def submit(block: Block, parts: int) -> int:
        """Start on a block, and return how many vertices that leaves unsettled."""
        if parts == 1 or len(block.vertices) < 2:
            labels[block.vertices] = block.start
            return 0
        quotas = (
            (parts // 2, parts - parts // 2) if rule.bisects(len(block.vertices), parts) else (1,) * parts
        )
        name = f"share-{block.start}-{parts}"
        waiting[name] = block, quotas, {}
        if rule.attempts(quotas) == 1:
            executor.submit(name, _on_block, rule, job.seed, block, "divide", quotas)
        else:
            for number in range(rule.attempts(quotas)):
                executor.submit(
                    f"{name}.{number}", _on_block, rule, job.seed, block, "attempt", quotas, number
                )
        return len(block.vertices)

    unsettled = submit(Block(0, np.arange(order, dtype=np.uint32)), k)
    for key, answer in executor.as_completed():
        name, _, number = key.partition(".")
        block, quotas, attempts = waiting[name]
        if number:
            attempts[number] = answer
            if len(attempts) == rule.attempts(quotas):
                ordered = [attempts[number] for number in sorted(attempts)]
                executor.submit(name, _on_block, rule, job.seed, block, "combine", quotas, ordered)
            continue
        del waiting[name]
        unsettled -= len(block.vertices)
        if len(quotas) == sum(quotas):
            labels[block.vertices] = block.start + answer
        else:
            unsettled += submit(Block(block.start, block.vertices[answer == 0]), quotas[0])
            unsettled += submit(Block(block.start + quotas[0], block.vertices[answer == 1]), quotas[1])
        executor.progress("splitting", 1 - unsettled / order)
    return labels


def _on_block(
    context: Context, rule: ShareRule[Any], seed: int, block: Block, step: str, *arguments: Any
) -> Any:
    whole = rule.network(context.graph)
    network = induced_subnetwork(whole, block.vertices, np.zeros(whole.order, np.uint32))
    return getattr(rule, step)(CutPart(network, block.start, seed, context.stop), *arguments)
