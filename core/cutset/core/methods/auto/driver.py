"""The driver of `auto` for a graph in memory.

Each step of its search depends on the one before, so the job is one task, whose threads share the steps.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.arrays import Indices
from cutset.core.executor import Context, run_task
from cutset.core.methods.auto.in_memory import MemoryInference
from cutset.core.methods.auto.model.election import confidence_in
from cutset.core.methods.auto.params import AutoParams
from cutset.core.methods.auto.report import report
from cutset.core.methods.auto.scales import resolution_for
from cutset.core.methods.auto.search.choice import choose_scale
from cutset.core.methods.auto.search.ladder import Ladder
from cutset.core.methods.leiden import driver as leiden
from cutset.core.methods.method import Job, Outcome
from cutset.core.methods.warm_start import starting_labels
from cutset.core.multilevel.presets import PRESETS
from cutset.core.multilevel.threaded import ThreadedOptimiser
from cutset.core.objectives.objective import GraphTotals
from cutset.core.primitives.components import split_disconnected
from cutset.core.primitives.locality import LARGE_ORDER, reorder_for_locality
from cutset.core.results.numbering import by_first_vertex
from cutset.core.runtime.seeds import random_state
from cutset.core.runtime.threads import Team


def auto(job: Job[AutoParams]) -> Outcome:
    return run_task(job.executor, "auto", _solve, job.params, job.seed, job.initial)


def _solve(context: Context, params: AutoParams, seed: int, initial: pa.Table | None) -> Outcome:
    if params.resolution is not None:
        outcome = leiden.solve(context, params, seed, initial)
    with Team(context.threads) as team:
        random, preset = random_state(seed, "auto"), PRESETS[params.effort]
        optimiser = ThreadedOptimiser(params.make_objective(), random, context.stop, preset=preset, team=team)
        given = None if params.resolution is None else outcome.labels.astype(np.uint32)
        inferred, natural = _infer(context, params, seed, initial, optimiser, given)
        if given is None:
            # A lower level is a graph of its own, for which the whole graph's scale would be far too fine.
            optimiser = replace(optimiser, objective=params.objective_class(natural))
            outcome = leiden.finish(context, params, optimiser, inferred.labels.astype(np.uint32), initial)
    return Outcome(
        outcome.labels,
        {**inferred.details, **outcome.details},
        {**inferred.columns, **outcome.columns},
        {**inferred.tables, **outcome.tables},
        warnings=[*inferred.warnings, *outcome.warnings],
    )


def _infer(
    context: Context,
    params: AutoParams,
    seed: int,
    initial: pa.Table | None,
    optimiser: ThreadedOptimiser,
    given: Indices | None,
) -> tuple[Outcome, float]:
    """Return the top level of communities, found or `given`, and the objective's natural resolution."""
    graph, objective, team = context.graph, optimiser.objective, optimiser.team
    # A large network is not added to the graph's cache, so that a reordered copy can replace it in memory.
    network = graph.network if graph.order < LARGE_ORDER else graph.network_without_caching()
    totals = GraphTotals.of(graph, network)
    network, origins = reorder_for_locality(objective.applied_to(network, totals), team)

    def reordered(labels: Indices) -> Indices:
        return labels if origins is None else team.take(labels, origins)

    def restored(values: NDArray[Any]) -> NDArray[Any]:
        if origins is None:
            return values
        in_order = np.empty_like(values)
        in_order[origins] = values
        return in_order

    steps = MemoryInference(network, graph.size.edges, seed, context.progress, optimiser)
    ladder = Ladder(steps, params, objective.natural_resolution(totals))
    start: Indices | None = None
    details: dict[str, int] = {}
    if given is not None:
        found = ladder.rated(reordered(given), objective.resolution)
    else:
        if initial is not None:
            start, details = starting_labels(graph, initial, connected=False)
            start = reordered(by_first_vertex(start))
        found = choose_scale(ladder, start)
        if not params.allows(found.partition):
            resolution = resolution_for(found.scale, params.k)
            flat = params.model_copy(update={"resolution": resolution, "levels": 1, "split_above": None})
            constrained = leiden.solve(context, flat, seed, initial).labels.astype(np.uint32)
            found = ladder.rated(reordered(constrained), resolution)
    if given is None:
        votes, voted = steps.settle(found, start, params.effort)
        # The optimiser's labels meet the constraints, and the sampler's replace them only if they do too.
        voted = voted if params.allows(voted) else found.partition
        connected = split_disconnected(network, voted, team)[0]
        labels = connected if params.allows(connected) else by_first_vertex(voted)
    else:
        votes = steps.vote(found.partition, params.effort)
        labels = voted = found.partition
    confidence = restored(confidence_in(voted, votes, params.effort, found.scale.fit.irregularity))
    said = report(ladder, found.scale)
    columns = {"confidence": confidence}
    top = Outcome(restored(labels), {**details, **said.details}, columns, said.tables, warnings=said.warnings)
    return top, ladder.natural_resolution
