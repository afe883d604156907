"""The multilevel loop's steps on a team of threads: the vertices of large levels move in parallel sweeps."""

from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Flags, Floats, Indices, Network, singletons
from cutset.core.executor import Progress, no_progress
from cutset.core.multilevel.compiled import find_in_each, repays_compiling
from cutset.core.multilevel.presets import CLUSTERING_ROUNDS, PRESETS
from cutset.core.multilevel.serial import SerialOptimiser
from cutset.core.objectives.gains import fill_singleton_totals, totals_columns
from cutset.core.primitives.contraction import group_by_label, renumber
from cutset.core.primitives.neighbour_communities import FAR_VERTICES
from cutset.core.primitives.parallel_moving import (
    BATCHES_PER_BLOCK,
    RUN_LENGTH,
    Sweep,
    allocate_proposals,
    sweep_vertices,
)
from cutset.core.runtime.intrinsics import shuffle
from cutset.core.runtime.work_sharing import abandon, open_turns

MIN_LEVEL_ENTRIES = 40_000
"""A level with fewer entries is not worth sharing among threads, and takes the serial steps."""
MIN_SWEEP_ENTRIES = 20_000
"""Once the active vertices have fewer entries than this, they move serially."""
MAX_SWEEPS = 8
"""Neighbours that move at once can undo each other's gain for ever, so serial moves always finish."""
CHUNK_ENTRIES, CHUNK_VERTICES = 2000, 256
"""About the most that a thread takes at a time."""
BATCH_CHUNKS, BATCH_SHARE = 16, 1 / 200
"""A batch has up to this many chunks, or up to this share of the vertices if that is more."""
_NO_LABELS, _NO_FLAGS = np.empty(0, np.uint32), np.empty(0, np.uint8)


