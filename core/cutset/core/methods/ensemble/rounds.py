"""One round, as the task that runs it."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from threading import Event, Thread
from time import time
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cutset.core.arrays import Flags, Indices, Network
from cutset.core.errors import Stopped
from cutset.core.executor import Context, Stop
from cutset.core.methods.ensemble.operators import STEPS
from cutset.core.methods.ensemble.params import Step
from cutset.core.methods.ensemble.population import PackedLabels, PopulationMember, pack, unpack
from cutset.core.methods.warm_start import starting_labels
from cutset.core.multilevel.serial import SerialOptimiser
from cutset.core.objectives.objective import Objective
from cutset.core.runtime.intrinsics import Random

SAMPLED_EDGES = 16_384
"""The distance between two partitions is measured on about this many edges."""
WATCH_SECONDS = 0.02
"""How often the deadline is checked."""


class Round(NamedTuple):
    """What the driver asks of one round."""

    step: Step
    parents: list[PackedLabels]
    objective: Objective
    random: Random
    deadline: float
    """When to give up, by the wall clock, which is the only one that hosts share."""
    initial: pa.Table | None


class RoundResult(NamedTuple):
    step: Step
    child: PopulationMember
    details: dict[str, int]


def run_round(context: Context, plan: Round) -> RoundResult | None:
    """Return the round's partition, or None if the deadline came first."""
    if time() > plan.deadline:
        return None
    graph, parents = context.graph, [unpack(parent) for parent in plan.parents]
    details: dict[str, int] = {}
    if plan.initial is not None:
        start, details = starting_labels(graph, plan.initial)
        parents = [start]
    network = plan.objective.network(graph)
    try:
        with _until(plan.deadline, context.stop) as stop:
            # The stream is copied because a task may run twice.
            optimiser = SerialOptimiser(plan.objective, plan.random.copy(), stop)
            labels = STEPS[plan.step](network, optimiser, parents)
    except Stopped:
        context.stop.check()
        return None
    quality = plan.objective.rounded(plan.objective.score(graph, labels), graph)
    return RoundResult(
        plan.step, PopulationMember(quality, pack(labels), _sampled_cuts(network, labels)), details
    )


@contextmanager
def _until(deadline: float, job_stop: Stop) -> Iterator[Stop]:
    """Yield a stop that is set at the deadline or with the job's own, since a kernel polls only one flag."""
    if deadline == inf:
        yield job_stop
        return
    stop, finished = Stop(), Event()

    def watch() -> None:
        while time() <= deadline and not job_stop.flag[0]:
            if finished.wait(WATCH_SECONDS):
                return
        stop.set()

    Thread(target=watch, name="cutset-deadline", daemon=True).start()
    try:
        yield stop
    finally:
        finished.set()


def _sampled_cuts(network: Network, labels: Indices) -> Flags:
    entries = np.arange(0, len(network.indices), len(network.indices) // SAMPLED_EDGES + 1)
    sources = np.searchsorted(network.indptr, entries, side="right") - 1
    return np.packbits(labels.take(sources) != labels.take(network.indices.take(entries)))
