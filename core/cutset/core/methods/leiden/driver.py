"""Leiden: local moving, refinement within communities, contraction (Traag, Waltman and van Eck 2019).

It differs from the paper in three ways, each of which gives more modularity per second: the first
cycle contracts whole communities, vertices are also moved on the way back up from each level, and
refinement is greedy. Splitting the final communities into components keeps them connected.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from cutset.core.executor import Context, run_task
from cutset.core.graph.arrays import Indices
from cutset.core.graph.network import build_network
from cutset.core.methods.leiden.multilevel import Optimiser, find_communities
from cutset.core.methods.leiden.params import LeidenParams
from cutset.core.methods.leiden.sweeping import SweepingOptimiser
from cutset.core.methods.method import Job, Outcome
from cutset.core.methods.warm_start import starting_labels
from cutset.core.primitives.locality import LARGE_ORDER, localised
from cutset.core.runtime.seeds import random_state
from cutset.core.runtime.threads import Team

CYCLES = {"fast": 1, "standard": 3}
OPENINGS = {"fast": (1, 1), "standard": (3, 3)}
"""At a higher resolution, hubs do not swallow their neighbours before those have found each other."""


def leiden(job: Job[LeidenParams]) -> Outcome:
    if job.params.sharded:
        from cutset.core.methods.leiden.sharded.driver import in_process

        return in_process(job)
    return run_task(job.executor, "leiden", _solve, job.params, job.seed, job.initial)


def _solve(context: Context, params: LeidenParams, seed: int, initial: pa.Table | None) -> Outcome:
    with Team(context.threads) as team:
        optimiser = SweepingOptimiser(
            params.resolution,
            random_state(seed, "leiden"),
            context.stop,
            team=team,
            opening=OPENINGS[params.effort],
        )
        return _cluster(context, params, optimiser, initial)


def _cluster(context: Context, params: LeidenParams, cold: Optimiser, initial: pa.Table | None) -> Outcome:
    graph, cycles, optimiser = context.graph, CYCLES[params.effort], cold
    # A disconnected group needs no splitting first: its pieces move apart, or are parted at the end.
    start, details = (None, {}) if initial is None else starting_labels(graph, initial, connected=False)
    if start is not None:
        optimiser = replace(cold, group_margin=params.min_gain)
    if params.constrained:
        from cutset.core.methods.leiden.constraints import constrained_communities

        labels = constrained_communities(context, params, optimiser, cycles, start)
    else:
        labels = _communities(context, optimiser, cycles, start)
    if params.levels == 1:
        return Outcome(labels, details)
    from cutset.core.methods.leiden.subcommunities import nested_levels

    columns = nested_levels(context, cold, cycles, labels, params.levels)
    counts = {f"{name}_communities": int(level.max()) + 1 for name, level in columns.items()}
    return Outcome(labels, details | counts, columns)


def _communities(context: Context, optimiser: Optimiser, cycles: int, start: Indices | None) -> Indices:
    graph = context.graph
    # A large network is not cached, so that a renumbered copy can take its place in memory.
    network, origins = localised(
        graph.network if graph.order < LARGE_ORDER else build_network(graph), optimiser.team
    )
    if origins is None:
        return find_communities(network, optimiser, cycles, start, context.progress)
    found = find_communities(
        network, optimiser, cycles, None if start is None else start[origins], context.progress
    )
    labels = np.empty_like(found)
    optimiser.team.over_items(len(labels), lambda part: labels.put(origins[part], found[part]))
    return labels
