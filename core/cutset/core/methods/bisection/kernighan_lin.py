"""The driver of `kernighan-lin`: it bisects from several starts, or refines the partition that is given."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from cutset.core.arrays import Indices, Network
from cutset.core.executor import Context, Stop, run_task
from cutset.core.methods.bisection.division import expected_and_cut
from cutset.core.methods.bisection.driver import bisect
from cutset.core.methods.bisection.finishing import describe_refinement, reduce_to_k, without_gaps
from cutset.core.methods.bisection.params import KernighanLinParams
from cutset.core.methods.bisection.parts import Part
from cutset.core.methods.bisection.refinement.passes import refine_groups, refine_sides
from cutset.core.methods.bisection.sorted_groups import Groups, sort_groups
from cutset.core.methods.bisection.split_rule import BisectionSettings, Split, SplitRule
from cutset.core.methods.method import Job, Outcome
from cutset.core.methods.warm_start import starting_labels
from cutset.core.multilevel.serial import SerialOptimiser
from cutset.core.objectives.modularity import Modularity
from cutset.core.primitives.contraction import contract
from cutset.core.primitives.traversal import breadth_first
from cutset.core.results.tally import tally

MAX_STARTS = 12
STARTS_BUDGET = 400_000
"""A bisection gets one further start for each time that its network's size goes into this."""


@dataclass(frozen=True)
class BestOfStarts(SplitRule):
    """Splits a part by refining several starting bisections and keeping the best.

    Most starts are grown outwards from a random vertex. One comes from bisecting the part's small clusters,
    since moving a cluster one vertex at a time would take many passes.
    """

    objective: Modularity

    def split(self, part: Part) -> Split:
        network, stop, state = part.network, part.context.stop, part.random_state()
        random = np.random.default_rng(state)
        starts = _grown_starts(network, random)
        # Four times the resolution at which the part would be judged as a graph of its own.
        finer = Modularity(8 * network.total / float(network.strength.sum()))
        clusters, _ = SerialOptimiser(finer, state, stop).louvain_cycle(network)
        clusters = without_gaps(clusters)
        if clusters.any():
            coarse = contract(network, clusters, int(clusters.max()) + 1)
            starts.append(self._best(coarse, _grown_starts(coarse, random), stop)[clusters])
        return Split(self._best(network, starts, stop) > 0)

    def _best(self, network: Network, starts: Iterable[Indices], stop: Stop) -> Indices:
        def gain(sides: Indices) -> float:
            expected, cut = expected_and_cut(network, sides)
            return self.objective.resolution * expected - cut

        refined = (refine_sides(network, start, objective=self.objective, stop=stop) for start in starts)
        return max(refined, key=gain)


def _grown_starts(network: Network, random: np.random.Generator) -> list[Indices]:
    """Return bisections whose first side is the half of the volume that is nearest to a random vertex."""
    count = min(MAX_STARTS, network.order, 1 + STARTS_BUDGET // (len(network.indices) + 8 * network.order))
    volumes = network.strength.sum(axis=1)
    starts = []
    for first in random.choice(network.order, count, replace=False).tolist():
        nearest_first = breadth_first(network.indptr, network.indices, first)
        volume_so_far = np.cumsum(volumes[nearest_first])
        sides = np.ones(network.order, np.uint32)
        half = int(volume_so_far.searchsorted(volume_so_far[-1] / 2)) + 1
        sides[nearest_first[: min(half, network.order - 1)]] = 0
        starts.append(sides)
    return starts


def kernighan_lin(job: Job[KernighanLinParams]) -> Outcome:
    params, executor = job.params, job.executor
    k = params.k or min(2, job.size.vertices)
    objective = Modularity(params.resolution)
    settings = BisectionSettings(BestOfStarts(objective), k, objective, refine_result=True, local_order=True)
    if job.initial is not None:
        executor.progress("refining", None)
        start, outcome = run_task(executor, "initial", _refine_initial, params, job.initial)
        if isinstance(start, Groups):
            labels = bisect(job, settings, start).labels
            details = run_task(executor, "compare", describe_refinement, outcome.labels, labels)
            return Outcome(labels, {**outcome.details, **details})
        return outcome
    outcome = bisect(job, settings)
    outcome = Outcome(outcome.labels, timings=outcome.timings)
    if params.k is None:
        return run_task(executor, "judge", _keep_if_better, outcome, params.resolution)
    return outcome


def _keep_if_better(context: Context, outcome: Outcome, resolution: float) -> Outcome:
    """Return the bisection, or one community if that is better, or single vertices if there are no edges."""
    modularity = tally(context.graph, outcome.labels).modularity(resolution)
    if modularity is None:
        return replace(outcome, labels=np.arange(context.graph.order))
    if modularity < 1 - resolution - 1e-12:
        return replace(outcome, labels=np.zeros(context.graph.order, np.uint32))
    return outcome


def _refine_initial(
    context: Context, params: KernighanLinParams, initial: pa.Table
) -> tuple[Groups | None, Outcome]:
    """Refine the initial partition, and return None and the outcome.

    If it has fewer than k groups, return those groups and the unrefined partition, for the driver to split.
    """
    network, k, stop = context.graph.network, params.k, context.stop
    objective = Modularity(params.resolution)
    # With k, a good group need not be connected, so the user's groups are not split into components.
    start, details = starting_labels(context.graph, initial, connected=k is None)
    labels, count = start, int(start.max()) + 1
    if k is not None and count < k:
        return sort_groups(network, start, count), Outcome(start, details)
    if k is not None and count > k:
        coarse = contract(network, start, count)
        volumes = coarse.strength.sum(axis=1)
        heaviest = np.argsort(-volumes, kind="stable")
        part_of_group = np.empty(count, np.uint32)
        part_of_group[heaviest] = reduce_to_k(k, volumes[heaviest])
        labels = refine_groups(coarse, part_of_group, objective=objective, keep_count=True, stop=stop)[start]
    labels = refine_groups(network, labels, objective=objective, keep_count=k is not None, stop=stop)
    return None, Outcome(labels, details | describe_refinement(context, start, labels))
