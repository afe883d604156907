"""`leiden` on a graph that no task holds whole."""

from typing import Any

from cutset.core.blocks.exchange import ArrayRef, TaskIO
from cutset.core.blocks.stages import GraphStages
from cutset.core.methods.leiden.params import LeidenParams
from cutset.core.multilevel.presets import PRESETS
from cutset.core.multilevel.sharded.distribution import distribute
from cutset.core.multilevel.sharded.network import ShardedNetwork, load_labels
from cutset.core.multilevel.sharded.optimiser import ShardedOptimiser
from cutset.core.multilevel.sharded.partition import StoredPartition, store_partition


def sharded_leiden(
    stages: GraphStages, params: LeidenParams, seed: int, start: ArrayRef | None
) -> tuple[ArrayRef, dict[str, Any]]:
    """Return connected communities, numbered from 0, and details for the summary. Deletes `start`."""
    stages.executor.progress("sharding", None)
    objective, margin = params.make_objective(), 0.0 if start is None else params.min_gain
    network = distribute(stages, objective)
    optimiser = ShardedOptimiser(objective, stages, seed, preset=PRESETS[params.effort], group_margin=margin)
    partition = None if start is None else stages.one(_partition_from, network, start)
    communities = optimiser.find_communities(network, partition)
    stages.discard(start, *network.array_files)
    levels = len(optimiser.clustered_depths)
    return communities.labels, {"shards": stages.shards, "sharded_levels": levels, "rounds": stages.rounds}


def _partition_from(task_io: TaskIO, network: ShardedNetwork, start: ArrayRef) -> StoredPartition:
    return store_partition(task_io, network, load_labels(task_io, start))
