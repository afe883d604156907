"""`leiden` on a graph that no task holds whole."""

from typing import Any

import pyarrow as pa

from cutset.core.blocks.exchange import ArrayRef, MemoryWorkspace, StageRunner, TaskIO
from cutset.core.blocks.sharded_network import ShardedNetwork, distribute, load_labels
from cutset.core.executor import Context, run_task
from cutset.core.graph.arrays import Indices, singletons
from cutset.core.methods.leiden.params import LeidenParams
from cutset.core.methods.method import Job, Outcome
from cutset.core.methods.warm_start import starting_labels
from cutset.core.multilevel.presets import PRESETS
from cutset.core.multilevel.sharded.optimiser import ShardedOptimiser
from cutset.core.multilevel.sharded.partition import StoredPartition, close_gaps, store_partition
from cutset.core.objectives.selection import objective_of
from cutset.core.primitives.contraction import renumber


def sharded_leiden(
    stages: StageRunner, params: LeidenParams, seed: int, start: ArrayRef | None
) -> tuple[ArrayRef, dict[str, Any]]:
    """Return connected communities, numbered from 0, and details for the summary. Deletes `start`."""
    stages.executor.progress("sharding", None)
    objective, margin = objective_of(params), 0.0 if start is None else params.min_gain
    network = distribute(stages, objective)
    optimiser = ShardedOptimiser(objective, stages, seed, preset=PRESETS[params.effort], group_margin=margin)
    partition = None if start is None else stages.one(_partition_from, network, start)
    communities = optimiser.find_communities(network, partition)
    stages.discard(start, *network.array_files)
    levels = len(optimiser.clustered_depths)
    return communities.labels, {"shards": stages.shards, "sharded_levels": levels, "rounds": stages.rounds}


def keep_start(task_io: TaskIO, labels: Indices) -> ArrayRef:
    """Store labels to start from, numbered so that it does not matter what their groups were called."""
    close_gaps(labels, int(labels.max()) + 1)
    renumber(labels, singletons(len(labels)))
    return task_io.keep(labels)


def _partition_from(task_io: TaskIO, network: ShardedNetwork, start: ArrayRef) -> StoredPartition:
    return store_partition(task_io, network, load_labels(task_io, start))


def in_process(job: Job[LeidenParams]) -> Outcome:
    """Run the shards on this process's threads, for the labels that a cluster would give."""
    workspace, labels, details = run_task(job.executor, "workspace", _prepare, job.initial)
    stages = StageRunner(job.executor, workspace, job.size, job.params.shards or 1)
    start = None if labels is None else stages.one(keep_start, labels)
    found, figures = sharded_leiden(stages, job.params, job.seed, start)
    return Outcome(stages.one(load_labels, found), details | figures | {"bytes_moved": stages.bytes_moved})


def _prepare(
    context: Context, initial: pa.Table | None
) -> tuple[MemoryWorkspace, Indices | None, dict[str, int]]:
    graph = context.graph
    start, details = (None, {}) if initial is None else starting_labels(graph, initial, connected=False)
    return MemoryWorkspace(graph), start, details
