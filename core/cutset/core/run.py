"""Running a method on a graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pyarrow as pa

from cutset.core.blocks.exchange import ArrayFile, ArrayRef, TaskIO
from cutset.core.blocks.stages import GraphStages
from cutset.core.errors import ParameterError
from cutset.core.executor import (
    Context,
    Executor,
    InlineExecutor,
    Progress,
    Stop,
    ThreadExecutor,
    no_progress,
)
from cutset.core.graph.graph import Graph, GraphSize, check_is_graph
from cutset.core.memberships import membership_finder
from cutset.core.methods.connectivity import report_disconnected
from cutset.core.methods.estimates import check_feasible, estimate, size_with_shape, tasks_that_fit
from cutset.core.methods.method import Estimate, Job, Method, Outcome, Params
from cutset.core.methods.registry import DEFAULT_METHOD, find_method
from cutset.core.methods.sharded_run import OpenPartition, StoredOutcome, drive_in_process, drive_in_shards
from cutset.core.results import alignment
from cutset.core.results.assignment import as_assignment
from cutset.core.results.numbering import by_falling_size
from cutset.core.results.result import Result, attributes_of
from cutset.core.results.summary import Summary, graph_figures
from cutset.core.results.tally import Tally, add_records, tally, tally_shards
from cutset.core.runtime.compile_hooks import job_clock
from cutset.core.runtime.machine import usable_cores, usable_memory
from cutset.core.runtime.seeds import MAX_SEED, draw_seed
from cutset.core.runtime.threads import Team

MAX_THREADS = 1024
INSTANT_SECONDS = 0.01
"""A job of one task that is estimated to take less runs on the caller's thread, to save starting one."""


def partition(
    graph: Graph,
    method: str = DEFAULT_METHOD,
    *,
    seed: int | None = 0,
    threads: int | None = None,
    initial: Any = None,
    align_to: Any = None,
    force: bool = False,
    progress: Progress = no_progress,
    stop: Stop | None = None,
    **params: Any,
) -> Result:
    """Partition `graph` with a method of the registry, whose own parameters are the other keywords.

    The same graph, parameters and seed give the same labels on any number of `threads` (by default,
    one per core). `initial` is a partition to start from: a result, a mapping from id to label, a table
    of `vertex` and `community`, or labels aligned with `graph.ids`. `align_to` is an earlier run, in the
    same forms, whose stable ids are carried on. `force` runs a job that is estimated not to fit in memory or
    in a day. `seed=None` draws a seed, which the summary reports.

    >>> partition(Graph.from_edges([(0, 1), (2, 3)])).communities()
    [[0, 1], [2, 3]]
    """
    job = prepare(
        graph, method, params, seed=seed, threads=threads, initial=initial, align_to=align_to, force=force
    )
    return job.run_on_threads(stop or Stop(), progress)


@dataclass(frozen=True)
class PreparedJob:
    """A job that has been checked and estimated. It can be pickled, and runs on any executor."""

    graph: Graph
    method: str
    params: Params
    seed: int
    initial: pa.Table | None
    align_to: alignment.EarlierRun | None
    need: Estimate
    threads: int
    tasks_at_once: int

    @property
    def fans_out(self) -> bool:
        return find_method(self.method).fans_out(self.graph.size, self.params)

    def run_on_threads(self, stop: Stop, progress: Progress = no_progress) -> Result:
        context = Context(self.graph, stop, progress, self.threads)
        if self.need.seconds < INSTANT_SECONDS and not self.fans_out:
            return self.run(InlineExecutor(context))
        with ThreadExecutor(context, self.tasks_at_once) as executor:
            return self.run(executor)

    def run(self, executor: Executor) -> Result:
        """Run the driver on this thread, with an executor whose tasks are given the job's graph."""
        graph, method, params, seed = self.graph, self.method, self.params, self.seed
        outcome = drive(find_method(method), Job(graph.size, params, seed, executor, self.initial))
        result = conclude(
            graph,
            outcome,
            method=method,
            params=params,
            seed=seed,
            tasks=executor.tasks,
            threads=self.threads,
        )
        return result if self.align_to is None else alignment.align_to(result, self.align_to)


