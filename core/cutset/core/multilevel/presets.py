"""How much work the multilevel optimisers do: the presets of `effort`, and the settings that they share."""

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
