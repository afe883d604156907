"""Partitioning each group of a table, and the results by group."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cutset.core.communities import community_figures
from cutset.core.errors import CutsetError, InputError, ParameterError, Stopped
from cutset.core.executor import Context, Progress, Stop, no_progress
from cutset.core.graph.graph import Graph
from cutset.core.graph.sides import with_integer_columns, without_integer_columns
from cutset.core.results.alignment import NO_EARLIER_RUN
from cutset.core.results.result import Result
from cutset.core.run import PreparedJob
from cutset.core.runtime.machine import usable_cores
from cutset.io.group_keys import GroupKey, described
from cutset.io.read.importing.graph_groups import GraphGroups
from cutset.io.write.dataset import DORMANT, TABLES, DatasetWriter, group_file, key_name
from cutset.library.whole_jobs import run_whole

Answer = TypeVar("Answer")
Earlier = Callable[[Any], Any]
"""Gives a group's earlier partition, or None."""

_SMALL_ROWS = 20_000
"""Smaller groups spend their time in Python, where a second thread would only wait."""
_MOST_WARNINGS = 10


def each_group(
    groups: GraphGroups,
    work: Callable[[Any, int, Stop], Answer],
    *,
    threads: int | None,
    progress: Progress,
    stop: Stop | None = None,
) -> dict[Any, Answer | CutsetError]:
    """Call `work` with each group's value, the threads that it may use, and a stop. Return them in order.

    One group's error is its answer, and leaves the others.
    """
    cores, rows = threads or usable_cores(), {value: groups.rows(value) for value in groups}
    large = sorted((value for value in groups if rows[value] > _SMALL_ROWS), key=lambda value: -rows[value])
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
            for value in groups:
                if value not in answers:
                    record(value, attempt(value, own_stop))
        finally:
            own_stop.set()
    return {value: answers[value] for value in groups}


def partition_groups(
    groups: GraphGroups,
    prepare: Callable[..., PreparedJob],
    initial: Any,
    align_to: Any,
    threads: int | None,
    client: Any,
    context: Context,
) -> "GroupResults":
    """Run the job that `prepare` makes of each group's graph, on threads or on a Dask `client`'s cluster."""
    starts, earlier = earlier_by_group(initial, groups, "initial"), aligning_by_group(align_to, groups)
    graphs, warnings = dict[Any, Graph](), dict[Any, list[str]]()

    def job_of(value: Any, threads: int, **more: Any) -> PreparedJob:
        graphs[value], warnings[value] = groups.build(value)
        return prepare(graphs[value], initial=starts(value), align_to=earlier(value), threads=threads, **more)

    for_each = partial(each_group, groups, threads=threads, progress=context.progress, stop=context.stop)
    answers: dict[Any, Any]
    if client is None:
        answers = for_each(lambda value, own, stop: job_of(value, own).run_on_threads(stop, no_progress))
    else:
        from cutset.library.cluster import DaskExecutor

        with DaskExecutor(client, context) as cluster:
            answers = for_each(
                lambda value, *_: job_of(value, threads or 1, memory_bytes=cluster.memory_bytes)
            )
            values = list(answers)
            jobs = {place: job for place, job in enumerate(answers.values()) if isinstance(job, PreparedJob)}
            answers |= {values[place]: answer for place, answer in run_whole(jobs, cluster, cluster.threads)}
    return GroupResults(groups, answers, graphs, warnings)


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


def dataset_tables(graph: Graph, result: Result, columns: str | Sequence[str]) -> dict[str, pa.Table]:
    """Return a result's partition of each table of a dataset."""
    from cutset.io.earlier_runs import with_summary

    return {
        "assignments": with_summary(result.to_arrow(columns), result.summary),
        "communities": community_figures(graph, result, explain=True),
        **({"changes": result.tables["changes"]} if "changes" in result.tables else {}),
        **({DORMANT: result.tables["dormant"]} if len(result.tables.get("dormant", ())) else {}),
    }


def with_groups(values: pa.Table, tables: Sequence[pa.Table]) -> pa.Table:
    """Join a table for each row of `values` end to end, with those values as the first columns."""
    joined = pa.concat_tables(tables, promote_options="permissive").replace_schema_metadata()
    repeated = values.take(np.repeat(np.arange(len(tables)), list(map(len, tables))))
    for place, name in enumerate(values.column_names):
        joined = joined.add_column(
            place, key_name(name) if name in joined.column_names else name, repeated[name]
        )
    return joined


class GroupResults(Mapping[Any, Result]):
    """The result of each group that has one. `errors` says why each of the others has none."""

    def __init__(
        self,
        groups: GraphGroups,
        answers: Mapping[Any, Result | Exception],
        graphs: Mapping[Any, Graph],
        warnings: Mapping[Any, list[str]],
    ) -> None:
        self._keys = {value: groups.key(value) for value in answers}
        self._results = {value: found for value, found in answers.items() if isinstance(found, Result)}
        self.errors = {value: error for value, error in answers.items() if isinstance(error, Exception)}
        if not self._results:
            value, error = next(iter(self.errors.items()))
            raise InputError(f"no group has a result; {described(self._keys[value])}: {error}") from error
        self.graphs = {value: graphs[value] for value in self._results}
        self._values = groups.values_table.filter([value in self._results for value in answers])
        notices = [
            *((value, f"it has no result: {error}") for value, error in self.errors.items()),
            *((value, warning) for value in self._results for warning in warnings[value]),
        ]
        for value, notice in notices[:_MOST_WARNINGS]:
            logging.getLogger("cutset.io").warning("%s: %s", described(self._keys[value]), notice)
        if len(notices) > _MOST_WARNINGS:
            more = f"{len(notices) - _MOST_WARNINGS:,} more warnings; {len(self.errors):,} groups have failed"
            logging.getLogger("cutset.io").warning(more)

    def __getitem__(self, value: Any) -> Result:
        if value in self.errors:
            raise KeyError(f"{described(self._keys[value])} has no result: {self.errors[value]}")
        return self._results[value]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __repr__(self) -> str:
        failed = f", and {len(self.errors):,} that failed" if self.errors else ""
        return f"GroupResults({len(self):,} groups by {', '.join(self._values.column_names)}{failed})"

    def key(self, value: Any) -> GroupKey:
        """Return a group's values as text, by column."""
        return self._keys[value]

    def to_arrow(self, columns: str | Sequence[str] = ()) -> pa.Table:
        """Return every group's assignments in one table, which starts with the columns of `group_by`."""
        tables = [result.to_arrow(columns) for result in self.values()]
        return with_integer_columns(with_groups(self._values, tables))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def to_pandas(self, columns: str | Sequence[str] = ()) -> Any:
        return self.to_arrow(columns).to_pandas(integer_object_nulls=True)

    def communities(self, *, explain: bool = False) -> pa.Table:
        """Return every group's `community_figures` in one table."""
        tables = [community_figures(self.graphs[value], self[value], explain=explain) for value in self]
        return with_groups(self._values, tables)

    def write(self, folder: str | os.PathLike[str], columns: str | Sequence[str] = ()) -> None:
        """Write the results as a Hive-partitioned dataset. Other groups' partitions in it stay."""
        with DatasetWriter(os.fspath(folder), self._values.column_names) as writer:
            for value, result in self.items():
                writer.add(
                    self.key(value), result.summary, dataset_tables(self.graphs[value], result, columns)
                )
            for value, error in self.errors.items():
                writer.add_failure(self.key(value), str(error))
