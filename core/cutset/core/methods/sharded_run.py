"""Running a method's sharded driver: on a cluster, or within one process for the same labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pkgutil import resolve_name
from typing import Any

import pyarrow as pa

from cutset.core.blocks.block_table import BlockTable
from cutset.core.blocks.exchange import ArrayRef, MemoryScratch, TaskIO
from cutset.core.blocks.graph_source import GraphSource, MemoryGraphSource
from cutset.core.blocks.stages import GraphStages
from cutset.core.executor import Context, run_task
from cutset.core.methods.method import Job, Method, Outcome, Params
from cutset.core.results.numbering import by_first_vertex

OpenPartition = Callable[[], pa.Table | BlockTable]
"""Opens a partition in the task that reads it."""


@dataclass(frozen=True)
class StoredOutcome:
    """What a sharded driver returns: an `Outcome` whose values for each vertex are in scratch files."""

    labels: ArrayRef
    details: Mapping[str, Any]
    columns: Mapping[str, ArrayRef] = field(default_factory=dict)
    tables: Mapping[str, pa.Table] = field(default_factory=dict)
    warnings: Sequence[str] = ()

    def load(self, task_io: TaskIO) -> Outcome:
        columns = {name: task_io.load(column)[0] for name, column in self.columns.items()}
        return Outcome(task_io.load(self.labels)[0], self.details, columns, self.tables, {}, self.warnings)


def drive_in_shards(
    stages: GraphStages, method: Method[Any], params: Params, seed: int, initial: OpenPartition | None
) -> StoredOutcome:
    start, details = (None, {}) if initial is None else stages.one(_store_start, stages.graph, initial)
    stored: StoredOutcome = resolve_name(str(method.sharded_driver))(stages, params, seed, start)
    return replace(stored, details={**details, **stored.details})


def drive_in_process(method: Method[Any], job: Job[Any]) -> Outcome:
    """Run the shards of a graph in memory on the job's threads."""
    graph = run_task(job.executor, "edges", _copy_edges)
    stages = GraphStages(job.executor, MemoryScratch(), graph, job.params.shard_count)
    initial = None if job.initial is None else partial(pa.table, job.initial)
    outcome = stages.one(drive_in_shards(stages, method, job.params, job.seed, initial).load)
    return replace(outcome, details={**outcome.details, "bytes_moved": stages.bytes_moved})


def _copy_edges(context: Context) -> GraphSource:
    return MemoryGraphSource(context.graph)


def _store_start(
    task_io: TaskIO, graph: GraphSource, initial: OpenPartition
) -> tuple[ArrayRef, dict[str, int]]:
    """Store the labels to start from, numbered so that it does not matter what their groups were called."""
    from cutset.core.methods.warm_start import initial_labels

    labels, details = initial_labels(graph.keys().checking(task_io.stop.check), initial())
    return task_io.keep(by_first_vertex(labels)), details
