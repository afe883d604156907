"""Moved to `spilling` and `merging`."""

from cutset.io.read.sharded.merging import GraphFolder
from cutset.io.read.sharded.spilling import Spilled

__all__ = ["GraphFolder", "Spilled"]
