"""`cutset.partition`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, overload

from cutset.core import run
from cutset.core.executor import Context, Progress, Stop, no_progress, run_task
from cutset.core.methods.registry import DEFAULT_METHOD, find_method
from cutset.core.results.result import Result
from cutset.core.runtime.seeds import draw_seed
from cutset.io.inputs import as_graph, as_source, split_options
from cutset.library.arguments import partition_of
from cutset.library.whole_jobs import portable, run_job

if TYPE_CHECKING:
    from cutset.library.group_results import GroupResults


@overload
def partition(
    graph: Any, method: str = ..., *, group_by: str | Sequence[str], **rest: Any
) -> "GroupResults": ...
@overload
def partition(graph: Any, method: str = ..., **rest: Any) -> Result: ...
def partition(
    graph: Any,
    method: str = DEFAULT_METHOD,
    *,
    client: Any = None,
    seed: int | None = 0,
    threads: int | None = None,
    initial: Any = None,
    align_to: Any = None,
    force: bool = False,
    group_by: str | Sequence[str] | None = None,
    options: Mapping[str, Any] | None = None,
    progress: Progress = no_progress,
    stop: Stop | None = None,
    **keywords: Any,
) -> "Result | GroupResults":
    """Find the communities of a file, a networkx or igraph graph, an AnnData, a matrix, edges or a table.

    The other keywords are the method's parameters, such as `resolution`, and the options of `as_graph`, such
    as `weight`, `directed` and `where`. The latter may also be given as `options`.

    The same graph, parameters and seed give the same labels on any number of `threads`. `seed=None` draws a
    seed, which `result.summary.seed` reports. `initial` is a partition to start from, and `align_to` an
    earlier run whose stable ids are carried on. `force` runs a job that is estimated not to fit.

    With a Dask `client` the job runs on its cluster, with the same labels. A job of one task then uses one
    thread unless `threads` is set.

    `group_by` names columns of a table, and gives a result for each of their values.

    >>> partition([("a", "b"), ("c", "d")], "leiden").to_dict()
    {'a': 0, 'b': 0, 'c': 1, 'd': 1}
    """
    reading, params = split_options(keywords, options)
    # A misspelt method or parameter is reported before a large graph is read.
    find_method(method).resolve(params)
    if group_by := reading.pop("group_by", group_by):
        from cutset.io import read_groups
        from cutset.library.groups import partition_groups

        source, reading = as_source(graph, {**reading, "group_by": group_by})
        seed = draw_seed() if seed is None else seed
        prepare = partial(run.prepare, method=method, params=params, seed=seed, force=force)
        context = replace(Context.without_graph(stop), progress=progress)
        return partition_groups(
            read_groups(source, **reading), prepare, initial, align_to, threads, client, context
        )
    built = as_graph(graph, **reading)
    initial, align_to = (partition_of(given, built, graph, reading) for given in (initial, align_to))
    prepare = partial(
        run.prepare, built, method, params, seed=seed, initial=initial, align_to=align_to, force=force
    )
    if client is None:
        return prepare(threads=threads).run_on_threads(stop or Stop(), progress)
    from cutset.library.cluster import DaskExecutor

    context = Context(portable(built), stop or Stop(), progress)
    with DaskExecutor(client, context) as cluster:
        job = prepare(threads=1 if threads is None else threads, memory_bytes=cluster.memory_bytes)
        # The shards of a graph in memory exchange their arrays within one process.
        if job.fans_out and not job.params.sharded:
            return job.run(cluster)
        progress(method, None)
        return run.with_graph(run_task(cluster, "job", run_job, replace(job, graph=context.graph)), built)
