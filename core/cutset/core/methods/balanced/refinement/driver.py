"""Refining a partition on one level."""

from typing import NamedTuple

import numpy as np

from cutset.core.executor import Stop
from cutset.core.graph.arrays import CutNetwork, Flags, Floats, Indices
from cutset.core.methods.balanced.presets import Preset
from cutset.core.methods.balanced.refinement.flow_refinement import list_contacts, redraw_borders
from cutset.core.methods.balanced.refinement.gain_table import open_links, trim_border
from cutset.core.methods.balanced.refinement.multiway_fm import Climbing, refine_multiway
from cutset.core.methods.balanced.refinement.rebalancing import relieve
from cutset.core.methods.balanced.refinement.two_way_fm import refine_two_way
from cutset.core.runtime.intrinsics import Random

WIDE_BORDER = 0.1
"""Undoing an overfill reads whole parts, which pays only if this share of the vertices is on a border."""
TWO_WAY_PATIENCE = 8
"""A two-way pass is one search along the whole border, so it gets this many times a local one's patience."""


class Cut(NamedTuple):
    overload: float
    weight: float
    labels: Indices

    @property
    def rank(self) -> tuple[float, float]:
        """Less is better: balance comes first."""
        return self.overload, self.weight


class Level(NamedTuple):
    """A partition of one network. Refinement changes `labels` and `border` in place."""

    network: CutNetwork
    limits: Floats
    grain: float
    """The mean weight of a vertex."""
    labels: Indices
    border: Flags
    """Marks at least the vertices that have an edge to another part."""


def refine_level(level: Level, preset: Preset, flow_depth: int, state: Random, stop: Stop) -> Cut:
    network, limits, _, labels, border = level
    if len(limits) == 2:
        patience, passes = TWO_WAY_PATIENCE * preset.climbing.patience, preset.climbing.rounds + 1
        overload, cut = refine_two_way(
            network, labels, border, limits[0], limits[1], patience, passes, stop.flag
        )
        if not (overload or flow_depth or _is_wide(border)):
            return Cut(0.0, cut, labels)
    refiner = _Refiner(level, state, stop)
    cut = refiner.settle(preset.climbing)
    for share in preset.overfills if _is_wide(border) and not refiner.overload else ():
        kept = labels.copy(), border.copy()
        refiner.overfill(share, preset.climbing)
        if (found := refiner.settle(preset.climbing)) > cut or refiner.overload:
            labels[:], border[:] = kept
            refiner = _Refiner(level, state, stop)
            break
        if found == cut:
            break
        cut = found
    if flow_depth and refiner.redraw(flow_depth):
        cut = refiner.settle(preset.climbing)
    return Cut(refiner.overload, cut, labels)


def unload(level: Level, stop: Stop) -> None:
    """Move vertices from overloaded parts straight to parts that have room for them."""
    relieve(
        level.network, open_links(level.network, level.labels, level.limits), level.border, 0.0, stop.flag
    )
    stop.check()


def _is_wide(border: Flags) -> bool:
    return bool(np.count_nonzero(border) >= WIDE_BORDER * len(border))


class _Refiner:
    def __init__(self, level: Level, state: Random, stop: Stop) -> None:
        self._level, self._state, self._stop = level, state, stop
        self._links = open_links(level.network, level.labels, level.limits)
        self._partition = level.network, self._links, level.border

    @property
    def overload(self) -> float:
        rooms = self._links.rooms
        return 0.0 if rooms.min() >= 0 else float(-rooms[rooms < 0].sum())

    def settle(self, climbing: Climbing) -> float:
        """Restore the balance if need be, lower the cut by local searches, and return it."""
        if self.overload:
            self._trim()
            relieve(*self._partition, self._level.grain, self._stop.flag)
        refine_multiway(*self._partition, climbing, self._state, self._stop.flag)
        return self._trim()

    def overfill(self, share: float, climbing: Climbing) -> None:
        """Make the moves that the limits were blocking. Making room for them afterwards often costs less."""
        extra = np.floor(share * self._level.limits)
        self._links.rooms[:] += extra
        greedy = climbing._replace(rounds=2, daring=climbing.daring / 4, retries=0)
        refine_multiway(*self._partition, greedy, self._state, self._stop.flag)
        self._links.rooms[:] -= extra

    def redraw(self, depth: int) -> bool:
        """Refine the borders by maximum flows, and return whether that gained."""
        self._trim()
        pairs, contacts = list_contacts(self._links, self._level.border)
        # Where nearly every vertex is on a border, there is no corridor to search.
        if len(pairs) > self._level.network.order:
            return False
        ranks = pairs.argsort(kind="stable")
        limits, flag = self._level.limits, self._stop.flag
        return redraw_borders(*self._partition, limits, pairs[ranks], contacts[ranks], depth, flag) > 0

    def _trim(self) -> float:
        cut = trim_border(*self._partition, self._stop.flag)
        self._stop.check()
        return cut
