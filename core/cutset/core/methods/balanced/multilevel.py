"""One multilevel run: coarsen, cut the coarsest network, and refine on the way back."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cutset.core.arrays import CutNetwork, Floats, Indices
from cutset.core.executor import Stop
from cutset.core.methods.balanced.coarsening import (
    MAX_CLUSTER_GROWTH,
    STALLED_SHARE,
    cluster,
    contract_clusters,
    project,
)
from cutset.core.methods.balanced.initial_partitioning import bisect_recursively
from cutset.core.methods.balanced.level_refinement import PartitionedLevel, RatedPartition, refine_level
from cutset.core.methods.balanced.presets import CutPreset
from cutset.core.primitives.locality import reorder_for_locality
from cutset.core.runtime.intrinsics import Random
from cutset.core.runtime.threads import ALONE

MAX_COMBINED_PARTS = 2**15
"""The most parts for which the labels of two partitions can be combined in 32 bits."""
_COARSE_SLACK = 1.5
"""On a coarse level, a part may exceed its share by this many mean vertices, so that vertices can move."""
_CYCLE_VERTICES_PER_PART = 20


class Hierarchy(NamedTuple):
    networks: list[CutNetwork]
    """Finest first."""
    clusterings: list[Indices]
    """For each network, the vertex of the next coarser one that each of its vertices belongs to."""
    origins: Indices | None
    """If the finest network was reordered for locality, each of its vertices' original position."""


@dataclass(frozen=True)
class MultilevelPartitioner:
    """Cuts one network into parts that weigh at most `limits`, as far as moves of single vertices can."""

    network: CutNetwork
    total: float
    """The total weight of its vertices."""
    limits: Floats
    preset: CutPreset
    state: Random
    stop: Stop

    def partition(self) -> RatedPartition:
        """Return a new partition."""
        preset = self.preset
        coarsest = max(preset.vertices_per_part * len(self.limits), preset.fewest_vertices)
        hierarchy, _ = self._coarsen(np.empty(0, np.uint32), coarsest)
        coarsest_network = hierarchy.networks[-1]
        capacities = np.concatenate([[0.0], self._limits_at(coarsest_network).cumsum()])
        labels = bisect_recursively(
            coarsest_network, capacities, preset.bisection, self.state, self.stop.flag
        )
        return self._uncoarsen(hierarchy, labels)

    def v_cycle(self, start: RatedPartition, other: RatedPartition | None = None) -> RatedPartition:
        """Improve `start`: coarsen within its parts and those of any `other`, and refine every level."""
        count = len(self.limits)
        groups = start.labels if other is None else start.labels + np.uint32(count) * other.labels
        hierarchy, groups = self._coarsen(groups, _CYCLE_VERTICES_PER_PART * count)
        found = self._uncoarsen(hierarchy, groups % np.uint32(count), self.preset.flow_depth)
        return found if found.rank <= start.rank else start

    def refine(self, labels: Indices) -> RatedPartition:
        """Refine `labels` in place, on the network itself."""
        return self._uncoarsen(Hierarchy([self.network], [], None), labels)

    def _coarsen(self, groups: Indices, coarsest: int) -> tuple[Hierarchy, Indices]:
        """Return the levels, and the groups of the coarsest one. No cluster spans two of `groups`."""
        network, origins = reorder_for_locality(self.network, ALONE)
        if origins is not None and len(groups):
            groups = groups[origins]
        hierarchy = Hierarchy([network], [], origins)
        while network.order > coarsest:
            max_cluster_weight = self.total * min(MAX_CLUSTER_GROWTH / network.order, 2 / coarsest)
            clusters, count = cluster(network, groups, max_cluster_weight, self.state, self.stop.flag)
            self.stop.check()
            if count > STALLED_SHARE * network.order:
                break
            network = contract_clusters(network, clusters, count)
            hierarchy.networks.append(network)
            hierarchy.clusterings.append(clusters)
            if len(groups):
                finer, groups = groups, np.empty(count, np.uint32)
                groups[clusters] = finer
        return hierarchy, groups

    def _uncoarsen(self, hierarchy: Hierarchy, labels: Indices, flow_depth: int = 0) -> RatedPartition:
        """Refine `labels` from the coarsest level down, freeing each level when it is done."""
        networks, clusterings, origins = hierarchy
        boundary = np.ones(len(labels), np.uint8)
        while True:
            self.stop.check()
            network = networks.pop()
            level = PartitionedLevel(
                network, self._limits_at(network), self.total / network.order, labels, boundary
            )
            found = refine_level(level, self.preset, flow_depth, self.state, self.stop)
            if not networks:
                break
            labels, boundary = project(clusterings.pop(), labels, boundary)
        self.stop.check()
        if origins is not None:
            labels[origins] = labels.copy()
        return found

    def _limits_at(self, network: CutNetwork) -> Floats:
        if network.order == self.network.order:
            return self.limits
        shares = self.limits * (self.total / self.limits.sum())
        loosened: Floats = np.ceil(shares + _COARSE_SLACK * self.total / network.order)
        return np.maximum(self.limits, loosened)