class ThreadedOptimiser(SerialOptimiser):
    """Gives the same labels with a `team` of any size."""

    def find_communities(
        self, level: Network, start: Indices | None = None, progress: Progress = no_progress
    ) -> Indices:
        is_plain = start is None and not (self.parts or len(self.loads) or self.group_margin)
        # The kernel reports no progress, by which a caller that allows more cycles tells how many ran.
        is_brief = self.preset.cycles <= PRESETS["standard"].cycles
        if not (is_plain and is_brief and self._is_serial(level) and repays_compiling()):
            return super().find_communities(level, start, progress)
        progress("leiden", 0.0)
        return find_in_each(self, level, np.array([0, level.order]), [(level.total, level.null_total)])

    def _grow_clusters(self, network: Network) -> Indices:
        if self._is_serial(network):
            return super()._grow_clusters(network)
        labels, everyone = singletons(network.order), singletons(network.order)
        totals = self._singleton_totals(network)
        # Only the last round is at the true resolution.
        for factor in self._descent(network):
            self._scaled(factor)._sweep(network, labels, totals, everyone)
        self._move_once(network, labels, totals, self._movable(network, labels, totals))
        if rounds := self._tactics(network).extra_rounds:
            self._move(network, labels, totals, self._movable(network, labels, totals), rounds)
        return labels

    def _grow_subcommunities(self, network: Network, communities: Indices) -> tuple[Indices, int]:
        if self._is_serial(network):
            return super()._grow_subcommunities(network, communities)
        labels, numbers = singletons(network.order), singletons(network.order)
        self._sweep(network, labels, self._singleton_totals(network), numbers, within=communities)
        # Each subcommunity is labelled by its first vertex. Numbering those by community numbers them all.
        firsts = _flagged(labels == numbers)
        count, places = renumber(communities, firsts), singletons(len(firsts))
        numbers.put(firsts.take(group_by_label(communities.take(firsts), count, places)[1]), places)
        self.team.take(numbers, labels, labels)
        return labels, len(firsts)

    def _move(self, network: Network, labels: Indices, totals: Floats, active: Flags, rounds: int) -> float:
        if self._is_serial(network):
            return super()._move(network, labels, totals, active, rounds)
        gain, vertices = 0.0, _flagged(active)
        for _ in range(MAX_SWEEPS):
            if len(vertices) * len(network.indices) < MIN_SWEEP_ENTRIES * network.order:
                break
            gain += self._sweep(network, labels, totals, vertices, active=active)
            vertices = _flagged(active)
        shuffle(vertices, self.random)
        return gain + self._move_in_order(network, labels, totals, vertices, active, rounds)

    def _move_once(self, network: Network, labels: Indices, totals: Floats, active: Flags) -> None:
        if self._is_serial(network):
            super()._move_once(network, labels, totals, active)
        elif len(vertices := _flagged(active)):
            self._sweep(network, labels, totals, vertices)

    def _descent(self, network: Network) -> list[float]:
        """Return the multiples of the resolution for the first sweeps of a level."""
        tactics, finer = self._tactics(network), self.preset.sweep_resolution
        factors = tactics.descent if tactics.descent and finer > 1 else [finer] * (CLUSTERING_ROUNDS - 1)
        figures = (
            network.order,
            len(network.indices),
            network.total,
            self.objective.penalty(network.null_total),
        )
        return [tactics.capped(factor, *figures) for factor in factors]

    def _is_serial(self, network: Network) -> bool:
        """Tell whether a level is too small for sweeps, or has limits that each move must see afresh."""
        return len(network.indices) < MIN_LEVEL_ENTRIES or bool(self.parts or len(self.loads))

    def _singleton_totals(self, network: Network) -> Floats:
        totals, strength = np.empty((network.order, totals_columns(network))), network.strength
        self.team.over_items(network.order, lambda span: fill_singleton_totals(totals[span], strength[span]))
        return totals

    def _sweep(
        self,
        network: Network,
        labels: Indices,
        totals: Floats,
        vertices: Indices,
        *,
        within: Indices = _NO_LABELS,
        active: Flags = _NO_FLAGS,
    ) -> float:
        """Visit each of `vertices` once, and return an estimate of the gain."""
        chunk_size, chunks, blocks = self._plan_batches(network, len(vertices))
        penalty = self.objective.penalty(network.null_total)
        sweep = Sweep(vertices, blocks, self.random[0], within, active, penalty, self.margin)
        proposals, turns = allocate_proposals(chunks, chunk_size), open_turns()

        def take_part(_: int) -> None:
            try:
                links = np.zeros((network.order, 1))
                sweep_vertices(network, labels, totals, sweep, proposals, links, turns, self.stop.flag)
            finally:
                abandon(turns)

        entries = len(vertices) * len(network.indices) // network.order
        self.team.map(take_part, min(chunks, self.team.worth(2 * entries)))
        self.stop.check()
        return float(proposals.gained[0]) / network.total

    def _plan_batches(self, network: Network, visits: int) -> tuple[int, int, Indices]:
        """Return the vertices in a chunk, the chunks in a batch, and the blocks in a random order."""
        degree = len(network.indices) / network.order
        wanted = min(CHUNK_ENTRIES / degree, CHUNK_VERTICES, visits / BATCHES_PER_BLOCK / BATCH_CHUNKS)
        chunk_size = RUN_LENGTH * ceil(wanted / RUN_LENGTH)
        block_count = ceil(visits / (chunk_size * BATCHES_PER_BLOCK))
        max_chunks = max(BATCH_CHUNKS, BATCH_SHARE * network.order / chunk_size)
        chunks = ceil(block_count / ceil(block_count / max_chunks))
        # Consecutive blocks share neighbours, so they stay together once those no longer fit in the cache.
        together = chunks if network.order >= FAR_VERTICES else 1
        order = singletons(ceil(block_count / together))
        shuffle(order, self.random)
        return chunk_size, chunks, (order[:, None] * together + singletons(together)).ravel()


def _flagged(flags: NDArray[Any]) -> Indices:
    return np.flatnonzero(flags.view(np.bool_)).astype(np.uint32)
