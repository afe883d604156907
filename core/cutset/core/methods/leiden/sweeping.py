"""The multilevel optimiser for a team of threads: large levels move in sweeps, and small ones in turn."""

from dataclasses import dataclass, replace
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutset.core.graph.arrays import Flags, Floats, Indices, Network
from cutset.core.methods.leiden.multilevel import Optimiser, singletons
from cutset.core.primitives.community_weights import FAR_VERTICES
from cutset.core.primitives.contraction import group, renumber
from cutset.core.primitives.parallel_moving import (
    RUN,
    STRIDE,
    Sweep,
    book_alone,
    open_proposals,
    sweep_vertices,
)
from cutset.core.runtime.intrinsics import shuffle
from cutset.core.runtime.work_sharing import abandon, open_turns

SWEPT_ENTRIES = 40_000
"""A smaller level is not worth sharing out."""
TAIL_ENTRIES = 20_000
"""Once the vertices that wait have fewer entries than this, they move in turn."""
SETTLING_SWEEPS = 8
"""Neighbours that move together can undo each other's gain for ever, so moves in turn always finish."""
PART_ENTRIES, PART_VERTICES = 2000, 256
"""About the most that a thread takes at a time."""
BATCH_PARTS = 16
"""A batch has up to this many parts, or as many as keep it under a `BATCH_SHARE` of the vertices."""
BATCH_SHARE = 1 / 200
_NO_LABELS, _NO_FLAGS = np.empty(0, np.uint32), np.empty(0, np.uint8)


@dataclass(frozen=True)
class SweepingOptimiser(Optimiser):
    """Gives the same labels with a `team` of any size."""

    opening: tuple[float, ...] = (1, 1)
    """The factor on the resolution in each sweep that grows clusters, before one at the true resolution."""

    def cluster(self, network: Network) -> Indices:
        if self._in_turn(network):
            return super().cluster(network)
        labels, ledger, everyone = singletons(network.order), self._alone(network), singletons(network.order)
        for factor in self.opening:
            replace(self, resolution=self.resolution * factor)._sweep(network, labels, ledger, everyone)
        if len(due := _flagged(self._unsettled(network, labels, ledger))):
            self._sweep(network, labels, ledger, due)
        return labels

    def _move(self, network: Network, labels: Indices, ledger: Floats, waiting: Flags, rounds: int) -> float:
        if self._in_turn(network):
            return super()._move(network, labels, ledger, waiting, rounds)
        gain, due = 0.0, _flagged(waiting)
        for _ in range(SETTLING_SWEEPS):
            if len(due) * len(network.indices) < TAIL_ENTRIES * network.order:
                break
            gain += self._sweep(network, labels, ledger, due, waiting=waiting)
            due = _flagged(waiting)
        shuffle(due, self.random)
        return gain + self._move_in_turn(network, labels, ledger, due, waiting, rounds)

    def _pieces(self, network: Network, labels: Indices) -> tuple[Indices, int]:
        if self._in_turn(network):
            return super()._pieces(network, labels)
        pieces, numbers = singletons(network.order), singletons(network.order)
        self._sweep(network, pieces, self._alone(network), numbers, within=labels)
        founders = _flagged(pieces == numbers)
        count, places = renumber(labels, founders), singletons(len(founders))
        numbers.put(founders.take(group(labels.take(founders), count, places)[1]), places)
        self._project(numbers, pieces, pieces)
        return pieces, len(founders)

    def _in_turn(self, network: Network) -> bool:
        """Tell whether a level is too small for sweeps, or has limits that each move must see afresh."""
        return len(network.indices) < SWEPT_ENTRIES or bool(self.parts or len(self.loads))

    def _alone(self, network: Network) -> Floats:
        ledger = np.empty((network.order, 4))
        self.team.over_items(network.order, lambda part: book_alone(ledger[part], network.strength[part]))
        return ledger

    def _sweep(
        self,
        network: Network,
        labels: Indices,
        ledger: Floats,
        due: Indices,
        *,
        within: Indices = _NO_LABELS,
        waiting: Flags = _NO_FLAGS,
    ) -> float:
        """Visit the vertices that are `due` once, and return about the gain in Q."""
        degree = len(network.indices) / network.order
        span = RUN * ceil(min(PART_ENTRIES / degree, PART_VERTICES, len(due) / STRIDE / BATCH_PARTS) / RUN)
        count = ceil(len(due) / (span * STRIDE))
        parts = ceil(count / ceil(count / max(BATCH_PARTS, BATCH_SHARE * network.order / span)))
        # Blocks side by side share neighbours, which matters once those are out of the cache.
        together = parts if network.order >= FAR_VERTICES else 1
        order = singletons(ceil(count / together))
        shuffle(order, self.random)
        blocks = (order[:, None] * together + singletons(together)).ravel()
        penalty, room = self.resolution / network.total, self.room(labels, 0)
        sweep = Sweep(due, blocks, self.random[0], within, waiting, room, penalty, self.margin)
        proposals, turns = open_proposals(parts, span), open_turns()

        def take_part(_: int) -> None:
            try:
                links = np.zeros((network.order, 1))
                sweep_vertices(network, labels, ledger, sweep, proposals, links, turns, self.stop.flag)
            finally:
                abandon(turns)

        self.team.map(take_part, min(parts, self.team.worth(int(2 * len(due) * degree))))
        self.stop.check()
        return float(proposals.gained[0]) / network.total


def _flagged(flags: NDArray[Any]) -> Indices:
    return np.flatnonzero(flags.view(np.bool_)).astype(np.uint32)
