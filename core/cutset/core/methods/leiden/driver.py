"""The driver of `leiden`, which runs the loop in `cutset.core.multilevel` with the user's options."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from cutset.core.arrays import Indices
from cutset.core.executor import Context, Stop, run_task
from cutset.core.methods.leiden.params import LeidenParams
from cutset.core.methods.method import Job, Outcome
from cutset.core.methods.warm_start import starting_labels
from cutset.core.multilevel.presets import PRESETS, Preset
from cutset.core.multilevel.threaded import ThreadedOptimiser
from cutset.core.primitives.locality import LARGE_ORDER, reorder_for_locality
from cutset.core.results.levels import count_name, hierarchy_table, name_at
from cutset.core.runtime.seeds import random_state
from cutset.core.runtime.threads import Team


def leiden(job: Job[LeidenParams]) -> Outcome:
    return run_task(job.executor, "leiden", solve, job.params, job.seed, job.initial)


def solve(
    context: Context, params: LeidenParams, seed: int, initial: pa.Table | None, preset: Preset | None = None
) -> Outcome:
    """Find the communities that these parameters ask for. This is the one task of `leiden`.

    A `preset` takes the place of the one that `effort` names.
    """
    with Team(context.threads) as team:
        optimiser = make_optimiser(params, seed, context.stop, team, preset)
        labels, details = _top_level(context, params, optimiser, initial)
        outcome = finish(context, params, optimiser, labels, initial)
    return replace(outcome, details={**details, **outcome.details})


def make_optimiser(
    params: LeidenParams, seed: int, stop: Stop, team: Team, preset: Preset | None = None
) -> ThreadedOptimiser:
    random, preset = random_state(seed, "leiden"), preset or PRESETS[params.effort]
    return ThreadedOptimiser(params.make_objective(), random, stop, preset=preset, team=team)


def finish(
    context: Context,
    params: LeidenParams,
    optimiser: ThreadedOptimiser,
    labels: Indices,
    initial: pa.Table | None = None,
) -> Outcome:
    """Return the outcome for these top-level labels, with the lower levels that `params` ask for.

    The labels may come from any method, and must run from 0 with no gaps. The optimiser finds the lower
    levels, so its team must still be open. With `split_above`, they start from those of `initial`.
    """
    if not params.nested:
        return Outcome(labels)
    from cutset.core.methods.leiden.nested_levels import nested_levels

    levels = list(nested_levels(context, params, optimiser, labels, initial))
    lower = dict(enumerate(levels[1:], 2))
    columns = {name_at(level): found for level, found in lower.items()}
    counts = {count_name(level): int(found.max()) + 1 for level, found in lower.items()}
    return Outcome(labels, counts, columns, {"hierarchy": hierarchy_table(levels)})


def _top_level(
    context: Context, params: LeidenParams, optimiser: ThreadedOptimiser, initial: pa.Table | None
) -> tuple[Indices, dict[str, int]]:
    """Return the graph's communities, and details for the summary."""
    # A disconnected group needs no splitting first: its components move apart, or are split at the end.
    start, details = (
        (None, {}) if initial is None else starting_labels(context.graph, initial, connected=False)
    )
    if start is not None:
        optimiser = replace(optimiser, group_margin=params.min_gain)
    if params.constrained:
        from cutset.core.methods.leiden.constraints import constrained_communities

        return constrained_communities(context, params, optimiser, start), details
    return _unconstrained_communities(context, optimiser, start), details


def _unconstrained_communities(
    context: Context, optimiser: ThreadedOptimiser, start: Indices | None
) -> Indices:
    graph = context.graph
    # A large network is not added to the graph's cache, so that a reordered copy can replace it in memory.
    network = optimiser.objective.network(graph, cache=graph.order < LARGE_ORDER)
    network, origins = reorder_for_locality(network, optimiser.team)
    if origins is None:
        return optimiser.find_communities(network, start, context.progress)
    found = optimiser.find_communities(network, None if start is None else start[origins], context.progress)
    labels = np.empty_like(found)
    optimiser.team.over_items(len(labels), lambda span: labels.put(origins[span], found[span]))
    return labels
