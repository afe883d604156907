"""Leiden: local moving, refinement within communities, contraction (Traag, Waltman and van Eck 2019).

It differs from the paper in three ways, each of which gives more modularity per second: the first
cycle contracts whole communities, vertices are also moved on the way back up from each level, and
refinement is greedy. Splitting the final communities into components keeps them connected.
"""

import pyarrow as pa

from cutset.core.arrays import Indices, Network
from cutset.core.catalog.leiden import LeidenParams
from cutset.core.executor import Context, Progress, no_progress, run_task
from cutset.core.kernels.components import split_components
from cutset.core.method import Job, Outcome
from cutset.core.methods.multilevel import Optimiser
from cutset.core.methods.starting import starting_labels
from cutset.core.seeds import random_state

CYCLES = {"fast": 1, "standard": 3}
WORTHWHILE_GAIN = 0.002
"""A refining cycle that raises Q by less than this is the last."""


def leiden(job: Job[LeidenParams]) -> Outcome:
    return run_task(job.executor, "leiden", _solve, job.params, job.seed, job.initial)


def _solve(context: Context, params: LeidenParams, seed: int, initial: pa.Table | None) -> Outcome:
    labels, details = (None, {}) if initial is None else starting_labels(context.graph, initial)
    optimiser = Optimiser(params.resolution, random_state(seed, "leiden"), context.stop)
    labels = find_communities(
        context.graph.network, optimiser, CYCLES[params.effort], labels, context.progress
    )
    return Outcome(labels, details)


def find_communities(
    network: Network,
    optimiser: Optimiser,
    cycles: int = 1,
    labels: Indices | None = None,
    progress: Progress = no_progress,
) -> Indices:
    """Return connected communities, numbered from 0, starting from `labels` or from single vertices."""
    progress("leiden", 0.0)
    first = int(labels is None)
    if labels is None:
        labels = optimiser.cluster(network)
        optimiser.merge(network, labels)
    else:
        optimiser.settle(network, labels)
    for cycle in range(first, cycles):
        progress("leiden", cycle / cycles)
        before = optimiser.gain
        optimiser.regroup(network, labels)
        if optimiser.gain - before < WORTHWHILE_GAIN:
            break
    return split_components(network.indptr, network.indices, labels)[0]
