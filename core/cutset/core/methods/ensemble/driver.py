"""The search as a sequence of rounds, each a task.

Results are accepted in the order of their rounds, and round r is planned when the result of round
r − `ROUNDS_IN_FLIGHT` is accepted. So several rounds run at once with no barrier, and yet the state after
r rounds depends only on r. That state is the job's checkpoint, with the time that it took.
"""

from math import inf
from time import time
from typing import Any

import numpy as np
import pyarrow as pa

from cutset.core.executor import run_task
from cutset.core.methods.ensemble.consensus import confidence
from cutset.core.methods.ensemble.params import (
    MAX_ROUNDS,
    POPULATION,
    ROUNDS_IN_FLIGHT,
    EnsembleParams,
    default_rounds,
)
from cutset.core.methods.ensemble.population import PackedLabels, Population, PopulationMember, unpack
from cutset.core.methods.ensemble.rounds import Round, RoundResult, run_round
from cutset.core.methods.method import Job, Outcome
from cutset.core.runtime.seeds import random_state

EXTRA_ROUNDS = 4 * POPULATION
"""A job without limits ends when the rounds since its last gain outnumber those before by this many."""
TRACED_ROUNDS = 1000
"""After these, the trace keeps only the rounds that find a new best, and the last."""


def ensemble(job: Job[EnsembleParams]) -> Outcome:
    search = _Search(job)
    if job.checkpoint and (saved := job.checkpoint.load()):
        search.resume(*saved)
    else:
        for _ in range(ROUNDS_IN_FLIGHT):
            search.plan()
    job.executor.progress("ensemble", search.share_done())
    answers: dict[int, RoundResult | None] = {}
    for key, answer in job.executor.as_completed():
        answers[int(key.removeprefix("round-"))] = answer
        # A round that ran into the deadline leaves a gap, and no later one counts.
        while (due := answers.pop(search.done, None)) is not None:
            search.accept(due)
            search.plan()
        if job.checkpoint and search.done and job.checkpoint.is_due():
            job.checkpoint.save(search.snapshot(), search.done)
        job.executor.progress("ensemble", search.share_done())
    return search.outcome()


class _Search:
    """The state of the search, which the driver holds."""

    best: PopulationMember

    def __init__(self, job: Job[EnsembleParams]) -> None:
        params = job.params
        self.job, self.started = job, time()
        self.deadline = self.started + (params.time_limit or inf)
        self.open_ended = not params.rounds and not params.time_limit
        self.last = default_rounds(job.size) if self.open_ended else params.rounds or MAX_ROUNDS
        self.planned = self.done = self.best_round = 0
        self.stalled = self.late = False
        self.population = Population()
        self.runs: list[PackedLabels] = []
        self.trace: list[tuple[int, str, float, float, float]] = []
        self.details: dict[str, int] = {}
        self.in_flight: dict[int, Round] = {}

    def snapshot(self) -> tuple[dict[str, Any], float]:
        """Return all that a later attempt needs, and the seconds of search so far."""
        state = {
            name: value for name, value in vars(self).items() if name not in ("job", "started", "deadline")
        }
        return state, time() - self.started

    def resume(self, state: dict[str, Any], seconds: float) -> None:
        """Go on from a `snapshot`, with the time that was then left."""
        vars(self).update(state)
        self.started -= seconds
        self.deadline -= seconds
        for number, plan in self.in_flight.items():
            self.job.executor.submit(f"round-{number}", run_round, plan._replace(deadline=self.deadline))

    def plan(self) -> None:
        """Submit the next round, if there is one. The first has no deadline: there must be an answer."""
        job, first = self.job, not self.planned
        # The flag stays set, so that a clock that is set back cannot let a round be planned out of turn.
        self.late |= time() > self.deadline and not first
        if self.planned >= self.last or self.late:
            return
        choices = np.random.default_rng(random_state(job.seed, "plan", self.planned))
        plan = Round(
            *self.population.plan(choices),
            job.params.make_objective(),
            random_state(job.seed, "round", self.planned),
            inf if first else self.deadline,
            job.initial if first else None,
        )
        job.executor.submit(f"round-{self.planned}", run_round, plan)
        self.in_flight[self.planned] = plan
        self.planned += 1

    def accept(self, answer: RoundResult) -> None:
        step, child, details = answer
        del self.in_flight[self.done]
        self.population.accept(self.done, child)
        self.details |= details
        if self.done > TRACED_ROUNDS and self.done != self.best_round:
            self.trace.pop()
        self.done += 1
        if self.done == 1 or child.quality > self.best.quality:
            self.best, self.best_round = child, self.done
        elif child.quality == self.best.quality and child.labels.max() < self.best.labels.max():
            # A tie goes to fewer communities, but is no gain that would prolong the search.
            self.best = child
        independent = step == "run" or (step == "first" and self.job.initial is None)
        if independent and len(self.runs) < POPULATION:
            self.runs.append(child.labels)
        self.trace.append((self.done, step, time() - self.started, child.quality, self.best.quality))
        if self.open_ended and self.planned < self.last and self.done >= 2 * self.best_round + EXTRA_ROUNDS:
            self.last, self.stalled = self.planned, True

    def share_done(self) -> float:
        spent = (time() - self.started) / (self.deadline - self.started or inf)
        return min(max(self.done / self.last, spent), 1.0)

    def outcome(self) -> Outcome:
        labels = self.best.labels
        if len(self.runs) > 1:
            shares = run_task(self.job.executor, f"confidence-{self.done}", confidence, labels, self.runs)
        else:
            # Confidence compares independent runs, so it needs at least two.
            shares = np.full(len(labels), np.nan)
        details = {
            "rounds": self.done,
            "best_round": self.best_round,
            "stopped_by": "time_limit" if self.done < self.last else "stall" if self.stalled else "rounds",
            "confidence_runs": len(self.runs),
        }
        objective = self.job.params.objective
        names = ["round", "step", "seconds", objective, f"best_{objective}"]
        trace = pa.table(list(map(list, zip(*self.trace, strict=True))), names=names)
        return Outcome(unpack(labels), details | self.details, {"confidence": shares}, {"trace": trace})
