"""Splitting into exactly k parts, always by the split that gains most or loses least.

A part's division depends on nothing but the part. So each round of tasks also divides the parts that will
probably be needed next. That keeps the workers busy and the rounds few, and cannot change the answer.
"""

import heapq
from collections.abc import Iterator
from typing import Any

import numpy as np

from cutset.core.arrays import Floats
from cutset.core.executor import Context
from cutset.core.methods.bisection.division import Division, divide_disconnected
from cutset.core.methods.bisection.parts import Subproblem, batches, task_vertices, whole_part
from cutset.core.methods.bisection.recursion_state import RecursionState
from cutset.core.methods.bisection.sorted_groups import Groups
from cutset.core.methods.bisection.split_rule import BisectionSettings
from cutset.core.methods.method import Job


class BestFirst:
    """Makes `k` parts from `roots`, which are sorted heaviest first.

    The first `separate` roots are parts from the start. Each step adds one part, either by the best split of
    a part or by making the next root a part, whichever gains more. Roots that are left over join other parts
    at the end.
    """

    def __init__(
        self, job: Job[Any], settings: BisectionSettings, k: int, roots: Groups, separate: int
    ) -> None:
        self._job, self._settings, self._k, self._roots, self._separate = job, settings, k, roots, separate
        self._count = separate
        self._state = RecursionState.of(roots.starts)
        self._root_keys = {roots.subproblem(root).key for root in range(min(k, len(roots.strengths)))}
        self._divisions: dict[tuple[int, int], Division] = {}
        self._ranked: list[tuple[float, int, Subproblem]] = []
        self._unranked = [roots.subproblem(root) for root in range(separate)]
        self._rounds = 0
        self._volumes = roots.strengths.sum(axis=1)
        self._separation_gains = settings.objective.resolution * separation_gains(
            self._volumes, k, settings.small_component
        )

    def run(self) -> RecursionState:
        """Return the state with the k parts, followed by the roots that are left over."""
        self._rank()
        while self._count < self._k:
            self._job.executor.progress("splitting", self._count / self._k)
            best = -self._ranked[0][0] if self._ranked else -np.inf
            if self._separate < len(self._volumes) and self._separation_gains[self._separate] >= best:
                self._unranked.append(self._roots.subproblem(self._separate))
                self._separate += 1
            else:
                self._split(heapq.heappop(self._ranked)[2])
            self._count += 1
            if self._count < self._k:
                self._rank()
        return self._state

    def _split(self, subproblem: Subproblem) -> None:
        division = self._divisions.pop(subproblem.key)
        first, second = _sides(subproblem, division)
        self._state.accept(subproblem.vertices, division, np.where(division.sides, second.start, first.start))
        self._unranked += [first, second]

    def _rank(self) -> None:
        """Put the new parts in the heap, by the gain of their divisions. Divide them first if need be."""
        subproblems = [subproblem for subproblem in self._unranked if len(subproblem.vertices) > 1]
        self._unranked = []
        if any(subproblem.key not in self._divisions for subproblem in subproblems):
            self._divide([*subproblems, *self._likely_next()])
        for subproblem in subproblems:
            division = self._divisions[subproblem.key]
            heapq.heappush(self._ranked, (-division.gain, subproblem.start, subproblem))
            if subproblem.key in self._root_keys:
                self._state.set_first_vector(subproblem.vertices, division.vector)
                if subproblem.start == 0:
                    self._state.details = dict(division.details)

    def _likely_next(self) -> Iterator[Subproblem]:
        """Yield the parts that the next steps would make, going by the gains that are known so far."""
        lookahead = min((self._k - self._count - 1) // 2, self._count)
        splits = heapq.nsmallest(lookahead, self._ranked)
        for _, _, subproblem in splits:
            yield from _sides(subproblem, self._divisions[subproblem.key])
        worst = -splits[-1][0] if splits else -np.inf
        for root in range(self._separate, min(self._separate + lookahead, len(self._volumes))):
            if self._separation_gains[root] >= worst:
                yield self._roots.subproblem(root)

    def _divide(self, subproblems: list[Subproblem]) -> None:
        job = self._job
        subproblems = [one for one in subproblems if len(one.vertices) > 1 and one.key not in self._divisions]
        self._rounds += 1
        for number, batch in enumerate(batches(subproblems, task_vertices(job.size))):
            job.executor.submit(
                f"split-{self._rounds}-{number}", _divide_subproblems, self._settings, job.seed, batch
            )
        for _, divisions in job.executor.as_completed():
            self._divisions.update(divisions)


def separation_gains(volumes: Floats, k: int, small: float) -> Floats:
    """Return what each root gains by being one of the k parts and not left over; 0 if it is `small`."""
    # A root that is left over joins a part that holds about 1/(k − 1) of the rest of the graph.
    shares: Floats = volumes / (volumes.sum() or 1.0)
    shares[shares * k < small] = 0.0
    return 2 * shares * (1 - shares) / max(k - 1, 1)


def _sides(subproblem: Subproblem, division: Division) -> tuple[Subproblem, Subproblem]:
    start, vertices = subproblem
    first, second = vertices[~division.sides], vertices[division.sides]
    return Subproblem(start, first), Subproblem(start + len(first), second)


def _divide_subproblems(
    context: Context, settings: BisectionSettings, seed: int, subproblems: list[Subproblem]
) -> dict[tuple[int, int], Division]:
    whole = whole_part(context, settings.rule.network(context.graph), seed)
    return {
        subproblem.key: divide_disconnected(whole.subpart(subproblem.vertices, subproblem.start), settings)
        for subproblem in subproblems
    }
