"""How much work the multilevel optimisers do: the presets of `effort`, and the settings that they share."""

from math import inf
from typing import NamedTuple

FINE_RESOLUTION = 3
"""The multiple of the resolution at which small clusters are grown first.

At the true resolution hubs would absorb their neighbours before those have found each other, and no
coarser level could take such a cluster apart.
"""
CLUSTERING_ROUNDS = 3
"""The rounds of moves that grow clusters. More gain little that the moves on the way back up would not."""
ROUND_OFF = 1e-9
"""A move that gains less than this share of the vertex's volume could be undone and redone for ever."""


class Preset(NamedTuple):
    cycles: int
    """The most cycles, of which the first is a Louvain cycle unless there are labels to start from."""
    sweep_resolution: float
    """The multiple of the resolution in the first threaded sweeps of a level."""
    min_cycle_gain: float = 0.004
    """A Leiden cycle that raises Q by less than this is the last."""


PRESETS = {
    "fast": Preset(cycles=1, sweep_resolution=1),
    "standard": Preset(cycles=3, sweep_resolution=FINE_RESOLUTION),
}


class Tactics(NamedTuple):
    """Further steps and short cuts that suit one kind of problem. The defaults add none."""

    descent: tuple[float, ...] = ()
    """If set, the multiples of the resolution that replace `sweep_resolution` in a level's first sweeps."""
    ceiling: float = inf
    """No finer resolution may expect more than this share of a mean edge between two mean vertices."""
    loosening: tuple[float, ...] = ()
    """The multiples of the resolution at which each vertex moves once, on the way back up a Louvain cycle."""
    thinning: float = 0.0
    """A contracted level drops the entries that weigh less than this share of what is expected."""
    extra_rounds: int = 0
    """How many more rounds of moves grow a level's clusters, unless the moves end sooner."""

    def capped(self, factor: float, vertices: int, entries: int, total: float, penalty: float) -> float:
        """Return a multiple of the resolution, lowered to the `ceiling` of a level, but not below 1."""
        expected_share = entries * penalty * total / vertices**2
        return min(factor, max(self.ceiling / expected_share, 1.0)) if expected_share else factor


_PLAIN = Tactics()
_CPM = Tactics(descent=(100, 20, 4), ceiling=0.45, loosening=(0.6, 0.8), thinning=0.8)
_SIGNED = Tactics(ceiling=0.0, loosening=(2, 0.5), extra_rounds=20)
_SIGNED_CPM = _CPM._replace(ceiling=_SIGNED.ceiling, extra_rounds=_SIGNED.extra_rounds)


def choose_tactics(objective: str, *, signed: bool) -> Tactics:
    """Return the tactics for the objective of this name.

    The constant Potts model has small communities, so most edges join two of them and coarse levels hardly
    shrink. It also has many local optima of nearly equal quality, which a change of resolution gets out of.

    In a signed network, factions emerge only after many rounds of moves, and clusters that are contracted
    before then mix them. A finer resolution delays that further, but helps to unmix them afterwards.
    """
    if objective == "cpm":
        return _SIGNED_CPM if signed else _CPM
    return _SIGNED if signed else _PLAIN
