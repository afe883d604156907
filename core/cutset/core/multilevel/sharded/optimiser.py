"""The multilevel loop's steps as stages of tasks. Once a level fits in one task, that task finishes it."""

from dataclasses import dataclass, field
from typing import Self

from cutset.core.blocks.exchange import ArrayRef, TaskIO
from cutset.core.blocks.shard_sizes import fits_whole
from cutset.core.blocks.stages import GraphStages
from cutset.core.multilevel.loop import Clusters, Optimiser
from cutset.core.multilevel.presets import CLUSTERING_ROUNDS, FINE_RESOLUTION, ROUND_OFF, Preset
from cutset.core.multilevel.serial import SerialOptimiser
from cutset.core.multilevel.sharded.components import split_communities
from cutset.core.multilevel.sharded.contraction import contract_level
from cutset.core.multilevel.sharded.local_moving import MoveSettings, move_in_rounds
from cutset.core.multilevel.sharded.network import ShardedNetwork, load_labels, load_network
from cutset.core.multilevel.sharded.partition import (
    StoredPartition,
    relabel,
    store_labels,
    store_partition,
    store_singletons,
)
from cutset.core.objectives.objective import Objective
from cutset.core.primitives.contraction import restrict
from cutset.core.runtime.intrinsics import Random
from cutset.core.runtime.seeds import random_state

REFINEMENT_ROUNDS = 1
MAX_MOVING_ROUNDS = 8
MIN_CLUSTERING_GAIN = 1e-7
"""Clusters that gain no more than this are not worth another level."""
MIN_TIED_SHRINKAGE = 0.01
"""Merges that tie gain next to nothing, so clusters also pay if they remove this share of the vertices."""
MIN_GAIN_FOR_LEIDEN = 0.001
"""If the Louvain cycle's last moves gain less, a Leiden cycle would double the time for about as little."""


