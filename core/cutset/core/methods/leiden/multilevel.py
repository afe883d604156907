"""Greedy multilevel optimisation of modularity: move, contract, recurse, and move again."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from cutset.core.executor import Progress, Stop, no_progress
from cutset.core.graph.arrays import Flags, Floats, Indices, Network
from cutset.core.primitives.community_weights import open_ledger
from cutset.core.primitives.components import split_components
from cutset.core.primitives.contraction import contract, group, renumber
from cutset.core.primitives.degree_order import RUN, sort_runs
from cutset.core.primitives.local_moving import (
    find_unsettled,
    move_vertices,
    refine_communities,
    visiting_order,
)
from cutset.core.primitives.size_limits import Room
from cutset.core.runtime.intrinsics import Random
from cutset.core.runtime.threads import ALONE, Team

CLUSTERING_ROUNDS = 3
"""Later rounds gain little that the moves on the way back up would not."""
SETTLING_ROUNDS = 100
WORTHWHILE_GAIN = 0.004
"""A cycle of regrouping that raises Q by less than this is the last."""
ROUND_OFF = 1e-9
"""A smaller gain than this share of a vertex's strength could be undone and redone for ever."""


def singletons(order: int) -> Indices:
    return np.arange(order, dtype=np.uint32)


def _predictable(network: Network, visits: Indices) -> Indices:
    # In a small network, sorting by degree would undo the shuffle on which restarts rely.
    return sort_runs(network.indptr, visits) if network.order > 16 * RUN else visits


@dataclass(frozen=True)
class Optimiser:
    """Raises the modularity of one network's labels, in place."""

    resolution: float
    random: Random
    stop: Stop
    parts: int | None = None
    """If set, the labels are 0..parts−1, and no community is opened or emptied."""
    loads: Floats = field(default_factory=lambda: np.empty((0, 2)))
    """With `fewest` and `most`, the limits that moves keep within: see `Room`."""
    fewest: float = 0.0
    most: float = np.inf
    margin: float = ROUND_OFF
    """The share of its own strength that a vertex must gain to move."""
    group_margin: float = 0.0
    """The same for a group of vertices, if higher."""
    team: Team = ALONE

    def cluster(self, network: Network) -> Indices:
        """Return small communities, grown from single vertices in a few rounds of moves."""
        labels = singletons(network.order)
        ledger = open_ledger(network, labels, network.order)
        self._move(network, labels, ledger, np.ones(network.order, np.uint8), CLUSTERING_ROUNDS)
        return labels

    def settle(self, network: Network, labels: Indices) -> float:
        """Move single vertices until none gains, and return the gain in Q."""
        ledger = open_ledger(network, labels, self.parts or network.order)
        return self._move(network, labels, ledger, self._unsettled(network, labels, ledger), SETTLING_ROUNDS)

    def merge(self, network: Network, labels: Indices) -> None:
        """Join whole communities, level by level as Louvain does, and settle each level afterwards."""
        count = renumber(labels, singletons(network.order))
        if count < network.order:
            coarse, coarser = contract(network, labels, count, self.team), self.contracted(labels, count)
            above = coarser.cluster(coarse)
            coarser.merge(coarse, above)
            del coarse
            self._project(above, labels, labels)
            self.settle(network, labels)

    def regroup(self, network: Network, labels: Indices) -> float:
        """Move connected pieces of communities, level by level as Leiden does, and return the gain in Q.

        Unlike `merge`, this can also take a part out of a community.
        """
        pieces, count = self._pieces(network, labels)
        if count == network.order:
            return 0.0
        above = np.empty(count, np.uint32)
        above[pieces] = labels
        coarse, coarser = contract(network, pieces, count, self.team), self.contracted(pieces, count)
        gain = coarser.settle(coarse, above) + coarser.regroup(coarse, above)
        del coarse
        if gain:
            self._project(above, pieces, labels)
            gain += self.settle(network, labels)
        return gain

    def contracted(self, labels: Indices, count: int) -> Self:
        """Return the optimiser for the network in which each of `count` communities is one vertex."""
        return replace(self, loads=self.room(labels, count).held, margin=max(self.margin, self.group_margin))

    def room(self, labels: Indices, count: int) -> Room:
        held = self.loads
        if len(held):
            held = np.column_stack([np.bincount(labels, column, count) for column in self.loads.T])
        return Room(self.loads, held, float(self.fewest), float(self.most))

    def _unsettled(self, network: Network, labels: Indices, ledger: Floats) -> Flags:
        flags = np.empty(network.order, np.uint8)
        self.team.over_rows(
            network.indptr, partial(find_unsettled, network, labels, ledger, self.resolution, flags)
        )
        return flags

    def _project(self, above: Indices, groups: Indices, labels: Indices) -> None:
        """Give each vertex the label that its group has `above`."""
        self.team.over_items(
            len(labels), lambda part: above.take(groups[part], out=labels[part], mode="clip")
        )

    def _move(self, network: Network, labels: Indices, ledger: Floats, waiting: Flags, rounds: int) -> float:
        visits = _predictable(network, visiting_order(network.order, self.random))
        return self._move_in_turn(network, labels, ledger, visits, waiting, rounds)

    def _move_in_turn(
        self, network: Network, labels: Indices, ledger: Floats, visits: Indices, waiting: Flags, rounds: int
    ) -> float:
        gain = move_vertices(
            network,
            labels,
            ledger,
            visits,
            waiting,
            self.room(labels, len(ledger)),
            self.resolution,
            self.margin,
            rounds,
            not self.parts,
            self.stop.flag,
        )
        self.stop.check()
        return gain

    def _pieces(self, network: Network, labels: Indices) -> tuple[Indices, int]:
        """Split the communities into pieces, numbered so that those of one community are together."""
        count = renumber(labels, singletons(network.order))
        visits = group(labels, count, visiting_order(network.order, self.random))[1]
        visits, pieces = _predictable(network, visits), singletons(network.order)
        ledger = open_ledger(network, pieces, network.order)
        refine_communities(network, labels, pieces, ledger, visits, self.resolution, self.stop.flag)
        self.stop.check()
        return pieces, renumber(pieces, visits)


def find_communities(
    network: Network,
    optimiser: Optimiser,
    cycles: int = 1,
    labels: Indices | None = None,
    progress: Progress = no_progress,
) -> Indices:
    """Return connected communities, numbered from 0, starting from `labels` or from single vertices."""
    progress("leiden", 0.0)
    first = int(labels is None)
    if labels is None:
        labels = optimiser.cluster(network)
        optimiser.merge(network, labels)
    else:
        optimiser.settle(network, labels)
    for cycle in range(first, cycles):
        progress("leiden", cycle / cycles)
        if optimiser.regroup(network, labels) < WORTHWHILE_GAIN:
            break
    return split_components(network.indptr, network.indices, labels, optimiser.team)[0]
