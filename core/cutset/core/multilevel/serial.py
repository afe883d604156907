"""The multilevel loop's steps on a network in memory, with vertices moving one after another.

`compiled` makes a kernel of the steps that it does not replace, so they keep to what Numba can compile.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from cutset.core.arrays import Flags, Floats, Indices, Network, singletons
from cutset.core.executor import Stop
from cutset.core.multilevel.loop import Clusters, Optimiser
from cutset.core.multilevel.presets import CLUSTERING_ROUNDS, ROUND_OFF
from cutset.core.objectives.gains import community_totals
from cutset.core.primitives.components import split_disconnected
from cutset.core.primitives.contraction import contract, group_by_label, renumber, restrict
from cutset.core.primitives.degree_order import SORTED_RUN, sort_runs_by_length
from cutset.core.primitives.local_moving import (
    flag_movable,
    move_vertices,
    refine_communities,
    visiting_order,
)
from cutset.core.primitives.size_limits import NO_LIMITS, SizeLimits
from cutset.core.primitives.thinning import thin
from cutset.core.runtime.intrinsics import Random
from cutset.core.runtime.threads import ALONE, Team

MAX_MOVING_ROUNDS = 100
"""Local moving nearly always runs out of active vertices long before this."""


@dataclass(frozen=True)
class SerialOptimiser(Optimiser[Network, Indices]):
    """Its `move_vertices`, `leiden_cycle` and `improve` change the labels that they are given in place."""

    random: Random
    stop: Stop
    parts: int | None = None
    """If set, the labels are 0..parts−1, and no community is opened or emptied."""
    loads: Floats = field(default_factory=lambda: NO_LIMITS.vertex_loads)
    """With `min_size` and `max_size`, the limits that moves keep within: see `SizeLimits`."""
    min_size: float = 0.0
    max_size: float = np.inf
    margin: float = ROUND_OFF
    """The share of its volume that a vertex must gain to move."""
    team: Team = ALONE
    """The threads for the steps whose result does not depend on the order of the work."""

    def move_vertices(self, level: Network, partition: Indices) -> tuple[Indices, float]:
        totals = community_totals(level, partition, self.parts or level.order)
        active = self._movable(level, partition, totals)
        return partition, self._move(level, partition, totals, active, MAX_MOVING_ROUNDS)

    def for_contraction(self, labels: Indices, count: int) -> Self:
        """Return the optimiser for the network in which each of `count` communities is one vertex."""
        if not len(self.loads) and self.group_margin <= self.margin:
            return self
        loads = self.limits(labels, count).community_loads
        return replace(self, loads=loads, margin=max(self.margin, self.group_margin))

    def limits(self, labels: Indices, count: int) -> SizeLimits:
        """Return the limits, with the loads of the communities that `labels` makes."""
        if not len(self.loads):
            return NO_LIMITS
        sums: Any = np.column_stack([np.bincount(labels, column, count) for column in self.loads.T])
        return SizeLimits(self.loads, sums, float(self.min_size), float(self.max_size))

    def _cluster(self, level: Network) -> Clusters[Indices]:
        labels = self._grow_clusters(level)
        count = renumber(labels, singletons(level.order))
        return Clusters(labels, count, count < level.order)

    def _refine(self, level: Network, partition: Indices) -> Clusters[Indices]:
        labels, count = self._grow_subcommunities(level, partition)
        return Clusters(labels, count, count < level.order)

    def _contract(self, level: Network, clusters: Clusters[Indices]) -> tuple[Network, Self]:
        labels, count, _ = clusters
        return contract(level, labels, count, self.team), self.for_contraction(labels, count)

    def _restrict(self, coarse: Network, clusters: Clusters[Indices], partition: Indices) -> Indices:
        return restrict(partition, clusters.partition, clusters.count)

    def _project(
        self, level: Network, clusters: Clusters[Indices], coarse_partition: Indices, replaced: Indices
    ) -> Indices:
        self.team.take(coarse_partition, clusters.partition, replaced)
        return replaced

    def _split_components(self, level: Network, partition: Indices) -> Indices:
        return split_disconnected(level, partition, self.team)[0]

    def _thin(self, coarse: Network, partition: Indices | None) -> Network:
        share = self._tactics(coarse).thinning
        # With a fixed number of communities a vertex may have to take the least bad of them.
        if self.parts or not share:
            return coarse
        labels = singletons(coarse.order) if partition is None else partition
        return thin(coarse, labels, share * self.objective.penalty(coarse.null_total))

    def _loosen(self, level: Network, partition: Indices) -> Indices:
        for factor in self._tactics(level).loosening:
            looser = self._scaled(factor)
            totals = community_totals(level, partition, level.order)
            looser._move_once(level, partition, totals, looser._movable(level, partition, totals))
        return partition

    def _scaled(self, factor: float) -> Self:
        """Return the optimiser at `factor` times the resolution."""
        return replace(self, objective=self.objective.scaled(factor))

    def _grow_clusters(self, network: Network) -> Indices:
        labels = singletons(network.order)
        totals = community_totals(network, labels, network.order)
        rounds = CLUSTERING_ROUNDS + self._tactics(network).extra_rounds
        self._move(network, labels, totals, np.ones(network.order, np.uint8), rounds)
        return labels

    def _grow_subcommunities(self, network: Network, communities: Indices) -> tuple[Indices, int]:
        """Return subcommunities, numbered so that those of one community are together, and how many."""
        count = renumber(communities, singletons(network.order))
        visits = group_by_label(communities, count, visiting_order(network.order, self.random))[1]
        visits, labels = _sorted_by_degree(network, visits), singletons(network.order)
        totals = community_totals(network, labels, network.order)
        penalty = self.objective.penalty(network.null_total)
        refine_communities(network, communities, labels, totals, visits, penalty, self.stop.flag)
        self.stop.check()
        return labels, renumber(labels, visits)

    def _move(self, network: Network, labels: Indices, totals: Floats, active: Flags, rounds: int) -> float:
        """Move the active vertices, and then those that their moves activate. Return the gain."""
        visits = _sorted_by_degree(network, visiting_order(network.order, self.random))
        return self._move_in_order(network, labels, totals, visits, active, rounds)

    def _move_once(self, network: Network, labels: Indices, totals: Floats, active: Flags) -> None:
        """Visit each active vertex once."""
        self._move(network, labels, totals, active, 1)

    def _move_in_order(
        self, network: Network, labels: Indices, totals: Floats, visits: Indices, active: Flags, rounds: int
    ) -> float:
        gain = move_vertices(
            network,
            labels,
            totals,
            visits,
            active,
            self.limits(labels, len(totals)),
            self.objective.penalty(network.null_total),
            self.margin,
            rounds,
            not self.parts,
            self.stop.flag,
        )
        self.stop.check()
        return gain

    def _movable(self, network: Network, labels: Indices, totals: Floats) -> Flags:
        flags, penalty = np.empty(network.order, np.uint8), self.objective.penalty(network.null_total)
        self.team.over_rows(network.indptr, partial(flag_movable, network, labels, totals, penalty, flags))
        return flags


def _sorted_by_degree(network: Network, visits: Indices) -> Indices:
    # In a small network, sorting by degree would undo the shuffle on which restarts rely.
    return sort_runs_by_length(network.indptr, visits) if network.order > 16 * SORTED_RUN else visits
