"""The search as a sequence of rounds, each a task.

Round r is planned from the answers of the rounds up to r − `AHEAD`, and answers are taken in in order.
So several rounds run at once with no barrier, and yet the state after r rounds depends only on r.
"""

from dataclasses import dataclass, field
from time import time

import numpy as np
import pyarrow as pa

from cutset.core.catalog.ensemble import AHEAD, POPULATION, EnsembleParams, default_rounds
from cutset.core.errors import Stopped
from cutset.core.executor import Context, Stop, run_task
from cutset.core.method import Job, Outcome
from cutset.core.methods.ensemble.agreement import confidence
from cutset.core.methods.ensemble.breeding import recombine
from cutset.core.methods.ensemble.population import Member, Packed, Population, pack, unpack
from cutset.core.methods.multilevel import Optimiser, find_communities
from cutset.core.metrics import tally
from cutset.core.seeds import random_state


def ensemble(job: Job[EnsembleParams]) -> Outcome:
    params, executor = job.params, job.executor
    deadline = time() + (params.time_limit or np.inf)
    last = params.rounds or (10**9 if params.time_limit else default_rounds(job.size))
    population, runs, answers = Population(), [], {}
    planned = done = improved = 0

    def plan() -> None:
        nonlocal planned
        if planned < last and (time() < deadline or not planned):
            random = random_state(job.seed, "round", planned)
            parents = population.parents(np.random.default_rng(random)) if planned >= POPULATION else []
            executor.submit(str(planned), _round, params, random, parents, deadline if planned else np.inf)
            planned += 1

    for _ in range(AHEAD):
        plan()
    for key, answer in executor.as_completed():
        answers[int(key)] = answer
        while answers.get(done) is not None:
            child = answers.pop(done)
            if done < POPULATION:
                runs.append(child.labels)
            if not done or child.modularity > population.members[0].modularity:
                improved = done
            population.admit(child)
            done += 1
            if not params.rounds and not params.time_limit and done > 2 * improved + 24:
                last = planned
            plan()
        executor.progress("ensemble", done / last)
    best = population.members[0].labels
    shares = run_task(executor, f"confidence-{done}", confidence, best, runs)
    return Outcome(unpack(best), {"rounds": done}, {"confidence": shares})


class Deadline(Stop):
    def __init__(self, stop: Stop, deadline: float) -> None:
        self.flag, self._deadline = stop.flag, deadline

    def check(self) -> None:
        super().check()
        if time() > self._deadline:
            raise Stopped("the time is up")


def _round(context: Context, params: EnsembleParams, random, parents: list[Packed], deadline: float):
    network, stop = context.graph.network, Deadline(context.stop, deadline)
    optimiser = Optimiser(params.resolution, random.copy(), stop)
    try:
        stop.check()
        if parents:
            labels = recombine(network, optimiser, [unpack(parent) for parent in parents])
        else:
            labels = find_communities(network, optimiser, 3)
    except Stopped:
        context.stop.check()
        return None
    return Member(round(tally(context.graph, labels).modularity(params.resolution) or 0.0, 10), pack(labels))
