"""Running a method's sharded driver: on a cluster, or within one process for the same labels."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import Any

import pyarrow as pa

from cutset.core.arrays import Indices
from cutset.core.blocks.block_table import BlockTable
from cutset.core.blocks.exchange import ArrayRef, MemoryScratch, TaskIO
from cutset.core.blocks.graph_source import GraphSource, MemoryGraphSource
from cutset.core.blocks.stages import GraphStages
from cutset.core.executor import Context, run_task
from cutset.core.methods.method import Job, Method, Outcome, Params
from cutset.core.results.numbering import by_first_vertex

OpenPartition = Callable[[], pa.Table | BlockTable]
"""Opens a partition in the task that reads it."""


def drive_in_shards(
    stages: GraphStages, method: Method[Any], params: Params, seed: int, initial: OpenPartition | None
) -> tuple[ArrayRef, dict[str, Any]]:
    """Return the stored labels, and details for the summary."""
    start, details = (None, {}) if initial is None else stages.one(_store_start, stages.graph, initial)
    labels, figures = resolve_name(str(method.sharded_driver))(stages, params, seed, start)
    return labels, details | figures


def drive_in_process(method: Method[Any], job: Job[Any]) -> Outcome:
    """Run the shards of a graph in memory on the job's threads."""
    graph = run_task(job.executor, "edges", _copy_edges)
    stages = GraphStages(job.executor, MemoryScratch(), graph, job.params.shard_count)
    initial = None if job.initial is None else partial(pa.table, job.initial)
    stored, details = drive_in_shards(stages, method, job.params, job.seed, initial)
    return Outcome(stages.one(_load, stored), details | {"bytes_moved": stages.bytes_moved})


def _copy_edges(context: Context) -> GraphSource:
    return MemoryGraphSource(context.graph)


def _load(task_io: TaskIO, labels: ArrayRef) -> Indices:
    return task_io.load(labels)[0]


def _store_start(
    task_io: TaskIO, graph: GraphSource, initial: OpenPartition
) -> tuple[ArrayRef, dict[str, int]]:
    """Store the labels to start from, numbered so that it does not matter what their groups were called."""
    from cutset.core.methods.warm_start import initial_labels

    labels, details = initial_labels(graph.keys().checking(task_io.stop.check), initial())
    return task_io.keep(by_first_vertex(labels)), details
