"""The steps from which `auto` is built. Subclasses supply them, in memory and in shards."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from cutset.core.executor import Progress
from cutset.core.methods.auto.model.evidence import Fit
from cutset.core.methods.auto.scales import Scale
from cutset.core.multilevel.loop import Level, Optimiser, Partition

Tallied = TypeVar("Tallied")
"""The sampler's votes for all the vertices."""

MIN_MODULARITY_KEPT = 0.8
"""The share of the modularity that was found, which the votes must keep to stand."""


class Candidate(NamedTuple, Generic[Partition]):
    scale: Scale
    partition: Partition

    def at(self, resolution: float) -> "Candidate[Partition]":
        return Candidate(self.scale._replace(resolution=resolution), self.partition)


@dataclass
class Inference(ABC, Generic[Level, Partition, Tallied]):
    """Every partition here is one of the whole `network`. A level is the contraction of one."""

    network: Level
    edges: int
    seed: int
    progress: Progress

    def settle(
        self, found: Candidate[Partition], earlier: Partition | None, effort: str
    ) -> tuple[Tallied, Partition]:
        """Return the sampler's votes, and the partition that they elect.

        In a graph with next to no structure the sampler dissolves every community, and to it an edge of
        overwhelming weight is only one tie. The partition that was found then stands, and the votes show
        how little that means.
        """
        self.progress("settling the vertices", None)
        votes = self.vote(found.partition, effort)
        elected, fit = self.elect(votes, found.partition, earlier)
        if fit.modularity >= MIN_MODULARITY_KEPT * found.scale.fit.modularity:
            return votes, elected
        self.discard(elected)
        return votes, found.partition

    @abstractmethod
    def optimiser(self, resolution: float, group_margin: float = 0.0) -> Optimiser[Level, Partition]: ...

    @abstractmethod
    def fit(self, partition: Partition) -> Fit: ...

    @abstractmethod
    def contract(self, partition: Partition) -> Level: ...

    @abstractmethod
    def rate(self, partition: Partition, level: Level, resolution: float) -> Scale:
        """Return the fit and the stability of a partition, whose contraction is `level`."""

    @abstractmethod
    def merge(self, partition: Partition, level: Level, resolution: float) -> tuple[Partition, Level]:
        """Return a new partition in which whole communities have merged, and its level. Consumes `level`."""

    @abstractmethod
    def agreement(self, one: Partition, other: Partition) -> float:
        """Return `stability.agreement` of two partitions."""

    @abstractmethod
    def copy(self, partition: Partition) -> Partition: ...

    @abstractmethod
    def shake(self, partition: Partition, sweeps: int) -> Partition:
        """Return the partition after some sweeps of the sampler. Consumes `partition`."""

    @abstractmethod
    def vote(self, partition: Partition, effort: str) -> Tallied:
        """Return the votes of the effort's sweeps, which start from a partition and leave it as it is."""

    @abstractmethod
    def elect(self, votes: Tallied, partition: Partition, earlier: Partition | None) -> tuple[Partition, Fit]:
        """Return a new partition in which each vertex has the community with most votes, and its fit.

        The votes started from `partition`, whose numbering is kept. A vertex stays with its `earlier`
        community unless that is clearly outvoted. One with no neighbour left in its own joins a neighbour's.
        """

    @abstractmethod
    def beats_rewirings(self, modularity: float) -> bool:
        """Tell whether a quick run's modularity is clearly above that of random graphs of these degrees."""

    def discard(self, *unused: Level | Partition) -> None:
        """Free what is no longer needed. Arrays in memory need no such help."""
