"""Refining the partition of one level: FM searches, unconstrained rounds, rebalancing and flows, in turn."""

from typing import NamedTuple

import numpy as np

from cutset.core.arrays import CutNetwork, Flags, Floats, Indices
from cutset.core.executor import Stop
from cutset.core.methods.balanced.presets import CutPreset
from cutset.core.methods.balanced.refinement.flow_refinement import list_boundary_pairs, refine_by_flows
from cutset.core.methods.balanced.refinement.gain_table import new_gain_table, trim_boundary
from cutset.core.methods.balanced.refinement.multiway_fm import FmSettings, refine_multiway
from cutset.core.methods.balanced.refinement.rebalancing import rebalance
from cutset.core.methods.balanced.refinement.two_way_fm import refine_two_way
from cutset.core.runtime.intrinsics import Random

WIDE_BOUNDARY = 0.1
"""Unconstrained refinement is tried only if this share of the vertices is on a boundary.

Rebalancing afterwards reads whole parts, which does not pay where the boundary is short.
"""
TWO_WAY_PATIENCE = 8
"""A two-way pass covers the whole boundary, so it gets this many times a local search's patience."""


class RatedPartition(NamedTuple):
    """A partition, with the weight by which its parts exceed their limits, and its cut."""

    overload: float
    cut: float
    labels: Indices

    @property
    def rank(self) -> tuple[float, float]:
        """A key that sorts better partitions first. Balance counts before the cut."""
        return self.overload, self.cut


class PartitionedLevel(NamedTuple):
    """A partition of one network. Refinement changes `labels` and `boundary` in place."""

    network: CutNetwork
    limits: Floats
    mean_weight: float
    """The mean weight of a vertex."""
    labels: Indices
    boundary: Flags
    """Marks at least the vertices that have an edge to another part."""


def refine_level(
    level: PartitionedLevel, preset: CutPreset, flow_depth: int, state: Random, stop: Stop
) -> RatedPartition:
    network, limits, _, labels, boundary = level
    if len(limits) == 2:
        patience, passes = TWO_WAY_PATIENCE * preset.fm.patience, preset.fm.rounds + 1
        overload, cut = refine_two_way(
            network, labels, boundary, limits[0], limits[1], patience, passes, stop.flag
        )
        if not (overload or flow_depth or _is_wide(boundary)):
            return RatedPartition(0.0, cut, labels)
    refiner = _Refiner(level, state, stop)
    cut = refiner.rebalance_and_refine(preset.fm)
    for share in preset.relaxations if _is_wide(boundary) and not refiner.overload else ():
        kept = labels.copy(), boundary.copy()
        refiner.move_unconstrained(share, preset.fm)
        if (found := refiner.rebalance_and_refine(preset.fm)) > cut or refiner.overload:
            labels[:], boundary[:] = kept
            refiner = _Refiner(level, state, stop)
            break
        if found == cut:
            break
        cut = found
    if flow_depth and refiner.refine_flows(flow_depth):
        cut = refiner.rebalance_and_refine(preset.fm)
    return RatedPartition(refiner.overload, cut, labels)


def _is_wide(boundary: Flags) -> bool:
    return bool(np.count_nonzero(boundary) >= WIDE_BOUNDARY * len(boundary))


class _Refiner:
    def __init__(self, level: PartitionedLevel, state: Random, stop: Stop) -> None:
        self._level, self._state, self._stop = level, state, stop
        self._table = new_gain_table(level.network, level.labels, level.limits)
        self._partition = level.network, self._table, level.boundary

    @property
    def overload(self) -> float:
        slacks = self._table.slacks
        return 0.0 if slacks.min() >= 0 else float(-slacks[slacks < 0].sum())

    def rebalance_and_refine(self, fm: FmSettings) -> float:
        """Restore the balance if need be, lower the cut by local searches, and return the cut."""
        if self.overload:
            self._trim()
            rebalance(*self._partition, self._level.mean_weight, self._stop.flag)
        refine_multiway(*self._partition, fm, self._state, self._stop.flag)
        return self._trim()

    def move_unconstrained(self, share: float, fm: FmSettings) -> None:
        """Raise the limits by `share`, make the moves that they were blocking, and lower them again.

        Rebalancing afterwards often costs less than those moves gained.
        """
        extra = np.floor(share * self._level.limits)
        self._table.slacks[:] += extra
        greedy = fm._replace(rounds=2, max_loss_share=fm.max_loss_share / 4, retries=0)
        refine_multiway(*self._partition, greedy, self._state, self._stop.flag)
        self._table.slacks[:] -= extra

    def refine_flows(self, depth: int) -> bool:
        """Refine the boundaries by maximum flows, and return whether that gained."""
        self._trim()
        pairs, boundary_vertices = list_boundary_pairs(self._table, self._level.boundary)
        # Where nearly every vertex is on a boundary, there is no corridor to search.
        if len(pairs) > self._level.network.order:
            return False
        ranks = pairs.argsort(kind="stable")
        limits, flag = self._level.limits, self._stop.flag
        gain = refine_by_flows(*self._partition, limits, pairs[ranks], boundary_vertices[ranks], depth, flag)
        return gain > 0

    def _trim(self) -> float:
        cut = trim_boundary(*self._partition, self._stop.flag)
        self._stop.check()
        return cut
