"""The steps of `auto` on a network that no task holds whole. They run in the driver."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cutset.core.blocks.exchange import ArrayRef
from cutset.core.blocks.stages import GraphStages
from cutset.core.methods.auto import shard_tasks as tasks
from cutset.core.methods.auto.inference import Inference
from cutset.core.methods.auto.model.election import SWEEPS, schedule
from cutset.core.methods.auto.model.evidence import Fit
from cutset.core.methods.auto.model.ties import possible_pairs
from cutset.core.methods.auto.scales import Scale
from cutset.core.methods.auto.shard_tasks import Model, Shard
from cutset.core.methods.leiden.sharded_driver import partition_from
from cutset.core.multilevel.sharded.contraction import contract_level
from cutset.core.multilevel.sharded.network import ShardedNetwork
from cutset.core.multilevel.sharded.optimiser import ShardedOptimiser, project
from cutset.core.multilevel.sharded.partition import StoredPartition
from cutset.core.runtime.seeds import random_state

Shards = Sequence[Shard]


@dataclass
class ShardedInference(Inference[ShardedNetwork, StoredPartition, Shards]):
    """A sweep is two stages: one task fits the model, and each shard draws its vertices' communities."""

    template: ShardedOptimiser
    """The optimiser at any resolution."""
    _stages: GraphStages = field(init=False)
    _weighed: Shards = field(init=False)
    """The shards with their ties, and no partition yet."""
    _pairs: float = field(init=False)

    def __post_init__(self) -> None:
        stages = self._stages = self.template.stages
        calls = [(pieces, stages.size) for pieces in self.network.shards(stages.shards)]
        self._weighed, roles = zip(*stages.map(tasks.weigh_shard, calls), strict=True)
        self._pairs = possible_pairs(np.sum(roles, axis=0))

    def optimiser(self, resolution: float, group_margin: float = 0.0) -> ShardedOptimiser:
        objective = type(self.template.objective)(resolution)
        return replace(self.template, objective=objective, group_margin=group_margin)

    def fit(self, partition: StoredPartition) -> Fit:
        shards = self._enter(partition.labels)
        fit = self._stages.one(tasks.fit_shards, shards, partition.count, self._pairs)
        self._discard_shards(shards)
        return fit

    def contract(self, partition: StoredPartition) -> ShardedNetwork:
        return contract_level(self._stages, self.network, partition)

    def rate(self, partition: StoredPartition, level: ShardedNetwork, resolution: float) -> Scale:
        shards, objective = self._enter(partition.labels), self.optimiser(resolution).objective
        scale = self._stages.one(tasks.rate_shards, shards, self._pairs, level, objective)
        self._discard_shards(shards)
        return scale

    def merge(
        self, partition: StoredPartition, level: ShardedNetwork, resolution: float
    ) -> tuple[StoredPartition, ShardedNetwork]:
        merged = self.optimiser(resolution).solve_coarse(level)
        coarser = contract_level(self._stages, level, merged)
        projected = self._stages.one(project, self.network, partition, merged)
        self.discard(level, merged)
        return projected, coarser

    def agreement(self, one: StoredPartition, other: StoredPartition) -> float:
        return self._stages.one(tasks.stored_agreement, one.labels, other.labels)

    def copy(self, partition: StoredPartition) -> StoredPartition:
        return self._stages.one(partition_from, self.network, partition.labels)

    def shake(self, partition: StoredPartition, sweeps: int) -> StoredPartition:
        shards = self._sample(self._enter(partition.labels), partition.count, schedule(sweeps, 0))
        shaken = self._stages.one(tasks.join_as_partition, shards, self.network)
        self._discard_shards(shards)
        self.discard(partition)
        return shaken

    def vote(self, partition: StoredPartition, effort: str) -> Shards:
        return self._sample(self._enter(partition.labels), partition.count, schedule(*SWEEPS[effort]))

    def elect(
        self, votes: Shards, partition: StoredPartition, earlier: StoredPartition | None
    ) -> tuple[StoredPartition, Fit]:
        labels = self._stages.one(tasks.count_shards_votes, votes, partition, earlier)
        shards = self._enter(labels, only_stranded=True)
        fit = self._stages.one(tasks.fit_shards, shards, partition.count, self._pairs)
        shards = self._sample(shards, partition.count, schedule(1, 0))
        elected = self._stages.one(tasks.join_labels, shards)
        self._discard_shards(shards)
        self._stages.discard(labels)
        return elected, fit

    def beats_rewirings(self, modularity: float) -> bool:
        samples = self._stages.map(
            tasks.sample_shard, [(shard, self._stages.size) for shard in self._weighed]
        )
        density = self.edges / self._pairs
        beats = self._stages.one(tasks.compare_with_rewirings, modularity, samples, density, self.seed)
        self._stages.discard(*samples)
        return beats

    def discard(self, *unused: ShardedNetwork | StoredPartition) -> None:
        self._stages.discard(*(array_file for item in unused for array_file in item.array_files))

    def close(self, votes: Shards) -> None:
        """Delete the scratch files of the network, its ties and the votes."""
        self._discard_shards([*votes, *self._weighed])
        self.discard(self.network)

    def _enter(self, labels: ArrayRef, *, only_stranded: bool = False) -> Shards:
        """Return the shards in the state from which the sampler starts at these labels."""
        return self._stages.map(
            tasks.enter_labels, [(shard, labels, only_stranded) for shard in self._weighed]
        )

    def _sample(self, shards: Shards, count: int, sweeps: list[int]) -> Shards:
        """Return the shards after the sweeps of a `schedule`. Consumes `shards`."""
        stages = self._stages
        for counted in sweeps:
            stages.rounds += 1
            model: Model = stages.one(tasks.fit_model, shards, count, self._pairs)
            calls = [
                (shard, model, counted, random_state(self.seed, stages.rounds, "sweep", number))
                for number, shard in enumerate(shards)
            ]
            before, shards = shards, stages.map(tasks.resample_shard, calls)
            self._discard_shards(before)
            stages.discard(model.arrays)
        return shards

    def _discard_shards(self, shards: Shards) -> None:
        self._stages.discard(*(shard.array_file for shard in shards))
