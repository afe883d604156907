"""Simulated annealing on modularity, with restarts as tasks."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cutset.core.executor import Context
from cutset.core.graph.arrays import Indices
from cutset.core.methods.annealing.metropolis_kernels import attempt_moves
from cutset.core.methods.annealing.params import AnnealingParams
from cutset.core.methods.leiden.multilevel import Optimiser, find_communities
from cutset.core.methods.method import Job, Outcome
from cutset.core.methods.warm_start import starting_labels
from cutset.core.metrics import tally
from cutset.core.primitives.community_weights import open_ledger
from cutset.core.primitives.components import split_components
from cutset.core.results.numbering import by_falling_size
from cutset.core.runtime.seeds import random_state

STAGES = 40
QUENCH_EVERY = 2
HOTTEST, COLDEST = 0.6, 0.06
"""The first and last temperatures, as shares of the mean loss of a move away from a local optimum."""


class Restart(NamedTuple):
    modularity: float
    labels: Indices
    trace: list[tuple[int, float, float, float]]
    """After each stage: sweeps so far, the temperature, the current Q and the best quenched Q."""
    details: dict[str, int]


def annealing(job: Job[AnnealingParams]) -> Outcome:
    restarts = job.params.restarts
    for number in range(restarts):
        job.executor.submit(f"restart-{number}", _restart, job.params, job.seed, number, job.initial)
    job.executor.progress("annealing", 0.0)
    scores: dict[int, float] = {}
    traces = {}
    winner = 0
    for key, restart in job.executor.as_completed():
        number = int(key.removeprefix("restart-"))
        scores[number], traces[number] = restart.modularity, restart.trace
        # Only the leader's labels are kept, so memory does not grow with the number of restarts.
        if len(scores) == 1 or (_rank(restart.modularity), -number) > (_rank(scores[winner]), -winner):
            best, winner = restart, number
        job.executor.progress("annealing", len(scores) / restarts)
    rows = [(number, *row) for number in range(restarts) for row in traces[number]]
    names = ["restart", "sweep", "temperature", "modularity", "best_modularity"]
    details = {"best_restart": winner, "restart_modularity": [scores[number] for number in range(restarts)]}
    trace = pa.table(list(map(list, zip(*rows, strict=True))), names=names)
    return Outcome(best.labels, details | best.details, tables={"trace": trace})


def _rank(modularity: float) -> float:
    """Round Q, so that round-off does not choose between equally good partitions."""
    return round(modularity, 10)


def _restart(
    context: Context, params: AnnealingParams, seed: int, number: int, initial: pa.Table | None
) -> Restart:
    network, random = context.graph.network, random_state(seed, "restart", number)
    optimiser = Optimiser(params.resolution, random, context.stop, params.k)

    def score(labels: Indices) -> float:
        return tally(context.graph, labels).modularity(params.resolution) or 0.0

    def quenched(labels: Indices) -> Indices:
        optimiser.settle(network, labels)
        optimiser.regroup(network, labels)
        return labels if params.k else split_components(network.indptr, network.indices, labels)[0]

    def stir(labels: Indices, attempts: int, temperature: float) -> float:
        ledger = open_ledger(network, labels, params.k or network.order)
        loss = attempt_moves(
            network,
            labels,
            ledger,
            attempts,
            temperature,
            params.resolution,
            not params.k,
            random,
            context.stop.flag,
        )
        context.stop.check()
        return loss

    details: dict[str, int] = {}
    if initial is None:
        labels = find_communities(network, Optimiser(params.resolution, random, context.stop))
    else:
        labels, details = starting_labels(context.graph, initial)
    labels = quenched(_with_count(labels, params.k, np.random.default_rng(random)))
    best, highest, trace = labels.copy(), score(labels), []
    scale = stir(labels, max(network.order, 2000), 0.0)
    stages = min(STAGES, params.sweeps)
    for stage, share in enumerate(np.geomspace(HOTTEST, COLDEST, stages), 1):
        sweeps = stage * params.sweeps // stages
        stir(labels, (sweeps - (stage - 1) * params.sweeps // stages) * network.order, share * scale)
        current = score(labels)
        if stage % QUENCH_EVERY == 0 or stage == stages:
            # The run goes on from the quenched state, which is how merges and splits enter it.
            labels = quenched(labels)
            if _rank(quality := score(labels)) > _rank(highest):
                best, highest = labels.copy(), quality
        trace.append((sweeps, share * scale, current, highest))
    return Restart(highest, best, trace, details)


def _with_count(labels: Indices, parts: int | None, random: np.random.Generator) -> Indices:
    """Return the labels with exactly `parts` groups: surplus ones join others, or vertices open more."""
    if parts is None:
        return labels
    labels = by_falling_size(labels).astype(np.uint32)
    count = int(labels.max()) + 1
    if count > parts:
        return np.concatenate([np.arange(parts), random.integers(parts, size=count - parts)]).astype(
            np.uint32
        )[labels]
    movable = np.delete(np.arange(len(labels)), np.unique(labels, return_index=True)[1])
    labels[random.choice(movable, parts - count, replace=False)] = np.arange(count, parts)
    return labels
