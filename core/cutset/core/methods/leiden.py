"""Leiden: local moving, refinement within communities, contraction (Traag, Waltman and van Eck 2019)."""

import numpy as np
import pyarrow as pa

from cutset.core.arrays import Indices, Network
from cutset.core.catalog.leiden import LeidenParams
from cutset.core.executor import Context, Stop, run_task
from cutset.core.kernels.components import split_components
from cutset.core.kernels.contraction import contract, group, renumber
from cutset.core.kernels.moving import move_round, refine_round
from cutset.core.kernels.neighbourhood import open_ledger
from cutset.core.kernels.primitives import Random, shuffle
from cutset.core.method import Job, Outcome
from cutset.core.methods.starting import starting_labels
from cutset.core.seeds import random_state


def leiden(job: Job[LeidenParams]) -> Outcome:
    return run_task(job.executor, "leiden", _solve, job.params, job.seed, job.initial)


def _solve(context: Context, params: LeidenParams, seed: int, initial: pa.Table | None) -> Outcome:
    network = context.graph.network
    labels, details = np.arange(network.order, dtype=np.uint32), {}
    if initial is not None:
        labels, details = starting_labels(context.graph, initial)
    random = random_state(seed, "leiden")
    for _ in range(1 if params.effort == "fast" else 2):
        labels = improve(network, labels, resolution=params.resolution, random=random, stop=context.stop)
    return Outcome(split_components(network.indptr, network.indices, labels)[0], details)


def improve(network: Network, labels: Indices, *, resolution: float, random: Random, stop: Stop) -> Indices:
    """Return the labels after one Leiden iteration."""
    labels = labels.copy()
    visits = np.arange(network.order, dtype=np.uint32)
    pieces = visits.copy()
    shuffle(visits, random)
    ledger = open_ledger(network, labels, network.order)
    waiting = np.ones(network.order, np.uint8)
    while move_round(network, labels, ledger, visits[waiting[visits] > 0], waiting, resolution, True, stop.flag):
        pass
    stop.check()
    visits = group(labels, renumber(labels, pieces), visits)[1]
    refine_round(network, labels, pieces, open_ledger(network, pieces, network.order), visits, resolution, stop.flag)
    count = renumber(pieces, visits)
    if count == network.order:
        return labels
    above = np.empty(count, np.uint32)
    above[pieces] = labels
    return improve(contract(network, pieces, count), above, resolution=resolution, random=random, stop=stop)[pieces]
