"""One multilevel run: coarsen, cut the coarsest network, and refine on the way back."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cutset.core.arrays import Flags, Floats, Indices, Network
from cutset.core.executor import Stop
from cutset.core.kernels.contraction import contract
from cutset.core.kernels.cut_balancing import relieve
from cutset.core.kernels.cut_coarsening import STALLED, cluster, project
from cutset.core.kernels.cut_links import Links, open_links, trim_border
from cutset.core.kernels.cut_multiway import refine_multiway
from cutset.core.kernels.cut_starts import bisect_recursively
from cutset.core.kernels.cut_two_way import refine_two_way
from cutset.core.kernels.primitives import Random
from cutset.core.methods.balanced.presets import Preset

_NO_FENCES = np.empty(0, np.uint32)


class Cut(NamedTuple):
    overload: float
    weight: float
    labels: Indices

    @property
    def rank(self) -> tuple[float, float]:
        """Less is better: balance comes first."""
        return self.overload, self.weight


@dataclass(frozen=True)
class Cutter:
    """Cuts one network into parts that weigh at most `limits`, as far as single moves can achieve that."""

    network: Network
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
        networks, clusterings, _ = self._coarsen(_NO_FENCES, coarsest)
        capacities = np.concatenate([[0.0], self._limits_at(networks[-1]).cumsum()])
        labels = bisect_recursively(networks[-1], capacities, preset.search, self.state, self.stop.flag)
        return self._uncoarsen(networks, clusterings, labels)

    def polish(self, best: Cut, others: list[Cut]) -> Cut:
        """Coarsen within the parts of `best`, and of each other in turn, and refine it at every level."""
        count = len(self.limits)
        for cycle in range(self.preset.cycles):
            fences = best.labels
            if cycle < len(others):
                fences = fences + np.uint32(count) * others[cycle].labels
            networks, clusterings, fences = self._coarsen(fences, 8 * count)
            found = self._uncoarsen(networks, clusterings, fences % np.uint32(count))
            best = min(found, best, key=lambda cut: cut.rank)
        return best

    def unload(self, labels: Indices) -> None:
        """Move vertices, in place, from overloaded parts straight to parts that have room for them."""
        links = open_links(self.network, labels, self.limits)
        relieve(self.network, links, np.zeros(len(labels), np.uint8), 0.0, self.stop.flag)
        self.stop.check()

    def refine(self, labels: Indices) -> Cut:
        """Refine `labels` in place, on the network itself."""
        return self._uncoarsen([self.network], [], labels)

    def _coarsen(self, fences: Indices, coarsest: int) -> tuple[list[Network], list[Indices], Indices]:
        networks, clusterings = [self.network], []
        while (order := networks[-1].order) > coarsest:
            heaviest = self.total * min(self.preset.growth / order, 2 / coarsest)
            clusters, count = cluster(networks[-1], fences, heaviest, self.state, self.stop.flag)
            self.stop.check()
            if count > STALLED * order:
                break
            networks.append(contract(networks[-1], clusters, count))
            clusterings.append(clusters)
            if len(fences):
                finer, fences = fences, np.empty(count, np.uint32)
                fences[clusters] = finer
        return networks, clusterings, fences

    def _uncoarsen(self, networks: list[Network], clusterings: list[Indices], labels: Indices) -> Cut:
        border = np.ones(len(labels), np.uint8)
        while True:
            self.stop.check()
            found = self._refine_level(networks.pop(), labels, border)
            if not networks:
                self.stop.check()
                return found
            labels, border = project(clusterings.pop(), labels, border)

    def _limits_at(self, network: Network) -> Floats:
        """Return the limits for a level. Heavy coarse vertices need more slack, or none could move."""
        if network is self.network:
            return self.limits
        shares = self.limits * (self.total / self.limits.sum())
        return np.maximum(self.limits, shares + self.preset.loosening * self.total / network.order)

    def _refine_level(self, network: Network, labels: Indices, border: Flags) -> Cut:
        preset, limits, flag = self.preset, self._limits_at(network), self.stop.flag
        if len(limits) == 2:
            patience = 8 * preset.patience
            overload, cut = refine_two_way(network, labels, border, *limits, patience, preset.rounds, flag)
            if not (overload or preset.flow_rounds):
                return Cut(0.0, cut, labels)
        links = open_links(network, labels, limits)
        if links.rooms.min() < 0:
            trim_border(network, links, border)
            relieve(network, links, border, self.total / network.order, flag)
        search = preset.patience, preset.rounds, preset.daring, self.state, flag
        refine_multiway(network, links, border, *search)
        cut = trim_border(network, links, border)
        if preset.flow_rounds and self._redraw(network, links, border, limits):
            refine_multiway(network, links, border, *search)
            cut = trim_border(network, links, border)
        return Cut(float(np.maximum(-links.rooms, 0).sum()), cut, labels)

    def _redraw(self, network: Network, links: Links, border: Flags, limits: Floats) -> bool:
        """Refine the borders by maximum flows, and return whether that gained."""
        from cutset.core.kernels.cut_corridors import list_contacts, redraw_borders

        preset, gained = self.preset, 0.0
        active = np.ones(len(limits), np.uint8)
        for _ in range(preset.flow_rounds):
            pairs, contacts = list_contacts(links, border, active)
            if len(pairs) > network.order:
                break
            ranks = pairs.argsort(kind="stable")
            active[:] = 0
            shape = preset.flow_width, preset.flow_depth
            gained += redraw_borders(
                network, links, border, limits, pairs[ranks], contacts[ranks], *shape, active, self.stop.flag
            )
            if not active.any():
                break
            trim_border(network, links, border)
        return gained > 0
