"""The drivers of `fiedler`, `markov`, `adjacency` and `coclustering`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cutset.core.arrays import Network
from cutset.core.executor import Context, run_task
from cutset.core.graph.graph import Graph
from cutset.core.graph.symmetrize import symmetrize_details
from cutset.core.methods.bisection.driver import bisect
from cutset.core.methods.bisection.finishing import Labels, describe_refinement, without_gaps
from cutset.core.methods.bisection.parts import Part
from cutset.core.methods.bisection.refinement.passes import refine_groups
from cutset.core.methods.bisection.split_rule import BisectionSettings, Split, SplitRule
from cutset.core.methods.eigenvector.embedding import Embedding
from cutset.core.methods.eigenvector.matrices import Adjacency, GraphMatrix, Laplacian
from cutset.core.methods.eigenvector.params import (
    AdjacencyParams,
    EigenvectorParams,
    FiedlerParams,
    MarkovParams,
    strategies_of,
)
from cutset.core.methods.eigenvector.per_component import SMALL_COMPONENT, group_components
from cutset.core.methods.eigenvector.sorted_vector import SortedVector
from cutset.core.methods.eigenvector.thresholds import cut_position, sorting_order
from cutset.core.methods.method import Job, Outcome
from cutset.core.objectives.modularity import Modularity
from cutset.core.results.tally import tally
from cutset.core.runtime.compile_hooks import job_clock

INNER_TOLERANCE = 1e-3
"""The tolerance for a vector that the result does not keep, and whose split will be refined."""
_HUGE_RESOLUTION = 1e9
"""A resolution at which the cut counts for nothing, so that the heaviest parts are split first."""


def fiedler(job: Job[FiedlerParams]) -> Outcome:
    """Partition by the Laplacian's second eigenvector (Fiedler 1973; normalised, Shi and Malik 2000)."""
    params = job.params
    matrix = Laplacian(normalized=params.normalized, symmetrize=params.symmetrize, epsilon=params.epsilon)
    return _partition(job, matrix)


def markov(job: Job[MarkovParams]) -> Outcome:
    """Partition by the subdominant right eigenvector of the random walk's transition matrix."""
    params = job.params
    matrix = Laplacian(normalized=True, walk=True, symmetrize=params.symmetrize, epsilon=params.epsilon)
    return _partition(job, matrix)


def adjacency(job: Job[AdjacencyParams]) -> Outcome:
    """Partition by an eigenvector near one end of the adjacency matrix's spectrum."""
    return _partition(job, Adjacency(which=job.params.which, symmetrize=job.params.symmetrize))


def coclustering(job: Job[EigenvectorParams]) -> Outcome:
    """Partition by the degree-scaled table's singular vectors (Dhillon 2001).

    Scaled back and stacked, they are the eigenvectors of the walk on the bipartite graph.
    """
    return _partition(job, Laplacian(normalized=True, walk=True))


@dataclass(frozen=True)
class EigenvectorSplit(SplitRule):
    """Splits a part at a threshold in its eigenvector. It is the rule of the `recursive` strategy."""

    matrix: GraphMatrix
    params: EigenvectorParams

    def network(self, graph: Graph) -> Network:
        return self.matrix.inputs(graph).network

    def split(self, part: Part) -> Split:
        tolerance = self.params.tolerance
        if self.params.refine and not part.is_component:
            tolerance = max(tolerance, INNER_TOLERANCE)
        spectrum = self.matrix.solve(part, 1, tolerance)
        vector = spectrum.vectors[0]
        order = sorting_order(vector)
        split = "sweep" if self.params.split is None else self.params.split
        position = cut_position(
            split, part.network, order, vector[order], disassortative=self.matrix.disassortative
        )
        sides = np.zeros(len(vector), bool)
        sides[order[position:]] = True
        return Split(sides, vector, spectrum.details)


def _partition(job: Job[Any], matrix: GraphMatrix) -> Outcome:
    params, executor = job.params, job.executor
    strategies = strategies_of(job.size, params)
    outcomes = [_by_strategy(job, matrix, strategy) for strategy in strategies]
    best = 0
    if len(outcomes) > 1:
        best = run_task(executor, "choose", _most_modular, [outcome.labels for outcome in outcomes])
    outcome = outcomes[best]
    details = {"eigenvalue": None, "residual": None, **outcome.details, "strategy": strategies[best]}
    details |= symmetrize_details(job.size.kind == "directed", matrix.symmetrize)
    if not params.refine:
        return replace(outcome, details=details)
    executor.progress("refining", None)
    started = job_clock()
    refined = run_task(executor, "refine", _refine, matrix, outcome.labels, params.k is not None)
    timings = {**outcome.timings, "refine": job_clock() - started}
    return Outcome(refined.labels, {**details, **refined.details}, outcome.columns, timings=timings)


def _by_strategy(job: Job[Any], matrix: GraphMatrix, strategy: str) -> Outcome:
    if strategy == "recursive":
        objective = Modularity(_HUGE_RESOLUTION if matrix.disassortative else 1.0)
        rule = EigenvectorSplit(matrix, job.params)
        return bisect(job, BisectionSettings(rule, job.params.k, objective, small_component=SMALL_COMPONENT))
    job.executor.progress("solving", None)
    strategy_type = SortedVector if strategy == "sorted" else Embedding
    return run_task(job.executor, strategy, group_components, strategy_type, matrix, job.params, job.seed)


def _most_modular(context: Context, candidates: list[Labels]) -> int:
    return int(np.argmax([tally(context.graph, labels).modularity() or 0.0 for labels in candidates]))


def _refine(context: Context, matrix: GraphMatrix, labels: Labels, keep_count: bool) -> Outcome:
    network, start = matrix.inputs(context.graph).network, without_gaps(labels)
    refined = refine_groups(network, start, objective=Modularity(), keep_count=keep_count, stop=context.stop)
    return Outcome(refined, describe_refinement(context, start, refined))
