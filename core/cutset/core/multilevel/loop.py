"""The multilevel loop: move vertices, contract, recurse, and move vertices again.

It follows Leiden (Traag, Waltman and van Eck 2019), and differs from the paper in three ways, each of which
gives more quality per second: the first cycle contracts whole communities as Louvain does, vertices are
also moved on the way back up from each level, and refinement is greedy. Splitting the final communities
into components keeps them connected.

Subclasses supply the steps, and decide what a level and a partition are: arrays in memory in `serial` and
`threaded`, and references to scratch files in `sharded`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

from cutset.core.executor import Progress, no_progress
from cutset.core.multilevel.presets import PRESETS, Preset, Tactics, choose_tactics
from cutset.core.objectives.objective import Objective


class AnyLevel(Protocol):
    @property
    def signed(self) -> bool: ...


Level = TypeVar("Level", bound=AnyLevel)
Partition = TypeVar("Partition")


class Clusters(NamedTuple, Generic[Partition]):
    """Groups of a level's vertices, labelled 0..count−1, that are to be the vertices of the next level."""

    partition: Partition
    count: int  # type: ignore[assignment]
    worth_contracting: bool


@dataclass(frozen=True)
class Optimiser(ABC, Generic[Level, Partition]):
    """Raises an objective on the networks that `Objective.network` gives. Gains are in its Q.

    A method that takes a partition and returns one consumes its argument, which it may overwrite or delete.
    """

    objective: Objective
    preset: Preset = field(default=PRESETS["fast"], kw_only=True)
    group_margin: float = field(default=0.0, kw_only=True)
    """The share of its volume that a vertex of a coarse level must gain to move. It steadies a warm start."""

    def find_communities(
        self, level: Level, start: Partition | None = None, progress: Progress = no_progress
    ) -> Partition:
        """Return connected communities, numbered from 0, starting from `start` or from single vertices."""
        progress("leiden", 0.0)
        if start is not None:
            partition, _ = self.improve(level, start, progress)
        else:
            partition, gain = self.louvain_cycle(level)
            if self._worth_leiden_cycles(gain):
                partition, _ = self._leiden_cycles(level, partition, 1, 0.0, progress)
        return self._split_components(level, partition)

    def improve(
        self, level: Level, partition: Partition, progress: Progress = no_progress
    ) -> tuple[Partition, float]:
        """Move single vertices, and then run the preset's Leiden cycles. Also return the gain."""
        partition, gain = self.move_vertices(level, partition)
        return self._leiden_cycles(level, partition, 0, gain, progress)

    def louvain_cycle(self, level: Level) -> tuple[Partition, float]:
        """Grow communities from single vertices. Also return the gain of the last moves on this level."""
        clusters = self._cluster(level)
        if not clusters.worth_contracting:
            return clusters.partition, 0.0
        coarse, coarser = self._contract(level, clusters)
        coarse_partition = coarser.solve_coarse(self._thin(coarse, None))
        self._discard(coarse)
        del coarse
        partition = self._project(level, clusters, coarse_partition, clusters.partition)
        return self.move_vertices(level, self._loosen(level, partition))

    def leiden_cycle(self, level: Level, partition: Partition) -> tuple[Partition, float]:
        """Move connected subcommunities, which can also take a community apart. Also return the gain."""
        clusters = self._refine(level, partition)
        if not clusters.worth_contracting:
            self._discard(clusters.partition)
            return partition, 0.0
        coarse, coarser = self._contract(level, clusters)
        start = self._restrict(coarse, clusters, partition)
        coarse_partition, gain = coarser._improve_coarse(self._thin(coarse, start), start)
        self._discard(coarse)
        del coarse
        if not gain:
            self._discard(clusters.partition, coarse_partition)
            return partition, 0.0
        partition, more = self.move_vertices(
            level, self._project(level, clusters, coarse_partition, partition)
        )
        return partition, gain + more

    def _leiden_cycles(
        self, level: Level, partition: Partition, first: int, gained: float, progress: Progress
    ) -> tuple[Partition, float]:
        """Run the preset's cycles from number `first` on while they pay, and add their gain to `gained`."""
        for cycle in range(first, self.preset.cycles):
            progress("leiden", cycle / self.preset.cycles)
            partition, gain = self.leiden_cycle(level, partition)
            gained += gain
            if gain < self.preset.min_cycle_gain:
                break
        return partition, gained

    def _tactics(self, level: Level) -> Tactics:
        return choose_tactics(self.objective.name, signed=level.signed)

    # The steps that a subclass must supply.

    @abstractmethod
    def move_vertices(self, level: Level, partition: Partition) -> tuple[Partition, float]:
        """Move single vertices until they stop gaining. Also return the gain."""

    @abstractmethod
    def _cluster(self, level: Level) -> Clusters[Partition]:
        """Return small clusters, grown from single vertices in a few rounds of moves."""

    @abstractmethod
    def _refine(self, level: Level, partition: Partition) -> Clusters[Partition]:
        """Return subcommunities: clusters that are grown within the communities of `partition`."""

    @abstractmethod
    def _contract(self, level: Level, clusters: Clusters[Partition]) -> tuple[Level, Self]:
        """Return the level in which each cluster is one vertex, and the optimiser for that level."""

    @abstractmethod
    def _restrict(self, coarse: Level, clusters: Clusters[Partition], partition: Partition) -> Partition:
        """Return the partition of `coarse` in which each cluster has its members' community."""

    @abstractmethod
    def _project(
        self, level: Level, clusters: Clusters[Partition], coarse_partition: Partition, replaced: Partition
    ) -> Partition:
        """Return the partition in which each vertex has its cluster's community. Consumes all three."""

    @abstractmethod
    def _loosen(self, level: Level, partition: Partition) -> Partition:
        """Return the partition after any `Tactics.loosening`."""

    @abstractmethod
    def _split_components(self, level: Level, partition: Partition) -> Partition:
        """Return the connected components of the communities, numbered from 0."""

    # The steps that a subclass may change.

    def solve_coarse(self, coarse: Level) -> Partition:
        """Return communities of a contracted level, grown from single vertices."""
        return self.louvain_cycle(coarse)[0]

    def _improve_coarse(self, coarse: Level, partition: Partition) -> tuple[Partition, float]:
        partition, gain = self.move_vertices(coarse, partition)
        partition, more = self.leiden_cycle(coarse, partition)
        return partition, gain + more

    def _thin(self, coarse: Level, partition: Partition | None) -> Level:
        """Return a level that has just been contracted, after any `Tactics.thinning`. May overwrite it."""
        return coarse

    def _worth_leiden_cycles(self, last_gain: float) -> bool:
        """Tell whether to go on after the Louvain cycle, given the gain of its last moves."""
        return True

    def _discard(self, *unused: Level | Partition) -> None:
        """Free what the loop no longer needs. Arrays in memory need no such help."""
