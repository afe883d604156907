"""`leiden` on a graph that no task holds whole."""

from typing import Any

from cutset.core.blocks.exchange import ArrayRef, TaskIO
from cutset.core.blocks.stages import GraphStages
from cutset.core.methods.leiden.params import LeidenParams
from cutset.core.methods.sharded_run import StoredOutcome
from cutset.core.multilevel.presets import PRESETS
from cutset.core.multilevel.sharded.distribution import distribute
from cutset.core.multilevel.sharded.network import ShardedNetwork, load_labels
from cutset.core.multilevel.sharded.optimiser import ShardedOptimiser
from cutset.core.multilevel.sharded.partition import StoredPartition, store_partition


def sharded_leiden(
    stages: GraphStages, params: LeidenParams, seed: int, start: ArrayRef | None
) -> StoredOutcome:
    """Return connected communities, numbered from 0. Deletes `start`."""
    network, partition = distribute_with_start(stages, params, start)
    optimiser = sharded_optimiser(stages, params, seed, warm=start is not None)
    communities = optimiser.find_communities(network, partition)
    stages.discard(*network.array_files)
    return StoredOutcome(communities.labels, sharding_details(optimiser))


def distribute_with_start(
    stages: GraphStages, params: LeidenParams, start: ArrayRef | None
) -> tuple[ShardedNetwork, StoredPartition | None]:
    """Return the objective's network, and its partition by the labels in `start`, which is deleted."""
    stages.executor.progress("sharding", None)
    network = distribute(stages, params.make_objective())
    partition = None if start is None else stages.one(partition_from, network, start)
    stages.discard(start)
    return network, partition


def sharded_optimiser(
    stages: GraphStages, params: LeidenParams, seed: int, *, warm: bool
) -> ShardedOptimiser:
    preset, margin = PRESETS[params.effort], params.min_gain if warm else 0.0
    return ShardedOptimiser(params.make_objective(), stages, seed, preset=preset, group_margin=margin)


def sharding_details(optimiser: ShardedOptimiser) -> dict[str, Any]:
    stages = optimiser.stages
    return {
        "shards": stages.shards,
        "sharded_levels": len(optimiser.clustered_depths),
        "rounds": stages.rounds,
    }


def partition_from(task_io: TaskIO, network: ShardedNetwork, labels: ArrayRef) -> StoredPartition:
    return store_partition(task_io, network, load_labels(task_io, labels))
