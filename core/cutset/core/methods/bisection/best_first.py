"""Splitting into exactly k parts, always by the split that gains most or loses least.

A part's division depends on nothing but the part. So each round also divides the parts that will probably
be needed next, which keeps the workers busy and the rounds few, and cannot change the answer.
"""

import heapq
from collections.abc import Iterator
from typing import Any

import numpy as np

from cutset.core.executor import Context
from cutset.core.graph.arrays import Floats
from cutset.core.methods.bisection.division import Division, divide_any
from cutset.core.methods.bisection.layout import Layout, Pieces
from cutset.core.methods.bisection.parts import Block, batches, task_vertices, whole_part
from cutset.core.methods.bisection.plan import Plan
from cutset.core.methods.method import Job


class BestFirst:
    """Grows `k` parts from `roots`, heaviest first, of which the first `opened` are parts from the start.

    Any other root becomes a part when that gains more than the best split, or is left over.
    """

    def __init__(self, job: Job[Any], plan: Plan, k: int, roots: Pieces, opened: int) -> None:
        self._job, self._plan, self._k, self._roots, self._opened = job, plan, k, roots, opened
        self._count = opened
        self._layout = Layout.of(roots.starts)
        self._root_places = {roots.block(piece).place for piece in range(min(k, len(roots.sums)))}
        self._known: dict[tuple[int, int], Division] = {}
        self._ranked: list[tuple[float, int, Block]] = []
        self._unranked = [roots.block(piece) for piece in range(opened)]
        self._rounds = 0
        self._volumes = roots.sums.sum(axis=1)
        self._opening_gains = plan.objective.resolution * opening_gains(
            self._volumes, k, plan.small_component
        )

    def run(self) -> Layout:
        """Return the layout: the k parts, and after them the roots that are left over."""
        self._rank()
        while self._count < self._k:
            self._job.executor.progress("splitting", self._count / self._k)
            best = -self._ranked[0][0] if self._ranked else -np.inf
            if self._opened < len(self._volumes) and self._opening_gains[self._opened] >= best:
                self._unranked.append(self._roots.block(self._opened))
                self._opened += 1
            else:
                self._split(heapq.heappop(self._ranked)[2])
            self._count += 1
            if self._count < self._k:
                self._rank()
        return self._layout

    def _split(self, block: Block) -> None:
        division = self._known.pop(block.place)
        first, second = _sides(block, division)
        self._layout.accept(block.vertices, division, np.where(division.sides, second.start, first.start))
        self._unranked += [first, second]

    def _rank(self) -> None:
        blocks = [block for block in self._unranked if len(block.vertices) > 1]
        self._unranked = []
        if any(block.place not in self._known for block in blocks):
            self._divide([*blocks, *self._likely()])
        for block in blocks:
            division = self._known[block.place]
            heapq.heappush(self._ranked, (-division.gain, block.start, block))
            if block.place in self._root_places:
                self._layout.top[block.vertices] = self._layout.values[block.vertices] = division.vector
                if block.start == 0:
                    self._layout.details = dict(division.details)

    def _likely(self) -> Iterator[Block]:
        """Yield the parts that the best half of the steps to come would make, by the gains known so far."""
        room = min((self._k - self._count - 1) // 2, self._count)
        splits = heapq.nsmallest(room, self._ranked)
        for _, _, block in splits:
            yield from _sides(block, self._known[block.place])
        worst = -splits[-1][0] if splits else -np.inf
        for piece in range(self._opened, min(self._opened + room, len(self._volumes))):
            if self._opening_gains[piece] >= worst:
                yield self._roots.block(piece)

    def _divide(self, blocks: list[Block]) -> None:
        job = self._job
        blocks = [block for block in blocks if len(block.vertices) > 1 and block.place not in self._known]
        self._rounds += 1
        for number, batch in enumerate(batches(blocks, task_vertices(job.size))):
            job.executor.submit(f"split-{self._rounds}-{number}", _divide_blocks, self._plan, job.seed, batch)
        for _, divisions in job.executor.as_completed():
            self._known.update(divisions)


def opening_gains(volumes: Floats, k: int, small: float) -> Floats:
    """Return what each root gains by being one of k parts instead of left over; 0 if it is `small`."""
    # A root left over shares a part, which holds about a (k − 1)th of the rest of the graph.
    shares: Floats = volumes / (volumes.sum() or 1.0)
    shares[shares * k < small] = 0.0
    return 2 * shares * (1 - shares) / max(k - 1, 1)


def _sides(block: Block, division: Division) -> tuple[Block, Block]:
    first = block.vertices[~division.sides]
    return Block(block.start, first), Block(block.start + len(first), block.vertices[division.sides])


def _divide_blocks(
    context: Context, plan: Plan, seed: int, blocks: list[Block]
) -> dict[tuple[int, int], Division]:
    whole = whole_part(context, plan.rule.network(context.graph), seed)
    return {block.place: divide_any(whole.within(block.vertices, block.start), plan) for block in blocks}
