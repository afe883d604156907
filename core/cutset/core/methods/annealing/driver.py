"""Simulated annealing, with restarts as tasks."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cutset.core.arrays import Indices
from cutset.core.executor import Context
from cutset.core.methods.annealing.metropolis_kernels import attempt_moves
from cutset.core.methods.annealing.params import AnnealingParams
from cutset.core.methods.method import Job, Outcome
from cutset.core.methods.warm_start import starting_labels
from cutset.core.multilevel.serial import SerialOptimiser
from cutset.core.objectives.gains import community_totals
from cutset.core.primitives.components import split_disconnected
from cutset.core.results.numbering import by_falling_size
from cutset.core.runtime.seeds import random_state

STAGES = 40
"""The number of temperatures in a run."""
QUENCH_EVERY = 2
"""After this many stages, the partition is improved greedily until no move gains."""
HOTTEST, COLDEST = 0.6, 0.06
"""The first and last temperatures, as shares of the mean loss of a move away from a local optimum."""


class Restart(NamedTuple):
    quality: float
    rank: tuple[float, int]
    """The higher is the better: see `_restart`."""
    labels: Indices
    trace: list[tuple[int, float, float, float]]
    """After each stage: sweeps so far, the temperature, the current quality and the best quenched one."""
    details: dict[str, int]


def annealing(job: Job[AnnealingParams]) -> Outcome:
    restarts = job.params.restarts
    for number in range(restarts):
        job.executor.submit(f"restart-{number}", _restart, job.params, job.seed, number, job.initial)
    job.executor.progress("annealing", 0.0)
    scores: dict[int, float] = {}
    traces = {}
    best: Restart | None = None
    winner = 0
    for key, restart in job.executor.as_completed():
        number = int(key.removeprefix("restart-"))
        scores[number], traces[number] = restart.quality, restart.trace
        # Only the best restart's labels are kept, so memory does not grow with the number of restarts.
        if best is None or (restart.rank, -number) > (best.rank, -winner):
            best, winner = restart, number
        job.executor.progress("annealing", len(scores) / restarts)
    rows = [(number, *row) for number in range(restarts) for row in traces[number]]
    assert best is not None
    objective = job.params.objective
    names = ["restart", "sweep", "temperature", objective, f"best_{objective}"]
    details = {"best_restart": winner, f"restart_{objective}": [scores[number] for number in range(restarts)]}
    trace = pa.table(list(map(list, zip(*rows, strict=True))), names=names)
    return Outcome(best.labels, details | best.details, tables={"trace": trace})


def _restart(
    context: Context, params: AnnealingParams, seed: int, number: int, initial: pa.Table | None
) -> Restart:
    objective, random = params.make_objective(), random_state(seed, "restart", number)
    network = objective.network(context.graph)
    optimiser = SerialOptimiser(objective, random, context.stop, params.k)

    def score(labels: Indices) -> float:
        return objective.score(context.graph, labels)

    def rank(quality: float, labels: Indices) -> tuple[float, int]:
        """Order partitions by quality, and those that tie by how few communities they have."""
        return objective.rounded(quality, context.graph), -int(labels.max())

    def quench(labels: Indices) -> Indices:
        optimiser.move_vertices(network, labels)
        optimiser.leiden_cycle(network, labels)
        return labels if params.k else split_disconnected(network, labels)[0]

    def run_metropolis(labels: Indices, attempts: int, temperature: float) -> float:
        totals = community_totals(network, labels, params.k or network.order)
        loss = attempt_moves(
            network,
            labels,
            totals,
            attempts,
            temperature,
            objective.penalty(network.null_total),
            not params.k,
            random,
            context.stop.flag,
        )
        context.stop.check()
        return loss

    details: dict[str, int] = {}
    if initial is None:
        labels = SerialOptimiser(objective, random, context.stop).find_communities(network)
    else:
        labels, details = starting_labels(context.graph, initial)
    labels = quench(_with_exactly(labels, params.k, np.random.default_rng(random)))
    best, highest, trace = labels.copy(), score(labels), []
    # At temperature 0 no loss is accepted, and the run measures the mean loss of a move.
    mean_loss = run_metropolis(labels, max(network.order, 2000), 0.0)
    stages = min(STAGES, params.sweeps)
    for stage, share in enumerate(np.geomspace(HOTTEST, COLDEST, stages), 1):
        sweeps = stage * params.sweeps // stages
        stage_sweeps = sweeps - (stage - 1) * params.sweeps // stages
        run_metropolis(labels, stage_sweeps * network.order, share * mean_loss)
        current = score(labels)
        if stage % QUENCH_EVERY == 0 or stage == stages:
            # The run goes on from the quenched state, which is how merges and splits enter it.
            labels = quench(labels)
            if rank(quality := score(labels), labels) > rank(highest, best):
                best, highest = labels.copy(), quality
        trace.append((sweeps, share * mean_loss, current, highest))
    return Restart(highest, rank(highest, best), best, trace, details)


def _with_exactly(labels: Indices, parts: int | None, random: np.random.Generator) -> Indices:
    """Return labels with exactly `parts` groups: the smallest join others, or random vertices open more."""
    if parts is None:
        return labels
    labels = by_falling_size(labels).astype(np.uint32)
    count = int(labels.max()) + 1
    if count > parts:
        merged = np.concatenate([np.arange(parts), random.integers(parts, size=count - parts)])
        return merged.astype(np.uint32)[labels]
    movable = np.delete(np.arange(len(labels)), np.unique(labels, return_index=True)[1])
    labels[random.choice(movable, parts - count, replace=False)] = np.arange(count, parts)
    return labels
