"""One multilevel run: coarsen, cut the coarsest network, and refine on the way back."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cutset.core.executor import Stop
from cutset.core.graph.arrays import CutNetwork, Floats, Indices
from cutset.core.methods.balanced.coarsening import GROWTH, STALLED, cluster, contract_clusters, project
from cutset.core.methods.balanced.initial_partitioning import bisect_recursively
from cutset.core.methods.balanced.presets import Preset
from cutset.core.methods.balanced.refinement.driver import Cut, Level, refine_level, unload
from cutset.core.primitives.locality import reorder_for_locality
from cutset.core.runtime.intrinsics import Random
from cutset.core.runtime.threads import ALONE

MOST_COMBINED_PARTS = 2**15
"""Two partitions are overlaid in one 32-bit label."""
_LOOSENING = 1.5
"""On a coarse level a part may exceed its share by this many mean vertices, or none could move."""
_CYCLE_VERTICES_PER_PART = 20


class Hierarchy(NamedTuple):
    networks: list[CutNetwork]
    """Finest first."""
    clusterings: list[Indices]
    """What each network's vertices become in the next."""
    origins: Indices | None
    """Each vertex's position in the network to be cut, if the finest is that one renumbered."""


@dataclass(frozen=True)
class Cutter:
    """Cuts one network into parts that weigh at most `limits`, as far as single moves can achieve that."""

    network: CutNetwork
    total: float
    """The weight of its vertices."""
    limits: Floats
    preset: Preset
    state: Random
    stop: Stop

    def cut(self) -> Cut:
        """Return a partition found from nothing."""
        preset = self.preset
        coarsest = max(preset.vertices_per_part * len(self.limits), preset.fewest_vertices)
        hierarchy, _ = self._coarsen(np.empty(0, np.uint32), coarsest)
        top = hierarchy.networks[-1]
        capacities = np.concatenate([[0.0], self._limits_at(top).cumsum()])
        labels = bisect_recursively(top, capacities, preset.search, self.state, self.stop.flag)
        return self._uncoarsen(hierarchy, labels)

    def recut(self, start: Cut, other: Cut | None = None) -> Cut:
        """Contract only what `start` and any `other` keep together, and refine `start` at every level."""
        count = len(self.limits)
        fences = start.labels if other is None else start.labels + np.uint32(count) * other.labels
        hierarchy, fences = self._coarsen(fences, _CYCLE_VERTICES_PER_PART * count)
        found = self._uncoarsen(hierarchy, fences % np.uint32(count), self.preset.flow_depth)
        return found if found.rank <= start.rank else start

    def refine(self, labels: Indices) -> Cut:
        """Refine `labels` in place, on the network itself."""
        return self._uncoarsen(Hierarchy([self.network], [], None), labels)

    def unload(self, labels: Indices) -> None:
        """Move vertices, in place, from overloaded parts to parts that have room for them."""
        unload(Level(self.network, self.limits, 0.0, labels, np.ones(len(labels), np.uint8)), self.stop)

    def _coarsen(self, fences: Indices, coarsest: int) -> tuple[Hierarchy, Indices]:
        """Return the levels, and the coarsest one's fences."""
        network, origins = reorder_for_locality(self.network, ALONE)
        if origins is not None and len(fences):
            fences = fences[origins]
        hierarchy = Hierarchy([network], [], origins)
        while network.order > coarsest:
            heaviest = self.total * min(GROWTH / network.order, 2 / coarsest)
            clusters, count = cluster(network, fences, heaviest, self.state, self.stop.flag)
            self.stop.check()
            if count > STALLED * network.order:
                break
            network = contract_clusters(network, clusters, count)
            hierarchy.networks.append(network)
            hierarchy.clusterings.append(clusters)
            if len(fences):
                finer, fences = fences, np.empty(count, np.uint32)
                fences[clusters] = finer
        return hierarchy, fences

    def _uncoarsen(self, hierarchy: Hierarchy, labels: Indices, flow_depth: int = 0) -> Cut:
        """Refine `labels` from the coarsest level down, freeing each level when it is done."""
        networks, clusterings, origins = hierarchy
        border = np.ones(len(labels), np.uint8)
        while True:
            self.stop.check()
            network = networks.pop()
            level = Level(network, self._limits_at(network), self.total / network.order, labels, border)
            found = refine_level(level, self.preset, flow_depth, self.state, self.stop)
            if not networks:
                break
            labels, border = project(clusterings.pop(), labels, border)
        self.stop.check()
        if origins is not None:
            labels[origins] = labels.copy()
        return found

    def _limits_at(self, network: CutNetwork) -> Floats:
        if network.order == self.network.order:
            return self.limits
        shares = self.limits * (self.total / self.limits.sum())
        loosened: Floats = np.maximum(self.limits, np.ceil(shares + _LOOSENING * self.total / network.order))
        return loosened