def prepare(
    graph: Graph,
    method: str,
    params: Mapping[str, Any],
    *,
    seed: int | None = 0,
    threads: int | None = None,
    initial: Any = None,
    align_to: Any = None,
    force: bool = False,
    memory_bytes: float | None = None,
) -> PreparedJob:
    """Check the arguments of `partition`, for a run with `memory_bytes`: by default, this machine's."""
    check_is_graph(graph, "partition")
    chosen = find_method(method)
    resolved = chosen.resolve(params)
    if isinstance(initial, Result):
        resolved = resolved.following(initial.summary)
    chosen.check_graph(graph.size, resolved)
    seed = draw_seed() if seed is None else _whole_number("seed", seed, 0, MAX_SEED)
    threads = checked_threads(threads)
    if initial is not None and not chosen.takes_initial:
        raise ParameterError(f"{method} does not take an initial partition")
    memory_bytes = memory_bytes or usable_memory()
    if force:
        # Without the components the estimate can only be too high, which at worst runs fewer tasks at once.
        need = estimate(chosen, graph.size, resolved, any_graph=False)
    else:
        size = size_with_shape(graph) if chosen.estimates_by_shape else graph.size
        need = check_feasible(chosen, size, resolved, memory_bytes=memory_bytes, any_graph=False)
    start = None if initial is None else as_assignment(initial, graph)
    earlier = None if align_to is None else alignment.as_earlier_run(align_to, graph)
    at_once = min(threads, tasks_that_fit(need, memory_bytes))
    return PreparedJob(graph, method, resolved, seed, start, earlier, need, threads, at_once)


def checked_threads(threads: int | None) -> int:
    """Return the threads that were asked for, or else one for each core."""
    return usable_cores() if threads is None else _whole_number("threads", threads, 1, MAX_THREADS)


def drive(method: Method[Any], job: Job[Any]) -> Outcome:
    """Run a method's driver, on whichever executor the job has."""
    # The first import of a driver loads Numba, which is no part of the job's time.
    driver = resolve_name(str(method.sharded_driver) if job.params.sharded else method.driver)
    started = job_clock()
    outcome: Outcome = drive_in_process(method, job) if job.params.sharded else driver(job)
    # A job's time is the sum of its phases, so this phase gets what the method's own timings do not cover.
    rest = max(job_clock() - started - sum(outcome.timings.values()), 0.0)
    return replace(outcome, timings={**outcome.timings, "partition": rest})


def conclude(
    graph: Graph, outcome: Outcome, *, method: str, params: Params, seed: int, tasks: int, threads: int = 1
) -> Result:
    """Number and score an outcome's communities."""
    started = job_clock()
    labels = by_falling_size(outcome.labels)
    with Team(threads) as team:
        sums = tally(graph, labels, team)
        counts, warnings = report_disconnected(graph, labels, params.disconnecting_options, team)
    chosen = params.as_chosen(outcome.details)
    figures = {**graph_figures(graph.size, sums), **chosen.quality_figures(sums, labels)}
    summary = Summary(
        **figures,
        method=method,
        params=params.model_dump(mode="json"),
        seed=seed,
        tasks=tasks,
        timings={**outcome.timings, "score": job_clock() - started},
        details={**outcome.details, **counts},
        warnings=[*outcome.warnings, *warnings, *params.quality_warnings(figures)],
    )
    return with_graph(Result(summary, graph.keys, labels, outcome.columns, outcome.tables), graph)


def with_graph(result: Result, graph: Graph) -> Result:
    """Give a result what it shares with its graph, and does not bring back from another process."""
    return replace(
        result,
        vertices=graph.keys,
        objects=graph.objects,
        find_memberships=membership_finder(graph),
        attributes=attributes_of(graph.vertices, result.columns),
    )


def partition_in_shards(
    stages: GraphStages, method: Method[Any], params: Params, seed: int, initial: OpenPartition | None
) -> tuple[StoredOutcome, Summary]:
    """Do what `drive` and `conclude` do, but leave the labels in a scratch file for a last task to store."""
    started = job_clock()
    found = drive_in_shards(stages, method, params, seed, initial)
    partitioned = job_clock()
    stages.executor.progress("scoring", None)
    labels = stages.one(_number, found.labels)
    chosen = params.as_chosen(found.details)
    figures = stages.one(_score, stages.size, chosen, labels, tally_shards(stages, labels))
    return replace(found, labels=labels), Summary(
        **figures,
        method=method.name,
        params=params.model_dump(mode="json"),
        seed=seed,
        tasks=stages.executor.tasks + 1,
        timings={"partition": partitioned - started, "score": job_clock() - partitioned},
        details={**found.details, "bytes_moved": stages.bytes_moved},
        warnings=[*found.warnings, *params.quality_warnings(figures)],
    )


def _number(task_io: TaskIO, labels: ArrayRef) -> ArrayRef:
    return task_io.keep(by_falling_size(task_io.load(labels)[0]).astype(np.uint32), packed=True)


def _score(
    task_io: TaskIO, size: GraphSize, params: Params, labels: ArrayRef, shard_sums: Sequence[ArrayFile]
) -> Mapping[str, Any]:
    sums = Tally.from_sums(add_records(task_io, shard_sums), size.kind)
    return {**graph_figures(size, sums), **params.quality_figures(sums, task_io.load(labels)[0])}


def _whole_number(name: str, value: Any, lowest: int, highest: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not lowest <= int(value) <= highest:
        raise ParameterError(f"{name} must be a whole number from {lowest} to {highest}, not {value!r}")
    return int(value)
