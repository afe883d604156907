"""Partitioning a table's small groups many at a time, since one alone spends most of its time in Python."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.errors import CutsetError
from cutset.core.executor import Context, ThreadExecutor
from cutset.core.graph.graph import Graph
from cutset.core.methods.leiden.joined_driver import MAX_EDGES, leiden_on_joined, takes_joined
from cutset.core.methods.leiden.params import LeidenParams
from cutset.core.methods.method import Outcome
from cutset.core.results.result import Result
from cutset.core.run import PreparedJob, conclude
from cutset.core.runtime.compile_hooks import job_clock
from cutset.io.read.importing.graph_groups import GraphGroups

BATCH_ROWS = 2**16
"""Groups are joined until they have this many rows. The arrays of such a batch stay in the cache."""


class _Batch(NamedTuple):
    values: list[Any]
    sizes: list[int]
    """How many vertices each group has."""
    assignments: pa.Table
    may_warn: list[Any]
    seconds: float


@dataclass
class SmallGroups:
    """The communities of some groups. A group's summary is worked out only if it is asked for."""

    job: PreparedJob
    """That of any one of the groups."""
    labels: dict[Any, NDArray[np.int64]] = field(default_factory=dict)
    assignments: list[pa.Table] = field(default_factory=list)
    """End to end, these are the groups' `Result.to_arrow()`, in the order of `labels`."""
    may_warn: set[Any] = field(default_factory=set)
    """The groups that may have warnings when their graphs are built."""
    seconds: float = 0.0

    def add(self, batch: _Batch) -> None:
        labels, first = batch.assignments["community"].to_numpy(), 0
        for value, size in zip(batch.values, batch.sizes, strict=True):
            self.labels[value], first = labels[first : first + size], first + size
        self.assignments.append(batch.assignments)
        self.may_warn.update(batch.may_warn)
        self.seconds += batch.seconds

    def result(self, value: Any, graph: Graph) -> Result:
        job, outcome = (
            self.job,
            Outcome(self.labels[value], timings={"partition": self.seconds / len(self.labels)}),
        )
        return conclude(graph, outcome, method=job.method, params=job.params, seed=job.seed, tasks=1)


def partition_small_groups(
    groups: GraphGroups, prepare: Callable[[Graph], PreparedJob], context: Context
) -> SmallGroups | None:
    """Partition those of the groups that can be joined, if that suits the job that `prepare` makes."""
    values = [value for value in groups if 0 < groups.rows(value) <= MAX_EDGES]
    job = _first_job(groups, values, prepare)
    if job is None or not takes_joined(job.params, len(values)):
        return None
    batches, found = list(_batches(groups, values)), dict[int, _Batch | None]()
    with ThreadExecutor(context, context.threads) as executor:
        for number, batch in enumerate(batches):
            executor.submit(str(number), _partition_batch, groups, batch, job)
        for key, answer in executor.as_completed():
            found[int(key)] = answer
            context.progress("partitioning the small groups", len(found) / len(batches))
    small = SmallGroups(job)
    for answer in filter(None, map(found.get, range(len(batches)))):
        small.add(answer)
    return small if small.labels else None


def _first_job(
    groups: GraphGroups, values: Sequence[Any], prepare: Callable[[Graph], PreparedJob]
) -> PreparedJob | None:
    """Check the arguments once. What `leiden` accepts for one small graph, it does for all."""
    for value in values:
        try:
            graph = groups[value]
        except CutsetError:
            continue
        with suppress(CutsetError):
            return prepare(graph)
        break
    return None


def _batches(groups: GraphGroups, values: Sequence[Any]) -> Iterator[list[Any]]:
    batch, rows = list[Any](), 0
    for value in values:
        if rows >= BATCH_ROWS:
            yield batch
            batch, rows = [], 0
        batch.append(value)
        rows += groups.rows(value)
    yield batch


def _partition_batch(
    context: Context, groups: GraphGroups, values: list[Any], job: PreparedJob
) -> _Batch | None:
    if (joined := groups.joined(values)) is None:
        return None
    started, (graphs, keys, places, exact, may_warn) = job_clock(), joined
    labels = leiden_on_joined(graphs, cast(LeidenParams, job.params), job.seed, context.stop)
    assignments = keys.add_column(1, "community", pa.array(labels))
    return _Batch(
        [values[place] for place in places[exact].tolist()],
        np.diff(graphs.starts)[exact].tolist(),
        assignments if exact.all() else assignments.filter(exact[graphs.owners]),
        [values[place] for place in places[exact & may_warn].tolist()],
        job_clock() - started,
    )