@dataclass(frozen=True)
class ShardedOptimiser(Optimiser[ShardedNetwork, StoredPartition]):
    """Runs in the driver, which holds only references. It deletes each scratch file that it is done with."""

    stages: GraphStages
    seed: int
    clustered_depths: set[int] = field(default_factory=set)
    """The depths of the levels that have been clustered in shards so far, for the summary."""

    def move_vertices(
        self, level: ShardedNetwork, partition: StoredPartition
    ) -> tuple[StoredPartition, float]:
        self.stages.executor.progress(f"refining level {level.depth}", None)
        penalty = self.objective.penalty(level.null_total)
        settings = MoveSettings(penalty, self._margin(level), MAX_MOVING_ROUNDS)
        moved = move_in_rounds(self.stages, level, partition, settings, self.seed)
        self.stages.end_level()
        return moved

    def _cluster(self, level: ShardedNetwork) -> Clusters[StoredPartition]:
        rounds = CLUSTERING_ROUNDS + self._tactics(level).extra_rounds
        if level.depth:
            return self._grow_clusters(level, self.objective, rounds)
        clusters = self._grow_clusters(level, self._finer(level), rounds)
        # Even if nothing merged at the finer resolution, the next level must try at the true one.
        return clusters._replace(worth_contracting=True)

    def _refine(self, level: ShardedNetwork, partition: StoredPartition) -> Clusters[StoredPartition]:
        return self._grow_clusters(level, self._finer(level), REFINEMENT_ROUNDS, partition.labels)

    def _contract(
        self, level: ShardedNetwork, clusters: Clusters[StoredPartition]
    ) -> tuple[ShardedNetwork, Self]:
        return contract_level(self.stages, level, clusters.partition), self

    def _restrict(
        self, coarse: ShardedNetwork, clusters: Clusters[StoredPartition], partition: StoredPartition
    ) -> StoredPartition:
        return self.stages.one(_restrict, coarse, clusters.partition, partition)

    def _project(
        self,
        level: ShardedNetwork,
        clusters: Clusters[StoredPartition],
        coarse_partition: StoredPartition,
        replaced: StoredPartition,
    ) -> StoredPartition:
        projected = self.stages.one(project, level, clusters.partition, coarse_partition)
        self._discard(clusters.partition, coarse_partition, replaced)
        return projected

    def _split_components(self, level: ShardedNetwork, partition: StoredPartition) -> StoredPartition:
        self.stages.executor.progress("connecting", None)
        components = split_communities(self.stages, level, partition.labels)
        self._discard(partition)
        return components

    def solve_coarse(self, coarse: ShardedNetwork) -> StoredPartition:
        if self._fits_one_task(coarse):
            return self._finish(coarse, None)[0]
        return super().solve_coarse(coarse)

    def _improve_coarse(
        self, coarse: ShardedNetwork, partition: StoredPartition
    ) -> tuple[StoredPartition, float]:
        if self._fits_one_task(coarse):
            improved, gain = self._finish(coarse, partition.labels)
            self._discard(partition)
            return improved, gain
        return super()._improve_coarse(coarse, partition)

    def _loosen(self, level: ShardedNetwork, partition: StoredPartition) -> StoredPartition:
        for factor in self._tactics(level).loosening:
            settings = MoveSettings(self.objective.scaled(factor).penalty(level.null_total), ROUND_OFF, 1)
            partition, _ = move_in_rounds(self.stages, level, partition, settings, self.seed)
        return partition

    def _worth_leiden_cycles(self, last_gain: float) -> bool:
        return last_gain > MIN_GAIN_FOR_LEIDEN

    def _discard(self, *unused: ShardedNetwork | StoredPartition) -> None:
        self.stages.discard(*(array_file for item in unused for array_file in item.array_files))

    def _grow_clusters(
        self, level: ShardedNetwork, objective: Objective, rounds: int, within: ArrayRef | None = None
    ) -> Clusters[StoredPartition]:
        self.stages.executor.progress(f"clustering level {level.depth}", None)
        self.clustered_depths.add(level.depth)
        settings = MoveSettings(objective.penalty(level.null_total), ROUND_OFF, rounds, within)
        singletons = self.stages.one(store_singletons, level)
        clusters, gain = move_in_rounds(self.stages, level, singletons, settings, self.seed)
        shrinkage = 1 - clusters.count / level.vertices
        worthwhile = shrinkage > 0 and (gain > MIN_CLUSTERING_GAIN or shrinkage > MIN_TIED_SHRINKAGE)
        return Clusters(clusters, clusters.count, worthwhile)

    def _finer(self, level: ShardedNetwork) -> Objective:
        figures = level.vertices, level.entries, level.total, self.objective.penalty(level.null_total)
        return self.objective.scaled(self._tactics(level).capped(FINE_RESOLUTION, *figures))

    def _margin(self, level: ShardedNetwork) -> float:
        return max(ROUND_OFF, self.group_margin) if level.depth else ROUND_OFF

    def _fits_one_task(self, level: ShardedNetwork) -> bool:
        return fits_whole(level.vertices, level.entries, self.stages.size, self.stages.shards)

    def _finish(self, level: ShardedNetwork, start: ArrayRef | None) -> tuple[StoredPartition, float]:
        self.stages.executor.progress("finishing on one worker", None)
        preset = self.preset
        if start is not None:
            # A cycle within one task costs far less than one in shards, so a smaller gain pays for it.
            preset = preset._replace(min_cycle_gain=preset.min_cycle_gain / 4)
        random = random_state(self.seed, self.stages.rounds, "whole")
        return self.stages.one(
            _solve_whole, level, start, self.objective, preset, self._margin(level), random
        )


def _restrict(
    task_io: TaskIO, coarse: ShardedNetwork, clusters: StoredPartition, partition: StoredPartition
) -> StoredPartition:
    coarse_labels = restrict(
        load_labels(task_io, partition.labels), load_labels(task_io, clusters.labels), clusters.count
    )
    return store_partition(task_io, coarse, coarse_labels)


def project(
    task_io: TaskIO, level: ShardedNetwork, clusters: StoredPartition, coarse_partition: StoredPartition
) -> StoredPartition:
    labels = load_labels(task_io, clusters.labels)
    relabel(labels, load_labels(task_io, coarse_partition.labels))
    return store_partition(task_io, level, labels)


def _solve_whole(
    task_io: TaskIO,
    level: ShardedNetwork,
    start: ArrayRef | None,
    objective: Objective,
    preset: Preset,
    margin: float,
    random: Random,
) -> tuple[StoredPartition, float]:
    """Return the communities of a level that fits in one task, and their gain over `start`."""
    network = load_network(task_io, level)
    # A task has one thread, on which `ThreadedOptimiser`'s sweeps are no faster and find no higher Q.
    # The random stream is copied because a task may run twice.
    optimiser = SerialOptimiser(objective, random.copy(), task_io.stop, preset=preset, margin=margin)
    if start is None:
        labels, gain = optimiser.find_communities(network), 0.0
    else:
        labels, gain = optimiser.improve(network, load_labels(task_io, start))
    return store_labels(task_io, labels), gain
