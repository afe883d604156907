"""Partitioning each group of a table."""

import os
from collections.abc import Callable, Container, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from cutset.core.errors import CutsetError, ParameterError, Stopped
from cutset.core.executor import Context, Progress, Stop, no_progress
from cutset.core.graph.graph import Graph
from cutset.core.graph.sides import without_integer_columns
from cutset.core.results.alignment import NO_EARLIER_RUN
from cutset.core.results.result import Result
from cutset.core.run import PreparedJob, checked_threads
from cutset.core.runtime.machine import usable_cores
from cutset.io.read.importing.graph_groups import GraphGroups
from cutset.io.write.dataset import DORMANT, TABLES, DatasetWriter, group_file
from cutset.library.group_results import GroupResults
from cutset.library.small_groups import partition_small_groups
from cutset.library.whole_jobs import run_whole

Answer = TypeVar("Answer")
Earlier = Callable[[Any], Any]
"""Gives a group's earlier partition, or None."""

_SMALL_ROWS = 20_000
"""Smaller groups spend their time in Python, where a second thread would only wait."""


def each_group(
    groups: GraphGroups,
    work: Callable[[Any, int, Stop], Answer],
    *,
    threads: int | None,
    progress: Progress,
    stop: Stop | None = None,
    skipped: Container[Any] = (),
) -> dict[Any, Answer | CutsetError]:
    """Call `work` with each group's value, the threads that it may use, and a stop. Return them in order.

    One group's error is its answer, and leaves the others.
    """
    cores = threads or usable_cores()
    rows = {value: groups.rows(value) for value in groups if value not in skipped}
    large = sorted((value for value in rows if rows[value] > _SMALL_ROWS), key=lambda value: -rows[value])
    total, done, answers = max(sum(rows.values()), 1), 0, dict[Any, Answer | CutsetError]()

    def attempt(value: Any, own_stop: Stop) -> Answer | CutsetError:
        own_stop.check()
        try:
            return work(value, min(max(round(cores * rows[value] / total + 0.25), 1), cores), own_stop)
        except Stopped:
            raise
        except CutsetError as error:
            return error.with_traceback(None)

    def record(value: Any, answer: Answer | CutsetError) -> None:
        nonlocal done
        answers[value], done = answer, done + rows[value]
        progress("partitioning the groups", done / total)

    with (stop or Stop()).child() as own_stop, ThreadPoolExecutor(cores, "cutset-group") as pool:
        try:
            running = {pool.submit(attempt, value, own_stop): value for value in large}
            for future in as_completed(running):
                record(running[future], future.result())
            for value in rows:
                if value not in answers:
                    record(value, attempt(value, own_stop))
        finally:
            own_stop.set()
    return {value: answers[value] for value in rows}


def partition_groups(
    groups: GraphGroups,
    prepare: Callable[..., PreparedJob],
    initial: Any,
    align_to: Any,
    threads: int | None,
    client: Any,
    context: Context,
) -> GroupResults:
    """Run the job that `prepare` makes of each group's graph, on threads or on a Dask `client`'s cluster."""
    starts, earlier = earlier_by_group(initial, groups, "initial"), aligning_by_group(align_to, groups)
    graphs, warnings = dict[Any, Graph](), dict[Any, list[str]]()

    def job_of(value: Any, threads: int, **more: Any) -> PreparedJob:
        graphs[value], warnings[value] = groups.build(value)
        return prepare(graphs[value], initial=starts(value), align_to=earlier(value), threads=threads, **more)

    for_each = partial(each_group, groups, threads=threads, progress=context.progress, stop=context.stop)
    answers: dict[Any, Any]
    small = None
    if client is None:
        if initial is None and align_to is None:
            small = partition_small_groups(
                groups, prepare, replace(context, threads=checked_threads(threads))
            )
        answers = for_each(
            lambda value, own, stop: job_of(value, own).run_on_threads(stop, no_progress),
            skipped=small.labels if small else (),
        )
    else:
        from cutset.library.cluster import DaskExecutor

        with DaskExecutor(client, context) as cluster:
            answers = for_each(
                lambda value, *_: job_of(value, threads or 1, memory_bytes=cluster.memory_bytes)
            )
            values = list(answers)
            jobs = {place: job for place, job in enumerate(answers.values()) if isinstance(job, PreparedJob)}
            answers |= {values[place]: answer for place, answer in run_whole(jobs, cluster, cluster.threads)}
    return GroupResults(groups, answers, graphs, warnings, small)


def earlier_by_group(given: Any, groups: GraphGroups, option: str) -> Earlier:
    """Return what finds a group's own share of `given`: results by group, or a dataset's folder."""
    if given is None:
        return lambda value: None
    if isinstance(given, GroupResults):
        by_text = {tuple(given.key(value).values()): result for value, result in given.items()}
        return lambda value: by_text.get(tuple(groups.key(value).values()))
    if isinstance(given, Mapping) and all(isinstance(result, Result) for result in given.values()):
        return given.get
    if not isinstance(given, str | os.PathLike) or not Path(given, TABLES[0]).is_dir():
        raise ParameterError(
            f"with group_by, {option} takes the results of an earlier run by group, or the folder of its "
            f"dataset, which has {TABLES[0]}/ in it"
        )
    from cutset.io.earlier_runs import read_earlier_run

    folder = Path(given)
    DatasetWriter(os.fspath(folder), groups.values_table.column_names).check_keys()

    def read(value: Any) -> Any:
        file, dormant = (group_file(folder, table, groups.key(value)) for table in (TABLES[0], DORMANT))
        found = read_earlier_run(file) if file.exists() else None
        if isinstance(found, Result) and dormant.exists():
            return replace(found, tables={"dormant": without_integer_columns(pq.ParquetFile(dormant).read())})
        return found

    return read


def aligning_by_group(given: Any, groups: GraphGroups) -> Earlier:
    """Do what `earlier_by_group` does, but start stable ids for a group that is new."""
    find, nothing = earlier_by_group(given, groups, "align_to"), pa.table(NO_EARLIER_RUN)
    return find if given is None else lambda value: nothing if (found := find(value)) is None else found
