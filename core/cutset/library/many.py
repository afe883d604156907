"""`cutset.partition_many`."""

import os
import warnings
from collections.abc import Hashable, Iterable, Iterator, Mapping, ValuesView
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from cutset.core.executor import Context, Executor, Progress, Stop, ThreadExecutor, no_progress
from cutset.core.graph.foreign.tables import is_table
from cutset.core.methods.grid import GridPoint, grid_points
from cutset.core.methods.registry import DEFAULT_METHOD, find_method
from cutset.core.results.result import Result
from cutset.core.run import PreparedJob, checked_threads, prepare
from cutset.core.runtime.machine import usable_memory
from cutset.core.runtime.seeds import draw_seed
from cutset.io.inputs import as_graph, split_options
from cutset.library.arguments import partition_of
from cutset.library.results import Results, Run
from cutset.library.whole_jobs import run_whole

_NO_PARAMETERS = ("method", "initial", "align_to")
"""What a grid may vary beside the seed and the method's parameters."""


def partition_many(
    graphs: Any,
    method: str = DEFAULT_METHOD,
    *,
    grid: Mapping[str, Iterable[Any]] | None = None,
    client: Any = None,
    seed: int | None = 0,
    threads: int | None = None,
    force: bool = False,
    options: Mapping[str, Any] | None = None,
    progress: Progress = no_progress,
    stop: Stop | None = None,
    **keywords: Any,
) -> Results:
    """Partition each graph at each point of a grid, on threads or on the cluster of a Dask `client`.

    `graphs` is a list, an iterator or a mapping of what `partition` takes, or one graph. `grid` gives the
    values to try for parameters, `seed` or `method`. The other keywords are those of `partition`, and each
    result is the one that it would give. A job that fails has its error in place of a result.

    >>> results = partition_many([[(0, 1), (2, 3)]], "leiden", grid={"resolution": [1, 9]})
    >>> [result.summary.communities for result in results]
    [2, 4]
    """
    reading, params = split_options(keywords, options)
    points = grid_points(grid or {}, params, draw_seed() if seed is None else seed)
    for point in points:
        find_method(point.params.get("method", method)).resolve(_parameters(point))
    keyed, threads = (
        _by_key(graphs),
        checked_threads(1 if threads is None and client is not None else threads),
    )
    runs = [Run(key, point.values) for key, _ in keyed for point in points]
    context, answers = (
        replace(Context.without_graph(stop), progress=progress),
        dict[int, Result | Exception](),
    )
    with ExitStack() as stack:
        if client is not None:
            from cutset.library.cluster import DaskExecutor

            cluster = stack.enter_context(DaskExecutor(client, context))
        memory_bytes = usable_memory() if client is None else cluster.memory_bytes
        job_threads = max(threads // max(len(runs), 1), 1) if client is None else threads
        settings = {"threads": job_threads, "force": force, "memory_bytes": memory_bytes}
        jobs: dict[int, PreparedJob] = {}
        for place, (_, given) in enumerate(keyed):
            context.stop.check()
            progress("reading", place / len(keyed))
            for number, job in enumerate(
                _jobs(given, reading, method, points, settings), place * len(points)
            ):
                if isinstance(job, Exception):
                    answers[number] = job
                else:
                    jobs[number] = job
        if client is None:
            largest = max((job.need.memory_bytes for job in jobs.values()), default=1)
            at_once = min(threads, max(int(memory_bytes // max(largest, 1)), 1))
            executor: Executor = stack.enter_context(ThreadExecutor(context, at_once))
        else:
            executor, at_once = cluster, cluster.threads
        for number, answer in run_whole(jobs, executor, at_once):
            answers[number] = answer
            progress("partitioning", len(answers) / len(runs))
    results = Results((answers[number] for number in range(len(runs))), runs)
    if failed := results.failed:
        run, error = failed[0]
        warnings.warn(f"{len(failed):,} of {len(runs):,} jobs failed, first {run}: {error}", stacklevel=2)
    return results


def _by_key(graphs: Any) -> list[tuple[Hashable, Any]]:
    """Return the graphs with their keys in a mapping, or else with their paths or their positions."""
    if isinstance(graphs, Mapping):
        return list(graphs.items())
    is_stream = isinstance(graphs, Iterator) and not is_table(graphs)
    listed = graphs if is_stream or isinstance(graphs, list | tuple | set | ValuesView) else [graphs]
    return [
        (os.fspath(given) if isinstance(given, str | os.PathLike) else place, given)
        for place, given in enumerate(listed)
    ]


def _parameters(point: GridPoint) -> dict[str, Any]:
    return {name: value for name, value in point.params.items() if name not in _NO_PARAMETERS}


def _jobs(
    given: Any, reading: Mapping[str, Any], method: str, points: list[GridPoint], settings: Mapping[str, Any]
) -> list[PreparedJob | Exception]:
    """Convert a graph once, and return its job at each point, or the reason that there is none."""
    try:
        graph = as_graph(given, **reading)
    except Exception as error:
        return [error] * len(points)
    jobs: list[PreparedJob | Exception] = []
    for point in points:
        try:
            earlier = {
                name: partition_of(point.params.get(name), graph, given, reading)
                for name in ("initial", "align_to")
            }
            chosen = point.params.get("method", method)
            jobs.append(prepare(graph, chosen, _parameters(point), seed=point.seed, **earlier, **settings))
        except Exception as error:
            jobs.append(error)
    return jobs
